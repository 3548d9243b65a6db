/* One transform of SIZE = FIRST * MIDDLE * LAST by a TEAM of threads. Each stage is a DFT in
 * registers; between stages the line lies in local memory, where each thread writes back the very
 * elements that it read. MIDDLE is 1 unless the size needs three stages.
 *
 * The DFT that the passes see has LENGTH. That is SIZE, unless it is CHIRPED, as ops/line_fft.h
 * has it. Then its middle goes on through the last stage and back, and its own last stage is the
 * first one in reverse.
 *
 * Expects: those but SIZE, N (the points that are not padding), PITCH (of the line's FIRST rows),
 * STEP (between its elements), and the generated dft_<stage>_<sense> functions.
 *
 * Element a of the first stage's DFT u is point a * SPAN + u. Element b of the last stage's DFT f
 * is frequency b * BANDS + f. The twiddles are [FIRST][SPAN], then [MIDDLE][LAST], then the chirp
 * and its filter, of SIZE each. */

#define SIZE (FIRST * MIDDLE * LAST)
#define SPAN (MIDDLE * LAST)
#define BANDS (CHIRPED ? SPAN : FIRST * MIDDLE)
#define BAND_SIZE (CHIRPED ? FIRST : LAST)

/* The team place of a thread that has nothing to do but meet the barriers. */
#define IDLE SIZE

/* The compiler can see that this runs at most once when the team is large enough. */
#define EACH_DFT(u, t, count) \
    for (int u = (t); u < (count); u = (count) <= TEAM ? (count) : u + TEAM)

/* Whether base + u < N for some u < span; for most bases that is known when compiling. */
#define IS_BELOW(n, base, u, span) ((base) + (span) <= (n) || ((base) < (n) && (base) + (u) < (n)))
#define IS_INSIDE(base, u, span) IS_BELOW(N, base, u, span)

#define EACH_FREQUENCY(b, f) \
    UNROLL \
    for (int b = 0; b < BAND_SIZE; b++) \
        if (IS_BELOW(LENGTH, b * BANDS, f, BANDS))

DEVICE_FN int place_of_point(int x)
{
    return (x / SPAN * PITCH + x % SPAN) * STEP;
}

DEVICE_FN int place_in_last(int f, int b)
{
    return ((MIDDLE == 1 ? f * PITCH : f % FIRST * PITCH + f / FIRST * LAST) + b) * STEP;
}

DEVICE_FN int place_of_band(int f, int b)
{
    return CHIRPED ? (b * PITCH + f) * STEP : place_in_last(f, b);
}

/* Loads bound the y and z passes before arithmetic does, so most twiddles are products of two. */
DEVICE_FN cplx twiddle_of(GLOBAL const cplx *twiddles, int a, int u)
{
    if (a > 4 && a % 4 != 0 && STEP > 1)
        return times(LOAD_SHARED(twiddles + a / 4 * 4 * SPAN + u),
                     LOAD_SHARED(twiddles + a % 4 * SPAN + u));
    return LOAD_SHARED(twiddles + a * SPAN + u);
}

DEVICE_FN void outer_forward(cplx *v, int u, LOCAL cplx *line, GLOBAL const cplx *twiddles)
{
    dft_first_forward(v);
    UNROLL
    for (int a = 0; a < FIRST; a++)
        line[(a * PITCH + u) * STEP] =
            a == 0 || SPAN == 1 ? v[a] : times(v[a], twiddle_of(twiddles, a, u));
}

DEVICE_FN void outer_inverse(cplx *v, int u, LOCAL const cplx *line, GLOBAL const cplx *twiddles)
{
    UNROLL
    for (int a = 0; a < FIRST; a++) {
        v[a] = line[(a * PITCH + u) * STEP];
        if (a > 0 && SPAN > 1)
            v[a] = times_conjugate(v[a], twiddle_of(twiddles, a, u));
    }
    dft_first_inverse(v);
}

/* All that lies between the outer and the inner stage, the barriers included. */
DEVICE_FN void between(int is_inverse, int t, LOCAL cplx *line, GLOBAL const cplx *twiddles)
{
    BARRIER();
#if MIDDLE > 1
    EACH_DFT (u, t, FIRST * LAST) {
        LOCAL cplx *at = line + (u % FIRST * PITCH + u / FIRST) * STEP;
        GLOBAL const cplx *twiddle = twiddles + SIZE + u / FIRST;
        cplx v[MIDDLE];
        UNROLL
        for (int m = 0; m < MIDDLE; m++) {
            v[m] = at[m * LAST * STEP];
            if (is_inverse && m > 0)
                v[m] = times_conjugate(v[m], LOAD_SHARED(twiddle + m * LAST));
        }
        if (is_inverse)
            dft_middle_inverse(v);
        else
            dft_middle_forward(v);
        UNROLL
        for (int m = 0; m < MIDDLE; m++)
            at[m * LAST * STEP] =
                is_inverse || m == 0 ? v[m] : times(v[m], LOAD_SHARED(twiddle + m * LAST));
    }
    BARRIER();
#endif
}

/* Multiplies the first `count` points by the chirp, and clears the rest. */
DEVICE_FN void apply_chirp(int is_inverse, int count, cplx *v, int u, GLOBAL const cplx *twiddles)
{
    UNROLL
    for (int a = 0; CHIRPED && a < FIRST; a++) {
        GLOBAL const cplx *chirp = twiddles + SIZE + SPAN + a * SPAN + u;
        v[a] = !IS_BELOW(count, a * SPAN, u, SPAN) ? make_cplx(0, 0)
               : is_inverse                        ? times_conjugate(v[a], LOAD_SHARED(chirp))
                                                   : times(v[a], LOAD_SHARED(chirp));
    }
}

DEVICE_FN void first_forward(cplx *v, int u, LOCAL cplx *line, GLOBAL const cplx *twiddles)
{
    apply_chirp(0, N, v, u, twiddles);
    outer_forward(v, u, line, twiddles);
}

DEVICE_FN void first_inverse(cplx *v, int u, LOCAL const cplx *line, GLOBAL const cplx *twiddles)
{
    outer_inverse(v, u, line, twiddles);
    apply_chirp(1, N, v, u, twiddles);
}

DEVICE_FN void middle(int is_inverse, int t, LOCAL cplx *line, GLOBAL const cplx *twiddles)
{
    between(is_inverse && !CHIRPED, t, line, twiddles);
#if CHIRPED
    EACH_DFT (f, t, FIRST * MIDDLE) {
        cplx v[LAST];
        UNROLL
        for (int b = 0; b < LAST; b++)
            v[b] = line[place_in_last(f, b)];
        dft_last_forward(v);
        UNROLL
        for (int b = 0; b < LAST; b++) {
            const cplx filter = LOAD_SHARED(twiddles + 2 * SIZE + SPAN + b * FIRST * MIDDLE + f);
            v[b] = is_inverse ? times_conjugate(v[b], filter) : times(v[b], filter);
        }
        dft_last_inverse(v);
        UNROLL
        for (int b = 0; b < LAST; b++)
            line[place_in_last(f, b)] = v[b];
    }
    between(1, t, line, twiddles);
#endif
}

#define middle_forward(t, line, twiddles) middle(0, t, line, twiddles)
#define middle_inverse(t, line, twiddles) middle(1, t, line, twiddles)

DEVICE_FN void last_forward(cplx *v, int f, LOCAL const cplx *line, GLOBAL const cplx *twiddles)
{
#if CHIRPED
    outer_inverse(v, f, line, twiddles);
    apply_chirp(0, LENGTH, v, f, twiddles);
#else
    UNROLL
    for (int b = 0; b < LAST; b++)
        v[b] = line[place_in_last(f, b)];
    dft_last_forward(v);
#endif
}

DEVICE_FN void last_inverse(cplx *v, int f, LOCAL cplx *line, GLOBAL const cplx *twiddles)
{
#if CHIRPED
    apply_chirp(1, LENGTH, v, f, twiddles);
    outer_forward(v, f, line, twiddles);
#else
    dft_last_inverse(v);
    UNROLL
    for (int b = 0; b < LAST; b++)
        line[place_in_last(f, b)] = v[b];
#endif
}
