/* What a job costs, in counted launches, copies and bytes. Nothing here is timed. */
#include "ranks.h"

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
        EXPECT(plan_int(s.plan, "solve_bytes") <=
               64 * s.padded[0] * s.padded[1] * s.padded[2] + (1 << 20));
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

enum place { ON_DEVICE, ON_HOST, AS_WAVES, ON_RANKS, PLACES };

/* The jobs that one real set takes, over all ranks. A `reach` above 0 lists only the pairs that are
 * that near one another on a ring, whose orbitals come in no order. */
static int64_t jobs_for(enum place place, struct grid grid, int64_t count, int64_t reach)
{
    struct test_mesh mesh = new_mesh(grid, "g0=ewald", "");
    mesh.is_complex = false;
    mesh.is_plain = place != AS_WAVES;
    mesh.is_on_host = place == ON_HOST;
    struct test_kpoint *set =
        draw_kpoint(&mesh, PSA_LEFT, (const double[3]){0}, count, place == AS_WAVES);
    int64_t *owners = (int64_t *)zeros(count), *list = (int64_t *)zeros(2 * count * reach),
            jobs = 0;
    for (int64_t i = 0; i < count; i++) {
        set->occupations[i] = 1;
        owners[i] = place == ON_RANKS ? 2 * i / count : 0;
        for (int64_t d = 0; d < reach; d++) {
            list[i * reach + d] = i * 37 % count;
            list[(count + i) * reach + d] = (i + d) * 37 % count;
        }
    }
    struct test_ranks *ranks = new_ranks(owners[count - 1] + 1, STAGED, &mesh,
                                         "profile=1,threads=2,tile_left=8,tile_right=8");
    share_mesh(ranks, &mesh, (int64_t *[]){owners, NULL});
    for (int64_t r = 0; r < ranks->count; r++)
        OK(psa_pairs_set_list(ranks->rank[r].pairs, reach > 0 ? count * reach : -1, list,
                              list + count * reach));
    on_all_ranks(ranks, call_exchange);
    for (const struct test_rank *rank = ranks->rank; rank < ranks->rank + ranks->count; rank++) {
        EXPECT(rank->status == PSA_OK);
        if (!route_is(rank->mesh.solver.plan, "fused"))
            skip("this route has no tiles");
        int64_t threads = 0;
        OK(psa_context_get_int(rank->context, "threads", &threads));
        if (reach == 0 && backend_is("cpu") && threads < 2)
            skip("without OpenMP, no threads share a batch");
        jobs += calls_of(rank->context, "tiles") + calls_of(rank->context, "x forward");
    }
    return jobs;
}

/* Tiles of adjacent orbitals would be 136, with 11 pairs in each. */
CASE(QUICK, cost_of_a_sparse_list_wherever_it_lives)
{
    for (enum place place = ON_DEVICE; place < PLACES; place++) {
        const int64_t jobs = jobs_for(place, PERIODIC(8, 5, 16), 128, 12);
        note("place %d: %d jobs", place, (int)jobs);
        EXPECT(jobs > 0 && 2 * jobs <= 136);
    }
}

/* A job for each tile would be 528. */
CASE(QUICK, cost_of_a_small_grid_wherever_it_lives)
{
    for (enum place place = ON_DEVICE; place < PLACES; place++) {
        const int64_t jobs = jobs_for(place, small_grid(3), 256, 0);
        note("place %d: %d jobs", place, (int)jobs);
        EXPECT(jobs > 0 && 3 * jobs <= 528);
    }
}

/* Linux gives memory only when it is touched, so the CPU can be filled for nothing. */
CASE(QUICK, cost_of_shifts_on_a_device_that_is_nearly_full)
{
    if (!backend_is("cpu"))
        skip("other tests share the device");
    struct test_mesh mesh = new_mesh(PERIODIC(16, 16, 16), "g0=ewald,mesh_z=8", "");
    for (int k = 0; k < 8; k++)
        draw_kpoint(&mesh, PSA_LEFT, (const double[]){0, 0, k / 8.0}, 1, false)->occupations[0] = 1;
    struct test_ranks *ranks = new_ranks(1, DIRECT, &mesh, "poison=0,threads=1");
    struct test_rank *one = ranks->rank;
    share_mesh(ranks, &mesh, (int64_t *[]){(int64_t[8]){0}, NULL});
    on_all_ranks(ranks, call_exchange);
    const int64_t slot = 8 * mesh.solver.points, roomy = live_bytes(one->context, NULL);
    const double energy = one->energy;
    OK(psa_plan_release(one->mesh.solver.plan));
    if (psa_memory_allocate(one->context, context_int("total_bytes") - roomy + 63 * slot, "test",
                            &(psa_address){0}) != PSA_OK)
        skip("this system does not promise memory that is in use");
    on_all_ranks(ranks, call_exchange);
    EXPECT(one->status == PSA_OK);
    NEAR(one->energy, energy, ROUNDING);
}

CASE(QUICK, cost_of_streaming_is_shared_by_the_ranks_of_a_node)
{
    const struct solver usual = plan_only(small_grid(3), "");
    const int64_t wanted = 4 * 32 * 8 * usual.points;
    if (!backend_is("cpu"))
        skip("the share is found by the same code on every backend");
    psa_context *own = context_with_share(wanted);
    struct solver s = usual;
    OK(psa_plan_create(own, s.grid.n, s.grid.periodic, NULL, &s.plan));
    OK(psa_green_create(s.plan, spacing, NULL, &s.green));
    psa_pairs *pairs = new_pairs();
    OK(psa_pairs_set_host(pairs, 1, 0));
    OK(psa_pairs_set_orbitals(pairs, PSA_LEFT, 60, (intptr_t)random_array(60 * s.points), 0, NULL));
    OK(psa_exchange(s.plan, s.green, pairs, NULL));
    EXPECT(peak_bytes(own, "psa:stream") > 0 && peak_bytes(own, "psa:stream") <= wanted / 4);
}
