/* Programs: source compiled for a device, through the disk cache. */
#ifndef PSA_GPU_PROGRAM_H
#define PSA_GPU_PROGRAM_H

#include "gpu/driver.h"

enum { MAX_PROGRAM_KERNELS = 24 };

/* All kernels of a program have the same block. */
struct block_shape {
    int threads, local_bytes, min_blocks;
};

struct program {
    void *module; /* NULL until it is built */
    struct block_shape block;
    void *kernels[MAX_PROGRAM_KERNELS];
};

/* Starts a program's source with what every program has. */
void psai_source_begin(struct text *source, const char *defines, const struct block_shape *block);

/* Builds the kernels `names` (a list that ends with NULL), and frees the source. */
int psai_program_build(psa_context *context, struct program *program, struct text *source,
                       const struct block_shape *block, const char *const *names);

void psai_program_free(psa_context *context, struct program *program);

/* Fills in the kernel and its block, and launches. */
int psai_program_launch(psa_context *context, const struct program *program, int kernel,
                        struct launch launch);

/* The arrays and the struct of a launch, for its initialiser. */
#define WITH_ARRAYS(...) \
    .arrays = {__VA_ARGS__}, .array_count = PSA_COUNT_OF(((psa_address[]){__VA_ARGS__}))
#define WITH_ARGS(value) .args = &(value), .args_size = sizeof(value)

#endif
