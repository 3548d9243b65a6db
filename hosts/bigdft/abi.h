/* The symbols that BigDFT calls when its input has "accel: CUDA". Counts and shifts are in doubles.
 * A `psa_address *` points to the host's variable that holds a device address. */
#ifndef PSA_BIGDFT_ABI_H
#define PSA_BIGDFT_ABI_H

#include <stddef.h>

#include "psolveraccel.h"

void cudagetdevicecount_(int *count);
void cudasetdevice_(const int *index);
void cuda_get_mem_info_(size_t *free_bytes, size_t *total);
void cudacreatestream_(int *error);
void cudadestroystream_(int *error);
void cudacreatecublashandle_(void);
void cudadestroycublashandle_(void);
void synchronize_(void);
void cudamalloc_(const int *count, psa_address *array, int *error);
void cudafree_(const psa_address *array);
void cudamemset_(const psa_address *array, const int *byte, const int *count, int *error);
void reset_gpu_data_(const int *count, const double *host, const psa_address *array);
void get_gpu_data_(const int *count, double *host, const psa_address *array);
void copy_gpu_data_(const int *count, const psa_address *to, const psa_address *from);
void poisson_cublas_daxpy_(const int *count, const double *a, const psa_address *x,
                           const int *x_step, const psa_address *y, const int *y_step,
                           const int *shift);

void pad_data_(const psa_address *grid, const psa_address *box, const int *nx, const int *nz,
               const int *ny, const int *bx, const int *bz, const int *by);
void unpad_data_(const psa_address *grid, const psa_address *box, const int *nx, const int *nz,
                 const int *ny, const int *bx, const int *bz, const int *by);

/* BigDFT 1.9.6 */
void gpu_psolver_create(void **plan, int kind, const int *lengths, const int *periodic);
void gpu_psolver_get_workspace_size(void *plan, size_t *bytes);
void gpu_psolver_set_kernel(void *plan, const double *kernel);
void gpu_psolver_execute(void *plan, psa_address box, psa_address scratch, double scal);
void gpu_psolver_destroy(void *plan);

/* The release of 2019 */
void cuda_estimate_memory_needs_cu_(const int *rank, const int *lengths, const int *periodic,
                                    size_t *all_plans, size_t *largest_plan, size_t *free_bytes,
                                    size_t *total);
void cuda_3d_psolver_general_plan_(const int *lengths, int *handle, int *algorithm,
                                   const int *periodic);
void cuda_3d_psolver_general_(const int *lengths, const int *handle, const psa_address *box,
                              const psa_address *scratch, const psa_address *kernel,
                              const int *algorithm, const int *periodic, const double *scal);
void cuda_3d_psolver_plangeneral_(const int *lengths, const psa_address *box,
                                  const psa_address *scratch, const psa_address *kernel,
                                  const int *periodic, const double *scal);
void cufftdestroy_(const int *handle);

/* The last three are (device sum, host sum, to_host) in 1.9.6, and (either sum, to_host) in 2019.
 */
void finalize_reduction_kernel_(const int *add, const int *nx, const int *nyz, const int *unused1,
                                const int *unused2, const psa_address *v, const psa_address *rho,
                                const psa_address *extra, const psa_address *scratch, void *tenth,
                                void *eleventh, const int *twelfth);

void gpu_pre_computation_(const int *nx, const int *ny, const int *nz, const psa_address *rho,
                          const psa_address *a, const int *a_shift, const psa_address *b,
                          const int *b_shift, const double *c);
void gpu_post_computation_(const int *nx, const int *ny, const int *nz, const psa_address *v,
                           const psa_address *g, const int *g_shift, const psa_address *b,
                           const int *b_shift, const double *c);
void gpu_accumulate_eexctx_(const psa_address *e, const psa_address *sum, const double *weight);

#define PCG_PARAMETERS \
    const int *nx, const int *nyz, const psa_address *p, const psa_address *q, \
        const psa_address *r, const psa_address *x, const psa_address *z, const psa_address *corr, \
        const psa_address *w, const psa_address *alpha, const psa_address *beta, \
        const psa_address *beta0, const psa_address *kappa, const psa_address *scratch, \
        double *result

void first_reduction_kernel_(PCG_PARAMETERS);
void second_reduction_kernel_(PCG_PARAMETERS);
void third_reduction_kernel_(PCG_PARAMETERS);

#endif
