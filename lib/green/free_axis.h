#ifndef PSA_GREEN_FREE_AXIS_H
#define PSA_GREEN_FREE_AXIS_H

#include <stdint.h>

struct free_axis {
    int64_t n, padded;
    double spacing;
};

/* factors[j (padded/2 + 1) + k] = the DFT, at k, of the convolution with exp(-(t[j] x)^2). */
int psai_free_axis_factors(const struct free_axis *axis, int64_t terms, const double *t,
                           double *factors);

#endif
