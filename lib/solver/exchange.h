#ifndef PSA_SOLVER_EXCHANGE_H
#define PSA_SOLVER_EXCHANGE_H

#include "solver/pairs.h"

/* psa_exchange, unchecked. It leaves E / (-s dV) in the first of the context's scalars. */
int psai_exchange(psa_plan *plan, const psa_green *green, const psa_pairs *pairs, double *energy);

/* An exchange that is under way. */
struct loop {
    psa_plan *plan;
    const psa_green *green;
    const psa_pairs *pairs; /* all of them, or the block that is running */
    struct tile_shape shape;
    int64_t queued, total; /* pairs */
    struct {
        void *mark;
        int64_t queued;
    } in_flight[2]; /* the last tiles, for the host's progress function */
};

/* Queues the tiles of loop->pairs, whose arrays are on the device. */
int psai_loop_run(struct loop *loop);

/* The same for arrays in host memory. */
int psai_loop_stream(struct loop *loop);

#endif
