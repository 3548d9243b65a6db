/* The two solvers that have kernels and libraries of their own: the solvent, and the tolerance. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "check.h"

#define SOLVENT_ERROR 1e-8 /* that the default residual of 1e-10 leaves room for */
#define TRIED_TOLERANCE 1e-3

static const int64_t crystal[3] = {1, 1, 1};

/* In a cube of side 2 pi, V = cos x + sin(y + z) and epsilon = 3 + cos y + sin z. The density is
 * what makes that the solution. */
static void check_solvent(struct checker *checker, const char *settings)
{
    const int64_t n[3] = {36, 30, 35}, points = n[0] * n[1] * n[2];
    struct trial trial = {"a varying dielectric", .what = "solvent"};
    if (!open_trial(checker, &trial, n, crystal,
                    (double[]){2 * M_PI, 0, 0, 0, 2 * M_PI, 0, 0, 0, 2 * M_PI}, settings))
        return;
    double *rho = must_allocate(4 * points, sizeof *rho), *epsilon = rho + points,
           *potential = epsilon + points, *expected = potential + points;
    for (int64_t p = 0; p < points; p++) {
        const int64_t at[3] = {p % n[0], p / n[0] % n[1], p / n[0] / n[1]};
        const double x = 2 * M_PI * (double)at[0] / (double)n[0],
                     y = 2 * M_PI * (double)at[1] / (double)n[1],
                     z = 2 * M_PI * (double)at[2] / (double)n[2];
        expected[p] = cos(x) + sin(y + z);
        epsilon[p] = 3 + cos(y) + sin(z);
        rho[p] =
            (epsilon[p] * (cos(x) + 2 * sin(y + z)) - (cos(z) - sin(y)) * cos(y + z)) / (4 * M_PI);
    }
    const psa_address grids = uploaded(checker, rho, 3 * points), result = grids + 16 * points;
    int status = psa_solve_solvent(trial.plan, trial.green, grids, grids + 8 * points, 0, result,
                                   NULL, NULL, NULL, NULL, 0);
    THEN(status, psa_memory_download(checker->context, potential, result, 8 * points));
    record(checker, &trial, status, largest_error(potential, expected, points), SOLVENT_ERROR);
    free(rho);
}

int run_solvent_checks(const struct arguments *arguments, FILE *out)
{
    struct checker checker = open_checker(arguments, out);
    check_solvent(&checker, "precision=double");
    check_solvent(&checker, "precision=mixed");
    return close_checker(&checker);
}

enum { CHAIN = 64 };
static const int64_t chain_grid[3] = {16, 16, 160};

/* Each orbital is the sum or the difference of two that fall off from places far apart. */
static void fill_chain(double *orbitals, int64_t doubles)
{
    const int64_t *n = chain_grid, points = n[0] * n[1] * n[2];
    for (int64_t k = 0; k < CHAIN * points; k++) {
        const int64_t i = k / points, p = k % points,
                      at[3] = {p % n[0], p / n[0] % n[1], p / n[0] / n[1]};
        const double centre[3] = {4 + 8 * (double)(i % 2), 4 + 4 * (double)(i & 2),
                                  2.5 * (double)i};
        double square = 4;
        for (int a = 0; a < 3; a++)
            square += pow(remainder((double)at[a] - centre[a], (double)n[a]), 2);
        const double value = exp(-0.7 * sqrt(square));
        double *sum = orbitals + doubles * (i % (CHAIN / 2) * points + p);
        sum[0] += value;
        sum[doubles * (CHAIN / 2 * points + 1) - 1] += i < CHAIN / 2 ? value : -value;
    }
}

/* Against the exact loop, which the other parts check. */
static void check_tolerance(struct checker *checker, struct trial *trial, int64_t doubles)
{
    const int64_t count = CHAIN * doubles * chain_grid[0] * chain_grid[1] * chain_grid[2];
    double *values = must_allocate(3 * count, sizeof *values), miss = 0, whole = 0;
    char choice[1024] = "";
    fill_chain(values, doubles);
    const psa_address orbitals = uploaded(checker, values, 3 * count);
    psa_pairs *pairs = NULL;
    must(psa_pairs_create(&pairs));
    must(psa_pairs_set_complex(pairs, doubles - 1));
    must(psa_pairs_set_orbitals(pairs, PSA_LEFT, CHAIN, orbitals, 0, NULL));
    int status = PSA_OK;
    for (int k = 1; k <= 2; k++) {
        must(psa_pairs_set_gradients(pairs, PSA_LEFT, orbitals + 8 * count * k, 0));
        must(psa_pairs_set_tolerance(pairs, k == 1 ? 0 : TRIED_TOLERANCE));
        THEN(status, psa_exchange(trial->plan, trial->green, pairs, NULL));
    }
    THEN(status, psa_pairs_get_choice(pairs, choice, sizeof choice));
    THEN(status, psa_memory_download(checker->context, values, orbitals, 24 * count));
    for (const double *exact = values + count; exact < values + 2 * count; exact++) {
        miss += pow(exact[count] - *exact, 2);
        whole += *exact * *exact;
    }
    trial->subject = doubles == 1 ? "real products of matrices" : "complex products of matrices";
    const char *reason = strstr(choice, "every pair, as");
    if (status == PSA_OK && reason != NULL)
        record_skip(checker, trial, reason);
    else
        record(checker, trial, status, sqrt(miss / whole), TRIED_TOLERANCE);
    must(psa_pairs_destroy(pairs));
    free(values);
}

int run_tolerance_checks(const struct arguments *arguments, FILE *out)
{
    struct checker checker = open_checker(arguments, out);
    struct trial trial = {"a chain", .what = "tolerance"};
    if (open_trial(&checker, &trial, chain_grid, crystal,
                   (double[]){4.8, 0, 0, 0, 4.8, 0, 0, 0, 48}, "exact_below=0,precision=double"))
        for (int64_t doubles = 1; doubles <= 2; doubles++)
            check_tolerance(&checker, &trial, doubles);
    return close_checker(&checker);
}
