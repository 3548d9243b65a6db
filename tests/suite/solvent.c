/* The generalised Poisson equation. */
#include "../../tools/analytic.h"
#include "reference.h"

#define WATER 78.0

struct medium {
    struct solver s;
    double *exact;
    psa_address rho, epsilon, ions, potential;
    int64_t iterations;
    double residuals[40];
};

static double from_middle(const struct lattice *lattice, int64_t index, double d[3])
{
    lattice_point(lattice, index, d);
    for (int k = 0; k < 9; k++)
        d[k % 3] -= 0.493 * lattice->cell[k];
    return sqrt(dot(d, d, 3));
}

/* V is a Gaussian, and epsilon rises from 1 at its centre to 78; rho follows from them. */
static struct medium manufacture(const struct lattice *lattice, double salt, const char *settings)
{
    const int64_t *n = lattice->n, *periodic = lattice->periodic;
    struct medium m = {
        plan_only((struct grid){{n[0], n[1], n[2]}, {periodic[0], periodic[1], periodic[2]}}, "")};
    const int64_t points = m.s.points;
    OK(psa_green_create_cell(m.s.plan, lattice->cell, options("%s", settings), &m.s.green));
    double *rho = zeros(points), *epsilon = zeros(points), *ions = zeros(points), mean = 0;
    m.exact = zeros(points);
    for (int64_t i = 0; i < points; i++) {
        double d[3];
        const double r = from_middle(lattice, i, d), a = 1.2, b = 0.8, r2 = r * r;
        const double v = exp(-a * r2), inside = exp(-b * r2);
        epsilon[i] = pow(WATER, 1 - inside);
        ions[i] = salt * WATER * (1 - inside);
        const double slopes = -4 * a * b * r2 * log(WATER) * inside,
                     curvature = 4 * a * a * r2 - 6 * a;
        rho[i] = (ions[i] - epsilon[i] * (curvature + slopes)) * v / (4 * M_PI);
        m.exact[i] = v;
        mean += v / (double)points;
    }
    for (int64_t i = 0; i < points && periodic[1] && salt == 0; i++)
        m.exact[i] -= mean;
    m.rho = on_device(rho, points);
    m.epsilon = on_device(epsilon, points);
    m.ions = salt != 0 ? on_device(ions, points) : 0;
    m.potential = device_array(points);
    return m;
}

static int solve_medium(struct medium *m, const char *settings, double *energy)
{
    return psa_solve_solvent(m->s.plan, m->s.green, m->rho, m->epsilon, m->ions, m->potential,
                             options("%s", settings), energy, &m->iterations, m->residuals, 40);
}

static struct lattice cube(int64_t x, int64_t y, int64_t z, double step)
{
    return orthogonal_lattice((int64_t[]){64, 64, 64}, (int64_t[]){x, y, z},
                              (double[]){step, step, step});
}

static void check_manufactured(const struct lattice *lattice, double salt, const char *settings)
{
    struct medium m = manufacture(lattice, salt, settings);
    OK(solve_medium(&m, "tolerance=1e-9,max_iterations=20", NULL));
    printf("# %" PRId64 " iterations\n", m.iterations);
    CLOSE(from_device(m.potential, m.s.points), m.exact, m.s.points, 1e-8);
    EXPECT(m.residuals[m.iterations - 1] <= 1e-9 && m.residuals[m.iterations - 2] > 1e-9);
    tidy_up();
}

CASE(QUICK, solvent_manufactured_solutions)
{
    struct lattice lattices[] = {cube(0, 0, 0, 0.17), cube(0, 0, 1, 0.17), cube(1, 0, 1, 0.17),
                                 cube(1, 1, 1, 0.17), cube(1, 1, 1, 0.17)};
    lattices[4].cell[3] = 2;
    lattices[4].cell[7] = -1.5;
    for (int l = 0; l < COUNT_OF(lattices); l++)
        check_manufactured(&lattices[l], 0, "");
}

CASE(QUICK, solvent_with_ions)
{
    const struct lattice open = cube(0, 0, 0, 0.17), closed = cube(1, 1, 1, 0.17);
    check_manufactured(&open, 0.25, "screening=0.5");
    check_manufactured(&closed, 0.25, "screening=0.5");
    check_manufactured(&closed, 0.01, "");
}

CASE(QUICK, solvent_stops_short_and_goes_on_from_a_guess)
{
    const struct lattice lattice = cube(0, 0, 0, 0.17);
    struct medium m = manufacture(&lattice, 0, "");
    FAILS(solve_medium(&m, "max_iterations=6", NULL), PSA_ERROR_NOT_CONVERGED,
          "after 6 iterations");
    EXPECT(m.iterations == 6);
    OK(solve_medium(&m, "guess=1,tolerance=1e-11", NULL));
    OK(solve_medium(&m, "guess=1,tolerance=1e-9", NULL));
    EXPECT(m.iterations == 0);
    CLOSE(from_device(m.potential, m.s.points), m.exact, m.s.points, 1e-8);
}

/* With constant coefficients, V is a Yukawa potential over epsilon. After a guess the residual is
 * not orthogonal to V, so half of rho . V would be as far off as the tolerance. */
CASE(TINY, solvent_energy_is_off_by_the_square_of_the_residual)
{
    struct medium m = {plan_only(PERIODIC(6, 5, 4), "")};
    OK(psa_green_create(m.s.plan, spacing, options("screening=1"), &m.s.green));
    const int64_t points = m.s.points;
    double *rho = random_array(points), *fours = zeros(points), energy = 0, yukawa = 0;
    for (int64_t i = 0; i < points; i++)
        fours[i] = 4;
    solved(&m.s, rho, &yukawa);
    OK(psa_green_update(m.s.green, NULL, options("screening=0.25")));
    m.rho = on_device(rho, points);
    m.epsilon = m.ions = on_device(fours, points);
    m.potential = on_device(random_array(points), points);
    OK(solve_medium(&m, "guess=1,tolerance=1e-6", &energy));
    NEAR(energy, yukawa / 4, 1e-11);
    OK(solve_medium(&m, "", &energy));
    NEAR(energy, yukawa / 4, ROUNDING);
}

CASE(TINY, solvent_of_constant_epsilon_and_of_nan)
{
    struct medium m = {coulomb_solver(small_grid(0), "")};
    const int64_t points = m.s.points;
    double *rho = random_array(points), *epsilon = zeros(points), energy = 0, vacuum = 0;
    for (int64_t i = 0; i < points; i++)
        epsilon[i] = 4;
    solved(&m.s, rho, &vacuum);
    m.rho = on_device(rho, points);
    m.epsilon = on_device(epsilon, points);
    m.potential = device_array(points);
    OK(solve_medium(&m, "", &energy));
    EXPECT(m.iterations == 1);
    NEAR(energy, vacuum / 4, ROUNDING);
    OK(psa_memory_upload(context, m.rho + 8 * 17, &(double){NAN}, 8));
    FAILS(solve_medium(&m, "", &energy), PSA_ERROR_NOT_CONVERGED, "NaN");
    EXPECT(isnan(energy) && isnan(*from_device(m.potential, 1)));
    OK(psa_memory_set(context, m.rho, 0, 8 * points));
    OK(solve_medium(&m, "", &energy));
    EXPECT(energy == 0 && m.iterations == 0);
}

/* With a constant epsilon, V is the Yukawa potential of rho / epsilon - c V, where
 * 4 pi c = ions / epsilon - mu^2. Rough ions take many iterations, on a grid of any size. */
static void check_rough_ions(struct grid grid, const char *tuning, int64_t grids_allowed)
{
    const double epsilon = 4, mu = 0.3;
    const struct solver unlimited = plan_only(grid, tuning);
    int64_t for_a_solve = 0, held = 0;
    OK(psa_plan_get_int(unlimited.plan, "solve_bytes", &for_a_solve));
    const int64_t limit = for_a_solve + 8 * unlimited.points * grids_allowed + 1000;
    char settings[200];
    snprintf(settings, sizeof settings, "%s,workspace_limit=%" PRId64, tuning, limit);
    note("%s", settings);
    struct medium m = {plan_only(grid, settings)};
    OK(psa_green_create(m.s.plan, spacing, options("screening=%g", mu), &m.s.green));
    const int64_t points = m.s.points;
    double *rho = random_array(points), *ions = random_array(points), *uniform = zeros(points);
    for (int64_t i = 0; i < points; i++) {
        ions[i] = 150 * ions[i] * ions[i];
        uniform[i] = epsilon;
    }
    m.rho = on_device(rho, points);
    m.ions = on_device(ions, points);
    m.epsilon = on_device(uniform, points);
    m.potential = device_array(points);
    OK(solve_medium(&m, "tolerance=1e-14,max_iterations=200", NULL));
    EXPECT(m.iterations > 13);
    OK(psa_plan_get_int(m.s.plan, "workspace_bytes", &held));
    EXPECT(held == for_a_solve);
    const double *v = from_device(m.potential, points);
    for (int64_t i = 0; i < points; i++)
        rho[i] = rho[i] / epsilon - (ions[i] / epsilon - mu * mu) * v[i] / (4 * M_PI);
    CLOSE(solved(&m.s, rho, NULL), v, points, 1e-10);
    tidy_up();
}

CASE(TINY, solvent_keeps_as_many_residuals_as_fit)
{
    check_rough_ions(small_grid(3), "plane_threads=32", 100);
    check_rough_ions(small_grid(0), "plane_threads=-1", 5);
}

CASE(QUICK, solvent_follows_a_periodic_cell_that_changes)
{
    struct medium m = {coulomb_solver(PERIODIC(9, 5, 7), "")};
    const int64_t points = m.s.points;
    double *rho = random_array(points), *epsilon = zeros(points), energy = 0, vacuum = 0;
    for (int64_t i = 0; i < points; i++)
        epsilon[i] = 4;
    m.rho = on_device(rho, points);
    m.epsilon = on_device(epsilon, points);
    m.potential = device_array(points);
    for (int step = 0; step < 4; step++) {
        OK(psa_green_update(m.s.green, (double[]){3, 0, 0, step > 0, 4, 0, 0, 0, 5}, NULL));
        if (step == 3)
            OK(psa_plan_release(m.s.plan));
        solved(&m.s, rho, &vacuum);
        OK(solve_medium(&m, "tolerance=1e-13", &energy));
        NEAR(energy, vacuum / 4, 1e-11);
    }
}

CASE(QUICK, solvent_through_each_form_of_the_passes)
{
    check_rough_ions(SURFACE(15, 7, 9), "plane_threads=-1,lag=90,columns=2", 8);
    check_rough_ions(WIRE(11, 7, 9), "plane_threads=-1,lag=-1,columns=2,lanes=4,slab_bytes=4000",
                     100);
    check_rough_ions(FREE(2, 17, 5), "plane_threads=64,padded_y=35,max_local_bytes=4400", 6);
}

static double cavity_epsilon(double r, double radius, double width)
{
    return pow(WATER, erfc((radius - r) / width) / 2);
}

/* How many widths inside its radius a sharp wall holds as much of 1 / epsilon as the cavity. */
static double wall_offset(void)
{
    double reach = 0;
    for (int k = 0; k < 1200; k++)
        reach += 0.01 * (1 / cavity_epsilon(0.01 * (k + 0.5), 6, 1) - 1 / WATER) / (1 - 1 / WATER);
    return 6 - reach;
}

/* By Gauss's law, for a unit Gaussian at the centre. */
static double radial_solvation_energy(double eta, double radius, double width)
{
    const double end = 12, step = 1e-3;
    double energy = (1 / WATER - 1) / (2 * end);
    for (int k = 0; k < (int)(end / step + 0.5); k++) {
        const double r = (k + 0.5) * step;
        const double enclosed = erf(eta * r) - 2 * eta * r / sqrt(M_PI) * exp(-eta * eta * r * r);
        energy +=
            step * enclosed * enclosed / (2 * r * r) * (1 / cavity_epsilon(r, radius, width) - 1);
    }
    return energy;
}

CASE(QUICK, solvent_tends_to_the_born_energy)
{
    const struct lattice lattice = cube(0, 0, 0, 0.17);
    const double wall = 2.6, eta = 1.8, widths[3] = {0.6, 0.5, 0.4},
                 born = (1 / WATER - 1) / (2 * wall);
    struct medium m = manufacture(&lattice, 0, "");
    double *rho = zeros(m.s.points), *epsilon = zeros(m.s.points), solvation[3], d[3];
    for (int w = 0; w < 3; w++) {
        const double radius = wall + wall_offset() * widths[w];
        for (int64_t i = 0; i < m.s.points; i++) {
            const double r = from_middle(&lattice, i, d);
            rho[i] = pow(eta / sqrt(M_PI), 3) * exp(-eta * eta * r * r);
            epsilon[i] = cavity_epsilon(r, radius, widths[w]);
        }
        m.rho = on_device(rho, m.s.points);
        m.epsilon = on_device(epsilon, m.s.points);
        OK(solve_medium(&m, "tolerance=1e-8", &solvation[w]));
        solvation[w] -= eta / sqrt(2 * M_PI);
        NEAR(solvation[w], radial_solvation_energy(eta, radius, widths[w]), 1e-4);
    }
    const double ratio = pow(widths[2] / widths[1], 2); /* the rest goes as the width squared */
    const double sharp = (solvation[2] - ratio * solvation[1]) / (1 - ratio);
    printf("# %.6f %.6f %.6f tend to %.6f; Born: %.6f\n", solvation[0], solvation[1], solvation[2],
           sharp, born);
    NEAR(sharp, born, 1e-3);
}

/* A charge off the middle of a smooth cavity, in a periodic cell. */
static struct medium charged_cavity(void)
{
    const struct lattice lattice =
        orthogonal_lattice((int64_t[]){32, 32, 32}, (int64_t[]){1, 1, 1}, spacing);
    struct medium m = {coulomb_solver(PERIODIC(32, 32, 32), "")};
    double *rho = zeros(m.s.points), *epsilon = zeros(m.s.points), d[3];
    for (int64_t i = 0; i < m.s.points; i++) {
        const double r = from_middle(&lattice, i, d);
        rho[i] = exp(-r * r) / pow(M_PI, 1.5);
        epsilon[i] = pow(WATER, 1 - exp(-0.5 * r * r));
    }
    m.rho = on_device(rho, m.s.points);
    m.epsilon = on_device(epsilon, m.s.points);
    m.potential = device_array(m.s.points);
    return m;
}

static psa_address uniform(const struct medium *m, double value)
{
    double *values = zeros(m->s.points);
    for (int64_t i = 0; i < m->s.points; i++)
        values[i] = value;
    return on_device(values, m->s.points);
}

/* As the ions thin out they become the background, and raise V by 4 pi Q / (kappa volume). */
CASE(QUICK, solvent_with_few_ions_or_none)
{
    struct medium m = charged_cavity();
    double without = 0, energy = 0;
    OK(solve_medium(&m, "", &without));
    const double *expected = from_device(m.potential, m.s.points), kappa = 1e-6;
    m.ions = uniform(&m, 0);
    OK(solve_medium(&m, "", &energy));
    NEAR(energy, without, ROUNDING);
    CLOSE(from_device(m.potential, m.s.points), expected, m.s.points, ROUNDING);

    const double *rho = from_device(m.rho, m.s.points);
    double mean = 0;
    for (int64_t i = 0; i < m.s.points; i++)
        mean += rho[i] / (double)m.s.points;
    const double lift = 4 * M_PI * mean / kappa,
                 charge = mean * (double)m.s.points * m.s.volume_element;
    m.ions = uniform(&m, kappa);
    for (int guess = 0; guess < 2; guess++) {
        OK(solve_medium(&m, guess ? "guess=1" : "", &energy));
        NEAR(energy - 0.5 * lift * charge, without, 1e-6);
        NEAR(*from_device(m.potential, 1) - lift, expected[0], 1e-4);
    }
}

CASE(QUICK, solvent_of_a_uniform_charge)
{
    struct medium m = {coulomb_solver(small_grid(3), "")};
    m.potential = device_array(m.s.points);
    for (int round = 0; round < 12; round++) {
        const double rho = random_real(), kappa = round % 3 == 2 ? 1e-7 : 0;
        m.rho = uniform(&m, rho);
        m.epsilon = uniform(&m, 78.4);
        m.ions = round % 3 != 0 ? uniform(&m, kappa) : 0;
        OK(solve_medium(&m, "", NULL));
        CLOSE(from_device(m.potential, m.s.points),
              from_device(uniform(&m, kappa > 0 ? 4 * M_PI * rho / kappa : 0), m.s.points),
              m.s.points, ROUNDING);
    }
}

/* In a uniform dielectric of 2, with rho a cosine along the cube's side of 6. */
CASE(QUICK, solvent_with_next_to_no_ions)
{
    struct solver s = plan_only(small_grid(3), "");
    OK(psa_green_create_cell(s.plan, (double[]){6, 0, 0, 0, 6, 0, 0, 0, 6}, NULL, &s.green));
    const psa_address potential = device_array(s.points);
    const struct {
        double amplitude, mean, ions;
        const char *cause;
    } rows[] = {{1, 0, 1e-60},
                {1, 0, 1e-20},
                {1, 3e-16, 1e-40},
                {1, 1e-9, 1e-60, "pass no ions"},
                {1e-190, 0, 0, "too small"}};
    for (int k = 0; k < COUNT_OF(rows); k++) {
        double *grids = zeros(3 * s.points), energy = 0;
        for (int64_t p = 0; p < s.points; p++) {
            grids[p] =
                rows[k].mean + rows[k].amplitude * cos(2 * M_PI * (double)p / (double)s.grid.n[0]);
            grids[s.points + p] = 2;
            grids[2 * s.points + p] = rows[k].ions;
        }
        const psa_address rho = on_device(grids, 3 * s.points);
        note("row %d", k);
        const int status =
            psa_solve_solvent(s.plan, s.green, rho, rho + 8 * s.points, rho + 16 * s.points,
                              potential, NULL, &energy, NULL, NULL, 0);
        if (rows[k].cause != NULL) {
            REFUSED(status, rows[k].cause);
            continue;
        }
        OK(status);
        NEAR(energy, 972 / M_PI, 1e-9);
        NEAR(*from_device(potential, 1), 18 / M_PI, 1e-9);
    }
}
