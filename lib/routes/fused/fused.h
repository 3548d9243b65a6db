/* What the files of the fused route share. */
#ifndef PSA_ROUTES_FUSED_FUSED_H
#define PSA_ROUTES_FUSED_FUSED_H

#include "plan/plan.h"
#include "routes/fused/passes.h"

enum { FORWARD_KERNEL, INVERSE_KERNEL, RECORD_KERNEL };
enum { TILE_KERNEL, PUT_KERNEL };
enum { GRAPHS = 32 }; /* recordings that a plan keeps: for each size of tile, and run of kx */
enum {
    COUNT_BYTES = 4 * COUNT_SPACING
}; /* of each unit's count in the pipeline, and of its tickets */

struct built_pass {
    struct pass pass;
    struct program program;
};

/* All that a run of passes 2 to 4 depends on, with no padding: recordings are found by its bytes.
 */
struct column_run {
    psa_address units, overflow, green, counts;
    int64_t unit_count, slab_units, lanes, z_kind;
    struct column_args args;
};

/* The block and the program of a sweep. */
struct whole_pairs {
    int team, teams, components;
    int plane, sheet, sheets, box; /* in local memory: see kernels/whole_pairs.cl */
    int least_run, running; /* the visits of a run, and the runs that the device has at once */
    bool holds_sums, holds_green, holds_own; /* in registers */
    struct block_shape block;
    struct program program;
};

struct fused_plan {
    struct fused_shape shape;
    psa_address twiddles[3], dft_twiddles[3]; /* each three in one allocation */
    struct built_pass axis_dfts[4];           /* of each axis, and of a real x */
    struct built_pass x_solve[2];             /* real, complex; built when first used */
    struct built_pass x_tile[4][2]; /* likewise, then the same for gathered tiles; passes 1 and 5 */
    struct built_pass x_weighted[4]; /* pass 1 of those, where only sums are wanted */
    struct built_pass x_pcg, y;
    struct whole_pairs whole_pairs;
    struct built_pass z[PASS_KINDS - PASS_Z]; /* or whole planes; by kind, from PASS_Z */
    struct {
        struct column_run run;
        void *graph;
    } graphs[GRAPHS];
    int next_graph;

    bool has_run_tile; /* in the exchange that is under way */
};

/* Where the solves in flight lie in the work space. */
struct fused_space {
    struct column_run run; /* without the Green's function */
    struct row_args rows;
    int64_t row_blocks, z_blocks;
    int64_t column_blocks; /* the units of a solve that passes 2 to 4 take */
    psa_address sums, batch;
    int64_t sum_count, bytes;
};

/* For the x pass `pass`, with the work space at `base`. */
struct fused_space psai_fused_space(const psa_plan *plan, const struct pass *pass,
                                    enum passes passes, psa_address base);

/* A table for each axis, with values of `each` bytes. */
int psai_upload_twiddles(psa_context *context, const struct axis_split splits[3], int64_t each,
                         psa_address twiddles[3]);

/* These build the pass unless `built` holds it already. The second takes the plan's shape. */
int psai_build_pass(psa_context *context, const struct fused_shape *shape, enum pass_kind kind,
                    const struct tile_shape *tile, struct built_pass *built);
int psai_fused_build(psa_plan *plan, enum pass_kind kind, const struct tile_shape *tile,
                     struct built_pass *built);

/* Passes 2 to 4 on the first `solves`. Only PASS_Z_DERIVATIVE takes a slope. */
int psai_fused_convolve_columns(psa_plan *plan, const struct fused_space *space, int solves,
                                const struct stored_green *green, enum pass_kind z_kind,
                                const double *slope);

void psai_fused_free_graphs(psa_plan *plan);

/* Sets the plan's tile and exchange_bytes. */
void psai_fused_size_exchange(psa_plan *plan);

int psai_fused_begin_tiles(psa_plan *plan);
int psai_fused_run_tile(psa_plan *plan, const struct job *job);
int psai_fused_end_tiles(psa_plan *plan, psa_address sums);

/* The first clears plan->running.is_swept unless it can. The running energy is the context's first
 * scalar. */
int psai_fused_begin_sweeps(psa_plan *plan);
int psai_fused_run_sweep(psa_plan *plan, const struct job *job);

/* False if a pair does not fit a block. Neither needs a device. */
bool psai_whole_pair_block(const int64_t n[3], const struct fused_shape *shape, int components,
                           struct whole_pairs *w);
void psai_whole_pair_source(const int64_t n[3], const struct fused_shape *shape,
                            const struct whole_pairs *w, const int64_t strides[3],
                            const char *defines, struct text *source);

/* The job's gathered tile and its gradients, with the orbitals in an order that suits the pass. */
void psai_order_for_subtiles(const struct pass *pass, const struct job *job, struct tile *tile,
                             struct gradients *gradients);
bool psai_fused_has_axis_dft(const psa_plan *plan);
int psai_fused_axis_dft(psa_plan *plan, const struct axis_dft *dft);
int psai_fused_pcg_step(psa_plan *plan, const struct pcg_step *step);

extern const struct route psai_fused_route;

#endif
