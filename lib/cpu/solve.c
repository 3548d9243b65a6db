/* The x passes of one solve. Two real rows share a line, as its real and imaginary parts. */
#include <string.h>

#include "cpu/cpu.h"

struct solve {
    const psa_plan *plan;
    const struct cpu_plan *cpu;
    struct spectra spectra;
    const double *rho;
    double *potential;
};

static void real_forward(const struct solve *s, int64_t first, int count)
{
    const int64_t n = s->plan->n[0], length = s->plan->padded[0], pitch = s->cpu->pitch[0];
    cplx *lines = thread_buffer(s->cpu, 0), *spectrum = thread_buffer(s->cpu, 1);
    for (int row = 0; row < count; row += 2) {
        const double *rho = s->rho + (first + row) * n;
        for (int64_t x = 0; x < n; x++)
            lines[row / 2 * pitch + x] = (cplx){rho[x], row + 1 < count ? rho[n + x] : 0};
    }
    transform(s->cpu, 0, FORWARD, lines, spectrum);
    for (int64_t block = 0; block < s->spectra.blocks; block++) {
        for (int row = 0; row < count; row += 2) {
            const cplx *line = spectrum + row / 2 * pitch;
            cplx *to = unit_at(&s->spectra, 0, block) + (first + row) * BATCH;
            for (int64_t c = 0, k = block * BATCH; c < BATCH; c++, k++) {
                const bool is_kept = k < s->spectra.width;
                const cplx a = is_kept ? line[k] : (cplx){0, 0};
                const cplx b = is_kept && k > 0 ? line[length - k] : a;
                to[c] = (cplx){0.5 * (a.re + b.re), 0.5 * (a.im - b.im)};
                if (row + 1 < count)
                    to[BATCH + c] = (cplx){0.5 * (a.im + b.im), 0.5 * (b.re - a.re)};
            }
        }
    }
}

static double real_inverse(const struct solve *s, int64_t first, int count)
{
    const int64_t n = s->plan->n[0], length = s->plan->padded[0], pitch = s->cpu->pitch[0];
    cplx *lines = thread_buffer(s->cpu, 0), *spectrum = thread_buffer(s->cpu, 1);
    for (int64_t block = 0; block < s->spectra.blocks; block++) {
        for (int row = 0; row < count; row += 2) {
            cplx *line = spectrum + row / 2 * pitch;
            const cplx *from = unit_at(&s->spectra, 0, block) + (first + row) * BATCH;
            for (int64_t c = 0, k = block * BATCH; c < BATCH && k < s->spectra.width; c++, k++) {
                const cplx a = from[c], b = row + 1 < count ? from[BATCH + c] : (cplx){0, 0};
                line[k > 0 ? length - k : 0] = (cplx){a.re + b.im, b.re - a.im};
                line[k] = (cplx){a.re - b.im, b.re + a.im};
            }
        }
    }
    transform(s->cpu, 0, INVERSE, spectrum, lines);
    double sum = 0;
    for (int row = 0; row < count; row++) {
        const double *part = (const double *)(lines + row / 2 * pitch) + row % 2;
        const double *rho = s->rho + (first + row) * n;
        double *potential = s->potential + (first + row) * n;
        OMP(omp simd reduction(+ : sum))
        for (int64_t x = 0; x < n; x++) {
            sum += rho[x] * part[2 * x];
            potential[x] = part[2 * x];
        }
    }
    return sum;
}

static void complex_forward(const struct solve *s, int64_t first, int count)
{
    const int64_t n = s->plan->n[0];
    cplx *lines = thread_buffer(s->cpu, 0);
    for (int row = 0; row < count; row++)
        memcpy(lines + row * s->cpu->pitch[0], s->rho + 2 * (first + row) * n,
               (size_t)n * sizeof *lines);
    psai_cpu_rows_forward(s->plan, &s->spectra, 0, first, count, lines);
}

static double complex_inverse(const struct solve *s, int64_t first, int count)
{
    const int64_t size = 2 * s->plan->n[0];
    cplx *lines = thread_buffer(s->cpu, 0);
    psai_cpu_rows_inverse(s->plan, &s->spectra, 0, first, count, lines);
    double sum = 0;
    for (int row = 0; row < count; row++) {
        const double *line = (const double *)(lines + row * s->cpu->pitch[0]);
        for (int64_t i = 0, at = (first + row) * size; i < size; i++, at++) {
            sum += s->rho[at] * line[i];
            s->potential[at] = line[i];
        }
    }
    return sum;
}

int psai_cpu_solve(psa_plan *plan, const struct solve_job *job)
{
    const struct cpu_plan *cpu = plan->state;
    struct solve s = {plan, cpu, .rho = host_pointer(job->rho),
                      .potential = host_pointer(job->potential)};
    PSA_TRY(psai_cpu_spectra(plan, !job->is_complex, 1, &s.spectra));
    const int64_t rows = plan->n[1] * plan->n[2], step = job->is_complex ? BATCH : 2 * BATCH;

    OMP(omp parallel num_threads(cpu->threads))
    {
        psai_cpu_clear_lines(cpu, 0, 0, thread_buffer(cpu, 0));
        OMP(omp for)
        for (int64_t first = 0; first < rows; first += step)
            (job->is_complex ? complex_forward : real_forward)(&s, first,
                                                               (int)min64(step, rows - first));
    }
    psai_cpu_convolve_columns(plan, &s.spectra, job);
    OMP(omp parallel for num_threads(cpu->threads))
    for (int64_t first = 0; first < rows; first += step)
        s.spectra.partials[first / step] = (job->is_complex ? complex_inverse : real_inverse)(
            &s, first, (int)min64(step, rows - first));

    if (job->sum != 0)
        *(double *)host_pointer(job->sum) = psai_cpu_sum(s.spectra.partials, ceil_div(rows, step));
    return PSA_OK;
}
