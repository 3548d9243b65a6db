/* The GPU backend: one for every vendor, above the table in driver.h. */
#ifndef PSA_GPU_GPU_H
#define PSA_GPU_GPU_H

#include "core/plan.h"
#include "gpu/families.h"
#include "gpu/kernels/args.inc.h"
#include "gpu/program.h"

enum { MAX_ARRAY_BLOCKS = 2048 };

struct gpu {
    const struct driver *driver;
    void *device;
    struct gpu_facts facts;
    struct family family;
    struct program arrays, axes;
    psa_address block_sums; /* MAX_ARRAY_BLOCKS doubles */
};

/* A way to solve. Each file that defines one opens with its idea. */
struct route {
    /* Sets the plan's state and sizes, or answers "unsupported". */
    int (*choose)(psa_plan *plan, const struct family *family);
    int (*prepare)(psa_plan *plan);
    void (*free)(psa_plan *plan);
    int (*solve)(psa_plan *plan, const struct solve_job *job);
};

/* The first member of a route's state. */
struct gpu_plan {
    const struct route *route;
};

extern const struct route psai_fused_route, psai_vendor_route, psai_general_route;

/* Waits for the queue before something that it may be using is freed. */
void psai_gpu_drain(psa_context *context);

/* The block, and the blocks for `count` elements, of kernels that step through an array. */
struct block_shape psai_array_block(const struct family *family);
int64_t psai_array_blocks(const struct program *program, int64_t count);

void psai_arrays_source(const struct block_shape *block, const char *defines, struct text *source);
void psai_axes_source(const struct block_shape *block, const char *defines, struct text *source);

int psai_gpu_prepare_arrays(psa_context *context);
int psai_gpu_pointwise(psa_context *context, const struct pointwise_job *job);
int psai_gpu_grid_op(psa_context *context, const struct grid_job *job);
int psai_gpu_green_fill(psa_context *context, const struct green_recipe *recipe, psa_address tables,
                        psa_address values);

/* *sum = the sum of values[count] */
int psai_gpu_sum(psa_context *context, psa_address values, int64_t count, psa_address sum);

int psai_fused_pcg_step(psa_plan *plan, const struct pcg_step *step);
int psai_fused_exchange_begin(psa_plan *plan, struct tile_shape *shape);
int psai_fused_exchange_tile(psa_plan *plan, const psa_green *green, const struct tile *tile);
int psai_fused_exchange_end(psa_plan *plan, psa_address sum);

#endif
