/* Moving host arrays through a pool of pinned buffers, beside the queue. The host waits for each
 * transfer while the device goes on with what was queued, and that is what hides them. */
#ifndef PSA_SOLVER_PIPELINE_H
#define PSA_SOLVER_PIPELINE_H

#include "core/plan.h"

enum { PIPELINE_BUFFERS = 3 }; /* each way */

struct pipeline {
    psa_context *context;
    psa_address pool;
    int64_t chunk;                    /* the bytes of a buffer */
    void *marks[2][PIPELINE_BUFFERS]; /* by direction */
};

/* `count` grids of `bytes` each: packed on the device, and `stride` bytes apart on the host. */
struct transfer {
    psa_address device, host;
    int64_t count, bytes, stride;
};

/* The CPU uses host arrays in place, except in its checking mode. */
static inline bool psai_must_stream(const psa_context *context)
{
    return !context->facts.host_addresses || psai_option_int(&context->settings, OPTION_poison);
}

/* For grids of `bytes`. The plan keeps the pool, which is slow to allocate, with its work space. */
int psai_pipeline_open(struct pipeline *pipeline, psa_plan *plan, int64_t bytes);
void psai_pipeline_close(struct pipeline *pipeline);

/* Both ways at once, as the bus can. The download adds to the host's values, or overwrites them. */
int psai_pipeline_swap(struct pipeline *pipeline, const struct transfer *upload,
                       const struct transfer *download, bool adds);

#endif
