/* psolver-accel bench: the time for a pair of orbitals, beside the textbook method's in the same
 * run, with the two sets of gradients and the two energies compared. */
#include "bench.h"

#include <math.h>
#include <stdlib.h>

#include "textbook.h"

/* What the textbook method gave. Its gradients, like the library's, add up over all the runs. */
struct baseline {
    const struct textbook *method;
    void *state;
    psa_address gradients;
    double energy, pair;
};

static void fetch_green(struct workload *w)
{
    struct solver solver;
    must(open_solver(&solver, w, ""));
    const int64_t *length = w->padded, count = (length[0] / 2 + 1) * length[1] * length[2];
    w->green = must_allocate(count, sizeof *w->green);
    must(psa_green_download(solver.green, w->green, count));
    for (int64_t k = 0; k < count; k++)
        w->green[k] /= (double)(length[0] * length[1] * length[2]);
    must(psa_plan_destroy(solver.plan));
}

static void run_baseline(void *state)
{
    struct baseline *baseline = state;
    baseline->energy = baseline->method->run(baseline->state);
}

static void time_baseline(const struct workload *w, struct baseline *baseline)
{
    show_progress(w, "the textbook method");
    const int64_t *n = w->grid.n, *length = w->padded;
    baseline->gradients = device_doubles(w->context, w->orbitals * w->points, "bench");
    must(psa_memory_set(w->context, baseline->gradients, 0, 8 * w->orbitals * w->points));
    const struct textbook_job job = {
        w->context, {n[0], n[1], n[2]}, {length[0], length[1], length[2]}, w->orbitals, w->green,
        w->phi,     baseline->gradients};
    baseline->state = baseline->method->open(&job);
    baseline->pair = median_time(w, run_baseline, baseline) / pair_count(w);
    baseline->method->close(baseline->state);
}

static double squared_norm(const struct workload *w, psa_address gradients)
{
    const int64_t count = w->orbitals * w->points;
    const psa_address spare = w->gradients + 8 * count;
    double sum = 0;
    must(psa_stage_reduce(w->context, count, gradients, gradients, spare));
    must(psa_memory_download(w->context, &sum, spare, sizeof sum));
    return sum;
}

/* The larger relative error, or infinity for a NaN. This spoils the library's gradients. */
static double compare(const struct workload *w, const struct baseline *baseline, double energy)
{
    must(psa_stage_combine(w->context, w->orbitals * w->points, 1, w->gradients, -1,
                           baseline->gradients, w->gradients));
    const double of_gradients =
        sqrt(squared_norm(w, w->gradients) / squared_norm(w, baseline->gradients));
    const double of_energy = fabs(energy / (0.5 * pow(BENCH_SPACING, 3) * baseline->energy) - 1);
    return isnan(of_gradients + of_energy) ? INFINITY : fmax(of_gradients, of_energy);
}

/* In a new context, so that nothing is loaded yet. */
static double time_setup(struct workload w, const char *settings, bool use_cache)
{
    struct solver solver;
    w.context = open_context(w.arguments, use_cache ? "" : "cache=0");
    const double start = seconds();
    must(open_solver(&solver, &w, settings));
    must(psa_context_synchronize(w.context));
    const double time = seconds() - start;
    must(psa_context_destroy(w.context));
    return time;
}

static double solve_memory(const struct workload *w)
{
    int64_t space = 0, green = 0, peak = 0;
    must(psa_memory_usage(w->context, "psa:workspace", &space, &peak));
    must(psa_memory_usage(w->context, "psa:green", &green, &peak));
    return (double)(space + green) / (8 * (double)w->points);
}

static void time_library(const struct workload *w, const struct baseline *baseline,
                         struct bench_result *result)
{
    show_progress(w, "the library");
    struct solver solver;
    const enum interface interface = w->arguments->interface;
    must(open_solver(&solver, w, result->options));
    must(psa_plan_get_text(solver.plan, "route", result->route, TEXT_SIZE));
    count_pass_bytes(w, solver.plan, result);
    result->solve = time_solve(&solver);
    result->solve_memory = solve_memory(w);
    result->resident_pair =
        interface == INTERFACE_STREAMED ? time_exchange(&solver) / pair_count(w) : NAN;

    must(psa_memory_set(w->context, w->gradients, 0, 8 * w->orbitals * w->points));
    result->pair = interface == INTERFACE_BIGDFT     ? time_bigdft(w, result, &solver.energy)
                   : interface == INTERFACE_STREAMED ? time_streamed(&solver)
                   : interface == INTERFACE_EXCHANGE
                       ? time_exchange(&solver)
                       : time_stages(&solver, interface == INTERFACE_DEFERRED);
    result->pair /= pair_count(w);
    result->tolerance = tolerance_for(solver.plan, BENCH_TOLERANCE);
    result->error = baseline->method != NULL ? compare(w, baseline, solver.energy) : NAN;
    must(psa_plan_destroy(solver.plan));
}

/* OpenCL has no vendor FFT, so its baseline is the CPU's. */
static const struct textbook *choose_baseline(psa_context *context)
{
    char backend[TEXT_SIZE];
    must(psa_context_get_text(context, "backend", backend, sizeof backend));
    const struct textbook *method = vendor_textbook(backend);
    method = method != NULL ? method : fftw_textbook();
    if (method == NULL)
        fputs("this build has no FFTW, so there is no baseline and results are not checked\n",
              stderr);
    return method;
}

void bench_grid(struct workload *w, FILE *out, struct bench_result *results)
{
    const struct arguments *arguments = w->arguments;
    struct baseline baseline = {arguments->no_baseline ? NULL : choose_baseline(w->context),
                                .pair = NAN};
    struct bench_result common = {.baseline =
                                      baseline.method != NULL ? baseline.method->name : "none",
                                  .cold_setup = NAN,
                                  .warm_setup = NAN,
                                  .idle = NAN};
    show_progress(w, "setting up");
    if (arguments->setup)
        common.cold_setup = time_setup(*w, "", false);
    open_workload(w);
    if (baseline.method != NULL || arguments->interface == INTERFACE_BIGDFT)
        fetch_green(w);
    if (baseline.method != NULL)
        time_baseline(w, &baseline);
    common.textbook_pair = baseline.pair;
    snprintf(common.grid, TEXT_SIZE, "%s", w->grid.name);
    must(psa_context_get_text(w->context, "backend", common.backend, TEXT_SIZE));
    must(psa_context_get_text(w->context, "device_name", common.device, TEXT_SIZE));

    for (int v = 0; v < arguments->variant_count; v++) {
        struct bench_result *result = &results[v];
        *result = common;
        result->options = arguments->variants[v];
        time_library(w, &baseline, result);
        if (arguments->setup)
            result->warm_setup = time_setup(*w, result->options, true);
        if (arguments->profile || arguments->plot != NULL)
            profile_passes(w, result);
        print_result(out, w, result);
        if (result->error > result->tolerance)
            die(EXIT_FAILURE, "the results differ from the textbook method's by more than %g",
                result->tolerance);
    }
    must(psa_memory_free(w->context, baseline.gradients));
    close_workload(w);
}

int run_bench(const struct arguments *arguments, FILE *out)
{
    struct bench_grid grids[MAX_LISTED] = {{.name = NULL}};
    int count = 0, status = EXIT_SUCCESS;
    for (; count < arguments->grid_count; count++)
        grids[count] = parse_grid(arguments->grids[count]);
    struct workload pattern = {arguments, .context = open_context(arguments, "")};
    if (arguments->mesh || arguments->charges || arguments->from != NULL) {
        if (arguments->charges)
            bench_charges(&pattern, out);
        else if (arguments->mesh)
            bench_meshes(&pattern, grids, out);
        else
            bench_tolerances(&(struct workload){arguments, grids[0], .context = pattern.context},
                             out);
        must(psa_context_destroy(pattern.context));
        return status;
    }
    pattern.copy_rate = measure_copy_rate(arguments, pattern.context);
    const int defaults =
        context_int(pattern.context, "is_gpu") ? GPU_DEFAULT_GRIDS : CPU_DEFAULT_GRIDS;
    for (; arguments->grid_count == 0 && !arguments->sweep && count < defaults; count++)
        grids[count] = named_grids[count];

    struct bench_result *results =
        must_allocate((int64_t)count * arguments->variant_count + 1, sizeof *results);
    for (int64_t g = 0; g < count; g++) {
        struct workload w = pattern;
        w.grid = grids[g];
        if (arguments->kinds)
            bench_kinds(&w, out);
        else
            bench_grid(&w, out, results + g * arguments->variant_count);
    }
    if (arguments->sweep)
        status = run_sweep(&pattern, out);
    if (arguments->plot != NULL)
        draw_plot(arguments->plot, results, count * arguments->variant_count);
    free(results);
    must(psa_context_destroy(pattern.context));
    return status;
}
