#ifndef PSA_POISSON_PCG_H
#define PSA_POISSON_PCG_H

#include "green/green.h"
#include "routes/routes.h"

/* The problem (1 / G + c) u = b, for the charge w whose potential G w is u. */
struct pcg {
    psa_plan *plan;
    const psa_green *green;
    double tolerance, scale; /* the residual is relative to the root of `scale` */
    int64_t max_iterations;
    psa_address w; /* comes as the first iterate */

    /* Set by psai_pcg_reserve. Before a run the grids p and y are free for any use. */
    psa_address c, p, r, y; /* r is to be the first residual */
    psa_address records;
    int64_t slots;

    double residual; /* comes as that of the first iterate */
    int64_t iterations;
    double *history; /* gets the first `room` residuals */
    int64_t room;
};

/* Over the whole grid, unless the job has a count. */
static inline int apply(const struct pcg *pcg, struct pointwise_job job)
{
    job.count = job.count > 0 ? job.count : pcg->plan->points;
    return psai_pointwise(pcg->plan->context, &job);
}

int psai_pcg_reserve(struct pcg *pcg);

/* Iterates until the residual is within the tolerance or NaN, or the iterations are spent. */
int psai_pcg_run(struct pcg *pcg);

#endif
