/* Exchange to a tolerance, against the exact loop, which other cases check against direct sums. */
#include "../chain.h"
#include "reference.h"

enum { COUNT = 64 };

struct trial {
    struct solver s;
    psa_pairs *pairs;
    int sets;
    int64_t doubles, size; /* of a value, and of a set */
    struct orbitals set[2];
    psa_address gradients[2];
    double *exact, exact_energy; /* of the sets, one after the other */
    double error, estimate, share, energy;
    char reason[1024], choice[1024];
};

/* Random rotations between pairs of orbitals spread each over all that are occupied alike. */
static void mix(const struct orbitals *set, int64_t doubles, int64_t size)
{
    for (int k = 0; k < 12 * COUNT; k++) {
        const int64_t i = k % COUNT, j = random_below(COUNT);
        const double angle = 3 * random_real(), c = cos(angle), s = sin(angle);
        double *a = set->values + i * size, *b = set->values + j * size;
        for (int64_t p = 0; i != j && set->occupations[i] == set->occupations[j] && p < size;
             p += doubles) {
            const double complex x = a[p] + I * (doubles - 1) * a[p + doubles - 1],
                                 y = b[p] + I * (doubles - 1) * b[p + doubles - 1];
            const double complex turn = doubles == 2 ? (0.6 + 0.8 * I) * s : s,
                                 u = c * x + turn * y, v = c * y - conj(turn) * x;
            a[p + doubles - 1] = cimag(u), b[p + doubles - 1] = cimag(v);
            a[p] = creal(u), b[p] = creal(v);
        }
    }
}

static double *run(struct trial *t, double tolerance)
{
    double *got = zeros(2 * t->size);
    OK(psa_pairs_set_tolerance(t->pairs, tolerance));
    for (int s = 0; s < t->sets; s++)
        OK(psa_memory_upload(context, t->gradients[s], t->set[s].gradients, 8 * t->size));
    OK(psa_exchange(t->s.plan, t->s.green, t->pairs, &t->energy));
    OK(psa_pairs_get_report(t->pairs, &t->estimate, &t->share, t->reason, sizeof t->reason));
    OK(psa_pairs_get_choice(t->pairs, t->choice, sizeof t->choice));
    for (int s = 0; s < t->sets; s++) {
        OK(psa_memory_download(context, got + s * t->size, t->gradients[s], 8 * t->size));
        for (int64_t i = 0; i < t->size; i++)
            got[s * t->size + i] -= t->set[s].gradients[i];
    }
    return got;
}

static void take_reference(struct trial *t)
{
    t->exact = run(t, 0);
    t->exact_energy = t->energy;
}

enum {
    COMPLEX = 1,
    TWO_SETS = 2,
    UNMIXED = 4,
    TWO_OCCUPATIONS = 8,
    ALL_DIFFERENT = 16,
    EXTENDED = 32,
    SMOOTH = 64
};

static struct trial open_trial(struct solver s, int features)
{
    struct trial t = {s, new_pairs(), features & TWO_SETS ? 2 : 1, features & COMPLEX ? 2 : 1};
    const int64_t size = t.doubles * s.points;
    t.size = COUNT * size;
    OK(psa_pairs_set_complex(t.pairs, t.doubles - 1));
    OK(psa_pairs_set_scale(t.pairs, 0.4));
    for (int side = 0; side < t.sets; side++) {
        struct orbitals *set = &t.set[side];
        *set = (struct orbitals){COUNT, features & EXTENDED ? random_array(t.size) : zeros(t.size),
                                 zeros(COUNT), random_array(t.size)};
        for (int64_t i = 0; i < COUNT; i++) {
            add_chain_orbital(set->values + i * size, s.grid.n, t.doubles, i, COUNT,
                              (features & SMOOTH ? 0.4 : 0.7) + 0.1 * side);
            set->occupations[i] = features & TWO_OCCUPATIONS && i % 4 == 1 ? 0.5 : 2;
        }
        if (!(features & UNMIXED))
            mix(set, t.doubles, size);
        for (int64_t i = 0; features & ALL_DIFFERENT && i < COUNT; i++)
            set->occupations[i] -= 0.01 * (double)i;
        t.gradients[side] = describe_side(t.pairs, side, set, size);
    }
    take_reference(&t);
    return t;
}

static double error_of(const struct trial *t, const double *got)
{
    double miss = 0;
    for (int64_t i = 0; i < 2 * t->size; i++)
        miss += pow(got[i] - t->exact[i], 2);
    return sqrt(miss / dot(t->exact, t->exact, 2 * t->size));
}

static void expect_within(struct trial *t, double tolerance)
{
    t->error = error_of(t, run(t, tolerance));
    note("at %g: the error is %g, the estimate %g and the share %g. %s", tolerance, t->error,
         t->estimate, t->share, t->choice);
    if (backend_is("opencl") && context_int("is_gpu") && strstr(t->choice, "so small a grid"))
        skip("without a BLAS, a GPU rightly takes the exact loop on this grid");
    EXPECT(t->reason[0] == '\0' && t->share < 0.7 && t->error < tolerance);
    EXPECT(t->estimate < 3 * t->error && t->error < 3 * t->estimate);
    EXPECT(fabs(t->energy / t->exact_energy - 1) < tolerance);
    EXPECT(live_bytes(context, "psa:workspace") <
           8 * t->size + 4 * plan_int(t->s.plan, "exchange_bytes"));
}

/* Mixed precision is left in any case. */
static void expect_every_pair(struct trial *t, const char *reason)
{
    t->error = error_of(t, run(t, 1e-2));
    note("the error is %g, and the choice '%s'", t->error, t->choice);
    EXPECT(t->error < (t->share == 1 ? 1e-6 : 1e-2) &&
           fabs(t->energy / t->exact_energy - 1) < 1e-2);
    EXPECT(strstr(t->choice, "mixed precision") != NULL &&
           strstr(t->choice, "every pair") != NULL && strstr(t->choice, reason) != NULL);
}

static struct solver chain_solver(const char *settings)
{
    char all[128];
    snprintf(all, sizeof all, "exact_below=0,%s", settings);
    return coulomb_solver(PERIODIC(12, 12, 160), all);
}

/* A device that compiles its kernels as it goes has the other cases only on a real GPU. */
static void need_speed(bool is_needed)
{
    if (is_needed && !backend_is("cpu") && !context_int("is_gpu"))
        skip("it is too slow on an emulated GPU");
    if (is_needed && !backend_is("cpu") && !route_is(chain_solver("").plan, "fused"))
        skip("one route is enough");
    const struct solver s = chain_solver("");
    psa_pairs *pairs = new_pairs();
    char reason[1024];
    OK(psa_pairs_set_orbitals(pairs, PSA_LEFT, COUNT,
                              on_device(zeros(COUNT * s.points), COUNT * s.points), 0,
                              zeros(COUNT)));
    OK(psa_pairs_set_tolerance(pairs, 0.1));
    OK(psa_exchange(s.plan, s.green, pairs, NULL));
    OK(psa_pairs_get_choice(pairs, reason, sizeof reason));
    if (strstr(reason, "no BLAS") != NULL)
        skip("there is no fast BLAS here");
    EXPECT(strstr(reason, "density is 0") != NULL);
    tidy_up();
}

CASE(QUICK, tolerance_holds_and_is_estimated)
{
    need_speed(!route_is(chain_solver("").plan, "fused"));
    struct trial t = open_trial(chain_solver(""), 0);
    expect_within(&t, 1e-2);
    const double loose_share = t.share;
    expect_within(&t, 1e-4);
    EXPECT(t.share > loose_share);
    char precision[16];
    OK(psa_plan_get_text(t.s.plan, "precision", precision, sizeof precision));
    EXPECT(strcmp(precision, "double") == 0);
}

CASE(QUICK, tolerance_with_complex_orbitals_two_sets_and_any_interaction)
{
    need_speed(true);
    struct trial t =
        open_trial(coulomb_solver(WIRE(8, 8, 160), "exact_below=0"), COMPLEX | TWO_OCCUPATIONS);
    expect_within(&t, 1e-3);
    tidy_up();
    const struct solver s = chain_solver("");
    OK(psa_green_update(s.green, NULL, options("alpha=1,beta=-1,omega=0.3,shift_z=0.25")));
    t = open_trial(s, COMPLEX | TWO_SETS);
    expect_within(&t, 1e-2);
    tidy_up();
    t = open_trial(coulomb_solver(SURFACE(12, 8, 160), "exact_below=0,precision=mixed"), TWO_SETS);
    OK(psa_pairs_set_gradients(t.pairs, PSA_LEFT, 0, 0));
    take_reference(&t);
    expect_within(&t, 1e-3);
}

/* Smooth orbitals, on lengths that do not halve. */
CASE(QUICK, tolerance_solves_weak_pairs_on_a_coarse_grid)
{
    need_speed(true);
    for (int k = 0; k < 2; k++) {
        const struct solver s =
            coulomb_solver(k == 0 ? SURFACE(13, 11, 125) : PERIODIC(15, 12, 127), "exact_below=0");
        if (k == 1)
            OK(psa_green_update(s.green, (const double[]){4, 1, 0, 0.5, 4, 1, 2, 0, 40},
                                options("shift_x=0.3")));
        struct trial t = open_trial(s, SMOOTH | k * (COMPLEX | TWO_SETS));
        expect_within(&t, 1e-2);
        const double pairs = t.share * (k == 0 ? COUNT * (COUNT + 1) / 2 : COUNT * COUNT);
        EXPECT(fabs(pairs - round(pairs)) > 1e-6); /* since a coarse one counts as a fraction */
        tidy_up();
    }
}

CASE(LONG, tolerance_with_complex_orbitals_on_any_device)
{
    need_speed(false);
    struct trial t =
        open_trial(coulomb_solver(PERIODIC(16, 16, 240), "exact_below=0"), COMPLEX | SMOOTH);
    expect_within(&t, 1e-2);
}

CASE(LONG, tolerance_draws_its_points_from_some_of_a_large_grid)
{
    need_speed(false);
    struct trial t = open_trial(coulomb_solver(PERIODIC(36, 36, 640), "exact_below=0"), 0);
    expect_within(&t, 1e-3);
    EXPECT(strstr(t.choice, "localised orbitals") != NULL && t.share < 0.35);
}

CASE(QUICK, tolerance_for_localised_orbitals_and_from_the_last_rotation)
{
    need_speed(true);
    struct trial t = open_trial(chain_solver(""), UNMIXED | ALL_DIFFERENT);
    OK(psa_pairs_set_localised(t.pairs, 1));
    expect_within(&t, 1e-7);
    tidy_up();
    t = open_trial(chain_solver(""), 0);
    OK(psa_pairs_set_localised(t.pairs, 1));
    expect_every_pair(&t, "not local enough");
    OK(psa_pairs_set_localised(t.pairs, 0));
    const double *cold = run(&t, 1e-3);
    double ratios[3] = {t.energy / t.exact_energy};
    const double *kept = run(&t, 1e-3);
    CLOSE(kept, cold, t.size, 1e-6);
    EXPECT(memcmp(kept, run(&t, 1e-3), (size_t)t.size * 8) == 0);

    for (int is_warm = 0; is_warm < 2; is_warm++) { /* four times the weights need a new search */
        for (int64_t i = 0; i < COUNT; i++)
            t.set->occupations[i] *= 2;
        t.gradients[0] = describe_side(t.pairs, PSA_LEFT, t.set, t.s.points);
        take_reference(&t);
        OK(psa_pairs_set_warm_start(t.pairs, is_warm));
        expect_within(&t, 1e-3);
        ratios[1 + is_warm] = t.energy / t.exact_energy;
    }
    EXPECT(ratios[1] == ratios[0] && ratios[2] != ratios[0]);

    for (int64_t i = 0; i < COUNT; i++) /* so that the kept rotation mixes what it must not */
        t.set->occupations[i] = i < COUNT - 2 ? 2 : 1;
    t.gradients[0] = describe_side(t.pairs, PSA_LEFT, t.set, t.s.points);
    take_reference(&t);
    OK(psa_pairs_set_warm_start(t.pairs, 1));
    EXPECT(error_of(&t, run(&t, 1e-3)) < 1e-3);
}

/* The energy's error is that of the pairs that are left out. Unless those stay the same, it wavers
 * by about as much from step to step, and an SCF does not converge. The two sets stand for spins.
 */
CASE(QUICK, tolerance_for_an_scf_gives_one_energy_however_the_orbitals_are_mixed)
{
    need_speed(true);
    const struct solver s = chain_solver("");
    struct trial spins[2] = {open_trial(s, 0), open_trial(s, TWO_OCCUPATIONS)};
    double first[2];
    for (int call = 0; call < 8; call++) {
        struct trial *t = &spins[call % 2];
        mix(t->set, 1, s.points);
        t->gradients[0] = describe_side(t->pairs, PSA_LEFT, t->set, s.points);
        take_reference(t);
        expect_within(t, 5e-3);
        first[call % 2] = call < 2 ? t->energy : first[call % 2];
        note("call %d gives %.10g, the first %.10g and the exact loop %.10g", call, t->energy,
             first[call % 2], t->exact_energy);
        EXPECT(fabs(t->energy - first[call % 2]) < 5e-3 * fabs(t->energy - t->exact_energy));
    }
}

/* The kept choice is for other orbitals, which are as local but lie elsewhere. */
CASE(QUICK, tolerance_for_orbitals_that_move_from_call_to_call)
{
    need_speed(true);
    struct trial t = open_trial(chain_solver(""), 0);
    const int64_t points = t.s.points, plane = points / t.s.grid.n[2];
    double *moved = zeros(points);
    expect_within(&t, 1e-3);
    const double share = t.share;
    for (int step = 0; step < 6; step++) {
        const double part = step < 4 ? 0.04 * (step + 1) : 1;
        for (double *orbital = t.set->values; orbital < t.set->values + t.size; orbital += points) {
            for (int64_t p = 0; p < points; p++)
                moved[p] = (1 - part) * orbital[p] + part * orbital[(p + 3 * plane + 3) % points];
            memcpy(orbital, moved, (size_t)points * 8);
        }
        t.gradients[0] = describe_side(t.pairs, PSA_LEFT, t.set, points);
        take_reference(&t);
        expect_within(&t, 1e-3);
        EXPECT(t.share < 2 * share);
    }
}

CASE(QUICK, tolerance_gives_up_on_locality_and_says_why)
{
    need_speed(true);
    struct trial t = open_trial(chain_solver(""), EXTENDED);
    expect_every_pair(&t, "not local enough");
    t = open_trial(chain_solver(""), ALL_DIFFERENT);
    expect_every_pair(&t, "not local enough");
    draw_list(t.pairs, false, COUNT, COUNT);
    take_reference(&t);
    expect_every_pair(&t, "has chosen the pairs");
    tidy_up();
    t = open_trial(chain_solver("workspace_limit=20M"), 0);
    expect_every_pair(&t, "the copies need");
    t.set->count = 8;
    OK(psa_pairs_set_orbitals(t.pairs, PSA_LEFT, 8, on_device(t.set->values, t.size), 0, NULL));
    take_reference(&t);
    expect_every_pair(&t, "too few pairs");
    OK(psa_pairs_set_orbitals(t.pairs, PSA_LEFT, 4, on_device(t.set->values, t.size), 0, NULL));
    take_reference(&t);
    EXPECT(error_of(&t, run(&t, 1e-8)) == 0 && t.energy == t.exact_energy && t.estimate == 0 &&
           t.share == 1 && strstr(t.reason, "too few pairs") != NULL);
    REFUSED(psa_pairs_set_tolerance(t.pairs, -1e-3), "tolerance is -0.001");
    REFUSED(psa_pairs_set_tolerance(t.pairs, NAN), "tolerance is");
}

static int64_t follow(int64_t done, int64_t total, void *last)
{
    EXPECT(done >= *(int64_t *)last && done <= total && total == COUNT * (COUNT + 1) / 2);
    *(int64_t *)last = done;
    return 0;
}

static int64_t stop(int64_t done, int64_t total, void *data)
{
    (void)total, (void)data;
    return done > 3 * COUNT;
}

/* Under `poison` the CPU uploads host arrays as a GPU does. */
CASE(QUICK, tolerance_for_host_arrays_with_gaps_and_progress)
{
    need_speed(true);
    struct trial t = open_trial(chain_solver(""), 0);
    const int64_t points = t.s.points, leading = points + 3;
    for (int k = 0; k < 2 + backend_is("cpu"); k++) {
        psa_context *own =
            new_context((const char *[]){"poison=1", "poison=0", "blas=libabsent.so"}[k]);
        OK(psa_plan_create(own, t.s.grid.n, t.s.grid.periodic,
                           options("exact_below=0,exchange_tolerance=1e-3"), &t.s.plan));
        OK(psa_green_create(t.s.plan, spacing, NULL, &t.s.green));
        double *arrays = zeros(2 * COUNT * leading), *got = zeros(2 * t.size);
        for (int64_t i = 0; i < COUNT; i++)
            memcpy(arrays + 2 * i * leading, t.set->values + i * points, (size_t)points * 8);
        psa_pairs *pairs = new_pairs();
        int64_t done = 0;
        OK(psa_pairs_set_orbitals(pairs, PSA_LEFT, COUNT, (intptr_t)arrays, 2 * leading,
                                  t.set->occupations));
        OK(psa_pairs_set_gradients(pairs, PSA_LEFT, (intptr_t)(arrays + leading), 2 * leading));
        OK(psa_pairs_set_scale(pairs, 0.4));
        OK(psa_pairs_set_host(pairs, 1, 0));
        OK(psa_pairs_set_progress(pairs, follow, &done));
        OK(psa_exchange(t.s.plan, t.s.green, pairs, NULL));
        OK(psa_pairs_get_report(pairs, &t.estimate, &t.share, t.reason, sizeof t.reason));
        for (int64_t i = 0; i < COUNT; i++) {
            EXPECT(memcmp(arrays + 2 * i * leading, t.set->values + i * points,
                          (size_t)points * 8) == 0);
            memcpy(got + i * points, arrays + (2 * i + 1) * leading, (size_t)points * 8);
        }
        EXPECT(error_of(&t, got) < 1e-3 && done == COUNT * (COUNT + 1) / 2);
        OK(psa_pairs_get_choice(pairs, t.choice, sizeof t.choice));
        EXPECT(k < 2 ? t.share < 0.5 : strstr(t.choice, "libabsent.so") != NULL);
        OK(psa_pairs_set_progress(pairs, stop, NULL));
        FAILS(psa_exchange(t.s.plan, t.s.green, pairs, NULL), PSA_ERROR_CANCELLED, "stopped");
    }
}

/* Three copies of the orbitals are over the quarter of the device that streaming keeps to. */
CASE(QUICK, tolerance_takes_free_memory_unless_the_host_sets_a_limit)
{
    if (!backend_is("cpu"))
        skip("the room is found by the same code on every backend");
    struct trial t = open_trial(chain_solver(""), 0);
    const int64_t quarter = 8 * t.size * 5 / 2;
    psa_context *own = context_with_share(4 * quarter);
    OK(psa_plan_create(own, t.s.grid.n, t.s.grid.periodic, options("exact_below=0"), &t.s.plan));
    OK(psa_green_create(t.s.plan, spacing, NULL, &t.s.green));
    for (int64_t limit = 0; limit <= quarter; limit += quarter) {
        double *got = zeros(2 * t.size);
        psa_pairs *pairs = new_pairs();
        OK(psa_pairs_set_orbitals(pairs, PSA_LEFT, COUNT, (intptr_t)t.set->values, 0,
                                  t.set->occupations));
        OK(psa_pairs_set_gradients(pairs, PSA_LEFT, (intptr_t)got, 0));
        OK(psa_pairs_set_scale(pairs, 0.4));
        OK(psa_pairs_set_tolerance(pairs, 1e-3));
        OK(psa_pairs_set_host(pairs, 1, limit));
        OK(psa_exchange(t.s.plan, t.s.green, pairs, NULL));
        OK(psa_pairs_get_choice(pairs, t.choice, sizeof t.choice));
        note("%s", t.choice);
        EXPECT(error_of(&t, got) < 1e-3);
        EXPECT(strstr(t.choice, limit == 0 ? "of localised orbitals" : "the copies need") != NULL);
    }
}

/* Two spins of the same orbitals, each a triangle, as BigDFT goes through them. */
CASE(QUICK, tolerance_for_deferred_stages)
{
    need_speed(true);
    struct trial t = open_trial(chain_solver("exchange_tolerance=1e-3"), 0);
    const int64_t points = t.s.points, bytes = 8 * points;
    const psa_address phi = device_array(2 * t.size),
                      gradients = on_device(zeros(2 * t.size), 2 * t.size),
                      rho = device_array(points), v = device_array(points),
                      sums = on_device(zeros(2), 2);
    for (int spin = 0; spin < 2; spin++)
        OK(psa_memory_upload(context, phi + 8 * spin * t.size, t.set->values, 8 * t.size));
    OK(psa_stage_defer(context, 1));
    for (int64_t i = 0; i < 2 * COUNT; i++) {
        for (int64_t j = i; j < (i / COUNT + 1) * COUNT; j++) {
            OK(psa_stage_pre(context, points, 1, phi + i * bytes, phi + j * bytes, rho));
            OK(psa_solve(t.s.plan, t.s.green, rho, v, NULL));
            OK(psa_stage_reduce(context, points, rho, v, sums + 8));
            OK(psa_stage_accumulate(context, (i == j ? -0.8 : -1.6) * t.s.volume_element, sums + 8,
                                    sums));
            OK(psa_stage_post(context, points, -0.8, v, phi + j * bytes, gradients + i * bytes));
            if (i != j)
                OK(psa_stage_post(context, points, -0.8, v, phi + i * bytes,
                                  gradients + j * bytes));
        }
    }
    OK(psa_stage_defer(context, 0));
    for (int spin = 0; spin < 2; spin++) {
        double *got = zeros(2 * t.size);
        OK(psa_memory_download(context, got, gradients + 8 * spin * t.size, 8 * t.size));
        EXPECT(error_of(&t, got) < 1e-3 && error_of(&t, got) > 1e-6);
    }
    NEAR(*from_device(sums, 1), 2 * t.exact_energy, 1e-3);
    double *last = copy_of(t.set->values + t.size - points, points);
    for (int64_t p = 0; p < points; p++)
        last[p] *= last[p];
    CLOSE(from_device(v, points), solved(&t.s, last, NULL), points, ROUNDING);
}
