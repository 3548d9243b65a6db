#ifndef PSA_POISSON_SOLVE_H
#define PSA_POISSON_SOLVE_H

#include "green/green.h"
#include "routes/routes.h"

/* That both handles are live and belong together, and that the Green's function suits the data. */
int psai_check_solver(const psa_plan *plan, const psa_green *green, bool is_complex);

/* psai_check_solver for a call that may be held back: earlier ones are not run. */
int psai_peek_solver(const psa_plan *plan, const psa_green *green, bool is_complex);

/* That the Green's function is live, is this plan's, and suits the data. */
int psai_check_green(const psa_plan *plan, const psa_green *green, bool is_complex);

/* A density and its potential, of `count` doubles each. */
int psai_check_grids(psa_context *context, psa_address rho, psa_address potential, int64_t count);

/* Unless `energy` is NULL, waits and sets it from the sum of rho V on the device. */
int psai_fetch_energy(const psa_green *green, psa_address sum, double *energy);

/* That the library built the function, and so knows its cell. */
int psai_check_has_cell(const psa_green *green);

/* The stress of an energy that is linear in the Green's function. `energies_with` gets the
 * function's derivatives one at a time or, if `takes_layers`, all together and with no values. */
typedef int energies_fn(struct layers derivatives, const void *data, double *energies);
int psai_stress(const psa_green *green, energies_fn *energies_with, bool takes_layers,
                const void *data, double *stress);

#endif
