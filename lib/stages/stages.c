/* One entry point for each stage of the pair loop, and for a whole solve. Each checks its arguments
 * at once, and hands the work over as data, since it may be held back. */
#include "green/green.h"
#include "poisson/solve.h"
#include "stages/defer.h"

static int run(psa_context *context, const struct stage_call *c)
{
    switch (c->stage) {
    case STAGE_COPY: return psai_copy(context, WITHIN_DEVICE, c->out, c->x, c->count * REAL_BYTES);
    case STAGE_SOLVE: return psai_solve(c->green->plan, &c->green->stored, c->x, c->out, 0);
    case STAGE_COMBINE: return psai_combine(context, c->count, c->a, c->x, c->b, c->y, c->out);
    case STAGE_REDUCE:
        return c->count == 0
                   ? psai_fill(context, c->out, 0, REAL_BYTES)
                   : psai_pointwise(context,
                                    &(struct pointwise_job){
                                        POINTWISE_dot, c->count, {c->x, c->y}, .sum = c->out});
    default:
        return psai_pointwise(context,
                              &(struct pointwise_job){c->stage == STAGE_PRE ? POINTWISE_product
                                                                            : POINTWISE_add_product,
                                                      c->count,
                                                      {c->out, c->x, c->y},
                                                      .a = c->a});
    }
}

int psai_stage_run(psa_context *context, const struct stage_call *call)
{
    return PSA_SPAN(context, call->name, run(context, call));
}

/* The names are those of the output and of the inputs, up to a NULL. */
static int submit_pointwise(psa_context *context, const struct stage_call *call,
                            const char *const *names)
{
    PSA_TRY(psai_handle_peek(context, HANDLE_CONTEXT));
    const psa_address arrays[] = {call->out, call->x, call->y};
    for (int k = 0; names[k] != NULL; k++) {
        PSA_TRY(psai_check_doubles(context, names[k], arrays[k], call->count));
        PSA_TRY(psai_check_same_or_apart(names[0], arrays[0], names[k], arrays[k], call->count));
    }
    return call->count > 0 ? psai_stage_submit(context, call) : PSA_OK;
}

int psa_stage_pre(psa_context *context, int64_t count, double c, psa_address a, psa_address b,
                  psa_address rho)
{
    const struct stage_call call = {STAGE_PRE, "pre", count, rho, a, b, .a = c};
    return submit_pointwise(context, &call, (const char *[]){"rho", "a", "b", NULL});
}

int psa_stage_post(psa_context *context, int64_t count, double c, psa_address potential,
                   psa_address orbital, psa_address gradient)
{
    const struct stage_call call = {STAGE_POST, "post",  count, gradient,
                                    potential,  orbital, .a = c};
    return submit_pointwise(context, &call,
                            (const char *[]){"gradient", "potential", "orbital", NULL});
}

int psa_stage_combine(psa_context *context, int64_t count, double a, psa_address x, double b,
                      psa_address y, psa_address result)
{
    const struct stage_call call = {STAGE_COMBINE, "combine", count, result, x, y, a, .b = b};
    return submit_pointwise(context, &call,
                            (const char *[]){"result", "x", b != 0 ? "y" : NULL, NULL});
}

int psa_stage_accumulate(psa_context *context, double weight, psa_address term, psa_address total)
{
    const struct stage_call call = {STAGE_COMBINE, "accumulate", 1,      total,
                                    term,          total,        weight, .b = 1};
    return submit_pointwise(context, &call, (const char *[]){"total", "term", NULL});
}

int psa_stage_reduce(psa_context *context, int64_t count, psa_address rho, psa_address potential,
                     psa_address sum)
{
    PSA_TRY(psai_handle_peek(context, HANDLE_CONTEXT));
    PSA_TRY(psai_check_doubles(context, "rho", rho, count));
    PSA_TRY(psai_check_doubles(context, "potential", potential, count));
    PSA_TRY(psai_check_doubles(context, "sum", sum, 1));
    return psai_stage_submit(
        context, &(struct stage_call){STAGE_REDUCE, "reduce", count, sum, rho, .y = potential});
}

/* The work array holds the grid alone: the transforms supply the zeros as they load. */
int psa_stage_pad(psa_plan *plan, psa_address rho)
{
    PSA_TRY(psai_peek_whole(plan));
    PSA_TRY(psai_check_doubles(plan->context, "rho", rho, plan->points));
    psa_address staged = 0;
    PSA_TRY(psai_workspace(plan, WORKSPACE_STAGED, plan->points * REAL_BYTES, &staged));
    return psai_stage_submit(
        plan->context, &(struct stage_call){STAGE_COPY, "pad", plan->points, staged, .x = rho});
}

static int staged_array(const psa_plan *plan, psa_address *staged)
{
    *staged = plan->workspace[WORKSPACE_STAGED].address;
    PSA_REQUIRE(*staged != 0, "plan holds no data: call psa_stage_pad first");
    return PSA_OK;
}

int psa_stage_convolve(psa_plan *plan, const psa_green *green)
{
    PSA_TRY(psai_peek_solver(plan, green, false));
    psa_address staged = 0;
    PSA_TRY(staged_array(plan, &staged));
    return psai_stage_submit(plan->context,
                             &(struct stage_call){STAGE_SOLVE, "convolve", plan->points, staged,
                                                  staged, .green = green});
}

int psa_stage_unpad(psa_plan *plan, psa_address potential)
{
    PSA_TRY(psai_handle_peek(plan, HANDLE_PLAN));
    PSA_TRY(psai_check_doubles(plan->context, "potential", potential, plan->points));
    psa_address staged = 0;
    PSA_TRY(staged_array(plan, &staged));
    return psai_stage_submit(plan->context, &(struct stage_call){STAGE_COPY, "unpad", plan->points,
                                                                 potential, .x = staged});
}

static int solve(psa_plan *plan, const psa_green *green, struct source rho, psa_address potential,
                 double *energy)
{
    const bool may_be_held = energy == NULL && !rho.is_complex;
    PSA_TRY((may_be_held ? psai_peek_solver : psai_check_solver)(plan, green, rho.is_complex));
    psa_context *context = plan->context;
    PSA_TRY(
        psai_check_grids(context, rho.grid, potential, plan->points * (rho.is_complex ? 2 : 1)));
    if (may_be_held)
        return psai_stage_submit(context,
                                 &(struct stage_call){STAGE_SOLVE, "solve", plan->points, potential,
                                                      rho.grid, .green = green});
    if (rho.is_complex) /* as no Hartree density is, and a pair's at k and q is */
        PSA_TRY(psai_green_for_pairs(green, &green));
    const struct job job = {rho,
                            {.green = &green->stored},
                            .sink = {potential, .sum = energy != NULL ? context->scalars : 0}};
    PSA_TRY(PSA_SPAN(context, "solve", psai_run(plan, &job)));
    return psai_fetch_energy(green, job.sink.sum, energy);
}

int psa_solve(psa_plan *plan, const psa_green *green, psa_address rho, psa_address potential,
              double *energy)
{
    return solve(plan, green, (struct source){.grid = rho}, potential, energy);
}

int psa_solve_complex(psa_plan *plan, const psa_green *green, psa_address rho,
                      psa_address potential, double *energy)
{
    return solve(plan, green, (struct source){rho, .is_complex = true}, potential, energy);
}
