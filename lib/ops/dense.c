#include "ops/dense.h"

#include <stdlib.h>

#include "base/process.h"
#include "device/loader.h"
#include "ops/host_blas.h"

typedef int vendor_gemm_fn(void *, int, int, int, int, int, const double *, const void *, int,
                           const void *, int, const double *, void *, int);

struct blas {
    struct handle handle; /* so that it ends with its context */
    struct library library;
    host_gemm_fn *on_host[2]; /* real, complex */
    vendor_gemm_fn *on_device[2];
    int (*create)(void **), (*destroy)(void *), (*set_stream)(void *, void *);
    int (*set_atomics)(void *, int);
    void *vendors_handle;
    double point_flops; /* 0 until it is measured */
};

static void load_for_device(struct blas *blas, const struct vendor_blas *vendor)
{
    char sibling[4096] = "";
    if (vendor->runtime != NULL)
        psai_sibling_file(vendor->runtime, vendor->files[0], sibling, sizeof sibling);
    psai_load_library(&blas->library,
                      (const char *[]){sibling[0] != '\0' ? sibling : vendor->files[0],
                                       vendor->files[0], vendor->files[1], NULL},
                      (const struct symbol[]){{vendor->create, &blas->create},
                                              {vendor->destroy, &blas->destroy},
                                              {vendor->set_stream, &blas->set_stream},
                                              {vendor->gemm[0], &blas->on_device[0]},
                                              {vendor->gemm[1], &blas->on_device[1]},
                                              {vendor->set_atomics, &blas->set_atomics},
                                              {NULL, NULL}});
}

static int start_vendor(psa_context *context, struct blas *blas)
{
    enum { NO_ATOMICS = 0 }; /* or the last bits would vary from run to run */
    const struct vendor_blas *vendor = context->driver->blas;
    if (!blas->library.is_loaded)
        load_for_device(blas, vendor);
    if (!blas->library.is_loaded)
        return PSA_FAIL(PSA_ERROR_UNAVAILABLE, "no BLAS could be loaded: %s",
                        blas->library.problem);
    if (vendor->check_kernels != NULL)
        PSA_TRY(vendor->check_kernels(&blas->create, context->facts.architecture));
    psai_enter(context);
    int result = blas->create(&blas->vendors_handle);
    if (result != 0)
        blas->vendors_handle = NULL;
    if (result == 0)
        result = blas->set_stream(blas->vendors_handle, host_pointer(context->facts.stream));
    if (result == 0)
        result = blas->set_atomics(blas->vendors_handle, NO_ATOMICS);
    psai_leave(context);
    return result == 0 ? PSA_OK
                       : PSA_FAIL(PSA_ERROR_UNAVAILABLE, "%s did not start (status %d)",
                                  vendor->files[0], result);
}

int psai_dense_open(psa_context *context)
{
    if (context->driver->blas == NULL && runs_kernels(context))
        return PSA_OK;
    if (context->blas == NULL) {
        context->blas = calloc(1, sizeof *context->blas);
        if (context->blas == NULL)
            return PSA_OUT_OF_HOST_MEMORY("dense algebra");
        psai_adopt(context, context->blas, free);
    }
    return runs_kernels(context)
               ? start_vendor(context, context->blas)
               : psai_host_blas_open(psai_option_text(&context->settings, OPTION_blas),
                                     context->blas->on_host);
}

/* rocBLAS aborts if it cannot free its memory, so on a device that has failed the handle is left.
 */
void psai_dense_close(psa_context *context)
{
    struct blas *blas = context->blas;
    if (blas == NULL || blas->vendors_handle == NULL)
        return;
    if (context->owner.loss[0] == '\0' && psai_synchronize(context) == PSA_OK) {
        psai_enter(context);
        blas->destroy(blas->vendors_handle);
        psai_leave(context);
    }
    blas->vendors_handle = NULL;
}

int64_t psai_dense_bytes(const psa_context *context)
{
    return context->driver->blas != NULL ? context->driver->blas->handle_bytes : 0;
}

/* A complex product is four real ones, on every other double. */
static int multiply_by_kernel(psa_context *context, const struct product *p)
{
    const int64_t doubles = p->is_complex ? 2 : 1;
    for (int64_t k = 0; k < doubles * doubles; k++) {
        const int64_t of_c = k / 2, of_a = k % 2, of_b = of_c ^ of_a;
        const bool is_negative =
            ((of_a & of_b) ^ (of_a & p->a.is_adjoint) ^ (of_b & p->b.is_adjoint)) != 0;
        struct grid_job job = {GRID_multiply, p->c.start + of_c * REAL_BYTES,
                               p->b.start + of_b * REAL_BYTES,
                               .args = {.outputs = {ceil_div(p->columns, PRODUCT_SIDE),
                                                    ceil_div(p->rows, PRODUCT_SIDE), 1},
                                        .n = {p->columns, p->rows, p->depth},
                                        .to_strides = {doubles, p->c.stride},
                                        .factor = is_negative ? -p->alpha : p->alpha,
                                        .weight = {of_a == 0 ? p->beta : 1}},
                               .table = p->a.start + of_a * REAL_BYTES};
        job.args.from_strides[p->b.is_adjoint] = job.args.edge[p->a.is_adjoint] = doubles;
        job.args.from_strides[!p->b.is_adjoint] = p->b.stride;
        job.args.edge[!p->a.is_adjoint] = p->a.stride;
        PSA_TRY(psai_grid_op(context, &job));
    }
    return PSA_OK;
}

/* A BLAS stores by columns, and so is asked for the transpose: b a. */
int psai_multiply(psa_context *context, struct product p)
{
    p.rows = p.c.rows;
    p.columns = p.c.size >> p.is_complex;
    p.depth = p.a.is_adjoint ? p.a.rows : p.a.size >> p.is_complex;
    const struct blas *blas = context->blas;
    if (p.rows == 0 || p.columns == 0)
        return PSA_OK;
    if (blas == NULL || (blas->on_host[0] == NULL && blas->vendors_handle == NULL) ||
        max64(p.c.stride, max64(p.a.stride, p.b.stride)) > INT32_MAX)
        return multiply_by_kernel(context, &p);
    const int64_t doubles = p.is_complex ? 2 : 1;
    const int64_t leading[3] = {max64(1, p.b.stride / doubles), max64(1, p.a.stride / doubles),
                                p.c.stride / doubles};
    const int how[2] = {p.b.is_adjoint * (int)doubles, p.a.is_adjoint * (int)doubles};
    const double alpha[2] = {p.alpha}, beta[2] = {p.beta};
    void *a = host_pointer(p.a.start), *b = host_pointer(p.b.start), *c = host_pointer(p.c.start);
    if (blas->on_host[0] != NULL) {
        blas->on_host[p.is_complex](&"NTC"[how[0]], &"NTC"[how[1]], &p.columns, &p.rows, &p.depth,
                                    alpha, b, &leading[0], a, &leading[1], beta, c, &leading[2], 1,
                                    1);
        return PSA_OK;
    }
    const struct vendor_blas *vendor = context->driver->blas;
    psai_enter(context);
    const int result = blas->on_device[p.is_complex](
        blas->vendors_handle, vendor->as_it_is + how[0], vendor->as_it_is + how[1], (int)p.columns,
        (int)p.rows, (int)p.depth, alpha, b, (int)leading[0], a, (int)leading[1], beta, c,
        (int)leading[2]);
    psai_leave(context);
    return result == 0 ? PSA_OK
                       : PSA_FAIL(PSA_ERROR_DEVICE, "%s failed with status %d",
                                  vendor->gemm[p.is_complex], result);
}

/* A pair's point takes as long as moving the first, or as the second in arithmetic. */
#define POINT_BYTES 51.0
#define POINT_FLOPS 100.0
#define CPU_POINT_FLOPS 220.0 /* its passes and its BLAS have the same vectors */

enum { TIMED_SIDE = 1536, TIMINGS = 3 };

/* The least time of a product of two squares, and of a copy of three. */
static int time_device(psa_context *context, psa_address squares, double least[2])
{
    const int64_t bytes = (int64_t)TIMED_SIDE * TIMED_SIDE * REAL_BYTES;
    const struct matrix a = {squares, TIMED_SIDE, TIMED_SIDE, TIMED_SIDE, false},
                        c = {squares + bytes, TIMED_SIDE, TIMED_SIDE, TIMED_SIDE, false};
    PSA_TRY(psai_fill(context, squares, 0, 6 * bytes));
    for (int k = 0; k < 2 * TIMINGS; k++) {
        PSA_TRY(psai_synchronize(context));
        const int64_t start = psai_nanoseconds();
        PSA_TRY(k % 2 == 0
                    ? psai_multiply(context, (struct product){c, a, a, .alpha = 1})
                    : psai_copy(context, WITHIN_DEVICE, squares + 3 * bytes, squares, 3 * bytes));
        PSA_TRY(psai_synchronize(context));
        least[k % 2] = fmin(least[k % 2], (double)(psai_nanoseconds() - start + 1));
    }
    return PSA_OK;
}

/* It is rounded to a factor of two, so that a machine makes the same choices from run to run. A
 * kernel of ours is no faster than the passes. */
int psai_flops_per_point(psa_context *context, double *flops)
{
    struct blas *blas = context->blas;
    *flops = runs_kernels(context) ? POINT_FLOPS : CPU_POINT_FLOPS;
    if (blas == NULL || blas->vendors_handle == NULL)
        return PSA_OK;
    if (blas->point_flops == 0) {
        psa_address squares = 0;
        double least[2] = {INFINITY, INFINITY};
        PSA_TRY(psai_allocate(context, (int64_t)6 * TIMED_SIDE * TIMED_SIDE * REAL_BYTES,
                              "psa:workspace", &squares));
        const int status = time_device(context, squares, least);
        psai_free(context, &squares);
        PSA_TRY(status);
        const double flops_per_byte = 2.0 * TIMED_SIDE / least[0] * least[1] / (6 * REAL_BYTES);
        blas->point_flops =
            POINT_FLOPS * exp2(fmax(0, round(log2(flops_per_byte * POINT_BYTES / POINT_FLOPS))));
    }
    *flops = blas->point_flops;
    return PSA_OK;
}
