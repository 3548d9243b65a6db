/* Locality for delocalised orbitals, as grids and as coefficients, on one rank and on several. The
 * truth is the exact loop, which other cases check against direct sums. */
#include "../chain.h"
#include "verdicts.h"

static void need_speed(void)
{
    need_tiles();
    if (!backend_is("cpu") && !context_int("is_gpu"))
        skip("it is too slow on an emulated GPU");
}

static void need_locality(const struct verdict *v)
{
    if (strstr(v->choice, "no BLAS") != NULL ||
        (!backend_is("cpu") && strstr(v->choice, "so small a grid") != NULL))
        skip("on this grid the device takes every pair");
}

/* The orbitals of a chain as their Bloch sums, which are as far from local as can be. */
static struct test_mesh bloch_sums(bool is_complex, bool has_waves)
{
    enum { COUNT = 64 };
    struct test_mesh mesh = new_mesh(PERIODIC(12, 12, 4 * COUNT), "", "");
    const int64_t *n = mesh.solver.grid.n, points = mesh.solver.points;
    memcpy(mesh.cell, (const double[]){9, 0, 0, 0, 9, 0, 0, 0, 3 * COUNT}, sizeof mesh.cell);
    OK(psa_green_update(mesh.solver.green, mesh.cell, NULL));
    mesh.is_plain = !has_waves;
    mesh.is_complex = is_complex;
    struct test_kpoint *at = draw_kpoint(&mesh, PSA_LEFT, (const double[3]){0}, COUNT, false);
    double *site = zeros(points);
    add_chain_orbital(site, n, 1, 0, COUNT, 1);
    at->weight = 1;
    at->values = zeros(COUNT * at->size);
    for (int64_t k = 0; k < COUNT; k++) {
        at->occupations[k] = 1;
        for (int64_t j = 0; j < COUNT; j++) {
            const double complex phase = cexp(2 * M_PI * I * (double)(j * k) / COUNT);
            for (int64_t p = 0; p < points; p++) {
                double *value =
                    at->values + k * at->size + ((p + j * points / COUNT) % points << is_complex);
                value[0] += site[p] * (creal(phase) + !is_complex * cimag(phase));
                value[is_complex] += site[p] * is_complex * cimag(phase);
            }
        }
    }
    if (!has_waves)
        return mesh;
    at->miller = (int64_t *)zeros(3 * points);
    for (int64_t i = 0; i < points; i++) {
        const int64_t m[3] = {i % 12 - 6, i / 12 % 12 - 6, i / 144 - n[2] / 2};
        if (m[0] > -6 && m[1] > -6 && m[2] > -n[2] / 2 &&
            (is_complex || m[0] + 100 * m[1] + 10000 * m[2] >= 0))
            memcpy(at->miller + 3 * at->waves++, m, sizeof m);
    }
    const psa_address waves = on_device(zeros(2 * COUNT * at->waves), 2 * COUNT * at->waves);
    OK(psa_waves_from_grids(mesh.solver.plan, at->waves, at->miller, is_complex, COUNT, 1,
                            on_device(at->values, COUNT * at->size), waves, 0));
    at->size = 2 * at->waves;
    at->values = from_device(waves, COUNT * at->size);
    return mesh;
}

CASE(QUICK, tolerance_with_bloch_sums_and_coefficients_over_ranks)
{
    need_speed();
    for (int k = 0; k < 3; k++) {
        struct test_mesh mesh = bloch_sums(k == 0, k == 2);
        const double energy = solve_exactly(&mesh, NULL);
        double share = 0;
        for (int64_t count = 1; count <= 3; count += 2) {
            struct test_ranks *ranks = share_evenly(&mesh, count, "", 1e-2);
            on_all_ranks(ranks, call_exchange);
            const struct verdict v = judge(ranks, energy, 1);
            need_locality(&v);
            EXPECT(v.error < 1e-2 && v.share < 0.35 && (count == 1 || v.share < 1.25 * share));
            share = v.share;
        }
        tidy_up();
    }
}

enum { SITES = 4, ORBITALS = SITES * SITES * SITES };

struct insulator {
    struct grid grid;
    double hardness; /* from 0 to 1 */
    bool is_cubic, is_complex, is_grids, is_localised, has_two_sets;
};

/* A lopsided bump near its own site. The sites keep away from the ends of a free axis. */
static void put_bump(const struct insulator *system, const struct test_kpoint *at, int64_t site,
                     double complex *row)
{
    double centre[3], slope[3];
    for (int a = 0; a < 3; a++, site /= SITES) {
        centre[a] = ((double)(site % SITES) - 1.5 + 0.2 * random_real()) / SITES;
        centre[a] = 0.5 + (system->grid.periodic[a] ? 1 : 0.8) * centre[a];
        slope[a] = random_real();
    }
    const double complex phase = system->is_complex ? cexp(3 * I * random_real()) : 1;
    const double width = 0.3 + 0.3 * system->hardness + 0.03 * random_real();
    for (int64_t w = 0; w < at->waves; w++) {
        double square = 0, turns = 0, lean = 0;
        for (int a = 0; a < 3; a++) {
            const double m = (double)at->miller[3 * w + a];
            square += pow(4 * m / (double)system->grid.n[a], 2);
            turns += m * centre[a];
            lean += 4 * m / (double)system->grid.n[a] * slope[a];
        }
        row[w] = phase * (1 + I * lean) * sqrt(1 - square) * cexp(-2 * M_PI * I * turns) /
                 pow(1 + square / (width * width), 2);
    }
}

static void delocalise(const struct test_kpoint *at)
{
    for (int64_t k = 0; k < 10 * ORBITALS; k++) {
        double *a = at->values + k % ORBITALS * at->size,
               *b = at->values + (k + 1 + random_below(ORBITALS - 1)) % ORBITALS * at->size;
        const double angle = 3 * random_real(), c = cos(angle), s = sin(angle);
        for (int64_t i = 0; i < at->size; i++) {
            const double was = a[i];
            a[i] = c * was + s * b[i];
            b[i] = c * b[i] - s * was;
        }
    }
}

static void make_grids(const struct test_mesh *mesh, struct test_kpoint *at)
{
    const int64_t size = mesh->solver.points << mesh->is_complex;
    const psa_address grids = on_device(zeros(ORBITALS * size), ORBITALS * size);
    OK(psa_waves_to_grids(
        plan_only(PERIODIC(mesh->solver.grid.n[0], mesh->solver.grid.n[1], mesh->solver.grid.n[2]),
                  "")
            .plan,
        at->waves, at->miller, mesh->is_complex, ORBITALS, 1,
        on_device(at->values, ORBITALS * at->size), 0, grids));
    at->miller = NULL;
    at->size = size;
    at->values = from_device(grids, ORBITALS * size);
}

static struct test_mesh draw_insulator(const struct insulator *system)
{
    struct test_mesh mesh = new_mesh(system->grid, random_below(2) ? "" : "beta=-1,omega=0.3", "");
    for (int k = 0; k < 9; k++)
        mesh.cell[k] = system->is_cubic ? 18 * (k % 4 == 0) : 4 * mesh.cell[k];
    OK(psa_green_update(mesh.solver.green, mesh.cell, NULL));
    mesh.is_complex = system->is_complex;
    mesh.is_plain = system->is_grids;
    for (int side = 0; side <= system->has_two_sets; side++) {
        struct test_kpoint *at = draw_kpoint(&mesh, side, (const double[3]){0}, ORBITALS, true);
        list_sphere(&mesh, at);
        at->weight = 1;
        at->values = zeros(ORBITALS * at->size);
        for (int64_t i = 0; i < ORBITALS; i++) {
            at->occupations[i] = 2 - side;
            put_bump(system, at, i, (double complex *)(at->values + i * at->size));
        }
        if (!system->is_localised)
            delocalise(at);
        if (system->is_grids)
            make_grids(&mesh, at);
    }
    return mesh;
}

static double *reversed(const void *rows, int64_t count, int64_t waves, int64_t each)
{
    double *turned = zeros(count * waves * each);
    for (int64_t i = 0; i < count * waves; i++)
        memcpy(turned + each * (i - i % waves + waves - 1 - i % waves),
               (const double *)rows + each * i, 8 * (size_t)each);
    return turned;
}

static void list_waves_backwards(struct test_rank *rank)
{
    struct test_kpoint *at = rank->mesh.at[PSA_LEFT];
    at->miller = (int64_t *)reversed(at->miller, 1, at->waves, 3);
    at->values = reversed(at->values, at->count, at->waves, 2);
    at->expected = reversed(at->expected, at->count, at->waves, 2);
    use_context(rank->context);
    rank->pairs = describe_mesh(&rank->mesh);
    use_context(NULL);
}

struct run {
    double tolerance;
    int64_t ranks;
    const char *settings;
    bool has_other_order; /* of the waves, on its last rank */
    bool follows;         /* a second call takes the kept choice */
};

static struct verdict expect_tolerance(const struct insulator *system, const struct test_mesh *mesh,
                                       double energy, struct run run)
{
    struct test_ranks *ranks = share_evenly(mesh, run.ranks, run.settings, run.tolerance);
    if (run.has_other_order)
        list_waves_backwards(&ranks->rank[run.ranks - 1]);
    for (int64_t r = 0; r < run.ranks; r++)
        OK(psa_pairs_set_localised(ranks->rank[r].pairs, system->is_localised));
    for (int call = 0; call <= run.follows; call++)
        on_all_ranks(ranks, call_exchange);
    const struct verdict v = judge(ranks, energy, 1 + run.follows);
    EXPECT(v.error <= run.tolerance && v.energy_error <= run.tolerance &&
           v.estimate <= run.tolerance);
    return v;
}

CASE(QUICK, tolerance_takes_weak_pairs_of_coefficients_to_a_body_centred_grid)
{
    need_tiles();
    const struct insulator system = {PERIODIC(48, 48, 48), 0.1, .is_cubic = true};
    struct test_mesh mesh = draw_insulator(&system);
    const double energy = solve_exactly(&mesh, NULL);
    for (int k = 0; k < (backend_is("cpu") || context_int("is_gpu") ? 3 : 1); k++) {
        const struct verdict v =
            expect_tolerance(&system, &mesh, energy, (struct run){2e-3, 1 + k, "", k == 2, true});
        need_locality(&v);
        EXPECT(strstr(v.choice, "the weak ones on a body-centred grid") != NULL && v.share < 0.1);
    }
}

CASE(LONG, tolerance_takes_weak_pairs_of_complex_grids_to_a_smaller_one_on_any_device)
{
    const struct insulator system = {SURFACE(48, 48, 48), 0.1, .is_complex = true, .is_grids = true,
                                     .is_localised = true};
    struct test_mesh mesh = draw_insulator(&system);
    const double energy = solve_exactly(&mesh, NULL);
    const struct verdict v = expect_tolerance(&system, &mesh, energy, (struct run){2e-3, 1, ""});
    need_locality(&v);
    EXPECT(strstr(v.choice, "the weak ones on a grid") != NULL);
}

/* An attempt that runs out of room may already have rotated the library's copy of the orbitals. */
CASE(QUICK, tolerance_for_coefficients_within_any_limit)
{
    need_speed();
    const struct insulator system = {PERIODIC(36, 36, 36), 0.3, .is_cubic = true};
    struct test_mesh mesh = draw_insulator(&system);
    const double energy = solve_exactly(&mesh, NULL);
    const int runs = 11;
    int local = 0;
    for (int k = 0; k < runs; k++) {
        /* A GPU's BLAS takes 32 MiB or more of it. */
        const double limit = 4e6 * pow(backend_is("cpu") ? 1.3 : 1.8, k);
        char settings[64];
        snprintf(settings, sizeof settings, "workspace_limit=%.0f", limit);
        const struct verdict v =
            expect_tolerance(&system, &mesh, energy, (struct run){5e-3, 1, settings});
        local += strstr(v.choice, "localised orbitals") != NULL;
        if (k == runs - 1)
            need_locality(&v);
    }
    EXPECT(local > 0 && local < runs);
}

static void sweep(int first, int count)
{
    int weak = 0, done = 0;
    need_tiles();
    if (!backend_is("cpu"))
        skip("each new length is a compilation");
    for (int k = first; k < first + count; k++) {
        if (count > 100 && !is_my_share(k))
            continue;
        srand48((long)k * k * 104729);
        struct insulator system = {.hardness = drand48(), .is_cubic = k % 2 == 0};
        const int64_t side = 28 + random_below(7);
        for (int a = 0; a < 3; a++) {
            system.grid.n[a] = side + (system.is_cubic ? 0 : random_below(5));
            system.grid.periodic[a] = k % 8 != 3 || a != 1;
        }
        system.is_complex = k % 3 == 0;
        system.is_grids = random_below(3) == 0;
        system.is_localised = random_below(4) == 0;
        system.has_two_sets = random_below(5) == 0;
        struct test_mesh mesh = draw_insulator(&system);
        const double energy = solve_exactly(&mesh, NULL);
        mesh.gap = random_below(2);
        mesh.wants_energy_alone = random_below(8) == 0;
        struct run run = {pow(10, -1.7 - 2 * drand48()), 1 + random_below(3)};
        run.settings = random_below(2) ? "poison=0" : "";
        run.has_other_order = !system.is_grids && random_below(4) == 0;
        run.follows = random_below(4) == 0;
        const struct verdict v = expect_tolerance(&system, &mesh, energy, run);
        need_locality(&v);
        weak += strstr(v.choice, "the weak ones on") != NULL;
        done++;
        tidy_up();
    }
    EXPECT(4 * weak > done);
}

CASE(QUICK, tolerance_with_drawn_insulators)
{
    sweep(0, 8);
}

CASE(LONG, every_one_of_a_thousand_drawn_insulators_keeps_its_tolerance)
{
    sweep(100, 1000);
}
