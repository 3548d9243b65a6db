/* The x passes of one solve. Two batches of real rows share a line, as its real and imaginary
 * parts, and only 0 <= kx <= length / 2 of each goes to the units. */
#include "cpu/passes/passes.h"

static void gather_line(const struct spectra *spectra, const struct line *x,
                        const struct solve_job *job, int64_t first, cvec *line)
{
    const double *rho = host_pointer(job->rho);
    if (job->is_complex)
        gather_rows(batch_at(spectra, first, 2 * x->n), rho, (vec *)line, 1);
    for (int64_t part = 0; !job->is_complex && part < 2; part++)
        gather_rows(batch_at(spectra, first + part * LANES, x->n), rho, (vec *)line + part, 2);
}

/* From Z = A + i B in `a`, to A there and B in `b`. */
static void unpack(const struct line *x, cvec *a, cvec *b)
{
    for (int64_t k = 0; k <= x->length / 2; k++) {
        const cvec z = a[x->place[k]], mirror = a[x->place[k > 0 ? x->length - k : 0]];
        a[x->place[k]] = (cvec){0.5 * (z.re + mirror.re), 0.5 * (z.im - mirror.im)};
        b[x->place[k]] = (cvec){0.5 * (z.im + mirror.im), 0.5 * (mirror.re - z.re)};
    }
}

static void pack(const struct line *x, cvec *a, const cvec *b)
{
    for (int64_t k = 0; k <= x->length / 2; k++) {
        const cvec p = a[x->place[k]], q = b[x->place[k]];
        a[x->place[k > 0 ? x->length - k : 0]] = (cvec){p.re + q.im, q.re - p.im};
        a[x->place[k]] = (cvec){p.re - q.im, q.re + p.im};
    }
}

static void rows_forward(const psa_plan *plan, const struct spectra *spectra,
                         const struct solve_job *job)
{
    const struct cpu_plan *cpu = plan->state;
    const struct line *x = &cpu->line[0];
    cvec *line = line_buffer(cpu, LINE_BUFFER), *second = line_buffer(cpu, OTHER_LINE_BUFFER);
    const int64_t step = job->is_complex ? LANES : 2 * LANES;
    OMP(omp for nowait)
    for (int64_t first = 0; first < spectra->extent.rows; first += step) {
        gather_line(spectra, x, job, first, line);
        line_forward(cpu, 0, line, 1, line);
        if (!job->is_complex) {
            unpack(x, line, second);
            store_spectrum(spectra, 0, batch_at(spectra, first + LANES, 0), second, x->place);
        }
        store_spectrum(spectra, 0, batch_at(spectra, first, 0), line, x->place);
    }
}

static void rows_inverse(const psa_plan *plan, const struct spectra *spectra,
                         const struct solve_job *job)
{
    const struct cpu_plan *cpu = plan->state;
    const struct line *x = &cpu->line[0];
    cvec *line = line_buffer(cpu, LINE_BUFFER), *second = line_buffer(cpu, OTHER_LINE_BUFFER);
    double *potential = host_pointer(job->potential);
    const int64_t step = job->is_complex ? LANES : 2 * LANES;
    OMP(omp for nowait)
    for (int64_t first = 0; first < spectra->extent.rows; first += step) {
        load_spectrum(spectra, 0, batch_at(spectra, first, 0), line, x->place);
        if (!job->is_complex) {
            load_spectrum(spectra, 0, batch_at(spectra, first + LANES, 0), second, x->place);
            pack(x, line, second);
        }
        line_inverse(cpu, 0, line, line, 1);
        if (job->sum != 0) { /* first, since the potential may take the density's place */
            vec sum = {0};
            gather_line(spectra, x, job, first, second);
            for (int64_t i = 0; i < x->n; i++)
                sum += line[i].re * second[i].re + line[i].im * second[i].im;
            spectra->partials[first / step] = lane_sum(sum);
        }
        if (job->is_complex)
            scatter_rows(batch_at(spectra, first, 2 * x->n), potential, (vec *)line, 1, false);
        for (int64_t part = 0; !job->is_complex && part < 2; part++)
            scatter_rows(batch_at(spectra, first + part * LANES, x->n), potential,
                         (vec *)line + part, 2, false);
    }
}

const struct cpu_passes FOR_ISA(passes) = {
    LANES,           rows_forward, rows_inverse, FOR_ISA(tile_forward), FOR_ISA(tile_inverse),
    FOR_ISA(columns)};
