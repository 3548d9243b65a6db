#ifndef PSA_GREEN_GAUSSIANS_H
#define PSA_GREEN_GAUSSIANS_H

#include "green/cell.h"
#include "plan/plan.h"

/* Completes a recipe for a cell with a free axis, and makes its tables of *count doubles, which the
 * caller frees. */
int psai_gaussian_tables(const psa_plan *plan, const struct cell *cell, struct green_recipe *recipe,
                         double **tables, int64_t *count);

#endif
