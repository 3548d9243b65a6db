/* Named options, and sets of values for them. */
#ifndef PSA_BASE_OPTIONS_H
#define PSA_BASE_OPTIONS_H

#include <stdbool.h>

#include "base/handles.h"
#include "base/option_table.h"
#include "base/words.h"
#include "psolveraccel.h"

#define PSA_MAX_LENGTH (1 << 24)

#define PSA_OPTION_ID(name, ...) OPTION_##name,
enum option_id { PSA_OPTION_TABLE(PSA_OPTION_ID) OPTION_COUNT };

#define AXIS_OPTION(name, axis) \
    ((axis) == 0 ? OPTION_##name##_x : (axis) == 1 ? OPTION_##name##_y : OPTION_##name##_z)

/* The values of the CHOICE options, in the order of their words. */
enum { OPENCL_TYPE_AUTO, OPENCL_TYPE_GPU, OPENCL_TYPE_CPU, OPENCL_TYPE_ACCELERATOR };
enum { OPENCL_MEMORY_AUTO, OPENCL_MEMORY_USM, OPENCL_MEMORY_SVM, OPENCL_MEMORY_BUFFERS };
enum { ROUTE_AUTO, ROUTE_FUSED, ROUTE_VENDOR, ROUTE_GENERAL };
enum { PRECISION_DOUBLE, PRECISION_MIXED };
enum { PLANNER_ESTIMATE, PLANNER_MEASURE };
enum { VECTORS_AUTO, VECTORS_PLAIN, VECTORS_AVX2, VECTORS_AVX512 };
enum {
    G0_AUTO,
    G0_NEUTRAL,
    G0_DROP,
    G0_VALUE,
    G0_EWALD,
    G0_TRUNCATE,
    G0_GYGI,
    G0_PROBE,
    G0_WIGNER_SEITZ
};
enum { RESERVE_NONE, RESERVE_SKEW, RESERVE_SHIFT };

enum { OPTION_TEXT_SIZE = 512 };

/* Plain data: zeroed, it holds the defaults, and it may be copied. */
struct settings {
    struct option_value {
        bool is_set;
        union {
            int64_t integer;
            double real;
            char text[OPTION_TEXT_SIZE];
        };
    } values[OPTION_COUNT];
};

struct psa_options {
    struct handle handle;
    struct settings settings;
    _Atomic bool
        has_served_green; /* since its interaction last changed; threads may share the object */
};

int64_t psai_option_int(const struct settings *settings, int id);
double psai_option_real(const struct settings *settings, int id);
const char *psai_option_text(const struct settings *settings, int id);

static inline bool wants_single(const struct settings *settings)
{
    return psai_option_int(settings, OPTION_precision) == PRECISION_MIXED;
}

/* Of a number or a choice. */
bool psai_option_is_default(const struct settings *settings, int id);

/* A tuning field, for which 0 stands for `fallback`. */
int64_t psai_option_or(const struct settings *settings, int id, int64_t fallback);

enum option_type {
    TYPE_INTEGER,
    TYPE_BYTES,
    TYPE_SWITCH,
    TYPE_REAL,
    TYPE_CHOICE,
    TYPE_TEXT,
    TYPE_PATH
};

struct option_row {
    const char *name;
    enum option_owner owner;
    enum option_type type;
    int64_t integer[3]; /* default, least, most */
    double real[3];
    const char *words, *description;
};

extern const struct option_row psai_options[OPTION_COUNT];

/* Sets a value that is known to be good. */
void psai_settings_put_int(struct settings *settings, int id, int64_t value);
void psai_settings_put_real(struct settings *settings, int id, double value);

/* As psa_options_parse. */
int psai_settings_parse(struct settings *settings, const char *text);

/* The owners whose options act in each kind of call. */
enum taker {
    TAKEN_BY_CONTEXT =
        1 << OWNER_MACHINE | 1 << OWNER_METHOD | 1 << OWNER_TUNING | 1 << OWNER_CONTEXT,
    TAKEN_BY_PLAN = 1 << OWNER_METHOD | 1 << OWNER_TUNING | 1 << OWNER_PLAN,
    TAKEN_BY_GREEN = 1 << OWNER_GREEN,
    TAKEN_BY_SOLVENT = 1 << OWNER_SOLVENT
};

/* That `options` is NULL or live and, if it or else `above` is strict, that all it sets is the
 * taker's. `is_strict` may be NULL. */
int psai_options_check(const psa_options *options, enum taker taker, const struct settings *above,
                       bool *is_strict);

/* Options of a Green's function, a bit for each. */
typedef uint32_t option_set;

static inline option_set green_option_bit(int id)
{
    return id >= OPTION_alpha && psai_options[id].owner == OWNER_GREEN
               ? (option_set)1 << (id - OPTION_alpha)
               : 0;
}

/* One object may serve several calls, so a context or a plan cannot refuse an option of a Green's
 * function. It notes such strays, and they are refused at the first solve unless a function has
 * claimed them by then. `options` may be NULL. */
option_set psai_options_strays(const psa_options *options);
option_set psai_options_claim(const psa_options *options);
int psai_check_no_strays(option_set strays);

/* Lays the options that the host has set, if any, over `settings`. They must have been checked. */
void psai_settings_apply(struct settings *settings, const psa_options *options);

/* The defaults, with PSA_OPTIONS laid over them. */
int psai_settings_from_environment(struct settings *settings);

/* Copies the options that a context hands down. */
void psai_settings_inherit(struct settings *settings, const struct settings *parent);

#endif
