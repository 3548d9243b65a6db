/* The operations that leave a k-point where it is, and how they mix its bands. */
#ifndef PSA_SYMMETRY_LITTLE_GROUP_H
#define PSA_SYMMETRY_LITTLE_GROUP_H

#include "symmetry/group.h"

/* A chain of subgroups leads up to the little group. The mean over it is then a mean over the
 * cosets of each link in turn, which takes about 7 operations in place of 96. */
enum { MAX_COSETS = 16 };

struct little_group {
    const struct band_block *block; /* whole bands in host memory */
    int64_t components;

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

/* The little group comes with its block and components. */
void psai_find_star(const struct group *group, struct little_group *little);

/* Sets the rest. A band may miss by `leeway`, in its norm. psai_little_group_close follows. */
int psai_test_closure(const psa_plan *plan, const struct group *group, double leeway,
                      struct little_group *little);
void psai_little_group_close(struct little_group *little);

/* Replaces the gradients of the closed bands by their mean over the little group. */
int psai_symmetrise_gradients(const psa_plan *plan, const struct group *group,
                              const struct little_group *little);

#endif
