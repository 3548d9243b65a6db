/* Leaving the host's own state as it was. */
#include <fenv.h>
#include <locale.h>
#include <malloc.h>
#include <sys/wait.h>
#include <unistd.h>

#include "reference.h"

static void lift_traps(void *unused)
{
    (void)unused;
    fedisableexcept(FE_ALL_EXCEPT);
}

static void restore_locale(void *unused)
{
    (void)unused;
    setlocale(LC_ALL, "C");
}

/* In a new context, so that all is opened and compiled afresh. */
static void use_everything(struct grid grid, const char *interaction)
{
    const struct solver s = plan_only(grid, "");
    const psa_options *given = options("%s", interaction);
    const double *rho = random_array(3 * s.points);
    psa_context *own = new_context("poison=0,cache=0");
    psa_plan *plan = NULL;
    psa_green *green = NULL;
    psa_address grids = 0;
    psa_pairs *pairs = new_pairs();
    double energy = 0, exchange = 0;
    OK(psa_plan_create(own, grid.n, grid.periodic, NULL, &plan));
    OK(psa_green_create(plan, spacing, given, &green));
    OK(psa_memory_allocate(own, 48 * s.points, "test", &grids));
    OK(psa_memory_upload(own, grids, rho, 24 * s.points));
    OK(psa_pairs_set_orbitals(pairs, PSA_LEFT, 3, grids, 0, NULL));
    OK(psa_exchange(plan, green, pairs, &exchange));
    OK(psa_field(plan, green, grids, grids + 24 * s.points));
    OK(psa_solve(plan, green, grids, grids, &energy));
    EXPECT(isnormal(energy) && isnormal(exchange));
}

CASE(QUICK, guest_of_a_host_with_floating_point_traps)
{
    const int traps = FE_INVALID | FE_DIVBYZERO | FE_OVERFLOW;
    at_end(lift_traps, NULL);
    if (feenableexcept(traps) < 0)
        skip("this machine has no floating-point traps");
    for (int kind = 0; kind < (backend_is("opencl") ? 1 : KINDS); kind++)
        use_everything(small_grid(kind), kind % 2 == 0 ? "beta=0.5,omega=0.3" : "screening=0.2");
    if (backend_is("cpu"))
        use_everything(PERIODIC(11, 4, 13), "g0=ewald");
    REFUSED(psa_options_set_real(options("%s", ""), "alpha", NAN), "alpha");
    REFUSED(psa_options_parse(options("%s", ""), "alpha=1e999"), "alpha");
    EXPECT(fegetexcept() == traps);
}

CASE(QUICK, guest_of_a_host_that_writes_decimal_commas)
{
    at_end(restore_locale, NULL);
    if (setlocale(LC_ALL, "de_DE.UTF-8") == NULL)
        skip("the locale de_DE.UTF-8 is not installed");
    use_everything(small_grid(3), "alpha=0.25");
    EXPECT(strcmp(localeconv()->decimal_point, ",") == 0);
}

static void restore_rounding(void *unused)
{
    (void)unused;
    fesetround(FE_TONEAREST);
}

/* A subnormal number that came out would have cost a hundred cycles at every step. */
CASE(QUICK, guest_with_subnormals_and_its_own_rounding)
{
    if (!backend_is("cpu"))
        skip("a GPU has its own arithmetic, in which subnormals cost nothing");
    const struct solver s = coulomb_solver(small_grid(0), "");
    double *rho = random_array(s.points), *expected = solved(&s, rho, NULL);
    const psa_address grid = on_device(rho, s.points);
    at_end(restore_rounding, NULL);
    fesetround(FE_UPWARD);
    feclearexcept(FE_ALL_EXCEPT);
    OK(psa_solve(s.plan, s.green, grid, grid, NULL));
    EXPECT(fegetround() == FE_UPWARD && fetestexcept(FE_ALL_EXCEPT) == 0);
    CLOSE(from_device(grid, s.points), expected, s.points, 0);

    for (int64_t i = 0; i < s.points; i++)
        rho[i] *= 1e-310;
    EXPECT(fpclassify(rho[0]) == FP_SUBNORMAL); /* the host still has them */
    const double *potential = solved(&s, rho, NULL);
    for (int64_t i = 0; i < s.points; i++)
        EXPECT(fpclassify(potential[i]) == FP_ZERO);
}

/* The statuses of a solve in the parent's context, and of a new context. */
static bool behaves_in_child(psa_plan *plan, psa_green *green, psa_address rho, bool is_cpu,
                             double expected)
{
    double energy = 0;
    psa_context *fresh = NULL;
    alarm(60);
    const int of_solve = psa_solve(plan, green, rho, rho + 1920, &energy),
              of_context = psa_context_create(backend, NULL, &fresh);
    return is_cpu ? of_solve == PSA_OK && energy == expected && of_context == PSA_OK
                  : of_solve == PSA_ERROR_DEVICE && of_context == PSA_ERROR_UNAVAILABLE;
}

CASE(QUICK, guest_in_a_forked_worker)
{
    const struct grid grid = small_grid(3);
    psa_context *own = new_context("threads=2");
    psa_plan *plan = NULL;
    psa_green *green = NULL;
    psa_address rho = 0;
    double expected = 0;
    int outcome = 0;
    OK(psa_plan_create(own, grid.n, grid.periodic, NULL, &plan));
    OK(psa_green_create(plan, spacing, NULL, &green));
    OK(psa_memory_allocate(own, 3840, "test", &rho));
    OK(psa_memory_upload(own, rho, random_array(240), 1920));
    OK(psa_solve(plan, green, rho, rho + 1920, &expected));
    const bool is_cpu = backend_is("cpu");
    const pid_t child = fork();
    if (child == 0)
        _exit(!behaves_in_child(plan, green, rho, is_cpu, expected));
    EXPECT(waitpid(child, &outcome, 0) == child && outcome == 0);
}

static int64_t heap_bytes(void)
{
    const struct mallinfo2 heap = mallinfo2();
    return (int64_t)(heap.uordblks + heap.hblkhd);
}

static void check_no_growth(int rounds)
{
    const struct grid grid = PERIODIC(8, 11 - 6 * !backend_is("cpu"), 6);
    int64_t heap = 0, device = 0;
    for (int round = 0; round < rounds; round++) {
        psa_plan *plan = NULL;
        psa_green *green = NULL;
        OK(psa_plan_create(context, grid.n, grid.periodic, NULL, &plan));
        OK(psa_green_create(plan, spacing, NULL, &green));
        OK(psa_plan_destroy(plan));
        if (round == rounds / 10) {
            heap = heap_bytes();
            device = context_int("free_bytes");
        }
    }
    note("the heap grew by %" PRId64, heap_bytes() - heap);
    EXPECT(heap_bytes() - heap < 8 * (int64_t)rounds); /* less than any one allocation a round */
    EXPECT(!context_int("is_gpu") || context_int("free_bytes") >= device);
}

CASE(QUICK, guest_that_does_not_grow_over_10000_plans)
{
    if (!backend_is("cpu"))
        skip("on a GPU this is in the long tier");
    check_no_growth(10000);
}

CASE(LONG, guest_that_does_not_grow_on_a_gpu)
{
    if (!context_int("is_gpu"))
        skip("this is no GPU");
    check_no_growth(10000);
}
