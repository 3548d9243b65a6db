/* The atoms of a cell, and their species' compensation charges. A channel is one radial shape with
 * one harmonic of its degree. */
#ifndef PSA_CHARGES_ATOMS_H
#define PSA_CHARGES_ATOMS_H

#include "charges/harmonics.h"
#include "green/green.h"

enum { MAX_SPECIES = 256, MAX_SHELLS = 16, MAX_SHAPES = 512, MAX_ATOMS = 1 << 20 };

struct species {
    int64_t shells, shapes, length, projectors, channels;
    int shell_degrees[MAX_SHELLS], shape_degrees[MAX_SHAPES];
    double step, *tables, *moments; /* [shape][length] and [channel][projector][projector] */
    double numbers[];               /* of those two */
};

struct atom {
    int64_t species;
    double position[3]; /* in lattice vectors */
};

/* The host's description. The rest is set by psai_place_atoms, for each exchange. */
struct atoms {
    struct species *species[MAX_SPECIES];
    struct atom *atom;
    int64_t count;
    bool has_own_cell;
    struct cell cell;

    int64_t projectors, channels;   /* of all atoms */
    int64_t rows;                   /* the channels of the species that have atoms */
    int64_t first_row[MAX_SPECIES]; /* of each among those, or -1 */
    int degree;                     /* the highest of a shape */
    double reach;                   /* the largest wave number that all tables have */
};

static inline const struct species *species_of(const struct atoms *atoms, int64_t atom)
{
    return atoms->species[atoms->atom[atom].species];
}

/* The arguments are those of psa_pairs_set_species. The caller frees the result. */
int psai_make_species(int64_t shells, const int64_t *shell_degrees, int64_t shapes,
                      const int64_t *shape_degrees, int64_t length, double step,
                      const double *tables, const double *moments, struct species **species);

/* Refuses atoms of unknown species, and a cell that is missing or is not the function's. */
int psai_place_atoms(struct atoms *atoms, const psa_green *green);

/* A number that tells one description from another. */
double psai_atoms_signature(const struct atoms *atoms);

void psai_cartesian(const struct atoms *atoms, int64_t atom, double position[3]);

/* A wave number's place in a species' tables: the weights of four entries, for the value and for
 * its slope. */
struct stencil {
    int64_t first;
    double weights[2][4];
};

struct stencil psai_stencil(const struct species *species, double wave_number);

/* A table goes on to negative wave numbers with the parity of its degree. */
static inline double interpolate(const struct species *species, int64_t shape,
                                 const struct stencil *stencil, bool of_slope)
{
    const double *table = species->tables + shape * species->length + (stencil->first + 1),
                 *w = stencil->weights[of_slope],
                 before = stencil->first >= 0                 ? table[-1]
                          : species->shape_degrees[shape] % 2 ? -table[1]
                                                              : table[1];
    return w[0] * before + w[1] * table[0] + w[2] * table[1] + w[3] * table[2];
}

/* to = the charges' part of the overlap operator, times one component's projections. */
void psai_apply_overlap(const struct atoms *atoms, double (*from)[2], double (*to)[2]);

#endif
