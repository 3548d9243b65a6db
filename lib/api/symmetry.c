/* The descriptor's symmetry. */
#include <stdlib.h>

#include "api/pairs.h"

#define ROUNDING 1e-10 /* by which bands that are symmetric by construction may miss */

int psa_pairs_set_symmetry(psa_pairs *pairs, int64_t count, const int64_t *rotations,
                           const double *translations, int64_t has_time_reversal, double leeway,
                           const int64_t *reversals)
{
    PSA_TRY(psai_handle_check(pairs, HANDLE_PAIRS));
    PSA_REQUIRE(has_time_reversal == 0 || has_time_reversal == 1,
                "has_time_reversal is %" PRId64 ": it must be 0 or 1", has_time_reversal);
    PSA_REQUIRE(is_within(leeway, 0, 0.1), "leeway is %g: it must be 0 to 0.1", leeway);
    struct symmetry *made = NULL;
    if (count != 0) {
        PSA_REQUIRE_POINTER(rotations);
        PSA_REQUIRE_POINTER(translations);
        made = calloc(1, sizeof *made);
        if (made == NULL)
            return PSA_OUT_OF_HOST_MEMORY("the operations");
        made->leeway = fmax(leeway, ROUNDING);
        const int status = psai_make_group(count, rotations, translations, reversals,
                                           has_time_reversal, &made->group);
        if (status != PSA_OK) {
            free(made);
            return status;
        }
    }
    free(pairs->symmetry);
    pairs->symmetry = made;
    return PSA_OK;
}

int psa_pairs_get_savings(const psa_pairs *pairs, int64_t *solved, int64_t *all, char *text,
                          int64_t size)
{
    PSA_TRY(psai_handle_check(pairs, HANDLE_PAIRS));
    PSA_REQUIRE_POINTER(solved);
    PSA_REQUIRE_POINTER(all);
    const struct symmetry *symmetry = pairs->symmetry;
    PSA_TRY(psai_return_text(symmetry != NULL ? symmetry->shortfall : "", text, size));
    *solved = symmetry != NULL ? symmetry->solved : 0;
    *all = symmetry != NULL ? symmetry->all : 0;
    return PSA_OK;
}
