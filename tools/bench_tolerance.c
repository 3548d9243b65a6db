/* psolver-accel bench --from FILE: real orbitals to each --tolerance, with everything counted,
 * beside the exact loop in the same run, whose gradients give the true error. */
#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "bench.h"

struct trial {
    struct workload w;
    struct solver solver;
    double *grid;
    double *exact; /* the gradients, on the host: a large case fills the device without them */
    double exact_seconds, exact_energy;
};

static void read_orbitals(struct trial *t, const char *path)
{
    struct workload *w = &t->w;
    const int64_t bytes = 8 * w->points;
    struct stat facts;
    FILE *file = fopen(path, "rb");
    if (file == NULL || fstat(fileno(file), &facts) != 0)
        die(EXIT_FAILURE, "cannot read %s: %s", path, strerror(errno));
    if (facts.st_size == 0 || facts.st_size % bytes != 0)
        die(EXIT_USAGE,
            "%s has %" PRId64 " bytes, which are not whole grids of %" PRId64 " doubles", path,
            (int64_t)facts.st_size, w->points);
    w->orbitals = facts.st_size / bytes;
    w->phi = device_doubles(w->context, 2 * w->orbitals * w->points, "bench");
    w->gradients = w->phi + w->orbitals * bytes;
    for (int64_t i = 0; i < w->orbitals; i++) {
        if (fread(t->grid, (size_t)bytes, 1, file) != 1)
            die(EXIT_FAILURE, "cannot read %s to its end", path);
        must(psa_memory_upload(w->context, w->phi + i * bytes, t->grid, bytes));
    }
    fclose(file);
}

static void run(void *state)
{
    struct trial *t = state;
    must(psa_memory_set(t->w.context, t->w.gradients, 0, 8 * t->w.orbitals * t->w.points));
    must(psa_exchange(t->solver.plan, t->solver.green, t->solver.pairs, &t->solver.energy));
}

/* Once, after a few tiles that have the kernels compiled. */
static void run_exact(struct trial *t)
{
    const struct workload *w = &t->w;
    show_progress(w, "the exact loop");
    must(psa_pairs_set_tolerance(t->solver.pairs, 0));
    must(psa_pairs_set_gradients(t->solver.pairs, PSA_LEFT, w->gradients, 0));
    const int64_t counts[2] = {w->orbitals < 16 ? w->orbitals : 16, w->orbitals};
    for (int k = 0; k < 2; k++) {
        must(psa_pairs_set_orbitals(t->solver.pairs, PSA_LEFT, counts[k], w->phi, 0, NULL));
        const double start = seconds();
        run(t);
        t->exact_seconds = seconds() - start;
    }
    t->exact_energy = t->solver.energy;
    t->exact = must_allocate(w->orbitals * w->points, sizeof *t->exact);
    must(psa_memory_download(w->context, t->exact, w->gradients, 8 * w->orbitals * w->points));
}

static double true_error(const struct trial *t)
{
    const struct workload *w = &t->w;
    double miss = 0, whole = 0;
    for (int64_t i = 0; i < w->orbitals; i++) {
        const double *exact = t->exact + i * w->points;
        must(psa_memory_download(w->context, t->grid, w->gradients + 8 * i * w->points,
                                 8 * w->points));
        for (int64_t p = 0; p < w->points; p++) {
            miss += (t->grid[p] - exact[p]) * (t->grid[p] - exact[p]);
            whole += exact[p] * exact[p];
        }
    }
    return sqrt(miss / whole);
}

static void try_tolerance(struct trial *t, double tolerance, FILE *out)
{
    const struct workload *w = &t->w;
    char reason[2 * TEXT_SIZE];
    double estimate = 0, share = 0;
    show_progress(w, "to a tolerance");
    must(psa_pairs_set_tolerance(t->solver.pairs, tolerance));
    const double time = median_time(w, run, t), error = true_error(t),
                 of_energy = fabs(t->solver.energy / t->exact_energy - 1);
    must(psa_pairs_get_report(t->solver.pairs, &estimate, &share, reason, sizeof reason));
    show_progress(w, "");
    if (!(error <= tolerance))
        die(EXIT_FAILURE, "the error is %g at a tolerance of %g", error, tolerance);
    if (w->arguments->json) {
        fprintf(out,
                "{\"orbitals\": %" PRId64
                ", \"tolerance\": %g, \"seconds\": %.4g, \"exact_seconds\": %.4g, \"share\": %.3g, "
                "\"estimate\": %.3g, \"error\": %.3g, \"energy_error\": %.3g",
                w->orbitals, tolerance, time, t->exact_seconds, share, estimate, error, of_energy);
        json_text(out, "grid", w->grid.name);
        json_text(out, "reason", reason);
        fputs("}\n", out);
    } else {
        fprintf(out, "%9.0e %9.3f %8.2f %6.1f%% %9.1e %9.1e %9.1e  %s\n", tolerance, time,
                t->exact_seconds / time, 100 * share, estimate, error, of_energy, reason);
    }
    fflush(out);
}

void bench_tolerances(const struct workload *workload, FILE *out)
{
    const struct arguments *a = workload->arguments;
    const double h = a->spacing;
    struct trial t = {.w = *workload};
    must(open_solver(&t.solver, &t.w, ""));
    must(psa_green_destroy(t.solver.green));
    must(psa_green_create(t.solver.plan, (const double[]){h, h, h}, NULL, &t.solver.green));
    must(psa_pairs_create(&t.solver.pairs));
    t.w.points = plan_int(t.solver.plan, "points");
    t.grid = must_allocate(t.w.points, sizeof *t.grid);
    read_orbitals(&t, a->from);
    run_exact(&t);
    if (!a->json)
        fprintf(out,
                "%" PRId64
                " orbitals on %s: the exact loop takes %.3f s\n%9s %9s %8s %7s %9s %9s %9s\n",
                t.w.orbitals, t.w.grid.name, t.exact_seconds, "tolerance", "seconds", "speed-up",
                "pairs", "estimate", "error", "of E");
    for (int k = 0; k < a->tolerance_count; k++)
        try_tolerance(&t, a->tolerances[k], out);
    must(psa_pairs_destroy(t.solver.pairs));
    free(t.grid);
    free(t.exact);
}
