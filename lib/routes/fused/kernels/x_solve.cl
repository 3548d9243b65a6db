/* Passes 1 and 5 of one solve. The host's arrays are read a double at a time, since they may be 8
 * bytes off a multiple of 16. */

DEVICE_FN i64 place_of_row(i64 row, const struct row_args *args)
{
    return (args->gap > 0 ? row + (i64)((unsigned)row / args->run) * args->gap : row) * COLUMNS;
}

KERNEL x_forward(ARRAY(const double, rho), ARRAY(cplx, units), ARRAY(const cplx, twiddles),
                 ARRAY(const double, magnitudes), struct row_args args)
{
    SHARED(cplx, shared, LOCAL_SIZE);
    BIND(rho), BIND(units), BIND(twiddles), BIND(magnitudes);
    rho += BLOCK_Y * args.grid_stride;
    units += BLOCK_Y * args.solve_size;
    const double magnitude = SINGLE ? *magnitudes : 1;
    const i64 row = first_row_of(THREAD / TEAM);
    const int t = row < args.rows ? THREAD % TEAM : IDLE;
    const int has_second = IS_COMPLEX || row + 1 < args.rows;
    LOCAL cplx *line = shared + THREAD / TEAM * LINE_SIZE;

    EACH_DFT (u, t, SPAN) {
        cplx v[FIRST];
        UNROLL
        for (int a = 0; a < FIRST; a++) {
            GLOBAL const double *at = rho + (row * N + a * SPAN + u) * POINT_STEP;
            const int is_inside = IS_INSIDE(a * SPAN, u, SPAN);
            const wide value = make_wide(is_inside ? LOAD_SHARED(at) : 0,
                                         is_inside && has_second ? LOAD_SHARED(at + IMAGINARY) : 0);
            v[a] = NARROWED(value, magnitude);
        }
        first_forward(v, u, line, twiddles);
    }
    middle_forward(t, line, twiddles);
#if IS_COMPLEX
    const struct seat out = seat_of(1);
    const i64 out_row = first_row_of(out.line);
    store_spectrum(out_row < args.rows ? out.t : IDLE, shared + out.line * LINE_SIZE,
                   units + place_of_row(out_row, &args), args.unit_size, twiddles);
#else
    store_packed(t, shared, units, args, twiddles);
#endif
}

KERNEL x_inverse(ARRAY(const double, rho), ARRAY(double, potential), ARRAY(const cplx, units),
                 ARRAY(const cplx, twiddles), ARRAY(double, sums), ARRAY(const double, magnitudes),
                 struct row_args args)
{
    SHARED(cplx, shared, LOCAL_SIZE);
    BIND(rho), BIND(potential), BIND(units), BIND(twiddles), BIND(sums), BIND(magnitudes);
    potential += BLOCK_Y * args.grid_stride;
    units += BLOCK_Y * args.solve_size;
    const double magnitude = SINGLE ? *magnitudes * args.green_magnitude : 1;
    const i64 row = first_row_of(THREAD / TEAM);
    const int t = row < args.rows ? THREAD % TEAM : IDLE;
    const int has_second = IS_COMPLEX || row + 1 < args.rows;
    LOCAL cplx *line = shared + THREAD / TEAM * LINE_SIZE;

    const struct seat in = seat_of(1);
    const i64 in_row = first_row_of(in.line);
#if IS_COMPLEX
    load_spectrum(in_row < args.rows ? in.t : IDLE, shared + in.line * LINE_SIZE,
                  units + place_of_row(in_row, &args), args.unit_size, twiddles);
#else
    load_packed(in_row < args.rows ? in.t : IDLE, shared + in.line * LINE_SIZE,
                units + in_row * COLUMNS, in_row + 1 < args.rows, args.unit_size, twiddles);
#endif
    middle_inverse(t, line, twiddles);
    double sum = 0;
    EACH_DFT (u, t, SPAN) {
        wide v[FIRST];
        finish_points(v, u, line, twiddles, magnitude);
        const i64 start = (row * N + u) * POINT_STEP;
        if (args.wants_sum) { /* before any store: the potential may take the density's place */
            UNROLL
            for (int a = 0; a < FIRST; a++) {
                GLOBAL const double *at = rho + start + a * SPAN * POINT_STEP;
                if (IS_INSIDE(a * SPAN, u, SPAN))
                    sum += v[a].x * at[0] + (has_second ? v[a].y * at[IMAGINARY] : 0);
            }
        }
        store_points(potential + start, v, u, has_second);
    }
    sum = share_of_sum(sum, after_lines(shared), SUM_SHARES);
    if (args.wants_sum && THREAD < SUM_SHARES)
        sums[(i64)BLOCK_X * SUM_SHARES + THREAD] = sum;
}
