/* Printing what bench measured. */
#include <math.h>
#include <unistd.h>

#include "bench.h"

void show_progress(const struct workload *workload, const char *what)
{
    const bool is_terminal = isatty(STDERR_FILENO);
    if (is_terminal)
        fputs("\r\033[K", stderr);
    if (what[0] != '\0')
        fprintf(stderr, "%s: %s...%s", workload->grid.name, what, is_terminal ? "" : "\n");
}

static void json_number(FILE *out, const char *key, double value)
{
    fprintf(out, isfinite(value) ? ", \"%s\": %.6g" : ", \"%s\": null", key, value);
}

static void json_triple(FILE *out, const char *key, const int64_t values[3])
{
    fprintf(out, ", \"%s\": [%" PRId64 ", %" PRId64 ", %" PRId64 "]", key, values[0], values[1],
            values[2]);
}

static void print_json(FILE *out, const struct workload *w, const struct bench_result *r)
{
    fprintf(out, "{\"version\": \"%s\"", PSA_RELEASE);
    json_text(out, "grid", w->grid.name);
    json_triple(out, "n", w->grid.n);
    json_triple(out, "periodic", w->grid.periodic);
    json_triple(out, "padded", w->padded);
    json_text(out, "backend", r->backend);
    json_text(out, "device", r->device);
    json_text(out, "route", r->route);
    json_text(out, "options", r->options);
    json_text(out, "interface", interface_names[w->arguments->interface]);
    json_text(out, "baseline", r->baseline);
    json_number(out, "threads", (double)context_int(w->context, "threads"));
    json_number(out, "orbitals", (double)w->orbitals);
    json_number(out, "pair_us", 1e6 * r->pair);
    json_number(out, "textbook_us", 1e6 * r->textbook_pair);
    json_number(out, "speedup", r->textbook_pair / r->pair);
    json_number(out, "error", r->error);
    json_number(out, "solve_us", 1e6 * r->solve);
    json_number(out, "solve_memory_grids", r->solve_memory);
    json_number(out, "cold_setup_s", r->cold_setup);
    json_number(out, "warm_setup_s", r->warm_setup);
    json_number(out, "resident_us", 1e6 * r->resident_pair);
    json_number(out, "copy_gb_s", 1e-9 * w->copy_rate);
    json_number(out, "efficiency",
                (r->pass_bytes[X_FORWARD] + r->pass_bytes[COLUMNS] + r->pass_bytes[X_INVERSE]) /
                    w->copy_rate / r->pair);
    json_number(out, "idle", r->idle);
    for (int p = 0; p < PASSES; p++)
        if (r->pass_time[p] > 0)
            fprintf(out, ", \"%s\": [%.6g, %.6g]", pass_names[p], 1e6 * r->pass_time[p],
                    1e-6 * r->pass_bytes[p]);
    fputs("}\n", out);
}

static void cell(FILE *out, int width, int decimals, bool as_exponent, double value)
{
    if (isnan(value))
        fprintf(out, " %*s", width, "-");
    else
        fprintf(out, as_exponent ? " %*.*e" : " %*.*f", width, decimals, value);
}

static void print_heading(FILE *out, const struct workload *w, const struct bench_result *r)
{
    fprintf(out, "%s on %s", r->backend, r->device);
    if (context_int(w->context, "host_addresses"))
        fprintf(out, ", %" PRId64 " threads", context_int(w->context, "threads"));
    fprintf(out, "; baseline: %s. Times in microseconds; memory in grids.\n", r->baseline);
    fprintf(out, "%-16s %-7s %8s %10s %10s %8s %6s %10s %6s%s\n", "grid", "route", "orbitals",
            "pair", "textbook", "speed-up", "error", "solve", "memory",
            w->arguments->setup ? " cold/s warm/s" : "");
}

static void print_passes(FILE *out, const struct workload *w, const struct bench_result *r)
{
    static const enum pass order[] = {X_FORWARD,  COLUMNS,   Y_FORWARD,
                                      Z_CONVOLVE, Y_INVERSE, X_INVERSE};
    for (int k = 0; k < PASSES; k++) {
        const double time = r->pass_time[order[k]], bytes = r->pass_bytes[order[k]];
        if (time > 0)
            fprintf(out, order[k] > X_INVERSE ? "      %-12s" : "    %-14s", pass_names[order[k]]);
        if (time > 0)
            fprintf(out, " %10.1f us %8.1f MB %4.0f%% of the copy rate\n", 1e6 * time, 1e-6 * bytes,
                    100 * bytes / time / w->copy_rate);
    }
    if (!isnan(r->idle))
        fprintf(out, "    idle %.1f%% of the loop; the copy rate is %.0f GB/s\n", 100 * r->idle,
                1e-9 * w->copy_rate);
}

void print_result(FILE *out, const struct workload *w, const struct bench_result *r)
{
    static bool has_heading;
    show_progress(w, "");
    if (w->arguments->json) {
        print_json(out, w, r);
    } else {
        if (!has_heading)
            print_heading(out, w, r);
        has_heading = true;
        fprintf(out, "%-16s %-7s %8" PRId64, w->grid.name, r->route, w->orbitals);
        cell(out, 10, 1, false, 1e6 * r->pair);
        cell(out, 10, 1, false, 1e6 * r->textbook_pair);
        cell(out, 8, 2, false, r->textbook_pair / r->pair);
        cell(out, 6, 0, true, r->error);
        cell(out, 10, 1, false, 1e6 * r->solve);
        cell(out, 6, 2, false, r->solve_memory);
        if (w->arguments->setup)
            fprintf(out, " %6.2f %6.3f", r->cold_setup, r->warm_setup);
        if (!isnan(r->resident_pair))
            fprintf(out, "  %.3f times resident", r->pair / r->resident_pair);
        fprintf(out, "%s%s\n", r->options[0] != '\0' ? "  " : "", r->options);
        if (w->arguments->profile)
            print_passes(out, w, r);
    }
    fflush(out);
}
