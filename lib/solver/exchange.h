#ifndef PSA_SOLVER_EXCHANGE_H
#define PSA_SOLVER_EXCHANGE_H

#include "solver/pairs.h"

/* psa_exchange, unchecked. */
int psai_exchange(psa_plan *plan, const psa_green *green, const psa_pairs *pairs, double *energy);

/* A tile a stage at a time, for routes with no tiles of their own. Adds its energy to `sum`. */
int psai_staged_tile(psa_plan *plan, const psa_green *green, const struct tile *tile,
                     bool is_complex, psa_address sum);

#endif
