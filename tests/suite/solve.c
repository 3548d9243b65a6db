/* Single solves. */
#include "reference.h"

CASE(TINY, solve_against_a_direct_dft)
{
    for (int kind = 0; kind < KINDS; kind++) {
        const struct solver s = random_solver(small_grid(kind), "");
        EXPECT(backend_is("cpu") || strstr(context_settings, "route=") ||
               route_is(s.plan, "fused"));
        expect_reference_solve(&s);
    }
}

/* The function's values in real space, by its defining sum; then every pair of points. */
CASE(QUICK, solve_against_a_direct_sum)
{
    for (int kind = 0; kind < KINDS; kind++) {
        struct solver s = coulomb_solver(small_grid(kind), "");
        s.multiplier = zeros(s.green_count);
        OK(psa_green_download(s.green, s.multiplier, s.green_count));
        double *impulse = zeros(s.points), *expected = zeros(s.points);
        impulse[0] = 1;
        const double *response = reference_solve(&s, impulse, false), *rho = random_array(s.points);
        const int64_t *n = s.grid.n;
        for (int64_t i = 0; i < s.points; i++) {
            for (int64_t j = 0; j < s.points; j++) {
                const int64_t x = llabs(i % n[0] - j % n[0]),
                              z = llabs(i / n[0] / n[1] - j / n[0] / n[1]);
                const int64_t y = llabs(i / n[0] % n[1] - j / n[0] % n[1]);
                expected[i] += response[x + n[0] * (y + n[1] * z)] * rho[j];
            }
        }
        CLOSE(solved(&s, rho, NULL), expected, s.points, ROUNDING);
    }
}

CASE(QUICK, solve_with_any_axes_periodic)
{
    for (int axes = 0; axes < 8; axes++) {
        const struct grid grid = {{axes & 1 ? 8 : 5, axes & 2 ? 5 : 3, axes & 4 ? 6 : 7},
                                  {axes & 1, axes >> 1 & 1, axes >> 2}};
        const struct solver s = random_solver(grid, "");
        expect_reference_solve(&s);
    }
}

CASE(TINY, solve_complex_data)
{
    for (int kind = 0; kind < KINDS; kind++) {
        const struct solver s = random_solver(small_grid(kind), "");
        const double *rho = random_array(2 * s.points), *expected = reference_solve(&s, rho, true);
        const psa_address grid = on_device(rho, 2 * s.points);
        double energy = 0;
        OK(psa_solve_complex(s.plan, s.green, grid, grid, &energy));
        CLOSE(from_device(grid, 2 * s.points), expected, 2 * s.points, ROUNDING);
        NEAR(energy, 0.5 * s.volume_element * dot(rho, expected, 2 * s.points), ROUNDING);
    }
}

CASE(QUICK, solve_on_the_hosts_padded_lengths)
{
    const struct solver s = random_solver(small_grid(0), "padded_x=9,padded_y=21,padded_z=13");
    EXPECT(s.padded[0] == 9 && s.padded[1] == 21 && s.padded[2] == 13);
    expect_reference_solve(&s);
}

CASE(QUICK, solve_random_shapes)
{
    for (int round = 0; round < (backend_is("opencl") ? 4 : 24); round++) {
        struct grid grid;
        for (int a = 0; a < 3; a++) {
            grid.n[a] = 1 + random_below(a == round % 3 ? 40 : 10);
            grid.periodic[a] = random_below(2);
        }
        const struct solver s = random_solver(grid, "");
        expect_reference_solve(&s);
        expect_reference_exchange(&s, 2 + random_below(4));
        tidy_up();
    }
}

CASE(QUICK, solve_leaves_its_inputs_alone)
{
    const struct solver s = random_solver(PERIODIC(16, 12, 10), "");
    const double *rho = random_array(s.points);
    const psa_address from = on_device(rho, s.points), to = device_array(2 * s.points);
    double *before = zeros(s.green_count), *after = zeros(s.green_count);
    OK(psa_green_download(s.green, before, s.green_count));
    OK(psa_solve(s.plan, s.green, from, to, NULL));
    OK(psa_solve(s.plan, s.green, from, to + 8 * s.points, NULL));
    OK(psa_green_download(s.green, after, s.green_count));
    CLOSE(from_device(from, s.points), rho, s.points, 0);
    CLOSE(after, before, s.green_count, 0);
    CLOSE(from_device(to, s.points), from_device(to + 8 * s.points, s.points), s.points, 0);
}

/* 4 pi / G^2 with cell angles of 60 degrees differs between k and -k on the Nyquist planes. */
CASE(QUICK, solve_with_the_hosts_skew_function)
{
    struct solver s = plan_only(PERIODIC(8, 6, 4), "");
    s.multiplier = zeros(s.green_count);
    for (int64_t i = 1; i < s.green_count; i++) {
        const int64_t x = i % 5, y = (i / 5 % 6 + 2) % 6 - 2, z = (i / 30 + 1) % 4 - 1;
        s.multiplier[i] =
            4 * M_PI / (double)(3 * (x * x + y * y + z * z) - 2 * (x * y + y * z + z * x));
    }
    OK(psa_green_create_from_array(s.plan, s.multiplier, s.green_count, s.volume_element,
                                   &s.green));
    expect_reference_solve(&s);
    expect_reference_exchange(&s, 3);
}

CASE(QUICK, solve_within_the_stated_memory)
{
    const struct grid grids[] = {PERIODIC(96, 96, 96), FREE(64, 64, 64)};
    for (int g = 0; g < COUNT_OF(grids); g++) {
        int64_t padded[3], estimate = 0;
        OK(psa_plan_estimate(context, grids[g].n, grids[g].periodic, NULL, padded, &estimate));
        const struct solver s = coulomb_solver(grids[g], "");
        if (!route_is(s.plan, "fused") && !route_is(s.plan, "fftw"))
            skip("the limits are for the fused and FFTW routes");
        solved(&s, zeros(s.points), NULL);
        EXPECT(live_bytes(context, "psa:workspace") == estimate);
        EXPECT(estimate + live_bytes(context, "psa:green") < (g == 0 ? 12 : 52) * s.points);
        OK(psa_plan_release(s.plan));
        EXPECT(live_bytes(context, "psa:workspace") == 0);
        tidy_up();
    }
}
