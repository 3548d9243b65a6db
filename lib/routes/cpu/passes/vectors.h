/* Vectors of one instruction set. Expects ISA (its name) and VECTOR (its doubles: 2, 4 or 8). */
#ifndef PSA_ROUTES_CPU_PASSES_VECTORS_H
#define PSA_ROUTES_CPU_PASSES_VECTORS_H

#include <string.h>

#include "routes/cpu/cpu.h"

#ifndef ISA
#define ISA plain
#define VECTOR 2
#endif

#define JOIN(a, b) JOIN_AS_IS(a, b)
#define JOIN_AS_IS(a, b) a##_##b
#define FOR_ISA(name) JOIN(psai_cpu_##name, ISA)

#define INLINE static inline __attribute__((always_inline))
#define UNROLL _Pragma("GCC unroll 16")

typedef double vec __attribute__((vector_size(8 * VECTOR), may_alias));
typedef double loose_vec __attribute__((vector_size(8 * VECTOR), may_alias, aligned(8)));
typedef int64_t vector_order __attribute__((vector_size(8 * VECTOR)));

typedef struct __attribute__((may_alias)) {
    vec x, y; /* the real and imaginary parts */
} cplx;

/* For the generated DFTs. */
typedef vec real;
#define make_cplx(re, im) ((cplx){re, im})

#ifdef __clang__
#define SHUFFLE(a, b, ...) __builtin_shufflevector(a, b, __VA_ARGS__)
#else
#define SHUFFLE(a, b, ...) __builtin_shuffle(a, b, (vector_order){__VA_ARGS__})
#endif

#define TRADE(v, gap, low, high) \
    UNROLL \
    for (int i = 0; i < VECTOR; i++) { \
        const vec a = (v)[i], b = (v)[i | (gap)]; \
        if ((i & (gap)) == 0) { \
            (v)[i] = low; \
            (v)[i + (gap)] = high; \
        } \
    }

INLINE void transpose(vec *v)
{
#if VECTOR == 8
    TRADE(v, 1, SHUFFLE(a, b, 0, 8, 2, 10, 4, 12, 6, 14), SHUFFLE(a, b, 1, 9, 3, 11, 5, 13, 7, 15))
    TRADE(v, 2, SHUFFLE(a, b, 0, 1, 8, 9, 4, 5, 12, 13), SHUFFLE(a, b, 2, 3, 10, 11, 6, 7, 14, 15))
    TRADE(v, 4, SHUFFLE(a, b, 0, 1, 2, 3, 8, 9, 10, 11), SHUFFLE(a, b, 4, 5, 6, 7, 12, 13, 14, 15))
#elif VECTOR == 4
    TRADE(v, 1, SHUFFLE(a, b, 0, 4, 2, 6), SHUFFLE(a, b, 1, 5, 3, 7))
    TRADE(v, 2, SHUFFLE(a, b, 0, 1, 4, 5), SHUFFLE(a, b, 2, 3, 6, 7))
#else
    TRADE(v, 1, SHUFFLE(a, b, 0, 2), SHUFFLE(a, b, 1, 3))
#endif
}

INLINE vec reversed(vec v)
{
#if VECTOR == 8
    return SHUFFLE(v, v, 7, 6, 5, 4, 3, 2, 1, 0);
#elif VECTOR == 4
    return SHUFFLE(v, v, 3, 2, 1, 0);
#else
    return SHUFFLE(v, v, 1, 0);
#endif
}

INLINE double vector_sum(vec v)
{
    double sum = 0;
    for (int e = 0; e < VECTOR; e++)
        sum += v[e];
    return sum;
}

INLINE void prefetch(const void *start, int64_t bytes)
{
    for (int64_t at = 0; at < bytes; at += 64)
        __builtin_prefetch((const char *)start + at, 0, 2);
}

#endif
