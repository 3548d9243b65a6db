#include "process.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

bool psab_is_2019;

static struct process process;
static int chosen_device = -1;

void psab_stop(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    fputs("libpsolveraccel-bigdft: ", stderr);
    vfprintf(stderr, format, arguments);
    fputc('\n', stderr);
    va_end(arguments);
    exit(EXIT_FAILURE);
}

void psab_warn(const char *message)
{
    fprintf(stderr, "libpsolveraccel-bigdft: warning: %s\n", message);
}

int psab_report(int status, const char *where)
{
    char message[4096];
    if (status != PSA_OK && psa_error_message(message, sizeof message) == PSA_OK)
        fprintf(stderr, "libpsolveraccel-bigdft: %s: %s\n", where, message);
    return status;
}

void psab_must(int status, const char *where)
{
    if (psab_report(status, where) != PSA_OK)
        exit(EXIT_FAILURE);
}

void *psab_resize(void *items, int64_t count, int64_t item_size)
{
    void *resized = realloc(items, (size_t)((count + 1) * item_size));
    if (resized == NULL)
        psab_stop("out of host memory for %" PRId64 " bytes", count * item_size);
    return resized;
}

/* The index of the variable's value among `words`, or `unset`. */
static int choice_of(const char *variable, const char *const *words, int unset, const char *allowed)
{
    const char *value = getenv(variable);
    char word[16] = "", rest = '\0';
    const int found = value != NULL ? sscanf(value, "%15s %c", word, &rest) : 0;
    if (found <= 0 || (found == 1 && strcasecmp(word, "auto") == 0))
        return unset;
    for (int w = 0; found == 1 && words[w] != NULL; w++)
        if (strcasecmp(word, words[w]) == 0)
            return w;
    psab_stop("%s is '%s': it must be %s", variable, value, allowed);
}

/* A launcher that gives a rank but no size is taken to have started several. */
static bool has_several_ranks(void)
{
    static const char *const sizes[] = {"OMPI_COMM_WORLD_SIZE", "MV2_COMM_WORLD_SIZE", "PMI_SIZE",
                                        "SLURM_STEP_NUM_TASKS", "FLUX_JOB_SIZE"};
    for (size_t v = 0; v < sizeof sizes / sizeof *sizes; v++) {
        const char *size = getenv(sizes[v]);
        if (size != NULL)
            return strcmp(size, "1") != 0;
    }
    return getenv("PMI_RANK") != NULL || getenv("PMIX_RANK") != NULL ||
           getenv("PALS_RANKID") != NULL;
}

static bool context_has(const char *property)
{
    int64_t value = 0;
    MUST(psa_context_get_int(process.context, property, &value));
    return value != 0;
}

static enum mpi_mode choose_mpi_mode(void)
{
    const char *cray = getenv("MPICH_GPU_SUPPORT_ENABLED");
    const bool is_aware =
        cray != NULL && strcmp(cray, "1") == 0 && context_has("foreign_addresses");
    const enum mpi_mode safe = is_aware || !has_several_ranks() || context_has("host_addresses")
                                   ? MPI_TAKES_DEVICE
                               : context_has("pinned_addresses") ? MPI_NEEDS_PINNED
                                                                 : MPI_NEEDS_STAGING;
    const int mode =
        choice_of("PSA_BIGDFT_MPI", (const char *[]){"device", "pinned", "staged", NULL}, (int)safe,
                  "auto, device, pinned or staged");
    if (mode == MPI_NEEDS_PINNED && !context_has("pinned_addresses"))
        psab_stop(
            "PSA_BIGDFT_MPI is pinned, but this device cannot address host memory: use staged");
    return (enum mpi_mode)mode;
}

const struct process *psab_process(void)
{
    if (process.context != NULL)
        return &process;
    psa_options *options = NULL;
    MUST(psa_options_create(&options));
    if (chosen_device >= 0)
        MUST(psa_options_set_int(options, "device", chosen_device));
    MUST(psa_context_create("auto", options, &process.context));
    MUST(psa_options_destroy(options));
    MUST(psa_memory_allocate(process.context, 8, "bigdft", &process.sum));
    process.mpi = choose_mpi_mode();
    process.defers =
        choice_of("PSA_BIGDFT_DEFER", (const char *[]){"0", "1", "no", "yes", "off", "on", NULL}, 1,
                  "0 or 1") %
            2 !=
        0;
    return &process;
}

psa_context *psab_context(void)
{
    return psab_process()->context;
}

void psab_choose_device(int index, bool is_busy)
{
    int64_t current = index;
    if (process.context != NULL)
        MUST(psa_context_get_int(process.context, "device", &current));
    if (index < 0 || (current != index && is_busy))
        psab_stop("the host asks for device %d while it has data on device %" PRId64, index,
                  current);
    if (current != index) {
        MUST(psa_context_destroy(process.context));
        process.context = NULL;
    }
    chosen_device = index;
}

double psab_dot(int64_t count, psa_address a, psa_address b)
{
    double sum = 0;
    MUST(psa_stage_reduce(psab_context(), count, a, b, psab_process()->sum));
    MUST(psa_memory_download(process.context, &sum, process.sum, sizeof sum));
    return sum;
}
