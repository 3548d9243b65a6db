/* What a crystal's operations do to its atoms, and so to projections and forces. */
#ifndef PSA_SYMMETRY_SITES_H
#define PSA_SYMMETRY_SITES_H

#include "charges/atoms.h"
#include "symmetry/group.h"

struct sites {
    const struct group *group;
    const struct atoms *atoms; /* or NULL, and then there is nothing to turn */
    struct shell_turns *turns; /* of each operation */
    int64_t *images;           /* [operation][atom] */
    int64_t *first_projectors;
    double (*spare)[2]; /* for one band */
};

/* The sites come with their fitted group and atoms. It refuses an operation that does not take the
 * atoms to their like. psai_sites_close follows in any case. */
int psai_sites_open(struct sites *sites);
void psai_sites_close(struct sites *sites);

/* As psai_apply_operation and psai_add_turned_back, for operation g and the projections of bands at
 * k. */
void psai_turn_projections(const struct sites *sites, int g, const double k[3], struct bands from,
                           double (*to)[2]);
void psai_add_projections_turned_back(const struct sites *sites, int g, const double k[3],
                                      double (*image)[2], struct bands to);

/* Replaces a vector for each atom by its mean over the group. */
int psai_symmetrise_forces(const struct sites *sites, double *forces);

#endif
