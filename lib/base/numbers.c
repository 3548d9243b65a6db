#include "base/numbers.h"

#include <math.h>
#include <string.h>

/* cos(2 pi k / n), as the sine of an angle of at most a quarter turn. */
static double cos_turn(int64_t k, int64_t n)
{
    const long double pi = 3.14159265358979323846264338327950288L;
    k = (k % n + n) % n;
    k = min64(k, n - k);
    return (double)sinl(pi * (long double)(n - 4 * k) / (long double)(2 * n));
}

void psai_unit_root(int64_t k, int64_t n, double root[2])
{
    root[0] = cos_turn(k, n);
    root[1] = cos_turn(4 * (k % n) + n, 4 * n);
}

void psai_narrow(double *values, int64_t count)
{
    for (int64_t k = 0; k < count; k++)
        memcpy((char *)values + (size_t)k * sizeof(float), &(float){(float)values[k]},
               sizeof(float));
}
