/* A mesh's exchange to a tolerance, on some ranks, against the exact loop on one. */
#ifndef PSA_TESTS_VERDICTS_H
#define PSA_TESTS_VERDICTS_H

#include "ranks.h"

struct verdict {
    double error, estimate, share, energy_error;
    char choice[1024];
};

/* Sets what is expected, and gives the energy. */
double solve_exactly(struct test_mesh *mesh, double *stress);

struct test_ranks *share_evenly(const struct test_mesh *mesh, int64_t count, const char *settings,
                                double tolerance);

/* After so many calls, each of which has added its gradients. */
struct verdict judge(struct test_ranks *ranks, double exact_energy, int calls);

/* Skips the case on a route that has none. */
void need_tiles(void);

#endif
