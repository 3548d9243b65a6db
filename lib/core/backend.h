/* What a backend implements. Arguments are checked before they get here. */
#ifndef PSA_CORE_BACKEND_H
#define PSA_CORE_BACKEND_H

#include <stdbool.h>

#include "core/options.h"
#include "core/portable.h"
#include "green/formula.inc.h"
#include "solver/grid_ops.inc.h"
#include "solver/pcg.inc.h"
#include "solver/pointwise.inc.h"

enum memory_kind { MEMORY_DEVICE, MEMORY_PINNED };
enum direction { TO_DEVICE, TO_HOST, WITHIN_DEVICE };

/* One operation of solver/pointwise.inc.h over whole arrays. */
struct pointwise_job {
    enum pointwise_op op;
    int64_t count;
    psa_address arrays[POINTWISE_ARRAYS];
    double a, b;
    struct pcg_ring ring;
    psa_address sum; /* unless 0, receives the sum of the operation's values */
};

/* One operation of solver/grid_ops.inc.h, for each of its outputs. */
struct grid_job {
    enum grid_op op;
    psa_address to, from;
    struct grid_args args;
};

/* A plan for a part runs the passes in three goes, on the units at the start of its work space. */
enum passes { ALL_PASSES, ROWS_FORWARD, COLUMN_PASSES, ROWS_INVERSE };

struct solve_job {
    const psa_green *green;
    psa_address rho, potential;
    bool is_complex;
    psa_address sum; /* unless 0, receives the sum of conj(rho) V */
    /* If `differentiate`, M is multiplied by -i (slope . m), where m is the signed frequency. */
    bool differentiate;
    double slope[3];
    enum passes passes;
};

/* An iteration of solver/pcg.c: y = c G r, and its record. If it `makes_residual`, r comes as the
 * last iteration's y. */
struct pcg_step {
    const psa_green *green;
    psa_address c, y;
    psa_address r[3], record[2]; /* its own, then those before */
    bool is_first, makes_residual;
};

enum { MAX_TILE_SIDE = 8, MAX_TILE_PAIRS = MAX_TILE_SIDE * MAX_TILE_SIDE };

struct tile_shape {
    int side[2]; /* left and right orbitals at most; 0 if the route has no tiles */
    bool is_complex;
};

/* A few left orbitals against a few right ones. With V_ij the potential of phi_i conj(phi_j), or
 * of half that for an orbital's own pair, the backend does for each listed pair
 *     g_i += factor f_j V_ij phi_j,   g_j += factor f_i conj(V_ij) phi_i,
 * and adds the sum of f_i f_j conj(phi_i) phi_j V_ij to the running energy. */
struct tile {
    struct tile_side {
        psa_address orbitals, gradients;         /* no gradients if 0 */
        int64_t orbital_stride, gradient_stride; /* in doubles */
        double occupation[MAX_TILE_SIDE];
    } side[2];
    double factor;
    int pair_count;
    struct tile_pair {
        uint8_t index[2];
        bool is_own; /* both sides are the same orbital */
    } pair[MAX_TILE_PAIRS];
};

struct backend {
    const char *name;
    const void *driver; /* for the GPU backends */

    int (*count_devices)(const struct backend *backend, const struct settings *settings,
                         int64_t *count);
    int (*open)(psa_context *context);
    void (*close)(psa_context *context); /* also after a failed open */
    int (*synchronize)(psa_context *context);
    int (*free_bytes)(psa_context *context, int64_t *bytes);

    int (*allocate)(psa_context *context, enum memory_kind kind, int64_t bytes, psa_address *out);
    void (*release)(psa_context *context, enum memory_kind kind, psa_address address);
    /* Whether the device can use an address that the context did not allocate. */
    bool (*can_reach)(psa_context *context, psa_address address);
    /* Whether host memory is of the ordinary kind, which the vendor copies below the bus's rate. */
    bool (*copies_slowly)(psa_context *context, psa_address host);
    int (*fill)(psa_context *context, psa_address to, int value, int64_t bytes);
    int (*copy)(psa_context *context, enum direction direction, psa_address to, psa_address from,
                int64_t bytes);

    /* A copy beside the queue, and not ordered with it. Its mark tells when it is done. */
    int (*copy_aside)(psa_context *context, enum direction direction, psa_address to,
                      psa_address from, int64_t bytes, void **mark);

    /* A mark is a point in the queue. Any thread may test one, with or without a wait; NULL stands
     * for the whole queue. */
    int (*mark)(psa_context *context, void **mark);
    int (*mark_test)(psa_context *context, void *mark, bool waits, bool *is_reached);
    int (*mark_gap)(psa_context *context, void *earlier, void *later, double *seconds);
    void (*mark_free)(psa_context *context, void *mark);

    /* Opens a range for the vendor's profiler; NULL closes the last. */
    void (*range)(psa_context *context, const char *name);

    int (*pointwise)(psa_context *context, const struct pointwise_job *job);
    int (*grid_op)(psa_context *context, const struct grid_job *job);
    int (*green_fill)(psa_context *context, const struct green_recipe *recipe, psa_address tables,
                      psa_address values);

    /* Chooses the route and sets the plan's sizes. It touches no device. */
    int (*plan_choose)(psa_plan *plan);
    int (*plan_prepare)(psa_plan *plan);
    void (*plan_free)(psa_plan *plan); /* at any point after plan_choose was called */
    int (*solve)(psa_plan *plan, const struct solve_job *job);
    int (*pcg_step)(psa_plan *plan, const struct pcg_step *step);

    /* Cuts shape->side, which comes as the numbers of orbitals, to a tile; and starts the running
     * energy at 0. */
    int (*exchange_begin)(psa_plan *plan, struct tile_shape *shape);
    int (*exchange_tile)(psa_plan *plan, const psa_green *green, const struct tile *tile);
    int (*exchange_end)(psa_plan *plan, psa_address sum);
};

extern const struct backend psai_cpu_backend, psai_cuda_backend, psai_hip_backend,
    psai_opencl_backend;

/* Real pairs go two to a complex solve. */
static inline int solves_for_pairs(int pairs, bool is_complex)
{
    return is_complex ? pairs : (pairs + 1) / 2;
}

static inline int tile_solves(const struct tile_shape *shape)
{
    return solves_for_pairs(shape->side[0] * shape->side[1], shape->is_complex);
}

static inline void *host_pointer(psa_address address)
{
    return (void *)(uintptr_t)address; // NOLINT(performance-no-int-to-ptr)
}

static inline psa_address host_address(const void *pointer)
{
    return (psa_address)(uintptr_t)pointer;
}

#endif
