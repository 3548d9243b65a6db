/* Both terms are what a sum over the mesh lacks of an integral,
 *
 *     volume integral of v(Q) exp(-alpha Q^2) d^3Q / (2 pi)^3 - sum over Q != 0 of the same,
 *
 * the probe charge's in the limit of small alpha. Each piece of v goes by itself. */
#include "green/probe.h"

#define REACH 6.5 /* exp(-REACH^2) is below rounding */

/* weight exp(-rate Q^2), times 4 pi / (Q^2 + mu^2) if it has a pole */
struct piece {
    const struct green_recipe *recipe;
    double weight, rate, mu;
    bool has_pole;
};

/* A constant enters the energy over the volume. */
static double as_constant(const struct green_recipe *r, double value)
{
    return r->strain[0] < 0 ? value : -r->volume_rate * value;
}

static double summand(const void *data, const double q[3])
{
    const struct piece *p = data;
    const struct green_recipe *r = p->recipe;
    const double q2 = dot3(q, q), pole = p->has_pole ? 1 / (q2 + p->mu * p->mu) : 0;
    const double value = exp(-p->rate * q2) * (p->has_pole ? 4 * PSA_PI * pole : 1);
    return as_constant(r, value) +
           2 * value * (p->rate + pole) * dot3(r->strained[0], q) * dot3(r->strained[1], q);
}

static double integral(const struct piece *p)
{
    if (!p->has_pole)
        return pow(4 * PSA_PI * p->rate, -1.5);
    const double x = p->mu * sqrt(p->rate), bare = 1 / sqrt(PSA_PI * p->rate);
    if (x < 20)
        return bare - p->mu * exp(x * x) * erfc(x);
    const double y = 0.5 / (x * x); /* erfc's asymptotic series */
    return bare * y * (1 - 3 * y * (1 - 5 * y * (1 - 7 * y * (1 - 9 * y * (1 - 11 * y)))));
}

static int add_shortfall(const struct cell *cell, struct piece p, double *term)
{
    if (p.weight == 0)
        return PSA_OK;
    const double radius = REACH / sqrt(p.rate);
    double all = 0, coarse = 0;
    PSA_TRY(psai_add_lattice_sum(&p, cell->reciprocal, cell->vector, radius, summand, &all));
    if (p.recipe->extrapolates) {
        struct cell half = *cell;
        for (int k = 0; k < 9; k++) {
            half.vector[k / 3][k % 3] /= 2;
            half.reciprocal[k / 3][k % 3] *= 2;
        }
        const struct cell *coarser = &half;
        PSA_TRY(psai_add_lattice_sum(&p, coarser->reciprocal, coarser->vector, radius, summand,
                                     &coarse));
        all = 8 * (all - coarse) / 7;
    }
    *term += p.weight * ((p.recipe->strain[0] < 0 ? cell->volume * integral(&p) : 0) - all);
    return PSA_OK;
}

static struct piece yukawa_piece(const struct green_recipe *r, double weight, double alpha)
{
    return (struct piece){r, weight, alpha, r->screening, true};
}

static struct piece erf_piece(const struct green_recipe *r, double alpha)
{
    return (struct piece){r, r->beta, r->beta != 0 ? alpha + 0.25 / (r->omega * r->omega) : 0, 0,
                          true};
}

static struct piece gaussian_piece(const struct green_recipe *r, double alpha)
{
    if (r->gamma == 0)
        return (struct piece){.weight = 0};
    return (struct piece){r, r->gamma * pow(PSA_PI / r->exponent, 1.5), alpha + 0.25 / r->exponent,
                          0, false};
}

int psai_gygi_term(const struct cell *cell, const struct green_recipe *recipe, double alpha,
                   double *term)
{
    const struct green_recipe *r = recipe;
    *term = r->extrapolates ? 0 : as_constant(r, 4 * PSA_PI * alpha * r->tail);
    PSA_TRY(add_shortfall(cell, yukawa_piece(r, r->alpha, alpha), term));
    PSA_TRY(add_shortfall(cell, erf_piece(r, alpha), term));
    return add_shortfall(cell, gaussian_piece(r, alpha), term);
}

/* A charge of width `narrow` is a point to its images, so no smaller rate need be summed. To them,
 * a narrower erf is 1/r, a narrower Gaussian is 0, and Yukawa's is only scaled. */
int psai_whole_probe_term(const struct cell *cell, const struct green_recipe *recipe, double *term)
{
    const struct green_recipe *r = recipe;
    double narrow = INFINITY;
    for (int a = 0; a < 3; a++)
        narrow = fmin(narrow, PSA_PI * PSA_PI /
                                  (REACH * REACH * dot3(cell->reciprocal[a], cell->reciprocal[a])));
    const double mu2 = r->screening * r->screening;
    struct piece of_erf = erf_piece(r, 0), of_gaussian = gaussian_piece(r, 0);
    double constant = 4 * PSA_PI * r->alpha * (mu2 > 0 ? -expm1(-narrow * mu2) / mu2 : narrow);
    if (of_erf.rate < narrow) {
        constant += 4 * PSA_PI * r->beta * (narrow - of_erf.rate);
        of_erf.rate = narrow;
    }
    if (of_gaussian.rate < narrow) {
        constant += of_gaussian.weight;
        of_gaussian.weight = 0;
    }
    *term = as_constant(r, constant);
    PSA_TRY(
        add_shortfall(cell, yukawa_piece(r, r->alpha * green_decay(narrow, mu2), narrow), term));
    PSA_TRY(add_shortfall(cell, of_erf, term));
    return add_shortfall(cell, of_gaussian, term);
}
