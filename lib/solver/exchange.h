#ifndef PSA_SOLVER_EXCHANGE_H
#define PSA_SOLVER_EXCHANGE_H

#include "solver/pairs.h"

/* The exact loop, unchecked. It leaves E / (-s dV) in the first of the context's scalars. */
int psai_exchange(psa_plan *plan, const psa_green *green, const psa_pairs *pairs, double *energy);

/* Its last step, from that scalar. */
int psai_hand_over_energy(psa_context *context, const psa_green *green, const psa_pairs *pairs,
                          double *energy);

/* An exchange that is under way. */
struct loop {
    psa_plan *plan;
    const psa_green *green;
    const psa_pairs *pairs;            /* all of them, or the block that is running */
    const struct stored_green *stored; /* the function's values, or those at many shifts */
    int64_t green_offset;              /* of the running block's, in them */
    int64_t block_start[2];            /* the numbers of its first orbitals, over all */
    int64_t magnitude_start[2];        /* of each side, among the plan's */
    bool *is_measured;                 /* likewise; NULL unless tiles run in single precision */
    struct tile_shape shape;
    int waiting; /* tiles, for the rest of their batch */
    struct tile *tiles;
    struct gradients *gradients;
    int64_t queued, total; /* pairs */
    struct {
        void *mark;
        int64_t queued;
    } in_flight[2]; /* the last tiles, for the host's progress function */
};

/* Sets the shape. psai_end_tiles follows the last tile. */
int psai_loop_begin(struct loop *loop, bool wants_batches);

/* Queues the tiles that are waiting. */
int psai_loop_flush(struct loop *loop);

/* Goes through the tiles of loop->pairs, whose arrays are grids on the device. */
int psai_loop_run(struct loop *loop);

/* The same for arrays in host memory. */
int psai_loop_stream(struct loop *loop);

/* The whole loop, from its beginning, for a descriptor with k-points. */
int psai_loop_mesh(struct loop *loop);

/* That there is a stress; and psa_exchange_stress for a descriptor that was checked. */
int psai_check_stress(const psa_plan *plan, const psa_green *green);
int psai_exchange_stress(psa_plan *plan, const psa_green *green, const psa_pairs *pairs,
                         double *stress);

#endif
