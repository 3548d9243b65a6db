/* One transform of LENGTH = FIRST * MIDDLE * LAST by a TEAM of threads. Each stage is a DFT in
 * registers; between stages the line lies in local memory, where each thread writes back the very
 * elements that it read. MIDDLE is 1 unless the length needs three stages.
 *
 * Expects: those four, N (the points that are not padding), PITCH (of the line's FIRST rows), STEP
 * (between its elements), and the generated dft_<stage>_<sense> functions.
 *
 * Element a of the first stage's DFT u is point a * SPAN + u. Element b of the last stage's DFT f
 * is frequency b * BANDS + f. The twiddles are [FIRST][SPAN], then [MIDDLE][LAST]. */

#define LENGTH (FIRST * MIDDLE * LAST)
#define SPAN (MIDDLE * LAST)
#define BANDS (FIRST * MIDDLE)

/* The team place of a thread that has nothing to do but meet the barriers. */
#define IDLE LENGTH

/* The compiler can see that this runs at most once when the team is large enough. */
#define EACH_DFT(u, t, count) \
    for (int u = (t); u < (count); u = (count) <= TEAM ? (count) : u + TEAM)

/* Whether base + u < N for some u < span; for most bases that is known when compiling. */
#define IS_INSIDE(base, u, span) ((base) + (span) <= N || ((base) < N && (base) + (u) < N))

DEVICE_FN int place_of_point(int x)
{
    return (x / SPAN * PITCH + x % SPAN) * STEP;
}

DEVICE_FN int place_of_band(int f, int b)
{
    return ((MIDDLE == 1 ? f * PITCH : f % FIRST * PITCH + f / FIRST * LAST) + b) * STEP;
}

/* Loads bound the y and z passes before arithmetic does, so most twiddles are products of two. */
DEVICE_FN cplx twiddle_of(GLOBAL const cplx *twiddles, int a, int u)
{
    if (a > 4 && a % 4 != 0 && STEP > 1)
        return times(LOAD_SHARED(twiddles + a / 4 * 4 * SPAN + u),
                     LOAD_SHARED(twiddles + a % 4 * SPAN + u));
    return LOAD_SHARED(twiddles + a * SPAN + u);
}

DEVICE_FN void first_forward(cplx *v, int u, LOCAL cplx *line, GLOBAL const cplx *twiddles)
{
    dft_first_forward(v);
    UNROLL
    for (int a = 0; a < FIRST; a++)
        line[(a * PITCH + u) * STEP] =
            a == 0 || SPAN == 1 ? v[a] : times(v[a], twiddle_of(twiddles, a, u));
}

DEVICE_FN void first_inverse(cplx *v, int u, LOCAL const cplx *line, GLOBAL const cplx *twiddles)
{
    UNROLL
    for (int a = 0; a < FIRST; a++) {
        v[a] = line[(a * PITCH + u) * STEP];
        if (a > 0 && SPAN > 1)
            v[a] = times_conjugate(v[a], twiddle_of(twiddles, a, u));
    }
    dft_first_inverse(v);
}

/* All that lies between the first and the last stage, the barriers included. */
DEVICE_FN void middle(int is_inverse, int t, LOCAL cplx *line, GLOBAL const cplx *twiddles)
{
    BARRIER();
#if MIDDLE > 1
    EACH_DFT (u, t, FIRST * LAST) {
        LOCAL cplx *at = line + (u % FIRST * PITCH + u / FIRST) * STEP;
        GLOBAL const cplx *twiddle = twiddles + LENGTH + u / FIRST;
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

#define middle_forward(t, line, twiddles) middle(0, t, line, twiddles)
#define middle_inverse(t, line, twiddles) middle(1, t, line, twiddles)

DEVICE_FN void last_forward(cplx *v, int f, LOCAL const cplx *line)
{
    UNROLL
    for (int b = 0; b < LAST; b++)
        v[b] = line[place_of_band(f, b)];
    dft_last_forward(v);
}

DEVICE_FN void last_inverse(cplx *v, int f, LOCAL cplx *line)
{
    dft_last_inverse(v);
    UNROLL
    for (int b = 0; b < LAST; b++)
        line[place_of_band(f, b)] = v[b];
}
