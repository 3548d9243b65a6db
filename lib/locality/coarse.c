/* The smaller grid that weak pairs are solved on, to a digit or two. Orbitals go there with their
 * low waves, and gradients come back by the transpose. */
#include <stdlib.h>
#include <string.h>

#include "locality/state.h"
#include "routes/routes.h"

/* The waves that travel: those of the side's sphere, or else all of the zone. */
static int64_t count_waves(const struct locality *state, const struct local_side *side,
                           const struct coarse_grid *grid)
{
    const int64_t *n = grid->rung.n;
    return state->resampling != NULL ? side->sphere.count
                                     : (state->doubles > 1 ? n[0] : n[0] / 2 + 1) * n[1] * n[2];
}

/* Returns the bytes. */
static int64_t lay_out(const struct locality *state, const struct coarse_grid *grid,
                       struct coarse *coarse, psa_address start)
{
    psa_address next = start;
    for (int s = 0; s < state->sides; s++) {
        const struct local_side *side = &state->side[s];
        const int64_t row = 2 * count_waves(state, side, grid);
        struct coarse_side *own = &coarse->side[s];
        own->orbitals = take(&next, side->count * grid->size);
        own->gradients = side->is_wanted ? take(&next, side->count * grid->size) : 0;
        own->on_fine.places = take(&next, 3 * row);
        own->on_coarse.places = own->on_fine.places + row * REAL_BYTES;
        own->weights = own->on_coarse.places + row * REAL_BYTES;
        own->coefficients =
            take(&next, max64(state->coarse.at_once * row, sizeof(struct folding) / REAL_BYTES));
    }
    coarse->probes = take(&next, PROBES * grid->size);
    coarse->values = take(&next, product3(grid->padded));
    return next - start;
}

int64_t psai_coarse_bytes(const struct locality *state, const struct coarse_grid *grid)
{
    struct coarse unused;
    return lay_out(state, grid, &unused, 0);
}

static int place_waves(const psa_plan *plan, struct folding zone, struct waves waves,
                       struct waves *placed)
{
    waves.folding = &zone;
    waves.places = placed->places;
    *placed = (struct waves){waves.count, .is_half = waves.is_half, .places = waves.places};
    return psai_upload_places(plan, &waves);
}

static int list_sphere(const struct locality *state, struct coarse_side *own, struct waves waves)
{
    const struct folding *zone = &state->coarse.zone;
    PSA_TRY(psai_synchronize(state->plan->context)); /* the places go beside the queue */
    PSA_TRY(place_waves(state->coarse.from, psai_fine_zone(state), waves, &own->on_fine));
    PSA_TRY(place_waves(state->coarse.to, *zone, waves, &own->on_coarse));
    double *table = malloc((size_t)waves.count * COMPLEX_BYTES);
    if (table == NULL)
        return PSA_OUT_OF_HOST_MEMORY("the plane waves");
    for (int64_t w = 0; w < waves.count; w++)
        table[2 * w] = table[2 * w + 1] = psai_weight_in_zone(zone, waves.miller + 3 * w);
    const int status =
        psai_upload(state->plan->context, own->weights, table, waves.count * COMPLEX_BYTES);
    free(table);
    return status;
}

/* The device lists a whole zone, which would take the host as long as a thousand pairs take a GPU.
 */
static int list_zone(const struct locality *state, struct coarse_side *own, int64_t count)
{
    const struct folding fine = psai_fine_zone(state), *zone = &state->coarse.zone;
    const bool is_half = !state->exchange->is_complex;
    own->on_fine = (struct waves){count, .is_half = is_half, .places = own->on_fine.places};
    own->on_coarse = (struct waves){count, .is_half = is_half, .places = own->on_coarse.places};
    PSA_TRY(psai_upload(state->plan->context, own->coefficients, &fine, sizeof fine));
    return psai_grid_op(state->plan->context,
                        &(struct grid_job){GRID_list_fading, own->on_fine.places,
                                           .args = {.outputs = {count / zone->n[1] / zone->n[2],
                                                                zone->n[1], zone->n[2]},
                                                    .is_half = is_half,
                                                    .folding = *zone},
                                           .table = own->coefficients});
}

/* Each row of `to` becomes that of `from` with the waves faded, or has that added. */
static int fade(const struct locality *state, int s, struct rows from, struct rows to, bool adds)
{
    for (int64_t i = 0; i < from.count; i++)
        PSA_TRY(psai_pointwise(
            state->plan->context,
            &(struct pointwise_job){adds ? POINTWISE_add_product : POINTWISE_product,
                                    from.size,
                                    {some_rows(to, i, 1).start, some_rows(from, i, 1).start,
                                     state->coarse.side[s].weights},
                                    .a = 1}));
    return PSA_OK;
}

static struct rows coefficients_of(const struct locality *state, int s, int64_t count)
{
    const struct coarse_side *own = &state->coarse.side[s];
    return packed_rows(own->coefficients, min64(state->coarse.at_once, count),
                       2 * own->on_coarse.count);
}

static int coarsen_orbitals(const struct locality *state, int s)
{
    const struct local_side *side = &state->side[s];
    const struct coarse_side *own = &state->coarse.side[s];
    const struct rows all = packed_rows(own->orbitals, side->count, state->coarse.grid.size);
    for (int64_t first = 0; first < side->count; first += state->coarse.at_once) {
        const struct rows some = coefficients_of(state, s, side->count - first);
        if (state->resampling == NULL)
            PSA_TRY(psai_to_coefficients(state, state->coarse.from, &own->on_fine,
                                         some_rows(side->orbitals, first, some.count), some));
        PSA_TRY(
            fade(state, s,
                 state->resampling != NULL ? some_rows(side->passing[1], first, some.count) : some,
                 some, false));
        PSA_TRY(psai_to_grids(state, state->coarse.to, &own->on_coarse, some,
                              some_rows(all, first, some.count)));
    }
    return PSA_OK;
}

int psai_add_from_coarse(const struct locality *state, int s, psa_address from, struct rows to,
                         bool is_to_grids)
{
    const struct coarse_side *own = &state->coarse.side[s];
    const struct rows all = packed_rows(from, to.count, state->coarse.grid.size);
    for (int64_t first = 0; first < to.count; first += state->coarse.at_once) {
        const struct rows some = coefficients_of(state, s, to.count - first),
                          sums = some_rows(to, first, some.count);
        PSA_TRY(psai_to_coefficients(state, state->coarse.to, &own->on_coarse,
                                     some_rows(all, first, some.count), some));
        PSA_TRY(fade(state, s, some, is_to_grids ? some : sums, !is_to_grids));
        if (!is_to_grids)
            continue;
        PSA_TRY(psai_to_grids(state, state->coarse.from, &own->on_fine, some,
                              packed_rows(state->coarse.passing, some.count, state->size)));
        PSA_TRY(psai_add_rows(state->plan, state->coarse.passing, false, sums));
    }
    return PSA_OK;
}

/* The plan keeps its last one, whose kernels are likely to serve again. */
static int make_plans(struct locality *state)
{
    psa_plan *plan = state->plan;
    const struct coarse_grid *grid = &state->coarse.grid;
    if (plan->coarse == NULL || memcmp(plan->coarse->n, grid->rung.n, sizeof grid->rung.n) != 0) {
        psai_destroy(plan->coarse);
        PSA_TRY(psai_make_inner_plan(plan, plan, grid->rung.n, grid->padded, true, &plan->coarse));
    }
    return psai_unpadded(plan->coarse, &state->coarse.to);
}

static int make_green(struct locality *state)
{
    struct coarse *coarse = &state->coarse;
    const psa_green *hosts = hosts_green(state);
    coarse->green = psai_green_reduced(hosts, state->plan->coarse, &coarse->zone);
    const int status =
        psai_fill_reduced(&coarse->green, NULL, &coarse->green.stored, coarse->values);
    psai_workspace_release(hosts->plan, WORKSPACE_SPECTRUM);
    coarse->green.stored.values.address = coarse->values;
    return status;
}

int psai_open_coarse(struct locality *state)
{
    struct coarse *coarse = &state->coarse;
    psa_address start = 0;
    PSA_TRY(make_plans(state));
    PSA_TRY(psai_workspace(state->plan->coarse, WORKSPACE_TOLERANCE,
                           psai_coarse_bytes(state, &coarse->grid), &start));
    lay_out(state, &coarse->grid, coarse, start);
    coarse->zone = psai_zone_of(state, &coarse->grid);
    PSA_TRY(make_green(state));
    for (int s = 0; s < state->sides; s++) {
        const struct local_side *side = &state->side[s];
        PSA_TRY(state->resampling != NULL
                    ? list_sphere(state, &coarse->side[s], side->sphere)
                    : list_zone(state, &coarse->side[s], count_waves(state, side, &coarse->grid)));
        PSA_TRY(coarsen_orbitals(state, s));
    }
    coarse->is_open = true;
    return PSA_OK;
}
