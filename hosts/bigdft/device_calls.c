/* The host's calls for the device and its memory. */
#include "abi.h"
#include "arrays.h"
#include "boxes.h"
#include "remedies.h"

/* The host asks for the free memory once to see that a solver fits, and then before each exchange.
 */
static struct set_up {
    size_t plan_bytes;
    int64_t padded_points; /* 0 unless a solver is being set up */
} set_up;

void cudagetdevicecount_(int *count)
{
    int64_t devices = 0;
    MUST(psa_device_count("auto", NULL, &devices));
    *count = (int)devices;
}

void cudasetdevice_(const int *index)
{
    psab_flush();
    psab_choose_device(*index, psab_has_arrays() || psab_has_solvers());
}

static size_t context_bytes(const char *name)
{
    int64_t bytes = 0;
    MUST(psa_context_get_int(psab_context(), name, &bytes));
    return (size_t)bytes;
}

/* With no memory reported, the host keeps its orbitals to itself and stages each pair. */
void cuda_get_mem_info_(size_t *free_bytes, size_t *total)
{
    psab_flush();
    *total = context_bytes("total_bytes");
    *free_bytes = context_bytes("free_bytes");
    if (set_up.padded_points > 0)
        *free_bytes =
            psab_free_bytes_for_set_up(*free_bytes, set_up.plan_bytes, set_up.padded_points);
    else if (psab_process()->mpi == MPI_NEEDS_STAGING)
        *free_bytes = 0;
    set_up.padded_points = 0;
}

void gpu_psolver_get_workspace_size(void *plan, size_t *bytes)
{
    const struct solver *solver = psab_solver_of(plan);
    const int64_t *n = solver->lengths, *periodic = solver->periodic;
    *bytes = (size_t)psab_solver_bytes(
        (const int[]){(int)n[0], (int)n[1], (int)n[2]},
        (const int[]){(int)periodic[0], (int)periodic[1], (int)periodic[2]});
    set_up = (struct set_up){*bytes, volume(n)};
}

void cuda_estimate_memory_needs_cu_(const int *rank, const int *lengths, const int *periodic,
                                    size_t *all_plans, size_t *largest_plan, size_t *free_bytes,
                                    size_t *total)
{
    (void)rank;
    psab_is_2019 = true;
    *all_plans = *largest_plan = (size_t)psab_solver_bytes(lengths, periodic);
    *free_bytes = psab_free_bytes_for_set_up(context_bytes("free_bytes"), *all_plans,
                                             (int64_t)lengths[0] * lengths[1] * lengths[2]);
    *total = context_bytes("total_bytes");
}

void cudacreatestream_(int *error)
{
    psab_announce();
    psab_note_solver_begun();
    *error = 0;
}

void cudadestroystream_(int *error)
{
    psab_flush();
    *error = psab_report(psa_context_synchronize(psab_context()), __func__);
}

void cudacreatecublashandle_(void)
{
}

void cudadestroycublashandle_(void)
{
}

void synchronize_(void)
{
    psab_flush();
    psab_hand_over_arrays();
    MUST(psa_context_synchronize(psab_context()));
}

void cudamalloc_(const int *count, psa_address *array, int *error)
{
    *error = psab_report(psab_allocate(*count, array), __func__);
}

void cudafree_(const psa_address *array)
{
    if (*array == 0)
        return;
    psab_flush();
    psab_exchange_sum = *array == psab_exchange_sum ? 0 : psab_exchange_sum;
    psab_free(*array);
    psab_free_solvers_with(0);
}

void cudamemset_(const psa_address *array, const int *byte, const int *count, int *error)
{
    psab_flush();
    *error = psab_report(psa_memory_set(psab_context(), psab_write(*array, *count), *byte & 255,
                                        8 * (int64_t)*count),
                         __func__);
}

void reset_gpu_data_(const int *count, const double *host, const psa_address *array)
{
    psab_flush();
    psab_upload(*array, host, *count);
}

void get_gpu_data_(const int *count, double *host, const psa_address *array)
{
    psab_flush();
    psab_download(host, *array, *count);
    if (*array == psab_exchange_sum && *count > 0)
        psab_require_finite(host[0], SUM_OF_EXCHANGE);
}

void copy_gpu_data_(const int *count, const psa_address *to, const psa_address *from)
{
    psab_flush();
    const psa_address source = psab_read(*from, *count);
    MUST(psa_memory_copy(psab_context(), psab_write(*to, *count), source, 8 * (int64_t)*count));
}

void poisson_cublas_daxpy_(const int *count, const double *a, const psa_address *x,
                           const int *x_step, const psa_address *y, const int *y_step,
                           const int *shift)
{
    if (*x_step != 1 || *y_step != 1)
        psab_stop("poisson_cublas_daxpy_ has the strides %d and %d, but serves only 1", *x_step,
                  *y_step);
    psab_flush();
    const psa_address to = psab_update(*y + 8 * (int64_t)*shift, *count);
    MUST(psa_stage_combine(psab_context(), *count, *a, psab_read(*x, *count), 1, to, to));
}

/* These keep the host's own placeholders, which share an archive member with daxpy, out of the
 * link. */
#define NO_BLAS(name) \
    void cublas_##name##_(void); \
    void cublas_##name##_(void) \
    { \
        psab_stop("there is no GPU BLAS here (" #name " was called): turn it off in the input"); \
    }

// clang-format off
NO_BLAS(sscal) NO_BLAS(cscal) NO_BLAS(strmm) NO_BLAS(dtrmm) NO_BLAS(ctrmm) NO_BLAS(saxpy)
NO_BLAS(caxpy) NO_BLAS(sgemm) NO_BLAS(cgemm) NO_BLAS(ssyrk) NO_BLAS(cherk) NO_BLAS(snrm2)
NO_BLAS(dnrm2) NO_BLAS(sdot) NO_BLAS(ddot) NO_BLAS(dgemm) NO_BLAS(dsyrk)
    // clang-format on
