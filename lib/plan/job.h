/* What a route is asked to do, as data: take a source, convolve it with a multiplier, and hand the
 * potential to a sink. A route does not know why. */
#ifndef PSA_PLAN_JOB_H
#define PSA_PLAN_JOB_H

#include "ops/ops.h"
#include "plan/sweep.inc.h"

enum { MAX_TILE_SIDE = 16, MAX_TILE_PAIRS = MAX_TILE_SIDE * MAX_TILE_SIDE };

/* On a small grid several tiles make one job, a batch. They have the same pairs and strides, and
 * none adds to a gradient of another. */
enum { MAX_BATCH = 64, BATCH_TILE_SIDE = 4 };

/* Past this many points one tile keeps an H100 busy, and gives each CPU thread some rows. */
enum { SMALL_GRID = 1 << 16 };

/* A batch's tiles are narrow, and move more bytes for a pair. So an exchange of one or two large
 * blocks takes batches only up to this many points. */
enum { TINY_GRID = SMALL_GRID / 4 };

/* Of a stress: the strains that differ. */
enum { MAX_SUMS = 6 };

/* Some of the pairs between a few left orbitals and a few right ones. Each stands for the density
 * phi_i conj(phi_j), summed over their components, or half of that for an orbital's own pair. */
struct tile {
    psa_address orbitals[2];   /* the first of each side */
    int row[2][MAX_TILE_SIDE]; /* strides from it to each orbital: 0, 1, 2 ... unless gathered */
    int64_t stride[2];         /* in doubles; a spinor's second component is half way */
    int64_t green_offset;      /* in doubles, to its own values of the job's Green's function */
    int64_t magnitudes[2];     /* where those of the first orbitals are among the plan's */
    int pair_count;
    struct tile_pair {
        uint8_t index[2];
        bool is_own; /* both sides are the same orbital */
    } pair[MAX_TILE_PAIRS];
};

struct tile_shape {
    int side[2]; /* left and right orbitals at most; 0 if there are no tiles */
    bool is_complex, has_spinors;
    int batch;        /* tiles in a job at most; 0 for no batches */
    bool is_gathered; /* a side's orbitals lie anywhere in their set */
    bool is_halved;   /* its jobs are half solves, and its sides may only shrink */

    /* Unless 0, no gradient is wanted, and a tile ends after its forward transform: by Parseval's
     * theorem its spectra give an energy for each layer of the Green's function. It is 1 or
     * MAX_SUMS, and needs double precision. */
    int sums;

    /* It comes as whether sweeps would serve: all pairs of a k mesh, with gradients. The first of
     * these is then the most strips of one, and the route sets its most visits. */
    int strips, visits;
    bool is_swept, has_echoes; /* the second if the right side has gradients */
};

/* With g += factor f V phi, as in `struct gradients`. */
struct sweep {
    struct sweep_strip *strips;
    struct sweep_visit *visits;
    int strip_count, visit_count;
    double factor;
};

enum { MAX_SWEEP_STRIPS = 1 << 12, MAX_SWEEP_VISITS = 1 << 15 };

/* A grid, or the densities of some tiles or of a sweep, which has its own sink. */
struct source {
    psa_address grid;
    const struct tile *tile;
    bool is_complex;
    int tile_count;
    const struct sweep *sweep;
};

/* The values of a Green's function on the device. */
struct stored_green {
    struct workspace values;
    struct green_layout layout;
    double magnitude; /* roughly: single precision has 20 decades to spare either way */

    /* The line along z at the signed frequencies x and y is all 0 where
     *     reach[0] x^2 + reach[1] x y + reach[2] y^2 > 1. */
    double reach[3];

    /* At a high kx the interaction has a short range along y and z, and needs little padding. So
     * the values may be followed by those for the plan's narrow one, which serve from |kx| =
     * low_columns on, unless that is 0. */
    struct green_layout narrow;
    int64_t low_columns;

    /* At a still higher kx it hardly reaches the next point, and a factor for each kx stands for
     * the y and z passes. Those are at `contacts`, and serve from |kx| = contact_columns on, unless
     * that is 0. */
    psa_address contacts;
    int64_t contact_columns;
};

static inline struct stored_green narrow_green(const struct stored_green *green)
{
    return (struct stored_green){
        {.address = green->values.address + product3(green->layout.stored) * REAL_BYTES},
        green->narrow,
        .magnitude = green->magnitude};
}

/* Several functions of one layout may follow one another, as layers. */
static inline int64_t layer_doubles(const struct stored_green *green)
{
    return product3(green->layout.stored) + product3(green->narrow.stored);
}

/* Some waves of a periodic grid, in the order of kx, then ky, then kz. The tables are doubles. */
struct wave_list {
    int64_t count, pitch;    /* the second from one spectrum on them to the next */
    psa_address places;      /* for each wave: its place on the grid, with x fastest, and its kz */
    psa_address line_starts; /* [kx][ky]: the first wave of each line, and then the count */
};

/* All that happens to a spectrum between the forward and the inverse transform. */
struct multiplier {
    const struct stored_green *green;
    /* If `differentiate`, M is multiplied by -i (slope . m), where m is the signed frequency. */
    bool differentiate;
    double slope[3];
};

/* With V_ij the potential of a tile's pair and f the occupations, each pair does
 *     g_i += factor f_j V_ij phi_j,   g_j += factor f_i conj(V_ij) phi_i,
 * and adds the sum of f_i f_j conj(phi_i) phi_j V_ij to the plan's running energy.
 *
 * Two real pairs share a spectrum, so a tile that gives only sums must weigh its densities. There
 * `occupation` has the square roots of |f|, and `factor` the sign of every pair's f_i f_j. */
struct gradients {
    psa_address start[2]; /* 0 for a side that wants none */
    int64_t stride[2];    /* in doubles */
    double occupation[2][MAX_TILE_SIDE];
    double factor;
};

/* A grid's potential goes to a grid, and a tile's to gradients. */
struct sink {
    psa_address grid;
    const struct gradients *gradients; /* for each tile */
    psa_address sum;                   /* unless 0, receives the sum of conj(rho) V over the grid */
};

/* A plan for a part runs the passes in three goes, on the units at the start of its work space. */
enum passes { ALL_PASSES, ROWS_FORWARD, COLUMN_PASSES, ROWS_INVERSE };

struct job {
    struct source source;
    struct multiplier multiplier;
    struct sink sink;
    enum passes passes;

    /* Unless 0, the job is half of a solve, with no multiplier: the source's DFT goes to this
     * complex grid or, if `is_inverse`, its inverse to the sink. See `has_half_solves`. A tile has
     * a spectrum for each solve, on a list of waves. */
    psa_address spectrum;
    bool is_inverse;
    const struct wave_list *waves;
};

static inline bool ends_in_spectrum(const struct job *job)
{
    return job->spectrum != 0 && !job->is_inverse;
}

static inline bool starts_from_spectrum(const struct job *job)
{
    return job->spectrum != 0 && job->is_inverse;
}

/* The commonest job: from one real grid to another. */
static inline struct job solve_job(const struct stored_green *green, psa_address rho,
                                   psa_address potential, psa_address sum)
{
    return (struct job){{.grid = rho}, {.green = green}, .sink = {potential, .sum = sum}};
}

/* What a potential in single precision is over, beside its source's magnitude. */
static inline double multiplier_magnitude(const struct job *job)
{
    return job->multiplier.green != NULL ? job->multiplier.green->magnitude : 1;
}

/* One tile of a batch as a job of its own, whose Green's function is written to `green`. */
static inline struct job job_of_tile(const struct job *batch, int index, struct stored_green *green)
{
    struct job job = *batch;
    job.source.tile += index;
    job.source.tile_count = 1;
    job.sink.gradients += index;
    *green = *batch->multiplier.green;
    green->values.address += job.source.tile->green_offset * REAL_BYTES;
    job.multiplier.green = green;
    return job;
}

/* The DFT along one axis of `count` grids. That axis is the fastest of the values, and the slowest
 * of the spectra, which are complex and packed. Of real values' frequencies only the first half is
 * used. */
struct axis_dft {
    psa_address values, spectra;
    int64_t count, stride; /* the second in doubles, of the values */
    int axis;
    bool is_complex; /* of the grids, on every axis: real ones have only half of the kx */
    bool is_inverse;
};

/* An iteration of the solvent: y = c G r, and its record. If it `makes_residual`, r comes as the
 * last iteration's y. */
struct pcg_step {
    const struct stored_green *green;
    psa_address c, y;
    psa_address r[3], record[2]; /* its own, then those before */
    bool is_first, makes_residual;
};

/* Real pairs go two to a complex solve. */
static inline int solves_for_pairs(int pairs, bool is_complex)
{
    return is_complex ? pairs : (pairs + 1) / 2;
}

static inline int energies_of(const struct tile_shape *shape)
{
    return shape->sums > 0 ? shape->sums : 1;
}

static inline int tile_solves(const struct tile_shape *shape)
{
    return solves_for_pairs(shape->side[0] * shape->side[1], shape->is_complex);
}

#endif
