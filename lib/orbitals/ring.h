/* The store's part between ranks. In each step of the ring, a rank receives chunks from the rank
 * that is some distance ahead, sends its own to the one as far behind, and their gradients go back.
 * Orbitals travel as the host gave them, since coefficients are a sixteenth of their grids.
 *
 * All memory is taken before the first message. A rank that fails later does no more work, but
 * sends and receives all that the others expect. */
#ifndef PSA_ORBITALS_RING_H
#define PSA_ORBITALS_RING_H

#include "orbitals/communicator.h"
#include "orbitals/store.h"

/* The chunks that move in one step. Either range may be empty. */
struct trade {
    int64_t distance;
    struct range sent, received;
};

enum { CARGOES = MILLER + 1 }; /* the channels that a step takes */

struct ring {
    struct store *store;
    bool is_on_host;       /* the messages are */
    struct range own, all; /* the chunks of the set that travels: this rank's, and every rank's */
    int64_t (*offsets)[CARGOES]; /* the bytes of all chunks before each; a block's first has its
                                    Miller indices */
    psa_address outbox[CARGOES]; /* for this rank's chunks; that of the gradients takes them back */
    psa_address inbox[CARGOES][2]; /* for those of others, by the distance's parity */
    void *host_memory[CARGOES][3]; /* those of them that are in host memory */
};

/* Whether the orbitals of other ranks must wait in host memory, and be streamed from there. */
int psai_ring_stays_on_host(const psa_plan *plan, const struct exchange *exchange,
                            bool *is_on_host);

/* The ring comes with its store, is_on_host and two ranges. No trade is further than `reach`.
 * psai_ring_close follows in any case. */
int psai_ring_open(struct ring *ring, int64_t reach);
void psai_ring_close(struct ring *ring);

/* A step is these four calls, whose failures go to the communicator. Its orbitals may be sent once
 * the step two before has returned its gradients, and its gradients once the last step's are taken.
 */
void psai_send_orbitals(struct ring *ring, struct trade trade);
void psai_receive_orbitals(struct ring *ring, struct trade trade);
void psai_return_gradients(struct ring *ring, struct trade trade);
void psai_take_gradients(struct ring *ring, struct trade trade);

#endif
