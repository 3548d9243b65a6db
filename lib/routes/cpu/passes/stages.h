/* The loads and stores around the DFTs of a stage. */
#ifndef PSA_ROUTES_CPU_PASSES_STAGES_H
#define PSA_ROUTES_CPU_PASSES_STAGES_H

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

INLINE cplx times(cplx a, scalar re, scalar im)
{
    return (cplx){a.x * re - a.y * im, a.y * re + a.x * im};
}

INLINE void store_bands(int radix, const cplx *v, cplx *at, int64_t span, bool turns,
                        const scalar *w)
{
    at[0] = v[0];
    UNROLL
    for (int a = 1; a < radix; a++, w += 2)
        at[a * span] = turns ? times(v[a], w[0], w[1]) : v[a];
}

INLINE void load_bands(int radix, cplx *v, const cplx *at, int64_t span, bool turns,
                       const scalar *w)
{
    v[0] = (cplx){at[0].y, at[0].x};
    UNROLL
    for (int a = 1; a < radix; a++, w += 2) {
        v[a] = (cplx){at[a * span].y, at[a * span].x};
        v[a] = turns ? times(v[a], w[0], w[1]) : v[a];
    }
}

#endif
