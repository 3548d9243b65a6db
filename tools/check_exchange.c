/* Every kind of exchange, for orbitals of a few plane waves each. Their gradients are then short
 * sums, which need no grid and no transform. */
#include <complex.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "check.h"

/* An orbital has Miller indices from -1 to 1, and so its gradient from -3 to 3. */
enum { WAVES = 27, SPAN = 7, SPECTRUM = SPAN * SPAN * SPAN, ORBITALS = 12, KPOINTS = 3 };

enum feature {
    COMPLEX = 1,
    SPINORS = 2,
    TWO_SETS = 4,
    LIST = 8,
    K_MESH = 16,
    AS_WAVES = 32,
    STREAMED = 64
};

static const int64_t n[3] = {20, 18, 24};
static const double cell[9] = {5, 0, 0, 1, 6, 0, -0.5, 0.8, 7};
#define VOLUME 210.0

struct system {
    int features, components;
    double occupations[ORBITALS];
    double complex orbitals[ORBITALS][2][SPECTRUM], gradients[ORBITALS][2][SPECTRUM];
    double energy;
};

/* Where wave w lies in a spectrum. Wave WAVES - 1 - w is its opposite, and places add as waves do.
 */
static int place_of(int w)
{
    return SPECTRUM / 2 + (w % 3 - 1) + SPAN * (w / 3 % 3 - 1 + SPAN * (w / 9 - 1));
}

static int miller_of(int place, int axis)
{
    return (axis == 0 ? place : axis == 1 ? place / SPAN : place / SPAN / SPAN) % SPAN - SPAN / 2;
}

static double k_of(const struct system *s, int orbital)
{
    const int point = orbital / (ORBITALS / KPOINTS);
    return s->features & K_MESH ? (double)point / KPOINTS : 0;
}

/* The cell's matrix is triangular, so G follows from its products with the vectors in turn. */
static double coulomb(int place, double shift)
{
    double g[3], square = 0;
    for (int a = 0; a < 3; a++) {
        g[a] = 2 * M_PI * (miller_of(place, a) + (a == 2 ? shift : 0));
        for (int c = 0; c < a; c++)
            g[a] -= cell[3 * a + c] * g[c];
        g[a] /= cell[3 * a + a];
        square += g[a] * g[a];
    }
    return square > 0 ? 4 * M_PI / square : 0;
}

static bool is_paired(const struct system *s, int i, int j)
{
    if (s->features & TWO_SETS)
        return (i < ORBITALS / 2) != (j < ORBITALS / 2);
    return !(s->features & LIST) || i == j || i + j == ORBITALS - 1;
}

static void add_pair(struct system *s, int i, int j)
{
    double complex potential[SPECTRUM] = {0};
    for (int k = 0; k < s->components * WAVES * WAVES; k++) {
        const int c = k / WAVES / WAVES, a = place_of(k % WAVES), b = place_of(k / WAVES % WAVES),
                  difference = SPECTRUM / 2 + a - b;
        potential[difference] += s->orbitals[i][c][a] * conj(s->orbitals[j][c][b]) *
                                 coulomb(difference, k_of(s, i) - k_of(s, j)) / VOLUME;
    }
    for (int k = 0; k < s->components * WAVES * SPECTRUM; k++) {
        const int c = k / SPECTRUM / WAVES, b = place_of(k / SPECTRUM % WAVES), p = k % SPECTRUM;
        if (potential[p] != 0)
            s->gradients[i][c][p + b - SPECTRUM / 2] -=
                s->occupations[j] * potential[p] * s->orbitals[j][c][b];
    }
}

static void work_out(struct system *s)
{
    for (int k = 0; k < ORBITALS * s->components * WAVES; k++) {
        const int w = k % WAVES;
        double complex *orbital = s->orbitals[k / WAVES % ORBITALS][k / WAVES / ORBITALS];
        const double complex value = sin((double)k * k) + I * cos(0.7 * k * k);
        orbital[place_of(w)] += value;
        orbital[place_of(WAVES - 1 - w)] += s->features & COMPLEX ? 0 : conj(value);
    }
    for (int i = 0; i < ORBITALS; i++)
        s->occupations[i] = 1 + 0.1 * i;
    for (int i = 0; i < ORBITALS; i++) {
        for (int j = 0; j < ORBITALS; j++)
            if (is_paired(s, i, j))
                add_pair(s, i, j);
        for (int k = 0; k < s->components * SPECTRUM; k++)
            s->energy += 0.5 * s->occupations[i] *
                         creal(conj(s->orbitals[i][k / SPECTRUM][k % SPECTRUM]) *
                               s->gradients[i][k / SPECTRUM][k % SPECTRUM]);
    }
}

/* Real orbitals list one of G and -G. */
static int waves_of(const struct system *s)
{
    return s->features & COMPLEX ? WAVES : WAVES / 2 + 1;
}

static int64_t doubles_of(const struct system *s)
{
    return s->features & AS_WAVES ? INT64_C(2) * waves_of(s)
                                  : n[0] * n[1] * n[2] * (1 + (s->features & COMPLEX));
}

/* A spectrum as the library takes it: its coefficients, or its values on the grid. */
static void lay_out(const struct system *s, const double complex *spectrum, double *to)
{
    for (int w = 0; w < waves_of(s) && s->features & AS_WAVES; w++) {
        *to++ = creal(spectrum[place_of(w)]);
        *to++ = cimag(spectrum[place_of(w)]);
    }
    for (int64_t row = 0; row < n[1] * n[2] && !(s->features & AS_WAVES); row++) {
        const int64_t y = row % n[1], z = row / n[1];
        double complex along_x[SPAN] = {0};
        for (int p = 0; p < SPECTRUM; p += SPAN) {
            const double turns = miller_of(p, 1) * (double)y / (double)n[1] +
                                 miller_of(p, 2) * (double)z / (double)n[2];
            const double complex phase = cexp(2 * M_PI * I * turns) / sqrt(VOLUME);
            for (int m = 0; m < SPAN; m++)
                along_x[m] += phase * spectrum[p + m];
        }
        for (int64_t x = 0; x < n[0]; x++) {
            const double complex step = cexp(2 * M_PI * I * (double)x / (double)n[0]);
            double complex value = 0;
            for (int m = SPAN - 1; m >= 0; m--)
                value = value * step + along_x[m];
            value *= conj(step * step * step);
            *to++ = creal(value);
            if (s->features & COMPLEX)
                *to++ = cimag(value);
        }
    }
}

static void describe(const struct system *s, psa_pairs *pairs, psa_address orbitals,
                     psa_address gradients)
{
    const int groups = s->features & K_MESH     ? KPOINTS
                       : s->features & TWO_SETS ? 2
                                                : 1,
              count = ORBITALS / groups;
    const int64_t bytes = 8 * doubles_of(s) * s->components;
    int64_t miller[WAVES][3], list[2][2 * ORBITALS];
    for (int k = 0; k < 3 * WAVES; k++)
        miller[k / 3][k % 3] = miller_of(place_of(k / 3), k % 3);
    for (int p = 0; p < 2 * ORBITALS; p++) {
        list[0][p] = p % ORBITALS;
        list[1][p] = p < ORBITALS ? p : 2 * ORBITALS - 1 - p;
    }
    must(psa_pairs_set_complex(pairs, s->features & COMPLEX));
    must(psa_pairs_set_spinors(pairs, s->components - 1));
    must(psa_pairs_set_list(pairs, s->features & LIST ? ORBITALS * 3 / 2 : -1, list[0], list[1]));
    if (s->features & STREAMED) /* with room for two thirds of the arrays */
        must(psa_pairs_set_host(pairs, 1, bytes * ORBITALS * 4 / 3));
    for (int first = 0; first < ORBITALS; first += count) {
        const int side = s->features & TWO_SETS && first > 0;
        const double k[3] = {0, 0, k_of(s, first)}, *f = s->occupations + first;
        const psa_address own = orbitals + first * bytes, sums = gradients + first * bytes;
        if (s->features & AS_WAVES) {
            must(psa_pairs_add_waves(pairs, side, k, 1, waves_of(s), miller[0], count, own, sums, 0,
                                     f));
        } else if (s->features & K_MESH) {
            must(psa_pairs_add_kpoint(pairs, side, k, 1, count, own, sums, 0, f));
        } else {
            must(psa_pairs_set_orbitals(pairs, side, count, own, 0, f));
            must(psa_pairs_set_gradients(pairs, side, sums, 0));
        }
    }
}

static void check_system(struct checker *checker, const struct trial *trial, int features)
{
    struct system *s = must_allocate(1, sizeof *s);
    s->features = features;
    s->components = features & SPINORS ? 2 : 1;
    work_out(s);
    const int64_t count = doubles_of(s) * s->components * ORBITALS;
    double *orbitals = must_allocate(3 * count, sizeof *orbitals), *gradients = orbitals + count,
           *expected = gradients + count, energy = 0;
    for (int k = 0; k < ORBITALS * s->components; k++) {
        const int i = k / s->components, c = k % s->components;
        lay_out(s, s->orbitals[i][c], orbitals + k * doubles_of(s));
        lay_out(s, s->gradients[i][c], expected + k * doubles_of(s));
    }
    const psa_address start =
        features & STREAMED ? (intptr_t)orbitals : uploaded(checker, orbitals, 2 * count);
    psa_pairs *pairs = NULL;
    must(psa_pairs_create(&pairs));
    describe(s, pairs, start, start + 8 * count);
    int status = psa_exchange(trial->plan, trial->green, pairs, &energy);
    if (!(features & STREAMED))
        THEN(status,
             psa_memory_download(checker->context, gradients, start + 8 * count, 8 * count));
    record(checker, trial, status,
           largest_error(gradients, expected, count) + fabs(energy / s->energy - 1),
           tolerance_for(trial->plan, CHECK_TOLERANCE));
    must(psa_pairs_destroy(pairs));
    free(orbitals);
    free(s);
}

int run_exchange_checks(const struct arguments *arguments, FILE *out)
{
    static const struct {
        const char *name;
        int features;
        bool is_also_mixed;
    } kinds[] = {{"real orbitals", 0, true},
                 {"complex orbitals", COMPLEX, true},
                 {"spinors", COMPLEX | SPINORS, false},
                 {"two sets", TWO_SETS, false},
                 {"a list of pairs", LIST, true},
                 {"a k mesh", COMPLEX | K_MESH, true},
                 {"coefficients on a k mesh", COMPLEX | K_MESH | AS_WAVES, false},
                 {"real coefficients", AS_WAVES, false},
                 {"streaming", STREAMED, false},
                 {"streaming a k mesh", COMPLEX | K_MESH | STREAMED, false}};
    struct checker checker = open_checker(arguments, out);
    for (int in_mixed = 0; in_mixed < 2; in_mixed++) {
        struct trial trial = {"a skew cell", .what = "exchange"};
        if (!open_trial(&checker, &trial, n, (int64_t[]){1, 1, 1}, cell,
                        in_mixed ? "g0=drop,precision=mixed" : "g0=drop,precision=double"))
            continue;
        for (int k = 0; k < COUNT_OF(kinds); k++) {
            trial.subject = kinds[k].name;
            if (!in_mixed || kinds[k].is_also_mixed)
                check_system(&checker, &trial, kinds[k].features);
        }
    }
    return close_checker(&checker);
}
