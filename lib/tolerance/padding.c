/* Short padding, in two ways. A free axis needs only twice the reach of the densities along it, and
 * not twice its length. And at the wave number k along x the interaction dies as exp(-k r) across
 * x, so all but the lowest kx need less again along y and z. */
#include "tolerance/forecast.h"

#define MOST_SHORT 0.93    /* of a padded length, for a shorter one to be worth its own kernels */
#define MOST_NARROW 0.85   /* likewise, for the launches of a narrow plan */
#define LOW_WAVE (1.0 / 6) /* the greatest low kx, in radians for a point */

/* Densities have little at the far corners of their box, so even with no forecast a first attempt
 * has only these points for each unit of the aim's exponent. */
#define NARROW_POINTS 1.2

static int64_t fast_length(int64_t least)
{
    return next_smooth(least, least > 32 ? 4 : 2);
}

int64_t psai_whole_padding(const psa_plan *host, const struct reduction_shape *shape, int axis)
{
    const int64_t n = shape->n[axis];
    return host->periodic[axis] ? n
           : n == host->n[axis] ? host->padded[axis]
                                : fast_length(2 * n - 1);
}

/* The first fast length that meets the aim, or else the first from `most` on. */
static int64_t least_length(const psa_plan *host, const struct profile *profile, int axis,
                            int64_t n, int64_t most, double decay, double aim)
{
    const double spacing = (double)host->n[axis] / (double)n;
    int64_t length = fast_length(n);
    while (length < most &&
           !(psai_forecast_padding(profile, axis, spacing * (double)length, decay) <= aim))
        length = fast_length(length + 1);
    return length;
}

int64_t psai_pad_short(const psa_plan *host, const struct profile *profile, double aim, int attempt,
                       bool may_narrow, struct reduction_shape *shape)
{
    const double wave = LOW_WAVE * (1 << attempt);
    int64_t low = 0;
    for (int a = 0; a < 3; a++) {
        const int64_t n = shape->n[a], whole = psai_whole_padding(host, shape, a),
                      length = least_length(host, profile, a, n, whole, 0, aim);
        shape->padded[a] = (double)length <= MOST_SHORT * (double)whole ? length : 0;
        const int64_t padded = shape->padded[a] > 0 ? length : whole;
        if (a == 0) {
            low = 2 + llround((double)padded * wave / (2 * PSA_PI));
            may_narrow &= 3 * low <= padded;
            continue;
        }
        const int64_t narrow =
            least_length(host, profile, a, n, n + llround(-NARROW_POINTS * log(fmin(aim, 1e-2))),
                         wave * (double)shape->n[0] / (double)host->n[0], aim);
        shape->narrow[a] =
            may_narrow && (double)narrow <= MOST_NARROW * (double)padded ? narrow : 0;
    }
    return low;
}
