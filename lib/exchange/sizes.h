/* How an exchange is cut up on this device: its tile, its chunks and the store's slots. */
#ifndef PSA_EXCHANGE_SIZES_H
#define PSA_EXCHANGE_SIZES_H

#include "exchange/schedule.h"

/* Orbitals: enough to hide the fixed costs of a transform, and few enough to overlap their copies.
 */
enum { WIDE_CHUNK = 32 };

/* What this rank will meet: its own blocks, and the right ones of all ranks. */
struct demand {
    int64_t largest[2];                     /* block of each side, in orbitals */
    int64_t blocks[2];                      /* of each side, on one rank at most */
    int64_t stored_blocks, stored_orbitals; /* that need a slot */
    struct slot_size slot;                  /* with no orbitals yet */
    int64_t strips;                         /* of a sweep */
    bool streams_grids, is_sparse, has_gradients, has_right_gradients;
};

int psai_survey_demand(const psa_plan *plan, const struct exchange *exchange,
                       bool are_visitors_on_host, struct demand *demand);

/* The tile that the route is asked for. */
struct tile_shape psai_wanted_tile(const psa_plan *plan, const struct exchange *exchange,
                                   const struct demand *demand);

/* Sets the schedule's sizes for the tile that the route gave. It fails if no pair fits the limit.
 */
int psai_choose_chunks(const psa_plan *plan, const struct demand *demand,
                       const struct tile_shape *tile, struct schedule *schedule);

/* For an open schedule: sets the size and the number of the store's slots, and gives the order of
 * meetings that suits them. */
struct order psai_choose_slots(const struct schedule *schedule, const struct demand *demand,
                               bool has_batches, struct store *store);

#endif
