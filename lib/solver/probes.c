/* Measuring the error. The operator is linear, so the exact gradient of a sum of all orbitals with
 * random signs, which costs one pair for each, can be set against the same sum of the gradients.
 * The mean square of the difference is the squared error over all orbitals (Hutchinson, 1989). */
#include "solver/local.h"

/* to = signs rows, over this process's rows. The signs are real. */
static int sum_with_signs(const struct local *local, const struct local_side *side,
                          struct rows rows, psa_address to)
{
    if (side->count == 0)
        return psai_fill(local->plan->context, to, 0, PROBES * rows.size * REAL_BYTES);
    return psai_multiply(local->plan->context, (struct product){{to, rows.size, false},
                                                                {side->signs, side->count, false},
                                                                matrix_of(rows),
                                                                PROBES,
                                                                rows.size,
                                                                side->count,
                                                                false,
                                                                1,
                                                                0});
}

static int sum_grids(const struct local *local)
{
    const int64_t count = PROBES * local->size;
    if (local->team == NULL)
        return PSA_OK;
    PSA_TRY(psai_download(local->plan->context, local->on_host, local->grids, count * REAL_BYTES));
    PSA_TRY(psai_team_sum(local, local->on_host, count));
    return psai_upload(local->plan->context, local->grids, local->on_host, count * REAL_BYTES);
}

/* Each process applies its own orbitals, so what it keeps is a term of the exact gradients. */
static int probe_side(struct local *local, int s, psa_pairs pairs)
{
    psa_context *context = local->plan->context;
    const struct local_side *side = &local->side[s];
    for (int64_t k = 0; k < PROBES * side->count; k++)
        local->on_host[k] =
            psai_draw((uint64_t)(k / side->count), (uint64_t)(side->first + k % side->count)) < 0.5
                ? -1
                : 1;
    if (side->count > 0)
        PSA_TRY(
            psai_upload(context, side->signs, local->on_host, PROBES * side->count * REAL_BYTES));
    PSA_TRY(sum_with_signs(local, side, side->orbitals, local->grids));
    PSA_TRY(sum_grids(local));
    PSA_TRY(psai_fill(context, side->probed, 0, PROBES * local->size * REAL_BYTES));
    pairs.set[1 - s] = *pairs_side(&pairs, 1 - s);
    pairs.set[1 - s].gradients = 0;
    pairs.set[s] = (struct orbital_set){PROBES, local->grids, side->probed,
                                        .occupations = (double[PROBES]){0}};
    pairs.has_two_sets = true;
    local->running = PROBES * (double)local->side[local->sides > 1 ? 1 - s : s].total;
    PSA_TRY(psai_exchange(local->plan, local->green, &pairs, NULL));
    local->solved += local->running;
    return PSA_OK;
}

int psai_probe(struct local *local, const psa_pairs *localised)
{
    for (int s = 0; s < local->sides; s++)
        if (local->side[s].is_wanted)
            PSA_TRY(probe_side(local, s, *localised));
    return PSA_OK;
}

/* The gradients of the coarse pairs are not on the fine grid yet. The probes tell what they add to
 * the norm. */
static int take_in_coarse(const struct local *local, const struct local_side *side, double *whole)
{
    psa_context *context = local->plan->context;
    double fine = 0, exact = 0;
    PSA_TRY(psai_square_norm(context, local->grids, PROBES * local->size, &fine));
    PSA_TRY(psai_square_norm(context, side->probed, PROBES * local->size, &exact));
    *whole *= fine > 0 ? exact / fine : 1;
    PSA_TRY(sum_with_signs(local, side,
                           packed_rows(side->coarse_gradients, side->count, local->coarse.size),
                           local->coarse.probes));
    return psai_add_from_coarse(local, local->coarse.probes,
                                packed_rows(local->grids, PROBES, local->size));
}

/* Of the two misses in `grids`: each with itself, and one with the other. */
static int multiply_misses(const struct local *local, double products[3])
{
    _Static_assert(PROBES == 2, "the misses are a pair");
    psa_context *context = local->plan->context;
    const psa_address misses[2] = {local->grids, local->grids + local->size * REAL_BYTES};
    for (int k = 0; k < 3; k++)
        PSA_TRY(psai_pointwise(
            context, &(struct pointwise_job){POINTWISE_dot,
                                             local->size,
                                             {misses[k == 1], misses[k > 0]},
                                             .sum = context->scalars + (int64_t)k * REAL_BYTES}));
    return psai_download(context, products, context->scalars, INT64_C(3) * REAL_BYTES);
}

int psai_estimate_error(struct local *local, double *error)
{
    psa_context *context = local->plan->context;
    enum { MISSES, GRADIENTS, FIRST, SECOND, BOTH, SUMS }; /* the last three make the cosine */
    double sums[SUMS] = {0};
    for (const struct local_side *side = local->side; side <= right_of(local); side++) {
        if (!side->is_wanted)
            continue;
        double whole = 0;
        PSA_TRY(psai_square_norm(context, side->gradients, side->count * local->size, &whole));
        PSA_TRY(sum_with_signs(local, side, packed_rows(side->gradients, side->count, local->size),
                               local->grids));
        if (local->coarse.green != NULL)
            PSA_TRY(take_in_coarse(local, side, &whole));
        PSA_TRY(psai_combine(context, PROBES * local->size, 1, local->grids, -1, side->probed,
                             local->grids));
        PSA_TRY(sum_grids(local));
        double products[3];
        PSA_TRY(multiply_misses(local, products));
        for (int k = 0; k < 3; k++)
            sums[FIRST + k] += products[k];
        sums[MISSES] += (products[0] + products[1]) /
                        (double)(PROBES * (local->team != NULL ? local->team->ranks : 1));
        sums[GRADIENTS] += whole;
    }
    PSA_TRY(psai_team_sum(local, sums, SUMS));
    *error =
        is_within(sums[GRADIENTS], 1e-250, 1e250) ? sqrt(sums[MISSES] / sums[GRADIENTS]) : INFINITY;
    local->alignment = fmin(1, sums[BOTH] / sums[FIRST] * (sums[BOTH] / sums[SECOND]));
    return PSA_OK;
}
