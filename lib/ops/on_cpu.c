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

static void sum_pieces(const struct pointwise_job *job, int64_t piece, double *sums)
{
    struct operands operands = {.a = job->a, .b = job->b, .ring = job->ring};
    for (int k = 0; k < POINTWISE_ARRAYS; k++)
        operands.u[k] = host_pointer(job->arrays[k]);
    OMP(omp for nowait)
    for (int64_t p = 0; p < ceil_div(job->count, piece); p++)
        sums[p] = loops[job->op](operands, p * piece, min64((p + 1) * piece, job->count));
}

int psai_cpu_pointwise(psa_context *context, const struct pointwise_job *job)
{
    const int64_t piece = max64(MIN_PIECE, ceil_div(job->count, MAX_PIECES));
    const int64_t pieces = ceil_div(job->count, piece);
    double sums[MAX_PIECES];
    ON_THREADS(pieces > 4 ? context->facts.threads : 1, sum_pieces(job, piece, sums));
    if (job->sum != 0)
        *(double *)host_pointer(job->sum) = psai_cpu_sum(sums, pieces);
    return PSA_OK;
}

static void largest_of_pieces(const double *values, int64_t count, int64_t piece, double *largest)
{
    OMP(omp for nowait)
    for (int64_t p = 0; p < ceil_div(count, piece); p++) {
        /* The upper halves of the bits have the same order, and no NaN among them can trap. */
        enum { LANES = 16 };
        int32_t upper[LANES] = {0};
        const int64_t end = min64((p + 1) * piece, count);
        for (int64_t i = p * piece; i < end; i += LANES) {
            union double_bits numbers[LANES] = {0};
            if (i + LANES <= end)
                memcpy(numbers, values + i, sizeof numbers);
            else
                memcpy(numbers, values + i, (size_t)(end - i) * sizeof *values);
            OMP(omp simd)
            for (int k = 0; k < LANES; k++) {
                const int32_t half = (int32_t)((uint64_t)numbers[k].bits >> 32) & 0x7ff00000;
                upper[k] = half > upper[k] ? half : upper[k];
            }
        }
        for (int k = 1; k < LANES; k++)
            upper[0] = (int32_t)max64(upper[0], upper[k]);
        largest[p] = (union double_bits){.bits = (int64_t)upper[0] << 32}.value;
    }
}

int psai_cpu_measure(psa_context *context, psa_address values, struct measure_args runs,
                     psa_address magnitudes)
{
    const int64_t piece = max64(MIN_PIECE, ceil_div(runs.length, MAX_PIECES)),
                  pieces = ceil_div(runs.length, piece);
    double largest[MAX_PIECES], *raised = host_pointer(magnitudes);
    for (int64_t r = 0; r < runs.count; r++) {
        ON_THREADS(pieces > 4 ? context->facts.threads : 1,
                   largest_of_pieces(host_pointer(values + r * runs.stride * REAL_BYTES),
                                     runs.length, piece, largest));
        for (int64_t p = 0; p < pieces; p++)
            raised[r] = fmax(raised[r], magnitude_of(largest[p]));
    }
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

/* grid_dft_pass likewise, for the lines from `first` on. */
static void dft_run(double *to, const double *from, const double *roots, const struct grid_args *g,
                    int64_t first, int64_t k, int64_t row)
{
    const int64_t count = min64(ROW_CHUNK, g->outputs[0] - first), in_step = g->from_strides[0];
    struct dft_walk walk = dft_walk_of(g, first, k, row);
    double sum[ROW_CHUNK][2];
    memset(sum, 0, (size_t)count * sizeof *sum);
    for (int64_t r = 0; r < g->radix; r++, dft_walk_on(g, &walk)) {
        const double re = roots[2 * walk.root], im = g->factor * roots[2 * walk.root + 1],
                     *in = from + walk.from;
        for (int64_t i = 0; in_step == 1 && i < count; i++) {
            sum[i][0] += re * in[i];
            sum[i][1] += im * in[i];
        }
        const int64_t complex_count = in_step == 2 ? count : 0;
        OMP(omp simd)
        for (int64_t i = 0; i < complex_count; i++) {
            sum[i][0] += re * in[2 * i] - im * in[2 * i + 1];
            sum[i][1] += re * in[2 * i + 1] + im * in[2 * i];
        }
    }
    const int64_t step = g->to_strides[0] * (g->turns ? g->outputs[1] : 1);
    for (int64_t i = 0; g->to_strides[0] == 1 && i < count; i++)
        to[walk.to + i * step] = sum[i][0];
    for (int64_t i = 0; g->to_strides[0] == 2 && i < count; i++)
        memcpy(to + walk.to + i * step, sum[i], sizeof *sum);
}

#define GRID_CASE(name) \
    if (job->op == GRID_##name) \
        for (int64_t x = 0; x < job->args.outputs[0]; x++) \
            grid_##name(to, from, table, &job->args, x, y, z);

static void grid_rows(const struct grid_job *job)
{
    double *to = host_pointer(job->to);
    const double *from = host_pointer(job->from), *table = host_pointer(job->table);
    OMP(omp for collapse(2) nowait)
    for (int64_t z = 0; z < job->args.outputs[2]; z++) {
        for (int64_t y = 0; y < job->args.outputs[1]; y++) {
            if (job->op == GRID_stencil) {
                for (int64_t x = 0; x < job->args.outputs[0]; x += ROW_CHUNK)
                    stencil_run(to, from, &job->args, x, y, z);
                continue;
            }
            if (job->op == GRID_dft_pass) {
                for (int64_t x = 0; x < job->args.outputs[0]; x += ROW_CHUNK)
                    dft_run(to, from, table, &job->args, x, y, z);
                continue;
            }
            GRID_OPS(GRID_CASE)
        }
    }
}

int psai_cpu_grid_op(int64_t threads, const struct grid_job *job)
{
    const int64_t *size = job->op == GRID_block_norm || job->op == GRID_block_squares
                              ? job->args.n
                              : job->args.outputs;
    ON_THREADS(product3(size) > MIN_PIECE / 4 ? threads : 1, grid_rows(job));
    return PSA_OK;
}

/* green_value for a run of indices along the free axis `along`, which share every other factor. */
static void fill_run(const struct green_recipe *r, const double *tables, const int64_t k[3],
                     int along, double *out, int64_t stride)
{
    const int64_t *stored = r->layout.stored, count = min64(ROW_CHUNK, stored[along] - k[along]);
    double run[ROW_CHUNK] = {0}, aliases = 0;
    const double m[3] = {green_frequency(r, 0, k[0]), green_frequency(r, 1, k[1]),
                         green_frequency(r, 2, k[2])};
    for (int alias = 0, edges = green_edges(r, m); alias <= edges; alias++) {
        if ((alias & ~edges) != 0)
            continue;
        double g[3];
        green_wave_vector(r, m, alias, g);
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
        out[i * stride] = (r->adds ? out[i * stride] : 0) + r->norm * run[i] / aliases;
}

/* green_value for a row of a periodic cell. Off the zone's edge there is one wave vector, and most
 * of it is the row's. */
static void fill_row(const struct green_recipe *recipe, const double *tables, int64_t k[3],
                     double *restrict out)
{
    const struct green_recipe r = *recipe; /* which no store can then change */
    const double m[3] = {0, green_frequency(&r, 1, k[1]), green_frequency(&r, 2, k[2])};
    const bool is_on_edge = green_edges(&r, m) != 0;
    double of_row[3];
    green_wave_vector(&r, m, 0, of_row);
    for (int64_t x = 0; x < r.layout.stored[0]; x++) {
        const double along = green_frequency(&r, 0, x), *b = r.reciprocal[0];
        const double g[3] = {of_row[0] + along * b[0], of_row[1] + along * b[1],
                             of_row[2] + along * b[2]};
        k[0] = x;
        out[x] = is_on_edge || 2 * along == -(double)r.layout.length[0]
                     ? green_value(recipe, tables, k)
                     : r.norm * green_periodic(&r, tables, (double[]){along, m[1], m[2]}, g);
    }
}

static void fill_lines(const struct green_recipe *r, const double *tables, double *values)
{
    const int64_t *stored = r->layout.stored, *strides = r->layout.stride;
    const int along = !r->periodic[0] ? 0 : !r->periodic[1] ? 1 : !r->periodic[2] ? 2 : 0;
    const int near = along == 0 ? 1 : 0, far = along == 2 ? 1 : 2;
    OMP(omp for nowait)
    for (int64_t line = 0; line < stored[near] * stored[far]; line++) {
        int64_t k[3] = {0};
        k[near] = line % stored[near];
        k[far] = line / stored[near];
        double *out = values + k[near] * strides[near] + k[far] * strides[far];
        if (r->terms == 0)
            fill_row(r, tables, k, out);
        for (; r->terms > 0 && k[along] < stored[along]; k[along] += ROW_CHUNK)
            fill_run(r, tables, k, along, out + k[along] * strides[along], strides[along]);
    }
}

int psai_cpu_green_fill(psa_context *context, const struct green_recipe *recipe, psa_address tables,
                        psa_address values)
{
    ON_THREADS(context->facts.threads,
               fill_lines(recipe, host_pointer(tables), host_pointer(values)));
    return PSA_OK;
}
