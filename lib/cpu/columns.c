/* Passes 2 to 4: y forward; z forward, product and inverse; y inverse. */
#include <string.h>

#include "cpu/cpu.h"
#include "green/green.h"

struct unit {
    const psa_plan *plan;
    const struct solve_job *job;
    cplx *values, *overflow;
    int64_t first_column, columns;
};

void psai_cpu_clear_lines(const struct cpu_plan *cpu, int axis, int64_t from, cplx *lines)
{
    for (int line = 0; line < BATCH; line++)
        memset(lines + line * cpu->pitch[axis] + from, 0,
               (size_t)(cpu->pitch[axis] - from) * sizeof *lines);
}

/* From `count` rows of BATCH columns, `stride` apart, to a line for each column. */
static void gather(cplx *restrict lines, int64_t pitch, const cplx *restrict rows, int64_t stride,
                   int64_t count)
{
    for (int64_t i = 0; i < count; i++)
        for (int c = 0; c < BATCH; c++)
            lines[c * pitch + i] = rows[i * stride + c];
}

static void scatter(const cplx *restrict lines, int64_t pitch, cplx *restrict rows, int64_t stride,
                    int64_t count)
{
    for (int64_t i = 0; i < count; i++)
        for (int c = 0; c < BATCH; c++)
            rows[i * stride + c] = lines[c * pitch + i];
}

static void y_pass(const struct unit *unit, int sense, int64_t z)
{
    const struct cpu_plan *cpu = unit->plan->state;
    const int64_t n = unit->plan->n[1], extra = unit->plan->padded[1] - n, pitch = cpu->pitch[1];
    cplx *in = thread_buffer(cpu, 0), *out = thread_buffer(cpu, 1);
    cplx *plane = unit->values + z * n * BATCH, *overflow = unit->overflow + z * extra * BATCH;
    gather(in, pitch, plane, BATCH, n);
    if (sense == INVERSE)
        gather(in + n, pitch, overflow, BATCH, extra);
    transform(cpu, 1, sense, in, out);
    scatter(out, pitch, plane, BATCH, n);
    if (sense == FORWARD)
        scatter(out + n, pitch, overflow, BATCH, extra);
}

static void multiply(const struct unit *unit, int64_t ky, cplx *lines)
{
    const struct cpu_plan *cpu = unit->plan->state;
    const struct solve_job *job = unit->job;
    const int64_t *padded = unit->plan->padded;
    const int length = (int)padded[2];
    const double *green = host_pointer(job->green->values.address);
    for (int c = 0; c < unit->columns; c++) {
        const int64_t kx = unit->first_column + c;
        const struct green_line at = green_line_at(&job->green->layout, kx, ky);
        cplx *line = lines + c * cpu->pitch[2];
        for (int kz = 0; kz < length; kz++) {
            const double factor = green[green_index(at, kz, length)];
            line[kz] = (cplx){factor * line[kz].re, factor * line[kz].im};
        }
        for (int kz = 0; job->differentiate && kz < length; kz++) {
            const double slope = job->slope[0] * signed_frequency((int)kx, (int)padded[0]) +
                                 job->slope[1] * signed_frequency((int)ky, (int)padded[1]) +
                                 job->slope[2] * signed_frequency(kz, length);
            line[kz] = (cplx){slope * line[kz].im, -slope * line[kz].re};
        }
    }
}

static void z_pass(const struct unit *unit, int64_t ky)
{
    const struct cpu_plan *cpu = unit->plan->state;
    const int64_t ny = unit->plan->n[1], nz = unit->plan->n[2], pitch = cpu->pitch[2];
    cplx *in = thread_buffer(cpu, 0), *spectrum = thread_buffer(cpu, 1),
         *out = thread_buffer(cpu, 2);
    cplx *rows = ky < ny ? unit->values + ky * BATCH : unit->overflow + (ky - ny) * BATCH;
    const int64_t stride = (ky < ny ? ny : unit->plan->padded[1] - ny) * BATCH;
    gather(in, pitch, rows, stride, nz);
    transform(cpu, 2, FORWARD, in, spectrum);
    multiply(unit, ky, spectrum);
    transform(cpu, 2, INVERSE, spectrum, out);
    scatter(out, pitch, rows, stride, nz);
}

/* Does share `part` of `parts`. With more than one, all the team's threads must be here. The zeros
 * of the padding are written once for each pass, since the transforms leave their input alone. */
static void convolve_unit(const struct unit *unit, int64_t part, int64_t parts)
{
    const psa_plan *plan = unit->plan;
    const struct cpu_plan *cpu = plan->state;
    for (int pass = 0; pass < 3; pass++) {
        const int axis = pass == 1 ? 2 : 1;
        const int64_t count = pass == 1 ? plan->padded[1] : plan->n[2];
        psai_cpu_clear_lines(cpu, axis, plan->n[axis], thread_buffer(cpu, 0));
        for (int64_t i = count * part / parts; i < count * (part + 1) / parts; i++) {
            if (pass == 1)
                z_pass(unit, i);
            else
                y_pass(unit, pass == 0 ? FORWARD : INVERSE, i);
        }
        if (parts > 1) {
            OMP(omp barrier)
        }
    }
}

/* The solves of one block of columns come together, since they read the same Green's function. */
static struct unit unit_of(const psa_plan *plan, const struct spectra *spectra,
                           const struct solve_job *job, int64_t index, int overflow)
{
    const int64_t block = index / spectra->solves;
    return (struct unit){plan,
                         job,
                         unit_at(spectra, (int)(index % spectra->solves), block),
                         spectra->overflow + overflow * spectra->overflow_unit,
                         block * BATCH,
                         min64(BATCH, spectra->width - block * BATCH)};
}

static int team_size(void)
{
#ifdef _OPENMP
    return omp_get_num_threads();
#else
    return 1;
#endif
}

void psai_cpu_convolve_columns(const psa_plan *plan, const struct spectra *spectra,
                               const struct solve_job *job)
{
    const struct cpu_plan *cpu = plan->state;
    const int64_t units = spectra->solves * spectra->blocks;
    OMP(omp parallel num_threads(cpu->threads))
    if (spectra->overflow_units == cpu->threads) { /* enough units for a thread each */
        OMP(omp for schedule(dynamic))
        for (int64_t index = 0; index < units; index++) {
            const struct unit unit = unit_of(plan, spectra, job, index, thread_index());
            convolve_unit(&unit, 0, 1);
        }
    } else {
        for (int64_t index = 0; index < units; index++) {
            const struct unit unit = unit_of(plan, spectra, job, index, 0);
            convolve_unit(&unit, thread_index(), team_size());
        }
    }
}
