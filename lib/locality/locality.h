/* Leaving out the pairs of localised orbitals that hardly overlap: to a tolerance, or under a
 * strict bound. */
#ifndef PSA_LOCALITY_LOCALITY_H
#define PSA_LOCALITY_LOCALITY_H

#include "green/ladder.h"
#include "orbitals/resample.h"

/* A status that stays inside the library: nothing was done, and the message says why. */
enum { NOT_WORTH_IT = -1 };
#define GIVE_UP(...) PSA_FAIL(NOT_WORTH_IT, __VA_ARGS__)

struct locality_request {
    psa_plan *keeper;        /* the host's, which keeps the choice */
    double asked, tolerance; /* the host's tolerance, and what is left of it */
    bool are_localised;
    bool starts_warm; /* a search starts from the orbitals of a kept choice that no longer holds */

    /* Unless NULL, the exchange is this one's copy, which an attempt that fails may have spoilt. */
    const struct resampling *resampling;

    /* These are set. */
    double error, share;   /* of the pairs */
    struct rung weak;      /* the grid of the weak ones; its lengths are 0 if there are none */
    bool has_reached_host; /* the gradients went to the given orbitals' and not to the copy's */
};

/* Gives up on what cannot gain on the plan's grid, whatever its orbitals are. */
int psai_may_localise(const psa_plan *plan, const struct exchange *exchange);

/* As psai_exchange for orbitals that are grids, unless it gives up. It is collective. */
int psai_local_exchange(const psa_green *green, const struct exchange *exchange,
                        struct locality_request *request);

/* Gives up on all ranks if any has met with something other than a device's failure. */
int psai_agree_to_go_on(psa_communicator *communicator, int status);

/* psa_pairs_screen for plain sets on one process. It replaces the exchange's list. */
int psai_screen(psa_plan *plan, const psa_green *green, struct exchange *exchange, double threshold,
                int64_t *skipped, double *bound);

#endif
