/* What the passes of one instruction set share. */
#ifndef PSA_ROUTES_CPU_PASSES_PASSES_H
#define PSA_ROUTES_CPU_PASSES_PASSES_H

#include "routes/cpu/passes/vectors.h"

#define transform_lines FOR_ISA(transform_lines)
#define prime_stage FOR_ISA(prime_stage)
#define gather_rows FOR_ISA(gather_rows)
#define scatter_rows FOR_ISA(scatter_rows)
#define store_spectrum FOR_ISA(store_spectrum)
#define load_spectrum FOR_ISA(load_spectrum)

/* Lines a step apart, each with n points `stride` apart, and with a whole spectrum. */
struct lines {
    cplx *points, *spectrum;
    int64_t stride, count, points_step, spectrum_step;
};

/* The inverse spoils the spectrum. */
void transform_lines(const struct cpu_plan *cpu, int axis, int sense, const struct lines *lines);

/* Stage s of a line, if its radix is above MAX_CPU_RADIX. */
void prime_stage(const struct line *axis, int s, int sense, const struct lines *lines);

static inline void transform_row(const struct cpu_plan *cpu, int sense, cplx *in_place)
{
    transform_lines(cpu, 0, sense, &(struct lines){in_place, in_place, .stride = 1, .count = 1});
}

/* A batch of up to VECTOR rows of an array, each `length` doubles. */
struct batch {
    int64_t first, count, length;
};

static inline struct batch batch_at(const struct spectra *spectra, int64_t first, int64_t length)
{
    return (struct batch){first, max64(0, min64(VECTOR, spectra->extent.rows - first)), length};
}

static inline struct batch half_of(struct batch batch, int64_t half)
{
    return (struct batch){batch.first + half * DOUBLES,
                          max64(0, min64(DOUBLES, batch.count - half * DOUBLES)), batch.length};
}

/* Between such a half and vectors `step` apart, with a row in each element and 0 in spare ones. */
void gather_rows(struct batch batch, const double *array, wide *to, int64_t step);
void scatter_rows(struct batch batch, double *array, const wide *from, int64_t step, bool adds);

/* Of the plan's grid or orbital `index`. */
static inline double magnitude_at(const psa_plan *plan, int64_t index)
{
    return SINGLE ? ((const double *)host_pointer(plan->magnitudes.address))[index] : 1;
}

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
void FOR_ISA(whole_pairs)(const psa_plan *plan, const struct spectra *spectra,
                          const struct job *job);

#endif
