/* Passes 1 and 5 on complex rows, between a batch of lines and the units. */
#include <string.h>

#include "cpu/cpu.h"

void psai_cpu_rows_forward(const psa_plan *plan, const struct spectra *spectra, int solve,
                           int64_t first, int count, cplx *lines)
{
    const struct cpu_plan *cpu = plan->state;
    cplx *spectrum = thread_buffer(cpu, 1);
    transform(cpu, 0, FORWARD, lines, spectrum);
    for (int64_t block = 0; block < spectra->blocks; block++) {
        const int64_t columns = min64(BATCH, spectra->width - block * BATCH);
        cplx *to = unit_at(spectra, solve, block) + first * BATCH;
        for (int line = 0; line < count; line++, to += BATCH) {
            const cplx *from = spectrum + line * cpu->pitch[0] + block * BATCH;
            if (columns == BATCH)
                memcpy(to, from, BATCH * sizeof *to);
            else
                for (int c = 0; c < BATCH; c++)
                    to[c] = c < columns ? from[c] : (cplx){0, 0};
        }
    }
}

void psai_cpu_rows_inverse(const psa_plan *plan, const struct spectra *spectra, int solve,
                           int64_t first, int count, cplx *lines)
{
    const struct cpu_plan *cpu = plan->state;
    cplx *spectrum = thread_buffer(cpu, 1);
    for (int64_t block = 0; block < spectra->blocks; block++) {
        const int64_t columns = min64(BATCH, spectra->width - block * BATCH);
        const cplx *from = unit_at(spectra, solve, block) + first * BATCH;
        for (int line = 0; line < count; line++, from += BATCH) {
            cplx *to = spectrum + line * cpu->pitch[0] + block * BATCH;
            if (columns == BATCH)
                memcpy(to, from, BATCH * sizeof *to);
            else
                memcpy(to, from, (size_t)columns * sizeof *to);
        }
    }
    transform(cpu, 0, INVERSE, spectrum, lines);
}
