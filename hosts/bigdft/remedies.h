/* What BigDFT's own solver does and its calls to an accelerator leave out. */
#ifndef PSA_BIGDFT_REMEDIES_H
#define PSA_BIGDFT_REMEDIES_H

#include <stddef.h>

#include "solvers.h"

/* The host has begun a solver, as only a real BigDFT does. */
void psab_note_solver_begun(void);

/* The next solve is of `factor` times the product of two orbitals, which the device has formed. */
void psab_note_pair(double factor);

/* psab_solve_box, with the remedies that the running call of apply_kernel_ shows it to need. */
void psab_solve_as_host_would(struct solver *solver, psa_address box, double scal);

/* The free bytes to report to a solver that is being set up, whose plan takes `plan_bytes`. */
size_t psab_free_bytes_for_set_up(size_t free_bytes, size_t plan_bytes, int64_t padded_points);

#endif
