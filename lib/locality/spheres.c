/* Orbitals that the host has as coefficients. Those are several times fewer than the grid's points,
 * so they are what is rotated. The grids are the library's own copy, and take the localised
 * orbitals in place of the given ones. */
#include <stdlib.h>
#include <string.h>

#include "locality/state.h"

static const struct band_block *own_block(const struct exchange *exchange, int side)
{
    return &exchange->set[side].blocks[rank_in(exchange->communicator)];
}

static bool have_as_many_waves(const struct exchange *given)
{
    for (int s = 0; s <= given->has_two_sets; s++)
        EACH_BLOCK (block, &given->set[s])
            if (!block->has_waves || block->count == 0 || block->waves == 0 ||
                block->waves != given->set[s].blocks->waves)
                return false;
    return true;
}

/* If each rank lists its waves as the next one does, all do. */
static int compare_order(psa_communicator *communicator, const struct band_block *block,
                         bool *is_alike)
{
    const int64_t bytes = 3 * block->waves * (int64_t)sizeof *block->miller;
    void *next = malloc((size_t)bytes);
    int status =
        psai_agree(communicator, next != NULL ? PSA_OK : PSA_OUT_OF_HOST_MEMORY("the plane waves"));
    if (status == PSA_OK)
        status = psai_pass_back(communicator, 1, block->miller, bytes, next, bytes);
    *is_alike &=
        status == PSA_OK && next != NULL && memcmp(block->miller, next, (size_t)bytes) == 0;
    free(next);
    return status;
}

int psai_find_spheres(struct locality *state)
{
    const struct resampling *r = state->request->resampling;
    if (r == NULL || !have_as_many_waves(r->given))
        return PSA_OK;
    bool is_usable = !uploads(state);
    for (int s = 0; s < state->sides && is_shared(state); s++)
        PSA_TRY(compare_order(r->given->communicator, own_block(r->given, s), &is_usable));
    PSA_TRY(psai_true_on_all(r->given->communicator, &is_usable));
    state->resampling = is_usable ? r : NULL;
    for (int s = 0; s < state->sides && is_usable; s++) {
        const struct band_block *block = own_block(r->given, s);
        state->side[s].sphere =
            (struct waves){block->waves, block->miller, .is_half = !r->given->is_complex};
        for (int k = 0; k < 2; k++)
            state->side[s].coefficients[k] = psai_block_rows(r->from, r->given, block, k > 0);
    }
    return PSA_OK;
}

int psai_upload_spheres(const struct locality *state)
{
    const struct resampling *r = state->resampling;
    for (int s = 0; s < state->sides && r != NULL; s++) {
        const struct waves *sphere = &state->side[s].sphere;
        PSA_TRY(psai_upload(state->plan->context, sphere->places, r->places + 2 * r->most_waves * s,
                            sphere->count * COMPLEX_BYTES));
    }
    return PSA_OK;
}

static double scale_of(const struct locality *state)
{
    return state->resampling != NULL ? sqrt(state->resampling->volume) : 1;
}

int psai_to_grids(const struct locality *state, psa_plan *plan, const struct waves *waves,
                  struct rows coefficients, struct rows grids)
{
    return psai_transform_waves(plan, waves, true, 1 / scale_of(state), coefficients, grids);
}

int psai_to_coefficients(const struct locality *state, psa_plan *plan, const struct waves *waves,
                         struct rows grids, struct rows coefficients)
{
    PSA_TRY(psai_fill(plan->context, coefficients.start, 0, bytes_of(coefficients)));
    return psai_transform_waves(plan, waves, false, scale_of(state), coefficients, grids);
}

int psai_localise_coefficients(const struct locality *state)
{
    const bool rotates = !state->request->are_localised;
    for (int s = 0; s < state->sides; s++) {
        const struct local_side *side = &state->side[s];
        PSA_TRY(psai_pack_rows(state->plan->context, side->coefficients[0],
                               side->passing[!rotates].start, false));
        if (!rotates)
            continue;
        PSA_TRY(psai_rotate(state, s, false, side->passing[0], side->passing[1], 0));
        PSA_TRY(psai_to_grids(state, state->coarse.from, &side->sphere, side->passing[1],
                              side->orbitals));
    }
    return PSA_OK;
}

int psai_return_coefficients(const struct locality *state)
{
    const bool rotates = !state->request->are_localised;
    for (int s = 0; s < state->sides; s++) {
        const struct local_side *side = &state->side[s];
        if (!side->has_gradients)
            continue;
        PSA_TRY(psai_to_coefficients(state, state->coarse.from, &side->sphere,
                                     packed_rows(side->gradients, side->count, state->size),
                                     side->passing[0]));
        if (state->coarse.has_gradients)
            PSA_TRY(psai_add_from_coarse(state, s, state->coarse.side[s].gradients,
                                         side->passing[0], false));
        if (rotates)
            PSA_TRY(psai_rotate(state, s, true, side->passing[0], side->passing[1], 0));
    }
    state->request->has_reached_host = true;
    for (const struct local_side *side = state->side; side <= right_of(state); side++)
        if (side->coefficients[1].count > 0)
            PSA_TRY(psai_add_rows(state->resampling->from, side->passing[rotates].start, false,
                                  side->coefficients[1]));
    return PSA_OK;
}

int psai_keep_to_sphere(const struct locality *state, const struct local_side *side,
                        psa_address grids)
{
    if (state->resampling == NULL)
        return PSA_OK;
    const struct rows coefficients =
                          packed_rows(side->passing[0].start, PROBES, side->passing[0].size),
                      rows = packed_rows(grids, PROBES, state->size);
    PSA_TRY(psai_to_coefficients(state, state->coarse.from, &side->sphere, rows, coefficients));
    return psai_to_grids(state, state->coarse.from, &side->sphere, coefficients, rows);
}
