#ifndef PSA_GREEN_ZERO_TERM_H
#define PSA_GREEN_ZERO_TERM_H

#include "green/cell.h"
#include "plan/plan.h"

/* Sets at_zero and any cutoff, in a recipe that has its interaction and strain. */
int psai_set_zero_term(const psa_plan *plan, const struct cell *cell,
                       const struct settings *settings, struct green_recipe *recipe);

/* Whether g0 is left to the library, and the interaction needs a correction on a k mesh. */
bool psai_corrects_by_default(const struct settings *settings);

/* That the interaction and the G = 0 term of `settings` heed each of `given`. Unless `is_strict`,
 * an option may be idle where the result is still the one that was meant. */
int psai_check_heeded(const struct settings *settings, const struct settings *given,
                      bool is_strict);

#endif
