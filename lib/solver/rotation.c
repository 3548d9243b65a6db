/* The rotation U that makes the orbitals psi = U phi most compact, by the sum of |psi|^4.
 *
 * Each step replaces U by the unitary matrix nearest to that sum's gradient, |psi|^2 psi phi^H
 * (Zhai and others, JMLR 21, 2020). It needs no cell and no first guess, and is all matrix
 * products. */
#include <stdlib.h>
#include <string.h>

#include "solver/local.h"

#define SAME_OCCUPATION 1e-12
#define LEAST_GAIN 4e-3 /* of a step, in the mean logarithm of the gradient's rows */

enum { MOST_POLAR_STEPS = 48, LEAST_COLD_STEPS = 4 };

static struct rows square_at(const struct local *local, int side, psa_address start)
{
    const int64_t count = local->side[side].total;
    return packed_rows(start, count, count * local->doubles);
}

static int64_t bytes_of(struct rows rows)
{
    return rows.count * rows.size * REAL_BYTES;
}

int psai_rotate(const struct local *local, int side, bool is_inverse, struct rows from,
                struct rows to, double kept)
{
    struct matrix rotation = matrix_of(square_at(local, side, local->side[side].rotation));
    rotation.is_adjoint = is_inverse;
    return psai_multiply(local->plan->context,
                         (struct product){matrix_of(to), rotation, matrix_of(from), to.count,
                                          to.size / local->doubles, from.count,
                                          local->pairs->is_complex, 1, kept});
}

/* c = a b^H */
static int multiply_rows(const struct local *local, struct rows c, struct rows a, struct rows b)
{
    return psai_multiply(local->plan->context,
                         (struct product){matrix_of(c), matrix_of(a), adjoint(matrix_of(b)),
                                          a.count, b.count, a.size / local->doubles,
                                          local->pairs->is_complex, 1, 0});
}

static bool may_mix(const double *occupations, int64_t i, int64_t j)
{
    return fabs(occupations[i] - occupations[j]) <= SAME_OCCUPATION * fabs(occupations[i]);
}

/* Clears what would mix unequal occupations, which no later product brings back. The rows get one
 * length, and the singular values are at most 1. Returns the mean logarithm of the rows' lengths.
 */
static double condition(const struct local *local, int side, double *matrix)
{
    const int64_t count = local->side[side].total, size = count * local->doubles;
    double *column_sums = matrix + count * size, score = 0, most[2] = {0, 0};
    memset(column_sums, 0, (size_t)count * sizeof *column_sums);
    for (int64_t i = 0; i < count; i++) {
        double *row = matrix + i * size, square = 0, sum = 0;
        for (int64_t k = 0; k < size; k++) {
            row[k] =
                may_mix(local->side[side].occupations, i, k >> (local->doubles - 1)) ? row[k] : 0;
            square += row[k] * row[k];
        }
        if (square == 0)
            square = row[i * local->doubles] = 1;
        const double factor = 1 / sqrt(square);
        for (int64_t k = 0; k < size; k++) {
            row[k] *= factor;
            sum += fabs(row[k]);
            column_sums[k >> (local->doubles - 1)] += fabs(row[k]);
        }
        score -= log(factor);
        most[0] = fmax(most[0], sum);
    }
    for (int64_t j = 0; j < count; j++)
        most[1] = fmax(most[1], column_sums[j]);
    const double factor = 1 / sqrt(most[0] * most[1]);
    for (int64_t k = 0; k < count * size; k++)
        matrix[k] *= factor;
    return score / (double)count;
}

/* Newton and Schulz's X <- (3 X - X X^H X) / 2, on the first square, takes each singular value
 * to 1. While most are small, X is stretched first. The side's rotation stays if X is singular. */
static int take_polar_factor(struct local *local, int side, bool *is_taken)
{
    psa_context *context = local->plan->context;
    struct rows x = square_at(local, side, local->squares[0]),
                next = square_at(local, side, local->squares[1]);
    const struct rows gram = square_at(local, side, local->squares[2]);
    *is_taken = false;
    for (int step = 0; step < MOST_POLAR_STEPS && !*is_taken; step++) {
        double squares = 0;
        PSA_TRY(psai_square_norm(context, x.start, x.count * x.size, &squares));
        const double missing = (double)x.count - squares,
                     stretch = missing > 0.9 * (double)x.count   ? 1.6
                               : missing > 0.4 * (double)x.count ? 1.3
                                                                 : 1;
        *is_taken = fabs(missing) < 1e-7; /* which this step squares */
        PSA_TRY(multiply_rows(local, gram, x, x));
        PSA_TRY(psai_copy(context, WITHIN_DEVICE, next.start, x.start, bytes_of(x)));
        PSA_TRY(psai_multiply(context,
                              (struct product){matrix_of(next), matrix_of(gram), matrix_of(x),
                                               x.count, x.count, x.count, local->pairs->is_complex,
                                               -0.5 * stretch * stretch * stretch, 1.5 * stretch}));
        const struct rows last = x;
        x = next;
        next = last;
    }
    return *is_taken
               ? psai_copy(context, WITHIN_DEVICE, local->side[side].rotation, x.start, bytes_of(x))
               : PSA_OK;
}

/* From the matrix on the host. */
static int take_nearest(struct local *local, int side, double *score, bool *is_taken)
{
    *score = condition(local, side, local->on_host);
    PSA_TRY(psai_upload(local->plan->context, local->squares[0], local->on_host,
                        bytes_of(square_at(local, side, 0))));
    return take_polar_factor(local, side, is_taken);
}

/* A kept rotation is conditioned like any other, since the occupations may have changed. */
static int start(struct local *local, int side)
{
    const struct rows rotation = square_at(local, side, local->side[side].rotation);
    memset(local->on_host, 0, (size_t)bytes_of(rotation));
    for (int64_t i = 0; i < rotation.count; i++)
        local->on_host[i * (rotation.size + local->doubles)] = 1;
    PSA_TRY(psai_upload(local->plan->context, rotation.start, local->on_host, bytes_of(rotation)));
    const struct kept_rotation *kept =
        local->pairs->starts_warm ? &local->pairs->outcome->rotation[side] : NULL;
    if (kept == NULL || kept->count != rotation.count || kept->doubles != local->doubles)
        return PSA_OK;
    memcpy(local->on_host, kept->values, (size_t)bytes_of(rotation));
    return take_nearest(local, side, &(double){0}, &local->side[side].is_under_way);
}

static int keep(const struct local *local, int side)
{
    const struct rows rotation = square_at(local, side, local->side[side].rotation);
    struct kept_rotation *kept = &local->pairs->outcome->rotation[side];
    free(kept->values);
    *kept = (struct kept_rotation){.values = malloc((size_t)bytes_of(rotation))};
    if (kept->values == NULL)
        return PSA_OUT_OF_HOST_MEMORY("a rotation");
    PSA_TRY(psai_download(local->plan->context, kept->values, rotation.start, bytes_of(rotation)));
    *kept = (struct kept_rotation){kept->values, rotation.count, local->doubles};
    return PSA_OK;
}

int psai_find_rotation(struct local *local, int side, int64_t steps)
{
    psa_context *context = local->plan->context;
    const struct rows sample = packed_rows(local->copy, local->side[side].total,
                                           local->samples[0] * local->doubles),
                      turned =
                          packed_rows(sample.start + bytes_of(sample), sample.count, sample.size),
                      gradient = square_at(local, side, local->squares[0]);
    struct local_side *own = &local->side[side];
    if (!own->is_under_way)
        PSA_TRY(start(local, side));
    if (own->is_settled)
        return PSA_OK;
    PSA_TRY(psai_sample(local, side, sample));
    double score = -INFINITY;
    for (int64_t step = 0; step < steps && !own->is_settled; step++) {
        const double before = score;
        bool has_moved = false;
        PSA_TRY(psai_rotate(local, side, false, sample, turned, 0));
        PSA_TRY(psai_pointwise(context, &(struct pointwise_job){POINTWISE_cube,
                                                                turned.count * local->samples[0],
                                                                {turned.start},
                                                                .a = local->pairs->is_complex}));
        PSA_TRY(multiply_rows(local, gradient, turned, sample));
        PSA_TRY(psai_download(context, local->on_host, gradient.start, bytes_of(gradient)));
        PSA_TRY(take_nearest(local, side, &score, &has_moved));
        own->is_settled = !has_moved || (score - before < LEAST_GAIN &&
                                         (own->is_under_way || step >= LEAST_COLD_STEPS));
    }
    own->is_under_way = true;
    return local->pairs->starts_warm ? keep(local, side) : PSA_OK;
}
