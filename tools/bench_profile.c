/* Where a pair's time goes, beside the time that its bytes would take at the copy rate. */
#include <math.h>
#include <string.h>

#include "bench.h"

const char *const pass_names[PASSES] = {"x forward", "columns",    "x inverse",
                                        "y forward", "z convolve", "y inverse"};

struct copy {
    psa_context *context;
    psa_address array;
    int64_t bytes;
};

static void run_copy(void *state)
{
    const struct copy *copy = state;
    must(psa_memory_copy(copy->context, copy->array + copy->bytes, copy->array, copy->bytes));
}

/* Of an array far larger than any cache, where the device has the room. */
double measure_copy_rate(const struct arguments *arguments, psa_context *context)
{
    const int64_t room = context_int(context, "free_bytes") / 16,
                  wanted = context_int(context, "is_gpu") ? 1 << 30 : 1 << 27;
    struct copy copy = {context, .bytes = (room < wanted ? room : wanted) / 8 * 8};
    copy.array = device_doubles(context, copy.bytes / 4, "bench");
    must(psa_memory_set(context, copy.array, 1, 2 * copy.bytes));
    const double time =
        median_time(&(struct workload){arguments, .context = context}, run_copy, &copy);
    must(psa_memory_free(context, copy.array));
    return 2 * (double)copy.bytes / time;
}

/* The least that each pass must read and write. Two pairs share a complex spectrum. */
void count_pass_bytes(const struct workload *w, psa_plan *plan, struct bench_result *result)
{
    const int64_t left = plan_int(plan, "tile_left"), right = plan_int(plan, "tile_right"),
                  count = w->orbitals;
    double touched = 0; /* orbitals, over all tiles */
    for (int64_t i = 0; i < count; i += left)
        for (int64_t j = i; j < count; j += right)
            touched += fmin((double)right, (double)(count - j)) +
                       (j > i) * fmin((double)left, (double)(count - i));
    const double grid = 8 * (double)w->points, orbitals = grid * touched / pair_count(w);
    const double rows =
        (is_mixed(plan) ? 0.5 : 1) * grid * (double)w->padded[0] / (double)w->grid.n[0];
    const double planes = rows * (double)w->padded[1] / (double)w->grid.n[1];
    const double bytes[PASSES] = {
        [X_FORWARD] = orbitals + rows, [COLUMNS] = 2 * rows,      [X_INVERSE] = rows + 3 * orbitals,
        [Y_FORWARD] = rows + planes,   [Z_CONVOLVE] = 2 * planes, [Y_INVERSE] = rows + planes};
    memcpy(result->pass_bytes, bytes, sizeof bytes);
}

/* In a context of its own, since the marks between the passes take a little time. */
void profile_passes(const struct workload *workload, struct bench_result *result)
{
    struct workload w = *workload;
    struct solver solver;
    show_progress(&w, "the profile");
    w.green = NULL;
    w.context = open_context(w.arguments, "profile=1");
    open_workload(&w);
    must(open_solver(&solver, &w, result->options));
    time_exchange(&solver);
    must(psa_profile_reset(w.context));
    time_exchange(&solver);

    char name[TEXT_SIZE] = "?";
    const double pairs = pair_count(&w) * (double)(w.arguments->repeats + 1);
    double all = 0, time = 0;
    for (int64_t index = 0; name[0] != '\0'; index++) {
        must(psa_profile_get(w.context, index, name, sizeof name, &(int64_t){0}, &time,
                             &(int64_t){0}));
        all = strcmp(name, "exchange") == 0 ? time / pairs : all;
        for (int p = 0; p < PASSES; p++)
            result->pass_time[p] =
                strcmp(name, pass_names[p]) == 0 ? time / pairs : result->pass_time[p];
    }
    const double busy =
        result->pass_time[X_FORWARD] + result->pass_time[COLUMNS] + result->pass_time[X_INVERSE];
    result->idle = busy > 0 ? 1 - busy / all : NAN;
    must(psa_context_destroy(w.context));
}
