/* The struct that each kernel takes. Host and device code; it follows green/formula.inc.h and
 * solver/pcg.inc.h. */
#ifndef PSA_GPU_KERNELS_ARGS_INC_H
#define PSA_GPU_KERNELS_ARGS_INC_H

#define BLOCK_SUM_LANES 16
#define PART_SIDE 4
#define TILE_PARTS 4
#define COUNT_SPACING 32 /* ints: each unit's count has a cache line to itself */

struct pointwise_args {
    i64 count;
    double a, b;
    struct pcg_ring ring;
    i64 wants_sum;
};

/* Between the x passes a solve is held as units of COLUMNS adjacent kx, each [z][y][column]. */
struct row_args {
    i64 rows, unit_size, solve_size;
    i64 wants_sum;
};

/* A launch of the y or z pass takes a slab: a run of the units, counted solves first. */
struct column_args {
    i64 unit_size, solve_size, overflow_size;
    int first_unit, solves, width, ny;
    int unit_count, z_lag, y_lag, slots; /* of the pipeline */
    i64 wave;                            /* the multiprocessors */
    i64 sums; /* where the blocks' energies go, in doubles from the units */
    struct green_layout green;
    double slope[3];
};

struct record_args {
    int row_shares, column_shares; /* of the sums that the x passes and the z pass leave */
    int has_square, is_first;
};

/* As much of a tile as a block holds at once. */
struct tile_part {
    double occupation[2][PART_SIDE];
    int first[2]; /* orbital of each side */
    int first_solve, pair_count;
    int used[2], written[2];             /* a bit for each orbital of the side */
    int pair[PART_SIDE * PART_SIDE];     /* left | right << 8 | is_own << 16 */
    int potential[PART_SIDE][PART_SIDE]; /* its double in local memory, or -1 */
};

struct tile_args {
    struct row_args grid;
    i64 orbital_stride[2], gradient_stride[2];
    double factor;
    int part_count;
    int is_first; /* tile of the exchange, which starts the partial sums */
    struct tile_part part[TILE_PARTS];
};

struct axes_args {
    i64 n[3], length[3];
    i64 width, lines, is_complex, wants_sum, differentiate;
    struct green_layout green;
    double slope[3];
};

struct fft_pass_args {
    i64 count, length, stride, radix, done, is_inverse;
};

#endif
