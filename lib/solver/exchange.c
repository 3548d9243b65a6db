/* The pair loop: cuts the pairs into tiles, in a fixed order, and hands each to the backend. */
#include "solver/exchange.h"

#include <stdlib.h>

#include "core/staging.h"
#include "green/green.h"
#include "solver/solve.h"

enum { STAGED_TILE_SIDE = 4 }; /* only how often progress is reported, and how much is streamed */

/* A listed pair, as the tile that holds it and its place there. */
struct placed_pair {
    int64_t first[2];
    int offset[2];
};

static struct tile empty_tile(const struct loop *loop, const int64_t first[2])
{
    const psa_pairs *pairs = loop->pairs;
    struct tile tile = {.factor = -pairs->scale};
    for (int s = 0; s < 2; s++) {
        const struct orbital_set *set = pairs_side(pairs, s);
        struct tile_side *side = &tile.side[s];
        side->orbital_stride = pairs_stride(pairs, loop->plan, set->orbital_leading);
        side->gradient_stride = pairs_stride(pairs, loop->plan, set->gradient_leading);
        side->orbitals = set->orbitals + first[s] * side->orbital_stride * REAL_BYTES;
        if (set->gradients != 0)
            side->gradients = set->gradients + first[s] * side->gradient_stride * REAL_BYTES;
        for (int k = 0; k < min64(loop->shape.side[s], set->count - first[s]); k++)
            side->occupation[k] = set->occupations[first[s] + k];
    }
    return tile;
}

/* Leaves out a pair that can add nothing, such as that of two empty states. */
static void add_pair(struct loop *loop, struct tile *tile, const int64_t first[2], int i, int j)
{
    const struct tile_side *left = &tile->side[PSA_LEFT], *right = &tile->side[PSA_RIGHT];
    const bool left_acts = left->occupation[i] != 0, right_acts = right->occupation[j] != 0;
    loop->queued++;
    if (!(left_acts && right_acts) && !(left_acts && right->gradients != 0) &&
        !(right_acts && left->gradients != 0))
        return;
    const bool is_own = !loop->pairs->has_two_sets && first[0] + i == first[1] + j;
    tile->pair[tile->pair_count++] = (struct tile_pair){{(uint8_t)i, (uint8_t)j}, is_own};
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
    PSA_TRY(context->backend->mark(context, &loop->in_flight[1].mark));
    if (loop->pairs->progress(done, loop->total, loop->pairs->progress_data) != 0)
        return PSA_FAIL(PSA_ERROR_CANCELLED,
                        "the progress function stopped the exchange after %" PRId64 " of %" PRId64
                        " pairs",
                        loop->queued, loop->total);
    return PSA_OK;
}

static int run_tile(struct loop *loop, const struct tile *tile)
{
    if (tile->pair_count == 0)
        return PSA_OK;
    if (loop->is_staged)
        PSA_TRY(psai_staged_tile(loop->plan, loop->green, tile, loop->shape.is_complex, loop->sum));
    else
        PSA_TRY(loop->plan->context->backend->exchange_tile(loop->plan, loop->green, tile));
    return loop->pairs->progress != NULL ? report(loop) : PSA_OK;
}

static int run_whole_tile(struct loop *loop, const int64_t first[2])
{
    const psa_pairs *pairs = loop->pairs;
    struct tile tile = empty_tile(loop, first);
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
        struct tile tile = empty_tile(loop, placed[start].first);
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
    if (loop->total > 0) {
        loop->shape = (struct tile_shape){{(int)left, (int)right}, pairs->is_complex};
        PSA_TRY(context->backend->exchange_begin(loop->plan, &loop->shape));
    }
    loop->is_staged = loop->shape.side[0] == 0;
    if (loop->is_staged) {
        loop->shape.side[0] = loop->shape.side[1] = STAGED_TILE_SIDE;
        PSA_TRY(context->backend->fill(context, loop->sum, 0, REAL_BYTES));
    }
    if (loop->total > 0)
        PSA_TRY(pairs->is_on_host && psai_must_stream(context) ? psai_loop_stream(loop)
                                                               : psai_loop_run(loop));
    if (!loop->is_staged)
        PSA_TRY(context->backend->exchange_end(loop->plan, loop->sum));
    if (pairs->progress != NULL) {
        PSA_TRY(psai_synchronize(context));
        pairs->progress(loop->total, loop->total, pairs->progress_data);
    }
    return PSA_OK;
}

int psai_exchange(psa_plan *plan, const psa_green *green, const psa_pairs *pairs, double *energy)
{
    psa_context *context = plan->context;
    struct loop loop = {plan, green, pairs, .shape.is_complex = pairs->is_complex,
                        .sum = context->scalars};
    const int status = PSA_SPAN(context, "exchange", run_loop(&loop));
    psai_mark_drop(context, &loop.in_flight[0].mark);
    psai_mark_drop(context, &loop.in_flight[1].mark);
    PSA_TRY(status);

    const double weight = -pairs->scale * green->volume_element;
    if (pairs->device_energy != 0)
        PSA_TRY(psai_combine(context, 1, weight, loop.sum, 1, pairs->device_energy,
                             pairs->device_energy));
    if (energy != NULL) {
        double sum = 0;
        PSA_TRY(psai_download(context, &sum, loop.sum, REAL_BYTES));
        *energy = sum != 0 ? weight * sum : 0;
    }
    return PSA_OK;
}

int psa_exchange(psa_plan *plan, const psa_green *green, const psa_pairs *pairs, double *energy)
{
    PSA_TRY(psai_check_exchange(plan, green, pairs));
    return psai_exchange(plan, green, pairs, energy);
}
