/* What the files of the OpenCL driver share. */
#ifndef PSA_DEVICE_DRIVERS_OPENCL_H
#define PSA_DEVICE_DRIVERS_OPENCL_H

#define CL_TARGET_OPENCL_VERSION 200
#define CL_USE_DEPRECATED_OPENCL_1_2_APIS
#include <CL/cl.h>

#include "device/driver.h"
#include "device/loader.h"

// clang-format off
#define OPENCL_FUNCTIONS(X) \
    X(clGetPlatformIDs) X(clGetPlatformInfo) X(clGetDeviceIDs) X(clGetDeviceInfo) \
    X(clGetExtensionFunctionAddressForPlatform) X(clCreateContext) X(clRetainContext) \
    X(clReleaseContext) X(clCreateCommandQueue) X(clRetainCommandQueue) X(clReleaseCommandQueue) \
    X(clGetCommandQueueInfo) X(clFinish) X(clCreateBuffer) X(clReleaseMemObject) \
    X(clEnqueueFillBuffer) X(clEnqueueReadBuffer) X(clEnqueueWriteBuffer) X(clEnqueueCopyBuffer) \
    X(clCreateProgramWithSource) X(clCreateProgramWithBinary) X(clBuildProgram) \
    X(clGetProgramBuildInfo) X(clGetProgramInfo) X(clReleaseProgram) X(clCreateKernel) \
    X(clReleaseKernel) X(clSetKernelArg) X(clEnqueueNDRangeKernel) X(clFlush) \
    X(clEnqueueMarkerWithWaitList) X(clGetEventInfo) X(clWaitForEvents) X(clReleaseEvent) \
    X(clGetEventProfilingInfo)
#define OPENCL_SVM_FUNCTIONS(X) \
    X(clSVMAlloc) X(clSVMFree) X(clEnqueueSVMMemFill) X(clEnqueueSVMMemcpy) \
    X(clSetKernelArgSVMPointer)
// clang-format on

struct opencl_api {
    OPENCL_FUNCTIONS(PSA_FUNCTION_POINTER)
    OPENCL_SVM_FUNCTIONS(PSA_FUNCTION_POINTER)
    bool has_svm;
};
extern struct opencl_api psai_cl;

/* cl_intel_unified_shared_memory, which older headers lack. */
struct usm_api {
    void *(*device_alloc)(cl_context, cl_device_id, const cl_ulong *, size_t, cl_uint, cl_int *);
    void *(*host_alloc)(cl_context, const cl_ulong *, size_t, cl_uint, cl_int *);
    cl_int (*free)(cl_context, void *);
    cl_int (*fill)(cl_command_queue, void *, const void *, size_t, size_t, cl_uint,
                   const cl_event *, cl_event *);
    cl_int (*copy)(cl_command_queue, cl_bool, void *, const void *, size_t, cl_uint,
                   const cl_event *, cl_event *);
    cl_int (*set_argument)(cl_kernel, cl_uint, const void *);
};

struct opencl_device {
    cl_device_id id;
    cl_context context;
    cl_command_queue queue, side;
    bool is_busy; /* something was queued since the last wait or `end` */
    cl_event end; /* OpenCL cannot ask a queue whether it is empty: this marker is asked */
    bool is_gpu, takes_foreign, pinned_is_shared;
    int64_t max_allocation;
    const char *build_options;
    const struct memory_model *memory;
    struct usm_api usm;
    cl_mem *buffers; /* by the top bits of a made-up address */
    int64_t buffer_count;
};

/* One of the three ways to have addresses. */
struct memory_model {
    const char *name, *defines;
    int (*allocate)(struct opencl_device *device, enum memory_kind kind, size_t bytes,
                    psa_address *address);
    void (*release)(struct opencl_device *device, psa_address address);
    int (*fill)(struct opencl_device *device, psa_address to, unsigned char value, size_t bytes);
    int (*copy)(struct opencl_device *device, enum direction direction, psa_address to,
                psa_address from, size_t bytes);
    /* Sets the kernel's arguments for one array from *index on, and advances that. */
    int (*set_array)(struct opencl_device *device, cl_kernel kernel, cl_uint *index,
                     psa_address address);
};

int psai_cl_check(cl_int result, const char *call);
const char *psai_cl_build_options(const char *family);
#define CL_CALL(function, ...) psai_cl_check(psai_cl.function(__VA_ARGS__), #function)
#define CL_DEVICE_INFO(id, which, variable) \
    psai_cl.clGetDeviceInfo(id, which, sizeof(variable), &(variable), NULL)

enum { MAX_OPENCL_DEVICES = 64 };

/* The devices with doubles that the options admit: the GPUs if there are any, unless a type is
 * named. */
int psai_cl_list_devices(const struct settings *settings, cl_device_id *devices, int64_t *count);

int psai_cl_choose_memory(struct opencl_device *device, int64_t wanted);

#endif
