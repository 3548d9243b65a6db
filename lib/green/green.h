/* A Green's function: the multiplier of an interaction on one plan's grid. */
#ifndef PSA_GREEN_GREEN_H
#define PSA_GREEN_GREEN_H

#include "green/cell.h"
#include "plan/plan.h"

struct psa_green {
    struct handle handle;
    psa_plan *plan;

    struct stored_green stored;
    struct workspace tables; /* of gaussians.c or wigner_seitz.c */
    double volume_element;
    double array_sum; /* of the host's array, as psa_green_get_real has it */

    int64_t build; /* its values' number among all that its plan has had, from 1 */

    psa_supplier_fn *supplier;
    void *supplier_data;
    bool is_spectrum;
    bool is_shifted;    /* or otherwise not the same at -k */
    bool is_half_built; /* an update failed between two shares of its terms */

    bool has_cell; /* the rest is known only if the library built it */
    struct cell cell;
    struct settings settings;
    struct green_recipe recipe;
    psa_green *variant; /* variants.c */

    /* reduced.c: unless NULL, this is that function on a plan with fewer points. */
    const psa_green *source;
    const struct folding *folding;
};

static inline int psai_check_built(const psa_green *green)
{
    PSA_REQUIRE(!green->is_half_built, "green's last update failed half way: update it again");
    return PSA_OK;
}

/* An empty function of the plan's, which the host does not know of yet. psai_destroy frees it. */
int psai_green_new(psa_plan *plan, psa_green **green);

/* The same, which ends with `parent` and not with the plan. */
int psai_green_new_within(psa_plan *plan, void *parent, psa_green **green);

/* Gives the host `made` if `status` is PSA_OK, and frees it if not. */
int psai_green_hand_over(psa_green *made, int status, psa_green **green);

/* Evaluates the function or, with strain[0] >= 0, its derivative by that strain. */
int psai_green_build(psa_green *green, const struct cell *cell, const struct settings *settings,
                     const int strain[2]);

/* The same with no values, for a function that only psai_green_fill_shifted will evaluate. */
int psai_green_describe(psa_green *green, const struct cell *cell, const struct settings *settings,
                        const int strain[2]);

/* Whether psai_green_build would change nothing. */
bool psai_green_is_built(const psa_green *green, const struct cell *cell,
                         const struct settings *settings, const int strain[2]);

/* The function with other settings. It lasts until the next variant of `green` is asked for. */
int psai_green_variant(const psa_green *green, const struct settings *settings,
                       const psa_green **variant);

/* The function, or a variant, with the G = 0 term of a k mesh. */
int psai_green_on_mesh(const psa_green *green, const int64_t mesh[3], bool has_points_off_mesh,
                       const psa_green **on_mesh);

/* The same for the mesh and the shift that its own options state, if they state any. */
int psai_green_for_pairs(const psa_green *green, const psa_green **for_pairs);

/* Where a recipe is evaluated. Both areas grow if they must. */
struct green_target {
    struct workspace *values, *tables;
    int64_t bytes;    /* that the values should have */
    bool *is_touched; /* set once they have changed */
};

int psai_green_evaluate(const psa_plan *plan, const struct cell *cell, struct green_recipe *recipe,
                        const struct green_target *to);

/* Functions of one plan and cell, whose energies one loop gives. */
struct layers {
    const psa_green *const *of;
    int count;
};

/* A layout that holds the function at any shift, and its values at one, or at its own if that is
 * NULL. A reduced function's narrow values follow. */
struct stored_green psai_shifted_form(const psa_green *green);
int psai_green_fill_shifted(const psa_green *green, const double shift[3],
                            const struct stored_green *form, psa_address to);

/* The same at `count` shifts, `step` doubles apart. */
int psai_green_fill_shifts(const psa_green *green, int64_t count, double (*shifts)[3],
                           const struct stored_green *form, psa_address to, int64_t step);

/* Whether the shift is a step of the function's mesh. What nearly is, is made exactly so. */
bool psai_snap_to_mesh(const psa_green *green, double shift[3]);

/* Stores the host's values, one for each padded point. */
int psai_upload_spectrum(const psa_plan *plan, const struct green_layout *layout,
                         const double *values, psa_address to);

/* Sets what the function knows of the host's values as a whole. */
void psai_survey_array(psa_green *green, const double *values, int64_t count);

/* Whether its free axes, if it has any, can be given other lengths. */
bool psai_can_reduce(const psa_green *green);

/* `source` on a plan of the same cell with fewer points or less padding, with no values yet. It
 * holds no memory, and lasts as long as its arguments do. */
psa_green psai_green_reduced(const psa_green *source, psa_plan *plan,
                             const struct folding *folding);
int psai_fill_reduced(const psa_green *green, const double shift[3],
                      const struct stored_green *form, psa_address to);

/* The folding of a function's grid onto the lengths n, of which some may be 0. */
struct folding psai_folding(const psa_green *green, const int64_t n[3], bool is_sheared);

struct named_real {
    const char *name;
    double value;
};

/* All that psa_green_get_real knows, which together tell one function from another. */
enum { GREEN_PROPERTIES = 25 };
void psai_green_properties(const psa_green *green, struct named_real *properties);

/* The stored values in host memory, which the caller frees. */
int psai_green_fetch(const psa_green *green, double **values);

#endif
