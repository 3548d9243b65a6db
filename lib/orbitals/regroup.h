/* Brings coefficients together as whole bands in host memory, and takes their gradients back. They
 * may lie anywhere, on any rank, and in slices of their waves. */
#ifndef PSA_ORBITALS_REGROUP_H
#define PSA_ORBITALS_REGROUP_H

#include "orbitals/blocks.h"

struct regrouping {
    psa_plan *plan;
    const struct exchange *from; /* gathered */
    bool replicates;             /* every rank gets every band, and not an equal share */

    /* The rest is made by psai_regroup. */
    struct exchange own; /* this rank's bands; their gradients start at 0 */
    struct regrouped_set {
        struct band_block *wholes; /* the slices of one label, or a block that is no slice */
        int64_t whole_count, count;
        int64_t *local; /* each whole's block in `own`, or -1 */
        struct piece {
            int64_t whole, first_wave;
        } * pieces; /* for each block of `from` */
    } set[2];
    char *buffers[2];
};

bool psai_has_slices(const struct exchange *exchange);

/* Both are collective, and psai_regrouping_close follows in any case. */
int psai_regroup(struct regrouping *regrouping);
int psai_scatter_gradients(struct regrouping *regrouping);
void psai_regrouping_close(struct regrouping *regrouping);

#endif
