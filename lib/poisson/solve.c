/* What every call that solves must check, and its energy. */
#include "poisson/solve.h"

#include "green/green.h"

int psai_check_solver(const psa_plan *plan, const psa_green *green, bool is_complex)
{
    PSA_TRY(psai_check_whole(plan));
    return psai_check_green(plan, green, is_complex);
}

int psai_peek_solver(const psa_plan *plan, const psa_green *green, bool is_complex)
{
    PSA_TRY(psai_peek_whole(plan));
    return psai_check_green(plan, green, is_complex);
}

int psai_check_green(const psa_plan *plan, const psa_green *green, bool is_complex)
{
    PSA_TRY(psai_handle_peek(green, HANDLE_GREEN));
    PSA_REQUIRE(green->plan == plan, "green was made for another plan");
    PSA_TRY(psai_check_built(green));
    PSA_TRY(psai_check_no_strays(plan->strays | plan->context->strays));
    PSA_REQUIRE(is_complex || !green->is_shifted,
                "green has a shift or an asymmetric spectrum, so it needs complex data");
    return PSA_OK;
}

int psai_check_has_cell(const psa_green *green)
{
    PSA_REQUIRE(green->has_cell,
                "green is a copy of the host's array, and this call needs its cell");
    return PSA_OK;
}

int psai_check_grids(psa_context *context, psa_address rho, psa_address potential, int64_t count)
{
    PSA_TRY(psai_check_doubles(context, "rho", rho, count));
    PSA_TRY(psai_check_doubles(context, "potential", potential, count));
    return psai_check_same_or_apart("rho", rho, "potential", potential, count);
}

int psai_fetch_energy(const psa_green *green, psa_address sum, double *energy)
{
    double value = 0;
    if (energy != NULL) {
        PSA_TRY(psai_download(green->plan->context, &value, sum, REAL_BYTES));
        *energy = 0.5 * green->volume_element * value;
    }
    return PSA_OK;
}
