/* What the k-points of an exchange mean as a whole. Before any pair is solved, this finds their
 * mesh, refuses a list that would give a wrong sum, undoes the rounding of printed numbers, and
 * picks the Green's function that has the mesh's correction. */
#ifndef PSA_EXCHANGE_SETTLE_H
#define PSA_EXCHANGE_SETTLE_H

#include "orbitals/blocks.h"

/* Changes a gathered exchange's k-points and occupations in place. *settled is the function that it
 * must run with. Every rank has the blocks of all, and so comes to the same mesh. */
int psai_settle(const psa_green *green, struct exchange *exchange, const psa_green **settled);

#endif
