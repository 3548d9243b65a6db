/* Stand-ins for those routines of BigDFT 1.9.6 that are wrapped, and for its types. They are in a
 * file of their own, since the linker wraps only calls from one file to another. */
#ifndef PSA_TESTS_BIGDFT_ROUTINES_H
#define PSA_TESTS_BIGDFT_ROUTINES_H

#include "host.h"

struct coulomb_operator {
    char before_mesh[96];
    int units, is_orthorhombic, periodic[3];
    char between[268];
    double metric[3][3], inverse_metric[3][3], determinant;
    int n[3];
    double spacing[3];
    int64_t points;
    double volume_element;
    char after_mesh[152];
    int wants_stress;
    char before_grid[1572];
    int grid[5][3]; /* n, lengths, box, the table's shape, and planes; in the order x, z, y */
    double scal;
};

/* A dictionary: its children end with one that has no key. */
struct entry {
    const char *key;
    char value[16];
    struct entry *children;
};

extern struct host the_host;
extern double the_cosine; /* between the first two axes */

// NOLINTBEGIN(bugprone-reserved-identifier)
void *__poisson_solver_MOD_pkernel_init(struct coulomb_operator *made, const int *rank,
                                        const int *ranks, struct entry **dict, void *domain,
                                        const int *n, const double *spacing);
// NOLINTEND(bugprone-reserved-identifier)

/* On the CPU backend it gives a stress of 1 and no potential; on the device, the reverse. */
void apply_kernel_(const int *backend, void *mesh, void *grid, void *work, const double *table,
                   const double *screening, void *mpi, void *part_mpi, void *plane_mpi, double *rho,
                   const double *integral, double *stress, double *box, const int *updates_rho);

#endif
