/* The operations that leave a k-point where it is, and how they mix its bands. */
#ifndef PSA_SYMMETRY_LITTLE_GROUP_H
#define PSA_SYMMETRY_LITTLE_GROUP_H

#include "symmetry/sites.h"

/* A chain of subgroups leads up to the little group. The mean over it is then a mean over the
 * cosets of each link in turn, which takes about 7 operations in place of 96. */
enum { MAX_COSETS = 16 };

struct little_group {
    const struct band_block *block; /* whole bands in host memory */
    int64_t components;
    const struct sites *sites;
    struct projections projections; /* of its bands, if there are atoms */

    /* The star: which of its points each operation gives, and the first that gives each point. */
    int star_size;
    uint8_t point_of[MAX_GROUP], operation_of[MAX_GROUP];

    int coset_count;
    struct coset {
        int operation;
        bool ends_link;
        int64_t *places;     /* of each wave's image */
        double (*mixing)[2]; /* [i][j]: the overlap of band j's image with band i */
    } cosets[MAX_COSETS];

    int64_t closed;    /* so many of the first bands go into one another */
    bool is_invariant; /* the occupied bands make a density matrix that has this symmetry */
};

static inline struct bands bands_at(const struct little_group *little, psa_address start,
                                    int64_t first, int64_t count)
{
    const int64_t waves = little->block->waves;
    return (struct bands){host_pointer(start + first * little->components * waves * COMPLEX_BYTES),
                          count, little->components, waves};
}

/* The same for their projections, of which there are none without atoms. */
static inline struct bands projections_at_point(const struct little_group *little,
                                                bool of_gradients, int64_t first, int64_t count)
{
    const int64_t each = little->sites->atoms != NULL ? little->sites->atoms->projectors : 0;
    double(*table)[2] = of_gradients ? little->projections.gradients : little->projections.values;
    return (struct bands){each > 0 ? table + first * little->components * each : NULL, count,
                          little->components, each};
}

/* The little group comes with its first four fields. */
void psai_find_star(const struct group *group, struct little_group *little);

/* Sets the rest. A band may miss by `leeway`, in its norm. psai_little_group_close follows. */
int psai_test_closure(const psa_plan *plan, const struct group *group, double leeway,
                      struct little_group *little);
void psai_little_group_close(struct little_group *little);

/* Replaces the gradients of the closed bands, and of their projections, by their mean over the
 * little group. */
int psai_symmetrise_gradients(const psa_plan *plan, const struct group *group,
                              const struct little_group *little);

#endif
