/* psolver-accel check: what a site runs after installing. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "analytic.h"
#include "check.h"

struct cell_kind {
    const char *name;
    int64_t n[3], periodic[3];
    const char *settings;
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

static void check_cell(struct checker *checker, const struct cell_kind *kind)
{
    static const double spacing[3] = {0.3, 0.29, 0.28};
    psa_context *context = checker->context;
    struct problem p = {orthogonal_lattice(kind->n, kind->periodic, spacing),
                        .points = kind->n[0] * kind->n[1] * kind->n[2]};
    struct trial trial = {kind->name, .what = "plan"};
    if (open_trial(checker, &trial, kind->n, kind->periodic, p.lattice.cell, kind->settings)) {
        const psa_address grids = device_doubles(context, 6 * p.points + 1, "check");
        const double tolerance = tolerance_for(trial.plan, CHECK_TOLERANCE);
        p.plan = trial.plan;
        p.green = trial.green;
        p.host = must_allocate(p.points, sizeof *p.host);
        for (int is_exchange = 0; is_exchange < 2; is_exchange++) {
            double error = 0;
            const int status =
                (is_exchange ? check_exchange : check_potential)(context, &p, grids, &error);
            trial.what = is_exchange ? "exchange" : "potential";
            record(checker, &trial, status, error, tolerance);
        }
        free(p.host);
        must(psa_memory_free(context, grids));
    }
    must(psa_plan_destroy(trial.plan));
}

int run_check(const struct arguments *arguments, FILE *out)
{
    static const struct cell_kind kinds[] = {
        {"free", {37, 39, 41}, {0, 0, 0}, ""},
        {"wire", {37, 39, 35}, {0, 0, 1}, ""},
        {"surface", {36, 39, 35}, {1, 0, 1}, ""},
        {"periodic", {36, 30, 35}, {1, 1, 1}, ""},
        {"periodic, with a factor of 11", {33, 30, 35}, {1, 1, 1}, ""},
    };
    struct checker checker = open_checker(arguments, out);
    char backend[TEXT_SIZE], device[TEXT_SIZE];
    must(psa_context_get_text(checker.context, "backend", backend, sizeof backend));
    must(psa_context_get_text(checker.context, "device_name", device, sizeof device));
    fprintf(out, "%s on %s; errors are relative\n", backend, device);
    for (int k = 0; k < COUNT_OF(kinds); k++)
        check_cell(&checker, &kinds[k]);
    return close_checker(&checker);
}

/* A slab has both kinds of axis. A GPU's own passes run in three ways, of which small grids would
 * take only the first. */
int run_route_checks(const struct arguments *arguments, FILE *out)
{
#define SLAB \
    {36, 39, 35}, \
    { \
        1, 0, 1 \
    }
    static const struct cell_kind kinds[] = {
        {"mixed precision", SLAB, "precision=mixed"},
        {"a chirped length", {33, 30, 35}, {1, 1, 1}, "route=fused,largest_prime=7"},
        {"the vendor's FFT", SLAB, "route=vendor"},
        {"the general route", SLAB, "route=general"},
        {"passes without whole planes", SLAB, "route=fused,plane_threads=-1"},
        {"passes in slabs", SLAB, "route=fused,plane_threads=-1,lag=-1,slab_bytes=64K"},
    };
    enum { ROUTES_OF_CPU = 3 };
    struct checker checker = open_checker(arguments, out);
    char backend[TEXT_SIZE];
    must(psa_context_get_text(checker.context, "backend", backend, sizeof backend));
    for (int k = 0; k < (strcmp(backend, "cpu") == 0 ? ROUTES_OF_CPU : COUNT_OF(kinds)); k++)
        check_cell(&checker, &kinds[k]);
    return close_checker(&checker);
}
