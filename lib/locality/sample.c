/* Standing in for the grid by a few points for each orbital. */
#include "locality/state.h"

/* The density at the candidates, and then its sum over all points. */
static int fetch_candidates(const struct locality *state)
{
    psa_context *context = state->plan->context;
    const psa_address some = state->grids + state->size * REAL_BYTES;
    const int64_t count = candidates_of(state) * state->doubles;
    PSA_TRY(psai_grid_op(context,
                         &(struct grid_job){GRID_copy_box, some, state->grids,
                                            .args = {{state->doubles, candidates_of(state), 1},
                                                     {state->doubles},
                                                     {state->candidate_step * state->doubles}}}));
    PSA_TRY(psai_download(context, state->density, some, count * REAL_BYTES));
    PSA_TRY(psai_sum(context, state->grids, state->size, context->scalars));
    PSA_TRY(psai_download(context, state->density + count, context->scalars, REAL_BYTES));
    return psai_sum_over_ranks(state->exchange->communicator, state->density, count + 1);
}

int psai_sum_density(struct locality *state, bool *is_usable)
{
    psa_context *context = state->plan->context;
    PSA_TRY(psai_fill(context, state->grids, 0, state->size * REAL_BYTES));
    for (const struct local_side *side = state->side; side <= right_of(state); side++) {
        for (int64_t i = 0; i < side->count; i++) {
            const psa_address orbital = some_rows(side->given, i, 1).start;
            PSA_TRY(psai_pointwise(
                context,
                &(struct pointwise_job){
                    POINTWISE_add_product, state->size, {state->grids, orbital, orbital}, .a = 1}));
        }
    }
    PSA_TRY(fetch_candidates(state));
    double sum = 0;
    for (int64_t p = 0; p < candidates_of(state); p++) {
        for (int64_t part = 0; part < state->doubles; part++)
            sum += state->density[p * state->doubles + part];
        state->density[p] = sum;
    }
    *is_usable = is_within(sum, 1e-200, 1e200) && isfinite(total_density(state));
    return PSA_OK;
}

/* One point from each equal share of the charge, which is less noisy than free draws. */
static void draw(const struct locality *state, int64_t points, double *table)
{
    const int64_t last = candidates_of(state) - 1;
    const double *density = state->density, share = density[last] / (double)points;
    for (int64_t k = 0, p = 0; k < points; k++) {
        const double charge = share * ((double)k + psai_draw((uint64_t)points, (uint64_t)k));
        while (p < last && density[p] <= charge)
            p++;
        const double own = density[p] - (p > 0 ? density[p - 1] : 0);
        table[2 * k] = (double)(p * state->candidate_step);
        table[2 * k + 1] = own > 0 ? 1 / sqrt(sqrt(own) * sqrt(share)) : 0;
    }
}

int psai_draw_points(struct locality *state, int sample)
{
    if (!state->follows)
        draw(state, state->samples[sample], state->kept->points[sample]);
    return psai_upload(state->plan->context, state->table, state->kept->points[sample],
                       2 * state->samples[sample] * REAL_BYTES);
}

int psai_sample(const struct locality *state, int side, struct rows to)
{
    const struct rows from = state->side[side].given;
    const struct grid_job job = {
        GRID_sample, to.start, from.start,
        .args = {.outputs = {to.size / state->doubles, from.count, state->doubles},
                 .to_strides = {to.stride},
                 .from_strides = {from.stride}},
        .table = state->table};
    return from.count > 0 ? psai_grid_op(state->plan->context, &job) : PSA_OK;
}
