/* Moving ordinary host arrays through a ring of pinned buffers. A vendor's own copy of such an
 * array is bound by one thread's memcpy, at a fifth of the bus's rate. Here all the host's threads
 * fill one buffer while the bus empties the last. */
#ifndef PSA_DEVICE_STAGING_H
#define PSA_DEVICE_STAGING_H

#include "device/context.h"

/* `count` rows of `bytes` each: packed on the device, and `stride` bytes apart on the host. */
struct transfer {
    psa_address device, host;
    int64_t count, bytes, stride;

    /* Unless NULL, the host's rows lie anywhere, and may be shorter. */
    const struct host_row {
        psa_address start;
        int64_t bytes;
    } * rows;
};

/* The CPU uses host arrays in place, except in its checking mode. */
static inline bool psai_must_stream(const psa_context *context)
{
    return !context->facts.host_addresses || psai_option_int(&context->settings, OPTION_poison);
}

/* Both ways at once, as the bus can, and beside the queue: the host waits while the device goes on
 * with what was queued. The download adds to the host's values, or overwrites them. */
int psai_staged_swap(psa_context *context, const struct transfer *upload,
                     const struct transfer *download, bool adds);

/* One copy in its turn in the queue, through the buffers where that is faster. It may wait. */
int psai_host_copy(psa_context *context, enum direction direction, psa_address to, psa_address from,
                   int64_t bytes);

#endif
