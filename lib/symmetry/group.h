/* A crystal's operations, and what they do to k-points and to coefficients. */
#ifndef PSA_SYMMETRY_GROUP_H
#define PSA_SYMMETRY_GROUP_H

#include "green/cell.h"
#include "orbitals/blocks.h"

enum { MAX_GROUP = 96 }; /* the cube's rotations, with and without time reversal */

/* It takes the point x, in lattice vectors, to rotation x + translation. */
struct operation {
    int64_t rotation[3][3];
    int64_t turn[3][3]; /* of k-points and Miller indices; time reversal has turned its sign */
    double translation[3];
    bool reverses;
    int64_t hash;  /* of the rotation */
    int64_t given; /* its number in the host's list */

    /* Set by psai_fit_group. The second is the unit quaternion that turns a spinor. */
    double cartesian[3][3], spin[4];
};

/* Operation 0 is the identity. Of those that differ by a translation alone, one is kept: the others
 * would give the same k-points. */
struct group {
    int count;
    struct operation operation[MAX_GROUP];
    uint8_t product[MAX_GROUP][MAX_GROUP], inverse[MAX_GROUP];
};

/* The arguments are those of psa_pairs_set_symmetry. */
int psai_make_group(int64_t count, const int64_t *rotations, const double *translations,
                    const int64_t *reversals, bool has_time_reversal, struct group *group);

/* Refuses operations that do not take the cell, or the steps of the mesh, to themselves. */
int psai_fit_group(struct group *group, const struct cell *cell, const int64_t mesh[3]);

void psai_turn_k(const struct operation *operation, const double k[3], double turned[3]);
void psai_turn_miller(const struct operation *operation, const int64_t *miller, int64_t *turned);

/* Some bands' coefficients in host memory, packed, with each spinor's components in turn. */
struct bands {
    double (*values)[2];
    int64_t count, components, waves;
};

/* Writes the bands' image. Wave w becomes wave places[w], or stays w if `places` is NULL. With no
 * Miller indices, all count as 0. */
void psai_apply_operation(const struct operation *operation, const int64_t *miller,
                          const int64_t *places, struct bands from, double (*to)[2]);

/* The inverse of that with no places, which adds to the bands. */
void psai_add_turned_back(const struct operation *operation, const int64_t *miller,
                          double (*image)[2], struct bands to);

/* Replaces a tensor by its mean over the group. */
void psai_symmetrise_tensor(const struct group *group, double tensor[9]);

#endif
