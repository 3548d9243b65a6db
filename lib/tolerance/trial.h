/* Measuring the error of a reduction, at the cost of a few pairs.
 *
 * The operator is linear in the orbital that it acts on, and quadratic in those that make it. So a
 * sum of each with random signs stands for all: the mean square of the first's error is that of all
 * gradients, and the second can only add to it. The gradients' norm is no less than their overlap
 * with the orbitals, whose mean the second leaves as it is. The estimate thus errs on the high
 * side.
 */
#ifndef PSA_TOLERANCE_TRIAL_H
#define PSA_TOLERANCE_TRIAL_H

#include "tolerance/reduction.h"

enum { MOST_SAMPLES = 16 }; /* pairs of blocks, on each rank */
enum { MOST_SLICES = 48 };  /* across each axis, in which the density is known */

struct trial {
    const psa_green *green;
    const struct exchange *given;

    struct exchange
        probes; /* in the form of the host's orbitals; left block s meets right block s */
    struct band_block blocks[2][MOST_SAMPLES];
    double shift[3];              /* that they all meet at */
    double weights[MOST_SAMPLES]; /* of their squares, for the blocks that each stands for */
    struct workspace memory;      /* which may be an earlier trial's */
    psa_address gradients, exact;
    int64_t doubles;                      /* of those two */
    struct projections exact_projections; /* those gradients, in a table of their own */
    psa_address density; /* in blocks, of the grids that were summed; 0 in a periodic cell */
    double reach;        /* of the charges' waves */
    double norm;         /* squared, of all ranks' exact gradients */
};

/* Both are collective, and give up where something is lacking. The first applies the exact
 * operator, and psai_trial_close follows it in any case. */
int psai_trial_open(struct trial *trial);
int psai_try_reduction(struct trial *trial, struct reduction *reduction, double *error);
void psai_trial_close(struct trial *trial);

#endif
