/* The descriptor of an exchange. */
#ifndef PSA_SOLVER_PAIRS_H
#define PSA_SOLVER_PAIRS_H

#include "plan/plan.h"

struct orbital_set {
    int64_t count;
    psa_address orbitals, gradients;
    int64_t orbital_leading, gradient_leading; /* as the host gave them */
    double *occupations;
};

struct psa_pairs {
    struct handle handle;
    struct orbital_set set[2];
    bool has_two_sets, is_complex;
    double scale;
    bool is_on_host;
    int64_t device_limit; /* for arrays on the host; 0 for the default */
    psa_progress_fn *progress;
    void *progress_data;
    psa_address device_energy;
    int64_t list_count; /* -1 for all pairs */
    int64_t (*list)[2];
};

/* With one set, both sides are that set. */
static inline const struct orbital_set *pairs_side(const psa_pairs *pairs, int side)
{
    return &pairs->set[pairs->has_two_sets ? side : PSA_LEFT];
}

/* The doubles from one orbital, or gradient, to the next. */
static inline int64_t pairs_stride(const psa_pairs *pairs, const psa_plan *plan, int64_t leading)
{
    return (leading != 0 ? leading : plan->points) * (pairs->is_complex ? 2 : 1);
}

/* That the orbitals and gradients are memory of the right kind, and apart. */
int psai_check_arrays(const psa_plan *plan, const psa_pairs *pairs);

/* Whether a range overlaps an orbital or a gradient. */
bool psai_pairs_touch(const psa_pairs *pairs, const psa_plan *plan, psa_address start,
                      int64_t bytes);

/* That the three handles and the arrays fit together. */
int psai_check_orbitals(const psa_plan *plan, const psa_green *green, const psa_pairs *pairs);

/* That, and the rest of the descriptor. */
int psai_check_exchange(const psa_plan *plan, const psa_green *green, const psa_pairs *pairs);

#endif
