/* What the passes of one instruction set share. */
#ifndef PSA_CPU_PASSES_PASSES_H
#define PSA_CPU_PASSES_PASSES_H

#include "cpu/passes/vectors.h"

#define line_forward FOR_ISA(line_forward)
#define line_inverse FOR_ISA(line_inverse)
#define gather_rows FOR_ISA(gather_rows)
#define scatter_rows FOR_ISA(scatter_rows)
#define store_spectrum FOR_ISA(store_spectrum)
#define load_spectrum FOR_ISA(load_spectrum)

/* From the line's n points, `stride` apart, to its whole spectrum, which may be in their place. */
void line_forward(const struct cpu_plan *cpu, int axis, const cvec *points, int64_t stride,
                  cvec *spectrum);

/* The way back. It spoils the spectrum. */
void line_inverse(const struct cpu_plan *cpu, int axis, cvec *spectrum, cvec *points,
                  int64_t stride);

/* A batch of up to LANES rows of an array, each `length` doubles. */
struct batch {
    int64_t first, count, length;
};

static inline struct batch batch_at(const struct spectra *spectra, int64_t first, int64_t length)
{
    return (struct batch){first, max64(0, min64(LANES, spectra->extent.rows - first)), length};
}

/* Between a batch and vectors `step` apart, with a row in each lane and 0 in spare lanes. */
void gather_rows(struct batch batch, const double *array, vec *to, int64_t step);
void scatter_rows(struct batch batch, double *array, const vec *from, int64_t step, bool adds);

/* Between a batch's spectrum and one solve's units. Frequency k is at place[k]. */
void store_spectrum(const struct spectra *spectra, int solve, struct batch batch, const cvec *line,
                    const int32_t *place);
void load_spectrum(const struct spectra *spectra, int solve, struct batch batch, cvec *line,
                   const int32_t *place);

static inline cvec *unit_at(const struct spectra *spectra, int64_t solve, int64_t block)
{
    return (cvec *)spectra->units + (solve * spectra->blocks + block) * spectra->extent.rows;
}

void FOR_ISA(tile_forward)(const psa_plan *plan, const struct spectra *spectra,
                           const struct tile *tile);
void FOR_ISA(tile_inverse)(const psa_plan *plan, const struct spectra *spectra,
                           const struct tile *tile);
void FOR_ISA(columns)(const psa_plan *plan, const struct spectra *spectra,
                      const struct solve_job *job);

#endif
