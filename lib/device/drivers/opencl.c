/* OpenCL 1.2 and later, for Intel's GPUs and any other device with doubles. */
#include "device/drivers/opencl.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "device/program.h"

/* NVIDIA's compiler adds a few bytes of local memory to a kernel's own. */
enum { NVIDIA = 0x10de, NVIDIAS_LOCAL_BYTES = 64 };

struct module {
    cl_program program;
    cl_kernel kernels[MAX_PROGRAM_KERNELS];
    int kernel_count;
};

static int count_devices(const struct settings *settings, int64_t *count)
{
    cl_device_id devices[MAX_OPENCL_DEVICES];
    return psai_cl_list_devices(settings, devices, count);
}

static int open_own_queue(struct opencl_device *device, const struct settings *settings,
                          int64_t index)
{
    cl_device_id devices[MAX_OPENCL_DEVICES];
    int64_t count = 0;
    PSA_TRY(psai_cl_list_devices(settings, devices, &count));
    device->id = devices[index];
    cl_int result = CL_SUCCESS;
    device->context = psai_cl.clCreateContext(NULL, 1, &device->id, NULL, NULL, &result);
    PSA_TRY(psai_cl_check(result, "clCreateContext"));
    device->queue = psai_cl.clCreateCommandQueue(
        device->context, device->id,
        psai_option_int(settings, OPTION_profile) ? CL_QUEUE_PROFILING_ENABLE : 0, &result);
    return psai_cl_check(result, "clCreateCommandQueue");
}

/* Addresses hold only in their own context, so the host's are usable only with its queue. */
static int adopt_queue(struct opencl_device *device, cl_command_queue queue)
{
    cl_context context = NULL;
    cl_command_queue_properties properties = 0;
    cl_device_fp_config doubles = 0;
    PSA_TRY(CL_CALL(clGetCommandQueueInfo, queue, CL_QUEUE_CONTEXT, sizeof(cl_context), &context,
                    NULL));
    PSA_TRY(CL_CALL(clGetCommandQueueInfo, queue, CL_QUEUE_DEVICE, sizeof(cl_device_id),
                    &device->id, NULL));
    PSA_TRY(CL_CALL(clGetCommandQueueInfo, queue, CL_QUEUE_PROPERTIES, sizeof properties,
                    &properties, NULL));
    CL_DEVICE_INFO(device->id, CL_DEVICE_DOUBLE_FP_CONFIG, doubles);
    PSA_REQUIRE((properties & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE) == 0,
                "option stream is an out-of-order queue");
    PSA_REQUIRE(doubles != 0, "option stream is a queue of a device with no double precision");
    psai_cl.clRetainContext(context);
    psai_cl.clRetainCommandQueue(queue);
    device->context = context;
    device->queue = queue;
    device->takes_foreign = true;
    return PSA_OK;
}

/* Left to itself, Intel's compiler takes sub-groups of 32 and 128 registers, and spills. */
const char *psai_cl_build_options(const char *family)
{
    return strcmp(family, "intel-max") == 0 ? "-w -cl-intel-256-GRF-per-thread -DSUBGROUP=16"
                                            : "-w";
}

static int describe(struct opencl_device *device, const struct settings *settings,
                    struct device_facts *facts)
{
    cl_device_type type = 0;
    cl_ulong total = 0, local = 0, largest = 0;
    size_t threads = 0;
    cl_uint vendor = 0;
    char version[256] = "", driver[256] = "";
    CL_DEVICE_INFO(device->id, CL_DEVICE_NAME, facts->name);
    CL_DEVICE_INFO(device->id, CL_DEVICE_VERSION, version);
    CL_DEVICE_INFO(device->id, CL_DRIVER_VERSION, driver);
    CL_DEVICE_INFO(device->id, CL_DEVICE_TYPE, type);
    CL_DEVICE_INFO(device->id, CL_DEVICE_VENDOR_ID, vendor);
    CL_DEVICE_INFO(device->id, CL_DEVICE_GLOBAL_MEM_SIZE, total);
    CL_DEVICE_INFO(device->id, CL_DEVICE_LOCAL_MEM_SIZE, local);
    CL_DEVICE_INFO(device->id, CL_DEVICE_MAX_MEM_ALLOC_SIZE, largest);
    CL_DEVICE_INFO(device->id, CL_DEVICE_MAX_WORK_GROUP_SIZE, threads);
    device->max_allocation = (int64_t)largest;
    /* With NVIDIA's SVM, contexts on several threads fail. A host's own addresses still need it. */
    const int64_t memory = psai_option_int(settings, OPTION_opencl_memory);
    const bool shuns_svm =
        memory == OPENCL_MEMORY_AUTO && vendor == NVIDIA && !device->takes_foreign;
    PSA_TRY(psai_cl_choose_memory(device, shuns_svm ? OPENCL_MEMORY_BUFFERS : memory));

    snprintf(facts->runtime, sizeof facts->runtime, "%.120s, driver %.80s, %s", version, driver,
             device->memory->name);
    facts->is_gpu = device->is_gpu = (type & CL_DEVICE_TYPE_GPU) != 0;
    facts->family = !facts->is_gpu                           ? "cpu-opencl"
                    : strstr(facts->name, "GPU Max") != NULL ? "intel-max"
                                                             : "generic";
    facts->total_bytes = (int64_t)total;
    facts->stream = host_address(device->queue);
    facts->pinned_addresses = device->pinned_is_shared;
    facts->foreign_addresses = device->takes_foreign;
    facts->max_threads = (int)min64((int64_t)threads, 1024);
    facts->max_local_bytes =
        (int)min64((int64_t)local, 1 << 20) - (vendor == NVIDIA ? NVIDIAS_LOCAL_BYTES : 0);
#ifdef __x86_64__
    /* OpenCL 1.2 orders nothing between blocks, but on this processor any atomic is a full fence.
     */
    facts->orders_blocks = (type & CL_DEVICE_TYPE_CPU) != 0;
#endif
    facts->defines = device->memory->defines;
    device->build_options = psai_cl_build_options(facts->family);
    if (strcmp(facts->family, "intel-max") == 0) /* half the threads have twice the registers */
        facts->max_threads /= 2;
    return PSA_OK;
}

static int open_device(const struct settings *settings, struct device_facts *facts, void **out)
{
    struct opencl_device *device = calloc(1, sizeof *device);
    if (device == NULL)
        return PSA_OUT_OF_HOST_MEMORY("a context");
    *out = device;
    cl_command_queue hosts = host_pointer(psai_option_int(settings, OPTION_stream));
    PSA_TRY(hosts != NULL ? adopt_queue(device, hosts)
                          : open_own_queue(device, settings, facts->index));
    return describe(device, settings, facts);
}

static void close_device(void *opaque)
{
    struct opencl_device *device = opaque;
    if (device->end != NULL)
        psai_cl.clReleaseEvent(device->end);
    if (device->side != NULL)
        psai_cl.clReleaseCommandQueue(device->side);
    if (device->queue != NULL)
        psai_cl.clReleaseCommandQueue(device->queue);
    if (device->context != NULL)
        psai_cl.clReleaseContext(device->context);
    free(device->buffers);
    free(device);
}

static int synchronize(void *opaque)
{
    struct opencl_device *device = opaque;
    device->is_busy = false;
    return CL_CALL(clFinish, device->queue);
}

static int free_bytes(void *device, int64_t *bytes)
{
    (void)device;
    *bytes = -1;
    return PSA_OK;
}

static int allocate(void *opaque, enum memory_kind kind, int64_t bytes, psa_address *address)
{
    struct opencl_device *device = opaque;
    if (kind == MEMORY_PINNED && !device->pinned_is_shared) {
        *address = (psa_address)(uintptr_t)malloc((size_t)bytes);
        return *address != 0 ? PSA_OK : PSA_OUT_OF_HOST_MEMORY("pinned memory");
    }
    if (bytes > device->max_allocation)
        return PSA_FAIL(PSA_ERROR_MEMORY, "this device allows %" PRId64 " bytes in one allocation",
                        device->max_allocation);
    return device->memory->allocate(device, kind, (size_t)bytes, address);
}

static void release(void *opaque, enum memory_kind kind, psa_address address)
{
    struct opencl_device *device = opaque;
    if (kind == MEMORY_PINNED && !device->pinned_is_shared)
        free(host_pointer(address));
    else
        device->memory->release(device, address);
}

static bool can_reach(void *opaque, psa_address address)
{
    (void)address;
    return ((const struct opencl_device *)opaque)->takes_foreign;
}

/* Buffers help only if they are really pinned, and if there is a bus. */
static bool copies_slowly(void *opaque, psa_address host)
{
    const struct opencl_device *device = opaque;
    (void)host;
    return device->is_gpu && device->pinned_is_shared;
}

static int fill(void *opaque, psa_address to, int value, int64_t bytes)
{
    struct opencl_device *device = opaque;
    device->is_busy = true;
    return device->memory->fill(device, to, (unsigned char)value, (size_t)bytes);
}

static int copy(void *opaque, enum direction direction, psa_address to, psa_address from,
                int64_t bytes)
{
    struct opencl_device *device = opaque;
    device->is_busy = true;
    return device->memory->copy(device, direction, to, from, (size_t)bytes);
}

static void mark_free(void *device, void *mark)
{
    (void)device;
    psai_cl.clReleaseEvent(mark);
}

static int mark_queue(void *opaque, void **mark)
{
    const struct opencl_device *device = opaque;
    cl_event event = NULL;
    PSA_TRY(CL_CALL(clEnqueueMarkerWithWaitList, device->queue, 0, NULL, &event));
    *mark = event;
    psai_cl.clFlush(device->queue);
    return PSA_OK;
}

static int mark_end(struct opencl_device *device)
{
    void *end = NULL;
    PSA_TRY(mark_queue(device, &end));
    if (device->end != NULL)
        mark_free(device, device->end);
    device->end = end;
    device->is_busy = false;
    return PSA_OK;
}

static int mark_test(void *opaque, void *mark, bool waits, bool *is_reached)
{
    struct opencl_device *device = opaque;
    if (mark == NULL && device->is_busy)
        PSA_TRY(mark_end(device));
    cl_event event = mark != NULL ? mark : device->end;
    cl_int state = CL_COMPLETE;
    if (waits)
        PSA_TRY(CL_CALL(clWaitForEvents, 1, &event));
    else if (event != NULL)
        PSA_TRY(CL_CALL(clGetEventInfo, event, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof state,
                        &state, NULL));
    *is_reached = state == CL_COMPLETE;
    return state < 0 ? psai_cl_check(state, "queued work") : PSA_OK;
}

static int mark_gap(void *device, void *earlier, void *later, double *seconds)
{
    (void)device;
    cl_ulong times[2] = {0, 0};
    for (int k = 0; k < 2; k++)
        if (psai_cl.clGetEventProfilingInfo(k == 0 ? earlier : later, CL_PROFILING_COMMAND_END,
                                            sizeof *times, &times[k], NULL) != CL_SUCCESS)
            return PSA_FAIL(PSA_ERROR_UNSUPPORTED,
                            "a profile needs a queue with CL_QUEUE_PROFILING_ENABLE");
    *seconds = times[1] > times[0] ? 1e-9 * (double)(times[1] - times[0]) : 0;
    return PSA_OK;
}

static int copy_aside(void *opaque, enum direction direction, psa_address to, psa_address from,
                      int64_t bytes, void **mark)
{
    struct opencl_device *device = opaque;
    cl_int result = CL_SUCCESS;
    if (device->side == NULL)
        device->side = psai_cl.clCreateCommandQueue(device->context, device->id, 0, &result);
    PSA_TRY(psai_cl_check(result, "clCreateCommandQueue"));
    struct opencl_device aside = *device;
    aside.queue = device->side;
    PSA_TRY(copy(&aside, direction, to, from, bytes));
    return mark_queue(&aside, mark);
}

/* Builds the program and makes a module of it, or releases it. */
static int finish_program(const struct opencl_device *device, cl_program program, void **out)
{
    const cl_int result =
        psai_cl.clBuildProgram(program, 1, &device->id, device->build_options, NULL, NULL);
    struct module *module = result == CL_SUCCESS ? calloc(1, sizeof *module) : NULL;
    if (module != NULL) {
        module->program = program;
        *out = module;
        return PSA_OK;
    }
    struct text log = {0};
    size_t size = 0;
    psai_cl.clGetProgramBuildInfo(program, device->id, CL_PROGRAM_BUILD_LOG, 0, NULL, &size);
    const bool has_log = psai_text_extend(&log, size) != NULL &&
                         psai_cl.clGetProgramBuildInfo(program, device->id, CL_PROGRAM_BUILD_LOG,
                                                       size, log.bytes, NULL) == CL_SUCCESS;
    const int status = result == CL_SUCCESS
                           ? PSA_OUT_OF_HOST_MEMORY("a program")
                           : PSA_FAIL(PSA_ERROR_COMPILE, "clBuildProgram failed with error %d\n%s",
                                      (int)result, has_log ? log.bytes : "");
    psai_text_free(&log);
    psai_cl.clReleaseProgram(program);
    return status;
}

/* Gives nothing if the host's context has several devices, for then the first query fails. */
static void fetch_binary(cl_program program, struct text *binary)
{
    size_t size = 0;
    if (psai_cl.clGetProgramInfo(program, CL_PROGRAM_BINARY_SIZES, sizeof size, &size, NULL) !=
        CL_SUCCESS)
        return;
    char *bytes = psai_text_extend(binary, size);
    if (bytes == NULL || psai_cl.clGetProgramInfo(program, CL_PROGRAM_BINARIES, sizeof bytes,
                                                  &bytes, NULL) != CL_SUCCESS)
        psai_text_free(binary);
}

static int build(void *opaque, const char *source, struct text *binary, void **module)
{
    const struct opencl_device *device = opaque;
    cl_int result = CL_SUCCESS;
    cl_program program =
        psai_cl.clCreateProgramWithSource(device->context, 1, &source, NULL, &result);
    PSA_TRY(psai_cl_check(result, "clCreateProgramWithSource"));
    PSA_TRY(finish_program(device, program, module));
    if (binary != NULL)
        fetch_binary(program, binary);
    return PSA_OK;
}

static int load(void *opaque, const struct text *binary, void **module)
{
    const struct opencl_device *device = opaque;
    const unsigned char *bytes = (const unsigned char *)binary->bytes;
    cl_int result = CL_SUCCESS;
    cl_program program = psai_cl.clCreateProgramWithBinary(device->context, 1, &device->id,
                                                           &binary->size, &bytes, NULL, &result);
    PSA_TRY(psai_cl_check(result, "clCreateProgramWithBinary"));
    return finish_program(device, program, module);
}

static void unload(void *device, void *opaque)
{
    (void)device;
    struct module *module = opaque;
    for (int k = 0; k < module->kernel_count; k++)
        psai_cl.clReleaseKernel(module->kernels[k]);
    psai_cl.clReleaseProgram(module->program);
    free(module);
}

static int find_kernel(void *device, void *opaque, const char *name, int local_bytes, void **kernel)
{
    (void)device, (void)local_bytes;
    struct module *module = opaque;
    cl_int result = CL_SUCCESS;
    *kernel = psai_cl.clCreateKernel(module->program, name, &result);
    PSA_TRY(psai_cl_check(result, "clCreateKernel"));
    module->kernels[module->kernel_count++] = *kernel;
    return PSA_OK;
}

static int launch_kernel(void *opaque, const struct launch *launch)
{
    struct opencl_device *device = opaque;
    cl_uint index = 0;
    device->is_busy = true;
    /* NVIDIA refuses a null SVM pointer. No kernel looks at an absent array, so any will do. */
    psa_address any = 0;
    for (int a = 0; a < launch->array_count && any == 0; a++)
        any = launch->arrays[a];
    for (int a = 0; a < launch->array_count; a++)
        PSA_TRY(device->memory->set_array(device, launch->kernel, &index,
                                          launch->arrays[a] != 0 ? launch->arrays[a] : any));
    PSA_TRY(CL_CALL(clSetKernelArg, launch->kernel, index, launch->args_size, launch->args));
    const size_t local[2] = {(size_t)launch->threads, 1};
    const size_t global[2] = {(size_t)launch->blocks[0] * local[0], (size_t)launch->blocks[1]};
    return CL_CALL(clEnqueueNDRangeKernel, device->queue, launch->kernel, 2, NULL, global, local, 0,
                   NULL, NULL);
}

const struct driver psai_opencl_driver = {
    .name = "opencl",
    .count_devices = count_devices,
    .open = open_device,
    .close = close_device,
    .synchronize = synchronize,
    .free_bytes = free_bytes,
    .allocate = allocate,
    .release = release,
    .can_reach = can_reach,
    .copies_slowly = copies_slowly,
    .fill = fill,
    .copy = copy,
    .copy_aside = copy_aside,
    .mark = mark_queue,
    .mark_test = mark_test,
    .mark_gap = mark_gap,
    .mark_free = mark_free,
    .build = build,
    .load = load,
    .unload = unload,
    .find_kernel = find_kernel,
    .launch = launch_kernel,
};
