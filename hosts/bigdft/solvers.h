/* The host's solvers: its Green's function, and a plan for each shape that it is applied to. */
#ifndef PSA_BIGDFT_SOLVERS_H
#define PSA_BIGDFT_SOLVERS_H

#include "process.h"

struct shaped_plan {
    int64_t n[3];
    double scal;
    psa_plan *plan;
    psa_green *green; /* with a volume element of 1 */
};

struct solver {
    struct solver *next;
    int64_t lengths[3], periodic[3], box[3];
    double *kernel;               /* on the host, x fastest */
    bool has_skew_kernel;         /* that is ours, in place of the host's */
    bool has_skew_pairs;          /* it has solved pairs that needed a skew cell's factor */
    struct range device_kernel;   /* 2019: where that was copied from */
    int handle;                   /* 2019: 0 if the host made no plan */
    struct shaped_plan shapes[2]; /* the box, and a smaller grid */
};

struct solver *psab_solver_new(const int *lengths, const int *periodic);
void psab_solver_free(struct solver *solver);
bool psab_has_solvers(void);

/* Stops unless `plan` is a live solver. */
struct solver *psab_solver_of(void *plan);

/* 2019 names a solver by the place of its Green's function. NULL if there is none yet. */
struct solver *psab_solver_at(const int *lengths, const int *periodic, psa_address kernel);
void psab_free_solvers_with(int handle);

int64_t psab_solver_bytes(const int *lengths, const int *periodic);
int64_t psab_kernel_count(const struct solver *solver);
void psab_set_kernel(struct solver *solver, const double *kernel, bool is_z_fastest);

struct shaped_plan *psab_plan_for(struct solver *solver, const int64_t n[3], double scal);

/* Frees the tiles that an exchange took or, if `all`, every plan's work space. */
void psab_release_work_space(bool all);

/* Pads, solves and unpads in one step. The box is filled in only if something reads it. All three
 * take the device's addresses. */
void psab_solve_grid(struct solver *solver, const int64_t n[3], double scal, psa_address from,
                     psa_address box, psa_address to);
void psab_before_read(struct range range);
void psab_before_write(struct range range);

#endif
