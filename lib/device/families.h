/* Every constant that depends on the device: its limits, and the defaults that suit it. */
#ifndef PSA_DEVICE_FAMILIES_H
#define PSA_DEVICE_FAMILIES_H

#include "device/driver.h"

struct family {
    const char *name;

    /* A multiprocessor. These decide how many blocks are asked to share one, and never a result. */
    int registers;        /* of 32 bits */
    int local_bytes;      /* all that its blocks can have between them */
    int roomy_bytes;      /* unless 0: with more of that in use, too little is left as L1 */
    int block_local_toll; /* bytes of that which the driver takes for each block */
    int resident_blocks;  /* the most that are asked for: beyond this, nothing was gained */
    int resident_threads; /* likewise: more would leave each thread under 64 registers */
    int subgroup;         /* blocks are sized to fill these; no kernel depends on it */

    /* A block. */
    int max_threads, max_local_bytes;     /* about half a multiprocessor, so that two can overlap */
    int plane_threads, plane_local_bytes; /* of one that takes a whole plane; none if 0 */
    int solve_threads;    /* of the x pass of a single solve, which wants many small blocks */
    int rows_local_bytes; /* an x block takes more rows only while it stays below this */
    int array_threads;    /* of the kernels that step through an array */

    /* The fused route. */
    int64_t grown_tile_bytes; /* the work space up to which a tile's sides are doubled */
    int tile_side;            /* 8 x 8 orbitals make their loads a small share of the traffic */
    int lanes;                /* slabs in flight */
    int64_t slab_bytes;       /* with the lanes, about half of the last cache */
    int columns;              /* of a unit: 8 complex doubles fill a cache line of 128 bytes */
    int lag;                  /* as the option; -1 where the pipeline is not the default */
    int pipeline_radix;       /* above this, one shape of block suits y and z too badly for it */
    int pipeline_blocks;      /* a multiprocessor with fewer is idle while one takes its ticket */
};

enum {
    /* A kernel that steps through an array has no more blocks than this: a few for each
     * multiprocessor of the largest GPU, and few enough for one block to add up their sums. */
    MAX_ARRAY_BLOCKS = 2048,

    /* On the CPU, a batch of rows of 4 + 4 orbitals and their gradients stays in the L2 cache. */
    CPU_TILE_SIDE = 4,

    /* With this many units for each thread, the last round leaves few threads idle. A solve asks
     * for more than a tile does, since that also bounds its memory. */
    CPU_UNITS_PER_THREAD = 4,
    CPU_TILE_UNITS_PER_THREAD = 2
};

/* The family that the option "family" names, or else `detected`, within the device's limits and
 * with the tuning options laid over it. */
int psai_family_for(const char *detected, const struct device_facts *device,
                    const struct settings *settings, struct family *family);

/* How many blocks fit a multiprocessor's local memory. */
static inline int64_t blocks_in_local_memory(const struct family *family, int64_t local_bytes)
{
    return family->local_bytes / (local_bytes + family->block_local_toll);
}

#endif
