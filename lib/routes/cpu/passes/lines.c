/* The transform of VECTOR lines at once: decimation in frequency going forward, and its mirror
 * going back. The first stage reads the points where they lie, and supplies the zeros of the
 * padding. */
#include "routes/cpu/passes/butterflies.h"
#include "routes/cpu/passes/passes.h"

/* The points' side of a stage: those from `live` on are 0, or are not wanted. */
struct points {
    cplx *values;
    int64_t stride, live;
};

/* Between DFT u's points and v. An inverse DFT is a forward one with the two parts swapped. */
INLINE void load_points(int radix, cplx *v, struct points p, int64_t at, int64_t span)
{
    UNROLL
    for (int a = 0; a < radix; a++, at += span)
        v[a] = at < p.live ? p.values[at * p.stride] : (cplx){{0}, {0}};
}

INLINE void store_points(int radix, const cplx *v, struct points p, int64_t at, int64_t span)
{
    UNROLL
    for (int a = 0; a < radix; a++, at += span)
        if (at < p.live)
            p.values[at * p.stride] = (cplx){v[a].y, v[a].x};
}

INLINE cplx times(cplx a, double re, double im)
{
    return (cplx){a.x * re - a.y * im, a.y * re + a.x * im};
}

INLINE void store_bands(int radix, const cplx *v, cplx *at, int64_t span, const double *w)
{
    at[0] = v[0];
    UNROLL
    for (int a = 1; a < radix; a++, w += 2)
        at[a * span] = span > 1 ? times(v[a], w[0], w[1]) : v[a];
}

INLINE void load_bands(int radix, cplx *v, const cplx *at, int64_t span, const double *w)
{
    v[0] = (cplx){at[0].y, at[0].x};
    UNROLL
    for (int a = 1; a < radix; a++, w += 2) {
        v[a] = (cplx){at[a * span].y, at[a * span].x};
        v[a] = span > 1 ? times(v[a], w[0], w[1]) : v[a];
    }
}

#define EACH_DFT(radix, span, body) \
    for (int64_t start = 0; start < length; start += (radix) * (span)) \
        for (int64_t u = 0, at = start; u < (span); u++, at++) { \
            const double *w = twiddles + u * 2 * ((radix)-1); \
            cplx v[MAX_CPU_RADIX]; \
            body; \
        }

/* The last stage has a span of 1 and no twiddles, which the compiler can see in its own loop. */
#define DEFINE_STAGE(name, radix, body) \
    static void name(const struct stage *stage, int64_t length, struct points p, cplx *line) \
    { \
        const double *twiddles = stage->twiddles; \
        if (stage->span > 1) { \
            const int64_t span = stage->span; \
            EACH_DFT (radix, span, body) \
        } else { \
            const int64_t span = 1; \
            EACH_DFT (radix, span, body) \
        } \
    }

#define DEFINE_STAGES(r) \
    DEFINE_STAGE( \
        forward_##r, r, \
        (load_points(r, v, p, at, span), dft_##r(v), store_bands(r, v, line + at, span, w))) \
    DEFINE_STAGE( \
        inverse_##r, r, \
        (load_bands(r, v, line + at, span, w), dft_##r(v), store_points(r, v, p, at, span)))
#define STAGE_NAMES(r) [r] = {forward_##r, inverse_##r},

RADICES(DEFINE_STAGES)

static void (*const stages[][2])(const struct stage *, int64_t, struct points,
                                 cplx *) = {RADICES(STAGE_NAMES)};

/* FFTW wants each line by itself, with its parts interleaved. */
static void through_fftw(const struct cpu_plan *cpu, const struct line *line, int sense,
                         struct points from, struct points to)
{
    fftw_complex *in = line_buffer(cpu, FFTW_IN), *out = line_buffer(cpu, FFTW_OUT);
    for (int64_t i = 0; i < line->length; i++) {
        const cplx v = i < from.live ? from.values[i * from.stride] : (cplx){{0}, {0}};
        UNROLL
        for (int e = 0; e < VECTOR; e++) {
            in[e * line->pitch + i][0] = v.x[e];
            in[e * line->pitch + i][1] = v.y[e];
        }
    }
    fftw_execute_dft(line->fftw[sense], in, out);
    for (int64_t i = 0; i < to.live; i++) {
        cplx v = {{0}, {0}};
        UNROLL
        for (int e = 0; e < VECTOR; e++) {
            v.x[e] = out[e * line->pitch + i][0];
            v.y[e] = out[e * line->pitch + i][1];
        }
        to.values[i * to.stride] = v;
    }
}

void line_forward(const struct cpu_plan *cpu, int axis, const cplx *points, int64_t stride,
                  cplx *spectrum)
{
    const struct line *line = &cpu->line[axis];
    const struct points given = {(cplx *)points, stride, line->n},
                        whole = {spectrum, 1, line->length};
    if (line->fftw[FORWARD] != NULL)
        through_fftw(cpu, line, FORWARD, given, whole);
    for (int s = 0; s < line->stage_count; s++)
        stages[line->stages[s].radix][FORWARD](&line->stages[s], line->length,
                                               s == 0 ? given : whole, spectrum);
}

void line_inverse(const struct cpu_plan *cpu, int axis, cplx *spectrum, cplx *points,
                  int64_t stride)
{
    const struct line *line = &cpu->line[axis];
    const struct points wanted = {points, stride, line->n}, whole = {spectrum, 1, line->length};
    if (line->fftw[INVERSE] != NULL)
        through_fftw(cpu, line, INVERSE, whole, wanted);
    for (int s = line->stage_count - 1; s >= 0; s--)
        stages[line->stages[s].radix][INVERSE](&line->stages[s], line->length,
                                               s == 0 ? wanted : whole, spectrum);
}
