/* psolver-accel bench --from FILE: real orbitals to each --tolerance, with everything counted,
 * beside the exact loop in the same run, whose gradients give the true error. */
#include <math.h>
#include <stdlib.h>

#include "bench.h"

enum { COMPARED_AT_ONCE = 1 << 20 };

struct trial {
    struct real_orbitals of;
    double *exact; /* the gradients, on the host: a large case fills the device without them */
    double exact_seconds, exact_energy;
};

static void run(void *state)
{
    struct real_orbitals *o = state;
    must(psa_memory_set(o->workload.context, o->workload.gradients, 0, 8 * o->doubles));
    must(psa_exchange(o->solver.plan, o->solver.green, o->solver.pairs, &o->solver.energy));
}

static double time_once(struct real_orbitals *o)
{
    const double start = seconds();
    run(o);
    return seconds() - start;
}

static int64_t stop_soon(int64_t done, int64_t total, void *start)
{
    return done > 0 && done < total && seconds() > *(double *)start + 0.2;
}

/* Once, after a start that has the kernels compiled. */
static void run_exact(struct trial *t)
{
    const struct workload *w = &t->of.workload;
    const struct solver *s = &t->of.solver;
    show_progress(w, "the exact loop");
    must(psa_pairs_set_tolerance(s->pairs, 0));
    must(psa_pairs_set_progress(s->pairs, stop_soon, &(double){seconds()}));
    const int status = psa_exchange(s->plan, s->green, s->pairs, NULL);
    must(status == PSA_ERROR_CANCELLED ? PSA_OK : status);
    must(psa_pairs_set_progress(s->pairs, NULL, NULL));
    must(psa_context_synchronize(w->context));
    t->exact_seconds = time_once(&t->of);
    t->exact_energy = s->energy;
    t->exact = must_allocate(t->of.doubles, sizeof *t->exact);
    must(psa_memory_download(w->context, t->exact, w->gradients, 8 * t->of.doubles));
}

static double true_error(const struct trial *t)
{
    const struct workload *w = &t->of.workload;
    double miss = 0, whole = 0, *got = must_allocate(COMPARED_AT_ONCE, sizeof *got);
    for (int64_t first = 0; first < t->of.doubles; first += COMPARED_AT_ONCE) {
        const int64_t rest = t->of.doubles - first,
                      count = rest < COMPARED_AT_ONCE ? rest : COMPARED_AT_ONCE;
        const double *exact = t->exact + first;
        must(psa_memory_download(w->context, got, w->gradients + 8 * first, 8 * count));
        for (int64_t p = 0; p < count; p++) {
            miss += (got[p] - exact[p]) * (got[p] - exact[p]);
            whole += exact[p] * exact[p];
        }
    }
    free(got);
    return sqrt(miss / whole);
}

/* A first call finds the kernels in the cache and nothing else: the plan is released, and another
 * tolerance makes it forget its choices and the searches that failed. */
static void try_tolerance(struct trial *t, double tolerance, FILE *out)
{
    const struct workload *w = &t->of.workload;
    const struct solver *s = &t->of.solver;
    char reason[2 * TEXT_SIZE], choice[2 * TEXT_SIZE];
    double estimate = 0, share = 0;
    show_progress(w, "to a tolerance");
    must(psa_pairs_set_tolerance(s->pairs, tolerance));
    const double time = median_time(w, run, &t->of);
    must(psa_plan_release(s->plan));
    must(psa_pairs_set_tolerance(s->pairs, nextafter(tolerance, tolerance < 1 ? 1 : 0)));
    const double first = time_once(&t->of), error = true_error(t),
                 of_energy = fabs(s->energy / t->exact_energy - 1);
    must(psa_pairs_get_report(s->pairs, &estimate, &share, reason, sizeof reason));
    must(psa_pairs_get_choice(s->pairs, choice, sizeof choice));
    show_progress(w, "");
    if (!(error <= tolerance))
        die(EXIT_FAILURE, "the error is %g at a tolerance of %g", error, tolerance);
    if (w->arguments->json) {
        fprintf(out,
                "{\"orbitals\": %" PRId64
                ", \"tolerance\": %g, \"seconds\": %.4g, \"first_seconds\": %.4g, "
                "\"exact_seconds\": %.4g, \"share\": %.3g, "
                "\"estimate\": %.3g, \"error\": %.3g, \"energy_error\": %.3g",
                w->orbitals, tolerance, time, first, t->exact_seconds, share, estimate, error,
                of_energy);
        json_text(out, "file", w->arguments->from);
        json_text(out, "grid", w->grid.name);
        json_text(out, "reason", reason);
        json_text(out, "choice", choice);
        fputs("}\n", out);
    } else {
        fprintf(out, "%9.0e %9.3f %8.2f %6.2f %6.1f%% %9.1e %9.1e %9.1e  %s\n", tolerance, time,
                t->exact_seconds / time, t->exact_seconds / first, 100 * share, estimate, error,
                of_energy, choice);
    }
    fflush(out);
}

void bench_tolerances(const struct workload *workload, FILE *out)
{
    const struct arguments *a = workload->arguments;
    struct trial t = {.of.workload = *workload};
    read_real_orbitals(&t.of);
    run_exact(&t);
    if (!a->json)
        fprintf(out,
                "%" PRId64 " orbitals on %s: the exact loop takes %.3f s. A first call makes the "
                "choice, and later ones check it.\n%9s %9s %8s %6s %7s %9s %9s %9s\n",
                t.of.workload.orbitals, t.of.workload.grid.name, t.exact_seconds, "tolerance",
                "seconds", "speed-up", "first", "work", "estimate", "error", "of E");
    for (int k = 0; k < a->tolerance_count; k++)
        try_tolerance(&t, a->tolerances[k], out);
    must(psa_pairs_destroy(t.of.solver.pairs));
    free(t.exact);
}
