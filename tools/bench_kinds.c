/* What other kinds of solve cost, in plain Coulomb solves. The textbook method has none of them, so
 * the tests check the solves. */
#include <math.h>
#include <stdlib.h>

#include "bench.h"

#define WATER 78.0

struct solvent {
    const struct solver *solver;
    psa_options *options;
    double time;
    int64_t iterations;
};

static void run_solvent(void *state)
{
    struct solvent *s = state;
    const struct workload *w = s->solver->workload;
    const int status =
        psa_solve_solvent(s->solver->plan, s->solver->green, w->phi, w->gradients, 0,
                          w->gradients + 8 * w->points, s->options, NULL, &s->iterations, NULL, 0);
    must(status == PSA_ERROR_NOT_CONVERGED && s->iterations == 0 ? PSA_OK : status);
}

/* Water around an ellipsoid of vacuum, into the first gradient. */
static void upload_cavity(const struct workload *w)
{
    const int64_t *n = w->grid.n;
    double *epsilon = must_allocate(w->points, sizeof *epsilon);
    for (int64_t i = 0; i < w->points; i++) {
        const int64_t at[3] = {i % n[0], i / n[0] % n[1], i / (n[0] * n[1])};
        double square = 0;
        for (int a = 0; a < 3; a++) {
            const double offset = ((double)at[a] + 0.5) / (double)n[a] - 0.5;
            square += offset * offset;
        }
        epsilon[i] = exp(log(WATER) * erfc((0.25 - sqrt(square)) / 0.05) / 2);
    }
    must(psa_memory_upload(w->context, w->gradients, epsilon, 8 * w->points));
    free(epsilon);
}

static struct solvent time_solvent(const struct solver *solver, const char *settings)
{
    struct solvent s = {solver, .options = parse_options(settings)};
    s.time = median_time(solver->workload, run_solvent, &s);
    must(psa_options_destroy(s.options));
    return s;
}

/* Leans each periodic vector towards the one before it. NaN if there are not two. */
static double time_skew(struct solver *solver)
{
    const struct bench_grid *grid = &solver->workload->grid;
    double cell[9] = {0};
    for (int64_t a = 0, before = -1; a < 3; a++) {
        cell[4 * a] = BENCH_SPACING * (double)grid->n[a];
        if (grid->periodic[a] && before >= 0)
            cell[3 * a + before] = 0.4 * cell[4 * a];
        before = grid->periodic[a] ? a : before;
    }
    if (grid->periodic[0] + grid->periodic[1] + grid->periodic[2] < 2)
        return NAN;
    must(psa_green_update(solver->green, cell, NULL));
    return time_solve(solver);
}

static void run_energy(void *state)
{
    struct solver *s = state;
    must(psa_exchange(s->plan, s->green, s->pairs, &s->energy));
}

/* Under a uniform strain the Coulomb energy of a crystal goes as 1 / length, which gives it back.
 */
static void run_stress(void *state)
{
    struct solver *s = state;
    double stress[9];
    must(psa_exchange_stress(s->plan, s->green, s->pairs, stress));
    s->energy =
        -(stress[0] + stress[4] + stress[8]) * pow(BENCH_SPACING, 3) * (double)s->workload->points;
}

/* After time_exchange, whose energy it must find too. */
static double time_without_gradients(const struct solver *solver, void (*run)(void *),
                                     bool gives_energy)
{
    struct solver s = *solver;
    must(psa_pairs_create(&s.pairs));
    must(psa_pairs_set_orbitals(s.pairs, PSA_LEFT, s.workload->orbitals, s.workload->phi, 0, NULL));
    must(psa_pairs_set_scale(s.pairs, -1));
    const double time = median_time(s.workload, run, &s);
    must(psa_pairs_destroy(s.pairs));
    if (gives_energy &&
        !(fabs(s.energy / solver->energy - 1) <= 100 * tolerance_for(s.plan, BENCH_TOLERANCE)))
        die(EXIT_FAILURE, "the energy is %.15g without gradients, and %.15g with them", s.energy,
            solver->energy);
    return time;
}

static double time_update(const struct solver *solver, const char *settings)
{
    psa_options *options = parse_options(settings);
    const double start = seconds();
    must(psa_green_update(solver->green, NULL, options));
    must(psa_context_synchronize(solver->workload->context));
    const double time = seconds() - start;
    must(psa_options_destroy(options));
    return time;
}

void bench_kinds(struct workload *w, FILE *out)
{
    static bool has_heading;
    struct solver solver;
    w->orbitals = w->arguments->orbitals == 1 ? 2 : 0;
    open_workload(w);
    must(open_solver(&solver, w, ""));
    const double coulomb = time_solve(&solver), pair = time_exchange(&solver);
    const int64_t axes = w->grid.periodic[0] + w->grid.periodic[1] + w->grid.periodic[2];
    const double energy = time_without_gradients(&solver, run_energy, true),
                 stress = axes > 0 ? time_without_gradients(&solver, run_stress, axes == 3) : NAN;
    upload_cavity(w);
    /* Less a call with no iterations, so that an iteration bears its share of every wait and fold.
     */
    const struct solvent none = time_solvent(&solver, "max_iterations=0"),
                         full = time_solvent(&solver, "max_iterations=1000");
    const double iteration = (full.time - none.time) / (double)full.iterations;
    const double update = time_update(&solver, "alpha=0.19,beta=0.46,omega=0.33"),
                 screened = time_solve(&solver);
    const double skew = time_skew(&solver), skew_pair = isnan(skew) ? NAN : time_exchange(&solver);
    const double values[] = {1e6 * coulomb,       screened / coulomb,  skew / coulomb,
                             skew_pair / pair,    iteration / coulomb, (double)full.iterations,
                             full.time / coulomb, 1e3 * update,        energy / pair,
                             stress / pair};
    static const char *const names[] = {"solve_us",  "screened",   "skew",    "skew_pair",
                                        "iteration", "iterations", "solvent", "update_ms",
                                        "energy",    "stress"};
    const bool json = w->arguments->json;
    if (!json && !has_heading) {
        fprintf(out, "Each kind as a multiple of the plain solve or pair.\n%-16s", "grid");
        for (int v = 0; v < COUNT_OF(names); v++)
            fprintf(out, " %10s", names[v]);
        fputs("\n", out);
    }
    has_heading = true;
    fprintf(out, json ? "{\"grid\": \"%s\"" : "%-16s", w->grid.name);
    for (int v = 0; v < COUNT_OF(values); v++) {
        if (json)
            fprintf(out, isnan(values[v]) ? ", \"%s\": null" : ", \"%s\": %.4g", names[v],
                    values[v]);
        else
            fprintf(out, isnan(values[v]) ? "          -" : " %10.2f", values[v]);
    }
    fputs(json ? "}\n" : "\n", out);
    must(psa_plan_destroy(solver.plan));
    close_workload(w);
}
