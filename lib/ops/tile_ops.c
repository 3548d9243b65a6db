/* The loops of tile_ops.inc.h, on any device. Few runs need them, so a GPU has them as a program of
 * their own. */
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

static int run_on_gpu(psa_context *context, enum tile_op op, const psa_address *u,
                      const struct spectral_args *args)
{
    static const char *const names[] = {TILE_OPS(TILE_NAME) NULL};
    const struct program *program = NULL;
    PSA_TRY(psai_array_program(context, psai_tile_ops_source, names, &program));
    return psai_program_launch(
        context, program, (int)op,
        (struct launch){.blocks = {psai_array_blocks(program, product3(args->outputs))},
                        WITH_ARRAYS(u[0], u[1], u[2], u[3], u[4]),
                        WITH_ARGS(*args)});
}

/* tile_shapes for a run of waves, in an order that streams through memory. */
static void shapes_run(double *const *u, const struct spectral_args *t, int64_t first,
                       int64_t count, int64_t index)
{
    const double *atom = u[1] + index * ATOM_FIELDS, *degrees = u[1] + (int64_t)atom[ATOM_DEGREES];
    double phases[2][RUN][2]; /* of the degrees 0 and 1 */
    for (int64_t w = 0; w < count; w++) {
        const double angle = atom_angle(atom, u[2] + first + w, t->waves), cosine = cos(angle),
                     sine = sin(angle);
        channel_phase(0, cosine, sine, phases[0][w]);
        channel_phase(1, cosine, sine, phases[1][w]);
    }
    for (int64_t c = 0; c < (int64_t)atom[ATOM_CHANNELS]; c++) {
        const int64_t l = (int64_t)degrees[c];
        const double *size = u[3] + ((int64_t)atom[ATOM_ROW] + c) * t->waves + first,
                     *phase = *phases[l & 1], sign = l & 2 ? -1 : 1;
        double *to = u[0] + 2 * (((int64_t)atom[ATOM_FIRST_CHANNEL] + c) * t->outputs[0] + first);
        OMP(omp simd)
        for (int64_t w = 0; w < count; w++) {
            to[2 * w] = sign * size[w] * phase[2 * w];
            to[2 * w + 1] = sign * size[w] * phase[2 * w + 1];
        }
    }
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
                if (op == TILE_shapes) {
                    shapes_run(u, &args, first, end - first, y);
                    continue;
                }
                TILE_OPS(TILE_CASE)
            }
        }
    }
}

int psai_tile_op(psa_context *context, enum tile_op op, const psa_address arrays[TILE_OP_ARRAYS],
                 struct spectral_args *args, const int64_t outputs[3])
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
