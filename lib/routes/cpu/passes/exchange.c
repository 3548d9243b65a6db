/* The x passes of a tile of pairs. A thread takes a batch of rows through all the tile's solves, so
 * orbitals and gradients come from memory once, and no two threads write the same element. */
#include "routes/cpu/passes/passes.h"

/* A batch of each orbital that the tile uses, and the sum of f V phi that goes to its gradient.
 * Each is [component][double of a row][half]. */
struct rows {
    const struct tile *tile;
    const struct gradients *gradients;
    int64_t length, components, pitch; /* the vectors of a component, and from one to the next */
    bool is_complex, is_weighted, is_used[2][MAX_TILE_SIDE];
    wide *orbital[2][MAX_TILE_SIDE], *sum[2][MAX_TILE_SIDE];
    double magnitude[2][MAX_TILE_SIDE], weight[2][MAX_TILE_SIDE]; /* the last is f times it */
    double green_magnitude;
};

/* From a real part to its imaginary one, and to the next point. */
enum { IM = HALVES, POINT = 2 * HALVES };

#define EACH_HALF(x, point) \
    UNROLL \
    for (int64_t x = (point); x < (point) + HALVES; x++) /* NOLINT(bugprone-macro-parentheses) */

static struct rows lay_out_rows(const psa_plan *plan, const struct job *job)
{
    const struct cpu_plan *cpu = plan->state;
    const struct tile *tile = job->source.tile;
    struct rows r = {tile,
                     job->sink.gradients,
                     plan->n[0] * (job->source.is_complex ? POINT : HALVES),
                     .is_complex = job->source.is_complex,
                     .is_weighted = !SINGLE && plan->running.sums > 0,
                     .green_magnitude = SINGLE ? multiplier_magnitude(job) : 1};
    r.components = plan->running.has_spinors ? 2 : 1;
    r.pitch = r.length | 1;
    const int64_t pitch = r.components * r.pitch;
    wide *next = line_buffer(cpu, LINE_BUFFERS);
    for (int p = 0; p < tile->pair_count; p++) {
        for (int s = 0; s < 2; s++) {
            const int index = tile->pair[p].index[s];
            if (r.is_used[s][index])
                continue;
            r.is_used[s][index] = true;
            r.orbital[s][index] = next;
            r.sum[s][index] = next + pitch;
            r.magnitude[s][index] = magnitude_at(plan, tile->magnitudes[s] + tile->row[s][index]);
            r.weight[s][index] = r.gradients->occupation[s][index] * r.magnitude[s][index];
            next += 2 * pitch;
        }
    }
    return r;
}

static void gather_orbitals(const struct rows *r, struct batch batch)
{
    for (int s = 0; s < 2; s++) {
        for (int k = 0; k < MAX_TILE_SIDE; k++)
            for (int64_t c = 0; r->is_used[s][k] && c < r->components; c++)
                for (int64_t half = 0; half < HALVES; half++)
                    gather_rows(half_of(batch, half),
                                (const double *)host_pointer(r->tile->orbitals[s]) +
                                    r->tile->row[s][k] * r->tile->stride[s] +
                                    c * r->tile->stride[s] / 2,
                                r->orbital[s][k] + c * r->pitch + half, HALVES);
    }
}

/* Pair p's density goes to the real parts of the line at `to`, or to both if it is complex. */
static void form_density(const struct rows *r, int p, narrow *to)
{
    const bool is_there = p < r->tile->pair_count;
    const struct tile_pair pair = r->tile->pair[is_there ? p : p - 1];
    const int i = pair.index[PSA_LEFT], j = pair.index[PSA_RIGHT];
    const wide *a = r->orbital[PSA_LEFT][i], *b = r->orbital[PSA_RIGHT][j];
    const double own = r->is_weighted ? OWN_AMPLITUDE : 0.5,
                 share = (!is_there     ? 0
                          : pair.is_own ? own
                                        : 1) *
                         (r->is_weighted ? r->weight[PSA_LEFT][i] * r->weight[PSA_RIGHT][j] : 1) *
                         (SINGLE ? one_over(magnitude_of(r->magnitude[PSA_LEFT][i] *
                                                         r->magnitude[PSA_RIGHT][j]))
                                 : 1);
    const int64_t length = r->length, second = r->components > 1 ? r->pitch : 0;
    for (int64_t point = 0; !r->is_complex && point < length; point += HALVES)
        EACH_HALF (x, point)
            to[point + x] = narrowed(share * PAIR_DENSITY_RE(false, a[x], a[x], b[x], b[x]));
    for (int64_t point = 0; r->is_complex && point < length; point += POINT) {
        EACH_HALF (x, point) {
            wide re = PAIR_DENSITY_RE(true, a[x], a[x + IM], b[x], b[x + IM]),
                 im = PAIR_DENSITY_IM(a[x], a[x + IM], b[x], b[x + IM]);
            if (second != 0) {
                const int64_t at = x + second;
                re += PAIR_DENSITY_RE(true, a[at], a[at + IM], b[at], b[at + IM]);
                im += PAIR_DENSITY_IM(a[at], a[at + IM], b[at], b[at + IM]);
            }
            to[x] = narrowed(share * re);
            to[x + IM] = narrowed(share * im);
        }
    }
}

static void apply_potential(const struct rows *r, int p, int64_t component, const narrow *v)
{
    const int i = r->tile->pair[p].index[PSA_LEFT], j = r->tile->pair[p].index[PSA_RIGHT];
    const int64_t at = component * r->pitch, length = r->length;
    const wide *a = r->orbital[PSA_LEFT][i] + at, *b = r->orbital[PSA_RIGHT][j] + at;
    wide *to_a = r->sum[PSA_LEFT][i] + at, *to_b = r->sum[PSA_RIGHT][j] + at;
    const double fa = r->weight[PSA_LEFT][i], fb = r->weight[PSA_RIGHT][j];
    if (!r->is_complex) {
        for (int64_t point = 0; point < length; point += HALVES) {
            EACH_HALF (x, point) {
                const wide potential = widened(v[point + x]);
                to_a[x] += fb * potential * b[x];
                to_b[x] += fa * potential * a[x];
            }
        }
        return;
    }
    for (int64_t point = 0; point < length; point += POINT) {
        EACH_HALF (x, point) {
            const wide re = widened(v[x]), im = widened(v[x + IM]);
            const wide a_re = a[x], a_im = a[x + IM], b_re = b[x], b_im = b[x + IM];
            to_a[x] += fb * (re * b_re - im * b_im);
            to_a[x + IM] += fb * (re * b_im + im * b_re);
            to_b[x] += fa * (re * a_re + im * a_im);
            to_b[x + IM] += fa * (re * a_im - im * a_re);
        }
    }
}

/* The two real pairs of a solve, which have one left orbital. A batch of rows is too large for the
 * L1 cache, so its loads decide the time. */
static void apply_two_potentials(const struct rows *r, int p, const narrow *v)
{
    const struct tile_pair *pair = r->tile->pair + p;
    const int i = pair->index[PSA_LEFT], j = pair[0].index[PSA_RIGHT], k = pair[1].index[PSA_RIGHT];
    const wide *a = r->orbital[PSA_LEFT][i], *b = r->orbital[PSA_RIGHT][j],
               *c = r->orbital[PSA_RIGHT][k];
    wide *to_a = r->sum[PSA_LEFT][i], *to_b = r->sum[PSA_RIGHT][j], *to_c = r->sum[PSA_RIGHT][k];
    const double fa = r->weight[PSA_LEFT][i], fb = r->weight[PSA_RIGHT][j],
                 fc = r->weight[PSA_RIGHT][k];
    for (int64_t point = 0, length = r->length; point < length; point += HALVES) {
        EACH_HALF (x, point) {
            const wide first = widened(v[point + x]), second = widened(v[point + x + IM]),
                       own = a[x];
            to_a[x] = to_a[x] + fb * first * b[x] + fc * second * c[x];
            to_b[x] += fa * first * own;
            to_c[x] += fa * second * own;
        }
    }
}

static void apply_solve(const struct rows *r, int solve, const narrow *v)
{
    const int p = r->is_complex ? solve : 2 * solve;
    const struct tile_pair *pair = r->tile->pair + p;
    const bool has_two = !r->is_complex && p + 1 < r->tile->pair_count;
    if (has_two && pair[0].index[PSA_LEFT] == pair[1].index[PSA_LEFT]) {
        apply_two_potentials(r, p, v);
        return;
    }
    for (int64_t c = 0; c < r->components; c++)
        apply_potential(r, p, c, v);
    if (has_two)
        apply_potential(r, p + 1, 0, v + IM);
}

/* Adds the sums to the gradients, and returns the batch's energy. */
static double finish_batch(const struct rows *r, struct batch batch, int64_t component)
{
    double energy = 0;
    for (int s = 0; s < 2; s++) {
        for (int k = 0; k < MAX_TILE_SIDE; k++) {
            if (!r->is_used[s][k])
                continue;
            wide overlap = {0}, *sum = r->sum[s][k] + component * r->pitch;
            const wide *orbital = r->orbital[s][k] + component * r->pitch;
            const double factor = r->gradients->factor * r->magnitude[s][k] * r->green_magnitude;
            for (int64_t x = 0, length = r->length; x < length; x++) {
                overlap += orbital[x] * sum[x];
                sum[x] *= factor;
            }
            energy += s == PSA_LEFT ? r->weight[s][k] * vector_sum(overlap) : 0;
            for (int64_t half = 0; r->gradients->start[s] != 0 && half < HALVES; half++)
                scatter_rows(half_of(batch, half),
                             (double *)host_pointer(r->gradients->start[s]) +
                                 r->tile->row[s][k] * r->gradients->stride[s] +
                                 component * r->gradients->stride[s] / 2,
                             sum + half, HALVES, true);
        }
    }
    return energy * r->green_magnitude;
}

void FOR_ISA(tile_forward)(const psa_plan *plan, const struct spectra *spectra,
                           const struct job *job)
{
    const struct cpu_plan *cpu = plan->state;
    const struct rows r = lay_out_rows(plan, job);
    const int pairs = r.is_complex ? 1 : 2; /* in a solve */
    cplx *line = line_buffer(cpu, LINE_BUFFER);
    OMP(omp for nowait)
    for (int64_t first = 0; first < spectra->extent.rows; first += VECTOR) {
        const struct batch batch = batch_at(spectra, first, r.length / HALVES);
        psai_poll(plan->context);
        gather_orbitals(&r, batch);
        for (int solve = 0; solve < spectra->solves; solve++) {
            for (int64_t part = 0; part < pairs; part++)
                form_density(&r, solve * pairs + (int)part, (narrow *)line + part * IM);
            transform_row(cpu, FORWARD, line);
            store_spectrum(spectra, solve, batch, line, cpu->line[0].place);
        }
    }
}

void FOR_ISA(tile_inverse)(const psa_plan *plan, const struct spectra *spectra,
                           const struct job *job)
{
    const struct cpu_plan *cpu = plan->state;
    const struct rows r = lay_out_rows(plan, job);
    cplx *line = line_buffer(cpu, LINE_BUFFER);
    OMP(omp for nowait)
    for (int64_t first = 0; first < spectra->extent.rows; first += VECTOR) {
        const struct batch batch = batch_at(spectra, first, r.length / HALVES);
        psai_poll(plan->context);
        gather_orbitals(&r, batch);
        for (int k = 0; k < 2 * MAX_TILE_SIDE; k++)
            if (r.is_used[k % 2][k / 2])
                memset(r.sum[k % 2][k / 2], 0, (size_t)(r.components * r.pitch) * sizeof(wide));
        for (int solve = 0; solve < spectra->solves; solve++) {
            load_spectrum(spectra, solve, batch, line, cpu->line[0].place);
            transform_row(cpu, INVERSE, line);
            apply_solve(&r, solve, (narrow *)line);
        }
        spectra->partials[first / VECTOR] =
            finish_batch(&r, batch, 0) + (r.components > 1 ? finish_batch(&r, batch, 1) : 0);
    }
}
