/* The orbitals of a benchmark, and the timing of the library's calls on them. */
#include <stdlib.h>

#include "bench.h"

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

double pair_count(const struct workload *w)
{
    return 0.5 * (double)(w->orbitals * (w->orbitals + 1));
}

/* On a CPU, few enough to end in minutes. */
static int64_t default_orbitals(const struct workload *w)
{
    if (w->arguments->orbitals > 0 || context_int(w->context, "is_gpu"))
        return w->arguments->orbitals > 0 ? w->arguments->orbitals : 32;
    return w->padded[0] * w->padded[1] * w->padded[2] > 4000000 ? 4 : 8;
}

void fill_with_noise(double *noise, int64_t size)
{
    uint64_t state = 1;
    for (int64_t i = 0; i < size; i++) {
        state = state * UINT64_C(6364136223846793005) + UINT64_C(1442695040888963407);
        noise[i] = (double)(int64_t)(state >> 11) * 0x1p-52 - 1;
    }
}

/* Each orbital is the product of two windows on one random array, which spares the host the lot. */
void open_workload(struct workload *w)
{
    psa_options *options = first_options(w->arguments, true);
    must(psa_plan_estimate(w->context, w->grid.n, w->grid.periodic, options, w->padded,
                           &(int64_t){0}));
    must(psa_options_destroy(options));
    w->points = w->grid.n[0] * w->grid.n[1] * w->grid.n[2];
    w->orbitals = w->orbitals > 0 ? w->orbitals : default_orbitals(w);
    if ((double)w->orbitals * (double)w->points > 0x1p50)
        die(EXIT_USAGE, "%" PRId64 " orbitals of %s fit in no machine", w->orbitals, w->grid.name);

    const int64_t size = w->points + 3 * w->orbitals, bytes = 8 * w->points;
    w->phi = device_doubles(w->context, 2 * w->orbitals * w->points + 1, "bench");
    w->gradients = w->phi + w->orbitals * bytes;
    const psa_address pool = device_doubles(w->context, size, "bench");
    double *noise = must_allocate(size, sizeof *noise);
    fill_with_noise(noise, size);
    must(psa_memory_upload(w->context, pool, noise, 8 * size));
    for (int64_t i = 0; i < w->orbitals; i++)
        must(psa_stage_pre(w->context, w->points, 1, pool + 8 * i, pool + 8 * (3 * i + 1),
                           w->phi + i * bytes));
    must(psa_memory_set(w->context, w->gradients, 0, w->orbitals * bytes));
    must(psa_memory_free(w->context, pool));
    free(noise);
}

void close_workload(struct workload *w)
{
    free(w->green);
    w->green = NULL;
    must(psa_memory_free(w->context, w->phi));
}

int open_solver(struct solver *solver, const struct workload *w, const char *settings)
{
    static const double spacing[3] = {BENCH_SPACING, BENCH_SPACING, BENCH_SPACING};
    *solver = (struct solver){.workload = w};
    psa_options *options = first_options(w->arguments, true);
    must(psa_options_parse(options, settings != w->arguments->variants[0] ? settings : ""));
    const int status =
        psa_plan_create(w->context, w->grid.n, w->grid.periodic, options, &solver->plan);
    must(psa_options_destroy(options));
    if (status == PSA_OK)
        must(psa_green_create(solver->plan, spacing, NULL, &solver->green));
    return status;
}

static void run_exchange(void *state)
{
    struct solver *solver = state;
    must(psa_exchange(solver->plan, solver->green, solver->pairs, &solver->energy));
}

static double time_pairs(struct solver *solver, psa_address phi, bool is_on_host)
{
    const struct workload *w = solver->workload;
    const int64_t bytes = 8 * w->points, quarter = w->orbitals < 16 ? 4 : w->orbitals / 4;
    const int64_t grids = w->arguments->device_grids > 0 ? w->arguments->device_grids : quarter;
    must(psa_pairs_create(&solver->pairs));
    must(psa_pairs_set_orbitals(solver->pairs, PSA_LEFT, w->orbitals, phi, 0, NULL));
    must(psa_pairs_set_gradients(solver->pairs, PSA_LEFT, phi + w->orbitals * bytes, 0));
    must(psa_pairs_set_scale(solver->pairs, -1)); /* the textbook's sign */
    must(psa_pairs_set_host(solver->pairs, is_on_host, grids * bytes));
    const double time = median_time(w, run_exchange, solver);
    must(psa_pairs_destroy(solver->pairs));
    return time;
}

double time_exchange(struct solver *solver)
{
    return time_pairs(solver, solver->workload->phi, false);
}

double time_streamed(struct solver *solver)
{
    const struct workload *w = solver->workload;
    const int64_t count = w->orbitals * w->points;
    double *host = must_allocate(2 * count, sizeof *host);
    must(psa_memory_download(w->context, host, w->phi, 16 * count));
    const double time = time_pairs(solver, (intptr_t)host, true);
    must(psa_memory_upload(w->context, w->gradients, host + count, 8 * count));
    free(host);
    return time;
}

/* The loop of a host that keeps its own. */
struct own_loop {
    struct solver *solver;
    psa_address rho, potential, sums; /* a pair's, then the total */
};

static void run_stages(void *state)
{
    const struct own_loop *loop = state;
    struct solver *s = loop->solver;
    const struct workload *w = s->workload;
    const int64_t points = w->points, bytes = 8 * points;
    const double volume_element = BENCH_SPACING * BENCH_SPACING * BENCH_SPACING;
    must(psa_memory_set(w->context, loop->sums, 0, 16));
    for (int64_t i = 0; i < w->orbitals; i++) {
        for (int64_t j = i; j < w->orbitals; j++) {
            const psa_address left = w->phi + i * bytes, right = w->phi + j * bytes;
            must(psa_stage_pre(w->context, points, 1, left, right, loop->rho));
            must(psa_stage_pad(s->plan, loop->rho));
            must(psa_stage_convolve(s->plan, s->green));
            must(psa_stage_unpad(s->plan, loop->potential));
            must(psa_stage_reduce(w->context, points, loop->rho, loop->potential, loop->sums));
            must(psa_stage_accumulate(w->context, (i == j ? 0.5 : 1) * volume_element, loop->sums,
                                      loop->sums + 8));
            must(psa_stage_post(w->context, points, 1, loop->potential, right,
                                w->gradients + i * bytes));
            if (i != j)
                must(psa_stage_post(w->context, points, 1, loop->potential, left,
                                    w->gradients + j * bytes));
        }
    }
    must(psa_memory_download(w->context, &s->energy, loop->sums + 8, sizeof s->energy));
}

double time_stages(struct solver *solver, bool defers)
{
    const struct workload *w = solver->workload;
    const psa_address rho = device_doubles(w->context, 2 * w->points + 2, "bench");
    struct own_loop loop = {solver, rho, rho + 8 * w->points, rho + 16 * w->points};
    must(psa_stage_defer(w->context, defers));
    const double time = median_time(w, run_stages, &loop);
    must(psa_stage_defer(w->context, 0));
    must(psa_memory_free(w->context, rho));
    return time;
}

static void run_solves(void *state)
{
    const struct solver *solver = state;
    const struct workload *w = solver->workload;
    for (int64_t i = 0; i < w->orbitals; i++)
        must(psa_solve(solver->plan, solver->green, w->phi + 8 * i * w->points,
                       w->gradients + 8 * i * w->points, NULL));
}

double time_solve(struct solver *solver)
{
    return median_time(solver->workload, run_solves, solver) / (double)solver->workload->orbitals;
}
