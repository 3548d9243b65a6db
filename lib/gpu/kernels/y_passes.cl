/* Passes 2 and 4, in place. BLOCK_X is z. */

struct plane {
    GLOBAL cplx *low, *high;
};

DEVICE_FN struct plane plane_of(GLOBAL cplx *units, GLOBAL cplx *overflow, struct column column)
{
    struct plane plane;
    plane.low = units + column.in_units + BLOCK_X * (N * COLUMNS);
    plane.high = overflow + column.in_overflow + BLOCK_X * ((LENGTH - N) * COLUMNS);
    return plane;
}

DEVICE_FN GLOBAL cplx *band_of(struct plane plane, int f, int b)
{
    return IS_INSIDE(b * BANDS, f, BANDS) ? plane.low + f * COLUMNS + b * BANDS * COLUMNS
                                          : plane.high + f * COLUMNS + (b * BANDS - N) * COLUMNS;
}

KERNEL y_forward(ARRAY(cplx, units), ARRAY(cplx, overflow), ARRAY(const cplx, twiddles),
                 struct column_args args)
{
    SHARED(cplx, shared, LINE_SIZE * COLUMNS);
    BIND(units), BIND(overflow), BIND(twiddles);
    const struct column column = column_of(&args);
    const struct plane plane = plane_of(units, overflow, column);
    LOCAL cplx *line = shared + THREAD % COLUMNS;

    EACH_DFT (u, column.t, SPAN) {
        GLOBAL const cplx *from = plane.low + u * COLUMNS;
        cplx v[FIRST];
        UNROLL
        for (int a = 0; a < FIRST; a++)
            v[a] = IS_INSIDE(a * SPAN, u, SPAN) ? LOAD_SLAB(from + a * SPAN * COLUMNS)
                                                : make_cplx(0, 0);
        first_forward(v, u, line, twiddles);
    }
    middle_forward(column.t, line, twiddles);
    EACH_DFT (f, column.t, BANDS) {
        cplx v[LAST];
        last_forward(v, f, line);
        UNROLL
        for (int b = 0; b < LAST; b++)
            STORE_SLAB(band_of(plane, f, b), v[b]);
    }
}

KERNEL y_inverse(ARRAY(cplx, units), ARRAY(cplx, overflow), ARRAY(const cplx, twiddles),
                 struct column_args args)
{
    SHARED(cplx, shared, LINE_SIZE * COLUMNS);
    BIND(units), BIND(overflow), BIND(twiddles);
    const struct column column = column_of(&args);
    const struct plane plane = plane_of(units, overflow, column);
    LOCAL cplx *line = shared + THREAD % COLUMNS;

    EACH_DFT (f, column.t, BANDS) {
        cplx v[LAST];
        UNROLL
        for (int b = 0; b < LAST; b++)
            v[b] = LOAD_SLAB(band_of(plane, f, b));
        last_inverse(v, f, line);
    }
    middle_inverse(column.t, line, twiddles);
    EACH_DFT (u, column.t, SPAN) {
        GLOBAL cplx *to = plane.low + u * COLUMNS;
        cplx v[FIRST];
        first_inverse(v, u, line, twiddles);
        UNROLL
        for (int a = 0; a < FIRST; a++)
            if (IS_INSIDE(a * SPAN, u, SPAN))
                STORE_ONCE(to + a * SPAN * COLUMNS, v[a]);
    }
}
