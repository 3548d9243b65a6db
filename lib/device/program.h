/* Programs: source compiled for a device, through the disk cache. */
#ifndef PSA_DEVICE_PROGRAM_H
#define PSA_DEVICE_PROGRAM_H

#include "device/families.h"

enum { MAX_PROGRAM_KERNELS = 40, SHARED_PROGRAMS = 3 };

enum { BLOCK_SUM_SHARES = 16 }; /* threads that add up a block's values side by side */

/* All kernels of a program have the same block. */
struct block_shape {
    int threads, local_bytes, min_blocks;
};

struct program {
    void *module; /* NULL until it is built */
    const char *const *names;
    struct block_shape block;
    void *kernels[MAX_PROGRAM_KERNELS];
};

/* Starts a program's source with what every program has. */
void psai_source_begin(struct text *source, const char *defines, const struct block_shape *block);

/* Builds the kernels `names` (a list that ends with NULL), and frees the source. */
int psai_program_build(psa_context *context, struct program *program, struct text *source,
                       const struct block_shape *block, const char *const *names);

typedef void source_fn(const struct block_shape *block, const char *defines, struct text *source);

/* A program of kernels that step through arrays, which all plans share. It is built on first use,
 * and known by the address of its `names`. */
int psai_array_program(psa_context *context, source_fn *write, const char *const *names,
                       const struct program **program);

/* Its block, and the blocks for `count` elements. */
struct block_shape psai_array_block(const struct family *family);
int64_t psai_array_blocks(const struct program *program, int64_t count);

void psai_program_free(psa_context *context, struct program *program);

/* Fills in the kernel and its block, and launches. */
int psai_program_launch(psa_context *context, const struct program *program, int kernel,
                        struct launch launch);

/* The arrays and the struct of a launch, for its initialiser. */
#define WITH_ARRAYS(...) \
    .arrays = {__VA_ARGS__}, .array_count = PSA_COUNT_OF(((psa_address[]){__VA_ARGS__}))
#define WITH_ARGS(value) .args = &(value), .args_size = sizeof(value)

#endif
