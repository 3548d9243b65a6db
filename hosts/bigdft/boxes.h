/* The host's pad, solve and unpad, which go through a padded box that our passes do not need. The
 * first two wait for the third, so that all three can be one solve of the grid. */
#ifndef PSA_BIGDFT_BOXES_H
#define PSA_BIGDFT_BOXES_H

#include "solvers.h"

/* Between a grid of n and a box of b, by the host's addresses. */
struct box_copy {
    psa_address grid, box;
    int64_t n[3], b[3];
};

void psab_pad(const struct box_copy *copy);
void psab_solve_box(struct solver *solver, psa_address box, double scal);
void psab_unpad(const struct box_copy *copy);

/* Runs a pad and a solve that are waiting. Every other call of the host's starts with it. */
void psab_flush(void);

#endif
