/* Sizes at which a cost could outgrow the job. Nothing here is timed. */
#include "reference.h"

CASE(QUICK, cost_of_a_prime_padded_length)
{
    const int64_t lengths[] = {67, 2 * 71, 8009};
    const struct solver usual = coulomb_solver(small_grid(0), "");
    const double *rho = random_array(usual.points), *expected = solved(&usual, rho, NULL);
    for (int k = 0; k < (backend_is("opencl") ? 1 : COUNT_OF(lengths)); k++) {
        char settings[32];
        snprintf(settings, sizeof settings, "padded_z=%" PRId64, lengths[k]);
        const struct solver s = coulomb_solver(small_grid(0), settings);
        CLOSE(solved(&s, rho, NULL), expected, s.points, ROUNDING);
    }
}

/* Far from a smooth unit charge the potential is 1/r. */
CASE(QUICK, cost_of_a_needle)
{
    enum { LENGTH = 20000 };
    const struct solver s = coulomb_solver(FREE(1, 1, LENGTH), "");
    double *rho = zeros(LENGTH);
    for (int z = 0; z < 60; z++)
        rho[z] = exp(-(z - 30) * (z - 30) / 16.0) / sqrt(16 * M_PI) / s.volume_element;
    NEAR(solved(&s, rho, NULL)[LENGTH - 1], 1 / ((LENGTH - 31) * spacing[2]), 1e-6);
    EXPECT(live_bytes(context, "psa:green") < 6 << 20);
}

/* Each set is on a point of its own, so all 9e10 pairs go. */
CASE(QUICK, cost_of_screening_many_orbitals)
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
