/* The field and the stress against finite differences, and the sums that need no inverse transform.
 */
#include "../../tools/analytic.h"
#include "reference.h"

static double five_point_slope(const double value[5], double step)
{
    return (value[0] - 8 * value[1] + 8 * value[3] - value[4]) / (12 * step);
}

static void check_field(const struct lattice *lattice)
{
    const int64_t *n = lattice->n, *periodic = lattice->periodic;
    struct solver s =
        plan_only((struct grid){{n[0], n[1], n[2]}, {periodic[0], periodic[1], periodic[2]}}, "");
    OK(psa_green_create_cell(s.plan, lattice->cell, NULL, &s.green));
    const struct gaussian charge = resolved_gaussian(lattice, 1, 1);
    double *rho = zeros(s.points), got[8][3], expected[8][3];
    add_gaussian(lattice, &charge, rho);
    const psa_address field = device_array(3 * s.points);
    OK(psa_field(s.plan, s.green, on_device(rho, s.points), field));
    const double *all = from_device(field, 3 * s.points), step = 0.004;
    for (int sample = 0; sample < 8; sample++) {
        const int64_t near_charge = n[0] / 2 + 3 + n[0] * (n[1] / 2 - 2 + n[1] * (n[2] / 2 + 1));
        const int64_t index = sample == 0 ? 0 : sample == 1 ? near_charge : random_below(s.points);
        for (int c = 0; c < 3; c++) {
            double potential[5], r[3];
            for (int k = 0; k < 5; k++) {
                lattice_point(lattice, index, r);
                r[c] += (k - 2) * step;
                potential[k] =
                    gaussian_potential(lattice, &charge, &(struct interaction){.alpha = 1}, r);
            }
            expected[sample][c] = -five_point_slope(potential, step);
            got[sample][c] = all[c * s.points + index];
        }
    }
    CLOSE((double *)got, (double *)expected, 24, 1e-9);
}

CASE(QUICK, field_is_the_slope_of_the_exact_potential)
{
    const struct lattice lattices[] = {
        orthogonal_lattice((int64_t[]){37, 39, 41}, (int64_t[]){0, 0, 0}, spacing),
        orthogonal_lattice((int64_t[]){37, 39, 35}, (int64_t[]){0, 0, 1}, spacing),
        {{36, 39, 35}, {1, 0, 1}, {9, 0, 0, 0, 11.7, 0, -4.5, 0, 7.8}},
        {{36, 30, 35}, {1, 1, 1}, {9, 1, 0.5, 2, 7, -1, -1.5, 2.5, 8}}};
    for (int l = 0; l < COUNT_OF(lattices); l++)
        check_field(&lattices[l]);
}

static const double skew_cell[9] = {3, 0.4, 0, -0.5, 2, 0.3, 0.2, 0.6, 2.5};

/* With the same values on the grid, a strain changes the charges as it does the volume. */
static double strained_energy(const struct solver *s, psa_address rho, const psa_pairs *pairs,
                              int a, int b, double strain)
{
    struct lattice lattice;
    memcpy(lattice.cell, skew_cell, sizeof skew_cell);
    const double volume = lattice_volume(&lattice);
    for (int v = 0; v < 3; v++)
        lattice.cell[3 * v + a] += strain * skew_cell[3 * v + b];
    double energy = 0;
    OK(psa_green_update(s->green, lattice.cell, NULL));
    OK(pairs != NULL ? psa_exchange(s->plan, s->green, pairs, &energy)
                     : psa_solve(s->plan, s->green, rho, device_array(s->points), &energy));
    return energy * pow(volume / lattice_volume(&lattice), 2) / volume;
}

static void check_stress(const char *settings, int sets)
{
    struct solver s = plan_only(small_grid(3), "");
    note("%s, %d sets", settings, sets);
    OK(psa_green_create_cell(s.plan, skew_cell, options("%s", settings), &s.green));
    const psa_address rho = on_device(random_array(s.points), s.points);
    psa_pairs *pairs = sets > 0 ? new_pairs() : NULL;
    for (int side = 0; side < sets; side++) {
        const struct orbitals set = random_orbitals(&s, 3, sets == 2);
        describe_side(pairs, side, &set, sets * s.points);
        OK(psa_pairs_set_complex(pairs, sets == 2));
    }
    double stress[9], expected[9], energy[5];
    OK(sets > 0 ? psa_exchange_stress(s.plan, s.green, pairs, stress)
                : psa_stress(s.plan, s.green, rho, stress));
    for (int c = 0; c < 9; c++) {
        for (int k = 0; k < 5; k++)
            energy[k] = strained_energy(&s, rho, pairs, c / 3, c % 3, (k - 2) * 2e-4);
        expected[c] = five_point_slope(energy, 2e-4);
    }
    CLOSE(stress, expected, 9, 1e-8);
    tidy_up();
}

CASE(QUICK, stress_of_the_hartree_energy)
{
    check_stress("", 0);
    check_stress("screening=0.7", 0);
}

CASE(QUICK, stress_of_the_exchange_energy)
{
    check_stress("g0=ewald,mesh_y=2", 1);
    check_stress("g0=truncate", 1);
    check_stress("beta=-1,omega=0.5", 1);
    check_stress("shift_x=0.25,shift_z=-0.5", 2);
}

/* Against the direct sum. A few negative occupations give tiles of both signs. */
static void check_energy_alone(struct grid grid, const char *settings, int64_t count)
{
    note("%s, %d orbitals", settings, (int)count);
    const struct solver s = random_solver(grid, settings);
    struct orbitals set = random_orbitals(&s, count, false);
    psa_pairs *pairs = new_pairs();
    double energy = 0;
    for (int64_t i = 1; i < count; i += 3)
        set.occupations[i] *= -0.2;
    OK(psa_pairs_set_orbitals(pairs, PSA_LEFT, count, on_device(set.values, count * s.points), 0,
                              set.occupations));
    OK(psa_exchange(s.plan, s.green, pairs, &energy));
    NEAR(energy, reference_exchange(&s, &set, NULL, 1, false, NULL), 1e-10);
    tidy_up();
}

CASE(TINY, energy_alone_by_parseval)
{
    check_energy_alone(small_grid(3), "", 3);
}

/* Against the Hartree stress of each pair's density. */
static void check_stress_in_one_loop(struct grid grid, const char *settings)
{
    note("stress with %s", settings);
    const struct solver s = coulomb_solver(grid, settings);
    const struct orbitals set = random_orbitals(&s, 3, false);
    psa_pairs *pairs = new_pairs();
    double stress[9], expected[9] = {0}, *density = zeros(s.points);
    describe_side(pairs, PSA_LEFT, &set, s.points);
    OK(psa_exchange_stress(s.plan, s.green, pairs, stress));
    for (int64_t i = 0; i < set.count; i++) {
        for (int64_t j = 0; j < set.count; j++) {
            double of_pair[9];
            for (int64_t p = 0; p < s.points; p++)
                density[p] = set.values[i * s.points + p] * set.values[j * s.points + p];
            OK(psa_stress(s.plan, s.green, on_device(density, s.points), of_pair));
            for (int k = 0; k < 9; k++)
                expected[k] -= set.occupations[i] * set.occupations[j] * of_pair[k];
        }
    }
    CLOSE(stress, expected, 9, strstr(settings, "mixed") != NULL ? 1e-5 : 1e-11);
    tidy_up();
}

CASE(QUICK, energy_and_stress_on_each_way_through_the_columns)
{
    const struct {
        struct grid grid;
        const char *settings;
    } ways[] = {{small_grid(3), "plane_threads=32"},
                {SURFACE(15, 7, 9), "plane_threads=-1,lag=90,columns=2"},
                {WIRE(11, 7, 9), "plane_threads=-1,lag=-1,columns=2,lanes=4,slab_bytes=4000"}};
    for (int w = 0; w < COUNT_OF(ways); w++) {
        check_energy_alone(ways[w].grid, ways[w].settings, 11);
        check_stress_in_one_loop(ways[w].grid, ways[w].settings);
    }
    check_energy_alone(FREE(2, 17, 5), "plane_threads=64,padded_y=35,max_local_bytes=4400", 5);
    if (!backend_is("cpu"))
        return;
    check_stress_in_one_loop(small_grid(3), "precision=mixed");
    check_stress_in_one_loop(small_grid(3), "workspace_limit=30000");
}

CASE(QUICK, energy_and_stress_take_no_inverse_transform)
{
    use_context(new_context("profile=1,threads=1"));
    const struct solver s = coulomb_solver(small_grid(3), "");
    if (!route_is(s.plan, "fused")) {
        use_context(NULL);
        skip("this route solves a pair at a time");
    }
    psa_pairs *pairs = new_pairs();
    OK(psa_pairs_set_orbitals(pairs, PSA_LEFT, 3,
                              on_device(random_array(3 * s.points), 3 * s.points), 0, NULL));
    OK(psa_pairs_set_stress(pairs, 1));
    OK(psa_exchange(s.plan, s.green, pairs, &(double){0}));
    EXPECT(calls_of(context, "exchange") == 2 && calls_of(context, "x forward") > 0 &&
           calls_of(context, "x inverse") == 0);
    use_context(NULL);
}
