/* What passes 1 and 5 of a tile of pairs share. They take it in subtiles of at most LEFT x RIGHT,
 * and a block holds ROWS rows of every solve in a subtile. A solve is one pair if IS_COMPLEX, and
 * otherwise two real pairs, as its real and imaginary parts. An orbital has COMPONENTS. If BATCHED,
 * a launch has a tile for each BLOCK_Y, and `batch` says how they differ. */

#define DOUBLES (IS_COMPLEX ? 2 : 1) /* of a value */

/* A subtile's orbital k is this many strides into the tile's, in all. */
#define FIRST_ORBITAL(side) (GATHERED ? 0 : subtile->first[side])
#define ORBITAL(side, k) (GATHERED ? args->row[side][subtile->first[side] + (k)] : (k))

#define EACH_ORBITAL(side, k) \
    UNROLL \
    for (int k = 0; k < ((side) == 0 ? LEFT : RIGHT); k++)

/* Most subtiles are whole, and have code of their own in which all of this is known. */
#define IS_USED(side, k) (is_whole || subtile->used[side] >> (k)&1)
#define IS_OWN(i, j) (!is_whole && subtile->own >> ((i)*SUBTILE_SIDE + (j)) & 1)

DEVICE_FN int place_of_pair(int is_whole, const struct subtile *subtile, int i, int j)
{
    const int index = (i * RIGHT + j) * DOUBLES;
    return is_whole ? index / 2 * 2 * ROWS * LINE_SIZE + index % 2 : subtile->potential[i][j];
}

/* A block's point p, in its first solve. */
DEVICE_FN LOCAL real *point_at(LOCAL cplx *shared, unsigned p)
{
    return (LOCAL real *)(shared + p / N * LINE_SIZE +
                          (PITCH == SPAN ? p % N : place_of_point(p % N)));
}

DEVICE_FN unsigned points_of(unsigned block, const struct tile_args *args)
{
    const i64 rows = args->grid.rows - (i64)block * ROWS;
    return (rows < ROWS ? (unsigned)rows : ROWS) * N;
}

/* A thread's line, and its place in that line's team. */
struct tile_line {
    int t, start;
    i64 in_units;
};

DEVICE_FN struct tile_line tile_line_of(unsigned block, const struct tile_args *args,
                                        const struct subtile *subtile)
{
    const int across_lines = COLUMNS == 1 || STAGED;
    const int index = across_lines ? THREAD % LINES : THREAD / TEAM, solve = index / ROWS;
    const i64 row = (i64)block * ROWS + index % ROWS;
    struct tile_line line;
    line.start = index * LINE_SIZE;
    line.in_units = (subtile->first_solve + solve) * args->grid.solve_size + row * COLUMNS;
    line.t = across_lines ? THREAD / LINES : THREAD % TEAM;
    if (solve * (2 / DOUBLES) >= subtile->pair_count || row >= args->grid.rows)
        line.t = IDLE;
    return line;
}

/* What the tile's orbital k is divided by in single precision. */
DEVICE_FN double orbital_magnitude(int side, int k, const struct tile_args *args,
                                   GLOBAL const struct batched_tile *own,
                                   GLOBAL const double *magnitudes)
{
    if (!SINGLE || !(args->used[side] >> k & 1))
        return 1;
    return LOAD_SHARED(magnitudes + (BATCHED ? own->magnitudes[side] : args->magnitudes[side]) +
                       (GATHERED ? args->row[side][k] : k));
}

DEVICE_FN double occupation_of(int side, int k, const struct tile_args *args,
                               GLOBAL const struct batched_tile *own)
{
    return !BATCHED                    ? args->occupation[side][k]
           : args->used[side] >> k & 1 ? own->occupation[side][k % SUBTILE_SIDE]
                                       : 0;
}
