/* The host's descriptor of an exchange. The layers below see only its parts. */
#ifndef PSA_API_PAIRS_H
#define PSA_API_PAIRS_H

#include "symmetry/symmetry.h"

struct psa_pairs {
    struct handle handle;
    struct exchange exchange;   /* each set is one plain block, or a list of k-points */
    struct band_block first[2]; /* the blocks of a set that has never had two */
    psa_address device_energy;
    struct tolerance_request request;
    struct outcome outcome;
    struct symmetry *symmetry; /* or NULL */
    struct kept_stress {
        bool is_wanted, is_known;
        double tensor[9];
    } stress;
};

/* That the three handles are live and fit together, and that this rank's arrays are sound. */
int psai_check_pairs(const psa_plan *plan, const psa_green *green, const psa_pairs *pairs);

#endif
