/* Passes 2 and 4, in place. The column's line is z. */

struct plane {
    GLOBAL cplx *low, *high;
};

DEVICE_FN struct plane plane_of(struct column column)
{
    struct plane plane;
    plane.low = column.in_unit + column.line * Z_STEP(N);
    plane.high = column.in_overflow + column.line * ((LENGTH - N) * COLUMNS);
    return plane;
}

DEVICE_FN GLOBAL cplx *band_of(struct plane plane, int f, int b)
{
    return IS_INSIDE(b * BANDS, f, BANDS) ? plane.low + f * Y_STEP + b * BANDS * Y_STEP
                                          : plane.high + f * COLUMNS + (b * BANDS - N) * COLUMNS;
}

DEVICE_FN void run_y_forward(struct column column, LOCAL cplx *shared, GLOBAL const cplx *twiddles,
                             const struct column_args *args)
{
    const struct plane plane = plane_of(column);
    const int t = TEAM_PLACE(column, args);
    LOCAL cplx *line = shared + THREAD % COLUMNS;

    EACH_DFT (u, t, SPAN) {
        GLOBAL const cplx *from = plane.low + u * Y_STEP;
        cplx v[FIRST];
        UNROLL
        for (int a = 0; a < FIRST; a++)
            v[a] = IS_INSIDE(a * SPAN, u, SPAN) ? LOAD_SLAB(from + a * SPAN * Y_STEP)
                                                : make_cplx(0, 0);
        first_forward(v, u, line, twiddles);
    }
    middle_forward(t, line, twiddles);
    EACH_DFT (f, t, BANDS) {
        cplx v[BAND_SIZE];
        last_forward(v, f, line, twiddles);
        EACH_FREQUENCY (b, f)
            STORE_SLAB(band_of(plane, f, b), v[b]);
    }
}

DEVICE_FN void run_y_inverse(struct column column, LOCAL cplx *shared, GLOBAL const cplx *twiddles,
                             const struct column_args *args)
{
    const struct plane plane = plane_of(column);
    const int t = TEAM_PLACE(column, args);
    LOCAL cplx *line = shared + THREAD % COLUMNS;

    EACH_DFT (f, t, BANDS) {
        cplx v[BAND_SIZE];
        EACH_FREQUENCY (b, f)
            v[b] = LOAD_SLAB(band_of(plane, f, b));
        last_inverse(v, f, line, twiddles);
    }
    middle_inverse(t, line, twiddles);
    EACH_DFT (u, t, SPAN) {
        GLOBAL cplx *to = plane.low + u * Y_STEP;
        cplx v[FIRST];
        first_inverse(v, u, line, twiddles);
        UNROLL
        for (int a = 0; a < FIRST; a++)
            if (IS_INSIDE(a * SPAN, u, SPAN))
                STORE_ONCE(to + a * SPAN * Y_STEP, v[a]);
    }
}

#ifndef PIPELINED
SLAB_KERNEL(y_forward, run_y_forward(column, shared, twiddles, &args))
SLAB_KERNEL(y_inverse, run_y_inverse(column, shared, twiddles, &args))
#endif
