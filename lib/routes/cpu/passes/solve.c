/* The x passes of one solve. Two batches of real rows share a line, as its real and imaginary
 * parts, and only 0 <= kx <= length / 2 of each goes to the units. */
#include "routes/cpu/passes/passes.h"

/* A line in double precision is [point][real or imaginary][half], as a narrow one is. Each of its
 * runs is the rows of one half, or one part of them. */
struct run {
    struct batch rows;
    int64_t start, step;
};

static int run_count(const struct job *job)
{
    return job->source.is_complex ? HALVES : 2 * HALVES;
}

static struct run run_of(const struct spectra *spectra, const struct job *job, int64_t n,
                         int64_t first, int64_t index)
{
    const struct batch batch =
        batch_at(spectra, first + index / HALVES * VECTOR, job->source.is_complex ? 2 * n : n);
    return (struct run){half_of(batch, index % HALVES), index, run_count(job)};
}

static void gather_line(const struct spectra *spectra, const struct job *job, int64_t n,
                        int64_t first, wide *line)
{
    for (int index = 0; index < run_count(job); index++) {
        const struct run run = run_of(spectra, job, n, first, index);
        gather_rows(run.rows, host_pointer(job->source.grid), line + run.start, run.step);
    }
}

/* Where the line is while it is wide; there are two. A tile's buffers are free. */
static wide *wide_line(const struct cpu_plan *cpu, int which)
{
    return SINGLE ? (wide *)((char *)line_buffer(cpu, LINE_BUFFERS) + which * cpu->row_bytes)
                  : line_buffer(cpu, which);
}

/* From Z = A + i B in `a`, to A there and B in `b`. */
static void unpack(const struct line *x, cplx *a, cplx *b)
{
    for (int64_t k = 0; k <= x->length / 2; k++) {
        const cplx z = a[x->place[k]], mirror = a[x->place[k > 0 ? x->length - k : 0]];
        a[x->place[k]] = (cplx){0.5F * (z.x + mirror.x), 0.5F * (z.y - mirror.y)};
        b[x->place[k]] = (cplx){0.5F * (z.y + mirror.y), 0.5F * (mirror.x - z.x)};
    }
}

static void pack(const struct line *x, cplx *a, const cplx *b)
{
    for (int64_t k = 0; k <= x->length / 2; k++) {
        const cplx p = a[x->place[k]], q = b[x->place[k]];
        a[x->place[k > 0 ? x->length - k : 0]] = (cplx){p.x + q.y, q.x - p.y};
        a[x->place[k]] = (cplx){p.x - q.y, q.x + p.y};
    }
}

static void rows_forward(const psa_plan *plan, const struct spectra *spectra, const struct job *job)
{
    const struct cpu_plan *cpu = plan->state;
    const struct line *x = &cpu->line[0];
    cplx *line = line_buffer(cpu, LINE_BUFFER), *second = line_buffer(cpu, OTHER_LINE_BUFFER);
    wide *rho = wide_line(cpu, LINE_BUFFER);
    const int64_t step = job->source.is_complex ? VECTOR : 2 * VECTOR;
    OMP(omp for nowait)
    for (int64_t first = 0; first < spectra->extent.rows; first += step) {
        gather_line(spectra, job, x->n, first, rho);
        if (SINGLE) {
            const double scale = one_over(magnitude_at(plan, 0));
            for (int64_t i = 0; i < x->n * 2 * HALVES; i++)
                ((narrow *)line)[i] = narrowed(rho[i] * scale);
        }
        transform_row(cpu, FORWARD, line);
        if (!job->source.is_complex) {
            unpack(x, line, second);
            store_spectrum(spectra, 0, batch_at(spectra, first + VECTOR, 0), second, x->place);
        }
        store_spectrum(spectra, 0, batch_at(spectra, first, 0), line, x->place);
    }
}

static void rows_inverse(const psa_plan *plan, const struct spectra *spectra, const struct job *job)
{
    const struct cpu_plan *cpu = plan->state;
    const struct line *x = &cpu->line[0];
    cplx *line = line_buffer(cpu, LINE_BUFFER), *second = line_buffer(cpu, OTHER_LINE_BUFFER);
    wide *potential = wide_line(cpu, LINE_BUFFER), *rho = wide_line(cpu, OTHER_LINE_BUFFER);
    const int64_t step = job->source.is_complex ? VECTOR : 2 * VECTOR;
    OMP(omp for nowait)
    for (int64_t first = 0; first < spectra->extent.rows; first += step) {
        load_spectrum(spectra, 0, batch_at(spectra, first, 0), line, x->place);
        if (!job->source.is_complex) {
            load_spectrum(spectra, 0, batch_at(spectra, first + VECTOR, 0), second, x->place);
            pack(x, line, second);
        }
        transform_row(cpu, INVERSE, line);
        if (SINGLE) {
            const double scale = magnitude_at(plan, 0) * multiplier_magnitude(job);
            for (int64_t i = 0; i < x->n * 2 * HALVES; i++)
                potential[i] = widened(((const narrow *)line)[i]) * scale;
        }
        if (job->sink.sum != 0) { /* first, since the potential may take the density's place */
            wide sum = {0};
            gather_line(spectra, job, x->n, first, rho);
            for (int64_t i = 0; i < x->n * 2 * HALVES; i += 2)
                sum += potential[i] * rho[i] + potential[i + 1] * rho[i + 1];
            spectra->partials[first / step] = vector_sum(sum);
        }
        for (int index = 0; index < run_count(job); index++) {
            const struct run run = run_of(spectra, job, x->n, first, index);
            scatter_rows(run.rows, host_pointer(job->sink.grid), potential + run.start, run.step,
                         false);
        }
    }
}

const struct cpu_passes FOR_ISA(passes) = {
    VECTOR,           sizeof(cplx),          rows_forward,
    rows_inverse,     FOR_ISA(tile_forward), FOR_ISA(tile_inverse),
    FOR_ISA(columns), FOR_ISA(whole_pairs)};
