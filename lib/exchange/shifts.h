/* The Green's function at the shifts that an exchange meets. A mesh has few different ones, so each
 * is evaluated once, into a slot of the work space, for as long as there are slots. They serve the
 * next exchange too, if that has the same function. */
#ifndef PSA_EXCHANGE_SHIFTS_H
#define PSA_EXCHANGE_SHIFTS_H

#include "green/green.h"

struct shifts {
    const psa_green *green; /* the first layer */
    struct layers layers;
    bool is_unshifted; /* every k is 0, and one slot only brings the layers together */
    struct stored_green slots;
    int64_t wanted, count;
    int64_t size;              /* the doubles of a slot */
    bool is_kept;              /* for the next exchange: memory is not short */
    struct shift_table *table; /* the plan's */
    int64_t waiting;           /* the last slots that were taken, which have no values yet */
    double (*waiting_shifts)[3];
};

/* Takes the slots that an exchange cannot do without: one, or a share of a work space limit.
 * psai_shifts_close follows in any case. */
int psai_shifts_open(struct shifts *shifts, struct layers layers, bool is_unshifted,
                     int64_t wanted);

/* Whether a slot of MAX_SUMS layers would leave the rest of an exchange its memory. */
bool psai_has_room_for_layers(const psa_green *green);

/* Takes more of the wanted slots, from the memory that the rest of the exchange has left. */
int psai_shifts_grow(struct shifts *shifts);

void psai_shifts_close(struct shifts *shifts);

/* The doubles from the first slot to that of `shift`; -1 if it has none, and all are taken.
 * psai_shifts_fill must come before any work that uses it. */
int64_t psai_shifts_find(struct shifts *shifts, const double shift[3]);
int psai_shifts_fill(struct shifts *shifts);

/* Likewise for k - q, from their keys, but it takes no slot. On an unusual mesh it may miss one. */
int64_t psai_shifts_look_up(const struct shifts *shifts, const int64_t k[3], const int64_t q[3]);
void psai_shift_key(const double k[3], int64_t key[3]);

/* Frees every slot. Work that uses them must have been queued. */
void psai_shifts_clear(struct shifts *shifts);

#endif
