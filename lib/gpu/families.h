/* Limits and tuning defaults for each family of devices. */
#ifndef PSA_GPU_FAMILIES_H
#define PSA_GPU_FAMILIES_H

#include "gpu/driver.h"

struct family {
    const char *name;
    int max_threads, max_local_bytes; /* of a block */
    int subgroup;                     /* blocks are sized to fill these; nothing depends on it */
    int columns, tile_side;
    int lanes;          /* slabs in flight */
    int64_t slab_bytes; /* with the lanes, about half of the last cache */
    bool has_pipeline;
    int plane_threads, plane_local_bytes; /* of a block that takes a whole plane; none if 0 */
};

/* The family that the option "family" names, or else `detected`, within the device's limits and
 * with the tuning options laid over it. */
int psai_family_for(const char *detected, const struct gpu_facts *device,
                    const struct settings *settings, struct family *family);

#endif
