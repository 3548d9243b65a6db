/* The baseline: for each pair, one 3-D real transform each way on the whole padded grid, with plain
 * kernels around it, on one stream and with no waits. */
#ifndef PSA_TOOLS_TEXTBOOK_H
#define PSA_TOOLS_TEXTBOOK_H

#include "tool.h"

struct textbook_job {
    psa_context *context;
    int64_t n[3], padded[3], orbitals;
    const double *green; /* on the host, as psa_green_download gives it, over the padded points */
    psa_address phi, gradients;
};

struct textbook {
    const char *name;
    void *(*open)(const struct textbook_job *job);
    /* g_i += V_ij phi_j and g_j += V_ij phi_i for all pairs. Returns the sum over all i and j of
     * phi_i phi_j V_ij. */
    double (*run)(void *state);
    void (*close)(void *state); /* by now the gradients are on the device */
};

/* Each is NULL if this build or this backend has none. */
const struct textbook *vendor_textbook(const char *backend);
const struct textbook *fftw_textbook(void);

#endif
