/* A list of pairs, for a loop that takes the orbitals in blocks. */
#ifndef PSA_SOLVER_BLOCK_LISTS_H
#define PSA_SOLVER_BLOCK_LISTS_H

#include "solver/pairs.h"

/* The number of the first orbital in the block that has orbital `index`. */
typedef int64_t block_start_fn(const void *blocks, int side, int64_t index);

struct block_lists {
    int64_t count; /* -1 for all pairs */
    struct listed {
        int64_t key, pair[2]; /* its two blocks as one number, and its places in them */
    } * sorted;
    int64_t (*list)[2];
};

int psai_block_lists_open(struct block_lists *lists, const psa_pairs *pairs,
                          block_start_fn *start_of, const void *blocks);
void psai_block_lists_close(struct block_lists *lists);

/* Gives `block` the list of the two blocks that start with these orbitals. */
void psai_block_list(const struct block_lists *lists, int64_t left, int64_t right,
                     psa_pairs *block);

#endif
