/* The smaller grids that a tolerance may choose from, for all pairs or for the weak ones. */
#ifndef PSA_GREEN_LADDER_H
#define PSA_GREEN_LADDER_H

#include "green/green.h"

struct rung {
    int64_t n[3];
    bool is_sheared;
};

/* By rising size. It returns how many. */
enum { MOST_RUNGS = 96 };
int psai_list_grids(const psa_green *green, struct rung ladder[MOST_RUNGS]);

static inline int64_t fast_length(int64_t least)
{
    return next_smooth(least, least > 32 ? 4 : 2);
}

/* The padded length that reaches as far as the host's, on a grid of the lengths n. */
int64_t psai_whole_padding(const psa_plan *host, const int64_t n[3], int axis);

#endif
