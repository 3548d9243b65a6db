/* psolver-accel check: what a site runs after installing. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "analytic.h"
#include "tool.h"

#define TOLERANCE 1e-10

static const struct cell_kind {
    const char *name;
    int64_t n[3], periodic[3];
} kinds[] = {
    {"free", {37, 39, 41}, {0, 0, 0}},
    {"wire", {37, 39, 35}, {0, 0, 1}},
    {"surface", {36, 39, 35}, {1, 0, 1}},
    {"periodic", {36, 30, 35}, {1, 1, 1}},
    {"periodic, with a factor of 11", {33, 30, 35}, {1, 1, 1}},
};

struct checker {
    FILE *out;
    double tolerance;
    psa_context *context;
    int passed, failed;
};

struct problem {
    struct lattice lattice;
    int64_t points;
    psa_plan *plan;
    psa_green *green;
    double *host;
};

static const struct interaction coulomb = {.alpha = 1};

/* Two charges of unlike size, so that the cell is neither neutral nor symmetric. */
static int check_potential(psa_context *context, struct problem *p, psa_address grid, double *error)
{
    const struct gaussian charges[] = {resolved_gaussian(&p->lattice, 1.5, 1),
                                       resolved_gaussian(&p->lattice, -0.5, -1)};
    for (int c = 0; c < COUNT_OF(charges); c++)
        add_gaussian(&p->lattice, &charges[c], p->host);
    int status = psa_memory_upload(context, grid, p->host, 8 * p->points);
    status = status != PSA_OK ? status : psa_solve(p->plan, p->green, grid, grid, NULL);
    status = status != PSA_OK ? status : psa_memory_download(context, p->host, grid, 8 * p->points);
    *error = potential_error(&p->lattice, charges, COUNT_OF(charges), &coulomb, p->host);
    return status;
}

/* Orbital i is (i + 1) times the square root of one charge, whose energy with itself is the
 * potential at the centre of a charge that is wider by sqrt(2). The energy is checked as it is
 * returned, and as it follows from the gradients. */
static int check_exchange(psa_context *context, struct problem *p, psa_address grids, double *error)
{
    enum { ORBITALS = 3, SUM_OF_SQUARES = 1 + 4 + 9 };
    struct gaussian charge = resolved_gaussian(&p->lattice, 1, 0.3);
    const int64_t bytes = 8 * p->points;
    const psa_address gradients = grids + ORBITALS * bytes, sum = gradients + ORBITALS * bytes;
    memset(p->host, 0, (size_t)bytes);
    add_gaussian(&p->lattice, &charge, p->host);
    for (int64_t i = 0; i < p->points; i++)
        p->host[i] = sqrt(p->host[i]);

    psa_pairs *pairs = NULL;
    double energy = 0, overlap = 0;
    must(psa_pairs_create(&pairs));
    must(psa_pairs_set_orbitals(pairs, PSA_LEFT, ORBITALS, grids, 0, NULL));
    must(psa_pairs_set_gradients(pairs, PSA_LEFT, gradients, 0));
    int status = psa_memory_upload(context, grids, p->host, bytes);
    for (int i = 1; i < ORBITALS && status == PSA_OK; i++)
        status = psa_stage_combine(context, p->points, i + 1, grids, 0, 0, grids + i * bytes);
    status = status != PSA_OK ? status : psa_memory_set(context, gradients, 0, ORBITALS * bytes);
    status = status != PSA_OK ? status : psa_exchange(p->plan, p->green, pairs, &energy);
    status = status != PSA_OK
                 ? status
                 : psa_stage_reduce(context, ORBITALS * p->points, grids, gradients, sum);
    status = status != PSA_OK ? status : psa_memory_download(context, &overlap, sum, 8);
    must(psa_pairs_destroy(pairs));

    charge.eta /= sqrt(2);
    const double exact = -0.5 * SUM_OF_SQUARES * SUM_OF_SQUARES *
                         gaussian_potential(&p->lattice, &charge, &coulomb, charge.centre);
    const double from_gradients = 0.5 * overlap * lattice_volume(&p->lattice) / (double)p->points;
    *error = fabs(energy / exact - 1) + fabs(from_gradients / exact - 1);
    return status;
}

static void record(struct checker *checker, const char *cell, const char *what, const char *route,
                   int status, double error)
{
    const bool passed = status == PSA_OK && error < checker->tolerance;
    char detail[4096];
    if (status == PSA_OK)
        snprintf(detail, sizeof detail, "error %.1e", error);
    else
        psa_error_message(detail, sizeof detail);
    fprintf(checker->out, "%-6s %-30s %-9s %-7s %s\n", passed ? "ok" : "FAILED", cell, what, route,
            detail);
    fflush(checker->out);
    ++*(passed ? &checker->passed : &checker->failed);
}

static void check_cell(struct checker *checker, const struct cell_kind *kind)
{
    static const double spacing[3] = {0.3, 0.29, 0.28};
    psa_context *context = checker->context;
    struct problem p = {orthogonal_lattice(kind->n, kind->periodic, spacing),
                        .points = kind->n[0] * kind->n[1] * kind->n[2]};
    int status = psa_plan_create(context, kind->n, kind->periodic, NULL, &p.plan);
    status = status != PSA_OK ? status : psa_green_create(p.plan, spacing, NULL, &p.green);
    if (status != PSA_OK) {
        record(checker, kind->name, "plan", "", status, 0);
    } else {
        char route[TEXT_SIZE];
        double error = 0;
        const psa_address grids = device_doubles(context, 6 * p.points + 1, "check");
        must(psa_plan_get_text(p.plan, "route", route, sizeof route));
        checker->tolerance = tolerance_for(p.plan, TOLERANCE);
        p.host = must_allocate(p.points, sizeof *p.host);
        status = check_potential(context, &p, grids, &error);
        record(checker, kind->name, "potential", route, status, error);
        status = check_exchange(context, &p, grids, &error);
        record(checker, kind->name, "exchange", route, status, error);
        free(p.host);
        must(psa_memory_free(context, grids));
    }
    must(psa_plan_destroy(p.plan));
}

int run_check(const struct arguments *arguments, FILE *out)
{
    struct checker checker = {.out = out, .context = open_context(arguments, "")};
    char backend[TEXT_SIZE], device[TEXT_SIZE];
    must(psa_context_get_text(checker.context, "backend", backend, sizeof backend));
    must(psa_context_get_text(checker.context, "device_name", device, sizeof device));
    fprintf(out,
            "%s on %s; errors are relative, and must be below %g, or 1e-06 in mixed precision\n",
            backend, device, TOLERANCE);

    for (int k = 0; k < COUNT_OF(kinds); k++)
        check_cell(&checker, &kinds[k]);
    must(psa_context_destroy(checker.context));
    fprintf(out, "%d passed, %d failed\n", checker.passed, checker.failed);
    return checker.failed == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}
