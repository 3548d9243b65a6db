/* Between plane-wave coefficients and grids, both on the device. */
#ifndef PSA_ORBITALS_WAVES_H
#define PSA_ORBITALS_WAVES_H

#include "orbitals/rows.h"

/* A sphere of plane waves. Half of one lists G or -G, for real orbitals. */
struct waves {
    int64_t count;
    const int64_t *miller; /* [count][3] */
    bool is_half;
    psa_address places; /* of each G and -G on the grid, in COMPLEX_BYTES for each wave */
    const struct folding
        *folding;      /* unless NULL, a wave has a place only if it is its slot's shortest */
    int64_t rows_each; /* unless 0, the places are of many spheres, each for so many rows */
};

/* That the waves fit the grid, and that none comes twice. */
int psai_check_waves(const psa_plan *plan, const struct waves *waves);

/* Writes what waves->places should hold, on the host. */
void psai_list_places(const psa_plan *plan, const struct waves *waves, double *places);

/* Fills waves->places. The copy goes beside the queue, which must not be using them. */
int psai_upload_places(const psa_plan *plan, const struct waves *waves);

/* For each row, grid = scale sum of c exp(i G r), or else c += scale mean of grid exp(-i G r). */
int psai_transform_waves(psa_plan *plan, const struct waves *waves, bool is_to_grids, double scale,
                         struct rows coefficients, struct rows grids);

struct wave_rows {
    struct waves waves;
    struct rows coefficients;
};

/* The same for several spheres, which are all whole or all half, and whose grids follow one
 * another. On a small grid that saves a GPU most of its launches. */
int psai_transform_spheres(psa_plan *plan, const struct wave_rows *spheres, bool is_to_grids,
                           double scale, struct rows grids);

/* Takes the work space for transforming that many rows, so that it later displaces nothing. */
int psai_waves_reserve(psa_plan *plan, int64_t rows);

#endif
