/* Lattice sums, the treatments of G = 0, and k-points. */
#include "../../tools/analytic.h"
#include "reference.h"

#define MADELUNG_OF_ROCK_SALT 1.7475645946331822
#define MADELUNG_OF_HONEYCOMB 1.542219721706501
#define MADELUNG_OF_JELLIUM_CUBE 2.8372974794806195

struct ion {
    double charge, fractions[3];
};

/* Per pair of ions, in units of 1 / distance. The ions are Gaussians that barely touch: erfc gives
 * back what smearing takes from each one's `neighbours`, and the next shell is too far to matter.
 */
static double madelung(const struct lattice *lattice, const struct ion *ions, int count, double eta,
                       double distance, int neighbours)
{
    struct solver s =
        plan_only((struct grid){{lattice->n[0], lattice->n[1], lattice->n[2]},
                                {lattice->periodic[0], lattice->periodic[1], lattice->periodic[2]}},
                  "");
    OK(psa_green_create_cell(s.plan, lattice->cell, NULL, &s.green));
    double *rho = zeros(s.points), energy = 0;
    for (int i = 0; i < count; i++) {
        struct gaussian ion = {ions[i].charge, eta};
        for (int k = 0; k < 9; k++)
            ion.centre[k % 3] += ions[i].fractions[k / 3] * lattice->cell[k];
        add_gaussian(lattice, &ion, rho);
    }
    solved(&s, rho, &energy);
    energy -= count * eta / sqrt(2 * M_PI);
    return -energy * distance / (count / 2.0) + neighbours * erfc(eta * distance / sqrt(2));
}

CASE(QUICK, madelung_constant_of_rock_salt)
{
    struct ion ions[8];
    for (int i = 0; i < 8; i++)
        ions[i] = (struct ion){__builtin_parity(i) ? -1 : 1,
                               {0.5 * (i & 1), 0.25 * (i & 2), 0.125 * (i & 4)}};
    const struct lattice cubic = {{35, 35, 35}, {1, 1, 1}, {2, 0, 0, 0, 2, 0, 0, 0, 2}};
    const struct lattice primitive = {{35, 35, 35}, {1, 1, 1}, {0, 1, 1, 1, 0, 1, 1, 1, 0}};
    NEAR(madelung(&cubic, ions, 8, 5.5, 1, 6), MADELUNG_OF_ROCK_SALT, 1e-11);
    NEAR(madelung(&primitive, (struct ion[]){ions[0], ions[7]}, 2, 5.5, 1, 6),
         MADELUNG_OF_ROCK_SALT, 1e-11);
}

CASE(QUICK, madelung_constant_of_a_hexagonal_layer)
{
    const struct lattice layer = {
        {36, 39, 35}, {1, 0, 1}, {sqrt(3), 0, 0, 0, 2.34, 0, sqrt(3) / 2, 0, 1.5}};
    const struct ion ions[] = {{1, {0, 0.49, 0}}, {-1, {1 / 3.0, 0.49, 1 / 3.0}}};
    NEAR(madelung(&layer, ions, 2, 5, 1, 3), MADELUNG_OF_HONEYCOMB, 1e-11);
}

/* One unit Gaussian in a cube, whose energy in free space is eta / sqrt(2 pi). */
CASE(QUICK, g0_treatments_of_a_charged_cube)
{
    const double side = 35, eta = 0.315, volume = side * side * side, alone = eta / sqrt(2 * M_PI);
    const struct lattice cube =
        orthogonal_lattice((int64_t[]){35, 35, 35}, (int64_t[]){1, 1, 1}, (double[]){1, 1, 1});
    const double dropped =
        alone - MADELUNG_OF_JELLIUM_CUBE / (2 * side) + M_PI / (eta * eta * volume);
    const struct {
        const char *settings;
        double energy, tolerance;
    } treatments[] = {
        {"g0=drop", dropped, 1e-12},
        {"g0=value,g0_value=700", dropped + 350 / volume, 1e-12},
        {"g0=ewald", alone + M_PI / (eta * eta * volume), 1e-12},
        {"g0=truncate,cutoff=17.5", alone, 1e-6}, /* the tail past the cutoff is exp(-15) */
    };
    struct solver s = plan_only(PERIODIC(35, 35, 35), "");
    double *rho = zeros(s.points), energy = 0;
    add_gaussian(&cube, &(struct gaussian){1, eta, {3, 30.2, 11}}, rho);
    for (int t = 0; t < COUNT_OF(treatments); t++) {
        note("%s", treatments[t].settings);
        OK(psa_green_create_cell(s.plan, cube.cell, options("%s", treatments[t].settings),
                                 &s.green));
        solved(&s, rho, &energy);
        NEAR(energy, treatments[t].energy, treatments[t].tolerance);
    }
}

enum { MESH_X = 2, MESH_Z = 3, K_POINTS = MESH_X * MESH_Z, BANDS = 2 };

/* In units of the reciprocal vectors, and off the origin. */
static double k_point(int k, int axis)
{
    const int layer = k / MESH_X;
    return axis == 0 ? (k % MESH_X + 0.2) / MESH_X : (layer - 1.0) / MESH_Z;
}

/* The Bloch orbitals exp(i k r) u(r) on the supercell's grid. */
static double *unfold(const struct solver *cell, const struct solver *supercell,
                      const double *periodic_parts)
{
    const int64_t *n = cell->grid.n, *m = supercell->grid.n;
    double complex *bloch = (double complex *)zeros(2 * K_POINTS * BANDS * supercell->points);
    for (int orbital = 0; orbital < K_POINTS * BANDS; orbital++) {
        for (int64_t i = 0; i < supercell->points; i++) {
            const int64_t x = i % m[0], y = i / m[0] % m[1], z = i / m[0] / m[1];
            const double turns = k_point(orbital / BANDS, 0) * (double)x / (double)n[0] +
                                 k_point(orbital / BANDS, 2) * (double)z / (double)n[2];
            const double *u = periodic_parts + 2 * (orbital * cell->points + x % n[0] +
                                                    n[0] * (y + n[1] * (z % n[2])));
            bloch[orbital * supercell->points + i] = cexp(2 * M_PI * I * turns) * (u[0] + I * u[1]);
        }
    }
    return (double *)bloch;
}

static double sum_over_k_points(const struct solver *s, psa_address orbitals, psa_address gradients)
{
    const int64_t bytes = 16 * BANDS * s->points;
    psa_pairs *pairs = new_pairs();
    double total = 0, energy = 0;
    OK(psa_pairs_set_complex(pairs, 1));
    for (int k = 0; k < K_POINTS; k++) {
        for (int q = 0; q < K_POINTS; q++) {
            OK(psa_green_update(s->green, NULL,
                                options("shift_x=%.17g,shift_z=%.17g",
                                        k_point(k, 0) - k_point(q, 0),
                                        k_point(k, 2) - k_point(q, 2))));
            OK(psa_pairs_set_orbitals(pairs, PSA_LEFT, BANDS, orbitals + k * bytes, 0, NULL));
            OK(psa_pairs_set_orbitals(pairs, PSA_RIGHT, BANDS, orbitals + q * bytes, 0, NULL));
            OK(psa_pairs_set_gradients(pairs, PSA_LEFT, gradients + k * bytes, 0));
            OK(psa_exchange(s->plan, s->green, pairs, &energy));
            total += energy / 2;
        }
    }
    return total;
}

static void check_mesh(struct grid grid, double cell[9], const char *settings)
{
    struct solver s = plan_only(grid, "");
    OK(psa_green_create_cell(
        s.plan, cell, options("%s,reserve=shift,mesh_x=%d,mesh_z=%d", settings, MESH_X, MESH_Z),
        &s.green));
    grid.n[0] *= MESH_X;
    grid.n[2] *= MESH_Z;
    for (int c = 0; c < 3; c++) {
        cell[c] *= MESH_X;
        cell[6 + c] *= MESH_Z;
    }
    struct solver super = plan_only(grid, "");
    OK(psa_green_create_cell(super.plan, cell, options("%s", settings), &super.green));

    const int64_t size = 2 * K_POINTS * BANDS * s.points;
    const double *parts = random_array(size);
    const psa_address gradients = on_device(zeros(size), size);
    const struct orbitals unfolded = {K_POINTS * BANDS, unfold(&s, &super, parts), NULL,
                                      zeros(K_POINTS * size)};
    psa_pairs *pairs = new_pairs();
    const psa_address expected = describe_side(pairs, PSA_LEFT, &unfolded, 2 * super.points);
    double energy = 0;
    OK(psa_pairs_set_complex(pairs, 1));
    OK(psa_exchange(super.plan, super.green, pairs, &energy));
    NEAR(K_POINTS * sum_over_k_points(&s, on_device(parts, size), gradients), energy, 1e-11);
    CLOSE(unfold(&s, &super, from_device(gradients, size)), from_device(expected, K_POINTS * size),
          K_POINTS * size, 1e-11);
}

CASE(QUICK, k_points_equal_the_supercell)
{
    check_mesh(small_grid(3), (double[]){3, 0.4, 0, -0.5, 2, 0.3, 0.2, 0.6, 2.5}, "g0=ewald");
    check_mesh(small_grid(3), (double[]){3, 0, 0, 0, 2, 0, 0, 0, 2.5}, "g0=truncate");
    check_mesh(small_grid(2), (double[]){3, 0, 0, 0, 1, 0, -1.2, 0, 2.2}, "beta=-1,omega=0.4");
    check_mesh(small_grid(2), (double[]){3, 0, 0, 0, 1, 0, -1.2, 0, 2.2}, "g0=neutral");
    check_mesh(small_grid(2), (double[]){3, 0, 0, 0, 1, 0, -1.2, 0, 2.2}, "g0=wigner-seitz");
}
