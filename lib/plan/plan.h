/* A plan: one grid, the route that convolves on it, and the work space of both. */
#ifndef PSA_PLAN_PLAN_H
#define PSA_PLAN_PLAN_H

#include "plan/job.h"

/* The areas of the work space. */
enum workspace_area {
    WORKSPACE_TRANSFORM, /* the route's; nothing in it outlives a solve or an exchange */
    WORKSPACE_STAGED,    /* from psa_stage_pad to psa_stage_unpad */
    WORKSPACE_SOLVER,    /* grids that a routine above the routes holds across solves */
    WORKSPACE_SHIFTS,    /* a Green's function at each k - q of an exchange */
    WORKSPACE_TOLERANCE, /* localised orbitals and their gradients, during one exchange */
    WORKSPACE_SPECTRUM,  /* whole spectra: of a tile's half solves, or of a function that is reduced
                          */
    WORKSPACE_CHARGES,   /* projections, and the shapes and multipoles of compensation charges */
    WORKSPACE_AREAS
};

/* For a ring: this rank's orbitals and their returning gradients, and those of two steps. */
enum { MESSAGE_BUFFERS = 6 };

/* A way to convolve. Each folder of routes/ fills this in, and routes/run.c stands in for a slot
 * that is left empty. */
struct route {
    /* Sets the plan's state and sizes, or answers "unsupported". It touches no device. */
    int (*choose)(psa_plan *plan);
    int (*prepare)(psa_plan *plan);
    void (*free)(psa_plan *plan); /* at any point after `choose` has set the state */
    int (*run)(psa_plan *plan, const struct job *job);

    /* Optional: jobs whose source is a tile, which come between these two. The first cuts
     * plan->running, which comes as the numbers of orbitals, to a tile, or to none, and cuts its
     * batch. The second gives the running energies. */
    int (*begin_tiles)(psa_plan *plan);
    int (*end_tiles)(psa_plan *plan, psa_address sums);

    /* Optional. */
    int (*pcg_step)(psa_plan *plan, const struct pcg_step *step);

    /* Optional: two ways to a grid's spectrum and back. */
    bool (*has_axis_dft)(const psa_plan *plan);
    int (*axis_dft)(psa_plan *plan, const struct axis_dft *dft);
    bool has_half_solves; /* on a periodic grid, in double precision */
};

/* A search that keeps failing for the same request is left out of ever more calls. */
struct setback {
    double tolerance;
    int64_t pairs, patience, calls_left;
    char why[CHOICE_SIZE / 3];
};

struct psa_plan {
    struct handle handle;
    psa_context *context;
    const struct route *route;
    void *state;                 /* the route's */
    psa_plan *coarse;            /* with fewer points, for the weak pairs under a tolerance */
    psa_plan *narrow;            /* with short padding along y and z; only its column passes run */
    psa_plan *unpadded;          /* of a cell with a free axis, for the spectra of its grids */
    struct reduction *reduction; /* made from kept_reduction, with plans and work space */
    struct setback setbacks[2];  /* of a tolerance's searches for fewer points and fewer pairs */
    struct kept_reduction *kept_reduction; /* the first search's choice; in host memory */
    struct kept_pairs *kept_pairs[2]; /* locality's choices, as for two spins; in host memory */
    psa_green *screened;              /* the solvent's own Green's function */
    struct settings settings;
    option_set strays;

    int64_t n[3], padded[3], points;
    bool periodic[3];
    bool is_inner; /* the library made it for its own use, and builds only the kernels that it needs
                    */

    struct plan_part {
        int64_t planes, index, count; /* the count is 0 for a whole plan */
    } part;

    /* Set by the route's `choose`. */
    struct tile_shape tile; /* of a real exchange */
    bool is_single;         /* the precision of its transforms */
    int green_fastest_axis; /* of its Green's functions; unless that is x, x is slowest */
    int unit_columns;       /* 0 if the route has no units, and so serves no part */
    bool has_split_units;   /* a row's real parts come before its imaginary ones */
    const char *route_name;
    int64_t solve_bytes, exchange_bytes;
    int64_t spare_solve_bytes; /* that a whole solve can do without */

    /* In single precision. */
    struct workspace
        magnitudes; /* of the grid that is being solved, then of an exchange's orbitals */
    psa_plan *other_precision; /* holds no more than the route's choices */

    struct tile_shape running; /* of the exchange that is under way */
    int64_t workspace_limit;
    struct workspace workspace[WORKSPACE_AREAS];
    struct workspace messages[2][MESSAGE_BUFFERS]; /* between ranks: on the device, and pinned */
    void *shift_table; /* what WORKSPACE_SHIFTS holds, after an int64_t that says for what; it is
                          freed with that */
    int64_t green_builds;
    psa_address roots[2][3]; /* of psai_roots_of_unity */
};

static inline bool plan_is_periodic(const psa_plan *plan)
{
    return plan->periodic[0] && plan->periodic[1] && plan->periodic[2];
}

/* The least |kx| in a block of a row's columns. */
static inline int64_t lowest_kx(int64_t width, int64_t columns, int64_t block)
{
    return min64(block * columns, width + 1 - (block + 1) * columns);
}

/* How far the interaction reaches along y and z, in a block of a whole row's columns. */
enum column_range { LONG_RANGE, SHORT_RANGE, CONTACT };

static inline enum column_range range_of_block(const psa_plan *plan, const struct job *job,
                                               int64_t block)
{
    const struct stored_green *green = job->multiplier.green;
    const int64_t lowest = lowest_kx(plan->padded[0], plan->unit_columns, block);
    if (job->source.tile == NULL || job->spectrum != 0 || plan->running.sums > 0)
        return LONG_RANGE;
    if (green->contact_columns > 0 && lowest >= green->contact_columns)
        return CONTACT;
    return green->low_columns > 0 && lowest >= green->low_columns && plan->narrow != NULL &&
                   plan->narrow->is_single == plan->is_single
               ? SHORT_RANGE
               : LONG_RANGE;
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

/* At least `bytes` of an area. Its contents are lost if it grows. */
int psai_workspace(psa_plan *plan, enum workspace_area area, int64_t bytes, psa_address *address);

void psai_workspace_release(psa_plan *plan, enum workspace_area area);

/* The table of exp(-2 pi i k / n) for an axis's length, or its padded one. It is made at first use.
 */
int psai_roots_of_unity(psa_plan *plan, int axis, bool is_padded, psa_address *roots);

/* At least `bytes` for messages, outside the limit. They are kept, since an MPI registers memory.
 */
int psai_message_buffer(psa_plan *plan, int which, bool is_pinned, int64_t bytes,
                        psa_address *address);

/* What the transform's or the solver's area should keep to, where more would only be faster. */
int64_t psai_spare_room(const psa_plan *plan, enum workspace_area area);

/* A plan with its lengths and options, but no route yet. psai_destroy frees it. */
int psai_plan_new(psa_context *context, const int64_t *n, const int64_t *periodic,
                  struct plan_part part, const psa_options *options, psa_plan **out);

/* A plan with the options of `like`, but for its tuning, that ends with `parent`. Its free axes are
 * those of `like`, however short their padding, or none if `padded` is NULL. It has no route yet.
 */
int psai_plan_new_like(const psa_plan *like, void *parent, const int64_t n[3],
                       const int64_t padded[3], bool is_mixed, psa_plan **out);

void psai_release_areas(psa_plan *plan);

/* Frees the route's state, and the struct itself. NULL is passed over. */
void psai_free_route(psa_plan *plan);

int64_t psai_workspace_bytes(const psa_plan *plan);

/* Gives the plan the tuning that was kept for its grid, if there is one. */
void psai_tuning_load(psa_plan *plan);

/* The tuning options that are set, as psa_options_parse takes them. */
void psai_tuning_text(const psa_plan *plan, struct text *text);

#endif
