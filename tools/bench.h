/* What the files of psolver-accel bench and tune share. */
#ifndef PSA_TOOLS_BENCH_H
#define PSA_TOOLS_BENCH_H

#include "tool.h"

#define BENCH_SPACING 0.3
#define BENCH_TOLERANCE 1e-13

struct bench_grid {
    const char *name;
    int64_t n[3], periodic[3];
};

enum { CPU_DEFAULT_GRIDS = 4, GPU_DEFAULT_GRIDS = 7 };
extern const struct bench_grid named_grids[GPU_DEFAULT_GRIDS];

/* False if the text is no grid. */
bool read_grid(const char *text, struct bench_grid *grid);
struct bench_grid parse_grid(const char *text);

/* One grid's data on the device. The orbitals are followed by their gradients. */
struct workload {
    const struct arguments *arguments;
    struct bench_grid grid;
    psa_context *context;
    int64_t orbitals; /* 0 for the default, until it is opened */
    double copy_rate; /* bytes read and written in a second */
    int64_t points, padded[3];
    double *green; /* on the host, over the padded points */
    psa_address phi, gradients;
};

void fill_with_noise(double *noise, int64_t size);
void open_workload(struct workload *workload);
void close_workload(struct workload *workload);
double pair_count(const struct workload *workload);

struct solver {
    const struct workload *workload;
    psa_plan *plan;
    psa_green *green;
    psa_pairs *pairs;
    double energy;
};

/* The orbitals of --from, with their descriptor. They and their gradients are the workload's. */
struct real_orbitals {
    struct workload workload;
    struct solver solver;
    int64_t doubles;   /* of each */
    int share, shares; /* unless the second is 0, only that run of a file's raw grids is read */
    char name[TEXT_SIZE];
};

void read_real_orbitals(struct real_orbitals *orbitals);

/* The status is the plan's: a tuning may not suit the grid. */
int open_solver(struct solver *solver, const struct workload *workload, const char *settings);

/* The median time of `run`, after one more call to warm up. */
double median_time(const struct workload *workload, void (*run)(void *), void *state);

/* The first three add the gradients of every run to the workload's. The last overwrites them. */
double time_exchange(struct solver *solver);
double time_streamed(struct solver *solver);
double time_stages(struct solver *solver, bool defers);
double time_solve(struct solver *solver);

enum pass { X_FORWARD, COLUMNS, X_INVERSE, Y_FORWARD, Z_CONVOLVE, Y_INVERSE, PASSES };
extern const char *const pass_names[PASSES];

/* Times are in seconds, and NaN where they were not measured. */
struct bench_result {
    char grid[TEXT_SIZE], backend[TEXT_SIZE], device[TEXT_SIZE], route[TEXT_SIZE];
    const char *options, *baseline;
    double pair, textbook_pair, error, tolerance, solve;
    double resident_pair; /* beside a streamed one */
    double solve_memory;  /* the work space and the Green's function, in grids */
    double cold_setup, warm_setup;
    double pass_time[PASSES], pass_bytes[PASSES],
        idle; /* for a pair; the last three are in COLUMNS */
};

/* Times one grid with each --options, and prints the results. */
void bench_grid(struct workload *workload, FILE *out, struct bench_result *results);

/* The time of the pair loop in BigDFT's calls, which leaves the gradients in the workload's. */
double time_bigdft(const struct workload *workload, const struct bench_result *result,
                   double *energy);

double measure_copy_rate(const struct arguments *arguments, psa_context *context);
void count_pass_bytes(const struct workload *workload, psa_plan *plan, struct bench_result *result);
void profile_passes(const struct workload *workload, struct bench_result *result);

int run_sweep(const struct workload *pattern, FILE *out);
void bench_kinds(struct workload *workload, FILE *out);
void bench_meshes(const struct workload *pattern, const struct bench_grid *grids, FILE *out);
void bench_charges(const struct workload *pattern, FILE *out);
void bench_tolerances(const struct workload *workload, FILE *out);
void draw_plot(const char *path, const struct bench_result *results, int count);

void show_progress(const struct workload *workload, const char *what);
void print_result(FILE *out, const struct workload *workload, const struct bench_result *result);

#endif
