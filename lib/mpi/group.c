/* The handle: its communicator, its settings and its buffers. */
#include "group.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static psa_mpi *groups;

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

int psam_begin(psa_mpi *mpi)
{
    if (check_handle(mpi) != PSA_OK || check_running() != PSA_OK)
        return PSA_ERROR_ARGUMENT;
    mpi->status = PSA_OK;
    return PSA_OK;
}

int64_t psam_plan_int(psa_mpi *mpi, psa_plan *plan, const char *name)
{
    int64_t value = 0;
    (void)STEP(mpi, psa_plan_get_int(plan, name, &value));
    return value;
}

static int64_t context_int(psa_mpi *mpi, const char *name)
{
    int64_t value = 0;
    (void)STEP(mpi, psa_context_get_int(mpi->context, name, &value));
    return value;
}

void *psam_allocate(psa_mpi *mpi, int64_t count, size_t size)
{
    void *memory = calloc((size_t)count + 1, size);
    if (memory == NULL)
        psam_note(mpi,
                  psam_fail(PSA_ERROR_MEMORY, "out of host memory for %" PRId64 " items", count));
    return memory;
}

psa_address psam_device_buffer(psa_mpi *mpi, int which, int64_t bytes)
{
    struct buffer *buffer = &mpi->device[which];
    if (bytes > buffer->bytes && STEP(mpi, psa_memory_free(mpi->context, buffer->address)))
        buffer->bytes =
            psam_note(mpi, psa_memory_allocate(mpi->context, bytes, "psa:mpi", &buffer->address))
                ? bytes
                : 0;
    return buffer->address;
}

char *psam_pinned_buffer(psa_mpi *mpi, int which, int64_t bytes)
{
    struct buffer *buffer = &mpi->pinned[which];
    void *memory = pointer_to(buffer->address);
    if (bytes > buffer->bytes && STEP(mpi, psa_memory_free_pinned(mpi->context, memory)))
        buffer->bytes = psam_note(mpi, psa_memory_allocate_pinned(mpi->context, bytes,
                                                                  "psa:mpi pinned", &memory))
                            ? bytes
                            : 0;
    buffer->address = (psa_address)(intptr_t)memory;
    return memory;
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
static bool is_gpu_aware(psa_mpi *mpi, const char *backend)
{
    const char *chosen = getenv("PSA_MPI_GPU_AWARE"), *cray = getenv("MPICH_GPU_SUPPORT_ENABLED");
    static const char *const words[] = {"0", "1", "no", "yes", "off", "on", "false", "true"};
    char word[8] = "";
    if (chosen != NULL && sscanf(chosen, "%7s", word) == 1 && strcasecmp(word, "auto") != 0) {
        for (size_t w = 0; w < sizeof words / sizeof *words; w++)
            if (strcasecmp(word, words[w]) == 0)
                return w % 2 != 0;
        return REQUIRE(mpi, false, "PSA_MPI_GPU_AWARE is '%s': it must be 0, 1 or auto", chosen);
    }
    const bool is_cuda = strcmp(backend, "cuda") == 0, is_hip = strcmp(backend, "hip") == 0;
    return context_int(mpi, "host_addresses") ||
           ((is_cuda || is_hip) && cray != NULL && strcmp(cray, "1") == 0) ||
           (is_cuda && mpi_says_yes("MPIX_Query_cuda_support") && !has_cuda_turned_off()) ||
           (is_hip &&
            (mpi_says_yes("MPIX_Query_rocm_support") || mpi_says_yes("MPIX_Query_hip_support")));
}

/* A second context on the same device copies while the first computes. OpenCL's addresses hold in
 * one context alone, so there the copies take their turn in the queue. */
static void open_mover(psa_mpi *mpi, const char *backend)
{
    psa_options *options = NULL;
    if (strcmp(backend, "opencl") != 0 && STEP(mpi, psa_options_create(&options)) &&
        STEP(mpi, psa_options_set_int(options, "device", context_int(mpi, "device"))))
        psam_note(mpi, psa_context_create(backend, options, &mpi->mover));
    psa_options_destroy(options);
    mpi->mover = mpi->mover != NULL ? mpi->mover : mpi->context;
}

static void close_group(psa_mpi *mpi)
{
    if (mpi->mover != mpi->context)
        psa_context_destroy(mpi->mover);
    for (int b = 0; b < DEVICE_BUFFERS; b++)
        if (mpi->device[b].address != 0)
            psa_memory_free(mpi->context, mpi->device[b].address);
    for (int b = 0; b < PINNED_BUFFERS; b++)
        if (mpi->pinned[b].address != 0)
            psa_memory_free_pinned(mpi->context, pointer_to(mpi->pinned[b].address));
    if (check_running() == PSA_OK)
        MPI_Comm_free(&mpi->comm);
    free(mpi->counts);
}

static int create(psa_context *context, MPI_Comm communicator, psa_mpi **out)
{
    psa_mpi group = {.context = context, .message_bytes = MAX_MESSAGE_BYTES};
    int is_between_groups = 0;
    if (communicator == MPI_COMM_NULL ||
        MPI_Comm_test_inter(communicator, &is_between_groups) != MPI_SUCCESS || is_between_groups)
        return psam_fail(PSA_ERROR_ARGUMENT, "communicator is null, or is not within one group");
    if (!psam_note_mpi(&group, MPI_Comm_dup(communicator, &group.comm)))
        return group.status;
    MPI_Comm_set_errhandler(group.comm, MPI_ERRORS_RETURN);
    MPI_Comm_rank(group.comm, &group.rank);
    MPI_Comm_size(group.comm, &group.ranks);

    char backend[16] = "";
    psa_mpi *made = psam_allocate(&group, 1, sizeof *made);
    group.counts = psam_allocate(&group, group.ranks, sizeof *group.counts);
    (void)REQUIRE(&group, out != NULL, "mpi is NULL");
    if (STEP(&group, psa_context_get_text(context, "backend", backend, sizeof backend)))
        group.gpu_aware = is_gpu_aware(&group, backend);
    if (STEP(&group, psa_context_enter(context))) { /* so the mover shares a host's CUDA context */
        open_mover(&group, backend);
        psa_context_leave(context);
    }
    const int status = psam_agree(&group);
    if (status != PSA_OK || made == NULL || out == NULL) {
        close_group(&group);
        free(made);
        return status;
    }
    *made = group;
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
    return check_running() != PSA_OK ? PSA_ERROR_ARGUMENT
                                     : create(context, *(const MPI_Comm *)communicator, mpi);
}

int psa_mpi_create_fortran(psa_context *context, int64_t communicator, psa_mpi **mpi)
{
    if (mpi != NULL)
        *mpi = NULL;
    return check_running() != PSA_OK ? PSA_ERROR_ARGUMENT
                                     : create(context, MPI_Comm_f2c((MPI_Fint)communicator), mpi);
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
    close_group(mpi);
    free(mpi);
    return PSA_OK;
}

int psa_mpi_set_int(psa_mpi *mpi, const char *name, int64_t value)
{
    if (check_handle(mpi) != PSA_OK)
        return PSA_ERROR_ARGUMENT;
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
    if (check_handle(mpi) != PSA_OK)
        return PSA_ERROR_ARGUMENT;
    if (name == NULL || value == NULL)
        return psam_fail(PSA_ERROR_ARGUMENT, "%s is NULL", name == NULL ? "name" : "value");
    const struct {
        const char *name;
        int64_t value;
    } known[] = {{"rank", mpi->rank},
                 {"ranks", mpi->ranks},
                 {"gpu_aware", mpi->gpu_aware},
                 {"message_bytes", mpi->message_bytes},
                 {"bytes_sent", mpi->bytes_sent},
                 {"pairs", mpi->pairs}};
    for (size_t k = 0; k < sizeof known / sizeof *known; k++) {
        if (strcasecmp(name, known[k].name) == 0) {
            *value = known[k].value;
            return PSA_OK;
        }
    }
    return psam_fail(PSA_ERROR_ARGUMENT, "name is '%.100s': there is no such integer property",
                     name);
}
