/* Drawn k meshes, and their exchange by a plain sum over ordered pairs. */
#ifndef PSA_TESTS_MESHES_H
#define PSA_TESTS_MESHES_H

#include "model_atoms.h"
#include "reference.h"

enum { MAX_KPOINTS = 8 };

struct test_kpoint {
    double k[3], weight;
    int64_t count, waves, *miller;                /* NULL for grids */
    int64_t size;                                 /* the doubles of a component */
    double *values, *occupations, *expected;      /* packed; the last are the gradients */
    psa_address gradients;                        /* once it is described; they start as 0 */
    double complex *projections, *by_projections; /* with atoms; the second is what is expected */
    psa_address projection_gradients;
};

struct test_mesh {
    struct solver solver;
    double cell[9];
    char interaction[256];
    bool is_complex, has_spinors, has_two_sets, is_on_host, wants_energy_alone;
    bool is_plain; /* a side has one k-point at most, which is described as a plain set */
    int64_t gap;   /* between one component and the next */
    struct model_atoms *atoms; /* or NULL */
    int count[2];
    struct test_kpoint at[2][MAX_KPOINTS];
};

/* A plan, a skew cell and its Green's function, with no k-points yet. */
struct test_mesh new_mesh(struct grid grid, const char *interaction, const char *settings);

/* Atoms of both species in turn, for the k-points that are drawn afterwards. */
void draw_mesh_atoms(struct test_mesh *mesh, int count, int highest_degree);

struct test_kpoint *draw_kpoint(struct test_mesh *mesh, int side, const double k[3], int64_t count,
                                bool as_waves);

/* Gives drawn coefficients the sphere whose products just fit the grid, with no values yet. Returns
 * each wave's share of its radius. */
double *list_sphere(const struct test_mesh *mesh, struct test_kpoint *at);

psa_pairs *describe_mesh(struct test_mesh *mesh);

/* Component c of orbital i on the grid, as complex values, by a direct sum. */
double complex *grid_of(const struct test_mesh *mesh, const struct test_kpoint *at, int64_t i,
                        int c);

/* Sets what is expected, for a scale of 1, and gives the energy. `mask` is as in
 * reference_exchange. */
double reference_mesh(struct test_mesh *mesh, const bool *mask);
double *gradients_at(const struct test_mesh *mesh, const struct test_kpoint *at, double scale);
double complex *projection_gradients_at(const struct test_mesh *mesh, const struct test_kpoint *at,
                                        double scale);
void expect_mesh_gradients(const struct test_mesh *mesh, double scale);

int64_t mesh_orbitals(const struct test_mesh *mesh, int side);

#endif
