/* Whether an exchange's arrays, k-points and list suit a plan and a Green's function. */
#include <stdlib.h>

#include "green/green.h"
#include "green/recipe.h"
#include "orbitals/blocks.h"
#include "orbitals/waves.h"

/* A block's orbitals or gradients, and where it ends. */
struct named_rows {
    struct rows rows;
    psa_address end;
    int side;
    bool is_written, is_projected;
};

static const char *name_of(const struct named_rows *array)
{
    static const char *const names[2][4] = {
        {"the left orbitals", "the left gradients", "the left projections",
         "the left projections' gradients"},
        {"the right orbitals", "the right gradients", "the right projections",
         "the right projections' gradients"}};
    return names[array->side][2 * array->is_projected + array->is_written];
}

static int check_array(const psa_plan *plan, const struct exchange *own,
                       const struct band_block *block, struct named_rows *array)
{
    array->rows = (array->is_projected ? psai_projection_rows : psai_block_rows)(plan, own, block,
                                                                                 array->is_written);
    array->rows.is_on_host = own->is_on_host;
    const struct rows rows = array->rows;
    PSA_REQUIRE(
        rows.stride >= rows.size,
        "the leading dimension of %s is %" PRId64 ", but %s has %" PRId64 " %s", name_of(array),
        array->is_written ? block->gradient_leading : block->orbital_leading,
        block->has_waves ? "the k-point" : "the grid",
        block->has_waves ? block->waves : plan->points, block->has_waves ? "waves" : "points");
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

static int check_each(const psa_plan *plan, const struct exchange *own, struct named_rows *arrays)
{
    struct named_rows *next = arrays;
    for (int side = 0; side <= own->has_two_sets; side++) {
        EACH_BLOCK (block, &own->set[side]) {
            int status = PSA_OK;
            for (int k = 0; status == PSA_OK && k < (block->projectors > 0 ? 4 : 2); k++) {
                *next =
                    (struct named_rows){.side = side, .is_written = k % 2, .is_projected = k / 2};
                status = check_array(plan, own, block, next++);
            }
            if (status == PSA_OK && block->has_waves)
                status = psai_check_waves(plan, &(struct waves){block->waves, block->miller,
                                                                .is_half = !own->is_complex});
            if (status != PSA_OK)
                return block->is_plain ? status
                                       : PSA_FAIL(status, "k-point %td: %s",
                                                  block - own->set[side].blocks, psai_message());
        }
    }
    return check_apart(arrays, next - arrays);
}

int psai_check_arrays(const psa_plan *plan, const struct exchange *own)
{
    struct named_rows *arrays =
        malloc((size_t)(4 * (own->set[PSA_LEFT].block_count + own->set[PSA_RIGHT].block_count)) *
               sizeof *arrays);
    const int status =
        arrays != NULL ? check_each(plan, own, arrays) : PSA_OUT_OF_HOST_MEMORY("the band blocks");
    free(arrays);
    return status;
}

int psai_check_spheres(const psa_plan *plan, const struct exchange *own)
{
    for (int side = 0; side < 2; side++) {
        EACH_BLOCK (block, &own->set[side]) {
            const struct waves waves = {block->waves, block->miller, .is_half = !own->is_complex};
            const int status = block->count > 0 ? psai_check_waves(plan, &waves) : PSA_OK;
            if (status != PSA_OK)
                return PSA_FAIL(status, "the k-point (%.6g, %.6g, %.6g)%s: %s", block->k[0],
                                block->k[1], block->k[2],
                                own->is_unfolded ? ", which symmetry gives" : "", psai_message());
        }
    }
    return PSA_OK;
}

int psai_check_fit(const psa_green *green, const struct exchange *exchange)
{
    PSA_REQUIRE(exchange->has_two_sets || !green->is_shifted,
                "green has a shift or an asymmetric spectrum, so pairs needs two sets of orbitals");
    EACH_BLOCK (block, &exchange->set[PSA_RIGHT])
        PSA_REQUIRE(exchange->has_two_sets || block->gradients == 0,
                    "pairs has right gradients but no right orbitals");
    PSA_REQUIRE(!exchange->skips_off_mesh || green->has_cell,
                "pairs keeps to a mesh, but green is the host's own and has none");
    if (!psai_has_shifts(exchange))
        return PSA_OK;
    PSA_REQUIRE(exchange->is_complex, "pairs has a k-point other than 0, so it must be complex");
    PSA_REQUIRE(
        green->has_cell || green->supplier != NULL,
        "pairs has k-points, and green is the host's own, with no supplier for their shifts");
    PSA_REQUIRE(!green->has_cell || !green->is_shifted,
                "pairs has k-points, so green must have no shift of its own");
    for (int a = 0; a < 3; a++)
        for (int side = 0; side < 2 && !green->plan->periodic[a]; side++)
            EACH_BLOCK (block, &exchange->set[side])
                PSA_REQUIRE(fabs(block->k[a]) <= SHIFT_LEEWAY / 2,
                            "k-point %td has k[%d] = %g, but that axis is free",
                            block - exchange->set[side].blocks, a, block->k[a]);
    return PSA_OK;
}

int psai_check_list(const struct exchange *exchange)
{
    for (int64_t p = 0; p < exchange->list_count; p++) {
        for (int side = 0; side < 2; side++) {
            const int64_t index = exchange->list[p][side], count = side_of(exchange, side)->count;
            PSA_REQUIRE(index >= 0 && index < count,
                        "pair %" PRId64 " of the list names orbital %" PRId64
                        ", but there are %" PRId64 ", counted from 0",
                        p, index, count);
        }
    }
    return PSA_OK;
}
