/* psolver-accel bench --mesh: a whole k mesh in one call, from grids and from coefficients in host
 * memory, beside an update and a call for each pair of k-points. All three must agree. */
#include <math.h>
#include <stdlib.h>

#include "bench.h"

struct mesh_case {
    struct bench_grid grid;
    int64_t bands, mesh[3];
};

/* Two-atom cells, and a large one. A CPU takes the first two. */
static const struct mesh_case usual_cases[] = {
    {{"periodic:20", {20, 20, 20}, {1, 1, 1}}, 4, {3, 3, 3}},
    {{"periodic:24", {24, 24, 24}, {1, 1, 1}}, 4, {3, 3, 3}},
    {{"periodic:36", {36, 36, 36}, {1, 1, 1}}, 8, {3, 3, 3}},
    {{"periodic:96", {96, 96, 96}, {1, 1, 1}}, 32, {2, 1, 1}}};

struct mesh_run {
    struct mesh_case of;
    struct solver solver;
    psa_options *shift;
    int64_t kpoints, waves, *miller;
    int64_t bytes;        /* of a k-point's grids */
    psa_address orbitals; /* then the gradients of one call, and those of the many */
    double *coefficients; /* then their gradients */
};

static void kpoint_at(const struct mesh_run *run, int64_t index, double k[3])
{
    for (int a = 0; a < 3; index /= run->of.mesh[a++])
        k[a] = (double)(index % run->of.mesh[a]) / (double)run->of.mesh[a];
}

static psa_address grids_at(const struct mesh_run *run, int64_t array, int64_t kpoint)
{
    return run->orbitals + (array * run->kpoints + kpoint) * run->bytes;
}

/* Random orbitals on a sphere whose pair densities just fit the grid. */
static void make_orbitals(struct mesh_run *run, const struct workload *w)
{
    const int64_t *n = w->grid.n, count = run->kpoints * run->of.bands;
    run->miller = must_allocate(3 * w->points, sizeof *run->miller);
    for (int64_t i = 0; i < w->points; i++) {
        const int64_t at[3] = {i % n[0], i / n[0] % n[1], i / n[0] / n[1]};
        double square = 0;
        for (int a = 0; a < 3; a++) {
            const int64_t m = run->miller[3 * run->waves + a] = at[a] - n[a] / 2;
            square += pow(4 * (double)m / (double)n[a], 2);
        }
        run->waves += square < 1;
    }
    const int64_t size = 2 * count * run->waves;
    run->coefficients = must_allocate(2 * size, sizeof *run->coefficients);
    fill_with_noise(run->coefficients, size);
    run->bytes = 16 * run->of.bands * w->points;
    run->orbitals = device_doubles(w->context, 6 * count * w->points, "bench");
    must(psa_memory_upload(w->context, grids_at(run, 1, 0), run->coefficients, 8 * size));
    must(psa_waves_to_grids(run->solver.plan, run->waves, run->miller, 1, count,
                            1 / sqrt(pow(BENCH_SPACING, 3) * (double)w->points),
                            grids_at(run, 1, 0), 0, run->orbitals));
    must(psa_memory_set(w->context, grids_at(run, 1, 0), 0, 2 * run->kpoints * run->bytes));
}

static void run_one_call(void *state)
{
    struct solver *s = &((struct mesh_run *)state)->solver;
    must(psa_exchange(s->plan, s->green, s->pairs, &s->energy));
}

static double time_one_call(struct mesh_run *run, bool from_waves)
{
    struct solver *s = &run->solver;
    const int64_t bands = run->of.bands, size = 2 * bands * run->waves;
    must(psa_pairs_create(&s->pairs));
    must(psa_pairs_set_complex(s->pairs, 1));
    must(psa_pairs_set_host(s->pairs, from_waves, 0));
    for (int64_t i = 0; i < run->kpoints; i++) {
        double k[3];
        kpoint_at(run, i, k);
        must(from_waves ? psa_pairs_add_waves(
                              s->pairs, PSA_LEFT, k, 1, run->waves, run->miller, bands,
                              (intptr_t)(run->coefficients + i * size),
                              (intptr_t)(run->coefficients + (run->kpoints + i) * size), 0, NULL)
                        : psa_pairs_add_kpoint(s->pairs, PSA_LEFT, k, 1, bands, grids_at(run, 0, i),
                                               grids_at(run, 1, i), 0, NULL));
    }
    const double time = median_time(s->workload, run_one_call, run);
    must(psa_pairs_destroy(s->pairs));
    return time;
}

static void run_block(const struct mesh_run *run, const int64_t kpoint[2], psa_address energy)
{
    const struct solver *s = &run->solver;
    psa_pairs *pairs = NULL;
    double k[2][3];
    must(psa_pairs_create(&pairs));
    must(psa_pairs_set_complex(pairs, 1));
    must(psa_pairs_set_device_energy(pairs, energy));
    for (int side = 0; side < 2; side++) {
        kpoint_at(run, kpoint[side], k[side]);
        if (side == PSA_RIGHT && kpoint[0] == kpoint[1])
            break;
        must(psa_pairs_set_orbitals(pairs, side, run->of.bands, grids_at(run, 0, kpoint[side]), 0,
                                    NULL));
        must(psa_pairs_set_gradients(pairs, side, grids_at(run, 2, kpoint[side]), 0));
    }
    for (int a = 0; a < 3; a++)
        must(psa_options_set_real(run->shift, (const char *[]){"shift_x", "shift_y", "shift_z"}[a],
                                  k[0][a] - k[1][a]));
    must(psa_green_update(s->green, NULL, run->shift));
    must(psa_exchange(s->plan, s->green, pairs, NULL));
    must(psa_pairs_destroy(pairs));
}

/* It ends with no shift. */
static void run_many_calls(void *state)
{
    struct mesh_run *run = state;
    psa_context *context = run->solver.workload->context;
    const psa_address energy = device_doubles(context, 1, "bench");
    must(psa_memory_set(context, energy, 0, 8));
    for (int64_t left = 0; left < run->kpoints; left++)
        for (int64_t right = left; right < run->kpoints; right++)
            run_block(run, (const int64_t[]){left, right}, energy);
    must(psa_memory_download(context, &run->solver.energy, energy, 8));
    must(psa_memory_free(context, energy));
}

/* This spoils the orbitals and the one call's gradients. */
static double gradient_error(const struct mesh_run *run, psa_context *context)
{
    const int64_t count = run->kpoints * run->bytes / 8;
    double squares[2];
    must(psa_stage_combine(context, count, 1, grids_at(run, 1, 0), -1, grids_at(run, 2, 0),
                           grids_at(run, 1, 0)));
    for (int64_t k = 0; k < 2; k++)
        must(psa_stage_reduce(context, count, grids_at(run, 1 + k, 0), grids_at(run, 1 + k, 0),
                              run->orbitals + 8 * k));
    must(psa_memory_download(context, squares, run->orbitals, sizeof squares));
    return sqrt(squares[0] / squares[1]);
}

static void bench_case(struct workload w, const struct mesh_case *of, const char *settings,
                       FILE *out)
{
    struct mesh_run run = {*of, .shift = parse_options("reserve=shift,g0=neutral"),
                           .kpoints = of->mesh[0] * of->mesh[1] * of->mesh[2]};
    w.grid = of->grid;
    w.orbitals = run.kpoints * of->bands;
    show_progress(&w, "a k mesh");
    must(open_solver(&run.solver, &w, settings));
    w.points = plan_int(run.solver.plan, "points");
    if ((double)w.orbitals * (double)w.points > 0x1p48)
        die(EXIT_USAGE, "%" PRId64 " orbitals of %s fit in no machine", w.orbitals, w.grid.name);
    make_orbitals(&run, &w);
    const bool has_baseline = !w.arguments->no_baseline;
    const double many = has_baseline ? median_time(&w, run_many_calls, &run) : NAN,
                 by_many = run.solver.energy;
    const double grids = time_one_call(&run, false), energy = run.solver.energy,
                 waves = time_one_call(&run, true);
    const double error =
        fabs(run.solver.energy / energy - 1) +
        (has_baseline ? fabs(by_many / energy - 1) + gradient_error(&run, w.context) : 0);
    const double unit = 1e12 / (pair_count(&w) * (double)w.points);
    show_progress(&w, "");
    if (w.arguments->json) {
        fprintf(out,
                "{\"grid\": \"%s\", \"bands\": %" PRId64 ", \"kpoints\": %" PRId64
                ", \"one_call_ps\": %.4g, \"from_waves_ps\": %.4g, "
                "\"from_waves_s\": %.4g",
                w.grid.name, of->bands, run.kpoints, unit * grids, unit * waves, waves);
        if (has_baseline)
            fprintf(out, ", \"many_calls_ps\": %.4g", unit * many);
        json_text(out, "options", settings);
        fputs("}\n", out);
    } else {
        fprintf(out, "%-16s %6" PRId64 " %8" PRId64 " %10.1f %10.1f %10.1f %9.4f %6.0e  %s\n",
                w.grid.name, of->bands, run.kpoints, unit * grids, unit * many, unit * waves, waves,
                error, settings);
    }
    fflush(out);
    if (!(error <= 3 * tolerance_for(run.solver.plan, BENCH_TOLERANCE)))
        die(EXIT_FAILURE, "the three ways differ by %g", error);
    must(psa_memory_free(w.context, run.orbitals));
    must(psa_plan_destroy(run.solver.plan));
    must(psa_options_destroy(run.shift));
    free(run.miller);
    free(run.coefficients);
}

void bench_meshes(const struct workload *pattern, const struct bench_grid *grids, FILE *out)
{
    const struct arguments *a = pattern->arguments;
    const int count = a->grid_count > 0                         ? a->grid_count
                      : context_int(pattern->context, "is_gpu") ? COUNT_OF(usual_cases)
                                                                : 2;
    if (!a->json)
        fprintf(out,
                "Picoseconds for a point of a complex pair, and the whole call from coefficients "
                "in seconds.\n%-16s %6s %8s %10s %10s %10s %9s %6s\n",
                "grid", "bands", "k-points", "one call", "many calls", "from waves", "seconds",
                "error");
    for (int c = 0; c < count; c++) {
        struct mesh_case of = usual_cases[a->grid_count > 0 ? 0 : c];
        of.grid = a->grid_count > 0 ? grids[c] : of.grid;
        of.bands = a->orbitals > 0 ? a->orbitals : of.bands;
        for (int axis = 0; axis < 3; axis++)
            of.mesh[axis] = !of.grid.periodic[axis] ? 1
                            : a->kpoints > 0        ? a->kpoints
                                                    : of.mesh[axis];
        for (int v = 0; v < a->variant_count; v++)
            bench_case(*pattern, &of, a->variants[v], out);
    }
}
