/* The CPU backend: the five passes of the GPU, on batches of lines that stay in cache.
 *
 * Between the x passes a solve is held as units of BATCH adjacent kx columns, each laid out as
 * [z][y][column]. The y and z passes finish one unit before they start the next. */
#ifndef PSA_CPU_CPU_H
#define PSA_CPU_CPU_H

#include <fftw3.h>

#include "core/plan.h"

#ifdef _OPENMP
#include <omp.h>
#define OMP(directive) _Pragma(#directive)
#else
#define OMP(directive)
#endif

enum { BATCH = 8 };
enum { FORWARD, INVERSE };

typedef struct {
    double re, im;
} cplx;

struct cpu_plan {
    fftw_plan transform[3][2]; /* BATCH lines, `pitch` apart, from one buffer to another */
    int64_t pitch[3];
    int threads;
    int64_t buffer_size;
    cplx *buffers; /* BUFFERS for each thread */

    struct tile_shape shape; /* of the exchange that is running */
    double energy;
};

enum { BUFFERS = 3 };

/* Where the solves in flight lie in the work space. */
struct spectra {
    int64_t width;  /* the kx columns that are kept */
    int64_t blocks; /* units in a solve */
    int64_t unit, overflow_unit;
    int solves, overflow_units;
    cplx *units;
    cplx *overflow;   /* the rows ky >= ny of the units being worked on */
    double *partials; /* a sum for each batch of rows */
    int64_t bytes;
};

static inline int thread_index(void)
{
#ifdef _OPENMP
    return omp_get_thread_num();
#else
    return 0;
#endif
}

static inline cplx *thread_buffer(const struct cpu_plan *cpu, int which)
{
    return cpu->buffers + (int64_t)(thread_index() * BUFFERS + which) * cpu->buffer_size;
}

static inline void transform(const struct cpu_plan *cpu, int axis, int sense, cplx *in, cplx *out)
{
    fftw_execute_dft(cpu->transform[axis][sense], (fftw_complex *)in, (fftw_complex *)out);
}

static inline cplx *unit_at(const struct spectra *spectra, int solve, int64_t block)
{
    return spectra->units + (solve * spectra->blocks + block) * spectra->unit;
}

int psai_cpu_plan_choose(psa_plan *plan);
int psai_cpu_plan_prepare(psa_plan *plan);
void psai_cpu_plan_free(psa_plan *plan);
int psai_cpu_spectra(psa_plan *plan, bool is_half, int solves, struct spectra *spectra);
int psai_cpu_exchange_begin(psa_plan *plan, struct tile_shape *shape);

/* Passes 2 to 4. Of the job, only the Green's function and the derivative matter. */
void psai_cpu_convolve_columns(const psa_plan *plan, const struct spectra *spectra,
                               const struct solve_job *job);

/* Passes 1 and 5 for `count` complex rows from `first`, which lie as the lines of `lines`. */
void psai_cpu_rows_forward(const psa_plan *plan, const struct spectra *spectra, int solve,
                           int64_t first, int count, cplx *lines);
void psai_cpu_rows_inverse(const psa_plan *plan, const struct spectra *spectra, int solve,
                           int64_t first, int count, cplx *lines);

/* Zeroes each line of a batch from element `from` on. */
void psai_cpu_clear_lines(const struct cpu_plan *cpu, int axis, int64_t from, cplx *lines);

double psai_cpu_sum(const double *values, int64_t count);

int psai_cpu_solve(psa_plan *plan, const struct solve_job *job);
int psai_cpu_exchange_tile(psa_plan *plan, const psa_green *green, const struct tile *tile);
int psai_cpu_exchange_end(psa_plan *plan, psa_address sum);

int psai_cpu_pointwise(psa_context *context, const struct pointwise_job *job);
int psai_cpu_grid_op(psa_context *context, const struct grid_job *job);
int psai_cpu_green_fill(psa_context *context, const struct green_recipe *recipe, psa_address tables,
                        psa_address values);

#endif
