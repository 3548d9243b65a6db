#include "orbitals/blocks.h"

#include <stdlib.h>
#include <string.h>

#include "device/staging.h"
#include "orbitals/communicator.h"

struct rows psai_block_rows(const psa_plan *plan, const struct exchange *exchange,
                            const struct band_block *block, bool of_gradients)
{
    const int64_t width = block->has_waves || exchange->is_complex ? 2 : 1,
                  length = block->has_waves ? block->waves : plan->points,
                  leading = of_gradients ? block->gradient_leading : block->orbital_leading;
    return (struct rows){
        .start = of_gradients ? block->gradients : block->orbitals,
        .count = of_gradients && block->gradients == 0 ? 0 : block->count * components_of(exchange),
        .size = width * length,
        .stride = width * (leading != 0 ? leading : length),
        .is_on_host = exchange->is_on_host && psai_must_stream(plan->context)};
}

struct rows psai_projection_rows(const psa_plan *plan, const struct exchange *exchange,
                                 const struct band_block *block, bool of_gradients)
{
    const psa_address start = block->projections[of_gradients];
    struct rows rows =
        packed_rows(start, of_gradients && start == 0 ? 0 : block->count * components_of(exchange),
                    block->projectors << exchange->is_complex);
    rows.is_on_host = exchange->is_on_host && psai_must_stream(plan->context);
    return rows;
}

int64_t psai_pair_count(const struct exchange *exchange)
{
    const int64_t left = exchange->set[PSA_LEFT].count;
    return exchange->list_count >= 0 ? exchange->list_count
           : exchange->has_two_sets  ? left * exchange->set[PSA_RIGHT].count
                                     : left * (left + 1) / 2;
}

bool psai_has_kpoints(const struct exchange *exchange)
{
    for (int side = 0; side < 2; side++)
        EACH_BLOCK (block, &exchange->set[side])
            if (!block->is_plain)
                return true;
    return false;
}

bool psai_has_shifts(const struct exchange *exchange)
{
    for (int side = 0; side < 2; side++)
        EACH_BLOCK (block, &exchange->set[side])
            if (block->k[0] != 0 || block->k[1] != 0 || block->k[2] != 0)
                return true;
    return false;
}

/* Writes this rank's blocks of a set to `to`, unless that is NULL, and returns how many they are.
 */
static int64_t cut_by_spin(const psa_plan *plan, const struct exchange *own, int side,
                           const int64_t *spins, struct band_block *to)
{
    int64_t count = 0;
    EACH_BLOCK (block, &own->set[side]) {
        const int64_t *spin = spins != NULL ? spins + block->first : NULL;
        for (int64_t first = 0, end = 0; end < max64(1, block->count); first = end, count++) {
            end = spin != NULL ? first + 1 : max64(1, block->count);
            while (spin != NULL && end < block->count && spin[end] == spin[first])
                end++;
            if (to == NULL)
                continue;
            const int64_t row = first * components_of(own);
            to[count] = *block;
            to[count].count = min64(end, block->count) - first;
            to[count].spin = spin != NULL && block->count > 0 ? spin[first] : 0;
            to[count].rank = rank_in(own->communicator);
            to[count].orbitals = some_rows(psai_block_rows(plan, own, block, false), row, 0).start;
            if (block->gradients != 0)
                to[count].gradients =
                    some_rows(psai_block_rows(plan, own, block, true), row, 0).start;
            for (int k = 0; k < 2 && block->projections[k] != 0; k++)
                to[count].projections[k] =
                    some_rows(psai_projection_rows(plan, own, block, k), row, 0).start;
        }
    }
    return count;
}

/* `starts` has room for two numbers more than twice the ranks. The blocks and the occupations
 * share one allocation. */
static int gather_set(const psa_plan *plan, const struct exchange *own, int side,
                      const int64_t *spins, int64_t *starts, struct orbital_set *set)
{
    psa_communicator *communicator = own->communicator;
    const int64_t rank = rank_in(communicator), ranks = ranks_in(communicator);
    int64_t *block_starts = starts, *orbital_starts = starts + ranks + 1;
    PSA_TRY(
        psai_gather_starts(communicator, cut_by_spin(plan, own, side, spins, NULL), block_starts));
    PSA_TRY(psai_gather_starts(communicator, own->set[side].count, orbital_starts));
    *set = (struct orbital_set){.block_count = block_starts[ranks], .count = orbital_starts[ranks]};
    set->blocks = calloc(1, (size_t)set->block_count * sizeof *set->blocks +
                                (size_t)set->count * sizeof(double));
    if (set->blocks == NULL)
        return PSA_OUT_OF_HOST_MEMORY("the band blocks");
    double *occupations = (double *)(set->blocks + set->block_count);
    cut_by_spin(plan, own, side, spins, set->blocks + block_starts[rank]);
    EACH_BLOCK (block, &own->set[side])
        for (int64_t i = 0; i < block->count; i++)
            occupations[orbital_starts[rank] + block->first + i] = block->occupations[i];
    PSA_TRY(psai_agree(communicator, PSA_OK));
    PSA_TRY(psai_gather(communicator, set->blocks, sizeof *set->blocks, block_starts));
    PSA_TRY(psai_gather(communicator, occupations, sizeof *occupations, orbital_starts));
    int64_t first = 0;
    EACH_BLOCK (block, set) {
        block->first = first;
        block->occupations = occupations + first;
        block->miller = block->rank == rank ? block->miller : NULL;
        first += block->count;
    }
    return PSA_OK;
}

static int gather_sets(const psa_plan *plan, const struct exchange *own, const int64_t *spins,
                       int64_t *starts, struct exchange *all)
{
    PSA_TRY(psai_agree(own->communicator, PSA_OK));
    PSA_TRY(psai_gather_starts(own->communicator, own->has_two_sets, starts));
    all->has_two_sets = starts[ranks_in(own->communicator)] > 0;
    PSA_TRY(gather_set(plan, own, PSA_LEFT, spins, starts, &all->set[PSA_LEFT]));
    return gather_set(plan, own, PSA_RIGHT, spins != NULL ? spins + own->set->count : NULL, starts,
                      &all->set[PSA_RIGHT]);
}

int psai_gather_blocks(const psa_plan *plan, const struct exchange *own, const int64_t *spins,
                       struct exchange *all)
{
    *all = *own;
    memset(all->set, 0, sizeof all->set);
    int64_t *starts = calloc((size_t)(2 * ranks_in(own->communicator) + 2), sizeof *starts);
    const int status = starts != NULL ? gather_sets(plan, own, spins, starts, all)
                                      : PSA_OUT_OF_HOST_MEMORY("the band blocks");
    free(starts);
    return status;
}

void psai_free_gathered(struct exchange *all)
{
    free(all->set[PSA_LEFT].blocks);
    free(all->set[PSA_RIGHT].blocks);
}
