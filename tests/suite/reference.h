/* Solvers under test, and the slow, plain code that they are checked against. */
#ifndef PSA_TESTS_REFERENCE_H
#define PSA_TESTS_REFERENCE_H

#include "harness.h"

struct grid {
    int64_t n[3], periodic[3];
};

#define FREE(x, y, z) ((struct grid){{x, y, z}, {0, 0, 0}})
#define WIRE(x, y, z) ((struct grid){{x, y, z}, {0, 0, 1}})
#define SURFACE(x, y, z) ((struct grid){{x, y, z}, {1, 0, 1}})
#define PERIODIC(x, y, z) ((struct grid){{x, y, z}, {1, 1, 1}})

/* A small grid of each kind. Cases share them, since every new length is a compilation. */
enum { KINDS = 4 };
struct grid small_grid(int kind);

extern const double spacing[3];

struct solver {
    struct grid grid;
    int64_t points, padded[3], green_count;
    double volume_element;
    psa_plan *plan;
    psa_green *green;
    double *multiplier;       /* as psa_green_create_from_array takes it, if the test made it up */
    double *whole_multiplier; /* or else at every padded point, with no symmetry */
};

/* A plan alone; with the Coulomb function; with a random function that is even along no axis. */
struct solver plan_only(struct grid grid, const char *settings);
struct solver coulomb_solver(struct grid grid, const char *settings);
struct solver random_solver(struct grid grid, const char *settings);

/* The whole multiplier of an even or shifted function, from psa_solve_complex for one point. */
double *multiplier_of_point_charge(const struct solver *solver);

void dft_along(double complex *values, const int64_t length[3], int axis, int sign);

/* The convolution, by a direct DFT along each axis. Real data gives the real part. */
double *reference_solve(const struct solver *solver, const double *rho, bool is_complex);

struct orbitals {
    int64_t count;
    double *values, *occupations, *gradients; /* on the host, packed */
};

struct orbitals random_orbitals(const struct solver *solver, int64_t count, bool is_complex);

/* The header's sums over every ordered pair. `right` is NULL for one set; `mask`, unless NULL, has
 * a flag for each [left][right]. Adds to the gradients and returns the energy. */
double reference_exchange(const struct solver *solver, struct orbitals *left,
                          struct orbitals *right, double scale, bool is_complex, const bool *mask);

/* Gives the descriptor a random list, and returns its mask. */
bool *draw_list(psa_pairs *pairs, bool has_two_sets, int64_t left, int64_t right);

double dot(const double *a, const double *b, int64_t count);

/* psa_solve on host data. */
double *solved(const struct solver *solver, const double *rho, double *energy);

/* Checks psa_solve and its energy on random data. */
void expect_reference_solve(const struct solver *solver);

/* Checks psa_exchange on one random set. */
void expect_reference_exchange(const struct solver *solver, int64_t count);

/* Uploads a set as one side of the descriptor; returns the address of its gradients. */
psa_address describe_side(psa_pairs *pairs, int64_t side, const struct orbitals *set, int64_t size);

#endif
