/* The transform of VECTOR lines at once: decimation in frequency going forward, and its mirror
 * going back. The first stage reads the points where they lie, and supplies the zeros of the
 * padding. */
#include "routes/cpu/passes/butterflies.h"
#include "routes/cpu/passes/stages.h"

#define EACH_DFT(radix, stage_span, has_twiddles, live_points, body) \
    for (int64_t l = 0; l < count; l++, line += line_step) { \
        const struct points p = {points + l * points_step, stride, live_points}; \
        const bool turns = has_twiddles; \
        for (int64_t start = 0, span = stage_span; start < length; start += (radix)*span) \
            for (int64_t u = 0, at = start; u < span; u++, at++) { \
                const scalar *w = twiddles + u * 2 * ((radix)-1); \
                cplx v[MAX_CPU_RADIX]; \
                body; \
            } \
    }

/* Only the first stage can have padding, and the last has a span of 1 and no twiddles. Each has a
 * loop of its own, in which the compiler sees that. */
#define DEFINE_STAGE(name, radix, body) \
    static void name(const struct line *axis, int s, const struct lines *lines) \
    { \
        const scalar *twiddles = (const scalar *)axis->tables + axis->stages[s].twiddles; \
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

static void run_stages(const struct line *line, int sense, const struct lines *lines)
{
    for (int step = 0; step < line->stage_count; step++) {
        const int s = sense == FORWARD ? step : line->stage_count - 1 - step;
        if (line->stages[s].radix > MAX_CPU_RADIX)
            prime_stage(line, s, sense, lines);
        else
            stages[line->stages[s].radix][sense](line, s, lines);
    }
}

static void multiply_by(const scalar *table, int sense, int64_t count, struct points from,
                        struct points to)
{
    for (int64_t i = 0; i < count; i++)
        to.values[i * to.stride] = times(from.values[i * from.stride], table[2 * i],
                                         sense == FORWARD ? table[2 * i + 1] : -table[2 * i + 1]);
}

static void through_chirp(const struct cpu_plan *cpu, const struct line *line, int sense,
                          struct points from, struct points to)
{
    const struct points inner = {line_buffer(cpu, INNER_BUFFER), .stride = 1};
    const struct lines in_place = {inner.values, inner.values, .stride = 1, .count = 1};
    const scalar *chirp = line->tables, *filter = chirp + 2 * line->length;
    multiply_by(chirp, sense, from.live, from, inner);
    memset(inner.values + from.live, 0, (size_t)(line->length - from.live) * sizeof(cplx));
    run_stages(line->chirped, FORWARD, &in_place);
    multiply_by(filter, sense, line->chirped->length, inner, inner);
    run_stages(line->chirped, INVERSE, &in_place);
    multiply_by(chirp, sense, to.live, inner, to);
}

#if PSA_HAVE_FFTW && !SINGLE
/* FFTW wants each line by itself, with its parts interleaved. */
static void through_fftw(const struct cpu_plan *cpu, const struct line *line, int sense,
                         struct points from, struct points to)
{
    double(*in)[2] = line_buffer(cpu, INNER_BUFFER),
    (*out)[2] = line_buffer(cpu, OTHER_INNER_BUFFER);
    for (int64_t i = 0; i < line->length; i++) {
        const cplx v = i < from.live ? from.values[i * from.stride] : (cplx){{0}, {0}};
        UNROLL
        for (int e = 0; e < VECTOR; e++) {
            in[e * line->pitch + i][0] = v.x[e];
            in[e * line->pitch + i][1] = v.y[e];
        }
    }
    psai_fftw_run(cpu, line, sense);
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
#else
#define through_fftw through_chirp /* no line has its plans */
#endif

void transform_lines(const struct cpu_plan *cpu, int axis, int sense, const struct lines *lines)
{
    const struct line *line = &cpu->line[axis];
    for (int64_t l = 0; line->stage_count == 0 && l < lines->count; l++) {
        const struct points sides[] = {
            {lines->points + l * lines->points_step, lines->stride, line->n},
            {lines->spectrum + l * lines->spectrum_step, 1, line->length}};
        (line->chirped != NULL ? through_chirp : through_fftw)(
            cpu, line, sense, sides[sense == INVERSE], sides[sense == FORWARD]);
    }
    run_stages(line, sense, lines);
}
