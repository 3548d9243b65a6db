/* The loops of tile_ops.inc.h, on any device. Few runs need them, so a GPU has them as a program of their own. */
#include "base/openmp.h"
#include "ops/ops.h"

extern const char psai_source_tile_ops[], psai_source_tile_kernels[];

enum { RUN = 256 }; /* outputs along x that a thread takes together */

void psai_tile_ops_source(const struct block_shape *block, const char *defines, struct text *source)
{
    psai_ops_source_begin(source, defines, block);
    psai_text_add(source, psai_source_tile_ops);
    psai_text_add(source, psai_source_tile_kernels);
}

#define TILE_NAME(name) "on_tile_" #name,

static int run_on_gpu(psa_context *context, enum tile_op op, const psa_address *u, const struct spectral_args *args)
{
    static const char *const names[] = {TILE_OPS(TILE_NAME) NULL};
    const struct program *program = NULL;
    PSA_TRY(psai_array_program(context, psai_tile_ops_source, names, &program));
    return psai_program_launch(context, program, (int)op,
        (struct launch){.blocks = {psai_array_blocks(program, product3(args->outputs))}, WITH_ARRAYS(u[0], u[1], u[2], u[3], u[4]), WITH_ARGS(*args)});
}

#define TILE_CASE(name) \
    for (int64_t x = first; op == TILE_##name && x < end; x++) \
        tile_##name(u[0], u[1], u[2], u[3], u[4], &args, x, y, z);

/* The arguments are a copy, which no store to the arrays can change. */
static void run_on_cpu(enum tile_op op, const psa_address *arrays, const struct spectral_args args)
{
    const int64_t run = op == TILE_power || op == TILE_slopes ? 1 : RUN;
    double *u[TILE_OP_ARRAYS];
    for (int k = 0; k < TILE_OP_ARRAYS; k++)
        u[k] = host_pointer(arrays[k]);
    OMP(omp for collapse(3) nowait)
    for (int64_t z = 0; z < args.outputs[2]; z++) {
        for (int64_t y = 0; y < args.outputs[1]; y++) {
            for (int64_t first = 0; first < args.outputs[0]; first += run) {
                const int64_t end = min64(first + run, args.outputs[0]);
                TILE_OPS(TILE_CASE)
            }
        }
    }
}

int psai_tile_op(psa_context *context, enum tile_op op, const psa_address arrays[TILE_OP_ARRAYS], struct spectral_args *args, const int64_t outputs[3])
{
    for (int a = 0; a < 3; a++)
        args->outputs[a] = outputs[a];
    if (product3(outputs) == 0)
        return PSA_OK;
    if (runs_kernels(context))
        return run_on_gpu(context, op, arrays, args);
    ON_THREADS(context->facts.threads, run_on_cpu(op, arrays, *args));
    return PSA_OK;
}
