/* NVIDIA, through the driver API, NVRTC and cuFFT. */
#include <cuda.h>
#include <cufft.h>
#include <nvrtc.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#if __has_include(<nvtx3/nvToolsExt.h>)
#include <nvtx3/nvToolsExt.h> /* all in the header; it costs a test unless a profiler listens */
#define HAVE_NVTX 1
#endif

#include "device/driver.h"
#include "device/loader.h"

// clang-format off
#define DRIVER_FUNCTIONS(X) \
    X(cuInit) X(cuGetErrorString) X(cuDriverGetVersion) X(cuDeviceGetCount) X(cuDeviceGet) \
    X(cuDeviceGetName) X(cuDeviceGetAttribute) X(cuDeviceTotalMem) X(cuDevicePrimaryCtxRetain) \
    X(cuDevicePrimaryCtxRelease) X(cuCtxPushCurrent) X(cuCtxPopCurrent) X(cuStreamCreate) \
    X(cuStreamDestroy) X(cuStreamSynchronize) X(cuStreamWaitEvent) X(cuStreamGetCtx) \
    X(cuStreamQuery) X(cuEventQuery) X(cuEventSynchronize) X(cuEventElapsedTime) \
    X(cuCtxGetCurrent) X(cuCtxGetDevice) X(cuDevicePrimaryCtxGetState) \
    X(cuEventCreate) X(cuEventDestroy) X(cuEventRecord) X(cuMemGetInfo) X(cuMemAlloc) X(cuMemFree) \
    X(cuMemHostAlloc) X(cuMemFreeHost) X(cuPointerGetAttribute) X(cuMemsetD8Async) \
    X(cuMemcpyAsync) X(cuModuleLoadData) X(cuModuleUnload) X(cuModuleGetFunction) \
    X(cuFuncSetAttribute) X(cuLaunchKernelEx) X(cuStreamBeginCapture) X(cuStreamEndCapture) \
    X(cuGraphInstantiateWithFlags) X(cuGraphDestroy) X(cuGraphLaunch) X(cuGraphExecDestroy)
#define NVRTC_FUNCTIONS(X) \
    X(nvrtcVersion) X(nvrtcGetErrorString) X(nvrtcGetNumSupportedArchs) X(nvrtcGetSupportedArchs) \
    X(nvrtcCreateProgram) X(nvrtcDestroyProgram) X(nvrtcCompileProgram) X(nvrtcGetProgramLogSize) \
    X(nvrtcGetProgramLog) X(nvrtcGetCUBINSize) X(nvrtcGetCUBIN) X(nvrtcGetPTXSize) X(nvrtcGetPTX)
#define CUFFT_FUNCTIONS(X) \
    X(cufftCreate) X(cufftDestroy) X(cufftSetAutoAllocation) X(cufftMakePlanMany64) \
    X(cufftSetStream) X(cufftSetWorkArea) X(cufftExecZ2Z)
// clang-format on

static struct {
    DRIVER_FUNCTIONS(PSA_FUNCTION_POINTER)
    NVRTC_FUNCTIONS(PSA_FUNCTION_POINTER)
    CUFFT_FUNCTIONS(PSA_FUNCTION_POINTER)
} api;
#define SYMBOL(name) PSA_SYMBOL(api, name)

static struct library driver_library, nvrtc_library, cufft_library;
static pthread_once_t driver_once = PTHREAD_ONCE_INIT, nvrtc_once = PTHREAD_ONCE_INIT,
                      cufft_once = PTHREAD_ONCE_INIT;

static void load_driver(void)
{
    psai_load_library(&driver_library, (const char *[]){"libcuda.so.1", NULL},
                      (const struct symbol[]){DRIVER_FUNCTIONS(SYMBOL){NULL, NULL}});
    const struct symbol memory[] = {SYMBOL(cuMemFree) SYMBOL(cuMemAlloc)};
    if (driver_library.is_loaded)
        psai_heed_interposer(&memory[0], &memory[1]);
}

static void load_nvrtc(void)
{
    psai_load_library(&nvrtc_library,
                      (const char *[]){PSA_NVRTC_FILE, PSA_CUDA_LIBDIR "/" PSA_NVRTC_FILE, NULL},
                      (const struct symbol[]){NVRTC_FUNCTIONS(SYMBOL){NULL, NULL}});
    /* NVRTC asks for its builtins by name alone, which fails if the toolkit is not on the path. */
    char file[sizeof PSA_CUDA_LIBDIR + 64];
    snprintf(file, sizeof file, "%s/libnvrtc-builtins.so.%d.%d", PSA_CUDA_LIBDIR,
             CUDA_VERSION / 1000, CUDA_VERSION % 1000 / 10);
    psai_load_library(&(struct library){.is_loaded = false}, (const char *[]){file, NULL},
                      &(struct symbol){NULL, NULL});
}

static void load_cufft(void)
{
    psai_load_library(&cufft_library,
                      (const char *[]){PSA_CUFFT_FILE, PSA_CUFFT_LIBDIR "/" PSA_CUFFT_FILE, NULL},
                      (const struct symbol[]){CUFFT_FUNCTIONS(SYMBOL){NULL, NULL}});
}

struct device {
    CUdevice device;
    CUcontext context;
    CUstream streams[1 + MAX_LANES]; /* the queue, then the lanes */
    CUstream side[2];                /* for copies each way */
    CUevent event;
    bool starts_early; /* see BIND in prelude.cl */
    bool is_timed, is_primary, owns_queue, reaches_host_memory;
};

static int check(CUresult result, const char *call)
{
    if (result == CUDA_SUCCESS)
        return PSA_OK;
    const char *text = NULL;
    api.cuGetErrorString(result, &text);
    return PSA_FAIL(result == CUDA_ERROR_OUT_OF_MEMORY ? PSA_ERROR_MEMORY : PSA_ERROR_DEVICE,
                    "%s: %s (%d)", call, text != NULL ? text : "unknown error", (int)result);
}

static void enter(const struct device *device)
{
    api.cuCtxPushCurrent(device->context);
}

static int leave(int status)
{
    CUcontext ours = NULL;
    api.cuCtxPopCurrent(&ours);
    return status;
}

/* CALL_ON makes the device current for the one call, and then puts the host's back. */
#define CALL(function, ...) check(api.function(__VA_ARGS__), #function)
#define CALL_ON(device, function, ...) \
    (enter(device), leave(check(api.function(__VA_ARGS__), #function)))

static void make_current(void *device, bool is_current)
{
    if (is_current)
        enter(device);
    else
        leave(PSA_OK);
}

static int count_devices(const struct settings *settings, int64_t *count)
{
    (void)settings;
    pthread_once(&driver_once, load_driver);
    PSA_TRY(psai_library_status(&driver_library));
    int devices = 0;
    if (CALL(cuInit, 0) != PSA_OK || CALL(cuDeviceGetCount, &devices) != PSA_OK)
        return PSA_ERROR_UNAVAILABLE;
    if (devices == 0)
        return PSA_FAIL(PSA_ERROR_UNAVAILABLE, "no CUDA device is visible");
    pthread_once(&nvrtc_once, load_nvrtc);
    *count = devices;
    return psai_library_status(&nvrtc_library);
}

static int attribute(const struct device *device, CUdevice_attribute which)
{
    int value = 0;
    api.cuDeviceGetAttribute(&value, which, device->device);
    return value;
}

/* Machine code where NVRTC knows the GPU, and PTX of the newest that it knows otherwise. */
static int choose_architecture(int capability, struct device_facts *facts)
{
    int count = 0, known[256] = {0}, best = 0;
    if (api.nvrtcGetNumSupportedArchs(&count) == NVRTC_SUCCESS && count <= PSA_COUNT_OF(known))
        api.nvrtcGetSupportedArchs(known);
    for (int k = 0; k < PSA_COUNT_OF(known); k++)
        best = known[k] <= capability && known[k] > best ? known[k] : best;
    if (best == 0)
        return PSA_FAIL(PSA_ERROR_UNAVAILABLE,
                        "%s does not compile for sm_%d: configure with an older CUDA toolkit",
                        PSA_NVRTC_FILE, capability);
    snprintf(facts->architecture, sizeof facts->architecture, "%s_%d",
             best == capability ? "sm" : "compute", best);
    return PSA_OK;
}

static int describe(struct device *device, struct device_facts *facts)
{
    int driver = 0, major = 0, minor = 0;
    size_t total = 0;
    PSA_TRY(CALL(cuDeviceGetName, facts->name, (int)sizeof facts->name, device->device));
    PSA_TRY(CALL(cuDeviceTotalMem, &total, device->device));
    PSA_TRY(CALL(cuDriverGetVersion, &driver));
    api.nvrtcVersion(&major, &minor);
    snprintf(facts->runtime, sizeof facts->runtime, "CUDA driver %d.%d, NVRTC %d.%d", driver / 1000,
             driver % 1000 / 10, major, minor);
    const int capability = 10 * attribute(device, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR) +
                           attribute(device, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR);
    facts->family = capability >= 90 && capability < 110 ? "h100"
                    : capability == 80                   ? "a100"
                                                         : "generic";
    facts->total_bytes = (int64_t)total;
    facts->is_gpu = facts->pinned_addresses = facts->foreign_addresses = facts->flat_addresses =
        true;
    device->reaches_host_memory =
        attribute(device, CU_DEVICE_ATTRIBUTE_PAGEABLE_MEMORY_ACCESS_USES_HOST_PAGE_TABLES) != 0;
    facts->max_threads = attribute(device, CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK);
    facts->max_local_bytes =
        attribute(device, CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN);
    facts->multiprocessors = attribute(device, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT);
    facts->orders_blocks = true;
    facts->defines = "#define PSA_CUDA\n";
    PSA_TRY(choose_architecture(capability, facts));
    /* A driver loads the machine code of its own major release, but no PTX newer than itself. */
    if (driver < 1000 * major + (facts->architecture[0] == 'c' ? 10 * minor : 0))
        return PSA_FAIL(PSA_ERROR_UNAVAILABLE, "%s: the driver is too old for this toolkit",
                        facts->runtime);
    device->starts_early = strtol(strchr(facts->architecture, '_') + 1, NULL, 10) >= 90;
    return PSA_OK;
}

/* The CUDA context that the host works in: its stream's, or else the current one, if that is on the
 * chosen device. GCC's OpenACC and OpenMP make their own. NULL if there is none. */
static int find_hosts_context(struct device *device, const struct settings *settings,
                              struct device_facts *facts)
{
    CUstream stream = device->streams[0];
    const bool has_own_stream =
        stream != NULL && stream != CU_STREAM_LEGACY && stream != CU_STREAM_PER_THREAD;
    CUcontext hosts = NULL;
    CUdevice hosts_device = 0;
    PSA_TRY(has_own_stream ? CALL(cuStreamGetCtx, stream, &hosts) : CALL(cuCtxGetCurrent, &hosts));
    if (hosts == NULL)
        return PSA_OK;
    api.cuCtxPushCurrent(hosts);
    PSA_TRY(leave(CALL(cuCtxGetDevice, &hosts_device)));
    if (has_own_stream) {
        PSA_REQUIRE(hosts_device == device->device || psai_option_int(settings, OPTION_device) < 0,
                    "option stream belongs to another device than option device names");
        facts->index = device->device = hosts_device;
    }
    device->context = hosts_device == device->device ? hosts : NULL;
    return PSA_OK;
}

/* The primary context is the runtime API's too, so the host's own allocations are valid in it. It
 * is retained even where it came as the host's, who may let go of it first. */
static int open_context(struct device *device)
{
    unsigned flags = 0;
    int is_active = 0;
    PSA_TRY(CALL(cuDevicePrimaryCtxGetState, device->device, &flags, &is_active));
    if (device->context != NULL && !is_active)
        return PSA_OK;
    CUcontext primary = NULL;
    PSA_TRY(CALL(cuDevicePrimaryCtxRetain, &primary, device->device));
    device->is_primary = device->context == NULL || device->context == primary;
    if (!device->is_primary)
        return CALL(cuDevicePrimaryCtxRelease, device->device);
    device->context = primary;
    return PSA_OK;
}

static int open_device(const struct settings *settings, struct device_facts *facts, void **out)
{
    struct device *device = calloc(1, sizeof *device);
    if (device == NULL)
        return PSA_OUT_OF_HOST_MEMORY("a context");
    *out = device;
    device->streams[0] = host_pointer(psai_option_int(settings, OPTION_stream));
    device->owns_queue = device->streams[0] == NULL;
    PSA_TRY(CALL(cuDeviceGet, &device->device, (int)facts->index));
    PSA_TRY(find_hosts_context(device, settings, facts));
    PSA_TRY(describe(device, facts));
    PSA_TRY(open_context(device));
    if (device->owns_queue) /* a blocking one, so that it is ordered with the default stream */
        PSA_TRY(CALL_ON(device, cuStreamCreate, &device->streams[0], CU_STREAM_DEFAULT));
    facts->stream = host_address(device->streams[0]);
    device->is_timed = psai_option_int(settings, OPTION_profile) != 0;
    return CALL_ON(device, cuEventCreate, &device->event, CU_EVENT_DISABLE_TIMING);
}

static void close_device(void *opaque)
{
    struct device *device = opaque;
    if (device->context != NULL) {
        enter(device);
        for (int s = device->owns_queue ? 0 : 1; s <= MAX_LANES; s++)
            if (device->streams[s] != NULL)
                api.cuStreamDestroy(device->streams[s]);
        for (int way = TO_DEVICE; way <= TO_HOST; way++)
            if (device->side[way] != NULL)
                api.cuStreamDestroy(device->side[way]);
        if (device->event != NULL)
            api.cuEventDestroy(device->event);
        leave(PSA_OK);
        if (device->is_primary)
            api.cuDevicePrimaryCtxRelease(device->device);
    }
    free(device);
}

static CUstream queue_of(const struct device *device)
{
    return device->streams[0];
}

static int synchronize(void *device)
{
    return CALL_ON(device, cuStreamSynchronize, queue_of(device));
}

static int free_bytes(void *device, int64_t *bytes)
{
    size_t available = 0, total = 0;
    PSA_TRY(CALL_ON(device, cuMemGetInfo, &available, &total));
    *bytes = (int64_t)available;
    return PSA_OK;
}

static int allocate(void *device, enum memory_kind kind, int64_t bytes, psa_address *address)
{
    CUdeviceptr on_device = 0;
    void *pinned = NULL;
    PSA_TRY(kind == MEMORY_DEVICE ? CALL_ON(device, cuMemAlloc, &on_device, (size_t)bytes)
                                  : CALL_ON(device, cuMemHostAlloc, &pinned, (size_t)bytes,
                                            CU_MEMHOSTALLOC_DEVICEMAP));
    *address = kind == MEMORY_DEVICE ? (psa_address)on_device : host_address(pinned);
    return PSA_OK;
}

static void release(void *device, enum memory_kind kind, psa_address address)
{
    enter(device);
    if (kind == MEMORY_DEVICE)
        api.cuMemFree((CUdeviceptr)address);
    else
        api.cuMemFreeHost(host_pointer(address));
    leave(PSA_OK);
}

static bool can_reach(void *opaque, psa_address address)
{
    const struct device *device = opaque;
    CUdeviceptr mapped = 0;
    enter(device);
    const CUresult result = api.cuPointerGetAttribute(&mapped, CU_POINTER_ATTRIBUTE_DEVICE_POINTER,
                                                      (CUdeviceptr)address);
    unsigned kind = 0; /* stays so for ordinary host memory, but not for another GPU's */
    if (result != CUDA_SUCCESS && device->reaches_host_memory)
        api.cuPointerGetAttribute(&kind, CU_POINTER_ATTRIBUTE_MEMORY_TYPE, (CUdeviceptr)address);
    leave(PSA_OK);
    return result == CUDA_SUCCESS ? mapped == (CUdeviceptr)address
                                  : device->reaches_host_memory && kind != CU_MEMORYTYPE_DEVICE;
}

static bool copies_slowly(void *device, psa_address host)
{
    return !can_reach(device, host);
}

static int fill(void *device, psa_address to, int value, int64_t bytes)
{
    return CALL_ON(device, cuMemsetD8Async, (CUdeviceptr)to, (unsigned char)value, (size_t)bytes,
                   queue_of(device));
}

static int copy(void *device, enum direction direction, psa_address to, psa_address from,
                int64_t bytes)
{
    (void)direction;
    return CALL_ON(device, cuMemcpyAsync, (CUdeviceptr)to, (CUdeviceptr)from, (size_t)bytes,
                   queue_of(device));
}

static void mark_free(void *device, void *mark)
{
    enter(device);
    api.cuEventDestroy(mark);
    leave(PSA_OK);
}

static int mark_on(struct device *device, CUstream stream, void **mark)
{
    CUevent event = NULL;
    PSA_TRY(CALL_ON(device, cuEventCreate, &event,
                    device->is_timed ? CU_EVENT_DEFAULT : CU_EVENT_DISABLE_TIMING));
    const int status = CALL_ON(device, cuEventRecord, event, stream);
    if (status != PSA_OK)
        mark_free(device, event);
    *mark = status == PSA_OK ? event : NULL;
    return status;
}

static int mark_queue(void *device, void **mark)
{
    return mark_on(device, queue_of(device), mark);
}

static int mark_test(void *device, void *mark, bool waits, bool *is_reached)
{
    enter(device);
    const CUresult result = mark == NULL ? api.cuStreamQuery(queue_of(device))
                            : waits      ? api.cuEventSynchronize(mark)
                                         : api.cuEventQuery(mark);
    *is_reached = result == CUDA_SUCCESS;
    return leave(result == CUDA_ERROR_NOT_READY ? PSA_OK : check(result, "queued work"));
}

static int mark_gap(void *device, void *earlier, void *later, double *seconds)
{
    float milliseconds = 0;
    PSA_TRY(CALL_ON(device, cuEventElapsedTime, &milliseconds, earlier, later));
    *seconds = 1e-3 * milliseconds;
    return PSA_OK;
}

static int copy_aside(void *opaque, enum direction direction, psa_address to, psa_address from,
                      int64_t bytes, void **mark)
{
    struct device *device = opaque;
    CUstream *side = &device->side[direction];
    if (*side == NULL)
        PSA_TRY(CALL_ON(device, cuStreamCreate, side, CU_STREAM_NON_BLOCKING));
    PSA_TRY(
        CALL_ON(device, cuMemcpyAsync, (CUdeviceptr)to, (CUdeviceptr)from, (size_t)bytes, *side));
    return mark_on(device, *side, mark);
}

static void range(const char *name)
{
    (void)name;
#ifdef HAVE_NVTX
    if (name != NULL)
        nvtxRangePushA(name);
    else
        nvtxRangePop();
#endif
}

static bool fetch(nvrtcProgram program, nvrtcResult (*get_size)(nvrtcProgram, size_t *),
                  nvrtcResult (*get)(nvrtcProgram, char *), struct text *text)
{
    size_t size = 0;
    char *bytes = get_size(program, &size) == NVRTC_SUCCESS ? psai_text_extend(text, size) : NULL;
    return bytes != NULL && get(program, bytes) == NVRTC_SUCCESS;
}

static int compile(const char *architecture, const char *source, struct text *binary,
                   struct text *log)
{
    pthread_once(&nvrtc_once, load_nvrtc);
    PSA_TRY(psai_library_status(&nvrtc_library));
    char target[160];
    snprintf(target, sizeof target, "-arch=%s", architecture);
    const char *const options[] = {target, "-std=c++17", "-w", "--ptxas-options=-v"};
    const bool is_cubin = architecture[0] == 's';

    nvrtcProgram program = NULL;
    nvrtcResult result = api.nvrtcCreateProgram(&program, source, "psolveraccel.cu", 0, NULL, NULL);
    if (result != NVRTC_SUCCESS)
        return PSA_FAIL(PSA_ERROR_COMPILE, "NVRTC: %s", api.nvrtcGetErrorString(result));
    result = api.nvrtcCompileProgram(program, PSA_COUNT_OF(options), options);
    const bool has_log = fetch(program, api.nvrtcGetProgramLogSize, api.nvrtcGetProgramLog, log);
    const bool has_binary = result == NVRTC_SUCCESS &&
                            fetch(program, is_cubin ? api.nvrtcGetCUBINSize : api.nvrtcGetPTXSize,
                                  is_cubin ? api.nvrtcGetCUBIN : api.nvrtcGetPTX, binary);
    api.nvrtcDestroyProgram(&program);
    if (!has_binary)
        return PSA_FAIL(PSA_ERROR_COMPILE, "NVRTC gave no code for %s: %s\n%s", architecture,
                        api.nvrtcGetErrorString(result), has_log ? log->bytes : "");
    return PSA_OK;
}

static int load(void *device, const struct text *binary, void **module)
{
    CUmodule loaded = NULL;
    PSA_TRY(CALL_ON(device, cuModuleLoadData, &loaded, binary->bytes));
    *module = loaded;
    return PSA_OK;
}

static void unload(void *device, void *module)
{
    enter(device);
    api.cuModuleUnload(module);
    leave(PSA_OK);
}

static int find_kernel(void *device, void *module, const char *name, int local_bytes, void **kernel)
{
    CUfunction function = NULL;
    PSA_TRY(CALL_ON(device, cuModuleGetFunction, &function, module, name));
    *kernel = function;
    return CALL_ON(device, cuFuncSetAttribute, function,
                   CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, local_bytes);
}

static int launch_kernel(void *opaque, const struct launch *launch)
{
    const struct device *device = opaque;
    void *parameters[MAX_KERNEL_ARRAYS + 1];
    launch_parameters(launch, parameters);
    CUlaunchAttribute early = {.id = CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION,
                               .value.programmaticStreamSerializationAllowed = 1};
    const CUlaunchConfig config = {(unsigned)launch->blocks[0],
                                   (unsigned)launch->blocks[1],
                                   1,
                                   (unsigned)launch->threads,
                                   1,
                                   1,
                                   (unsigned)launch->local_bytes,
                                   device->streams[launch->lane],
                                   &early,
                                   device->starts_early && launch->lane == 0};
    return CALL_ON(device, cuLaunchKernelEx, &config, launch->kernel, parameters, NULL);
}

static int make_wait(const struct device *device, int waiting, int awaited)
{
    PSA_TRY(CALL_ON(device, cuEventRecord, device->event, device->streams[awaited]));
    return CALL_ON(device, cuStreamWaitEvent, device->streams[waiting], device->event, 0);
}

static void graph_free(void *device, void *graph)
{
    enter(device);
    api.cuGraphExecDestroy(graph); /* a replay that is still queued completes */
    leave(PSA_OK);
}

static int record_end(void *opaque, int lanes, void **graph)
{
    const struct device *device = opaque;
    int status = PSA_OK;
    for (int lane = 2; lane <= lanes && status == PSA_OK; lane++)
        status = make_wait(device, 1, lane);
    CUgraph captured = NULL;
    CUgraphExec runnable = NULL;
    const int ended = CALL_ON(device, cuStreamEndCapture, device->streams[1], &captured);
    if (status == PSA_OK)
        status = ended != PSA_OK
                     ? ended
                     : CALL_ON(device, cuGraphInstantiateWithFlags, &runnable, captured, 0);
    if (captured != NULL)
        api.cuGraphDestroy(captured);
    *graph = runnable;
    return status;
}

/* The lanes are captured and never the queue, which may be the host's. */
static int record_begin(void *opaque, int lanes)
{
    struct device *device = opaque;
    for (int lane = 1; lane <= lanes; lane++)
        if (device->streams[lane] == NULL)
            PSA_TRY(
                CALL_ON(device, cuStreamCreate, &device->streams[lane], CU_STREAM_NON_BLOCKING));
    PSA_TRY(
        CALL_ON(device, cuStreamBeginCapture, device->streams[1], CU_STREAM_CAPTURE_MODE_RELAXED));
    int status = PSA_OK;
    for (int lane = 2; lane <= lanes && status == PSA_OK; lane++)
        status = make_wait(device, lane, 1);
    void *abandoned = NULL;
    if (status != PSA_OK && record_end(device, 1, &abandoned) == PSA_OK)
        graph_free(device, abandoned);
    return status;
}

static int replay(void *device, void *graph)
{
    return CALL_ON(device, cuGraphLaunch, graph, queue_of(device));
}

static int check_fft(cufftResult result, const char *call)
{
    if (result == CUFFT_SUCCESS)
        return PSA_OK;
    return PSA_FAIL(result == CUFFT_ALLOC_FAILED   ? PSA_ERROR_MEMORY
                    : result == CUFFT_INVALID_SIZE ? PSA_ERROR_UNSUPPORTED
                                                   : PSA_ERROR_DEVICE,
                    "%s failed with cuFFT error %d", call, (int)result);
}

#define FFT_CALL(device, function, ...) \
    (enter(device), leave(check_fft(api.function(__VA_ARGS__), #function)))

static int fft_load(void)
{
    pthread_once(&cufft_once, load_cufft);
    return psai_library_status(&cufft_library);
}

static int fft_create(void *device, const struct fft_batch *batch, void **fft, int64_t *work_bytes)
{
    PSA_TRY(fft_load());
    cufftHandle handle = 0;
    PSA_TRY(FFT_CALL(device, cufftCreate, &handle));
    *fft = host_pointer((psa_address)handle + 1); /* never NULL */

    long long length = batch->length;
    const long long distance = batch->stride == 1 ? length : 1;
    size_t bytes = 0;
    PSA_TRY(FFT_CALL(device, cufftSetAutoAllocation, handle, 0));
    PSA_TRY(FFT_CALL(device, cufftMakePlanMany64, handle, 1, &length, &length, batch->stride,
                     distance, &length, batch->stride, distance, CUFFT_Z2Z, batch->count, &bytes));
    *work_bytes = (int64_t)bytes;
    return FFT_CALL(device, cufftSetStream, handle, queue_of(device));
}

static cufftHandle handle_of(const void *fft)
{
    return (cufftHandle)(host_address(fft) - 1);
}

static int fft_run(void *device, void *fft, psa_address values, psa_address work, bool is_inverse)
{
    PSA_TRY(FFT_CALL(device, cufftSetWorkArea, handle_of(fft), host_pointer(work)));
    return FFT_CALL(device, cufftExecZ2Z, handle_of(fft), host_pointer(values),
                    host_pointer(values), is_inverse ? CUFFT_INVERSE : CUFFT_FORWARD);
}

static void fft_free(void *device, void *fft)
{
    enter(device);
    api.cufftDestroy(handle_of(fft));
    leave(PSA_OK);
}

const struct driver psai_cuda_driver = {
    .name = "cuda",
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
    .make_current = make_current,
    .range = range,
    .compile = compile,
    .load = load,
    .unload = unload,
    .find_kernel = find_kernel,
    .launch = launch_kernel,
    .record_begin = record_begin,
    .record_end = record_end,
    .replay = replay,
    .graph_free = graph_free,
    .fft_load = fft_load,
    .fft_create = fft_create,
    .fft_run = fft_run,
    .fft_free = fft_free,
    .blas = &(const struct vendor_blas){{PSA_CUBLAS_FILE, PSA_CUFFT_LIBDIR "/" PSA_CUBLAS_FILE},
                                        "cublasCreate_v2",
                                        "cublasDestroy_v2",
                                        "cublasSetStream_v2",
                                        "cublasSetAtomicsMode",
                                        {"cublasDgemm_v2", "cublasZgemm_v2"},
                                        .as_it_is = 0,
                                        .handle_bytes = 32 << 20},
};
