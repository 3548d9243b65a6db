/* AMD, through the HIP runtime, hipRTC and hipFFT. */
#include <dlfcn.h>
#include <glob.h>
#include <hip/hip_runtime_api.h>
#include <hip/hiprtc.h>
#include <hipfft/hipfft.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "device/driver.h"
#include "device/loader.h"

// clang-format off
#define RUNTIME_FUNCTIONS(X) \
    X(hipGetErrorString) X(hipGetLastError) X(hipRuntimeGetVersion) X(hipGetDeviceCount) \
    X(hipGetDevice) X(hipSetDevice) X(hipGetDeviceProperties) X(hipStreamCreateWithFlags) \
    X(hipStreamDestroy) X(hipStreamSynchronize) X(hipStreamWaitEvent) X(hipEventCreateWithFlags) \
    X(hipStreamQuery) X(hipEventQuery) X(hipEventSynchronize) X(hipEventElapsedTime) \
    X(hipStreamGetDevice) X(hipPeekAtLastError) \
    X(hipEventDestroy) X(hipEventRecord) X(hipMemGetInfo) X(hipMalloc) X(hipFree) X(hipHostMalloc) \
    X(hipHostFree) X(hipPointerGetAttributes) X(hipMemsetAsync) X(hipMemcpyAsync) \
    X(hipModuleLoadData) X(hipModuleUnload) X(hipModuleGetFunction) X(hipModuleLaunchKernel) \
    X(hipStreamBeginCapture) X(hipStreamEndCapture) X(hipGraphInstantiate) X(hipGraphDestroy) \
    X(hipGraphLaunch) X(hipGraphExecDestroy)
#define HIPRTC_FUNCTIONS(X) \
    X(hiprtcGetErrorString) X(hiprtcCreateProgram) X(hiprtcDestroyProgram) X(hiprtcCompileProgram) \
    X(hiprtcGetProgramLogSize) X(hiprtcGetProgramLog) X(hiprtcGetCodeSize) X(hiprtcGetCode)
#define HIPFFT_FUNCTIONS(X) \
    X(hipfftCreate) X(hipfftDestroy) X(hipfftSetAutoAllocation) X(hipfftMakePlanMany64) \
    X(hipfftSetStream) X(hipfftSetWorkArea) X(hipfftExecZ2Z)
// clang-format on

static struct {
    RUNTIME_FUNCTIONS(PSA_FUNCTION_POINTER)
    HIPRTC_FUNCTIONS(PSA_FUNCTION_POINTER)
    HIPFFT_FUNCTIONS(PSA_FUNCTION_POINTER)
} api;
#define SYMBOL(name) PSA_SYMBOL(api, name)

static struct library runtime_library, hiprtc_library, hipfft_library;
static pthread_once_t runtime_once = PTHREAD_ONCE_INIT, hipfft_once = PTHREAD_ONCE_INIT,
                      roctx_once = PTHREAD_ONCE_INIT;

/* Structs change between major versions, so the names carry that of the headers. */
#define OR_IN_ROCM(file) file, PSA_ROCM_LIBDIR "/" file

static int (*push_range)(const char *name), (*pop_range)(void);

/* A profiler that wants ranges has loaded ROCTX by now. Otherwise it is left alone. */
static void find_roctx(void)
{
    static const char *const files[] = {"librocprofiler-sdk-roctx.so.1",
                                        "librocprofiler-sdk-roctx.so.0", "libroctx64.so.4"};
    void *handle = NULL;
    for (int f = 0; f < PSA_COUNT_OF(files) && handle == NULL; f++)
        handle = dlopen(files[f], RTLD_NOW | RTLD_NOLOAD);
    void *push = dlsym(handle != NULL ? handle : RTLD_DEFAULT, "roctxRangePushA");
    void *pop = dlsym(handle != NULL ? handle : RTLD_DEFAULT, "roctxRangePop");
    if (push != NULL && pop != NULL) {
        memcpy(&push_range, &push, sizeof push);
        memcpy(&pop_range, &pop, sizeof pop);
    }
}

static void range(const char *name)
{
    if (push_range != NULL)
        (void)(name != NULL ? push_range(name) : pop_range());
}

static void load_runtime(void)
{
    psai_load_library(&runtime_library, (const char *[]){OR_IN_ROCM(PSA_HIP_FILE), NULL},
                      (const struct symbol[]){RUNTIME_FUNCTIONS(SYMBOL){NULL, NULL}});
    const struct symbol memory[] = {SYMBOL(hipFree) SYMBOL(hipMalloc)};
    if (runtime_library.is_loaded)
        psai_heed_interposer(&memory[0], &memory[1]);
    psai_load_library(&hiprtc_library, /* older releases have it inside the runtime */
                      (const char *[]){OR_IN_ROCM(PSA_HIPRTC_FILE), OR_IN_ROCM(PSA_HIP_FILE), NULL},
                      (const struct symbol[]){HIPRTC_FUNCTIONS(SYMBOL){NULL, NULL}});
}

/* Its name does not tell which runtime it needs, so the one beside the runtime comes first. */
static void load_hipfft(void)
{
    char sibling[4096];
    psai_sibling_file(&api.hipGetDeviceCount, PSA_HIPFFT_FILE, sibling, sizeof sibling);
    psai_load_library(&hipfft_library, (const char *[]){sibling, OR_IN_ROCM(PSA_HIPFFT_FILE), NULL},
                      (const struct symbol[]){HIPFFT_FUNCTIONS(SYMBOL){NULL, NULL}});
}

enum { LEGACY_STREAM = 1 }; /* hipStreamLegacy, which older headers lack */

struct device {
    int index;
    int hosts_index, outer_index;       /* to put back after a call, and after make_current */
    hipStream_t streams[1 + MAX_LANES]; /* the queue, then the lanes */
    hipStream_t side[2];                /* for copies each way */
    hipEvent_t event;
    bool is_timed, owns_queue, reaches_host_memory;
};

/* An error is also cleared, or the host's next hipGetLastError would find it. */
static int check(hipError_t result, const char *call)
{
    if (result == hipSuccess)
        return PSA_OK;
    api.hipGetLastError();
    return PSA_FAIL(result == hipErrorOutOfMemory ? PSA_ERROR_MEMORY : PSA_ERROR_DEVICE,
                    "%s: %s (%d)", call, api.hipGetErrorString(result), (int)result);
}

static void enter(struct device *device)
{
    device->hosts_index = device->index;
    api.hipGetDevice(&device->hosts_index);
    if (device->hosts_index != device->index)
        api.hipSetDevice(device->index);
}

static int leave(const struct device *device, int status)
{
    if (device->hosts_index != device->index)
        api.hipSetDevice(device->hosts_index);
    return status;
}

/* CALL_ON makes the device current for the one call, and then puts the host's back. */
#define CALL(function, ...) check(api.function(__VA_ARGS__), #function)
#define CALL_ON(device, function, ...) \
    (enter(device), leave(device, check(api.function(__VA_ARGS__), #function)))
#define TIDY_ON(device, function, ...) \
    (enter(device), api.function(__VA_ARGS__), leave(device, PSA_OK))

static void make_current(void *opaque, bool is_current)
{
    struct device *device = opaque;
    if (is_current)
        api.hipGetDevice(&device->outer_index);
    api.hipSetDevice(is_current ? device->index : device->outer_index);
}

static int count_devices(const struct settings *settings, int64_t *count)
{
    (void)settings;
    pthread_once(&runtime_once, load_runtime);
    PSA_TRY(psai_library_status(&runtime_library));
    int devices = 0;
    const hipError_t result = api.hipGetDeviceCount(&devices);
    if (result != hipSuccess || devices == 0)
        return PSA_FAIL(PSA_ERROR_UNAVAILABLE, "no AMD GPU is visible (hipGetDeviceCount: %s)",
                        api.hipGetErrorString(result));
    *count = devices;
    pthread_once(&roctx_once, find_roctx);
    return psai_library_status(&hiprtc_library);
}

static const char *family_of(const char *architecture)
{
    static const char *const families[][2] = {
        {"gfx90a", "mi200"}, {"gfx94", "mi300"}, {"gfx95", "mi300"}, {"gfx11", "rdna3"}};
    for (int f = 0; f < PSA_COUNT_OF(families); f++)
        if (strncmp(architecture, families[f][0], strlen(families[f][0])) == 0)
            return families[f][1];
    return "generic";
}

static int describe(struct device *device, struct device_facts *facts)
{
    hipDeviceProp_t properties;
    int version = 0; /* hipRTC's own says nothing, and the cache is keyed on this */
    PSA_TRY(CALL(hipGetDeviceProperties, &properties, device->index));
    PSA_TRY(CALL(hipRuntimeGetVersion, &version));
    snprintf(facts->architecture, sizeof facts->architecture, "%.127s", properties.gcnArchName);
    snprintf(facts->name, sizeof facts->name, "%.120s (%.120s)", properties.name,
             facts->architecture);
    snprintf(facts->runtime, sizeof facts->runtime, "HIP %d.%d.%d", version / 10000000,
             version / 100000 % 100, version % 100000);
    facts->family = family_of(facts->architecture);
    facts->total_bytes = (int64_t)properties.totalGlobalMem;
    facts->is_gpu = facts->pinned_addresses = facts->foreign_addresses = facts->flat_addresses =
        true;
    device->reaches_host_memory = properties.pageableMemoryAccess != 0;
    facts->max_threads = properties.maxThreadsPerBlock;
    facts->max_local_bytes = (int)properties.sharedMemPerBlock;
    facts->orders_blocks = true;
    facts->defines = "#define PSA_HIP\n";
    return PSA_OK;
}

static int open_device(const struct settings *settings, struct device_facts *facts, void **out)
{
    struct device *device = calloc(1, sizeof *device);
    if (device == NULL)
        return PSA_OUT_OF_HOST_MEMORY("a context");
    *out = device;
    device->index = (int)facts->index;
    device->streams[0] = host_pointer(psai_option_int(settings, OPTION_stream));
    device->owns_queue = device->streams[0] == NULL;
    if (host_address(device->streams[0]) == LEGACY_STREAM)
        device->streams[0] = NULL; /* the same stream, by a name that every release knows */
    if (device->streams[0] != NULL && device->streams[0] != hipStreamPerThread) {
        PSA_TRY(CALL(hipStreamGetDevice, device->streams[0], &device->index));
        PSA_REQUIRE(device->index == facts->index || psai_option_int(settings, OPTION_device) < 0,
                    "option stream belongs to another device than option device names");
        facts->index = device->index;
    }
    PSA_TRY(describe(device, facts));
    if (device->owns_queue) /* a blocking one, so that it is ordered with the host's null stream */
        PSA_TRY(CALL_ON(device, hipStreamCreateWithFlags, &device->streams[0], hipStreamDefault));
    facts->stream = host_address(device->streams[0]);
    device->is_timed = psai_option_int(settings, OPTION_profile) != 0;
    return CALL_ON(device, hipEventCreateWithFlags, &device->event, hipEventDisableTiming);
}

static void close_device(void *opaque)
{
    struct device *device = opaque;
    for (int s = device->owns_queue ? 0 : 1; s <= MAX_LANES; s++)
        if (device->streams[s] != NULL)
            TIDY_ON(device, hipStreamDestroy, device->streams[s]);
    for (int way = TO_DEVICE; way <= TO_HOST; way++)
        if (device->side[way] != NULL)
            TIDY_ON(device, hipStreamDestroy, device->side[way]);
    if (device->event != NULL)
        TIDY_ON(device, hipEventDestroy, device->event);
    free(device);
}

static hipStream_t queue_of(const struct device *device)
{
    return device->streams[0];
}

static int synchronize(void *device)
{
    return CALL_ON(device, hipStreamSynchronize, queue_of(device));
}

static int free_bytes(void *device, int64_t *bytes)
{
    size_t available = 0, total = 0;
    PSA_TRY(CALL_ON(device, hipMemGetInfo, &available, &total));
    *bytes = (int64_t)available;
    return PSA_OK;
}

static int allocate(void *device, enum memory_kind kind, int64_t bytes, psa_address *address)
{
    void *memory = NULL;
    PSA_TRY(kind == MEMORY_DEVICE
                ? CALL_ON(device, hipMalloc, &memory, (size_t)bytes)
                : CALL_ON(device, hipHostMalloc, &memory, (size_t)bytes, hipHostMallocMapped));
    *address = host_address(memory);
    return PSA_OK;
}

static void release(void *device, enum memory_kind kind, psa_address address)
{
    if (kind == MEMORY_DEVICE)
        TIDY_ON(device, hipFree, host_pointer(address));
    else
        TIDY_ON(device, hipHostFree, host_pointer(address));
}

/* Ordinary host memory is an error before ROCm 6, and has no device pointer from then on. The call
 * also succeeds for another GPU's memory, and for registered memory that the device sees elsewhere.
 */
static bool can_reach(void *opaque, psa_address address)
{
    struct device *device = opaque;
    hipPointerAttribute_t found = {.devicePointer = NULL};
    if (CALL_ON(device, hipPointerGetAttributes, &found, host_pointer(address)) != PSA_OK ||
        found.devicePointer == NULL)
        return device->reaches_host_memory;
    if (found.type == hipMemoryTypeDevice && !found.isManaged)
        return found.device == device->index;
    return found.devicePointer == host_pointer(address) || device->reaches_host_memory;
}

static bool copies_slowly(void *device, psa_address host)
{
    return !can_reach(device, host);
}

static int fill(void *device, psa_address to, int value, int64_t bytes)
{
    return CALL_ON(device, hipMemsetAsync, host_pointer(to), value, (size_t)bytes,
                   queue_of(device));
}

static int copy(void *device, enum direction direction, psa_address to, psa_address from,
                int64_t bytes)
{
    (void)direction;
    return CALL_ON(device, hipMemcpyAsync, host_pointer(to), host_pointer(from), (size_t)bytes,
                   hipMemcpyDefault, queue_of(device));
}

/* An event knows its device, so those that another thread may make do not enter it. */
static void mark_free(void *device, void *mark)
{
    (void)device;
    api.hipEventDestroy(mark);
}

static int mark_on(struct device *device, hipStream_t stream, void **mark)
{
    hipEvent_t event = NULL;
    PSA_TRY(CALL_ON(device, hipEventCreateWithFlags, &event,
                    device->is_timed ? hipEventDefault : hipEventDisableTiming));
    const int status = CALL_ON(device, hipEventRecord, event, stream);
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
    const hipError_t result = mark == NULL ? api.hipStreamQuery(queue_of(device))
                              : waits      ? api.hipEventSynchronize(mark)
                                           : api.hipEventQuery(mark);
    *is_reached = result == hipSuccess;
    /* Before ROCm 7 that counts as an error. From then on, the last one may be the host's. */
    if (result == hipErrorNotReady && api.hipPeekAtLastError() == hipErrorNotReady)
        api.hipGetLastError();
    return result == hipErrorNotReady ? PSA_OK : check(result, "queued work");
}

static int mark_gap(void *device, void *earlier, void *later, double *seconds)
{
    float milliseconds = 0;
    PSA_TRY(CALL_ON(device, hipEventElapsedTime, &milliseconds, earlier, later));
    *seconds = 1e-3 * milliseconds;
    return PSA_OK;
}

static int copy_aside(void *opaque, enum direction direction, psa_address to, psa_address from,
                      int64_t bytes, void **mark)
{
    struct device *device = opaque;
    hipStream_t *side = &device->side[direction];
    if (*side == NULL)
        PSA_TRY(CALL_ON(device, hipStreamCreateWithFlags, side, hipStreamNonBlocking));
    PSA_TRY(CALL_ON(device, hipMemcpyAsync, host_pointer(to), host_pointer(from), (size_t)bytes,
                    hipMemcpyDefault, *side));
    return mark_on(device, *side, mark);
}

static bool fetch(hiprtcProgram program, hiprtcResult (*get_size)(hiprtcProgram, size_t *),
                  hiprtcResult (*get)(hiprtcProgram, char *), struct text *text)
{
    size_t size = 0;
    char *bytes = get_size(program, &size) == HIPRTC_SUCCESS ? psai_text_extend(text, size) : NULL;
    return bytes != NULL && (size == 0 || get(program, bytes) == HIPRTC_SUCCESS);
}

static int compile(const char *architecture, const char *source, struct text *binary,
                   struct text *log)
{
    pthread_once(&runtime_once, load_runtime);
    PSA_TRY(psai_library_status(&hiprtc_library));
    char target[160];
    snprintf(target, sizeof target, "--offload-arch=%s", architecture);
    const char *options[] = {target, "-std=c++17", "-O3"};

    hiprtcProgram program = NULL;
    hiprtcResult result =
        api.hiprtcCreateProgram(&program, source, "psolveraccel.hip", 0, NULL, NULL);
    if (result != HIPRTC_SUCCESS)
        return PSA_FAIL(PSA_ERROR_COMPILE, "hipRTC: %s", api.hiprtcGetErrorString(result));
    result = api.hiprtcCompileProgram(program, PSA_COUNT_OF(options), options);
    const bool has_log = fetch(program, api.hiprtcGetProgramLogSize, api.hiprtcGetProgramLog, log);
    const bool has_binary = result == HIPRTC_SUCCESS &&
                            fetch(program, api.hiprtcGetCodeSize, api.hiprtcGetCode, binary);
    api.hiprtcDestroyProgram(&program);
    if (!has_binary)
        return PSA_FAIL(PSA_ERROR_COMPILE, "hipRTC gave no code for %s: %s\n%s", architecture,
                        api.hiprtcGetErrorString(result), has_log ? log->bytes : "");
    return PSA_OK;
}

static int load(void *device, const struct text *binary, void **module)
{
    hipModule_t loaded = NULL;
    PSA_TRY(CALL_ON(device, hipModuleLoadData, &loaded, binary->bytes));
    *module = loaded;
    return PSA_OK;
}

static void unload(void *device, void *module)
{
    TIDY_ON(device, hipModuleUnload, module);
}

/* Local memory is declared with its size in the source, so a launch asks for none. */
static int find_kernel(void *device, void *module, const char *name, int local_bytes, void **kernel)
{
    (void)local_bytes;
    hipFunction_t function = NULL;
    PSA_TRY(CALL_ON(device, hipModuleGetFunction, &function, module, name));
    *kernel = function;
    return PSA_OK;
}

static int launch_kernel(void *opaque, const struct launch *launch)
{
    struct device *device = opaque;
    if (launch->blocks[0] * launch->threads > UINT32_MAX)
        return PSA_FAIL(PSA_ERROR_UNSUPPORTED, "this grid needs more than HIP's 2^32 threads");
    void *parameters[MAX_KERNEL_ARRAYS + 1];
    launch_parameters(launch, parameters);
    return CALL_ON(device, hipModuleLaunchKernel, launch->kernel, (unsigned)launch->blocks[0],
                   (unsigned)launch->blocks[1], 1, (unsigned)launch->threads, 1, 1, 0,
                   device->streams[launch->lane], parameters, NULL);
}

static int make_wait(struct device *device, int waiting, int awaited)
{
    PSA_TRY(CALL_ON(device, hipEventRecord, device->event, device->streams[awaited]));
    return CALL_ON(device, hipStreamWaitEvent, device->streams[waiting], device->event, 0);
}

/* HIP does not promise that a queued replay outlives its graph. */
static void graph_free(void *device, void *graph)
{
    TIDY_ON(device, hipStreamSynchronize, queue_of(device));
    TIDY_ON(device, hipGraphExecDestroy, graph);
}

static int record_end(void *opaque, int lanes, void **graph)
{
    struct device *device = opaque;
    int status = PSA_OK;
    for (int lane = 2; lane <= lanes && status == PSA_OK; lane++)
        status = make_wait(device, 1, lane);
    hipGraph_t captured = NULL;
    hipGraphExec_t runnable = NULL;
    const int ended = CALL_ON(device, hipStreamEndCapture, device->streams[1], &captured);
    if (status == PSA_OK)
        status = ended != PSA_OK
                     ? ended
                     : CALL_ON(device, hipGraphInstantiate, &runnable, captured, NULL, NULL, 0);
    if (captured != NULL)
        TIDY_ON(device, hipGraphDestroy, captured);
    *graph = runnable;
    return status;
}

static int record_begin(void *opaque, int lanes)
{
    struct device *device = opaque;
    for (int lane = 1; lane <= lanes; lane++)
        if (device->streams[lane] == NULL)
            PSA_TRY(CALL_ON(device, hipStreamCreateWithFlags, &device->streams[lane],
                            hipStreamNonBlocking));
    PSA_TRY(
        CALL_ON(device, hipStreamBeginCapture, device->streams[1], hipStreamCaptureModeRelaxed));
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
    return CALL_ON(device, hipGraphLaunch, graph, queue_of(device));
}

static int check_fft(hipfftResult result, const char *call)
{
    if (result == HIPFFT_SUCCESS)
        return PSA_OK;
    return PSA_FAIL(result == HIPFFT_ALLOC_FAILED   ? PSA_ERROR_MEMORY
                    : result == HIPFFT_INVALID_SIZE ? PSA_ERROR_UNSUPPORTED
                                                    : PSA_ERROR_DEVICE,
                    "%s failed with hipFFT error %d", call, (int)result);
}

#define FFT_CALL(device, function, ...) \
    (enter(device), leave(device, check_fft(api.function(__VA_ARGS__), #function)))

static int fft_load(void)
{
    pthread_once(&hipfft_once, load_hipfft);
    return psai_library_status(&hipfft_library);
}

static int fft_create(void *device, const struct fft_batch *batch, void **fft, int64_t *work_bytes)
{
    PSA_TRY(fft_load());
    hipfftHandle handle = NULL;
    PSA_TRY(FFT_CALL(device, hipfftCreate, &handle));
    *fft = handle;

    long long length = batch->length;
    const long long distance = batch->stride == 1 ? length : 1;
    size_t bytes = 0;
    PSA_TRY(FFT_CALL(device, hipfftSetAutoAllocation, handle, 0));
    PSA_TRY(FFT_CALL(device, hipfftMakePlanMany64, handle, 1, &length, &length, batch->stride,
                     distance, &length, batch->stride, distance, HIPFFT_Z2Z, batch->count, &bytes));
    *work_bytes = (int64_t)bytes;
    return FFT_CALL(device, hipfftSetStream, handle, queue_of(device));
}

static int fft_run(void *device, void *fft, psa_address values, psa_address work, bool is_inverse)
{
    PSA_TRY(FFT_CALL(device, hipfftSetWorkArea, fft, host_pointer(work)));
    return FFT_CALL(device, hipfftExecZ2Z, fft, host_pointer(values), host_pointer(values),
                    is_inverse ? HIPFFT_BACKWARD : HIPFFT_FORWARD);
}

static void fft_free(void *device, void *fft)
{
    TIDY_ON(device, hipfftDestroy, fft);
}

/* rocBLAS aborts the process at its first product if it has no files for the GPU. Each is named
 * after its architecture, and these are the places where it and its packagers keep them. */
static int check_rocblas_kernels(const void *slot, const char *architecture)
{
    static const char *const places[] = {"rocblas/library", "rocblas/*/library", "library",
                                         "../../Tensile/library"};
    const char *given = getenv("ROCBLAS_TENSILE_LIBPATH");
    const int length = (int)strcspn(architecture, ":");
    bool is_found = false;
    for (int p = 0; p < (given != NULL ? 1 : PSA_COUNT_OF(places)) && !is_found; p++) {
        char folder[4096], pattern[4400];
        glob_t files;
        psai_sibling_file(slot, places[p], folder, sizeof folder);
        snprintf(pattern, sizeof pattern, "%.4095s/*%.*s*", given != NULL ? given : folder, length,
                 architecture);
        is_found = glob(pattern, GLOB_NOSORT, NULL, &files) == 0;
        globfree(&files);
    }
    return is_found ? PSA_OK
                    : PSA_FAIL(PSA_ERROR_UNAVAILABLE,
                               "no BLAS can run here: rocBLAS has no kernel files for %.*s in %s",
                               length, architecture,
                               given != NULL ? "ROCBLAS_TENSILE_LIBPATH" : "rocblas/library");
}

const struct driver psai_hip_driver = {
    .name = "hip",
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
    .blas = &(const struct vendor_blas){{OR_IN_ROCM(PSA_ROCBLAS_FILE)},
                                        "rocblas_create_handle",
                                        "rocblas_destroy_handle",
                                        "rocblas_set_stream",
                                        "rocblas_set_atomics_mode",
                                        {"rocblas_dgemm", "rocblas_zgemm"},
                                        .as_it_is = 111,
                                        .handle_bytes = 128 << 20,
                                        .runtime = &api.hipGetDeviceCount,
                                        .check_kernels = check_rocblas_kernels},
};
