/* Leaving out pairs: to a tolerance, or under a strict bound. */
#ifndef PSA_TOLERANCE_TOLERANCE_H
#define PSA_TOLERANCE_TOLERANCE_H

#include "orbitals/blocks.h"

/* What an exchange under a tolerance leaves for the host, and for the next one. */
struct outcome {
    double error, share;
    char reason[640];
    struct kept_rotation {
        double *values;
        int64_t count, doubles;
    } rotation[2];
};

struct tolerance_request {
    double tolerance; /* negative for the plan's option */
    bool are_localised, starts_warm;
    struct outcome *outcome; /* NULL for deferred stages, which report to the context */
};

static inline double tolerance_of(const psa_plan *plan, const struct tolerance_request *request)
{
    return request->tolerance >= 0 ? request->tolerance
                                   : psai_option_real(&plan->settings, OPTION_exchange_tolerance);
}

/* As psai_exchange, which it runs if the tolerance is 0 or would not pay. It gives no energy, which
 * is in the context's first scalar. */
int psai_exchange_to_tolerance(psa_plan *plan, const psa_green *green,
                               const struct exchange *exchange,
                               const struct tolerance_request *request);

/* psa_pairs_screen for plain sets on one process. It replaces the exchange's list. */
int psai_screen(psa_plan *plan, const psa_green *green, struct exchange *exchange, double threshold,
                int64_t *skipped, double *bound);

#endif
