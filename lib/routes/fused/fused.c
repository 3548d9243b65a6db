/* The fused route: five passes over memory, in kernels specialised to the plan's lengths.
 *
 *   1 x forward   2 y forward   3 z forward, product, z inverse   4 y inverse   5 x inverse
 *
 * Padding zeros are never stored or loaded. This file has the plan and the single solve;
 * columns.c runs passes 2 to 4, exchange.c the x passes of a tile of pairs, and
 * pcg.c those of the solvent. */
#include "routes/fused/fused.h"

#include <stdlib.h>

enum { UNIT_ALIGNMENT = 128 }; /* bytes */

static const struct tile_shape no_tile = {.is_complex = false};

/* The least lags of kernels/pipeline.cl that put `gap` blocks between a pass of a unit and the
 * next, and the slots that leave about as many before one is used again. */
static void set_lags(const struct fused_shape *shape, int64_t gap, struct column_args *args)
{
    const int64_t nz = shape->axis[2].n, ly = shape->axis[1].length, step = 2 * nz + ly;
    int64_t z_lag = 0, y_lag = 0, slots = 1;
    while (z_lag / ly * step + z_lag % ly < gap)
        z_lag++;
    const int64_t z_end = (z_lag + ly - 1) / ly * step + nz + (z_lag + ly - 1) % ly + 1;
    while (y_lag / nz * step + nz + ly + y_lag % nz < z_end + gap)
        y_lag++;
    const int64_t y_end = (y_lag + nz - 1) / nz * step + nz + ly + (y_lag + nz - 1) % nz + 1;
    while (slots * step < y_end + gap)
        slots++;
    args->z_lag = (int)z_lag;
    args->y_lag = (int)y_lag;
    args->slots = (int)slots;
}

struct fused_space psai_fused_space(const psa_plan *plan, const struct pass *pass,
                                    enum passes passes, psa_address base)
{
    const struct fused_plan *fused = plan->state;
    psa_context *context = plan->context;
    const struct family *family = &fused->shape.family;
    const struct axis_split *y = &fused->shape.axis[1], *z = &fused->shape.axis[2];
    const bool is_packed = !takes_tiles(pass->kind) && !pass->tile.is_complex;
    const struct extent extent = plan_extent(plan, passes, is_packed);
    const int64_t columns = fused->shape.columns, rows = max64(1, extent.rows),
                  width = max64(1, extent.width);
    const int64_t solves = pass_solves(pass);
    const int64_t blocks = ceil_div(width, columns), units = solves * blocks;

    /* An x block writes a few rows of each unit, and should fill whole sectors. The passes of a
     * solve over ranks are packed, as they are sent. */
    const int64_t unit_size = round_up(
        rows * columns, passes == ALL_PASSES ? UNIT_ALIGNMENT / fused->shape.value_bytes : 1);

    struct fused_space space = {.rows = {rows, unit_size, blocks * unit_size},
                                .column_blocks = blocks};
    struct column_run *run = &space.run;
    run->args.unit_size = space.rows.unit_size;
    run->args.solve_size = space.rows.solve_size;
    run->args.overflow_size = runs(passes, COLUMN_PASSES) && fused->shape.plane_threads == 0
                                  ? columns * (y->length - y->n) * z->n
                                  : 0;
    run->args.width = (int)width;
    run->args.ny = y->n;

    /* What fits in the cache whole is one slab. Otherwise the slabs are made even. */
    const int64_t lanes = context->driver->record_begin != NULL ? family->lanes : 1;
    const int64_t unit_bytes =
        (run->args.unit_size + run->args.overflow_size) * fused->shape.value_bytes;
    const int64_t slabs = units * unit_bytes <= lanes * family->slab_bytes
                              ? 1
                              : ceil_div(units, max64(1, family->slab_bytes / unit_bytes));
    run->slab_units = min64(ceil_div(units, slabs), UINT16_MAX); /* the limit of a launch's y */
    run->lanes = min64(lanes, max64(1, units / run->slab_units));

    if (fused->shape.is_pipelined) {
        struct pass z;
        psai_pass_for(&fused->shape, PASS_Z, &no_tile, &z);
        const int64_t running = (int64_t)context->facts.multiprocessors * z.block.min_blocks;
        set_lags(&fused->shape, running * family->lag / 100, &run->args);
        run->args.slots = (int)min64(units, run->args.slots);
        run->lanes = 1;
        run->slab_units = run->args.slots;
    }
    run->args.wave = context->facts.multiprocessors;

    space.row_blocks = ceil_div(rows, (int64_t)pass->rows * (is_packed ? 2 : 1));
    space.sum_count = space.row_blocks * pass->sum_shares * max64(1, pass->tile.batch);
    run->units = base;
    run->overflow = run->units + units * run->args.unit_size * fused->shape.value_bytes;
    run->counts = run->overflow +
                  run->lanes * run->slab_units * run->args.overflow_size * fused->shape.value_bytes;
    space.sums = run->counts + (fused->shape.is_pipelined ? (units + 1) * COUNT_BYTES : 0);
    space.z_blocks = units * (fused->shape.plane_threads > 0 ? 1 : y->length);
    if (pass->tile.sums > 0) {
        space.sum_count = pass->tile.sums * space.z_blocks;
        run->args.sums = (space.sums - base) / REAL_BYTES;
        run->args.layer_sums = space.z_blocks;
    }
    /* A real solve has room for the solvent's sums, so that its work space does not grow. */
    const int64_t pcg_sums = is_packed ? 2 * space.row_blocks + space.z_blocks : 0;
    space.bytes = space.sums + max64(space.sum_count, pcg_sums) * REAL_BYTES - base;
    if (pass->tile.batch > 0) { /* at a whole number of its entries, as OpenCL's offsets need */
        space.batch = base + round_up(space.bytes, sizeof(struct batched_tile));
        space.bytes = space.batch + FUSED_BATCH * (int64_t)sizeof(struct batched_tile) - base;
    }
    return space;
}

int psai_build_pass(psa_context *context, const struct fused_shape *shape, enum pass_kind kind,
                    const struct tile_shape *tile, struct built_pass *built)
{
    static const char *const x_names[] = {"x_forward", "x_inverse", NULL};
    static const char *const density_names[] = {"x_forward", "put_tiles", NULL};
    static const char *const gradient_names[] = {"x_inverse", NULL};
    static const char *const pcg_names[] = {"x_forward", "x_inverse", "complete_record", NULL};
    static const char *const y_names[] = {"y_forward", "y_inverse", NULL};
    static const char *const z_names[] = {"z_convolve", NULL};
    const struct pass old = built->pass;
    psai_pass_for(shape, kind, tile, &built->pass);
    if (built->program.module != NULL && built->pass.subtile.side[0] == old.subtile.side[0] &&
        built->pass.subtile.side[1] == old.subtile.side[1] &&
        tile->has_spinors == old.tile.has_spinors && (tile->batch > 0) == (old.tile.batch > 0))
        return PSA_OK;

    psai_program_free(context, &built->program);
    struct text source = {0};
    psai_pass_source(shape, &built->pass, context->facts.defines, &source);
    const char *const *const names[3] = {kind == PASS_X_PCG         ? pcg_names
                                         : kind == PASS_X_DENSITIES ? density_names
                                         : kind == PASS_X_GRADIENTS ? gradient_names
                                                                    : x_names,
                                         y_names, z_names};
    return psai_program_build(context, &built->program, &source, &built->pass.block,
                              names[axis_of(kind)]);
}

int psai_fused_build(psa_plan *plan, enum pass_kind kind, const struct tile_shape *tile,
                     struct built_pass *built)
{
    const struct fused_plan *fused = plan->state;
    return psai_build_pass(plan->context, &fused->shape, kind, tile, built);
}

static int64_t solve_bytes(const psa_plan *plan, enum passes passes)
{
    struct pass pass;
    psai_pass_for(&((const struct fused_plan *)plan->state)->shape, PASS_X_SOLVE, &no_tile, &pass);
    return psai_fused_space(plan, &pass, passes, 0).bytes;
}

static int choose(psa_plan *plan)
{
    const struct device_facts *facts = &plan->context->facts;
    struct family family;
    struct fused_shape shape;
    PSA_TRY(psai_family_for(facts->family, facts, &plan->settings, &family));
    PSA_TRY(psai_fused_shape(plan->n, plan->padded, &family, &plan->settings, &shape));
    struct fused_plan *fused = calloc(1, sizeof *fused);
    if (fused == NULL)
        return PSA_OUT_OF_HOST_MEMORY("a plan");
    fused->shape = shape;
    plan->state = fused;
    plan->route_name = "fused";
    plan->is_single = wants_single(&plan->settings);
    plan->unit_columns = shape.columns;
    plan->solve_bytes = plan_solve_bytes(plan, solve_bytes);
    plan->green_fastest_axis =
        plan_is_periodic(plan) &&
                psai_whole_pair_block(plan->n, &shape, 1, &(struct whole_pairs){0})
            ? 1
        : shape.plane_threads > 0 ? 1 + shape.is_swapped
                                  : 0;
    psai_fused_size_exchange(plan);
    return PSA_OK;
}

static int prepare(psa_plan *plan)
{
    struct fused_plan *fused = plan->state;
    PSA_TRY(psai_upload_twiddles(plan->context, fused->shape.axis, fused->shape.value_bytes,
                                 fused->twiddles));
    if (!plan->is_inner)
        PSA_TRY(psai_fused_build(plan, PASS_X_SOLVE, &no_tile, &fused->x_solve[0]));
    if (!has_one_column_pass(&fused->shape))
        PSA_TRY(psai_fused_build(plan, PASS_Y, &no_tile, &fused->y));
    return psai_fused_build(plan, PASS_Z, &no_tile, &fused->z[0]);
}

static void free_plan(psa_plan *plan)
{
    struct fused_plan *fused = plan->state;
    psai_fused_free_graphs(plan);
    for (int k = 0; k < PSA_COUNT_OF(fused->x_solve); k++)
        psai_program_free(plan->context, &fused->x_solve[k].program);
    for (int k = 0; k < 2 * PSA_COUNT_OF(fused->x_tile); k++)
        psai_program_free(plan->context, &fused->x_tile[k / 2][k % 2].program);
    for (int k = 0; k < PSA_COUNT_OF(fused->x_weighted); k++)
        psai_program_free(plan->context, &fused->x_weighted[k].program);
    for (int k = 0; k < PSA_COUNT_OF(fused->z); k++)
        psai_program_free(plan->context, &fused->z[k].program);
    psai_program_free(plan->context, &fused->x_pcg.program);
    psai_program_free(plan->context, &fused->whole_pairs.program);
    psai_program_free(plan->context, &fused->y.program);
    for (int k = 0; k < PSA_COUNT_OF(fused->axis_dfts); k++)
        psai_program_free(plan->context, &fused->axis_dfts[k].program);
    psai_free(plan->context, fused->twiddles);
    psai_free(plan->context, fused->dft_twiddles);
    free(fused);
}

static int run(psa_plan *plan, const struct job *job)
{
    if (job->source.sweep != NULL)
        return psai_fused_run_sweep(plan, job);
    if (job->source.tile != NULL)
        return psai_fused_run_tile(plan, job);
    struct fused_plan *fused = plan->state;
    struct built_pass *x = &fused->x_solve[job->source.is_complex];
    PSA_TRY(psai_fused_build(plan, PASS_X_SOLVE,
                             &(struct tile_shape){.is_complex = job->source.is_complex}, x));
    const enum pass_kind z_kind = job->multiplier.differentiate ? PASS_Z_DERIVATIVE : PASS_Z;
    if (job->multiplier.differentiate)
        PSA_TRY(psai_fused_build(plan, z_kind, &no_tile, &fused->z[z_kind - PASS_Z]));
    psa_address base = 0;
    PSA_TRY(psai_workspace(plan, WORKSPACE_TRANSFORM,
                           psai_fused_space(plan, &x->pass, job->passes, 0).bytes, &base));
    struct fused_space space = psai_fused_space(plan, &x->pass, job->passes, base);
    space.rows.wants_sum = job->sink.sum != 0;
    space.rows.green_magnitude = multiplier_magnitude(job);

    const struct launch forward = {
        .blocks = {space.row_blocks},
        WITH_ARRAYS(job->source.grid, base, fused->twiddles[0], plan->magnitudes.address),
        WITH_ARGS(space.rows)};
    const struct launch inverse = {.blocks = {space.row_blocks},
                                   WITH_ARRAYS(job->source.grid, job->sink.grid, base,
                                               fused->twiddles[0], space.sums,
                                               plan->magnitudes.address),
                                   WITH_ARGS(space.rows)};
    psa_context *context = plan->context;
    if (runs(job->passes, ROWS_FORWARD))
        PSA_TRY(PSA_SPAN(context, "x forward",
                         psai_program_launch(context, &x->program, FORWARD_KERNEL, forward)));
    if (runs(job->passes, COLUMN_PASSES))
        PSA_TRY(PSA_SPAN(context, "columns",
                         psai_fused_convolve_columns(plan, &space, 1, job->multiplier.green, z_kind,
                                                     job->multiplier.slope)));
    if (runs(job->passes, ROWS_INVERSE))
        PSA_TRY(PSA_SPAN(context, "x inverse",
                         psai_program_launch(context, &x->program, INVERSE_KERNEL, inverse)));
    return job->sink.sum != 0 ? psai_sum(plan->context, space.sums, space.sum_count, job->sink.sum)
                              : PSA_OK;
}

const struct route psai_fused_route = {
    .choose = choose,
    .prepare = prepare,
    .free = free_plan,
    .run = run,
    .begin_tiles = psai_fused_begin_tiles,
    .end_tiles = psai_fused_end_tiles,
    .pcg_step = psai_fused_pcg_step,
    .has_axis_dft = psai_fused_has_axis_dft,
    .axis_dft = psai_fused_axis_dft,
};
