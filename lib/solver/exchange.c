/* The pair loop. Loading two orbitals and updating two gradients for every pair would move more
 * bytes than the transforms do. So the pairs are cut into tiles, a few orbitals against a few,
 * which a route loads and updates once. The order of the tiles is fixed, and with it the last bits.
 */
#include "solver/exchange.h"

#include <stdlib.h>
#include <string.h>

#include "device/staging.h"
#include "green/green.h"
#include "solver/packing.h"
#include "solver/solve.h"

enum { STREAMED_TILE_SIDE = 8 }; /* larger blocks would leave fewer orbitals resident */

/* A listed pair, as the tile that holds it and its place there. */
struct placed_pair {
    int64_t first[2];
    int offset[2];
};

/* The source and the sink of one job. */
struct tile_work {
    struct tile tile;
    struct gradients gradients;
};

static struct tile_work empty_tile(const struct loop *loop, const int64_t first[2])
{
    const psa_pairs *pairs = loop->pairs;
    struct tile_work work = {.tile.green_offset = loop->green_offset,
                             .gradients.factor = -pairs->scale};
    for (int s = 0; s < 2; s++) {
        const struct orbital_set *set = pairs_side(pairs, s);
        work.tile.stride[s] = pairs_stride(pairs, loop->plan, set->orbital_leading);
        work.tile.orbitals[s] = set->orbitals + first[s] * work.tile.stride[s] * REAL_BYTES;
        work.tile.magnitudes[s] = loop->magnitude_start[s] + loop->block_start[s] + first[s];
        work.gradients.stride[s] = pairs_stride(pairs, loop->plan, set->gradient_leading);
        if (set->gradients != 0)
            work.gradients.start[s] =
                set->gradients + first[s] * work.gradients.stride[s] * REAL_BYTES;
        for (int k = 0; k < min64(loop->shape.side[s], set->count - first[s]); k++) {
            work.tile.row[s][k] = k;
            work.gradients.occupation[s][k] = set->occupations[first[s] + k];
        }
    }
    return work;
}

/* Leaves out a pair that can add nothing, such as that of two empty states. */
static void add_pair(struct loop *loop, struct tile_work *work, const int64_t first[2], int i,
                     int j)
{
    const struct gradients *g = &work->gradients;
    const bool left_acts = g->occupation[PSA_LEFT][i] != 0,
               right_acts = g->occupation[PSA_RIGHT][j] != 0;
    loop->queued++;
    if (!(left_acts && right_acts) && !(left_acts && g->start[PSA_RIGHT] != 0) &&
        !(right_acts && g->start[PSA_LEFT] != 0))
        return;
    const bool is_own = !loop->pairs->has_two_sets &&
                        first[0] + work->tile.row[0][i] == first[1] + work->tile.row[1][j];
    work->tile.pair[work->tile.pair_count++] = (struct tile_pair){{(uint8_t)i, (uint8_t)j}, is_own};
}

/* Reports the tile before last, so that the device has two more to go on with. */
static int report(struct loop *loop)
{
    psa_context *context = loop->plan->context;
    const int64_t done = loop->in_flight[0].queued;
    PSA_TRY(psai_mark_finish(context, &loop->in_flight[0].mark));
    loop->in_flight[0] = loop->in_flight[1];
    loop->in_flight[1].mark = NULL;
    loop->in_flight[1].queued = loop->queued;
    PSA_TRY(psai_mark(context, &loop->in_flight[1].mark));
    if (loop->pairs->progress(done, loop->total, loop->pairs->progress_data) != 0)
        return PSA_FAIL(PSA_ERROR_CANCELLED,
                        "the progress function stopped the exchange after %" PRId64 " of %" PRId64
                        " pairs",
                        loop->queued, loop->total);
    return PSA_OK;
}

int psai_loop_flush(struct loop *loop)
{
    const struct job job = {.source = {.tile = loop->tiles,
                                       .is_complex = loop->shape.is_complex,
                                       .tile_count = loop->waiting},
                            .multiplier.green = loop->stored,
                            .sink.gradients = loop->gradients};
    if (loop->waiting == 0)
        return PSA_OK;
    loop->waiting = 0;
    PSA_TRY(psai_run(loop->plan, &job));
    return loop->pairs->progress != NULL ? report(loop) : PSA_OK;
}

static bool are_alike(const psa_context *context, const struct tile_work *work,
                      const struct tile *tile, const struct gradients *gradients)
{
    bool is_alike =
        work->tile.pair_count == tile->pair_count &&
        memcmp(work->tile.pair, tile->pair, (size_t)tile->pair_count * sizeof *tile->pair) == 0;
    for (int s = 0; s < 2; s++)
        is_alike &= work->tile.stride[s] == tile->stride[s] &&
                    work->gradients.stride[s] == gradients->stride[s] &&
                    (work->gradients.start[s] != 0) == (gradients->start[s] != 0) &&
                    psai_is_one_array(context, work->tile.orbitals[s], tile->orbitals[s]) &&
                    psai_is_one_array(context, work->gradients.start[s], gradients->start[s]);
    return is_alike;
}

static bool may_join(const struct loop *loop, const struct tile_work *work)
{
    const struct gradients *own = &work->gradients;
    int64_t bytes[2] = {0, 0}; /* of each side's gradients */
    for (int k = 0; k < 2 * work->tile.pair_count; k++)
        if (own->start[k % 2] != 0)
            bytes[k % 2] = max64(bytes[k % 2], (work->tile.pair[k / 2].index[k % 2] + 1) *
                                                   own->stride[k % 2] * REAL_BYTES);
    for (int t = 0; t < loop->waiting; t++)
        for (int k = 0; k < 4; k++)
            if (ranges_overlap(own->start[k % 2], bytes[k % 2], loop->gradients[t].start[k / 2],
                               bytes[k / 2]))
                return false;
    return are_alike(loop->plan->context, work, loop->tiles, loop->gradients);
}

static int measure_run(const struct loop *loop, const struct tile *tile, int side, int64_t first,
                       int64_t end)
{
    const psa_plan *plan = loop->plan;
    const int64_t length = plan->points * (loop->shape.is_complex ? 2 : 1),
                  stride = tile->stride[side];
    for (int64_t c = 0; first < end && c < pairs_components(loop->pairs); c++)
        PSA_TRY(psai_measure(
            plan->context, tile->orbitals[side] + (first * stride + c * stride / 2) * REAL_BYTES,
            (struct measure_args){end - first, length, stride},
            plan->magnitudes.address + (tile->magnitudes[side] + first) * REAL_BYTES));
    for (int64_t k = first; k < end; k++)
        loop->is_measured[tile->magnitudes[side] + k] = true;
    return PSA_OK;
}

/* An orbital is measured when a tile first needs it, wherever it lies then. */
static int measure_side(const struct loop *loop, const struct tile *tile, int side)
{
    int64_t first = MAX_TILE_SIDE, end = 0;
    for (const struct tile_pair *pair = tile->pair; pair < tile->pair + tile->pair_count; pair++) {
        const int64_t row = tile->row[side][pair->index[side]];
        if (loop->is_measured[tile->magnitudes[side] + row])
            continue;
        if (loop->shape.is_gathered) {
            PSA_TRY(measure_run(loop, tile, side, row, row + 1));
        } else {
            first = min64(first, row);
            end = max64(end, row + 1);
        }
    }
    return measure_run(loop, tile, side, first, end);
}

static int run_tile(struct loop *loop, const struct tile_work *work)
{
    if (work->tile.pair_count == 0)
        return PSA_OK;
    for (int side = 0; loop->is_measured != NULL && side < 2; side++)
        PSA_TRY(measure_side(loop, &work->tile, side));
    if (loop->waiting > 0 && !may_join(loop, work))
        PSA_TRY(psai_loop_flush(loop));
    loop->tiles[loop->waiting] = work->tile;
    loop->gradients[loop->waiting++] = work->gradients;
    return loop->waiting < loop->shape.batch ? PSA_OK : psai_loop_flush(loop);
}

static int run_whole_tile(struct loop *loop, const int64_t first[2])
{
    const psa_pairs *pairs = loop->pairs;
    struct tile_work tile = empty_tile(loop, first);
    for (int i = 0; i < min64(loop->shape.side[0], pairs_side(pairs, 0)->count - first[0]); i++)
        for (int j = 0; j < min64(loop->shape.side[1], pairs_side(pairs, 1)->count - first[1]); j++)
            if (pairs->has_two_sets || first[0] + i <= first[1] + j)
                add_pair(loop, &tile, first, i, j);
    return run_tile(loop, &tile);
}

static int run_all(struct loop *loop)
{
    const psa_pairs *pairs = loop->pairs;
    for (int64_t i = 0; i < pairs_side(pairs, 0)->count; i += loop->shape.side[0])
        for (int64_t j = pairs->has_two_sets ? 0 : i; j < pairs_side(pairs, 1)->count;
             j += loop->shape.side[1])
            PSA_TRY(run_whole_tile(loop, (const int64_t[]){i, j}));
    return PSA_OK;
}

static int compare_tiles(const struct placed_pair *a, const struct placed_pair *b)
{
    const int s = a->first[0] == b->first[0];
    return (a->first[s] > b->first[s]) - (a->first[s] < b->first[s]);
}

static int compare_pairs(const void *left, const void *right)
{
    const struct placed_pair *a = left, *b = right;
    const int order = compare_tiles(a, b), s = a->offset[0] == b->offset[0];
    return order != 0 ? order : a->offset[s] - b->offset[s];
}

static int run_placed(struct loop *loop, const struct placed_pair *placed, int64_t count)
{
    for (int64_t start = 0, p = 0; start < count; start = p) {
        struct tile_work tile = empty_tile(loop, placed[start].first);
        for (; p < count && compare_tiles(&placed[start], &placed[p]) == 0; p++)
            if (p == start || compare_pairs(&placed[p - 1], &placed[p]) != 0)
                add_pair(loop, &tile, placed[p].first, placed[p].offset[0], placed[p].offset[1]);
        PSA_TRY(run_tile(loop, &tile));
    }
    return PSA_OK;
}

static int run_list(struct loop *loop)
{
    const psa_pairs *pairs = loop->pairs;
    struct placed_pair *placed = malloc((size_t)(pairs->list_count + 1) * sizeof *placed);
    if (placed == NULL)
        return PSA_OUT_OF_HOST_MEMORY("the list of pairs");
    for (int64_t p = 0; p < pairs->list_count; p++) {
        const bool swap = !pairs->has_two_sets && pairs->list[p][0] > pairs->list[p][1];
        for (int s = 0; s < 2; s++) {
            const int64_t index = pairs->list[p][swap ? 1 - s : s];
            placed[p].offset[s] = (int)(index % loop->shape.side[s]);
            placed[p].first[s] = index - placed[p].offset[s];
        }
    }
    qsort(placed, (size_t)pairs->list_count, sizeof *placed, compare_pairs);
    const int status = run_placed(loop, placed, pairs->list_count);
    free(placed);
    return status;
}

static int run_packed_tile(struct loop *loop, const struct packed_tile *packed)
{
    static const int64_t first[2] = {0, 0};
    struct tile_work work = empty_tile(loop, first);
    for (int s = 0; s < 2; s++) {
        for (int k = 0; k < packed->count[s]; k++) {
            work.tile.row[s][k] = packed->orbital[s][k];
            work.gradients.occupation[s][k] =
                pairs_side(loop->pairs, s)->occupations[packed->orbital[s][k]];
        }
    }
    for (int i = 0; i < packed->count[PSA_LEFT]; i++)
        for (int j = 0; j < packed->count[PSA_RIGHT]; j++)
            if (packed->has_pair[i][j])
                add_pair(loop, &work, first, i, j);
    return run_tile(loop, &work);
}

static int run_packed(struct loop *loop)
{
    struct packing packing;
    struct packed_tile tile;
    int status = psai_packing_open(&packing, loop->pairs);
    while (status == PSA_OK && psai_pack_tile(&packing, loop->shape.side, &tile))
        status = run_packed_tile(loop, &tile);
    psai_packing_close(&packing);
    return status;
}

int psai_loop_run(struct loop *loop)
{
    return loop->shape.is_gathered        ? run_packed(loop)
           : loop->pairs->list_count >= 0 ? run_list(loop)
                                          : run_all(loop);
}

static bool streams(const struct loop *loop)
{
    return loop->pairs->is_on_host && psai_must_stream(loop->plan->context);
}

int psai_loop_begin(struct loop *loop, bool wants_batches)
{
    const psa_pairs *pairs = loop->pairs;
    const int64_t most = wants_batches       ? BATCH_TILE_SIDE
                         : pairs->is_on_host ? STREAMED_TILE_SIDE
                                             : MAX_ORBITALS;
    loop->shape =
        (struct tile_shape){{loop->total > 0 ? (int)min64(most, pairs_count(pairs, PSA_LEFT)) : 0,
                             (int)min64(most, pairs_count(pairs, PSA_RIGHT))},
                            pairs->is_complex,
                            pairs->has_spinors,
                            .batch = wants_batches ? MAX_BATCH : 0};
    if (!pairs_has_kpoints(pairs) && !streams(loop)) /* those have few orbitals at a time */
        PSA_TRY(psai_is_sparse(loop->plan, pairs, &loop->shape.is_gathered));
    PSA_TRY(psai_begin_tiles(loop->plan, &loop->shape));
    if (!loop->plan->is_single || loop->plan->running.side[0] == 0)
        return PSA_OK;
    loop->magnitude_start[PSA_RIGHT] = pairs->has_two_sets ? pairs_count(pairs, PSA_LEFT) : 0;
    const int64_t count = loop->magnitude_start[PSA_RIGHT] + pairs_count(pairs, PSA_RIGHT);
    loop->is_measured = calloc((size_t)count, sizeof *loop->is_measured);
    if (loop->is_measured == NULL)
        return PSA_OUT_OF_HOST_MEMORY("an exchange");
    return psai_clear_magnitudes(loop->plan, count);
}

static int run_loop(struct loop *loop)
{
    const psa_pairs *pairs = loop->pairs;
    psa_context *context = loop->plan->context;
    loop->total = psai_pair_count(pairs);
    if (loop->total > 0 && pairs_has_kpoints(pairs)) {
        PSA_TRY(psai_loop_mesh(loop));
    } else {
        PSA_TRY(psai_loop_begin(loop, false));
        if (loop->total > 0)
            PSA_TRY(streams(loop) ? psai_loop_stream(loop) : psai_loop_run(loop));
        PSA_TRY(psai_end_tiles(loop->plan));
    }
    if (pairs->progress != NULL) {
        PSA_TRY(psai_synchronize(context));
        pairs->progress(loop->total, loop->total, pairs->progress_data);
    }
    return PSA_OK;
}

int psai_exchange(psa_plan *plan, const psa_green *green, const psa_pairs *pairs, double *energy)
{
    psa_context *context = plan->context;
    struct tile tiles[MAX_BATCH]; /* not cleared: that would slow the calls on small grids */
    struct gradients gradients[MAX_BATCH];
    struct loop loop = {plan, green, pairs, &green->stored, .tiles = tiles, .gradients = gradients};
    const int status = PSA_SPAN(context, "exchange", run_loop(&loop));
    free(loop.is_measured);
    psai_mark_drop(context, &loop.in_flight[0].mark);
    psai_mark_drop(context, &loop.in_flight[1].mark);
    PSA_TRY(status);
    return psai_hand_over_energy(context, green, pairs, energy);
}

int psai_hand_over_energy(psa_context *context, const psa_green *green, const psa_pairs *pairs,
                          double *energy)
{
    const double weight = -pairs->scale * green->volume_element;
    if (pairs->device_energy != 0)
        PSA_TRY(psai_combine(context, 1, weight, context->scalars, 1, pairs->device_energy,
                             pairs->device_energy));
    if (energy != NULL) {
        double sum = 0;
        PSA_TRY(psai_download(context, &sum, context->scalars, REAL_BYTES));
        *energy = sum != 0 ? weight * sum : 0;
    }
    return PSA_OK;
}
