/* Loading two orbitals and updating two gradients for every pair would move more bytes than the
 * transforms do. So the pairs are cut into tiles, a few orbitals against a few, which a route loads
 * and updates once. The order of the tiles is fixed, and with it the last bits. */
#include "exchange/tiles.h"

#include <stdlib.h>
#include <string.h>

#include "exchange/packing.h"
#include "routes/routes.h"

enum { LONGEST_RUN = 1 << 15 }; /* of orbitals, that one launch measures */

/* The source and the sink of one job. */
struct tile_work {
    struct tile tile;
    struct gradients gradients;
};

int psai_tiler_open(struct tiler *tiler)
{
    psa_plan *plan = tiler->plan;
    PSA_TRY(psai_begin_tiles(plan, &tiler->shape));
    if (tiler->shape.is_swept)
        return psai_sweep_open(tiler);
    if (!plan->is_single || plan->running.side[0] == 0)
        return PSA_OK;
    const int64_t count =
        tiler->exchange->set[PSA_LEFT].count + tiler->exchange->set[PSA_RIGHT].count;
    tiler->is_measured = calloc((size_t)count, sizeof *tiler->is_measured);
    if (tiler->is_measured == NULL)
        return PSA_OUT_OF_HOST_MEMORY("an exchange");
    return psai_clear_magnitudes(plan, count);
}

void psai_tiler_close(struct tiler *tiler)
{
    free(tiler->is_measured);
    free(tiler->sweep.strips);
    free(tiler->sweep.visits);
    free(tiler->strip_of);
    free(tiler->visitors);
    psai_mark_drop(tiler->plan->context, &tiler->in_flight[0].mark);
    psai_mark_drop(tiler->plan->context, &tiler->in_flight[1].mark);
}

/* Reports the tile before last, so that the device has two more to go on with. */
static int report(struct tiler *tiler)
{
    psa_context *context = tiler->plan->context;
    const int64_t done = tiler->in_flight[0].queued;
    PSA_TRY(psai_mark_finish(context, &tiler->in_flight[0].mark));
    tiler->in_flight[0] = tiler->in_flight[1];
    tiler->in_flight[1].mark = NULL;
    tiler->in_flight[1].queued = tiler->queued;
    PSA_TRY(psai_mark(context, &tiler->in_flight[1].mark));
    if (tiler->exchange->progress(done, tiler->total, tiler->exchange->progress_data) != 0)
        return PSA_FAIL(PSA_ERROR_CANCELLED,
                        "the progress function stopped the exchange after %" PRId64 " of %" PRId64
                        " pairs",
                        tiler->queued, tiler->total);
    return PSA_OK;
}

int psai_flush_tiles(struct tiler *tiler)
{
    const struct job job = {.source = {.tile = tiler->tiles,
                                       .is_complex = tiler->shape.is_complex,
                                       .tile_count = tiler->waiting},
                            .multiplier.green = tiler->green,
                            .sink.gradients = tiler->gradients};
    if (tiler->waiting == 0 && tiler->sweep.strip_count == 0)
        return PSA_OK;
    tiler->waiting = 0;
    if (tiler->shifts != NULL)
        PSA_TRY(psai_shifts_fill(tiler->shifts));
    PSA_TRY(tiler->shape.is_swept    ? psai_run_sweep(tiler)
            : tiler->charges != NULL ? psai_run_augmented(tiler->charges, &job)
                                     : psai_run(tiler->plan, &job));
    psai_poll(tiler->plan->context);
    return tiler->exchange->progress != NULL ? report(tiler) : PSA_OK;
}

static bool are_alike(const psa_context *context, const struct tile_work *work,
                      const struct tile *tile, const struct gradients *gradients)
{
    bool is_alike =
        work->tile.pair_count == tile->pair_count && work->gradients.factor == gradients->factor &&
        memcmp(work->tile.pair, tile->pair, (size_t)tile->pair_count * sizeof *tile->pair) == 0;
    for (int s = 0; s < 2; s++)
        is_alike &= work->tile.stride[s] == tile->stride[s] &&
                    work->gradients.stride[s] == gradients->stride[s] &&
                    (work->gradients.start[s] != 0) == (gradients->start[s] != 0) &&
                    psai_is_one_array(context, work->tile.orbitals[s], tile->orbitals[s]) &&
                    psai_is_one_array(context, work->gradients.start[s], gradients->start[s]);
    return is_alike;
}

/* The tiles of a batch are alike, and none adds to a gradient of another. */
static bool may_join(const struct tiler *tiler, const struct tile_work *work)
{
    const struct gradients *own = &work->gradients;
    int64_t bytes[2] = {0, 0}; /* of each side's gradients */
    for (int side = 0; side < 2; side++)
        for (int p = 0; own->start[side] != 0 && p < work->tile.pair_count; p++)
            bytes[side] = max64(bytes[side], (work->tile.pair[p].index[side] + 1) *
                                                 own->stride[side] * REAL_BYTES);
    for (int t = 0; t < tiler->waiting; t++)
        for (int side = 0; side < 2; side++)
            for (int other = 0; other < 2; other++)
                if (ranges_overlap(own->start[side], bytes[side], tiler->gradients[t].start[other],
                                   bytes[other]))
                    return false;
    return are_alike(tiler->plan->context, work, tiler->tiles, tiler->gradients);
}

static int measure_run(const struct tiler *tiler, const struct tile *tile, int side, int64_t first,
                       int64_t end)
{
    const psa_plan *plan = tiler->plan;
    const int64_t length = plan->points * (tiler->shape.is_complex ? 2 : 1),
                  stride = tile->stride[side];
    for (int64_t c = 0; first < end && c < components_of(tiler->exchange); c++)
        PSA_TRY(psai_measure(
            plan->context, tile->orbitals[side] + (first * stride + c * stride / 2) * REAL_BYTES,
            (struct measure_args){end - first, length, stride},
            plan->magnitudes.address + (tile->magnitudes[side] + first) * REAL_BYTES));
    for (int64_t k = first; k < end; k++)
        tiler->is_measured[tile->magnitudes[side] + k] = true;
    return PSA_OK;
}

/* An orbital is measured when a tile first needs it, wherever it lies then. */
static int measure_side(const struct tiler *tiler, const struct tile *tile, int side)
{
    int64_t first = MAX_TILE_SIDE, end = 0;
    for (const struct tile_pair *pair = tile->pair; pair < tile->pair + tile->pair_count; pair++) {
        const int64_t row = tile->row[side][pair->index[side]];
        if (tiler->is_measured[tile->magnitudes[side] + row])
            continue;
        first = min64(first, row);
        end = max64(end, row + 1);
    }
    return measure_run(tiler, tile, side, first, end);
}

static int add_tile(struct tiler *tiler, const struct tile_work *work)
{
    if (work->tile.pair_count == 0)
        return PSA_OK;
    for (int side = 0; tiler->is_measured != NULL && side < 2; side++)
        PSA_TRY(measure_side(tiler, &work->tile, side));
    if (tiler->waiting > 0 && !may_join(tiler, work))
        PSA_TRY(psai_flush_tiles(tiler));
    tiler->tiles[tiler->waiting] = work->tile;
    tiler->gradients[tiler->waiting++] = work->gradients;
    return tiler->waiting < tiler->shape.batch ? PSA_OK : psai_flush_tiles(tiler);
}

/* A tile that gives only sums has one sign, and some smearings make occupations negative. */
static int add_by_sign(struct tiler *tiler, struct tile_work *work)
{
    double(*f)[MAX_TILE_SIDE] = work->gradients.occupation;
    struct tile_pair negative[MAX_TILE_PAIRS], *pairs = work->tile.pair;
    int counts[2] = {0, 0};
    for (int p = 0; p < work->tile.pair_count; p++) {
        const bool is_negative = (f[PSA_LEFT][pairs[p].index[PSA_LEFT]] < 0) !=
                                 (f[PSA_RIGHT][pairs[p].index[PSA_RIGHT]] < 0);
        (is_negative ? negative : pairs)[counts[is_negative]++] = pairs[p];
    }
    for (int k = 0; k < 2 * MAX_TILE_SIDE; k++)
        f[k % 2][k / 2] = sqrt(fabs(f[k % 2][k / 2]));
    work->tile.pair_count = counts[0];
    work->gradients.factor = 1;
    PSA_TRY(add_tile(tiler, work));
    memcpy(pairs, negative, (size_t)counts[1] * sizeof *pairs);
    work->tile.pair_count = counts[1];
    work->gradients.factor = -1;
    return add_tile(tiler, work);
}

/* Gives one side of the work its orbitals. A gathered tile's rows count from the strip's start. */
static void place_side(const struct tiler *tiler, const struct chunk *strip,
                       const struct rows grids[2], const struct tile_pairs *pairs, int side,
                       struct tile_work *work)
{
    const struct exchange *exchange = tiler->exchange;
    const int64_t components = components_of(exchange),
                  first = tiler->shape.is_gathered ? 0 : pairs->orbital[side][0];
    work->tile.orbitals[side] = some_rows(grids[0], first * components, 0).start;
    work->tile.stride[side] = grids[0].stride * components;
    work->tile.magnitudes[side] =
        (side == PSA_RIGHT && exchange->has_two_sets ? exchange->set[PSA_LEFT].count : 0) +
        strip->first + first;
    work->gradients.start[side] =
        grids[1].count > 0 ? some_rows(grids[1], first * components, 0).start : 0;
    work->gradients.stride[side] = grids[1].stride * components;
    for (int k = 0; k < pairs->count[side]; k++) {
        work->tile.row[side][k] = pairs->orbital[side][k] - (int)first;
        work->gradients.occupation[side][k] =
            tiler->factors[side] * strip->occupations[pairs->orbital[side][k]];
    }
}

/* Leaves out a pair that can add nothing, such as that of two empty states. A GPU's batch keeps
 * such pairs beside others, since a metal's tiles would otherwise all differ, and each take a
 * launch. */
static int build_tile(struct tiler *tiler, const struct meeting *meeting, struct rows grids[2][2],
                      const struct tile_pairs *pairs)
{
    struct tile_work work = {.tile.green_offset = tiler->green_offset,
                             .gradients.factor = -tiler->exchange->scale};
    const struct gradients *g = &work.gradients;
    const bool keeps_all = tiler->shape.batch > 0 && runs_kernels(tiler->plan->context);
    bool adds_any = false;
    for (int side = 0; side < 2; side++)
        place_side(tiler, &meeting->strip[side]->orbitals, grids[side], pairs, side, &work);
    for (int i = 0; i < pairs->count[PSA_LEFT]; i++) {
        for (int j = 0; j < pairs->count[PSA_RIGHT]; j++) {
            const bool left_acts = g->occupation[PSA_LEFT][i] != 0,
                       right_acts = g->occupation[PSA_RIGHT][j] != 0,
                       adds = (left_acts && right_acts) ||
                              (left_acts && g->start[PSA_RIGHT] != 0) ||
                              (right_acts && g->start[PSA_LEFT] != 0),
                       is_own = meeting->strip[0] == meeting->strip[1] &&
                                pairs->orbital[PSA_LEFT][i] == pairs->orbital[PSA_RIGHT][j];
            tiler->queued += pairs->has_pair[i][j];
            adds_any |= pairs->has_pair[i][j] && adds;
            if (pairs->has_pair[i][j] && (adds || keeps_all))
                work.tile.pair[work.tile.pair_count++] =
                    (struct tile_pair){{(uint8_t)i, (uint8_t)j}, is_own};
        }
    }
    if (!adds_any)
        return PSA_OK;
    return tiler->shape.sums > 0 ? add_by_sign(tiler, &work) : add_tile(tiler, &work);
}

/* A tile of adjacent orbitals, from these two on, with no pair yet. */
static struct tile_pairs adjacent(const struct tiler *tiler, const struct meeting *meeting,
                                  int left, int right)
{
    struct tile_pairs pairs = {.orbital = {{left}, {right}}};
    for (int side = 0; side < 2; side++) {
        const int first = pairs.orbital[side][0];
        pairs.count[side] =
            (int)min64(tiler->shape.side[side], meeting->strip[side]->orbitals.count - first);
        for (int k = 0; k < pairs.count[side]; k++)
            pairs.orbital[side][k] = first + k;
    }
    return pairs;
}

static int add_all(struct tiler *tiler, const struct meeting *meeting, struct rows grids[2][2])
{
    const bool is_within = meeting->strip[0] == meeting->strip[1];
    for (int left = 0; left < meeting->strip[0]->orbitals.count; left += tiler->shape.side[0]) {
        for (int right = is_within ? left : 0; right < meeting->strip[1]->orbitals.count;
             right += tiler->shape.side[1]) {
            struct tile_pairs pairs = adjacent(tiler, meeting, left, right);
            for (int i = 0; i < pairs.count[PSA_LEFT]; i++)
                for (int j = 0; j < pairs.count[PSA_RIGHT]; j++)
                    pairs.has_pair[i][j] = !is_within || left + i <= right + j;
            PSA_TRY(build_tile(tiler, meeting, grids, &pairs));
        }
    }
    return PSA_OK;
}

static int add_listed(struct tiler *tiler, const struct meeting *meeting, struct rows grids[2][2])
{
    const int *side = tiler->shape.side;
    const struct listed_pair *pair = meeting->list, *end = pair + meeting->pair_count;
    for (const struct listed_pair *first = pair; first < end; first = pair) {
        struct tile_pairs pairs = adjacent(tiler, meeting, first->place[0] / side[0] * side[0],
                                           first->place[1] / side[1] * side[1]);
        for (; pair < end && pair->tile == first->tile; pair++)
            pairs.has_pair[pair->place[0] % side[0]][pair->place[1] % side[1]] = true;
        PSA_TRY(build_tile(tiler, meeting, grids, &pairs));
    }
    return PSA_OK;
}

/* Gathered tiles would measure their orbitals one by one, so that is done first, in runs. */
static int measure_paired(const struct tiler *tiler, const struct meeting *meeting,
                          struct rows grids[2][2], const struct packing *packing)
{
    for (int side = 0; side < 2 && tiler->is_measured != NULL; side++) {
        const struct chunk *strip = &meeting->strip[side]->orbitals;
        const struct vertex *vertices = packing->vertices + side * packing->right_start;
        struct tile_work work;
        place_side(tiler, strip, grids[side], &(struct tile_pairs){0}, side, &work);
        const bool *is_measured = tiler->is_measured + work.tile.magnitudes[side];
        for (int64_t first = 0, end = 0; first < strip->count;
             first = end = max64(end, first + 1)) {
            while (end < min64(strip->count, first + LONGEST_RUN) && vertices[end].degree > 0 &&
                   !is_measured[end])
                end++;
            PSA_TRY(measure_run(tiler, &work.tile, side, first, end));
        }
    }
    return PSA_OK;
}

static int add_packed(struct tiler *tiler, const struct meeting *meeting, struct rows grids[2][2])
{
    struct packing packing;
    struct tile_pairs pairs;
    int status = psai_packing_open(&packing, meeting);
    status = status != PSA_OK ? status : measure_paired(tiler, meeting, grids, &packing);
    while (status == PSA_OK && psai_pack_tile(&packing, tiler->shape.side, &pairs))
        status = build_tile(tiler, meeting, grids, &pairs);
    psai_packing_close(&packing);
    return status;
}

int psai_add_meeting(struct tiler *tiler, const struct meeting *meeting, struct rows grids[2][2])
{
    return (tiler->shape.is_swept      ? psai_add_visits
            : meeting->list == NULL    ? add_all
            : tiler->shape.is_gathered ? add_packed
                                       : add_listed)(tiler, meeting, grids);
}
