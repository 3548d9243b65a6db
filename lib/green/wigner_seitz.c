/* The interaction cut off at the Wigner-Seitz cell of the k mesh's supercell, after Sundararaman
 * and Arias, Phys. Rev. B 87, 165122 (2013).
 *
 * A piece erfc(eta r) / r has died out before that cell's nearest face, and keeps its closed form.
 * What is left is smooth. It is sampled on the supercell's grid, at each point's nearest image, and
 * transformed. A free axis counts as periodic with its padded length, along which no two points of
 * the grid are nearer by an image: so the same serves slabs and wires. */
#include "green/wigner_seitz.h"

#include <stdlib.h>

#include "base/line_fft.h"

#define VANISHED 5.5 /* erfc of it is 1e-14 */
#define TIE 1e-10
#define MAX_TABLE 0x1p28

/* Shortens each vector by the others until none helps. A point's nearest image is then in one of
 * the cells next to its own. */
static void reduce(double basis[3][3])
{
    for (bool has_changed = true; has_changed;) {
        has_changed = false;
        for (int k = 0; k < 12; k++) {
            double *u = basis[k % 3], by[3];
            const double *v = basis[(k + 1) % 3], *w = basis[(k + 2) % 3];
            for (int c = 0; c < 3; c++)
                by[c] = k < 3 ? v[c] : k < 6 ? w[c] : k < 9 ? v[c] + w[c] : v[c] - w[c];
            const double times = dot3(u, by) / dot3(by, by);
            for (int c = 0; c < 3 && fabs(times) > 0.501; c++) {
                u[c] -= round(times) * by[c];
                has_changed = true;
            }
        }
    }
}

/* The square of the distance to a point's nearest image, and half its derivative by the recipe's
 * strain. On a face of the cell, that is the mean over the images that are equally near. */
struct image {
    double square, rate;
};

static struct image nearest_image(const struct cell *lattice, const struct green_recipe *r,
                                  double point[3])
{
    for (int a = 0; a < 3; a++) {
        const double cells = round(dot3(point, lattice->reciprocal[a]) / (2 * PSA_PI));
        for (int c = 0; c < 3; c++)
            point[c] -= cells * lattice->vector[a][c];
    }
    const double(*v)[3] = lattice->vector;
    double least = INFINITY, rates = 0, ties = 0;
    for (int image = 0; image < 27; image++) {
        const int i = image % 3 - 1, j = image / 3 % 3 - 1, k = image / 9 - 1;
        double at[3];
        for (int c = 0; c < 3; c++)
            at[c] = point[c] + i * v[0][c] + j * v[1][c] + k * v[2][c];
        const double square = dot3(at, at);
        if (square > least * (1 + TIE))
            continue;
        if (square < least * (1 - TIE))
            rates = ties = 0;
        least = fmin(least, square);
        rates += dot3(r->strained[0], at) * dot3(r->strained[1], at);
        ties++;
    }
    return (struct image){least, rates / ties};
}

/* erf(rate r) / r, or its derivative by r over r. */
static double erf_over(double rate, double square, bool is_slope)
{
    const double peak = 2 * rate / sqrt(PSA_PI),
                 value = square > 0 ? erf(rate * sqrt(square)) / sqrt(square) : peak;
    return !is_slope    ? value
           : square > 0 ? (peak * green_decay(rate * rate, square) - value) / square
                        : 0;
}

static double smooth_part(const struct green_recipe *r, double eta, struct image image)
{
    const bool is_slope = r->strain[0] >= 0;
    double value = r->alpha * erf_over(eta, image.square, is_slope);
    value += r->beta != 0 ? r->beta * erf_over(r->omega, image.square, is_slope) : 0;
    value += r->gamma != 0 ? r->gamma * (is_slope ? -2 * r->exponent : 1) *
                                 green_decay(r->exponent, image.square)
                           : 0;
    return is_slope ? value * image.rate : value;
}

/* Leaves the real parts at the start of values[z][y][x][2]. */
static int transform(const int64_t length[3], double *values)
{
    const int64_t plane = length[0] * length[1];
    PSA_TRY(psai_line_fft(length[2], plane, values));
    for (int64_t z = 0; z < length[2]; z++)
        PSA_TRY(psai_line_fft(length[1], length[0], values + 2 * z * plane));
    for (int64_t row = 0; row < length[1] * length[2]; row++)
        PSA_TRY(psai_line_fft(length[0], 1, values + 2 * row * length[0]));
    for (int64_t k = 0; k < product3(length); k++)
        values[k] = values[2 * k];
    return PSA_OK;
}

int psai_wigner_seitz_begin(const psa_plan *plan, struct green_recipe *recipe)
{
    if (recipe->screening != 0)
        return PSA_FAIL(PSA_ERROR_UNSUPPORTED, "g0=wigner-seitz takes no screening");
    double size = 1;
    for (int a = 0; a < 3; a++) {
        PSA_REQUIRE(plan->periodic[a] || recipe->mesh[a] == 1,
                    "option mesh_%c is %g, but that axis is free", "xyz"[a], recipe -> mesh[a]);
        recipe->table_length[a] = plan->padded[a] * (int64_t)recipe->mesh[a];
        size *= (double)recipe->table_length[a];
    }
    if (size > MAX_TABLE)
        return PSA_FAIL(PSA_ERROR_UNSUPPORTED,
                        "g0=wigner-seitz takes 2^28 points in the supercell, and this has %g",
                        size);
    return PSA_OK;
}

int psai_wigner_seitz(const psa_plan *plan, const struct cell *cell, struct green_recipe *recipe,
                      double **table)
{
    struct green_recipe *r = recipe;
    const int64_t *length = r->table_length;
    const double size = (double)product3(length);
    double step[3][3], basis[3][3];
    for (int a = 0; a < 3; a++) {
        r->periodic[a] = 1;
        for (int c = 0; c < 3; c++) {
            step[a][c] = cell->vector[a][c] / (double)plan->n[a];
            basis[a][c] = step[a][c] * (double)length[a];
            r->reciprocal[a][c] *= (double)plan->n[a] / (double)plan->padded[a];
        }
    }
    struct cell lattice;
    reduce(basis);
    PSA_TRY(psai_cell_init(&lattice, (const double *)basis, (bool[]){true, true, true}));
    const double eta =
        2 * VANISHED / fmin(lattice.length[0], fmin(lattice.length[1], lattice.length[2]));

    *table = calloc((size_t)size, COMPLEX_BYTES);
    if (*table == NULL)
        return PSA_OUT_OF_HOST_MEMORY("the table of g0=wigner-seitz");
    for (int64_t k = 0; k < product3(length); k++) {
        const int64_t at[3] = {k % length[0], k / length[0] % length[1], k / length[0] / length[1]};
        double point[3] = {0};
        for (int a = 0; a < 3; a++)
            for (int c = 0; c < 3; c++)
                point[c] += (double)at[a] * step[a][c];
        (*table)[2 * k] =
            lattice.volume / size * smooth_part(r, eta, nearest_image(&lattice, r, point));
    }
    r->beta = -r->alpha;
    r->omega = eta;
    r->gamma = r->tail = 0;
    r->at_zero = (r->strain[0] < 0 ? 1 : -r->volume_rate) * r->alpha * PSA_PI / (eta * eta);
    return transform(length, *table);
}
