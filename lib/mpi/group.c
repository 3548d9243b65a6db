/* The handle: its communicator and its settings. */
#include "group.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static psa_mpi *groups;

int psam_fail(int status, const char *format, ...)
{
    char message[1024];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    psa_error_report(status, message);
    return status;
}

static int check_handle(const psa_mpi *mpi)
{
    pthread_mutex_lock(&lock);
    const psa_mpi *found = groups;
    while (found != NULL && found != mpi)
        found = found->next;
    pthread_mutex_unlock(&lock);
    return found != NULL
               ? PSA_OK
               : psam_fail(PSA_ERROR_ARGUMENT, "mpi is %p, which was destroyed or never created",
                           (const void *)mpi);
}

static int check_running(void)
{
    int has_started = 0, has_ended = 0;
    MPI_Initialized(&has_started);
    MPI_Finalized(&has_ended);
    return has_started && !has_ended
               ? PSA_OK
               : psam_fail(PSA_ERROR_ARGUMENT,
                           "this call belongs between MPI_Init and MPI_Finalize");
}

int psam_check(const psa_mpi *mpi)
{
    return check_handle(mpi) != PSA_OK ? PSA_ERROR_ARGUMENT : check_running();
}

static bool mpi_says_yes(const char *function)
{
    int (*query)(void) = NULL;
    void *address = dlsym(RTLD_DEFAULT, function);
    memcpy(&query, &address, sizeof address);
    return query != NULL && query() == 1;
}

/* Open MPI 4 answers for its build, and not for this run. */
static bool has_cuda_turned_off(void)
{
#if defined OMPI_MAJOR_VERSION && OMPI_MAJOR_VERSION < 5
    const bool *is_on = dlsym(RTLD_DEFAULT, "opal_cuda_support");
    return is_on == NULL || !*is_on;
#else
    return false;
#endif
}

/* No standard call tells, and a wrong guess crashes: only a clear yes counts. */
static int find_gpu_awareness(psa_mpi *mpi)
{
    const char *chosen = getenv("PSA_MPI_GPU_AWARE"), *cray = getenv("MPICH_GPU_SUPPORT_ENABLED");
    static const char *const words[] = {"0", "1", "no", "yes", "off", "on", "false", "true"};
    char word[8] = "", backend[16] = "";
    TRY(psa_context_get_text(mpi->context, "backend", backend, sizeof backend));
    TRY(psa_context_get_int(mpi->context, "host_addresses", &mpi->gpu_aware));
    if (chosen != NULL && sscanf(chosen, "%7s", word) == 1 && strcasecmp(word, "auto") != 0) {
        for (size_t w = 0; w < sizeof words / sizeof *words; w++) {
            mpi->gpu_aware = w % 2 != 0;
            if (strcasecmp(word, words[w]) == 0)
                return PSA_OK;
        }
        return psam_fail(PSA_ERROR_ARGUMENT, "PSA_MPI_GPU_AWARE is '%s': it must be 0, 1 or auto",
                         chosen);
    }
    const bool is_cuda = strcmp(backend, "cuda") == 0, is_hip = strcmp(backend, "hip") == 0;
    mpi->gpu_aware |=
        ((is_cuda || is_hip) && cray != NULL && strcmp(cray, "1") == 0) ||
        (is_cuda && mpi_says_yes("MPIX_Query_cuda_support") && !has_cuda_turned_off()) ||
        (is_hip &&
         (mpi_says_yes("MPIX_Query_rocm_support") || mpi_says_yes("MPIX_Query_hip_support")));
    return PSA_OK;
}

static int create(psa_context *context, MPI_Comm communicator, psa_mpi **out)
{
    int is_between_groups = 0, rank = 0, ranks = 0;
    MPI_Comm comm = MPI_COMM_NULL;
    if (communicator == MPI_COMM_NULL ||
        MPI_Comm_test_inter(communicator, &is_between_groups) != MPI_SUCCESS || is_between_groups)
        return psam_fail(PSA_ERROR_ARGUMENT, "communicator is null, or is not within one group");
    if (MPI_Comm_dup(communicator, &comm) != MPI_SUCCESS)
        return psam_fail(PSA_ERROR_DEVICE, "MPI cannot duplicate the communicator");
    MPI_Comm_set_errhandler(comm, MPI_ERRORS_RETURN);
    MPI_Comm_rank(comm, &rank);
    MPI_Comm_size(comm, &ranks);

    /* A rank that has no communicator can tell the others only through MPI itself. */
    psa_mpi *made = malloc(sizeof *made);
    psa_communicator *own = NULL;
    int is_made = made != NULL &&
                  psa_communicator_create(rank, ranks, psam_start, psam_test, made, &own) == PSA_OK;
    MPI_Allreduce(MPI_IN_PLACE, &is_made, 1, MPI_INT, MPI_MIN, comm);
    int status = is_made ? PSA_OK : psam_fail(PSA_ERROR_MEMORY, "a rank is out of host memory");
    if (is_made && made != NULL) {
        *made = (psa_mpi){NULL,
                          comm,
                          context,
                          own,
                          .message_bytes = MAX_MESSAGE_BYTES,
                          .agreed_message_bytes = MAX_MESSAGE_BYTES};
        status =
            out != NULL ? find_gpu_awareness(made) : psam_fail(PSA_ERROR_ARGUMENT, "mpi is NULL");
        status = psa_communicator_agree(own, status);
    }
    if (status != PSA_OK || made == NULL || out == NULL) {
        psa_communicator_destroy(own);
        MPI_Comm_free(&comm);
        free(made);
        return status;
    }
    pthread_mutex_lock(&lock);
    made->next = groups;
    *out = groups = made;
    pthread_mutex_unlock(&lock);
    return PSA_OK;
}

#undef psa_mpi_create
int psa_mpi_create(psa_context *context, const void *communicator, psa_mpi **mpi)
{
    if (mpi != NULL)
        *mpi = NULL;
    if (communicator == NULL)
        return psam_fail(PSA_ERROR_ARGUMENT, "communicator is NULL");
    TRY(check_running());
    return create(context, *(const MPI_Comm *)communicator, mpi);
}

int psa_mpi_create_fortran(psa_context *context, int64_t communicator, psa_mpi **mpi)
{
    if (mpi != NULL)
        *mpi = NULL;
    TRY(check_running());
    return create(context, MPI_Comm_f2c((MPI_Fint)communicator), mpi);
}

int psa_mpi_destroy(psa_mpi *mpi)
{
    if (mpi == NULL || check_handle(mpi) != PSA_OK)
        return mpi == NULL ? PSA_OK : PSA_ERROR_ARGUMENT;
    pthread_mutex_lock(&lock);
    psa_mpi **link = &groups;
    while (*link != mpi)
        link = &(*link)->next;
    *link = mpi->next;
    pthread_mutex_unlock(&lock);
    psa_communicator_destroy(mpi->communicator);
    if (check_running() == PSA_OK)
        MPI_Comm_free(&mpi->comm);
    free(mpi);
    return PSA_OK;
}

int psa_mpi_set_int(psa_mpi *mpi, const char *name, int64_t value)
{
    TRY(check_handle(mpi));
    const bool is_size = name != NULL && strcasecmp(name, "message_bytes") == 0;
    if (!is_size && (name == NULL || strcasecmp(name, "gpu_aware") != 0))
        return psam_fail(PSA_ERROR_ARGUMENT, "name must be gpu_aware or message_bytes");
    if (is_size ? value < 8 || value > MAX_MESSAGE_BYTES : value != 0 && value != 1)
        return psam_fail(PSA_ERROR_ARGUMENT, "value is %" PRId64 ": %s must be %s", value, name,
                         is_size ? "8 to 2^30" : "0 or 1");
    *(is_size ? &mpi->message_bytes : &mpi->gpu_aware) = value;
    return PSA_OK;
}

int psa_mpi_get_int(psa_mpi *mpi, const char *name, int64_t *value)
{
    TRY(check_handle(mpi));
    if (name == NULL || value == NULL)
        return psam_fail(PSA_ERROR_ARGUMENT, "%s is NULL", name == NULL ? "name" : "value");
    const bool is_size = strcasecmp(name, "message_bytes") == 0;
    if (!is_size && strcasecmp(name, "gpu_aware") != 0)
        return psa_communicator_get_int(mpi->communicator, name, value);
    *value = is_size ? mpi->message_bytes : mpi->gpu_aware;
    return PSA_OK;
}
