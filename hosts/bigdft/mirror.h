/* Arrays for a host whose MPI cannot take device addresses.
 *
 * BigDFT hands MPI the addresses that it got from us, and we see none of those calls. So it gets
 * the address of a mirror in host memory, the kernels work on a twin on the device, and what the
 * host does with an array tells which way it must be copied:
 *
 *   a buffer  was never uploaded whole. MPI may fill it or send it after any synchronize_. So at
 *             that call the mirror gets what the device wrote, and afterwards the device gets each
 *             range when it first reads it.
 *   an input  was uploaded whole, to both sides. MPI may send it, and nothing is copied again.
 *   private   is an input that the device has changed (the gradients), or a solver's work array.
 *             The host fetches it by a call. Its mirror is shut, so that an MPI which did touch it
 *             would crash, and not go on with stale numbers. */
#ifndef PSA_BIGDFT_MIRROR_H
#define PSA_BIGDFT_MIRROR_H

#include "process.h"

/* Ranges in the mirror: sorted, and neither overlapping nor touching. */
struct range_set {
    struct range *ranges;
    int64_t count;
};

struct mirror {
    struct range host;
    psa_address device;
    enum { MIRROR_BUFFER, MIRROR_INPUT, MIRROR_PRIVATE } role;
    bool is_blank;                     /* nothing can have written to it yet, so it holds zeros */
    struct range_set current, changed; /* of a buffer's twin, since the last synchronize_ */
};

/* NULL if the host has no memory for it. Pages that are never touched cost nothing. */
struct mirror *psab_mirror_new(psa_address device, int64_t count);
void psab_mirror_free(struct mirror *mirror);

void psab_mirror_make_private(struct mirror *mirror);

/* Each comes before the device does that to a range, given by the mirror's addresses. */
void psab_mirror_read(struct mirror *mirror, struct range range);
void psab_mirror_write(struct mirror *mirror, struct range range);
void psab_mirror_upload(struct mirror *mirror, struct range range, const double *values);

/* MPI may be called next. */
void psab_mirror_hand_over(struct mirror *mirror);

#endif
