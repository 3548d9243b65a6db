/* How the fused route transforms along one axis. */
#ifndef PSA_ROUTES_FUSED_SPLITS_H
#define PSA_ROUTES_FUSED_SPLITS_H

#include "base/numbers.h"
#include "base/options.h"

enum { MAX_SIZE = 2048, LONGEST_OF_ANY_FACTORS = MAX_SIZE / 2 + 1 };

/* The names are those of kernels/transform.cl. */
struct axis_split {
    int n, length, first, middle, last;
    bool is_chirped;
    int registers;
};

static inline int64_t split_size(const struct axis_split *split)
{
    return (int64_t)split->first * split->middle * split->last;
}

static inline int largest_radix(const struct axis_split *split)
{
    return (int)max64(split->first, max64(split->middle, split->last));
}

/* "Unsupported" if the length is too long. */
int psai_split_axis(int axis, int64_t n, int64_t length, const struct settings *settings,
                    struct axis_split *split);

#endif
