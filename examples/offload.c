/* A host that keeps its arrays on the GPU itself, with OpenACC or with OpenMP target, and hands the
 * library their device addresses. With OpenACC it shares its queue too, so nothing waits between
 * its loops and the solve. Where the compiler offloads nothing, the CPU backend does the same. */
#include <math.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>

#ifdef _OPENACC
#include <openacc.h>
#else
#include <omp.h>
#endif

#include <psolveraccel.h>

enum { N = 32, POINTS = N * N * N, QUEUE = 1 };

static void check(int status)
{
    char message[1024];
    if (status != PSA_OK) {
        psa_error_message(message, sizeof message);
        fprintf(stderr, "offload: %s\n", message);
        exit(EXIT_FAILURE);
    }
}

static psa_context *context_on_the_hosts_device(void)
{
    psa_options *options = NULL;
    psa_context *context = NULL;
    check(psa_options_create(&options));
    check(psa_options_parse(options, "strict=1"));
#ifdef _OPENACC
    const bool is_on_gpu = acc_get_device_type() == acc_device_nvidia;
    if (is_on_gpu) {
        check(psa_options_set_int(options, "device", acc_get_device_num(acc_device_nvidia)));
        check(psa_options_set_int(options, "stream", (intptr_t)acc_get_cuda_stream(QUEUE)));
    }
#else
    const bool is_on_gpu = omp_get_num_devices() > 0;
    if (is_on_gpu)
        check(psa_options_set_int(options, "device", omp_get_default_device()));
#endif
    check(psa_context_create(is_on_gpu ? "gpu" : "cpu", options, &context));
    check(psa_options_destroy(options));
    return context;
}

/* A sawtooth along x, made, solved and summed without leaving the device. */
static double solve(psa_context *context, psa_plan *plan, const psa_green *green, double *grid)
{
    double sum = 0;
#ifdef _OPENACC
    (void)context;
#pragma acc data create(grid [0:POINTS]) copy(sum)
    {
#pragma acc parallel loop async(QUEUE)
        for (int i = 0; i < POINTS; i++)
            grid[i] = i % 2 - 0.5;
        if (acc_get_device_type() == acc_device_host) {
#pragma acc wait(QUEUE)
        }
#pragma acc host_data use_device(grid)
        check(psa_solve(plan, green, (intptr_t)grid, (intptr_t)grid, NULL));
#pragma acc parallel loop async(QUEUE) reduction(+ : sum)
        for (int i = 0; i < POINTS; i++)
            sum += grid[i] * grid[i];
#pragma acc wait(QUEUE)
    }
#else
#pragma omp target data map(alloc : grid [0:POINTS])
    {
#pragma omp target teams distribute parallel for
        for (int i = 0; i < POINTS; i++)
            grid[i] = i % 2 - 0.5;
#pragma omp target data use_device_ptr(grid)
        check(psa_solve(plan, green, (intptr_t)grid, (intptr_t)grid, NULL));
        check(psa_context_synchronize(context)); /* OpenMP's queue is not ours */
#pragma omp target teams distribute parallel for reduction(+ : sum) map(tofrom : sum)
        for (int i = 0; i < POINTS; i++)
            sum += grid[i] * grid[i];
    }
#endif
    return sqrt(sum / POINTS);
}

int main(void)
{
    static double grid[POINTS];
    psa_context *context = context_on_the_hosts_device();
    psa_plan *plan = NULL;
    psa_green *green = NULL;
    char backend[16];
    check(psa_context_get_text(context, "backend", backend, sizeof backend));
    check(psa_plan_create(context, (const int64_t[]){N, N, N}, (const int64_t[]){1, 1, 1}, NULL,
                          &plan));
    check(psa_green_create(plan, (const double[]){1, 1, 1}, NULL, &green));
    printf("%s: amplitude of the potential = %.12f (exact: %.12f)\n", backend,
           solve(context, plan, green, grid), 2 / acos(-1));
    check(psa_context_destroy(context));
    return EXIT_SUCCESS;
}
