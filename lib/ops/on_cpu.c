/* The loops of ops.h on the host's threads. */
#include <string.h>

#include "base/openmp.h"
#include "ops/ops.h"

/* A sum is cut into pieces by its length alone, so the number of threads does not change it. */
enum { MAX_PIECES = 1024, MIN_PIECE = 4096, ROW_CHUNK = 256 };

double psai_cpu_sum(const double *values, int64_t count)
{
    long double sum = 0;
    for (int64_t i = 0; i < count; i++)
        sum += values[i];
    return (double)sum;
}

#define DEFINE_LOOP(name) \
    static double loop_##name(struct operands operands, int64_t from, int64_t to) \
    { \
        double sum = 0; \
        OMP(omp simd reduction(+ : sum)) \
        for (int64_t i = from; i < to; i++) \
            sum += point_##name(&operands, i); \
        return sum; \
    }
POINTWISE_OPS(DEFINE_LOOP)

#define LOOP_NAME(name) loop_##name,
static double (*const loops[])(struct operands, int64_t, int64_t) = {POINTWISE_OPS(LOOP_NAME)};

int psai_cpu_pointwise(psa_context *context, const struct pointwise_job *job)
{
    struct operands operands = {.a = job->a, .b = job->b, .ring = job->ring};
    for (int k = 0; k < POINTWISE_ARRAYS; k++)
        operands.u[k] = host_pointer(job->arrays[k]);
    const int64_t piece = max64(MIN_PIECE, ceil_div(job->count, MAX_PIECES));
    const int64_t pieces = ceil_div(job->count, piece);
    double sums[MAX_PIECES];
    (void)context;
    OMP(omp parallel for num_threads((int)context->facts.threads) if (pieces > 4))
    for (int64_t p = 0; p < pieces; p++)
        sums[p] = loops[job->op](operands, p * piece, min64((p + 1) * piece, job->count));
    if (job->sum != 0)
        *(double *)host_pointer(job->sum) = psai_cpu_sum(sums, pieces);
    return PSA_OK;
}

static int64_t neighbour(const struct grid_args *g, int64_t place)
{
    const int64_t n = g->outputs[g->axis];
    return place >= 0 && place < n ? place
           : g->is_periodic        ? (place % n + n) % n
           : place < 0             ? 0
                                   : n - 1;
}

/* grid_stencil for the points of a row from `first` on, in loops that the compiler vectorises. */
static void stencil_run(double *to, const double *from, const struct grid_args *g, int64_t first,
                        int64_t y, int64_t z)
{
    const int64_t *n = g->outputs, row = n[0] * (y + n[1] * z),
                  count = min64(ROW_CHUNK, n[0] - first);
    const int64_t here = g->axis == 1 ? y : z, stride = g->axis == 1 ? n[0] : n[0] * n[1];
    const double sign = g->is_odd ? -1 : 1, *middle = from + row + first;
    double sum[ROW_CHUNK], widened[ROW_CHUNK + 2 * STENCIL_REACH];
    memset(sum, 0, (size_t)count * sizeof *sum);
    if (g->axis == 0) {
        for (int64_t i = 0; i < count + (int64_t)2 * STENCIL_REACH; i++)
            widened[i] = from[row + neighbour(g, first + i - STENCIL_REACH)];
        middle = widened + STENCIL_REACH;
    }
    for (int k = 1; k <= STENCIL_REACH; k++) {
        const double *up = middle + (g->axis == 0 ? k : (neighbour(g, here + k) - here) * stride);
        const double *down =
            middle + (g->axis == 0 ? -k : (neighbour(g, here - k) - here) * stride);
        OMP(omp simd)
        for (int64_t i = 0; i < count; i++)
            sum[i] += g->weight[k - 1] * (up[i] - middle[i] + sign * (down[i] - middle[i]));
    }
    for (int64_t i = 0; i < count; i++)
        to[row + first + i] = g->adds ? to[row + first + i] + sum[i] : sum[i];
}

#define GRID_CASE(name) \
    if (job->op == GRID_##name) \
        for (int64_t x = 0; x < job->args.outputs[0]; x++) \
            grid_##name(to, from, &job->args, x, y, z);

int psai_cpu_grid_op(psa_context *context, const struct grid_job *job)
{
    double *to = host_pointer(job->to);
    const double *from = host_pointer(job->from);
    (void)context;
    OMP(omp parallel for collapse(2) num_threads((int)context->facts.threads))
    for (int64_t z = 0; z < job->args.outputs[2]; z++) {
        for (int64_t y = 0; y < job->args.outputs[1]; y++) {
            if (job->op == GRID_stencil) {
                for (int64_t x = 0; x < job->args.outputs[0]; x += ROW_CHUNK)
                    stencil_run(to, from, &job->args, x, y, z);
                continue;
            }
            GRID_OPS(GRID_CASE)
        }
    }
    return PSA_OK;
}

/* green_value for a run of indices along the free axis `along`, which share every other factor. */
static void fill_run(const struct green_recipe *r, const double *tables, const int64_t k[3],
                     int along, double *out, int64_t stride)
{
    const int64_t *stored = r->layout.stored, count = min64(ROW_CHUNK, stored[along] - k[along]);
    double run[ROW_CHUNK] = {0}, aliases = 0;
    for (int alias = 0; alias < 8; alias++) {
        double g[3];
        if (!green_wave_vector(r, k, alias, g))
            continue;
        aliases += 1;
        for (int64_t j = 0; j < r->terms; j++) {
            const double shared = green_term(r, tables, j, g, k, along);
            const double *factors = tables + r->factor_start[along] + j * r->factor_length[along] +
                                    r->origin[along] + k[along];
            const int64_t live = shared != 0 ? count : 0;
            OMP(omp simd)
            for (int64_t i = 0; i < live; i++)
                run[i] += shared * factors[i];
        }
    }
    for (int64_t i = 0; i < count; i++)
        out[i * stride] = r->norm * run[i] / aliases;
}

int psai_cpu_green_fill(psa_context *context, const struct green_recipe *recipe, psa_address tables,
                        psa_address values)
{
    const int64_t *stored = recipe->layout.stored;
    const int64_t *strides = recipe->layout.stride;
    const int along = !recipe->periodic[0]   ? 0
                      : !recipe->periodic[1] ? 1
                      : !recipe->periodic[2] ? 2
                                             : 0;
    const int64_t step = recipe->terms > 0 ? ROW_CHUNK : 1;
    const int near = along == 0 ? 1 : 0, far = along == 2 ? 1 : 2;
    (void)context;
    OMP(omp parallel for num_threads((int)context->facts.threads))
    for (int64_t line = 0; line < stored[near] * stored[far]; line++) {
        int64_t k[3] = {0};
        k[near] = line % stored[near];
        k[far] = line / stored[near];
        for (; k[along] < stored[along]; k[along] += step) {
            double *out =
                (double *)host_pointer(values) + k[0] + k[1] * strides[1] + k[2] * strides[2];
            if (recipe->terms > 0)
                fill_run(recipe, host_pointer(tables), k, along, out, strides[along]);
            else
                *out = green_value(recipe, host_pointer(tables), k);
        }
    }
    return PSA_OK;
}
