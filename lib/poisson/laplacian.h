#ifndef PSA_POISSON_LAPLACIAN_H
#define PSA_POISSON_LAPLACIAN_H

#include "green/cell.h"
#include "plan/plan.h"

/* By finite differences of order 32, which unlike an FFT ask nothing of the ends of a free axis.
 * A skew cell overwrites the grid `spare`. */
int psai_laplacian(const psa_plan *plan, const struct cell *cell, psa_address from, psa_address to,
                   psa_address spare);

#endif
