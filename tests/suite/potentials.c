/* The library's Green's functions against closed forms and published figures. */
#include "../../tools/analytic.h"
#include "reference.h"

static const struct interaction coulomb = {.alpha = 1};

/* The grids of psolver-accel check, which just hold a resolved Gaussian. */
static struct grid resolving_grid(int kind)
{
    const struct grid grids[KINDS] = {FREE(37, 39, 41), WIRE(37, 39, 35), SURFACE(36, 39, 35),
                                      PERIODIC(36, 30, 35)};
    return grids[kind];
}

static psa_options *options_for(const struct interaction *i)
{
    return options("alpha=%.17g,beta=%.17g,omega=%.17g,screening=%.17g", i->alpha, i->beta,
                   i->omega, i->screening);
}

static void check_gaussians(const struct solver *s, const struct lattice *lattice,
                            const struct interaction *interaction, double second_charge)
{
    const struct gaussian charges[] = {resolved_gaussian(lattice, 1, 1),
                                       resolved_gaussian(lattice, second_charge, -1)};
    double *rho = zeros(s->points);
    for (int c = 0; c < 2; c++)
        add_gaussian(lattice, &charges[c], rho);
    const double error = potential_error(lattice, charges, 2, interaction, solved(s, rho, NULL));
    if (!(error < 1e-10))
        fail_at(__FILE__, __LINE__, "error %g with alpha %g, beta %g, omega %g, screening %g",
                error, interaction->alpha, interaction->beta, interaction->omega,
                interaction->screening);
}

static void check_coulomb(struct grid grid, const double step[3])
{
    const struct lattice lattice = orthogonal_lattice(grid.n, grid.periodic, step);
    struct solver s = plan_only(grid, "");
    OK(psa_green_create(s.plan, step, NULL, &s.green));
    check_gaussians(&s, &lattice, &coulomb, 0.5);
    check_gaussians(&s, &lattice, &coulomb, -1);
}

CASE(QUICK, potential_of_gaussians_charged_or_not)
{
    for (int kind = 0; kind < KINDS; kind++)
        check_coulomb(resolving_grid(kind), spacing);
}

CASE(QUICK, potential_in_flat_and_long_boxes)
{
    check_coulomb(FREE(37, 39, 400), spacing);
    check_coulomb(FREE(160, 150, 41), spacing);
    check_coulomb(WIRE(37, 39, 6), spacing);
    check_coulomb(SURFACE(8, 150, 6), spacing);
    check_coulomb(FREE(37, 150, 41), (double[]){3e-3, 0.8e-3, 2.8e-3});
}

CASE(QUICK, potential_under_each_interaction)
{
    const struct interaction interactions[] = {
        {.alpha = 1, .screening = 0.9},              /* Yukawa */
        {.beta = 1, .omega = 0.33},                  /* erf */
        {.alpha = 1, .beta = -1, .omega = 0.11},     /* erfc, as in HSE */
        {.alpha = 0.19, .beta = 0.46, .omega = 0.33} /* CAM-B3LYP */
    };
    for (int kind = 0; kind < KINDS; kind++) {
        const struct grid grid = resolving_grid(kind);
        const struct lattice lattice = orthogonal_lattice(grid.n, grid.periodic, spacing);
        struct solver s = plan_only(grid, "");
        for (int i = 0; i < COUNT_OF(interactions); i++) {
            OK(psa_green_create(s.plan, spacing, options_for(&interactions[i]), &s.green));
            check_gaussians(&s, &lattice, &interactions[i], 0.5);
        }
    }
}

CASE(QUICK, potential_in_skew_cells)
{
    const struct lattice lattices[] = {
        {{36, 30, 35}, {1, 1, 1}, {9, 1, 0.5, 2, 7, -1, -1.5, 2.5, 8}},
        {{36, 39, 35}, {1, 0, 1}, {9, 0, 0, 0, 11.7, 0, -4.5, 0, 7.794228634059948}}};
    const struct interaction mixed = {.alpha = 0.19, .beta = 0.46, .omega = 0.33};
    for (int l = 0; l < COUNT_OF(lattices); l++) {
        struct solver s = plan_only(resolving_grid(3 - l), "");
        OK(psa_green_create_cell(s.plan, lattices[l].cell, NULL, &s.green));
        check_gaussians(&s, &lattices[l], &coulomb, 0.5);
        OK(psa_green_update(s.green, NULL, options_for(&mixed)));
        check_gaussians(&s, &lattices[l], &mixed, 0.5);
    }
}

CASE(QUICK, potential_after_the_cell_changes)
{
    for (int kind = 0; kind < KINDS; kind++) {
        const struct grid grid = resolving_grid(kind);
        struct lattice lattice =
            orthogonal_lattice(grid.n, grid.periodic, (double[]){0.33, 0.32, 0.3});
        struct solver s = plan_only(grid, "");
        OK(psa_green_create(s.plan, spacing, options("reserve=skew"), &s.green));
        lattice.cell[6] = grid.periodic[0] ? 0.7 : 0;
        int64_t live[2], peak[2];
        OK(psa_memory_usage(context, "psa:green", &live[0], &peak[0]));
        OK(psa_green_update(s.green, lattice.cell, NULL));
        OK(psa_memory_usage(context, "psa:green", &live[1], &peak[1]));
        EXPECT(live[0] == live[1] && peak[0] == peak[1]);
        check_gaussians(&s, &lattice, &coulomb, 0.5);
    }
}

/* Every orbital is the same one, doubly occupied; the figure is -1/4 of the exchange energy. */
static void check_published(struct grid grid, int64_t count, double (*orbital)(const double r[3]),
                            double published)
{
    const double step[3] = {10 / (double)grid.n[0], 10 / (double)grid.n[1], 10 / (double)grid.n[2]};
    const struct lattice lattice = orthogonal_lattice(grid.n, grid.periodic, step);
    struct solver s = plan_only(grid, "");
    OK(psa_green_create(s.plan, step, NULL, &s.green));
    double *phi = zeros(s.points), *occupations = zeros(count), energy = 0;
    for (int64_t i = 0; i < s.points; i++) {
        double r[3];
        lattice_point(&lattice, i, r);
        phi[i] = orbital(r) / sqrt(step[0] * step[1] * step[2]);
    }
    const psa_address all = device_array(count * s.points), one = on_device(phi, s.points);
    for (int64_t i = 0; i < count; i++) {
        OK(psa_memory_copy(context, all + 8 * i * s.points, one, 8 * s.points));
        occupations[i] = 2;
    }
    psa_pairs *pairs = new_pairs();
    OK(psa_pairs_set_orbitals(pairs, PSA_LEFT, count, all, 0, occupations));
    OK(psa_pairs_set_scale(pairs, 0.5));
    OK(psa_exchange(s.plan, s.green, pairs, &energy));
    printf("# %.11e, published %.11e\n", -energy / 4, published);
    NEAR(-energy / 4, published, 1e-10);
}

static double periodic_orbital(const double r[3])
{
    double product = 1, sum = 0;
    for (int a = 0; a < 3; a++) {
        const double k = 2 * M_PI / 10, c = cos(k * r[a]);
        product *= exp(c);
        sum += k * k * (1 - c * c - c);
    }
    return product * sum;
}

static double gaussian_orbital(const double r[3])
{
    return exp(-pow(r[0] - 5, 2) - pow(r[1] - 5, 2) - pow(r[2] - 5, 2)) / pow(M_PI, 1.5);
}

CASE(LONG, published_energy_of_h2o_32)
{
    check_published(PERIODIC(96, 96, 96), 128, periodic_orbital, 2.58716368342e16);
}

CASE(LONG, published_energy_of_aflatoxin)
{
    check_published(FREE(209, 191, 145), 58, gaussian_orbital, 1.28176013822e8);
}
