/* What the commands of psolver-accel share. */
#ifndef PSA_TOOLS_TOOL_H
#define PSA_TOOLS_TOOL_H

#include <inttypes.h>
#include <stdbool.h>
#include <stdio.h>

#include "psolveraccel.h"

#define COUNT_OF(array) ((int)(sizeof(array) / sizeof((array)[0])))

enum { EXIT_USAGE = 2, MAX_LISTED = 256, TEXT_SIZE = 512 };

enum interface {
    INTERFACE_EXCHANGE,
    INTERFACE_BIGDFT,
    INTERFACE_STREAMED,
    INTERFACE_STAGES,
    INTERFACE_DEFERRED
};
extern const char *const interface_names[5];

struct arguments {
    const char *backend, *report, *plot, *from;
    const char *grids[MAX_LISTED], *variants[MAX_LISTED]; /* a variant is one --options */
    double spacing, cutoff, tolerances[MAX_LISTED];
    int grid_count, variant_count, tolerance_count;
    int64_t orbitals, repeats, longest, device_grids, kpoints;
    enum interface interface;
    bool json, no_baseline, setup, profile, sweep, kinds, mesh, charges;
};

/* Prints and exits with `code`. */
_Noreturn void die(int code, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* Dies with the library's message unless `status` is PSA_OK. */
void must(int status);

void *must_allocate(int64_t count, size_t size);
psa_address device_doubles(psa_context *context, int64_t count, const char *label);
psa_options *parse_options(const char *settings);

/* The first --options: what only a plan takes, or else the rest, with strict=1 under it. */
psa_options *first_options(const struct arguments *arguments, bool for_plan);

/* With the first --options, and `more` laid over them. */
psa_context *open_context(const struct arguments *arguments, const char *more);

int64_t context_int(psa_context *context, const char *name);
int64_t plan_int(psa_plan *plan, const char *name);
double seconds(void);

/* A member of an object, other than its first. */
void json_text(FILE *out, const char *key, const char *text);

/* Each returns the exit status. */
int run_info(const struct arguments *arguments, FILE *out);
int run_options(const struct arguments *arguments, FILE *out);
int run_check(const struct arguments *arguments, FILE *out);
int run_route_checks(const struct arguments *arguments, FILE *out);
int run_exchange_checks(const struct arguments *arguments, FILE *out);
int run_solvent_checks(const struct arguments *arguments, FILE *out);
int run_tolerance_checks(const struct arguments *arguments, FILE *out);
int run_bench(const struct arguments *arguments, FILE *out);
int run_tune(const struct arguments *arguments, FILE *out);
int run_report(const struct arguments *arguments, FILE *out);
int run_bug_report(const struct arguments *arguments);

bool is_mixed(psa_plan *plan);

/* The relative error past which a result is wrong, if in double precision that is `of_double`. */
double tolerance_for(psa_plan *plan, double of_double);

#endif
