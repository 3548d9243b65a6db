/* The radial functions of boxes.h, by least squares. Each is a sum of r^l times even Legendre
 * polynomials, which end at the radius. */
#include <stdlib.h>

#include "charges/boxes.h"
#include "green/quadrature.h"

enum { TERMS = 20, NODES = 96, WANTED = 64, UNWANTED = 128, EQUATIONS = WANTED + UNWANTED };

#define DAMPING 1e-9 /* of the terms, which leave some waves free to grow */

struct fit {
    double radius, nodes[NODES], weights[NODES];
    double wave_numbers[EQUATIONS], importance[EQUATIONS];
    double columns[TERMS][EQUATIONS + TERMS],
        triangle[TERMS][TERMS]; /* their transforms, as Q and R */
};

static double spherical_bessel(int l, double x)
{
    double value = 1, term = 1;
    if (x < l + 1) {
        for (int k = 1; k < 24; k++)
            value += term *= -0.5 * x * x / (k * (2 * (l + k) + 1));
        for (int k = 1; k <= l; k++)
            value *= x / (2 * k + 1);
        return value;
    }
    value = sin(x) / x;
    term = cos(x) / x;
    for (int k = 0; k < l; k++) {
        const double next = (2 * k + 1) / x * value - term;
        term = value;
        value = next;
    }
    return value;
}

/* At x times the radius. They fall to 0 smoothly, or their transforms would have long tails. */
static void terms_at(int l, double x, double terms[TERMS])
{
    const double square = 2 * x * x - 1;
    terms[0] = pow(x, l) * (1 - x * x) * (1 - x * x);
    terms[1] = square * terms[0];
    for (int k = 2; k < TERMS; k++)
        terms[k] = ((2 * k - 1) * square * terms[k - 1] - (k - 1) * terms[k - 2]) / k;
}

static double dot(const double *a, const double *b)
{
    double sum = 0;
    for (int e = 0; e < EQUATIONS + TERMS; e++)
        sum += a[e] * b[e];
    return sum;
}

/* Takes from `vector` its parts along the first columns, twice over for accuracy. */
static void orthogonalise(const struct fit *f, int count, double *vector, double *parts)
{
    for (int k = 0; k < 2 * count; k++) {
        const double part = dot(f->columns[k % count], vector);
        parts[k % count] = (k < count ? 0 : parts[k % count]) + part;
        for (int e = 0; e < EQUATIONS + TERMS; e++)
            vector[e] -= part * f->columns[k % count][e];
    }
}

static void factorise(struct fit *f, int l)
{
    for (int k = 0; k < TERMS * (EQUATIONS + TERMS); k++)
        f->columns[k % TERMS][k / TERMS] =
            k / TERMS == EQUATIONS + k % TERMS ? DAMPING * pow(f->radius, 3) : 0;
    for (int i = 0; i < NODES; i++) {
        const double r = f->radius * f->nodes[i];
        double terms[TERMS];
        terms_at(l, f->nodes[i], terms);
        for (int e = 0; e < EQUATIONS; e++) {
            const double factor = 4 * PSA_PI * r * r * f->radius * f->weights[i] *
                                  f->importance[e] * spherical_bessel(l, f->wave_numbers[e] * r);
            for (int k = 0; k < TERMS; k++)
                f->columns[k][e] += factor * terms[k];
        }
    }
    for (int k = 0; k < TERMS; k++) {
        orthogonalise(f, k, f->columns[k], f->triangle[k]);
        f->triangle[k][k] = sqrt(dot(f->columns[k], f->columns[k]));
        for (int e = 0; e < EQUATIONS + TERMS; e++)
            f->columns[k][e] /= f->triangle[k][k];
    }
}

/* Returns the squares of the miss and of the size. */
static void fit_shape(const struct fit *f, const struct species *s, int64_t shape,
                      double factors[TERMS], double squares[2])
{
    double miss[EQUATIONS + TERMS] = {0};
    for (int e = 0; e < WANTED; e++) {
        const struct stencil stencil = psai_stencil(s, f->wave_numbers[e]);
        miss[e] = f->importance[e] * interpolate(s, shape, &stencil, false);
    }
    squares[1] += dot(miss, miss);
    orthogonalise(f, TERMS, miss, factors);
    squares[0] += dot(miss, miss);
    for (int k = TERMS - 1; k >= 0; k--) {
        for (int j = k + 1; j < TERMS; j++)
            factors[k] -= f->triangle[j][k] * factors[j];
        factors[k] /= f->triangle[k][k];
    }
}

/* The Coulomb energy weighs all wave numbers alike. The aliases are twice as many as those that
 * count, and farther ones are left to the terms' smoothness. */
int psai_fit_shapes(const struct species *s, double reach, double radius, int64_t count,
                    double *functions, double *error)
{
    struct fit *f = malloc(sizeof *f);
    double squares[2] = {0, 0};
    if (f == NULL)
        return PSA_OUT_OF_HOST_MEMORY("the charges' boxes");
    f->radius = radius;
    psai_gauss_legendre(NODES, f->nodes, f->weights);
    for (int e = 0; e < EQUATIONS; e++) {
        f->wave_numbers[e] =
            reach * (e < WANTED ? e / (WANTED - 1.0)
                                : BOX_OVERSAMPLING - 1 + 3.0 * (e - WANTED) / UNWANTED);
        f->importance[e] = e < WANTED ? 1 : 4;
    }
    for (int l = 0, factorised = -1; l <= MAX_DEGREE; l++) {
        for (int64_t shape = 0; shape < s->shapes; shape++) {
            double factors[TERMS], terms[TERMS];
            if (s->shape_degrees[shape] != l)
                continue;
            if (factorised != l)
                factorise(f, factorised = l);
            fit_shape(f, s, shape, factors, squares);
            for (int64_t i = 0; i < count; i++) {
                terms_at(l, (double)i / (double)(count - 1), terms);
                functions[shape * count + i] = 0;
                for (int k = 0; k < TERMS; k++)
                    functions[shape * count + i] += factors[k] * terms[k];
            }
        }
    }
    free(f);
    *error = squares[1] > 0 ? sqrt(squares[0] / squares[1]) : 0;
    return PSA_OK;
}
