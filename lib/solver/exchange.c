/* The pair loop. Loading two orbitals and updating two gradients for every pair would move more
 * bytes than the transforms do. So the pairs are cut into tiles, a few orbitals against a few,
 * which a route loads and updates once. The order of the tiles is fixed, and with it the last bits.
 */
#include "solver/exchange.h"

#include <stdlib.h>

#include "device/staging.h"
#include "green/green.h"
#include "solver/solve.h"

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
    struct tile_work work = {.gradients.factor = -pairs->scale};
    for (int s = 0; s < 2; s++) {
        const struct orbital_set *set = pairs_side(pairs, s);
        work.tile.stride[s] = pairs_stride(pairs, loop->plan, set->orbital_leading);
        work.tile.orbitals[s] = set->orbitals + first[s] * work.tile.stride[s] * REAL_BYTES;
        work.gradients.stride[s] = pairs_stride(pairs, loop->plan, set->gradient_leading);
        if (set->gradients != 0)
            work.gradients.start[s] =
                set->gradients + first[s] * work.gradients.stride[s] * REAL_BYTES;
        for (int k = 0; k < min64(loop->shape.side[s], set->count - first[s]); k++)
            work.gradients.occupation[s][k] = set->occupations[first[s] + k];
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
    const bool is_own = !loop->pairs->has_two_sets && first[0] + i == first[1] + j;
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

static int run_tile(struct loop *loop, const struct tile_work *work)
{
    if (work->tile.pair_count == 0)
        return PSA_OK;
    const struct job job = {.source = {.tile = &work->tile, .is_complex = loop->shape.is_complex},
                            .multiplier.green = &loop->green->stored,
                            .sink.gradients = &work->gradients};
    PSA_TRY(psai_run(loop->plan, &job));
    return loop->pairs->progress != NULL ? report(loop) : PSA_OK;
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

int psai_loop_run(struct loop *loop)
{
    return loop->pairs->list_count >= 0 ? run_list(loop) : run_all(loop);
}

static int run_loop(struct loop *loop)
{
    const psa_pairs *pairs = loop->pairs;
    psa_context *context = loop->plan->context;
    const int64_t left = pairs_side(pairs, 0)->count, right = pairs_side(pairs, 1)->count;
    loop->total = pairs->list_count >= 0 ? pairs->list_count
                  : pairs->has_two_sets  ? left * right
                                         : left * (left + 1) / 2;
    loop->shape =
        (struct tile_shape){{loop->total > 0 ? (int)left : 0, (int)right}, pairs->is_complex};
    PSA_TRY(psai_begin_tiles(loop->plan, &loop->shape));
    if (loop->total > 0)
        PSA_TRY(pairs->is_on_host && psai_must_stream(context) ? psai_loop_stream(loop)
                                                               : psai_loop_run(loop));
    PSA_TRY(psai_end_tiles(loop->plan));
    if (pairs->progress != NULL) {
        PSA_TRY(psai_synchronize(context));
        pairs->progress(loop->total, loop->total, pairs->progress_data);
    }
    return PSA_OK;
}

int psai_exchange(psa_plan *plan, const psa_green *green, const psa_pairs *pairs, double *energy)
{
    psa_context *context = plan->context;
    struct loop loop = {plan, green, .pairs = pairs};
    const int status = PSA_SPAN(context, "exchange", run_loop(&loop));
    psai_mark_drop(context, &loop.in_flight[0].mark);
    psai_mark_drop(context, &loop.in_flight[1].mark);
    PSA_TRY(status);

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

int psa_exchange(psa_plan *plan, const psa_green *green, const psa_pairs *pairs, double *energy)
{
    PSA_TRY(psai_check_exchange(plan, green, pairs));
    return psai_exchange(plan, green, pairs, energy);
}
