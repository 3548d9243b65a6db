#include "orbitals/store.h"

#include <stdlib.h>

#include "orbitals/waves.h"

/* Device memory that copies beside the queue go to and from. Gradients follow the orbitals. */
struct area {
    psa_address orbitals, gradients, places;
    const struct home *guest;
    void *mark; /* after the last queued work on it */
};

/* Coefficients take two areas in turn. The gradients of one chunk are made last of all that is
 * queued, and the next chunk must not wait for them. */
struct slot {
    struct area grids, waves[2];
    struct home *guest;
    psa_address allocation; /* 0 if it lies in that of an earlier slot */
    int64_t last_use;
    int turn;
    bool is_unmarked;
};

#define EACH_SLOT(slot, store) \
    for (struct slot *slot = (store)->slots; /* NOLINT(bugprone-macro-parentheses) */ \
         (slot) != NULL && (slot) < (store)->slots + (store)->slot_count; (slot)++)

/* Returns the bytes. */
static int64_t lay_out(const psa_plan *plan, const struct exchange *exchange, struct slot_size size,
                       psa_address start, struct slot *slot)
{
    const int64_t of_grids = size.orbitals * grid_doubles(plan, exchange) * REAL_BYTES,
                  of_waves = size.has_waves_on_host * size.orbitals * components_of(exchange) * 2 *
                             size.waves;
    psa_address next =
        start + (1 + size.has_gradients) * of_grids; /* unpadded, to keep to the limit */
    slot->grids = (struct area){start, .gradients = start + of_grids};
    for (struct area *area = slot->waves; size.waves >= 0 && area < slot->waves + 2; area++) {
        area->orbitals = take(&next, of_waves);
        area->gradients = take(&next, size.has_gradients * of_waves);
        area->places = take(&next, 2 * size.waves);
    }
    return next - start;
}

int64_t psai_slot_bytes(const psa_plan *plan, const struct exchange *exchange,
                        struct slot_size size)
{
    return lay_out(plan, exchange, size, 0, &(struct slot){.turn = 0});
}

int psai_store_open(struct store *store, const struct chunk *chunks, int64_t count)
{
    psa_context *context = store->plan->context;
    const struct exchange *exchange = store->exchange;
    store->homes = malloc((size_t)(count + 1) * sizeof *store->homes);
    store->slots =
        store->slot_count > 0 ? calloc((size_t)store->slot_count, sizeof *store->slots) : NULL;
    if (store->homes == NULL || (store->slots == NULL && store->slot_count > 0))
        return PSA_OUT_OF_HOST_MEMORY("the store of orbitals");
    for (int64_t c = 0; c < count; c++) {
        const struct band_block *block = chunks[c].block;
        const int64_t first = (chunks[c].first - block->first) * components_of(exchange),
                      rows = chunks[c].count * components_of(exchange);
        store->homes[c] = (struct home){
            block, some_rows(psai_block_rows(store->plan, exchange, block, false), first, rows),
            some_rows(psai_block_rows(store->plan, exchange, block, true), first, rows),
            .miller = block->miller};
    }
    if (store->slot_count == 0)
        return PSA_OK;
    /* A batch needs its tiles in one allocation, and OpenCL promises none over a quarter. */
    const int64_t bytes = psai_slot_bytes(store->plan, exchange, store->size),
                  together = max64(1, context->facts.total_bytes / 4 / bytes);
    for (int64_t s = 0; s < store->slot_count; s++) {
        struct slot *first = &store->slots[s - s % together];
        if (s % together == 0)
            PSA_TRY(psai_allocate(context, min64(together, store->slot_count - s) * bytes,
                                  "psa:stream", &first->allocation));
        lay_out(store->plan, exchange, store->size, first->allocation + s % together * bytes,
                &store->slots[s]);
    }
    return psai_synchronize(context); /* queued copies may be using the host's arrays */
}

void psai_store_close(struct store *store)
{
    EACH_SLOT (slot, store) {
        psai_mark_drop(store->plan->context, &slot->grids.mark);
        psai_mark_drop(store->plan->context, &slot->waves[0].mark);
        psai_mark_drop(store->plan->context, &slot->waves[1].mark);
        psai_free(store->plan->context, &slot->allocation);
    }
    free(store->slots);
    free(store->homes);
}

static int mark(const struct store *store, struct area *area)
{
    psai_mark_drop(store->plan->context, &area->mark);
    return psai_mark(store->plan->context, &area->mark);
}

static int mark_slots(struct store *store, int64_t last_use)
{
    EACH_SLOT (slot, store) {
        if (slot->is_unmarked && slot->last_use <= last_use) {
            PSA_TRY(mark(store, &slot->grids));
            slot->is_unmarked = false;
        }
    }
    return PSA_OK;
}

int psai_store_mark(struct store *store)
{
    return mark_slots(store, store->uses);
}

static int clear(const struct store *store, struct rows rows)
{
    return bytes_of(rows) > 0 ? psai_fill(store->plan->context, rows.start, 0, bytes_of(rows))
                              : PSA_OK;
}

/* A chunk's rows as the device finds them: in the area if their home is on the host. */
static struct rows on_device(struct rows home, psa_address area)
{
    return home.is_on_host ? packed_rows(area, home.count, home.size) : home;
}

/* Sends the area's gradients home while the orbitals of `next` come in. Either may be absent. */
static int change_guest(const struct store *store, struct area *area, const struct home *next)
{
    psa_context *context = store->plan->context;
    struct transfer in = {.count = 0}, out = {.count = 0};
    PSA_TRY(psai_mark_finish(context, &area->mark));
    if (area->guest != NULL && area->guest->gradients.is_on_host)
        out = transfer_of(area->guest->gradients, area->gradients);
    if (next != NULL && next->orbitals.is_on_host)
        in = transfer_of(next->orbitals, area->orbitals);
    area->guest = next;
    PSA_TRY(psai_staged_swap(context, &in, &out, true));
    return in.count > 0 ? clear(store, on_device(next->gradients, area->gradients)) : PSA_OK;
}

static struct rows grids_in(const struct store *store, const struct slot *slot, bool of_gradients)
{
    const int64_t size = store->plan->points * (store->exchange->is_complex ? 2 : 1);
    return of_gradients ? packed_rows(slot->grids.gradients, slot->guest->gradients.count, size)
                        : packed_rows(slot->grids.orbitals, slot->guest->orbitals.count, size);
}

/* From the slot's coefficients to its grids, or from its grids' gradients to theirs. */
static int transform(const struct store *store, const struct slot *slot, bool is_to_grids)
{
    const struct home *guest = slot->guest;
    const struct area *area = &slot->waves[slot->turn];
    const double root = sqrt(store->volume_element * (double)store->plan->points);
    const struct waves waves = {guest->block->waves, guest->miller, !store->exchange->is_complex,
                                .places = area->places};
    if (is_to_grids)
        PSA_TRY(psai_upload_places(store->plan, &waves));
    return psai_transform_waves(store->plan, &waves, is_to_grids, is_to_grids ? 1 / root : root,
                                is_to_grids ? on_device(guest->orbitals, area->orbitals)
                                            : on_device(guest->gradients, area->gradients),
                                grids_in(store, slot, !is_to_grids));
}

/* Gives the slot to a chunk, or to none. */
static int refill(struct store *store, struct slot *slot, struct home *next)
{
    const bool takes_grids = next != NULL && !next->block->has_waves;
    if (slot->guest != NULL && slot->guest->block->has_waves) {
        if (slot->guest->gradients.count > 0)
            PSA_TRY(transform(store, slot, false));
        PSA_TRY(mark(store, &slot->waves[slot->turn]));
    }
    if (slot->guest != NULL)
        slot->guest->slot = NULL;
    if (takes_grids &&
        slot->waves[slot->turn].guest != NULL) /* whose contraction reads the grids */
        PSA_TRY(mark(store, &slot->grids));
    PSA_TRY(change_guest(store, &slot->grids, takes_grids ? next : NULL));
    slot->guest = next;
    slot->last_use = 0;
    if (next == NULL)
        return PSA_OK;
    next->slot = slot;
    if (takes_grids)
        return PSA_OK;
    PSA_TRY(change_guest(store, &slot->waves[slot->turn ^= 1], next));
    PSA_TRY(transform(store, slot, true));
    return clear(store, grids_in(store, slot, true));
}

/* A free slot counts as the least recently used. */
static struct slot *least_recent(const struct store *store)
{
    struct slot *oldest = store->slots;
    EACH_SLOT (slot, store)
        oldest = slot->last_use < oldest->last_use ? slot : oldest;
    return oldest;
}

bool psai_store_must_evict(const struct store *store, int64_t chunk)
{
    const struct home *home = &store->homes[chunk];
    return needs_slot(home) && home->slot == NULL && least_recent(store)->guest != NULL;
}

int psai_store_fetch(struct store *store, int64_t chunk, struct rows grids[2])
{
    struct home *home = &store->homes[chunk];
    grids[0] = home->orbitals;
    grids[1] = home->gradients;
    if (!needs_slot(home))
        return PSA_OK;
    struct slot *slot = home->slot != NULL ? home->slot : least_recent(store);
    if (home->slot == NULL &&
        slot->guest != NULL) /* the last chunk fetched has yet to meet this one */
        PSA_TRY(mark_slots(store, store->uses - 1));
    if (home->slot == NULL)
        PSA_TRY(refill(store, slot, home));
    slot->last_use = ++store->uses;
    slot->is_unmarked = !home->block->has_waves;
    grids[0] = grids_in(store, slot, false);
    grids[1] = grids_in(store, slot, true);
    return PSA_OK;
}

static bool is_among(const struct store *store, const struct home *home, struct range chunks)
{
    return home != NULL && home >= store->homes + chunks.first && home < store->homes + chunks.end;
}

/* All coefficients' gradients are queued before the first is waited for. */
int psai_store_release(struct store *store, struct range chunks)
{
    PSA_TRY(psai_store_mark(store));
    EACH_SLOT (slot, store)
        if (is_among(store, slot->guest, chunks))
            PSA_TRY(refill(store, slot, NULL));
    EACH_SLOT (slot, store)
        for (struct area *area = slot->waves; area < slot->waves + 2; area++)
            if (is_among(store, area->guest, chunks))
                PSA_TRY(change_guest(store, area, NULL));
    return PSA_OK;
}
