/* Between plane-wave coefficients and grids. The transform is half of a solve, or three turns,
 * where the route has those. Otherwise it is the plain one of ops/grid_ops.inc.h, which any device
 * runs: each axis in turn is the slowest while its passes run, and the last makes it the fastest.
 */
#include "solver/waves.h"

#include <stdlib.h>

#include "routes/routes.h"

/* Of rows at once, for a CPU thread and for a GPU. Under a work space limit they go singly. */
enum { CACHED_BYTES = 512 << 10, QUEUED_BYTES = 256 << 20, MOST_ROWS = 1 << 15 };

static int64_t place_of(const psa_plan *plan, const int64_t *miller, int64_t sign)
{
    int64_t place = 0;
    for (int a = 2; a >= 0; a--)
        place = place * plan->n[a] + sign * miller[a] + (sign * miller[a] < 0 ? plan->n[a] : 0);
    return place;
}

static int check_wave(const psa_plan *plan, const struct waves *waves, int64_t w, bool *is_taken)
{
    const int64_t *m = waves->miller + 3 * w;
    for (int a = 0; a < 3; a++)
        PSA_REQUIRE(m[a] >= -plan->n[a] / 2 && m[a] <= plan->n[a] / 2,
                    "wave %" PRId64 " has the Miller index %" PRId64
                    " along %c, which does not fit a grid of %" PRId64 " points",
                    w, m[a], "xyz"[a], plan -> n[a]);
    const int64_t own = place_of(plan, m, 1), opposite = place_of(plan, m, -1);
    PSA_REQUIRE(!is_taken[own] && !(waves->is_half && own == opposite && own != 0),
                "wave %" PRId64 ", (%" PRId64 ", %" PRId64 ", %" PRId64
                "), repeats another on this grid%s",
                w, m[0], m[1], m[2],
                waves->is_half ? ", or its opposite: real orbitals list only one of G and -G" : "");
    is_taken[own] = true;
    is_taken[opposite] |= waves->is_half;
    return PSA_OK;
}

int psai_check_waves(const psa_plan *plan, const struct waves *waves)
{
    bool *is_taken = calloc((size_t)plan->points, sizeof *is_taken);
    int status = is_taken != NULL ? PSA_OK : PSA_OUT_OF_HOST_MEMORY("the plane waves");
    for (int64_t w = 0; status == PSA_OK && w < waves->count; w++)
        status = check_wave(plan, waves, w, is_taken);
    free(is_taken);
    return status;
}

/* The work space of some rows at a time. */
struct transform {
    psa_plan *plan;
    const struct waves *waves;
    int64_t most;
    bool is_plain;
    psa_address places, roots;            /* of G and -G on the grid; of each axis in turn */
    psa_address coefficients, spectra[2]; /* half solves have only the first */
};

static int64_t table_entries(const psa_plan *plan, int64_t waves)
{
    return waves + plan->n[0] + plan->n[1] + plan->n[2];
}

/* A limit that a solve in single precision keeps to may have no room for a double one. */
static bool takes_half_solves(const psa_plan *plan)
{
    return plan->route->has_half_solves && plan_is_periodic(plan) &&
           !(plan->is_single && plan->workspace_limit != INT64_MAX);
}

static int64_t row_bytes(const psa_plan *plan, int64_t waves)
{
    return (waves + (takes_half_solves(plan) ? 1 : 2) * plan->points) * COMPLEX_BYTES;
}

static int take_space(psa_plan *plan, int64_t waves, int64_t rows, psa_address *start)
{
    return psai_workspace(
        plan, WORKSPACE_SOLVER,
        table_entries(plan, waves) * COMPLEX_BYTES + rows * row_bytes(plan, waves), start);
}

int psai_waves_reserve(psa_plan *plan, int64_t waves)
{
    return take_space(plan, waves, 1, &(psa_address){0});
}

static int prepare(struct transform *t, int64_t rows)
{
    psa_plan *plan = t->plan;
    const int64_t count = t->waves->count, entries = table_entries(plan, count);
    const int64_t room = plan->workspace_limit != INT64_MAX ? 0
                         : runs_kernels(plan->context)
                             ? QUEUED_BYTES
                             : CACHED_BYTES * plan->context->facts.threads;
    t->most = max64(1, min64(min64(rows, MOST_ROWS), room / row_bytes(plan, count)));
    PSA_TRY(take_space(plan, count, t->most, &t->places));
    t->is_plain =
        !takes_half_solves(plan) && (plan->route->turn == NULL || !plan->route->can_turn(plan));
    t->roots = t->places + count * COMPLEX_BYTES;
    t->coefficients = t->places + entries * COMPLEX_BYTES;
    t->spectra[0] = t->coefficients + t->most * count * COMPLEX_BYTES;
    t->spectra[1] = t->spectra[0] + t->most * plan->points * COMPLEX_BYTES;

    double *table = malloc((size_t)(entries * COMPLEX_BYTES)), *next = table;
    if (table == NULL)
        return PSA_OUT_OF_HOST_MEMORY("the plane waves");
    for (int64_t w = 0; w < 2 * count; w++)
        *next++ = (double)place_of(plan, t->waves->miller + w / 2 * 3, w % 2 == 0 ? 1 : -1);
    for (int a = 2; t->is_plain && a >= 0; a--)
        for (int64_t k = 0; k < plan->n[a]; k++, next += 2)
            psai_unit_root(k, plan->n[a], next);
    const int status =
        next > table ? psai_upload(plan->context, t->places, table, (next - table) * REAL_BYTES)
                     : PSA_OK;
    free(table);
    return status;
}

static int run_plain_passes(const struct transform *t, struct rows grids, bool is_inverse,
                            psa_address *spectra)
{
    const psa_plan *plan = t->plan;
    struct grid_job job = {GRID_dft_pass, t->spectra[0], .table = t->roots};
    bool is_first = true;
    for (int a = 2; a >= 0; job.table += plan->n[a--] * COMPLEX_BYTES) {
        const int64_t n = plan->n[a];
        int64_t done = 1;
        do {
            const int64_t radix = n / done % 4 == 0 ? 4 : smallest_factor(n / done);
            const bool turns = done * radix == n, reads_grids = is_first && !is_inverse,
                       writes_grids = a == 0 && turns && is_inverse;
            job.from = reads_grids ? grids.start : job.to;
            job.to = writes_grids ? grids.start : t->spectra[job.to == t->spectra[0]];
            job.args =
                (struct grid_args){.outputs = {plan->points / n, n, grids.count},
                                   .from_strides = {reads_grids && t->waves->is_half ? 1 : 2,
                                                    reads_grids ? grids.stride : 2 * plan->points},
                                   .to_strides = {writes_grids && t->waves->is_half ? 1 : 2,
                                                  writes_grids ? grids.stride : 2 * plan->points},
                                   .radix = radix,
                                   .done = done,
                                   .turns = turns,
                                   .factor = is_inverse ? -1 : 1};
            PSA_TRY(psai_grid_op(plan->context, &job));
            is_first = false;
            done *= radix;
        } while (done < n);
    }
    *spectra = job.to;
    return PSA_OK;
}

/* x, y and z each go from fastest to slowest, so that after all three the order is back. */
static int run_turns(const struct transform *t, struct rows grids, bool is_inverse)
{
    psa_plan *plan = t->plan;
    if (t->waves->is_half &&
        !is_inverse) /* or the half that x leaves out would be left to chance */
        PSA_TRY(
            psai_fill(plan->context, t->spectra[0], 0, grids.count * plan->points * COMPLEX_BYTES));
    for (int step = 0; step < 3; step++) {
        const int a = is_inverse ? 2 - step : step;
        const struct turn turn = {a == 0 ? grids.start : t->spectra[a - 1],
                                  t->spectra[a % 2],
                                  grids.count,
                                  a == 0 ? grids.stride : 2 * plan->points,
                                  a,
                                  a > 0 || !t->waves->is_half,
                                  is_inverse};
        PSA_TRY(plan->route->turn(plan, &turn));
    }
    return PSA_OK;
}

/* The orbitals keep all their digits in mixed precision too. */
static int run_half_solves(const struct transform *t, struct rows grids, bool is_inverse)
{
    psa_plan *plan = t->plan;
    const bool swaps = plan->is_single;
    if (swaps)
        PSA_TRY(psai_swap_precision(plan));
    int status = PSA_OK;
    for (int64_t row = 0; status == PSA_OK && row < grids.count; row++) {
        const psa_address grid = some_rows(grids, row, 1).start;
        status = psai_run(
            plan, &(struct job){.source = {is_inverse ? 0 : grid, .is_complex = !t->waves->is_half},
                                .sink = {is_inverse ? grid : 0},
                                .spectrum = t->spectra[0] + row * plan->points * COMPLEX_BYTES});
    }
    if (swaps)
        psai_swap_precision(plan);
    return status;
}

/* From `grids` to *spectra, or the other way if `is_inverse`, in which case they come in the first
 * of the two. */
static int run_passes(const struct transform *t, struct rows grids, bool is_inverse,
                      psa_address *spectra)
{
    *spectra = t->spectra[0];
    return t->is_plain                  ? run_plain_passes(t, grids, is_inverse, spectra)
           : takes_half_solves(t->plan) ? run_half_solves(t, grids, is_inverse)
                                        : run_turns(t, grids, is_inverse);
}

static int move_waves(const struct transform *t, enum grid_op op, double factor,
                      struct rows coefficients, psa_address spectra)
{
    const bool scatters = op == GRID_scatter_waves;
    const int64_t of_spectra = 2 * t->plan->points;
    const struct grid_job job = {op,
                                 scatters ? spectra : coefficients.start,
                                 scatters ? coefficients.start : spectra,
                                 {.outputs = {t->waves->count, coefficients.count, 1},
                                  .to_strides = {scatters ? of_spectra : coefficients.stride},
                                  .from_strides = {scatters ? coefficients.stride : of_spectra},
                                  .n = {t->plan->n[0]},
                                  .is_half = t->waves->is_half,
                                  .factor = factor},
                                 t->places};
    return t->waves->count > 0 ? psai_grid_op(t->plan->context, &job) : PSA_OK;
}

int psai_waves_to_grids(psa_plan *plan, const struct waves *waves, double scale,
                        struct rows coefficients, struct rows grids)
{
    struct transform t = {.plan = plan, .waves = waves};
    PSA_TRY(prepare(&t, grids.count));
    for (int64_t first = 0; first < grids.count; first += t.most) {
        struct rows some = some_rows(coefficients, first, t.most);
        psa_address spectra = t.spectra[0];
        if (some.is_on_host) {
            PSA_TRY(psai_rows_to_device(plan->context, some, t.coefficients));
            some = packed_rows(t.coefficients, some.count, some.size);
        }
        PSA_TRY(psai_fill(plan->context, spectra, 0, some.count * plan->points * COMPLEX_BYTES));
        PSA_TRY(move_waves(&t, GRID_scatter_waves, scale, some, spectra));
        PSA_TRY(run_passes(&t, some_rows(grids, first, t.most), true, &spectra));
    }
    return PSA_OK;
}

int psai_waves_from_grids(psa_plan *plan, const struct waves *waves, double scale,
                          struct rows grids, struct rows coefficients)
{
    struct transform t = {.plan = plan, .waves = waves};
    PSA_TRY(prepare(&t, grids.count));
    for (int64_t first = 0; first < grids.count; first += t.most) {
        const struct rows some = some_rows(coefficients, first, t.most);
        psa_address spectra = 0;
        PSA_TRY(run_passes(&t, some_rows(grids, first, t.most), false, &spectra));
        if (some.is_on_host)
            PSA_TRY(
                psai_fill(plan->context, t.coefficients, 0, some.count * some.size * REAL_BYTES));
        PSA_TRY(move_waves(
            &t, GRID_gather_waves, scale / (double)plan->points,
            some.is_on_host ? packed_rows(t.coefficients, some.count, some.size) : some, spectra));
        if (some.is_on_host)
            PSA_TRY(psai_rows_add_from_device(plan->context, t.coefficients, some));
    }
    return PSA_OK;
}

static int check_call(psa_plan *plan, const struct waves *waves, int64_t is_complex, double scale,
                      int64_t leading, struct rows *coefficients, struct rows *grids)
{
    PSA_TRY(psai_check_whole(plan));
    PSA_REQUIRE(is_complex == 0 || is_complex == 1, "is_complex is %" PRId64 ": it must be 0 or 1",
                is_complex);
    PSA_REQUIRE(isfinite(scale), "scale is %g", scale);
    PSA_REQUIRE(waves->count >= 0 && waves->count <= plan->points,
                "waves is %" PRId64 ": it must be 0 to the grid's %" PRId64 " points", waves->count,
                plan->points);
    PSA_REQUIRE(waves->miller != NULL, "miller is NULL");
    PSA_REQUIRE(grids->count >= 0 && grids->count <= MAX_ORBITALS,
                "count is %" PRId64 ": it must be 0 to %d", grids->count, MAX_ORBITALS);
    PSA_REQUIRE(leading == 0 ||
                    (leading >= waves->count && leading <= PSA_MAX_BYTES / COMPLEX_BYTES),
                "leading is %" PRId64 ": it must be 0, or from the %" PRId64 " waves to 2^52",
                leading, waves->count);
    *grids = packed_rows(grids->start, grids->count, (1 + is_complex) * plan->points);
    *coefficients = packed_rows(coefficients->start, grids->count, 2 * waves->count);
    coefficients->stride = leading != 0 ? 2 * leading : coefficients->stride;
    PSA_TRY(psai_check_rows(plan->context, "coefficients", *coefficients));
    PSA_TRY(psai_check_rows(plan->context, "grids", *grids));
    PSA_REQUIRE(!psai_rows_overlap(*coefficients, *grids, false), "coefficients and grids overlap");
    return psai_check_waves(plan, waves);
}

int psa_waves_to_grids(psa_plan *plan, int64_t waves, const int64_t *miller, int64_t is_complex,
                       int64_t count, double scale, psa_address coefficients, int64_t leading,
                       psa_address grids)
{
    const struct waves sphere = {waves, miller, is_complex == 0};
    struct rows from = {.start = coefficients}, to = {grids, .count = count};
    PSA_TRY(check_call(plan, &sphere, is_complex, scale, leading, &from, &to));
    return PSA_SPAN(plan->context, "waves", psai_waves_to_grids(plan, &sphere, scale, from, to));
}

int psa_waves_from_grids(psa_plan *plan, int64_t waves, const int64_t *miller, int64_t is_complex,
                         int64_t count, double scale, psa_address grids, psa_address coefficients,
                         int64_t leading)
{
    const struct waves sphere = {waves, miller, is_complex == 0};
    struct rows to = {.start = coefficients}, from = {grids, .count = count};
    PSA_TRY(check_call(plan, &sphere, is_complex, scale, leading, &to, &from));
    return PSA_SPAN(plan->context, "waves", psai_waves_from_grids(plan, &sphere, scale, from, to));
}
