#include "tolerance/forecast.h"

#include <stdlib.h>

#include "locality/locality.h"
#include "orbitals/communicator.h"
#include "routes/dft.h"
#include "routes/routes.h"

#define ALIASING \
    1.4 /* a grid's error, over that of the gradient's waves that it has no place for */

enum { SPECTRAL_BLOCKS = 24 }; /* along each axis, at most */

/* For each block of a grid, about the sum of its squares. */
struct blocks {
    int64_t edge[3], count[3];
    double *squares;
};

static int take_blocks(const psa_plan *plan, int64_t most, struct blocks *b)
{
    for (int a = 0; a < 3; a++) {
        b->edge[a] = ceil_div(plan->n[a], most);
        b->count[a] = ceil_div(plan->n[a], b->edge[a]);
    }
    b->squares = malloc((size_t)product3(b->count) * sizeof *b->squares);
    return b->squares != NULL ? PSA_OK : PSA_OUT_OF_HOST_MEMORY("a forecast");
}

static int sum_blocks(const psa_plan *plan, psa_address grid, int64_t doubles, psa_address scratch,
                      const struct blocks *b)
{
    const int64_t *n = plan->n;
    PSA_TRY(psai_grid_op(plan->context,
                         &(struct grid_job){GRID_block_norm, scratch, grid,
                                            .args = {{b->count[0], b->count[1], b->count[2]},
                                                     .n = {n[0], n[1], n[2]},
                                                     .edge = {b->edge[0], b->edge[1], b->edge[2]},
                                                     .doubles = doubles}}));
    return psai_download(plan->context, b->squares, scratch, product3(b->count) * REAL_BYTES);
}

static bool is_grid(const struct band_block *probe)
{
    return probe->count > 0 && !probe->has_waves;
}

/* The spectrum is that of the gradient over its norm. The fourth powers of noise, from which the
 * blocks' sums come, are twice its squared squares. */
static int find_spectrum(const struct trial *t, const struct blocks *b)
{
    psa_plan *plan = NULL;
    PSA_TRY(psai_unpadded(t->green->plan, &plan));
    const int64_t bytes = plan->points * COMPLEX_BYTES, doubles = 1 + t->probes.is_complex;
    struct dft dft = {.count = 1, .stride = doubles * plan->points, .is_complex = doubles > 1};
    double square = 0;
    PSA_TRY(psai_workspace(plan, WORKSPACE_SOLVER, 2 * bytes, dft.spectra));
    dft.spectra[1] = dft.spectra[0] + bytes;
    dft.grids = t->gradients;
    PSA_TRY(psai_square_norm(plan->context, t->exact, dft.stride, &square));
    PSA_TRY(psai_combine(plan->context, dft.stride,
                         isnormal(square) ? 1 / sqrt(square * (double)plan->points) : 0, t->exact,
                         0, 0, dft.grids));
    PSA_TRY(psai_dft(plan, &dft));
    PSA_TRY(sum_blocks(plan, dft.spectra[0], 2, dft.spectra[1], b));
    for (int64_t k = 0; k < product3(b->count); k++)
        b->squares[k] *= sqrt(fmax(1, 0.5 * (double)product3(b->edge)));
    return PSA_OK;
}

/* Half of the spectrum stands for all, since a real grid's has no more. */
static double lost_square(const psa_green *green, const struct blocks *b,
                          const struct reduction_shape *rung)
{
    const struct folding folding = psai_folding(green, rung->n, rung->is_sheared);
    const int64_t *n = green->plan->n;
    double lost = 0;
    for (int64_t row = 0; row < b->count[1] * b->count[2]; row++) {
        for (int64_t x = 0; (x + 1) * b->edge[0] <= n[0] / 2 + 1; x++) {
            const int64_t at[3] = {x, row % b->count[1], row / b->count[1]};
            i64 m[3];
            for (int a = 0; a < 3; a++) {
                m[a] = (at[a] * b->edge[a] + min64(n[a], (at[a] + 1) * b->edge[a]) - 1) / 2;
                m[a] -= 2 * m[a] > n[a] ? n[a] : 0;
            }
            lost += folding_step(&folding, m) != 0 ? 2 * b->squares[row * b->count[0] + x] : 0;
        }
    }
    return lost;
}

/* The rungs from the largest down, until one loses so much that the rest need not be known. */
static int forecast_own_grids(const struct trial *t, const struct reduction_shape *ladder,
                              int count, double *squares)
{
    struct blocks b;
    int status = take_blocks(t->green->plan, SPECTRAL_BLOCKS, &b);
    status = status != PSA_OK ? status : find_spectrum(t, &b);
    for (int k = count - 1; status == PSA_OK && k >= 0; k--)
        squares[k] =
            k + 1 < count && squares[k + 1] > 1e-2 ? 1 : lost_square(t->green, &b, &ladder[k]);
    free(b.squares);
    return status;
}

int psai_forecast_grids(const struct trial *t, const struct reduction_shape *ladder, int count,
                        double *errors)
{
    psa_communicator *communicator = t->given->communicator;
    double sums[MOST_RUNGS + 1] = {0}, *const known = &sums[MOST_RUNGS];
    *known = count > 0 && is_grid(t->blocks[PSA_LEFT]);
    PSA_TRY(psai_agree_to_go_on(communicator,
                                *known > 0 ? forecast_own_grids(t, ladder, count, sums) : PSA_OK));
    PSA_TRY(psai_sum_over_ranks(communicator, sums, MOST_RUNGS + 1));
    for (int k = 0; k < count; k++)
        errors[k] = *known > 0 && isfinite(sums[k]) ? ALIASING * sqrt(sums[k] / *known) : 0;
    return PSA_OK;
}

static int add_to_profile(psa_plan *plan, psa_address grid, int64_t doubles, const struct blocks *b,
                          struct profile *profile)
{
    psa_address scratch = 0;
    PSA_TRY(psai_workspace(plan, WORKSPACE_SOLVER, product3(b->count) * REAL_BYTES, &scratch));
    PSA_TRY(sum_blocks(plan, grid, doubles, scratch, b));
    const double *next = b->squares;
    for (int64_t z = 0; z < b->count[2]; z++) {
        for (int64_t y = 0; y < b->count[1]; y++) {
            double row = 0;
            for (int64_t x = 0; x < b->count[0]; x++) {
                row += *next;
                profile->charge[0][x] += *next++;
            }
            profile->charge[1][y] += row;
            profile->charge[2][z] += row;
        }
    }
    return PSA_OK;
}

/* The first two sums of each side have most of its orbitals, or a fair sample of them. */
int psai_find_profile(const struct trial *t, struct profile *profile)
{
    psa_plan *plan = t->green->plan;
    struct blocks b;
    *profile = (struct profile){.orbitals = 0};
    EACH_BLOCK (block, &t->given->set[PSA_LEFT])
        profile->orbitals = fmax(profile->orbitals, (double)block->count);
    int status = take_blocks(plan, MOST_SLICES, &b);
    for (int k = 0; status == PSA_OK && k < 4; k++) {
        const struct band_block *probe = t->blocks[k % 2];
        if (is_grid(probe) && k / 2 < probe->count)
            status = add_to_profile(
                plan, probe->orbitals + k / 2 * grid_doubles(plan, &t->probes) * REAL_BYTES,
                1 + t->probes.is_complex, &b, profile);
    }
    free(b.squares);
    PSA_TRY(psai_agree_to_go_on(t->given->communicator, status));
    for (int a = 0; a < 3; a++) {
        PSA_TRY(psai_sum_over_ranks(t->given->communicator, profile->charge[a], MOST_SLICES));
        const double total = psai_cpu_sum(profile->charge[a], MOST_SLICES);
        profile->thickness[a] = b.edge[a];
        profile->slices[a] = isnormal(total) ? b.count[a] : 0;
        for (int64_t k = 0; k < profile->slices[a]; k++)
            profile->charge[a][k] /= total;
    }
    return PSA_OK;
}

/* Two slices that are over half the length apart feel each other's image in place of each other.
 * The densities have random signs, so a slice of many electrons acts as the root of their number.
 * On the usual grids the result, with lengths in points, is the relative error within a factor of
 * two.
 */
double psai_forecast_padding(const struct profile *profile, int axis, double length, double decay)
{
    const double *charge = profile->charge[axis];
    double misses[MOST_SLICES] = {0}, square = 0;
    for (int64_t k = 1; k < profile->slices[axis]; k++) {
        const double apart = (double)(k * profile->thickness[axis]), image = length - apart;
        misses[k] = image < apart ? exp(-decay * image) / image - exp(-decay * apart) / apart : 0;
    }
    for (int64_t k = 0; k < profile->slices[axis]; k++) {
        double potential = 0;
        for (int64_t other = 0; other < profile->slices[axis]; other++) {
            const double electrons = profile->orbitals * charge[other];
            potential += misses[llabs(k - other)] * fmin(electrons, sqrt(electrons));
        }
        square += charge[k] * potential * potential;
    }
    return profile->slices[axis] > 0 ? sqrt(square) : INFINITY;
}
