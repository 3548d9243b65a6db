/* Runs the cases on one backend, and reports in the Test Anything Protocol.
 *
 *     suite BACKEND [SETTINGS] [--tiny | --long] [--share K/N] [[-]PART-OF-A-NAME...]
 *
 * SETTINGS are the context's options, such as route=vendor. A name after a minus is left out. With
 * --share, process K of N takes its share of the cases. */
#include <setjmp.h>
#include <stdarg.h>

#include "harness.h"

psa_context *context;
const char *backend, *context_settings = "";

static struct test_case {
    const char *name;
    enum tier tier;
    void (*run)(void);
} cases[256];
static int case_count, share, shares = 1;
static psa_context *suites_context;
static const char *suites_settings;
double least_tolerance;

enum outcome { PASSED, FAILED, SKIPPED };
static jmp_buf end_of_case;
static char subject[256], explanation[8192];

void add_case(const char *name, enum tier tier, void (*run)(void))
{
    if (case_count == COUNT_OF(cases))
        abort();
    cases[case_count++] = (struct test_case){name, tier, run};
}

void use_context(psa_context *other)
{
    static psa_context *usual;
    usual = usual != NULL ? usual : context;
    context = other != NULL ? other : usual;
    usual = other != NULL ? usual : NULL;
}

bool is_my_share(int64_t index)
{
    return index % shares == share;
}

void note(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(subject, sizeof subject, format, arguments);
    va_end(arguments);
}

void fail_at(const char *file, int line, const char *format, ...)
{
    const int used = snprintf(explanation, sizeof explanation, "%s:%d: %s: ", file, line, subject);
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(explanation + used, sizeof explanation - (size_t)used, format, arguments);
    va_end(arguments);
    use_context(NULL);
    longjmp(end_of_case, FAILED);
}

void skip(const char *reason)
{
    snprintf(explanation, sizeof explanation, "%s", reason);
    longjmp(end_of_case, SKIPPED);
}

/* The context keeps its pinned buffers. */
static int64_t held_bytes(void)
{
    return live_bytes(context, NULL) - live_bytes(context, "psa:pinned");
}

static enum outcome run_case(const struct test_case *test)
{
    srand48(20240229);
    subject[0] = '\0';
    switch (setjmp(end_of_case)) {
    case 0: break;
    case SKIPPED: tidy_up(); return SKIPPED;
    default: tidy_up(); return FAILED;
    }
    const int64_t before = held_bytes();
    test->run();
    OK(psa_context_synchronize(context));
    tidy_up();
    note("after the case");
    EXPECT(held_bytes() == before);
    return PASSED;
}

static bool is_chosen(const char *name, char **patterns, int count)
{
    bool any_wanted = false, is_wanted = false;
    for (int p = 0; p < count; p++) {
        if (patterns[p][0] == '-' && strstr(name, patterns[p] + 1) != NULL)
            return false;
        any_wanted |= patterns[p][0] != '-';
        is_wanted |= strstr(name, patterns[p]) != NULL;
    }
    return is_wanted || !any_wanted;
}

/* Fresh memory is filled with NaN, so that reading it spoils the result. */
static int open_context(void)
{
    psa_options *settings = NULL;
    int status = psa_options_create(&settings);
    status =
        status != PSA_OK ? status : psa_options_parse(settings, "poison=1,fftw_planner=estimate");
    status = status != PSA_OK ? status : psa_options_parse(settings, context_settings);
    status = status != PSA_OK ? status : psa_context_create(backend, settings, &context);
    psa_error_message(explanation, sizeof explanation);
    psa_options_destroy(settings);
    return status;
}

/* After a rerun that failed or was skipped. */
static void restore_context(void)
{
    if (context != suites_context)
        psa_context_destroy(context);
    context = suites_context;
    context_settings = suites_settings;
    least_tolerance = 0;
}

void rerun(const char *start, const char *settings, double least)
{
    char all[512];
    psa_context *const outer = context;
    const char *const outer_settings = context_settings;
    const double outer_least = least_tolerance;
    tidy_up();
    snprintf(all, sizeof all, "%s,%s", outer_settings, settings);
    context_settings = all;
    least_tolerance = fmax(least, outer_least);
    OK(open_context());
    const int64_t before = held_bytes();
    int count = 0;
    for (const struct test_case *test = cases; test < cases + case_count; test++) {
        if (strncmp(test->name, start, strlen(start)) != 0)
            continue;
        note("%s", test->name);
        test->run();
        tidy_up();
        count++;
    }
    EXPECT(count > 0 && held_bytes() == before);
    OK(psa_context_destroy(context));
    context = outer;
    context_settings = outer_settings;
    least_tolerance = outer_least;
}

static int run_cases(enum tier tier, char **patterns, int pattern_count)
{
    int chosen = 0, count = 0, failures = 0;
    suites_context = context;
    suites_settings = context_settings;
    for (int c = 0; c < case_count; c++) {
        const struct test_case *test = &cases[c];
        if ((tier == LONG ? test->tier != LONG : test->tier > tier) ||
            !is_chosen(test->name, patterns, pattern_count) ||
            (strncmp(test->name, "every_", strlen("every_")) != 0 && !is_my_share(chosen++)))
            continue;
        const enum outcome outcome = run_case(test);
        restore_context();
        printf("%sok %d - %s%s%s\n", outcome == FAILED ? "not " : "", ++count, test->name,
               outcome == SKIPPED  ? " # SKIP "
               : outcome == FAILED ? "\n# "
                                   : "",
               outcome == PASSED ? "" : explanation);
        fflush(stdout);
        failures += outcome == FAILED;
    }
    printf("1..%d\n", count);
    return failures;
}

int main(int argc, char **argv)
{
    enum tier tier = QUICK;
    int pattern_count = 0;
    backend = argc > 1 ? argv[1] : "auto";
    for (int a = 2; a < argc; a++) {
        char *rest = NULL;
        if (strcmp(argv[a], "--tiny") == 0 || strcmp(argv[a], "--long") == 0) {
            tier = argv[a][2] == 't' ? TINY : LONG;
        } else if (strcmp(argv[a], "--share") == 0 && a + 1 < argc) {
            share = (int)strtol(argv[++a], &rest, 10);
            shares = (int)strtol(rest + 1, NULL, 10);
        } else if (strchr(argv[a], '=') != NULL) {
            context_settings = argv[a];
        } else {
            argv[2 + pattern_count++] = argv[a];
        }
    }
    const int status = open_context();
    if (status != PSA_OK) {
        printf(status == PSA_ERROR_UNAVAILABLE ? "1..0 # SKIP %s\n" : "Bail out! %s\n",
               explanation);
        return status != PSA_ERROR_UNAVAILABLE;
    }
    const int failures = run_cases(tier, argv + 2, pattern_count);
    return psa_context_destroy(context) != PSA_OK || failures > 0;
}
