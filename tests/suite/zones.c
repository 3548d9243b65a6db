/* Lists of k-points as hosts really give them, and the correction that a mesh gets by default. The
 * truths are Madelung's constant and the self-energy of a Gaussian. */
#include "reference.h"

#define MADELUNG_OF_CUBE 2.837297479480620 /* of a point charge in its background */

struct crystal {
    struct solver s;
    double sides[3];
    double widths[3]; /* of the density of the orbital in each cell; 0 for a constant orbital */
};

struct point {
    double k[3], weight;
};

static struct crystal crystal(struct grid grid, const double sides[3], const char *settings)
{
    struct crystal c = {plan_only(grid, ""), .sides = {sides[0], sides[1], sides[2]}};
    OK(psa_green_create_cell(c.s.plan, (double[]){sides[0], 0, 0, 0, sides[1], 0, 0, 0, sides[2]},
                             options("%s", settings), &c.s.green));
    c.s.volume_element = sides[0] * sides[1] * sides[2] / (double)c.s.points;
    return c;
}

static struct crystal cube(const char *settings)
{
    return crystal(small_grid(3), (double[]){6, 6, 6}, settings);
}

static double complex bloch_factor(const struct crystal *c, int axis, int64_t point, double k)
{
    const double side = c->sides[axis], width = c->widths[axis];
    const int images = c->s.grid.periodic[axis] ? 2 : 0;
    double complex sum = 0;
    for (int image = -images; image <= images && width > 0; image++) {
        const double x = side * ((double)point / (double)c->s.grid.n[axis] - 0.5 - image);
        sum += cexp(-x * x / (4 * width * width) - 2 * M_PI * I * k * x / side);
    }
    return width > 0 ? sum : 1;
}

static void add_points(const struct crystal *c, psa_pairs *pairs, int side,
                       const struct point *points, int count)
{
    const int64_t *n = c->s.grid.n;
    for (const struct point *at = points; at < points + count; at++) {
        double complex *u = (double complex *)zeros(2 * c->s.points), *factors[3];
        for (int a = 0; a < 3; a++) {
            factors[a] = (double complex *)zeros(2 * n[a]);
            for (int64_t p = 0; p < n[a]; p++)
                factors[a][p] = bloch_factor(c, a, p, at->k[a]);
        }
        for (int64_t p = 0; p < c->s.points; p++)
            u[p] = factors[0][p % n[0]] * factors[1][p / n[0] % n[1]] * factors[2][p / n[0] / n[1]];
        const double norm =
            sqrt(c->s.volume_element * dot((double *)u, (double *)u, 2 * c->s.points));
        for (int64_t p = 0; p < c->s.points; p++)
            u[p] /= norm;
        OK(psa_pairs_add_kpoint(pairs, side, at->k, at->weight, 1,
                                on_device((double *)u, 2 * c->s.points), 0, 0, NULL));
    }
}

static psa_pairs *one_set(const struct crystal *c, const struct point *points, int count)
{
    psa_pairs *pairs = new_pairs();
    OK(psa_pairs_set_complex(pairs, 1));
    add_points(c, pairs, PSA_LEFT, points, count);
    return pairs;
}

static psa_pairs *two_sets(const struct crystal *c, const struct point *left, int lefts,
                           const struct point *right, int rights)
{
    psa_pairs *pairs = one_set(c, left, lefts);
    add_points(c, pairs, PSA_RIGHT, right, rights);
    return pairs;
}

static int status_of(const struct crystal *c, psa_pairs *pairs)
{
    return psa_exchange(c->s.plan, c->s.green, pairs, NULL);
}

static double energy_of(const struct crystal *c, psa_pairs *pairs)
{
    double energy = 0;
    OK(psa_exchange(c->s.plan, c->s.green, pairs, &energy));
    return energy;
}

static double printed(const char *format, double value)
{
    char text[64];
    snprintf(text, sizeof text, format, value);
    return strtod(text, NULL);
}

/* The mesh through `origin`, with every number printed and read back. */
static struct point *mesh_of(const int n[3], double origin, const char *format)
{
    const int count = n[0] * n[1] * n[2];
    struct point *points = (struct point *)zeros(4 * count);
    for (int p = 0; p < count; p++) {
        for (int a = 0, rest = p; a < 3; rest /= n[a++])
            points[p].k[a] = n[a] > 1 ? printed(format, origin + (double)(rest % n[a]) / n[a]) : 0;
        points[p].weight = printed(format, 1.0 / count);
    }
    return points;
}

static struct point *line_of(int n, const char *format)
{
    return mesh_of((int[]){1, 1, n}, 0, format);
}

CASE(QUICK, zone_of_printed_k_points_and_weights)
{
    const char *const settings[] = {"g0=ewald,mesh_z=6", "mesh_z=6", "", "g0=ewald"};
    for (int k = 0; k < COUNT_OF(settings); k++) {
        const struct crystal c = cube(settings[k]);
        const struct point *exact = line_of(6, "%a");
        note("%s", settings[k]);
        NEAR(energy_of(&c, two_sets(&c, line_of(6, "%.6f"), 6, exact, 6)), -0.292341, 2e-6);
        const double origins[] = {0, -5.0 / 12, 0.1234567, 1};
        for (int o = 0; o < 2 * COUNT_OF(origins); o++) {
            const struct point *typed =
                                   mesh_of((int[]){1, 1, 6}, origins[o / 2], o % 2 ? "%g" : "%.6f"),
                               *whole = mesh_of((int[]){1, 1, 6}, origins[o / 2], "%a");
            NEAR(energy_of(&c, one_set(&c, typed, 6)), energy_of(&c, one_set(&c, whole, 6)),
                 ROUNDING);
            NEAR(energy_of(&c, two_sets(&c, whole, 6, typed, 6)),
                 2 * energy_of(&c, one_set(&c, whole, 6)), ROUNDING);
        }
        REFUSED(status_of(&c, one_set(&c, line_of(6, "%.4f"), 6)), "is 3.3e-05 off");
        tidy_up();
    }
    const struct crystal c = cube("g0=ewald,mesh_z=6");
    REFUSED(status_of(&c, two_sets(&c, line_of(6, "%.4f"), 6, line_of(6, "%a"), 6)),
            "is 3.3e-05 from");
}

CASE(QUICK, zone_with_a_coarser_q_mesh)
{
    for (int k = 0; k < 2; k++) {
        const struct crystal c = cube(k == 0 ? "g0=ewald,mesh_z=3" : "mesh_z=3");
        psa_pairs *lists[] = {one_set(&c, line_of(9, "%.6f"), 9),
                              one_set(&c, line_of(9, "%.4f"), 9)};
        for (int l = 0; l < 2; l++) {
            OK(psa_pairs_set_mesh_only(lists[l], 1));
            OK(psa_pairs_set_scale(lists[l], 3));
        }
        NEAR(energy_of(&c, lists[0]), -0.182589, 3e-6);
        NEAR(energy_of(&c, lists[0]), energy_of(&c, one_set(&c, line_of(3, "%a"), 3)), ROUNDING);
        REFUSED(status_of(&c, lists[1]), "would be dropped");
    }
}

CASE(QUICK, zone_that_lacks_a_point_or_has_one_twice)
{
    const struct point reduced[] = {{{0}, 1 / 3.0}, {{0, 0, 1 / 3.0}, 2 / 3.0}},
                       reversed[] = {{{0}, 0.2}, {{0, 0, 0.2}, 0.4}, {{0, 0, 0.4}, 0.4}},
                       twice[] = {{{0}, 1 / 3.0},
                                  {{0, 0, 1 / 3.0}, 1 / 3.0},
                                  {{0, 0, 1 / 3.0}, 1 / 3.0}},
                       both_ends[] = {{{0, 0, -0.5}, 1 / 3.0},
                                      {{0}, 1 / 3.0},
                                      {{0, 0, 0.5}, 1 / 3.0}},
                       uneven[] = {{{0}, 0.5}, {{0, 0, 1 / 3.0}, 0.25}, {{0, 0, 2 / 3.0}, 0.25}};
    const struct {
        const char *settings, *cause;
        const struct point *points;
        int count;
    } rows[] = {{"g0=ewald,mesh_z=3", "(0, 0, 0.66666667) of their mesh", reduced, 2},
                {"g0=ewald,mesh_z=5", "(0, 0, 0.6) of their mesh", reversed, 3},
                {"", "is missing", reversed, 3},
                {"beta=-1,omega=0.11", "is missing", reversed, 3},
                {"g0=ewald,mesh_z=3", "listed twice", twice, 3},
                {"", "listed twice", both_ends, 3},
                {"g0=gygi,g0_alpha=0.3,mesh_z=3", "must have the same", uneven, 3},
                {"", "a part of a mesh", twice, 2}};
    for (int k = 0; k < COUNT_OF(rows); k++) {
        const struct crystal c = cube(rows[k].settings);
        note("row %d", k);
        REFUSED(status_of(&c, one_set(&c, rows[k].points, rows[k].count)), rows[k].cause);
    }
    const struct crystal c = cube("mesh_z=3");
    const struct point *mesh = line_of(3, "%.6f");
    NEAR(energy_of(&c, one_set(&c, mesh, 2)) + energy_of(&c, one_set(&c, mesh + 2, 1)) +
             energy_of(&c, two_sets(&c, mesh, 2, mesh + 2, 1)),
         energy_of(&c, one_set(&c, mesh, 3)), ROUNDING);
    NEAR(energy_of(&c, two_sets(&c, mesh, 3, reduced, 2)),
         energy_of(&c, two_sets(&c, reduced, 2, mesh, 3)), ROUNDING);
}

/* A host's Hartree solves may share the function, and a mesh means nothing to them. */
CASE(QUICK, zone_is_corrected_for_pairs_alone)
{
    const struct crystal c = cube("mesh_x=2,mesh_y=2,mesh_z=2");
    double *ones = zeros(c.s.points), energy = 1;
    for (int64_t p = 0; p < c.s.points; p++)
        ones[p] = 1 / sqrt(216);
    solved(&c.s, ones, &energy);
    EXPECT(fabs(energy) < ROUNDING);
    psa_pairs *pairs = new_pairs();
    OK(psa_pairs_set_orbitals(pairs, PSA_LEFT, 1, on_device(ones, c.s.points), 0, NULL));
    NEAR(energy_of(&c, pairs), -0.5 * 8 * MADELUNG_OF_CUBE / 12, 1e-11);
    OK(psa_green_update(c.s.green, (double[]){7, 0, 0, 0, 7, 0, 0, 0, 7}, NULL));
    NEAR(energy_of(&c, pairs), -0.5 * 8 * MADELUNG_OF_CUBE / 14 * pow(343.0 / 216, 2), 1e-11);
    OK(psa_green_update(c.s.green, NULL, options("g0=neutral")));
    EXPECT(fabs(energy_of(&c, pairs)) < ROUNDING);
}

/* -1/2 of the Coulomb energy of a Gaussian density with itself, by the midpoint rule. */
static double lone_orbital(const double widths[3])
{
    double sum = 0;
    for (int k = 0; k < 2000; k++) {
        const double t = tan((k + 0.5) * M_PI / 4000);
        double product = 1;
        for (int a = 0; a < 3; a++)
            product *= 1 + 4 * widths[a] * widths[a] * t * t;
        sum += (1 + t * t) / sqrt(product) * M_PI / 4000;
    }
    return -sum / sqrt(M_PI);
}

static void need_any_grid(void)
{
    if (!backend_is("cpu") && !context_int("is_gpu"))
        skip("each new grid takes long to compile here");
}

CASE(QUICK, zone_converges_by_default_in_crystals_slabs_and_wires)
{
    need_any_grid();
    const struct {
        struct grid grid;
        double sides[3], widths[3];
        int mesh[3];
        double tolerance;
    } rows[] = {{PERIODIC(21, 21, 21), {7, 7, 7}, {0.5, 0.5, 0.5}, {3, 3, 3}, 2e-3},
                {SURFACE(16, 100, 16), {4.5, 45, 4.5}, {0.4, 5, 0.4}, {2, 1, 2}, 1e-3},
                {WIRE(48, 48, 16), {22, 22, 4.5}, {2.5, 2.5, 0.4}, {1, 1, 2}, 1e-3}};
    for (int k = 0; k < 2 * COUNT_OF(rows); k++) {
        const int *n = rows[k / 2].mesh;
        char stated[64];
        snprintf(stated, sizeof stated, "mesh_x=%d,mesh_y=%d,mesh_z=%d", n[0], n[1], n[2]);
        note("%s, %s", stated, k % 2 ? "stated" : "not stated");
        struct crystal c = crystal(rows[k / 2].grid, rows[k / 2].sides, k % 2 ? stated : "");
        memcpy(c.widths, rows[k / 2].widths, sizeof c.widths);
        NEAR(energy_of(&c, one_set(&c, mesh_of(n, 0, "%.6f"), n[0] * n[1] * n[2])),
             lone_orbital(c.widths), rows[k / 2].tolerance);
        tidy_up();
    }
}

/* Orbitals that do not overlap have a flat band. */
CASE(QUICK, zone_with_a_band_path)
{
    need_any_grid();
    const struct point path[] = {{{0, 0, 0.02}, 0.25},
                                 {{0, 0, 1 / 6.0}, 0.25},
                                 {{0.5, 0, 3e-4}, 0.25},
                                 {{0, 0, 1 / 3.0}, 0.25}};
    for (int k = 0; k < 3; k++) {
        struct crystal c =
            crystal(k < 2 ? SURFACE(28, 28, 28) : PERIODIC(28, 28, 28), (double[]){12, 12, 12},
                    k == 0 ? "g0=wigner-seitz,mesh_x=3,mesh_z=3" : "");
        const struct point *mesh = mesh_of((int[]){3, 1, 3}, 0, "%.6f");
        const double flat = -1 / (0.9 * sqrt(M_PI)), tolerance = k < 2 ? 1e-5 : 1e-4;
        c.widths[0] = c.widths[1] = c.widths[2] = 0.9;
        for (int p = 0; p < 2; p++)
            NEAR(4 * energy_of(&c, two_sets(&c, path + p, 1, mesh, 9)), flat, tolerance);
        NEAR(energy_of(&c, two_sets(&c, path, 4, mesh, 9)), flat, tolerance);
        tidy_up();
    }
}

/* A uniform charge in a box that is its own Wigner-Seitz cell, however coarse the grid. */
CASE(QUICK, zone_of_wigner_seitz_in_a_long_cell)
{
    need_any_grid();
    for (int64_t n = 6; n <= 24; n *= 4) {
        const struct crystal c =
            crystal(PERIODIC(n, n, n), (double[]){4, 4, 48}, "g0=wigner-seitz");
        double *rho = zeros(c.s.points), energy = 0;
        for (int64_t p = 0; p < c.s.points; p++)
            rho[p] = 1.0 / (4 * 4 * 48);
        solved(&c.s, rho, &energy);
        NEAR(energy, 0.07390, 1e-3);
    }
}
