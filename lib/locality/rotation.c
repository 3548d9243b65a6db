/* The rotation U that makes the orbitals psi = U phi most compact, by the sum of |psi|^4.
 *
 * Each step replaces U by the unitary matrix nearest to that sum's gradient, |psi|^2 psi phi^H
 * (Zhai and others, JMLR 21, 2020). It needs no cell and no first guess, and is all matrix
 * products. */
#include <stdlib.h>
#include <string.h>

#include "locality/state.h"

#define SAME_OCCUPATION 1e-12
#define LEAST_GAIN 4e-3 /* of a step, in the mean logarithm of the gradient's rows */

enum { MOST_POLAR_STEPS = 48, LEAST_COLD_STEPS = 4 };

static struct rows square_at(const struct locality *state, int side, psa_address start)
{
    const int64_t count = state->side[side].total;
    return packed_rows(start, count, count * state->doubles);
}

/* c = alpha a b + beta c, of the orbitals' kind of values. */
static int multiply(const struct locality *state, struct rows c, struct matrix a, struct matrix b,
                    double alpha, double beta)
{
    return psai_multiply(state->plan->context,
                         (struct product){matrix_of(c), a, b, state->exchange->is_complex,
                                          .alpha = alpha, .beta = beta});
}

int psai_rotate(const struct locality *state, int side, bool is_inverse, struct rows from,
                struct rows to, double kept)
{
    struct matrix rotation = matrix_of(square_at(state, side, state->side[side].rotation));
    rotation.is_adjoint = is_inverse;
    return multiply(state, to, rotation, matrix_of(from), 1, kept);
}

static bool may_mix(const double *occupations, int64_t i, int64_t j)
{
    return fabs(occupations[i] - occupations[j]) <= SAME_OCCUPATION * fabs(occupations[i]);
}

/* Clears what would mix unequal occupations, which no later product brings back. The rows get one
 * length, and the singular values are at most 1. Returns the mean logarithm of the rows' lengths.
 */
static double condition(const struct locality *state, int side, double *matrix)
{
    const int64_t count = state->side[side].total, size = count * state->doubles;
    double *column_sums = matrix + count * size, score = 0, most[2] = {0, 0};
    memset(column_sums, 0, (size_t)count * sizeof *column_sums);
    for (int64_t i = 0; i < count; i++) {
        double *row = matrix + i * size, square = 0, sum = 0;
        for (int64_t k = 0; k < size; k++) {
            row[k] =
                may_mix(state->side[side].occupations, i, k >> (state->doubles - 1)) ? row[k] : 0;
            square += row[k] * row[k];
        }
        if (square == 0)
            square = row[i * state->doubles] = 1;
        const double factor = 1 / sqrt(square);
        for (int64_t k = 0; k < size; k++) {
            row[k] *= factor;
            sum += fabs(row[k]);
            column_sums[k >> (state->doubles - 1)] += fabs(row[k]);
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
static int take_polar_factor(struct locality *state, int side, bool *is_taken)
{
    psa_context *context = state->plan->context;
    struct rows x = square_at(state, side, state->squares[0]),
                next = square_at(state, side, state->squares[1]);
    const struct rows gram = square_at(state, side, state->squares[2]);
    *is_taken = false;
    for (int step = 0; step < MOST_POLAR_STEPS && !*is_taken; step++) {
        double squares = 0;
        PSA_TRY(psai_square_norm(context, x.start, x.count * x.size, &squares));
        const double missing = (double)x.count - squares,
                     stretch = missing > 0.9 * (double)x.count   ? 1.6
                               : missing > 0.4 * (double)x.count ? 1.3
                                                                 : 1;
        *is_taken = fabs(missing) < 1e-7; /* which this step squares */
        PSA_TRY(multiply(state, gram, matrix_of(x), adjoint(matrix_of(x)), 1, 0));
        PSA_TRY(psai_copy(context, WITHIN_DEVICE, next.start, x.start, bytes_of(x)));
        PSA_TRY(multiply(state, next, matrix_of(gram), matrix_of(x),
                         -0.5 * stretch * stretch * stretch, 1.5 * stretch));
        const struct rows last = x;
        x = next;
        next = last;
    }
    return *is_taken
               ? psai_copy(context, WITHIN_DEVICE, state->side[side].rotation, x.start, bytes_of(x))
               : PSA_OK;
}

/* From the matrix on the host. */
static int take_nearest(struct locality *state, int side, double *score, bool *is_taken)
{
    *score = condition(state, side, state->on_host);
    PSA_TRY(psai_upload(state->plan->context, state->squares[0], state->on_host,
                        bytes_of(square_at(state, side, 0))));
    return take_polar_factor(state, side, is_taken);
}

/* A kept rotation is conditioned like any other, since the occupations may have changed. */
static int start(struct locality *state, int side)
{
    const struct rows rotation = square_at(state, side, state->side[side].rotation);
    memset(state->on_host, 0, (size_t)bytes_of(rotation));
    for (int64_t i = 0; i < rotation.count; i++)
        state->on_host[i * (rotation.size + state->doubles)] = 1;
    PSA_TRY(psai_upload(state->plan->context, rotation.start, state->on_host, bytes_of(rotation)));
    const struct kept_rotation *kept =
        state->request->rotations != NULL ? &state->request->rotations[side] : NULL;
    if (kept == NULL || kept->count != rotation.count || kept->doubles != state->doubles)
        return PSA_OK;
    memcpy(state->on_host, kept->values, (size_t)bytes_of(rotation));
    return take_nearest(state, side, &(double){0}, &state->side[side].is_under_way);
}

static int keep(const struct locality *state, int side)
{
    const struct rows rotation = square_at(state, side, state->side[side].rotation);
    struct kept_rotation *kept = &state->request->rotations[side];
    free(kept->values);
    *kept = (struct kept_rotation){.values = malloc((size_t)bytes_of(rotation))};
    if (kept->values == NULL)
        return PSA_OUT_OF_HOST_MEMORY("a rotation");
    PSA_TRY(psai_download(state->plan->context, kept->values, rotation.start, bytes_of(rotation)));
    *kept = (struct kept_rotation){kept->values, rotation.count, state->doubles};
    return PSA_OK;
}

int psai_find_rotation(struct locality *state, int side, int64_t steps)
{
    psa_context *context = state->plan->context;
    const struct rows sample = packed_rows(state->copy, state->side[side].total,
                                           state->samples[0] * state->doubles),
                      turned =
                          packed_rows(sample.start + bytes_of(sample), sample.count, sample.size),
                      gradient = square_at(state, side, state->squares[0]);
    struct local_side *own = &state->side[side];
    if (!own->is_under_way)
        PSA_TRY(start(state, side));
    if (own->is_settled)
        return PSA_OK;
    PSA_TRY(psai_sample(state, side, sample));
    double score = -INFINITY;
    for (int64_t step = 0; step < steps && !own->is_settled; step++) {
        const double before = score;
        bool has_moved = false;
        PSA_TRY(psai_rotate(state, side, false, sample, turned, 0));
        PSA_TRY(psai_pointwise(context, &(struct pointwise_job){POINTWISE_cube,
                                                                turned.count * state->samples[0],
                                                                {turned.start},
                                                                .a = state->exchange->is_complex}));
        PSA_TRY(multiply(state, gradient, matrix_of(turned), adjoint(matrix_of(sample)), 1, 0));
        PSA_TRY(psai_download(context, state->on_host, gradient.start, bytes_of(gradient)));
        PSA_TRY(take_nearest(state, side, &score, &has_moved));
        own->is_settled = !has_moved || (score - before < LEAST_GAIN &&
                                         (own->is_under_way || step >= LEAST_COLD_STEPS));
    }
    own->is_under_way = true;
    return state->request->rotations != NULL ? keep(state, side) : PSA_OK;
}
