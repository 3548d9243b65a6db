/* The rotation U that makes the orbitals psi = U phi most compact, by the sum of |psi|^4.
 *
 * Each step replaces U by the unitary matrix nearest to that sum's gradient, |psi|^2 psi phi^H
 * (Zhai and others, JMLR 21, 2020). It needs no cell and no first guess, and is all matrix
 * products. */
#include <string.h>

#include "base/openmp.h"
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

/* Some columns of a matrix. */
static struct rows columns_of(struct rows rows, int64_t first, int64_t most)
{
    rows.start += first * REAL_BYTES;
    rows.size = min64(most, rows.size - first);
    return rows;
}

/* Brings the rows of all ranks together, where `own` are this one's. */
static int gather_rows(const struct locality *state, int side, struct rows own, struct rows all)
{
    psa_context *context = state->plan->context;
    psa_communicator *communicator = state->exchange->communicator;
    if (own.count > 0)
        PSA_TRY(psai_pack_rows(
            context, own, host_address(state->on_host + state->side[side].first * own.size), true));
    PSA_TRY(psai_agree(communicator, PSA_OK));
    PSA_TRY(psai_gather(communicator, state->on_host, (size_t)(own.size * REAL_BYTES),
                        state->side[side].starts));
    return psai_upload(context, all.start, state->on_host, bytes_of(all));
}

int psai_rotate(const struct locality *state, int side, bool is_inverse, struct rows from,
                struct rows to, double kept)
{
    const struct local_side *own = &state->side[side];
    const struct rows whole = square_at(state, side, own->rotation);
    const struct matrix rotation =
        is_inverse ? adjoint(matrix_of(columns_of(whole, own->first * state->doubles,
                                                  own->count * state->doubles)))
                   : matrix_of(some_rows(whole, own->first, own->count));
    if (!is_shared(state))
        return multiply(state, to, rotation, matrix_of(from), 1, kept);
    const int64_t width = state->samples[1] * state->doubles;
    for (int64_t first = 0; first < from.size; first += width) {
        const struct rows some = columns_of(from, first, width),
                          all = packed_rows(state->columns, own->total, some.size);
        PSA_TRY(gather_rows(state, side, some, all));
        PSA_TRY(multiply(state, columns_of(to, first, width), rotation, matrix_of(all), 1, kept));
    }
    return PSA_OK;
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
    const double *occupations = state->side[side].occupations;
    bool all_mix = true;
    for (int64_t i = 0; i < count; i++)
        all_mix &= occupations[i] == occupations[0];
    memset(column_sums, 0, (size_t)size * sizeof *column_sums);
    for (int64_t i = 0; i < count; i++) {
        double *row = matrix + i * size, square = 0, sum = 0;
        for (int64_t k = 0; !all_mix && k < size; k++)
            row[k] = may_mix(occupations, i, k >> (state->doubles - 1)) ? row[k] : 0;
        OMP(omp simd reduction(+ : square))
        for (int64_t k = 0; k < size; k++)
            square += row[k] * row[k];
        if (square == 0)
            square = row[i * state->doubles] = 1;
        const double factor = 1 / sqrt(square);
        OMP(omp simd reduction(+ : sum))
        for (int64_t k = 0; k < size; k++) {
            row[k] *= factor;
            sum += fabs(row[k]);
            column_sums[k] += fabs(row[k]);
        }
        score -= log(factor);
        most[0] = fmax(most[0], sum);
    }
    for (int64_t k = 0; k < size; k += state->doubles)
        most[1] = fmax(most[1], column_sums[k] + (state->doubles > 1 ? column_sums[k + 1] : 0));
    const double factor = 1 / sqrt(most[0] * most[1]);
    OMP(omp simd)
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

/* From the matrix on the host. It is collective. */
static int take_nearest(struct locality *state, int side, double *score, bool *is_taken)
{
    *score = condition(state, side, state->on_host);
    PSA_TRY(psai_upload(state->plan->context, state->squares[0], state->on_host,
                        bytes_of(square_at(state, side, 0))));
    PSA_TRY(take_polar_factor(state, side, is_taken));
    return psai_true_on_all(state->exchange->communicator, is_taken);
}

/* Turns rows i and j into one another, by a drawn phase. */
static void turn_rows(const struct locality *state, int64_t size, int64_t i, int64_t j, double draw)
{
    const double angle = 2 * PSA_PI * draw, half = sqrt(0.5),
                 re = state->doubles > 1 ? cos(angle) : copysign(1, cos(angle)),
                 im = state->doubles > 1 ? sin(angle) : 0;
    double *a = state->on_host + i * size, *b = state->on_host + j * size;
    for (int64_t k = 0, last = state->doubles - 1; k < size; k += state->doubles) {
        const double turned[2] = {re * b[k] - im * b[k + last], re * b[k + last] + im * b[k]};
        for (int64_t part = 0; part <= last; part++) {
            b[k + part] = half * (a[k + part] - turned[part]);
            a[k + part] = half * (a[k + part] + turned[part]);
        }
    }
}

/* Sets the rotation to the identity, or to one that mixes all that may be mixed. */
static int put_start(struct locality *state, int side, bool is_drawn)
{
    const struct rows rotation = square_at(state, side, state->side[side].rotation);
    memset(state->on_host, 0, (size_t)bytes_of(rotation));
    for (int64_t i = 0; i < rotation.count; i++)
        state->on_host[i * (rotation.size + state->doubles)] = 1;
    for (int64_t gap = 1; is_drawn && gap < rotation.count; gap *= 2)
        for (int64_t i = 0; i + gap < rotation.count; i++)
            if ((i & gap) == 0 && may_mix(state->side[side].occupations, i, i + gap))
                turn_rows(state, rotation.size, i, i + gap, psai_draw((uint64_t)gap, (uint64_t)i));
    return psai_upload(state->plan->context, rotation.start, state->on_host, bytes_of(rotation));
}

static struct rows sample_of(const struct locality *state, int side)
{
    return packed_rows(state->copy, state->side[side].total, state->samples[0] * state->doubles);
}

static int take_sample(const struct locality *state, int side)
{
    const struct rows sample = sample_of(state, side);
    PSA_TRY(psai_sample(state, side, sample));
    return is_shared(state)
               ? gather_rows(state, side, some_rows(sample, 0, state->side[side].count), sample)
               : PSA_OK;
}

static struct rows own_share(const struct locality *state, struct rows sample)
{
    const int64_t each = own_sample_doubles(state);
    return columns_of(sample, min64(sample.size, rank_in(state->exchange->communicator) * each),
                      each);
}

/* |psi|^2 psi on this rank's share. They lie after the sample. */
static struct rows targets_of(const struct locality *state, int side)
{
    const struct rows sample = sample_of(state, side);
    return packed_rows(sample.start + bytes_of(sample), sample.count,
                       own_share(state, sample).size);
}

/* Leaves the targets' overlaps with the given orbitals on the host. */
static int find_overlaps(struct locality *state, int side)
{
    const struct rows own = own_share(state, sample_of(state, side)),
                      gradient = square_at(state, side, state->squares[0]);
    memset(state->on_host, 0, (size_t)bytes_of(gradient));
    if (own.size > 0) {
        PSA_TRY(multiply(state, gradient, matrix_of(targets_of(state, side)),
                         adjoint(matrix_of(own)), 1, 0));
        PSA_TRY(psai_download(state->plan->context, state->on_host, gradient.start,
                              bytes_of(gradient)));
    }
    return psai_sum_over_ranks(state->exchange->communicator, state->on_host,
                               gradient.count * gradient.size);
}

static int find_gradient(struct locality *state, int side)
{
    const struct rows targets = targets_of(state, side);
    if (targets.size > 0) {
        PSA_TRY(multiply(state, targets,
                         matrix_of(square_at(state, side, state->side[side].rotation)),
                         matrix_of(own_share(state, sample_of(state, side))), 1, 0));
        PSA_TRY(
            psai_pointwise(state->plan->context,
                           &(struct pointwise_job){POINTWISE_cube,
                                                   targets.count * targets.size / state->doubles,
                                                   {targets.start},
                                                   .a = state->exchange->is_complex}));
    }
    return find_overlaps(state, side);
}

/* Bloch sums are flatter than any mixture of them, and by their symmetry no step moves them. So a
 * drawn mixture is the start where that is the more compact. */
static int start_cold(struct locality *state, int side)
{
    double scores[2];
    for (int is_drawn = 1; is_drawn >= 0; is_drawn--) {
        PSA_TRY(put_start(state, side, is_drawn));
        PSA_TRY(find_gradient(state, side));
        scores[is_drawn] = condition(state, side, state->on_host);
    }
    return scores[1] > scores[0] ? put_start(state, side, true) : PSA_OK;
}

int psai_find_rotation(struct locality *state, int side, int64_t steps)
{
    struct local_side *own = &state->side[side];
    const struct rows targets = targets_of(state, side);
    if (own->is_settled)
        return PSA_OK;
    PSA_TRY(take_sample(state, side));
    if (!own->is_under_way)
        PSA_TRY(start_cold(state, side));
    double score = -INFINITY;
    for (int64_t step = 0; step < steps && !own->is_settled; step++) {
        const double before = score;
        bool has_moved = false;
        PSA_TRY(find_gradient(state, side));
        PSA_TRY(take_nearest(state, side, &score, &has_moved));
        own->is_settled = !has_moved || (score - before < LEAST_GAIN &&
                                         (own->is_under_way || step >= LEAST_COLD_STEPS));
    }
    own->is_under_way = true;
    return targets.size > 0 ? psai_download(state->plan->context, state->kept->targets[side],
                                            targets.start, bytes_of(targets))
                            : PSA_OK;
}

/* It is the search's last step again, so the same orbitals get the same rotation. */
int psai_follow_rotation(struct locality *state, int side)
{
    const struct rows targets = targets_of(state, side);
    PSA_TRY(take_sample(state, side));
    if (targets.size > 0)
        PSA_TRY(psai_upload(state->plan->context, targets.start, state->kept->targets[side],
                            bytes_of(targets)));
    PSA_TRY(find_overlaps(state, side));
    return take_nearest(state, side, &(double){0}, &state->side[side].is_under_way);
}
