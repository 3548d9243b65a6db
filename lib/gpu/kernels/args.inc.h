/* The struct that each kernel takes. Host and device code; it follows green/formula.inc.h. */
#ifndef PSA_GPU_KERNELS_ARGS_INC_H
#define PSA_GPU_KERNELS_ARGS_INC_H

#define BLOCK_SUM_LANES 16
#define KERNEL_TILE_SIDE 8

struct pointwise_args {
    i64 count;
    double a, b;
    i64 has_a_from, has_b_from, wants_sum;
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
    i64 wave; /* the blocks that run at once */
    struct green_layout green;
    double slope[3];
};

struct tile_args {
    struct row_args grid;
    i64 orbital_stride[2], gradient_stride[2];
    double occupation[2][KERNEL_TILE_SIDE], factor;
    int pair_count;
    int used[2], written[2]; /* a bit for each orbital of the side */
    int is_first;            /* tile of the exchange, which starts the partial sums */
    int pair[KERNEL_TILE_SIDE * KERNEL_TILE_SIDE];     /* left | right << 8 | is_own << 16 */
    int potential[KERNEL_TILE_SIDE][KERNEL_TILE_SIDE]; /* its double in local memory, or -1 */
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
