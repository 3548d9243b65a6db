/* The descriptor of an exchange. */
#ifndef PSA_SOLVER_PAIRS_H
#define PSA_SOLVER_PAIRS_H

#include "solver/waves.h"

struct orbital_set {
    int64_t count;
    psa_address orbitals, gradients;
    int64_t orbital_leading, gradient_leading; /* as the host gave them */
    double *occupations;
};

/* Its occupations have the weight in them. */
struct kpoint {
    double k[3];
    int64_t waves, *miller; /* NULL for grids */
    struct orbital_set set;
    bool is_on_host;
    double weight;
};

struct kpoints {
    struct kpoint *at;
    int64_t count, orbitals;
};

/* What an exchange under a tolerance leaves in a descriptor, which is otherwise const to it. */
struct outcome {
    double error, share;
    char reason[640];
    struct kept_rotation {
        double *values;
        int64_t count, doubles;
    } rotation[2];
};

struct psa_pairs {
    struct handle handle;
    struct orbital_set set[2];
    struct kpoints kpoints[2]; /* a side that has any has no orbitals in its set */
    bool has_two_sets, is_complex, has_spinors, skips_off_mesh;
    bool has_shifts_elsewhere; /* it is a part of an exchange in which some k is not 0 */
    double scale;
    bool is_on_host;
    int64_t device_limit; /* for arrays on the host; 0 for the default */
    psa_progress_fn *progress;
    void *progress_data;
    psa_address device_energy;
    int64_t list_count; /* -1 for all pairs */
    int64_t (*list)[2];
    double tolerance;
    bool has_tolerance, are_localised, starts_warm;
    struct outcome *outcome; /* NULL in the library's own descriptors */
};

static inline double pairs_tolerance(const psa_pairs *pairs, const psa_plan *plan)
{
    return pairs->has_tolerance ? pairs->tolerance
                                : psai_option_real(&plan->settings, OPTION_exchange_tolerance);
}

/* The device memory that arrays on the host may take. */
static inline int64_t pairs_device_limit(const psa_pairs *pairs, const psa_context *context)
{
    return pairs->device_limit > 0 ? pairs->device_limit : context->facts.total_bytes / 4;
}

/* With one set, both sides are that set. */
static inline const struct orbital_set *pairs_side(const psa_pairs *pairs, int side)
{
    return &pairs->set[pairs->has_two_sets ? side : PSA_LEFT];
}

static inline int64_t pairs_components(const psa_pairs *pairs)
{
    return pairs->has_spinors ? 2 : 1;
}

static inline bool pairs_has_kpoints(const psa_pairs *pairs)
{
    return pairs->kpoints[PSA_LEFT].count + pairs->kpoints[PSA_RIGHT].count > 0;
}

static inline int64_t pairs_count(const psa_pairs *pairs, int side)
{
    return pairs_side(pairs, side)->count +
           pairs->kpoints[pairs->has_two_sets ? side : PSA_LEFT].orbitals;
}

/* A plain set counts as one k-point, at 0. */
static inline int64_t pairs_kpoint_count(const psa_pairs *pairs, int side)
{
    return max64(1, pairs->kpoints[pairs->has_two_sets ? side : PSA_LEFT].count);
}

struct kpoint psai_kpoint(const psa_pairs *pairs, int side, int64_t index);
struct rows psai_kpoint_rows(const psa_plan *plan, const psa_pairs *pairs, const struct kpoint *at,
                             bool of_gradients);
void psai_free_kpoints(psa_pairs *pairs, int side);

/* Whether any k is not 0. */
bool psai_has_shifts(const psa_pairs *pairs);

/* The pairs that an exchange goes through. */
int64_t psai_pair_count(const psa_pairs *pairs);

/* The same descriptor, asking for the energy alone. `kpoints` has room for those of both sides. */
psa_pairs psai_without_gradients(const psa_pairs *pairs, struct kpoint *kpoints);

int psai_check_side(const psa_pairs *pairs, int64_t side, int64_t leading);
int psai_copy_occupations(int64_t count, const double *occupations, double **copy);

/* The doubles from one orbital, or gradient, to the next. */
static inline int64_t pairs_stride(const psa_pairs *pairs, const psa_plan *plan, int64_t leading)
{
    return (leading != 0 ? leading : plan->points) * (pairs->is_complex ? 2 : 1) *
           pairs_components(pairs);
}

/* That the orbitals and gradients are memory of the right kind, and apart. */
int psai_check_arrays(const psa_plan *plan, const psa_pairs *pairs);

/* Whether a range overlaps an orbital or a gradient. */
bool psai_pairs_touch(const psa_pairs *pairs, const psa_plan *plan, psa_address start,
                      int64_t bytes);

/* That the sets and the k-points suit the Green's function. */
int psai_check_fit(const psa_green *green, const psa_pairs *pairs);

/* That the three handles and the arrays fit together. */
int psai_check_orbitals(const psa_plan *plan, const psa_green *green, const psa_pairs *pairs);

/* That the list names only orbitals that the sides have. */
int psai_check_list(const psa_pairs *pairs, const int64_t counts[2]);

/* Those two, and the rest of the descriptor. */
int psai_check_exchange(const psa_plan *plan, const psa_green *green, const psa_pairs *pairs);

#endif
