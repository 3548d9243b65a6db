/* A host with FFTW plans of its own, on two threads, that exits with our objects still alive. */
#include <fftw3.h>
#include <math.h>
#include <stdio.h>

#include "psolveraccel.h"

enum { N = 22 }; /* a length that we too give to FFTW */

extern int fftw_planner_nthreads(void) __attribute__((weak)); // NOLINT(*-redundant-declaration)

int main(void)
{
    static double rho[N * N * N];
    static fftw_complex line[N];
#ifdef PSA_HAVE_FFTW_THREADS
    fftw_init_threads();
    fftw_plan_with_nthreads(2);
#endif
    const int threads = fftw_planner_nthreads != NULL ? fftw_planner_nthreads() : 0;
    fftw_plan hosts = fftw_plan_dft_1d(N, line, line, FFTW_FORWARD, FFTW_ESTIMATE);
    for (int i = 0; i < N * N * N; i++)
        rho[i] = i % 2 - 0.5;

    psa_context *context = NULL;
    psa_plan *plans[2] = {NULL, NULL};
    psa_green *green = NULL;
    const int64_t n[3] = {N, N, N}, periodic[3] = {1, 1, 1};
    const psa_address grid = (intptr_t)rho;
    if (psa_context_create("cpu", NULL, &context) ||
        psa_plan_create(context, n, periodic, NULL, &plans[0]) ||
        psa_plan_create(context, n, periodic, NULL, &plans[1]) || psa_plan_destroy(plans[0]) ||
        psa_green_create(plans[1], (const double[]){1, 1, 1}, NULL, &green) ||
        psa_solve(plans[1], green, grid, grid, NULL))
        return 1;

    line[0][0] = 3;
    fftw_execute(hosts);
    fftw_destroy_plan(hosts);
    printf("ours %s, the host's %s\n", fabs(rho[1] - 2 / M_PI) < 1e-14 ? "right" : "wrong",
           line[N - 1][0] == 3 &&
                   (fftw_planner_nthreads == NULL || fftw_planner_nthreads() == threads)
               ? "unharmed"
               : "harmed");
    return 0;
}
