/* The struct that each kernel takes. Host and device code; it follows ops/formula.inc.h and
 * ops/pcg.inc.h. */
#ifndef PSA_ROUTES_FUSED_KERNELS_ARGS_INC_H
#define PSA_ROUTES_FUSED_KERNELS_ARGS_INC_H

/* A block holds a subtile of 4 x 4 real pairs: its 8 solves fill the local memory. A kernel has
 * room for SUBTILES of them in its arguments, which some devices limit to 1 KiB. */
#define SUBTILE_SIDE 4
#define TILE_SIDE 16 /* at most */
#ifndef SUBTILES
#define SUBTILES 16
#endif
#define FUSED_BATCH 16   /* tiles in a launch */
#define COUNT_SPACING 32 /* ints: each unit's count has a cache line to itself */

/* Between the x passes a solve is held as units of COLUMNS adjacent kx, each [z][y][column]. */
struct row_args {
    i64 rows, unit_size, solve_size;
    i64 grid_stride; /* in doubles, where a launch has a grid and a solve for each BLOCK_Y */
    i64 wants_sum;
    double green_magnitude;
    int run, gap; /* of complex rows in a unit: `gap` places are skipped after each `run` */
};

/* A launch of the y or z pass takes a slab: a run of the units, counted solves first. */
struct column_args {
    i64 unit_size, solve_size, overflow_size;
    int first_unit, solves, width, ny;
    i64 first_kx;                                      /* of the first unit */
    int unit_count, ticket_count, z_lag, y_lag, slots; /* of the pipeline */
    i64 wave;                                          /* the multiprocessors */
    i64 sums; /* where the blocks' energies go, in doubles from the units */
    i64 layer_size,
        layer_sums; /* from one layer's values to the next's, and likewise its energies */
    struct green_layout green;
    double green_magnitude, slope[3], sign;
    i64 tile_solves; /* unless 0, the solves come in runs of this many, each with its own values */
    i64 green_offset[FUSED_BATCH];
};

DEVICE_FN i64 green_offset_of(const struct column_args *args, unsigned solve)
{
    return args->tile_solves > 0 ? args->green_offset[solve / (unsigned)args->tile_solves] : 0;
}

struct record_args {
    int row_shares, column_shares; /* of the sums that the x passes and the z pass leave */
    int has_square, is_first;
    double green_magnitude;
};

/* As much of a tile as a block holds at once. */
struct subtile {
    int first[2]; /* of each side's orbitals in the tile */
    int first_solve, pair_count;
    /* A bit for each orbital of a side: it is there; no earlier subtile has it; its sum goes on
     * from an earlier one; and that sum ends here. */
    unsigned char used[2], fetched[2], resumed[2], written[2];
    int own;      /* a bit for each pair of an orbital with itself, in the order of `potential` */
    int is_whole; /* it has every pair, in that order, and none of those */
    int potential[SUBTILE_SIDE][SUBTILE_SIDE]; /* its double in local memory, or -1 */
};

/* How a tile of a batch differs from the first. These do not fit beside the rest of a kernel's
 * arguments, so a launch of their own stores PUT_TILES at a time. */
#ifndef PUT_TILES
#define PUT_TILES FUSED_BATCH
#endif

struct batched_tile {
    i64 orbitals[2], gradients[2], magnitudes[2]; /* offsets in doubles */
    double occupation[2][SUBTILE_SIDE];
};

struct put_args {
    struct batched_tile tile[PUT_TILES];
};

struct tile_args {
    struct row_args grid;
    i64 orbital_stride[2], gradient_stride[2];
    i64 magnitudes[2]; /* where those of the first orbitals are */
    double factor;
    double occupation[2][TILE_SIDE];
    int row[2][TILE_SIDE];                 /* of each orbital, if they are gathered */
    int used[2];                           /* a bit for each */
    unsigned short partners[2][TILE_SIDE]; /* of each, likewise */
    int ahead;                             /* the blocks of rows between a prefetch and its use */
    int contact[2]; /* the first kx that passes 2 to 4 leave out, and the end of those */
    int subtile_count;
    int solves;   /* of a tile */
    int is_first; /* tile of the exchange, which starts the partial sums */
    struct subtile subtile[SUBTILES];
};

#endif
