/* What the k-points of an exchange mean as a whole. Before any pair is solved, this finds their
 * mesh, refuses a list that would give a wrong sum, undoes the rounding of printed numbers, and
 * picks the Green's function that has the mesh's correction. */
#ifndef PSA_SOLVER_SETTLE_H
#define PSA_SOLVER_SETTLE_H

#include "solver/kmesh.h"
#include "solver/pairs.h"

/* What the exchange runs with, in place of the host's descriptor and function. */
struct settled {
    psa_pairs pairs;
    const psa_green *green;
    struct kpoint *kpoints;
    double *occupations;
};

/* Writes an entry for each k-point of both sides. A plain set is one, at 0. */
void psai_list_points(const psa_pairs *pairs, struct listed_point *list);

static inline int64_t pairs_listed_count(const psa_pairs *pairs)
{
    return pairs_kpoint_count(pairs, PSA_LEFT) +
           (pairs->has_two_sets ? pairs_kpoint_count(pairs, PSA_RIGHT) : 0);
}

/* `list` has the points of all processes, or is NULL if there is only this one. psai_unsettle
 * follows in any case. */
int psai_settle(const psa_green *green, const psa_pairs *pairs, const struct listed_point *list,
                int64_t count, struct settled *settled);
void psai_unsettle(struct settled *settled);

#endif
