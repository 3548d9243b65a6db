#include "orbitals/ring.h"

#include <stdlib.h>
#include <string.h>

static int64_t miller_bytes(const struct band_block *block)
{
    return 3 * block->waves * (int64_t)sizeof *block->miller;
}

int psai_ring_stays_on_host(const psa_plan *plan, const struct exchange *exchange, bool *is_on_host)
{
    *is_on_host = exchange->communicator->test == NULL ||
                  (exchange->is_on_host && psai_must_stream(plan->context));
    if (*is_on_host || plan->context->facts.host_addresses)
        return PSA_OK;
    int64_t most = 0, of_rank = 0, rank = 0, room = 0;
    EACH_BLOCK (block, side_of(exchange, PSA_RIGHT)) {
        of_rank = (block->rank == rank ? of_rank : 0) +
                  bytes_of(psai_block_rows(plan, exchange, block, false));
        rank = block->rank;
        most = max64(most, of_rank);
    }
    PSA_TRY(psai_spare_bytes(plan->context, &room));
    for (int b = 0; b < MESSAGE_BUFFERS; b++)
        room += plan->messages[false][b].bytes;
    *is_on_host = MESSAGE_BUFFERS * most > room - plan->exchange_bytes;
    return PSA_OK;
}

/* A block's Miller indices go with any of its chunks. */
static int64_t offset_of(const struct ring *ring, enum cargo cargo, int64_t chunk)
{
    return cargo == MILLER
               ? ring->offsets[chunk + 1][MILLER] - miller_bytes(ring->store->homes[chunk].block)
               : ring->offsets[chunk][cargo];
}

static int64_t size_of(const struct ring *ring, enum cargo cargo, struct range chunks)
{
    return chunks.first < chunks.end
               ? ring->offsets[chunks.end][cargo] - offset_of(ring, cargo, chunks.first)
               : 0;
}

/* In a buffer that starts with chunk `first`. */
static psa_address address_in(const struct ring *ring, psa_address buffer, enum cargo cargo,
                              int64_t first, int64_t chunk)
{
    return buffer + offset_of(ring, cargo, chunk) - offset_of(ring, cargo, first);
}

/* Sets the offsets, and gives the most that any rank has of each cargo. */
static void measure(struct ring *ring, int64_t most[CARGOES])
{
    const struct home *homes = ring->store->homes;
    for (int64_t c = ring->all.first, first_of_rank = c; c < ring->all.end; c++) {
        const struct band_block *block = homes[c].block;
        const bool is_new = c == ring->all.first || block != homes[c - 1].block;
        const int64_t own[CARGOES] = {bytes_of(homes[c].orbitals), bytes_of(homes[c].gradients),
                                      is_new * miller_bytes(block)};
        first_of_rank = block->rank == homes[first_of_rank].block->rank ? first_of_rank : c;
        for (int cargo = 0; cargo < CARGOES; cargo++) {
            ring->offsets[c + 1][cargo] = ring->offsets[c][cargo] + own[cargo];
            most[cargo] =
                max64(most[cargo], size_of(ring, cargo, (struct range){first_of_rank, c + 1}));
        }
    }
}

static int take_buffer(struct ring *ring, enum cargo cargo, int which, int64_t bytes,
                       psa_address *buffer)
{
    if (!ring->is_on_host && cargo != MILLER)
        return psai_message_buffer(ring->store->plan, 3 * (int)cargo + which, false, bytes, buffer);
    ring->host_memory[cargo][which] = malloc((size_t)bytes + 1);
    *buffer = host_address(ring->host_memory[cargo][which]);
    return *buffer != 0 ? PSA_OK : PSA_OUT_OF_HOST_MEMORY("the orbitals of other processes");
}

/* Orbitals that are one packed array in the right memory are sent from where they are. */
static bool is_packed(const struct ring *ring)
{
    if (ring->own.first == ring->own.end)
        return false;
    const struct home *first = &ring->store->homes[ring->own.first],
                      *last = &ring->store->homes[ring->own.end - 1];
    return (first->block == last->block || first->block->is_plain) &&
           first->orbitals.stride == first->orbitals.size &&
           first->orbitals.is_on_host ==
               (ring->is_on_host && psai_must_stream(ring->store->plan->context));
}

static int fill_outboxes(struct ring *ring)
{
    const struct home *homes = ring->store->homes;
    const int64_t first = ring->own.first;
    for (int64_t c = first; c < ring->own.end; c++) {
        if (homes[c].miller != NULL)
            memcpy(host_pointer(address_in(ring, ring->outbox[MILLER], MILLER, first, c)),
                   homes[c].miller, (size_t)miller_bytes(homes[c].block));
        if (is_packed(ring))
            ring->outbox[ORBITALS] = homes[first].orbitals.start;
        else
            PSA_TRY(psai_pack_rows(ring->store->plan->context, homes[c].orbitals,
                                   address_in(ring, ring->outbox[ORBITALS], ORBITALS, first, c),
                                   ring->is_on_host));
    }
    return psai_synchronize(ring->store->plan->context);
}

int psai_ring_open(struct ring *ring, int64_t reach)
{
    int64_t most[CARGOES] = {0};
    ring->offsets = calloc((size_t)ring->all.end + 1, sizeof *ring->offsets);
    if (ring->offsets == NULL)
        return PSA_OUT_OF_HOST_MEMORY("the ring");
    measure(ring, most);
    for (int cargo = 0; cargo < CARGOES; cargo++) {
        const int64_t own = size_of(ring, cargo, ring->own);
        PSA_TRY(take_buffer(ring, cargo, 2, cargo == ORBITALS && is_packed(ring) ? 0 : own,
                            &ring->outbox[cargo]));
        for (int distance = 1; distance <= min64(2, reach); distance++)
            PSA_TRY(take_buffer(ring, cargo, distance % 2, most[cargo],
                                &ring->inbox[cargo][distance % 2]));
        if (!ring->is_on_host && cargo != MILLER)
            PSA_TRY(psai_open_channel(ring->store->exchange->communicator, cargo, ring->store->plan,
                                      most[cargo]));
    }
    return fill_outboxes(ring);
}

void psai_ring_close(struct ring *ring)
{
    for (int k = 0; ring->offsets != NULL && k < 3 * CARGOES; k++)
        free(ring->host_memory[k / 3][k % 3]);
    free(ring->offsets);
}

static void start(const struct ring *ring, enum cargo cargo, struct trade trade)
{
    psa_communicator *communicator = ring->store->exchange->communicator;
    struct message own = {rank_after(communicator, -trade.distance), ring->outbox[cargo],
                          size_of(ring, cargo, trade.sent)};
    const struct message theirs = {rank_after(communicator, trade.distance),
                                   ring->inbox[cargo][trade.distance % 2],
                                   size_of(ring, cargo, trade.received)};
    if (own.bytes > 0)
        own.start = address_in(ring, own.start, cargo, ring->own.first, trade.sent.first);
    psai_start_swap(communicator, cargo, cargo == GRADIENTS ? theirs : own,
                    cargo == GRADIENTS ? own : theirs);
}

void psai_send_orbitals(struct ring *ring, struct trade trade)
{
    start(ring, MILLER, trade);
    start(ring, ORBITALS, trade);
}

void psai_receive_orbitals(struct ring *ring, struct trade trade)
{
    psa_communicator *communicator = ring->store->exchange->communicator;
    psa_context *context = ring->store->plan->context;
    const int64_t parity = trade.distance % 2, bytes = size_of(ring, GRADIENTS, trade.received);
    psai_finish_swap(communicator, MILLER);
    psai_finish_swap(communicator, ORBITALS);
    for (int64_t c = trade.received.first; c < trade.received.end; c++) {
        struct home *home = &ring->store->homes[c];
        home->miller = host_pointer(
            address_in(ring, ring->inbox[MILLER][parity], MILLER, trade.received.first, c));
        for (int cargo = ORBITALS; cargo <= GRADIENTS; cargo++) {
            struct rows *rows = cargo == ORBITALS ? &home->orbitals : &home->gradients;
            *rows = packed_rows(
                address_in(ring, ring->inbox[cargo][parity], cargo, trade.received.first, c),
                rows->count, rows->size);
            rows->is_on_host = ring->is_on_host && psai_must_stream(context);
        }
    }
    if (ring->is_on_host)
        memset(host_pointer(ring->inbox[GRADIENTS][parity]), 0, (size_t)bytes);
    else if (bytes > 0)
        psai_note(communicator, psai_fill(context, ring->inbox[GRADIENTS][parity], 0, bytes));
}

void psai_return_gradients(struct ring *ring, struct trade trade)
{
    psa_communicator *communicator = ring->store->exchange->communicator;
    if (psai_note(communicator, PSA_OK))
        psai_note(communicator, psai_store_release(ring->store, trade.received));
    psai_note(communicator, psai_synchronize(ring->store->plan->context));
    start(ring, GRADIENTS, trade);
}

void psai_take_gradients(struct ring *ring, struct trade trade)
{
    psa_communicator *communicator = ring->store->exchange->communicator;
    psai_finish_swap(communicator, GRADIENTS);
    for (int64_t c = trade.sent.first; c < trade.sent.end && psai_note(communicator, PSA_OK); c++)
        psai_note(communicator, psai_add_rows(ring->store->plan,
                                              address_in(ring, ring->outbox[GRADIENTS], GRADIENTS,
                                                         ring->own.first, c),
                                              ring->is_on_host, ring->store->homes[c].gradients));
}
