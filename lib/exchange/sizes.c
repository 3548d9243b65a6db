#include "exchange/sizes.h"

#include "exchange/packing.h"

enum {
    STREAMED_TILE_SIDE = 8, /* larger tiles would leave fewer orbitals resident */
    LEAST_SLOTS = 4, /* two that stay and two that take turns; chunks shrink to allow that many */

    /* With fewer points for each orbital, packing a tile takes longer than solving it. */
    POINTS_PER_PACKED = 4,

    LEAST_BATCHED = 64 /* orbitals of a block, for a batch to have more pairs than a tile */
};

/* Whether a kernel finds all grids from one, as whole complex numbers. Where it sees only the
 * arrays that it is given, the store's slots are one, unless the limit is unusually high. Visitors
 * come in arrays of their own. */
static bool is_in_reach(const psa_plan *plan, const struct exchange *exchange,
                        const struct demand *d)
{
    const psa_context *context = plan->context;
    psa_address first[2] = {0, 0};
    bool is_aligned = true, is_one = ranks_in(exchange->communicator) == 1;
    for (int side = 0; side < 2; side++) {
        EACH_BLOCK (block, side_of(exchange, side)) {
            const psa_address own[2] = {block->orbitals, block->gradients};
            if (block->count == 0 || block->has_waves ||
                block->rank != rank_in(exchange->communicator))
                continue;
            is_aligned &= block->orbitals % COMPLEX_BYTES == 0;
            for (int k = 0; k < 2 && !exchange->is_on_host; k++) {
                first[k] = first[k] != 0 ? first[k] : own[k];
                is_one &= own[k] == 0 || psai_is_one_array(context, first[k], own[k]);
            }
        }
    }
    if (d->stored_blocks > 0)
        is_one &=
            first[0] == 0 && device_limit_of(plan, exchange) <= context->facts.total_bytes / 4;
    return is_aligned && (is_one || context->facts.flat_addresses);
}

int psai_survey_demand(const psa_plan *plan, const struct exchange *exchange,
                       bool are_visitors_on_host, struct demand *d)
{
    const int64_t rank = rank_in(exchange->communicator);
    *d = (struct demand){.slot = {.waves = -1}};
    for (int side = 0; side < 2; side++) {
        int64_t of_rank = 0, last_rank = 0;
        EACH_BLOCK (block, side_of(exchange, side)) {
            if (block->count == 0 || (side == PSA_LEFT && block->rank != rank))
                continue;
            const bool is_on_host =
                (block->rank == rank ? exchange->is_on_host : are_visitors_on_host) &&
                psai_must_stream(plan->context);
            of_rank = (block->rank == last_rank ? of_rank : 0) + 1;
            last_rank = block->rank;
            d->blocks[side] = max64(d->blocks[side], of_rank);
            d->largest[side] = max64(d->largest[side], block->count);
            d->has_gradients |= block->gradients != 0;
            d->has_right_gradients |= side == PSA_RIGHT && block->gradients != 0;
            d->strips += (side == PSA_LEFT || exchange->has_two_sets || block->rank != rank) *
                         ceil_div(block->count, SWEEP_STRIP);
            if (!is_on_host && !block->has_waves)
                continue;
            d->stored_blocks++;
            d->stored_orbitals += block->count;
            d->streams_grids |= !block->has_waves;
            d->slot.waves = block->has_waves ? max64(d->slot.waves, block->waves) : d->slot.waves;
            d->slot.has_gradients |= block->gradients != 0;
            d->slot.has_waves_on_host |= block->has_waves && is_on_host;
        }
    }
    return psai_is_sparse(exchange, &d->is_sparse);
}

struct tile_shape psai_wanted_tile(const psa_plan *plan, const struct exchange *exchange,
                                   const struct demand *d)
{
    const int64_t largest = max64(d->largest[PSA_LEFT], d->largest[PSA_RIGHT]);
    const bool has_other_right = exchange->has_two_sets || ranks_in(exchange->communicator) > 1,
               has_many_blocks = d->blocks[PSA_LEFT] + has_other_right * d->blocks[PSA_RIGHT] > 2,
               has_many_bands = !d->is_sparse &&
                                min64(d->largest[PSA_LEFT], d->largest[PSA_RIGHT]) >= LEAST_BATCHED,
               gathers = exchange->atoms == NULL && d->is_sparse &&
                         largest > plan->tile.side[PSA_LEFT] &&
                         plan->points >= POINTS_PER_PACKED * largest,
               batches = exchange->atoms == NULL && !gathers &&
                         ((has_many_blocks && plan->points <= SMALL_GRID) ||
                          (has_many_bands && plan->points <= TINY_GRID));
    const int64_t most = batches            ? BATCH_TILE_SIDE
                         : d->streams_grids ? STREAMED_TILE_SIDE
                                            : MAX_TILE_SIDE;
    return (struct tile_shape){
        .side = {psai_pair_count(exchange) > 0 ? (int)min64(most, d->largest[PSA_LEFT]) : 0,
                 (int)min64(most, d->largest[PSA_RIGHT])},
        .is_complex = exchange->is_complex,
        .has_spinors = exchange->has_spinors,
        .batch = batches ? MAX_BATCH : 0,
        .is_gathered = gathers,
        .strips = (int)min64(MAX_SWEEP_STRIPS, 2 + d->strips),
        .has_echoes = d->has_right_gradients,
        .is_swept = batches && d->has_gradients && exchange->list_count < 0 &&
                    psai_has_shifts(exchange) && is_in_reach(plan, exchange, d)};
}

static int64_t slots_that_fit(const psa_plan *plan, const struct exchange *exchange,
                              struct slot_size size, int64_t orbitals)
{
    size.orbitals = orbitals;
    return device_limit_of(plan, exchange) / psai_slot_bytes(plan, exchange, size);
}

/* Streamed grids come a tile's side at a time, so that most of the limit is for those that stay. A
 * sparse list needs wide chunks to fill its tiles from. Slots are all of one size, so a chunk is no
 * wider than the mean block. */
int psai_choose_chunks(const psa_plan *plan, const struct demand *d, const struct tile_shape *tile,
                       struct schedule *s)
{
    const int64_t side = max64(tile->side[0], tile->side[1]);
    int64_t size = max64(1, max64(d->largest[PSA_LEFT], d->largest[PSA_RIGHT]));
    if (d->stored_blocks > 0) {
        const int64_t least = 2 * grid_doubles(plan, s->exchange) * REAL_BYTES *
                              (1 + d->slot.has_gradients),
                      wanted = d->is_sparse ? max64(2 * (int64_t)WIDE_CHUNK, size / LEAST_SLOTS)
                               : d->streams_grids && tile->batch == 0 ? side
                                                                      : WIDE_CHUNK;
        if (device_limit_of(plan, s->exchange) < least)
            return PSA_FAIL(PSA_ERROR_MEMORY,
                            "streaming one pair takes %" PRId64
                            " bytes of the device, but the limit is %" PRId64,
                            least, device_limit_of(plan, s->exchange));
        size = min64(size,
                     round_up(min64(wanted, ceil_div(d->stored_orbitals, d->stored_blocks)), side));
        while (size > 1 && slots_that_fit(plan, s->exchange, d->slot, size) < LEAST_SLOTS)
            size = size > side ? round_up(size / 2, side) : size / 2;
    }
    s->chunk_size = d->stored_blocks > 0 ? size : MAX_ORBITALS;
    s->strip_size = tile->batch > 0 ? min64(tile->side[0], tile->side[1]) : s->chunk_size;
    for (int k = 0; k < 2; k++)
        s->tile_side[k] = tile->is_gathered ? MAX_ORBITALS : tile->side[k];
    return PSA_OK;
}

/* Two groups of passing chunks take turns. A tournament needs many chunks on both sides at once. */
struct order psai_choose_slots(const struct schedule *s, const struct demand *d, bool has_batches,
                               struct store *store)
{
    const struct range own = chunks_of_rank(s, PSA_LEFT, s->rank);
    const int64_t lefts = own.end - own.first;
    int64_t rights = 0, fit = INT64_MAX;
    for (int64_t rank = 0; rank < s->ranks; rank++) {
        const struct range theirs = chunks_of_rank(s, PSA_RIGHT, rank);
        if (s->exchange->has_two_sets || rank != s->rank)
            rights = max64(rights, theirs.end - theirs.first);
    }
    store->size = d->slot;
    store->size.orbitals = s->chunk_size;
    if (d->stored_blocks > 0) /* coefficients may take a pair a little past the limit */
        fit = max64(2, slots_that_fit(store->plan, s->exchange, d->slot, s->chunk_size));
    const int64_t passing = !has_batches            ? 1
                            : lefts + rights <= fit ? max64(lefts, rights)
                                                    : max64(1, fit / LEAST_SLOTS),
                  wanted = lefts + min64(rights, 2 * passing);
    store->slot_count = d->stored_blocks > 0 && lefts > 0 ? min64(fit, wanted) : 0;
    return (struct order){.staying = max64(1, wanted <= fit ? lefts : fit - 2 * passing),
                          .passing = max64(1, passing),
                          .is_tournament = has_batches};
}
