/* Every named option, in one table. docs/options.md describes them. */
#ifndef PSA_CORE_OPTIONS_H
#define PSA_CORE_OPTIONS_H

#include <stdbool.h>

#include "core/handles.h"
#include "psolveraccel.h"

#define PSA_MAX_LENGTH (1 << 24)

/* Machine options can come from PSA_OPTIONS, and a context hands them down to its plans. Problem
 * options change the answer, so only the call that takes them can set them. */
enum option_scope { SCOPE_MACHINE, SCOPE_PROBLEM };

/* INT and REAL(name, scope, default, least, most); CHOICE(name, scope, words), where the first
 * word is the default; TEXT(name, scope). */
// clang-format off
#define PSA_OPTION_TABLE(INT, REAL, CHOICE, TEXT) \
    INT(device, SCOPE_MACHINE, -1, -1, 1 << 20) \
    INT(stream, SCOPE_PROBLEM, 0, INT64_MIN, INT64_MAX) \
    INT(threads, SCOPE_MACHINE, 0, 0, 4096) \
    INT(cache, SCOPE_MACHINE, 1, 0, 1) \
    TEXT(cache_dir, SCOPE_MACHINE) \
    INT(cache_limit, SCOPE_MACHINE, 512 << 20, 0, INT64_MAX) \
    INT(tuned, SCOPE_MACHINE, 1, 0, 1) \
    INT(poison, SCOPE_MACHINE, 0, 0, 1) \
    INT(profile, SCOPE_MACHINE, 0, 0, 1) \
    CHOICE(opencl_type, SCOPE_MACHINE, "auto|gpu|cpu|accelerator") \
    TEXT(opencl_platform, SCOPE_MACHINE) \
    CHOICE(opencl_memory, SCOPE_MACHINE, "auto|usm|svm|buffers") \
    INT(padded_x, SCOPE_PROBLEM, 0, 0, 1 << 26) \
    INT(padded_y, SCOPE_PROBLEM, 0, 0, 1 << 26) \
    INT(padded_z, SCOPE_PROBLEM, 0, 0, 1 << 26) \
    CHOICE(route, SCOPE_MACHINE, "auto|fused|vendor|general") \
    INT(workspace_limit, SCOPE_MACHINE, 0, 0, INT64_MAX) \
    CHOICE(fftw_planner, SCOPE_MACHINE, "estimate|measure") \
    CHOICE(vectors, SCOPE_MACHINE, "auto|plain|avx2|avx512") \
    REAL(alpha, SCOPE_PROBLEM, 1, -1e100, 1e100) \
    REAL(beta, SCOPE_PROBLEM, 0, -1e100, 1e100) \
    REAL(omega, SCOPE_PROBLEM, 0, 0, 1e10) \
    REAL(screening, SCOPE_PROBLEM, 0, 0, 1e10) \
    CHOICE(g0, SCOPE_PROBLEM, "neutral|drop|value|ewald|truncate") \
    REAL(g0_value, SCOPE_PROBLEM, 0, -1e100, 1e100) \
    REAL(cutoff, SCOPE_PROBLEM, 0, 0, 1e10) \
    REAL(shift_x, SCOPE_PROBLEM, 0, -1e6, 1e6) \
    REAL(shift_y, SCOPE_PROBLEM, 0, -1e6, 1e6) \
    REAL(shift_z, SCOPE_PROBLEM, 0, -1e6, 1e6) \
    INT(mesh_x, SCOPE_PROBLEM, 1, 1, 4096) \
    INT(mesh_y, SCOPE_PROBLEM, 1, 1, 4096) \
    INT(mesh_z, SCOPE_PROBLEM, 1, 1, 4096) \
    CHOICE(reserve, SCOPE_PROBLEM, "none|skew|shift") \
    REAL(tolerance, SCOPE_PROBLEM, 1e-10, 0, 1) \
    INT(max_iterations, SCOPE_PROBLEM, 50, 0, 1000000) \
    INT(guess, SCOPE_PROBLEM, 0, 0, 1) \
    TEXT(family, SCOPE_MACHINE) \
    INT(max_threads, SCOPE_MACHINE, 0, 0, 1024) \
    INT(max_local_bytes, SCOPE_MACHINE, 0, 0, 1 << 20) \
    INT(tile_left, SCOPE_MACHINE, 0, 0, 8) \
    INT(tile_right, SCOPE_MACHINE, 0, 0, 8) \
    INT(columns, SCOPE_MACHINE, 0, 0, 32) \
    INT(rows, SCOPE_MACHINE, 0, 0, 64) \
    INT(slab_bytes, SCOPE_MACHINE, 0, 0, INT64_C(1) << 40) \
    INT(lanes, SCOPE_MACHINE, 0, 0, 8) \
    INT(lag, SCOPE_MACHINE, 0, -1, 1000) \
INT(plane_threads, SCOPE_MACHINE, 0, -1, 1024) \
    INT(radix_x, SCOPE_MACHINE, 0, 0, 35) \
    INT(radix_y, SCOPE_MACHINE, 0, 0, 35) \
    INT(radix_z, SCOPE_MACHINE, 0, 0, 35) \
    INT(registers_x, SCOPE_MACHINE, 0, 0, 255) \
    INT(registers_y, SCOPE_MACHINE, 0, 0, 255) \
    INT(registers_z, SCOPE_MACHINE, 0, 0, 255)
// clang-format on

#define PSA_OPTION_ID(name, ...) OPTION_##name,
enum option_id {
    PSA_OPTION_TABLE(PSA_OPTION_ID, PSA_OPTION_ID, PSA_OPTION_ID, PSA_OPTION_ID) OPTION_COUNT
};

/* From here on, all are integers for which 0 is the default. */
enum { FIRST_TUNING_OPTION = OPTION_max_threads };

/* The values of the CHOICE options, in the order of their words. */
enum { OPENCL_TYPE_AUTO, OPENCL_TYPE_GPU, OPENCL_TYPE_CPU, OPENCL_TYPE_ACCELERATOR };
enum { OPENCL_MEMORY_AUTO, OPENCL_MEMORY_USM, OPENCL_MEMORY_SVM, OPENCL_MEMORY_BUFFERS };
enum { ROUTE_AUTO, ROUTE_FUSED, ROUTE_VENDOR, ROUTE_GENERAL };
enum { PLANNER_ESTIMATE, PLANNER_MEASURE };
enum { VECTORS_AUTO, VECTORS_PLAIN, VECTORS_AVX2, VECTORS_AVX512 };
enum { G0_NEUTRAL, G0_DROP, G0_VALUE, G0_EWALD, G0_TRUNCATE };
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
};

int64_t psai_option_int(const struct settings *settings, int id);
double psai_option_real(const struct settings *settings, int id);
const char *psai_option_text(const struct settings *settings, int id);

/* A tuning field, for which 0 stands for `fallback`. */
int64_t psai_option_or(const struct settings *settings, int id, int64_t fallback);

const char *psai_option_name(int id);

/* As psa_options_parse. */
int psai_settings_parse(struct settings *settings, const char *text);

/* Lays the options that the host has set, if any, over `settings`. */
int psai_settings_apply(struct settings *settings, const psa_options *options);

/* The defaults, with PSA_OPTIONS laid over them. */
int psai_settings_from_environment(struct settings *settings);

/* Copies the machine options alone. */
void psai_settings_inherit(struct settings *settings, const struct settings *parent);

/* Whether `text`, less the blanks around it, is `word` in any letter case. */
bool psai_is_word(const char *text, const char *word);

#endif
