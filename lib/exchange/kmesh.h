/* Which uniform mesh a list of k-points lies on, and how well it fills it. */
#ifndef PSA_EXCHANGE_KMESH_H
#define PSA_EXCHANGE_KMESH_H

#include "orbitals/blocks.h"

/* The k-points of a set whose weight is not 0. Those that differ by steps of the mesh are a
 * family, so a k mesh is one family, or several if n is a coarser q mesh. */
struct kmesh {
    int64_t n[3];
    int64_t families, points; /* entries at the same point count once */
    double (*origins)[3];     /* a point of each family */

    double total, least, most; /* of the points' weights */
    double heaviest[3];
    bool has_gap, has_copy; /* a point of the mesh is missing; one is there twice with its bands */
    double gap[3], copy[3];
};

/* The coarsest mesh that those points are near, if one has at most twice their number along each
 * axis. Otherwise n is 1 x 1 x 1. */
bool psai_guess_mesh(const struct orbital_set *set, int64_t n[3]);

/* Fills in all but mesh->n. The caller frees mesh->origins. */
int psai_survey_mesh(const struct orbital_set *set, struct kmesh *mesh);

enum nearness {
    ON_MESH,   /* but for the rounding of six printed digits */
    NEAR_MESH, /* so near that it was probably meant to be on it */
    OFF_MESH
};

/* How `k` lies to the mesh through `origin`. `nearest` is the closest point of that mesh. */
enum nearness psai_nearness(const int64_t n[3], const double origin[3], const double k[3],
                            double nearest[3]);

#endif
