#include "process.h"

#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

bool psab_is_2019;
psa_address psab_exchange_sum;

static const char *const mpi_modes[] = {"device", "pinned", "staged", NULL};

static struct process process;
static int chosen_device = -1;

static void say(const char *opening, const char *format, va_list arguments)
{
    char message[2048]; /* one write, so that ranks do not break into each other's lines */
    vsnprintf(message, sizeof message, format, arguments);
    fprintf(stderr, "libpsolveraccel-bigdft: %s%s\n", opening, message);
}

void psab_stop(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    say("", format, arguments);
    va_end(arguments);
    exit(EXIT_FAILURE);
}

void psab_warn(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    say("warning: ", format, arguments);
    va_end(arguments);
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

static bool is_switched_on(const char *variable, bool unset)
{
    static const char *const words[] = {"0", "1", "no", "yes", "off", "on", "false", "true", NULL};
    return choice_of(variable, words, unset, "0 or 1") % 2 != 0;
}

/* The launchers' own variables come before Slurm's, which mpirun inside a job leaves stale. */
bool psab_is_first_rank(void)
{
    static const char *const ranks[] = {
        "OMPI_COMM_WORLD_RANK", "MV2_COMM_WORLD_RANK", "PMI_RANK",    "PMIX_RANK",
        "PALS_RANKID",          "FLUX_TASK_RANK",      "SLURM_PROCID"};
    for (size_t v = 0; v < sizeof ranks / sizeof *ranks; v++) {
        const char *rank = getenv(ranks[v]);
        if (rank != NULL)
            return strcmp(rank, "0") == 0;
    }
    return true;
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
                                   : MPI_NEEDS_MIRRORS;
    return (enum mpi_mode)choice_of("PSA_BIGDFT_MPI", mpi_modes, (int)safe,
                                    "auto, device, pinned or staged");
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
    if (process.mpi == MPI_TAKES_DEVICE && has_several_ranks()) /* BigDFT calls MPI itself */
        MUST(psa_context_enter(process.context));
    process.defers = is_switched_on("PSA_BIGDFT_DEFER", true);
    MUST(psa_stage_defer(process.context, process.defers));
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

void psab_announce(void)
{
    static bool has_spoken;
    char release[32], backend[32], device[256];
    MUST(psa_version(release, sizeof release));
    MUST(psa_context_get_text(psab_context(), "backend", backend, sizeof backend));
    MUST(psa_context_get_text(psab_context(), "device_name", device, sizeof device));
    if (!has_spoken && !is_switched_on("PSA_BIGDFT_QUIET", false) && psab_is_first_rank())
        fprintf(stderr, "libpsolveraccel-bigdft: release %s, backend %s, on %s (%s)%s%s\n", release,
                backend, device, context_has("is_gpu") ? "a GPU" : "not a GPU",
                has_several_ranks() ? ", PSA_BIGDFT_MPI=" : "",
                has_several_ranks() ? mpi_modes[process.mpi] : "");
    has_spoken = true;
}

/* BigDFT has no place for the report of a tolerance. Its first exchange is of the input guess. */
static void say_choice_once(void)
{
    static bool is_past_guess, has_spoken;
    char choice[1024];
    const bool is_due = is_past_guess && !has_spoken;
    is_past_guess = true;
    if (!is_due)
        return;
    MUST(psa_context_get_text(psab_context(), "tolerance_choice", choice, sizeof choice));
    has_spoken = choice[0] != '\0';
    if (has_spoken && psab_is_first_rank())
        psab_warn("exchange_tolerance chose %s", choice);
}

void psab_require_finite(double sum, enum sum_kind kind)
{
    if (kind == SUM_OF_EXCHANGE)
        say_choice_once();
    static const char *const accounts[][2] = {
        [SUM_OF_SOLVE] = {"the energy of a solve",
                          "the density was not finite when it came. Has the SCF diverged?"},
        [SUM_OF_EXCHANGE] = {"the exact exchange energy",
                             "an orbital was not finite when it came. Has the SCF diverged? On "
                             "several ranks, see that PSA_BIGDFT_MPI suits this MPI"},
        [SUM_OF_SOLVENT] = {"a sum in the solvent's iteration",
                            "the density or the cavity was not finite when it came. Has the SCF "
                            "diverged?"}};
    if (!isfinite(sum))
        psab_stop("%s is %g. The likely cause: %s", accounts[kind][0], sum, accounts[kind][1]);
}

double psab_dot(int64_t count, psa_address a, psa_address b, enum sum_kind kind)
{
    double sum = 0;
    MUST(psa_stage_reduce(psab_context(), count, a, b, psab_process()->sum));
    MUST(psa_memory_download(process.context, &sum, process.sum, sizeof sum));
    psab_require_finite(sum, kind);
    return sum;
}
