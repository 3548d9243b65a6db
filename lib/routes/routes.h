/* Convolving on a plan's grid, by whichever route it has. */
#ifndef PSA_ROUTES_ROUTES_H
#define PSA_ROUTES_ROUTES_H

#include "plan/plan.h"

int psai_run(psa_plan *plan, const struct job *job);

/* psai_run for solve_job. */
int psai_solve(psa_plan *plan, const struct stored_green *green, psa_address rho,
               psa_address potential, psa_address sum);

/* Jobs whose source is a tile come between these two, which take the first of the context's scalars
 * for the running energies. *shape comes as the numbers of orbitals, and is cut to a tile. */
int psai_begin_tiles(psa_plan *plan, struct tile_shape *shape);
int psai_end_tiles(psa_plan *plan);

/* In single precision a source is divided by its magnitude. psai_run finds that of a whole grid,
 * and the caller those of a tile's orbitals, in room that it takes here and that comes as zeros. */
int psai_clear_magnitudes(psa_plan *plan, int64_t count);
int psai_measure_grid(psa_plan *plan, psa_address grid, int64_t doubles);

/* Gives a plan its route in the other precision, if there is one, or takes that back. Only the
 * first call can fail. */
int psai_swap_precision(psa_plan *plan);

/* Returns whether it has swapped. A plan that cannot have the other precision keeps its own. */
bool psai_set_precision(psa_plan *plan, bool is_mixed);

/* psai_plan_new_like, with its route and kernels. The narrow plan of `like`, which is its parent,
 * is given the same units, if it can have them. */
int psai_make_inner_plan(const psa_plan *like, void *parent, const int64_t n[3],
                         const int64_t padded[3], bool is_mixed, psa_plan **out);

/* A periodic plan of the same lengths: the plan itself, or one that it keeps. */
int psai_unpadded(psa_plan *plan, psa_plan **unpadded);

/* half_tiles.c. The first describes a tile to ops/tile_ops.inc.h, and the rest stand in for a
 * route. */
struct spectral_args psai_spectral_args(const psa_plan *plan, const struct job *job);
int psai_reserve_half_tiles(psa_plan *plan, struct tile_shape *shape);
int psai_run_half_tile(psa_plan *plan, const struct job *job);

/* Between whole complex grids and spectra on a list of waves, which the forward transform adds to.
 * It needs psai_dft_areas more such grids after them. */
int psai_transform_listed(psa_plan *plan, psa_address grids, int64_t count,
                          const struct wave_list *waves, psa_address spectra, bool is_inverse);

int psai_pcg_step(psa_plan *plan, const struct pcg_step *step);

static inline psa_address record_field(psa_address record, enum pcg_field field)
{
    return record + (int64_t)field * REAL_BYTES;
}

#endif
