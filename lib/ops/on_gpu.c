/* The loops of ops.h as the kernels of arrays.cl. */
#include "ops/ops.h"

extern const char psai_source_magnitude[], psai_source_formula[], psai_source_pcg[],
    psai_source_pair[], psai_source_pointwise[], psai_source_folding[], psai_source_grid_ops[],
    psai_source_arrays[];

enum { GREEN_FILL_KERNEL = POINTWISE_OP_COUNT + GRID_OP_COUNT, MEASURE_KERNEL };
_Static_assert((int)MEASURE_KERNEL < (int)MAX_PROGRAM_KERNELS, "too many kernels");

/* Up to this many elements for each thread, one block is faster than a second launch. */
enum { ONE_BLOCK_DEPTH = 32 };

void psai_ops_source_begin(struct text *source, const char *defines,
                           const struct block_shape *block)
{
    psai_source_begin(source, defines, block);
    psai_text_add(source, psai_source_magnitude);
    psai_text_add(source, psai_source_formula);
    psai_text_add(source, psai_source_pcg);
    psai_text_add(source, psai_source_pair);
}

void psai_arrays_source(const struct block_shape *block, const char *defines, struct text *source)
{
    psai_ops_source_begin(source, defines, block);
    psai_text_add(source, psai_source_pointwise);
    psai_text_add(source, psai_source_folding);
    psai_text_add(source, psai_source_grid_ops);
    psai_text_add(source, psai_source_arrays);
}

#define POINTWISE_NAME(name) "pointwise_" #name,
#define GRID_NAME(name) "on_grid_" #name,

static int find_program(psa_context *context, const struct program **program)
{
    static const char *const names[] = {
        POINTWISE_OPS(POINTWISE_NAME) GRID_OPS(GRID_NAME) "green_fill", "measure", NULL};
    return psai_array_program(context, psai_arrays_source, names, program);
}

int psai_ops_prepare(psa_context *context)
{
    const struct program *program = NULL;
    return runs_kernels(context) ? find_program(context, &program) : PSA_OK;
}

/* With enough blocks for `count` elements. */
static int run(psa_context *context, int kernel, int64_t count, struct launch launch)
{
    const struct program *program = NULL;
    PSA_TRY(find_program(context, &program));
    launch.blocks[0] = psai_array_blocks(program, count);
    return psai_program_launch(context, program, kernel, launch);
}

static int run_pointwise(psa_context *context, const struct pointwise_job *job, bool in_one_block,
                         psa_address sums)
{
    const psa_address *u = job->arrays;
    const struct pointwise_args args = {job->count, job->a, job->b, job->ring, job->sum != 0};
    return run(context, (int)job->op, in_one_block ? 1 : job->count,
               (struct launch){WITH_ARRAYS(u[0], u[1], u[2], u[3], sums), WITH_ARGS(args)});
}

/* Each block leaves its share of a sum, and a second launch adds those up. */
int psai_gpu_pointwise(psa_context *context, const struct pointwise_job *job)
{
    const struct program *program = NULL;
    PSA_TRY(find_program(context, &program));
    const int64_t blocks = psai_array_blocks(program, job->count);
    if (job->sum == 0)
        return run_pointwise(context, job, false, 0);
    if (blocks <= ONE_BLOCK_DEPTH || job->arrays[0] == context->block_sums)
        return run_pointwise(context, job, true, job->sum);
    PSA_TRY(run_pointwise(context, job, false, context->block_sums));
    const struct pointwise_job finish = {
        POINTWISE_sum, blocks, {context->block_sums}, .sum = job->sum};
    return run_pointwise(context, &finish, true, job->sum);
}

int psai_gpu_grid_op(psa_context *context, const struct grid_job *job)
{
    return run(context, POINTWISE_OP_COUNT + (int)job->op, product3(job->args.outputs),
               (struct launch){WITH_ARRAYS(job->to, job->from, job->table), WITH_ARGS(job->args)});
}

int psai_gpu_green_fill(psa_context *context, const struct green_recipe *recipe, psa_address tables,
                        psa_address values)
{
    return run(context, GREEN_FILL_KERNEL, product3(recipe->layout.stored),
               (struct launch){WITH_ARRAYS(values, tables), WITH_ARGS(*recipe)});
}

/* A thread takes several values, so that few blocks meet at a magnitude. */
int psai_gpu_measure(psa_context *context, psa_address values, struct measure_args runs,
                     psa_address magnitudes)
{
    return run(
        context, MEASURE_KERNEL, ceil_div(runs.length, 8),
        (struct launch){.blocks[1] = runs.count, WITH_ARRAYS(values, magnitudes), WITH_ARGS(runs)});
}
