#include "solver/pairs.h"

#include <stdlib.h>

#include "green/green.h"
#include "solver/solve.h"

static void clear_outcome(struct outcome *outcome)
{
    free(outcome->rotation[PSA_LEFT].values);
    free(outcome->rotation[PSA_RIGHT].values);
    *outcome = (struct outcome){.share = 1, .reason = "no exchange has run under a tolerance"};
}

int psa_pairs_create(psa_pairs **pairs)
{
    PSA_REQUIRE_POINTER(pairs);
    struct {
        psa_pairs pairs;
        struct outcome outcome;
    } *both = calloc(1, sizeof *both);
    *pairs = (psa_pairs *)both;
    if (both == NULL)
        return PSA_OUT_OF_HOST_MEMORY("a descriptor");
    both->pairs = (psa_pairs){.scale = 1, .list_count = -1, .outcome = &both->outcome};
    clear_outcome(&both->outcome);
    psai_handle_add(&(*pairs)->handle, HANDLE_PAIRS, NULL);
    return PSA_OK;
}

int psa_pairs_destroy(psa_pairs *pairs)
{
    if (pairs == NULL)
        return PSA_OK;
    PSA_TRY(psai_handle_check(pairs, HANDLE_PAIRS));
    psai_handle_remove(&pairs->handle);
    free(pairs->set[PSA_LEFT].occupations);
    free(pairs->set[PSA_RIGHT].occupations);
    psai_free_kpoints(pairs, PSA_LEFT);
    psai_free_kpoints(pairs, PSA_RIGHT);
    free(pairs->list);
    clear_outcome(pairs->outcome);
    free(pairs);
    return PSA_OK;
}

int psai_check_side(const psa_pairs *pairs, int64_t side, int64_t leading)
{
    PSA_TRY(psai_handle_check(pairs, HANDLE_PAIRS));
    PSA_REQUIRE(side == PSA_LEFT || side == PSA_RIGHT,
                "side is %" PRId64 ": it must be PSA_LEFT or PSA_RIGHT", side);
    PSA_REQUIRE(leading >= 0 && leading <= PSA_MAX_BYTES / COMPLEX_BYTES,
                "leading is %" PRId64 ": it must be 0 to 2^52", leading);
    return PSA_OK;
}

int psai_copy_occupations(int64_t count, const double *occupations, double **copy)
{
    PSA_REQUIRE(count >= 0 && count <= MAX_ORBITALS, "count is %" PRId64 ": it must be 0 to %d",
                count, MAX_ORBITALS);
    for (int64_t i = 0; occupations != NULL && i < count; i++)
        PSA_REQUIRE(isfinite(occupations[i]), "occupations[%" PRId64 "] is %g", i, occupations[i]);
    *copy = malloc((size_t)(count + 1) * sizeof **copy);
    if (*copy == NULL)
        return PSA_OUT_OF_HOST_MEMORY("the occupations");
    for (int64_t i = 0; i < count; i++)
        (*copy)[i] = occupations != NULL ? occupations[i] : 1;
    return PSA_OK;
}

int psa_pairs_set_orbitals(psa_pairs *pairs, int64_t side, int64_t count, psa_address orbitals,
                           int64_t leading, const double *occupations)
{
    PSA_TRY(psai_check_side(pairs, side, leading));
    double *copy = NULL;
    PSA_TRY(psai_copy_occupations(count, occupations, &copy));
    psai_free_kpoints(pairs, (int)side);
    struct orbital_set *set = &pairs->set[side];
    free(set->occupations);
    set->occupations = copy;
    set->count = count;
    set->orbitals = orbitals;
    set->orbital_leading = leading;
    pairs->has_two_sets |= side == PSA_RIGHT;
    return PSA_OK;
}

int psa_pairs_set_gradients(psa_pairs *pairs, int64_t side, psa_address gradients, int64_t leading)
{
    PSA_TRY(psai_check_side(pairs, side, leading));
    PSA_REQUIRE(gradients == 0 || pairs->kpoints[side].count == 0,
                "this side has k-points, which are added with their gradients");
    pairs->set[side].gradients = gradients;
    pairs->set[side].gradient_leading = leading;
    return PSA_OK;
}

int psa_pairs_set_scale(psa_pairs *pairs, double scale)
{
    PSA_TRY(psai_handle_check(pairs, HANDLE_PAIRS));
    PSA_REQUIRE(isfinite(scale), "scale is %g", scale);
    pairs->scale = scale;
    return PSA_OK;
}

static int check_switch(const psa_pairs *pairs, const char *name, int64_t value)
{
    PSA_TRY(psai_handle_check(pairs, HANDLE_PAIRS));
    PSA_REQUIRE(value == 0 || value == 1, "%s is %" PRId64 ": it must be 0 or 1", name, value);
    return PSA_OK;
}

int psa_pairs_set_complex(psa_pairs *pairs, int64_t is_complex)
{
    PSA_TRY(check_switch(pairs, "is_complex", is_complex));
    pairs->is_complex = is_complex;
    return PSA_OK;
}

int psa_pairs_set_spinors(psa_pairs *pairs, int64_t has_spinors)
{
    PSA_TRY(check_switch(pairs, "has_spinors", has_spinors));
    pairs->has_spinors = has_spinors;
    return PSA_OK;
}

int psa_pairs_set_mesh_only(psa_pairs *pairs, int64_t is_mesh_only)
{
    PSA_TRY(check_switch(pairs, "is_mesh_only", is_mesh_only));
    pairs->skips_off_mesh = is_mesh_only;
    return PSA_OK;
}

int psa_pairs_set_list(psa_pairs *pairs, int64_t count, const int64_t *left, const int64_t *right)
{
    PSA_TRY(psai_handle_check(pairs, HANDLE_PAIRS));
    PSA_REQUIRE(count >= -1 && count <= (int64_t)MAX_ORBITALS * MAX_ORBITALS,
                "count is %" PRId64 ": it must be -1 to 2^48", count);
    PSA_REQUIRE(count <= 0 || left != NULL, "left is NULL");
    PSA_REQUIRE(count <= 0 || right != NULL, "right is NULL");
    int64_t(*list)[2] = malloc((size_t)(count + 2) * sizeof *list);
    if (list == NULL)
        return PSA_OUT_OF_HOST_MEMORY("the list of pairs");
    for (int64_t p = 0; p < count; p++) {
        list[p][PSA_LEFT] = left[p];
        list[p][PSA_RIGHT] = right[p];
    }
    free(pairs->list);
    pairs->list = list;
    pairs->list_count = count;
    return PSA_OK;
}

int psa_pairs_set_device_energy(psa_pairs *pairs, psa_address total)
{
    PSA_TRY(psai_handle_check(pairs, HANDLE_PAIRS));
    pairs->device_energy = total;
    return PSA_OK;
}

int psa_pairs_set_host(psa_pairs *pairs, int64_t is_on_host, int64_t limit)
{
    PSA_TRY(check_switch(pairs, "is_on_host", is_on_host));
    PSA_REQUIRE(limit >= 0, "limit is %" PRId64 ": it must not be negative", limit);
    pairs->is_on_host = is_on_host;
    pairs->device_limit = limit;
    return PSA_OK;
}

int psa_pairs_set_progress(psa_pairs *pairs, psa_progress_fn *progress, void *data)
{
    PSA_TRY(psai_handle_check(pairs, HANDLE_PAIRS));
    pairs->progress = progress;
    pairs->progress_data = data;
    return PSA_OK;
}

int psa_pairs_set_tolerance(psa_pairs *pairs, double tolerance)
{
    PSA_TRY(psai_handle_check(pairs, HANDLE_PAIRS));
    PSA_REQUIRE(is_within(tolerance, 0, 1), "tolerance is %g: it must be 0 to 1", tolerance);
    pairs->tolerance = tolerance;
    pairs->has_tolerance = true;
    if (tolerance == 0)
        clear_outcome(pairs->outcome);
    return PSA_OK;
}

int psa_pairs_set_localised(psa_pairs *pairs, int64_t are_localised)
{
    PSA_TRY(check_switch(pairs, "are_localised", are_localised));
    pairs->are_localised = are_localised;
    return PSA_OK;
}

int psa_pairs_set_warm_start(psa_pairs *pairs, int64_t is_on)
{
    PSA_TRY(check_switch(pairs, "is_on", is_on));
    pairs->starts_warm = is_on;
    return PSA_OK;
}

int psa_pairs_get_report(const psa_pairs *pairs, double *error, double *share, char *text,
                         int64_t size)
{
    PSA_TRY(psai_handle_check(pairs, HANDLE_PAIRS));
    PSA_REQUIRE_POINTER(error);
    PSA_REQUIRE_POINTER(share);
    PSA_TRY(psai_return_text(pairs->outcome->reason, text, size));
    *error = pairs->outcome->error;
    *share = pairs->outcome->share;
    return PSA_OK;
}

int64_t psai_pair_count(const psa_pairs *pairs)
{
    const int64_t left = pairs_count(pairs, PSA_LEFT);
    return pairs->list_count >= 0 ? pairs->list_count
           : pairs->has_two_sets  ? left * pairs_count(pairs, PSA_RIGHT)
                                  : left * (left + 1) / 2;
}

bool psai_pairs_touch(const psa_pairs *pairs, const psa_plan *plan, psa_address start,
                      int64_t bytes)
{
    for (int k = 0; k < 4; k++) {
        const struct kpoint at = {.set = pairs->set[k / 2]};
        if (psai_rows_overlap(psai_kpoint_rows(plan, pairs, &at, k % 2),
                              packed_rows(start, 1, bytes / REAL_BYTES), false))
            return true;
    }
    return false;
}

int psai_check_orbitals(const psa_plan *plan, const psa_green *green, const psa_pairs *pairs)
{
    PSA_TRY(psai_handle_check(pairs, HANDLE_PAIRS));
    PSA_TRY(psai_check_solver(plan, green, pairs->is_complex));
    PSA_TRY(psai_check_fit(green, pairs));
    return psai_check_arrays(plan, pairs);
}

int psai_check_list(const psa_pairs *pairs, const int64_t counts[2])
{
    for (int64_t p = 0; p < pairs->list_count; p++) {
        for (int side = 0; side < 2; side++) {
            const int64_t index = pairs->list[p][side], count = counts[side];
            PSA_REQUIRE(index >= 0 && index < count,
                        "pair %" PRId64 " of the list names orbital %" PRId64
                        ", but there are %" PRId64 ", counted from 0",
                        p, index, count);
        }
    }
    return PSA_OK;
}

int psai_check_exchange(const psa_plan *plan, const psa_green *green, const psa_pairs *pairs)
{
    PSA_TRY(psai_check_orbitals(plan, green, pairs));
    if (pairs->device_energy != 0)
        PSA_TRY(psai_check_doubles(plan->context, "the device energy", pairs->device_energy, 1));
    return psai_check_list(
        pairs, (int64_t[]){pairs_count(pairs, PSA_LEFT), pairs_count(pairs, PSA_RIGHT)});
}
