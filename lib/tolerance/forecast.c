#include "tolerance/forecast.h"

#include <stdlib.h>

#include "locality/locality.h"
#include "orbitals/communicator.h"
#include "routes/dft.h"
#include "routes/routes.h"

#define ALIASING \
    1.4 /* a grid's error, over that of the gradient's waves that it has no place for */

#define FAR_OVER 16 /* times the limit: no smaller rung will then keep to it */

enum { SPECTRAL_BLOCKS = 24 }; /* along each axis, at most */

/* The sums of squares in the blocks of a grid, on the host. */
struct blocks {
    struct grid_args of;
    double *squares;
};

static int fetch_blocks(psa_context *context, psa_address sums, struct blocks *b)
{
    const int64_t bytes = product3(b->of.outputs) * REAL_BYTES;
    b->squares = malloc((size_t)bytes);
    return b->squares != NULL ? psai_download(context, b->squares, sums, bytes)
                              : PSA_OUT_OF_HOST_MEMORY("a forecast");
}

/* Of the first probe's gradient over its norm. */
static int find_spectrum(const struct trial *t, struct blocks *b)
{
    psa_plan *plan = NULL;
    PSA_TRY(psai_unpadded(t->green->plan, &plan));
    const int64_t bytes = plan->points * COMPLEX_BYTES, doubles = 1 + t->probes.is_complex;
    struct dft dft = {t->gradients, 1, doubles * plan->points, .is_complex = doubles > 1};
    double square = 0;
    PSA_TRY(psai_workspace(plan, WORKSPACE_SOLVER, 2 * bytes, dft.spectra));
    dft.spectra[1] = dft.spectra[0] + bytes;
    PSA_TRY(psai_square_norm(plan->context, t->exact, dft.stride, &square));
    PSA_TRY(psai_combine(plan->context, dft.stride,
                         isnormal(square) ? 1 / sqrt(square * (double)plan->points) : 0, t->exact,
                         0, 0, dft.grids));
    PSA_TRY(psai_dft(plan, &dft));
    PSA_TRY(psai_grid_op(plan->context, &(struct grid_job){GRID_block_squares, dft.spectra[1],
                                                           dft.spectra[0], .args = b->of}));
    return fetch_blocks(plan->context, dft.spectra[1], b);
}

/* Half of the spectrum stands for all, since a real grid's has no more. */
static double lost_square(const psa_green *green, const struct blocks *b, const struct rung *rung)
{
    const struct folding folding = psai_folding(green, rung->n, rung->is_sheared);
    const int64_t *n = green->plan->n;
    double lost = 0;
    for (int64_t row = 0; row < b->of.outputs[1] * b->of.outputs[2]; row++) {
        for (int64_t x = 0; (x + 1) * b->of.edge[0] <= n[0] / 2 + 1; x++) {
            const int64_t at[3] = {x, row % b->of.outputs[1], row / b->of.outputs[1]};
            i64 m[3];
            for (int a = 0; a < 3; a++) {
                m[a] = (at[a] * b->of.edge[a] + min64(n[a], (at[a] + 1) * b->of.edge[a]) - 1) / 2;
                m[a] -= 2 * m[a] > n[a] ? n[a] : 0;
            }
            lost += folding_step(&folding, m) != 0 ? 2 * b->squares[row * b->of.outputs[0] + x] : 0;
        }
    }
    return lost;
}

/* The rungs from the largest down, until one loses so much that the rest need not be known. */
static int forecast_own_grids(const struct trial *t, const struct rung *ladder, int count,
                              double limit, double *squares)
{
    struct blocks b = {blocks_of(t->green->plan->n, SPECTRAL_BLOCKS, 2), NULL};
    const int status = find_spectrum(t, &b);
    for (int k = count - 1; status == PSA_OK && k >= 0; k--)
        squares[k] = k + 1 < count && sqrt(squares[k + 1]) > FAR_OVER * limit
                         ? fmax(1, squares[k + 1])
                         : lost_square(t->green, &b, &ladder[k]);
    free(b.squares);
    return status;
}

int psai_forecast_grids(const struct trial *t, const struct rung *ladder, int count, double limit,
                        double *errors)
{
    psa_communicator *communicator = t->given->communicator;
    double sums[MOST_RUNGS + 1] = {0}, *const known = &sums[MOST_RUNGS];
    *known = count > 0 && t->blocks[PSA_LEFT]->count > 0 && !t->blocks[PSA_LEFT]->has_waves;
    PSA_TRY(psai_agree_to_go_on(
        communicator, *known > 0 ? forecast_own_grids(t, ladder, count, limit, sums) : PSA_OK));
    PSA_TRY(psai_sum_over_ranks(communicator, sums, MOST_RUNGS + 1));
    for (int k = 0; k < count; k++)
        errors[k] = *known > 0 && isfinite(sums[k]) ? ALIASING * sqrt(sums[k] / *known) : 0;
    return PSA_OK;
}

static void add_to_profile(const struct blocks *b, struct profile *profile)
{
    const double *next = b->squares;
    for (int64_t z = 0; z < b->of.outputs[2]; z++) {
        for (int64_t y = 0; y < b->of.outputs[1]; y++) {
            double row = 0;
            for (int64_t x = 0; x < b->of.outputs[0]; x++) {
                row += *next;
                profile->charge[0][x] += *next++;
            }
            profile->charge[1][y] += row;
            profile->charge[2][z] += row;
        }
    }
}

/* Of the larger set, at its first k-point and spin, on all ranks. */
static double orbitals_in_cell(const struct exchange *exchange)
{
    int64_t counts[2] = {0, 0};
    for (int side = 0; side < 2; side++) {
        const struct band_block *first = NULL;
        EACH_BLOCK (block, &exchange->set[side]) {
            first = first == NULL && block->count > 0 ? block : first;
            if (first != NULL && block->spin == first->spin && block->k[0] == first->k[0] &&
                block->k[1] == first->k[1] && block->k[2] == first->k[2])
                counts[side] += block->count;
        }
    }
    return (double)max64(counts[0], counts[1]);
}

int psai_find_profile(const struct trial *t, struct profile *profile)
{
    struct blocks b = {blocks_of(t->green->plan->n, MOST_SLICES, 1), NULL};
    const int status = fetch_blocks(t->green->plan->context, t->density, &b);
    *profile = (struct profile){.orbitals = orbitals_in_cell(t->given)};
    if (status == PSA_OK)
        add_to_profile(&b, profile);
    free(b.squares);
    PSA_TRY(psai_agree_to_go_on(t->given->communicator, status));
    const bool has_waves = !psai_is_all(t->given, false);
    for (int a = 0; a < 3; a++) {
        PSA_TRY(psai_sum_over_ranks(t->given->communicator, profile->charge[a], MOST_SLICES));
        const double total = psai_cpu_sum(profile->charge[a], MOST_SLICES);
        profile->thickness[a] = b.of.edge[a];
        profile->slices[a] = isnormal(total) && !has_waves ? b.of.outputs[a] : 0;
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
    return sqrt(square);
}
