/* Exchange to a tolerance: in mixed precision, on fewer points, and with fewer pairs. */
#ifndef PSA_TOLERANCE_TOLERANCE_H
#define PSA_TOLERANCE_TOLERANCE_H

#include "locality/locality.h"

/* What an exchange under a tolerance leaves for the host. */
struct outcome {
    double error, share;
    char reason[CHOICE_SIZE]; /* why the exact loop ran, or nothing */
    char choice[CHOICE_SIZE];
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

/* As psai_exchange_stress or, if `stress` is NULL, as psai_exchange with no energy. It runs those
 * if the tolerance is 0 or allows nothing. */
int psai_exchange_to_tolerance(const psa_green *green, struct exchange *exchange,
                               const struct tolerance_request *request, double *stress);

#endif
