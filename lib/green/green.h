/* A Green's function: the multiplier of an interaction on one plan's grid. */
#ifndef PSA_GREEN_GREEN_H
#define PSA_GREEN_GREEN_H

#include "green/cell.h"
#include "plan/plan.h"

struct psa_green {
    struct handle handle;
    psa_plan *plan;

    struct stored_green stored;
    struct workspace tables; /* of gaussians.c */
    double volume_element;
    bool is_shifted;
    bool is_half_built; /* an update failed between two shares of its terms */
    double array_sum;   /* of the host's array, as psa_green_get_real has it */

    bool has_cell; /* the rest is known only if the library built it */
    struct cell cell;
    struct settings settings;
    struct green_recipe recipe;
};

static inline int psai_check_built(const psa_green *green)
{
    PSA_REQUIRE(!green->is_half_built, "green's last update failed half way: update it again");
    return PSA_OK;
}

/* An empty function of the plan's, which the host does not know of yet. psai_destroy frees it. */
int psai_green_new(psa_plan *plan, psa_green **green);

/* Gives the host `made` if `status` is PSA_OK, and frees it if not. */
int psai_green_hand_over(psa_green *made, int status, psa_green **green);

/* Evaluates the function or, with strain[0] >= 0, its derivative by that strain. */
int psai_green_build(psa_green *green, const struct cell *cell, const struct settings *settings,
                     const int strain[2]);

/* The stored values in host memory, which the caller frees. */
int psai_green_fetch(const psa_green *green, double **values);

#endif
