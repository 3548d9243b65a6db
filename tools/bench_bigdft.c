/* The pair loop as BigDFT 1.9.6 calls it, through libpsolveraccel-bigdft. That library has a
 * context of its own, so the data go there and back through the host. */
#include <math.h>
#include <stdlib.h>

#include "../hosts/bigdft/abi.h"
#include "bench.h"

struct host {
    int n[3], box[3], lengths[3], points, orbitals;
    void *plan;
    psa_address phi, gradients, rho, w1, w2, e, sum;
    double energy;
};

static psa_address allocated(int64_t count)
{
    if (count > INT32_MAX)
        die(EXIT_USAGE, "BigDFT's counts stop at 2^31: take a smaller grid or fewer orbitals");
    psa_address array = 0;
    int error = 0;
    cudamalloc_(&(int){(int)count}, &array, &error);
    if (error == 0)
        cudamemset_(&array, &(int){0}, &(int){(int)count}, &error);
    if (error != 0)
        die(EXIT_FAILURE, "BigDFT's arrays do not fit");
    return array;
}

static void run_pair(struct host *h, int i, int j)
{
    const int *n = h->n, *b = h->box, rows = n[1] * n[2], no = 0;
    const int shift_i = i * h->points, shift_j = j * h->points;
    const double one = 1, weight = i == j ? 0.5 : 1;
    const psa_address none = 0;
    gpu_pre_computation_(n, n + 1, n + 2, &h->rho, &h->phi, &shift_i, &h->phi, &shift_j, &one);
    pad_data_(&h->rho, &h->w1, n, n + 2, n + 1, b, b + 2, b + 1);
    gpu_psolver_execute(h->plan, h->w1, h->w2, 1);
    unpad_data_(&h->w2, &h->w1, n, n + 2, n + 1, b, b + 2, b + 1);
    finalize_reduction_kernel_(&no, n, &rows, &no, &no, &h->w2, &h->rho, &none, &none, &h->e, NULL,
                               &no);
    gpu_accumulate_eexctx_(&h->e, &h->sum, &weight);
    gpu_post_computation_(n, n + 1, n + 2, &h->rho, &h->gradients, &shift_i, &h->phi, &shift_j,
                          &one);
    if (i != j)
        gpu_post_computation_(n, n + 1, n + 2, &h->rho, &h->gradients, &shift_j, &h->phi, &shift_i,
                              &one);
}

static void run_pairs(void *state)
{
    struct host *h = state;
    int error = 0;
    for (int i = 0; i < h->orbitals; i++)
        for (int j = i; j < h->orbitals; j++)
            run_pair(h, i, j);
    synchronize_();
    get_gpu_data_(&(int){1}, &h->energy, &h->sum);
    cudamemset_(&h->sum, &(int){0}, &(int){1}, &error);
}

/* BigDFT's array has a sign that alternates along each free axis. */
static void set_kernel(const struct workload *w, void *plan)
{
    const int64_t half = w->padded[0] / 2 + 1, ny = w->padded[1], count = half * ny * w->padded[2];
    const int64_t *periodic = w->grid.periodic;
    double *kernel = must_allocate(count, sizeof *kernel);
    for (int64_t k = 0; k < count; k++) {
        const int64_t turns =
            k % half * !periodic[0] + k / half % ny * !periodic[1] + k / half / ny * !periodic[2];
        kernel[k] = turns % 2 != 0 ? -w->green[k] : w->green[k];
    }
    gpu_psolver_set_kernel(plan, kernel);
    free(kernel);
}

double time_bigdft(const struct workload *w, const struct bench_result *result, double *energy)
{
    setenv("PSA_BACKEND", result->backend, 1);
    if (result->options[0] != '\0')
        setenv("PSA_OPTIONS", result->options, 1);
    struct host h = {.points = (int)w->points, .orbitals = (int)w->orbitals};
    int periodic[3];
    for (int a = 0; a < 3; a++) {
        periodic[a] = (int)w->grid.periodic[a];
        h.n[a] = (int)w->grid.n[a];
        h.lengths[a] = (int)w->padded[a];
        h.box[a] = periodic[a] ? h.lengths[a] : h.lengths[a] / 2;
    }
    const int64_t padded_points = w->padded[0] * w->padded[1] * w->padded[2],
                  all = w->orbitals * w->points;
    psa_address *arrays[] = {&h.phi, &h.gradients, &h.rho, &h.w1, &h.w2, &h.e, &h.sum};
    const int64_t counts[] = {all, all, padded_points, 2 * padded_points, 2 * padded_points, 1, 1};
    for (int k = 0; k < COUNT_OF(arrays); k++)
        *arrays[k] = allocated(counts[k]);
    gpu_psolver_create(&h.plan, 1, h.lengths, periodic);
    set_kernel(w, h.plan);

    double *values = must_allocate(all, sizeof *values);
    must(psa_memory_download(w->context, values, w->phi, 8 * all));
    reset_gpu_data_(&(int){(int)all}, values, &h.phi);
    const double time = median_time(w, run_pairs, &h);
    get_gpu_data_(&(int){(int)all}, values, &h.gradients);
    must(psa_memory_upload(w->context, w->gradients, values, 8 * all));
    free(values);

    for (int k = 0; k < COUNT_OF(arrays); k++)
        cudafree_(arrays[k]);
    gpu_psolver_destroy(h.plan);
    *energy = pow(BENCH_SPACING, 3) * h.energy;
    return time;
}
