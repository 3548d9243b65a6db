/* What decides a grid's error is its reach, the length of its shortest alias, so each rung has the
 * same spacing along every axis. */
#include "green/ladder.h"

#define LEAST_STEP 1.08      /* in points, from one grid to the next */
#define MOST_POINTS 0.7      /* of the host's, to pay for the way there and back */
#define LEAST_POINTS 0.01    /* likewise: a pair then costs next to nothing */
#define LEAST_SHEAR_GAIN 1.2 /* in points, for the same reach */

enum { LEAST_LENGTH = 4, SHORT_LENGTH = 16 }; /* up to the second, any length is one small DFT */

/* With `longest` points along the longest side. A shear has two cubes of points. */
static struct rung rung_for(const psa_green *green, double longest, bool is_sheared,
                            bool is_any_length)
{
    const psa_plan *host = green->plan;
    struct rung rung = {.is_sheared = is_sheared};
    double sides[3];
    for (int a = 0; a < 3; a++)
        sides[a] = green->has_cell ? green->cell.length[a] : (double)host->n[a];
    for (int a = 0; a < 3; a++) {
        const int64_t n = max64(
            LEAST_LENGTH,
            (int64_t)ceil(longest * sides[a] / fmax(sides[0], fmax(sides[1], sides[2])) - 1e-6));
        rung.n[a] =
            is_any_length ? n : min64(host->n[a], n <= SHORT_LENGTH ? n : next_smooth(n, 1));
    }
    rung.n[2] *= 1 + is_sheared;
    return rung;
}

/* The points for a reach of 1. */
static double cost_of_reach(const psa_green *green, bool is_sheared)
{
    const struct rung rung = rung_for(green, 1000, is_sheared, true);
    const struct folding folding = psai_folding(green, rung.n, is_sheared);
    double least = INFINITY;
    for (int k = 0; k < FOLDING_NEIGHBOURS; k++)
        least = fmin(least, folding.squares[k]);
    return (double)product3(rung.n) / pow(least, 1.5);
}

int psai_list_grids(const psa_green *green, struct rung ladder[MOST_RUNGS])
{
    const psa_plan *host = green->plan;
    const bool is_sheared =
        plan_is_periodic(host) && green->has_cell &&
        LEAST_SHEAR_GAIN * cost_of_reach(green, true) < cost_of_reach(green, false);
    const double all = (double)host->points;
    double last = LEAST_POINTS * all;
    int count = 0;
    for (int64_t longest = LEAST_LENGTH; count < MOST_RUNGS; longest += 1 + longest / 128) {
        const struct rung rung = rung_for(green, (double)longest, is_sheared, false);
        const double points = (double)product3(rung.n);
        if (points > MOST_POINTS * all)
            break;
        if (points >= LEAST_STEP * last) {
            ladder[count++] = rung;
            last = points;
        }
    }
    return count;
}

int64_t psai_whole_padding(const psa_plan *host, const int64_t n[3], int axis)
{
    const int64_t as_far = ceil_div(host->padded[axis] * n[axis], host->n[axis]);
    return host->periodic[axis] || n[axis] == host->n[axis]
               ? as_far
               : fast_length(min64(as_far, 2 * n[axis] - 1));
}
