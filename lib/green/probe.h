/* G = 0 terms that treat the whole interaction. `cell` is the mesh's supercell. Where the recipe
 * has a strain, each gives the volume times the derivative of the term over the volume. */
#ifndef PSA_GREEN_PROBE_H
#define PSA_GREEN_PROBE_H

#include "green/cell.h"
#include "ops/ops.h"

/* Gygi and Baldereschi, Phys. Rev. B 34, 4405 (1986), with a Gaussian for the auxiliary function.
 */
int psai_gygi_term(const struct cell *cell, const struct green_recipe *recipe, double alpha,
                   double *term);

/* The term with which a point charge feels none of its images. */
int psai_whole_probe_term(const struct cell *cell, const struct green_recipe *recipe, double *term);

#endif
