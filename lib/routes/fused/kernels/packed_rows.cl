/* The lines of a single solve. One is a complex row if IS_COMPLEX, and otherwise two real rows, of
 * which only 0 <= kx <= LENGTH / 2 goes to the units. */

#define ROWS_PER_LINE (IS_COMPLEX ? 1 : 2)
#define HALF (LENGTH / 2 + 1)

/* Point x of a line has its real part at x * POINT_STEP, and its imaginary part IMAGINARY later. */
#define POINT_STEP (IS_COMPLEX ? 2 : 1)
#define IMAGINARY (IS_COMPLEX ? 1 : N)

DEVICE_FN i64 first_row_of(unsigned line)
{
    return ((i64)BLOCK_X * LINES + line) * ROWS_PER_LINE;
}

DEVICE_FN void finish_points(wide *points, int u, LOCAL const cplx *line,
                             GLOBAL const cplx *twiddles, double magnitude)
{
    cplx v[FIRST];
    first_inverse(v, u, line, twiddles);
    UNROLL
    for (int a = 0; a < FIRST; a++)
        points[a] = WIDENED(v[a], magnitude);
}

/* The points of the first stage's DFT u, from `start`, the place of the first. */
DEVICE_FN void store_points(GLOBAL double *start, const wide *v, int u, int has_second)
{
    UNROLL
    for (int a = 0; a < FIRST; a++) {
        GLOBAL double *at = start + a * SPAN * POINT_STEP;
        if (IS_INSIDE(a * SPAN, u, SPAN))
            at[0] = v[a].x;
        if (IS_INSIDE(a * SPAN, u, SPAN) && has_second)
            at[IMAGINARY] = v[a].y;
    }
}

DEVICE_FN void store_packed(int t, LOCAL cplx *shared, GLOBAL cplx *units, struct row_args args,
                            GLOBAL const cplx *twiddles)
{
    keep_spectrum(t, shared + THREAD / TEAM * LINE_SIZE, twiddles);
    for (unsigned i = THREAD; i < (HALF + COLUMNS - 1) / COLUMNS * COLUMNS * LINES; i += THREADS) {
        const unsigned line = i / COLUMNS % LINES,
                       k = i / (COLUMNS * LINES) * COLUMNS + i % COLUMNS;
        const i64 row = first_row_of(line);
        if (k >= HALF || row >= args.rows)
            continue;
        const unsigned minus_k = k > 0 ? LENGTH - k : 0;
        const cplx a = shared[line * LINE_SIZE + place_of_band(k % BANDS, k / BANDS)];
        const cplx b = shared[line * LINE_SIZE + place_of_band(minus_k % BANDS, minus_k / BANDS)];
        GLOBAL cplx *to = units + row * COLUMNS + spectrum_offset(k, args.unit_size);
        STORE_SLAB(to, first_of_packed(a, b));
        if (row + 1 < args.rows)
            STORE_SLAB(to + COLUMNS, second_of_packed(a, b));
    }
}

DEVICE_FN void load_packed(int t, LOCAL cplx *line, GLOBAL const cplx *row, int has_second,
                           i64 unit_size, GLOBAL const cplx *twiddles)
{
    EACH_DFT (f, t, BANDS) {
        cplx v[BAND_SIZE];
        EACH_FREQUENCY (b, f) {
            const int k = b * BANDS + f;
            const int mirror = b * BANDS >= HALF || ((b + 1) * BANDS > HALF && k >= HALF);
            GLOBAL const cplx *from = row + spectrum_offset(mirror ? LENGTH - k : k, unit_size);
            v[b] = pack(LOAD_SHARED(from),
                        has_second ? LOAD_SHARED(from + COLUMNS) : make_cplx(0, 0), mirror);
        }
        last_inverse(v, f, line, twiddles);
    }
}
