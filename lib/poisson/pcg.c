/* Conjugate gradients on (1 / G + c) u = b, with the Green's function G as the preconditioner. For
 * z = G r the operator gives r + c z, so an iteration takes one solve and no derivative.
 *
 * Beside the solve, memory is the whole cost, and the recurrences are chosen to move least of it.
 * Each residual comes from y = c z and the two residuals before, which the x passes can do on their
 * way. The iterate is not updated at all: the residuals stay in a ring, and are folded into it when
 * that is full. */
#include "poisson/pcg.h"

#include <float.h>

enum { MAX_SLOTS = 13, MIN_SLOTS = 3, OTHER_GRIDS = 2 };

/* A wait costs a small grid half an iteration, so several are queued at once; but they should all
 * be needed. At first the residual is taken to fall by FIRST_FALL in each. Afterwards SURE_PART is
 * queued of what its own rate predicts, or LEAST_FALL if that is faster. */
#define FIRST_FALL 100.0
#define LEAST_FALL 3.0
#define SURE_PART 0.6

/* A step makes its own residual, so the host knows that of the last step only, unless it has closed
 * the queue with a pass that makes the next. */
struct progress {
    int64_t queued, folded;
    int64_t peak_iteration;
    double peak;
};

static int64_t bytes_for(const psa_plan *plan, int64_t slots)
{
    return ((slots + OTHER_GRIDS) * plan->points + slots * PCG_FIELDS) * REAL_BYTES;
}

int psai_pcg_reserve(struct pcg *pcg)
{
    psa_plan *plan = pcg->plan;
    const int64_t room = psai_spare_room(plan, WORKSPACE_SOLVER), bytes = plan->points * REAL_BYTES;
    int64_t slots = MAX_SLOTS;
    while (slots > MIN_SLOTS && bytes_for(plan, slots) > room)
        slots--;
    int status = psai_workspace(plan, WORKSPACE_SOLVER, bytes_for(plan, slots), &pcg->c);
    if (status == PSA_ERROR_MEMORY && slots > MIN_SLOTS) {
        slots = MIN_SLOTS;
        status = psai_workspace(plan, WORKSPACE_SOLVER, bytes_for(plan, slots), &pcg->c);
    }
    pcg->slots = slots;
    pcg->p = pcg->c + bytes;
    pcg->r = pcg->p + bytes;
    pcg->y = pcg->r + bytes;
    pcg->records = pcg->r + slots * bytes;
    return status;
}

/* What does not exist before the first iteration has no weight, so anything finite may stand in. */
static psa_address grid_of(const struct pcg *pcg, int64_t k)
{
    return pcg->r + max64(k, 0) % pcg->slots * pcg->plan->points * REAL_BYTES;
}

static psa_address record_of(const struct pcg *pcg, int64_t k)
{
    return pcg->records + max64(k, 0) % pcg->slots * PCG_FIELDS * REAL_BYTES;
}

static struct pcg_step step_of(const struct pcg *pcg, int64_t k, bool makes_residual)
{
    return (struct pcg_step){.green = &pcg->green->stored,
                             .c = pcg->c,
                             .r = {grid_of(pcg, k), grid_of(pcg, k - 1), grid_of(pcg, k - 2)},
                             .y = grid_of(pcg, k + 1),
                             .record = {record_of(pcg, k), record_of(pcg, k - 1)},
                             .is_first = k == 0,
                             .makes_residual = makes_residual};
}

static int make_residual(const struct pcg *pcg, struct pcg_step step)
{
    return apply(pcg,
                 (struct pointwise_job){POINTWISE_pcg_residual,
                                        .arrays = {step.r[0], step.r[1], step.r[2], step.record[1]},
                                        .sum = record_field(step.record[0], PCG_R_DOT_R)});
}

static bool goes_on(const struct pcg *pcg)
{
    return isgreater(pcg->residual, pcg->tolerance) && pcg->iterations < pcg->max_iterations;
}

static int64_t sure_iterations(const struct pcg *pcg, const struct progress *progress)
{
    if (pcg->plan->route->pcg_step == NULL || !isfinite(progress->peak))
        return 1;
    const double since_peak = (double)max64(1, pcg->iterations - progress->peak_iteration);
    const double rate = (log(progress->peak) - log(pcg->residual)) / since_peak;
    const double to_fall = log(pcg->residual) - log(fmax(pcg->tolerance, DBL_MIN));
    return max64(1, (int64_t)ceil(pcg->iterations == 0
                                      ? to_fall / log(FIRST_FALL)
                                      : SURE_PART * to_fall / fmax(rate, log(LEAST_FALL))));
}

/* Waits, and goes through the residuals up to number `last`. Any iteration that turns out not to be
 * needed leaves no trace. */
static int read_residuals(struct pcg *pcg, struct progress *progress, int64_t last)
{
    double records[MAX_SLOTS][PCG_FIELDS];
    PSA_TRY(psai_download(pcg->plan->context, records, pcg->records,
                          pcg->slots * PCG_FIELDS * REAL_BYTES));
    while (pcg->iterations < last && goes_on(pcg)) {
        pcg->residual = sqrt(records[(pcg->iterations + 1) % pcg->slots][PCG_R_DOT_R] / pcg->scale);
        if (pcg->iterations < pcg->room)
            pcg->history[pcg->iterations] = pcg->residual;
        pcg->iterations++;
        if (isgreater(pcg->residual, progress->peak)) {
            progress->peak = pcg->residual;
            progress->peak_iteration = pcg->iterations;
        }
    }
    return PSA_OK;
}

static int iterate(struct pcg *pcg, struct progress *progress)
{
    const int64_t sure =
        min64(sure_iterations(pcg, progress), pcg->max_iterations - pcg->iterations);
    const int64_t wanted = pcg->iterations + sure,
                  end = min64(wanted, progress->folded + pcg->slots - 1);
    for (; progress->queued < end; progress->queued++) {
        const struct pcg_step step =
            step_of(pcg, progress->queued, progress->queued > pcg->iterations);
        PSA_TRY(PSA_SPAN(pcg->plan->context, "solvent iteration", psai_pcg_step(pcg->plan, &step)));
    }
    const bool closes = end == wanted && (sure <= 2 || end == pcg->max_iterations);
    if (closes)
        PSA_TRY(make_residual(pcg, step_of(pcg, end, true)));
    return read_residuals(pcg, progress, closes ? end : end - 1);
}

/* Adds the iterations before `end` to w. */
static int fold(const struct pcg *pcg, struct progress *progress, int64_t end)
{
    const int64_t first = progress->folded;
    const struct pointwise_job job = {
        POINTWISE_pcg_fold, .arrays = {pcg->w, pcg->p, pcg->r, pcg->records}, .a = first > 0,
        .b = goes_on(pcg),
        .ring = {pcg->plan->points, pcg->slots, first % pcg->slots, end - first}};
    progress->folded = end;
    return end > first ? PSA_SPAN(pcg->plan->context, "solvent fold", apply(pcg, job)) : PSA_OK;
}

int psai_pcg_run(struct pcg *pcg)
{
    struct progress progress = {.peak = pcg->residual};
    psa_context *context = pcg->plan->context;
    PSA_TRY(psai_fill(context, pcg->records, 0, pcg->slots * PCG_FIELDS * REAL_BYTES));
    while (goes_on(pcg)) {
        if (progress.queued - progress.folded == pcg->slots - 1)
            PSA_TRY(fold(pcg, &progress, progress.queued));
        PSA_TRY(iterate(pcg, &progress));
    }
    return fold(pcg, &progress, pcg->iterations);
}
