/* The pair loop. */
#include "reference.h"

CASE(TINY, exchange_of_one_set)
{
    const int64_t counts[KINDS] = {5, 1, 2, 9};
    for (int kind = 0; kind < KINDS; kind++) {
        const struct solver s = random_solver(small_grid(kind), "");
        expect_reference_exchange(&s, counts[kind]);
    }
}

/* Bit s of `sides` asks for side s's gradients. */
static void check_two_sets(const struct solver *s, int sides, bool is_complex)
{
    const int64_t size = s->points * (is_complex ? 2 : 1);
    struct orbitals sets[2] = {random_orbitals(s, 3, is_complex),
                               random_orbitals(s, 6, is_complex)};
    psa_pairs *pairs = new_pairs();
    psa_address gradients[2];
    const double *before[2];
    for (int side = 0; side < 2; side++) {
        gradients[side] = describe_side(pairs, side, &sets[side], size);
        before[side] = copy_of(sets[side].gradients, sets[side].count * size);
        if ((sides >> side & 1) == 0)
            OK(psa_pairs_set_gradients(pairs, side, 0, 0));
    }
    double energy = 0;
    OK(psa_pairs_set_complex(pairs, is_complex));
    OK(psa_exchange(s->plan, s->green, pairs, &energy));
    NEAR(energy, reference_exchange(s, &sets[0], &sets[1], 1, is_complex, NULL), ROUNDING);
    for (int side = 0; side < 2; side++)
        CLOSE(from_device(gradients[side], sets[side].count * size),
              sides >> side & 1 ? sets[side].gradients : before[side], sets[side].count * size,
              ROUNDING);
}

CASE(QUICK, exchange_of_two_sets_with_each_choice_of_gradients)
{
    for (int sides = 0; sides < 4; sides++) {
        const struct solver s = random_solver(small_grid(sides), "");
        check_two_sets(&s, sides, false);
        check_two_sets(&s, 3 - sides, true);
    }
}

CASE(TINY, exchange_of_complex_orbitals)
{
    const struct solver s = random_solver(small_grid(2), "");
    struct orbitals set = random_orbitals(&s, 5, true);
    psa_pairs *pairs = new_pairs();
    const psa_address gradients = describe_side(pairs, PSA_LEFT, &set, 2 * s.points);
    double energy = 0;
    OK(psa_pairs_set_complex(pairs, 1));
    OK(psa_exchange(s.plan, s.green, pairs, &energy));
    NEAR(energy, reference_exchange(&s, &set, NULL, 1, true, NULL), ROUNDING);
    CLOSE(from_device(gradients, 10 * s.points), set.gradients, 10 * s.points, ROUNDING);
}

CASE(QUICK, exchange_of_no_orbitals)
{
    const struct solver s = coulomb_solver(small_grid(0), "");
    double energy = 1;
    OK(psa_exchange(s.plan, s.green, new_pairs(), &energy));
    EXPECT(energy == 0);
}

/* Empty states feel the occupied ones and add nothing, as in the ACE construction. */
CASE(QUICK, exchange_acts_on_empty_states)
{
    const struct solver s = random_solver(small_grid(3), "");
    struct orbitals empty = random_orbitals(&s, 5, false), occupied = random_orbitals(&s, 3, false);
    memset(empty.occupations, 0, 5 * sizeof(double));
    psa_pairs *pairs = new_pairs();
    const psa_address applied = describe_side(pairs, PSA_LEFT, &empty, s.points);
    describe_side(pairs, PSA_RIGHT, &occupied, s.points);
    OK(psa_pairs_set_gradients(pairs, PSA_RIGHT, 0, 0));
    double energy = 1;
    OK(psa_exchange(s.plan, s.green, pairs, &energy));
    reference_exchange(&s, &empty, &occupied, 1, false, NULL);
    EXPECT(energy == 0);
    CLOSE(from_device(applied, 5 * s.points), empty.gradients, 5 * s.points, ROUNDING);
}

CASE(QUICK, exchange_of_listed_pairs)
{
    enum { COUNT = 11, LISTED = 30 };
    const struct solver s = random_solver(small_grid(3), "");
    struct orbitals set = random_orbitals(&s, COUNT, false);
    int64_t left[LISTED], right[LISTED];
    bool mask[COUNT][COUNT] = {{false}};
    for (int p = 0; p < LISTED; p++) {
        left[p] = p == 1 ? right[0] : random_below(COUNT);
        right[p] = p == 1 ? left[0] : p == 2 ? left[2] : random_below(COUNT);
        mask[left[p]][right[p]] = mask[right[p]][left[p]] = true;
    }
    psa_pairs *pairs = new_pairs();
    const psa_address gradients = describe_side(pairs, PSA_LEFT, &set, s.points);
    const psa_address total = on_device(&(double){3}, 1);
    OK(psa_pairs_set_list(pairs, LISTED, left, right));
    OK(psa_pairs_set_device_energy(pairs, total));
    OK(psa_exchange(s.plan, s.green, pairs, NULL));
    NEAR(*from_device(total, 1), 3 + reference_exchange(&s, &set, NULL, 1, false, &mask[0][0]),
         ROUNDING);
    CLOSE(from_device(gradients, COUNT * s.points), set.gradients, COUNT * s.points, ROUNDING);
}

/* The energy is a quartic in the step, so this rule is exact but for rounding. */
CASE(QUICK, exchange_gradients_are_the_energys_derivative)
{
    enum { COUNT = 5 };
    for (int kind = 0; kind < KINDS; kind++) {
        const struct solver s = coulomb_solver(small_grid(kind), "");
        const int64_t size = COUNT * s.points;
        const struct orbitals set = random_orbitals(&s, COUNT, false);
        const double *direction = random_array(size), step = 0.05;
        const psa_address start = on_device(set.values, size), along = on_device(direction, size);
        const psa_address phi = device_array(size), gradients = on_device(zeros(size), size);
        psa_pairs *pairs = new_pairs();
        OK(psa_pairs_set_orbitals(pairs, PSA_LEFT, COUNT, phi, 0, set.occupations));
        double energy[5], slope = 0;
        for (int k = 0; k < 5; k++) {
            OK(psa_stage_combine(context, size, 1, start, (k - 2) * step, along, phi));
            OK(psa_pairs_set_gradients(pairs, PSA_LEFT, k == 2 ? gradients : 0, 0));
            OK(psa_exchange(s.plan, s.green, pairs, &energy[k]));
        }
        const double *g = from_device(gradients, size);
        for (int64_t i = 0; i < COUNT; i++)
            slope += 2 * set.occupations[i] * s.volume_element *
                     dot(g + i * s.points, direction + i * s.points, s.points);
        NEAR(slope, (energy[0] - 8 * energy[1] + 8 * energy[3] - energy[4]) / (12 * step), 1e-10);
    }
}

CASE(QUICK, exchange_with_interleaved_orbitals_and_gradients)
{
    const struct solver s = random_solver(small_grid(0), "");
    const int64_t leading = 2 * s.points + 3, bytes = 8 * s.points;
    struct orbitals set = random_orbitals(&s, 5, false);
    double *all = random_array(5 * leading);
    for (int64_t i = 0; i < 5; i++) {
        memcpy(all + i * leading, set.values + i * s.points, (size_t)bytes);
        memcpy(all + i * leading + s.points + 1, set.gradients + i * s.points, (size_t)bytes);
    }
    const psa_address array = on_device(all, 5 * leading);
    psa_pairs *pairs = new_pairs();
    OK(psa_pairs_set_orbitals(pairs, PSA_LEFT, 5, array, leading, set.occupations));
    OK(psa_pairs_set_gradients(pairs, PSA_LEFT, array + bytes + 8, leading));
    OK(psa_exchange(s.plan, s.green, pairs, NULL));
    reference_exchange(&s, &set, NULL, 1, false, NULL);
    for (int64_t i = 0; i < 5; i++)
        memcpy(all + i * leading + s.points + 1, set.gradients + i * s.points, (size_t)bytes);
    CLOSE(from_device(array, 5 * leading), all, 5 * leading, ROUNDING);
}

/* On an odd grid every second orbital is 8 bytes off a multiple of 16. */
CASE(QUICK, exchange_and_solve_at_addresses_off_by_a_double)
{
    const struct solver s = random_solver(PERIODIC(35, 35, 35), "");
    const int64_t size = 3 * s.points, room = size + 5;
    struct orbitals set = random_orbitals(&s, 3, false);
    const double *start = copy_of(set.gradients, size),
                 *potential = reference_solve(&s, set.values, false);
    reference_exchange(&s, &set, NULL, 1, false, NULL);
    for (int moved = 0; moved < 4; moved++) {
        const int64_t at = 2 + moved % 2, other = room + 1 + moved / 2;
        double *all = random_array(2 * room);
        memcpy(all + at, set.values, 8 * (size_t)size);
        memcpy(all + other, start, 8 * (size_t)size);
        const psa_address array = on_device(all, 2 * room);
        psa_pairs *pairs = new_pairs();
        OK(psa_pairs_set_orbitals(pairs, PSA_LEFT, 3, array + 8 * at, 0, set.occupations));
        OK(psa_pairs_set_gradients(pairs, PSA_LEFT, array + 8 * other, 0));
        OK(psa_exchange(s.plan, s.green, pairs, NULL));
        memcpy(all + other, set.gradients, 8 * (size_t)size);
        CLOSE(from_device(array, 2 * room), all, 2 * room, ROUNDING);
        CLOSE(from_device(array, other), all, other, 0);
        OK(psa_solve(s.plan, s.green, array + 8 * at, array + 8 * other, NULL));
        memcpy(all + other, potential, 8 * (size_t)s.points);
        CLOSE(from_device(array, 2 * room), all, 2 * room, ROUNDING);
    }
}

CASE(QUICK, exchange_under_a_work_space_limit)
{
    const struct solver roomy = coulomb_solver(small_grid(0), "");
    const int64_t least = plan_int(roomy.plan, "solve_bytes") + 8 * roomy.points;
    for (int64_t limit = least; limit < 10 * least; limit *= 3) {
        char settings[64];
        snprintf(settings, sizeof settings, "workspace_limit=%" PRId64, limit);
        const struct solver s = random_solver(small_grid(0), settings);
        expect_reference_exchange(&s, 5);
        EXPECT(plan_int(s.plan, "workspace_bytes") <= plan_int(s.plan, "exchange_bytes"));
        EXPECT(plan_int(s.plan, "exchange_bytes") <= limit);
    }
    psa_plan *plan = NULL;
    FAILS(psa_plan_create(context, roomy.grid.n, roomy.grid.periodic, options("workspace_limit=64"),
                          &plan),
          PSA_ERROR_MEMORY, "workspace_limit is 64");
}

/* The worked case of docs/conventions.md. */
CASE(QUICK, exchange_has_the_factors_of_the_manual)
{
    if (!backend_is("cpu"))
        skip("the factors are the same on every backend");
    enum { N = 48 };
    const struct solver s = coulomb_solver(FREE(N, N, N), "");
    const double h = 0.2, cell[9] = {N * h, 0, 0, 0, N * h, 0, 0, 0, N * h};
    OK(psa_green_update(s.green, cell, NULL));
    double *phi = zeros(s.points), *rho = zeros(s.points), energy = 0;
    for (int64_t p = 0; p < s.points; p++) {
        const int64_t x = p % N - N / 2, y = p / N % N - N / 2, z = p / N / N - N / 2;
        phi[p] = pow(2 / M_PI, 0.75) * exp(-h * h * (double)(x * x + y * y + z * z));
        rho[p] = 2 * phi[p] * phi[p];
    }
    solved(&s, rho, &energy);
    NEAR(energy, 2.256758, 1e-6);
    const double rows[][3] = {{2, 0.125, -0.282095}, {1, 0.25, -0.141047}, {1, 0.25, -0.282095}};
    for (int row = 0; row < COUNT_OF(rows); row++) {
        const psa_address orbital = on_device(phi, s.points),
                          gradient = on_device(zeros(s.points), s.points);
        psa_pairs *pairs = new_pairs();
        for (int side = 0; side <= (row == 2); side++)
            OK(psa_pairs_set_orbitals(pairs, side, 1, orbital, 0, &rows[row][0]));
        OK(psa_pairs_set_gradients(pairs, PSA_LEFT, gradient, 0));
        OK(psa_pairs_set_scale(pairs, rows[row][1]));
        OK(psa_exchange(s.plan, s.green, pairs, &energy));
        NEAR(energy, rows[row][2], 4e-6);
        NEAR(h * h * h * dot(phi, from_device(gradient, s.points), s.points), -0.282095, 4e-6);
    }
}
