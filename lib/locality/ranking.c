/* Ranking the pairs. What leaving one out adds to the squared error goes roughly with its weight:
 * the sum of |psi_i psi_j|^2, times the squared occupation of each orbital that acts. */
#include <stdlib.h>
#include <string.h>

#include "locality/state.h"

/* |psi|^2 at the sampled points, for the orbitals of all processes. */
static int find_squares(struct locality *state, int s, struct rows sample, struct rows squares)
{
    psa_context *context = state->plan->context;
    const struct local_side *side = &state->side[s];
    const int64_t count = squares.count * squares.size;
    if (is_shared(state))
        PSA_TRY(psai_fill(context, squares.start, 0, count * REAL_BYTES));
    const struct rows own = some_rows(squares, side->first, side->count);
    PSA_TRY(psai_sample(state, s, state->request->are_localised ? own : sample));
    if (!state->request->are_localised)
        PSA_TRY(psai_rotate(state, s, false, some_rows(sample, 0, side->count), own, 0));
    PSA_TRY(psai_pointwise(context, &(struct pointwise_job){POINTWISE_square,
                                                            count / state->doubles,
                                                            {squares.start},
                                                            .a = state->exchange->is_complex}));
    return psai_sum_on_device(state->exchange->communicator, context, squares.start, count,
                              state->on_host);
}

/* Leaves [left][right] on the host. Each process makes the rows of its own orbitals. */
static int find_overlaps(struct locality *state)
{
    psa_context *context = state->plan->context;
    const struct local_side *left = state->side;
    const int64_t size = state->samples[1] * state->doubles, columns = right_of(state)->total;
    const struct rows all = packed_rows(state->copy, INT32_MAX, size);
    const struct rows squares[2] = {some_rows(all, 0, left->total),
                                    some_rows(all, state->sides > 1 ? left->total : 0, columns)};
    const struct rows sample =
        some_rows(all, left->total + (state->sides - 1) * columns, INT32_MAX);
    PSA_TRY(psai_draw_points(state, 1));
    for (int s = 0; s < state->sides; s++)
        PSA_TRY(find_squares(state, s, sample, squares[s]));
    PSA_TRY(psai_multiply(context,
                          product_of(packed_rows(state->squares[0], left->count, columns),
                                     matrix_of(some_rows(squares[0], left->first, left->count)),
                                     adjoint(matrix_of(squares[1])))));
    memset(state->on_host, 0, (size_t)(left->total * columns) * sizeof *state->on_host);
    if (left->count > 0)
        PSA_TRY(psai_download(context, state->on_host + left->first * columns, state->squares[0],
                              left->count * columns * REAL_BYTES));
    return psai_sum_over_ranks(state->exchange->communicator, state->on_host,
                               left->total * columns);
}

static int64_t first_right(const struct locality *state, int64_t left)
{
    return state->sides == 1 ? left : 0;
}

/* Returns their sum. */
static double weigh(const struct locality *state, double *overlaps)
{
    const struct local_side *left = state->side, *right = right_of(state);
    double sum = 0;
    for (int64_t i = 0; i < left->total; i++) {
        for (int64_t j = first_right(state, i); j < right->total; j++) {
            const double f_i = left->occupations[i], f_j = right->occupations[j];
            const bool is_own = state->sides == 1 && i == j;
            overlaps[i * right->total + j] *=
                left->is_wanted * f_j * f_j + (right->is_wanted && !is_own) * f_i * f_i;
            sum += overlaps[i * right->total + j];
        }
    }
    return sum;
}

/* The exponent and three bits are a logarithm that every machine takes alike. */
static int level_of(double weight)
{
    int64_t bits[2];
    memcpy(bits, (const double[]){1, weight}, sizeof bits);
    return weight > 0 ? (int)max64(0, min64(LEVELS - 1, (bits[0] >> 49) - (bits[1] >> 49)))
                      : LEVELS - 1;
}

/* Raises each level's `heaviest` to the weight of this orbital's pairs from there on. */
static void weigh_orbital(struct locality *state, int side, int64_t orbital, const double *weights)
{
    const int64_t columns = right_of(state)->total;
    double own[LEVELS] = {0}, sum = 0;
    for (int64_t other = 0; other < (side == PSA_LEFT ? columns : state->side->total); other++) {
        const bool is_left = state->sides == 1 ? orbital <= other : side == PSA_LEFT;
        const int64_t pair = is_left ? orbital * columns + other : other * columns + orbital;
        own[state->kept->levels[pair]] += weights[pair];
    }
    for (int level = LEVELS - 1; level >= 0; level--) {
        sum += own[level];
        if (sum > state->from[level].heaviest)
            state->from[level].heaviest = sum;
    }
}

int psai_rank_pairs(struct locality *state)
{
    PSA_TRY(find_overlaps(state));
    const int64_t columns = right_of(state)->total;
    const double sum = state->overlap = weigh(state, state->on_host);
    memset(state->from, 0, sizeof state->from);
    for (int64_t i = 0; i < state->side->total; i++) {
        for (int64_t j = first_right(state, i); j < columns; j++) {
            const double weight = isnormal(sum) ? state->on_host[i * columns + j] / sum : 1;
            state->on_host[i * columns + j] = weight;
            uint16_t *kept = &state->kept->levels[i * columns + j];
            if (!state->follows)
                *kept = (uint16_t)(state->sides == 1 && i == j ? 0 : level_of(weight));
            const int level = *kept;
            state->from[level].count++;
            state->from[level].weight += weight;
            state->from[level].squares += weight * weight;
        }
    }
    for (struct level *level = state->from + LEVELS - 1; level >= state->from; level--)
        *level = (struct level){level->count + level[1].count, level->weight + level[1].weight,
                                .squares = level->squares + level[1].squares};
    for (int s = 0; s < state->sides; s++)
        for (int64_t i = 0; i < state->side[s].total; i++)
            weigh_orbital(state, s, i, state->on_host);
    return PSA_OK;
}

int psai_list_levels(const struct locality *state, int first, int end, struct exchange *round)
{
    const int64_t columns = right_of(state)->total;
    round->list_count = 0;
    round->list = malloc((size_t)(state->from[first].count - state->from[end].count + 1) *
                         sizeof *round->list);
    if (round->list == NULL)
        return PSA_OUT_OF_HOST_MEMORY("the list of pairs");
    for (int64_t i = 0; i < state->side->total; i++) {
        for (int64_t j = first_right(state, i); j < columns; j++) {
            if (state->kept->levels[i * columns + j] >= first &&
                state->kept->levels[i * columns + j] < end) {
                round->list[round->list_count][PSA_LEFT] = i;
                round->list[round->list_count++][PSA_RIGHT] = j;
            }
        }
    }
    return PSA_OK;
}
