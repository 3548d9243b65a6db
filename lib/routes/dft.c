/* The transform is half of a solve, or a DFT along each axis, where the route has those. Otherwise
 * it is the plain one of ops/grid_ops.inc.h, which any device runs: each axis in turn is the
 * slowest while its passes run, and the last of them makes it the fastest. */
#include "routes/dft.h"

#include <string.h>

#include "routes/routes.h"

/* A limit that a solve in single precision keeps to may have no room for a double one. */
static bool takes_half_solves(const psa_plan *plan)
{
    return plan->route->has_half_solves && plan_is_periodic(plan) &&
           !(plan->is_single && plan->workspace_limit != INT64_MAX);
}

int64_t psai_dft_areas(const psa_plan *plan)
{
    return takes_half_solves(plan) ? 1 : 2;
}

static int run_plain_passes(psa_plan *plan, struct dft *dft)
{
    const int64_t *lengths = plan->n, width = dft->is_complex ? 2 : 1;
    struct grid_job job = {GRID_dft_pass, .to = dft->spectra[0]};
    for (int a = 2; a >= 0; a--) {
        const int64_t n = lengths[a];
        int64_t done = 1;
        PSA_TRY(psai_roots_of_unity(plan, a, false, &job.table));
        do {
            const int64_t radix = n / done % 4 == 0 ? 4 : smallest_factor(n / done);
            job.args =
                dft_pass_args(product3(lengths) / n, n, dft->count, radix, done, dft->is_inverse);
            job.args.turns = done * radix == n;
            job.from = job.to;
            if (a == 2 && done == 1 && !dft->is_inverse) {
                job.from = dft->grids;
                memcpy(job.args.from_strides, (int64_t[]){width, dft->stride},
                       sizeof job.args.from_strides);
            }
            job.to = dft->spectra[job.to == dft->spectra[0]];
            if (a == 0 && job.args.turns && dft->is_inverse) {
                job.to = dft->grids;
                memcpy(job.args.to_strides, (int64_t[]){width, dft->stride},
                       sizeof job.args.to_strides);
            }
            PSA_TRY(psai_grid_op(plan->context, &job));
            done *= radix;
        } while (done < n);
    }
    if (job.to == dft->spectra[1]) {
        dft->spectra[1] = dft->spectra[0];
        dft->spectra[0] = job.to;
    }
    return PSA_OK;
}

/* x, y and z each go from fastest to slowest, so that after all three the order is back. */
static int run_axis_dfts(psa_plan *plan, const struct dft *dft)
{
    for (int step = 0; step < 3; step++) {
        const int a = dft->is_inverse ? 2 - step : step;
        const struct axis_dft along = {.values = a == 0 ? dft->grids : dft->spectra[a - 1],
                                       .spectra = dft->spectra[a % 2],
                                       .count = dft->count,
                                       .stride = a == 0 ? dft->stride : 2 * plan->points,
                                       .axis = a,
                                       .is_complex = dft->is_complex,
                                       .is_inverse = dft->is_inverse};
        PSA_TRY(plan->route->axis_dft(plan, &along));
    }
    return PSA_OK;
}

static int run_half_solves(psa_plan *plan, const struct dft *dft)
{
    const bool swaps = plan->is_single;
    if (swaps)
        PSA_TRY(psai_swap_precision(plan));
    int status = PSA_OK;
    for (int64_t row = 0; status == PSA_OK && row < dft->count; row++) {
        const psa_address grid = dft->grids + row * dft->stride * REAL_BYTES;
        status = plan->route->run(
            plan, &(struct job){.source = {grid, .is_complex = dft->is_complex},
                                .sink = {grid},
                                .is_inverse = dft->is_inverse,
                                .spectrum = dft->spectra[0] + row * plan->points * COMPLEX_BYTES});
    }
    if (swaps)
        psai_swap_precision(plan);
    return status;
}

int psai_dft(psa_plan *plan, struct dft *dft)
{
    if (takes_half_solves(plan))
        return run_half_solves(plan, dft);
    if (plan->route->axis_dft != NULL && plan->route->has_axis_dft(plan))
        return run_axis_dfts(plan, dft);
    return run_plain_passes(plan, dft);
}
