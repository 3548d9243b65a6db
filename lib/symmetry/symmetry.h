/* An exchange of which the host gives only the irreducible k-points. */
#ifndef PSA_SYMMETRY_SYMMETRY_H
#define PSA_SYMMETRY_SYMMETRY_H

#include "symmetry/group.h"
#include "tolerance/tolerance.h"

/* The host's request, and what the last exchange made of it. */
struct symmetry {
    struct group group;
    double leeway;
    int64_t solved, all; /* blocks (k, q) */
    char shortfall[200]; /* why more were solved than the group would need */
};

/* Whether the exchange has anything to gain, or to unfold. */
bool psai_uses_symmetry(const struct symmetry *symmetry, const struct exchange *exchange);

/* Every rank comes with all the bands, whole and in host memory, and adds its share of the work to
 * their gradients. Unless `stress` is NULL, it gives that. Otherwise it is as
 * psai_exchange_to_tolerance. It is collective. */
int psai_symmetric_exchange(psa_plan *plan, const psa_green *green, const struct exchange *exchange,
                            struct symmetry *symmetry, const struct tolerance_request *request,
                            double *stress);

#endif
