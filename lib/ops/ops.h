/* Loops over whole arrays, on any device. What each does to one element is written once, in the
 * *.inc.h files here, which are compiled both as C and as device code. */
#ifndef PSA_OPS_OPS_H
#define PSA_OPS_OPS_H

#include "device/context.h"
#include "ops/portable.h"

#include "ops/magnitude.inc.h"

#include "ops/folding.inc.h"
#include "ops/formula.inc.h"
#include "ops/grid_ops.inc.h"
#include "ops/pair.inc.h"
#include "ops/pcg.inc.h"
#include "ops/pointwise.inc.h"
#include "ops/tile_ops.inc.h"

/* One operation of ops/pointwise.inc.h over whole arrays. */
struct pointwise_job {
    enum pointwise_op op;
    int64_t count;
    psa_address arrays[POINTWISE_ARRAYS];
    double a, b;
    struct pcg_ring ring;
    psa_address sum; /* unless 0, receives the sum of the operation's values */
};

/* One operation of ops/grid_ops.inc.h, for each of its outputs. */
struct grid_job {
    enum grid_op op;
    psa_address to, from;
    struct grid_args args;
    psa_address table; /* of those that have one */
};

int psai_pointwise(psa_context *context, const struct pointwise_job *job);
int psai_grid_op(psa_context *context, const struct grid_job *job);

/* One operation of ops/tile_ops.inc.h. The macro takes its arrays and its outputs in brackets. */
int psai_tile_op(psa_context *context, enum tile_op op, const psa_address arrays[TILE_OP_ARRAYS],
                 struct spectral_args *args, const int64_t outputs[3]);
source_fn psai_tile_ops_source;

#define LISTED(...) \
    { \
        __VA_ARGS__ \
    }
#define RUN_TILE_OP(context, name, args, arrays, outputs) \
    psai_tile_op(context, TILE_##name, (const psa_address[TILE_OP_ARRAYS])LISTED arrays, args, \
                 (const int64_t[3])LISTED outputs)

/* Evaluates a Green's function at every stored index. */
int psai_green_fill(psa_context *context, const struct green_recipe *recipe, psa_address tables,
                    psa_address values);

/* Raises each of magnitudes[count], which come as 0 or as magnitudes, to that of its run. */
int psai_measure(psa_context *context, psa_address values, struct measure_args runs,
                 psa_address magnitudes);

/* *sum = the sum of values[count] */
int psai_sum(psa_context *context, psa_address values, int64_t count, psa_address sum);

/* Waits, and gives the sum of x y. It takes the context's first scalar. */
int psai_dot(psa_context *context, int64_t count, psa_address x, psa_address y, double *sum);

static inline int psai_square_norm(psa_context *context, psa_address values, int64_t count,
                                   double *sum)
{
    return psai_dot(context, count, values, values, sum);
}

/* result = a x + b y. If b is 0, y is not read. */
int psai_combine(psa_context *context, int64_t count, double a, psa_address x, double b,
                 psa_address y, psa_address result);

/* Compiles these loops now, where that is needed, and not on first use. */
int psai_ops_prepare(psa_context *context);

/* A pass of Stockham's FFT over packed complex arrays[count][length][lines]. */
static inline struct grid_args dft_pass_args(int64_t lines, int64_t length, int64_t count,
                                             int64_t radix, int64_t done, bool is_inverse)
{
    return (struct grid_args){{lines, length, count},
                              {2, 2 * lines * length},
                              {2, 2 * lines * length},
                              .radix = radix,
                              .done = done,
                              .factor = is_inverse ? -1 : 1};
}

/* Blocks of a grid for GRID_block_squares, with at most `most` along each axis. */
static inline struct grid_args blocks_of(const int64_t n[3], int64_t most, int64_t doubles)
{
    struct grid_args args = {.doubles = doubles, .shares = 1, .radix = 1};
    for (int a = 0; a < 3; a++) {
        args.n[a] = n[a];
        args.edge[a] = ceil_div(n[a], most);
        args.outputs[a] = ceil_div(n[a], args.edge[a]);
    }
    return args;
}

/* Starts a program's source with the prelude and the shared formulas. */
void psai_ops_source_begin(struct text *source, const char *defines,
                           const struct block_shape *block);

/* on_cpu.c and on_gpu.c */
double psai_cpu_sum(const double *values, int64_t count);
int psai_cpu_pointwise(psa_context *context, const struct pointwise_job *job);
int psai_cpu_grid_op(int64_t threads, const struct grid_job *job);
int psai_cpu_green_fill(psa_context *context, const struct green_recipe *recipe, psa_address tables,
                        psa_address values);
int psai_cpu_measure(psa_context *context, psa_address values, struct measure_args runs,
                     psa_address magnitudes);
source_fn psai_arrays_source;
int psai_gpu_measure(psa_context *context, psa_address values, struct measure_args runs,
                     psa_address magnitudes);
int psai_gpu_pointwise(psa_context *context, const struct pointwise_job *job);
int psai_gpu_grid_op(psa_context *context, const struct grid_job *job);
int psai_gpu_green_fill(psa_context *context, const struct green_recipe *recipe, psa_address tables,
                        psa_address values);

#endif
