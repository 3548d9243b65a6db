/* Exchange of orbitals in host memory. The device holds a few blocks of them, in slots. A group of
 * left blocks stays while the right blocks pass by, two slots taking turns. A slot's gradients
 * start at 0 and are added to the host's when it is given up, so each block crosses once each way.
 */
#include <stdlib.h>

#include "device/staging.h"
#include "solver/block_lists.h"
#include "solver/exchange.h"

enum { PASSING_SLOTS = 2 };

struct slot {
    psa_address memory; /* orbitals, then gradients */
    const struct orbital_set *set;
    int64_t block, last_use;
    void *mark; /* after its last use */
};

struct stream {
    struct loop *loop;
    const psa_pairs *pairs;
    int64_t grid_bytes, block_size, slot_bytes, blocks[2];
    int64_t slot_count, group_size, group_start, uses;
    struct slot *slots;
    struct block_lists lists;
};

static int64_t count_in(const struct stream *s, const struct orbital_set *set, int64_t block)
{
    return min64(s->block_size, set->count - block * s->block_size);
}

static psa_address gradients_in(const struct stream *s, const struct slot *slot)
{
    return slot->set->gradients != 0 ? slot->memory + s->block_size * s->grid_bytes : 0;
}

static struct transfer transfer_of(const struct stream *s, const struct slot *slot,
                                   psa_address device, psa_address host, int64_t leading)
{
    const int64_t stride = pairs_stride(s->pairs, s->loop->plan, leading) * REAL_BYTES;
    const int64_t components = pairs_components(s->pairs);
    return (struct transfer){device, host + slot->block * s->block_size * stride,
                             components * count_in(s, slot->set, slot->block),
                             s->grid_bytes / components, stride / components};
}

/* Gives the slot to a block or, with no set, to none. */
static int refill(struct stream *s, struct slot *slot, const struct orbital_set *set, int64_t block)
{
    psa_context *context = s->loop->plan->context;
    struct transfer in = {.count = 0}, out = {.count = 0};
    PSA_TRY(psai_mark_finish(context, &slot->mark));
    if (slot->set != NULL && slot->set->gradients != 0)
        out = transfer_of(s, slot, gradients_in(s, slot), slot->set->gradients,
                          slot->set->gradient_leading);
    slot->set = set;
    slot->block = block;
    if (set != NULL)
        in = transfer_of(s, slot, slot->memory, set->orbitals, set->orbital_leading);
    PSA_TRY(psai_staged_swap(context, &in, &out, true));
    if (set == NULL || set->gradients == 0)
        return PSA_OK;
    return psai_fill(context, gradients_in(s, slot), 0, count_in(s, set, block) * s->grid_bytes);
}

static bool is_in_group(const struct stream *s, const struct slot *slot)
{
    return slot->set == &s->pairs->set[PSA_LEFT] && slot->block >= s->group_start &&
           slot->block < s->group_start + s->group_size;
}

static int acquire(struct stream *s, int side, int64_t block, struct slot **found)
{
    const struct orbital_set *set = pairs_side(s->pairs, side);
    struct slot *oldest = NULL;
    for (struct slot *slot = s->slots; slot < s->slots + s->slot_count; slot++) {
        *found = slot;
        if (slot->set == set && slot->block == block)
            return PSA_OK;
        if (!is_in_group(s, slot) && (oldest == NULL || slot->last_use < oldest->last_use))
            oldest = slot;
    }
    *found = oldest = oldest != NULL ? oldest : s->slots; /* a group never fills every slot */
    return refill(s, oldest, set, block);
}

static int64_t block_start(const void *stream, int side, int64_t index)
{
    (void)side;
    return index - index % ((const struct stream *)stream)->block_size;
}

static int run_blocks(struct stream *s, int64_t left, int64_t right)
{
    psa_context *context = s->loop->plan->context;
    psa_pairs block = *s->pairs;
    block.has_two_sets |= left != right;
    psai_block_list(&s->lists, left * s->block_size, right * s->block_size, &block);
    if (block.list_count == 0)
        return PSA_OK;
    struct slot *slots[2] = {NULL, NULL};
    for (int side = 0; side < 2; side++) {
        const int64_t index = side == PSA_LEFT ? left : right;
        PSA_TRY(acquire(s, side, index, &slots[side]));
        const struct orbital_set *set = slots[side]->set;
        s->loop->block_start[side] = index * s->block_size;
        block.set[side] = (struct orbital_set){
            count_in(s, set, index), slots[side]->memory, gradients_in(s, slots[side]),
            .occupations = set->occupations + index * s->block_size};
    }
    s->loop->pairs = &block;
    const int status = psai_loop_run(s->loop);
    s->loop->pairs = s->pairs;
    PSA_TRY(status);
    for (int side = 0; side < 2; side++) {
        slots[side]->last_use = ++s->uses;
        psai_mark_drop(context, &slots[side]->mark);
        PSA_TRY(psai_mark(context, &slots[side]->mark));
    }
    return PSA_OK;
}

/* With one set, a group starts with its own pairs and ends with the next group's blocks, so the
 * device has work while the groups change. */
static int run_group(struct stream *s)
{
    const int64_t start = s->group_start, end = min64(start + s->group_size, s->blocks[0]);
    const int64_t first_passing = s->pairs->has_two_sets ? 0 : end;
    for (int64_t right = start; right < first_passing; right++)
        for (int64_t left = start; left <= right; left++)
            PSA_TRY(run_blocks(s, left, right));
    for (int64_t right = s->blocks[1] - 1; right >= first_passing; right--)
        for (int64_t left = start; left < end; left++)
            PSA_TRY(run_blocks(s, left, right));
    return PSA_OK;
}

static int choose_sizes(struct stream *s)
{
    const psa_pairs *pairs = s->pairs;
    const psa_plan *plan = s->loop->plan;
    const int64_t limit = pairs_device_limit(pairs, plan->context);
    s->grid_bytes = pairs_stride(pairs, plan, 0) * REAL_BYTES;
    const int64_t each =
        s->grid_bytes * (pairs->set[0].gradients != 0 || pairs->set[1].gradients != 0 ? 2 : 1);
    if (limit < 2 * each)
        return PSA_FAIL(PSA_ERROR_MEMORY,
                        "streaming one pair takes %" PRId64
                        " bytes of the device, but the limit is %" PRId64,
                        2 * each, limit);
    s->block_size = max64(s->loop->shape.side[0], s->loop->shape.side[1]);
    while (s->block_size > 1 && limit / each < (int64_t)2 * PASSING_SLOTS * s->block_size)
        s->block_size /= 2;
    s->slot_bytes = s->block_size * each;
    for (int side = 0; side < 2; side++)
        s->blocks[side] = ceil_div(pairs_side(pairs, side)->count, s->block_size);
    s->slot_count = min64(limit / s->slot_bytes, s->blocks[0] + PASSING_SLOTS);
    s->group_size = max64(1, s->slot_count - PASSING_SLOTS);
    return PSA_OK;
}

static int run_stream(struct stream *s)
{
    psa_context *context = s->loop->plan->context;
    PSA_TRY(choose_sizes(s));
    s->slots = calloc((size_t)s->slot_count, sizeof *s->slots);
    if (s->slots == NULL)
        return PSA_OUT_OF_HOST_MEMORY("the slots of a stream");
    for (int64_t k = 0; k < s->slot_count; k++)
        PSA_TRY(psai_allocate(context, s->slot_bytes, "psa:stream", &s->slots[k].memory));
    PSA_TRY(psai_block_lists_open(&s->lists, s->pairs, block_start, s));
    PSA_TRY(psai_synchronize(context)); /* queued copies may be using the host's arrays */
    for (; s->group_start < s->blocks[0]; s->group_start += s->group_size)
        PSA_TRY(run_group(s));
    for (int64_t k = 0; k < s->slot_count; k++)
        PSA_TRY(refill(s, &s->slots[k], NULL, 0));
    return PSA_OK;
}

int psai_loop_stream(struct loop *loop)
{
    struct stream s = {.loop = loop, .pairs = loop->pairs};
    const int status = run_stream(&s);
    for (int64_t k = 0; s.slots != NULL && k < s.slot_count; k++) {
        psai_mark_drop(loop->plan->context, &s.slots[k].mark);
        psai_free(loop->plan->context, &s.slots[k].memory);
    }
    free(s.slots);
    psai_block_lists_close(&s.lists);
    return status;
}
