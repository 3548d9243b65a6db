/* Compensation charges in the pair loop. A tile's spectra stop half way, on the waves that count.
 * The charges are added there, and the potentials' multipoles taken, by two products of matrices.
 */
#ifndef PSA_CHARGES_AUGMENT_H
#define PSA_CHARGES_AUGMENT_H

#include "charges/projections.h"
#include "charges/wave_tables.h"

/* An exchange's `slopes` are the energy's derivatives with the projections held: by each atom's
 * position, and then by the strains through the shapes alone, as a tensor. */
static inline int64_t slope_count(const struct atoms *atoms)
{
    return 3 * atoms->count + 9;
}

struct augmentation {
    psa_plan *plan;
    const struct exchange *exchange;
    struct wave_tables tables;
    const struct wave_table *table; /* for the next tile */

    int64_t solves, chunk; /* at most: of a tile, and the waves whose shapes are made at once */
    int64_t most_projectors, most_channels; /* of an atom */
    int64_t pieces[2],
        table_doubles; /* of Parseval's sums and of an atom's slopes; of all projections */
    psa_address description, projections, energies, slopes, sums_end;
    psa_address spectra, multipoles[2], shapes,
        weighted; /* the second are the densities' and the potentials' */
    psa_address for_boxes;
    bool has_shapes; /* of all the table's waves */
};

/* It comes with its plan and exchange. It takes all its memory, for so many shifts if there is
 * room, and cuts the sides of `shape` to fit. psai_augmentation_close follows in any case. */
int psai_augmentation_open(struct augmentation *a, struct layers layers, int64_t shifts,
                           struct tile_shape *shape);
void psai_augmentation_close(struct augmentation *a);

/* For the tiles that follow, as psai_find_wave_table takes it. */
int psai_augment_at(struct augmentation *a, const double shift[3]);

/* As psai_run. */
int psai_run_augmented(struct augmentation *a, const struct job *job);

/* After psai_end_tiles: adds to the running energies and the projections' gradients, and writes
 * this rank's slopes. */
int psai_augmentation_finish(struct augmentation *a);

/* description.c: the atoms as ops/tile_ops.inc.h reads them. It returns the doubles, and writes
 * them unless `to` is NULL. */
int64_t psai_describe_atoms(const struct atoms *atoms, double *to);

#endif
