/* The interactions and G = 0 terms of plane-wave codes, and a host's whole spectrum. */
#include "reference.h"

static const double box[9] = {5, 0, 0, 0, 4, 0, 0, 0, 4.5};

static double zero_term(const struct solver *s, const double *cell, psa_options *given)
{
    psa_green *green = NULL;
    double term = 0;
    OK(psa_green_create_cell(s->plan, cell, given, &green));
    OK(psa_green_get_real(green, "at_zero", &term));
    OK(psa_green_destroy(green));
    return term;
}

/* A short-range interaction's whole integral, less the volume times its sum over the images. */
static double less_images(double integral, double (*v)(double r, double p), double p)
{
    double sum = 0;
    for (int k = 0; k < 41 * 41 * 41; k++) {
        const int i = k % 41 - 20, j = k / 41 % 41 - 20, l = k / 41 / 41 - 20;
        const double r = sqrt(pow(10.0 * i, 2) + pow(4.0 * j, 2) + pow(4.5 * l, 2));
        sum += r > 0 ? v(r, p) : 0;
    }
    return integral - 180 * sum;
}

static double yukawa(double r, double mu)
{
    return exp(-mu * r) / r;
}

static double short_range(double r, double omega)
{
    return erfc(omega * r) / r;
}

static double gaussian(double r, double a)
{
    return exp(-a * r * r);
}

CASE(QUICK, probe_term_takes_away_the_images)
{
    const struct solver s = plan_only(small_grid(3), "");
    const double ranges[] = {0.4, 1, 30};
    for (int k = 0; k < COUNT_OF(ranges); k++) {
        const double p = ranges[k], a = p * p / 10;
        note("range %g", p);
        NEAR(zero_term(&s, box, options("g0=probe,mesh_x=2,screening=%a", p)),
             less_images(4 * M_PI / p / p, yukawa, p), 1e-10);
        NEAR(zero_term(&s, box, options("g0=probe,mesh_x=2,beta=-1,omega=%a", p / 4)),
             less_images(16 * M_PI / p / p, short_range, p / 4), 1e-10);
        NEAR(zero_term(&s, box, options("g0=probe,mesh_x=2,alpha=0,gamma=1,exponent=%a", a)),
             less_images(pow(M_PI / a, 1.5), gaussian, a), 1e-10);
    }
    const double cube[9] = {3, 0, 0, 0, 3, 0, 0, 0, 3}, madelung = 2.837297479480620;
    NEAR(zero_term(&s, cube, options("g0=probe")), 9 * madelung, ROUNDING);
    NEAR(zero_term(&s, cube, options("g0=gygi,g0_alpha=0.05")), 9 * madelung, ROUNDING);
    /* The coarser mesh is that of a cube of half the edge, with an eighth of the volume. */
    NEAR(zero_term(&s, cube, options("g0=gygi,g0_alpha=0.012,extrapolation=1")),
         8.0 / 7 * (9 - 2.25) * madelung, ROUNDING);
    NEAR(zero_term(&s, box, options("g0=gygi,g0_alpha=0.01,screening=500")), 4 * M_PI / 25e4, 1e-6);
    REFUSED(psa_green_create(s.plan, spacing, options("g0=gygi"), &(psa_green *){NULL}),
            "g0_alpha");
    REFUSED(psa_green_create(s.plan, spacing, options("g0=ewald,extrapolation=1"),
                             &(psa_green *){NULL}),
            "extrapolation needs");
    REFUSED(psa_green_create(s.plan, spacing, options("gamma=1"), &(psa_green *){NULL}),
            "exponent");
    REFUSED(psa_green_create(s.plan, spacing, options("strict=1,g0_alpha=1"), &(psa_green *){NULL}),
            "g0=gygi");
}

CASE(QUICK, multiplier_with_a_sphere_and_extrapolation)
{
    struct solver s = plan_only(small_grid(3), "");
    const double shifts[][3] = {{0, 0, 0}, {0.5, 0, -2.0 / 3}, {-1, 0, 2.0 / 3}};
    const int64_t *n = s.grid.n, mesh[3] = {2, 1, 3};
    OK(psa_green_create_cell(s.plan, box,
                             options("g0=value,g0_value=7,gamma=2,exponent=0.6,mesh_x=2,mesh_z=3,"
                                     "extrapolation=1,pair_cutoff=6"),
                             &s.green));
    for (int k = 0; k < COUNT_OF(shifts); k++) {
        const double *shift = shifts[k];
        OK(psa_green_update(s.green, NULL,
                            options("shift_x=%.8f,shift_z=%.8f", shift[0], shift[2])));
        double *expected = zeros(s.points);
        for (int64_t i = 0; i < s.points; i++) {
            const int64_t at[3] = {i % n[0], i / n[0] % n[1], i / n[0] / n[1]};
            double g2 = 0, q2 = 0;
            bool is_coarse = true;
            for (int a = 0; a < 3; a++) {
                const double m = (double)(2 * at[a] < n[a] ? at[a] : at[a] - n[a]);
                g2 += pow(2 * M_PI * m / box[4 * a], 2);
                q2 += pow(2 * M_PI * (m + shift[a]) / box[4 * a], 2);
                is_coarse &= lround((m + shift[a]) * (double)mesh[a]) % 2 == 0;
            }
            expected[i] =
                g2 > 12     ? 0
                : q2 == 0   ? 7
                : is_coarse ? 0
                            : 8.0 / 7 * (4 * M_PI / q2 + 2 * pow(M_PI / 0.6, 1.5) * exp(-q2 / 2.4));
        }
        CLOSE(multiplier_of_point_charge(&s), expected, s.points, ROUNDING);
    }
}

/* The exchange of one Gaussian orbital in each cell, over a mesh of 2 along each periodic axis. */
static double gaussian_exchange(struct grid grid, const char *interaction)
{
    const double edge = 12, cell[9] = {edge, 0, 0, 0, edge, 0, 0, 0, edge};
    struct solver s = plan_only(grid, "");
    const int64_t *n = grid.n, *periodic = grid.periodic,
                  count = 1 << (periodic[0] + periodic[1] + periodic[2]);
    OK(psa_green_create_cell(s.plan, cell,
                             options("%s,mesh_x=%d,mesh_y=%d,mesh_z=%d", interaction,
                                     1 + (int)periodic[0], 1 + (int)periodic[1],
                                     1 + (int)periodic[2]),
                             &s.green));
    psa_pairs *pairs = new_pairs();
    OK(psa_pairs_set_complex(pairs, 1));
    for (int corner = 0; corner < 8; corner++) {
        const double k[3] = {0.5 * (corner & 1), 0.25 * (corner & 2), 0.125 * (corner & 4)};
        if (k[0] > (double)periodic[0] || k[1] > (double)periodic[1] || k[2] > (double)periodic[2])
            continue;
        double complex *u = (double complex *)zeros(2 * s.points);
        for (int64_t i = 0; i < s.points; i++) {
            const int64_t at[3] = {i % n[0], i / n[0] % n[1], i / n[0] / n[1]};
            u[i] = pow(M_PI, -0.75);
            for (int a = 0; a < 3; a++) {
                const double x = (double)at[a] / (double)n[a] - 0.5;
                u[i] *= cexp(-0.5 * edge * edge * x * x - 2 * M_PI * I * k[a] * x);
            }
        }
        OK(psa_pairs_add_kpoint(pairs, PSA_LEFT, k, 1 / (double)count, 1,
                                on_device((double *)u, 2 * s.points), 0, 0, NULL));
    }
    double energy = 0;
    OK(psa_exchange(s.plan, s.green, pairs, &energy));
    return energy;
}

/* Its density is exp(-r^2), whose energy with itself is known. */
CASE(QUICK, wigner_seitz_cut_gives_an_isolated_orbital_its_energy)
{
    if (!backend_is("cpu") && !context_int("is_gpu"))
        skip("these grids take long to compile");
    const double coulomb = -0.5 * sqrt(2 / M_PI), of_gaussian = -0.5 * pow(1 + 2 * 0.3, -1.5);
    NEAR(gaussian_exchange(PERIODIC(30, 30, 30), "g0=wigner-seitz"), coulomb, 1e-9);
    NEAR(gaussian_exchange(SURFACE(30, 30, 30), "g0=wigner-seitz"), coulomb, 1e-9);
    NEAR(gaussian_exchange(WIRE(30, 30, 30), "g0=wigner-seitz,gamma=1,exponent=0.3"),
         coulomb + of_gaussian, 1e-9);
    NEAR(gaussian_exchange(PERIODIC(30, 30, 30), "g0=wigner-seitz,alpha=0,beta=1,omega=0.1"),
         -1 / sqrt(M_PI * (2 + 100)), 1e-9);
    NEAR(gaussian_exchange(SURFACE(30, 30, 30), "alpha=0,gamma=1,exponent=0.3"), of_gaussian, 1e-9);
}

CASE(TINY, a_whole_spectrum_keeps_its_asymmetry)
{
    for (int kind = 2; kind < KINDS; kind++) {
        struct solver s = plan_only(small_grid(kind), "");
        const int64_t count = s.padded[0] * s.padded[1] * s.padded[2];
        const double *rho = random_array(2 * s.points);
        const psa_address grid = on_device(rho, 2 * s.points),
                          potential = device_array(2 * s.points);
        s.whole_multiplier = zeros(count);
        for (int64_t k = 0; k < count; k++)
            s.whole_multiplier[k] =
                cos(2 * M_PI * (double)(k % s.padded[0]) / (double)s.padded[0]) + 2;
        OK(psa_green_create_from_spectrum(s.plan, s.whole_multiplier, count, s.volume_element,
                                          &s.green));
        expect_reference_solve(&s);

        s.whole_multiplier = random_array(count);
        OK(psa_green_set_spectrum(s.green, s.whole_multiplier, count));
        REFUSED(psa_solve(s.plan, s.green, grid, potential, NULL), "asymmetric spectrum");
        REFUSED(psa_green_set_spectrum(s.green, s.whole_multiplier, count - 1), "count");
        double *spoiled = copy_of(s.whole_multiplier, count);
        spoiled[3] = NAN;
        REFUSED(psa_green_set_spectrum(s.green, spoiled, count), "values[3]");
        OK(psa_solve_complex(s.plan, s.green, grid, potential, NULL));
        CLOSE(from_device(potential, 2 * s.points), reference_solve(&s, rho, true), 2 * s.points,
              ROUNDING);
    }
}
