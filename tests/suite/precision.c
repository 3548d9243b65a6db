/* precision=mixed. Errors are relative to an array's largest value, at its worst point. */
#include "reference.h"

#define MIXED "precision=mixed"
#define SINGLE_ROUNDING 2e-6

static bool is_mixed(psa_plan *plan)
{
    char precision[16];
    OK(psa_plan_get_text(plan, "precision", precision, sizeof precision));
    return strcmp(precision, "mixed") == 0;
}

static void needs_mixed(void)
{
    if (!is_mixed(plan_only(small_grid(3), MIXED).plan))
        skip("this route has only double precision");
}

CASE(TINY, mixed_is_single_precision_and_only_when_asked_for)
{
    needs_mixed();
    const struct solver plain = coulomb_solver(small_grid(3), "");
    struct solver mixed = plan_only(small_grid(3), MIXED);
    OK(psa_green_create(mixed.plan, spacing, NULL, &mixed.green));
    EXPECT(!is_mixed(plain.plan));
    const double *rho = random_array(plain.points);
    double energies[2];
    const double *exact = solved(&plain, rho, &energies[0]),
                 *rough = solved(&mixed, rho, &energies[1]);
    CLOSE(rough, exact, plain.points, SINGLE_ROUNDING);
    NEAR(energies[1], energies[0], 3e-7);
    EXPECT(fabs(energies[1] / energies[0] - 1) > 1e-12);
    rerun("exchange_of_one_set", MIXED, SINGLE_ROUNDING);
}

CASE(QUICK, mixed_on_a_route_that_lacks_it)
{
    const struct grid grid = small_grid(3);
    psa_plan *plan = NULL;
    FAILS(psa_plan_create(context, grid.n, grid.periodic, options(MIXED ",route=general,strict=1"),
                          &plan),
          PSA_ERROR_UNSUPPORTED, "route");
    if (!backend_is("cpu")) /* which may have no other route */
        EXPECT(!is_mixed(plan_only(grid, MIXED ",route=general").plan));
}

CASE(QUICK, mixed_exchange)
{
    needs_mixed();
    static const char *const names[] = {"exchange_of_complex", "exchange_of_listed",
                                        "exchange_under_a",    "streamed_exchange_of_a_list",
                                        "exchange_of_two",     "deferred_loops"};
    for (int k = 0; k < (backend_is("cpu") || context_int("is_gpu") ? COUNT_OF(names) : 2); k++)
        rerun(names[k], MIXED, SINGLE_ROUNDING);
}

CASE(QUICK, mixed_k_meshes)
{
    needs_mixed();
    rerun("differential_draws_of_k_meshes", MIXED, SINGLE_ROUNDING);
}

CASE(QUICK, mixed_parts_and_field)
{
    needs_mixed();
    rerun("parts_of_a_skew_cell", MIXED, SINGLE_ROUNDING);
    if (backend_is("cpu") || context_int("is_gpu"))
        rerun("field_is_the_slope", MIXED, 5 * SINGLE_ROUNDING);
}

CASE(QUICK, mixed_solvent_reaches_its_tolerance_in_double)
{
    needs_mixed();
    rerun("solvent_stops_short", MIXED, 0);
    if (backend_is("cpu") || context_int("is_gpu"))
        rerun("solvent_with_ions", MIXED, 0);
}

/* Orbital i is near 10^exponents[i], and the interaction is `strength` times a random one. Each
 * gradient is judged against its own size. */
static void check_scales(bool is_complex, const int exponents[3], double strength)
{
    struct solver s = random_solver(small_grid(3), MIXED);
    for (int64_t k = 0; k < s.green_count; k++)
        s.multiplier[k] *= strength;
    OK(psa_green_create_from_array(s.plan, s.multiplier, s.green_count, s.volume_element,
                                   &s.green));
    struct orbitals set = random_orbitals(&s, 3, is_complex);
    const int64_t size = s.points * (is_complex ? 2 : 1);
    for (int64_t i = 0; i < 3 * size; i++) {
        const int64_t orbital = i / size;
        set.values[i] *= pow(10, exponents[orbital]);
        set.gradients[i] = 0;
    }
    psa_pairs *pairs = new_pairs();
    OK(psa_pairs_set_complex(pairs, is_complex));
    const psa_address gradients = describe_side(pairs, PSA_LEFT, &set, size);
    OK(psa_exchange(s.plan, s.green, pairs, NULL));
    reference_exchange(&s, &set, NULL, 1, is_complex, NULL);
    for (int64_t i = 0; i < 3; i++)
        CLOSE(from_device(gradients + 8 * i * size, size), set.gradients + i * size, size,
              SINGLE_ROUNDING);
    CLOSE(solved(&s, set.values, NULL), reference_solve(&s, set.values, false), s.points,
          SINGLE_ROUNDING);
}

CASE(QUICK, mixed_is_safe_at_any_scale)
{
    needs_mixed();
    static const int exponents[][3] = {{-30, -30, -30}, {30, 30, 30}, {-45, 0, 45}, {60, -60, 60}};
    for (int k = 0; k < 2 * COUNT_OF(exponents); k++) {
        note("draw %d", k);
        check_scales(k % 2, exponents[k / 2], (double[]){1, 1e-60, 1e60}[k % 3]);
        tidy_up();
    }
    static const char *const interactions[] = {"alpha=1e-70", "alpha=1e70", "screening=1e9",
                                               "alpha=0,gamma=1e-50,exponent=2",
                                               "alpha=0,beta=1e45,omega=0.5"};
    struct solver both[] = {plan_only(small_grid(3), ""), plan_only(small_grid(3), MIXED)};
    const double *rho = random_array(both->points);
    for (int k = 0; k < COUNT_OF(interactions); k++) {
        note("%s", interactions[k]);
        for (int s = 0; s < 2; s++)
            OK(psa_green_create(both[s].plan, spacing, options("%s", interactions[k]),
                                &both[s].green));
        CLOSE(solved(&both[1], rho, NULL), solved(&both[0], rho, NULL), both->points,
              SINGLE_ROUNDING);
    }
}

/* A tile's sums are held in single precision. Each small orbital meets only its like, among huge
 * ones, and in more than one subtile. */
CASE(QUICK, mixed_is_safe_in_a_list_of_unlike_orbitals)
{
    enum { COUNT = 12 };
    needs_mixed();
    const struct solver s = random_solver(small_grid(1), MIXED ",tile_left=16,tile_right=16");
    struct orbitals set = random_orbitals(&s, COUNT, false);
    bool is_listed[COUNT * COUNT];
    int64_t list[2][COUNT * COUNT], listed = 0;
    for (int64_t i = 0; i < COUNT * s.points; i++) {
        set.values[i] *= i / s.points % 2 == 0 ? 1e-40 : 1e40;
        set.gradients[i] = 0;
    }
    for (int k = 0; k < COUNT * COUNT; k++) {
        is_listed[k] = k / COUNT % 2 == k % 2;
        list[0][listed] = k / COUNT;
        list[1][listed] = k % COUNT;
        listed += is_listed[k];
    }
    psa_pairs *pairs = new_pairs();
    const psa_address gradients = describe_side(pairs, PSA_LEFT, &set, s.points);
    OK(psa_pairs_set_list(pairs, listed, list[0], list[1]));
    OK(psa_exchange(s.plan, s.green, pairs, NULL));
    reference_exchange(&s, &set, NULL, 1, false, is_listed);
    for (int64_t i = 0; i < COUNT; i++)
        CLOSE(from_device(gradients + 8 * i * s.points, s.points), set.gradients + i * s.points,
              s.points, SINGLE_ROUNDING);
}

CASE(QUICK, mixed_has_the_range_of_double)
{
    needs_mixed();
    const struct solver s = random_solver(small_grid(3), MIXED);
    const double *rho = random_array(s.points), *expected = reference_solve(&s, rho, false);
    const int exponents[] = {-290, -190, 220, 290};
    for (int k = 0; k < COUNT_OF(exponents); k++) {
        double *scaled = copy_of(rho, s.points);
        for (int64_t p = 0; p < s.points; p++)
            scaled[p] *= pow(10, exponents[k]);
        scaled = solved(&s, scaled, NULL);
        for (int64_t p = 0; p < s.points; p++)
            scaled[p] /= pow(10, exponents[k]);
        CLOSE(scaled, expected, s.points, SINGLE_ROUNDING);
    }
    check_scales(false, (int[]){-190, 0, -200}, 1);
    check_scales(true, (int[]){0, -400, -400}, 1e-200);
}

CASE(QUICK, mixed_on_awkward_lengths)
{
    needs_mixed();
    rerun("sizes_with_large_primes", MIXED, SINGLE_ROUNDING);
}
