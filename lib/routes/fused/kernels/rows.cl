/* What the x passes share. A block transforms LINES lines, LINE_SIZE apart in local memory, and
 * keeps THREADS doubles after them for its sum, of which SUM_SHARES shares go to global memory. */

DEVICE_FN LOCAL double *after_lines(LOCAL cplx *shared)
{
    return (LOCAL double *)(shared + LINES * LINE_SIZE);
}

/* A thread's line and its place in that line's team. On the side of the spectrum, neighbouring
 * threads take what lies together in the units: columns or, where a unit has only one, rows. */
struct seat {
    int line, t;
};

DEVICE_FN struct seat seat_of(int is_at_spectrum)
{
    const int by_rows = is_at_spectrum && COLUMNS == 1;
    struct seat seat;
    seat.line = by_rows ? THREAD / (ROWS * TEAM) * ROWS + THREAD % ROWS : THREAD / TEAM;
    seat.t = by_rows ? THREAD / ROWS % TEAM : THREAD % TEAM;
    return seat;
}

/* Frequency k of a row, from the row's place in the first unit. */
DEVICE_FN i64 spectrum_offset(unsigned k, i64 unit_size)
{
    return k / COLUMNS * unit_size + k % COLUMNS;
}

DEVICE_FN i64 band_offset(int f, int b, i64 unit_size)
{
    if (BANDS % COLUMNS == 0)
        return spectrum_offset(f, unit_size) + b * (BANDS / COLUMNS) * unit_size;
    return spectrum_offset(b * BANDS + f, unit_size);
}

/* The last stage in place, for the whole block to read. */
DEVICE_FN void keep_spectrum(int t, LOCAL cplx *line, GLOBAL const cplx *twiddles)
{
    EACH_DFT (f, t, BANDS) {
        cplx v[BAND_SIZE];
        last_forward(v, f, line, twiddles);
        EACH_FREQUENCY (b, f)
            line[place_of_band(f, b)] = v[b];
    }
    BARRIER();
}

/* The last stage of a complex row, out to the units and back. */
DEVICE_FN void store_spectrum(int t, LOCAL const cplx *line, GLOBAL cplx *row, i64 unit_size,
                              GLOBAL const cplx *twiddles)
{
    EACH_DFT (f, t, BANDS) {
        cplx v[BAND_SIZE];
        last_forward(v, f, line, twiddles);
        EACH_FREQUENCY (b, f)
            STORE_ONCE(row + band_offset(f, b, unit_size), v[b]);
    }
}

DEVICE_FN void load_spectrum(int t, LOCAL cplx *line, GLOBAL const cplx *row, i64 unit_size,
                             GLOBAL const cplx *twiddles)
{
    EACH_DFT (f, t, BANDS) {
        cplx v[BAND_SIZE];
        EACH_FREQUENCY (b, f)
            v[b] = LOAD_ONCE(row + band_offset(f, b, unit_size));
        last_inverse(v, f, line, twiddles);
    }
}
