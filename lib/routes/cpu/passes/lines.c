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

/* INT64_MAX lets the compiler drop the branches, which would make it load all before it adds. */
INLINE bool is_live(struct points p, int64_t at)
{
    return (__builtin_constant_p(p.live) && p.live == INT64_MAX) || at < p.live;
}

/* Between DFT u's points and v. An inverse DFT is a forward one with the two parts swapped. */
INLINE void load_points(int radix, cplx *v, struct points p, int64_t at, int64_t span)
{
    UNROLL
    for (int a = 0; a < radix; a++, at += span)
        v[a] = is_live(p, at) ? p.values[at * p.stride] : (cplx){{0}, {0}};
}

INLINE void store_points(int radix, const cplx *v, struct points p, int64_t at, int64_t span)
{
    UNROLL
    for (int a = 0; a < radix; a++, at += span)
        if (is_live(p, at))
            p.values[at * p.stride] = (cplx){v[a].y, v[a].x};
}

INLINE cplx times(cplx a, double re, double im)
{
    return (cplx){a.x * re - a.y * im, a.y * re + a.x * im};
}

INLINE void store_bands(int radix, const cplx *v, cplx *at, int64_t span, bool turns,
                        const double *w)
{
    at[0] = v[0];
    UNROLL
    for (int a = 1; a < radix; a++, w += 2)
        at[a * span] = turns ? times(v[a], w[0], w[1]) : v[a];
}

INLINE void load_bands(int radix, cplx *v, const cplx *at, int64_t span, bool turns,
                       const double *w)
{
    v[0] = (cplx){at[0].y, at[0].x};
    UNROLL
    for (int a = 1; a < radix; a++, w += 2) {
        v[a] = (cplx){at[a * span].y, at[a * span].x};
        v[a] = turns ? times(v[a], w[0], w[1]) : v[a];
    }
}

#define EACH_DFT(radix, stage_span, has_twiddles, live_points, body) \
    for (int64_t l = 0; l < count; l++, line += line_step) { \
        const struct points p = {points + l * points_step, stride, live_points}; \
        const bool turns = has_twiddles; \
        for (int64_t start = 0, span = stage_span; start < length; start += (radix)*span) \
            for (int64_t u = 0, at = start; u < span; u++, at++) { \
                const double *w = twiddles + u * 2 * ((radix)-1); \
                cplx v[MAX_CPU_RADIX]; \
                body; \
            } \
    }

/* Only the first stage can have padding, and the last has a span of 1 and no twiddles. Each has a
 * loop of its own, in which the compiler sees that. */
#define DEFINE_STAGE(name, radix, body) \
    static void name(const struct line *axis, int s, const struct lines *lines) \
    { \
        const double *twiddles = axis->stages[s].twiddles; \
        const int64_t length = axis->length, count = lines->count, \
                      line_step = lines->spectrum_step, \
                      points_step = s == 0 ? lines->points_step : line_step, \
                      stride = s == 0 ? lines->stride : 1, live = axis->n, \
                      own_span = can_precede(radix) ? axis->stages[s].span : 1; \
        cplx *line = lines->spectrum, *points = s == 0 ? lines->points : line; \
        if (s == 0 && live < length) { \
            EACH_DFT (radix, own_span, can_precede(radix), live, body) \
        } else if (own_span > 1) { \
            EACH_DFT (radix, own_span, true, INT64_MAX, body) \
        } else { \
            EACH_DFT (radix, 1, false, INT64_MAX, body) \
        } \
    }

#define DEFINE_STAGES(r) \
    DEFINE_STAGE(forward_##r, r, \
                 (load_points(r, v, p, at, span), dft_##r(v), \
                  store_bands(r, v, line + at, span, turns, w))) \
    DEFINE_STAGE(inverse_##r, r, \
                 (load_bands(r, v, line + at, span, turns, w), dft_##r(v), \
                  store_points(r, v, p, at, span)))
#define STAGE_NAMES(r) [r] = {forward_##r, inverse_##r},

RADICES(DEFINE_STAGES)

static void (*const stages[][2])(const struct line *, int,
                                 const struct lines *) = {RADICES(STAGE_NAMES)};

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

void transform_lines(const struct cpu_plan *cpu, int axis, int sense, const struct lines *lines)
{
    const struct line *line = &cpu->line[axis];
    for (int64_t l = 0; line->fftw[sense] != NULL && l < lines->count; l++) {
        const struct points sides[] = {
            {lines->points + l * lines->points_step, lines->stride, line->n},
            {lines->spectrum + l * lines->spectrum_step, 1, line->length}};
        through_fftw(cpu, line, sense, sides[sense == INVERSE], sides[sense == FORWARD]);
    }
    for (int step = 0; step < line->stage_count; step++) {
        const int s = sense == FORWARD ? step : line->stage_count - 1 - step;
        stages[line->stages[s].radix][sense](line, s, lines);
    }
}
