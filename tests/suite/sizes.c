/* Lengths and sizes at which index arithmetic goes wrong. */
#include "reference.h"

static void check_grids(const struct grid *grids, int count, int64_t orbitals)
{
    for (int g = 0; g < count; g++) {
        const struct solver s = random_solver(grids[g], "");
        expect_reference_solve(&s);
        if (orbitals > 0)
            expect_reference_exchange(&s, orbitals);
        tidy_up();
    }
}

CASE(QUICK, sizes_that_are_odd)
{
    const struct grid grids[] = {PERIODIC(8, 45, 6), PERIODIC(8, 6, 63), PERIODIC(8, 75, 45),
                                 SURFACE(8, 6, 45),  WIRE(6, 8, 63),     PERIODIC(1, 1, 1)};
    check_grids(grids, COUNT_OF(grids), 2);
    for (int g = 0; g < COUNT_OF(grids); g++) { /* an even function is stored as one octant */
        struct solver s = coulomb_solver(grids[g], "");
        s.multiplier = zeros(s.green_count);
        OK(psa_green_download(s.green, s.multiplier, s.green_count));
        expect_reference_solve(&s);
    }
}

static struct grid long_along(int axis, int64_t length)
{
    return axis == 0   ? PERIODIC(length, 4, 6)
           : axis == 1 ? PERIODIC(4, length, 6)
                       : PERIODIC(4, 6, length);
}

CASE(QUICK, sizes_with_three_stages_or_other_factors)
{
    const struct grid grids[] = {long_along(0, 648),  long_along(1, 675),  long_along(2, 720),
                                 long_along(0, 11),   long_along(1, 13),   long_along(2, 211),
                                 long_along(0, 1715), long_along(2, 2048), long_along(1, 2100)};
    check_grids(grids, COUNT_OF(grids), 0);
}

CASE(QUICK, sizes_of_each_radix)
{
    if (!backend_is("cpu"))
        skip("each length is a compilation: the long tier has them");
    for (int64_t length = 1; length <= 19; length += 3)
        check_grids((struct grid[]){PERIODIC(length, length + 1, length + 2)}, 1, 2);
    check_grids((struct grid[]){PERIODIC(143, 3, 2), PERIODIC(2, 289, 3), PERIODIC(3, 2, 166)}, 3,
                1);
}

CASE(QUICK, sizes_with_large_primes)
{
    const struct grid grids[] = {PERIODIC(47, 22, 6), PERIODIC(8, 83, 26), SURFACE(85, 6, 97)};
    check_grids(grids, backend_is("cpu") || context_int("is_gpu") ? COUNT_OF(grids) : 1, 2);
    EXPECT(strstr(context_settings, "route=") || route_is(plan_only(*grids, "").plan, "fused"));
}

/* With no prime as a radix, even the small grids take a chirp along every axis. */
CASE(TINY, sizes_by_chirps)
{
    rerun("exchange_of_complex", "largest_prime=1", 0);
}

CASE(QUICK, sizes_by_chirps_with_every_feature)
{
    if (strstr(context_settings, "route="))
        skip("only our own passes have chirps");
    static const char *const names[] = {"parts_of_a_skew", "solvent_energy_is_off",
                                        "exchange_of_one_set", "field_is_the_slope",
                                        "differential_draws_of_k"};
    for (int k = 0; k < (backend_is("cpu") || context_int("is_gpu") ? COUNT_OF(names) : 2); k++)
        rerun(names[k], "largest_prime=1", 0);
}

CASE(QUICK, sizes_that_are_fast)
{
    static const int64_t known[][2] = {
        {1, 1}, {11, 12}, {47, 48}, {97, 98}, {143, 144}, {211, 216}, {(1 << 24) - 1, 1 << 24}};
    int64_t length = 0;
    for (int k = 0; k < COUNT_OF(known); k++) {
        OK(psa_next_fast_length(known[k][0], &length));
        EXPECT(length == known[k][1]);
    }
    REFUSED(psa_next_fast_length(0, &length), "n is 0");
    REFUSED(psa_next_fast_length(INT64_MAX, &length), "it must be from 1");
}

CASE(QUICK, sizes_with_rows_longer_than_a_block)
{
    check_grids((struct grid[]){FREE(513, 4, 6), FREE(600, 4, 6)}, 2, 1);
}

/* The x passes as a GPU has them where no plane fits on chip, with whole subtiles and others. */
static void check_rows_of_a_large_grid(int64_t length)
{
    const char *const settings =
        context_int("is_gpu") ? "plane_threads=-1" : "plane_threads=-1,family=h100";
    expect_reference_exchange(
        (const struct solver[]){random_solver(PERIODIC(length, 3, 3), settings)}, 9);
}

CASE(QUICK, sizes_at_which_the_two_x_passes_take_different_rows)
{
    check_rows_of_a_large_grid(64);
    check_rows_of_a_large_grid(256);
}

CASE(LONG, every_length_on_every_axis)
{
    for (int64_t length = 1, index = 0; length <= 2048; length++) {
        int64_t rest = length;
        for (int64_t p = 2; p <= 7; p++)
            while (rest % p == 0)
                rest /= p;
        for (int axis = 0;
             axis < 3 && (rest == 1 || length <= 300 || (length <= 1025 && length % 16 == 1));
             axis++) {
            if (!is_my_share(index++))
                continue;
            const struct solver s = random_solver(long_along(axis, length), "");
            EXPECT(!context_int("is_gpu") || strstr(context_settings, "route=") ||
                   route_is(s.plan, "fused"));
            expect_reference_solve(&s);
            if (axis == 0)
                expect_reference_exchange(&s, 3);
            if (axis == 0 && !backend_is("cpu"))
                check_rows_of_a_large_grid(length);
            tidy_up();
        }
    }
}

CASE(QUICK, sizes_smaller_than_a_block_after_a_large_solve)
{
    const struct solver large = coulomb_solver(PERIODIC(16, 12, 10), "");
    const struct grid grids[] = {PERIODIC(3, 3, 3), PERIODIC(4, 3, 5), PERIODIC(10, 10, 11)};
    double *huge = random_array(large.points), energy = 0;
    for (int64_t i = 0; i < large.points; i++)
        huge[i] *= 1e100;
    for (int g = 0; g < COUNT_OF(grids); g++) {
        const struct solver s = random_solver(grids[g], "");
        solved(&large, huge, &energy);
        expect_reference_solve(&s);
    }
}

/* The phase of plane wave (1, 2, 3) at a point. */
static double phase_at(const int64_t n[3], int64_t x, int64_t y, int64_t z)
{
    return 2 * M_PI *
           ((double)x / (double)n[0] + 2.0 * (double)y / (double)n[1] +
            3.0 * (double)z / (double)n[2]);
}

/* A plane at a time, so that the host needs little memory. */
static void check_plane_wave(struct grid grid)
{
    const struct solver s = coulomb_solver(grid, "");
    const int64_t *n = grid.n, plane = n[0] * n[1];
    const psa_address rho = device_array(s.points), parts = device_array(2 * plane);
    double *wave = zeros(2 * plane), g2 = 0, energy = 0;
    for (int a = 0; a < 3; a++)
        g2 += pow(2 * M_PI * (a + 1) / ((double)n[a] * spacing[a]), 2);
    for (int64_t i = 0; i < plane; i++) {
        wave[i] = cos(phase_at(n, i % n[0], i / n[0], 0));
        wave[plane + i] = sin(phase_at(n, i % n[0], i / n[0], 0));
    }
    OK(psa_memory_upload(context, parts, wave, 16 * plane));
    for (int64_t z = 0; z < n[2]; z++)
        OK(psa_stage_combine(context, plane, cos(phase_at(n, 0, 0, z)), parts,
                             -sin(phase_at(n, 0, 0, z)), parts + 8 * plane, rho + 8 * z * plane));
    OK(psa_solve(s.plan, s.green, rho, rho, &energy));
    NEAR(energy, M_PI / g2 * s.volume_element * (double)s.points, 1e-11);
    for (int64_t z = n[2] - 1; z >= 0; z -= n[2] / 3) {
        for (int64_t i = 0; i < plane; i++)
            wave[i] = 4 * M_PI / g2 * cos(phase_at(n, i % n[0], i / n[0], z));
        CLOSE(from_device(rho + 8 * z * plane, plane), wave, plane, 1e-11);
    }
}

CASE(QUICK, sizes_with_more_than_65535_rows)
{
    check_plane_wave(PERIODIC(4, 750, 750));
}

CASE(QUICK, sizes_are_not_multiplied_out_in_32_bits)
{
    const struct grid grids[] = {FREE(505, 505, 505), PERIODIC(1296, 1296, 1296),
                                 FREE(9000, 9000, 9000)};
    for (int g = 0; g < COUNT_OF(grids); g++) {
        int64_t padded[3], bytes = 0;
        const int64_t *n = grids[g].n;
        OK(psa_plan_estimate(context, n, grids[g].periodic, NULL, padded, &bytes));
        EXPECT(padded[0] == (g == 0 ? 1024 : g == 1 ? 1296 : 18000));
        EXPECT(bytes >= 8 * padded[0] * n[1] * n[2] &&
               bytes < 32 * padded[0] * padded[1] * padded[2]);
    }
    psa_plan *plan = NULL;
    FAILS(psa_plan_create(context, grids[2].n, grids[2].periodic, NULL, &plan), PSA_ERROR_MEMORY,
          "free of");
}

static void needs_gibibytes(int64_t gibibytes)
{
    psa_address whole = 0;
    if (context_int("free_bytes") < gibibytes << 30)
        skip("the device has too little memory");
    if (psa_memory_allocate(context, gibibytes << 29, "test", &whole) != PSA_OK)
        skip("the device allows no allocation of this size");
    OK(psa_memory_free(context, whole));
}

CASE(LONG, sizes_over_2_to_the_31_points)
{
    needs_gibibytes(strstr(context_settings, "route=") ? 100 : 45);
    check_plane_wave(PERIODIC(1296, 1296, 1296));
}

/* Far from a narrow charge the potential is Coulomb's, whichever corner it is in. */
CASE(LONG, sizes_with_2_to_the_31_padded_doubles)
{
    needs_gibibytes(strstr(context_settings, "route=") ? 30 : 8);
    enum { N = 505, WIDTH = 41 };
    const struct solver s = coulomb_solver(FREE(N, N, N), "");
    const psa_address rho = device_array(s.points);
    double *blob = zeros(WIDTH * WIDTH * WIDTH), charge = 0;
    for (int i = 0; i < WIDTH * WIDTH * WIDTH; i++) {
        const int at[3] = {i % WIDTH, i / WIDTH % WIDTH, i / WIDTH / WIDTH};
        double r2 = 0;
        for (int a = 0; a < 3; a++)
            r2 += pow((at[a] - 0.5 * (WIDTH - 1)) * spacing[a], 2);
        charge += s.volume_element * (blob[i] = exp(-r2));
    }
    OK(psa_memory_set(context, rho, 0, 8 * s.points));
    OK(psa_memory_copy_box(context, (int64_t[]){WIDTH, WIDTH, WIDTH},
                           rho + (int64_t)8 * (N - WIDTH) * (1 + N + N * N), (int64_t[]){N, N},
                           on_device(blob, WIDTH * WIDTH * WIDTH), (int64_t[]){WIDTH, WIDTH}));
    OK(psa_solve(s.plan, s.green, rho, rho, NULL));
    for (int corner = 0; corner < 7; corner++) {
        int64_t index = 0;
        double r2 = 0;
        for (int a = 2; a >= 0; a--) {
            const int at = (corner >> a & 1) * (N - 1), from_centre = at - (N - 1 - WIDTH / 2);
            index = index * N + at;
            r2 += pow(from_centre * spacing[a], 2);
        }
        NEAR(*from_device(rho + 8 * index, 1), charge / sqrt(r2), 1e-10);
    }
}

CASE(LONG, sizes_with_an_orbital_past_element_2_to_the_31)
{
    needs_gibibytes(40);
    const struct solver s = coulomb_solver(PERIODIC(256, 256, 256), "");
    const int64_t bytes = 8 * s.points, count = 130;
    const struct orbitals two = random_orbitals(&s, 2, false);
    memset(two.gradients, 0, 2 * (size_t)bytes);
    psa_pairs *pairs = new_pairs();
    const psa_address alone = describe_side(pairs, PSA_LEFT, &two, s.points);
    double expected = 0, energy = 0, *occupations = zeros(count);
    OK(psa_exchange(s.plan, s.green, pairs, &expected));

    const psa_address phi = device_array(2 * count * s.points), gradients = phi + count * bytes;
    OK(psa_memory_set(context, phi, 0, 2 * count * bytes));
    for (int64_t i = 0; i < 2; i++) {
        OK(psa_memory_upload(context, phi + i * (count - 1) * bytes, two.values + i * s.points,
                             bytes));
        occupations[i * (count - 1)] = two.occupations[i];
    }
    OK(psa_pairs_set_orbitals(pairs, PSA_LEFT, count, phi, 0, occupations));
    OK(psa_pairs_set_gradients(pairs, PSA_LEFT, gradients, 0));
    OK(psa_exchange(s.plan, s.green, pairs, &energy));
    NEAR(energy, expected, ROUNDING);
    for (int64_t i = 0; i < 2; i++)
        CLOSE(from_device(gradients + i * (count - 1) * bytes, s.points),
              from_device(alone + i * bytes, s.points), s.points, ROUNDING);
}
