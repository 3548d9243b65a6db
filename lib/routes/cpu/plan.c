/* The choice of passes, the layout of the work space, and the order of the passes. */
#include <stdlib.h>
#include <string.h>

#include "plan/tiles.h"
#include "routes/cpu/cpu.h"

enum { PAGE_BYTES = 4096 };

/* Whole pairs need the points of a vector in a plane, and pay while that stays in cache and a pair
 * has no more than these bytes of a complex vector. */
enum { SMALLEST_PLANE = 8, LARGEST_PLANE = 4096, MOST_BYTES_FOR_PAIR = 48 };

/* A scratch for each thread is faster, but gives the same bits as one that they share. So it comes
 * only out of the `room` that is left, and the number of threads decides nothing else. */
static struct spectra lay_out(const psa_plan *plan, enum passes passes, bool is_half, int solves,
                              int sums, int64_t room, psa_address base)
{
    const struct cpu_plan *cpu = plan->state;
    const int64_t vector = cpu->passes->vector, each = cpu->passes->vector_bytes;
    const int y = outer_axis(plan);
    struct spectra s = {.extent = plan_extent(plan, passes, is_half),
                        .is_swapped = y != 1,
                        .plane_pitch =
                            plan->padded[y] | 1, /* so that a z line uses all cache sets */
                        .solves = solves,
                        .sums = sums};
    s.blocks = ceil_div(s.extent.width, vector);
    s.scratch_size = runs(passes, COLUMN_PASSES) ? s.plane_pitch * plan->n[3 - y] : 0;
    s.scratch_size += sums > 0 ? ceil_div(plan->padded[1] * plan->padded[2], 2) : 0;
    s.partial_count = sums > 0 ? unit_runs(&s) * plan->padded[y] : ceil_div(s.extent.rows, vector);
    const int64_t enough =
        (int64_t)(is_half ? CPU_UNITS_PER_THREAD : CPU_TILE_UNITS_PER_THREAD) * cpu->threads;
    const int64_t unit_bytes = solves * s.blocks * s.extent.rows * each,
                  sum_bytes = max64(1, sums) * s.partial_count * REAL_BYTES;
    const bool has_room = unit_bytes + cpu->threads * s.scratch_size * each + sum_bytes <= room;
    s.scratches = unit_runs(&s) >= enough && has_room ? cpu->threads : 1;
    s.units = host_pointer(base);
    s.bytes = unit_bytes;
    s.scratch = host_pointer(base + s.bytes);
    s.bytes += s.scratches * s.scratch_size * each;
    s.partials = host_pointer(base + s.bytes);
    s.bytes += sum_bytes;
    return s;
}

static int64_t room_of(const psa_plan *plan)
{
    return plan->workspace_limit != INT64_MAX ? psai_spare_room(plan, WORKSPACE_TRANSFORM)
                                              : INT64_MAX;
}

static int take_spectra(psa_plan *plan, const struct job *job, struct spectra *spectra)
{
    const bool is_half = !job->source.is_complex;
    psa_address base = 0;
    PSA_TRY(psai_workspace(plan, WORKSPACE_TRANSFORM,
                           lay_out(plan, job->passes, is_half, 1, 0, room_of(plan), 0).bytes,
                           &base));
    *spectra = lay_out(plan, job->passes, is_half, 1, 0, room_of(plan), base);
    return PSA_OK;
}

static int64_t solve_bytes(const psa_plan *plan, enum passes passes)
{
    return lay_out(plan, passes, true, 1, 0, room_of(plan), 0).bytes;
}

/* Of a batch, each thread takes whole tiles, in a share of the work space that is its own. */
static int batch_threads(const psa_plan *plan, const struct tile_shape *shape)
{
    return (int)min64(((const struct cpu_plan *)plan->state)->threads, max64(1, shape->batch));
}

static int64_t least_tile_bytes(const psa_plan *plan, const struct tile_shape *shape)
{
    const int64_t bytes =
        lay_out(plan, ALL_PASSES, false, tile_solves(shape), shape->sums, 0, 0).bytes;
    return shape->batch > 0 ? batch_threads(plan, shape) * round_up(bytes, PAGE_BYTES) : bytes;
}

static int64_t tile_bytes(const psa_plan *plan, const struct tile_shape *shape)
{
    return shape->batch > 0
               ? least_tile_bytes(plan, shape)
               : lay_out(plan, ALL_PASSES, false, tile_solves(shape), shape->sums, room_of(plan), 0)
                     .bytes;
}

/* Beside transforms in single precision the orbitals weigh twice as much. */
static int tile_side(const psa_plan *plan, int side)
{
    return (int)psai_option_or(&plan->settings,
                               side == PSA_LEFT ? OPTION_tile_left : OPTION_tile_right,
                               CPU_TILE_SIDE << plan->is_single);
}

/* A tile of half solves comes with the sides that suit what is done between them. */
static void choose_tile(const psa_plan *plan, struct tile_shape *shape)
{
    for (int side = 0; side < 2 && !shape->is_halved; side++)
        shape->side[side] =
            (int)min64(tile_side(plan, side), shape->batch > 0 ? BATCH_TILE_SIDE : MAX_TILE_SIDE);
    if (plan->is_single && shape->is_complex && !shape->is_halved &&
        psai_option_int(&plan->settings, OPTION_tile_left) == 0)
        shape->side[PSA_LEFT] = CPU_TILE_SIDE; /* each pair takes a whole solve */
    psai_fit_tile(plan, shape, least_tile_bytes);
}

static int choose_passes(const psa_plan *plan, const struct cpu_passes **passes)
{
    const int64_t wanted = psai_option_int(&plan->settings, OPTION_vectors);
    const bool is_single = plan->is_single;
    const struct cpu_passes *present[] = {
        [VECTORS_PLAIN] = is_single ? &psai_cpu_passes_plain_single : &psai_cpu_passes_plain,
        [VECTORS_AVX512] = NULL};
#if PSA_HAVE_X86_VECTORS
    if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma"))
        present[VECTORS_AVX2] = is_single ? &psai_cpu_passes_avx2_single : &psai_cpu_passes_avx2;
    if (__builtin_cpu_supports("avx512f"))
        present[VECTORS_AVX512] =
            is_single ? &psai_cpu_passes_avx512_single : &psai_cpu_passes_avx512;
#endif
    for (int k = VECTORS_PLAIN; k <= VECTORS_AVX512; k++)
        present[VECTORS_AUTO] = present[k] != NULL ? present[k] : present[VECTORS_AUTO];
    *passes = present[wanted];
    if (*passes == NULL)
        return PSA_FAIL(PSA_ERROR_UNSUPPORTED,
                        "option vectors names instructions that this CPU or build lacks");
    return PSA_OK;
}

static bool uses_fftw(const psa_plan *plan)
{
    return psai_option_int(&plan->settings, OPTION_route) >= ROUTE_VENDOR;
}

static bool suits_whole_pairs(const psa_plan *plan)
{
    const int64_t plane = plan->n[0] * plan->n[1];
    return plan_is_periodic(plan) && plan->points <= SMALL_GRID && plane >= SMALLEST_PLANE &&
           plane <= LARGEST_PLANE;
}

static int choose(psa_plan *plan)
{
#if !PSA_HAVE_FFTW
    if (uses_fftw(plan))
        return PSA_FAIL(PSA_ERROR_UNSUPPORTED,
                        "option route asks for FFTW, but this build has none");
#endif
    const struct cpu_passes *passes = NULL;
    plan->is_single = wants_single(&plan->settings) && !uses_fftw(plan);
    PSA_TRY(choose_passes(plan, &passes));
    struct cpu_plan *cpu = calloc(1, sizeof *cpu);
    if (cpu == NULL)
        return PSA_OUT_OF_HOST_MEMORY("a plan");
    plan->state = cpu;
    plan->route_name = uses_fftw(plan) ? "fftw" : "fused";
    plan->unit_columns = passes->vector;
    plan->has_split_units = true;
    cpu->passes = passes;
    cpu->threads = (int)plan->context->facts.threads;
    const int64_t longest = max64(psai_cpu_line_size(plan, 0),
                                  max64(psai_cpu_line_size(plan, 1), psai_cpu_line_size(plan, 2)));
    cpu->line_bytes = max64(SHORT_LINES_BYTES, (longest + 16) * passes->vector_bytes);
    cpu->row_bytes = (plan->n[0] + passes->vector + 1) * passes->vector * COMPLEX_BYTES;
    /* A row of each orbital and each gradient, and of their second components. */
    cpu->thread_bytes =
        LINE_BUFFERS * cpu->line_bytes +
        cpu->row_bytes * 4 *
            max64(2 * (int64_t)SPECTRAL_SIDE, tile_side(plan, 0) + tile_side(plan, 1));
    if (suits_whole_pairs(plan))
        cpu->thread_bytes = max64(cpu->thread_bytes, LINE_BUFFERS * cpu->line_bytes +
                                                         box_pitch(plan) * passes->vector_bytes);

    plan->solve_bytes = plan_solve_bytes(plan, solve_bytes);
    plan->spare_solve_bytes = plan->solve_bytes - lay_out(plan, ALL_PASSES, true, 1, 0, 0, 0).bytes;
    choose_tile(plan, &plan->tile);
    plan->exchange_bytes = psai_exchange_bytes(plan, &plan->tile, MAX_BATCH, tile_bytes);
    return PSA_OK;
}

/* Nothing here touches the buffers or the work space: a page lies near the thread that first does.
 */
static int prepare(psa_plan *plan)
{
    struct cpu_plan *cpu = plan->state;
    PSA_TRY(
        psai_allocate(plan->context, cpu->thread_bytes * cpu->threads, "psa:plan", &cpu->buffers));
    for (int a = 0; a < 3; a++)
        PSA_TRY(psai_cpu_line_prepare(&cpu->line[a], plan, a, uses_fftw(plan)));
    return PSA_OK;
}

static void free_plan(psa_plan *plan)
{
    struct cpu_plan *cpu = plan->state;
    for (int a = 0; a < 3; a++)
        psai_cpu_line_free(&cpu->line[a]);
    psai_free(plan->context, &cpu->buffers);
    free(cpu);
}

#define RUN_PASS(name, pass, ...) \
    do { \
        psai_span_begin(plan->context, name); \
        ON_THREADS(cpu->threads, cpu->passes->pass(plan, __VA_ARGS__)); \
        psai_span_end(plan->context, PSA_OK); \
    } while (0)

/* It has no spans, so that a profile's passes are those of whole solves. */
static int run_half_solve(psa_plan *plan, const struct job *job)
{
    const struct cpu_plan *cpu = plan->state;
    struct spectra spectra;
    PSA_TRY(take_spectra(plan, job, &spectra));
    if (ends_in_spectrum(job))
        ON_THREADS(cpu->threads, cpu->passes->rows_forward(plan, &spectra, job));
    ON_THREADS(cpu->threads, cpu->passes->columns(plan, &spectra, job));
    if (starts_from_spectrum(job))
        ON_THREADS(cpu->threads, cpu->passes->rows_inverse(plan, &spectra, job));
    return PSA_OK;
}

static int run_grid(psa_plan *plan, const struct job *job)
{
    const struct cpu_plan *cpu = plan->state;
    struct spectra spectra;
    PSA_TRY(take_spectra(plan, job, &spectra));
    if (runs(job->passes, ROWS_FORWARD))
        RUN_PASS("x forward", rows_forward, &spectra, job);
    if (runs(job->passes, COLUMN_PASSES))
        RUN_PASS("columns", columns, &spectra, job);
    if (runs(job->passes, ROWS_INVERSE))
        RUN_PASS("x inverse", rows_inverse, &spectra, job);
    const int64_t rows_per_sum = (int64_t)cpu->passes->vector * (job->source.is_complex ? 1 : 2);
    if (job->sink.sum != 0)
        *(double *)host_pointer(job->sink.sum) =
            psai_cpu_sum(spectra.partials, ceil_div(spectra.extent.rows, rows_per_sum));
    return PSA_OK;
}

static int begin_tiles(psa_plan *plan)
{
    struct cpu_plan *cpu = plan->state;
    memset(cpu->energies, 0, sizeof cpu->energies);
    plan->running.is_swept = false;
    choose_tile(plan, &plan->running);
    return psai_reserve_tile(plan, &plan->running, tile_bytes);
}

/* A sphere of waves may leave the high kx empty, and the columns close up over them. */
static void close_gap(const psa_plan *plan, const struct wave_list *waves, struct spectra *s)
{
    const struct cpu_plan *cpu = plan->state;
    const double *starts = host_pointer(waves->line_starts);
    for (int64_t kx = 0, empty = 0; kx < plan->n[0]; kx++) {
        empty = starts[kx * plan->n[1]] == starts[(kx + 1) * plan->n[1]] ? empty + 1 : 0;
        if (empty > s->gap) {
            s->gap_start = kx + 1 - empty;
            s->gap = empty;
        }
    }
    s->extent.width -= s->gap;
    s->blocks = ceil_div(s->extent.width, cpu->passes->vector);
}

/* A box is taken only within the room that the tile has anyway. */
static struct spectra box_spectra(const psa_plan *plan, const struct job *job, psa_address base)
{
    const struct cpu_passes *passes = ((const struct cpu_plan *)plan->state)->passes;
    const struct tile_shape *shape = &plan->running;
    const int64_t box = box_pitch(plan) * plan->n[2] * passes->vector_bytes,
                  bytes = box + energies_of(shape) * plan->n[0] * REAL_BYTES;
    return (struct spectra){
        .sums = shape->sums,
        .units = host_pointer(base),
        .partials = host_pointer(base + box),
        .partial_count = plan->n[0],
        .is_box =
            suits_whole_pairs(plan) && shape->is_complex && job->spectrum == 0 &&
            job->source.tile->pair_count * MOST_BYTES_FOR_PAIR >= passes->vector_bytes &&
            bytes <= lay_out(plan, ALL_PASSES, false, tile_solves(shape), shape->sums, 0, 0).bytes};
}

static struct spectra tile_spectra(const psa_plan *plan, const struct job *job, int64_t room,
                                   psa_address base)
{
    const struct spectra box = box_spectra(plan, job, base);
    if (box.is_box)
        return box;
    struct spectra s =
        lay_out(plan, ALL_PASSES, false,
                solves_for_pairs(job->source.tile->pair_count, job->source.is_complex),
                plan->running.sums, room, base);
    if (job->waves != NULL)
        close_gap(plan, job->waves, &s);
    return s;
}

static void add_energies(const struct spectra *spectra, const struct job *job, double *energies)
{
    const double sign = spectra->sums > 0 ? job->sink.gradients->factor : 1;
    for (int64_t layer = 0; layer < max64(1, spectra->sums); layer++)
        energies[layer] += sign * psai_cpu_sum(spectra->partials + layer * spectra->partial_count,
                                               spectra->partial_count);
}

static int run_tile(psa_plan *plan, const struct job *job)
{
    struct cpu_plan *cpu = plan->state;
    const struct workspace *reserved = &plan->workspace[WORKSPACE_TRANSFORM];
    const struct spectra spectra = tile_spectra(plan, job, reserved->bytes, reserved->address);
    if (spectra.is_box) {
        RUN_PASS("whole pairs", whole_pairs, &spectra, job);
        add_energies(&spectra, job, cpu->energies);
        return PSA_OK;
    }
    if (!starts_from_spectrum(job))
        RUN_PASS("x forward", tile_forward, &spectra, job);
    RUN_PASS("columns", columns, &spectra, job);
    if (ends_in_spectrum(job))
        return PSA_OK;
    if (spectra.sums == 0)
        RUN_PASS("x inverse", tile_inverse, &spectra, job);
    add_energies(&spectra, job, cpu->energies);
    return PSA_OK;
}

/* A thread runs the passes as a team of one, on a copy of the plan that has its own buffers. */
static void take_tiles(const psa_plan *plan, const struct job *batch, double (*energies)[MAX_SUMS])
{
    struct cpu_plan cpu = *(const struct cpu_plan *)plan->state;
    psa_plan alone = *plan;
    alone.state = &cpu;
    cpu.buffers += thread_index() * cpu.thread_bytes;
    const int64_t share =
        least_tile_bytes(plan, &plan->running) / batch_threads(plan, &plan->running);
    const psa_address base = plan->workspace[WORKSPACE_TRANSFORM].address + thread_index() * share;
    OMP(omp for schedule(dynamic) nowait)
    for (int t = 0; t < batch->source.tile_count; t++) {
        struct stored_green green;
        const struct job job = job_of_tile(batch, t, &green);
        const struct spectra spectra = tile_spectra(plan, &job, 0, base);
        OMP(omp parallel num_threads(1))
        if (spectra.is_box) {
            cpu.passes->whole_pairs(&alone, &spectra, &job);
        } else {
            cpu.passes->tile_forward(&alone, &spectra, &job);
            cpu.passes->columns(&alone, &spectra, &job);
            if (spectra.sums == 0)
                cpu.passes->tile_inverse(&alone, &spectra, &job);
        }
        add_energies(&spectra, &job, energies[t]);
    }
}

/* With too few tiles for that, the threads share each. The bits are the same either way. */
static int run_batch(psa_plan *plan, const struct job *batch)
{
    struct cpu_plan *cpu = plan->state;
    const int count = batch->source.tile_count,
              threads = (int)min64(count, batch_threads(plan, &plan->running));
    if (threads == 1 || 2 * threads <= cpu->threads) {
        for (int t = 0; t < count; t++) {
            struct stored_green green;
            const struct job job = job_of_tile(batch, t, &green);
            PSA_TRY(run_tile(plan, &job));
        }
        return PSA_OK;
    }
    double energies[MAX_BATCH][MAX_SUMS] = {{0}};
    psai_span_begin(plan->context, "tiles");
    ON_THREADS(threads, take_tiles(plan, batch, energies));
    for (int k = 0; k < count * MAX_SUMS; k++)
        cpu->energies[k % MAX_SUMS] += energies[k / MAX_SUMS][k % MAX_SUMS];
    return psai_span_end(plan->context, PSA_OK);
}

static int run(psa_plan *plan, const struct job *job)
{
    return (job->source.tile == NULL  ? job->spectrum != 0 ? run_half_solve : run_grid
            : plan->running.batch > 0 ? run_batch
                                      : run_tile)(plan, job);
}

static int end_tiles(psa_plan *plan, psa_address sums)
{
    memcpy(host_pointer(sums), ((const struct cpu_plan *)plan->state)->energies,
           (size_t)energies_of(&plan->running) * REAL_BYTES);
    return PSA_OK;
}

const struct route psai_cpu_route = {
    .choose = choose,
    .prepare = prepare,
    .free = free_plan,
    .run = run,
    .begin_tiles = begin_tiles,
    .end_tiles = end_tiles,
    .has_half_solves = true,
};
