#ifndef PSA_CORE_PLAN_H
#define PSA_CORE_PLAN_H

#include "core/context.h"
#include "core/text.h"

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
    psa_green *greens, *screened; /* the second is the solvent's own, and among the first */
    void *state;                  /* the backend's */
    struct settings settings;

    int64_t n[3], padded[3], points;
    bool periodic[3];

    struct plan_part {
        int64_t planes, index, count; /* the count is 0 for a whole plan */
    } part;

    /* Set by the backend's plan_choose. */
    struct tile_shape tile; /* of a real exchange */
    bool works_on_planes;   /* of one kx each, so that its Green's functions have x slowest */
    int unit_columns;       /* 0 if the route has no units, and so serves no part */
    bool has_split_units;   /* a row's real parts come before its imaginary ones */
    bool has_pcg_step;      /* the backend's pcg_step serves it */
    const char *route;
    int64_t solve_bytes, exchange_bytes;

    int64_t workspace_limit;
    struct workspace workspace[WORKSPACE_PARTS];
};

static inline bool plan_is_periodic(const psa_plan *plan)
{
    return plan->periodic[0] && plan->periodic[1] && plan->periodic[2];
}

/* The first of the kx columns of part `index`. */
static inline int64_t plan_first_column(const psa_plan *plan, int64_t index)
{
    return plan->part.count > 0 ? (plan->padded[0] / 2 + 1) * index / plan->part.count : 0;
}

/* The rows and the kx columns that passes work on. Real rows keep half of their spectrum. */
struct extent {
    int64_t rows, width;
};

static inline struct extent plan_extent(const psa_plan *plan, enum passes passes, bool is_half)
{
    const int64_t width = is_half ? plan->padded[0] / 2 + 1 : plan->padded[0],
                  index = plan->part.index;
    if (passes == COLUMN_PASSES)
        return (struct extent){plan->n[1] * plan->n[2],
                               plan_first_column(plan, index + 1) - plan_first_column(plan, index)};
    return (struct extent){plan->n[1] * (passes == ALL_PASSES ? plan->n[2] : plan->part.planes),
                           width};
}

static inline bool runs(enum passes asked, enum passes passes)
{
    return asked == ALL_PASSES || asked == passes;
}

/* The plan's solve_bytes, from what its passes need. */
static inline int64_t plan_solve_bytes(const psa_plan *plan,
                                       int64_t (*bytes)(const psa_plan *, enum passes))
{
    return plan->part.count == 0 ? bytes(plan, ALL_PASSES)
                                 : max64(bytes(plan, ROWS_FORWARD), bytes(plan, COLUMN_PASSES));
}

/* That the handle is live, and is not for a part. The second is as psai_handle_peek. */
int psai_check_whole(const psa_plan *plan);
int psai_peek_whole(const psa_plan *plan);

/* At least `bytes` of a part. Its contents are lost if it grows. */
int psai_workspace(psa_plan *plan, enum workspace_part part, int64_t bytes, psa_address *address);

void psai_workspace_release(psa_plan *plan, enum workspace_part part);

/* What the transform's or the solver's part should keep to, where more would only be faster. */
int64_t psai_spare_room(const psa_plan *plan, enum workspace_part part);

void psai_plan_free(psa_plan *plan);

/* Gives the plan the tuning that was kept for its grid, if there is one. */
void psai_tuning_load(psa_plan *plan);

/* The tuning options that are set, as psa_options_parse takes them. */
void psai_tuning_text(const psa_plan *plan, struct text *text);

#endif
