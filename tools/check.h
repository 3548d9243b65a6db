/* What the parts of psolver-accel check share. */
#ifndef PSA_TOOLS_CHECK_H
#define PSA_TOOLS_CHECK_H

#include "tool.h"

#define CHECK_TOLERANCE 1e-10

/* Goes on with the next call only while all have succeeded. */
#define THEN(status, call) ((status) = (status) != PSA_OK ? (status) : (call))

struct checker {
    FILE *out;
    psa_context *context;
    int passed, failed, skipped;
};

/* One line of the output. */
struct trial {
    const char *subject, *what;
    psa_plan *plan;
    psa_green *green;
};

struct checker open_checker(const struct arguments *arguments, FILE *out);
int close_checker(struct checker *checker); /* returns the exit status */

/* False, with the trial recorded as failed or skipped, unless it now has a plan and a function. */
bool open_trial(struct checker *checker, struct trial *trial, const int64_t n[3],
                const int64_t periodic[3], const double cell[9], const char *settings);

void record(struct checker *checker, const struct trial *trial, int status, double error,
            double tolerance);
void record_skip(struct checker *checker, const struct trial *trial, const char *reason);

/* Copies an array to memory of the context's, which frees it in the end. */
psa_address uploaded(const struct checker *checker, const double *values, int64_t count);

/* The largest difference over the largest expected value; NaN if any is. */
double largest_error(const double *got, const double *expected, int64_t count);

#endif
