/* Ranking the pairs. What leaving one out adds to the squared error goes roughly with its weight:
 * the sum of |psi_i psi_j|^2, times the squared occupation of each orbital that acts. */
#include <stdlib.h>
#include <string.h>

#include "solver/local.h"

/* |psi|^2 at the sampled points, for the orbitals of all processes. */
static int find_squares(struct local *local, int s, struct rows sample, struct rows squares)
{
    psa_context *context = local->plan->context;
    const struct local_side *side = &local->side[s];
    const int64_t count = squares.count * squares.size;
    if (local->team != NULL)
        PSA_TRY(psai_fill(context, squares.start, 0, count * REAL_BYTES));
    if (local->pairs->are_localised) {
        PSA_TRY(psai_sample(local, s, some_rows(squares, side->first, side->count)));
    } else {
        PSA_TRY(psai_sample(local, s, sample));
        PSA_TRY(psai_rotate(local, s, false, some_rows(sample, 0, side->count), squares, 0));
    }
    PSA_TRY(psai_pointwise(context, &(struct pointwise_job){POINTWISE_square,
                                                            count / local->doubles,
                                                            {squares.start},
                                                            .a = local->pairs->is_complex}));
    if (local->team == NULL)
        return PSA_OK;
    PSA_TRY(psai_download(context, local->on_host, squares.start, count * REAL_BYTES));
    PSA_TRY(psai_team_sum(local, local->on_host, count));
    return psai_upload(context, squares.start, local->on_host, count * REAL_BYTES);
}

/* Leaves [left][right] on the host. Each process makes the rows of its own orbitals. */
static int find_overlaps(struct local *local)
{
    psa_context *context = local->plan->context;
    const struct local_side *left = local->side;
    const int64_t size = local->samples[1] * local->doubles, columns = right_of(local)->total;
    const struct rows all = packed_rows(local->copy, INT32_MAX, size);
    const struct rows squares[2] = {some_rows(all, 0, left->total),
                                    some_rows(all, local->sides > 1 ? left->total : 0, columns)};
    const struct rows sample =
        some_rows(all, left->total + (local->sides - 1) * columns, INT32_MAX);
    PSA_TRY(psai_draw_points(local, local->samples[1]));
    for (int s = 0; s < local->sides; s++)
        PSA_TRY(find_squares(local, s, sample, squares[s]));
    PSA_TRY(psai_multiply(
        context, (struct product){{local->squares[0], columns, false},
                                  matrix_of(some_rows(squares[0], left->first, left->count)),
                                  adjoint(matrix_of(squares[1])),
                                  left->count,
                                  columns,
                                  size,
                                  false,
                                  1,
                                  0}));
    memset(local->on_host, 0, (size_t)(left->total * columns) * sizeof *local->on_host);
    if (left->count > 0)
        PSA_TRY(psai_download(context, local->on_host + left->first * columns, local->squares[0],
                              left->count * columns * REAL_BYTES));
    return psai_team_sum(local, local->on_host, left->total * columns);
}

static int64_t first_right(const struct local *local, int64_t left)
{
    return local->sides == 1 ? left : 0;
}

/* Returns their sum. */
static double weigh(const struct local *local, double *overlaps)
{
    const struct local_side *left = local->side, *right = right_of(local);
    double sum = 0;
    for (int64_t i = 0; i < left->total; i++) {
        for (int64_t j = first_right(local, i); j < right->total; j++) {
            const double f_i = left->occupations[i], f_j = right->occupations[j];
            const bool is_own = local->sides == 1 && i == j;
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
static void weigh_orbital(struct local *local, int side, int64_t orbital, const double *weights)
{
    const int64_t columns = right_of(local)->total;
    double own[LEVELS] = {0}, sum = 0;
    for (int64_t other = 0; other < (side == PSA_LEFT ? columns : local->side->total); other++) {
        const bool is_left = local->sides == 1 ? orbital <= other : side == PSA_LEFT;
        const int64_t pair = is_left ? orbital * columns + other : other * columns + orbital;
        own[local->levels[pair]] += weights[pair];
    }
    for (int level = LEVELS - 1; level >= 0; level--) {
        sum += own[level];
        if (sum > local->from[level].heaviest)
            local->from[level].heaviest = sum;
    }
}

int psai_rank_pairs(struct local *local)
{
    PSA_TRY(find_overlaps(local));
    const int64_t columns = right_of(local)->total;
    const double sum = weigh(local, local->on_host);
    memset(local->from, 0, sizeof local->from);
    for (int64_t i = 0; i < local->side->total; i++) {
        for (int64_t j = first_right(local, i); j < columns; j++) {
            const double weight = isnormal(sum) ? local->on_host[i * columns + j] / sum : 1;
            local->on_host[i * columns + j] = weight;
            const int level = local->sides == 1 && i == j ? 0 : level_of(weight);
            local->levels[i * columns + j] = (uint16_t)level;
            local->from[level].count++;
            local->from[level].weight += weight;
            local->from[level].squares += weight * weight;
        }
    }
    for (struct level *level = local->from + LEVELS - 1; level >= local->from; level--)
        *level = (struct level){level->count + level[1].count, level->weight + level[1].weight,
                                .squares = level->squares + level[1].squares};
    for (int s = 0; s < local->sides; s++)
        for (int64_t i = 0; i < local->side[s].total; i++)
            weigh_orbital(local, s, i, local->on_host);
    return PSA_OK;
}

int psai_list_levels(const struct local *local, int first, int end, psa_pairs *pairs)
{
    const int64_t columns = right_of(local)->total;
    pairs->list_count = 0;
    pairs->list = malloc((size_t)(local->from[first].count - local->from[end].count + 1) *
                         sizeof *pairs->list);
    if (pairs->list == NULL)
        return PSA_OUT_OF_HOST_MEMORY("the list of pairs");
    for (int64_t i = 0; i < local->side->total; i++) {
        for (int64_t j = first_right(local, i); j < columns; j++) {
            if (local->levels[i * columns + j] >= first && local->levels[i * columns + j] < end) {
                pairs->list[pairs->list_count][PSA_LEFT] = i;
                pairs->list[pairs->list_count++][PSA_RIGHT] = j;
            }
        }
    }
    return PSA_OK;
}
