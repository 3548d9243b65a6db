/* From a cell and options to the recipe that a backend evaluates. */
#ifndef PSA_GREEN_RECIPE_H
#define PSA_GREEN_RECIPE_H

#include "green/cell.h"
#include "plan/plan.h"

/* `is_symmetric` says that M(-k) = M(k). */
struct green_layout psai_green_layout(const psa_plan *plan, const bool even[3], bool is_symmetric);

/* strain[2] is {-1, -1} for the function itself. The tables are left to gaussians.c. */
int psai_green_recipe(const psa_plan *plan, const struct cell *cell,
                      const struct settings *settings, const int strain[2],
                      struct green_recipe *recipe);

#endif
