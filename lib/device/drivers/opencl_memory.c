/* Addresses in OpenCL: Intel's unified memory, else shared virtual memory, else plain buffers with
 * addresses that we make up. */
#include <stdlib.h>
#include <string.h>

#include "device/drivers/opencl.h"

enum { ALIGNMENT = 128 };

static int allocated(void *memory, size_t bytes, psa_address *address)
{
    *address = host_address(memory);
    return memory != NULL ? PSA_OK : PSA_FAIL(PSA_ERROR_MEMORY, "OpenCL has no %zu bytes", bytes);
}

static int usm_allocate(struct opencl_device *device, enum memory_kind kind, size_t bytes,
                        psa_address *address)
{
    cl_int result = CL_SUCCESS;
    return allocated(
        kind == MEMORY_DEVICE
            ? device->usm.device_alloc(device->context, device->id, NULL, bytes, 0, &result)
            : device->usm.host_alloc(device->context, NULL, bytes, 0, &result),
        bytes, address);
}

static void usm_release(struct opencl_device *device, psa_address address)
{
    device->usm.free(device->context, host_pointer(address));
}

static int usm_fill(struct opencl_device *device, psa_address to, unsigned char value, size_t bytes)
{
    return psai_cl_check(
        device->usm.fill(device->queue, host_pointer(to), &value, 1, bytes, 0, NULL, NULL),
        "clEnqueueMemFillINTEL");
}

static int usm_copy(struct opencl_device *device, enum direction direction, psa_address to,
                    psa_address from, size_t bytes)
{
    (void)direction;
    return psai_cl_check(device->usm.copy(device->queue, CL_FALSE, host_pointer(to),
                                          host_pointer(from), bytes, 0, NULL, NULL),
                         "clEnqueueMemcpyINTEL");
}

static int usm_set_array(struct opencl_device *device, cl_kernel kernel, cl_uint *index,
                         psa_address address)
{
    return psai_cl_check(device->usm.set_argument(kernel, (*index)++, host_pointer(address)),
                         "clSetKernelArgMemPointerINTEL");
}

static int svm_allocate(struct opencl_device *device, enum memory_kind kind, size_t bytes,
                        psa_address *address)
{
    const cl_svm_mem_flags flags =
        CL_MEM_READ_WRITE | (kind == MEMORY_PINNED ? CL_MEM_SVM_FINE_GRAIN_BUFFER : 0);
    return allocated(psai_cl.clSVMAlloc(device->context, flags, bytes, ALIGNMENT), bytes, address);
}

static void svm_release(struct opencl_device *device, psa_address address)
{
    psai_cl.clSVMFree(device->context, host_pointer(address));
}

static int svm_fill(struct opencl_device *device, psa_address to, unsigned char value, size_t bytes)
{
    return CL_CALL(clEnqueueSVMMemFill, device->queue, host_pointer(to), &value, 1, bytes, 0, NULL,
                   NULL);
}

static int svm_copy(struct opencl_device *device, enum direction direction, psa_address to,
                    psa_address from, size_t bytes)
{
    (void)direction;
    return CL_CALL(clEnqueueSVMMemcpy, device->queue, CL_FALSE, host_pointer(to),
                   host_pointer(from), bytes, 0, NULL, NULL);
}

static int svm_set_array(struct opencl_device *device, cl_kernel kernel, cl_uint *index,
                         psa_address address)
{
    (void)device;
    return CL_CALL(clSetKernelArgSVMPointer, kernel, (*index)++, host_pointer(address));
}

/* A made-up address is MADE_UP, which no host pointer has, plus a buffer's number and an offset. */
#define MADE_UP (INT64_C(1) << 60)
#define BUFFER_SPAN (INT64_C(1) << 40)

static cl_mem buffer_of(const struct opencl_device *device, psa_address address)
{
    return address != 0 ? device->buffers[(address - MADE_UP) / BUFFER_SPAN] : NULL;
}

static size_t offset_of(psa_address address)
{
    return (size_t)(address % BUFFER_SPAN);
}

static int buffer_allocate(struct opencl_device *device, enum memory_kind kind, size_t bytes,
                           psa_address *address)
{
    (void)kind;
    int64_t slot = 0;
    while (slot < device->buffer_count && device->buffers[slot] != NULL)
        slot++;
    if (slot == device->buffer_count) {
        cl_mem *grown = realloc(device->buffers, (size_t)(slot + 1) * sizeof(cl_mem));
        if (grown == NULL)
            return PSA_OUT_OF_HOST_MEMORY("the list of buffers");
        device->buffers = grown;
        device->buffer_count++;
    }
    cl_int result = CL_SUCCESS;
    device->buffers[slot] =
        psai_cl.clCreateBuffer(device->context, CL_MEM_READ_WRITE, bytes, NULL, &result);
    *address = MADE_UP + slot * BUFFER_SPAN;
    return psai_cl_check(result, "clCreateBuffer");
}

static void buffer_release(struct opencl_device *device, psa_address address)
{
    psai_cl.clReleaseMemObject(buffer_of(device, address));
    device->buffers[(address - MADE_UP) / BUFFER_SPAN] = NULL;
}

/* NVIDIA's driver fills nothing that ends 2 GiB or more into a buffer. There a first piece is
 * written, and copied onto what follows it, each time twice as far. */
static int buffer_fill(struct opencl_device *device, psa_address to, unsigned char value,
                       size_t bytes)
{
    cl_mem buffer = buffer_of(device, to);
    const size_t start = offset_of(to);
    if (start + bytes <= INT32_MAX)
        return CL_CALL(clEnqueueFillBuffer, device->queue, buffer, &value, 1, start, bytes, 0, NULL,
                       NULL);
    unsigned char piece[4096];
    size_t done = bytes < sizeof piece ? bytes : sizeof piece;
    PSA_TRY(CL_CALL(clEnqueueWriteBuffer, device->queue, buffer, CL_TRUE, start, done,
                    memset(piece, value, done), 0, NULL, NULL));
    for (; done < bytes; done *= 2)
        PSA_TRY(CL_CALL(clEnqueueCopyBuffer, device->queue, buffer, buffer, start, start + done,
                        done < bytes - done ? done : bytes - done, 0, NULL, NULL));
    return PSA_OK;
}

static int buffer_copy(struct opencl_device *device, enum direction direction, psa_address to,
                       psa_address from, size_t bytes)
{
    if (direction == TO_DEVICE)
        return CL_CALL(clEnqueueWriteBuffer, device->queue, buffer_of(device, to), CL_FALSE,
                       offset_of(to), bytes, host_pointer(from), 0, NULL, NULL);
    if (direction == TO_HOST)
        return CL_CALL(clEnqueueReadBuffer, device->queue, buffer_of(device, from), CL_FALSE,
                       offset_of(from), bytes, host_pointer(to), 0, NULL, NULL);
    return CL_CALL(clEnqueueCopyBuffer, device->queue, buffer_of(device, from),
                   buffer_of(device, to), offset_of(from), offset_of(to), bytes, 0, NULL, NULL);
}

/* An empty array may lie just past the end of its buffer, which does no harm. */
static int buffer_set_array(struct opencl_device *device, cl_kernel kernel, cl_uint *index,
                            psa_address address)
{
    cl_mem buffer = buffer_of(device, address);
    const cl_long offset = (cl_long)offset_of(address);
    PSA_TRY(CL_CALL(clSetKernelArg, kernel, (*index)++, sizeof(cl_mem), &buffer));
    return CL_CALL(clSetKernelArg, kernel, (*index)++, sizeof offset, &offset);
}

#define DEFINES "#define PSA_OPENCL\n"
static const struct memory_model usm = {"USM",    DEFINES,  usm_allocate, usm_release,
                                        usm_fill, usm_copy, usm_set_array};
static const struct memory_model svm = {"SVM",    DEFINES,  svm_allocate, svm_release,
                                        svm_fill, svm_copy, svm_set_array};
static const struct memory_model buffers = {"buffers",       DEFINES "#define PSA_BUFFERS\n",
                                            buffer_allocate, buffer_release,
                                            buffer_fill,     buffer_copy,
                                            buffer_set_array};

static bool find_usm(struct opencl_device *device)
{
    char extensions[16384] = "";
    cl_platform_id platform = NULL;
    CL_DEVICE_INFO(device->id, CL_DEVICE_EXTENSIONS, extensions);
    psai_cl.clGetDeviceInfo(device->id, CL_DEVICE_PLATFORM, sizeof(cl_platform_id), &platform,
                            NULL);
    if (strstr(extensions, "cl_intel_unified_shared_memory") == NULL)
        return false;
    struct usm_api *api = &device->usm;
    const struct symbol symbols[] = {
        {"clDeviceMemAllocINTEL", &api->device_alloc},
        {"clHostMemAllocINTEL", &api->host_alloc},
        {"clMemFreeINTEL", &api->free},
        {"clEnqueueMemFillINTEL", &api->fill},
        {"clEnqueueMemcpyINTEL", &api->copy},
        {"clSetKernelArgMemPointerINTEL", &api->set_argument},
    };
    for (int s = 0; s < PSA_COUNT_OF(symbols); s++) {
        void *address = psai_cl.clGetExtensionFunctionAddressForPlatform(platform, symbols[s].name);
        if (address == NULL)
            return false;
        memcpy(symbols[s].slot, &address, sizeof address);
    }
    return true;
}

int psai_cl_choose_memory(struct opencl_device *device, int64_t wanted)
{
    cl_device_svm_capabilities capabilities = 0;
    char version[256] = "";
    CL_DEVICE_INFO(device->id, CL_DEVICE_VERSION, version);
    if (psai_cl.has_svm && strncmp(version, "OpenCL 1.", strlen("OpenCL 1.")) != 0)
        CL_DEVICE_INFO(device->id, CL_DEVICE_SVM_CAPABILITIES, capabilities);

    const bool is_auto = wanted == OPENCL_MEMORY_AUTO;
    if ((is_auto || wanted == OPENCL_MEMORY_USM) && find_usm(device)) {
        device->memory = &usm;
        device->pinned_is_shared = true;
    } else if ((is_auto || wanted == OPENCL_MEMORY_SVM) &&
               (capabilities & CL_DEVICE_SVM_COARSE_GRAIN_BUFFER) != 0) {
        device->memory = &svm;
        device->pinned_is_shared = (capabilities & CL_DEVICE_SVM_FINE_GRAIN_BUFFER) != 0;
    } else if (is_auto || wanted == OPENCL_MEMORY_BUFFERS) {
        device->memory = &buffers;
        device->takes_foreign = false; /* the host's addresses would mean nothing here */
        device->max_allocation = min64(device->max_allocation, BUFFER_SPAN - 1);
    } else {
        return PSA_FAIL(PSA_ERROR_UNAVAILABLE,
                        "option opencl_memory is %s, which this device lacks",
                        wanted == OPENCL_MEMORY_USM ? "usm" : "svm");
    }
    return PSA_OK;
}
