/* What the wrapper of pkernel_init has learnt of the host and its input. */
#ifndef PSA_BIGDFT_SETTINGS_H
#define PSA_BIGDFT_SETTINGS_H

#include <stdbool.h>

#include "wraps.h"

struct host_settings {
    bool is_wrapped;            /* pkernel_init has come through its wrapper */
    enum generation generation; /* unknown unless every solver had that release's layout */
    bool needs_own_pcg;         /* its conjugate gradients would go wrong on the device */
};

const struct host_settings *psab_host_settings(void);

/* Stops unless the link has bound the host's own routine. */
void psab_require_routine(const struct host_call *call, const char *name);

#endif
