/* Launching the kernels of kernels/arrays.cl. */
#include "gpu/gpu.h"
#include "gpu/sources.h"

enum { GREEN_FILL_KERNEL = POINTWISE_OP_COUNT + GRID_OP_COUNT };
_Static_assert((int)GREEN_FILL_KERNEL < (int)MAX_PROGRAM_KERNELS, "too many kernels");

/* Up to this many elements for each thread, one block is faster than a second launch. */
enum { ONE_BLOCK_DEPTH = 32 };

struct block_shape psai_array_block(const struct family *family)
{
    const int threads = (int)min64(256, family->max_threads);
    return (struct block_shape){threads, (threads + BLOCK_SUM_LANES) * REAL_BYTES, 1};
}

int64_t psai_array_blocks(const struct program *program, int64_t count)
{
    return min64(MAX_ARRAY_BLOCKS, ceil_div(count, program->block.threads));
}

void psai_arrays_source(const struct block_shape *block, const char *defines, struct text *source)
{
    psai_source_begin(source, defines, block);
    psai_text_add(source, psai_source_pointwise);
    psai_text_add(source, psai_source_grid_ops);
    psai_text_add(source, psai_source_arrays);
}

#define POINTWISE_NAME(name) "pointwise_" #name,
#define GRID_NAME(name) "on_grid_" #name,

int psai_gpu_prepare_arrays(psa_context *context)
{
    static const char *const names[] = {
        POINTWISE_OPS(POINTWISE_NAME) GRID_OPS(GRID_NAME) "green_fill", NULL};
    struct gpu *gpu = context->state;
    if (gpu->arrays.module != NULL)
        return PSA_OK;
    const struct block_shape block = psai_array_block(&gpu->family);
    struct text source = {0};
    psai_arrays_source(&block, gpu->facts.defines, &source);
    return psai_program_build(context, &gpu->arrays, &source, &block, names);
}

static int launch_pointwise(psa_context *context, const struct pointwise_job *job, int64_t blocks,
                            psa_address sums)
{
    const struct gpu *gpu = context->state;
    const psa_address *u = job->arrays;
    const struct pointwise_args args = {job->count, job->a, job->b, job->ring, job->sum != 0};
    const struct launch launch = {
        .blocks = {blocks}, WITH_ARRAYS(u[0], u[1], u[2], u[3], sums), WITH_ARGS(args)};
    return psai_program_launch(context, &gpu->arrays, (int)job->op, launch);
}

int psai_gpu_pointwise(psa_context *context, const struct pointwise_job *job)
{
    const struct gpu *gpu = context->state;
    PSA_TRY(psai_gpu_prepare_arrays(context));
    const int64_t blocks = psai_array_blocks(&gpu->arrays, job->count);
    if (job->sum == 0)
        return launch_pointwise(context, job, blocks, 0);
    if (blocks <= ONE_BLOCK_DEPTH || job->arrays[0] == gpu->block_sums)
        return launch_pointwise(context, job, 1, job->sum);
    PSA_TRY(launch_pointwise(context, job, blocks, gpu->block_sums));
    const struct pointwise_job finish = {POINTWISE_sum, blocks, {gpu->block_sums}, .sum = job->sum};
    return launch_pointwise(context, &finish, 1, job->sum);
}

int psai_gpu_sum(psa_context *context, psa_address values, int64_t count, psa_address sum)
{
    return psai_gpu_pointwise(context,
                              &(struct pointwise_job){POINTWISE_sum, count, {values}, .sum = sum});
}

int psai_gpu_grid_op(psa_context *context, const struct grid_job *job)
{
    const struct gpu *gpu = context->state;
    PSA_TRY(psai_gpu_prepare_arrays(context));
    const struct launch launch = {
        .blocks = {psai_array_blocks(&gpu->arrays, product3(job->args.outputs))},
        WITH_ARRAYS(job->to, job->from),
        WITH_ARGS(job->args)};
    return psai_program_launch(context, &gpu->arrays, POINTWISE_OP_COUNT + (int)job->op, launch);
}

int psai_gpu_green_fill(psa_context *context, const struct green_recipe *recipe, psa_address tables,
                        psa_address values)
{
    const struct gpu *gpu = context->state;
    const struct launch launch = {
        .blocks = {psai_array_blocks(&gpu->arrays, product3(recipe->layout.stored))},
        WITH_ARRAYS(values, tables),
        WITH_ARGS(*recipe)};
    return psai_program_launch(context, &gpu->arrays, GREEN_FILL_KERNEL, launch);
}
