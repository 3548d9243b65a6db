/* The descriptor's k-points. */
#include <stdlib.h>
#include <string.h>

#include "solver/pairs.h"

void psai_free_kpoints(psa_pairs *pairs, int side)
{
    struct kpoints *list = &pairs->kpoints[side];
    for (int64_t k = 0; k < list->count; k++) {
        free(list->at[k].set.occupations);
        free(list->at[k].miller);
    }
    free(list->at);
    *list = (struct kpoints){.count = 0};
}

static int append(struct kpoints *list, struct kpoint *made, const int64_t *miller,
                  const double *occupations)
{
    if ((list->count & (list->count - 1)) == 0) { /* full, at a power of 2 */
        void *larger = realloc(list->at, (size_t)(2 * list->count + 1) * sizeof *list->at);
        if (larger == NULL)
            return PSA_OUT_OF_HOST_MEMORY("the k-points");
        list->at = larger;
    }
    if (miller != NULL) {
        made->miller = malloc((size_t)(3 * made->waves + 1) * sizeof *miller);
        if (made->miller == NULL)
            return PSA_OUT_OF_HOST_MEMORY("the Miller indices");
        memcpy(made->miller, miller, (size_t)(3 * made->waves) * sizeof *miller);
    }
    return psai_copy_occupations(made->set.count, occupations, &made->set.occupations);
}

static int add(psa_pairs *pairs, int64_t side, const double *k, double weight, struct kpoint made,
               const int64_t *miller, const double *occupations)
{
    PSA_TRY(psai_check_side(pairs, side, made.set.orbital_leading));
    PSA_REQUIRE_POINTER(k);
    struct kpoints *list = &pairs->kpoints[side];
    for (int a = 0; a < 3; a++) {
        PSA_REQUIRE(is_within(k[a], -1e5, 1e5), "k[%d] is %g: it must be from -1e5 to 1e5", a,
                    k[a]);
        made.k[a] = k[a];
    }
    PSA_REQUIRE(is_within(weight, 0, 1e100), "weight is %g: it must be from 0 to 1e100", weight);
    PSA_REQUIRE(pairs->set[side].count == 0 && pairs->set[side].gradients == 0,
                "this side has plain orbitals or gradients: set them to 0 first");
    PSA_REQUIRE(made.set.count <= MAX_ORBITALS - list->orbitals,
                "count is %" PRId64 ": a side takes %d orbitals in all", made.set.count,
                MAX_ORBITALS);
    const int status = append(list, &made, miller, occupations);
    if (status != PSA_OK) {
        free(made.miller);
        return status;
    }
    for (int64_t i = 0; i < made.set.count; i++)
        made.set.occupations[i] *= weight;
    made.weight = weight;
    list->at[list->count++] = made;
    list->orbitals += made.set.count;
    pairs->has_two_sets |= side == PSA_RIGHT;
    return PSA_OK;
}

int psa_pairs_add_kpoint(psa_pairs *pairs, int64_t side, const double *k, double weight,
                         int64_t count, psa_address orbitals, psa_address gradients,
                         int64_t leading, const double *occupations)
{
    return add(pairs, side, k, weight,
               (struct kpoint){.set = {count, orbitals, gradients, leading, leading, NULL}}, NULL,
               occupations);
}

int psa_pairs_add_waves(psa_pairs *pairs, int64_t side, const double *k, double weight,
                        int64_t waves, const int64_t *miller, int64_t count,
                        psa_address coefficients, psa_address gradients, int64_t leading,
                        const double *occupations)
{
    PSA_REQUIRE(waves >= 0 && waves <= INT32_MAX, "waves is %" PRId64 ": it must be 0 to 2^31 - 1",
                waves);
    PSA_REQUIRE_POINTER(miller);
    return add(pairs, side, k, weight,
               (struct kpoint){.waves = waves,
                               .set = {count, coefficients, gradients, leading, leading, NULL}},
               miller, occupations);
}

struct kpoint psai_kpoint(const psa_pairs *pairs, int side, int64_t index)
{
    side = pairs->has_two_sets ? side : PSA_LEFT;
    struct kpoint found = pairs->kpoints[side].count > 0 ? pairs->kpoints[side].at[index]
                                                         : (struct kpoint){.set = pairs->set[side]};
    found.is_on_host |= pairs->is_on_host;
    return found;
}

psa_pairs psai_without_gradients(const psa_pairs *pairs, struct kpoint *kpoints)
{
    psa_pairs bare = *pairs;
    bare.device_energy = 0;
    for (int side = 0; side < 2; side++) {
        bare.set[side].gradients = 0;
        bare.kpoints[side].at = kpoints;
        for (int64_t k = 0; k < pairs->kpoints[side].count; k++, kpoints++) {
            *kpoints = pairs->kpoints[side].at[k];
            kpoints->set.gradients = 0;
        }
    }
    return bare;
}

struct rows psai_kpoint_rows(const psa_plan *plan, const psa_pairs *pairs, const struct kpoint *at,
                             bool of_gradients)
{
    const int64_t width = at->miller != NULL || pairs->is_complex ? 2 : 1,
                  length = at->miller != NULL ? at->waves : plan->points;
    const int64_t leading = of_gradients ? at->set.gradient_leading : at->set.orbital_leading;
    return (struct rows){
        of_gradients ? at->set.gradients : at->set.orbitals,
        of_gradients && at->set.gradients == 0 ? 0 : at->set.count * pairs_components(pairs),
        width * length, width * (leading != 0 ? leading : length), at->is_on_host};
}

bool psai_has_shifts(const psa_pairs *pairs)
{
    for (int side = 0; side < 2; side++) {
        for (int64_t index = 0; index < pairs->kpoints[side].count; index++) {
            const double *k = pairs->kpoints[side].at[index].k;
            if (k[0] != 0 || k[1] != 0 || k[2] != 0)
                return true;
        }
    }
    return pairs->has_shifts_elsewhere;
}
