#ifndef PSA_GREEN_WIGNER_SEITZ_H
#define PSA_GREEN_WIGNER_SEITZ_H

#include "green/cell.h"
#include "plan/plan.h"

/* Checks the recipe, and sets its table_length. */
int psai_wigner_seitz_begin(const psa_plan *plan, const struct cell *cell,
                            struct green_recipe *recipe);

/* Turns the recipe into the short-range closed form, and gives the table of the rest, with
 * product3(recipe->table_length) values. The caller frees it. */
int psai_wigner_seitz(const psa_plan *plan, const struct cell *cell, struct green_recipe *recipe,
                      double **table);

#endif
