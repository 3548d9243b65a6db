/* The field, and the stress. An energy is linear in the Green's function, so its derivative by a
 * strain is the same energy with the function's derivative in its place. */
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

static int hartree_energy(struct layers layers, const void *rho, double *energy)
{
    const psa_green *green = layers.of[0];
    psa_plan *plan = green->plan;
    psa_address potential = 0;
    PSA_TRY(psai_workspace(plan, WORKSPACE_SOLVER, plan->points * REAL_BYTES, &potential));
    PSA_TRY(psai_solve(plan, &green->stored, *(const psa_address *)rho, potential,
                       plan->context->scalars));
    return psai_fetch_energy(green, plan->context->scalars, energy);
}

static const int strains[MAX_SUMS][2] = {{0, 0}, {1, 0}, {1, 1}, {2, 0}, {2, 1}, {2, 2}};

static int slopes_in_turn(const psa_green *green, psa_green **derivatives,
                          energies_fn *energies_with, const void *data, double *slopes)
{
    PSA_TRY(psai_green_new(green->plan, derivatives));
    const psa_green *derivative = derivatives[0];
    const struct green_recipe *r = &derivative->recipe;
    for (int s = 0; s < MAX_SUMS; s++) {
        PSA_TRY(psai_green_build(derivatives[0], &green->cell, &green->settings, strains[s]));
        if (dot3(r->strained[0], r->strained[0]) * dot3(r->strained[1], r->strained[1]) > 0)
            PSA_TRY(energies_with((struct layers){&derivative, 1}, data, &slopes[s]));
    }
    return PSA_OK;
}

static int slopes_together(const psa_green *green, psa_green **derivatives,
                           energies_fn *energies_with, const void *data, double *slopes)
{
    for (int s = 0; s < MAX_SUMS; s++) {
        PSA_TRY(psai_green_new(green->plan, &derivatives[s]));
        PSA_TRY(psai_green_describe(derivatives[s], &green->cell, &green->settings, strains[s]));
    }
    return energies_with((struct layers){(const psa_green *const *)derivatives, MAX_SUMS}, data,
                         slopes);
}

int psai_stress(const psa_green *green, energies_fn *energies_with, bool takes_layers,
                const void *data, double *stress)
{
    psa_plan *plan = green->plan;
    PSA_REQUIRE_POINTER(stress);
    PSA_TRY(psai_check_has_cell(green));
    PSA_REQUIRE(plan->periodic[0] || plan->periodic[1] || plan->periodic[2],
                "plan has only free axes, and the stress needs a periodic one");
    psa_green *derivatives[MAX_SUMS] = {NULL};
    double slopes[MAX_SUMS] = {0};
    const int status = PSA_SPAN(plan->context, "stress",
                                (takes_layers ? slopes_together : slopes_in_turn)(
                                    green, derivatives, energies_with, data, slopes));
    for (int s = 0; s < MAX_SUMS; s++) {
        const int a = strains[s][0], b = strains[s][1];
        psai_destroy(derivatives[s]);
        if (status == PSA_OK)
            stress[3 * a + b] = stress[3 * b + a] = slopes[s] / green->cell.volume;
    }
    return status;
}

int psa_stress(psa_plan *plan, const psa_green *green, psa_address rho, double *stress)
{
    PSA_TRY(psai_check_solver(plan, green, false));
    PSA_TRY(psai_check_doubles(plan->context, "rho", rho, plan->points));
    return psai_stress(green, hartree_energy, false, &rho, stress);
}
