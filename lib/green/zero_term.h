#ifndef PSA_GREEN_ZERO_TERM_H
#define PSA_GREEN_ZERO_TERM_H

#include "green/cell.h"
#include "plan/plan.h"

/* Sets at_zero and any cutoff, in a recipe that has its interaction and strain. */
int psai_set_zero_term(const psa_plan *plan, const struct cell *cell,
                       const struct settings *settings, struct green_recipe *recipe);

/* For strict=1: that the interaction and the G = 0 term of `settings` heed each of `given`. */
int psai_check_heeded(const struct settings *settings, const struct settings *given);

#endif
