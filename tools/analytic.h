/* Gaussian charges and their exact potentials, worked out in real space and so independently of the
 * library. For psolver-accel check, and for the tests. */
#ifndef PSA_TOOLS_ANALYTIC_H
#define PSA_TOOLS_ANALYTIC_H

#include "psolveraccel.h"

struct lattice {
    int64_t n[3], periodic[3];
    double cell[9];
};

/* charge (eta^2 / pi)^(3/2) exp(-eta^2 |r - centre|^2), repeated along the periodic axes */
struct gaussian {
    double charge, eta, centre[3];
};

/* alpha exp(-screening r) / r + beta erf(omega r) / r */
struct interaction {
    double alpha, beta, omega, screening;
};

struct lattice orthogonal_lattice(const int64_t n[3], const int64_t periodic[3],
                                  const double spacing[3]);
double lattice_volume(const struct lattice *lattice);
void lattice_point(const struct lattice *lattice, int64_t index, double r[3]);

/* A charge that the grid just resolves, near the middle of the cell but on no symmetry plane. */
struct gaussian resolved_gaussian(const struct lattice *lattice, double charge, double offset);

/* Adds the charge's density to a grid. */
void add_gaussian(const struct lattice *lattice, const struct gaussian *gaussian, double *rho);

/* With the library's conventions for G = 0. */
double gaussian_potential(const struct lattice *lattice, const struct gaussian *gaussian,
                          const struct interaction *interaction, const double r[3]);

/* The largest error of a grid of potentials, over the largest potential, on a sample of points that
 * has the corners and the charges' own places. NaN if any value on the grid is not finite. */
double potential_error(const struct lattice *lattice, const struct gaussian *gaussians, int count,
                       const struct interaction *interaction, const double *potential);

#endif
