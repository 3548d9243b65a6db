/* Gives any chunk of orbitals as grids on the device, and takes their gradients back.
 *
 * Grids that are there already are used in place. Others get a slot: they are copied from host
 * memory, or expanded from coefficients. A slot's gradients start at 0, and are added to the
 * chunk's own when the slot is given up, so a chunk crosses the bus once each way for each stay. */
#ifndef PSA_ORBITALS_STORE_H
#define PSA_ORBITALS_STORE_H

#include "orbitals/blocks.h"

/* Where a chunk's orbitals and gradients are, in the form that the host gave them. */
struct home {
    const struct band_block *block;
    struct rows orbitals, gradients;
    const int64_t *miller;
    struct slot *slot; /* NULL unless it has one */
};

/* What each slot must have room for. */
struct slot_size {
    int64_t orbitals, waves; /* the second is -1 if there are no coefficients */
    bool has_gradients, has_waves_on_host;
};

struct store {
    psa_plan *plan;
    const struct exchange *exchange;
    double volume_element;
    struct home *homes; /* of each chunk; the ring fills in those of other ranks */
    struct slot *slots;
    struct slot_size size;
    int64_t slot_count, uses;
};

static inline bool needs_slot(const struct home *home)
{
    return home->block->has_waves || home->orbitals.is_on_host;
}

int64_t psai_slot_bytes(const psa_plan *plan, const struct exchange *exchange,
                        struct slot_size size);

/* Takes all the memory. The store comes with its plan, exchange, volume element and slots' size and
 * count. psai_store_close follows in any case. */
int psai_store_open(struct store *store, const struct chunk *chunks, int64_t count);
void psai_store_close(struct store *store);

/* Whether fetching the chunk would take another's slot. All work on that must be queued first. */
bool psai_store_must_evict(const struct store *store, int64_t chunk);

/* Gives the chunk's orbitals and gradients as grids, which last through the next fetch at least.
 * A copy goes beside the queue, so the device works on while the host waits for it. */
int psai_store_fetch(struct store *store, int64_t chunk, struct rows grids[2]);

/* Notes that all work on the chunks fetched so far is queued. Giving up their slots will wait for
 * that work alone. */
int psai_store_mark(struct store *store);

/* Gives up the slots of these chunks, whose gradients are then at home, or queued to be. */
int psai_store_release(struct store *store, struct range chunks);

#endif
