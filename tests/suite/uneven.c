/* The tolerance on systems whose error is not spread evenly: a few orbitals are far wider, heavier
 * or closer to one another than the rest. The truth is the exact loop. */
#include "reference.h"

enum { SITES = 4, ORBITALS = SITES * SITES * SITES, SIDE = 20, POINTS = SIDE * SIDE * SIDE };
#define BOX 18.0

struct system {
    int wide;    /* orbitals of `wide_width`, which come last */
    int close;   /* orbitals that share a site with the one before */
    int heavy;   /* orbitals that are occupied ten times as much as the rest */
    int sharing; /* narrow orbitals that are rotated with the last one, by up to `angle` */
    double width, wide_width, scatter, angle;
    bool is_free, is_localised, is_orthogonal;
    long seed; /* unless 0, the plan has first kept its choice for the same sites, all alike */
};

static void put_gaussian(double *orbital, const double centre[3], double width, bool is_free)
{
    double factors[3][SIDE];
    for (int k = 0; k < 3 * SIDE; k++) {
        const double apart = k % SIDE * BOX / SIDE - centre[k / SIDE];
        factors[k / SIDE][k % SIDE] =
            exp(-0.5 * pow((is_free ? apart : remainder(apart, BOX)) / width, 2));
    }
    for (int p = 0; p < POINTS; p++)
        orbital[p] =
            factors[0][p % SIDE] * factors[1][p / SIDE % SIDE] * factors[2][p / SIDE / SIDE];
}

static struct orbitals draw_orbitals(const struct system *system)
{
    const struct orbitals set = {ORBITALS, zeros(ORBITALS * POINTS), zeros(ORBITALS),
                                 zeros(ORBITALS * POINTS)};
    for (int i = 0; i < ORBITALS; i++) {
        double *orbital = set.values + i * POINTS, centre[3];
        const int site = i < 2 * system->close ? i - i % 2 : i;
        for (int a = 0, rest = site; a < 3; a++, rest /= SITES)
            centre[a] = (rest % SITES + 0.5) * BOX / SITES + system->scatter * random_real();
        put_gaussian(orbital, centre,
                     i < ORBITALS - system->wide ? system->width : system->wide_width,
                     system->is_free);
        for (int j = 0; j < i && system->is_orthogonal; j++) {
            const double *other = set.values + j * POINTS, overlap = dot(orbital, other, POINTS);
            for (int p = 0; p < POINTS; p++)
                orbital[p] -= overlap * other[p];
        }
        const double norm = sqrt(dot(orbital, orbital, POINTS));
        for (int p = 0; p < POINTS; p++)
            orbital[p] /= norm;
        set.occupations[i] = (i + 3) % ORBITALS < system->heavy ? 10 : 1;
    }
    for (int k = 0; k < system->sharing; k++) {
        double *wide = set.values + (ORBITALS - 1) * POINTS, *narrow = set.values + k * POINTS;
        const double angle =
            system->angle * (0.9 + 0.1 * random_real()) * (random_below(2) ? 1 : -1);
        for (int p = 0; p < POINTS; p++) {
            const double was = narrow[p];
            narrow[p] = cos(angle) * was + sin(angle) * wide[p];
            wide[p] = cos(angle) * wide[p] - sin(angle) * was;
        }
    }
    return set;
}

static void keep_even_choice(const struct system *system, const struct solver *s, double tolerance)
{
    struct system even = *system;
    even.wide = even.close = even.heavy = even.sharing = 0;
    srand48(system->seed);
    const struct orbitals set = draw_orbitals(&even);
    psa_pairs *pairs = new_pairs();
    describe_side(pairs, PSA_LEFT, &set, POINTS);
    OK(psa_pairs_set_localised(pairs, system->is_localised));
    OK(psa_pairs_set_tolerance(pairs, tolerance));
    OK(psa_exchange(s->plan, s->green, pairs, NULL));
    srand48(system->seed);
}

/* Returns the share of the exact loop's work. */
static double expect_tolerance(const struct system *system, const double *tolerances, int count)
{
    struct solver s = plan_only(
        system->is_free ? FREE(SIDE, SIDE, SIDE) : PERIODIC(SIDE, SIDE, SIDE), "exact_below=0");
    OK(psa_green_create(s.plan, (double[]){BOX / SIDE, BOX / SIDE, BOX / SIDE}, NULL, &s.green));
    if (system->seed != 0)
        keep_even_choice(system, &s, tolerances[0]);
    const struct orbitals set = draw_orbitals(system);
    psa_pairs *pairs = new_pairs();
    const psa_address gradients = describe_side(pairs, PSA_LEFT, &set, POINTS);
    OK(psa_pairs_set_localised(pairs, system->is_localised));
    OK(psa_exchange(s.plan, s.green, pairs, NULL));
    const double *exact = from_device(gradients, ORBITALS * POINTS);
    double shares = 0;
    for (int t = 0; t < count; t++) {
        char reason[1024];
        double estimate = 0, share = 0, miss = 0;
        OK(psa_memory_upload(context, gradients, set.gradients, 8 * ORBITALS * POINTS));
        OK(psa_pairs_set_tolerance(pairs, tolerances[t]));
        OK(psa_exchange(s.plan, s.green, pairs, NULL));
        OK(psa_pairs_get_report(pairs, &estimate, &share, reason, sizeof reason));
        OK(psa_pairs_get_choice(pairs, reason, sizeof reason));
        if (strstr(reason, "no BLAS") != NULL || strstr(reason, "so small a grid") != NULL)
            skip("on this grid the device takes every pair");
        const double *got = from_device(gradients, ORBITALS * POINTS);
        for (int i = 0; i < ORBITALS * POINTS; i++)
            miss += pow(got[i] - exact[i], 2);
        const double error = sqrt(miss / dot(exact, exact, ORBITALS * POINTS));
        note("%d wide, %d close and %d heavy at %g: the error is %g, and the estimate %g. %s",
             system->wide, system->close, system->heavy, tolerances[t], error, estimate, reason);
        EXPECT(error <= tolerances[t]);
        shares += share;
    }
    tidy_up();
    return shares / count;
}

static void need_fast_device(void)
{
    if (!backend_is("cpu") && !context_int("is_gpu"))
        skip("it is too slow on an emulated GPU");
}

CASE(QUICK, tolerance_with_one_diffuse_orbital)
{
    need_fast_device();
    for (int draw = 0; draw < 8; draw++) {
        const struct system system = {draw > 0, .width = 0.7, 10, 0.3, .is_orthogonal = true};
        EXPECT(expect_tolerance(&system, (double[]){7e-3, 5e-3}, 2) < (draw > 0 ? 0.85 : 0.1));
    }
}

static void sweep(int systems)
{
    need_fast_device();
    for (int k = 0; k < systems; k++) {
        if (!is_my_share(k))
            continue;
        srand48(1000 + k);
        struct system system = {.width = 0.7 + 0.2 * random_real()};
        system.wide = (int[]){0, 1, 1, 1, 2, 3}[random_below(6)];
        system.sharing = (int[]){0, 0, 1, 1, 2, 7, 60}[random_below(7)];
        system.angle = asin(1 / sqrt(system.sharing + 1));
        system.close = random_below(3) == 0 ? 1 + (int)random_below(2) : 0;
        system.heavy = random_below(3) == 0 ? 1 + (int)random_below(3) : 0;
        system.wide_width = 6 * pow(2.5, random_real());
        system.scatter = 0.3 * pow(3, random_real());
        system.is_free = random_below(8) == 0;
        system.is_localised = random_below(2);
        system.is_orthogonal = !system.is_localised || random_below(2);
        const double tolerance = 7e-3 * pow(5, random_real());
        system.seed = k % 3 == 2 ? 5000 + k : 0;
        expect_tolerance(&system, (double[]){tolerance, tolerance / 2}, 2);
    }
}

CASE(LONG, every_one_of_a_thousand_uneven_systems_keeps_its_tolerance)
{
    sweep(1000);
}
