/* The x passes of a tile of pairs. A thread takes a batch of rows through all the tile's solves, so
 * orbitals and gradients come from memory once, and no two threads write the same element. */
#include "routes/cpu/passes/passes.h"

/* A batch of each orbital that the tile uses, and the sum of f V phi that goes to its gradient. */
struct rows {
    const struct tile *tile;
    const struct gradients *gradients;
    int64_t n, components, pitch; /* the last from one component to the next */
    bool is_complex, is_used[2][MAX_TILE_SIDE];
    vec *orbital[2][MAX_TILE_SIDE], *sum[2][MAX_TILE_SIDE];
};

static struct rows lay_out_rows(const psa_plan *plan, const struct job *job)
{
    const struct cpu_plan *cpu = plan->state;
    const struct tile *tile = job->source.tile;
    struct rows r = {tile, job->sink.gradients, plan->n[0], .is_complex = job->source.is_complex};
    r.components = plan->running.has_spinors ? 2 : 1;
    r.pitch = (r.n * (r.is_complex ? 2 : 1)) | 1;
    const int64_t pitch = r.components * r.pitch;
    vec *next = line_buffer(cpu, LINE_BUFFERS);
    for (int p = 0; p < tile->pair_count; p++) {
        for (int s = 0; s < 2; s++) {
            const int index = tile->pair[p].index[s];
            if (r.is_used[s][index])
                continue;
            r.is_used[s][index] = true;
            r.orbital[s][index] = next;
            r.sum[s][index] = next + pitch;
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
                gather_rows(batch,
                            (const double *)host_pointer(r->tile->orbitals[s]) +
                                k * r->tile->stride[s] + c * r->tile->stride[s] / 2,
                            r->orbital[s][k] + c * r->pitch, 1);
    }
}

/* Pair p's density goes to every second vector of `to`, or to all if it is complex. */
static void form_density(const struct rows *r, int p, vec *to)
{
    const bool is_there = p < r->tile->pair_count;
    const struct tile_pair pair = r->tile->pair[is_there ? p : p - 1];
    const vec *a = r->orbital[PSA_LEFT][pair.index[PSA_LEFT]],
              *b = r->orbital[PSA_RIGHT][pair.index[PSA_RIGHT]];
    const double share = !is_there ? 0 : pair.is_own ? 0.5 : 1;
    const int64_t n = r->n;
    if (!r->is_complex) {
        for (int64_t x = 0; x < n; x++)
            to[2 * x] = share * PAIR_DENSITY_RE(false, a[x], a[x], b[x], b[x]);
        return;
    }
    for (int64_t x = 0; x < 2 * n; x += 2) {
        to[x] = share * PAIR_DENSITY_RE(true, a[x], a[x + 1], b[x], b[x + 1]);
        to[x + 1] = share * PAIR_DENSITY_IM(a[x], a[x + 1], b[x], b[x + 1]);
    }
    for (int64_t x = 0, at = r->pitch; r->components > 1 && x < 2 * n; x += 2, at += 2) {
        to[x] += share * PAIR_DENSITY_RE(true, a[at], a[at + 1], b[at], b[at + 1]);
        to[x + 1] += share * PAIR_DENSITY_IM(a[at], a[at + 1], b[at], b[at + 1]);
    }
}

static void apply_potential(const struct rows *r, int p, int64_t component, const vec *v)
{
    const int i = r->tile->pair[p].index[PSA_LEFT], j = r->tile->pair[p].index[PSA_RIGHT];
    const int64_t at = component * r->pitch;
    const vec *a = r->orbital[PSA_LEFT][i] + at, *b = r->orbital[PSA_RIGHT][j] + at;
    vec *to_a = r->sum[PSA_LEFT][i] + at, *to_b = r->sum[PSA_RIGHT][j] + at;
    const double fa = r->gradients->occupation[PSA_LEFT][i],
                 fb = r->gradients->occupation[PSA_RIGHT][j];
    const int64_t n = r->n;
    if (!r->is_complex) {
        for (int64_t x = 0; x < n; x++) {
            const vec potential = v[2 * x];
            to_a[x] += fb * potential * b[x];
            to_b[x] += fa * potential * a[x];
        }
        return;
    }
    for (int64_t x = 0; x < 2 * n; x += 2) {
        const vec re = v[x], im = v[x + 1];
        to_a[x] += fb * (re * b[x] - im * b[x + 1]);
        to_a[x + 1] += fb * (re * b[x + 1] + im * b[x]);
        to_b[x] += fa * (re * a[x] + im * a[x + 1]);
        to_b[x + 1] += fa * (re * a[x + 1] - im * a[x]);
    }
}

/* Adds the sums to the gradients, and returns the batch's energy. */
static double finish_batch(const struct rows *r, struct batch batch, int64_t component)
{
    double energy = 0;
    for (int s = 0; s < 2; s++) {
        for (int k = 0; k < MAX_TILE_SIDE; k++) {
            if (!r->is_used[s][k])
                continue;
            vec overlap = {0}, *sum = r->sum[s][k] + component * r->pitch;
            const vec *orbital = r->orbital[s][k] + component * r->pitch;
            const double factor = r->gradients->factor;
            for (int64_t x = 0; x < batch.length; x++) {
                overlap += orbital[x] * sum[x];
                sum[x] *= factor;
            }
            energy += s == PSA_LEFT ? r->gradients->occupation[s][k] * vector_sum(overlap) : 0;
            if (r->gradients->start[s] != 0)
                scatter_rows(batch,
                             (double *)host_pointer(r->gradients->start[s]) +
                                 k * r->gradients->stride[s] +
                                 component * r->gradients->stride[s] / 2,
                             sum, 1, true);
        }
    }
    return energy;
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
        const struct batch batch = batch_at(spectra, first, r.n * 2 / pairs);
        gather_orbitals(&r, batch);
        for (int solve = 0; solve < spectra->solves; solve++) {
            for (int half = 0; half < pairs; half++)
                form_density(&r, solve * pairs + half, (vec *)line + half);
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
    const int pairs = r.is_complex ? 1 : 2;
    cplx *line = line_buffer(cpu, LINE_BUFFER);
    OMP(omp for nowait)
    for (int64_t first = 0; first < spectra->extent.rows; first += VECTOR) {
        const struct batch batch = batch_at(spectra, first, r.n * 2 / pairs);
        gather_orbitals(&r, batch);
        for (int k = 0; k < 2 * MAX_TILE_SIDE; k++)
            if (r.is_used[k % 2][k / 2])
                memset(r.sum[k % 2][k / 2], 0, (size_t)(r.components * r.pitch) * sizeof(vec));
        for (int solve = 0; solve < spectra->solves; solve++) {
            load_spectrum(spectra, solve, batch, line, cpu->line[0].place);
            transform_row(cpu, INVERSE, line);
            for (int half = 0; half < pairs && solve * pairs + half < r.tile->pair_count; half++)
                for (int64_t c = 0; c < r.components; c++)
                    apply_potential(&r, solve * pairs + half, c, (vec *)line + half);
        }
        spectra->partials[first / VECTOR] =
            finish_batch(&r, batch, 0) + (r.components > 1 ? finish_batch(&r, batch, 1) : 0);
    }
}
