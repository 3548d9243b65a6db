/* The tolerance on drawn molecules, wires, slabs, insulators and metals, with hard and soft
 * orbitals on coarse and fine grids. The truth is the exact loop, which other cases check against
 * direct sums. */
#include "verdicts.h"

enum kind {
    MOLECULE,
    WIRE_KIND,
    SLAB,
    LIQUID,
    GAMMA_WAVES,
    INSULATOR,
    METAL,
    BLOCH_GRIDS,
    SYSTEM_KINDS
};

static void add_options(struct test_mesh *mesh, const char *more)
{
    const size_t used = strlen(mesh->interaction);
    snprintf(mesh->interaction + used, sizeof mesh->interaction - used, ",%s", more);
    OK(psa_green_update(mesh->solver.green, NULL, options("%s", mesh->interaction)));
}

/* A few lobes near the middle of the free axes, which are `width` points wide or more. */
static void put_lobes(const struct grid *grid, double width, int64_t doubles, double *orbital)
{
    const int64_t *n = grid->n;
    for (int lobe = 0; lobe < 3; lobe++) {
        const double own = width * (1.25 + 0.25 * random_real()),
                     height[2] = {random_real(), random_real()};
        double *factors[3];
        for (int a = 0; a < 3; a++) {
            const double centre =
                (double)n[a] * (0.5 + (grid->periodic[a] ? 0.5 : 0.1) * random_real());
            factors[a] = zeros(n[a]);
            for (int64_t i = 0; i < n[a]; i++)
                for (int64_t image = -grid->periodic[a]; image <= grid->periodic[a]; image++)
                    factors[a][i] +=
                        exp(-0.5 * pow(((double)(i + image * n[a]) - centre) / own, 2));
        }
        for (int64_t i = 0; i < doubles * n[0] * n[1] * n[2]; i++)
            orbital[i] += height[i % doubles] * factors[0][i / doubles % n[0]] *
                          factors[1][i / doubles / n[0] % n[1]] *
                          factors[2][i / doubles / n[0] / n[1]];
    }
}

/* Coefficients on a sphere whose products just fit the grid. They fall by exp(-decay) to its edge.
 */
static void put_waves(const struct test_mesh *mesh, struct test_kpoint *at, double decay)
{
    const int64_t rows = at->count << mesh->has_spinors;
    const double *radii = list_sphere(mesh, at);
    at->values = random_array(rows * at->size);
    for (int64_t i = 0; i < rows * at->size; i++)
        at->values[i] *=
            !mesh->is_complex && i % at->size == 1 ? 0 : exp(-decay * radii[i % at->size / 2]);
}

static void draw_side(struct test_mesh *mesh, int side, enum kind kind, double softness)
{
    const bool has_waves = kind >= GAMMA_WAVES && kind <= METAL;
    for (int p = 0; p < (kind == BLOCH_GRIDS ? 2 : kind >= INSULATOR ? 4 : 1); p++) {
        struct test_kpoint *at =
            draw_kpoint(mesh, side, (const double[]){0.5 * (p / 2), 0, 0.5 * (p % 2)},
                        (kind >= INSULATOR ? 4 : 8) + random_below(3), has_waves);
        at->weight = mesh->is_plain ? 1 : 0.2;
        for (int64_t i = 0; i < at->count; i++)
            at->occupations[i] =
                kind == METAL ? 1.03 / (1 + exp(2 * ((double)i - 2 + random_real()))) - 0.02 : 1;
        if (has_waves)
            put_waves(mesh, at, 2 + 7 * softness);
        else
            at->values = zeros((at->count << mesh->has_spinors) * at->size);
        for (int64_t i = 0;
             mesh->atoms != NULL && i < (at->count << mesh->has_spinors) * mesh->atoms->projectors;
             i++)
            at->projections[i] *= 0.1;
        for (int64_t row = 0; !has_waves && row < at->count << mesh->has_spinors; row++)
            put_lobes(&mesh->solver.grid, 0.8 + 2 * softness, 1 + mesh->is_complex,
                      at->values + row * at->size);
    }
}

/* A device that compiles its kernels gets few lengths. */
static struct test_mesh draw_system(enum kind kind, double softness)
{
    static const char *const interactions[] = {"", ",beta=-1,omega=0.6",
                                               ",alpha=0.2,beta=0.5,omega=1"};
    const int64_t spread = backend_is("cpu") ? 9 : 1, side = kind <= SLAB          ? 36
                                                             : kind == BLOCH_GRIDS ? 20
                                                                                   : 18;
    struct grid grid = {
        {side - random_below(spread), side + random_below(spread), side + random_below(spread)},
        {kind >= SLAB, kind > SLAB, kind > MOLECULE}};
    char interaction[128];
    snprintf(interaction, sizeof interaction, "%s%s",
             kind >= INSULATOR ? "mesh_x=2,mesh_z=2,g0=ewald" : "mesh_x=1",
             interactions[random_below(3)]);
    struct test_mesh mesh = new_mesh(grid, interaction, "");
    mesh.is_plain = kind <= LIQUID;
    mesh.is_complex = kind >= INSULATOR || random_below(4) == 0;
    mesh.has_spinors = mesh.is_complex && random_below(3) == 0;
    mesh.gap = random_below(2);
    if (kind >= GAMMA_WAVES && kind <= METAL && backend_is("cpu") && random_below(3) == 0) {
        add_options(&mesh, "pair_cutoff=20,centred_cutoff=1");
        draw_mesh_atoms(&mesh, 2, 1);
    }
    for (int s = 0, sets = 1 + (random_below(3) == 0); s < sets; s++)
        draw_side(&mesh, s, kind, softness);
    return mesh;
}

static struct verdict check_system(enum kind kind, double softness, double tolerance, int64_t count)
{
    struct test_mesh mesh = draw_system(kind, softness);
    const bool has_stress = kind >= LIQUID && random_below(3) == 0;
    double stress[9];
    const double energy = solve_exactly(&mesh, has_stress ? stress : NULL);
    mesh.wants_energy_alone = random_below(6) == 0;
    struct test_ranks *ranks =
        share_evenly(&mesh, count, random_below(2) ? "poison=0" : "", tolerance);
    on_all_ranks(ranks, call_exchange);
    const struct verdict v = judge(ranks, energy, 1);
    EXPECT(v.error <= tolerance && v.energy_error <= tolerance && v.estimate <= tolerance);
    if (has_stress) {
        on_all_ranks(ranks, call_stress);
        expect_success(ranks);
        CLOSE(ranks->rank->stress, stress, 9, 3 * tolerance);
    }
    tidy_up();
    return v;
}

static void sweep(int first, int count)
{
    double shares = 0, done = 0;
    if (!backend_is("cpu"))
        skip("each new length is a compilation");
    for (int k = first; k < first + count; k++) {
        if (count > 100 && !is_my_share(k))
            continue;
        srand48((long)k * k * 7919);
        const double softness = drand48(), tolerance = pow(10, -2 - 5.5 * pow(drand48(), 3));
        shares +=
            check_system((enum kind)(k % SYSTEM_KINDS), softness, tolerance, k % 3 == 0 ? 3 : 1)
                .share;
        done++;
    }
    EXPECT(shares < 0.75 * done);
}

CASE(QUICK, tolerance_with_drawn_systems_of_every_kind)
{
    sweep(0, 3 * SYSTEM_KINDS);
}

CASE(LONG, every_one_of_a_thousand_drawn_systems_keeps_its_tolerance)
{
    sweep(100, 1000);
}

CASE(QUICK, tolerance_pads_short_where_every_point_is_needed)
{
    need_tiles();
    for (int kind = MOLECULE; kind <= (backend_is("opencl") ? MOLECULE : SLAB); kind++) {
        const struct verdict v = check_system((enum kind)kind, 0, 1e-4, 1);
        EXPECT(strstr(v.choice, "short padding") != NULL && strstr(v.choice, "a grid of") == NULL &&
               v.share < 0.95);
    }
}

/* Returns the padded length along x. The lobes are `apart` points from the middle along it. */
static int check_two_groups(int apart, double tolerance)
{
    struct test_mesh mesh = new_mesh(FREE(48, 24, 20), "", "");
    mesh.is_plain = true;
    mesh.is_complex = false;
    struct test_kpoint *at = draw_kpoint(&mesh, PSA_LEFT, (const double[3]){0}, 10, false);
    at->values = zeros(at->count * at->size);
    for (int64_t i = 0; i < 2 * at->count; i++) {
        double *lobes = zeros(at->size);
        put_lobes(&mesh.solver.grid, 0.8, 1, lobes);
        for (int64_t p = apart; p < at->size - apart; p++)
            at->values[i / 2 * at->size + p + (i % 2 == 0 ? apart : -apart)] += lobes[p];
    }
    const double energy = solve_exactly(&mesh, NULL);
    struct test_ranks *ranks = share_evenly(&mesh, 1, "profile=1", tolerance);
    on_all_ranks(ranks, call_exchange);
    const struct verdict v = judge(ranks, energy, 1);
    const char *lengths = strstr(v.choice, "short padding, to ");
    EXPECT(v.error < tolerance && v.energy_error < tolerance && lengths != NULL);
    EXPECT(calls_of(ranks->rank->context, "exchange") == 3); /* the forecasts leave one trial */
    return (int)strtol(lengths + strlen("short padding, to "), NULL, 10);
}

CASE(QUICK, tolerance_pads_x_by_the_reach_of_the_orbitals)
{
    need_tiles();
    EXPECT(check_two_groups(0, 1e-5) == 48);
    if (backend_is("opencl"))
        return;
    const int length = check_two_groups(12, 1e-5);
    EXPECT(length > 2 * 24 && length < 96);
    EXPECT(check_two_groups(12, 1e-10) > 2 * 24);
}

/* Most orbitals are in the middle. The rest are sums and differences of a few lobes near the walls,
 * which can cancel in a probe. Beside soft orbitals they are all that needs a fine grid. Returns
 * the error over the tolerance. */
static double check_far_lobes(bool is_soft)
{
    enum { LOBES = 3 };
    struct test_mesh mesh = new_mesh(is_soft ? PERIODIC(40, 24, 20) : FREE(40, 24, 20), "", "");
    mesh.is_plain = true;
    mesh.is_complex = false;
    struct test_kpoint *at =
        draw_kpoint(&mesh, PSA_LEFT, (const double[3]){0}, 8 + random_below(9), false);
    at->values = zeros(at->count * at->size);
    double *far = zeros(LOBES * at->size), height = pow(10, -2 * drand48());
    for (int64_t p = 0; p < LOBES * at->size; p++) {
        const double x = (double)(p % 40) - (double[]){4, 35, 31}[p / at->size],
                     y = (double)(p / 40 % 24) - 12, z = (double)(p / 960 % 20) - 10;
        far[p] = height * exp(-0.4 * (x * x + y * y + z * z));
    }
    for (int64_t i = 0; i < at->count; i++) {
        at->occupations[i] = random_below(4) > 0 ? 1 : 0.5 * (double)random_below(2);
        put_lobes(&mesh.solver.grid, is_soft ? 2.2 : 0.8, 1, at->values + i * at->size);
    }
    for (int64_t k = 2 + random_below(3); k > 0; k--) {
        double *orbital = at->values + random_below(at->count) * at->size;
        memset(orbital, 0, (size_t)(random_below(2) * at->size) * sizeof *orbital);
        for (int lobe = 0; lobe < LOBES; lobe++) {
            const double sign = (double)(lobe == 0 ? 1 : random_below(3) - 1);
            for (int64_t p = 0; p < at->size; p++)
                orbital[p] += sign * far[lobe * at->size + p];
        }
    }
    const double energy = solve_exactly(&mesh, NULL), tolerance = pow(10, -3 - 3 * drand48());
    struct test_ranks *ranks = share_evenly(&mesh, 1, "poison=0", tolerance);
    on_all_ranks(ranks, call_exchange);
    return judge(ranks, energy, 1).error / tolerance;
}

static void sweep_far_lobes(int first, int count)
{
    if (!backend_is("cpu"))
        skip("each new length is a compilation");
    for (int k = first; k < first + count; k++) {
        if (count > 100 && !is_my_share(k))
            continue;
        srand48((long)k * k * 7919 + 1);
        EXPECT(check_far_lobes(k % 4 == 2) <= 1);
        tidy_up();
    }
}

/* The probes alone would take too little padding for the first and the last of these draws. */
CASE(QUICK, tolerance_pads_for_far_lobes_that_cancel)
{
    sweep_far_lobes(137, 2);
    sweep_far_lobes(203, 1);
}

CASE(LONG, every_one_of_a_thousand_systems_with_far_lobes_keeps_its_tolerance)
{
    sweep_far_lobes(0, 1000);
}

/* Enough orbitals to pay for a contact, of which a few may be sharper or heavier than the rest. The
 * call is made twice, so that the kept choice is checked too. */
static bool check_contact(enum kind kind, double tolerance, int64_t count)
{
    const int64_t spread = backend_is("cpu") ? 16 : 1;
    struct test_mesh mesh = new_mesh((struct grid){{64 + 2 * (random_below(spread) - spread / 2),
                                                    20 + random_below(spread) / 2, 18},
                                                   {kind == SLAB, 0, kind > MOLECULE}},
                                     random_below(2) ? "" : "beta=-1,omega=0.6", "");
    mesh.is_plain = true;
    mesh.is_complex = random_below(4) == 0;
    mesh.has_spinors = mesh.is_complex && random_below(3) == 0;
    for (int side = 0, sets = 1 + (random_below(4) == 0); side < sets; side++) {
        struct test_kpoint *at =
            draw_kpoint(&mesh, side, (const double[3]){0}, count > 1 ? 32 : 22, false);
        const double width = 0.9 + 0.5 * drand48(), sharp_share = random_below(2) ? 0.1 : 0;
        at->values = zeros((at->count << mesh.has_spinors) * at->size);
        for (int64_t row = 0; row < at->count << mesh.has_spinors; row++) {
            at->occupations[row >> mesh.has_spinors] = random_below(8) > 0 ? 1 : 10 * drand48();
            put_lobes(&mesh.solver.grid, drand48() < sharp_share ? 0.6 : width, 1 + mesh.is_complex,
                      at->values + row * at->size);
        }
    }
    const double energy = solve_exactly(&mesh, NULL);
    mesh.wants_energy_alone = random_below(6) == 0;
    struct test_ranks *ranks = share_evenly(&mesh, count, "poison=0", tolerance);
    struct verdict v;
    for (int calls = 1; calls <= 2; calls++) {
        on_all_ranks(ranks, call_exchange);
        v = judge(ranks, energy, calls);
        EXPECT(v.error <= tolerance && v.energy_error <= tolerance && v.estimate <= tolerance);
    }
    tidy_up();
    return strstr(v.choice, "a contact along y and z") != NULL;
}

static void sweep_contacts(int first, int count)
{
    int contacts = 0, done = 0;
    need_tiles();
    for (int k = first; k < first + count; k++) {
        if (count > 100 && !is_my_share(k))
            continue;
        srand48((long)k * k * 7919 + 2);
        const double tolerance = pow(10, -2.5 - 3 * pow(drand48(), 2));
        contacts += check_contact((enum kind)(k % 3), tolerance, k % 4 == 3 ? 2 : 1);
        done++;
    }
    note("%d of %d have a contact", contacts, done);
    EXPECT(2 * contacts >= done);
}

CASE(QUICK, tolerance_takes_the_highest_kx_as_a_contact)
{
    sweep_contacts(2, backend_is("opencl") ? 1 : 6);
}

CASE(LONG, every_one_of_a_thousand_systems_with_a_contact_keeps_its_tolerance)
{
    if (!backend_is("cpu"))
        skip("each new length is a compilation");
    sweep_contacts(10, 1000);
}

CASE(QUICK, tolerance_gives_a_metal_a_smaller_grid)
{
    need_tiles();
    const struct verdict v = check_system(METAL, 1, 1e-3, 1);
    EXPECT(strstr(v.choice, "precision; a") != NULL && v.share < 0.25);
}

/* The orbitals and gradients on the smaller grid take a third of the device, and are not streamed.
 */
CASE(QUICK, tolerance_keeps_the_smaller_grids_on_a_device_that_has_room)
{
    if (!backend_is("cpu"))
        skip("the room is found by the same code on every backend");
    struct test_mesh mesh = new_mesh(PERIODIC(24, 24, 24), "g0=ewald", "exact_below=0");
    mesh.is_on_host = true;
    put_waves(&mesh, draw_kpoint(&mesh, PSA_LEFT, (const double[3]){0}, 200, true), 9);
    psa_pairs *pairs = describe_mesh(&mesh);
    double share = 0;
    int64_t copy = 0;
    OK(psa_pairs_set_tolerance(pairs, 1e-2));
    for (int is_small = 0; is_small < 2; is_small++) {
        struct solver s = mesh.solver;
        psa_context *own = context_with_share(is_small ? 3 * copy : INT64_C(1) << 30);
        OK(psa_plan_create(own, s.grid.n, s.grid.periodic, NULL, &s.plan));
        OK(psa_green_create(s.plan, spacing, NULL, &s.green));
        OK(psa_exchange(s.plan, s.green, pairs, NULL));
        OK(psa_pairs_get_report(pairs, &(double){0}, &share, (char[8]){0}, 8));
        copy = llround(share * (double)s.points) * 2 * 200 * 16;
        note("the share is %g, the copy %g and the peak %g", share, (double)copy,
             (double)peak_bytes(own, "psa:stream"));
        EXPECT(share < 0.25 && peak_bytes(own, "psa:stream") >= copy);
    }
}

/* The spectrum is the library's own Coulomb function, but the library is not told so. */
CASE(QUICK, tolerance_with_a_hosts_own_function)
{
    need_tiles();
    if (!backend_is("cpu"))
        skip("each new length is a compilation");
    struct test_mesh mesh = new_mesh(FREE(32, 32, 32), "", "");
    mesh.is_plain = true;
    mesh.is_complex = false;
    draw_side(&mesh, PSA_LEFT, MOLECULE, 0);
    const double *multiplier = multiplier_of_point_charge(&mesh.solver),
                 energy = solve_exactly(&mesh, NULL);
    const int64_t *padded = mesh.solver.padded, width = padded[0] / 2 + 1,
                  count = width * padded[1] * padded[2];
    double *half = zeros(count);
    for (int64_t i = 0; i < count; i++)
        half[i] = multiplier[i / width * padded[0] + i % width];
    struct test_ranks *ranks = share_evenly(&mesh, 1, "", 1e-4);
    struct solver *s = &ranks->rank->mesh.solver;
    OK(psa_green_create_from_array(s->plan, half, count, s->volume_element, &s->green));
    on_all_ranks(ranks, call_exchange);
    const struct verdict v = judge(ranks, energy, 1);
    EXPECT(v.error < 1e-4 && strstr(v.choice, "short padding") != NULL);
}

CASE(QUICK, tolerance_with_many_atoms_puts_their_charges_on_boxes)
{
    need_tiles();
    for (int round = 0; round < (backend_is("opencl") ? 1 : 2); round++) {
        const double tolerance = round == 0 ? 1e-2 : 6e-3;
        struct test_mesh mesh = new_mesh(PERIODIC(30, 30, 30), "mesh_x=2,g0=ewald", "");
        memcpy(mesh.cell, (const double[]){13, 0, 0, 1, 13, 0, 0, -2, 13}, sizeof mesh.cell);
        OK(psa_green_update(mesh.solver.green, mesh.cell, NULL));
        add_options(&mesh, round == 0 ? "pair_cutoff=24" : "pair_cutoff=24,centred_cutoff=1");
        mesh.is_complex = round == 1;
        draw_mesh_atoms(&mesh, 2, 3);
        while (mesh.atoms->count < MOST_MODEL_ATOMS)
            add_atom(mesh.atoms, 0, random_array(3));
        for (int k = 0; k <= round; k++)
            put_waves(
                &mesh,
                draw_kpoint(&mesh, PSA_LEFT, (const double[]){0.5 * k, 0, 0}, 7 - 3 * round, true),
                0);
        const double energy = solve_exactly(&mesh, NULL);
        struct test_ranks *ranks = share_evenly(&mesh, 1 + round, "", tolerance);
        on_all_ranks(ranks, call_exchange);
        const struct verdict v = judge(ranks, energy, 1);
        EXPECT(v.error < tolerance && v.energy_error < tolerance &&
               strstr(v.choice, "of their atoms") != NULL);
        tidy_up();
    }
}

/* As in an SCF: a rough start, smooth orbitals twice, and rough ones again. */
CASE(QUICK, tolerance_for_a_kept_choice_checks_it)
{
    if (!backend_is("cpu"))
        skip("each new length is a compilation");
    struct test_mesh mesh = new_mesh(PERIODIC(20, 20, 20), "mesh_x=2,mesh_z=2,g0=ewald", "");
    struct test_ranks *ranks = NULL;
    int64_t trials[4];
    for (int step = 0; step < 4; step++) {
        const bool is_smooth = step == 1 || step == 2;
        if (step != 2) {
            mesh.count[PSA_LEFT] = 0;
            draw_side(&mesh, PSA_LEFT, INSULATOR, is_smooth ? 1 : -2.0 / 7);
        }
        const double energy = solve_exactly(&mesh, NULL);
        ranks = ranks != NULL ? ranks : share_evenly(&mesh, 1, "profile=1", 1e-3);
        ranks->rank->mesh.count[PSA_LEFT] = 0;
        share_mesh(ranks, &mesh, (int64_t *[]){(int64_t *)zeros(64), NULL});
        trials[step] = -calls_of(ranks->rank->context, "exchange");
        on_all_ranks(ranks, call_exchange);
        trials[step] += calls_of(ranks->rank->context, "exchange");
        const struct verdict v = judge(ranks, energy, 1);
        EXPECT(v.error < 1e-3 && (v.share < 0.2) == is_smooth);
    }
    EXPECT(trials[2] == 3 && trials[3] > 3); /* the exact probes, the check and the loop */
}

/* BigDFT releases its plan between exchanges. Here only the first rank does. */
CASE(QUICK, tolerance_for_a_released_plan_checks_its_choice_and_makes_no_search)
{
    need_tiles();
    struct test_mesh mesh = new_mesh(FREE(64, 20, 18), "", "");
    mesh.is_plain = true;
    mesh.is_complex = false;
    struct test_kpoint *at = draw_kpoint(&mesh, PSA_LEFT, (const double[3]){0}, 32, false);
    at->values = zeros(at->count * at->size);
    for (int64_t i = 0; i < at->count; i++)
        put_lobes(&mesh.solver.grid, 1, 1, at->values + i * at->size);
    const double energy = solve_exactly(&mesh, NULL);
    for (int64_t count = 1; count <= (backend_is("cpu") ? 2 : 1); count++) {
        struct test_ranks *ranks = share_evenly(&mesh, count, "profile=1", 1e-3);
        psa_context *own = ranks->rank->context;
        struct verdict v[3];
        int64_t loops[3];
        for (int call = 0; call < 3; call++) {
            if (call == 2) {
                OK(psa_plan_release(ranks->rank->mesh.solver.plan));
                EXPECT(live_bytes(own, "psa:workspace") == 0);
            }
            loops[call] = -calls_of(own, "exchange");
            on_all_ranks(ranks, call_exchange);
            loops[call] += calls_of(own, "exchange");
            v[call] = judge(ranks, energy, call + 1);
            EXPECT(v[call].error <= 1e-3 && strcmp(v[call].choice, v->choice) == 0);
        }
        EXPECT(strstr(v->choice, "a contact") != NULL && loops[0] > loops[1]);
        EXPECT(loops[2] == loops[1] && v[2].estimate == v[1].estimate);
    }
}

CASE(QUICK, tolerance_for_rough_orbitals_searches_ever_less_often)
{
    if (!backend_is("cpu"))
        skip("each new length is a compilation");
    struct test_mesh mesh = new_mesh(PERIODIC(20, 20, 20), "mesh_x=2,mesh_z=2,g0=ewald", "");
    draw_side(&mesh, PSA_LEFT, INSULATOR, -2.0 / 7);
    const double energy = solve_exactly(&mesh, NULL);
    struct test_ranks *ranks = share_evenly(&mesh, 1, "profile=1", 1e-5);
    on_all_ranks(ranks, call_exchange);
    EXPECT(strstr(judge(ranks, energy, 1).choice, "need every point") != NULL);
    for (int step = 2; step <= 7; step++) {
        const int64_t before = calls_of(ranks->rank->context, "exchange");
        on_all_ranks(ranks, call_exchange);
        EXPECT((calls_of(ranks->rank->context, "exchange") > before + 1) ==
               (step == 2 || step == 4));
    }
    EXPECT(strstr(judge(ranks, energy, 7).choice, "need every point") != NULL);
}
