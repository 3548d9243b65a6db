/* What the cases of the suite are written with. A failed expectation ends its case, and whatever a
 * case made through these helpers is freed after it. */
#ifndef PSA_TESTS_HARNESS_H
#define PSA_TESTS_HARNESS_H

#include <complex.h>
#include <inttypes.h>
#include <math.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "psolveraccel.h"

#define COUNT_OF(array) ((int)(sizeof(array) / sizeof((array)[0])))
#define ROUNDING 1e-12

/* TINY cases suit an interpreter. LONG ones run only on request. */
enum tier { TINY, QUICK, LONG };

void add_case(const char *name, enum tier tier, void (*run)(void));

#define CASE(tier, name) \
    static void name(void); \
    __attribute__((constructor)) static void add_##name(void) \
    { \
        add_case(#name, tier, name); \
    } \
    static void name(void)

/* The suite's context, and what it was made from. */
extern psa_context *context;
extern const char *backend, *context_settings;

/* Makes the helpers below use another context, until it is called with NULL or the case fails. */
void use_context(psa_context *other);

/* Runs the cases whose names start so, in a context with more settings, and with no tolerance below
 * `least`. It tidies up first. */
void rerun(const char *start, const char *settings, double least);
extern double least_tolerance;

/* For a long case that several processes share: whether item `index` is this one's. */
bool is_my_share(int64_t index);

_Noreturn void fail_at(const char *file, int line, const char *format, ...)
    __attribute__((format(printf, 3, 4)));
_Noreturn void skip(const char *reason);

/* Names what the case is working on, for the message if it fails. */
void note(const char *format, ...) __attribute__((format(printf, 1, 2)));

void expect_status_at(const char *file, int line, int status, int expected, const char *words);
void expect_close_at(const char *file, int line, const double *got, const double *expected,
                     int64_t count, double tolerance);

#define EXPECT(condition) ((condition) ? (void)0 : fail_at(__FILE__, __LINE__, "%s", #condition))
#define OK(call) expect_status_at(__FILE__, __LINE__, call, PSA_OK, "")
#define FAILS(call, status, words) expect_status_at(__FILE__, __LINE__, call, status, words)
#define REFUSED(call, words) FAILS(call, PSA_ERROR_ARGUMENT, words)

/* To `tolerance` times the largest expected value. */
#define CLOSE(got, expected, count, tolerance) \
    expect_close_at(__FILE__, __LINE__, got, expected, count, tolerance)
#define NEAR(got, expected, tolerance) CLOSE(&(double){got}, &(double){expected}, 1, tolerance)

/* Runs `undo` on the object when the case ends, or at the next tidy_up; the last comes first. */
void at_end(void (*undo)(void *), void *object);
void tidy_up(void);

/* Seeded afresh for each case. */
double random_real(void);
int64_t random_below(int64_t limit);

double *zeros(int64_t count);
double *random_array(int64_t count);
double *copy_of(const double *values, int64_t count);
psa_address device_array(int64_t count);
psa_address on_device(const double *values, int64_t count);
double *from_device(psa_address address, int64_t count);
psa_options *options(const char *format, ...) __attribute__((format(printf, 1, 2)));
psa_pairs *new_pairs(void);

/* A context like the suite's, with more settings. */
psa_context *new_context(const char *settings);

/* One whose share of the device is just under so many bytes, and which streams host arrays. */
psa_context *context_with_share(int64_t bytes);

int64_t context_int(const char *name);
int64_t plan_int(psa_plan *plan, const char *name);
int64_t live_bytes(psa_context *of, const char *label);
int64_t peak_bytes(psa_context *of, const char *label);

/* How often a stage has run in a context that profiles. */
int64_t calls_of(psa_context *of, const char *wanted);

bool backend_is(const char *name);
bool route_is(psa_plan *plan, const char *name);

#endif
