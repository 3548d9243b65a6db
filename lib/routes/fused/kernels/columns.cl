/* What the y and z passes share. A block takes one line of the COLUMNS adjacent kx of a unit, so
 * that it moves whole cache lines with no transpose. The rows ky < ny stay in the unit; those
 * beyond go to a slot of the overflow, as [z][ky - ny][column].
 *
 * If SWAPPED, y is the grid's z, which has no padding, and a unit is [y][ROW_POINTS of z][column].
 */

#if SWAPPED
#define Y_STEP (ROW_POINTS * COLUMNS)
#define Z_STEP(ny) COLUMNS
#else
#define Y_STEP COLUMNS
#define Z_STEP(ny) ((ny)*COLUMNS)
#endif

struct column {
    int kx, line, solve;
    GLOBAL cplx *in_unit, *in_overflow;
    GLOBAL double *energy; /* of the block, in a z pass */
};

DEVICE_FN struct column column_of(unsigned unit, unsigned slot, unsigned line, GLOBAL cplx *units,
                                  GLOBAL cplx *overflow, const struct column_args *args)
{
    const unsigned solves = args->solves, block = unit / solves, solve = unit - block * solves,
                   c = THREAD % COLUMNS;
    struct column column;
    column.kx = (int)args->first_kx + block * COLUMNS + c;
    column.line = line;
    column.solve = solve;
    column.in_unit = units + solve * args->solve_size + block * args->unit_size + c;
    column.in_overflow = overflow + slot * args->overflow_size + c;
    column.energy = (GLOBAL double *)units + args->sums + unit * args->green.length[1] + line;
    return column;
}

/* A block that has no work is given this kx. */
#define NO_COLUMN(args) ((args)->width + COLUMNS)

#define TEAM_PLACE(column, args) \
    ((column).kx < (args)->width && (THREADS == TEAM * COLUMNS || THREAD < TEAM * COLUMNS) \
         ? THREAD / COLUMNS \
         : IDLE)

/* A pass as a launch of its own, on a slab of the units. */
#define SLAB_KERNEL(name, body) \
    KERNEL name(ARRAY(cplx, units), ARRAY(cplx, overflow), ARRAY(const cplx, twiddles), \
                ARRAY(const double, green), struct column_args args) \
    { \
        SHARED(cplx, shared, LOCAL_SIZE); \
        BIND(units), BIND(overflow), BIND(twiddles), BIND(green); \
        const struct column column = \
            column_of(args.first_unit + BLOCK_Y, BLOCK_Y, BLOCK_X, units, overflow, &args); \
        body; \
    }
