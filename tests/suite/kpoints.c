/* Whole k meshes, spinors and plane waves. */
#include "meshes.h"

static const double origin[3] = {0};

static void expect_mesh(struct test_mesh *mesh, psa_pairs *pairs, const bool *mask)
{
    double energy = 0;
    OK(psa_pairs_set_scale(pairs, 0.7));
    OK(psa_exchange(mesh->solver.plan, mesh->solver.green, pairs, &energy));
    NEAR(energy, 0.7 * reference_mesh(mesh, mask), 1e-10);
    expect_mesh_gradients(mesh, 0.7);
}

/* The first `count` points of a 2 x 1 x 3 mesh, or of its periodic axes' share. */
static void draw_side(struct test_mesh *mesh, int side, int count, int64_t bands, int kind)
{
    for (int k = 0; k < count; k++) {
        const int64_t *periodic = mesh->solver.grid.periodic;
        const double at[3] = {k >= 3 && periodic[0] ? 0.5 : 0, 0,
                              (double)((k % 3 - 1) * periodic[2]) / 3};
        draw_kpoint(mesh, side, mesh->is_complex ? at : origin, bands > 0 ? bands : random_below(7),
                    kind < 2 ? kind : random_below(2));
    }
}

static void draw_and_check(int round)
{
    static const char *const periodic_ones[] = {
        "g0=gygi,g0_alpha=0.3,extrapolation=1", "g0=probe,beta=-1,omega=0.4",
        "g0=ewald,pair_cutoff=4", "g0=wigner-seitz", "g0=drop,alpha=0,gamma=2,exponent=0.3"};
    const bool is_cpu = backend_is("cpu");
    const struct grid grid = small_grid(round % 3 == 2 ? 2 - (int)random_below(is_cpu ? 3 : 1) : 3);
    char interaction[128], settings[128];
    snprintf(interaction, sizeof interaction, "%s,mesh_x=%d,mesh_z=%d",
             grid.periodic[1] ? periodic_ones[random_below(5)]
             : round % 2      ? "g0=wigner-seitz"
                              : "screening=0.3",
             grid.periodic[0] ? 2 : 1, grid.periodic[2] ? 3 : 1);
    snprintf(settings, sizeof settings, "workspace_limit=%d",
             is_cpu && random_below(3) == 0 ? 200000 : 0);
    struct test_mesh mesh = new_mesh(grid, interaction, settings);
    note("round %d, %s", round, interaction);
    mesh.is_complex = round % 5 != 4;
    mesh.has_spinors = mesh.is_complex && round % 4 == 1;
    mesh.is_on_host = random_below(2);
    mesh.gap = random_below(3);
    for (int side = 0, sets = 1 + (int)random_below(2); side < sets; side++)
        draw_side(&mesh, side, 1 + (int)random_below(4), 0, (int)random_below(3));
    psa_pairs *pairs = describe_mesh(&mesh);
    OK(psa_pairs_set_host(pairs, mesh.is_on_host,
                          random_below(2) * 32 * mesh.solver.points * (4 + random_below(30))));
    const int64_t left = mesh_orbitals(&mesh, PSA_LEFT),
                  right = mesh_orbitals(&mesh, mesh.has_two_sets);
    expect_mesh(&mesh, pairs,
                left * right > 0 && random_below(3) == 0
                    ? draw_list(pairs, mesh.has_two_sets, left, right)
                    : NULL);
}

CASE(QUICK, differential_draws_of_k_meshes)
{
    for (int round = 0; round < (backend_is("cpu")       ? 60
                                 : context_int("is_gpu") ? 20
                                                         : 3);
         round++) {
        draw_and_check(round);
        tidy_up();
    }
}

/* Six k-points have 21 blocks, in 7 rounds, and 8 different shifts from k to a later q. */
CASE(QUICK, k_mesh_shares_launches_and_shifts)
{
    struct test_mesh mesh = new_mesh(small_grid(3), "beta=-1,omega=0.3", "");
    mesh.is_on_host = true;
    draw_side(&mesh, PSA_LEFT, 6, 2, true);
    for (int k = 0; k < 12; k++)
        mesh.at[0][k / 2].occupations[k % 2] = 1 + 0.1 * k;
    double energies[2];
    for (int k = 0; k < (backend_is("cpu") ? 2 : 1); k++) {
        psa_context *own = new_context(k == 0 ? "profile=1,threads=3" : "threads=1");
        psa_plan *plan = NULL;
        psa_green *green = NULL;
        OK(psa_plan_create(own, mesh.solver.grid.n, mesh.solver.grid.periodic,
                           options("tile_left=2,tile_right=2"), &plan));
        OK(psa_green_create_cell(plan, mesh.cell, options("%s", mesh.interaction), &green));
        OK(psa_exchange(plan, green, describe_mesh(&mesh), energies + k));
        NEAR(energies[k], reference_mesh(&mesh, NULL), 1e-11);
        expect_mesh_gradients(&mesh, 1);
        EXPECT(energies[k] == energies[0]);
        if (k > 0)
            continue;
        const int64_t fills = calls_of(own, "green");
        EXPECT(fills > 1 && fills <= 1 + 8);
        OK(psa_exchange(plan, green, describe_mesh(&mesh), NULL));
        EXPECT(calls_of(own, "green") == fills);
        if (route_is(plan, "fused") && (!backend_is("cpu") || calls_of(own, "tiles") > 0))
            EXPECT(calls_of(own, "x forward") + calls_of(own, "tiles") <= 2 * 8);
    }
}

/* For more bands than a direct sum can take. */
static double solve_in_double(struct test_mesh *mesh)
{
    struct test_mesh plain = *mesh;
    double energy = 0;
    plain.solver = plan_only(mesh->solver.grid, "precision=double");
    OK(psa_green_create_cell(plain.solver.plan, mesh->cell, options("%s", mesh->interaction),
                             &plain.solver.green));
    OK(psa_exchange(plain.solver.plan, plain.solver.green, describe_mesh(&plain), &energy));
    for (int k = 0; k < mesh->count[PSA_LEFT]; k++)
        mesh->at[PSA_LEFT][k].expected = gradients_at(&plain, &plain.at[PSA_LEFT][k], 1);
    return energy;
}

/* The blocks' scales rise by `step`. */
static void check_whole_pairs(struct grid grid, const char *settings, int64_t bands, double step)
{
    struct test_mesh mesh = new_mesh(grid, "beta=-1,omega=0.3,mesh_x=2,mesh_z=3", settings);
    note("%s, %d bands", settings, (int)bands);
    mesh.is_on_host = true;
    draw_side(&mesh, PSA_LEFT, 4, bands, true);
    draw_kpoint(&mesh, PSA_LEFT, (const double[]){0.5, 0, 0}, 7, true);
    for (int k = 0; k < mesh.count[PSA_LEFT]; k++) {
        const struct test_kpoint *at = &mesh.at[PSA_LEFT][k];
        for (int64_t i = 0; i < at->count * at->size; i++)
            at->values[i] *= pow(step, k - 2);
    }
    psa_pairs *pairs = describe_mesh(&mesh);
    const double expected = bands <= 8 ? reference_mesh(&mesh, NULL) : solve_in_double(&mesh);
    double energies[2];
    least_tolerance = strstr(settings, "mixed") != NULL ? 2e-6 : 0;
    OK(psa_exchange(mesh.solver.plan, mesh.solver.green, pairs, &energies[0]));
    expect_mesh_gradients(&mesh, 1);
    mesh.wants_energy_alone = true;
    OK(psa_exchange(mesh.solver.plan, mesh.solver.green, describe_mesh(&mesh), &energies[1]));
    NEAR(energies[0], expected, 1e-11);
    NEAR(energies[1], expected, 1e-11);
    least_tolerance = 0;
}

/* The CPU has a pair in each lane, and a GPU one in each team. The planes are no whole number of
 * vectors, and 128 bands make sums that are longer than single precision may keep. The largest
 * blocks leave a thread no room for its sums. */
CASE(QUICK, whole_pairs_of_any_scale_in_both_precisions)
{
    static const char *const vectors[] = {"", ",vectors=plain", ",vectors=avx2"};
    for (int k = 0; k < (backend_is("cpu") ? 2 * COUNT_OF(vectors) : 2); k++) {
        const struct grid grid = k < 4 ? PERIODIC(5, 3, 4) : PERIODIC(17, 2, 3);
        char settings[64];
        snprintf(settings, sizeof settings, "precision=%s%s", k % 2 == 0 ? "mixed" : "double",
                 vectors[k / 2]);
        if (psa_plan_estimate(context, grid.n, grid.periodic, options("%s", settings),
                              (int64_t[3]){0}, &(int64_t){0}) == PSA_ERROR_UNSUPPORTED)
            continue;
        check_whole_pairs(grid, settings, 8, 1e25);
        if (k == 0)
            check_whole_pairs(grid, "precision=mixed,max_threads=80", 128, 1);
        tidy_up();
    }
    if (!backend_is("cpu"))
        check_whole_pairs(PERIODIC(18, 1, 18), "precision=double,max_threads=324", 4, 1);
}

/* A sweep's tables lie in one array, and OpenCL's buffers find each by a count of its entries. */
CASE(TINY, whole_pairs_on_a_tiny_grid)
{
    check_whole_pairs(PERIODIC(3, 2, 4), "precision=double", 2, 1);
    check_whole_pairs(PERIODIC(3, 2, 4), "precision=mixed", 5, 1);
}

CASE(QUICK, spinors_without_k_points)
{
    for (int is_on_host = 0; is_on_host < 2; is_on_host++) {
        struct test_mesh mesh = new_mesh(small_grid(3), "g0=ewald", "");
        mesh.has_spinors = true;
        mesh.is_on_host = is_on_host;
        mesh.gap = 1;
        struct test_kpoint *at = draw_kpoint(&mesh, PSA_LEFT, origin, 5, false);
        at->weight = 1;
        psa_pairs *pairs = describe_mesh(&mesh);
        const int64_t leading = mesh.solver.points + 1;
        OK(psa_pairs_set_orbitals(pairs, PSA_LEFT, 5, at->gradients - 160 * leading, leading,
                                  at->occupations));
        OK(psa_pairs_set_gradients(pairs, PSA_LEFT, at->gradients, leading));
        OK(psa_pairs_set_host(pairs, is_on_host, 64 * 4 * leading));
        expect_mesh(&mesh, pairs, NULL);
        FAILS(psa_pairs_screen(pairs, mesh.solver.plan, mesh.solver.green, 1, &(int64_t){0},
                               &(double){0}),
              PSA_ERROR_UNSUPPORTED, "spinors");
    }
}

CASE(QUICK, a_coarser_q_mesh_takes_only_its_own_pairs)
{
    struct test_mesh mesh = new_mesh(small_grid(3), "g0=gygi,g0_alpha=0.4,mesh_z=3", "");
    draw_side(&mesh, PSA_LEFT, 6, 1, false);
    bool mask[36];
    for (int p = 0; p < 36; p++)
        mask[p] = p / 6 / 3 == p % 6 / 3;
    psa_pairs *pairs = describe_mesh(&mesh);
    REFUSED(psa_exchange(mesh.solver.plan, mesh.solver.green, pairs, NULL),
            "not on one mesh of 1 x 1 x 3");
    OK(psa_pairs_set_mesh_only(pairs, 1));
    expect_mesh(&mesh, pairs, mask);
}

CASE(QUICK, bands_may_lie_off_the_mesh)
{
    struct test_mesh mesh =
        new_mesh(small_grid(3), "g0=gygi,g0_alpha=0.4,mesh_z=3,pair_cutoff=4", "");
    draw_kpoint(&mesh, PSA_LEFT, (double[]){0.1, -0.27, 1.4}, 3, true);
    draw_side(&mesh, PSA_RIGHT, 3, 2, true);
    expect_mesh(&mesh, describe_mesh(&mesh), NULL);
    strcpy(mesh.interaction, "g0=wigner-seitz,mesh_z=3,pair_cutoff=4");
    OK(psa_green_update(mesh.solver.green, NULL, options("%s", mesh.interaction)));
    draw_kpoint(&mesh, PSA_LEFT, (double[]){0.5, 0, 0.5}, 2, false);
    expect_mesh(&mesh, describe_mesh(&mesh), NULL);
}

static void expect_waves_both_ways(struct grid grid, const char *settings, bool is_complex)
{
    struct test_mesh mesh = new_mesh(grid, "", settings);
    mesh.is_complex = is_complex;
    const struct test_kpoint *at = draw_kpoint(&mesh, PSA_LEFT, origin, 3, true);
    const int64_t points = mesh.solver.points, width = 1 + is_complex;
    const double root = sqrt(mesh.solver.volume_element * (double)points);
    double *expected = zeros(3 * width * points);
    for (int64_t i = 0; i < 3; i++) {
        const double complex *values = grid_of(&mesh, at, i, 0);
        for (int64_t p = 0; p < points; p++)
            memcpy(expected + width * (i * points + p), values + p, 8 * (size_t)width);
    }
    at->values[1] += 0.3 * !is_complex; /* a real orbital's mean has no imaginary part to keep */
    const psa_address waves = on_device(at->values, 3 * at->size),
                      grids = device_array(3 * width * points);
    at->values[1] *= is_complex ? 1 : -1;
    OK(psa_waves_to_grids(mesh.solver.plan, at->waves, at->miller, is_complex, 3, 1 / root, waves,
                          0, grids));
    CLOSE(from_device(grids, 3 * width * points), expected, 3 * width * points, ROUNDING);
    OK(psa_waves_from_grids(mesh.solver.plan, at->waves, at->miller, is_complex, 3, -2 * root,
                            grids, waves, at->waves));
    double *got = from_device(waves, 3 * at->size);
    for (int64_t i = 0; i < 3 * at->size; i++)
        got[i] = -got[i];
    CLOSE(got, at->values, 3 * at->size, ROUNDING);
}

CASE(TINY, waves_to_grids_and_back)
{
    const struct {
        struct grid grid;
        const char *settings;
    } rows[] = {{small_grid(3), ""},
                {PERIODIC(11, 1, 12), ""},
                {PERIODIC(1, 9, 2), ""},
                {PERIODIC(38, 5, 6), ""},
                {PERIODIC(5, 7, 18), "largest_prime=3"},
                {PERIODIC(2, 1031, 1), ""},
                {SURFACE(6, 5, 4), ""},
                {small_grid(3), "precision=mixed"},
                {small_grid(3), "precision=mixed,workspace_limit=1M"}};
    for (int k = 0; k < 2 * (backend_is("opencl") ? 1 : (int)(sizeof rows / sizeof *rows)); k++) {
        note("row %d, %s", k / 2, k % 2 ? "complex" : "real");
        expect_waves_both_ways(rows[k / 2].grid, rows[k / 2].settings, k % 2);
    }
}

struct supply {
    const struct test_mesh *mesh;
    double *multipliers[5]; /* for shifts along z of -2/3 to 2/3 */
    int calls, allowed;
};

static int64_t supply(const double *shift, double *values, void *data)
{
    struct supply *s = data;
    memcpy(values, s->multipliers[2 + lround(3 * shift[2])], 8 * (size_t)s->mesh->solver.points);
    return ++s->calls > s->allowed;
}

CASE(QUICK, the_host_supplies_its_kernel_for_each_shift)
{
    struct test_mesh mesh = new_mesh(small_grid(3), "screening=0.4", "");
    struct solver *s = &mesh.solver;
    struct supply given = {&mesh, .allowed = 3};
    for (int k = 0; k < 5; k++) {
        OK(psa_green_update(s->green, NULL, options("shift_z=%a", (k - 2) / 3.0)));
        given.multipliers[k] = multiplier_of_point_charge(s);
    }
    draw_side(&mesh, PSA_LEFT, 3, 2, true);
    psa_pairs *pairs = describe_mesh(&mesh);
    REFUSED(psa_exchange(s->plan, s->green, pairs, NULL), "shift");
    REFUSED(psa_green_set_supplier(s->green, supply, &given), "from_spectrum");
    double *flat = zeros(s->points);
    OK(psa_green_create_from_spectrum(s->plan, flat, s->points, s->volume_element, &s->green));
    REFUSED(psa_exchange(s->plan, s->green, pairs, NULL), "no supplier");
    OK(psa_green_set_supplier(s->green, supply, &given));
    expect_mesh(&mesh, pairs, NULL);
    FAILS(psa_exchange(s->plan, s->green, pairs, NULL), PSA_ERROR_CANCELLED, "supplier");
}

struct watch {
    int64_t calls, done, total, stop_at;
};

static int64_t watch(int64_t done, int64_t total, void *data)
{
    struct watch *w = data;
    w->total = done >= w->done && done <= total && w->total >= 0 ? total : -1;
    w->done = done;
    return ++w->calls == w->stop_at;
}

CASE(QUICK, k_mesh_reports_progress_and_can_be_stopped)
{
    struct test_mesh mesh = new_mesh(small_grid(3), "", "batch=2"); /* one sweep would take all */
    draw_side(&mesh, PSA_LEFT, 5, 3, true);
    psa_pairs *pairs = describe_mesh(&mesh);
    struct watch seen = {0};
    OK(psa_pairs_set_progress(pairs, watch, &seen));
    expect_mesh(&mesh, pairs, NULL);
    EXPECT(seen.calls > 3 && seen.done == 120 && seen.total == 120);
    seen = (struct watch){.stop_at = 2};
    FAILS(psa_exchange(mesh.solver.plan, mesh.solver.green, pairs, NULL), PSA_ERROR_CANCELLED,
          "stopped");
}

/* Coefficients keep their norm, so a strain changes the cell and nothing else. These fill the zone,
 * so Wigner-Seitz needs a grid that resolves its split. */
static void check_mesh_stress(struct grid grid, const char *interaction)
{
    struct test_mesh mesh = new_mesh(grid, interaction, "");
    note("%s", interaction);
    draw_side(&mesh, PSA_LEFT, 4, 1, true);
    mesh.at[0][0].occupations[0] = 1;
    psa_pairs *pairs = describe_mesh(&mesh);
    double stress[9], expected[9] = {0}, energy[4], cell[9];
    OK(psa_exchange_stress(mesh.solver.plan, mesh.solver.green, pairs, stress));
    expect_mesh_gradients(&mesh, 1);
    const double step = 2e-5, volume = mesh.solver.volume_element * (double)mesh.solver.points;
    for (int c = 0; c < 9; c++) {
        if (!grid.periodic[c / 3] || !grid.periodic[c % 3] || c / 3 > c % 3)
            continue;
        for (int k = 0; k < 2; k++) {
            memcpy(cell, mesh.cell, sizeof cell);
            for (int v = 0; v < 3; v++)
                cell[3 * v + c / 3] += (2 * k - 1) * step * mesh.cell[3 * v + c % 3];
            OK(psa_green_update(mesh.solver.green, cell, NULL));
            OK(psa_exchange(mesh.solver.plan, mesh.solver.green, pairs, energy + k));
        }
        expected[c] = expected[c % 3 * 3 + c / 3] = (energy[1] - energy[0]) / (2 * step * volume);
    }
    CLOSE(stress, expected, 9, strstr(interaction, "wigner") != NULL ? 5e-5 : 1e-7);
    tidy_up();
}

CASE(QUICK, stress_of_a_k_mesh)
{
    check_mesh_stress(small_grid(3),
                      "mesh_x=2,mesh_z=3,g0=gygi,g0_alpha=0.3,extrapolation=1,pair_cutoff=4");
    check_mesh_stress(small_grid(2), "beta=-0.5,omega=0.4,gamma=0.3,exponent=0.5");
    if (!backend_is("cpu") && !context_int("is_gpu"))
        return;
    check_mesh_stress(
        small_grid(3),
        "mesh_x=2,mesh_z=3,g0=gygi,g0_alpha=0.3,beta=-0.4,omega=0.3,gamma=1,exponent=0.2");
    check_mesh_stress(small_grid(3),
                      "mesh_x=2,mesh_z=3,g0=probe,beta=-0.4,omega=0.3,gamma=1,exponent=9");
    check_mesh_stress(
        small_grid(3),
        "mesh_x=2,mesh_z=3,g0=probe,screening=0.2,beta=1,omega=5,gamma=1,exponent=0.02");
    check_mesh_stress(PERIODIC(16, 30, 16),
                      "mesh_x=2,mesh_z=3,g0=wigner-seitz,beta=-0.5,omega=0.2,gamma=1,exponent=0.1");
    check_mesh_stress(SURFACE(20, 16, 16), "mesh_x=2,mesh_z=3,g0=wigner-seitz");
    check_mesh_stress(small_grid(2), "");
    check_mesh_stress(small_grid(1), "");
    check_mesh_stress(WIRE(16, 16, 16), "mesh_z=3,g0=wigner-seitz");
}

static int with_waves(const struct solver *s, int64_t is_complex, const double k[3], int64_t waves,
                      const int64_t *miller)
{
    psa_pairs *pairs = new_pairs();
    OK(psa_pairs_set_complex(pairs, is_complex));
    OK(psa_pairs_add_waves(pairs, PSA_LEFT, k, 1, waves, miller, 1, on_device(zeros(8), 8), 0, 0,
                           NULL));
    return psa_exchange(s->plan, s->green, pairs, NULL);
}

CASE(TINY, k_points_and_waves_that_are_refused)
{
    const struct solver s = coulomb_solver(small_grid(3), ""),
                        slab = coulomb_solver(small_grid(2), "");
    const int64_t twice[] = {1, 0, 2, 0, 0, 0, 1, 0, 2}, opposite[] = {1, 0, 2, -1, 0, -2};
    REFUSED(with_waves(&s, 1, origin, 3, twice), "k-point 0: wave 2, (1, 0, 2), repeats");
    REFUSED(with_waves(&s, 0, origin, 2, opposite), "only one of G and -G");
    REFUSED(with_waves(&s, 1, origin, 2, (int64_t[]){4, 0, 0, -4, 0, 0}), "repeats");
    REFUSED(with_waves(&s, 1, origin, 1, (int64_t[]){0, 3, 0}),
            "3 along y, which does not fit a grid of 5");
    REFUSED(with_waves(&s, 0, (double[]){0.5, 0, 0}, 1, twice), "must be complex");
    REFUSED(with_waves(&slab, 1, (double[]){0, 0.5, 0}, 1, twice), "that axis is free");
    REFUSED(psa_green_update(s.green, NULL, options("pair_cutoff=200")), "does not fit the grid");

    psa_pairs *pairs = new_pairs();
    const psa_address grids = on_device(zeros(4 * s.points), 4 * s.points);
    REFUSED(psa_pairs_add_kpoint(pairs, PSA_LEFT, (double[]){0, NAN, 0}, 1, 1, grids, 0, 0, NULL),
            "k[1]");
    REFUSED(psa_pairs_add_kpoint(pairs, PSA_LEFT, origin, -1, 1, grids, 0, 0, NULL), "weight");
    REFUSED(psa_pairs_add_kpoint(pairs, PSA_LEFT, origin, 1, -1, grids, 0, 0, NULL), "count");
    REFUSED(psa_pairs_add_waves(pairs, PSA_LEFT, origin, 1, 1, NULL, 1, grids, 0, 0, NULL),
            "miller");
    OK(psa_pairs_add_kpoint(pairs, PSA_LEFT, origin, 1, 1, grids, grids + 8 * s.points, 0, NULL));
    OK(psa_pairs_add_kpoint(pairs, PSA_LEFT, origin, 1, 1, grids + 8 * s.points, 0, 0, NULL));
    REFUSED(psa_exchange(s.plan, s.green, pairs, NULL), "gradients overlap the left orbitals");
    REFUSED(psa_pairs_set_gradients(pairs, PSA_LEFT, grids, 0), "has k-points");
    OK(psa_pairs_set_orbitals(pairs, PSA_LEFT, 1, grids, 0, NULL));
    REFUSED(psa_pairs_add_kpoint(pairs, PSA_LEFT, origin, 1, 1, grids, 0, 0, NULL),
            "plain orbitals");
    OK(psa_pairs_set_spinors(pairs, 1));
    REFUSED(psa_exchange(s.plan, s.green, pairs, NULL), "must be complex");
    REFUSED(psa_waves_to_grids(s.plan, 1, twice, 1, 1, 1, grids, 0, grids), "overlap");
}
