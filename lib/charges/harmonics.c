#include "charges/harmonics.h"

#include <math.h>
#include <string.h>

#include "base/numbers.h"
#include "green/cell.h"
#include "green/quadrature.h"

void psai_harmonics_init(struct harmonics *h, int degree)
{
    h->degree = degree;
    for (int l = 0; l <= degree; l++) {
        double square = (2 * l + 1) / (4 * PSA_PI);
        for (int m = 0; m <= l; m++) {
            h->norms[l][m] = sqrt(m > 0 ? 2 * square : square);
            square /= m < l ? (l + m + 1) * (l - m) : 1;
        }
    }
}

/* Each is the m-th derivative of Legendre's polynomial in z, times a part of (x + i y)^m. */
void psai_harmonics_at(struct harmonics *h, const double u[3])
{
    double legendre[MAX_DEGREE + 1][MAX_DEGREE + 2] = {{1}},
                                                 powers[MAX_DEGREE + 2][2] = {{0, 0}, {1, 0}};
    for (int l = 1; l <= h->degree; l++) {
        legendre[l][0] =
            ((2 * l - 1) * u[2] * legendre[l - 1][0] - (l - 1) * legendre[l > 1 ? l - 2 : 0][0]) /
            l;
        for (int m = 1; m <= l; m++)
            legendre[l][m] =
                (2 * l - 1) * legendre[l - 1][m - 1] + (l > 1 ? legendre[l - 2][m] : 0);
        powers[l + 1][0] = powers[l][0] * u[0] - powers[l][1] * u[1];
        powers[l + 1][1] = powers[l][0] * u[1] + powers[l][1] * u[0];
    }
    for (int l = 0, at = 0; l <= h->degree; l++) {
        for (int order = -l; order <= l; order++, at++) {
            const int m = order < 0 ? -order : order, part = order < 0;
            const double norm = h->norms[l][m], polar = norm * legendre[l][m], *lower = powers[m],
                         around = powers[m + 1][part],
                         slope[3] = {m * polar * lower[part],
                                     m * polar * (part ? lower[0] : -lower[1]),
                                     norm * legendre[l][m + 1] * around},
                         outward = dot3(slope, u);
            h->values[at] = polar * around;
            for (int a = 0; a < 3; a++)
                h->slopes[at][a] = slope[a] - outward * u[a];
        }
    }
}

/* By a rule that is exact for the product of two harmonics. */
void psai_turn_harmonics(const double rotation[3][3], struct shell_turns *turns)
{
    enum { NODES = MAX_SHELL_DEGREE + 1, ANGLES = 2 * MAX_SHELL_DEGREE + 1 };
    double nodes[NODES], weights[NODES];
    struct harmonics before, after;
    psai_harmonics_init(&before, MAX_SHELL_DEGREE);
    psai_harmonics_init(&after, MAX_SHELL_DEGREE);
    psai_gauss_legendre(NODES, nodes, weights);
    memset(turns, 0, sizeof *turns);
    for (int k = 0; k < NODES * ANGLES; k++) {
        const double z = 2 * nodes[k / ANGLES] - 1, angle = 2 * PSA_PI * (k % ANGLES) / ANGLES,
                     radius = sqrt(1 - z * z), u[3] = {radius * cos(angle), radius * sin(angle), z},
                     weight = 4 * PSA_PI / ANGLES * weights[k / ANGLES];
        psai_harmonics_at(&before, u);
        psai_harmonics_at(&after, (const double[]){dot3(rotation[0], u), dot3(rotation[1], u),
                                                   dot3(rotation[2], u)});
        for (int l = 0; l <= MAX_SHELL_DEGREE; l++)
            for (int i = 0; i <= 2 * l; i++)
                for (int j = 0; j <= 2 * l; j++)
                    turns->turn[l][i][j] +=
                        weight * after.values[l * l + i] * before.values[l * l + j];
    }
}
