#include "solver/pairs.h"

#include <stdlib.h>

#include "green/green.h"
#include "solver/solve.h"

enum { MAX_ORBITALS = 1 << 24 };

static const char *const orbital_names[] = {"the left orbitals", "the right orbitals"};
static const char *const gradient_names[] = {"the left gradients", "the right gradients"};

int psa_pairs_create(psa_pairs **pairs)
{
    PSA_REQUIRE_POINTER(pairs);
    *pairs = malloc(sizeof **pairs);
    if (*pairs == NULL)
        return PSA_OUT_OF_HOST_MEMORY("a descriptor");
    **pairs = (psa_pairs){.scale = 1, .list_count = -1};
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
    free(pairs->list);
    free(pairs);
    return PSA_OK;
}

static int check_side(const psa_pairs *pairs, int64_t side, int64_t leading)
{
    PSA_TRY(psai_handle_check(pairs, HANDLE_PAIRS));
    PSA_REQUIRE(side == PSA_LEFT || side == PSA_RIGHT,
                "side is %" PRId64 ": it must be PSA_LEFT or PSA_RIGHT", side);
    PSA_REQUIRE(leading >= 0 && leading <= PSA_MAX_BYTES / COMPLEX_BYTES,
                "leading is %" PRId64 ": it must be 0 to 2^52", leading);
    return PSA_OK;
}

int psa_pairs_set_orbitals(psa_pairs *pairs, int64_t side, int64_t count, psa_address orbitals,
                           int64_t leading, const double *occupations)
{
    PSA_TRY(check_side(pairs, side, leading));
    PSA_REQUIRE(count >= 0 && count <= MAX_ORBITALS, "count is %" PRId64 ": it must be 0 to %d",
                count, MAX_ORBITALS);
    for (int64_t i = 0; occupations != NULL && i < count; i++)
        PSA_REQUIRE(isfinite(occupations[i]), "occupations[%" PRId64 "] is %g", i, occupations[i]);
    double *copy = malloc((size_t)(count + 1) * sizeof *copy);
    if (copy == NULL)
        return PSA_OUT_OF_HOST_MEMORY("the occupations");
    for (int64_t i = 0; i < count; i++)
        copy[i] = occupations != NULL ? occupations[i] : 1;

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
    PSA_TRY(check_side(pairs, side, leading));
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

int psa_pairs_set_complex(psa_pairs *pairs, int64_t is_complex)
{
    PSA_TRY(psai_handle_check(pairs, HANDLE_PAIRS));
    PSA_REQUIRE(is_complex == 0 || is_complex == 1, "is_complex is %" PRId64 ": it must be 0 or 1",
                is_complex);
    pairs->is_complex = is_complex;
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
    PSA_TRY(psai_handle_check(pairs, HANDLE_PAIRS));
    PSA_REQUIRE(is_on_host == 0 || is_on_host == 1, "is_on_host is %" PRId64 ": it must be 0 or 1",
                is_on_host);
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

/* `count` grids of `size` bytes, `stride` bytes apart. */
struct grids {
    const char *name;
    psa_address start;
    int64_t count, size, stride;
};

static int describe_grids(const psa_plan *plan, const psa_pairs *pairs, int64_t leading,
                          struct grids *grids)
{
    PSA_REQUIRE(leading == 0 || leading >= plan->points,
                "the leading dimension of %s is %" PRId64 ", but the grid has %" PRId64 " points",
                grids->name, leading, plan->points);
    grids->size = pairs_stride(pairs, plan, 0) * REAL_BYTES;
    grids->stride = pairs_stride(pairs, plan, leading) * REAL_BYTES;
    if (grids->count == 0)
        return PSA_OK;
    PSA_REQUIRE(grids->count <= PSA_MAX_BYTES / grids->stride, "%s span more than 2^56 bytes",
                grids->name);
    const int64_t span = (grids->count - 1) * grids->stride + grids->size;
    PSA_REQUIRE(grids->start % REAL_BYTES == 0 && grids->start < INT64_MAX - span,
                "%s are at 0x%" PRIx64 ", which is no address of doubles", grids->name,
                (uint64_t)grids->start);
    return (pairs->is_on_host ? psai_check_host : psai_check_bytes)(plan->context, grids->name,
                                                                    grids->start, span);
}

/* Grid by grid, since a host may interleave orbitals and gradients. If `may_coincide`, a grid of
 * one may be a whole grid of the other. */
static bool grids_overlap(const struct grids *a, const struct grids *b, bool may_coincide)
{
    for (int64_t i = 0, j = 0; i < a->count && j < b->count;) {
        const psa_address in_a = a->start + i * a->stride, in_b = b->start + j * b->stride;
        if (ranges_overlap(in_a, a->size, in_b, b->size) && !(may_coincide && in_a == in_b))
            return true;
        if (in_a < in_b)
            i++;
        else
            j++;
    }
    return false;
}

int psai_check_arrays(const psa_plan *plan, const psa_pairs *pairs)
{
    struct grids orbitals[2], gradients[2];
    for (int side = 0; side < 2; side++) {
        const struct orbital_set *set = &pairs->set[side];
        orbitals[side] = (struct grids){orbital_names[side], set->orbitals, .count = set->count};
        gradients[side] = (struct grids){gradient_names[side], set->gradients,
                                         .count = set->gradients != 0 ? set->count : 0};
        PSA_TRY(describe_grids(plan, pairs, set->orbital_leading, &orbitals[side]));
        PSA_TRY(describe_grids(plan, pairs, set->gradient_leading, &gradients[side]));
    }
    for (int g = 0; g < 2; g++)
        for (int o = 0; o < 2; o++)
            PSA_REQUIRE(!grids_overlap(&gradients[g], &orbitals[o], false), "%s overlap %s",
                        gradient_names[g], orbital_names[o]);
    PSA_REQUIRE(!grids_overlap(&gradients[0], &gradients[1], true), "%s partly overlap %s",
                gradient_names[0], gradient_names[1]);
    return PSA_OK;
}

bool psai_pairs_touch(const psa_pairs *pairs, const psa_plan *plan, psa_address start,
                      int64_t bytes)
{
    const struct grids range = {.start = start, .count = 1, .size = bytes};
    const int64_t size = pairs_stride(pairs, plan, 0) * REAL_BYTES;
    for (const struct orbital_set *set = pairs->set; set < pairs->set + 2; set++) {
        const struct grids orbitals = {NULL, set->orbitals, set->count, size,
                                       pairs_stride(pairs, plan, set->orbital_leading) *
                                           REAL_BYTES};
        const struct grids gradients = {
            NULL, set->gradients, set->gradients != 0 ? set->count : 0, size,
            pairs_stride(pairs, plan, set->gradient_leading) * REAL_BYTES};
        if (grids_overlap(&orbitals, &range, false) || grids_overlap(&gradients, &range, false))
            return true;
    }
    return false;
}

int psai_check_orbitals(const psa_plan *plan, const psa_green *green, const psa_pairs *pairs)
{
    PSA_TRY(psai_handle_check(pairs, HANDLE_PAIRS));
    PSA_TRY(psai_check_solver(plan, green, pairs->is_complex));
    PSA_REQUIRE(pairs->has_two_sets || !green->is_shifted,
                "green has a shift, so pairs needs two sets of orbitals");
    PSA_REQUIRE(pairs->has_two_sets || pairs->set[PSA_RIGHT].gradients == 0,
                "pairs has right gradients but no right orbitals");
    return psai_check_arrays(plan, pairs);
}

int psai_check_exchange(const psa_plan *plan, const psa_green *green, const psa_pairs *pairs)
{
    PSA_TRY(psai_check_orbitals(plan, green, pairs));
    if (pairs->device_energy != 0)
        PSA_TRY(psai_check_doubles(plan->context, "the device energy", pairs->device_energy, 1));
    for (int64_t p = 0; p < pairs->list_count; p++) {
        for (int side = 0; side < 2; side++) {
            const int64_t index = pairs->list[p][side], count = pairs_side(pairs, side)->count;
            PSA_REQUIRE(index >= 0 && index < count,
                        "pair %" PRId64 " of the list names orbital %" PRId64
                        ", but there are %" PRId64 ", counted from 0",
                        p, index, count);
        }
    }
    return PSA_OK;
}
