/* Hosts' own pair loops, held back, against the same calls as they come. */
#include "reference.h"

enum { COUNT = 7, GAP = 3 };

enum habit {
    TRIANGLE,     /* i <= j, and both gradients */
    SQUARE,       /* every i and j, and one gradient */
    TWO_SETS,     /* with gradients for both */
    BACKWARDS,    /* from the last pair to the first, with the sides swapped */
    WHOLE_SOLVES, /* psa_solve for the three stages, and the gradients first */
    NO_ENERGY,
    NO_GRADIENTS,
    TWO_SPINS, /* two triangles, each with its own scale */
    FUSED_HABITS,
    WAVERING = FUSED_HABITS, /* factors that no occupations give */
    SUM_FOR_EACH,            /* every pair's energy is kept */
    IN_PLACE,                /* gradients that are orbitals of later pairs */
    HABITS
};

struct loop {
    psa_context *context;
    psa_plan *plan;
    psa_green *green;
    enum habit habit;
    int64_t points, size;
    psa_address phi, gradients, rho, potential, sums; /* all in one array of `size` */
};

static void add_energy(const struct loop *l, int i, int j, double weight)
{
    const psa_address sum = l->sums + 8 * (1 + (l->habit == SUM_FOR_EACH ? i * COUNT + j : 0));
    OK(psa_stage_reduce(l->context, l->points, l->potential, l->rho, sum));
    OK(psa_stage_accumulate(l->context, weight, sum, l->sums));
}

static void run_pair(const struct loop *l, int i, int j, double scale)
{
    static const double f[COUNT] = {2, 0.5, 1.25, 0, 2, 1, 0.75};
    const int64_t step = 8 * (l->points + GAP), gradient_step = 8 * (l->points + 2 * GAP);
    const psa_address a = l->phi + i * step, b = l->phi + j * step;
    const double weight = scale * f[i] * f[j] * (i == j && l->habit != SQUARE ? 0.5 : 1);
    const double waver = l->habit == WAVERING ? 1 + 1e-9 * (i + COUNT * j) : 1;
    OK(psa_stage_pre(l->context, l->points, 0.7, a, b, l->rho));
    if (l->habit == WHOLE_SOLVES) {
        OK(psa_solve(l->plan, l->green, l->rho, l->potential, NULL));
    } else {
        OK(psa_stage_pad(l->plan, l->rho));
        OK(psa_stage_convolve(l->plan, l->green));
        OK(psa_stage_unpad(l->plan, l->potential));
        if (l->habit != NO_ENERGY)
            add_energy(l, i, j, weight);
    }
    if (l->habit != NO_GRADIENTS)
        OK(psa_stage_post(l->context, l->points, -scale * f[j] * waver, l->potential, b,
                          l->habit == IN_PLACE ? a : l->gradients + i * gradient_step));
    if (l->habit != NO_GRADIENTS && l->habit != SQUARE && i != j)
        OK(psa_stage_post(l->context, l->points, -scale * f[i], l->potential, a,
                          l->habit == IN_PLACE ? b : l->gradients + j * gradient_step));
    if (l->habit == WHOLE_SOLVES)
        add_energy(l, i, j, weight);
}

/* Returns the number of pairs. */
static int run_loop(const struct loop *l)
{
    int count = 0;
    for (int p = 0; p < COUNT * COUNT; p++) {
        const int q = l->habit == BACKWARDS ? COUNT * COUNT - 1 - p : p, i = q / COUNT,
                  j = q % COUNT;
        const bool is_wanted = l->habit == SQUARE      ? true
                               : l->habit == TWO_SETS  ? i < 3 && j >= 3
                               : l->habit == TWO_SPINS ? i <= j && (i < 4) == (j < 4)
                               : l->habit == BACKWARDS ? i >= j
                                                       : i <= j;
        if (is_wanted)
            run_pair(l, i, j,
                     l->habit == IN_PLACE              ? 1e-3
                     : l->habit == TWO_SPINS && i >= 4 ? 0.3
                                                       : 0.5);
        count += is_wanted;
    }
    return count;
}

static struct loop open_loop(struct grid grid, const char *settings)
{
    struct loop l = {new_context("profile=1"), .points = grid.n[0] * grid.n[1] * grid.n[2]};
    OK(psa_plan_create(l.context, grid.n, grid.periodic, options("%s", settings), &l.plan));
    OK(psa_green_create(l.plan, spacing, NULL, &l.green));
    l.size = (2 * COUNT + 2) * (l.points + 2 * GAP) + 1 + COUNT * COUNT;
    OK(psa_memory_allocate(l.context, 8 * l.size, "loop", &l.phi));
    l.gradients = l.phi + 8 * COUNT * (l.points + GAP);
    l.rho = l.gradients + 8 * COUNT * (l.points + 2 * GAP);
    l.potential = l.rho + 8 * l.points;
    l.sums = l.potential + 8 * l.points;
    return l;
}

/* Every array, the work arrays too, must end as it would have. Gives the pairs that were not fused.
 */
static int64_t compare(const struct loop *l, int *pairs)
{
    const double *start = random_array(l->size);
    double *results[2] = {zeros(l->size), zeros(l->size)};
    for (int defers = 0; defers < 2; defers++) {
        OK(psa_memory_upload(l->context, l->phi, start, 8 * l->size));
        OK(psa_profile_reset(l->context));
        OK(psa_stage_defer(l->context, defers));
        *pairs = run_loop(l);
        OK(psa_memory_download(l->context, results[defers], l->phi, 8 * l->size));
    }
    const int64_t grids = (l->sums - l->phi) / 8;
    CLOSE(results[1], results[0], grids, 1e-13);
    CLOSE(results[1] + grids, results[0] + grids, l->size - grids, 1e-13);
    return calls_of(l->context, "pre");
}

CASE(QUICK, deferred_loops_of_every_habit)
{
    for (int kind = 0; kind < KINDS; kind += KINDS - 1) {
        struct loop l = open_loop(small_grid(kind), "");
        const bool has_tiles = plan_int(l.plan, "tile_right") > 1;
        for (l.habit = 0; l.habit < HABITS; l.habit++) {
            int pairs = 0;
            note("grid %d, habit %d", kind, l.habit);
            const int64_t unfused = compare(&l, &pairs);
            if (has_tiles && l.habit < FUSED_HABITS)
                EXPECT(unfused == 1);
            if (!has_tiles || l.habit > WAVERING)
                EXPECT(unfused == pairs);
        }
    }
}

CASE(QUICK, deferred_loop_is_cut_into_bands)
{
    enum { MANY = 41 };
    const struct solver s = coulomb_solver(small_grid(KINDS - 1), "");
    const struct orbitals set = random_orbitals(&s, MANY, false);
    const int64_t size = MANY * s.points, bytes = 8 * s.points;
    const psa_address phi = on_device(set.values, size), held = on_device(set.gradients, size),
                      rho = device_array(s.points);
    OK(psa_stage_defer(context, 1));
    for (int i = 0; i < MANY; i++) {
        for (int j = 0; j < MANY; j++) {
            OK(psa_stage_pre(context, s.points, 1, phi + i * bytes, phi + j * bytes, rho));
            OK(psa_solve(s.plan, s.green, rho, rho, NULL));
            OK(psa_stage_post(context, s.points, -set.occupations[j], rho, phi + j * bytes,
                              held + i * bytes));
        }
    }
    OK(psa_stage_defer(context, 0));
    psa_pairs *pairs = new_pairs();
    const psa_address fused = describe_side(pairs, PSA_LEFT, &set, s.points);
    OK(psa_exchange(s.plan, s.green, pairs, NULL));
    CLOSE(from_device(held, size), from_device(fused, size), size, 1e-13);
}

CASE(QUICK, deferred_loop_with_no_room_for_a_tile)
{
    const struct grid grid = small_grid(0);
    const struct solver s = plan_only(grid, "");
    char limit[64];
    snprintf(limit, sizeof limit, "workspace_limit=%" PRId64,
             plan_int(s.plan, "solve_bytes") + 8 * s.points);
    const struct loop l = open_loop(grid, limit);
    int pairs = 0;
    EXPECT(compare(&l, &pairs) == pairs);
}

CASE(QUICK, deferred_calls_are_checked_at_once_and_outlive_nothing)
{
    const struct loop l = open_loop(small_grid(0), "");
    const double *start = random_array(l.size);
    double *results[2] = {zeros(l.size), zeros(l.size)};
    REFUSED(psa_stage_defer(l.context, 2), "is_on");
    for (int defers = 0; defers < 2; defers++) {
        OK(psa_memory_upload(l.context, l.phi, start, 8 * l.size));
        OK(psa_stage_defer(l.context, defers));
        run_loop(&l);
        REFUSED(psa_stage_pre(l.context, l.points, 1, 0, l.phi, l.rho), "null address");
        run_pair(&l, 1, 2, 0.5);
        if (defers)
            OK(psa_plan_destroy(l.plan));
        OK(psa_memory_download(l.context, results[defers], l.phi, 8 * l.size));
    }
    CLOSE(results[1], results[0], l.size, 1e-13);
}
