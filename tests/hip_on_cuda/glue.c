/* The HIP, hipRTC and hipFFT calls that the HIP driver and the benchmark make, over CUDA. With it
 * in place of ROCm's libraries, that driver's own code runs on an NVIDIA GPU. It shows nothing of
 * rocFFT, of AMD's compiler or of wavefronts of 64. */
#include <hip/hip_runtime_api.h>
#include <hip/hiprtc.h>
#include <hipfft/hipfft.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "cuda_side.h"

/* The two share the codes for success, "out of memory" and "not ready". */
#define FORWARD(type, name, parameters, call) \
    type name parameters \
    { \
        return (type)(call); \
    }
#define RUNTIME(name, parameters, function, ...) \
    FORWARD(hipError_t, name, parameters, CUDA(function, __VA_ARGS__))
#define COMPILER(name, parameters, function, ...) \
    FORWARD(hiprtcResult, name, parameters, CUDA(function, __VA_ARGS__))
#define FFT(name, parameters, function, ...) \
    FORWARD(hipfftResult, name, parameters, CUDA(function, __VA_ARGS__))

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name, misc-unused-parameters)
// clang-format off
FORWARD(const char *, hipGetErrorString, (hipError_t e), "an error of CUDA's")
FORWARD(const char *, hiprtcGetErrorString, (hiprtcResult e), "an error of NVRTC's")
FORWARD(hipError_t, hipGetLastError, (void), hipSuccess)
FORWARD(hipError_t, hipPeekAtLastError, (void), hipSuccess)
FORWARD(hipError_t, hipRuntimeGetVersion, (int *v), (*v = HIP_VERSION, hipSuccess))
FORWARD(hipError_t, hipGetDeviceCount, (int *n), CUDA(cuInit, 0) || CUDA(cuDeviceGetCount, n))
FORWARD(hipError_t, hipSetDevice, (int d), use_device(d))
FORWARD(hipError_t, hipGetDevice, (int *d), use_device(*d = 0))
RUNTIME(hipStreamCreateWithFlags, (hipStream_t *s, unsigned f), cuStreamCreate, s, f)
FORWARD(hipError_t, hipStreamGetDevice, (hipStream_t s, hipDevice_t *d), *d = 0)
RUNTIME(hipStreamDestroy, (hipStream_t s), cuStreamDestroy_v2, s)
RUNTIME(hipStreamSynchronize, (hipStream_t s), cuStreamSynchronize, s)
RUNTIME(hipStreamQuery, (hipStream_t s), cuStreamQuery, s)
RUNTIME(hipStreamWaitEvent, (hipStream_t s, hipEvent_t e, unsigned f), cuStreamWaitEvent, s, e, f)
RUNTIME(hipEventCreateWithFlags, (hipEvent_t *e, unsigned f), cuEventCreate, e, f)
RUNTIME(hipEventDestroy, (hipEvent_t e), cuEventDestroy_v2, e)
RUNTIME(hipEventRecord, (hipEvent_t e, hipStream_t s), cuEventRecord, e, s)
RUNTIME(hipEventQuery, (hipEvent_t e), cuEventQuery, e)
RUNTIME(hipEventSynchronize, (hipEvent_t e), cuEventSynchronize, e)
RUNTIME(hipEventElapsedTime, (float *t, hipEvent_t a, hipEvent_t b), cuEventElapsedTime, t, a, b)
RUNTIME(hipMemGetInfo, (size_t *f, size_t *t), cuMemGetInfo_v2, f, t)
RUNTIME(hipMalloc, (void **p, size_t n), cuMemAlloc_v2, p, n)
RUNTIME(hipFree, (void *p), cuMemFree_v2, p)
RUNTIME(hipHostMalloc, (void **p, size_t n, unsigned f), cuMemHostAlloc, p, n, f)
RUNTIME(hipHostFree, (void *p), cuMemFreeHost, p)
RUNTIME(hipPointerGetAttributes, (hipPointerAttribute_t *a, const void *p), cuPointerGetAttribute, &a->devicePointer, DEVICE_POINTER, p)
RUNTIME(hipMemsetAsync, (void *p, int v, size_t n, hipStream_t s), cuMemsetD8Async, p, (unsigned char)v, n, s)
RUNTIME(hipMemcpyAsync, (void *to, const void *from, size_t n, hipMemcpyKind k, hipStream_t s), cuMemcpyAsync, to, from, n, s)
RUNTIME(hipModuleLoadData, (hipModule_t *m, const void *code), cuModuleLoadData, m, code)
RUNTIME(hipModuleUnload, (hipModule_t m), cuModuleUnload, m)
RUNTIME(hipModuleGetFunction, (hipFunction_t *f, hipModule_t m, const char *name), cuModuleGetFunction, f, m, name)
RUNTIME(hipModuleLaunchKernel, (hipFunction_t f, unsigned gx, unsigned gy, unsigned gz, unsigned bx, unsigned by, unsigned bz, unsigned local, hipStream_t s, void **p, void **extra), cuLaunchKernel, f, gx, gy, gz, bx, by, bz, local, s, p, extra)
RUNTIME(hipStreamBeginCapture, (hipStream_t s, hipStreamCaptureMode m), cuStreamBeginCapture_v2, s, (int)m)
RUNTIME(hipStreamEndCapture, (hipStream_t s, hipGraph_t *g), cuStreamEndCapture, s, g)
RUNTIME(hipGraphInstantiate, (hipGraphExec_t *e, hipGraph_t g, hipGraphNode_t *n, char *log, size_t size), cuGraphInstantiateWithFlags, e, g, 0ULL)
RUNTIME(hipGraphDestroy, (hipGraph_t g), cuGraphDestroy, g)
RUNTIME(hipGraphLaunch, (hipGraphExec_t e, hipStream_t s), cuGraphLaunch, e, s)
RUNTIME(hipGraphExecDestroy, (hipGraphExec_t e), cuGraphExecDestroy, e)
COMPILER(hiprtcCreateProgram, (hiprtcProgram *p, const char *s, const char *name, int n, const char **h, const char **names), nvrtcCreateProgram, p, s, name, n, h, names)
COMPILER(hiprtcDestroyProgram, (hiprtcProgram *p), nvrtcDestroyProgram, p)
COMPILER(hiprtcGetProgramLogSize, (hiprtcProgram p, size_t *n), nvrtcGetProgramLogSize, p, n)
COMPILER(hiprtcGetProgramLog, (hiprtcProgram p, char *log), nvrtcGetProgramLog, p, log)
COMPILER(hiprtcGetCodeSize, (hiprtcProgram p, size_t *n), nvrtcGetCUBINSize, p, n)
COMPILER(hiprtcGetCode, (hiprtcProgram p, char *code), nvrtcGetCUBIN, p, code)
FFT(hipfftCreate, (hipfftHandle *h), cufftCreate, new_plan(h))
FFT(hipfftPlan3d, (hipfftHandle *h, int x, int y, int z, hipfftType t), cufftPlan3d, new_plan(h), x, y, z, (int)t)
FFT(hipfftSetAutoAllocation, (hipfftHandle h, int on), cufftSetAutoAllocation, *(int *)h, on)
FFT(hipfftMakePlanMany64, (hipfftHandle h, int rank, long long *n, long long *in, long long is, long long id, long long *out, long long os, long long od, hipfftType t, long long count, size_t *bytes), cufftMakePlanMany64, *(int *)h, rank, n, in, is, id, out, os, od, (int)t, count, bytes)
FFT(hipfftSetStream, (hipfftHandle h, hipStream_t s), cufftSetStream, *(int *)h, s)
FFT(hipfftSetWorkArea, (hipfftHandle h, void *work), cufftSetWorkArea, *(int *)h, work)
FFT(hipfftExecZ2Z, (hipfftHandle h, hipfftDoubleComplex *a, hipfftDoubleComplex *b, int way), cufftExecZ2Z, *(int *)h, a, b, way)
FFT(hipfftExecD2Z, (hipfftHandle h, hipfftDoubleReal *a, hipfftDoubleComplex *b), cufftExecD2Z, *(int *)h, a, b)
FFT(hipfftExecZ2D, (hipfftHandle h, hipfftDoubleComplex *a, hipfftDoubleReal *b), cufftExecZ2D, *(int *)h, a, b)
// clang-format on

hipfftResult hipfftDestroy(hipfftHandle handle)
{
    const int result = CUDA(cufftDestroy, *(int *)handle);
    free(handle);
    return (hipfftResult)result;
}

static void name_architecture(char *text, size_t size, const char *before)
{
    int major = 0, minor = 0;
    CUDA(cuDeviceGetAttribute, &major, CAPABILITY_MAJOR, 0);
    CUDA(cuDeviceGetAttribute, &minor, CAPABILITY_MINOR, 0);
    snprintf(text, size, "%ssm_%d%d", before, major, minor);
}

hipError_t hipGetDeviceProperties(hipDeviceProp_t *properties, int device)
{
    *properties = (hipDeviceProp_t){.maxThreadsPerBlock = 1024, .sharedMemPerBlock = 48 << 10};
    name_architecture(properties->gcnArchName, sizeof properties->gcnArchName, "");
    return (
        hipError_t)(CUDA(cuDeviceGetName, properties->name, (int)sizeof properties->name, device) ||
                    CUDA(cuDeviceTotalMem_v2, &properties->totalGlobalMem, device));
}

hiprtcResult hiprtcCompileProgram(hiprtcProgram program, int count, const char **given)
{
    char target[32];
    const char *options[16] = {target, "-w"};
    int kept = 2;
    name_architecture(target, sizeof target, "-arch=");
    for (int k = 0; k < count && kept < 16; k++)
        if (strncmp(given[k], "-D", 2) == 0 || strncmp(given[k], "-std", 4) == 0)
            options[kept++] = given[k];
    return (hiprtcResult)CUDA(nvrtcCompileProgram, program, kept, options);
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name, misc-unused-parameters)
