/* The x passes of one solve. Two batches of real rows share a line, as its real and imaginary
 * parts, and only 0 <= kx <= length / 2 of each goes to the units. */
#include "routes/cpu/passes/passes.h"

static void gather_line(const struct spectra *spectra, const struct line *x, const struct job *job,
                        int64_t first, cplx *line)
{
    const double *rho = host_pointer(job->source.grid);
    if (job->source.is_complex)
        gather_rows(batch_at(spectra, first, 2 * x->n), rho, (vec *)line, 1);
    for (int64_t half = 0; !job->source.is_complex && half < 2; half++)
        gather_rows(batch_at(spectra, first + half * VECTOR, x->n), rho, (vec *)line + half, 2);
}

/* From Z = A + i B in `a`, to A there and B in `b`. */
static void unpack(const struct line *x, cplx *a, cplx *b)
{
    for (int64_t k = 0; k <= x->length / 2; k++) {
        const cplx z = a[x->place[k]], mirror = a[x->place[k > 0 ? x->length - k : 0]];
        a[x->place[k]] = (cplx){0.5 * (z.x + mirror.x), 0.5 * (z.y - mirror.y)};
        b[x->place[k]] = (cplx){0.5 * (z.y + mirror.y), 0.5 * (mirror.x - z.x)};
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
    const int64_t step = job->source.is_complex ? VECTOR : 2 * VECTOR;
    OMP(omp for nowait)
    for (int64_t first = 0; first < spectra->extent.rows; first += step) {
        gather_line(spectra, x, job, first, line);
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
    double *potential = host_pointer(job->sink.grid);
    const int64_t step = job->source.is_complex ? VECTOR : 2 * VECTOR;
    OMP(omp for nowait)
    for (int64_t first = 0; first < spectra->extent.rows; first += step) {
        load_spectrum(spectra, 0, batch_at(spectra, first, 0), line, x->place);
        if (!job->source.is_complex) {
            load_spectrum(spectra, 0, batch_at(spectra, first + VECTOR, 0), second, x->place);
            pack(x, line, second);
        }
        transform_row(cpu, INVERSE, line);
        if (job->sink.sum != 0) { /* first, since the potential may take the density's place */
            vec sum = {0};
            gather_line(spectra, x, job, first, second);
            for (int64_t i = 0; i < x->n; i++)
                sum += line[i].x * second[i].x + line[i].y * second[i].y;
            spectra->partials[first / step] = vector_sum(sum);
        }
        if (job->source.is_complex)
            scatter_rows(batch_at(spectra, first, 2 * x->n), potential, (vec *)line, 1, false);
        for (int64_t half = 0; !job->source.is_complex && half < 2; half++)
            scatter_rows(batch_at(spectra, first + half * VECTOR, x->n), potential,
                         (vec *)line + half, 2, false);
    }
}

const struct cpu_passes FOR_ISA(passes) = {
    VECTOR,          rows_forward, rows_inverse, FOR_ISA(tile_forward), FOR_ISA(tile_inverse),
    FOR_ISA(columns)};
