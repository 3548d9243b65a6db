/* The memory of an exchange to a tolerance. All but the coarse grid's is taken at the start. It is
 * given back at the end, since a host needs that much for itself between two exchanges. */
#include <stdlib.h>

#include "green/green.h"
#include "locality/state.h"
#include "routes/routes.h"

/* Points for each orbital, of which more gain little. The second finds the overlaps of tails. */
enum { ROTATION_POINTS = 32, RANKING_POINTS = 64 };

/* The host draws the points, and a large grid's whole density would keep a GPU waiting. So it gets
 * these for each point that it draws. */
enum { CANDIDATES = 16, LEAST_CANDIDATES = 1 << 18 };

enum { JUDGED_WAVES = 8192 }; /* about */

enum { MOST_AT_ONCE = 16 }; /* with fewer, a GPU would wait for the launches of their transforms */

static int64_t most_orbitals(const struct locality *state)
{
    return max64(state->side->total, right_of(state)->total);
}

/* A prime that divides no length spreads every so many points over all rows and columns. */
static int64_t spreading_step(int64_t points, int64_t most)
{
    int64_t step = max64(1, most);
    while (step > 1 && (smallest_factor(step) < step || points % step == 0))
        step--;
    return step;
}

void psai_size_workspace(struct locality *state)
{
    const int64_t points = state->plan->points, most = most_orbitals(state),
                  quarter = ceil_div(points, 4);
    state->samples[0] = min64(quarter, ROTATION_POINTS * most);
    state->samples[1] = min64(quarter, RANKING_POINTS * most);
    state->candidate_step =
        spreading_step(points, points / max64(LEAST_CANDIDATES, CANDIDATES * state->samples[1]));
    state->judged_step = spreading_step(points, points / JUDGED_WAVES);
    state->coarse.at_once =
        runs_kernels(state->plan->context) && state->plan->workspace_limit == INT64_MAX
            ? max64(PROBES, min64(MOST_AT_ONCE, most / 16))
            : PROBES;
}

/* What takes the samples' place once the pairs are ranked. Returns its doubles. */
static int64_t lay_out_copy(struct locality *state, psa_address start)
{
    const bool is_copied = !state->request->are_localised && state->resampling == NULL;
    psa_address next = start;
    for (struct local_side *side = state->side; side <= right_of(state); side++) {
        const int64_t size = 2 * side->sphere.count;
        side->orbitals = is_copied ? packed_rows(take(&next, side->count * state->size),
                                                 side->count, state->size)
                                   : side->given;
        for (int k = 0; k < 2; k++)
            side->passing[k] =
                packed_rows(take(&next, max64(PROBES, side->count) * size), side->count, size);
    }
    return (next - start) / REAL_BYTES;
}

static void lay_out_side(const struct locality *state, struct local_side *side, psa_address *next)
{
    const int64_t doubles = side->count * state->size;
    side->given = uploads(state) ? packed_rows(take(next, doubles), side->count, state->size)
                                 : side->hosts[0];
    side->rotation =
        take(next, !state->request->are_localised * side->total * side->total * state->doubles);
    side->signs = take(next, PROBES * side->count);
    side->sphere.places = take(next, 2 * side->sphere.count);
    if (!side->is_wanted)
        return;
    side->gradients = state->resampling != NULL && side->hosts[1].count > 0 ? side->hosts[1].start
                                                                            : take(next, doubles);
    side->probed = take(next, PROBES * state->size);
}

/* Returns the bytes. */
static int64_t lay_out(struct locality *state, psa_address start)
{
    const bool rotates = !state->request->are_localised;
    const int64_t most = most_orbitals(state), all = all_orbitals(state);
    psa_address next = start;
    state->columns =
        take(&next, (rotates && is_shared(state)) * most * state->samples[1] * state->doubles);
    state->table = take(&next, 2 * state->samples[1]);
    state->grids = take(&next, PROBES * state->size);
    for (int k = 0; k < (rotates ? SQUARE_AREAS : 1); k++)
        state->squares[k] = take(&next, most * most * state->doubles);
    state->coarse.passing = take(
        &next, max64(state->coarse.at_once * state->size, judged_waves(state) * 2 * (JUDGED + 1)));
    for (int s = 0; s < state->sides; s++)
        lay_out_side(state, &state->side[s], &next);
    const int64_t of_copy = lay_out_copy(state, next);
    state->copy =
        take(&next, max64(of_copy, (all + rotates * most) * state->samples[1] * state->doubles));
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
    if (uploads(state) && state->exchange->device_limit > 0)
        room = min64(room, state->exchange->device_limit);
    if (bytes > room)
        return PSA_FAIL(PSA_ERROR_MEMORY,
                        "the copies need %" PRId64 " bytes, and there is room for %" PRId64, bytes,
                        max64(0, room));
    state->coarse.room = room - bytes;
    psa_address start = 0;
    PSA_TRY(psai_workspace(plan, WORKSPACE_TOLERANCE, bytes, &start));
    lay_out(state, start);
    return PSA_OK;
}

int psai_take_workspace(struct locality *state)
{
    const int64_t most = most_orbitals(state);
    int64_t doubles = max64(most * state->doubles * (most + 1), judged_waves(state) * 2 * JUDGED);
    if (is_shared(state))
        doubles =
            max64(doubles, max64(PROBES * state->size, most * state->samples[1] * state->doubles));
    PSA_TRY(psai_unpadded(state->plan, &state->coarse.from));
    PSA_TRY(psai_waves_reserve(state->coarse.from, state->coarse.at_once));
    PSA_TRY(take_from_device(state));
    state->on_host = malloc((size_t)doubles * sizeof *state->on_host);
    state->density =
        malloc((size_t)(candidates_of(state) * state->doubles + 1) * sizeof *state->density);
    const int64_t ranks = ranks_in(state->exchange->communicator);
    state->side->blocks = calloc((size_t)(2 * ranks), sizeof *state->side->blocks);
    state->side->starts = calloc((size_t)(2 * ranks + 2), sizeof *state->side->starts);
    if (state->on_host == NULL || state->side->starts == NULL || state->density == NULL ||
        state->side->blocks == NULL)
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
    psa_plan *inner[] = {state->plan->unpadded, state->plan->coarse, state->coarse.to};
    for (int k = 0; k < PSA_COUNT_OF(inner); k++)
        if (inner[k] != NULL)
            psai_release_areas(inner[k]);
    free(state->on_host);
    free(state->density);
    free(state->side->blocks);
    free(state->side->starts);
}
