#ifndef PSA_GREEN_GAUSSIANS_H
#define PSA_GREEN_GAUSSIANS_H

#include "green/cell.h"
#include "plan/plan.h"

enum { MAX_TERMS = 1024 };

/* The sum of weight[j] exp(-t[j]^2 r^2), with the periodic axes' factors in the weights. */
struct gaussians {
    int64_t count;
    double t[MAX_TERMS], weight[MAX_TERMS];
};

/* For a cell with a free axis. */
int psai_gaussians(const psa_plan *plan, const struct cell *cell, const struct green_recipe *recipe,
                   struct gaussians *sum);

/* The doubles that each term takes in the tables. */
int64_t psai_term_doubles(const struct green_recipe *recipe);

/* Writes the tables of recipe->terms terms from `first` on, and tells the recipe their layout. */
int psai_gaussian_tables(const psa_plan *plan, const struct cell *cell, const struct gaussians *sum,
                         int64_t first, struct green_recipe *recipe, double *tables);

#endif
