/* Every feature of an exchange with every other, wherever the orbitals live, on one rank or many.
 */
#include "ranks.h"

static int compare_owners(const void *left, const void *right)
{
    return (int)(*(const int64_t *)left - *(const int64_t *)right);
}

/* A plain set, a few k-points with many bands, or many with few. */
static void draw_set(struct test_mesh *mesh, int side)
{
    const int points = mesh->is_plain ? 1 : 1 + (int)random_below(mesh->is_complex ? 6 : 2);
    const int64_t form = mesh->is_plain ? 0 : random_below(3);
    for (int k = 0; k < points; k++) {
        const double at[3] = {mesh->is_complex && k >= 3 ? 0.5 : 0, 0,
                              mesh->is_complex ? (k % 3) / 3.0 : 0};
        struct test_kpoint *point =
            draw_kpoint(mesh, side, at, 1 + random_below(points > 2 ? 5 : 16),
                        form < 2 ? form : random_below(2));
        point->weight = mesh->is_plain ? 1 : point->weight;
        point->occupations[random_below(point->count)] *= random_below(2) ? 1 : -0.1;
    }
}

/* With no list, a dense one or a sparse one, and perhaps two spins. Returns the mask of pairs. */
static bool *draw_pairs(struct test_ranks *ranks, const struct test_mesh *mesh,
                        const int64_t *owners)
{
    const int64_t left = mesh_orbitals(mesh, PSA_LEFT),
                  right = mesh_orbitals(mesh, mesh->has_two_sets), kind = random_below(4),
                  count = kind < 2    ? -1
                          : kind == 2 ? 2 * left * right
                                      : 1 + left * right / 6;
    int64_t *list = (int64_t *)zeros(2 * count + 2), *spins = (int64_t *)zeros(left + right);
    bool *mask = (bool *)zeros(left * right);
    for (int64_t p = 0; p < count; p++) {
        const int64_t i = list[p] = random_below(left), j = list[count + p] = random_below(right);
        mask[i * right + j] = mask[mesh->has_two_sets ? i * right + j : j * right + i] = true;
    }
    const bool has_spins =
        mesh->is_plain && !mesh->has_two_sets && ranks->transport != WAITING && random_below(2);
    for (int64_t i = left - 1; has_spins && i >= 0; i--) {
        spins[i] = random_below(3) == 0 ? 1 - spins[i + 1] : spins[i + 1];
        ranks->rank[owners[i]].spins = spins + i;
    }
    for (int64_t p = 0; p < left * right; p++)
        mask[p] = (count < 0 || mask[p]) && (!has_spins || spins[p / right] == spins[p % right]);
    for (int64_t r = 0; r < ranks->count; r++)
        OK(psa_pairs_set_list(ranks->rank[r].pairs, count, list, list + count + (count < 0)));
    return mask;
}

static void draw_and_check(int round, int64_t count)
{
    static const char *const settings[] = {"threads=1", "threads=2,poison=0",
                                           "threads=1,tile_left=2,tile_right=3",
                                           "threads=1,precision=mixed"};
    const int64_t setting = backend_is("cpu") ? random_below(COUNT_OF(settings)) : 0;
    note("round %d on %d ranks, %s", round, (int)count, settings[setting]);
    struct test_mesh mesh = new_mesh(small_grid(3), "g0=ewald,mesh_x=2,mesh_z=3", "");
    mesh.is_plain = random_below(3) == 0;
    mesh.is_complex = random_below(3) > 0;
    mesh.has_spinors = mesh.is_complex && random_below(3) == 0;
    mesh.gap = random_below(2);
    mesh.wants_energy_alone = random_below(4) == 0;
    if (round % 4 == 2)
        draw_mesh_atoms(&mesh, 2, 1);
    int64_t *owners[2] = {NULL, NULL};
    for (int side = 0, sets = 1 + (int)random_below(2); side < sets; side++) {
        draw_set(&mesh, side);
        const int64_t orbitals = mesh_orbitals(&mesh, side);
        owners[side] = (int64_t *)zeros(orbitals);
        for (int64_t i = 0; i < orbitals; i++)
            owners[side][i] = random_below(count);
        qsort(owners[side], (size_t)orbitals, sizeof **owners, compare_owners);
    }
    struct test_ranks *ranks =
        new_ranks(count, (enum transport)random_below(3), &mesh, settings[setting]);
    for (int64_t r = 0; r < count; r++)
        ranks->rank[r].mesh.is_on_host = random_below(2);
    share_mesh(ranks, &mesh, owners);
    for (struct test_rank *rank = ranks->rank; rank < ranks->rank + count; rank++) {
        OK(psa_pairs_set_host(rank->pairs, rank->mesh.is_on_host,
                              random_below(2) * 32 * mesh.solver.points * (4 + random_below(40))));
        OK(psa_pairs_set_scale(rank->pairs, 0.7));
    }
    const double energy = 0.7 * reference_mesh(&mesh, draw_pairs(ranks, &mesh, owners[PSA_LEFT])),
                 least = least_tolerance;
    on_all_ranks(ranks, call_exchange);
    expect_success(ranks);
    least_tolerance = fmax(least, setting == 3 ? 1e-5 : 0);
    NEAR(ranks->rank->energy, energy, 1e-10);
    for (int64_t r = 0; r < count; r++)
        EXPECT(ranks->rank[r].energy == ranks->rank->energy);
    if (!mesh.wants_energy_alone)
        expect_shared_gradients(ranks, 0.7);
    least_tolerance = least;
}

CASE(QUICK, combinations_on_one_rank_and_three)
{
    for (int round = 0; round < (backend_is("cpu")       ? 150
                                 : context_int("is_gpu") ? 24
                                                         : 4);
         round++) {
        draw_and_check(round, round % 3 == 0 ? 1 : 3);
        tidy_up();
    }
}

CASE(QUICK, combinations_on_other_numbers_of_ranks)
{
    if (!backend_is("cpu"))
        skip("the schedule is the same on every backend");
    for (int round = 0; round < 30; round++) {
        draw_and_check(round, (const int64_t[]){2, 4, 7, 2, 4, 12}[round % 6]);
        tidy_up();
    }
}

/* Each rank has `each` real orbitals of one plain set. */
static struct test_ranks *even_ranks(int64_t count, enum transport transport, int64_t each,
                                     const char *settings)
{
    struct test_mesh mesh = new_mesh(small_grid(3), "g0=ewald", "");
    mesh.is_plain = true;
    mesh.is_complex = false;
    struct test_kpoint *set =
        draw_kpoint(&mesh, PSA_LEFT, (const double[3]){0}, count * each, false);
    int64_t *owners = (int64_t *)zeros(count * each);
    for (int64_t i = 0; i < count * each; i++) {
        set->occupations[i] = 1;
        owners[i] = i / each;
    }
    struct test_ranks *ranks = new_ranks(count, transport, &mesh, settings);
    share_mesh(ranks, &mesh, (int64_t *[]){owners, NULL});
    return ranks;
}

struct watch {
    struct test_rank *rank;
    int64_t stops_at, done, total, calls, calls_before_arrivals;
};

static int64_t keep_watch(int64_t done, int64_t total, void *data)
{
    struct watch *watch = data;
    watch->done = done;
    watch->total = total;
    watch->calls++;
    watch->calls_before_arrivals += watch->rank->arrivals == 0;
    watch->rank->held_until = 0;
    return watch->calls == watch->stops_at;
}

static struct watch *watch_ranks(struct test_ranks *ranks)
{
    struct watch *watches = (struct watch *)zeros(ranks->count * (int64_t)sizeof *watches);
    for (int64_t r = 0; r < ranks->count; r++) {
        watches[r].rank = &ranks->rank[r];
        OK(psa_pairs_set_progress(ranks->rank[r].pairs, keep_watch, &watches[r]));
    }
    return watches;
}

/* With a tile for each pair, progress counts the pairs: 3 and 3 of a rank's own, 16 in each of the
 * five steps of the ring, and 4 more of its own. */
CASE(QUICK, ranks_stop_within_two_steps_of_a_cancellation)
{
    if (!backend_is("cpu"))
        skip("the schedule is the same on every backend");
    for (enum transport transport = STAGED; transport <= WAITING; transport++) {
        struct test_ranks *ranks =
            even_ranks(11, transport, 4, "threads=1,route=fused,tile_left=1,tile_right=1");
        struct watch *watches = watch_ranks(ranks);
        on_all_ranks(ranks, call_exchange);
        expect_success(ranks);
        EXPECT(watches->calls == 90 + 1 && watches->done == 90 && watches->total == 90);
        watches = watch_ranks(ranks);
        watches[5].stops_at = 3 + 3 + 1;
        on_all_ranks(ranks, call_exchange);
        for (int64_t r = 0; r < ranks->count; r++) {
            EXPECT(ranks->rank[r].status == PSA_ERROR_CANCELLED &&
                   strstr(ranks->rank[r].message, "rank 5: the progress") != NULL);
            EXPECT(watches[r].calls <= 3 + 3 + 2 * 16);
        }
        on_all_ranks(ranks, call_exchange);
        expect_success(ranks);
    }
}

/* The first orbitals are held up until a rank has solved something. */
CASE(QUICK, ranks_solve_while_messages_travel)
{
    enum { PATIENCE = 120 }; /* seconds, for which a rank that does not solve is left waiting */
    for (enum transport transport = DIRECT; transport < WAITING; transport++) {
        struct test_ranks *ranks = even_ranks(3, transport, 8, "threads=1");
        const struct watch *watches = watch_ranks(ranks);
        for (int64_t r = 0; r < ranks->count; r++)
            ranks->rank[r].held_until = time(NULL) + PATIENCE;
        on_all_ranks(ranks, call_exchange);
        expect_success(ranks);
        for (int64_t r = 0; r < ranks->count; r++)
            EXPECT(watches[r].calls_before_arrivals > 0 && ranks->rank[r].arrivals > 0);
    }
}

CASE(QUICK, ranks_go_round_once_for_a_stress)
{
    struct test_ranks *ranks = even_ranks(5, DIRECT, 2, "threads=1,profile=1"),
                      *one = even_ranks(1, WAITING, 10, "");
    const int64_t size = 2 * one->rank->mesh.solver.points;
    for (int64_t r = 0; r < ranks->count; r++) /* the same cell and orbitals */
        OK(psa_memory_upload(one->rank->context,
                             one->rank->mesh.at[0]->gradients - 8 * size * (5 - r),
                             ranks->rank[r].mesh.at[0]->values, 8 * size));
    OK(psa_green_update(one->rank->mesh.solver.green, ranks->rank->mesh.cell, NULL));
    const int64_t before = calls_of(ranks->rank->context, "green");
    on_all_ranks(ranks, call_stress);
    on_all_ranks(one, call_stress);
    expect_success(ranks);
    expect_success(one);
    CLOSE(ranks->rank[4].stress, one->rank->stress, 9, ROUNDING);
    EXPECT(calls_of(ranks->rank->context, "exchange") == 1 &&
           calls_of(ranks->rank->context, "green") - before == 1);
}

static void call_agree(struct test_rank *rank)
{
    const bool fails = rank->index >= rank->all->count / 2 && rank->index % 2 == 1;
    rank->status = psa_communicator_agree(
        rank->communicator, fails ? psa_error_report(PSA_ERROR_MEMORY, "its own") : PSA_OK);
}

CASE(QUICK, ranks_agree_on_the_lowest_failure_and_on_a_broken_transport)
{
    if (!backend_is("cpu"))
        skip("no device takes part");
    const int64_t counts[] = {4, 7, 12}, lowest[] = {3, 3, 7};
    for (int c = 0; c < COUNT_OF(counts); c++) {
        char words[32];
        snprintf(words, sizeof words, "rank %d: its own", (int)lowest[c]);
        struct test_ranks *ranks = even_ranks(counts[c], DIRECT, 2, "threads=1");
        on_all_ranks(ranks, call_agree);
        for (int64_t r = 0; r < ranks->count; r++)
            EXPECT(ranks->rank[r].status == PSA_ERROR_MEMORY &&
                   strcmp(ranks->rank[r].message, words) == 0);
    }
    for (int64_t start = 1;; start++) {
        tidy_up();
        struct test_ranks *ranks = even_ranks(3, DIRECT, 2, "threads=1");
        ranks->rank[1].failing_start = start;
        on_all_ranks(ranks, call_exchange);
        if (!ranks->is_broken)
            break;
        EXPECT(ranks->rank[1].status == PSA_ERROR_DEVICE &&
               strstr(ranks->rank[1].message, "a message between") != NULL);
    }
}
