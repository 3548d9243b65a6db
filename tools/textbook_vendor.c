/* The baseline on a GPU: cuFFT or hipFFT, on the context's own stream. The two vendors' calls have
 * the same shapes, so one table of them serves both. It shares no code with the library. */
#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>

#include "textbook.h"

extern const char source_of_textbook[];

enum { THREADS = 256, BLOCKS = 2112, APPLY_BLOCKS = BLOCKS / 2 };
enum { FFT_D2Z = 0x6a, FFT_Z2D = 0x6c };
enum { RUNTIME, COMPILER, FFT };

/* An FFT plan is an int for NVIDIA and a pointer for AMD; a zeroed word holds either, on the
 * little-endian machines that have these GPUs. */
typedef intptr_t fft_plan;

struct vendor_calls {
    int (*load)(void **module, const void *code);
    int (*unload)(void *module);
    int (*find)(void **kernel, void *module, const char *name);
    int (*launch)(void *kernel, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned,
                  unsigned, void *stream, void **parameters, void **extra);
    int (*create)(void **program, const char *source, const char *name, int, const char **,
                  const char **);
    int (*compile)(void *program, int count, const char **options);
    int (*code_size)(void *program, size_t *size);
    int (*code)(void *program, char *code);
    int (*destroy)(void **program);
    int (*plan)(fft_plan *plan, int, int, int, int type);
    int (*set_stream)(fft_plan plan, void *stream);
    int (*forward)(fft_plan plan, psa_address from, psa_address to);
    int (*inverse)(fft_plan plan, psa_address from, psa_address to);
    int (*free_plan)(fft_plan plan);
};

struct vendor {
    int index;                             /* into each list of names */
    const char *directories[2], *files[3]; /* the second directory is the FFT's */
};

struct state {
    struct textbook_job job;
    struct vendor_calls call;
    void *stream, *module, *density, *multiply, *apply;
    fft_plan forward, inverse;
    psa_address rho, potential, spectrum, green, energy;
};

#define CHECKED(call) \
    do { \
        const int code_ = (call); \
        if (code_ != 0) \
            die(EXIT_FAILURE, "the textbook method: %s gave error %d", #call, code_); \
    } while (0)

static void find_symbol(const struct vendor *vendor, int library, const char *name, void *slot)
{
    for (int l = library; l >= RUNTIME; l--) { /* older ROCm has the compiler inside the runtime */
        char path[4096];
        snprintf(path, sizeof path, "%s/%s", vendor->directories[l == 2], vendor->files[l]);
        void *handle = dlopen(vendor->files[l], RTLD_NOW);
        handle = handle != NULL ? handle : dlopen(path, RTLD_NOW);
        void *address = handle != NULL ? dlsym(handle, name) : NULL;
        memcpy(slot, &address, sizeof address);
        if (address != NULL)
            return;
    }
    die(EXIT_FAILURE, "the textbook method needs %s from %s", name, vendor->files[library]);
}

static void find_calls(const struct vendor *vendor, struct vendor_calls *call)
{
    const struct {
        int library;
        const char *names[2];
        void *slot;
    } symbols[] = {
        {RUNTIME, {"cuModuleLoadData", "hipModuleLoadData"}, &call->load},
        {RUNTIME, {"cuModuleUnload", "hipModuleUnload"}, &call->unload},
        {RUNTIME, {"cuModuleGetFunction", "hipModuleGetFunction"}, &call->find},
        {RUNTIME, {"cuLaunchKernel", "hipModuleLaunchKernel"}, &call->launch},
        {COMPILER, {"nvrtcCreateProgram", "hiprtcCreateProgram"}, &call->create},
        {COMPILER, {"nvrtcCompileProgram", "hiprtcCompileProgram"}, &call->compile},
        {COMPILER, {"nvrtcGetPTXSize", "hiprtcGetCodeSize"}, &call->code_size},
        {COMPILER, {"nvrtcGetPTX", "hiprtcGetCode"}, &call->code},
        {COMPILER, {"nvrtcDestroyProgram", "hiprtcDestroyProgram"}, &call->destroy},
        {FFT, {"cufftPlan3d", "hipfftPlan3d"}, &call->plan},
        {FFT, {"cufftSetStream", "hipfftSetStream"}, &call->set_stream},
        {FFT, {"cufftExecD2Z", "hipfftExecD2Z"}, &call->forward},
        {FFT, {"cufftExecZ2D", "hipfftExecZ2D"}, &call->inverse},
        {FFT, {"cufftDestroy", "hipfftDestroy"}, &call->free_plan},
    };
    for (int s = 0; s < COUNT_OF(symbols); s++)
        find_symbol(vendor, symbols[s].library, symbols[s].names[vendor->index], symbols[s].slot);
}

/* The library leaves the current device as it found it, so the baseline must set it. */
static void make_current(const struct vendor *vendor, const struct state *s)
{
    if (vendor->index == 0) {
        int (*context_of)(void *, void **) = NULL, (*set_context)(void *) = NULL;
        void *context = NULL;
        find_symbol(vendor, RUNTIME, "cuStreamGetCtx", &context_of);
        find_symbol(vendor, RUNTIME, "cuCtxSetCurrent", &set_context);
        CHECKED(context_of(s->stream, &context));
        CHECKED(set_context(context));
    } else {
        int (*set_device)(int) = NULL;
        find_symbol(vendor, RUNTIME, "hipSetDevice", &set_device);
        CHECKED(set_device((int)context_int(s->job.context, "device")));
    }
}

static void build_kernels(struct state *s)
{
    char defines[6][64];
    const char *options[6];
    for (int k = 0; k < 6; k++) {
        snprintf(defines[k], sizeof defines[k], "-D%c%c=%" PRId64 "u", "NL"[k / 3], "XYZ"[k % 3],
                 (k < 3 ? s->job.n : s->job.padded)[k % 3]);
        options[k] = defines[k];
    }
    void *program = NULL;
    size_t size = 0;
    CHECKED(s->call.create(&program, source_of_textbook, "textbook.cu", 0, NULL, NULL));
    CHECKED(s->call.compile(program, COUNT_OF(options), options));
    CHECKED(s->call.code_size(program, &size));
    char *code = must_allocate((int64_t)size + 1, 1);
    CHECKED(s->call.code(program, code));
    CHECKED(s->call.destroy(&program));
    CHECKED(s->call.load(&s->module, code));
    free(code);
    CHECKED(s->call.find(&s->density, s->module, "density"));
    CHECKED(s->call.find(&s->multiply, s->module, "multiply"));
    CHECKED(s->call.find(&s->apply, s->module, "apply"));
}

static inline void *open_vendor(const struct vendor *vendor, const struct textbook_job *job)
{
    psa_context *context = job->context;
    const int64_t *length = job->padded, padded_points = length[0] * length[1] * length[2];
    const int64_t spectrum_size = (length[0] / 2 + 1) * length[1] * length[2];
    if (padded_points > INT32_MAX)
        die(EXIT_USAGE, "the textbook method stops at 2^31 padded points: give --no-baseline");
    struct state *s = must_allocate(1, sizeof *s);
    s->job = *job;
    s->stream =
        (void *)(intptr_t)context_int(context, "stream"); // NOLINT(performance-no-int-to-ptr)
    find_calls(vendor, &s->call);
    make_current(vendor, s);
    build_kernels(s);

    s->rho = device_doubles(context, padded_points, "textbook");
    s->potential = device_doubles(context, padded_points, "textbook");
    s->spectrum = device_doubles(context, 2 * spectrum_size, "textbook");
    s->green = device_doubles(context, spectrum_size, "textbook");
    s->energy = device_doubles(context, APPLY_BLOCKS, "textbook");
    must(psa_memory_set(context, s->rho, 0, 8 * padded_points));
    must(psa_memory_upload(context, s->green, job->green, 8 * spectrum_size));
    CHECKED(s->call.plan(&s->forward, (int)length[2], (int)length[1], (int)length[0], FFT_D2Z));
    CHECKED(s->call.plan(&s->inverse, (int)length[2], (int)length[1], (int)length[0], FFT_Z2D));
    CHECKED(s->call.set_stream(s->forward, s->stream));
    CHECKED(s->call.set_stream(s->inverse, s->stream));
    return s;
}

static void launch(const struct state *s, void *kernel, unsigned blocks, void **parameters)
{
    CHECKED(s->call.launch(kernel, blocks, 1, 1, THREADS, 1, 1, 0, s->stream, parameters, NULL));
}

static inline double run_vendor(void *state)
{
    struct state *s = state;
    const int64_t bytes = 8 * s->job.n[0] * s->job.n[1] * s->job.n[2];
    double sums[APPLY_BLOCKS], energy = 0;
    must(psa_memory_set(s->job.context, s->energy, 0, sizeof sums));
    for (int64_t i = 0; i < s->job.orbitals; i++) {
        for (int64_t j = i; j < s->job.orbitals; j++) {
            psa_address a = s->job.phi + i * bytes, ga = s->job.gradients + i * bytes;
            psa_address b = s->job.phi + j * bytes, gb = s->job.gradients + j * bytes;
            launch(s, s->density, BLOCKS, (void *[]){&a, &b, &s->rho});
            CHECKED(s->call.forward(s->forward, s->rho, s->spectrum));
            launch(s, s->multiply, BLOCKS, (void *[]){&s->spectrum, &s->green});
            CHECKED(s->call.inverse(s->inverse, s->spectrum, s->potential));
            launch(s, s->apply, APPLY_BLOCKS,
                   (void *[]){&a, &b, &s->potential, &ga, &gb, &s->energy});
        }
    }
    must(psa_memory_download(s->job.context, sums, s->energy, sizeof sums));
    for (int b = 0; b < APPLY_BLOCKS; b++)
        energy += sums[b];
    return energy;
}

static inline void close_vendor(void *state)
{
    struct state *s = state;
    const psa_address arrays[] = {s->rho, s->potential, s->spectrum, s->green, s->energy};
    for (int a = 0; a < COUNT_OF(arrays); a++)
        must(psa_memory_free(s->job.context, arrays[a]));
    CHECKED(s->call.free_plan(s->forward));
    CHECKED(s->call.free_plan(s->inverse));
    CHECKED(s->call.unload(s->module));
    free(s);
}

#if PSA_HAVE_CUDA
static void *open_cuda(const struct textbook_job *job)
{
    return open_vendor(&(struct vendor){0,
                                        {PSA_CUDA_LIBDIR, PSA_CUFFT_LIBDIR},
                                        {"libcuda.so.1", PSA_NVRTC_FILE, PSA_CUFFT_FILE}},
                       job);
}
#endif

#if PSA_HAVE_HIP
static void *open_hip(const struct textbook_job *job)
{
    return open_vendor(&(struct vendor){1,
                                        {PSA_ROCM_LIBDIR, PSA_ROCM_LIBDIR},
                                        {PSA_HIP_FILE, PSA_HIPRTC_FILE, PSA_HIPFFT_FILE}},
                       job);
}
#endif

const struct textbook *vendor_textbook(const char *backend)
{
    static const struct {
        const char *backend;
        struct textbook textbook;
    } known[] = {
#if PSA_HAVE_CUDA
        {"cuda", {"cuFFT", open_cuda, run_vendor, close_vendor}},
#endif
#if PSA_HAVE_HIP
        {"hip", {"hipFFT", open_hip, run_vendor, close_vendor}},
#endif
        {NULL, {NULL, NULL, NULL, NULL}},
    };
    for (int k = 0; known[k].backend != NULL; k++)
        if (strcmp(backend, known[k].backend) == 0)
            return &known[k].textbook;
    return NULL;
}
