/* Numbers as they come from a file, and options as a host may misplace them. */
#include "reference.h"

static const double fcc[9] = {0, 5.13, 5.13, 5.13, 0, 5.13, 5.13, 5.13, 0};

/* M(k - q), from the energy of a uniform density. */
static double at_shift(const struct solver *s, double volume, double shift)
{
    double *one = zeros(2 * s->points), energy = 0;
    for (int64_t i = 0; i < s->points; i++)
        one[2 * i] = 1;
    const psa_address rho = on_device(one, 2 * s->points);
    OK(psa_green_update(s->green, NULL, options("shift_x=%.17g", shift)));
    OK(psa_solve_complex(s->plan, s->green, rho, rho, &energy));
    return 2 * energy / volume;
}

CASE(QUICK, typed_shifts_near_zero_where_the_interaction_is_smooth)
{
    const struct {
        const char *settings;
        double limit;
    } kinds[] = {
        {"beta=-1,omega=0.11", M_PI / (0.11 * 0.11)},
        {"alpha=0.25,beta=-0.25,omega=0.2", 0.25 * M_PI / (0.2 * 0.2)},
        {"screening=0.5", 16 * M_PI},
        {"g0=truncate,cutoff=4", 32 * M_PI},
        {"alpha=0.2,beta=0.4,omega=0.3,g0=truncate,cutoff=4", 0.6 * 32 * M_PI - 0.4 * M_PI / 0.09}};
    struct solver s = plan_only(small_grid(3), "");
    for (int k = 0; k < COUNT_OF(kinds); k++) {
        OK(psa_green_create_cell(s.plan, fcc, options("%s", kinds[k].settings), &s.green));
        for (int digits = 5; digits <= 10; digits++) {
            const double shift = 3 * pow(10, -digits);
            note("%s at %g", kinds[k].settings, shift);
            NEAR(at_shift(&s, 2 * pow(5.13, 3), shift), kinds[k].limit, 1e-12 + 20 * shift * shift);
        }
    }
}

CASE(QUICK, typed_shifts_of_eight_digits_are_whole)
{
    const char *const kinds[] = {"g0=ewald", "g0=drop,beta=-1,omega=0.11", "g0=neutral"};
    for (int k = 0; k < COUNT_OF(kinds); k++) {
        struct solver s = plan_only(small_grid(k < 2 ? 3 : 2), "");
        OK(psa_green_create(s.plan, spacing, options("%s", kinds[k]), &s.green));
        const double exact = at_shift(&s, 1, 0);
        NEAR(at_shift(&s, 1, 1.0 / 3 - 0.33333333), exact, 0);
        NEAR(at_shift(&s, 1, 0.33333333 + 0.66666666), at_shift(&s, 1, 1), 0);
    }
}

CASE(QUICK, typed_shifts_near_zero_in_the_stress_and_on_a_surface)
{
    struct solver s = plan_only(small_grid(3), ""), surface = plan_only(small_grid(2), "");
    psa_pairs *pairs = new_pairs();
    OK(psa_pairs_set_complex(pairs, 1));
    for (int side = 0; side < 2; side++) {
        const struct orbitals set = random_orbitals(&s, 1, true);
        for (int64_t i = 0; i < 2 * s.points; i++)
            set.values[i] += 9; /* so that G = 0 is most of it */
        describe_side(pairs, side, &set, 2 * s.points);
    }
    const char *const kinds[] = {"beta=-1,omega=0.11", "g0=truncate"};
    for (int k = 0; k < COUNT_OF(kinds); k++) {
        double at_zero[9], near_zero[9];
        OK(psa_green_create_cell(s.plan, fcc, options("%s", kinds[k]), &s.green));
        OK(psa_exchange_stress(s.plan, s.green, pairs, at_zero));
        OK(psa_green_update(s.green, NULL, options("shift_x=3e-7")));
        OK(psa_exchange_stress(s.plan, s.green, pairs, near_zero));
        CLOSE(near_zero, at_zero, 9, 1e-5);
    }
    OK(psa_green_create(surface.plan, spacing, options("%s", kinds[0]), &surface.green));
    NEAR(at_shift(&surface, 1, 3e-7), at_shift(&surface, 1, 0), 1e-9);
}

CASE(QUICK, typed_cell_of_a_rotated_slab)
{
    struct solver s = plan_only(small_grid(2), "");
    const double upright[9] = {4.65, 0, 0, 0, 9, 0, -2.325, 0, 4.65 * sqrt(0.75)},
                 *rho = random_array(s.points);
    double turned[9], expected = 0, energy = 0;
    memcpy(turned, upright, sizeof turned);
    for (int k = 0; k < 9; k++) { /* about each axis in turn */
        double *u = &turned[k % 3 * 3 + k / 3], *v = &turned[k % 3 * 3 + (k / 3 + 1) % 3];
        const double complex z = (*u + I * *v) * cexp(0.7 * I);
        *u = creal(z), *v = cimag(z);
    }
    for (int k = 0; k < 9; k++)
        turned[k] = round(turned[k] * 1e8) / 1e8;
    OK(psa_green_create_cell(s.plan, upright, NULL, &s.green));
    solved(&s, rho, &expected);
    OK(psa_green_update(s.green, turned, NULL));
    solved(&s, rho, &energy);
    NEAR(energy, expected, 1e-8);
    memcpy(turned, upright, sizeof turned);
    turned[3] = 9 * 2e-4;
    FAILS(psa_green_update(s.green, turned, NULL), PSA_ERROR_UNSUPPORTED, "right angles");
}

CASE(TINY, typed_options_that_cannot_act_are_refused_if_strict)
{
    const struct grid grid = small_grid(3);
    psa_context *strict = new_context("strict=1"), *other = NULL;
    psa_plan *plan = NULL;
    psa_green *green = NULL;
    REFUSED(psa_context_create(backend, options("strict=1,padded_x=9"), &other),
            "belongs to psa_plan_create");
    REFUSED(psa_plan_create(strict, grid.n, grid.periodic, options("beta=-1,omega=0.11"), &plan),
            "belongs to psa_green_create");
    REFUSED(psa_plan_create(context, grid.n, grid.periodic, options("strict=1,threads=2"), &plan),
            "belongs to psa_context_create");
    OK(psa_plan_create(strict, grid.n, grid.periodic, options("tile_left=2"), &plan));
    const char *const idle[][2] = {{"omega=0.11,beta=0", "a beta"},
                                   {"g0=drop,g0_alpha=3", "g0=gygi"},
                                   {"g0=drop,mesh_x=2", "made for a mesh"},
                                   {"g0=truncate,cutoff=3,mesh_z=2", "no cutoff"},
                                   {"g0=ewald,beta=-1,omega=0.1", "long range"},
                                   {"tolerance=1e-3", "psa_solve_solvent"}};
    for (int k = 0; k < COUNT_OF(idle); k++) {
        note("%s", idle[k][0]);
        REFUSED(psa_green_create(plan, spacing, options("%s", idle[k][0]), &green), idle[k][1]);
        OK(psa_green_create(plan, spacing, options("strict=0,%s", idle[k][0]), &green));
    }
    OK(psa_green_create(plan, spacing, options("g0=ewald,mesh_x=2,omega=0,cutoff=0"), &green));
    OK(psa_green_update(green, NULL, options("mesh_y=2")));
    OK(psa_green_update(green, NULL, options("g0=neutral")));
    psa_address grids = 0;
    OK(psa_memory_allocate(strict, 3840, "test", &grids));
    REFUSED(psa_solve_solvent(plan, green, grids, grids, 0, grids + 1920, options("screening=1"),
                              NULL, NULL, NULL, 0),
            "belongs to psa_green_create");
}

CASE(TINY, typed_options_that_would_change_the_physics_are_refused)
{
    struct solver s = plan_only(small_grid(3), "");
    const char *const idle[][2] = {{"omega=0.3", "beta=-1 gives erfc"}, {"exponent=2", "a gamma"},
                                   {"alpha=0,screening=1", "an alpha"}, {"cutoff=3", "g0=truncate"},
                                   {"g0=ewald,g0_value=3", "g0=value"}, {"g0_alpha=1", "g0=gygi"}};
    OK(psa_green_create(s.plan, spacing, NULL, &s.green));
    for (int k = 0; k < COUNT_OF(idle); k++) {
        note("%s", idle[k][0]);
        REFUSED(psa_green_create(s.plan, spacing, options("%s", idle[k][0]), &(psa_green *){0}),
                idle[k][1]);
        REFUSED(psa_green_update(s.green, NULL, options("%s", idle[k][0])), idle[k][1]);
    }
    const psa_address grids = on_device(zeros(2 * s.points), 2 * s.points);
    REFUSED(psa_solve_solvent(s.plan, s.green, grids, grids, 0, grids + 8 * s.points,
                              options("screening=1"), NULL, NULL, NULL, 0),
            "screening belongs to psa_green_create");
    REFUSED(
        psa_green_create(plan_only(small_grid(2), "").plan, spacing, options("mesh_y=2"), &s.green),
        "that axis is free");
}

CASE(TINY, typed_options_on_the_wrong_object_are_refused_and_a_shared_object_is_not)
{
    const struct grid grid = small_grid(3);
    for (int is_for_context = 0; is_for_context < 2; is_for_context++) {
        psa_context *own = new_context(is_for_context ? "screening=0.5" : "");
        psa_options *all = options("screening=0.5");
        psa_plan *plans[3];
        psa_green *plain[3], *screened = NULL;
        psa_address rho = 0;
        OK(psa_memory_allocate(own, 1920, "test", &rho));
        for (int p = 0; p < 3; p++) {
            if (p == 2) {
                REFUSED(psa_solve(plans[0], plain[0], rho, rho, NULL),
                        "screening belongs to psa_green_create");
                OK(psa_green_create(plans[1], spacing, all, &screened));
            }
            OK(psa_plan_create(own, grid.n, grid.periodic, is_for_context ? NULL : all, &plans[p]));
            OK(psa_green_create(plans[p], spacing, NULL, &plain[p]));
        }
        for (int p = 0; p < 3; p++)
            OK(psa_solve(plans[p], plain[p], rho, rho, NULL));
    }
}

/* A file has the step between points, with six decimals. */
CASE(QUICK, typed_steps_of_a_tilted_slab)
{
    const double steps[9] = {0.141421,  -0.141421, 0,        0.081650, 0.081650,
                             -0.163299, 0.115470,  0.115470, 0.115470};
    for (int kind = 0; kind < 3; kind++) {
        struct solver s = plan_only(small_grid(kind), "");
        const double *rho = random_array(s.points);
        double cell[9], expected = 0, energy = 0;
        for (int k = 0; k < 9; k++) {
            const int64_t points = s.grid.n[k / 3];
            cell[k] = steps[k] * (double)points;
        }
        OK(psa_green_create(s.plan, (double[]){0.2, 0.2, 0.2}, NULL, &s.green));
        solved(&s, rho, &expected);
        OK(psa_green_update(s.green, cell, NULL));
        solved(&s, rho, &energy);
        NEAR(energy, expected, 3e-5);
    }
}

CASE(TINY, typed_sizes_and_switches)
{
    const char *const sizes[] = {"2G",    "2 GiB",         "2147483648",
                                 "2048m", "2.147483648e9", "2.147483648GB"};
    for (int k = 0; k < COUNT_OF(sizes); k++) {
        char settings[64];
        snprintf(settings, sizeof settings, "workspace_limit=%s", sizes[k]);
        EXPECT(plan_int(plan_only(small_grid(3), settings).plan, "workspace_limit") == INT64_C(1)
                                                                                           << 31);
    }
    REFUSED(psa_options_parse(options("cache=false,tuned=No,profile=.TRUE."),
                              "workspace_limit=2 apples"),
            "such as 2G");
}
