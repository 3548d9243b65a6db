/* What the y and z passes share. A block takes the COLUMNS adjacent kx of one unit (BLOCK_Y of the
 * slab), so that it moves whole cache lines with no transpose. The rows ky < ny stay in the unit;
 * those beyond go to the slab's overflow, as [z][ky - ny][column]. */

struct column {
    int t, kx;
    i64 in_units, in_overflow;
};

DEVICE_FN struct column column_of(const struct column_args *args)
{
    const unsigned unit = args->first_unit + BLOCK_Y, solves = args->solves;
    const unsigned block = unit / solves, solve = unit - block * solves, c = THREAD % COLUMNS;
    struct column column;
    column.kx = block * COLUMNS + c;
    column.t = column.kx < args->width ? THREAD / COLUMNS : IDLE;
    column.in_units = solve * args->solve_size + block * args->unit_size + c;
    column.in_overflow = BLOCK_Y * args->overflow_size + c;
    return column;
}
