/* The bookkeeping of psolver-accel check. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "check.h"

struct checker open_checker(const struct arguments *arguments, FILE *out)
{
    return (struct checker){.out = out, .context = open_context(arguments, "")};
}

int close_checker(struct checker *checker)
{
    must(psa_context_destroy(checker->context));
    if (checker->skipped > 0)
        fprintf(checker->out, "%d skipped\n", checker->skipped);
    fprintf(checker->out, "%d passed, %d failed\n", checker->passed, checker->failed);
    return checker->failed == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}

static void write_line(FILE *out, const char *verdict, const struct trial *trial,
                       const char *detail)
{
    char route[TEXT_SIZE] = "", precision[TEXT_SIZE] = "";
    if (trial->plan != NULL &&
        psa_plan_get_text(trial->plan, "route", route, sizeof route) == PSA_OK)
        must(psa_plan_get_text(trial->plan, "precision", precision, sizeof precision));
    fprintf(out, "%-7s %-30s %-9s %-7s %-6s %s\n", verdict, trial->subject, trial->what, route,
            precision, detail);
    fflush(out);
}

void record(struct checker *checker, const struct trial *trial, int status, double error,
            double tolerance)
{
    const bool passed = status == PSA_OK && error < tolerance;
    char detail[4096];
    if (status == PSA_OK)
        snprintf(detail, sizeof detail, "error %.1e, of %g allowed", error, tolerance);
    else
        psa_error_message(detail, sizeof detail);
    write_line(checker->out, passed ? "ok" : "FAILED", trial, detail);
    ++*(passed ? &checker->passed : &checker->failed);
}

/* Whoever asks for a report must learn what it does not prove, without opening it. */
void record_skip(struct checker *checker, const struct trial *trial, const char *reason)
{
    write_line(checker->out, "skipped", trial, reason);
    if (checker->out != stdout)
        printf("  skipped %s (%s): %s\n", trial->subject, trial->what, reason);
    checker->skipped++;
}

bool open_trial(struct checker *checker, struct trial *trial, const int64_t n[3],
                const int64_t periodic[3], const double cell[9], const char *settings)
{
    psa_options *options = parse_options(settings); /* of both the plan and its function */
    must(psa_options_parse(options, settings[0] != '\0' ? "strict=0" : ""));
    int status = psa_plan_create(checker->context, n, periodic, options, &trial->plan);
    const bool is_absent =
        settings[0] != '\0' && (status == PSA_ERROR_UNSUPPORTED || status == PSA_ERROR_UNAVAILABLE);
    THEN(status, psa_green_create_cell(trial->plan, cell, options, &trial->green));
    must(psa_options_destroy(options));
    char reason[4096] = "this route has only double precision";
    if (is_absent)
        psa_error_message(reason, sizeof reason);
    const bool skips = is_absent || (status == PSA_OK && strstr(settings, "mixed") != NULL &&
                                     !is_mixed(trial->plan));
    if (skips)
        record_skip(checker, trial, reason);
    else if (status != PSA_OK)
        record(checker, trial, status, 0, 0);
    return status == PSA_OK && !skips;
}

psa_address uploaded(const struct checker *checker, const double *values, int64_t count)
{
    const psa_address address = device_doubles(checker->context, count, "check");
    must(psa_memory_upload(checker->context, address, values, 8 * count));
    return address;
}

double largest_error(const double *got, const double *expected, int64_t count)
{
    double error = 0, largest = 0;
    for (int64_t i = 0; i < count && !isnan(error); i++) {
        error = fabs(got[i] - expected[i]) <= error ? error : fabs(got[i] - expected[i]);
        largest = fmax(largest, fabs(expected[i]));
    }
    return error / largest;
}
