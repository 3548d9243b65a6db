/* Vectors of one instruction set. Expects ISA (its name), DOUBLES (of a vector: 2, 4 or 8), and
 * SINGLE if the transforms are in single precision. */
#ifndef PSA_ROUTES_CPU_PASSES_VECTORS_H
#define PSA_ROUTES_CPU_PASSES_VECTORS_H

#include <string.h>

#include "routes/cpu/cpu.h"

#ifndef ISA
#define ISA plain
#define DOUBLES 2
#endif

#define JOIN(a, b) JOIN_AS_IS(a, b)
#define JOIN_AS_IS(a, b) a##_##b

#ifdef SINGLE
typedef float scalar;
typedef int32_t scalar_index;
#define HALVES 2
#define FOR_ISA(name) JOIN(JOIN(psai_cpu_##name, ISA), single)
#else
typedef double scalar;
typedef int64_t scalar_index;
#define SINGLE 0
#define HALVES 1
#define FOR_ISA(name) JOIN(psai_cpu_##name, ISA)
#endif

#define INLINE static inline __attribute__((always_inline))
#define UNROLL _Pragma("GCC unroll 16")

/* The transforms work on a `vec`. The host's values, and all sums, are `wide`, and it takes HALVES
 * of those to fill a vec, each as a `narrow`. */
#define VECTOR (1L * HALVES * DOUBLES)
typedef scalar vec __attribute__((vector_size(8 * DOUBLES), may_alias));
typedef scalar narrow __attribute__((vector_size(8 * DOUBLES / HALVES), may_alias));
typedef double wide __attribute__((vector_size(8 * DOUBLES), may_alias));
typedef double loose_wide __attribute__((vector_size(8 * DOUBLES), may_alias, aligned(8)));
typedef scalar_index vec_order __attribute__((vector_size(8 * DOUBLES)));
typedef int64_t wide_order __attribute__((vector_size(8 * DOUBLES)));

typedef struct __attribute__((may_alias)) {
    vec x, y; /* the real and imaginary parts */
} cplx;

/* For the generated DFTs. */
typedef vec real;
#define make_cplx(re, im) ((cplx){re, im})

/* LANES_n(F, ...) lists F(i, ...) for each lane i. */
#define LANES_FROM(i, F, ...) F(i, __VA_ARGS__), F((i) + 1, __VA_ARGS__)
#define LANES_2(...) LANES_FROM(0, __VA_ARGS__)
#define LANES_4(...) LANES_2(__VA_ARGS__), LANES_FROM(2, __VA_ARGS__)
#define LANES_8(...) LANES_4(__VA_ARGS__), LANES_FROM(4, __VA_ARGS__), LANES_FROM(6, __VA_ARGS__)
#define LANES_16(...) \
    LANES_8(__VA_ARGS__), LANES_FROM(8, __VA_ARGS__), LANES_FROM(10, __VA_ARGS__), \
        LANES_FROM(12, __VA_ARGS__), LANES_FROM(14, __VA_ARGS__)
#define WIDE_LANES JOIN(LANES, DOUBLES)
#if VECTOR == DOUBLES
#define VEC_LANES WIDE_LANES
#elif VECTOR == 4
#define VEC_LANES LANES_4
#elif VECTOR == 8
#define VEC_LANES LANES_8
#else
#define VEC_LANES LANES_16
#endif

#ifdef __clang__
#define SHUFFLE(type, a, b, ...) __builtin_shufflevector(a, b, __VA_ARGS__)
#else
#define SHUFFLE(type, a, b, ...) __builtin_shuffle(a, b, (type##_order){__VA_ARGS__})
#endif

/* Two vectors of n lanes trade runs of `gap`, or are interleaved within 16 bytes, which is `run`
 * lanes. Each is one instruction. */
#define TRADED(i, n, run, gap, is_high) \
    ((gap) >= (run) \
         ? (((i) & (gap)) != 0 ? (i) - (gap) + (n) : (i)) + (is_high) * (gap) \
         : (i) / (run) * (run) + (i) % (run) / 2 + (i) % 2 * (n) + (is_high) * (run) / 2)

#define TRADE(type, v, lanes, n, run, gap) \
    UNROLL \
    for (int i = 0; (gap) < (n) && i < (n); i++) { \
        const type a = (v)[i], b = (v)[i | (gap)]; \
        if ((i & (gap)) == 0) { \
            (v)[i] = SHUFFLE(type, a, b, lanes(TRADED, n, run, (gap) % (n), 0)); \
            (v)[i + (gap)] = SHUFFLE(type, a, b, lanes(TRADED, n, run, (gap) % (n), 1)); \
        } \
    }

INLINE void transpose(vec *v)
{
    TRADE(vec, v, VEC_LANES, VECTOR, 2L * HALVES, 2)
    TRADE(vec, v, VEC_LANES, VECTOR, 2L * HALVES, 1)
    TRADE(vec, v, VEC_LANES, VECTOR, 2L * HALVES, 4)
    TRADE(vec, v, VEC_LANES, VECTOR, 2L * HALVES, 8)
}

INLINE void transpose_wide(wide *v)
{
    TRADE(wide, v, WIDE_LANES, DOUBLES, 2, 1)
    TRADE(wide, v, WIDE_LANES, DOUBLES, 2, 2)
    TRADE(wide, v, WIDE_LANES, DOUBLES, 2, 4)
}

#define FROM_END(i, n) ((n)-1 - (i))

INLINE vec reversed(vec v)
{
    return SHUFFLE(vec, v, v, VEC_LANES(FROM_END, VECTOR));
}

#define LANE_OF(i, v) (v)[i]

INLINE narrow narrowed(wide v)
{
    return __builtin_convertvector(v, narrow);
}

/* GCC would convert a whole vector by halves. */
INLINE wide widened(narrow v)
{
    return (wide){WIDE_LANES(LANE_OF, v)};
}

/* values[VECTOR], in single precision times `factor`. */
INLINE vec load_narrowed(const double *values, double factor)
{
    typedef double all __attribute__((vector_size(8 * VECTOR), may_alias, aligned(8)));
    return __builtin_convertvector(*(const all *)values * (SINGLE ? factor : 1), vec);
}

INLINE double vector_sum(wide v)
{
    double sum = 0;
    for (int e = 0; e < DOUBLES; e++)
        sum += v[e];
    return sum;
}

INLINE void prefetch(const void *start, int64_t bytes)
{
    for (int64_t at = 0; at < bytes; at += 64)
        __builtin_prefetch((const char *)start + at, 0, 2);
}

#endif
