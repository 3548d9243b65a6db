#ifndef PSA_CORE_PLAN_H
#define PSA_CORE_PLAN_H

#include "core/context.h"

/* The parts of the work space. */
enum workspace_part {
    WORKSPACE_TRANSFORM, /* the backend's; nothing in it outlives a solve or an exchange */
    WORKSPACE_STAGED,    /* from psa_stage_pad to psa_stage_unpad */
    WORKSPACE_SOLVER,    /* grids that a routine in solver/ holds across solves */
    WORKSPACE_PARTS
};

struct psa_plan {
    struct handle handle;
    psa_context *context;
    psa_plan *next;
    psa_green *greens;
    void *state; /* the backend's */
    struct settings settings;

    int64_t n[3], padded[3], points;
    bool periodic[3];

    /* Set by the backend's plan_choose. */
    const char *route;
    int64_t solve_bytes, exchange_bytes;

    int64_t workspace_limit;
    struct workspace {
        psa_address address;
        int64_t bytes;
    } workspace[WORKSPACE_PARTS];
};

static inline bool plan_is_periodic(const psa_plan *plan)
{
    return plan->periodic[0] && plan->periodic[1] && plan->periodic[2];
}

/* At least `bytes` of a part. Its contents are lost if it grows. */
int psai_workspace(psa_plan *plan, enum workspace_part part, int64_t bytes, psa_address *address);

void psai_plan_free(psa_plan *plan);

#endif
