/* On a tiny grid a tile is less work than describing it is. So the pairs of many strips make one
 * job, a sweep, in which each strip is visited by those that it meets. Host and device code. */
#ifndef PSA_PLAN_SWEEP_INC_H
#define PSA_PLAN_SWEEP_INC_H

#define SWEEP_STRIP 4 /* orbitals at most */

struct sweep_strip {
    i64 orbitals, gradients; /* addresses; the second may be 0 */
    i64 stride[2];           /* of each, in doubles; a spinor's second component is half way */
    double occupation[SWEEP_STRIP];
    int count, side;
    int first_run, end_run, first_echo, end_echo; /* the route's own */
};

/* A meeting of two strips: the left one is the target. What its pairs add to the source's gradients
 * is the visit's echo. */
struct sweep_visit {
    short target, source;
    int echo; /* -1 if there is none; the route numbers the rest */
    i64 green_offset;
    double factor[2]; /* on the occupations of each */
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
