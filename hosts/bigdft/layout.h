/* BigDFT's derived types, as gfortran lays them out on x86-64. They hold for the two releases that
 * were run, so nothing is taken from them that has not been checked against something else. */
#ifndef PSA_BIGDFT_LAYOUT_H
#define PSA_BIGDFT_LAYOUT_H

#include "process.h"
#include "wraps.h"

/* One call of apply_kernel_. Axes are in the order x, y, z. */
struct host_solve {
    int64_t n[3], lengths[3], box[3], table_shape[3], periodic[3];
    double spacing[3], volume_element, scal, screening;
    double inverse_metric[3][3]; /* of the unit axes */
    bool is_skew, wants_stress;
    bool is_accelerated, is_on_device; /* the solver, and this solve of it */

    const double *table; /* the Green's function of the host's own solver */
    double *rho, *stress, *host_box;
    double integral; /* that the potential of a crystal is to have */
    bool updates_rho;
};

/* Whether an operator that pkernel_init has made has the grid that was asked for. */
bool psab_operator_has_grid(enum generation generation, const void *host_operator, const int n[3],
                            const double spacing[3]);

/* False unless the arguments are what that release passes, and agree with one another. */
bool psab_read_solve(enum generation generation, const struct host_routines *host,
                     const struct host_call *call, struct host_solve *solve);

/* 1.9.6: the same call for the host's own solver, which leaves rho alone. It works in `box`. */
void psab_solve_on_host(const struct host_routines *host, struct host_call call, double *stress,
                        double *box);

/* 2019: the same call for the device, which turns `grid` from the density into the potential. */
void psab_solve_on_device(struct host_call call, double *grid);

#endif
