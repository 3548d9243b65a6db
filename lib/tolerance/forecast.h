/* Forecasts of a reduction's error, from where the orbitals lie and from the waves of a probe's
 * exact gradient. They cost less than a trial, and say which to make first. Those that take a trial
 * are collective, and know nothing of orbitals that are coefficients. */
#ifndef PSA_TOLERANCE_FORECAST_H
#define PSA_TOLERANCE_FORECAST_H

#include "tolerance/trial.h"

/* The error of each rung, or 0 for all if that is not known. One far over the limit may be given as
 * larger. */
int psai_forecast_grids(const struct trial *trial, const struct rung *ladder, int count,
                        double limit, double *errors);

/* The orbitals' share of charge in each slice across each axis. */
struct profile {
    int64_t thickness[3], slices[3]; /* no slices if it is not known */
    double charge[3][MOST_SLICES];
    double orbitals;
};

int psai_find_profile(const struct trial *trial, struct profile *profile);

/* Of padding an axis to `length` of the host's points, for an interaction that dies as
 * exp(-decay r) / r, with r in those. The profile must be known. */
double psai_forecast_padding(const struct profile *profile, int axis, double length, double decay);

#endif
