/* One density to its potential. */
#include "solver/solve.h"

#include "green/green.h"

int psai_check_solver(const psa_plan *plan, const psa_green *green, bool is_complex)
{
    PSA_TRY(psai_handle_check(plan, HANDLE_PLAN));
    PSA_TRY(psai_handle_check(green, HANDLE_GREEN));
    PSA_REQUIRE(green->plan == plan, "green was made for another plan");
    PSA_REQUIRE(is_complex || !green->is_shifted, "green has a shift, so it needs complex data");
    return PSA_OK;
}

int psai_check_has_cell(const psa_green *green)
{
    PSA_REQUIRE(green->has_cell,
                "green is a copy of the host's array, and this call needs its cell");
    return PSA_OK;
}

static int solve(psa_plan *plan, struct solve_job job, double *energy)
{
    PSA_TRY(psai_check_solver(plan, job.green, job.is_complex));
    psa_context *context = plan->context;
    const int64_t count = plan->points * (job.is_complex ? 2 : 1);
    PSA_TRY(psai_check_doubles(context, "rho", job.rho, count));
    PSA_TRY(psai_check_doubles(context, "potential", job.potential, count));
    PSA_TRY(psai_check_same_or_apart("rho", job.rho, "potential", job.potential, count));

    job.sum = energy != NULL ? context->scalars : 0;
    PSA_TRY(context->backend->solve(plan, &job));
    if (energy != NULL) {
        double sum = 0;
        PSA_TRY(psai_download(context, &sum, job.sum, REAL_BYTES));
        *energy = 0.5 * job.green->volume_element * sum;
    }
    return PSA_OK;
}

int psa_solve(psa_plan *plan, const psa_green *green, psa_address rho, psa_address potential,
              double *energy)
{
    return solve(plan, (struct solve_job){.green = green, .rho = rho, .potential = potential},
                 energy);
}

int psa_solve_complex(psa_plan *plan, const psa_green *green, psa_address rho,
                      psa_address potential, double *energy)
{
    const struct solve_job job = {
        .green = green, .rho = rho, .potential = potential, .is_complex = true};
    return solve(plan, job, energy);
}
