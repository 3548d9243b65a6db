#ifndef PSA_SOLVER_WAVES_H
#define PSA_SOLVER_WAVES_H

#include "solver/rows.h"

/* A sphere of plane waves. Half of one lists G or -G, for real orbitals. */
struct waves {
    int64_t count;
    const int64_t *miller; /* [count][3] */
    bool is_half;
};

/* That they fit the grid, and that none comes twice. */
int psai_check_waves(const psa_plan *plan, const struct waves *waves);

/* grid = scale sum of c exp(i G r), for each row; the grids are on the device. */
int psai_waves_to_grids(psa_plan *plan, const struct waves *waves, double scale,
                        struct rows coefficients, struct rows grids);

/* c += scale mean of grid exp(-i G r) */
int psai_waves_from_grids(psa_plan *plan, const struct waves *waves, double scale,
                          struct rows grids, struct rows coefficients);

/* Takes all that the transforms will under a work space limit, so that they displace no tile. */
int psai_waves_reserve(psa_plan *plan, int64_t waves);

#endif
