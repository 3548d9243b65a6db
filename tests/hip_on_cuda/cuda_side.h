/* CUDA by name and without its headers, whose types clash with HIP's. Every argument is an integer
 * or a pointer, which a call without a prototype passes as they are. */
#ifndef PSA_TESTS_CUDA_SIDE_H
#define PSA_TESTS_CUDA_SIDE_H

#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>

enum { DEVICE_POINTER = 3, CAPABILITY_MAJOR = 75, CAPABILITY_MINOR = 76 };

static inline int (*cuda_function(const char *name))()
{
    const char *file = name[0] == 'n'   ? PSA_NVRTC_FILE
                       : name[2] == 'f' ? PSA_CUFFT_FILE
                                        : "libcuda.so.1";
    int (*function)() = NULL;
    void *library = dlopen(file, RTLD_NOW),
         *address = library != NULL ? dlsym(library, name) : NULL;
    if (address == NULL)
        abort();
    memcpy(&function, &address, sizeof address);
    return function;
}

#define CUDA(name, ...) \
    __extension__({ \
        static _Thread_local int (*function)(); \
        function = function != NULL ? function : cuda_function(#name); \
        function(__VA_ARGS__); \
    })

/* The first device alone is served. */
static inline int use_device(int device)
{
    static _Thread_local void *context;
    if (context == NULL && CUDA(cuDevicePrimaryCtxRetain, &context, 0) != 0)
        return 1;
    return device != 0 || CUDA(cuCtxSetCurrent, context);
}

/* cuFFT's plan is an int, and hipFFT's a pointer. */
static inline int *new_plan(void *handle)
{
    int *plan = calloc(1, sizeof *plan);
    memcpy(handle, &plan, sizeof plan);
    return plan;
}

#endif
