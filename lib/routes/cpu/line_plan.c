/* Planning the transform along one axis. Ours is Cooley and Tukey's, in place: each stage does DFTs
 * of one radix on points a span apart, and multiplies by twiddles. A length with a prime factor
 * above 7 gets FFTW's plans instead. */
#include <dlfcn.h>
#include <fenv.h>
#include <stdlib.h>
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
static int plan_fftw(struct line *line, const psa_plan *plan)
{
    const struct cpu_plan *cpu = plan->state;
    const bool measure = psai_option_int(&plan->settings, OPTION_fftw_planner) == PLANNER_MEASURE;
    const int length = (int)line->length, pitch = (int)line->pitch;
    fftw_complex *in = host_pointer(cpu->buffers + FFTW_IN * cpu->line_bytes);
    fftw_complex *out = host_pointer(cpu->buffers + FFTW_OUT * cpu->line_bytes);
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

/* As few stages as can be, since each is a pass over the line. */
static int64_t next_radix(int64_t left)
{
    static const int64_t radices[] = {8, 9, 6, 4, 7, 5, 3, 2};
    if (left % 16 == 0 && left % 32 != 0 && left % 3 != 0)
        return 4;
    for (int r = 0; r < PSA_COUNT_OF(radices); r++)
        if (left % radices[r] == 0 && !(radices[r] == 9 && left % 27 != 0 && left % 4 == 0))
            return radices[r];
    return 1;
}

static int plan_stages(struct line *line)
{
    double *next = line->twiddle_memory = malloc((size_t)line->length * COMPLEX_BYTES);
    if (next == NULL)
        return PSA_OUT_OF_HOST_MEMORY("twiddles");
    int64_t left = line->length;
    do {
        const int64_t radix = line->length <= MAX_CPU_RADIX ? left : next_radix(left),
                      span = left / radix;
        line->stages[line->stage_count++] = (struct stage){radix, span, next};
        for (int64_t u = 0; u < span; u++)
            for (int64_t a = 1; a < radix; a++, next += 2)
                psai_unit_root(a * u, left, next);
        left = span;
    } while (left > 1);
    return PSA_OK;
}

int psai_cpu_line_prepare(struct line *line, const psa_plan *plan, int axis, bool uses_fftw)
{
    line->n = plan->n[axis];
    line->length = plan->padded[axis];
    line->pitch = 4 * (ceil_div(line->length, 4) | 1); /* an odd number of cache lines */
    line->place = malloc(2 * (size_t)line->length * sizeof *line->place);
    if (line->place == NULL)
        return PSA_OUT_OF_HOST_MEMORY("a plan");
    line->frequency = line->place + line->length;
    PSA_TRY(uses_fftw ? plan_fftw(line, plan) : plan_stages(line));
    for (int32_t k = 0; k < line->length; k++) {
        int64_t place = 0, digits = k;
        for (int s = 0; s < line->stage_count; digits /= line->stages[s++].radix)
            place += digits % line->stages[s].radix * line->stages[s].span;
        line->place[k] = uses_fftw ? k : (int32_t)place;
        line->frequency[line->place[k]] = k;
    }
    return PSA_OK;
}

void psai_cpu_line_free(struct line *line)
{
    pthread_mutex_lock(&planner_lock);
    for (int sense = FORWARD; sense <= INVERSE; sense++)
        if (line->fftw[sense] != NULL)
            fftw_destroy_plan(line->fftw[sense]);
    pthread_mutex_unlock(&planner_lock);
    free(line->twiddle_memory);
    free(line->place);
}
