/* FFTW in place of our own transform along an axis: the cross-check. */
#include <dlfcn.h>
#include <fenv.h>
#include <fftw3.h>
#include <string.h>

#include "routes/cpu/cpu.h"

struct planner_threads {
    int (*get)(void);
    void (*set)(int);
};

/* From 3.3.9, and only with FFTW's threads library, which the host may or may not have linked. Weak
 * symbols find it in a static program too, but Apple's linker allows none that is undefined. */
#ifdef __ELF__
extern int fftw_planner_nthreads(void) __attribute__((weak));     // NOLINT(*-redundant-declaration)
extern void fftw_plan_with_nthreads(int n) __attribute__((weak)); // NOLINT(*-redundant-declaration)
#endif

static struct planner_threads find_planner_threads(void)
{
#ifdef __ELF__
    return (struct planner_threads){fftw_planner_nthreads, fftw_plan_with_nthreads};
#else
    struct planner_threads found;
    void *const addresses[] = {dlsym(RTLD_DEFAULT, "fftw_planner_nthreads"),
                               dlsym(RTLD_DEFAULT, "fftw_plan_with_nthreads")};
    memcpy(&found, addresses, sizeof found);
    return found;
#endif
}

/* FFTW has one planner for the process. */
static pthread_mutex_t planner_lock = PTHREAD_MUTEX_INITIALIZER;

/* One loop dimension and unit strides: MKL, standing in for FFTW, serves nothing wider. */
int psai_fftw_prepare(struct line *line, const psa_plan *plan)
{
    const struct cpu_plan *cpu = plan->state;
    const bool measure = psai_option_int(&plan->settings, OPTION_fftw_planner) == PLANNER_MEASURE;
    line->pitch = 4 * (ceil_div(line->length, 4) | 1); /* an odd number of cache lines */
    const int length = (int)line->length, pitch = (int)line->pitch;
    fftw_complex *in = host_pointer(cpu->buffers + INNER_BUFFER * cpu->line_bytes);
    fftw_complex *out = host_pointer(cpu->buffers + OTHER_INNER_BUFFER * cpu->line_bytes);
    fenv_t traps; /* measuring runs on whatever the buffers hold */
    feholdexcept(&traps);
    pthread_mutex_lock(&planner_lock);
    const struct planner_threads threads = find_planner_threads();
    const int hosts_threads = threads.get != NULL ? threads.get() : 1;
    if (hosts_threads > 1)
        threads.set(1);
    for (int sense = FORWARD; sense <= INVERSE; sense++)
        line->fftw[sense] =
            fftw_plan_many_dft(1, &length, cpu->passes->vector, in, NULL, 1, pitch, out, NULL, 1,
                               pitch, sense == FORWARD ? FFTW_FORWARD : FFTW_BACKWARD,
                               measure ? FFTW_MEASURE : FFTW_ESTIMATE);
    if (hosts_threads > 1)
        threads.set(hosts_threads);
    pthread_mutex_unlock(&planner_lock);
    fesetenv(&traps);
    if (line->fftw[FORWARD] == NULL || line->fftw[INVERSE] == NULL)
        return PSA_FAIL(PSA_ERROR_UNSUPPORTED, "%s has no plan for the length %d", fftw_version,
                        length);
    return PSA_OK;
}

void psai_fftw_run(const struct cpu_plan *cpu, const struct line *line, int sense)
{
    fftw_execute_dft(line->fftw[sense], line_buffer(cpu, INNER_BUFFER),
                     line_buffer(cpu, OTHER_INNER_BUFFER));
}

void psai_fftw_free(struct line *line)
{
    pthread_mutex_lock(&planner_lock);
    for (int sense = FORWARD; sense <= INVERSE; sense++)
        if (line->fftw[sense] != NULL)
            fftw_destroy_plan(line->fftw[sense]);
    pthread_mutex_unlock(&planner_lock);
}
