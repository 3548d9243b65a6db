#include "ops/dense.h"

#include <stdlib.h>

#include "device/loader.h"

/* Integers go by reference, so on a little-endian machine those of 64 bits suit every BLAS. */
typedef void host_gemm_fn(const char *, const char *, const int64_t *, const int64_t *,
                          const int64_t *, const double *, const void *, const int64_t *,
                          const void *, const int64_t *, const double *, void *, const int64_t *,
                          size_t, size_t);
typedef int vendor_gemm_fn(void *, int, int, int, int, int, const double *, const void *, int,
                           const void *, int, const double *, void *, int);

struct blas {
    struct handle handle; /* so that it ends with its context */
    psa_context *context;
    struct library library;
    host_gemm_fn *on_host[2]; /* real, complex */
    vendor_gemm_fn *on_device[2];
    int (*create)(void **), (*destroy)(void *), (*set_stream)(void *, void *);
    void *vendors_handle;
};

/* Not libblas, which is often the reference code, and then slower than the pairs that it saves. */
static void load_for_host(struct blas *blas)
{
    static const char *const known[] = {
        "libopenblas.so.0",
        "libmkl_rt.so.2",
        "libflexiblas.so.3",
        "libblis.so.4",
        "libblis-mt.so.4",
        "libarmpl_lp64_mp.so",
        "/System/Library/Frameworks/Accelerate.framework/Accelerate",
        NULL};
    static const char *const names[][2] = {
        {"scipy_dgemm_64_", "scipy_zgemm_64_"}, {"dgemm_64_", "zgemm_64_"}, {"dgemm_", "zgemm_"}};
    const char *given[] = {psai_option_text(&blas->context->settings, OPTION_blas), NULL};
    for (int k = given[0][0] != '\0' ? 0 : PSA_COUNT_OF(names) - 1; k < PSA_COUNT_OF(names); k++)
        psai_load_library(&blas->library, given[0][0] != '\0' ? given : known,
                          (const struct symbol[]){{names[k][0], &blas->on_host[0]},
                                                  {names[k][1], &blas->on_host[1]},
                                                  {NULL, NULL}});
}

static void load_for_device(struct blas *blas, const struct vendor_blas *vendor)
{
    psai_load_library(&blas->library, vendor->files,
                      (const struct symbol[]){{vendor->create, &blas->create},
                                              {vendor->destroy, &blas->destroy},
                                              {vendor->set_stream, &blas->set_stream},
                                              {vendor->gemm[0], &blas->on_device[0]},
                                              {vendor->gemm[1], &blas->on_device[1]},
                                              {NULL, NULL}});
}

static void blas_free(void *object)
{
    struct blas *blas = object;
    if (blas->vendors_handle != NULL) {
        psai_enter(blas->context);
        blas->destroy(blas->vendors_handle);
        psai_leave(blas->context);
    }
    free(blas);
}

static int start_vendor(psa_context *context, struct blas *blas)
{
    psai_enter(context);
    int result = blas->vendors_handle == NULL ? blas->create(&blas->vendors_handle) : 0;
    if (result == 0)
        result = blas->set_stream(blas->vendors_handle, host_pointer(context->facts.stream));
    else
        blas->vendors_handle = NULL;
    psai_leave(context);
    return result == 0 ? PSA_OK
                       : PSA_FAIL(PSA_ERROR_UNAVAILABLE, "%s did not start (status %d)",
                                  context->driver->blas->files[0], result);
}

int psai_dense_open(psa_context *context)
{
    const struct vendor_blas *vendor = context->driver->blas;
    if (vendor == NULL && runs_kernels(context))
        return PSA_OK;
    if (vendor == NULL && __BYTE_ORDER__ != __ORDER_LITTLE_ENDIAN__)
        return PSA_FAIL(PSA_ERROR_UNAVAILABLE, "no BLAS is used on a big-endian machine");
    struct blas *blas = context->blas;
    if (blas == NULL) {
        blas = context->blas = calloc(1, sizeof *blas);
        if (blas == NULL)
            return PSA_OUT_OF_HOST_MEMORY("dense algebra");
        blas->context = context;
        psai_adopt(context, blas, blas_free);
        if (vendor != NULL)
            load_for_device(blas, vendor);
        else
            load_for_host(blas);
    }
    if (!blas->library.is_loaded)
        return PSA_FAIL(PSA_ERROR_UNAVAILABLE, "no BLAS could be loaded%s: %s",
                        vendor == NULL ? " (the option blas names one)" : "",
                        blas->library.problem);
    return vendor != NULL ? start_vendor(context, blas) : PSA_OK;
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
    const struct blas *blas = context->blas;
    if (p.rows == 0 || p.columns == 0)
        return PSA_OK;
    if (blas == NULL)
        return multiply_by_kernel(context, &p);
    const int64_t doubles = p.is_complex ? 2 : 1;
    const int64_t leading[3] = {max64(1, p.b.stride / doubles), max64(1, p.a.stride / doubles),
                                p.c.stride / doubles};
    const int how[2] = {p.b.is_adjoint * (int)doubles, p.a.is_adjoint * (int)doubles};
    const double alpha[2] = {p.alpha}, beta[2] = {p.beta};
    void *a = host_pointer(p.a.start), *b = host_pointer(p.b.start), *c = host_pointer(p.c.start);
    if (!runs_kernels(context)) {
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

double psai_flops_per_point(const psa_context *context)
{
    if (!runs_kernels(context))
        return 220;
    return context->driver->blas != NULL ? 800 : 100;
}
