/* Whole spectra of grids, in double precision, by the fastest way that a plan's route has. */
#ifndef PSA_ROUTES_DFT_H
#define PSA_ROUTES_DFT_H

#include "plan/plan.h"

struct dft {
    psa_address grids;
    int64_t count, stride; /* the second in doubles */
    bool is_complex, is_inverse;

    /* Room for `count` packed complex spectra in each; psai_dft_areas says if the second is used.
     * The inverse reads the first. The forward transform leaves its result in the first, and may
     * swap the two to do so. Of a real grid it may give only kx <= n / 2, and anything at the rest.
     */
    psa_address spectra[2];
};

int64_t psai_dft_areas(const psa_plan *plan);
int psai_dft(psa_plan *plan, struct dft *dft);

#endif
