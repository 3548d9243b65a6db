/* Measuring the error. The operator is linear, so the exact gradient of a sum of all orbitals with
 * random signs, which costs one pair for each, can be set against the same sum of the gradients.
 * The mean square of the difference is the squared error over all orbitals (Hutchinson, 1989). */
#include "locality/state.h"

/* They are real, and the same however the ranks share the orbitals. */
int psai_draw_signs(const struct locality *state)
{
    for (const struct local_side *side = state->side; side <= right_of(state); side++) {
        for (int64_t k = 0; k < PROBES * side->count; k++)
            state->on_host[k] = psai_draw((uint64_t)(k / side->count),
                                          (uint64_t)(side->first + k % side->count)) < 0.5
                                    ? -1
                                    : 1;
        if (side->count > 0)
            PSA_TRY(psai_upload(state->plan->context, side->signs, state->on_host,
                                PROBES * side->count * REAL_BYTES));
    }
    return PSA_OK;
}

int psai_sum_with_signs(const struct locality *state, const struct local_side *side,
                        struct rows rows, psa_address to)
{
    if (side->count == 0)
        return psai_fill(state->plan->context, to, 0, PROBES * rows.size * REAL_BYTES);
    const struct rows signs = packed_rows(side->signs, PROBES, side->count);
    return psai_multiply(state->plan->context, product_of(packed_rows(to, PROBES, rows.size),
                                                          matrix_of(signs), matrix_of(rows)));
}

static int sum_grids(const struct locality *state, psa_address grids)
{
    return psai_sum_on_device(state->exchange->communicator, state->plan->context, grids,
                              PROBES * state->size, state->on_host);
}

/* Makes the ranks' terms of a sum all alike, so that each has its shape. */
static int even_out(const struct locality *state, psa_address grids)
{
    if (!is_shared(state))
        return PSA_OK;
    PSA_TRY(sum_grids(state, grids));
    return psai_combine(state->plan->context, PROBES * state->size,
                        1 / (double)ranks_in(state->exchange->communicator), grids, 0, 0, grids);
}

/* Each process applies its own orbitals, so what it keeps is a term of the exact gradients. */
static int probe_side(struct locality *state, int s, struct exchange probing)
{
    psa_context *context = state->plan->context;
    const struct local_side *side = &state->side[s];
    PSA_TRY(psai_sum_with_signs(state, side, side->orbitals, state->grids));
    PSA_TRY(sum_grids(state, state->grids));
    PSA_TRY(psai_fill(context, side->probed, 0, PROBES * state->size * REAL_BYTES));
    struct band_block acting = side_of(&probing, 1 - s)->blocks[rank_in(probing.communicator)],
                      probes = {.count = PROBES,
                                .occupations = (double[PROBES]){0},
                                .orbitals = state->grids,
                                .gradients = side->probed};
    acting.first = acting.rank = acting.gradients = 0;
    probing.set[1 - s] = set_of_block(&acting);
    probing.set[s] = set_of_block(&probes);
    probing.has_two_sets = true;
    probing.communicator = NULL;
    state->running = PROBES * (double)state->side[state->sides > 1 ? 1 - s : s].total;
    PSA_TRY(psai_exchange(state->green, &probing, NULL));
    state->solved += state->running;
    return even_out(state, side->probed);
}

/* The host sees only the waves of its sphere, so both the error and the norm are of those. */
static int weigh_sphere(const struct locality *state, struct local_side *side)
{
    psa_context *context = state->plan->context;
    double whole = 0, kept = 0;
    side->in_sphere = 1;
    if (state->resampling == NULL)
        return PSA_OK;
    PSA_TRY(psai_copy(context, WITHIN_DEVICE, state->grids, side->probed,
                      PROBES * state->size * REAL_BYTES));
    PSA_TRY(psai_keep_to_sphere(state, side, state->grids));
    PSA_TRY(psai_square_norm(context, side->probed, PROBES * state->size, &whole));
    PSA_TRY(psai_square_norm(context, state->grids, PROBES * state->size, &kept));
    side->in_sphere = whole > 0 ? kept / whole : 1;
    return PSA_OK;
}

int psai_probe(struct locality *state, const struct exchange *localised)
{
    for (int s = 0; s < state->sides; s++) {
        if (!state->side[s].is_wanted)
            continue;
        PSA_TRY(probe_side(state, s, *localised));
        PSA_TRY(weigh_sphere(state, &state->side[s]));
    }
    return PSA_OK;
}

/* The gradients of the coarse pairs are not on the fine grid yet. The probes tell what they add to
 * the norm. */
static int take_in_coarse(const struct locality *state, const struct local_side *side,
                          double *whole)
{
    psa_context *context = state->plan->context;
    double fine = 0, exact = 0;
    PSA_TRY(even_out(state, state->grids));
    PSA_TRY(psai_square_norm(context, state->grids, PROBES * state->size, &fine));
    PSA_TRY(psai_square_norm(context, side->probed, PROBES * state->size, &exact));
    *whole *= fine > 0 ? exact / fine : 1;
    const int s = (int)(side - state->side);
    PSA_TRY(psai_sum_with_signs(
        state, side,
        packed_rows(state->coarse.side[s].gradients, side->count, state->coarse.grid.size),
        state->coarse.probes));
    return psai_add_from_coarse(state, s, state->coarse.probes,
                                packed_rows(state->grids, PROBES, state->size), true);
}

/* Of the two misses in `grids`: each with itself, and one with the other. */
static int multiply_misses(const struct locality *state, double products[3])
{
    _Static_assert(PROBES == 2, "the misses are a pair");
    psa_context *context = state->plan->context;
    const psa_address misses[2] = {state->grids, state->grids + state->size * REAL_BYTES};
    for (int k = 0; k < 3; k++)
        PSA_TRY(psai_pointwise(
            context, &(struct pointwise_job){POINTWISE_dot,
                                             state->size,
                                             {misses[k == 1], misses[k > 0]},
                                             .sum = context->scalars + (int64_t)k * REAL_BYTES}));
    return psai_download(context, products, context->scalars, INT64_C(3) * REAL_BYTES);
}

int psai_estimate_error(struct locality *state, double *error)
{
    psa_context *context = state->plan->context;
    enum { MISSES, NORMS, FIRST, SECOND, BOTH, SUMS }; /* the last three make the cosine */
    double sums[SUMS] = {0};
    for (const struct local_side *side = state->side; side <= right_of(state); side++) {
        if (!side->is_wanted)
            continue;
        double whole = 0;
        PSA_TRY(psai_square_norm(context, side->gradients, side->count * state->size, &whole));
        PSA_TRY(psai_sum_with_signs(
            state, side, packed_rows(side->gradients, side->count, state->size), state->grids));
        if (state->coarse.is_open)
            PSA_TRY(take_in_coarse(state, side, &whole));
        PSA_TRY(psai_combine(context, PROBES * state->size, 1, state->grids, -1, side->probed,
                             state->grids));
        PSA_TRY(sum_grids(state, state->grids));
        PSA_TRY(psai_keep_to_sphere(state, side, state->grids));
        double products[3];
        PSA_TRY(multiply_misses(state, products));
        for (int k = 0; k < 3; k++)
            sums[FIRST + k] += products[k];
        sums[MISSES] += (products[0] + products[1]) /
                        (double)(PROBES * ranks_in(state->exchange->communicator));
        sums[NORMS] += whole * side->in_sphere;
    }
    PSA_TRY(psai_sum_over_ranks(state->exchange->communicator, sums, SUMS));
    *error = is_within(sums[NORMS], 1e-250, 1e250) ? sqrt(sums[MISSES] / sums[NORMS]) : INFINITY;
    state->alignment = fmin(1, sums[BOTH] / sums[FIRST] * (sums[BOTH] / sums[SECOND]));
    return PSA_OK;
}
