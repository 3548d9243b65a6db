/* Skipping the pairs that do not overlap. */
#include "reference.h"

enum { CHAIN = 9 };

/* Orbitals that fall off from places along z. */
static struct orbitals chain_of(const struct solver *s, bool is_complex)
{
    struct orbitals set = random_orbitals(s, CHAIN, is_complex);
    const int64_t size = s->points * (is_complex ? 2 : 1), plane = size / s->grid.n[2];
    for (int64_t i = 0; i < CHAIN * size; i++) {
        const int64_t distance = i % size / plane - 7 * (i / size);
        set.values[i] *= exp(-0.05 * (double)(distance * distance));
    }
    return set;
}

CASE(QUICK, screening_skips_distant_pairs_within_its_bound)
{
    const struct solver s = coulomb_solver(WIRE(6, 8, 63), "");
    for (int sets = 1; sets <= 2; sets++) {
        psa_pairs *pairs = new_pairs();
        OK(psa_pairs_set_complex(pairs, sets == 2));
        for (int side = 0; side < sets; side++) {
            const struct orbitals set = chain_of(&s, sets == 2);
            describe_side(pairs, side, &set, sets * s.points);
        }
        const int64_t all = sets == 2 ? CHAIN * CHAIN : CHAIN * (CHAIN + 1) / 2;
        double exact = 0, energy = 0, bound = 0;
        int64_t skipped = 0;
        OK(psa_exchange(s.plan, s.green, pairs, &exact));
        OK(psa_pairs_screen(pairs, s.plan, s.green, 1e-2, &skipped, &bound));
        OK(psa_exchange(s.plan, s.green, pairs, &energy));
        EXPECT(skipped > all / 3 && skipped <= all - CHAIN);
        EXPECT(fabs(energy - exact) <= bound && bound < 5e-2 * (double)skipped);
        OK(psa_pairs_screen(pairs, s.plan, s.green, INFINITY, &skipped, &bound));
        OK(psa_exchange(s.plan, s.green, pairs, &energy));
        EXPECT(skipped == all && energy == 0 && fabs(exact) <= bound);
        OK(psa_pairs_screen(pairs, s.plan, s.green, 0, &skipped, &bound));
        OK(psa_exchange(s.plan, s.green, pairs, &energy));
        EXPECT(skipped == 0 && bound == 0);
        NEAR(energy, exact, ROUNDING);
    }
}

/* On so small a grid a block is a point. */
CASE(QUICK, screening_of_many_orbitals_judges_as_if_pair_by_pair)
{
    enum { COUNT = 70 };
    const struct solver s = coulomb_solver(small_grid(3), "");
    const struct orbitals set = random_orbitals(&s, COUNT, false);
    double *m = zeros(s.green_count), largest = 0, expected = 0, bound = 0;
    int64_t skipped = 0, expected_skipped = 0;
    OK(psa_green_download(s.green, m, s.green_count));
    for (int64_t k = 0; k < s.green_count; k++)
        largest = fmax(largest, m[k]);
    for (int64_t i = 0; i < COUNT * s.points; i++)
        set.values[i] *= exp(-0.2 * fabs((double)(i % s.points - i / s.points * 37 % s.points)));
    for (int64_t i = 0; i < COUNT; i++) {
        for (int64_t j = i; j < COUNT; j++) {
            double most = 0;
            for (int64_t p = 0; p < s.points; p++)
                most += largest * s.volume_element *
                        pow(set.values[i * s.points + p] * set.values[j * s.points + p], 2);
            expected_skipped += most < 1e-6;
            expected +=
                (most < 1e-6) * (i == j ? 0.5 : 1) * set.occupations[i] * set.occupations[j] * most;
        }
    }
    psa_pairs *pairs = new_pairs();
    describe_side(pairs, PSA_LEFT, &set, s.points);
    OK(psa_pairs_screen(pairs, s.plan, s.green, 1e-6, &skipped, &bound));
    EXPECT(skipped == expected_skipped && skipped > 1000 && skipped < 2400);
    NEAR(bound, expected, ROUNDING);
}

CASE(QUICK, sparse_lists_are_packed_into_tiles)
{
    enum { COUNT = 41, LISTED = 150 };
    const struct solver s = random_solver(small_grid(3), "");
    for (int kind = 0; kind < (backend_is("cpu") ? 4 : 2); kind++) {
        const bool is_complex = kind % 2, has_two_sets = kind == 1 || kind == 2;
        const int64_t size = s.points * (is_complex ? 2 : 1);
        struct orbitals set[2];
        psa_address gradients[2];
        psa_pairs *pairs = new_pairs();
        OK(psa_pairs_set_complex(pairs, is_complex));
        for (int side = 0; side <= has_two_sets; side++) {
            set[side] = random_orbitals(&s, COUNT, is_complex);
            gradients[side] = describe_side(pairs, side, &set[side], size);
        }
        bool mask[COUNT][COUNT] = {{false}};
        int64_t list[2][LISTED];
        for (int p = 0; p < LISTED; p++) { /* near neighbours, numbered out of order, some twice */
            const int64_t place = random_below(COUNT), i = list[0][p] = 17 * place % COUNT,
                          j = list[1][p] = 17 * (place + random_below(6)) % COUNT;
            mask[i][j] = true;
            mask[j][i] |= !has_two_sets;
        }
        double energy = 0;
        OK(psa_pairs_set_list(pairs, LISTED, list[0], list[1]));
        OK(psa_exchange(s.plan, s.green, pairs, &energy));
        NEAR(energy,
             reference_exchange(&s, set, has_two_sets ? set + 1 : NULL, 1, is_complex, &mask[0][0]),
             10 * ROUNDING);
        for (int side = 0; side <= has_two_sets; side++)
            CLOSE(from_device(gradients[side], COUNT * size), set[side].gradients, COUNT * size,
                  ROUNDING);
    }
}

/* Each set is on a point of its own, so all 9e10 pairs go. */
CASE(QUICK, screening_of_many_orbitals)
{
    enum { COUNT = 300000 };
    if (!backend_is("cpu"))
        skip("the pairs are judged by the same code on every backend");
    const struct solver s = coulomb_solver(PERIODIC(2, 1, 1), "");
    double *values = zeros(2 * COUNT + 1), bound = 1;
    int64_t skipped = 0;
    for (int64_t i = 0; i < COUNT; i++)
        values[2 * i + 1] = 1;
    const psa_address phi = on_device(values, 2 * COUNT + 1);
    psa_pairs *pairs = new_pairs();
    OK(psa_pairs_set_orbitals(pairs, PSA_LEFT, COUNT, phi, 0, NULL));
    OK(psa_pairs_set_orbitals(pairs, PSA_RIGHT, COUNT, phi + 8, 0, NULL));
    OK(psa_pairs_screen(pairs, s.plan, s.green, 1e-9, &skipped, &bound));
    EXPECT(skipped == (int64_t)COUNT * COUNT && bound == 0);
}
