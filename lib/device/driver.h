/* What a device offers: memory, one in-order queue, marks in it and, unless it is the CPU, kernels
 * compiled at run time. A driver knows nothing of grids, and nothing above this table names a
 * vendor. Arguments are checked before they get here. */
#ifndef PSA_DEVICE_DRIVER_H
#define PSA_DEVICE_DRIVER_H

#include "base/numbers.h"
#include "base/options.h"
#include "base/status.h"
#include "base/text.h"

enum { MAX_LANES = 8, MAX_KERNEL_ARRAYS = 11 };

enum memory_kind { MEMORY_DEVICE, MEMORY_PINNED };
enum direction { TO_DEVICE, TO_HOST, WITHIN_DEVICE };

/* What a driver says of its device when it opens it. */
struct device_facts {
    char name[256], runtime[256];
    const char *family; /* its row in families.c */
    int64_t index, threads, stream, total_bytes;
    bool is_gpu, host_addresses, pinned_addresses, foreign_addresses;
    bool flat_addresses; /* a kernel reaches all memory, and not just the arrays that it is given */

    /* Of a device that runs kernels. */
    int max_threads, max_local_bytes; /* of a block */
    int multiprocessors;              /* 0 if unknown, and for OpenCL: see pipeline.cl */
    bool orders_blocks;               /* RAISE and AWAIT of prelude.cl hold across the device */
    char architecture[128];           /* as the compiler names it */
    const char *defines;              /* that tell prelude.cl which dialect this is */
};

struct launch {
    void *kernel;
    int64_t blocks[2];
    int threads, local_bytes;
    int lane; /* from 1 while recording; 0 is the context's queue */
    int array_count;
    psa_address arrays[MAX_KERNEL_ARRAYS];
    const void *args;
    size_t args_size;
};

/* The arguments as CUDA and HIP take them: a pointer to each. */
static inline void launch_parameters(const struct launch *launch, void **parameters)
{
    for (int a = 0; a < launch->array_count; a++)
        parameters[a] = (void *)&launch->arrays[a];
    parameters[launch->array_count] = (void *)launch->args;
}

/* `count` in-place complex transforms: of adjacent lines if `stride` is 1, else adjacent columns.
 */
struct fft_batch {
    int64_t length, stride, count;
};

/* A vendor's BLAS. The vendors' calls differ only in their names, and in how they number "as it
 * is", "transposed" and "adjoint". */
struct vendor_blas {
    const char *files[2]; /* its name, and its path where the library was built */
    const char *create, *destroy, *set_stream, *set_atomics, *gemm[2]; /* real, complex */
    int as_it_is;
    int64_t handle_bytes; /* of the device, at most */

    /* Optional: the slot of a function of the runtime, beside whose file it is looked for first. */
    const void *runtime;
    /* Optional: that the copy which `slot` points into can run on this architecture. */
    int (*check_kernels)(const void *slot, const char *architecture);
};

struct driver {
    const char *name; /* of the backend */

    int (*count_devices)(const struct settings *settings, int64_t *count);
    /* Opens device facts->index, or that of the host's stream. *device is to be closed even if this
     * fails. */
    int (*open)(const struct settings *settings, struct device_facts *facts, void **device);
    void (*close)(void *device);
    int (*synchronize)(void *device);
    int (*free_bytes)(void *device, int64_t *bytes); /* -1 if the driver cannot tell */

    int (*allocate)(void *device, enum memory_kind kind, int64_t bytes, psa_address *address);
    void (*release)(void *device, enum memory_kind kind, psa_address address);
    /* Whether the device can use an address that the context did not allocate. */
    bool (*can_reach)(void *device, psa_address address);
    /* Whether host memory is of the ordinary kind, which the vendor copies below the bus's rate. */
    bool (*copies_slowly)(void *device, psa_address host);
    int (*fill)(void *device, psa_address to, int value, int64_t bytes);
    int (*copy)(void *device, enum direction direction, psa_address to, psa_address from,
                int64_t bytes);

    /* A copy beside the queue, and not ordered with it. Its mark tells when it is done. */
    int (*copy_aside)(void *device, enum direction direction, psa_address to, psa_address from,
                      int64_t bytes, void **mark);

    /* A mark is a point in the queue. Any thread may test one, with or without a wait; NULL stands
     * for the whole queue. */
    int (*mark)(void *device, void **mark);
    int (*mark_test)(void *device, void *mark, bool waits, bool *is_reached);
    int (*mark_gap)(void *device, void *earlier, void *later, double *seconds);
    void (*mark_free)(void *device, void *mark);

    /* Optional: makes the device the thread's current one, or puts back the host's. */
    void (*make_current)(void *device, bool is_current);

    /* Optional: opens a range for the vendor's profiler; NULL closes the last. */
    void (*range)(const char *name);

    /* The CPU has none of the rest.
     *
     * One of these two. `compile` needs no device. `build` also loads what it has compiled, and
     * gives the binary only if that is not NULL. */
    int (*compile)(const char *architecture, const char *source, struct text *binary,
                   struct text *log);
    int (*build)(void *device, const char *source, struct text *binary, void **module);

    int (*load)(void *device, const struct text *binary, void **module);
    void (*unload)(void *device, void *module);
    int (*find_kernel)(void *device, void *module, const char *name, int local_bytes,
                       void **kernel);
    int (*launch)(void *device, const struct launch *launch);

    /* Optional: launches on lanes that run side by side, recorded once and replayed on the queue.
     * A recording that was begun must be ended, whatever went wrong in it. */
    int (*record_begin)(void *device, int lanes);
    int (*record_end)(void *device, int lanes, void **graph);
    int (*replay)(void *device, void *graph);
    void (*graph_free)(void *device, void *graph);

    /* Optional: the vendor's FFT. *fft is to be freed even if creating it fails. */
    int (*fft_load)(void); /* "unavailable" if its library is missing */
    int (*fft_create)(void *device, const struct fft_batch *batch, void **fft, int64_t *work_bytes);
    int (*fft_run)(void *device, void *fft, psa_address values, psa_address work, bool is_inverse);
    void (*fft_free)(void *device, void *fft);

    const struct vendor_blas *blas; /* optional */
};

extern const struct driver psai_cpu_driver, psai_cuda_driver, psai_hip_driver, psai_opencl_driver;

#endif
