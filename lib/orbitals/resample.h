/* A copy of an exchange whose orbitals are grids with fewer points, and the way back for their
 * gradients. Each slot of the small grid keeps an orbital's shortest wave. */
#ifndef PSA_ORBITALS_RESAMPLE_H
#define PSA_ORBITALS_RESAMPLE_H

#include "orbitals/blocks.h"

struct resampling {
    psa_plan *from, *to;           /* periodic, with the host's lengths and the small ones */
    const struct folding *folding; /* NULL if those are the same, and all blocks are coefficients */
    double volume;
    const struct exchange *given;

    struct exchange copy;
    psa_address grids, scratch;
    void *on_host;  /* in place of `grids`, where the device has no room */
    double *places; /* on the host, of `most_waves` for each block of coefficients */
    int64_t most_waves;
    int64_t chunk;              /* rows that are transformed at once */
    struct host_row *host_rows; /* room for as many */
};

/* The doubles of this rank's orbitals and gradients: as the host has them, or as grids of so many
 * points unless that is 0. */
int64_t psai_own_doubles(const psa_plan *plan, const struct exchange *exchange, int64_t points);

/* The bytes that such grids may take for the length of a call. Unless the host has set a limit,
 * that is half of what a GPU has free, since the same copy in host memory is many times slower. */
int psai_room_for_copy(const psa_plan *plan, const struct exchange *exchange, int64_t *bytes);

/* It comes with the fields before `copy`. The copy's gradients start at 0. psai_resampling_close
 * follows in any case. */
int psai_resample(struct resampling *resampling);
int psai_resample_gradients(const struct resampling *resampling);
void psai_resampling_close(struct resampling *resampling);

#endif
