/* Which orbitals meet, on which rank and in what order. It is arithmetic on the blocks' counts, and
 * knows of no device and no message.
 *
 * A set is cut into chunks, which the store moves, and those into strips. Two strips make a
 * meeting. A rank's meetings come in steps, each between its own left orbitals and one rank's right
 * ones. */
#ifndef PSA_EXCHANGE_SCHEDULE_H
#define PSA_EXCHANGE_SCHEDULE_H

#include "orbitals/ring.h"

struct strip {
    struct chunk orbitals;
    int64_t chunk;
    int64_t half; /* twice its rank, plus 1 if it is in the later half of that rank's orbitals */
};

/* A pair of the list: its meeting, its tile there, and its places in the two strips. */
struct listed_pair {
    int64_t meeting, tile;
    int place[2];
};

struct meeting {
    const struct strip *strip[2]; /* the same one twice has only the pairs with left <= right */
    int64_t pair_count;
    const struct listed_pair *list; /* in the order of their tiles; NULL for all pairs */
};

struct schedule {
    const struct exchange *exchange;
    int64_t rank, ranks;
    int64_t chunk_size, strip_size, tile_side[2]; /* in orbitals, at most */

    /* The rest is made by psai_schedule_open. With one set, both sides have the same ranges. */
    struct chunk *chunks; /* the other arrays follow in its allocation */
    struct strip *strips;
    int64_t chunk_count, strip_count;
    int64_t *first_strips;    /* of each chunk, and then their number */
    int64_t *first_chunks[2]; /* of each side's halves, and then the end */
    struct listed_pair *list; /* this rank's, sorted and without repeats */
    int64_t list_count;
    int64_t (*listed)[2]; /* in each step: this rank's pairs, and those of the rank it sends to */
};

/* How a step's meetings are ordered. */
struct order {
    int64_t staying,
        passing;        /* so many left chunks meet all right ones, which come so many at a time */
    bool is_tournament; /* no strip comes twice in a round, so that tiles can share a launch */
    bool is_diagonal;   /* it may, and a round's strips are equally far apart: most at one shift */
    bool groups_off_mesh; /* a strip that is off the mesh has its meetings together */
};

/* psai_schedule_close follows in any case. */
int psai_schedule_open(struct schedule *schedule);
void psai_schedule_close(struct schedule *schedule);

/* The furthest distance between two ranks whose orbitals meet. With one set, half a turn of the
 * ring meets every pair of ranks. */
static inline int64_t reach_of(const struct schedule *schedule)
{
    return schedule->exchange->has_two_sets ? schedule->ranks - 1 : schedule->ranks / 2;
}

/* Step 1 + d is at the distance d. A rank's own pairs are in steps 0 and 1, which hide the first
 * orbitals that travel, and in the last step, which hides the last gradients. */
static inline int64_t step_count(const struct schedule *schedule)
{
    return reach_of(schedule) + 3;
}

static inline struct range chunks_of_rank(const struct schedule *schedule, int side, int64_t rank)
{
    return (struct range){schedule->first_chunks[side][2 * rank],
                          schedule->first_chunks[side][2 * rank + 2]};
}

/* This rank's pairs in a step, whatever their spins. */
int64_t psai_step_pairs(const struct schedule *schedule, int64_t step);

/* The chunks that this rank sends and receives for the step at a distance. */
struct trade psai_trade_at(const struct schedule *schedule, int64_t distance);

/* Calls `meet` for each of the step's meetings that has a pair, until it fails. */
typedef int meet_fn(void *data, const struct meeting *meeting);
int psai_walk_step(const struct schedule *schedule, int64_t step, struct order order, meet_fn *meet,
                   void *data);

#endif
