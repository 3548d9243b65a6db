/* psolver-accel tune: one field at a time, keeping what is clearly faster and gives the same
 * energy. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "bench.h"

#define CLEARLY 0.98

enum { MAX_CHOICES = 8, ROUNDS = 2 };

static const struct field {
    bool is_for_cpu;
    const char *choices[MAX_CHOICES];
} fields[] = {
    {true,
     {"tile_left=2,tile_right=2", "tile_left=2,tile_right=4", "tile_left=4,tile_right=4",
      "tile_left=4,tile_right=8", "tile_left=8,tile_right=8", "tile_left=16,tile_right=8",
      "tile_left=16,tile_right=16"}},
    {false, {"max_threads=128", "max_threads=256", "max_threads=512", "max_threads=1024"}},
    {false,
     {"plane_threads=-1", "plane_threads=256", "plane_threads=384", "plane_threads=512",
      "plane_threads=768"}},
    {false, {"rows=1", "rows=2", "rows=4", "rows=8"}},
    {false, {"columns=4", "columns=8", "columns=16"}},
    {false, {"lag=40", "lag=90", "lag=200"}},
    {false,
     {"lag=-1,lanes=1,slab_bytes=4000000000", "lag=-1,lanes=2,slab_bytes=16000000",
      "lag=-1,lanes=4,slab_bytes=8000000", "lag=-1,lanes=6,slab_bytes=4000000"}},
    {true, {"largest_prime=13", "largest_prime=31", "largest_prime=127"}},
    {false, {"registers_x=64", "registers_x=96", "registers_x=128"}},
    {false, {"registers_y=64", "registers_y=96", "registers_y=128"}},
    {false, {"registers_z=80", "registers_z=96", "registers_z=128", "registers_z=168"}},
};

struct trial {
    char settings[TEXT_SIZE];
    double time, energy, tolerance;
};

/* A choice that the grid or the device cannot take just loses. */
static struct trial try_out(const struct workload *w, const char *base, const char *choice)
{
    struct trial trial = {.time = INFINITY};
    struct solver solver;
    char settings[2 * TEXT_SIZE];
    snprintf(settings, sizeof settings, "tuned=0,%s,%s", base, choice);
    show_progress(w, choice[0] != '\0' ? choice : "the defaults");
    const int status = open_solver(&solver, w, settings);
    if (choice[0] == '\0')
        must(status);
    if (status == PSA_OK) {
        trial.time = time_exchange(&solver) / pair_count(w);
        trial.energy = solver.energy;
        trial.tolerance = tolerance_for(solver.plan, BENCH_TOLERANCE);
        must(psa_plan_get_text(solver.plan, "tuning", trial.settings, sizeof trial.settings));
        must(psa_plan_destroy(solver.plan));
    }
    return trial;
}

static void tune_grid(struct workload *w, FILE *out)
{
    const bool is_cpu = context_int(w->context, "host_addresses");
    open_workload(w);
    const struct trial start = try_out(w, "", "");
    struct trial best = start;
    for (int round = 0; round < ROUNDS; round++) {
        const double before = best.time;
        for (const struct field *field = fields; field < fields + COUNT_OF(fields); field++) {
            for (int c = 0; field->choices[c] != NULL && (field->is_for_cpu || !is_cpu); c++) {
                const struct trial trial = try_out(w, best.settings, field->choices[c]);
                if (trial.time < CLEARLY * best.time &&
                    fabs(trial.energy / start.energy - 1) < start.tolerance)
                    best = trial;
            }
        }
        if (best.time == before)
            break;
    }
    struct solver solver;
    char settings[2 * TEXT_SIZE];
    snprintf(settings, sizeof settings, "tuned=0,%s", best.settings);
    must(open_solver(&solver, w, settings));
    must(psa_plan_keep_tuning(solver.plan));
    must(psa_plan_destroy(solver.plan));
    show_progress(w, "");
    fprintf(out, "%s: from %.1f to %.1f us a pair; kept %s\n", w->grid.name, 1e6 * start.time,
            1e6 * best.time, best.settings[0] != '\0' ? best.settings : "the defaults");
    close_workload(w);
}

int run_tune(const struct arguments *arguments, FILE *out)
{
    if (arguments->grid_count == 0)
        die(EXIT_USAGE, "tune needs a grid, such as free:96 or surface:64x40x64");
    for (int g = 0; g < arguments->grid_count; g++)
        parse_grid(arguments->grids[g]);
    psa_context *context = open_context(arguments, "");
    for (int g = 0; g < arguments->grid_count; g++)
        tune_grid(
            &(struct workload){arguments, parse_grid(arguments->grids[g]), .context = context},
            out);
    must(psa_context_destroy(context));
    return EXIT_SUCCESS;
}
