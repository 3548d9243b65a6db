/* Makes the n-th host allocation, or call of the driver, fail, for every n of a full run. Each time
 * the call must return a status, work when it is tried again, and leave nothing behind.
 *
 *     faults BACKEND
 *
 * A run takes a tenth of a second on a GPU, so there only the first two calls from each stack fail.
 *
 * The linker puts the __wrap_ names here in place of the library's own uses of the real ones. */
#include <errno.h>
#include <execinfo.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "device/context.h"

static long calls, failing_call, held; /* `held` counts what is yet to be given back */
static bool has_fired, is_lost;

enum { MOST_CALLS = 1 << 16, DEPTH = 32 };
static uint64_t stacks[MOST_CALLS]; /* a hash for each call of a run without faults */

static bool is_worth_failing(long call, int times)
{
    int earlier = 0;
    for (long c = 1; c < call && call < MOST_CALLS; c++)
        earlier += stacks[c] == stacks[call];
    return earlier < times;
}

static int running_step;

static bool fires(void)
{
    if (failing_call < 0 && calls + 1 < MOST_CALLS) {
        void *frames[DEPTH];
        uint64_t hash = (uint64_t)running_step;
        for (int f = backtrace(frames, DEPTH) - 1; f >= 0; f--)
            hash = (hash + (uintptr_t)frames[f]) * UINT64_C(0x9e3779b97f4a7c15);
        stacks[calls + 1] = hash;
    }
    const bool now = ++calls == failing_call;
    has_fired |= now;
    return now;
}

// NOLINTBEGIN(misc-redundant-expression)
void *__real_malloc(size_t size), *__real_calloc(size_t count, size_t size),
    *__real_realloc(void *old, size_t size);
int __real_posix_memalign(void **out, size_t alignment, size_t size);
void __real_free(void *memory);

void *__wrap_malloc(size_t size)
{
    return fires() ? NULL : (held++, __real_malloc(size));
}

void *__wrap_calloc(size_t count, size_t size)
{
    return fires() ? NULL : (held++, __real_calloc(count, size));
}

void *__wrap_realloc(void *old, size_t size)
{
    return fires() ? NULL : (held += old == NULL, __real_realloc(old, size));
}

int __wrap_posix_memalign(void **out, size_t alignment, size_t size)
{
    return fires() ? ENOMEM : (held++, __real_posix_memalign(out, alignment, size));
}

void __wrap_free(void *memory)
{
    held -= memory != NULL;
    __real_free(memory);
}
// NOLINTEND(misc-redundant-expression)

extern const struct driver __real_psai_cuda_driver, __real_psai_opencl_driver;
struct driver __wrap_psai_cuda_driver, __wrap_psai_opencl_driver;
static struct driver real;

static int counted(int status, int change)
{
    held += status == PSA_OK ? change : 0;
    return status;
}

#define FAULTY(name, status, change, parameters, arguments) \
    static int faulty_##name parameters \
    { \
        return fires() ? PSA_FAIL(status, "an injected fault") \
                       : counted(real.name arguments, change); \
    }
#define COUNTED(name, parameters, arguments) \
    static void faulty_##name parameters \
    { \
        held--; \
        real.name arguments; \
    }

// clang-format off
FAULTY(allocate, PSA_ERROR_MEMORY, 1, (void *d, enum memory_kind k, int64_t b, psa_address *a), (d, k, b, a))
FAULTY(fill, PSA_ERROR_DEVICE, 0, (void *d, psa_address to, int v, int64_t b), (d, to, v, b))
FAULTY(copy, PSA_ERROR_DEVICE, 0, (void *d, enum direction w, psa_address to, psa_address from, int64_t b), (d, w, to, from, b))
FAULTY(copy_aside, PSA_ERROR_DEVICE, 1, (void *d, enum direction w, psa_address to, psa_address from, int64_t b, void **m), (d, w, to, from, b, m))
FAULTY(mark, PSA_ERROR_DEVICE, 1, (void *d, void **m), (d, m))
FAULTY(compile, PSA_ERROR_COMPILE, 0, (const char *a, const char *s, struct text *b, struct text *l), (a, s, b, l))
FAULTY(build, PSA_ERROR_COMPILE, 1, (void *d, const char *s, struct text *b, void **m), (d, s, b, m))
FAULTY(load, PSA_ERROR_DEVICE, 1, (void *d, const struct text *b, void **m), (d, b, m))
FAULTY(find_kernel, PSA_ERROR_DEVICE, 0, (void *d, void *m, const char *n, int l, void **k), (d, m, n, l, k))
FAULTY(launch, PSA_ERROR_DEVICE, 0, (void *d, const struct launch *l), (d, l))
FAULTY(replay, PSA_ERROR_DEVICE, 0, (void *d, void *g), (d, g))
COUNTED(release, (void *d, enum memory_kind k, psa_address a), (d, k, a))
COUNTED(mark_free, (void *d, void *m), (d, m))
COUNTED(unload, (void *d, void *m), (d, m))
// clang-format on

static int faulty_synchronize(void *device)
{
    const int status = real.synchronize(device);
    return is_lost ? PSA_FAIL(PSA_ERROR_DEVICE, "fell off the bus") : status;
}

#define REPLACE(name) driver->name = real.name != NULL ? faulty_##name : NULL

static void wrap_driver(const char *backend)
{
#if PSA_HAVE_CUDA
    __wrap_psai_cuda_driver = __real_psai_cuda_driver;
#endif
#if PSA_HAVE_OPENCL
    __wrap_psai_opencl_driver = __real_psai_opencl_driver;
#endif
    struct driver *driver =
        strcmp(backend, "cuda") == 0 ? &__wrap_psai_cuda_driver : &__wrap_psai_opencl_driver;
    real = *driver;
    REPLACE(allocate), REPLACE(fill), REPLACE(copy), REPLACE(copy_aside), REPLACE(mark),
        REPLACE(compile), REPLACE(build);
    REPLACE(load), REPLACE(find_kernel), REPLACE(launch), REPLACE(replay), REPLACE(release),
        REPLACE(mark_free), REPLACE(unload), REPLACE(synchronize);
}

enum { POINTS = 5 * 3 * 6, ORBITALS = 3, BYTES = 8 * POINTS, RESULTS = 11 };
static const int64_t n[3] = {5, 3, 6}, periodic[3] = {0, 0, 1};
static const double spacing[3] = {0.3, 0.4, 0.5};
static double orbitals[ORBITALS * POINTS];
static char problem[PSA_MESSAGE_SIZE];

static struct run {
    const char *backend;
    psa_options *options;
    psa_context *context;
    psa_plan *plan;
    psa_green *green;
    psa_pairs *pairs;
    psa_event *event;
    psa_address phi, out;
    double results[RESULTS], host[ORBITALS * POINTS];
} r;

static int exchange(bool is_on_host, double *energy)
{
    PSA_TRY(psa_pairs_set_host(r.pairs, is_on_host, (int64_t)4 * BYTES));
    PSA_TRY(psa_pairs_set_orbitals(r.pairs, PSA_LEFT, is_on_host ? 2 : ORBITALS,
                                   is_on_host ? host_address(orbitals) : r.phi, 0, NULL));
    PSA_TRY(
        psa_pairs_set_gradients(r.pairs, PSA_LEFT, is_on_host ? host_address(r.host) : r.out, 0));
    return psa_exchange(r.plan, r.green, r.pairs, energy);
}

static int solve_in_solvent(double *energy)
{
    double epsilon[POINTS];
    for (int i = 0; i < POINTS; i++)
        epsilon[i] = 2;
    PSA_TRY(psa_memory_upload(r.context, r.out + BYTES, epsilon, BYTES));
    return psa_solve_solvent(r.plan, r.green, r.phi, r.out + BYTES, 0, r.out, NULL, energy, NULL,
                             NULL, 0);
}

/* Three k-points of two orbitals, each with two waves. */
static int exchange_on_mesh(void)
{
    psa_pairs *mesh = NULL;
    PSA_TRY(psa_pairs_create(&mesh));
    int status = psa_pairs_set_complex(mesh, 1) | psa_pairs_set_host(mesh, 1, 0);
    for (int64_t k = 0; k < 3 && status == PSA_OK; k++)
        status =
            psa_pairs_add_waves(mesh, PSA_LEFT, (double[]){0, 0, 0.5 * (double)(k % 2)}, 1, 2,
                                (int64_t[]){0, 0, 0, 1, 0, -1}, 2, host_address(orbitals + 8 * k),
                                host_address(r.host + 8 * k), 0, NULL);
    status = status != PSA_OK ? status : psa_exchange(r.plan, r.green, mesh, &r.results[6]);
    psa_pairs_destroy(mesh);
    return status;
}

/* Two slices of the one k-point that is left of a star, with the stress. */
static int exchange_with_symmetry(void)
{
    static const int64_t inversion[] = {1, 0, 0, 0, 1, 0, 0, 0, 1, -1, 0, 0, 0, -1, 0, 0, 0, -1};
    static const double bands[2][4] = {{1}, {0, 0, 1}};
    psa_plan *plan = NULL;
    psa_green *green = NULL;
    psa_pairs *star = NULL;
    int status = psa_plan_create(r.context, n, (int64_t[]){1, 1, 1}, NULL, &plan);
    status = status != PSA_OK ? status : psa_green_create(plan, spacing, NULL, &green);
    status = status != PSA_OK ? status : psa_pairs_create(&star);
    if (status == PSA_OK)
        status = psa_pairs_set_complex(star, 1) | psa_pairs_set_host(star, 1, 0) |
                 psa_pairs_set_stress(star, 1) |
                 psa_pairs_set_symmetry(star, 2, inversion, (double[6]){0}, 1, 0, NULL);
    for (int64_t k = 0; k < 2 && status == PSA_OK; k++)
        status = psa_pairs_add_slice(star, PSA_LEFT, 0, (double[]){0, 0, 0.25}, 1, 1,
                                     (int64_t[]){0, 0, -k}, 2, host_address(bands[k]),
                                     host_address(r.host + 4 * k), 0, NULL);
    status = status != PSA_OK ? status : psa_exchange(plan, green, star, &r.results[9]);
    psa_pairs_destroy(star);
    psa_plan_destroy(plan);
    return status;
}

/* One atom with one projector and one flat shape, and its force. */
static int exchange_with_charges(void)
{
    static const double table[] = {1, 1, 1, 1, 1, 1, 1, 1};
    const int64_t zero[1] = {0};
    psa_plan *plan = NULL;
    psa_green *green = NULL;
    psa_pairs *pairs = NULL;
    int status = psa_plan_create(r.context, n, (int64_t[]){1, 1, 1}, NULL, &plan);
    status = status != PSA_OK ? status : psa_green_create(plan, spacing, NULL, &green);
    status = status != PSA_OK ? status : psa_pairs_create(&pairs);
    status = status != PSA_OK
                 ? status
                 : psa_pairs_set_species(pairs, 0, 1, zero, 1, zero, 8, 10, table, table);
    status = status != PSA_OK ? status : psa_pairs_set_atoms(pairs, 1, zero, spacing, NULL);
    status = status != PSA_OK ? status : psa_pairs_set_orbitals(pairs, PSA_LEFT, 2, r.phi, 0, NULL);
    status = status != PSA_OK ? status : psa_pairs_set_gradients(pairs, PSA_LEFT, r.out, 0);
    status = status != PSA_OK ? status
                              : psa_pairs_set_projections(pairs, PSA_LEFT, 1, r.phi + 8,
                                                          r.out + (psa_address)2 * BYTES);
    status = status != PSA_OK ? status : psa_pairs_set_forces(pairs, 1);
    status = status != PSA_OK ? status : psa_exchange(plan, green, pairs, &r.results[10]);
    psa_pairs_destroy(pairs);
    psa_plan_destroy(plan);
    return status;
}

/* A chirp's tables, the magnitudes, and the solvent's route in double precision. */
static int solve_in_mixed_precision(void)
{
    const struct run own = r;
    r.plan = NULL;
    int status = psa_options_parse(r.options, "precision=mixed,largest_prime=5,padded_x=14");
    status =
        status != PSA_OK ? status : psa_plan_create(r.context, n, periodic, r.options, &r.plan);
    status = status != PSA_OK ? status : psa_green_create(r.plan, spacing, NULL, &r.green);
    status = status != PSA_OK ? status : exchange(false, &r.results[7]);
    status = status != PSA_OK ? status : solve_in_solvent(&r.results[8]);
    psa_plan_destroy(r.plan);
    r.plan = own.plan;
    r.green = own.green;
    return status;
}

static int step(int which)
{
    switch (which) {
    case 0: return psa_options_create(&r.options);
    case 1: return psa_options_parse(r.options, "lanes=2,slab_bytes=1,columns=4,threads=1");
    case 2: return psa_context_create(r.backend, r.options, &r.context);
    case 3: return psa_plan_create(r.context, n, periodic, NULL, &r.plan);
    case 4: return psa_green_create(r.plan, spacing, NULL, &r.green);
    case 5: return psa_memory_allocate(r.context, sizeof orbitals, "orbitals", &r.phi);
    case 6: return psa_memory_allocate(r.context, sizeof orbitals, "results", &r.out);
    case 7: return psa_memory_upload(r.context, r.phi, orbitals, sizeof orbitals);
    case 8: return psa_solve(r.plan, r.green, r.phi, r.out, &r.results[0]);
    case 9: return psa_pairs_create(&r.pairs);
    case 10: return exchange(false, &r.results[1]);
    case 11: return psa_pairs_screen(r.pairs, r.plan, r.green, 0, &(int64_t){0}, &r.results[5]);
    case 12: return psa_pairs_set_list(r.pairs, 2, (int64_t[]){0, 1}, (int64_t[]){1, 1});
    case 13: return exchange(true, &r.results[2]);
    case 14: return solve_in_solvent(&r.results[3]);
    case 15: return psa_solve_batch(r.plan, r.green, 1, orbitals, r.host, &r.results[4]);
    case 16: return psa_event_create(r.context, &r.event);
    case 17: return psa_options_parse(r.options, "g0=wigner-seitz,mesh_z=2");
    case 18: return psa_green_update(r.green, NULL, r.options);
    case 19: return exchange_on_mesh();
    case 20: return strcmp(r.backend, "opencl") != 0 ? solve_in_mixed_precision() : -1; /* slow */
    case 21: return exchange_with_symmetry();
    case 22: return exchange_with_charges();
    default: return -1;
    }
}

static bool set_up_and_run(const char *backend)
{
    r = (struct run){.backend = backend};
    calls = held = has_fired = 0;
    for (int which = 0, status = PSA_OK; status >= 0; which++) {
        psai_set_message("%s", "");
        const bool had_fired = has_fired;
        status = step(running_step = which);
        if (status > 0 && has_fired && !had_fired && psai_message()[0] != '\0')
            status = step(which);
        if (status > 0) {
            snprintf(problem, sizeof problem, "step %d gave %d: %.2000s", which, status,
                     psai_message());
            return false;
        }
    }
    return true;
}

static bool tear_down(void)
{
    failing_call = 0;
    psa_context_destroy(r.context);
    psa_pairs_destroy(r.pairs);
    psa_options_destroy(r.options);
    if (held != 0)
        snprintf(problem, sizeof problem, "%ld things were not given back", held);
    return held == 0;
}

static bool survives_each_fault(const char *backend, long *count)
{
    double expected[RESULTS];
    bool is_well = set_up_and_run(backend) && tear_down(); /* which fills the kernel cache */
    memcpy(expected, r.results, sizeof expected);
    failing_call = -1;
    is_well = is_well && set_up_and_run(backend) && tear_down();
    for (long call = 1, all = calls; is_well && call <= all; call++) {
        if (strcmp(backend, "cpu") != 0 && !is_worth_failing(call, 2))
            continue;
        failing_call = call;
        ++*count;
        is_well = set_up_and_run(backend) && tear_down();
        for (int k = 0; is_well && k < RESULTS; k++) {
            is_well = fabs(r.results[k] - expected[k]) <= 1e-13 * fabs(expected[k]);
            snprintf(problem, sizeof problem, "result %d is %.17g, not %.17g", k, r.results[k],
                     expected[k]);
        }
    }
    return is_well && *count > 20;
}

/* A chain of smooth orbitals, as grids in a wire and as coefficients in a crystal. */
enum { LINKS = 36, LINK = 5, WIDTH = 12, CHAIN = LINKS * LINK * WIDTH * WIDTH };
static struct {
    double grids[LINKS * CHAIN], coefficients[LINKS * CHAIN], gradients[2][LINKS * CHAIN];
    int64_t miller[CHAIN][3], waves;
    char choice[512];
} chain;

static void make_chain(void)
{
    for (int p = 0; p < CHAIN; p++) {
        const int at[3] = {p % WIDTH - WIDTH / 2, p / WIDTH % WIDTH - WIDTH / 2,
                           p / (WIDTH * WIDTH) - LINKS * LINK / 2};
        const double turns = hypot(hypot(at[0], at[1]) / WIDTH, (double)at[2] / (LINKS * LINK));
        for (int64_t i = 0; i < LINKS; i++)
            chain.grids[i * CHAIN + p] =
                exp(-0.4 * (at[0] * at[0] + at[1] * at[1] +
                            pow(remainder((double)(at[2] - i * LINK), LINKS * LINK), 2)));
        if (turns >= 0.25 || at[0] + WIDTH * (at[1] + WIDTH * at[2]) < 0)
            continue;
        for (int64_t i = 0; i < LINKS; i++) {
            double *wave = chain.coefficients + i * CHAIN + 2 * chain.waves;
            wave[0] = exp(-70 * turns * turns) * cos(2 * M_PI * (double)(at[2] * i) / LINKS);
            wave[1] = exp(-70 * turns * turns) * sin(2 * M_PI * (double)(at[2] * i) / LINKS);
        }
        memcpy(chain.miller[chain.waves++], (int64_t[]){at[0], at[1], at[2]}, sizeof *chain.miller);
    }
}

/* Twice, so that a kept choice serves too. A call that fails must have added nothing. */
static bool exchange_chain(bool as_waves, double tolerance, long fault)
{
    double *gradients = memset(chain.gradients[tolerance > 0], 0, sizeof *chain.gradients);
    r = (struct run){.backend = "cpu"};
    held = 0;
    int status =
        step(0) || psa_options_parse(r.options, "threads=1,exact_below=0,poison=1") || step(2) ||
        step(9) ||
        psa_plan_create(r.context, (int64_t[]){WIDTH, WIDTH, (int64_t)LINKS * LINK},
                        (int64_t[]){as_waves, as_waves, 1}, NULL, &r.plan) ||
        step(4) || psa_pairs_set_host(r.pairs, 1, 0) ||
        psa_pairs_set_tolerance(r.pairs, tolerance) ||
        psa_pairs_set_localised(r.pairs, !as_waves) ||
        (as_waves ? psa_pairs_add_waves(r.pairs, PSA_LEFT, (double[3]){0}, 1, chain.waves,
                                        *chain.miller, LINKS, host_address(chain.coefficients),
                                        host_address(gradients), CHAIN / 2, NULL)
                  : psa_pairs_set_orbitals(r.pairs, PSA_LEFT, LINKS, host_address(chain.grids), 0,
                                           NULL) ||
                        psa_pairs_set_gradients(r.pairs, PSA_LEFT, host_address(gradients), 0));
    calls = 0;
    failing_call = fault;
    for (int call = 0; call < 2 && status == PSA_OK; call++) {
        status = psa_exchange(r.plan, r.green, r.pairs, NULL);
        if (status == PSA_ERROR_MEMORY)
            status = psa_exchange(r.plan, r.green, r.pairs, NULL);
    }
    snprintf(problem, sizeof problem, "fault %ld gave %d: %.2000s", fault, status, psai_message());
    psa_pairs_get_choice(r.pairs, chain.choice, sizeof chain.choice);
    return tear_down() && status == PSA_OK;
}

static bool keeps_its_tolerance_under_faults(bool as_waves)
{
    const double tolerance = 1e-3;
    bool is_well = exchange_chain(as_waves, 0, 0) && exchange_chain(as_waves, tolerance, 0) &&
                   exchange_chain(as_waves, tolerance, -1);
    long count = 0;
    if (is_well) { /* it takes fewer points, and fewer pairs where there is a BLAS */
        snprintf(problem, sizeof problem, "it chose %s", chain.choice);
        is_well =
            strstr(chain.choice, "whole grid") == NULL &&
            (strstr(chain.choice, "every pair") == NULL || strstr(chain.choice, "BLAS") != NULL);
    }
    for (long call = 1, all = calls; is_well && call <= all; call++) {
        if (!is_worth_failing(call, 1))
            continue;
        count++;
        is_well = exchange_chain(as_waves, tolerance, call);
        double miss = 0, whole = 0;
        for (int i = 0; is_well && i < LINKS * CHAIN; i++) {
            miss += pow(chain.gradients[1][i] - chain.gradients[0][i], 2);
            whole += pow(chain.gradients[0][i], 2);
        }
        if (is_well)
            snprintf(problem, sizeof problem, "fault %ld leaves an error of %g", call,
                     sqrt(miss / whole));
        is_well = is_well && sqrt(miss / whole) <= tolerance;
    }
    printf("# %ld faults\n", count);
    return is_well && count > 20;
}

/* With no cache, and until the first failure of the compiler. */
static bool survives_a_failed_compilation(const char *backend)
{
    setenv("PSA_OPTIONS", "cache=0", 1);
    int status = PSA_OK;
    for (long count = 1; status != PSA_ERROR_COMPILE && count < 100; count++) {
        r = (struct run){.backend = backend};
        held = 0;
        if (step(0) || step(1) || step(2))
            return false;
        calls = 0;
        failing_call = count;
        status = step(3);
        if ((status == PSA_ERROR_COMPILE && step(3) != PSA_OK) || !tear_down())
            return false;
    }
    unsetenv("PSA_OPTIONS");
    return status == PSA_ERROR_COMPILE;
}

static bool says_lost(int status)
{
    return status == PSA_ERROR_DEVICE &&
           strstr(psai_message(), "was lost: fell off the bus") != NULL;
}

static bool reports_a_lost_device(const char *backend, bool is_found_by_a_free)
{
    bool is_well = set_up_and_run(backend);
    is_lost = true;
    is_well &= is_found_by_a_free ? psa_plan_release(r.plan) == PSA_OK : says_lost(step(8));
    is_lost = false;
    for (int which = 3; which <= 16; which++)
        if (which != 9 && which != 12) { /* those need no device */
            const struct run kept = r;
            is_well &= says_lost(step(which));
            r = kept;
        }
    is_well &= says_lost(psa_event_wait(r.event)) && says_lost(psa_context_synchronize(r.context));
    is_well &= psa_memory_free(r.context, r.phi) == PSA_OK && psa_plan_destroy(r.plan) == PSA_OK;
    return tear_down() && is_well;
}

static int report(int number, bool passed, const char *what)
{
    printf("%sok %d - %s\n", passed ? "" : "not ", number, what);
    if (!passed)
        printf("# %s\n", problem);
    fflush(stdout);
    return !passed;
}

int main(int argc, char **argv)
{
    const char *backend = argc > 1 ? argv[1] : "cpu";
    const bool is_cpu = strcmp(backend, "cpu") == 0;
    wrap_driver(backend);
    if (psa_device_count(backend, NULL, &(int64_t){0}) != PSA_OK) {
        printf("1..0 # SKIP %s\n", psai_message());
        return 0;
    }
    for (int i = 0; i < ORBITALS * POINTS; i++)
        orbitals[i] = sin(i * i);
    psa_context *anchor = NULL; /* or CUDA would start the device anew, slowly, for each fault */
    if (strcmp(backend, "cuda") == 0 && psa_context_create(backend, NULL, &anchor) != PSA_OK)
        return report(1, false, psai_message());
    long count = 0;
    int failures = report(1, survives_each_fault(backend, &count), "each fault in turn");
    printf("# %ld faults\n", count);
    if (is_cpu) {
        make_chain();
        failures += report(2, keeps_its_tolerance_under_faults(false), "a tolerance on grids");
        failures +=
            report(3, keeps_its_tolerance_under_faults(true), "a tolerance on coefficients");
    } else {
        failures += report(2, survives_a_failed_compilation(backend), "a failed compilation");
        failures += report(3, reports_a_lost_device(backend, false), "a device lost in a solve");
        failures += report(4, reports_a_lost_device(backend, true),
                           "a device lost in a call that cannot say so");
    }
    printf("1..%d\n", is_cpu ? 3 : 4);
    psa_context_destroy(anchor);
    return failures > 0;
}
