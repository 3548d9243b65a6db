/* The geometry of a cell. */
#ifndef PSA_GREEN_CELL_H
#define PSA_GREEN_CELL_H

#include <math.h>
#include <stdbool.h>
#include <stdint.h>

struct cell {
    double vector[3][3];
    double reciprocal[3][3]; /* vector[a] . reciprocal[b] = 2 pi if a = b, else 0 */
    double length[3], volume;
    bool is_upright[3]; /* at right angles to the other two */
};

static inline double dot3(const double a[3], const double b[3])
{
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2];
}

/* Of a vector that is given in the reciprocal ones. */
static inline void from_reciprocal(const struct cell *cell, const double m[3], double vector[3])
{
    for (int c = 0; c < 3; c++)
        vector[c] = m[0] * cell->reciprocal[0][c] + m[1] * cell->reciprocal[1][c] +
                    m[2] * cell->reciprocal[2][c];
}

static inline double reciprocal_length(const struct cell *cell, const double m[3])
{
    double vector[3];
    from_reciprocal(cell, m, vector);
    return sqrt(dot3(vector, vector));
}

static inline double cell_cosine(const struct cell *cell, int a, int b)
{
    return dot3(cell->vector[a], cell->vector[b]) / (cell->length[a] * cell->length[b]);
}

int psai_cell_init(struct cell *cell, const double vectors[9]);

/* The same for a grid of n points. A free axis must be at right angles to the others, and one that
 * is only as nearly so as printed numbers allow is made so. */
int psai_cell_from_host(struct cell *cell, const double vectors[9], const int64_t n[3],
                        const bool periodic[3]);

/* Adds `term` over the points of a lattice within `radius`, but for the origin. */
typedef double lattice_term_fn(const void *data, const double point[3]);
int psai_add_lattice_sum(const void *data, const double basis[3][3], const double dual[3][3],
                         double radius, lattice_term_fn *term, double *sum);

/* The volume times the Madelung constant: the G = 0 term with which a point charge feels none of
 * its images. With strain[0] >= 0, the volume times the constant's derivative by that strain. */
int psai_probe_charge_term(const struct cell *cell, const int strain[2], double *term);

#endif
