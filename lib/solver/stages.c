/* One entry point for each stage of the pair loop. */
#include "solver/solve.h"

/* Checks arrays[0], the output, and the inputs after it; then runs the job. */
static int run_checked(psa_context *context, const char *stage, const struct pointwise_job *job,
                       const char *const *names)
{
    PSA_TRY(psai_handle_check(context, HANDLE_CONTEXT));
    for (int k = 0; names[k] != NULL; k++) {
        PSA_TRY(psai_check_doubles(context, names[k], job->arrays[k], job->count));
        PSA_TRY(psai_check_same_or_apart(names[0], job->arrays[0], names[k], job->arrays[k],
                                         job->count));
    }
    return job->count > 0 ? PSA_SPAN(context, stage, context->backend->pointwise(context, job))
                          : PSA_OK;
}

int psa_stage_pre(psa_context *context, int64_t count, double c, psa_address a, psa_address b,
                  psa_address rho)
{
    const struct pointwise_job job = {POINTWISE_product, count, {rho, a, b}, .a = c};
    return run_checked(context, "pre", &job, (const char *[]){"rho", "a", "b", NULL});
}

int psa_stage_post(psa_context *context, int64_t count, double c, psa_address potential,
                   psa_address orbital, psa_address gradient)
{
    const struct pointwise_job job = {
        POINTWISE_add_product, count, {gradient, potential, orbital}, .a = c};
    return run_checked(context, "post", &job,
                       (const char *[]){"gradient", "potential", "orbital", NULL});
}

static struct pointwise_job combination(int64_t count, double a, psa_address x, double b,
                                        psa_address y, psa_address result)
{
    if (b == 0)
        return (struct pointwise_job){POINTWISE_scale, count, {result, x}, .a = a};
    return (struct pointwise_job){POINTWISE_combine, count, {result, x, y}, .a = a, .b = b};
}

int psai_combine(psa_context *context, int64_t count, double a, psa_address x, double b,
                 psa_address y, psa_address result)
{
    const struct pointwise_job job = combination(count, a, x, b, y, result);
    return context->backend->pointwise(context, &job);
}

int psa_stage_combine(psa_context *context, int64_t count, double a, psa_address x, double b,
                      psa_address y, psa_address result)
{
    const struct pointwise_job job = combination(count, a, x, b, y, result);
    return run_checked(context, "combine", &job,
                       (const char *[]){"result", "x", b != 0 ? "y" : NULL, NULL});
}

int psa_stage_accumulate(psa_context *context, double weight, psa_address term, psa_address total)
{
    const struct pointwise_job job = combination(1, weight, term, 1, total, total);
    return run_checked(context, "accumulate", &job, (const char *[]){"total", "term", NULL});
}

int psa_stage_reduce(psa_context *context, int64_t count, psa_address rho, psa_address potential,
                     psa_address sum)
{
    PSA_TRY(psai_handle_check(context, HANDLE_CONTEXT));
    PSA_TRY(psai_check_doubles(context, "rho", rho, count));
    PSA_TRY(psai_check_doubles(context, "potential", potential, count));
    PSA_TRY(psai_check_doubles(context, "sum", sum, 1));
    if (count == 0)
        return context->backend->fill(context, sum, 0, REAL_BYTES);
    const struct pointwise_job job = {POINTWISE_dot, count, {rho, potential}, .sum = sum};
    return PSA_SPAN(context, "reduce", context->backend->pointwise(context, &job));
}

/* The work array holds the grid alone: the transforms supply the zeros as they load. */
int psa_stage_pad(psa_plan *plan, psa_address rho)
{
    PSA_TRY(psai_check_whole(plan));
    PSA_TRY(psai_check_doubles(plan->context, "rho", rho, plan->points));
    const int64_t bytes = plan->points * REAL_BYTES;
    psa_address staged = 0;
    PSA_TRY(psai_workspace(plan, WORKSPACE_STAGED, bytes, &staged));
    return PSA_SPAN(plan->context, "pad",
                    plan->context->backend->copy(plan->context, WITHIN_DEVICE, staged, rho, bytes));
}

static int staged_array(const psa_plan *plan, psa_address *staged)
{
    *staged = plan->workspace[WORKSPACE_STAGED].address;
    PSA_REQUIRE(*staged != 0, "plan holds no data: call psa_stage_pad first");
    return PSA_OK;
}

int psa_stage_convolve(psa_plan *plan, const psa_green *green)
{
    PSA_TRY(psai_check_solver(plan, green, false));
    psa_address staged = 0;
    PSA_TRY(staged_array(plan, &staged));
    const struct solve_job job = {.green = green, .rho = staged, .potential = staged};
    return PSA_SPAN(plan->context, "convolve", plan->context->backend->solve(plan, &job));
}

int psa_stage_unpad(psa_plan *plan, psa_address potential)
{
    PSA_TRY(psai_handle_check(plan, HANDLE_PLAN));
    PSA_TRY(psai_check_doubles(plan->context, "potential", potential, plan->points));
    psa_address staged = 0;
    PSA_TRY(staged_array(plan, &staged));
    return PSA_SPAN(plan->context, "unpad",
                    plan->context->backend->copy(plan->context, WITHIN_DEVICE, potential, staged,
                                                 plan->points * REAL_BYTES));
}
