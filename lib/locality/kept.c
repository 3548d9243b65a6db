/* The choice that a plan keeps for the next exchange, which then needs no search.
 *
 * An SCF depends on it too. Each search would end at other localised orbitals and other pairs, and
 * the energy would waver by its whole error from step to step. A kept choice makes it a smooth
 * function of the occupied space, however the host mixes the orbitals. */
#include <stdlib.h>
#include <string.h>

#include "locality/state.h"

static struct kept_for request_of(const struct locality *state)
{
    const int64_t *n = state->plan->n, *padded = state->plan->padded;
    psa_communicator *communicator = state->exchange->communicator;
    struct kept_for key = {.tolerance = state->request->asked,
                           .doubles = state->doubles,
                           .rank = rank_in(communicator),
                           .ranks = ranks_in(communicator),
                           .are_localised = state->request->are_localised};
    memcpy(key.n, n, sizeof key.n);
    memcpy(key.padded, padded, sizeof key.padded);
    for (int s = 0; s < state->sides; s++) {
        key.totals[s] = state->side[s].total;
        key.is_wanted[s] = state->side[s].is_wanted;
        key.waves[s] = state->side[s].sphere.count;
    }
    return key;
}

static bool is_same_request(const struct kept_for *a, const struct kept_for *b)
{
    bool is_same = a->tolerance == b->tolerance && a->doubles == b->doubles && a->rank == b->rank &&
                   a->ranks == b->ranks && a->are_localised == b->are_localised;
    for (int k = 0; k < 3; k++)
        is_same &= a->n[k] == b->n[k] && a->padded[k] == b->padded[k];
    for (int s = 0; s < 2; s++)
        is_same &= a->totals[s] == b->totals[s] && a->is_wanted[s] == b->is_wanted[s] &&
                   a->waves[s] == b->waves[s];
    return is_same;
}

int psai_begin_choice(struct locality *state)
{
    const int64_t pairs = state->side->total * right_of(state)->total;
    int64_t doubles[4] = {2 * state->samples[0], 2 * state->samples[1]}, all = 0;
    for (int s = 0; s < state->sides && !state->request->are_localised; s++)
        doubles[2 + s] = state->side[s].total * own_sample_doubles(state);
    for (int k = 0; k < 4; k++)
        all += doubles[k];
    struct kept_pairs *kept =
        calloc(1, sizeof *kept + (size_t)all * sizeof(double) + (size_t)pairs * sizeof(uint16_t));
    if (kept == NULL)
        return PSA_OUT_OF_HOST_MEMORY("ranking the pairs");
    kept->request = request_of(state);
    double *next = (double *)(kept + 1);
    for (int k = 0; k < 4; next += doubles[k++])
        *(k < 2 ? &kept->points[k] : &kept->targets[k - 2]) = next;
    kept->levels = (uint16_t *)next;
    psai_adopt(state->request->keeper, kept, free);
    state->kept = kept;
    return PSA_OK;
}

/* The ranks' plans may have different histories, and their lists of pairs must be the same. */
static int64_t mark_of(const struct kept_pairs *kept)
{
    const int64_t *totals = kept->request.totals;
    uint64_t mark = (uint64_t)product3(kept->grid.rung.n);
    for (int64_t k = 0; k < totals[0] * totals[totals[1] > 0]; k++)
        mark = mark * 31 + kept->levels[k];
    mark = (mark * LEVELS + (uint64_t)kept->cut.fine) * 31 + (uint64_t)kept->cut.coarse;
    return (int64_t)(mark % MOST_MARK);
}

/* One spin's choice may hold for the other too, and each should stay with its own. So the two are
 * taken to serve in turn, unless the last has served twice running. */
int psai_recall_choice(struct locality *state, int attempt)
{
    struct kept_pairs **slots = state->request->keeper->kept_pairs,
                      *kept = slots[attempt == (slots[0] != NULL && slots[0]->has_repeated)];
    const struct kept_for request = request_of(state);
    const bool fits =
        kept != NULL && is_same_request(&kept->request, &request) &&
        (kept->grid.size == 0 || (psai_can_reduce(hosts_green(state)) &&
                                  psai_coarse_bytes(state, &kept->grid) <= state->coarse.room));
    PSA_TRY(psai_have_one_mark(state->exchange->communicator,
                               !fits              ? -1
                               : is_shared(state) ? mark_of(kept)
                                                  : 0,
                               &state->follows));
    state->kept = state->follows ? kept : NULL;
    return PSA_OK;
}

/* The one that has served last comes first, and a new one displaces the other. */
void psai_end_choice(struct locality *state, bool has_served)
{
    struct kept_pairs **slots = state->request->keeper->kept_pairs, *kept = state->kept;
    if (kept == NULL)
        return;
    kept->has_repeated = slots[0] == kept;
    if (slots[0] == kept)
        slots[0] = slots[1];
    if (slots[0] == slots[1] || slots[1] == kept)
        slots[1] = NULL;
    if (!has_served || kept->rounds > MOST_ROUNDS) {
        psai_destroy(kept);
        return;
    }
    psai_destroy(slots[1]);
    slots[1] = slots[0];
    slots[0] = kept;
}
