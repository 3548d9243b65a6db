/* Small forward DFTs, in place, on values that the compiler keeps in registers. */
#ifndef PSA_ROUTES_CPU_PASSES_BUTTERFLIES_H
#define PSA_ROUTES_CPU_PASSES_BUTTERFLIES_H

#include "routes/cpu/passes/vectors.h"

enum { MAX_CPU_RADIX = 9 };

INLINE cplx plus(cplx a, cplx b)
{
    return (cplx){a.x + b.x, a.y + b.y};
}

INLINE cplx minus(cplx a, cplx b)
{
    return (cplx){a.x - b.x, a.y - b.y};
}

INLINE cplx times(cplx a, double re, double im)
{
    return (cplx){a.x * re - a.y * im, a.y * re + a.x * im};
}

INLINE cplx times_minus_i(cplx a)
{
    return (cplx){a.y, -a.x};
}

INLINE void dft2(cplx *a, cplx *b)
{
    const cplx first = *a;
    *a = plus(first, *b);
    *b = minus(first, *b);
}

INLINE void dft4(cplx *a, cplx *b, cplx *c, cplx *d)
{
    dft2(a, c);
    dft2(b, d);
    const cplx odd_sum = *b, odd_difference = times_minus_i(*d), difference = *c;
    *c = minus(*a, odd_sum);
    *a = plus(*a, odd_sum);
    *b = plus(difference, odd_difference);
    *d = minus(difference, odd_difference);
}

/* For 3, 5 and 7, on v[0], v[step], ..., by the symmetry of the sines and cosines. */
INLINE void prime_dft(int n, cplx *v, int64_t step)
{
    static const double roots[3][3][2] = {{{-0.5, 0.86602540378443864676}},
                                          {{0.30901699437494742410, 0.95105651629515357212},
                                           {-0.80901699437494742410, 0.58778525229247312917}},
                                          {{0.62348980185873353053, 0.78183148246802980871},
                                           {-0.22252093395631440429, 0.97492791218182360702},
                                           {-0.90096886790241912624, 0.43388373911755812048}}};
    const cplx first = v[0];
    cplx sum[4], difference[4];
    UNROLL
    for (int j = 1; j <= n / 2; j++) {
        sum[j] = plus(v[j * step], v[(n - j) * step]);
        difference[j] = times_minus_i(minus(v[j * step], v[(n - j) * step]));
        v[0] = plus(v[0], sum[j]);
    }
    UNROLL
    for (int k = 1; k <= n / 2; k++) {
        cplx even = first, odd = first;
        UNROLL
        for (int j = 1; j <= n / 2; j++) {
            const int turn = j * k % n, is_far = turn > n / 2;
            const double *root = roots[n / 2 - 1][(is_far ? n - turn : turn) - 1];
            const double sine = is_far ? -root[1] : root[1];
            const cplx term = {difference[j].x * sine, difference[j].y * sine};
            even = plus(even, (cplx){sum[j].x * root[0], sum[j].y * root[0]});
            odd = j > 1 ? plus(odd, term) : term;
        }
        v[k * step] = plus(even, odd);
        v[(n - k) * step] = minus(even, odd);
    }
}

/* By Good-Thomas, with no twiddles. */
INLINE void dft6(cplx *v)
{
    cplx even[3] = {v[0], v[2], v[4]}, odd[3] = {v[3], v[5], v[1]};
    prime_dft(3, even, 1);
    prime_dft(3, odd, 1);
    UNROLL
    for (int k = 0; k < 6; k++)
        v[k] = k % 2 == 0 ? plus(even[k % 3], odd[k % 3]) : minus(even[k % 3], odd[k % 3]);
}

INLINE void dft8(cplx *v)
{
    const double half_root = 0.70710678118654752440;
    cplx even[4] = {v[0], v[2], v[4], v[6]}, odd[4] = {v[1], v[3], v[5], v[7]};
    dft4(&even[0], &even[1], &even[2], &even[3]);
    dft4(&odd[0], &odd[1], &odd[2], &odd[3]);
    odd[1] = (cplx){(odd[1].x + odd[1].y) * half_root, (odd[1].y - odd[1].x) * half_root};
    odd[2] = times_minus_i(odd[2]);
    odd[3] = (cplx){(odd[3].y - odd[3].x) * half_root, (odd[3].x + odd[3].y) * -half_root};
    UNROLL
    for (int k = 0; k < 4; k++) {
        v[k] = plus(even[k], odd[k]);
        v[k + 4] = minus(even[k], odd[k]);
    }
}

INLINE void dft9(cplx *v)
{
    cplx w[9];
    UNROLL
    for (int j = 0; j < 3; j++)
        prime_dft(3, v + j, 3);
    v[4] = times(v[4], 0.76604444311897803520, -0.64278760968653932632);
    v[5] = times(v[5], 0.17364817766693034885, -0.98480775301220805937);
    v[7] = times(v[7], 0.17364817766693034885, -0.98480775301220805937);
    v[8] = times(v[8], -0.93969262078590838405, -0.34202014332566873304);
    UNROLL
    for (int k = 0; k < 9; k++)
        w[k] = v[k % 3 * 3 + k / 3];
    UNROLL
    for (int j = 0; j < 3; j++)
        prime_dft(3, w + j, 3);
    UNROLL
    for (int k = 0; k < 9; k++)
        v[k] = w[k];
}

/* A macro, so that a build without optimisation does not inline every radix into each. */
#define DFT_1(v) (void)(v)
#define DFT_2(v) dft2(v, (v) + 1)
#define DFT_3(v) prime_dft(3, v, 1)
#define DFT_4(v) dft4(v, (v) + 1, (v) + 2, (v) + 3)
#define DFT_5(v) prime_dft(5, v, 1)
#define DFT_6(v) dft6(v)
#define DFT_7(v) prime_dft(7, v, 1)
#define DFT_8(v) dft8(v)
#define DFT_9(v) dft9(v)

#endif
