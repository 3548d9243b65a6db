/* Finding the cheapest reduction whose measured error is small enough: first the grid, and then the
 * padding or the boxes on that grid. The plan keeps the choice, which the next call checks. */
#include <stdlib.h>
#include <string.h>

#include "locality/locality.h"
#include "ops/dense.h"
#include "orbitals/communicator.h"
#include "routes/routes.h"
#include "tolerance/forecast.h"

#define GRIDS_PART 0.8     /* of ACCEPTED, where short padding or boxes may follow */
#define MOST_BOX_SHARE 0.7 /* of the time of the charges' products, for boxes to pay */
#define FIRST_SHARE 0.12   /* of the host's points, at which a search with no forecast starts */
#define HOPELESS 1.25      /* times the limit, for a forecast to spare the trial */
#define PADDING_AIM 0.5    /* of the error that is left, for each length: most have far less */
#define USUAL_SLOPE 4.0    /* the error goes as the points to the minus this, between 2 and 8 */

#define LEAST_FOR_MIXED_PROBES 4e-6

/* Of an orbital there and back on one grid, in real pairs of mixed precision. */
#define PASSAGE_COST 4

/* A choice is made again when the error has fallen by the first factor, or the gradients' squared
 * norm has changed by the second, as after an SCF's rough start. Each such search doubles the calls
 * before the next, since a host may send unlike sets in turn. */
#define STALE_ERROR 4
#define STALE_NORM 1.5

enum {
    MOST_PATIENCE = 63,
    MOST_GRID_TRIALS = 5,
    MOST_PADDING_TRIALS = 3,
    MOST_CONTACT_TRIALS = 2,
    LEAST_CONTACT_PAIRS = 250, /* on each rank, for those trials to pay */
    PROBE_PASSAGES = 4,
    KEPT_PROBES_SHARE = 64, /* they stay between calls if they take under 1 / this of the device */
    MOST_COPIES = 6         /* the last in the host's own arrays */
};

struct search {
    struct trial trial;
    double accepted;
    bool is_mixed;
    struct profile profile;
    struct kept_reduction *kept;
    struct reduction *last, *best; /* the first is the plan's, whose kernels and values may serve */
};

static void drop(const struct search *s, struct reduction *r)
{
    if (r != s->last)
        psai_destroy(r);
    else if (r != NULL)
        psai_reduction_release(r);
}

static bool is_same_shape(const struct reduction_shape *a, const struct reduction_shape *b)
{
    return memcmp(a->n, b->n, sizeof a->n) == 0 && a->is_sheared == b->is_sheared &&
           memcmp(a->padded, b->padded, sizeof a->padded) == 0 &&
           memcmp(a->narrow, b->narrow, sizeof a->narrow) == 0 && a->is_mixed == b->is_mixed &&
           a->box_radius == b->box_radius;
}

static int make(const struct search *s, struct reduction_shape shape, struct reduction **made)
{
    shape.is_mixed = s->is_mixed;
    const bool is_last = s->last != NULL && is_same_shape(&s->last->shape, &shape);
    *made = is_last ? s->last : NULL;
    if (is_last)
        s->last->contact_columns = 0;
    return psai_agree_to_go_on(s->trial.given->communicator,
                               is_last ? PSA_OK : psai_reduction_new(s->trial.green, shape, made));
}

/* Makes it the best if its error is within the limit. One that cannot be tried has no end of error.
 */
static int judge(struct search *s, struct reduction *r, int status, double limit, double *error)
{
    *error = INFINITY;
    status = status != PSA_OK ? status : psai_try_reduction(&s->trial, r, error);
    if (status == PSA_OK)
        *error = fmax(*error, psai_padding_risk(s->trial.green->plan, &s->profile, r));
    if (status == PSA_OK && *error <= limit) {
        r->error = *error;
        drop(s, s->best);
        s->best = r;
    }
    return status == NOT_WORTH_IT ? PSA_OK : status;
}

/* Orbitals that are grids take two transforms on each grid, and so do the probes. */
static bool pays(const struct search *s, double share)
{
    const struct exchange *exchange = s->trial.given;
    int64_t grids = 0;
    for (int side = 0; side < 2; side++)
        EACH_BLOCK (block, &exchange->set[side])
            grids += block->has_waves ? 0 : block->count;
    const double passages = grids > 0 ? (double)(grids + PROBE_PASSAGES) * (1 + share) : 0;
    return psai_option_int(&s->trial.green->plan->settings, OPTION_exact_below) >= 0 ||
           (double)(psai_pair_count(exchange) << exchange->is_complex) * (1 - share) >
               PASSAGE_COST * passages;
}

/* The rungs that pay, and whose copies of the orbitals have room on every rank. */
static int count_rungs(const struct search *s, struct rung *ladder, int *count)
{
    const psa_plan *plan = s->trial.green->plan;
    const struct exchange *exchange = s->trial.given;
    int64_t room = 0;
    PSA_TRY(psai_room_for_copy(plan, exchange, &room));
    room = max64(room / REAL_BYTES, MOST_COPIES * psai_own_doubles(plan, exchange, 0));
    double objections[MOST_RUNGS] = {0};
    *count = psai_list_grids(s->trial.green, ladder);
    for (int k = 0; k < *count; k++)
        objections[k] = psai_own_doubles(plan, exchange, product3(ladder[k].n)) > room ||
                        !pays(s, (double)product3(ladder[k].n) / (double)plan->points);
    PSA_TRY(psai_sum_over_ranks(exchange->communicator, objections, MOST_RUNGS));
    while (*count > 0 && objections[*count - 1] > 0)
        --*count;
    return PSA_OK;
}

/* The points of the first rung that is forecast to do, or 0 if even the last is far from it. */
static int first_guess(const struct search *s, const struct rung *ladder, int count, double limit,
                       double *points)
{
    double errors[MOST_RUNGS];
    PSA_TRY(psai_forecast_grids(&s->trial, ladder, count, limit, errors));
    int rung = 0;
    while (rung + 1 < count && errors[rung] > limit)
        rung++;
    *points = count == 0 || errors[rung] > HOPELESS * limit ? 0
              : errors[0] > 0                               ? (double)product3(ladder[rung].n)
                              : FIRST_SHARE * (double)s->trial.green->plan->points;
    return PSA_OK;
}

/* Each later trial is at the size that the last two point to, between the rungs that are known. */
static int choose_grid(struct search *s, double limit)
{
    struct rung ladder[MOST_RUNGS];
    int too_small = -1, enough = 0;
    PSA_TRY(count_rungs(s, ladder, &enough));
    const double all = (double)s->trial.green->plan->points;
    double wanted = 0, last_points = 0, last_error = 0;
    PSA_TRY(first_guess(s, ladder, enough, limit, &wanted));
    enough = wanted > 0 ? enough : 0;
    for (int trial = 0; trial < MOST_GRID_TRIALS && too_small + 1 < enough && wanted < 2 * all;
         trial++) {
        int rung = too_small + 1;
        while (rung + 1 < enough && (double)product3(ladder[rung].n) < wanted)
            rung++;
        struct reduction *r = NULL;
        double error = 0;
        struct reduction_shape shape = {.is_sheared = ladder[rung].is_sheared};
        memcpy(shape.n, ladder[rung].n, sizeof shape.n);
        const int status = make(s, shape, &r), judged = judge(s, r, status, limit, &error);
        if (r != s->best)
            drop(s, r);
        PSA_TRY(judged);
        *(error <= limit ? &enough : &too_small) = rung;
        const double points = (double)product3(ladder[rung].n),
                     slope = trial > 0 && isnormal(error) && isnormal(last_error)
                                 ? log(last_error / error) / log(points / last_points)
                                 : USUAL_SLOPE;
        wanted =
            points * pow(error / limit, 1 / fmax(USUAL_SLOPE / 2, fmin(2 * USUAL_SLOPE, slope)));
        if (error <= limit && rung > 0 && (double)product3(ladder[rung - 1].n) * 1.1 < wanted)
            break;
        last_points = points;
        last_error = error;
    }
    return PSA_OK;
}

/* A k far outside the zone would move the low kx. */
static bool may_narrow(const struct search *s)
{
    for (int side = 0; side < 2; side++)
        EACH_BLOCK (block, &s->trial.given->set[side])
            if (fabs(block->k[0]) + fabs(s->trial.green->recipe.shift[0]) > 1)
                return false;
    return true;
}

/* The shape of the best so far, or the host's own. */
static struct reduction_shape shape_so_far(const struct search *s)
{
    const int64_t *n = s->trial.green->plan->n;
    return s->best != NULL ? s->best->shape : (struct reduction_shape){.n = {n[0], n[1], n[2]}};
}

/* A trial that misses lowers the aim by more than its miss. */
static int choose_padding(struct search *s)
{
    const double spent = s->best != NULL ? s->best->error : 0,
                 left = sqrt(s->accepted * s->accepted - spent * spent);
    double aim = PADDING_AIM * left, error = INFINITY;
    for (int attempt = 0; attempt < MOST_PADDING_TRIALS && error > s->accepted; attempt++) {
        struct reduction_shape shape = shape_so_far(s);
        const int64_t low =
            psai_pad_short(s->trial.green->plan, &s->profile, aim, attempt, may_narrow(s), &shape);
        if (!is_padded_short(&shape))
            break;
        struct reduction *r = NULL;
        const int status = make(s, shape, &r);
        if (status == PSA_OK)
            r->low_columns = low;
        const int judged = judge(s, r, status, s->accepted, &error);
        if (r != s->best)
            drop(s, r);
        PSA_TRY(judged);
        aim *= fmax(1e-3, 0.2 * left / error);
    }
    return PSA_OK;
}

static bool may_have_contact(const struct search *s)
{
    return s->best != NULL && s->best->plan != NULL && !psai_has_shifts(s->trial.given) &&
           psai_pair_count(s->trial.given) >=
               LEAST_CONTACT_PAIRS * ranks_in(s->trial.given->communicator);
}

/* A contact is no part of the shape, so its trials need no new plan. */
static int choose_contact(struct search *s)
{
    struct reduction *r = s->best;
    const int64_t width = r->plan->padded[0];
    int64_t missed = 0, met = 0, next = psai_next_contact(width, 0, 0, s->accepted);
    for (int trial = 0; trial < MOST_CONTACT_TRIALS && next > missed && (met == 0 || next < met);
         trial++) {
        double error = INFINITY;
        r->contact_columns = next;
        const int status = psai_try_reduction(&s->trial, r, &error);
        *(error <= s->accepted ? &met : &missed) = next;
        r->error = error <= s->accepted ? fmax(r->error, error) : r->error;
        r->contact_columns = met;
        PSA_TRY(status == NOT_WORTH_IT ? PSA_OK : status);
        next = psai_next_contact(width, next, error, s->accepted);
    }
    return PSA_OK;
}

/* The shapes' own error is only a guide to that of the gradients. */
static int choose_boxes(struct search *s, double most_miss)
{
    const psa_green *green = s->trial.green;
    const struct atoms *atoms = s->trial.given->atoms;
    const double reach = s->trial.reach,
                 waves = fmin((double)green->plan->points,
                              pow(reach, 3) * atoms->cell.volume / (6 * PSA_PI * PSA_PI));
    struct reduction_shape shape = shape_so_far(s);
    if (psai_box_share(atoms, reach, 0, waves) > MOST_BOX_SHARE)
        return PSA_OK;
    PSA_TRY(psai_box_radius(atoms, reach, most_miss, &shape.box_radius));
    if (!(psai_box_share(atoms, reach, shape.box_radius, waves) <= MOST_BOX_SHARE))
        return PSA_OK;
    struct reduction *r = NULL;
    const int status = make(s, shape, &r), judged = judge(s, r, status, s->accepted, &(double){0});
    if (r != s->best)
        drop(s, r);
    return judged;
}

static int64_t mark_of(const struct kept_reduction *r)
{
    int64_t mark = r->low_columns * 31 + r->contact_columns;
    for (int a = 0; a < 3; a++)
        mark = (((mark * 31 + r->shape.n[a]) * 31 + r->shape.padded[a]) * 31 + r->shape.narrow[a]) %
               MOST_MARK;
    return mark;
}

/* The ranks' plans may have different histories. */
static int check_kept(struct search *s, double tolerance)
{
    psa_communicator *communicator = s->trial.given->communicator;
    struct kept_reduction *kept = s->kept;
    const bool is_fit = kept->tolerance == tolerance && kept->shape.is_mixed == s->is_mixed &&
                        (kept->shape.box_radius == 0 || s->trial.given->atoms != NULL);
    bool is_shared = false;
    PSA_TRY(psai_have_one_mark(communicator, is_fit ? mark_of(kept) : -1, &is_shared));
    if (!is_fit || !is_shared)
        return PSA_OK;
    struct reduction *r = NULL;
    const int status = make(s, kept->shape, &r);
    s->last = r;
    if (status == PSA_OK) {
        r->low_columns = kept->low_columns;
        r->contact_columns = kept->contact_columns;
    }
    double error = 0;
    PSA_TRY(judge(s, r, status, s->accepted, &error));
    double stale = kept->checks++ >= kept->patience &&
                   (error * STALE_ERROR < kept->error ||
                    !is_within(s->trial.norm / kept->norm, 1 / STALE_NORM, STALE_NORM));
    PSA_TRY(psai_sum_over_ranks(communicator, &stale, 1));
    s->best = stale > 0 ? NULL : s->best;
    return PSA_OK;
}

static void keep_best(const struct search *s, double tolerance)
{
    struct kept_reduction *kept = s->kept;
    kept->shape = s->best->shape;
    kept->low_columns = s->best->low_columns;
    kept->contact_columns = s->best->contact_columns;
    kept->patience =
        kept->tolerance == tolerance ? min64(MOST_PATIENCE, 2 * kept->patience + 1) : 0;
    kept->checks = 0;
    kept->tolerance = tolerance;
    kept->error = s->best->error;
    kept->norm = s->trial.norm;
}

/* Where its rounding is far below the tolerance, mixed precision is exact enough for the probes. */
static int open_trial(struct search *s, double tolerance)
{
    psa_plan *plan = s->trial.green->plan;
    const bool has_swapped = tolerance >= LEAST_FOR_MIXED_PROBES && psai_set_precision(plan, true);
    const int status = psai_trial_open(&s->trial);
    if (has_swapped)
        psai_swap_precision(plan);
    return status;
}

static int search(struct search *s, double tolerance)
{
    const bool has_atoms = s->trial.given->atoms != NULL,
               has_padding = !plan_is_periodic(s->trial.green->plan);
    PSA_TRY(open_trial(s, tolerance));
    if (has_padding)
        PSA_TRY(psai_find_profile(&s->trial, &s->profile));
    PSA_TRY(check_kept(s, tolerance));
    if (s->best != NULL)
        return PSA_OK;
    PSA_TRY(choose_grid(s, s->accepted * (has_padding || has_atoms ? GRIDS_PART : 1)));
    for (int k = 0; has_atoms && k < 2 && (s->best == NULL || s->best->shape.box_radius == 0); k++)
        PSA_TRY(choose_boxes(s, s->accepted * (k == 0 ? 0.3 : 0.03)));
    if (has_padding)
        PSA_TRY(choose_padding(s));
    if (has_padding && may_have_contact(s))
        PSA_TRY(choose_contact(s));
    if (s->best == NULL)
        return GIVE_UP("the orbitals need every point");
    keep_best(s, tolerance);
    return PSA_OK;
}

static void move_memory(struct workspace *from, struct workspace *to)
{
    *to = *from;
    *from = (struct workspace){0};
}

static int begin_keeping(psa_plan *plan)
{
    if (plan->kept_reduction != NULL)
        return PSA_OK;
    plan->kept_reduction = calloc(1, sizeof *plan->kept_reduction);
    if (plan->kept_reduction == NULL)
        return PSA_OUT_OF_HOST_MEMORY("the choice of a grid");
    psai_adopt(plan, plan->kept_reduction, free);
    return PSA_OK;
}

int psai_choose_reduction(const psa_green *green, const struct exchange *exchange, double tolerance,
                          bool is_mixed)
{
    psa_plan *plan = green->plan;
    PSA_TRY(psai_agree_to_go_on(exchange->communicator, begin_keeping(plan)));
    struct search s = {{.green = green, .given = exchange},
                       ACCEPTED * tolerance,
                       is_mixed,
                       .kept = plan->kept_reduction,
                       .last = plan->reduction};
    if (!runs_kernels(plan->context)) /* a GPU's would take longer to start than it saves */
        psai_dense_open(plan->context);
    const int64_t held = plan->workspace[WORKSPACE_TRANSFORM].bytes;
    if (s.last != NULL)
        move_memory(&s.last->probes, &s.trial.memory);
    const int status = search(&s, tolerance);
    if (s.best != NULL && plan->workspace_limit == INT64_MAX && exchange->device_limit == 0 &&
        s.trial.memory.bytes <= plan->context->memory_share / KEPT_PROBES_SHARE)
        move_memory(&s.trial.memory, &s.best->probes);
    psai_trial_close(&s.trial);
    /* On a small grid the probes share launches, and their tiles take more room than the host's do.
     */
    if (s.best == NULL && plan->points <= SMALL_GRID &&
        plan->workspace[WORKSPACE_TRANSFORM].bytes > held)
        psai_workspace_release(plan, WORKSPACE_TRANSFORM);
    if (plan->unpadded != NULL && (s.best == NULL || !psai_is_smaller(s.best)))
        psai_release_areas(plan->unpadded);
    if (s.last != s.best)
        psai_destroy(s.last);
    if (status != PSA_OK)
        s.kept->tolerance = 0;
    plan->reduction = s.best;
    return status;
}
