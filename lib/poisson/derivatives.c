/* The field, and the stress. An energy is linear in the Green's function, so its derivative by a
 * strain is the same energy with the function's derivative in its place. */
#include <string.h>

#include "green/green.h"
#include "poisson/solve.h"

int psa_field(psa_plan *plan, const psa_green *green, psa_address rho, psa_address field)
{
    PSA_TRY(psai_check_solver(plan, green, false));
    PSA_TRY(psai_check_has_cell(green));
    PSA_TRY(psai_check_doubles(plan->context, "rho", rho, plan->points));
    PSA_TRY(psai_check_doubles(plan->context, "field", field, 3 * plan->points));
    PSA_TRY(psai_check_apart("rho", rho, plan->points, "field", field, 3 * plan->points));
    for (int c = 0; c < 3; c++) {
        struct job job = solve_job(&green->stored, rho, field + c * plan->points * REAL_BYTES, 0);
        job.multiplier.differentiate = true;
        for (int a = 0; a < 3; a++)
            job.multiplier.slope[a] =
                green->cell.reciprocal[a][c] * (double)plan->n[a] / (double)plan->padded[a];
        PSA_TRY(PSA_SPAN(plan->context, "field", psai_run(plan, &job)));
    }
    return PSA_OK;
}

static int hartree_energy(const psa_green *green, const void *rho, double *energy)
{
    psa_plan *plan = green->plan;
    psa_address potential = 0;
    PSA_TRY(psai_workspace(plan, WORKSPACE_SOLVER, plan->points * REAL_BYTES, &potential));
    PSA_TRY(psai_solve(plan, &green->stored, *(const psa_address *)rho, potential,
                       plan->context->scalars));
    return psai_fetch_energy(green, plan->context->scalars, energy);
}

int psai_stress(const psa_green *green, energy_fn *energy_with, const void *data, double *stress)
{
    psa_plan *plan = green->plan;
    PSA_REQUIRE_POINTER(stress);
    PSA_TRY(psai_check_has_cell(green));
    PSA_REQUIRE(plan->periodic[0] || plan->periodic[1] || plan->periodic[2],
                "plan has only free axes, and the stress needs a periodic one");
    psa_green *derivative = NULL;
    PSA_TRY(psai_green_new(plan, &derivative));
    double tensor[3][3];
    int status = PSA_OK;
    for (int a = 0; a < 3; a++) {
        for (int b = 0; b <= a && status == PSA_OK; b++) {
            double slope = 0;
            status =
                psai_green_build(derivative, &green->cell, &green->settings, (const int[]){a, b});
            const struct green_recipe *r = &derivative->recipe;
            if (status == PSA_OK &&
                dot3(r->strained[0], r->strained[0]) * dot3(r->strained[1], r->strained[1]) > 0)
                status = PSA_SPAN(plan->context, "stress", energy_with(derivative, data, &slope));
            tensor[a][b] = tensor[b][a] = slope / green->cell.volume;
        }
    }
    psai_destroy(derivative);
    if (status == PSA_OK)
        memcpy(stress, tensor, sizeof tensor);
    return status;
}

int psa_stress(psa_plan *plan, const psa_green *green, psa_address rho, double *stress)
{
    PSA_TRY(psai_check_solver(plan, green, false));
    PSA_TRY(psai_check_doubles(plan->context, "rho", rho, plan->points));
    return psai_stress(green, hartree_energy, &rho, stress);
}
