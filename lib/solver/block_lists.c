#include "solver/block_lists.h"

#include <stdlib.h>

static int compare_keys(const void *left, const void *right)
{
    const struct listed *a = left, *b = right;
    return (a->key > b->key) - (a->key < b->key);
}

int psai_block_lists_open(struct block_lists *lists, const psa_pairs *pairs,
                          block_start_fn *start_of, const void *blocks)
{
    *lists = (struct block_lists){.count = pairs->list_count};
    if (lists->count <= 0)
        return PSA_OK;
    lists->sorted = calloc((size_t)lists->count, sizeof *lists->sorted);
    lists->list = malloc((size_t)lists->count * sizeof *lists->list);
    if (lists->sorted == NULL || lists->list == NULL)
        return PSA_OUT_OF_HOST_MEMORY("the list of pairs");
    for (int64_t p = 0; p < lists->count; p++) {
        const bool swap = !pairs->has_two_sets && pairs->list[p][0] > pairs->list[p][1];
        for (int s = 0; s < 2; s++) {
            const int64_t index = pairs->list[p][swap ? 1 - s : s],
                          start = start_of(blocks, pairs->has_two_sets ? s : PSA_LEFT, index);
            lists->sorted[p].key = lists->sorted[p].key * MAX_ORBITALS + start;
            lists->sorted[p].pair[s] = index - start;
        }
    }
    qsort(lists->sorted, (size_t)lists->count, sizeof *lists->sorted, compare_keys);
    return PSA_OK;
}

void psai_block_lists_close(struct block_lists *lists)
{
    free(lists->sorted);
    free(lists->list);
}

void psai_block_list(const struct block_lists *lists, int64_t left, int64_t right, psa_pairs *block)
{
    block->list = lists->list;
    block->list_count = min64(0, lists->count);
    if (lists->count <= 0)
        return;
    const struct listed wanted = {.key = left * MAX_ORBITALS + right},
                        *end = lists->sorted + lists->count;
    const struct listed *at =
        bsearch(&wanted, lists->sorted, (size_t)lists->count, sizeof wanted, compare_keys);
    while (at != NULL && at > lists->sorted && at[-1].key == wanted.key)
        at--;
    for (; at != NULL && at < end && at->key == wanted.key; at++, block->list_count++)
        for (int s = 0; s < 2; s++)
            block->list[block->list_count][s] = at->pair[s];
}
