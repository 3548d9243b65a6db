/* Projections are few beside coefficients, so every rank has those of all orbitals, in one table
 * for each set. Nothing that moves orbitals need know of them. */
#ifndef PSA_CHARGES_PROJECTIONS_H
#define PSA_CHARGES_PROJECTIONS_H

#include "charges/atoms.h"
#include "orbitals/blocks.h"

/* The complex numbers of one orbital in a table. */
static inline int64_t projections_each(const struct exchange *exchange)
{
    return exchange->atoms != NULL ? components_of(exchange) * exchange->atoms->projectors : 0;
}

/* With one set, both sides have that set's. */
static inline struct projections projections_of(const struct exchange *exchange, int side,
                                                int64_t orbital)
{
    const struct projections *table =
        &exchange->projections[exchange->has_two_sets ? side : PSA_LEFT];
    const int64_t first = orbital * projections_each(exchange);
    return first > 0 ? (struct projections){table->values + first, table->gradients + first}
                     : *table;
}

/* That one rank's blocks have the projections that the atoms need. */
int psai_check_projections(const struct exchange *own);

/* Zeros for so many orbitals. The caller frees the values. */
int psai_new_projections(const struct exchange *exchange, int64_t count, struct projections *table);

/* The first makes the tables of a gathered exchange, in which slices count as their whole bands.
 * The second adds the gradients of all ranks to the host's. Both are collective. */
int psai_gather_projections(psa_plan *plan, struct exchange *all);
int psai_scatter_projections(psa_plan *plan, const struct exchange *all);

#endif
