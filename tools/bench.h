/* What the files of psolver-accel bench share. */
#ifndef PSA_TOOLS_BENCH_H
#define PSA_TOOLS_BENCH_H

#include "tool.h"

struct bench_grid {
    const char *name;
    int64_t n[3], periodic[3];
};

enum { CPU_DEFAULT_GRIDS = 4, GPU_DEFAULT_GRIDS = 7 };
extern const struct bench_grid named_grids[GPU_DEFAULT_GRIDS];

struct bench_grid parse_grid(const char *text);

/* One grid's data on the device. The orbitals are followed by their gradients. */
struct workload {
    const struct arguments *arguments;
    struct bench_grid grid;
    psa_context *context;
    int64_t points, orbitals, padded[3];
    double *green; /* on the host, over the padded points */
    psa_address phi, gradients;
};

#define BENCH_SPACING 0.3

/* Times are in seconds, and NaN where they were not measured. */
struct bench_result {
    char backend[TEXT_SIZE], device[TEXT_SIZE], route[TEXT_SIZE];
    const char *options, *baseline;
    double pair, textbook_pair, error, solve;
    double solve_memory; /* the work space and the Green's function, in grids */
    double cold_setup, warm_setup;
};

/* The median time of `run`, after one more call to warm up. */
double median_time(const struct workload *workload, void (*run)(void *), void *state);

/* The time of the pair loop in BigDFT's calls, which leaves the gradients in the workload's. */
double time_bigdft(const struct workload *workload, const struct bench_result *result, double *energy);

void show_progress(const struct workload *workload, const char *what);
void print_result(FILE *out, const struct workload *workload, const struct bench_result *result,
                  bool is_first);

#endif
