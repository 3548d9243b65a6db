/* psolver-accel bench: the time for a pair of orbitals, beside the textbook method's in the same
 * run, with the two sets of gradients and the two energies compared. */
#include "bench.h"

#include <math.h>
#include <stdlib.h>

#include "textbook.h"

#define TOLERANCE 1e-13

static const double spacing[3] = {BENCH_SPACING, BENCH_SPACING, BENCH_SPACING};

/* What the textbook method gave. Its gradients, like the library's, add up over all the runs. */
struct baseline {
    const struct textbook *method;
    void *state;
    psa_address gradients;
    double energy, pair;
};

struct solver {
    const struct workload *workload;
    psa_plan *plan;
    psa_green *green;
    psa_pairs *pairs;
    double energy;
};

static int compare_doubles(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

double median_time(const struct workload *workload, void (*run)(void *), void *state)
{
    const int64_t repeats = workload->arguments->repeats;
    double *times = must_allocate(repeats + 1, sizeof *times);
    for (int64_t r = 0; r <= repeats; r++) {
        must(psa_context_synchronize(workload->context));
        const double start = seconds();
        run(state);
        must(psa_context_synchronize(workload->context));
        times[r] = seconds() - start;
    }
    qsort(times + 1, (size_t)repeats, sizeof *times, compare_doubles);
    const double median = times[1 + repeats / 2];
    free(times);
    return median;
}

static double pair_count(const struct workload *w)
{
    return 0.5 * (double)(w->orbitals * (w->orbitals + 1));
}

/* Each orbital is the product of two windows on one random array, which spares the host the lot. */
static void make_orbitals(struct workload *w)
{
    const int64_t size = w->points + 3 * w->orbitals, bytes = 8 * w->points;
    double *noise = must_allocate(size, sizeof *noise);
    uint64_t state = 1;
    for (int64_t i = 0; i < size; i++) {
        state = state * UINT64_C(6364136223846793005) + UINT64_C(1442695040888963407);
        noise[i] = (double)(state >> 11) * 0x1p-52 - 1;
    }
    const psa_address pool = device_doubles(w->context, size, "bench");
    w->phi = device_doubles(w->context, 2 * w->orbitals * w->points + 1, "bench");
    w->gradients = w->phi + w->orbitals * bytes;
    must(psa_memory_upload(w->context, pool, noise, 8 * size));
    for (int64_t i = 0; i < w->orbitals; i++)
        must(psa_stage_pre(w->context, w->points, 1, pool + 8 * i, pool + 8 * (3 * i + 1),
                           w->phi + i * bytes));
    must(psa_memory_free(w->context, pool));
    free(noise);
}

static struct solver make_solver(const struct workload *w, psa_context *context,
                                 const char *settings)
{
    struct solver solver = {.workload = w};
    psa_options *options = parse_options(settings);
    must(psa_plan_create(context, w->grid.n, w->grid.periodic, options, &solver.plan));
    must(psa_options_destroy(options));
    must(psa_green_create(solver.plan, spacing, NULL, &solver.green));
    return solver;
}

static void fetch_green(struct workload *w)
{
    const struct solver solver = make_solver(w, w->context, w->arguments->variants[0]);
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

static void run_exchange(void *state)
{
    struct solver *solver = state;
    must(psa_exchange(solver->plan, solver->green, solver->pairs, &solver->energy));
}

static void run_solves(void *state)
{
    const struct solver *solver = state;
    const struct workload *w = solver->workload;
    for (int64_t i = 0; i < w->orbitals; i++)
        must(psa_solve(solver->plan, solver->green, w->phi + 8 * i * w->points,
                       w->gradients + 8 * i * w->points, NULL));
}

static double time_exchange(struct solver *solver)
{
    const struct workload *w = solver->workload;
    must(psa_pairs_create(&solver->pairs));
    must(psa_pairs_set_orbitals(solver->pairs, PSA_LEFT, w->orbitals, w->phi, 0, NULL));
    must(psa_pairs_set_gradients(solver->pairs, PSA_LEFT, w->gradients, 0));
    must(psa_pairs_set_scale(solver->pairs, -1)); /* the textbook's sign */
    const double time = median_time(w, run_exchange, solver);
    must(psa_pairs_destroy(solver->pairs));
    return time;
}

/* In a new context, so that nothing is loaded yet. */
static double time_setup(const struct workload *w, const char *settings, bool use_cache)
{
    psa_context *context = NULL;
    psa_options *options = parse_options(settings);
    if (!use_cache)
        must(psa_options_set_int(options, "cache", 0));
    must(psa_context_create(w->arguments->backend, options, &context));
    must(psa_options_destroy(options));
    const double start = seconds();
    make_solver(w, context, settings);
    must(psa_context_synchronize(context));
    const double time = seconds() - start;
    must(psa_context_destroy(context));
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
    struct solver solver = make_solver(w, w->context, result->options);
    must(psa_plan_get_text(solver.plan, "route", result->route, TEXT_SIZE));
    result->solve = median_time(w, run_solves, &solver) / (double)w->orbitals;
    result->solve_memory = solve_memory(w);

    must(psa_memory_set(w->context, w->gradients, 0, 8 * w->orbitals * w->points));
    result->pair = (w->arguments->bigdft ? time_bigdft(w, result, &solver.energy) : time_exchange(&solver)) / pair_count(w);
    result->error = baseline->method != NULL ? compare(w, baseline, solver.energy) : NAN;
    must(psa_plan_destroy(solver.plan));
}

/* On a CPU, few enough to end in minutes. */
static int64_t default_orbitals(const struct workload *w)
{
    if (context_int(w->context, "is_gpu"))
        return 32;
    return w->padded[0] * w->padded[1] * w->padded[2] > 4000000 ? 4 : 8;
}

static bool bench_grid(struct workload *w, const struct textbook *method, FILE *out, bool is_first)
{
    const struct arguments *arguments = w->arguments;
    psa_options *options = parse_options(arguments->variants[0]);
    int64_t bytes = 0;
    must(psa_plan_estimate(w->context, w->grid.n, w->grid.periodic, options, w->padded, &bytes));
    must(psa_options_destroy(options));
    w->points = w->grid.n[0] * w->grid.n[1] * w->grid.n[2];
    w->orbitals = arguments->orbitals > 0 ? arguments->orbitals : default_orbitals(w);

    show_progress(w, "setting up");
    struct bench_result result = {
        .baseline = method != NULL ? method->name : "none", .cold_setup = NAN, .warm_setup = NAN};
    if (arguments->setup)
        result.cold_setup = time_setup(w, arguments->variants[0], false);
    make_orbitals(w);
    fetch_green(w);
    struct baseline baseline = {method, .pair = NAN};
    if (method != NULL)
        time_baseline(w, &baseline);
    result.textbook_pair = baseline.pair;
    must(psa_context_get_text(w->context, "backend", result.backend, TEXT_SIZE));
    must(psa_context_get_text(w->context, "device_name", result.device, TEXT_SIZE));

    bool agrees = true;
    for (int v = 0; v < arguments->variant_count; v++) {
        result.options = arguments->variants[v];
        time_library(w, &baseline, &result);
        if (arguments->setup)
            result.warm_setup = time_setup(w, result.options, true);
        print_result(out, w, &result, is_first && v == 0);
        agrees &= !(result.error > TOLERANCE);
    }
    free(w->green);
    must(psa_memory_free(w->context, baseline.gradients));
    must(psa_memory_free(w->context, w->phi));
    return agrees;
}

/* OpenCL has no vendor FFT, so its baseline is the CPU's. */
static const struct textbook *choose_baseline(psa_context *context)
{
    char backend[TEXT_SIZE];
    must(psa_context_get_text(context, "backend", backend, sizeof backend));
    const struct textbook *method = vendor_textbook(backend);
    method = method != NULL ? method : fftw_textbook();
    if (method == NULL)
        die(EXIT_FAILURE, "this build has no FFTW for the textbook method: give --no-baseline");
    return method;
}

int run_bench(const struct arguments *arguments, FILE *out)
{
    struct bench_grid grids[MAX_LISTED];
    int count = 0;
    for (; count < arguments->grid_count; count++)
        grids[count] = parse_grid(arguments->grids[count]);

    psa_context *context = NULL;
    psa_options *options = parse_options(arguments->variants[0]);
    must(psa_context_create(arguments->backend, options, &context));
    must(psa_options_destroy(options));
    const int defaults = context_int(context, "is_gpu") ? GPU_DEFAULT_GRIDS : CPU_DEFAULT_GRIDS;
    for (; arguments->grid_count == 0 && count < defaults; count++)
        grids[count] = named_grids[count];
    const struct textbook *method = arguments->no_baseline ? NULL : choose_baseline(context);

    bool agrees = true;
    for (int g = 0; g < count; g++)
        agrees &= bench_grid(&(struct workload){arguments, grids[g], .context = context}, method,
                             out, g == 0);
    must(psa_context_destroy(context));
    if (!agrees)
        die(EXIT_FAILURE, "the results differ from the textbook method's by more than %g",
            TOLERANCE);
    return EXIT_SUCCESS;
}
