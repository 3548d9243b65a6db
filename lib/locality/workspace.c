/* The memory of an exchange to a tolerance. It is all taken at the start and given back at the end,
 * since a host needs that much for itself between two exchanges. */
#include <stdlib.h>

#include "green/green.h"
#include "locality/state.h"

enum { LONGEST_FILTERED = 2048 };

/* Points for each orbital. More than the first gain little; the second finds the overlaps of tails,
 * and ranks have to send them all round. */
enum { ROTATION_POINTS = 32, RANKING_POINTS = 256, SHARED_RANKING_POINTS = 64 };

/* The host draws the points, and a large grid's whole density would keep a GPU waiting. So it gets
 * these for each point that it draws. */
enum { CANDIDATES = 16, LEAST_CANDIDATES = 1 << 18 };

static int64_t most_orbitals(const struct locality *state)
{
    return max64(state->side->total, right_of(state)->total);
}

/* Halving the lengths of such a grid would keep a skew box of waves, and lose most orbitals. */
static bool is_sheared(const psa_green *green)
{
    return green->folding != NULL && green->folding->is_sheared;
}

void psai_size_workspace(struct locality *state)
{
    const int64_t *n = state->plan->n;
    int64_t padded[3];
    if (!is_sheared(state->green) && psai_halve_lengths(state->plan, state->coarse.n, padded) &&
        max64(n[0], max64(n[1], n[2])) <= LONGEST_FILTERED) {
        state->coarse.size = product3(state->coarse.n) * state->doubles;
        state->coarse.pair_cost = (double)product3(padded) / (double)product3(state->plan->padded);
    }
    const int64_t most = most_orbitals(state), quarter = ceil_div(state->plan->points, 4);
    state->samples[0] = min64(quarter, ROTATION_POINTS * most);
    state->samples[1] =
        min64(quarter, (is_shared(state) ? SHARED_RANKING_POINTS : RANKING_POINTS) * most);

    /* A prime that divides no length spreads the candidates over all rows and columns. */
    int64_t step =
        max64(1, state->plan->points / max64(LEAST_CANDIDATES, CANDIDATES * state->samples[1]));
    while (step > 1 && (smallest_factor(step) < step || state->plan->points % step == 0))
        step--;
    state->candidate_step = step;
}

/* Returns the bytes. */
static int64_t lay_out(struct locality *state, psa_address start)
{
    const bool rotates = !state->request->are_localised;
    const int64_t most = most_orbitals(state), all = all_orbitals(state);
    psa_address next = start;
    state->copy =
        take(&next, max64(rotates * (state->side[0].count + state->side[1].count) * state->size,
                          (all + rotates * most) * state->samples[1] * state->doubles));
    state->columns =
        take(&next, (rotates && is_shared(state)) * most * state->samples[1] * state->doubles);
    state->table = take(&next, 2 * state->samples[1]);
    state->grids = take(&next, PROBES * state->size);
    for (int k = 0; k < (rotates ? SQUARE_AREAS : 1); k++)
        state->squares[k] = take(&next, most * most * state->doubles);
    struct coarse *coarse = &state->coarse;
    for (int a = 0; a < 4 && coarse->size > 0; a++)
        coarse->filters[a] = take(&next, a < 3 ? coarse->n[a] * state->plan->n[a] : 4);
    coarse->passing = take(&next, coarse->size > 0 ? 2 * state->size : 0);
    coarse->probes = take(&next, PROBES * coarse->size);
    for (int s = 0; s < state->sides; s++) {
        struct local_side *side = &state->side[s];
        const int64_t doubles = side->count * state->size;
        side->given = uploads(state) ? packed_rows(take(&next, doubles), side->count, state->size)
                                     : side->hosts[0];
        side->orbitals = rotates ? some_rows(packed_rows(state->copy, all, state->size),
                                             s * state->side->count, side->count)
                                 : side->given;
        side->rotation = take(&next, rotates * side->total * side->total * state->doubles);
        side->coarse_orbitals = take(&next, side->count * coarse->size);
        if (side->is_wanted) {
            side->coarse_gradients = take(&next, side->count * coarse->size);
            side->gradients = take(&next, doubles);
            side->signs = take(&next, PROBES * side->count);
            side->probed = take(&next, PROBES * state->size);
        }
    }
    return next - start;
}

static int take_from_device(struct locality *state)
{
    psa_plan *plan = state->plan;
    const int64_t bytes = lay_out(state, 0),
                  for_tiles = state->doubles * plan->exchange_bytes * 3 / 2; /* of both grids */
    int64_t room = 0;
    PSA_TRY(psai_spare_bytes(plan->context, &room));
    room = min64(room + plan->workspace[WORKSPACE_TRANSFORM].bytes,
                 plan->workspace_limit - psai_workspace_bytes(plan) +
                     plan->workspace[WORKSPACE_TRANSFORM].bytes) -
           for_tiles - psai_dense_bytes(plan->context);
    if (uploads(state))
        room = min64(room, device_limit_of(plan, state->exchange));
    if (bytes > room)
        return PSA_FAIL(PSA_ERROR_MEMORY,
                        "the copies need %" PRId64 " bytes, and there is room for %" PRId64, bytes,
                        max64(0, room));
    psa_address start = 0;
    PSA_TRY(psai_workspace(plan, WORKSPACE_TOLERANCE, bytes, &start));
    lay_out(state, start);
    return PSA_OK;
}

int psai_take_workspace(struct locality *state)
{
    const int64_t most = most_orbitals(state);
    int64_t doubles = max64(most * state->doubles * (most + 1), 2 * state->samples[1]);
    if (is_shared(state))
        doubles =
            max64(doubles, max64(PROBES * state->size, most * state->samples[1] * state->doubles));
    for (int a = 0; a < 3 && state->coarse.size > 0; a++)
        doubles = max64(doubles, state->coarse.n[a] * state->plan->n[a]);
    PSA_TRY(take_from_device(state));
    state->on_host = malloc((size_t)doubles * sizeof *state->on_host);
    state->density =
        malloc((size_t)(candidates_of(state) * state->doubles + 1) * sizeof *state->density);
    state->levels =
        malloc((size_t)(state->side->total * right_of(state)->total) * sizeof *state->levels);
    const int64_t ranks = ranks_in(state->exchange->communicator);
    state->side->blocks = calloc((size_t)(2 * ranks), sizeof *state->side->blocks);
    state->side->starts = calloc((size_t)(2 * ranks + 2), sizeof *state->side->starts);
    if (state->on_host == NULL || state->side->starts == NULL || state->density == NULL ||
        state->levels == NULL || state->side->blocks == NULL)
        return PSA_OUT_OF_HOST_MEMORY("ranking the pairs");
    state->side[1].blocks = state->side->blocks + ranks;
    state->side[1].starts = state->side->starts + ranks + 1;
    for (int s = 0; s < state->sides; s++)
        EACH_BLOCK (block, &state->exchange->set[s])
            state->side[s].starts[block->rank + 1] = block->first + block->count;
    return PSA_OK;
}

void psai_free_workspace(struct locality *state)
{
    psai_workspace_release(state->plan, WORKSPACE_TOLERANCE);
    psai_destroy(state->coarse.green);
    if (state->plan->coarse != NULL)
        psai_release_areas(state->plan->coarse);
    free(state->on_host);
    free(state->density);
    free(state->levels);
    free(state->side->blocks);
    free(state->side->starts);
}
