#include "api/pairs.h"

#include <stdlib.h>
#include <string.h>

#include "charges/projections.h"
#include "poisson/solve.h"

static void clear_outcome(struct outcome *outcome)
{
    *outcome = (struct outcome){.share = 1, .reason = "no exchange has run under a tolerance"};
}

static void free_blocks(const struct orbital_set *set)
{
    EACH_BLOCK (block, set) {
        free(block->occupations);
        free(block->miller);
    }
}

int psa_pairs_create(psa_pairs **pairs)
{
    PSA_REQUIRE_POINTER(pairs);
    *pairs = NULL;
    psa_pairs *made = malloc(sizeof *made);
    if (made == NULL)
        return PSA_OUT_OF_HOST_MEMORY("a descriptor");
    *made = (psa_pairs){.exchange = {.scale = 1, .list_count = -1},
                        .request = {.tolerance = -1, .outcome = &made->outcome}};
    for (int side = 0; side < 2; side++) {
        made->first[side].is_plain = true;
        made->exchange.set[side] = set_of_block(&made->first[side]);
    }
    clear_outcome(&made->outcome);
    psai_handle_add(&made->handle, HANDLE_PAIRS, NULL);
    *pairs = made;
    return PSA_OK;
}

int psa_pairs_destroy(psa_pairs *pairs)
{
    if (pairs == NULL)
        return PSA_OK;
    PSA_TRY(psai_handle_check(pairs, HANDLE_PAIRS));
    psai_handle_remove(&pairs->handle);
    for (int side = 0; side < 2; side++) {
        free_blocks(&pairs->exchange.set[side]);
        if (pairs->exchange.set[side].blocks != &pairs->first[side])
            free(pairs->exchange.set[side].blocks);
    }
    free(pairs->exchange.list);
    free(pairs->symmetry);
    psai_free_charges(pairs);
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

static int copy_occupations(struct band_block *block, const double *occupations)
{
    const int64_t count = block->count;
    PSA_REQUIRE(count >= 0 && count <= MAX_ORBITALS, "count is %" PRId64 ": it must be 0 to %d",
                count, MAX_ORBITALS);
    for (int64_t i = 0; occupations != NULL && i < count; i++)
        PSA_REQUIRE(isfinite(occupations[i]), "occupations[%" PRId64 "] is %g", i, occupations[i]);
    block->occupations = malloc((size_t)(count + 1) * sizeof *occupations);
    if (block->occupations == NULL)
        return PSA_OUT_OF_HOST_MEMORY("the occupations");
    for (int64_t i = 0; i < count; i++)
        block->occupations[i] = block->weight * (occupations != NULL ? occupations[i] : 1);
    return PSA_OK;
}

int psa_pairs_set_orbitals(psa_pairs *pairs, int64_t side, int64_t count, psa_address orbitals,
                           int64_t leading, const double *occupations)
{
    PSA_TRY(psai_check_side(pairs, side, leading));
    struct orbital_set *set = &pairs->exchange.set[side];
    struct band_block made = {.count = count,
                              .weight = count > 0,
                              .is_plain = true,
                              .orbitals = orbitals,
                              .orbital_leading = leading};
    if (set->blocks->is_plain) {
        made.gradients = set->blocks->gradients;
        made.gradient_leading = set->blocks->gradient_leading;
    }
    PSA_TRY(copy_occupations(&made, occupations));
    free_blocks(set);
    set->blocks[0] = made;
    *set = set_of_block(set->blocks);
    pairs->exchange.has_two_sets |= side == PSA_RIGHT;
    return PSA_OK;
}

int psa_pairs_set_gradients(psa_pairs *pairs, int64_t side, psa_address gradients, int64_t leading)
{
    PSA_TRY(psai_check_side(pairs, side, leading));
    struct band_block *block = pairs->exchange.set[side].blocks;
    PSA_REQUIRE(gradients == 0 || block->is_plain,
                "this side has k-points, which are added with their gradients");
    if (block->is_plain) {
        block->gradients = gradients;
        block->gradient_leading = leading;
    }
    return PSA_OK;
}

/* Gives `made` its own copies, and the set room for it. */
static int prepare_block(struct orbital_set *set, const struct band_block *first,
                         struct band_block *made, const int64_t *miller, const double *occupations)
{
    if ((set->block_count & (set->block_count - 1)) == 0) { /* full, at a power of 2 */
        const bool is_first = set->blocks == first;
        void *larger = realloc(is_first ? NULL : set->blocks,
                               (size_t)(2 * set->block_count) * sizeof *set->blocks);
        if (larger == NULL)
            return PSA_OUT_OF_HOST_MEMORY("the k-points");
        set->blocks = is_first ? memcpy(larger, first, sizeof *first) : larger;
    }
    if (made->has_waves) {
        made->miller = malloc((size_t)(3 * made->waves + 1) * sizeof *miller);
        if (made->miller == NULL)
            return PSA_OUT_OF_HOST_MEMORY("the Miller indices");
        memcpy(made->miller, miller, (size_t)(3 * made->waves) * sizeof *miller);
    }
    return copy_occupations(made, occupations);
}

/* `made` comes with its count, its weight, its form and its arrays. */
static int add_block(psa_pairs *pairs, int64_t side, const double *k, struct band_block made,
                     const int64_t *miller, const double *occupations)
{
    PSA_TRY(psai_check_side(pairs, side, made.orbital_leading));
    PSA_REQUIRE_POINTER(k);
    struct orbital_set *set = &pairs->exchange.set[side];
    for (int a = 0; a < 3; a++) {
        PSA_REQUIRE(is_within(k[a], -1e5, 1e5), "k[%d] is %g: it must be from -1e5 to 1e5", a,
                    k[a]);
        made.k[a] = k[a];
    }
    PSA_REQUIRE(is_within(made.weight, 0, 1e100), "weight is %g: it must be from 0 to 1e100",
                made.weight);
    PSA_REQUIRE(!set->blocks->is_plain || (set->count == 0 && set->blocks->gradients == 0),
                "this side has plain orbitals or gradients: set them to 0 first");
    PSA_REQUIRE(made.count <= MAX_ORBITALS - set->count,
                "count is %" PRId64 ": a side takes %d orbitals in all", made.count, MAX_ORBITALS);
    const int status = prepare_block(set, &pairs->first[side], &made, miller, occupations);
    if (status != PSA_OK) {
        free(made.miller);
        return status;
    }
    if (set->blocks->is_plain) {
        free_blocks(set);
        set->block_count = 0;
    }
    made.first = set->count;
    made.gradient_leading = made.orbital_leading;
    set->blocks[set->block_count++] = made;
    set->count += made.count;
    pairs->exchange.has_two_sets |= side == PSA_RIGHT;
    return PSA_OK;
}

int psa_pairs_add_kpoint(psa_pairs *pairs, int64_t side, const double *k, double weight,
                         int64_t count, psa_address orbitals, psa_address gradients,
                         int64_t leading, const double *occupations)
{
    const struct band_block made = {.count = count,
                                    .weight = weight,
                                    .orbitals = orbitals,
                                    .gradients = gradients,
                                    .orbital_leading = leading};
    return add_block(pairs, side, k, made, NULL, occupations);
}

static int add_waves(psa_pairs *pairs, int64_t side, const double *k, struct band_block made,
                     const int64_t *miller, const double *occupations)
{
    PSA_REQUIRE(made.waves >= 0 && made.waves <= INT32_MAX,
                "waves is %" PRId64 ": it must be 0 to 2^31 - 1", made.waves);
    PSA_REQUIRE_POINTER(miller);
    made.has_waves = true;
    return add_block(pairs, side, k, made, miller, occupations);
}

int psa_pairs_add_waves(psa_pairs *pairs, int64_t side, const double *k, double weight,
                        int64_t waves, const int64_t *miller, int64_t count,
                        psa_address coefficients, psa_address gradients, int64_t leading,
                        const double *occupations)
{
    const struct band_block made = {.count = count,
                                    .weight = weight,
                                    .waves = waves,
                                    .orbitals = coefficients,
                                    .gradients = gradients,
                                    .orbital_leading = leading};
    return add_waves(pairs, side, k, made, miller, occupations);
}

int psa_pairs_add_slice(psa_pairs *pairs, int64_t side, int64_t label, const double *k,
                        double weight, int64_t waves, const int64_t *miller, int64_t count,
                        psa_address coefficients, psa_address gradients, int64_t leading,
                        const double *occupations)
{
    const struct band_block made = {.count = count,
                                    .weight = weight,
                                    .is_slice = true,
                                    .label = label,
                                    .waves = waves,
                                    .orbitals = coefficients,
                                    .gradients = gradients,
                                    .orbital_leading = leading};
    return add_waves(pairs, side, k, made, miller, occupations);
}

int psa_pairs_set_scale(psa_pairs *pairs, double scale)
{
    PSA_TRY(psai_handle_check(pairs, HANDLE_PAIRS));
    PSA_REQUIRE(isfinite(scale), "scale is %g", scale);
    pairs->exchange.scale = scale;
    return PSA_OK;
}

int psai_check_switch(const psa_pairs *pairs, const char *name, int64_t value)
{
    PSA_TRY(psai_handle_check(pairs, HANDLE_PAIRS));
    PSA_REQUIRE(value == 0 || value == 1, "%s is %" PRId64 ": it must be 0 or 1", name, value);
    return PSA_OK;
}

int psa_pairs_set_complex(psa_pairs *pairs, int64_t is_complex)
{
    PSA_TRY(psai_check_switch(pairs, "is_complex", is_complex));
    pairs->exchange.is_complex = is_complex;
    return PSA_OK;
}

int psa_pairs_set_spinors(psa_pairs *pairs, int64_t has_spinors)
{
    PSA_TRY(psai_check_switch(pairs, "has_spinors", has_spinors));
    pairs->exchange.has_spinors = has_spinors;
    return PSA_OK;
}

int psa_pairs_set_mesh_only(psa_pairs *pairs, int64_t is_mesh_only)
{
    PSA_TRY(psai_check_switch(pairs, "is_mesh_only", is_mesh_only));
    pairs->exchange.skips_off_mesh = is_mesh_only;
    return PSA_OK;
}

int psa_pairs_set_stress(psa_pairs *pairs, int64_t is_wanted)
{
    PSA_TRY(psai_check_switch(pairs, "is_wanted", is_wanted));
    pairs->stress = (struct kept_stress){.is_wanted = is_wanted};
    return PSA_OK;
}

int psa_pairs_get_stress(const psa_pairs *pairs, double *stress)
{
    PSA_TRY(psai_handle_check(pairs, HANDLE_PAIRS));
    PSA_REQUIRE_POINTER(stress);
    PSA_REQUIRE(
        pairs->stress.is_known,
        "pairs has no stress: that needs psa_pairs_set_stress, and then an exchange that succeeds");
    memcpy(stress, pairs->stress.tensor, sizeof pairs->stress.tensor);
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
    free(pairs->exchange.list);
    pairs->exchange.list = list;
    pairs->exchange.list_count = count;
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
    PSA_TRY(psai_check_switch(pairs, "is_on_host", is_on_host));
    PSA_REQUIRE(limit >= 0, "limit is %" PRId64 ": it must not be negative", limit);
    pairs->exchange.is_on_host = is_on_host;
    pairs->exchange.device_limit = limit;
    return PSA_OK;
}

int psa_pairs_set_progress(psa_pairs *pairs, psa_progress_fn *progress, void *data)
{
    PSA_TRY(psai_handle_check(pairs, HANDLE_PAIRS));
    pairs->exchange.progress = progress;
    pairs->exchange.progress_data = data;
    return PSA_OK;
}

int psa_pairs_set_tolerance(psa_pairs *pairs, double tolerance)
{
    PSA_TRY(psai_handle_check(pairs, HANDLE_PAIRS));
    PSA_REQUIRE(is_within(tolerance, 0, 1), "tolerance is %g: it must be 0 to 1", tolerance);
    pairs->request.tolerance = tolerance;
    if (tolerance == 0)
        clear_outcome(&pairs->outcome);
    return PSA_OK;
}

int psa_pairs_set_localised(psa_pairs *pairs, int64_t are_localised)
{
    PSA_TRY(psai_check_switch(pairs, "are_localised", are_localised));
    pairs->request.are_localised = are_localised;
    return PSA_OK;
}

int psa_pairs_set_warm_start(psa_pairs *pairs, int64_t is_on)
{
    PSA_TRY(psai_check_switch(pairs, "is_on", is_on));
    pairs->request.starts_warm = is_on;
    return PSA_OK;
}

int psa_pairs_get_report(const psa_pairs *pairs, double *error, double *share, char *text,
                         int64_t size)
{
    PSA_TRY(psai_handle_check(pairs, HANDLE_PAIRS));
    PSA_REQUIRE_POINTER(error);
    PSA_REQUIRE_POINTER(share);
    PSA_TRY(psai_return_text(pairs->outcome.reason, text, size));
    *error = pairs->outcome.error;
    *share = pairs->outcome.share;
    return PSA_OK;
}

int psa_pairs_get_choice(const psa_pairs *pairs, char *text, int64_t size)
{
    PSA_TRY(psai_handle_check(pairs, HANDLE_PAIRS));
    return psai_return_text(pairs->outcome.choice, text, size);
}

int psai_check_pairs(const psa_plan *plan, const psa_green *green, const psa_pairs *pairs)
{
    PSA_TRY(psai_handle_check(pairs, HANDLE_PAIRS));
    PSA_TRY(psai_check_solver(plan, green, pairs->exchange.is_complex));
    PSA_REQUIRE(pairs->exchange.is_complex || !pairs->exchange.has_spinors,
                "pairs has spinors, so it must be complex");
    if (pairs->exchange.atoms != NULL)
        PSA_TRY(psai_place_atoms(pairs->atoms, green));
    PSA_TRY(psai_check_projections(&pairs->exchange));
    return psai_check_arrays(plan, &pairs->exchange);
}
