/* Compensation charges, against the plain sums of meshes.c and finite differences. Other files draw
 * them with ranks, lists, symmetry and tolerances. */
#include "meshes.h"

#define MESH "mesh_x=2,mesh_z=3,g0=ewald"

static struct test_mesh draw_system(const char *interaction, const char *settings, bool is_complex,
                                    int sets, int degree)
{
    struct test_mesh mesh = new_mesh(PERIODIC(9, 9, 9), interaction, settings);
    mesh.is_complex = is_complex;
    mesh.has_spinors = is_complex && random_below(3) == 0;
    mesh.is_on_host = random_below(2);
    draw_mesh_atoms(&mesh, 3, degree);
    for (int k = 0; k < (is_complex ? 2 : 1) * sets; k++)
        draw_kpoint(&mesh, k % sets,
                    (const double[]){is_complex * 0.5 * k, 0, is_complex * (k - 1) / 3.0},
                    is_complex ? 2 + random_below(2) : 9, true);
    return mesh;
}

static double run(const struct test_mesh *mesh, psa_pairs *pairs)
{
    double energy = 0;
    OK(psa_exchange(mesh->solver.plan, mesh->solver.green, pairs, &energy));
    return energy;
}

static void expect_reference(struct test_mesh *mesh)
{
    const double energy = reference_mesh(mesh, NULL);
    NEAR(run(mesh, describe_mesh(mesh)), energy, 1e-10);
    expect_mesh_gradients(mesh, 1);
    mesh->wants_energy_alone = true;
    NEAR(run(mesh, describe_mesh(mesh)), energy, 1e-10);
    mesh->wants_energy_alone = false;
}

static int rounds(int on_cpu, int elsewhere)
{
    return backend_is("cpu") || context_int("is_gpu") ? on_cpu : elsewhere;
}

CASE(QUICK, charges_of_every_degree_within_either_sphere)
{
    static const char *const interactions[] = {MESH ",pair_cutoff=8,centred_cutoff=1",
                                               MESH ",pair_cutoff=8,beta=-1,omega=0.5", MESH};
    for (int round = 0; round < rounds(6, 2); round++) {
        note("round %d", round);
        struct test_mesh mesh =
            draw_system(interactions[round % 3], "", round % 2 == 0, 1 + round / 3, 3 - round % 3);
        expect_reference(&mesh);
        tidy_up();
    }
}

/* The multiplier of the reference is read off the library, so here it is checked by itself. */
CASE(QUICK, charges_centred_sphere_bounds_the_shifted_wave)
{
    struct solver s = plan_only(PERIODIC(9, 9, 9), "");
    const double cell[9] = {4, 0, 0, 0, 4, 0, 0, 0, 4}, shift[3] = {0.4, -1.25, 0};
    OK(psa_green_create_cell(s.plan, cell,
                             options("pair_cutoff=14,centred_cutoff=1,shift_x=0.4,shift_y=-1.25"),
                             &s.green));
    const double *got = multiplier_of_point_charge(&s);
    double *expected = zeros(s.points);
    for (int64_t p = 0; p < s.points; p++) {
        double square = 0;
        for (int64_t a = 0, rest = p; a < 3; a++, rest /= 9)
            square += pow(remainder((double)(rest % 9) + shift[a], 9) * M_PI / 2, 2);
        expected[p] = square <= 28 ? 4 * M_PI / square : 0;
    }
    CLOSE(got, expected, s.points, ROUNDING);
    REFUSED(psa_green_update(s.green, NULL, options("pair_cutoff=26")), "does not fit");
    REFUSED(psa_green_update(s.green, NULL, options("pair_cutoff=0")), "needs a pair_cutoff");
}

CASE(QUICK, charges_keep_to_a_limit_and_need_no_blas)
{
    for (int round = 0; round < rounds(2, 1); round++) {
        psa_context *own = new_context(round == 0 ? "" : "blas=libabsent.so");
        use_context(own);
        struct test_mesh mesh =
            draw_system(MESH ",pair_cutoff=8", "workspace_limit=330K", round == 0, 1, 1);
        expect_reference(&mesh);
        int64_t live = 0, peak = 0;
        OK(psa_memory_usage(own, "psa:workspace", &live, &peak));
        EXPECT(peak <= 330 << 10 && peak > 0);
        use_context(NULL);
        tidy_up();
    }
}

static double strained_energy(const struct test_mesh *mesh, psa_pairs *pairs, int a, int b,
                              double size)
{
    double *cell = copy_of(mesh->cell, 9);
    for (int row = 0; row < 9; row += 3) {
        cell[row + a] += 0.5 * size * mesh->cell[row + b];
        cell[row + b] += 0.5 * size * mesh->cell[row + a];
    }
    OK(psa_green_update(mesh->solver.green, cell, NULL));
    return run(mesh, pairs);
}

CASE(QUICK, charges_forces_and_stress_are_the_energys_slopes)
{
    const double step = 1e-6;
    for (int round = 0; round < rounds(4, 1); round++) {
        note("round %d", round);
        struct test_mesh mesh =
            draw_system(round % 2 ? MESH ",pair_cutoff=8" : MESH ",pair_cutoff=8,centred_cutoff=1",
                        round == 3 ? "precision=mixed" : "", round != 1, 1 + (round == 2), 2);
        double forces[3][3], stress[9], along[3][3], slopes[3][3], by_strain[9];
        psa_pairs *pairs = describe_mesh(&mesh);
        OK(psa_pairs_set_forces(pairs, 1) | psa_pairs_set_stress(pairs, 1));
        run(&mesh, pairs);
        OK(psa_pairs_get_forces(pairs, 3, *forces) | psa_pairs_get_stress(pairs, stress));
        mesh.wants_energy_alone = true;
        mesh.solver.plan = plan_only(mesh.solver.grid, "precision=double").plan;
        OK(psa_green_create_cell(mesh.solver.plan, mesh.cell, options("%s", mesh.interaction),
                                 &mesh.solver.green));
        pairs = describe_mesh(&mesh);
        for (int k = 0; k < 9; k++) {
            along[k / 3][k % 3] = -dot(forces[k / 3], mesh.cell + k % 3 * 3, 3);
            slopes[k / 3][k % 3] = 0;
            for (int sign = -1; sign <= 1; sign += 2) {
                struct model_atoms moved = *mesh.atoms;
                moved.positions[k / 3][k % 3] += sign * step;
                OK(psa_pairs_set_atoms(pairs, 3, moved.species, *moved.positions, NULL));
                slopes[k / 3][k % 3] += sign * run(&mesh, pairs) / (2 * step);
            }
        }
        CLOSE(*along, *slopes, 9, 1e-6);
        describe_atoms(pairs, mesh.atoms, NULL);
        for (int k = 0; k < 9; k++)
            by_strain[k] = (strained_energy(&mesh, pairs, k / 3, k % 3, step) -
                            strained_energy(&mesh, pairs, k / 3, k % 3, -step)) /
                           (2 * step * mesh.solver.volume_element * (double)mesh.solver.points);
        CLOSE(stress, by_strain, 9, 1e-6);
        tidy_up();
    }
}

CASE(QUICK, charges_with_a_hosts_own_function_take_the_atoms_cell)
{
    struct test_mesh mesh = draw_system("pair_cutoff=8", "", false, 1, 1);
    struct solver *s = &mesh.solver;
    const double energy = reference_mesh(&mesh, NULL);
    double *values = zeros(s->green_count);
    psa_pairs *pairs = describe_mesh(&mesh);
    OK(psa_green_download(s->green, values, s->green_count));
    OK(psa_green_create_from_array(s->plan, values, s->green_count, s->volume_element, &s->green));
    REFUSED(psa_exchange(s->plan, s->green, pairs, NULL), "must give one");
    describe_atoms(pairs, mesh.atoms, mesh.cell);
    NEAR(run(&mesh, pairs), energy, 1e-10);
    expect_mesh_gradients(&mesh, 1);
}

CASE(QUICK, charges_that_do_not_fit_are_refused)
{
    struct test_mesh mesh = draw_system(MESH ",pair_cutoff=8", "", true, 1, 1);
    const struct model_species *m = &mesh.atoms->of[1];
    const struct solver *s = &mesh.solver;
    const struct test_kpoint *last = &mesh.at[PSA_LEFT][1];
    const double *positions = *mesh.atoms->positions;
    psa_pairs *pairs = describe_mesh(&mesh);
#define SET_SPECIES(degrees, length, moments) \
    psa_pairs_set_species(pairs, 1, 2, degrees, 1, m->shape_degrees, length, 0.002, m->tables, \
                          moments)
#define EXCHANGE psa_exchange(s->plan, s->green, pairs, NULL)
    REFUSED(SET_SPECIES(((int64_t[]){0, 4}), 100, m->moments), "shell_degrees[1] is 4");
    REFUSED(SET_SPECIES(m->shell_degrees, 3, m->moments), "length is 3");
    REFUSED(SET_SPECIES(m->shell_degrees, 100, ((double[]){1, 2, 3, 4})), "not symmetric");
    REFUSED(SET_SPECIES(m->shell_degrees, 100, ((double[]){1, 2, 2, NAN})), "moments[3] is");
    OK(SET_SPECIES(m->shell_degrees, 2010, m->moments)); /* past the sphere, but not with k - q */
    REFUSED(EXCHANGE, "tables end at the wave number 4.018");
    const double *untouched = gradients_at(&mesh, last, 1);
    EXPECT(dot(untouched, untouched, last->count * last->size) == 0);
    describe_atoms(pairs, mesh.atoms, NULL);

    OK(psa_pairs_set_atoms(pairs, 3, (int64_t[]){0, 5, 0}, positions, NULL));
    REFUSED(EXCHANGE, "atom 1 is of species 5");
    OK(psa_pairs_set_atoms(pairs, 2, mesh.atoms->species, positions, NULL));
    REFUSED(EXCHANGE, "have 9 projectors, but the left orbitals of k-point 0 have 16");
    OK(psa_pairs_set_atoms(pairs, 0, NULL, NULL, NULL));
    REFUSED(EXCHANGE, "pairs has no atoms");
    describe_atoms(pairs, mesh.atoms, (const double[]){4, 0, 0, 0, 4, 0, 0, 0, 4});
    REFUSED(EXCHANGE, "not the Green's function's");
    describe_atoms(pairs, mesh.atoms, NULL);
    OK(psa_pairs_set_localised(pairs, 1));
    FAILS(EXCHANGE, PSA_ERROR_UNSUPPORTED, "would not rotate their projections");
    OK(psa_pairs_set_localised(pairs, 0));
    REFUSED(psa_pairs_get_forces(pairs, 3, zeros(9)), "has no forces");
    OK(psa_pairs_set_projections(pairs, PSA_LEFT, 16, last->gradients, last->projection_gradients));
    REFUSED(EXCHANGE, "overlap the left projections");
    const struct solver slab = coulomb_solver(small_grid(2), "");
    FAILS(psa_exchange(slab.plan, slab.green, pairs, NULL), PSA_ERROR_UNSUPPORTED, "periodic");
}
