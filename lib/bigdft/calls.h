/* The host's stage calls as data, so that they can be held back and run fused. */
#ifndef PSA_BIGDFT_CALLS_H
#define PSA_BIGDFT_CALLS_H

#include "solvers.h"

/* In the order of a pair, which ends with one POST or two. */
enum call_kind { PRE, PAD, SOLVE, UNPAD, FINALIZE, ACCUMULATE, POST };
enum { CALLS_IN_PAIR = POST + 2 };

/*  PRE         out = factor in other           PAD, UNPAD  out = in, between grid n and box b
 *  SOLVE       in place in out; factor is scal FINALIZE    *other = sum of out in; out = in + extra
 *  ACCUMULATE  *out += factor *in              POST        out += factor in other */
struct call {
    enum call_kind kind;
    int64_t count, n[3], b[3];
    psa_address out, in, other, extra;
    psa_address block; /* PRE: the array that `other` lies in; another one ends a run of pairs */
    double factor;
    struct solver *solver;
};

/* Runs the call now or later. */
void psab_submit(const struct call *call);

/* Runs all that was held back. */
void psab_flush(void);

/* Runs calls in order, each pad, solve and unpad as one step. */
void psab_run_calls(const struct call *calls, int count);

/* Whether three calls are the pad, solve and unpad of one grid. */
bool psab_is_whole_solve(const struct call *calls);

/* Adds the calls to the run of pairs if they are one whole pair; and runs that run. */
bool psab_take_pair(const struct call *calls, int count);
void psab_run_pairs(void);

#endif
