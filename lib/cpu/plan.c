/* FFTW's plans, and the layout of the work space. */
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "core/tiles.h"
#include "cpu/cpu.h"

/* From 3.3.9, and only with FFTW's threads library, which the host may or may not have linked. */
extern int fftw_planner_nthreads(void) __attribute__((weak));     // NOLINT(*-redundant-declaration)
extern void fftw_plan_with_nthreads(int n) __attribute__((weak)); // NOLINT(*-redundant-declaration)

/* FFTW has one planner for the process. */
static pthread_mutex_t planner_lock = PTHREAD_MUTEX_INITIALIZER;

/* With this many units for each thread, the last round leaves few of them idle. */
enum { UNITS_PER_THREAD = 4 };

static struct spectra lay_out(const psa_plan *plan, bool is_half, int solves, psa_address base)
{
    const struct cpu_plan *cpu = plan->state;
    const int64_t rows = plan->n[1] * plan->n[2];
    struct spectra s = {.width = is_half ? plan->padded[0] / 2 + 1 : plan->padded[0],
                        .unit = rows * BATCH,
                        .overflow_unit = (plan->padded[1] - plan->n[1]) * plan->n[2] * BATCH,
                        .solves = solves};
    s.blocks = ceil_div(s.width, BATCH);
    s.overflow_units =
        solves * s.blocks >= (int64_t)UNITS_PER_THREAD * cpu->threads ? cpu->threads : 1;
    s.units = host_pointer(base);
    s.bytes = solves * s.blocks * s.unit * COMPLEX_BYTES;
    s.overflow = host_pointer(base + s.bytes);
    s.bytes += s.overflow_units * s.overflow_unit * COMPLEX_BYTES;
    s.partials = host_pointer(base + s.bytes);
    s.bytes += ceil_div(rows, BATCH) * REAL_BYTES;
    return s;
}

int psai_cpu_spectra(psa_plan *plan, bool is_half, int solves, struct spectra *spectra)
{
    psa_address base = 0;
    PSA_TRY(
        psai_workspace(plan, WORKSPACE_TRANSFORM, lay_out(plan, is_half, solves, 0).bytes, &base));
    *spectra = lay_out(plan, is_half, solves, base);
    return PSA_OK;
}

static int64_t tile_bytes(const psa_plan *plan, const struct tile_shape *shape)
{
    return lay_out(plan, false, tile_solves(shape), 0).bytes;
}

/* The largest tile that fits. One thread gains little from a large one, which leaves its cache. */
static void choose_tile(const psa_plan *plan, struct tile_shape *shape)
{
    shape->side[0] = (int)psai_option_or(&plan->settings, OPTION_tile_left, 2);
    shape->side[1] = (int)psai_option_or(&plan->settings, OPTION_tile_right, 4);
    psai_fit_tile(plan, shape, tile_bytes);
}

int psai_cpu_exchange_begin(psa_plan *plan, struct tile_shape *shape)
{
    struct cpu_plan *cpu = plan->state;
    choose_tile(plan, shape);
    PSA_TRY(psai_reserve_tile(plan, shape, tile_bytes));
    cpu->shape = *shape;
    cpu->energy = 0;
    return PSA_OK;
}

int psai_cpu_plan_choose(psa_plan *plan)
{
    struct cpu_plan *cpu = calloc(1, sizeof *cpu);
    if (cpu == NULL)
        return PSA_OUT_OF_HOST_MEMORY("a plan");
    plan->state = cpu;
    plan->route = "fftw";
    cpu->threads = (int)plan->context->facts.threads;
    for (int a = 0; a < 3; a++) {
        /* Whole cache lines, and an odd number of them, so that the lines use different sets. */
        cpu->pitch[a] = 4 * (ceil_div(plan->padded[a], 4) | 1);
        cpu->buffer_size = max64(cpu->buffer_size, BATCH * cpu->pitch[a]);
    }
    plan->solve_bytes = lay_out(plan, true, 1, 0).bytes;
    struct tile_shape shape = {.is_complex = false};
    choose_tile(plan, &shape);
    plan->exchange_bytes = psai_exchange_bytes(plan, &shape, tile_bytes);
    return PSA_OK;
}

/* One loop dimension and unit strides: MKL, standing in for FFTW, serves nothing wider. */
static void make_transforms(const psa_plan *plan, struct cpu_plan *cpu)
{
    const bool measure = psai_option_int(&plan->settings, OPTION_fftw_planner) == PLANNER_MEASURE;
    const int hosts_threads = fftw_planner_nthreads != NULL ? fftw_planner_nthreads() : 1;
    if (hosts_threads > 1)
        fftw_plan_with_nthreads(1);
    for (int a = 0; a < 3; a++) {
        const int length = (int)plan->padded[a], pitch = (int)cpu->pitch[a];
        for (int sense = FORWARD; sense <= INVERSE; sense++)
            cpu->transform[a][sense] =
                fftw_plan_many_dft(1, &length, BATCH, (fftw_complex *)cpu->buffers, NULL, 1, pitch,
                                   (fftw_complex *)(cpu->buffers + cpu->buffer_size), NULL, 1,
                                   pitch, sense == FORWARD ? FFTW_FORWARD : FFTW_BACKWARD,
                                   FFTW_PRESERVE_INPUT | (measure ? FFTW_MEASURE : FFTW_ESTIMATE));
    }
    if (hosts_threads > 1)
        fftw_plan_with_nthreads(hosts_threads);
}

int psai_cpu_plan_prepare(psa_plan *plan)
{
    struct cpu_plan *cpu = plan->state;
    const int64_t bytes = cpu->buffer_size * BUFFERS * cpu->threads * COMPLEX_BYTES;
    psa_address buffers = 0;
    PSA_TRY(psai_allocate(plan->context, bytes, "psa:plan", &buffers));
    cpu->buffers = host_pointer(buffers);

    pthread_mutex_lock(&planner_lock);
    make_transforms(plan, cpu);
    pthread_mutex_unlock(&planner_lock);
    for (int a = 0; a < 3; a++)
        if (cpu->transform[a][FORWARD] == NULL || cpu->transform[a][INVERSE] == NULL)
            return PSA_FAIL(PSA_ERROR_UNSUPPORTED, "%s has no plan for the length %" PRId64,
                            fftw_version, plan->padded[a]);
    memset(cpu->buffers, 0, (size_t)bytes);
    return PSA_OK;
}

void psai_cpu_plan_free(psa_plan *plan)
{
    struct cpu_plan *cpu = plan->state;
    pthread_mutex_lock(&planner_lock);
    for (int a = 0; a < 3; a++)
        for (int sense = FORWARD; sense <= INVERSE; sense++)
            if (cpu->transform[a][sense] != NULL)
                fftw_destroy_plan(cpu->transform[a][sense]);
    pthread_mutex_unlock(&planner_lock);
    psa_address buffers = host_address(cpu->buffers);
    psai_free(plan->context, &buffers);
    free(cpu);
}
