/* Which blocks (k, q) differ. k is one of the host's points, and q an image of one. */
#ifndef PSA_SYMMETRY_ORBITS_H
#define PSA_SYMMETRY_ORBITS_H

#include "green/green.h"
#include "symmetry/little_group.h"

struct image {
    int64_t source; /* among the right side's points */
    int point;      /* of its star */
};

/* The loop gets each left point and each image as two blocks. Closed bands meet one image of each
 * orbit, and their gradients are averaged afterwards. Open bands meet them all. */
enum { CLOSED_BANDS, OPEN_BANDS, PARTS };

struct orbits {
    const struct group *group;
    const psa_green *mesh;          /* unless NULL, only the steps of its mesh count */
    struct little_group *points[2]; /* of each side; with one set they are the same */
    struct image *images;
    bool has_gradients;
};

/* The loop's weigh_fn. */
void psai_weigh_orbit(const void *data, int64_t left, int64_t right, double factors[2]);

/* Whether k - q is a step of the mesh, where that matters. */
bool psai_is_wanted(const struct orbits *orbits, int64_t point, int64_t image);

#endif
