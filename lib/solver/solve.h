#ifndef PSA_SOLVER_SOLVE_H
#define PSA_SOLVER_SOLVE_H

#include "core/plan.h"

/* That both handles are live and belong together, and that the Green's function suits the data. */
int psai_check_solver(const psa_plan *plan, const psa_green *green, bool is_complex);

/* That the library built the function, and so knows its cell. */
int psai_check_has_cell(const psa_green *green);

/* result = a x + b y, unchecked. */
int psai_combine(psa_context *context, int64_t count, double a, psa_address x, double b,
                 psa_address y, psa_address result);

#endif
