/* Stage calls as data, so that they can be held back and run fused.
 *
 * After psa_stage_defer, the calls from one psa_stage_pre to the next are read as a pair of
 * orbitals (defer.c). Pairs that use the same work arrays gather into a run, which becomes a few
 * exchanges when anything else is asked of the context (fuse.c). */
#ifndef PSA_STAGES_DEFER_H
#define PSA_STAGES_DEFER_H

#include "plan/plan.h"

/*  PRE       out = a x y              COMBINE   out = a x + b y        POST   out += a x y
 *  COPY      out = x                  SOLVE     out = the potential of x
 *  REDUCE    *out = the sum of x y */
enum stage { STAGE_PRE, STAGE_COPY, STAGE_SOLVE, STAGE_COMBINE, STAGE_REDUCE, STAGE_POST };

struct stage_call {
    enum stage stage;
    const char *name; /* in a profile */
    int64_t count;
    psa_address out, x, y;
    double a, b;
    const psa_green *green;
};

/* Each takes a call that has been checked. The first runs it now, and the second now or later. */
int psai_stage_run(psa_context *context, const struct stage_call *call);
int psai_stage_submit(psa_context *context, const struct stage_call *call);

/* With V the potential of orbital[0] orbital[1], and S the sum of that product times V, a pair does
 *     total += weight S,   gradient[0] += factor[0] V orbital[1],   and the same the other way. */
struct held_pair {
    psa_address orbital[2], gradient[2]; /* a gradient may be 0 */
    double weight, factor[2];
    int64_t first_call;
};

enum { MAX_WORK_ARRAYS = 8 };

/* What the pairs of a run have in common. It has no padding, and is compared by its bytes. */
struct pair_frame {
    const psa_green *green;
    psa_address total; /* 0 if they sum no energy */
    int64_t work_count;
    struct work_array {
        psa_address start;
        int64_t count;
    } work[MAX_WORK_ARRAYS]; /* which each pair overwrites before it reads them */
};

/* Runs as many of the pairs as it can, from the first, as one exchange: perhaps none. The work
 * arrays are left alone. Unless it `expects_all`, the cost goes with the number that it runs. */
int psai_fuse_pairs(const struct pair_frame *frame, const struct held_pair *pairs, int64_t count,
                    bool expects_all, int64_t *done);

#endif
