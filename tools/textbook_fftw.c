/* The baseline on the CPU: FFTW with measured plans, on as many threads as the library has. */
#include "textbook.h"

#if PSA_HAVE_FFTW
#include <fftw3.h>
#include <stdlib.h>
#include <string.h>

#ifdef _OPENMP
#include <omp.h>
#define OMP(directive) _Pragma(#directive)
#else
#define OMP(directive)
#endif

struct state {
    struct textbook_job job;
    int threads;
    int64_t points, spectrum_size;
    double *phi, *gradients, *rho, *potential;
    fftw_complex *spectrum;
    fftw_plan forward, inverse;
};

static void *aligned_doubles(int64_t count)
{
    double *memory = fftw_alloc_real((size_t)count);
    if (memory == NULL)
        die(EXIT_FAILURE, "out of host memory for the textbook method");
    return memory;
}

static int threads_for(psa_context *context)
{
#ifdef _OPENMP
    return context_int(context, "host_addresses") ? (int)context_int(context, "threads")
                                                  : omp_get_max_threads();
#else
    return (int)context_int(context, "threads");
#endif
}

static void *open_fftw(const struct textbook_job *job)
{
    struct state *s = must_allocate(1, sizeof *s);
    const int64_t *length = job->padded, padded_points = length[0] * length[1] * length[2];
    *s = (struct state){*job, threads_for(job->context), job->n[0] * job->n[1] * job->n[2],
                        .spectrum_size = (length[0] / 2 + 1) * length[1] * length[2]};
    s->phi = aligned_doubles(job->orbitals * s->points);
    s->gradients = aligned_doubles(job->orbitals * s->points);
    s->rho = aligned_doubles(padded_points);
    s->potential = aligned_doubles(padded_points);
    s->spectrum = aligned_doubles(2 * s->spectrum_size);
    must(psa_memory_download(job->context, s->phi, job->phi, 8 * job->orbitals * s->points));
    must(psa_memory_download(job->context, s->gradients, job->gradients,
                             8 * job->orbitals * s->points));

#ifdef PSA_HAVE_FFTW_THREADS
    fftw_plan_with_nthreads(s->threads);
#else
    if (s->threads > 1)
        die(EXIT_FAILURE, "this FFTW has no OpenMP library, so the textbook method would have one "
                          "thread: give --options threads=1 or --no-baseline");
#endif
    const int nx = (int)length[0], ny = (int)length[1], nz = (int)length[2];
    s->forward = fftw_plan_dft_r2c_3d(nz, ny, nx, s->rho, s->spectrum, FFTW_MEASURE);
    s->inverse = fftw_plan_dft_c2r_3d(nz, ny, nx, s->spectrum, s->potential, FFTW_MEASURE);
    memset(s->rho, 0, (size_t)padded_points * sizeof *s->rho);
    return s;
}

static double run_pair(const struct state *s, int64_t i, int64_t j)
{
    const int64_t nx = s->job.n[0], ny = s->job.n[1], rows = ny * s->job.n[2];
    const int64_t *length = s->job.padded;
    const double *a = s->phi + i * s->points, *b = s->phi + j * s->points;
    double *ga = s->gradients + i * s->points, *gb = s->gradients + j * s->points, energy = 0;

    OMP(omp parallel for num_threads(s->threads))
    for (int64_t row = 0; row < rows; row++) {
        double *rho = s->rho + length[0] * (row % ny + length[1] * (row / ny));
        OMP(omp simd)
        for (int64_t x = 0; x < nx; x++)
            rho[x] = a[row * nx + x] * b[row * nx + x];
    }
    fftw_execute(s->forward);
    OMP(omp parallel for num_threads(s->threads))
    for (int64_t k = 0; k < s->spectrum_size; k++) {
        s->spectrum[k][0] *= s->job.green[k];
        s->spectrum[k][1] *= s->job.green[k];
    }
    fftw_execute(s->inverse);
    OMP(omp parallel for num_threads(s->threads) reduction(+ : energy))
    for (int64_t row = 0; row < rows; row++) {
        const double *v = s->potential + length[0] * (row % ny + length[1] * (row / ny));
        double sum = 0;
        OMP(omp simd reduction(+ : sum))
        for (int64_t x = 0; x < nx; x++) {
            const int64_t p = row * nx + x;
            sum += a[p] * b[p] * v[x];
            ga[p] += v[x] * b[p];
            gb[p] += (i != j) * v[x] * a[p];
        }
        energy += sum;
    }
    return i != j ? 2 * energy : energy;
}

static double run_fftw(void *state)
{
    const struct state *s = state;
    double energy = 0;
    for (int64_t i = 0; i < s->job.orbitals; i++)
        for (int64_t j = i; j < s->job.orbitals; j++)
            energy += run_pair(s, i, j);
    return energy;
}

static void close_fftw(void *state)
{
    struct state *s = state;
    must(psa_memory_upload(s->job.context, s->job.gradients, s->gradients,
                           8 * s->job.orbitals * s->points));
    fftw_destroy_plan(s->forward);
    fftw_destroy_plan(s->inverse);
    void *arrays[] = {s->phi, s->gradients, s->rho, s->potential, s->spectrum};
    for (int a = 0; a < COUNT_OF(arrays); a++)
        fftw_free(arrays[a]);
    free(s);
}

const struct textbook *fftw_textbook(void)
{
    static const struct textbook textbook = {"FFTW", open_fftw, run_fftw, close_fftw};
#ifdef PSA_HAVE_FFTW_THREADS
    fftw_init_threads(); /* before any plan is made, the library's too */
#endif
    return &textbook;
}
#else
const struct textbook *fftw_textbook(void)
{
    return NULL;
}
#endif
