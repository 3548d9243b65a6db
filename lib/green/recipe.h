/* From a cell and options to the recipe that a backend evaluates. */
#ifndef PSA_GREEN_RECIPE_H
#define PSA_GREEN_RECIPE_H

#include "green/cell.h"
#include "plan/plan.h"

/* Two k-points that were each printed with six decimals differ by less than this from their true
 * difference, and no mesh is nearly so fine. */
#define SHIFT_LEEWAY 2e-6

/* Offsets from the mesh that are closer differ by rounding. */
#define SAME_OFFSET 0x1p-36

/* The axes of a plan's stored functions, from the fastest. */
int psai_green_axis(const psa_plan *plan, int position);

/* `is_symmetric` says that M(-k) = M(k). */
struct green_layout psai_green_layout(const psa_plan *plan, const bool even[3], bool is_symmetric);

/* strain[2] is {-1, -1} for the function itself. psai_recipe_shift must follow. The tables are left
 * to gaussians.c and wigner_seitz.c. */
int psai_green_recipe(const psa_plan *plan, const struct cell *cell,
                      const struct settings *settings, const int strain[2],
                      struct green_recipe *recipe);

/* From the recipe's sphere, if it has one. */
void psai_set_reach(const struct green_recipe *recipe, struct stored_green *stored);

/* Whether the recipe's table, if it has one, was made for that shift's offset. */
bool psai_table_serves(const struct green_recipe *recipe, const double shift[3]);

/* Gives a recipe a shift, and the layout that goes with it. */
int psai_recipe_shift(const psa_plan *plan, const struct cell *cell, const double shift[3],
                      struct green_recipe *recipe);

#endif
