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
    struct atoms *atoms; /* or NULL; the exchange has them if there are any */
    struct kept_forces {
        bool is_wanted, is_known;
        double *slopes; /* with room for the atoms */
    } forces;
};

int psai_check_side(const psa_pairs *pairs, int64_t side, int64_t leading);
int psai_check_switch(const psa_pairs *pairs, const char *name, int64_t value);
void psai_free_charges(psa_pairs *pairs);

/* That the three handles are live and fit together, and that this rank's arrays are sound. */
int psai_check_pairs(const psa_plan *plan, const psa_green *green, const psa_pairs *pairs);

#endif
