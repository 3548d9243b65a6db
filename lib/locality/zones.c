/* Which waves a coarse grid carries, and what weak pairs lose by that. */
#include <stdlib.h>

#include "locality/state.h"

/* The rungs that are judged, by their share of the points, and the least step between two. */
#define LEAST_SHARE 0.03
#define MOST_SHARE 0.45
#define LEAST_STEP 1.15

/* A weak pair's relative error has a term for the share of an orbital's norm that the grid loses,
 * and one for that of a pair density. Most of the second lies outside the orbitals' sphere of
 * waves. */
#define ERROR_FOR_ORBITAL 2.4
#define ERROR_FOR_DENSITY 0.5
#define DENSITY_IN_SPHERE 0.4
#define LEAST_ERROR 1e-3

/* The same from the weak pairs' own gradients, which show where the orbitals' tails ring. */
#define ERROR_FOR_MISS 1.6

/* Orbitals that lose more ring through the whole cell, and their weak pairs come out far worse than
 * if they were left out. */
#define MOST_ERROR 0.5

struct folding psai_zone_of(const struct locality *state, const struct coarse_grid *grid)
{
    return psai_folding(hosts_green(state), grid->rung.n, grid->rung.is_sheared);
}

/* The host's own grid has a box of waves, whatever its cell. */
struct folding psai_fine_zone(const struct locality *state)
{
    psa_green with_no_cell = *state->green;
    with_no_cell.has_cell = false;
    return state->green->folding != NULL ? *state->green->folding
                                         : psai_folding(&with_no_cell, state->plan->n, false);
}

/* Writes the Miller indices of every so many slots, and returns how many those are. */
static int64_t list_zone(const struct folding *zone, int64_t step, int64_t *miller)
{
    const int64_t *n = zone->n;
    int64_t count = 0;
    for (int64_t slot = 0; slot < product3(n); slot += step) {
        i64 m[3];
        if (!folding_wave(zone, slot % n[0], slot / n[0] % n[1], slot / n[0] / n[1], m))
            continue;
        for (int a = 0; a < 3; a++)
            miller[3 * count + a] = m[a];
        count++;
    }
    return count;
}

double psai_weight_in_zone(const struct folding *zone, const int64_t *miller)
{
    return folding_weight(zone, (const i64[]){miller[0], miller[1], miller[2]});
}

/* From the largest down. */
static void list_grids(struct locality *state)
{
    struct rung ladder[MOST_RUNGS];
    double most = MOST_SHARE;
    for (int k = psai_list_grids(hosts_green(state), ladder) - 1;
         k >= 0 && state->coarse.choices < MOST_COARSE_GRIDS; k--) {
        struct coarse_grid grid = {ladder[k], .size = product3(ladder[k].n) * state->doubles};
        for (int a = 0; a < 3; a++)
            grid.padded[a] = psai_whole_padding(state->plan, ladder[k].n, a);
        grid.pair_cost = (double)product3(grid.padded) / (double)product3(state->plan->padded);
        if (is_within(grid.pair_cost, LEAST_SHARE, most)) {
            state->coarse.choice[state->coarse.choices++] = grid;
            most = grid.pair_cost / LEAST_STEP;
        }
    }
}

/* A random sum of the side's orbitals, and its product with another. */
static int make_judged(const struct locality *state, const struct local_side *side)
{
    const psa_address orbital = state->grids, density = orbital + state->size * REAL_BYTES;
    PSA_TRY(psai_sum_with_signs(state, side, side->given, state->grids));
    return psai_pointwise(state->plan->context,
                          &(struct pointwise_job){POINTWISE_product,
                                                  state->size,
                                                  {density, density, orbital},
                                                  .a = 1 / total_density(state)});
}

/* Adds the mean squares of the grids to `whole`, and leaves their coefficients on the host. */
static int fetch_judged(const struct locality *state, const struct waves *waves,
                        double whole[JUDGED])
{
    psa_context *context = state->plan->context;
    const struct rows grids = packed_rows(state->grids, JUDGED, state->size),
                      coefficients = packed_rows(state->coarse.passing, JUDGED, 2 * waves->count);
    for (int j = 0; j < JUDGED; j++) {
        double square = 0;
        PSA_TRY(psai_square_norm(context, some_rows(grids, j, 1).start, state->size, &square));
        whole[j] += square / (double)state->plan->points;
    }
    PSA_TRY(psai_upload_places(state->coarse.from, waves));
    PSA_TRY(psai_fill(context, coefficients.start, 0, bytes_of(coefficients)));
    PSA_TRY(psai_transform_waves(state->coarse.from, waves, false, 1, coefficients, grids));
    return psai_download(context, state->on_host, coefficients.start, bytes_of(coefficients));
}

/* Each of the waves stands for `step` of them. */
static void add_losses(const struct locality *state, const struct waves *waves, double step,
                       double lost[][JUDGED])
{
    for (int k = 0; k < state->coarse.choices; k++) {
        const struct folding zone = psai_zone_of(state, &state->coarse.choice[k]);
        for (int64_t w = 0; w < waves->count; w++) {
            const double weight = psai_weight_in_zone(&zone, waves->miller + 3 * w);
            for (int j = 0; j < JUDGED; j++) {
                const double *c = state->on_host + 2 * (j * waves->count + w);
                lost[k][j] += step * (1 - weight * weight) * (c[0] * c[0] + c[1] * c[1]);
            }
        }
    }
}

/* Adds what each coarse grid loses of the two in `grids`, and after those their whole squares. */
static int weigh_losses(const struct locality *state, double squares[][JUDGED])
{
    const struct folding zone = psai_fine_zone(state);
    const int64_t step = state->judged_step;
    int64_t *miller = malloc((size_t)(3 * judged_waves(state)) * sizeof *miller);
    if (miller == NULL)
        return PSA_OUT_OF_HOST_MEMORY("the plane waves");
    struct waves waves = {list_zone(&zone, step, miller), miller, !state->exchange->is_complex,
                          .folding = &zone};
    waves.places = state->coarse.passing + waves.count * JUDGED * COMPLEX_BYTES;
    const int status = fetch_judged(state, &waves, squares[state->coarse.choices]);
    if (status == PSA_OK)
        add_losses(state, &waves, (double)step, squares);
    free(miller);
    return status;
}

static double forecast(const struct locality *state, const double lost[JUDGED],
                       const double whole[JUDGED])
{
    const double factors[JUDGED] = {
        ERROR_FOR_ORBITAL, ERROR_FOR_DENSITY * (state->resampling != NULL ? DENSITY_IN_SPHERE : 1)};
    double square = LEAST_ERROR * LEAST_ERROR;
    for (int j = 0; j < JUDGED; j++)
        square += factors[j] * factors[j] * lost[j] / whole[j];
    return sqrt(square);
}

int psai_judge_coarse(struct locality *state)
{
    struct coarse *coarse = &state->coarse;
    if (!psai_can_reduce(hosts_green(state)))
        return PSA_OK;
    list_grids(state);
    const int64_t listed = coarse->choices;
    double squares[MOST_COARSE_GRIDS + 1][JUDGED] = {{0}};
    for (int s = 0; s < state->sides; s++) {
        PSA_TRY(make_judged(state, &state->side[s]));
        PSA_TRY(weigh_losses(state, squares));
    }
    for (int k = 0; k < listed; k++) /* so that no rank takes it */
        if (psai_coarse_bytes(state, &coarse->choice[k]) > coarse->room)
            squares[k][ORBITAL] = NAN;
    PSA_TRY(psai_sum_over_ranks(state->exchange->communicator, *squares, (listed + 1) * JUDGED));
    coarse->choices = 0;
    for (int k = 0; k < listed; k++) {
        coarse->choice[k].error = forecast(state, squares[k], squares[listed]);
        if (coarse->choice[k].error <= MOST_ERROR)
            coarse->choice[coarse->choices++] = coarse->choice[k];
    }
    return PSA_OK;
}

int psai_judge_coarse_again(struct locality *state)
{
    struct coarse *coarse = &state->coarse;
    double squares[MOST_COARSE_GRIDS + 1][JUDGED] = {{0}};
    while (coarse->choices > 0 && coarse->choice[coarse->choices - 1].size < coarse->grid.size)
        coarse->choices--;
    if (coarse->choices == 0)
        return PSA_OK;
    const double *whole = squares[coarse->choices];
    PSA_TRY(weigh_losses(state, squares));
    PSA_TRY(psai_sum_over_ranks(state->exchange->communicator, *squares,
                                (int64_t)(coarse->choices + 1) * JUDGED));
    for (int k = 0; k < coarse->choices; k++)
        coarse->choice[k].error =
            fmax(coarse->choice[k].error,
                 ERROR_FOR_MISS * sqrt((squares[k][0] + squares[k][1]) / (whole[0] + whole[1])));
    return PSA_OK;
}
