/* The interaction cut off at the Wigner-Seitz cell of the k mesh's supercell, after Sundararaman
 * and Arias, Phys. Rev. B 87, 165122 (2013).
 *
 * A piece erfc(eta r) / r has died out before that cell's nearest face, and keeps its closed form.
 * What is left is smooth. It is sampled on the supercell's grid or a finer one, at each point's
 * nearest image, and transformed. A free axis counts as periodic with its padded length, along
 * which no two points of the grid are nearer by an image: so the same serves slabs and wires. A
 * shift that lies beside the mesh gives each sample a phase. */
#include "green/wigner_seitz.h"

#include <stdlib.h>
#include <string.h>

#include "ops/line_fft.h"

#define VANISHED 5.5 /* erfc of it is 1e-14 */
#define TIE 2e-5     /* squares of distances this close are equal in a cell of six digits */
#define SAMPLING 0.5 /* the widest spacing times eta: 22 points across the shortest side */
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

/* The square of the distance to a point's nearest image, and that image's factor: the phase of the
 * wave `offset`, times half the square's derivative if the recipe has a strain. On a face of the
 * cell, the factor is the mean over the images that are equally near. */
struct image {
    double square, factor[2];
};

static struct image nearest_image(const struct cell *lattice, const struct green_recipe *r,
                                  const double offset[3], double point[3])
{
    for (int a = 0; a < 3; a++) {
        const double cells = round(dot3(point, lattice->reciprocal[a]) / (2 * PSA_PI));
        for (int c = 0; c < 3; c++)
            point[c] -= cells * lattice->vector[a][c];
    }
    const double(*v)[3] = lattice->vector;
    double at[27][3], least = INFINITY, sum[2] = {0, 0}, ties = 0;
    for (int image = 0; image < 27; image++) {
        const int i = image % 3 - 1, j = image / 3 % 3 - 1, k = image / 9 - 1;
        for (int c = 0; c < 3; c++)
            at[image][c] = point[c] + i * v[0][c] + j * v[1][c] + k * v[2][c];
        const double square = dot3(at[image], at[image]);
        least = square < least ? square : least;
    }
    for (int image = 0; image < 27; image++) {
        const double *x = at[image];
        if (dot3(x, x) > least * (1 + TIE))
            continue;
        const double rate =
            r->strain[0] < 0 ? 1 : dot3(r->strained[0], x) * dot3(r->strained[1], x);
        sum[0] += rate * cos(dot3(offset, x));
        sum[1] -= rate * sin(dot3(offset, x));
        ties++;
    }
    return (struct image){least, {sum[0] / ties, sum[1] / ties}};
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

static double smooth_part(const struct green_recipe *r, double eta, double square)
{
    const bool is_slope = r->strain[0] >= 0;
    double value = r->alpha * erf_over(eta, square, is_slope);
    value += r->beta != 0 ? r->beta * erf_over(r->omega, square, is_slope) : 0;
    value += r->gamma != 0
                 ? r->gamma * (is_slope ? -2 * r->exponent : 1) * green_decay(r->exponent, square)
                 : 0;
    return value;
}

static void transpose(int64_t rows, int64_t columns, const double *from, double *to)
{
    for (int64_t k = 0; k < rows * columns; k++)
        memcpy(to + 2 * (k % columns * rows + k / columns), from + 2 * k, COMPLEX_BYTES);
}

static int transform_planes(const int64_t length[3], double *values, double *turned)
{
    for (double *plane = values; plane < values + 2 * product3(length);
         plane += 2 * length[0] * length[1]) {
        PSA_TRY(psai_line_fft(length[1], length[0], plane));
        transpose(length[1], length[0], plane, turned);
        PSA_TRY(psai_line_fft(length[0], length[1], turned));
        transpose(length[0], length[1], turned, plane);
    }
    return PSA_OK;
}

/* Leaves the real parts at the start of values[z][y][x][2]. */
static int transform(const int64_t length[3], double *values)
{
    PSA_TRY(psai_line_fft(length[2], length[0] * length[1], values));
    double *turned = malloc((size_t)(length[0] * length[1] * COMPLEX_BYTES));
    const int status = turned != NULL ? transform_planes(length, values, turned)
                                      : PSA_OUT_OF_HOST_MEMORY("the table of g0=wigner-seitz");
    free(turned);
    for (int64_t k = 0; k < product3(length); k++)
        values[k] = values[2 * k];
    return status;
}

/* The supercell's vectors, its reduced lattice, and the eta that fits into that. */
struct supercell {
    double vector[3][3], eta;
    struct cell lattice;
};

static int make_supercell(const psa_plan *plan, const struct cell *cell,
                          const struct green_recipe *r, struct supercell *super)
{
    double basis[3][3];
    for (int a = 0; a < 3; a++)
        for (int c = 0; c < 3; c++)
            basis[a][c] = super->vector[a][c] =
                cell->vector[a][c] * r->mesh[a] * (double)plan->padded[a] / (double)plan->n[a];
    reduce(basis);
    PSA_TRY(psai_cell_init(&super->lattice, (const double *)basis));
    const double *length = super->lattice.length;
    super->eta = 2 * VANISHED / fmin(length[0], fmin(length[1], length[2]));
    return PSA_OK;
}

int psai_wigner_seitz_begin(const psa_plan *plan, const struct cell *cell,
                            struct green_recipe *recipe)
{
    const struct green_recipe *r = recipe;
    if (r->screening != 0)
        return PSA_FAIL(
            PSA_ERROR_UNSUPPORTED,
            "g0=wigner-seitz takes no screening. It is what corrects a k mesh by default in a slab "
            "or a wire, or for points off the mesh; g0=neutral has no correction");
    struct supercell super;
    PSA_TRY(make_supercell(plan, cell, r, &super));
    const double sharpest =
        fmax(super.eta, fmax(r->beta != 0 ? r->omega : 0, r->gamma != 0 ? sqrt(r->exponent) : 0));
    double length[3], size = 1;
    for (int a = 0; a < 3; a++) {
        const double grids = (double)plan->padded[a] * r->mesh[a],
                     needed = sqrt(dot3(super.vector[a], super.vector[a])) * sharpest / SAMPLING;
        length[a] = grids >= needed ? grids : 8 * ceil(needed / 8);
        size *= length[a];
    }
    if (size > MAX_TABLE)
        return PSA_FAIL(PSA_ERROR_UNSUPPORTED,
                        "g0=wigner-seitz takes 2^28 points in the supercell, and this needs %g",
                        size);
    for (int a = 0; a < 3; a++)
        recipe->table_length[a] = (int64_t)length[a];
    return PSA_OK;
}

int psai_wigner_seitz(const psa_plan *plan, const struct cell *cell, struct green_recipe *recipe,
                      double **table)
{
    struct green_recipe *r = recipe;
    const int64_t *length = r->table_length;
    const double size = (double)product3(length);
    struct supercell super;
    PSA_TRY(make_supercell(plan, cell, r, &super));
    const double eta = super.eta;
    double offset[3];
    for (int a = 0; a < 3; a++) {
        r->periodic[a] = 1;
        for (int c = 0; c < 3; c++)
            r->reciprocal[a][c] *= (double)plan->n[a] / (double)plan->padded[a];
    }
    green_wave_vector(r, r->table_offset, 0, offset);

    *table = calloc((size_t)size, COMPLEX_BYTES);
    if (*table == NULL)
        return PSA_OUT_OF_HOST_MEMORY("the table of g0=wigner-seitz");
    for (int64_t k = 0; k < product3(length); k++) {
        const int64_t at[3] = {k % length[0], k / length[0] % length[1], k / length[0] / length[1]};
        double point[3] = {0};
        for (int a = 0; a < 3; a++)
            for (int c = 0; c < 3; c++)
                point[c] += (double)at[a] / (double)length[a] * super.vector[a][c];
        const struct image image = nearest_image(&super.lattice, r, offset, point);
        const double value = super.lattice.volume / size * smooth_part(r, eta, image.square);
        (*table)[2 * k] = value * image.factor[0];
        (*table)[2 * k + 1] = value * image.factor[1];
    }
    r->beta = -r->alpha;
    r->omega = eta;
    r->gamma = r->tail = 0;
    r->at_zero = (r->strain[0] < 0 ? 1 : -r->volume_rate) * r->alpha * PSA_PI / (eta * eta);
    return transform(length, *table);
}
