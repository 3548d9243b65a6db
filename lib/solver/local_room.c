/* The memory of an exchange to a tolerance. It is all taken at the start and given back at the end,
 * since a host needs that much for itself between two exchanges. */
#include <stdlib.h>

#include "device/staging.h"
#include "solver/local.h"

enum { ALIGNMENT = 256, LONGEST_FILTERED = 2048 };

/* Points for each orbital. More than the first gain little; the second finds the overlaps of tails,
 * and a team has to send them all round. */
enum { ROTATION_POINTS = 32, RANKING_POINTS = 256, TEAM_RANKING_POINTS = 64 };

static int64_t most_orbitals(const struct local *local)
{
    return max64(local->side->total, right_of(local)->total);
}

bool psai_uploads(const struct local *local)
{
    return local->pairs->is_on_host && psai_must_stream(local->plan->context);
}

void psai_size_room(struct local *local)
{
    const int64_t *n = local->plan->n;
    int64_t padded[3];
    if (psai_halve_lengths(local->plan, local->coarse.n, padded) && local->team == NULL &&
        max64(n[0], max64(n[1], n[2])) <= LONGEST_FILTERED) {
        local->coarse.size = product3(local->coarse.n) * local->doubles;
        local->coarse.pair_cost = (double)product3(padded) / (double)product3(local->plan->padded);
    }
    const int64_t most = most_orbitals(local), quarter = ceil_div(local->plan->points, 4);
    local->samples[0] = min64(quarter, ROTATION_POINTS * most);
    local->samples[1] =
        min64(quarter, (local->team != NULL ? TEAM_RANKING_POINTS : RANKING_POINTS) * most);
}

static psa_address take(psa_address *next, int64_t doubles)
{
    const psa_address start = *next;
    *next += round_up(doubles * REAL_BYTES, ALIGNMENT);
    return start;
}

/* Returns the bytes. */
static int64_t lay_out(struct local *local, psa_address start)
{
    const bool rotates = !local->pairs->are_localised;
    const int64_t most = most_orbitals(local), all = all_orbitals(local);
    psa_address next = start;
    local->copy = take(&next, max64(rotates ? all * local->size : 0,
                                    (all + rotates * most) * local->samples[1] * local->doubles));
    local->table = take(&next, 2 * local->samples[1]);
    local->grids = take(&next, PROBES * local->size);
    for (int k = 0; k < (rotates ? SQUARE_AREAS : 1); k++)
        local->squares[k] = take(&next, most * most * local->doubles);
    struct coarse *coarse = &local->coarse;
    for (int a = 0; a < 4 && coarse->size > 0; a++)
        coarse->filters[a] = take(&next, a < 3 ? coarse->n[a] * local->plan->n[a] : 4);
    coarse->passing = take(&next, coarse->size > 0 ? 2 * local->size : 0);
    coarse->probes = take(&next, PROBES * coarse->size);
    for (int s = 0; s < local->sides; s++) {
        struct local_side *side = &local->side[s];
        const struct orbital_set *set = &local->pairs->set[s];
        const int64_t doubles = side->count * local->size;
        side->given = packed_rows(psai_uploads(local) ? take(&next, doubles) : set->orbitals,
                                  side->count, local->size);
        if (!psai_uploads(local))
            side->given.stride = pairs_stride(local->pairs, local->plan, set->orbital_leading);
        side->orbitals = rotates ? some_rows(packed_rows(local->copy, all, local->size),
                                             s * local->side->total, side->count)
                                 : side->given;
        side->rotation = take(&next, rotates * side->total * side->total * local->doubles);
        side->coarse_orbitals = take(&next, side->count * coarse->size);
        if (side->is_wanted) {
            side->coarse_gradients = take(&next, side->count * coarse->size);
            side->gradients = take(&next, doubles);
            side->signs = take(&next, PROBES * side->count);
            side->probed = take(&next, PROBES * local->size);
        }
    }
    return next - start;
}

static int take_from_device(struct local *local)
{
    psa_plan *plan = local->plan;
    const int64_t bytes = lay_out(local, 0),
                  for_tiles = local->doubles * plan->exchange_bytes * 3 / 2; /* of both grids */
    int64_t room = 0;
    PSA_TRY(psai_free_bytes(plan->context, &room));
    room = min64(room + plan->workspace[WORKSPACE_TRANSFORM].bytes,
                 plan->workspace_limit - psai_workspace_bytes(plan) +
                     plan->workspace[WORKSPACE_TRANSFORM].bytes) -
           for_tiles - psai_dense_bytes(plan->context);
    if (psai_uploads(local))
        room = min64(room, pairs_device_limit(local->pairs, plan->context));
    if (bytes > room)
        return PSA_FAIL(PSA_ERROR_MEMORY,
                        "the copies need %" PRId64 " bytes, and there is room for %" PRId64, bytes,
                        max64(0, room));
    psa_address start = 0;
    PSA_TRY(psai_workspace(plan, WORKSPACE_LOCAL, bytes, &start));
    lay_out(local, start);
    return PSA_OK;
}

int psai_take_room(struct local *local)
{
    const int64_t most = most_orbitals(local);
    int64_t doubles = max64((most * local->doubles + 1) * most, 2 * local->samples[1]);
    if (local->team != NULL)
        doubles =
            max64(doubles, max64(PROBES * local->size, most * local->samples[1] * local->doubles));
    for (int a = 0; a < 3 && local->coarse.size > 0; a++)
        doubles = max64(doubles, local->coarse.n[a] * local->plan->n[a]);
    PSA_TRY(take_from_device(local));
    local->on_host = malloc((size_t)doubles * sizeof *local->on_host);
    local->density = malloc((size_t)local->size * sizeof *local->density);
    local->levels =
        malloc((size_t)(local->side->total * right_of(local)->total) * sizeof *local->levels);
    local->side->occupations = calloc((size_t)(all_orbitals(local)), sizeof(double));
    if (local->on_host == NULL || local->density == NULL || local->levels == NULL ||
        local->side->occupations == NULL)
        return PSA_OUT_OF_HOST_MEMORY("ranking the pairs");
    local->side[1].occupations = local->side->occupations + local->side->total;
    return PSA_OK;
}

void psai_give_room_back(struct local *local)
{
    psai_workspace_release(local->plan, WORKSPACE_LOCAL);
    psai_destroy(local->coarse.green);
    for (int area = 0; local->plan->coarse != NULL && area < WORKSPACE_AREAS; area++)
        psai_workspace_release(local->plan->coarse, area);
    free(local->on_host);
    free(local->density);
    free(local->levels);
    free(local->side->occupations);
}
