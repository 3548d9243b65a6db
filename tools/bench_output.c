/* Printing what bench measured. */
#include <math.h>
#include <unistd.h>

#include "bench.h"

void show_progress(const struct workload *workload, const char *what)
{
    if (!isatty(STDERR_FILENO))
        fprintf(stderr, what[0] != '\0' ? "%s: %s...\n" : "", workload->grid.name, what);
    else if (what[0] != '\0')
        fprintf(stderr, "\r\033[K%s: %s...", workload->grid.name, what);
    else
        fputs("\r\033[K", stderr);
}

static void json_text(FILE *out, const char *key, const char *text)
{
    fprintf(out, ", \"%s\": \"", key);
    for (; *text != '\0'; text++)
        fprintf(out, *text == '"' || *text == '\\' || (unsigned char)*text < ' ' ? "\\u%04x" : "%c",
                *text);
    fputc('"', out);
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
    json_text(out, "interface", w->arguments->bigdft ? "bigdft" : "exchange");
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

void print_result(FILE *out, const struct workload *w, const struct bench_result *r, bool is_first)
{
    show_progress(w, "");
    if (w->arguments->json) {
        print_json(out, w, r);
    } else {
        if (is_first)
            print_heading(out, w, r);
        fprintf(out, "%-16s %-7s %8" PRId64, w->grid.name, r->route, w->orbitals);
        cell(out, 10, 1, false, 1e6 * r->pair);
        cell(out, 10, 1, false, 1e6 * r->textbook_pair);
        cell(out, 8, 2, false, r->textbook_pair / r->pair);
        cell(out, 6, 0, true, r->error);
        cell(out, 10, 1, false, 1e6 * r->solve);
        cell(out, 6, 2, false, r->solve_memory);
        if (w->arguments->setup)
            fprintf(out, " %6.2f %6.3f", r->cold_setup, r->warm_setup);
        fprintf(out, "%s%s\n", r->options[0] != '\0' ? "  " : "", r->options);
    }
    fflush(out);
}
