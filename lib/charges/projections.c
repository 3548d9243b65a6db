#include "charges/projections.h"

#include <stdlib.h>

#include "orbitals/communicator.h"

int psai_check_projections(const struct exchange *own)
{
    for (int side = 0; side <= own->has_two_sets; side++) {
        const char *name = side == PSA_LEFT ? "left" : "right";
        EACH_BLOCK (block, &own->set[side]) {
            const ptrdiff_t index = block - own->set[side].blocks;
            PSA_REQUIRE(own->atoms != NULL || block->projectors == 0,
                        "the %s orbitals have projections, but pairs has no atoms", name);
            PSA_REQUIRE(own->atoms == NULL || block->count == 0 ||
                            block->projectors == own->atoms->projectors,
                        "the atoms have %" PRId64
                        " projectors, but the %s orbitals of k-point %td have %" PRId64
                        " projections each",
                        own->atoms->projectors, name, index, block->projectors);
            PSA_REQUIRE(block->projections[1] == 0 || block->gradients != 0 || block->count == 0 ||
                            (block->has_waves && block->waves == 0),
                        "the %s projections of k-point %td have gradients, so its orbitals must "
                        "have them too",
                        name, index);
        }
    }
    return PSA_OK;
}

int psai_new_projections(const struct exchange *exchange, int64_t count, struct projections *table)
{
    const int64_t size = count * projections_each(exchange);
    table->values = calloc((size_t)(2 * size + 1), sizeof *table->values);
    if (table->values == NULL)
        return PSA_OUT_OF_HOST_MEMORY("the projections");
    table->gradients = table->values + size;
    return PSA_OK;
}

/* The first block with the same bands. */
static const struct band_block *whole_of(const struct orbital_set *set,
                                         const struct band_block *block)
{
    const struct band_block *first = block->is_slice ? set->blocks : block;
    while (first != block && !(first->is_slice && first->label == block->label))
        first++;
    return first;
}

/* The number of the block's first band among whole ones; with the end of the set, how many they
 * are. */
static int64_t first_whole_band(const struct orbital_set *set, const struct band_block *block)
{
    int64_t first = 0;
    for (const struct band_block *before = set->blocks; before < block; before++)
        first += whole_of(set, before) == before ? before->count : 0;
    return first;
}

/* A real table's numbers are spread out after the copy, or packed before it. */
static int move_block(psa_plan *plan, const struct exchange *all, const struct band_block *block,
                      bool of_gradients, double (*table)[2])
{
    const struct rows given = psai_projection_rows(plan, all, block, of_gradients);
    struct rows as_one = packed_rows(given.start, 1, given.count * given.size);
    as_one.is_on_host = given.is_on_host;
    double *packed = all->is_complex ? *table : malloc((size_t)(as_one.size + 1) * sizeof *packed);
    if (packed == NULL)
        return PSA_OUT_OF_HOST_MEMORY("the projections");
    for (int64_t k = 0; !all->is_complex && of_gradients && k < as_one.size; k++)
        packed[k] = table[k][0];
    const int status = of_gradients
                           ? psai_add_rows(plan, host_address(packed), true, as_one)
                           : psai_pack_rows(plan->context, as_one, host_address(packed), true);
    for (int64_t k = 0; !all->is_complex && !of_gradients && status == PSA_OK && k < as_one.size;
         k++)
        table[k][0] = packed[k];
    if (!all->is_complex)
        free(packed);
    return status;
}

/* Every slice gets the whole of the gradients. */
static int move_set(psa_plan *plan, const struct exchange *all, int side, bool of_gradients)
{
    const struct orbital_set *set = &all->set[side];
    const struct projections *table = &all->projections[side];
    double *values = *(of_gradients ? table->gradients : table->values);
    const int64_t doubles = 2 * (table->gradients - table->values);
    if (of_gradients)
        PSA_TRY(psai_sum_over_ranks(all->communicator, values, doubles));
    EACH_BLOCK (block, set) {
        if (block->rank != rank_in(all->communicator) || block->count == 0)
            continue;
        const struct band_block *whole = whole_of(set, block);
        PSA_REQUIRE(block->count == whole->count,
                    "the slices with the label %" PRId64 " differ in their count", block->label);
        if (of_gradients || block == whole)
            PSA_TRY(move_block(plan, all, block, of_gradients,
                               (double(*)[2])values +
                                   first_whole_band(set, whole) * projections_each(all)));
    }
    return of_gradients ? PSA_OK : psai_sum_over_ranks(all->communicator, values, doubles);
}

int psai_gather_projections(psa_plan *plan, struct exchange *all)
{
    for (int side = 0; side <= all->has_two_sets && all->atoms != NULL; side++) {
        const struct orbital_set *set = &all->set[side];
        PSA_TRY(psai_new_projections(all, first_whole_band(set, set->blocks + set->block_count),
                                     &all->projections[side]));
        PSA_TRY(move_set(plan, all, side, false));
    }
    return PSA_OK;
}

int psai_scatter_projections(psa_plan *plan, const struct exchange *all)
{
    for (int side = 0; side <= all->has_two_sets && all->atoms != NULL; side++) {
        bool is_wanted = false;
        EACH_BLOCK (block, &all->set[side])
            is_wanted |= block->projections[1] != 0;
        PSA_TRY(is_wanted ? move_set(plan, all, side, true) : PSA_OK);
    }
    return PSA_OK;
}
