#include "orbitals/waves.h"

#include <stdlib.h>

#include "routes/dft.h"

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

void psai_list_places(const psa_plan *plan, const struct waves *waves, double *places)
{
    const struct folding *f = waves->folding;
    for (int64_t w = 0; w < waves->count; w++) {
        const int64_t *miller = waves->miller + 3 * w;
        i64 m[3] = {miller[0], miller[1], miller[2]};
        const bool is_kept = f == NULL || folding_step(f, m) == 0;
        for (int64_t side = 0; side < 2; side++)
            places[2 * w + side] =
                (double)(!is_kept || (side > 0 && !waves->is_half) ? -1
                         : f != NULL ? folding_place(f->n, f->is_sheared, m, 1 - 2 * side)
                                     : place_of(plan, miller, 1 - 2 * side));
    }
}

int psai_upload_places(const psa_plan *plan, const struct waves *waves)
{
    if (!psai_must_stream(plan->context)) {
        psai_list_places(plan, waves, host_pointer(waves->places));
        return PSA_OK;
    }
    double *places = malloc((size_t)(waves->count + 1) * COMPLEX_BYTES);
    if (places == NULL)
        return PSA_OUT_OF_HOST_MEMORY("the plane waves");
    psai_list_places(plan, waves, places);
    const struct transfer up =
        transfer_of(packed_rows(host_address(places), 1, 2 * waves->count), waves->places);
    const int status = psai_staged_swap(plan->context, &up, &(struct transfer){0}, false);
    free(places);
    return status;
}

/* Takes room for as many of the rows as are transformed at once, and `more` bytes after it. */
static int take_spectra(psa_plan *plan, int64_t rows, int64_t more, struct dft *dft)
{
    const int64_t each = plan->points * COMPLEX_BYTES,
                  room = plan->workspace_limit != INT64_MAX ? 0
                         : runs_kernels(plan->context)
                             ? QUEUED_BYTES
                             : CACHED_BYTES * plan->context->facts.threads;
    dft->count = max64(1, min64(min64(rows, MOST_ROWS), room / (psai_dft_areas(plan) * each)));
    PSA_TRY(psai_workspace(plan, WORKSPACE_SOLVER, dft->count * psai_dft_areas(plan) * each + more,
                           dft->spectra));
    dft->spectra[1] = dft->spectra[0] + dft->count * each;
    return PSA_OK;
}

int psai_waves_reserve(psa_plan *plan, int64_t rows)
{
    return take_spectra(plan, rows, 0, &(struct dft){0});
}

static int move_waves(const psa_plan *plan, const struct waves *waves, enum grid_op op,
                      double factor, int64_t first, struct rows coefficients, psa_address spectra)
{
    const bool scatters = op == GRID_scatter_waves;
    const int64_t of_spectra = 2 * plan->points;
    const struct grid_job job = {op,
                                 scatters ? spectra : coefficients.start,
                                 scatters ? coefficients.start : spectra,
                                 {.outputs = {waves->count, coefficients.count, 1},
                                  .to_strides = {scatters ? of_spectra : coefficients.stride},
                                  .from_strides = {scatters ? coefficients.stride : of_spectra},
                                  .n = {plan->n[0]},
                                  .edge = {waves->rows_each, first},
                                  .is_half = waves->is_half,
                                  .factor = factor},
                                 waves->places};
    return waves->count > 0 ? psai_grid_op(plan->context, &job) : PSA_OK;
}

/* Where the next row is among the spheres. */
struct cursor {
    const struct wave_rows *sphere;
    int64_t row;
};

static int move_rows(const psa_plan *plan, struct cursor *at, enum grid_op op, double factor,
                     const struct dft *dft)
{
    for (int64_t done = 0; done < dft->count;) {
        const struct rows some = some_rows(at->sphere->coefficients, at->row, dft->count - done);
        PSA_TRY(move_waves(plan, &at->sphere->waves, op, factor, at->row, some,
                           dft->spectra[0] + done * plan->points * COMPLEX_BYTES));
        done += some.count;
        at->row += some.count;
        if (at->row == at->sphere->coefficients.count)
            *at = (struct cursor){at->sphere + 1, 0};
    }
    return PSA_OK;
}

static int transform(psa_plan *plan, struct cursor at, bool is_to_grids, double scale,
                     struct rows grids)
{
    struct dft dft = {
        .stride = grids.stride, .is_complex = !at.sphere->waves.is_half, .is_inverse = is_to_grids};
    PSA_TRY(take_spectra(plan, grids.count, 0, &dft));
    for (int64_t first = 0; first < grids.count; first += dft.count) {
        dft.grids = some_rows(grids, first, 0).start;
        dft.count = min64(dft.count, grids.count - first);
        if (is_to_grids) {
            PSA_TRY(psai_fill(plan->context, dft.spectra[0], 0,
                              dft.count * plan->points * COMPLEX_BYTES));
            PSA_TRY(move_rows(plan, &at, GRID_scatter_waves, scale, &dft));
        }
        PSA_TRY(psai_dft(plan, &dft));
        if (!is_to_grids)
            PSA_TRY(move_rows(plan, &at, GRID_gather_waves, scale / (double)plan->points, &dft));
    }
    return PSA_OK;
}

int psai_transform_spheres(psa_plan *plan, const struct wave_rows *spheres, bool is_to_grids,
                           double scale, struct rows grids)
{
    return PSA_SPAN(plan->context, "waves",
                    transform(plan, (struct cursor){spheres, 0}, is_to_grids, scale, grids));
}

int psai_transform_waves(psa_plan *plan, const struct waves *waves, bool is_to_grids, double scale,
                         struct rows coefficients, struct rows grids)
{
    return psai_transform_spheres(plan, &(struct wave_rows){*waves, coefficients}, is_to_grids,
                                  scale, grids);
}

/* The rows come with their starts alone, and the grids with their count. */
static int run_call(psa_plan *plan, struct waves *waves, bool is_to_grids, int64_t is_complex,
                    double scale, int64_t leading, struct rows coefficients, struct rows grids)
{
    PSA_TRY(psai_check_whole(plan));
    PSA_REQUIRE(is_complex == 0 || is_complex == 1, "is_complex is %" PRId64 ": it must be 0 or 1",
                is_complex);
    PSA_REQUIRE(isfinite(scale), "scale is %g", scale);
    PSA_REQUIRE(waves->count >= 0 && waves->count <= plan->points,
                "waves is %" PRId64 ": it must be 0 to the grid's %" PRId64 " points", waves->count,
                plan->points);
    PSA_REQUIRE(waves->miller != NULL, "miller is NULL");
    PSA_REQUIRE(grids.count >= 0 && grids.count <= MAX_ORBITALS,
                "count is %" PRId64 ": it must be 0 to %d", grids.count, MAX_ORBITALS);
    PSA_REQUIRE(leading == 0 ||
                    (leading >= waves->count && leading <= PSA_MAX_BYTES / COMPLEX_BYTES),
                "leading is %" PRId64 ": it must be 0, or from the %" PRId64 " waves to 2^52",
                leading, waves->count);
    grids = packed_rows(grids.start, grids.count, (1 + is_complex) * plan->points);
    coefficients = packed_rows(coefficients.start, grids.count, 2 * waves->count);
    coefficients.stride = leading != 0 ? 2 * leading : coefficients.stride;
    PSA_TRY(psai_check_rows(plan->context, "coefficients", coefficients));
    PSA_TRY(psai_check_rows(plan->context, "grids", grids));
    PSA_REQUIRE(!psai_rows_overlap(coefficients, grids, false), "coefficients and grids overlap");
    waves->is_half = is_complex == 0;
    PSA_TRY(psai_check_waves(plan, waves));
    struct dft dft;
    PSA_TRY(take_spectra(plan, grids.count, waves->count * COMPLEX_BYTES, &dft));
    waves->places =
        dft.spectra[0] + dft.count * psai_dft_areas(plan) * plan->points * COMPLEX_BYTES;
    PSA_TRY(psai_synchronize(plan->context));
    PSA_TRY(psai_upload_places(plan, waves));
    return psai_transform_waves(plan, waves, is_to_grids, scale, coefficients, grids);
}

int psa_waves_to_grids(psa_plan *plan, int64_t waves, const int64_t *miller, int64_t is_complex,
                       int64_t count, double scale, psa_address coefficients, int64_t leading,
                       psa_address grids)
{
    return run_call(plan, &(struct waves){waves, .miller = miller}, true, is_complex, scale,
                    leading, (struct rows){.start = coefficients},
                    (struct rows){grids, .count = count});
}

int psa_waves_from_grids(psa_plan *plan, int64_t waves, const int64_t *miller, int64_t is_complex,
                         int64_t count, double scale, psa_address grids, psa_address coefficients,
                         int64_t leading)
{
    return run_call(plan, &(struct waves){waves, .miller = miller}, false, is_complex, scale,
                    leading, (struct rows){.start = coefficients},
                    (struct rows){grids, .count = count});
}
