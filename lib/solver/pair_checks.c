/* Whether a descriptor's arrays and k-points suit a plan and a Green's function. */
#include <stdlib.h>

#include "green/green.h"
#include "green/recipe.h"
#include "solver/pairs.h"

/* An array of the descriptor, and where it ends. */
struct named_rows {
    struct rows rows;
    psa_address end;
    int side;
    bool is_written;
};

static const char *name_of(const struct named_rows *array)
{
    static const char *const names[2][2] = {{"the left orbitals", "the left gradients"},
                                            {"the right orbitals", "the right gradients"}};
    return names[array->side][array->is_written];
}

static int check_array(const psa_plan *plan, const psa_pairs *pairs, const struct kpoint *at,
                       struct named_rows *array)
{
    const struct rows rows = array->rows = psai_kpoint_rows(plan, pairs, at, array->is_written);
    PSA_REQUIRE(
        rows.stride >= rows.size,
        "the leading dimension of %s is %" PRId64 ", but %s has %" PRId64 " %s", name_of(array),
        array->is_written ? at->set.gradient_leading : at->set.orbital_leading,
        at->miller != NULL ? "the k-point" : "the grid",
        at->miller != NULL ? at->waves : plan->points, at->miller != NULL ? "waves" : "points");
    PSA_TRY(psai_check_rows(plan->context, name_of(array), rows));
    array->end = rows.count > 0 && rows.size > 0
                     ? some_rows(rows, rows.count - 1, 1).start + rows.size * REAL_BYTES
                     : INT64_MIN;
    return PSA_OK;
}

static int compare_starts(const void *left, const void *right)
{
    const struct named_rows *a = left, *b = right;
    return (a->rows.start > b->rows.start) - (a->rows.start < b->rows.start);
}

/* Only those whose spans meet are compared. The two sides may share their gradients. */
static int check_apart(struct named_rows *arrays, int64_t count)
{
    qsort(arrays, (size_t)count, sizeof *arrays, compare_starts);
    for (const struct named_rows *a = arrays; a < arrays + count; a++) {
        for (const struct named_rows *b = a + 1; b < arrays + count && b->rows.start < a->end;
             b++) {
            const bool may_coincide = a->is_written && b->is_written && a->side != b->side;
            const bool a_leads = may_coincide ? a->side == PSA_LEFT : a->is_written;
            PSA_REQUIRE(!(a->is_written || b->is_written) ||
                            !psai_rows_overlap(a->rows, b->rows, may_coincide),
                        "%s %soverlap %s", name_of(a_leads ? a : b), may_coincide ? "partly " : "",
                        name_of(a_leads ? b : a));
        }
    }
    return PSA_OK;
}

static int check_each(const psa_plan *plan, const psa_pairs *pairs, struct named_rows *arrays)
{
    struct named_rows *next = arrays;
    for (int side = 0; side <= pairs->has_two_sets; side++) {
        for (int64_t k = 0; k < pairs_kpoint_count(pairs, side); k++) {
            const struct kpoint at = psai_kpoint(pairs, side, k);
            next[0] = next[1] = (struct named_rows){.side = side};
            next[1].is_written = true;
            int status = check_array(plan, pairs, &at, next++);
            status = status != PSA_OK ? status : check_array(plan, pairs, &at, next++);
            if (status == PSA_OK && at.miller != NULL)
                status = psai_check_waves(plan,
                                          &(struct waves){at.waves, at.miller, !pairs->is_complex});
            if (status != PSA_OK)
                return pairs->kpoints[side].count > 0
                           ? PSA_FAIL(status, "k-point %" PRId64 ": %s", k, psai_message())
                           : status;
        }
    }
    return check_apart(arrays, next - arrays);
}

int psai_check_arrays(const psa_plan *plan, const psa_pairs *pairs)
{
    struct named_rows few[4];
    if (!pairs_has_kpoints(pairs))
        return check_each(plan, pairs, few);
    struct named_rows *many = malloc(
        (size_t)(2 * (pairs_kpoint_count(pairs, PSA_LEFT) + pairs_kpoint_count(pairs, PSA_RIGHT))) *
        sizeof *many);
    const int status =
        many != NULL ? check_each(plan, pairs, many) : PSA_OUT_OF_HOST_MEMORY("the k-points");
    free(many);
    return status;
}

int psai_check_fit(const psa_green *green, const psa_pairs *pairs)
{
    PSA_REQUIRE(pairs->has_two_sets || !green->is_shifted,
                "green has a shift or an asymmetric spectrum, so pairs needs two sets of orbitals");
    PSA_REQUIRE(pairs->has_two_sets || pairs->set[PSA_RIGHT].gradients == 0,
                "pairs has right gradients but no right orbitals");
    PSA_REQUIRE(pairs->is_complex || !pairs->has_spinors,
                "pairs has spinors, so it must be complex");
    PSA_REQUIRE(!pairs->skips_off_mesh || green->has_cell,
                "pairs keeps to a mesh, but green is the host's own and has none");
    if (!psai_has_shifts(pairs))
        return PSA_OK;
    PSA_REQUIRE(pairs->is_complex, "pairs has a k-point other than 0, so it must be complex");
    PSA_REQUIRE(
        green->has_cell || green->supplier != NULL,
        "pairs has k-points, and green is the host's own, with no supplier for their shifts");
    PSA_REQUIRE(!green->has_cell || !green->is_shifted,
                "pairs has k-points, so green must have no shift of its own");
    for (int a = 0; a < 3; a++)
        for (int side = 0; side < 2 && !green->plan->periodic[a]; side++)
            for (int64_t k = 0; k < pairs->kpoints[side].count; k++)
                PSA_REQUIRE(fabs(pairs->kpoints[side].at[k].k[a]) <= SHIFT_LEEWAY / 2,
                            "k-point %" PRId64 " has k[%d] = %g, but that axis is free", k, a,
                            pairs->kpoints[side].at[k].k[a]);
    return PSA_OK;
}
