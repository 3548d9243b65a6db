/* Orbitals with a known locality: each falls off from its own place along z. */
#ifndef PSA_TESTS_CHAIN_H
#define PSA_TESTS_CHAIN_H

#include <math.h>
#include <stdint.h>

/* Adds orbital i of `count`, with `doubles` to a value. They take turns at four places across. */
static inline void add_chain_orbital(double *to, const int64_t n[3], int64_t doubles, int64_t i,
                                     int64_t count, double decay)
{
    const double centre[3] = {0.25 + 0.5 * (double)(i % 2), 0.25 + 0.25 * (double)(i & 2),
                              ((double)i + 0.5 + 0.3 * sin((double)(i * i))) / (double)count};
    for (int64_t p = 0; p < n[0] * n[1] * n[2]; p++) {
        const int64_t at[3] = {p % n[0], p / n[0] % n[1], p / n[0] / n[1]};
        double square = 1 / (decay * decay), half_turn = acos(-1);
        for (int a = 0; a < 3; a++)
            square += pow(sin(half_turn * ((double)at[a] / (double)n[a] - centre[a])) *
                              (double)n[a] / half_turn,
                          2);
        const double phase = 0.3 * (double)(at[2] + i) * (double)(doubles - 1);
        to[doubles * p] += exp(-decay * sqrt(square)) * cos(phase);
        to[doubles * p + doubles - 1] += exp(-decay * sqrt(square)) * sin(phase);
    }
}

#endif
