/* On a tiny grid a tile is less work than describing it is. So the pairs of many strips make one
 * job, a sweep, in which each strip is visited by all that act on it. Host and device code. */
#ifndef PSA_PLAN_SWEEP_INC_H
#define PSA_PLAN_SWEEP_INC_H

#define SWEEP_STRIP 4 /* orbitals at most */

struct sweep_strip {
    i64 orbitals, gradients; /* addresses; the second may be 0 */
    i64 stride[2];           /* of each, in doubles; a spinor's second component is half way */
    double occupation[SWEEP_STRIP];
    int count, side;
    int first_run, end_run; /* the route's own */
};

/* A meeting of two strips is a visit for each that gets gradients, so its pairs may be solved
 * twice. */
struct sweep_visit {
    int target, source;
    i64 green_offset;
    double factor; /* on the source's occupations */
    double energy; /* likewise on the target's, for the energy; negative where that is the right
                      strip */
};

/* The visits that one block takes. */
struct sweep_run {
    int target, first_visit, end_visit;
};

struct sweep_args {
    i64 base; /* the address of the array that the strips are found from */
    double factor, green_magnitude;
    int side, strip_count;
};

#endif
