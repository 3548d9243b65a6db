#include "poisson/laplacian.h"

/* `factor` times the first or second derivative by the index along an axis. */
static int differentiate(const psa_plan *plan, int axis, int order, double factor, psa_address from,
                         psa_address to, bool adds)
{
    struct grid_job job = {GRID_stencil,
                           to,
                           from,
                           {.outputs = {plan->n[0], plan->n[1], plan->n[2]},
                            .axis = axis,
                            .is_periodic = plan->periodic[axis],
                            .is_odd = order == 1,
                            .adds = adds},
                           .table = 0};
    double ratio = -1; /* (-1)^(k+1) m!^2 / ((m-k)! (m+k)!) */
    for (int k = 1; k <= STENCIL_REACH; k++) {
        ratio *= -(double)(STENCIL_REACH - k + 1) / (STENCIL_REACH + k);
        job.args.weight[k - 1] = factor * ratio / k * (order == 1 ? 1 : 2.0 / k);
    }
    return psai_grid_op(plan->context, &job);
}

int psai_laplacian(const psa_plan *plan, const struct cell *cell, psa_address from, psa_address to,
                   psa_address spare)
{
    for (int a = 0; a < 3; a++) {
        for (int b = a; b >= 0; b--) {
            const double metric = dot3(cell->reciprocal[a], cell->reciprocal[b]) *
                                  (double)(plan->n[a] * plan->n[b]) / (4 * PSA_PI * PSA_PI);
            if (a == b) {
                PSA_TRY(differentiate(plan, a, 2, metric, from, to, a > 0));
            } else if (!cell->is_upright[a] && !cell->is_upright[b]) {
                PSA_TRY(differentiate(plan, a, 1, 1, from, spare, false));
                PSA_TRY(differentiate(plan, b, 1, 2 * metric, spare, to, true));
            }
        }
    }
    return PSA_OK;
}
