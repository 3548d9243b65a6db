/* Orbitals and densities that stay in host memory. */
#include "reference.h"

static psa_address address_of(const double *values)
{
    return (psa_address)(intptr_t)values;
}

static double *describe_on_host(psa_pairs *pairs, int64_t side, const struct orbitals *set,
                                int64_t size)
{
    double *gradients = copy_of(set->gradients, set->count * size);
    OK(psa_pairs_set_orbitals(pairs, side, set->count, address_of(set->values), 0,
                              set->occupations));
    OK(psa_pairs_set_gradients(pairs, side, address_of(gradients), 0));
    return gradients;
}

static void check_stream(const struct solver *s, int64_t left_count, int64_t right_count,
                         bool is_complex, int64_t grids)
{
    note("%" PRId64 " and %" PRId64 " orbitals through %" PRId64 " grids", left_count, right_count,
         grids);
    const int64_t size = s->points * (is_complex ? 2 : 1);
    struct orbitals left = random_orbitals(s, left_count, is_complex),
                    right = random_orbitals(s, right_count, is_complex);
    psa_pairs *pairs = new_pairs();
    const double *to_left = describe_on_host(pairs, PSA_LEFT, &left, size);
    const double *to_right =
        right_count > 0 ? describe_on_host(pairs, PSA_RIGHT, &right, size) : NULL;
    double energy = 0;
    OK(psa_pairs_set_complex(pairs, is_complex));
    OK(psa_pairs_set_host(pairs, 1, 8 * size * grids));
    OK(psa_exchange(s->plan, s->green, pairs, &energy));
    NEAR(energy, reference_exchange(s, &left, right_count > 0 ? &right : NULL, 1, is_complex, NULL),
         10 * ROUNDING);
    CLOSE(to_left, left.gradients, left_count * size, ROUNDING);
    CLOSE(to_right, right.gradients, right_count * size, ROUNDING);
}

CASE(QUICK, streamed_exchange_under_each_limit)
{
    const struct solver s = random_solver(small_grid(2), "");
    const int64_t limits[] = {4, 7, 8, 16, 32, 41, 0};
    for (int k = 0; k < COUNT_OF(limits); k++) {
        check_stream(&s, 19, 0, false, limits[k]);
        check_stream(&s, 6, 9, k % 2 == 1, limits[k]);
    }
    check_stream(&s, 7, 0, true, 12);
}

CASE(QUICK, streamed_exchange_keeps_to_its_limit)
{
    struct solver s = plan_only(PERIODIC(8, 5, 6), "");
    psa_context *own = new_context("poison=1");
    OK(psa_plan_create(own, s.grid.n, s.grid.periodic, NULL, &s.plan));
    OK(psa_green_create(s.plan, spacing, NULL, &s.green));
    struct orbitals set = random_orbitals(&s, 40, false);
    psa_pairs *pairs = new_pairs();
    describe_on_host(pairs, PSA_LEFT, &set, s.points);
    OK(psa_pairs_set_host(pairs, 1, 8 * s.points * 3));
    FAILS(psa_exchange(s.plan, s.green, pairs, NULL), PSA_ERROR_MEMORY, "the limit is");
    OK(psa_pairs_set_host(pairs, 1, 8 * s.points * 10));
    OK(psa_exchange(s.plan, s.green, pairs, NULL));
    int64_t live = 0, peak = 0;
    OK(psa_memory_usage(own, "psa:stream", &live, &peak));
    EXPECT(live == 0 && peak > 0 && peak <= 8 * s.points * 10);
}

/* Every second grid of one array is an orbital, and only a screened list is solved. */
CASE(QUICK, streamed_exchange_of_a_list_with_gaps)
{
    enum { COUNT = 10 };
    const struct solver s = coulomb_solver(small_grid(3), "");
    const int64_t size = 2 * s.points * COUNT;
    double *host = random_array(size), energy[2], bound[2];
    for (int64_t i = 0; i < size; i++)
        host[i] *= i / s.points % 6 == 0 ? 1e-4 : 1;
    const psa_address starts[] = {on_device(host, size), address_of(host)};
    int64_t skipped[2];
    for (int on_host = 0; on_host < 2; on_host++) {
        psa_pairs *pairs = new_pairs();
        OK(psa_pairs_set_orbitals(pairs, PSA_LEFT, COUNT, starts[on_host], 2 * s.points, NULL));
        OK(psa_pairs_set_gradients(pairs, PSA_LEFT, starts[on_host] + 8 * s.points, 2 * s.points));
        OK(psa_pairs_set_host(pairs, on_host, 8 * s.points * 16));
        OK(psa_pairs_screen(pairs, s.plan, s.green, 1e-4, &skipped[on_host], &bound[on_host]));
        OK(psa_exchange(s.plan, s.green, pairs, &energy[on_host]));
    }
    EXPECT(skipped[0] > 0 && skipped[1] == skipped[0]);
    NEAR(energy[1], energy[0], ROUNDING);
    CLOSE(host, from_device(starts[0], size), size, ROUNDING);
}

static void check_batch(const struct solver *s, int64_t count)
{
    double *rho = random_array(count * s->points), *potentials = zeros(count * s->points),
           *energies = zeros(count);
    OK(psa_solve_batch(s->plan, s->green, count, rho, potentials, energies));
    for (int64_t k = 0; k < count; k++) {
        double energy = 0;
        CLOSE(potentials + k * s->points, solved(s, rho + k * s->points, &energy), s->points, 0);
        NEAR(energies[k], energy, 1e-15);
    }
    OK(psa_solve_batch(s->plan, s->green, count, rho, rho, NULL));
    CLOSE(rho, potentials, count * s->points, 0);
}

CASE(QUICK, streamed_batch_of_densities)
{
    const struct solver s = random_solver(small_grid(0), "");
    for (int64_t count = 0; count <= 5; count++)
        check_batch(&s, count);
}

CASE(QUICK, streamed_grids_larger_than_the_pinned_pool)
{
    const struct solver s = coulomb_solver(PERIODIC(8, 750, 750), "");
    check_batch(&s, 2);
}
