/* Drawn species with Gaussian shapes and projectors, whose transforms are known in closed form. */
#ifndef PSA_TESTS_MODEL_ATOMS_H
#define PSA_TESTS_MODEL_ATOMS_H

#include "harness.h"

enum { MODEL_SPECIES = 2, MOST_MODEL_ATOMS = 64, MOST_MODEL_CHANNELS = 32 };

struct model_species {
    int64_t shells, shell_degrees[3], shapes, shape_degrees[8], projectors, channels;
    double widths[8], *tables, *moments;
};

struct model_atoms {
    struct model_species of[MODEL_SPECIES];
    int64_t count, species[MOST_MODEL_ATOMS], projectors, channels;
    double positions[MOST_MODEL_ATOMS][3];
    bool bounds_g_alone; /* the Green's function has a sphere about G = 0, or is the host's */
};

/* The moments obey the selection rules, as those of partial waves do, and are about `size`. The
 * first species has shells up to the degree `highest`. */
struct model_atoms *draw_species(int highest, double size);
void add_atom(struct model_atoms *atoms, int64_t species, const double position[3]);
void describe_atoms(psa_pairs *pairs, const struct model_atoms *atoms, const double *cell);

/* The transforms of all atoms' shapes, or projectors, at a wave vector in reciprocal ones. */
void transform_atoms(const struct model_atoms *atoms, const double cell[9], const double wave[3],
                     bool of_projectors, double complex *values);

/* Of all channels, from a left and a right orbital's projections. It adds to them. */
void add_multipoles(const struct model_atoms *atoms, const double complex *left,
                    const double complex *right, double complex *multipoles);

/* Its transpose: sum(i) += factor moments(c, i, j) right(j) potentials(c). */
void add_by_projections(const struct model_atoms *atoms, double factor,
                        const double complex *potentials, const double complex *right,
                        double complex *sum);

#endif
