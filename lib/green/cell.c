#include "green/cell.h"

#include <math.h>
#include <string.h>

#include "base/numbers.h"
#include "base/status.h"

#define RIGHT_ANGLE 1e-15 /* smaller cosines are rounding */
#define LARGEST_TILT 1e-4 /* of a free axis, however fine the grid */

int psai_cell_init(struct cell *cell, const double vectors[9])
{
    for (int k = 0; k < 9; k++)
        PSA_REQUIRE(is_within(vectors[k], -1e15, 1e15),
                    "cell[%d] is %g: it must be from -1e15 to 1e15", k, vectors[k]);
    memcpy(cell->vector, vectors, sizeof cell->vector);
    for (int a = 0; a < 3; a++) {
        const double *u = cell->vector[(a + 1) % 3], *v = cell->vector[(a + 2) % 3];
        cell->length[a] = sqrt(dot3(cell->vector[a], cell->vector[a]));
        PSA_REQUIRE(cell->length[a] >= 1e-10 && cell->length[a] <= 1e15,
                    "cell vector %c has length %g: it must be from 1e-10 to 1e15", 'a' + a,
                    cell->length[a]);
        for (int c = 0; c < 3; c++)
            cell->reciprocal[a][c] =
                u[(c + 1) % 3] * v[(c + 2) % 3] - u[(c + 2) % 3] * v[(c + 1) % 3];
    }
    const double determinant = dot3(cell->vector[0], cell->reciprocal[0]);
    cell->volume = fabs(determinant);
    PSA_REQUIRE(cell->volume > 1e-6 * cell->length[0] * cell->length[1] * cell->length[2],
                "cell is singular: its vectors span a volume of %g", cell->volume);

    for (int a = 0; a < 3; a++) {
        cell->is_upright[a] = true;
        for (int b = 0; b < 3; b++) {
            cell->reciprocal[a][b] *= 2 * PSA_PI / determinant;
            cell->is_upright[a] &= b == a || fabs(cell_cosine(cell, a, b)) <= RIGHT_ANGLE;
        }
    }
    return PSA_OK;
}

/* The angle by which printing may have turned a vector. A file may hold the step between points,
 * with six decimals in bohr or in angstrom, or any multiple of it with six digits. */
static double printed_tilt(const struct cell *cell, const int64_t n[3], int a)
{
    return sqrt(3) * fmax(1e-6 * (double)n[a] / cell->length[a], 5e-6);
}

int psai_cell_from_host(struct cell *cell, const double vectors[9], const int64_t n[3],
                        const bool periodic[3])
{
    PSA_TRY(psai_cell_init(cell, vectors));
    for (int a = 0; a < 3; a++) {
        for (int b = 0; b < 3 && !periodic[a]; b++)
            if (b != a &&
                fabs(cell_cosine(cell, a, b)) >
                    fmin(printed_tilt(cell, n, a) + printed_tilt(cell, n, b), LARGEST_TILT))
                return PSA_FAIL(PSA_ERROR_UNSUPPORTED,
                                "cell vector %c is on a free axis, so it must be at right angles "
                                "to %c: the cosine is %g",
                                "abc"[a], "abc"[b], cell_cosine(cell, a, b));
    }
    for (int a = 0; a < 3; a++) {
        if (periodic[a] || cell->is_upright[a])
            continue;
        double upright[3][3];
        const double *normal = cell->reciprocal[a];
        memcpy(upright, cell->vector, sizeof upright);
        for (int c = 0; c < 3; c++)
            upright[a][c] = normal[c] * cell->length[a] / sqrt(dot3(normal, normal));
        PSA_TRY(psai_cell_init(cell, (const double *)upright));
    }
    for (int a = 0; a < 3; a++) { /* whatever rounding has left of a free axis's tilt */
        cell->is_upright[a] = true;
        for (int b = 0; b < 3; b++)
            cell->is_upright[a] &= b == a || !periodic[a] || !periodic[b] ||
                                   fabs(cell_cosine(cell, a, b)) <= RIGHT_ANGLE;
    }
    return PSA_OK;
}

/* Ewald's sum for a point charge in a neutral background, split at eta. */
struct ewald {
    double eta, volume;
    const int *strain;
};

static double strain_projection(const struct ewald *ewald, const double v[3])
{
    return v[ewald->strain[0]] * v[ewald->strain[1]];
}

static double real_term(const void *data, const double r[3])
{
    const struct ewald *ewald = data;
    const double r2 = dot3(r, r), eta = ewald->eta, value = erfc(eta * sqrt(r2)) / sqrt(r2);
    if (ewald->strain[0] < 0)
        return value;
    return -(value + 2 * eta / sqrt(PSA_PI) * exp(-eta * eta * r2)) / r2 *
           strain_projection(ewald, r);
}

static double reciprocal_term(const void *data, const double g[3])
{
    const struct ewald *ewald = data;
    const double g2 = dot3(g, g), rate = 0.25 / (ewald->eta * ewald->eta);
    const double value = 4 * PSA_PI / (ewald->volume * g2) * exp(-rate * g2);
    if (ewald->strain[0] < 0)
        return value;
    return value * (2 * (rate + 1 / g2) * strain_projection(ewald, g) -
                    (ewald->strain[0] == ewald->strain[1]));
}

int psai_add_lattice_sum(const void *data, const double basis[3][3], const double dual[3][3],
                         double radius, lattice_term_fn *term, double *sum)
{
    double reach[3];
    for (int a = 0; a < 3; a++)
        reach[a] = floor(radius * sqrt(dot3(dual[a], dual[a])) / (2 * PSA_PI));
    if ((reach[0] + 1) * (reach[1] + 1) * (reach[2] + 1) > 1e8)
        return PSA_FAIL(PSA_ERROR_UNSUPPORTED,
                        "cell is too flat or too long for this g0, or g0_alpha is too small");

    long double total = 0;
    for (int i = -(int)reach[0]; i <= (int)reach[0]; i++) {
        for (int j = -(int)reach[1]; j <= (int)reach[1]; j++) {
            for (int k = -(int)reach[2]; k <= (int)reach[2]; k++) {
                double point[3];
                for (int c = 0; c < 3; c++)
                    point[c] = i * basis[0][c] + j * basis[1][c] + k * basis[2][c];
                if ((i != 0 || j != 0 || k != 0) && dot3(point, point) <= radius * radius)
                    total += term(data, point);
            }
        }
    }
    *sum += (double)total;
    return PSA_OK;
}

int psai_probe_charge_term(const struct cell *cell, const int strain[2], double *term)
{
    const double reach = 6.5; /* exp(-reach^2) is below rounding */
    const struct ewald ewald = {sqrt(PSA_PI) / cbrt(cell->volume), cell->volume, strain};
    const double background = -PSA_PI / (ewald.eta * ewald.eta * cell->volume);
    double potential = strain[0] < 0            ? background - 2 * ewald.eta / sqrt(PSA_PI)
                       : strain[0] == strain[1] ? -background
                                                : 0;
    PSA_TRY(psai_add_lattice_sum(&ewald, cell->vector, cell->reciprocal, reach / ewald.eta,
                                 real_term, &potential));
    PSA_TRY(psai_add_lattice_sum(&ewald, cell->reciprocal, cell->vector, 2 * reach * ewald.eta,
                                 reciprocal_term, &potential));
    *term = -cell->volume * potential;
    return PSA_OK;
}
