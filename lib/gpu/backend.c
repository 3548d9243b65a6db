/* The backend table over a driver's, and the choice of route. */
#include <stdlib.h>

#include "gpu/gpu.h"

static struct gpu *gpu_of(const psa_context *context)
{
    return context->state;
}

static int count_devices(const struct backend *backend, const struct settings *settings,
                         int64_t *count)
{
    const struct driver *driver = backend->driver;
    return driver->count_devices(settings, count);
}

static int open_gpu(psa_context *context)
{
    struct gpu *gpu = calloc(1, sizeof *gpu);
    if (gpu == NULL)
        return PSA_OUT_OF_HOST_MEMORY("a context");
    context->state = gpu;
    gpu->driver = context->backend->driver;
    PSA_TRY(gpu->driver->open(&context->settings, &context->facts, &gpu->facts, &gpu->device));
    PSA_TRY(psai_family_for(context->facts.family, &gpu->facts, &context->settings, &gpu->family));
    context->facts.family = gpu->family.name;
    context->facts.threads = 1;
    return psai_allocate(context, (int64_t)MAX_ARRAY_BLOCKS * REAL_BYTES, "psa:scalars",
                         &gpu->block_sums);
}

static void close_gpu(psa_context *context)
{
    struct gpu *gpu = gpu_of(context);
    if (gpu != NULL && gpu->device != NULL) {
        psai_program_free(context, &gpu->arrays);
        psai_program_free(context, &gpu->axes);
        gpu->driver->close(gpu->device);
    }
    free(gpu);
}

static int synchronize(psa_context *context)
{
    return gpu_of(context)->driver->synchronize(gpu_of(context)->device);
}

/* An error is kept for the next call, and the message of one that is on its way out stays. */
void psai_gpu_drain(psa_context *context)
{
    char message[PSA_MESSAGE_SIZE];
    psa_error_message(message, sizeof message);
    if (psai_after_wait(context, synchronize(context)) != PSA_OK)
        psai_set_message("%s", message);
}

static int free_bytes(psa_context *context, int64_t *bytes)
{
    PSA_TRY(gpu_of(context)->driver->free_bytes(gpu_of(context)->device, bytes));
    if (*bytes < 0)
        *bytes = max64(0, context->facts.total_bytes - context->memory.total.live);
    return PSA_OK;
}

static int allocate(psa_context *context, enum memory_kind kind, int64_t bytes, psa_address *out)
{
    return gpu_of(context)->driver->allocate(gpu_of(context)->device, kind, bytes, out);
}

static void release(psa_context *context, enum memory_kind kind, psa_address address)
{
    psai_gpu_drain(context);
    gpu_of(context)->driver->release(gpu_of(context)->device, kind, address);
}

static bool can_reach(psa_context *context, psa_address address)
{
    return gpu_of(context)->driver->can_reach(gpu_of(context)->device, address);
}

static bool copies_slowly(psa_context *context, psa_address host)
{
    return gpu_of(context)->driver->copies_slowly(gpu_of(context)->device, host);
}

static int fill(psa_context *context, psa_address to, int value, int64_t bytes)
{
    return gpu_of(context)->driver->fill(gpu_of(context)->device, to, value, bytes);
}

static int copy(psa_context *context, enum direction direction, psa_address to, psa_address from,
                int64_t bytes)
{
    return gpu_of(context)->driver->copy(gpu_of(context)->device, direction, to, from, bytes);
}

static int copy_aside(psa_context *context, enum direction direction, psa_address to,
                      psa_address from, int64_t bytes, void **mark)
{
    return gpu_of(context)->driver->copy_aside(gpu_of(context)->device, direction, to, from, bytes,
                                               mark);
}

static int mark(psa_context *context, void **out)
{
    return gpu_of(context)->driver->mark(gpu_of(context)->device, out);
}

static int mark_test(psa_context *context, void *point, bool waits, bool *is_reached)
{
    return gpu_of(context)->driver->mark_test(gpu_of(context)->device, point, waits, is_reached);
}

static int mark_gap(psa_context *context, void *earlier, void *later, double *seconds)
{
    return gpu_of(context)->driver->mark_gap(gpu_of(context)->device, earlier, later, seconds);
}

static void mark_free(psa_context *context, void *point)
{
    gpu_of(context)->driver->mark_free(gpu_of(context)->device, point);
}

static void range(psa_context *context, const char *name)
{
    if (gpu_of(context)->driver->range != NULL)
        gpu_of(context)->driver->range(name);
}

static const struct route *route_of(const psa_plan *plan)
{
    return ((const struct gpu_plan *)plan->state)->route;
}

static int plan_choose(psa_plan *plan)
{
    const struct gpu *gpu = gpu_of(plan->context);
    const int64_t wanted = psai_option_int(&plan->settings, OPTION_route);
    const bool has_vendor_fft = gpu->driver->fft_create != NULL;
    struct family family;
    PSA_TRY(psai_family_for(gpu->family.name, &gpu->facts, &plan->settings, &family));

    if (wanted == ROUTE_AUTO || wanted == ROUTE_FUSED) {
        const int status = psai_fused_route.choose(plan, &family);
        if (status != PSA_ERROR_UNSUPPORTED || wanted == ROUTE_FUSED)
            return status;
    }
    if (wanted == ROUTE_VENDOR && !has_vendor_fft)
        return PSA_FAIL(PSA_ERROR_UNSUPPORTED, "option route is vendor, but %s has no vendor FFT",
                        plan->context->backend->name);
    return (wanted != ROUTE_GENERAL && has_vendor_fft ? &psai_vendor_route : &psai_general_route)
        ->choose(plan, &family);
}

static int plan_prepare(psa_plan *plan)
{
    PSA_TRY(psai_gpu_prepare_arrays(plan->context));
    return route_of(plan)->prepare(plan);
}

static void plan_free(psa_plan *plan)
{
    route_of(plan)->free(plan);
}

static int solve(psa_plan *plan, const struct solve_job *job)
{
    return route_of(plan)->solve(plan, job);
}

static int exchange_begin(psa_plan *plan, struct tile_shape *shape)
{
    if (route_of(plan) == &psai_fused_route)
        return psai_fused_exchange_begin(plan, shape);
    shape->side[0] = shape->side[1] = 0;
    return PSA_OK;
}

#define GPU_BACKEND(vendor) \
    const struct backend psai_##vendor##_backend = { \
        .name = #vendor, \
        .driver = &psai_##vendor##_driver, \
        .count_devices = count_devices, \
        .open = open_gpu, \
        .close = close_gpu, \
        .synchronize = synchronize, \
        .free_bytes = free_bytes, \
        .allocate = allocate, \
        .release = release, \
        .can_reach = can_reach, \
        .copies_slowly = copies_slowly, \
        .fill = fill, \
        .copy = copy, \
        .copy_aside = copy_aside, \
        .mark = mark, \
        .mark_test = mark_test, \
        .mark_gap = mark_gap, \
        .mark_free = mark_free, \
        .range = range, \
        .pointwise = psai_gpu_pointwise, \
        .grid_op = psai_gpu_grid_op, \
        .green_fill = psai_gpu_green_fill, \
        .plan_choose = plan_choose, \
        .plan_prepare = plan_prepare, \
        .plan_free = plan_free, \
        .solve = solve, \
        .pcg_step = psai_fused_pcg_step, \
        .exchange_begin = exchange_begin, \
        .exchange_tile = psai_fused_exchange_tile, \
        .exchange_end = psai_fused_exchange_end, \
    }

#if PSA_HAVE_CUDA
GPU_BACKEND(cuda);
#endif
#if PSA_HAVE_HIP
GPU_BACKEND(hip);
#endif
#if PSA_HAVE_OPENCL
GPU_BACKEND(opencl);
#endif
