/* Plans and contexts side by side, and tuning that must not change results. */
#include <ftw.h>
#include <pthread.h>

#include "reference.h"

CASE(QUICK, state_of_one_plan_does_not_spoil_another)
{
    const struct solver a = random_solver(FREE(12, 10, 8), ""),
                        twin = random_solver(FREE(12, 10, 8), "");
    const struct solver b = random_solver(PERIODIC(20, 18, 16), "");
    expect_reference_solve(&a);
    expect_reference_solve(&b);
    expect_reference_solve(&twin);
    expect_reference_solve(&a);
    OK(psa_plan_destroy(a.plan));
    expect_reference_solve(&b);
    OK(psa_plan_release(twin.plan));
    expect_reference_solve(&twin);
}

struct guest {
    psa_options *options;
    struct grid grid;
    double *rho, *potential;
    int status;
    char message[256];
};

static int solve_in_own_context(struct guest *guest, psa_context **own)
{
    const int64_t *n = guest->grid.n, bytes = 8 * n[0] * n[1] * n[2];
    psa_plan *plan = NULL;
    psa_green *green = NULL;
    psa_address grid = 0;
    return psa_context_create(backend, guest->options, own) ||
           psa_plan_create(*own, n, guest->grid.periodic, NULL, &plan) ||
           psa_green_create(plan, spacing, NULL, &green) ||
           psa_memory_allocate(*own, bytes, "", &grid) ||
           psa_memory_upload(*own, grid, guest->rho, bytes) ||
           psa_solve(plan, green, grid, grid, NULL) ||
           psa_memory_download(*own, guest->potential, grid, bytes);
}

static void *visit(void *argument)
{
    struct guest *guest = argument;
    for (int round = 0; round < 3 && guest->status == PSA_OK; round++) {
        psa_context *own = NULL;
        guest->status = solve_in_own_context(guest, &own);
        psa_error_message(guest->message, sizeof guest->message); /* it is this thread's */
        psa_context_destroy(own);
    }
    return NULL;
}

static void check_guests(bool in_openmp)
{
    struct guest guests[KINDS];
    double *expected[KINDS];
    pthread_t threads[KINDS];
    for (int g = 0; g < KINDS; g++) {
        const struct solver s = coulomb_solver(small_grid(g), "");
        guests[g] = (struct guest){options("%s", context_settings), s.grid, random_array(s.points),
                                   zeros(s.points)};
        expected[g] = solved(&s, guests[g].rho, NULL);
    }
    if (in_openmp) {
#pragma omp parallel for num_threads(KINDS)
        for (int g = 0; g < KINDS; g++)
            visit(&guests[g]);
    } else {
        for (int g = 0; g < KINDS; g++)
            EXPECT(pthread_create(&threads[g], NULL, visit, &guests[g]) == 0);
        for (int g = 0; g < KINDS; g++)
            pthread_join(threads[g], NULL);
    }
    for (int g = 0; g < KINDS; g++) {
        const int64_t *n = guests[g].grid.n;
        note("guest %d: %s", g, guests[g].message);
        EXPECT(guests[g].status == PSA_OK);
        CLOSE(guests[g].potential, expected[g], n[0] * n[1] * n[2], 1e-13);
    }
}

CASE(QUICK, state_of_contexts_on_their_own_threads)
{
    check_guests(false);
}

CASE(QUICK, state_inside_the_hosts_openmp_region)
{
    check_guests(true);
}

CASE(QUICK, state_on_any_number_of_threads)
{
    if (!backend_is("cpu"))
        skip("only the CPU backend has threads");
    const struct solver s = coulomb_solver(SURFACE(36, 39, 35), "");
    struct guest guest = {NULL, s.grid, random_array(s.points), zeros(s.points)};
    const double *expected = solved(&s, guest.rho, NULL);
    for (int threads = 1; threads <= 7; threads += 2) {
        guest.options = options("%s,threads=%d", context_settings, threads);
        visit(&guest);
        EXPECT(guest.status == PSA_OK);
        CLOSE(guest.potential, expected, s.points, 0);
    }
}

/* The energy, the gradients and the solvent's potential. */
static double *results_within(int64_t limit, int threads, const double *orbitals)
{
    enum { POINTS = 16 * 16 * 16, COUNT = 8 };
    const struct grid grid = FREE(16, 16, 16);
    char settings[64];
    snprintf(settings, sizeof settings, "threads=%d,workspace_limit=%" PRId64, threads, limit);
    psa_context *own = new_context(settings);
    psa_plan *plan = NULL;
    psa_green *green = NULL;
    psa_pairs *pairs = new_pairs();
    double *results = zeros((COUNT + 1) * POINTS + 1), *epsilon = zeros(POINTS);
    const psa_address phi = (intptr_t)orbitals, out = (intptr_t)(results + 1);
    for (int i = 0; i < POINTS; i++)
        epsilon[i] = 2 + 0.01 * orbitals[i];
    OK(psa_plan_create(own, grid.n, grid.periodic, NULL, &plan));
    OK(psa_green_create(plan, spacing, NULL, &green));
    OK(psa_pairs_set_orbitals(pairs, PSA_LEFT, COUNT, phi, 0, NULL));
    OK(psa_pairs_set_gradients(pairs, PSA_LEFT, out, 0));
    OK(psa_exchange(plan, green, pairs, results));
    OK(psa_solve_solvent(plan, green, phi, (intptr_t)epsilon, 0, out + 8 * COUNT * POINTS, NULL,
                         NULL, NULL, NULL, 0));
    return results;
}

CASE(QUICK, state_on_any_number_of_threads_within_a_limit)
{
    if (!backend_is("cpu"))
        skip("only the CPU backend has threads");
    const double *orbitals = random_array(8 * 4096);
    for (int64_t limit = 400000; limit <= 1000000; limit += 200000)
        CLOSE(results_within(limit, 4, orbitals), results_within(limit, 1, orbitals), 9 * 4096 + 1,
              0);
}

/* With no wait between the work that writes the orbitals and the work that reads them. */
CASE(QUICK, state_gives_the_same_bits_every_time)
{
    const char *const settings[] = {"lanes=1", "lanes=3,slab_bytes=40000"};
    for (int k = 0; k < COUNT_OF(settings); k++) {
        const struct solver s = coulomb_solver(FREE(24, 24, 24), settings[k]);
        const int64_t size = 6 * s.points;
        const psa_address source = on_device(random_array(size), size), phi = device_array(size);
        const psa_address gradients = device_array(size + 1);
        psa_pairs *pairs = new_pairs();
        OK(psa_pairs_set_orbitals(pairs, PSA_LEFT, 6, phi, 0, NULL));
        OK(psa_pairs_set_gradients(pairs, PSA_LEFT, gradients, 0));
        OK(psa_pairs_set_device_energy(pairs, gradients + 8 * size));
        const double *first = NULL;
        for (int round = 0; round < (context_int("is_gpu") ? 100 : 3); round++) {
            OK(psa_memory_set(context, phi, 0xff, 8 * size));
            OK(psa_memory_set(context, gradients, 0, 8 * (size + 1)));
            OK(psa_stage_combine(context, size, 1, source, 0, 0, phi));
            OK(psa_exchange(s.plan, s.green, pairs, NULL));
            first = first != NULL ? first : from_device(gradients, size + 1);
            CLOSE(from_device(gradients, size + 1), first, size + 1, 0);
        }
    }
}

static void check_tuning(const char *const *settings, int count)
{
    for (int k = 0; k < count; k++) {
        const struct solver s = random_solver(WIRE(24, 10, 16), settings[k]);
        expect_reference_solve(&s);
        expect_reference_exchange(&s, 5);
        tidy_up();
    }
}

CASE(QUICK, tuning_fields_change_nothing)
{
    const char *const settings[] = {"tile_left=1,tile_right=1,slab_bytes=1",
                                    "tile_left=3,tile_right=8,rows=3",
                                    "columns=2,lanes=4,slab_bytes=9000,max_threads=32",
                                    "radix_x=2,radix_y=20,radix_z=8,max_local_bytes=4096",
                                    "plane_threads=-1,lag=-1",
                                    "plane_threads=-1,lag=90,columns=2",
                                    "plane_threads=96,max_local_bytes=8192"};
    check_tuning(settings, COUNT_OF(settings));
}

/* A padded y inside a periodic z is run with the two exchanged. */
CASE(QUICK, tuning_of_turned_axes_changes_nothing)
{
    const char *const settings[] = {"plane_threads=-1,lag=-1,slab_bytes=1",
                                    "plane_threads=-1,lag=3,columns=2"};
    for (int k = 0; k < COUNT_OF(settings); k++)
        expect_reference_exchange(
            (const struct solver[]){random_solver(SURFACE(12, 5, 14), settings[k])}, 5);
}

CASE(QUICK, tuning_to_the_largest_tiles_changes_nothing)
{
    expect_reference_exchange(
        (const struct solver[]){random_solver(small_grid(3), "tile_left=16,tile_right=16")}, 19);
    rerun("exchange_of_complex", "tile_left=16,tile_right=16", 0);
    rerun("streamed_exchange_of_a_list", "tile_left=16,tile_right=12", 0);
    rerun("sparse_lists_are_packed", "tile_left=16,tile_right=11", 0);
}

/* Beside planes, rows this long leave room for sums only in a block that has a multiprocessor to
 * itself. */
CASE(QUICK, tuning_to_one_large_block_changes_nothing)
{
    expect_reference_exchange((const struct solver[]){random_solver(
                                  PERIODIC(200, 2, 3), "family=h100,tile_left=12,tile_right=12")},
                              13);
}

/* The last is free along z, in chunks that do not divide the plane. */
CASE(TINY, tuning_to_whole_planes_changes_nothing)
{
    const struct solver periodic = random_solver(small_grid(3), "plane_threads=32");
    expect_reference_solve(&periodic);
    expect_reference_exchange(&periodic, 3);
    const struct solver chunked =
        random_solver(FREE(2, 17, 5), "plane_threads=64,padded_y=35,max_local_bytes=4400");
    expect_reference_solve(&chunked);
}

CASE(QUICK, tuning_to_each_instruction_set_changes_nothing)
{
    const char *const settings[] = {"vectors=plain", "vectors=avx2", "vectors=avx512"};
    if (!backend_is("cpu"))
        skip("only the CPU backend has instruction sets");
    for (int k = 0; k < COUNT_OF(settings); k++) {
        int64_t padded[3], bytes = 0;
        const struct grid grid = SURFACE(42, 27, 40);
        if (k > 0 && psa_plan_estimate(context, grid.n, grid.periodic, options("%s", settings[k]),
                                       padded, &bytes) == PSA_ERROR_UNSUPPORTED)
            continue;
        const struct solver s = random_solver(grid, settings[k]);
        expect_reference_solve(&s);
        check_tuning(&settings[k], 1);
        rerun("sizes_of_each_radix", settings[k], 0);
        char mixed[64];
        snprintf(mixed, sizeof mixed, "%s,precision=mixed", settings[k]);
        rerun("sizes_of_each_radix", mixed, 2e-6);
        rerun("exchange_of_complex", mixed, 2e-6);
    }
}

CASE(QUICK, tuning_of_each_family_changes_nothing)
{
    const char *const settings[] = {"family=generic",   "family=h100",      "family=a100",
                                    "family=mi200",     "family=mi300",     "family=rdna3",
                                    "family=intel-max", "family=cpu-opencl"};
    check_tuning(settings, COUNT_OF(settings));
}

static void expect_tuning(psa_context *own, const char *settings, const char *expected)
{
    const struct grid grid = small_grid(3);
    psa_plan *plan = NULL;
    char text[100];
    OK(psa_plan_create(own, grid.n, grid.periodic, options("%s", settings), &plan));
    OK(psa_plan_get_text(plan, "tuning", text, sizeof text));
    note("the tuning is '%s'", text);
    EXPECT(strcmp(text, expected) == 0);
    if (strstr(settings, "tile_right") != NULL)
        OK(psa_plan_keep_tuning(plan));
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *walk)
{
    (void)status, (void)kind, (void)walk;
    return remove(path);
}

static void remove_directory(void *path)
{
    nftw(path, remove_entry, 4, FTW_DEPTH | FTW_PHYS);
}

CASE(QUICK, tuning_that_was_kept_is_the_default)
{
    static char setting[] = "cache_dir=tuning.XXXXXX";
    EXPECT(mkdtemp(strchr(setting, '=') + 1) != NULL);
    at_end(remove_directory, strchr(setting, '=') + 1);
    psa_context *own = new_context(setting);
    expect_tuning(own, "", "");
    expect_tuning(own, "tile_right=3", "tile_right=3");
    expect_tuning(own, "", "tile_right=3");
    expect_tuning(own, "tuned=0", "");
    expect_tuning(own, "tile_left=2", "tile_left=2");
}
