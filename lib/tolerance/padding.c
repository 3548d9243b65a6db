/* Short padding, in three ways. A free axis needs only twice the reach of the densities along it,
 * and not twice its length. And at the wave number k along x the interaction dies as exp(-k r)
 * across x, so all but the lowest kx need less again along y and z. The highest need no transform
 * along those at all: there it is a contact. */
#include "tolerance/forecast.h"

#define MOST_SHORT 0.93    /* of a padded length, for a shorter one to be worth its own kernels */
#define MOST_NARROW 0.9    /* likewise, for the launches of a narrow plan */
#define LOW_WAVE (1.0 / 6) /* the greatest low kx, in radians for a point */

/* Densities have little at the far corners of their box. So with no profile the narrow lengths have
 * only these points for each unit of the aim's exponent. */
#define NARROW_POINTS 1.2

/* On the usual grids, the error of a contact from half of the highest kx on, and the rate at which
 * it falls with that share. */
#define CONTACT_ERROR 1.5e-4
#define CONTACT_RATE 11.0
#define CONTACT_AIM 0.7    /* of the limit */
#define LEAST_CONTACT 0.25 /* share: below it the error rises fast */

enum { CONTACT_BLOCK = 16 }; /* columns: the usual units divide it */

/* The decay is in radians for a point of the shape. */
static double forecast(const psa_plan *host, const struct profile *profile,
                       const struct reduction_shape *shape, int axis, int64_t length, double decay)
{
    return psai_forecast_padding(profile, axis,
                                 (double)(length * host->n[axis]) / (double)shape->n[axis],
                                 decay * (double)shape->n[0] / (double)host->n[0]);
}

/* The first fast length that meets the aim, or else the first from twice the axis on. */
static int64_t least_length(const psa_plan *host, const struct profile *profile,
                            const struct reduction_shape *shape, int axis, double decay, double aim)
{
    const int64_t n = shape->n[axis];
    if (profile->slices[axis] == 0)
        return decay > 0 ? fast_length(n + llround(-NARROW_POINTS * log(fmin(aim, 1e-2)))) : 2 * n;
    int64_t length = fast_length(n);
    while (length < 2 * n && !(forecast(host, profile, shape, axis, length, decay) <= aim))
        length = fast_length(length + 1);
    return length;
}

static int64_t padded_length(const psa_plan *host, const struct reduction_shape *shape, int axis)
{
    return shape->padded[axis] > 0 ? shape->padded[axis] : psai_whole_padding(host, shape->n, axis);
}

static double low_wave(const psa_plan *host, const struct reduction_shape *shape, int64_t low)
{
    return 2 * PSA_PI * (double)low / (double)padded_length(host, shape, 0);
}

int64_t psai_pad_short(const psa_plan *host, const struct profile *profile, double aim, int attempt,
                       bool may_narrow, struct reduction_shape *shape)
{
    for (int a = 0; a < 3; a++) {
        const int64_t length = least_length(host, profile, shape, a, 0, aim);
        shape->padded[a] =
            (double)length <= MOST_SHORT * (double)psai_whole_padding(host, shape->n, a) ? length
                                                                                         : 0;
    }
    const int64_t width = padded_length(host, shape, 0),
                  low = 2 + llround((double)(width << attempt) * LOW_WAVE / (2 * PSA_PI));
    for (int a = 1; a < 3 && may_narrow && 3 * low <= width; a++) {
        const int64_t length =
            least_length(host, profile, shape, a, low_wave(host, shape, low), aim);
        shape->narrow[a] =
            (double)length <= MOST_NARROW * (double)padded_length(host, shape, a) ? length : 0;
    }
    return low;
}

double psai_padding_risk(const psa_plan *host, const struct profile *profile,
                         const struct reduction *r)
{
    double risk = 0;
    for (int a = 0; a < 3 && profile->slices[a] > 0; a++) {
        if (r->shape.padded[a] > 0)
            risk = fmax(risk, forecast(host, profile, &r->shape, a, r->shape.padded[a], 0));
        if (r->shape.narrow[a] > 0)
            risk = fmax(risk, forecast(host, profile, &r->shape, a, r->shape.narrow[a],
                                       low_wave(host, &r->shape, r->low_columns)));
    }
    return risk;
}

/* Only whole blocks of columns are in contact. Ranks may differ in theirs, and must not in this.
 * After a miss it rounds up, since a second would leave nothing. */
int64_t psai_next_contact(int64_t width, int64_t tried, double error, double limit)
{
    const double highest = (double)width / 2, from = tried > 0 ? (double)tried / highest : 0.5,
                 excess = (tried > 0 ? error : CONTACT_ERROR) / (CONTACT_AIM * limit),
                 wanted = fmax(LEAST_CONTACT, from + log(excess) / CONTACT_RATE) * highest,
                 least = tried > 0 && !(error <= limit) ? wanted : 2;
    int64_t nearest = 0;
    double gap = highest - wanted;
    for (int64_t block = 1; block < width / CONTACT_BLOCK; block++) {
        const double lowest = (double)lowest_kx(width, CONTACT_BLOCK, block);
        if (lowest >= least && fabs(lowest - wanted) < gap) {
            nearest = (int64_t)lowest;
            gap = fabs(lowest - wanted);
        }
    }
    return nearest;
}
