#ifndef PSA_BIGDFT_SKEW_H
#define PSA_BIGDFT_SKEW_H

#include "layout.h"
#include "solvers.h"

/* Gives a solver the Green's function of its skew crystal or slab, unless it has it. */
void psab_mend_skew_kernel(struct solver *solver, const struct host_solve *solve);

#endif
