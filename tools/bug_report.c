/* psolver-accel check --report: one file for a bug report. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/utsname.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tool.h"

static void write_system(FILE *out)
{
    static const char *const variables[] = {
        "PSA_BACKEND",         "PSA_OPTIONS",          "OMP_NUM_THREADS",  "CUDA_VISIBLE_DEVICES",
        "HIP_VISIBLE_DEVICES", "ROCR_VISIBLE_DEVICES", "ZE_AFFINITY_MASK", "HSA_XNACK"};
    struct utsname system;
    fprintf(out, "== system\n");
    if (uname(&system) == 0)
        fprintf(out, "%s %s %s\n", system.sysname, system.release, system.machine);
    fprintf(out, "compiler %s\n", __VERSION__);
    for (int v = 0; v < COUNT_OF(variables); v++)
        if (getenv(variables[v]) != NULL)
            fprintf(out, "%s=%s\n", variables[v], getenv(variables[v]));
}

/* In a process of its own, so that a driver that crashes still leaves a report. */
static bool write_part(const char *title, int (*run)(const struct arguments *, FILE *),
                       const struct arguments *arguments, FILE *out)
{
    fprintf(out, "\n== %s\n", title);
    fflush(NULL);
    const double start = seconds();
    const pid_t child = fork();
    if (child == 0) {
        dup2(fileno(out), STDERR_FILENO);
        exit(run(arguments, out));
    }
    int status = 0;
    const bool passed = child > 0 && waitpid(child, &status, 0) == child && status == 0;
    if (WIFSIGNALED(status))
        fprintf(out, "ended by signal %d\n", WTERMSIG(status));
    printf("%s: %s (%.0f s)\n", title, passed ? "ok" : "FAILED", seconds() - start);
    return passed;
}

int run_bug_report(const struct arguments *arguments)
{
    FILE *out = fopen(arguments->report, "w");
    if (out == NULL)
        die(EXIT_FAILURE, "cannot write %s: %s", arguments->report, strerror(errno));
    setvbuf(out, NULL, _IOLBF, BUFSIZ);
    write_system(out);
    bool passed = write_part("info", run_info, arguments, out);
    passed &= write_part("check", run_check, arguments, out);
    passed &= write_part("routes", run_route_checks, arguments, out);
    passed &= write_part("kinds of exchange", run_exchange_checks, arguments, out);
    passed &= write_part("solvent", run_solvent_checks, arguments, out);
    passed &= write_part("tolerance and BLAS", run_tolerance_checks, arguments, out);
    struct arguments brief = *arguments; /* a grid of each kind keeps the whole within a minute */
    static const char *const grids[] = {"h2o-32", "graphene-h", "free-64"};
    for (int g = 0; arguments->grid_count == 0 && g < COUNT_OF(grids); g++)
        brief.grids[brief.grid_count++] = grids[g];
    passed &= write_part("bench", run_bench, &brief, out);
    const bool is_whole = ferror(out) == 0;
    if (fclose(out) != 0 || !is_whole)
        die(EXIT_FAILURE, "cannot write %s: %s", arguments->report, strerror(errno));
    printf("wrote %s\n", arguments->report);
    return passed ? EXIT_SUCCESS : EXIT_FAILURE;
}
