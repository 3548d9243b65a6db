/* Exchange one pair and one stage at a time. It needs no more memory than a solve and one grid. */
#include "solver/exchange.h"
#include "solver/solve.h"

static int run_pair(psa_plan *plan, const struct solve_job *solve, const struct tile *tile,
                    const struct tile_pair *pair, psa_address sum)
{
    psa_context *context = plan->context;
    psa_address orbital[2];
    double occupation[2];
    for (int s = 0; s < 2; s++) {
        const struct tile_side *side = &tile->side[s];
        orbital[s] = side->orbitals + pair->index[s] * side->orbital_stride * REAL_BYTES;
        occupation[s] = side->occupation[pair->index[s]];
    }
    const struct pointwise_job density = {solve->is_complex ? POINTWISE_complex_density
                                                            : POINTWISE_product,
                                          plan->points,
                                          {solve->rho, orbital[0], orbital[1]},
                                          .a = 1};
    PSA_TRY(context->backend->pointwise(context, &density));
    PSA_TRY(context->backend->solve(plan, solve));
    const double weight = occupation[0] * occupation[1] * (pair->is_own ? 0.5 : 1);
    PSA_TRY(psai_combine(context, 1, weight, solve->sum, 1, sum, sum));

    for (int s = 0; s < (pair->is_own ? 1 : 2); s++) {
        const struct tile_side *side = &tile->side[s];
        const struct pointwise_job post = {
            solve->is_complex ? POINTWISE_complex_add_product : POINTWISE_add_product,
            plan->points,
            {side->gradients + pair->index[s] * side->gradient_stride * REAL_BYTES,
             solve->potential, orbital[1 - s]},
            .a = tile->factor * occupation[1 - s],
            .b = s == PSA_LEFT ? 1 : -1};
        if (side->gradients != 0)
            PSA_TRY(context->backend->pointwise(context, &post));
    }
    return PSA_OK;
}

int psai_staged_tile(psa_plan *plan, const psa_green *green, const struct tile *tile,
                     bool is_complex, psa_address sum)
{
    psa_address grid = 0;
    PSA_TRY(psai_workspace(plan, WORKSPACE_SOLVER,
                           plan->points * (is_complex ? COMPLEX_BYTES : REAL_BYTES), &grid));
    const struct solve_job solve = {.green = green,
                                    .rho = grid,
                                    .potential = grid,
                                    .is_complex = is_complex,
                                    .sum = sum + REAL_BYTES};
    for (int p = 0; p < tile->pair_count; p++)
        PSA_TRY(run_pair(plan, &solve, tile, &tile->pair[p], sum));
    return PSA_OK;
}
