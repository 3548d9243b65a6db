/* Exchange to a tolerance. */
#ifndef PSA_SOLVER_TOLERANCE_H
#define PSA_SOLVER_TOLERANCE_H

#include "solver/exchange.h"

/* The processes that share the orbitals. Both calls are collective. A process that fails between
 * two of them returns, and it is for the team to tell the others, whose next call then fails. */
struct team {
    int64_t ranks;
    int64_t first[2], total[2]; /* this process's first orbital of each side, and how many in all */
    int (*sum)(struct team *team, double *values, int64_t count); /* the same bits on all */
    int (*exchange)(struct team *team, const psa_pairs *pairs, double *energy); /* the exact loop */
};

/* As psai_exchange, to the descriptor's tolerance. `team` is NULL for one process. A team's energy
 * goes to `energy` alone. */
int psai_exchange_within(psa_plan *plan, const psa_green *green, const psa_pairs *pairs,
                         struct team *team, double *energy);

#endif
