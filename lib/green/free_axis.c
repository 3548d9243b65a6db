/* The convolution with a Gaussian along a free axis, exact for a density with no wave number above
 * pi / h. Its weight at a distance of m points is
 *     f(m) = (sqrt(pi) / t) (1 / pi) integral from 0 to pi of exp(-a s^2) cos(m s) ds,
 * with a = 1 / (2 t h)^2: the sampled Gaussian, less what lies beyond the grid's band. */
#include "green/free_axis.h"

#include <complex.h>
#include <math.h>
#include <stdbool.h>
#include <stdlib.h>

#include "base/numbers.h"
#include "base/status.h"
#include "green/quadrature.h"
#include "ops/line_fft.h"

#define RESOLVED 4.0 /* from this a up, exp(-a pi^2) is below rounding */

/* Up to NEAR points away the integral is taken by quadrature, and beyond by a series. */
enum { NEAR = 32, NODES = 80, SERIES_TERMS = 24 };

struct near_rule {
    double angle[NODES];
    double weighted_cosine[NEAR][NODES];
};

static void make_near_rule(struct near_rule *rule)
{
    double weights[NODES];
    psai_gauss_legendre(NODES, rule->angle, weights);
    for (int q = 0; q < NODES; q++) {
        rule->angle[q] *= PSA_PI;
        for (int m = 0; m < NEAR; m++)
            rule->weighted_cosine[m][q] = weights[q] * cos(m * rule->angle[q]);
    }
}

/* The integral from pi to infinity of exp(-a s^2) cos(m s), by parts, for m >= NEAR. */
static double beyond_band(double a, int64_t m)
{
    const double decay = 2 * a * PSA_PI, wave = (double)m;
    const double complex inverse = (decay + wave * I) / (decay * decay + wave * wave);
    double complex term = inverse;
    double sum = 0;
    for (int k = 0; k < SERIES_TERMS && fabs(creal(term)) + fabs(cimag(term)) > 1e-22 * a; k++) {
        sum += creal(term);
        term *= -2 * a * (2 * k + 1) * inverse * inverse;
    }
    return (m % 2 != 0 ? -sum : sum) * exp(-a * PSA_PI * PSA_PI);
}

/* Writes f(m) at m and -m of a line whose elements are `stride` apart. */
static void sample(const struct free_axis *axis, const struct near_rule *rule, double t,
                   double *line, int64_t stride)
{
    const double th = t * axis->spacing;
    const bool is_resolved = 4 * RESOLVED * th * th <= 1;
    const double a = is_resolved ? RESOLVED : 0.25 / (th * th);
    double integrand[NODES];
    for (int q = 0; q < NODES; q++)
        integrand[q] = exp(-a * rule->angle[q] * rule->angle[q]);

    for (int64_t m = 0; m < axis->n; m++) {
        const double x = th * (double)m;
        double value = x < 9 ? axis->spacing * exp(-x * x) : 0;
        if (!is_resolved && m >= NEAR) {
            value -= beyond_band(a, m) / (t * sqrt(PSA_PI));
        } else if (!is_resolved) {
            value = 0;
            for (int q = 0; q < NODES; q++)
                value += rule->weighted_cosine[m][q] * integrand[q];
            value *= sqrt(PSA_PI) / t;
        }
        line[m * stride] = line[(axis->padded - m) % axis->padded * stride] = value;
    }
}

/* Neighbouring terms, which are of one size, share a transform: each is real and even. */
int psai_free_axis_factors(const struct free_axis *axis, int64_t terms, const double *t,
                           double *factors)
{
    const int64_t length = axis->padded, width = ceil_div(terms, 2);
    double *lines = calloc((size_t)(width * length), COMPLEX_BYTES);
    if (lines == NULL)
        return PSA_OUT_OF_HOST_MEMORY("the tables of a Green's function");
    struct near_rule rule;
    make_near_rule(&rule);
    for (int64_t j = 0; j < terms; j++)
        sample(axis, &rule, t[j], lines + j, 2 * width);
    const int status = psai_line_fft(length, width, lines);
    for (int64_t j = 0; j < terms; j++)
        for (int64_t k = 0; k <= length / 2; k++)
            factors[j * (length / 2 + 1) + k] = lines[2 * width * k + j];
    free(lines);
    return status;
}
