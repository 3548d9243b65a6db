/* The grid of twice the spacing, on which a weak pair costs an eighth and has about one right
 * digit. Orbitals go there with their low wave vectors, and gradients come back by the transpose.
 */
#include "green/green.h"
#include "locality/state.h"
#include "routes/routes.h"

/* A pair's error is about the parts of its two orbitals that are lost, and some aliasing of their
 * products. */
#define ALIASING 0.04

/* Orbitals that lose more ring through the whole cell, and their weak pairs come out far worse than
 * if they were left out. */
#define MOST_ERROR 0.7

enum { JUDGED_ORBITALS = 4 };

/* In fine points. Along a free axis the orbitals are taken to vanish at the ends. */
static int64_t period_of(const struct locality *state, int axis)
{
    return state->plan->periodic[axis] ? state->plan->n[axis] : 2 * state->coarse.n[axis];
}

/* The waves fade out over the last fifth of the coarse zone. A sharp edge would ring far from an
 * orbital, and drown the tails that weak pairs are made of. */
static int make_filter(struct locality *state, int axis)
{
    const int64_t m = state->coarse.n[axis], n = state->plan->n[axis],
                  period = period_of(state, axis);
    const int64_t fading = m / 10 + 1, width = m + m % 2 - fading;
    for (int64_t k = 0; k < m; k++) {
        for (int64_t j = 0; j < n; j++) {
            const double angle = PSA_PI * (double)(k * period - j * m) / (double)(m * period),
                         sine = sin(angle);
            const double sum = angle != 0
                                   ? sin((double)width * angle) * sin((double)fading * angle) /
                                         ((double)fading * sine * sine)
                                   : (double)width;
            state->on_host[k * n + j] = sum / (double)period;
        }
    }
    return psai_upload(state->plan->context, state->coarse.filters[axis], state->on_host,
                       m * n * REAL_BYTES);
}

/* Each product filters the slowest axis and makes it the fastest, so after all the order is back.
 */
static int transfer(const struct locality *state, bool is_to_fine, psa_address from, psa_address to)
{
    int64_t size = is_to_fine ? state->coarse.size : state->size;
    for (int step = 0; step < 2 + state->doubles; step++) {
        const int axis = step < 3 ? 2 - step : 3;
        const bool is_last = step == 1 + state->doubles;
        const int64_t lengths[2] = {axis < 3 ? state->plan->n[axis] : 2,
                                    axis < 3 ? state->coarse.n[axis] : 2};
        const int64_t before = lengths[is_to_fine], after = lengths[!is_to_fine],
                      rest = size / before;
        const psa_address next =
            is_last ? to : state->coarse.passing + step % 2 * state->size * REAL_BYTES;
        const double ratio =
            is_to_fine && axis < 3 ? (double)period_of(state, axis) / (double)before : 1;
        struct matrix filter =
            matrix_of(packed_rows(state->coarse.filters[axis], lengths[1], lengths[0]));
        struct product product = product_of(packed_rows(next, rest, after),
                                            adjoint(matrix_of(packed_rows(from, before, rest))),
                                            is_to_fine ? filter : adjoint(filter));
        product.alpha = ratio;
        product.beta = is_last && is_to_fine;
        PSA_TRY(psai_multiply(state->plan->context, product));
        from = next;
        size = rest * after;
    }
    return PSA_OK;
}

int psai_add_from_coarse(const struct locality *state, psa_address from, struct rows to)
{
    for (int64_t i = 0; i < to.count; i++)
        PSA_TRY(transfer(state, true, from + i * state->coarse.size * REAL_BYTES,
                         some_rows(to, i, 1).start));
    return PSA_OK;
}

int psai_judge_coarse(struct locality *state)
{
    psa_context *context = state->plan->context;
    if (state->coarse.size == 0)
        return PSA_OK;
    for (int axis = 0; axis < 3; axis++)
        PSA_TRY(make_filter(state, axis));
    PSA_TRY(psai_upload(context, state->coarse.filters[3], (const double[]){1, 0, 0, 1},
                        INT64_C(4) * REAL_BYTES));
    enum { WHOLE, KEPT };
    double sums[2] = {0, 0};
    for (int k = 0; k < JUDGED_ORBITALS; k++) {
        const struct rows set = state->side[k % state->sides].given;
        if (set.count == 0)
            continue;
        const psa_address orbital =
            some_rows(set, (2 * k + 1) * set.count / JUDGED_ORBITALS / 2, 1).start;
        double squares[2];
        PSA_TRY(transfer(state, false, orbital, state->coarse.probes));
        PSA_TRY(psai_square_norm(context, orbital, state->size, &squares[0]));
        PSA_TRY(psai_square_norm(context, state->coarse.probes, state->coarse.size, &squares[1]));
        sums[WHOLE] += squares[0];
        sums[KEPT] += squares[1] / state->coarse.pair_cost;
    }
    PSA_TRY(psai_sum_over_ranks(state->exchange->communicator, sums, 2));
    state->coarse.error =
        sums[WHOLE] > 0 ? sqrt(2 * fabs(1 - sums[KEPT] / sums[WHOLE]) + ALIASING * ALIASING) : 1;
    if (state->coarse.error > MOST_ERROR)
        state->coarse.size = 0;
    return PSA_OK;
}

int psai_open_coarse(struct locality *state)
{
    psa_plan *plan = state->plan;
    int64_t n[3], padded[3];
    psai_halve_lengths(plan, n, padded);
    if (plan->coarse == NULL)
        PSA_TRY(psai_make_inner_plan(plan, plan, n, padded, true, &plan->coarse));
    PSA_TRY(psai_green_coarsen(state->green, &state->coarse.green));
    for (const struct local_side *side = state->side; side <= right_of(state); side++)
        for (int64_t i = 0; i < side->count; i++)
            PSA_TRY(transfer(state, false, some_rows(side->orbitals, i, 1).start,
                             side->coarse_orbitals + i * state->coarse.size * REAL_BYTES));
    return PSA_OK;
}
