/* What the passes of one instruction set share. */
#ifndef PSA_ROUTES_CPU_PASSES_PASSES_H
#define PSA_ROUTES_CPU_PASSES_PASSES_H

#include "routes/cpu/passes/vectors.h"

#define line_forward FOR_ISA(line_forward)
#define line_inverse FOR_ISA(line_inverse)
#define gather_rows FOR_ISA(gather_rows)
#define scatter_rows FOR_ISA(scatter_rows)
#define store_spectrum FOR_ISA(store_spectrum)
#define load_spectrum FOR_ISA(load_spectrum)

/* From the line's n points, `stride` apart, to its whole spectrum, which may be in their place. */
void line_forward(const struct cpu_plan *cpu, int axis, const cplx *points, int64_t stride,
                  cplx *spectrum);

/* The way back. It spoils the spectrum. */
void line_inverse(const struct cpu_plan *cpu, int axis, cplx *spectrum, cplx *points,
                  int64_t stride);

/* A batch of up to VECTOR rows of an array, each `length` doubles. */
struct batch {
    int64_t first, count, length;
};

static inline struct batch batch_at(const struct spectra *spectra, int64_t first, int64_t length)
{
    return (struct batch){first, max64(0, min64(VECTOR, spectra->extent.rows - first)), length};
}

/* Between a batch and vectors `step` apart, with a row in each element and 0 in spare ones. */
void gather_rows(struct batch batch, const double *array, vec *to, int64_t step);
void scatter_rows(struct batch batch, double *array, const vec *from, int64_t step, bool adds);

/* Between a batch's spectrum and one solve's units. Frequency k is at place[k]. */
void store_spectrum(const struct spectra *spectra, int solve, struct batch batch, const cplx *line,
                    const int32_t *place);
void load_spectrum(const struct spectra *spectra, int solve, struct batch batch, cplx *line,
                   const int32_t *place);

static inline cplx *unit_at(const struct spectra *spectra, int64_t solve, int64_t block)
{
    return (cplx *)spectra->units + (solve * spectra->blocks + block) * spectra->extent.rows;
}

void FOR_ISA(tile_forward)(const psa_plan *plan, const struct spectra *spectra,
                           const struct job *job);
void FOR_ISA(tile_inverse)(const psa_plan *plan, const struct spectra *spectra,
                           const struct job *job);
void FOR_ISA(columns)(const psa_plan *plan, const struct spectra *spectra, const struct job *job);

#endif
