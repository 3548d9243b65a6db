/* The Green's function at the shifts that an exchange meets. A mesh has few different ones, so each
 * is evaluated once, into a slot of the work space, for as long as there are slots. */
#ifndef PSA_SOLVER_SHIFTS_H
#define PSA_SOLVER_SHIFTS_H

#include "green/green.h"

struct shifts {
    const psa_green *green;
    struct stored_green slots;
    int64_t used, count, size; /* the last is a slot's doubles */
    struct shift_entry {
        int64_t key[3], slot; /* counted from 1; 0 where the entry is free */
    } * table;
};

/* With `wanted` slots, or as many as there is room for. psai_shifts_close follows in any case. */
int psai_shifts_open(struct shifts *shifts, const psa_green *green, int64_t wanted);
void psai_shifts_close(struct shifts *shifts);

/* The doubles from the first slot to that of `shift`; -1 if it has none, and all are taken. */
int psai_shifts_find(struct shifts *shifts, const double shift[3], int64_t *offset);

/* Frees every slot. Work that uses them must have been queued. */
void psai_shifts_clear(struct shifts *shifts);

#endif
