#include "host.h"

#include <stdio.h>
#include <stdlib.h>

static const double spacing[3] = {0.3, 0.29, 0.28};
static const int no = 0, yes = 1;

static void require(bool condition, const char *what)
{
    if (!condition) {
        printf("Bail out! %s failed\n", what);
        exit(EXIT_FAILURE);
    }
}

double *doubles(int count)
{
    static void *kept[4096];
    static int kept_count;
    require(kept_count < 4096 &&
                (kept[kept_count] = calloc((size_t)count + 8, sizeof(double))) != NULL,
            "calloc");
    return kept[kept_count++];
}

psa_address allocate(int count)
{
    psa_address array = 0;
    int error = 1;
    cudamalloc_(&count, &array, &error);
    require(error == 0, "cudamalloc_");
    cudamemset_(&array, &no, &count, &error);
    require(error == 0, "cudamemset_");
    return array;
}

psa_address upload(const double *values, int count)
{
    const psa_address array = allocate(count);
    reset_gpu_data_(&count, values, &array);
    return array;
}

double *download(psa_address array, int count)
{
    double *values = doubles(count);
    get_gpu_data_(&count, values, &array);
    return values;
}

/* The library's own Coulomb function, put into the host's conventions. */
static double *kernel_for(const struct host *h, int *count)
{
    const int half = h->lengths[0] / 2 + 1, ny = h->lengths[1], nz = h->lengths[2];
    *count = half * ny * nz;
    double *values = doubles(*count), *kernel = doubles(*count);
    char settings[128];
    snprintf(settings, sizeof settings, "padded_x=%d,padded_y=%d,padded_z=%d", h->lengths[0], ny,
             nz);
    psa_context *context = NULL;
    psa_options *options = NULL;
    psa_plan *plan = NULL;
    psa_green *green = NULL;
    require(!(psa_context_create("auto", NULL, &context) || psa_options_create(&options) ||
              psa_options_parse(options, settings) ||
              psa_plan_create(context, h->lattice.n, h->lattice.periodic, options, &plan) ||
              psa_green_create(plan, spacing, NULL, &green) ||
              psa_green_download(green, values, *count) || psa_options_destroy(options) ||
              psa_context_destroy(context)),
            "the Green's function");
    for (int k = 0; k < *count; k++) {
        const int x = k % half, y = k / half % ny, z = k / half / ny;
        const int sign =
            (x * !h->periodic[0] + y * !h->periodic[1] + z * !h->periodic[2]) % 2 ? -1 : 1;
        kernel[h->generation == HOST_1_9_6 ? k : z + nz * (x + half * y)] =
            sign * values[k] / (h->scal * h->lengths[0] * ny * nz);
    }
    return kernel;
}

static bool is_smooth(int length)
{
    for (int p = 2; p <= 7; p++)
        while (length % p == 0)
            length /= p;
    return length == 1;
}

static void set_shapes(struct host *h, const int n[3], const int periodic[3])
{
    h->lattice = orthogonal_lattice((int64_t[]){n[0], n[1], n[2]},
                                    (int64_t[]){periodic[0], periodic[1], periodic[2]}, spacing);
    for (int a = 0; a < 3; a++) {
        h->n[a] = h->box[a] = n[a];
        h->periodic[a] = periodic[a];
        while (!periodic[a] && (h->box[a] % 2 != 0 || !is_smooth(h->box[a])))
            h->box[a]++;
        h->lengths[a] = h->box[a] * (periodic[a] ? 1 : 2);
    }
    h->rows = n[1] * n[2];
    h->points = n[0] * h->rows;
}

struct host open_host(enum generation generation, const int n[3], const int periodic[3])
{
    struct host h = {generation, .scal = -0.37,
                     .volume_element = spacing[0] * spacing[1] * spacing[2]};
    set_shapes(&h, n, periodic);
    const int padded = h.lengths[0] * h.lengths[1] * h.lengths[2];
    int devices = 0, error = 1, count = 0, algorithm = 1;
    size_t bytes = 0, largest = 0, available = 0, total = 0;
    cudagetdevicecount_(&devices);
    if (generation == HOST_1_9_6)
        cudasetdevice_(&no);
    else
        cuda_estimate_memory_needs_cu_(&no, h.lengths, periodic, &bytes, &largest, &available,
                                       &total);
    cudacreatestream_(&error);
    cudacreatecublashandle_();
    h.e = allocate(1), h.sum = allocate(1), h.scratch = allocate(64);
    const double *kernel = kernel_for(&h, &count);
    if (generation == HOST_1_9_6) {
        gpu_psolver_create(&h.plan, 1, h.lengths, periodic);
        gpu_psolver_get_workspace_size(h.plan, &bytes);
        cuda_get_mem_info_(&available, &total);
        gpu_psolver_set_kernel(h.plan, kernel);
    } else {
        h.kernel = upload(kernel, count);
    }
    if (generation == HOST_2019)
        cuda_3d_psolver_general_plan_(h.lengths, h.handle, &algorithm, periodic);
    require(devices > 0 && error == 0 && bytes > 0 && available > bytes + 44 * (size_t)padded,
            "the set-up");
    h.w1 = allocate(2 * padded), h.w2 = allocate(2 * padded), h.rho = allocate(padded);
    synchronize_();
    return h;
}

void close_host(struct host *h)
{
    int error = 1;
    for (int word = 0; word < 4 && h->generation == HOST_2019; word++)
        cufftdestroy_(&h->handle[word]);
    cudadestroystream_(&error);
    cudadestroycublashandle_();
    const psa_address arrays[] = {h->w1, h->w2, h->rho, h->e, h->sum, h->scratch, h->kernel};
    for (int a = 0; a < 7; a++)
        cudafree_(&arrays[a]);
    gpu_psolver_destroy(h->plan);
    require(error == 0, "cudadestroystream_");
}

void pad_solve_unpad(struct host *h, psa_address to)
{
    const int *n = h->n, *b = h->box, untrue = 2 * b[2];
    pad_data_(&h->rho, &h->w1, n, n + 2, n + 1, b, b + 2, b + 1);
    if (h->generation == HOST_1_9_6)
        gpu_psolver_execute(h->plan, h->w1, h->w2, h->scal);
    else if (h->generation == HOST_2019)
        cuda_3d_psolver_general_(h->lengths, h->handle, &h->w1, &h->w2, &h->kernel, &no,
                                 h->periodic, &h->scal);
    else
        cuda_3d_psolver_plangeneral_(h->lengths, &h->w1, &h->w2, &h->kernel, h->periodic, &h->scal);
    unpad_data_(&to, &h->w1, n, n + 2, n + 1, b, &untrue, b + 1);
}

void finalize(struct host *h, psa_address extra, double *on_host)
{
    const int *add = extra != 0 ? &yes : &no;
    int to_host = on_host != NULL;
    if (h->generation == HOST_1_9_6)
        finalize_reduction_kernel_(add, h->n, &h->rows, &no, &no, &h->w2, &h->rho, &extra,
                                   &h->scratch, &h->e, on_host, &to_host);
    else
        finalize_reduction_kernel_(add, h->n, &h->rows, &no, &no, &h->w2, &h->rho, &extra,
                                   &h->scratch, to_host ? (void *)on_host : &h->e, &to_host, NULL);
}

void exchange_pair(struct host *h, struct block left, int i, struct block right, int j)
{
    const int *n = h->n, shift_i = i * h->points, shift_j = j * h->points;
    const bool is_both = right.gradients != 0 && (left.orbitals != right.orbitals || i != j);
    const double f_i = left.occupations[i], f_j = right.occupations[j], c = 1 / h->volume_element;
    gpu_pre_computation_(n, n + 1, n + 2, &h->rho, &left.orbitals, &shift_i, &right.orbitals,
                         &shift_j, &c);
    pad_solve_unpad(h, h->w2);
    finalize(h, 0, NULL);
    gpu_accumulate_eexctx_(&h->e, &h->sum,
                           &(double){0.25 * f_i * f_j * h->volume_element * (is_both ? 2 : 1)});
    gpu_post_computation_(n, n + 1, n + 2, &h->rho, &left.gradients, &shift_i, &right.orbitals,
                          &shift_j, &(double){-0.5 * f_j});
    if (is_both)
        gpu_post_computation_(n, n + 1, n + 2, &h->rho, &right.gradients, &shift_j, &left.orbitals,
                              &shift_i, &(double){-0.5 * f_i});
}
