/* Passes 1 and 5 of an iteration of solver/pcg.c, and the kernel that completes its record. Each
 * block leaves one share of a sum. */

/* y, in r's place, becomes the residual on its way into the transform. */
KERNEL x_forward(ARRAY(double, r), ARRAY(const double, old), ARRAY(const double, older),
                 ARRAY(const double, record), ARRAY(cplx, units), ARRAY(const cplx, twiddles),
                 ARRAY(double, sums), ARRAY(const double, magnitudes), struct row_args args)
{
    SHARED(cplx, shared, LOCAL_SIZE);
    BIND(r), BIND(old), BIND(older), BIND(record), BIND(units), BIND(twiddles), BIND(sums);
    BIND(magnitudes);
    const double magnitude = SINGLE ? *magnitudes : 1;
    const i64 row = first_row_of(THREAD / TEAM);
    const int t = row < args.rows ? THREAD % TEAM : IDLE;
    const int has_second = row + 1 < args.rows;
    LOCAL cplx *line = shared + THREAD / TEAM * LINE_SIZE;

    double sum = 0;
    EACH_DFT (u, t, SPAN) {
        wide v[FIRST];
        cplx narrow[FIRST];
        UNROLL
        for (int a = 0; a < FIRST; a++) {
            const i64 i = row * N + u + a * SPAN, j = i + N;
            const int is_inside = IS_INSIDE(a * SPAN, u, SPAN);
            v[a].x = is_inside ? pcg_next_residual(record, r[i], LOAD_SHARED(old + i),
                                                   LOAD_SHARED(older + i))
                               : 0;
            v[a].y = is_inside && has_second ? pcg_next_residual(record, r[j], LOAD_SHARED(old + j),
                                                                 LOAD_SHARED(older + j))
                                             : 0;
        }
        UNROLL
        for (int a = 0; a < FIRST; a++) {
            GLOBAL double *at = r + row * N + u + a * SPAN;
            if (IS_INSIDE(a * SPAN, u, SPAN))
                at[0] = v[a].x;
            if (IS_INSIDE(a * SPAN, u, SPAN) && has_second)
                at[N] = v[a].y;
            if (a * SPAN < N)
                sum += v[a].x * v[a].x + v[a].y * v[a].y;
            narrow[a] = NARROWED(v[a], magnitude);
        }
        first_forward(narrow, u, line, twiddles);
    }
    middle_forward(t, line, twiddles);
    store_packed(t, shared, units, args, twiddles);
    sum = closing_sum(sum, shared);
    if (THREAD == 0)
        sums[BLOCK_X] = sum;
}

/* Of z, only y = c z is stored. */
KERNEL x_inverse(ARRAY(const double, c), ARRAY(double, y), ARRAY(const cplx, units),
                 ARRAY(const cplx, twiddles), ARRAY(double, sums), ARRAY(const double, magnitudes),
                 struct row_args args)
{
    SHARED(cplx, shared, LOCAL_SIZE);
    BIND(c), BIND(y), BIND(units), BIND(twiddles), BIND(sums), BIND(magnitudes);
    const double magnitude = SINGLE ? *magnitudes * args.green_magnitude : 1;
    const i64 row = first_row_of(THREAD / TEAM);
    const int t = row < args.rows ? THREAD % TEAM : IDLE;
    const int has_second = row + 1 < args.rows;
    LOCAL cplx *line = shared + THREAD / TEAM * LINE_SIZE;

    for (int x = 4 * t; t != IDLE && x < (has_second ? 2 * N : N); x += 4 * TEAM)
        PREFETCH(c + row * N + x);
    const struct seat in = seat_of(1);
    const i64 in_row = first_row_of(in.line);
    load_packed(in_row < args.rows ? in.t : IDLE, shared + in.line * LINE_SIZE,
                units + in_row * COLUMNS, in_row + 1 < args.rows, args.unit_size, twiddles);
    middle_inverse(t, line, twiddles);
    double sum = 0;
    EACH_DFT (u, t, SPAN) {
        wide v[FIRST];
        finish_points(v, u, line, twiddles, magnitude);
        /* Every load comes before any store, to be in flight together. */
        UNROLL
        for (int a = 0; a < FIRST; a++) {
            GLOBAL const double *at = c + row * N + u + a * SPAN;
            if (IS_INSIDE(a * SPAN, u, SPAN)) {
                const wide z = v[a];
                v[a] = make_wide(z.x * LOAD_SHARED(at), has_second ? z.y * LOAD_SHARED(at + N) : 0);
                sum += v[a].x * z.x + v[a].y * z.y;
            }
        }
        store_points(y + row * N + u, v, u, has_second);
    }
    sum = closing_sum(sum, shared);
    if (THREAD == 0)
        sums[BLOCK_X] = sum;
}

/* One block. */
KERNEL complete_record(ARRAY(double, record), ARRAY(const double, before),
                       ARRAY(const double, r_dot_r), ARRAY(const double, r_dot_z),
                       ARRAY(const double, y_dot_z), ARRAY(const double, magnitudes),
                       struct record_args args)
{
    SHARED(cplx, shared, LOCAL_SIZE);
    BIND(record), BIND(before), BIND(r_dot_r), BIND(r_dot_z), BIND(y_dot_z), BIND(magnitudes);
    double rr = 0, rz = 0, yz = 0;
    for (int first = THREAD; first < args.row_shares || first < args.column_shares;
         first += 4 * THREADS) {
        UNROLL
        for (int k = 0; k < 4; k++) {
            const int i = first + k * THREADS;
            rr += args.has_square && i < args.row_shares ? r_dot_r[i] : 0;
            rz += i < args.column_shares ? r_dot_z[i] : 0;
            yz += i < args.row_shares ? y_dot_z[i] : 0;
        }
    }
    rr = closing_sum(rr, shared);
    rz = closing_sum(rz, shared);
    yz = closing_sum(yz, shared);
    if (THREAD == 0) {
        record[PCG_R_DOT_R] = rr;
        record[PCG_R_DOT_Z] = SINGLE ? rz * *magnitudes * args.green_magnitude * *magnitudes : rz;
        record[PCG_Y_DOT_Z] = yz;
        pcg_lengths(record, before, args.is_first);
    }
}
