/* The host's calls for solves and for the stages of a pair. */
#include <stdlib.h>

#include "abi.h"
#include "arrays.h"
#include "boxes.h"
#include "remedies.h"

static struct box_copy box_copy(psa_address grid, psa_address box, const int n[3], const int b[3])
{
    if (grid == 0 || box == 0)
        psab_stop("BigDFT has freed its work arrays and goes on using them: remove "
                  "\"keep_gpu_memory: No\" from the input");
    return (struct box_copy){
        psab_work_array(grid), psab_work_array(box), {n[0], n[1], n[2]}, {b[0], b[1], b[2]}};
}

void pad_data_(const psa_address *grid, const psa_address *box, const int *nx, const int *nz,
               const int *ny, const int *bx, const int *bz, const int *by)
{
    const struct box_copy copy =
        box_copy(*grid, *box, (const int[]){*nx, *ny, *nz}, (const int[]){*bx, *by, *bz});
    psab_pad(&copy);
}

void unpad_data_(const psa_address *grid, const psa_address *box, const int *nx, const int *nz,
                 const int *ny, const int *bx, const int *bz, const int *by)
{
    (void)bz; /* often twice the truth */
    const struct box_copy copy =
        box_copy(*grid, *box, (const int[]){*nx, *ny, *nz}, (const int[]){*bx, *by, *nz});
    psab_unpad(&copy);
}

void gpu_psolver_create(void **plan, int kind, const int *lengths, const int *periodic)
{
    if (kind != 1)
        psab_stop("gpu_psolver_create was asked for the kind %d, but serves only 1", kind);
    *plan = psab_solver_new(lengths, periodic);
}

void gpu_psolver_set_kernel(void *plan, const double *kernel)
{
    psab_flush();
    psab_set_kernel(psab_solver_of(plan), kernel, false);
}

void gpu_psolver_execute(void *plan, psa_address box, psa_address scratch, double scal)
{
    (void)scratch;
    psab_solve_as_host_would(psab_solver_of(plan), psab_work_array(box), scal);
}

void gpu_psolver_destroy(void *plan)
{
    psab_flush();
    if (plan != NULL)
        psab_solver_free(psab_solver_of(plan));
}

void cuda_3d_psolver_general_plan_(const int *lengths, int *handle, int *algorithm,
                                   const int *periodic)
{
    static int handles;
    (void)lengths, (void)periodic;
    psab_is_2019 = true;
    handle[0] = ++handles;
    handle[1] = handle[2] = handle[3] = *algorithm = 0;
}

/* The Green's function is fetched at the first solve, and again if the host has written to it. */
static void solve_2019(const int *lengths, const int *periodic, int handle, psa_address kernel,
                       psa_address box, double scal)
{
    struct solver *solver = psab_solver_at(lengths, periodic, psab_locate(psab_work_array(kernel)));
    if (solver == NULL)
        solver = psab_solver_new(lengths, periodic);
    if (solver->device_kernel.count == 0) {
        const int64_t count = psab_kernel_count(solver);
        double *values = psab_resize(NULL, count, sizeof *values);
        MUST(psa_memory_download(psab_context(), values, psab_read(kernel, count), 8 * count));
        psab_set_kernel(solver, values, true);
        free(values);
        solver->device_kernel = (struct range){psab_locate(kernel), count};
    }
    solver->handle = handle;
    psab_solve_as_host_would(solver, psab_work_array(box), scal);
}

void cuda_3d_psolver_general_(const int *lengths, const int *handle, const psa_address *box,
                              const psa_address *scratch, const psa_address *kernel,
                              const int *algorithm, const int *periodic, const double *scal)
{
    (void)scratch, (void)algorithm;
    solve_2019(lengths, periodic, handle[0], *kernel, *box, *scal);
}

void cuda_3d_psolver_plangeneral_(const int *lengths, const psa_address *box,
                                  const psa_address *scratch, const psa_address *kernel,
                                  const int *periodic, const double *scal)
{
    (void)scratch;
    solve_2019(lengths, periodic, 0, *kernel, *box, *scal);
}

void cufftdestroy_(const int *handle)
{
    psab_flush();
    psab_free_solvers_with(*handle);
}

void finalize_reduction_kernel_(const int *add, const int *nx, const int *nyz, const int *unused1,
                                const int *unused2, const psa_address *v, const psa_address *rho,
                                const psa_address *extra, const psa_address *scratch, void *tenth,
                                void *eleventh, const int *twelfth)
{
    (void)unused1, (void)unused2, (void)scratch;
    const bool to_host = *(psab_is_2019 ? (const int *)eleventh : twelfth) != 0;
    if (*add != 0 && *extra == 0)
        psab_stop("finalize_reduction_kernel_ is to add the array at address 0");
    psab_flush();
    psa_context *context = psab_context();
    const int64_t count = (int64_t)*nx * *nyz;
    const psa_address potential = psab_read(psab_work_array(*v), count),
                      added = *add != 0 ? psab_read(psab_work_array(*extra), count) : 0,
                      density = psab_update(psab_work_array(*rho), count);
    if (to_host) {
        psab_count_staged_solve();
        *(double *)(psab_is_2019 ? tenth : eleventh) =
            psab_dot(count, density, potential, SUM_OF_SOLVE);
    } else {
        MUST(psa_stage_reduce(context, count, density, potential,
                              psab_write(psab_work_array(*(const psa_address *)tenth), 1)));
    }
    MUST(psa_stage_combine(context, count, 1, potential, added != 0, added, density));
}

void gpu_pre_computation_(const int *nx, const int *ny, const int *nz, const psa_address *rho,
                          const psa_address *a, const int *a_shift, const psa_address *b,
                          const int *b_shift, const double *c)
{
    const int64_t count = (int64_t)*nx * *ny * *nz;
    psab_flush();
    const psa_address left = psab_read(*a + 8 * (int64_t)*a_shift, count),
                      right = psab_read(*b + 8 * (int64_t)*b_shift, count);
    psab_note_pair(*c);
    MUST(psa_stage_pre(psab_context(), count, *c, left, right,
                       psab_write(psab_work_array(*rho), count)));
}

void gpu_post_computation_(const int *nx, const int *ny, const int *nz, const psa_address *v,
                           const psa_address *g, const int *g_shift, const psa_address *b,
                           const int *b_shift, const double *c)
{
    const int64_t count = (int64_t)*nx * *ny * *nz;
    psab_flush();
    const psa_address potential = psab_read(*v, count),
                      orbital = psab_read(*b + 8 * (int64_t)*b_shift, count);
    MUST(psa_stage_post(psab_context(), count, *c, potential, orbital,
                        psab_update(*g + 8 * (int64_t)*g_shift, count)));
}

void gpu_accumulate_eexctx_(const psa_address *e, const psa_address *sum, const double *weight)
{
    psab_flush();
    psab_exchange_sum = psab_work_array(*sum);
    const psa_address term = psab_read(*e, 1);
    MUST(psa_stage_accumulate(psab_context(), *weight, term, psab_update(*sum, 1)));
}
