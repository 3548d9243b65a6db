/* An exchange as data: two sets of band blocks, and which of their pairs are wanted. */
#ifndef PSA_ORBITALS_BLOCKS_H
#define PSA_ORBITALS_BLOCKS_H

#include "orbitals/rows.h"

/* Orbitals that have one k-point, one spin and one form, and lie at one stride on one rank. */
struct band_block {
    int64_t first, count; /* `first` numbers its first orbital within the set */
    int64_t rank, spin;
    double k[3], weight;
    double *occupations; /* times the weight */
    bool is_plain;       /* it came from psa_pairs_set_orbitals, and not as a k-point */
    bool is_off_mesh;    /* its k is on no mesh of the points that act */

    /* On another rank the Miller indices are NULL, and an address tells only whether it is 0. */
    bool has_waves; /* the orbitals are plane-wave coefficients, and not grids */
    bool is_slice;  /* it has some of the waves, and the blocks with the same label have the rest */
    int64_t label, waves, *miller;
    psa_address orbitals, gradients;
    int64_t orbital_leading, gradient_leading; /* as the host gave them */

    /* The host's, and their gradients. Below api/ they are read from the set's table. */
    psa_address projections[2];
    int64_t projectors;
};

/* It has one block at least, which may be empty. The blocks are in the order of their ranks. */
struct orbital_set {
    struct band_block *blocks;
    int64_t block_count, count;
};

/* Of all ranks' orbitals of a set, in host memory, as [orbital][component][projector]. A rank adds
 * its own terms to the gradients. */
struct projections {
    double (*values)[2], (*gradients)[2];
};

/* Sets the factors on the occupations of two blocks, for their meeting alone. If both are 0 they do
 * not meet. */
typedef void weigh_fn(const void *data, int64_t left, int64_t right, double factors[2]);

struct exchange {
    struct orbital_set set[2];
    bool has_two_sets, is_complex, has_spinors, skips_off_mesh;
    bool is_unfolded; /* its right set was made by symmetry */
    double scale;
    weigh_fn *weigh; /* or NULL */
    const void *weigh_data;
    int64_t list_count; /* -1 for all pairs */
    int64_t (*list)[2];
    bool is_on_host;      /* this rank's arrays are */
    int64_t device_limit; /* for copies of the orbitals; 0 for the default */
    psa_progress_fn *progress;
    void *progress_data;
    psa_communicator *communicator; /* NULL on one process */

    const struct atoms
        *atoms; /* NULL unless there are compensation charges, which the rest is for */
    struct projections projections[2];
    struct boxes *boxes; /* unless NULL, the charges are put on those */
    double *slopes;      /* unless NULL, a loop with no gradients gives the energy's: see
                            charges/augment.h */
};

/* Numbers from `first` to before `end`. */
struct range {
    int64_t first, end;
};

/* Some orbitals of one block, which move to the device together. `first` counts within the set. */
struct chunk {
    const struct band_block *block;
    int64_t first, count;
    const double *occupations;
};

static inline bool any_acts(const struct chunk *chunk)
{
    for (int64_t i = 0; i < chunk->count; i++)
        if (chunk->occupations[i] != 0)
            return true;
    return false;
}

#define EACH_BLOCK(block, set) \
    for (struct band_block *block = (set)->blocks; /* NOLINT(bugprone-macro-parentheses) */ \
         (block) < (set)->blocks + (set)->block_count; (block)++)

static inline struct orbital_set set_of_block(struct band_block *block)
{
    return (struct orbital_set){block, 1, block->count};
}

/* With one set, both sides are that set. */
static inline const struct orbital_set *side_of(const struct exchange *exchange, int side)
{
    return &exchange->set[exchange->has_two_sets ? side : PSA_LEFT];
}

/* Whether every orbital is coefficients, or every one a grid. */
static inline bool psai_is_all(const struct exchange *exchange, bool has_waves)
{
    for (int side = 0; side < 2; side++)
        EACH_BLOCK (block, &exchange->set[side])
            if (block->count > 0 && block->has_waves != has_waves)
                return false;
    return true;
}

static inline int64_t components_of(const struct exchange *exchange)
{
    return exchange->has_spinors ? 2 : 1;
}

/* The doubles of one orbital as a grid, with both components of a spinor. */
static inline int64_t grid_doubles(const psa_plan *plan, const struct exchange *exchange)
{
    return plan->points * (exchange->is_complex ? 2 : 1) * components_of(exchange);
}

static inline int64_t device_limit_of(const psa_plan *plan, const struct exchange *exchange)
{
    return exchange->device_limit > 0 ? exchange->device_limit : plan->context->memory_share / 4;
}

/* A block's orbitals or gradients, a row for each component. There are no rows for absent
 * gradients. They count as on the host only if the device cannot use them there. */
struct rows psai_block_rows(const psa_plan *plan, const struct exchange *exchange,
                            const struct band_block *block, bool of_gradients);

/* The same for the projections that the host gave. */
struct rows psai_projection_rows(const psa_plan *plan, const struct exchange *exchange,
                                 const struct band_block *block, bool of_gradients);

int64_t psai_pair_count(const struct exchange *exchange);
bool psai_has_kpoints(const struct exchange *exchange);

/* Whether any k is not 0. */
bool psai_has_shifts(const struct exchange *exchange);

/* Copies `own` to *all, whose sets then have the blocks and the occupations of every rank. Unless
 * NULL, `spins` has one for each of this rank's orbitals, left before right, and blocks are cut
 * where it changes. It is collective, and psai_free_gathered follows in any case. */
int psai_gather_blocks(const psa_plan *plan, const struct exchange *own, const int64_t *spins,
                       struct exchange *all);
void psai_free_gathered(struct exchange *all);

/* That one rank's orbitals and gradients are memory of the right kind, and apart. */
int psai_check_arrays(const psa_plan *plan, const struct exchange *own);

/* That the waves of each block that has bands fit the grid, and that none comes twice. */
int psai_check_spheres(const psa_plan *plan, const struct exchange *own);

/* That the sets and their k-points suit the Green's function. */
int psai_check_fit(const psa_green *green, const struct exchange *exchange);

/* That the list names only orbitals that the sets have. */
int psai_check_list(const struct exchange *exchange);

#endif
