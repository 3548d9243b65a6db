/* Small integer helpers and constants. */
#ifndef PSA_BASE_NUMBERS_H
#define PSA_BASE_NUMBERS_H

#include <math.h>
#include <stdbool.h>
#include <stdint.h>

#define PSA_PI 3.14159265358979323846
#define PSA_COUNT_OF(array) ((int)(sizeof(array) / sizeof((array)[0])))

/* Signed, unlike sizeof, since sizes and addresses are. */
enum { REAL_BYTES = 8, COMPLEX_BYTES = 16 };

/* No array is larger than this, so sums of a few sizes cannot overflow. */
#define PSA_MAX_BYTES (INT64_C(1) << 56)

static inline int64_t min64(int64_t a, int64_t b)
{
    return a < b ? a : b;
}

static inline int64_t max64(int64_t a, int64_t b)
{
    return a > b ? a : b;
}

/* llround without its call, for inner loops. */
static inline int64_t nearest_int64(double value)
{
    return (int64_t)(value + copysign(0.5, value));
}

static inline int64_t ceil_div(int64_t a, int64_t b)
{
    return (a + b - 1) / b;
}

static inline int64_t round_up(int64_t a, int64_t multiple)
{
    return ceil_div(a, multiple) * multiple;
}

static inline int64_t product3(const int64_t n[3])
{
    return n[0] * n[1] * n[2];
}

/* False for a NaN, which unlike with < does not set off the host's floating-point traps. */
static inline bool is_within(double value, double least, double most)
{
    return isgreaterequal(value, least) && islessequal(value, most);
}

/* n itself if it is 1 or a prime. */
static inline int64_t smallest_factor(int64_t n)
{
    for (int64_t p = 2; p * p <= n; p++)
        if (n % p == 0)
            return p;
    return n;
}

static inline int64_t largest_factor(int64_t n)
{
    while (smallest_factor(n) < n)
        n /= smallest_factor(n);
    return n;
}

/* A number in [0, 1) that depends on the two arguments alone. */
static inline double psai_draw(uint64_t stream, uint64_t index)
{
    uint64_t bits = (index + 1) * UINT64_C(0x9e3779b97f4a7c15) + (stream << 40);
    for (int round = 0; round < 3; round++)
        bits = (bits ^ bits >> 31) * UINT64_C(0xd6e8feb86659fd93);
    return (double)(bits >> 11) * 0x1p-53;
}

/* Whether n has no prime factor but 2, 3, 5 and 7. */
static inline int is_smooth(int64_t n)
{
    for (int64_t p = 2; p <= 7; p++)
        while (n % p == 0)
            n /= p;
    return n == 1;
}

/* The first such multiple of `step` from n on. */
static inline int64_t next_smooth(int64_t n, int64_t step)
{
    for (n = round_up(n, step); !is_smooth(n);)
        n += step;
    return n;
}

/* Of a value of the transforms. */
static inline int complex_bytes(bool is_single)
{
    return is_single ? COMPLEX_BYTES / 2 : COMPLEX_BYTES;
}

static inline void *host_pointer(int64_t address)
{
    return (void *)(uintptr_t)address; // NOLINT(performance-no-int-to-ptr)
}

static inline int64_t host_address(const void *pointer)
{
    return (int64_t)(uintptr_t)pointer;
}

/* exp(-2 pi i k / n), exact at the quarter turns and correctly symmetric about them. */
void psai_unit_root(int64_t k, int64_t n, double root[2]);

/* Turns doubles into as many floats, at the start of the same memory. */
void psai_narrow(double *values, int64_t count);

#endif
