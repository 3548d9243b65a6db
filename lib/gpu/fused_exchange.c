/* A tile of pairs on the fused route. */
#include "core/tiles.h"
#include "gpu/fused.h"

_Static_assert(KERNEL_TILE_SIDE == MAX_TILE_SIDE, "the kernels must hold any tile");

static int64_t tile_bytes(const psa_plan *plan, const struct tile_shape *shape)
{
    const struct fused_plan *fused = plan->state;
    struct pass pass;
    if (!psai_pass_for(&fused->shape, PASS_X_EXCHANGE, shape, &pass))
        return INT64_MAX;
    return psai_fused_space(plan, &pass, ALL_PASSES, 0).bytes;
}

/* A complex pair takes a whole solve, so its tile is half as large. */
static void choose_tile(const psa_plan *plan, struct tile_shape *shape)
{
    const struct fused_plan *fused = plan->state;
    const int side = fused->shape.family.tile_side;
    shape->side[0] =
        (int)psai_option_or(&plan->settings, OPTION_tile_left, shape->is_complex ? side / 2 : side);
    shape->side[1] = (int)psai_option_or(&plan->settings, OPTION_tile_right, side);
    psai_fit_tile(plan, shape, tile_bytes);
}

void psai_fused_size_exchange(psa_plan *plan)
{
    choose_tile(plan, &plan->tile);
    plan->exchange_bytes = psai_exchange_bytes(plan, &plan->tile, tile_bytes);
}

int psai_fused_exchange_begin(psa_plan *plan, struct tile_shape *shape)
{
    struct fused_plan *fused = plan->state;
    choose_tile(plan, shape);
    PSA_TRY(psai_reserve_tile(plan, shape, tile_bytes));
    fused->tile = *shape;
    fused->has_run_tile = false;
    if (shape->side[0] == 0)
        return PSA_OK;
    return psai_fused_build(plan, PASS_X_EXCHANGE, shape, &fused->x_exchange[shape->is_complex]);
}

static struct tile_args describe(const struct pass *pass, const struct tile *tile)
{
    struct tile_args args = {.factor = tile->factor, .pair_count = tile->pair_count};
    for (int k = 0; k < MAX_TILE_PAIRS; k++)
        args.potential[k / MAX_TILE_SIDE][k % MAX_TILE_SIDE] = -1;
    for (int p = 0; p < tile->pair_count; p++) {
        const int i = tile->pair[p].index[PSA_LEFT], j = tile->pair[p].index[PSA_RIGHT];
        const int solve = pass->tile.is_complex ? p : p / 2,
                  part = pass->tile.is_complex ? 0 : p % 2;
        args.pair[p] = i | j << 8 | tile->pair[p].is_own << 16;
        args.potential[i][j] = 2 * solve * pass->rows * pass->line_size + part;
        args.used[PSA_LEFT] |= 1 << i;
        args.used[PSA_RIGHT] |= 1 << j;
    }
    for (int s = 0; s < 2; s++) {
        args.orbital_stride[s] = tile->side[s].orbital_stride;
        args.gradient_stride[s] = tile->side[s].gradient_stride;
        args.written[s] = tile->side[s].gradients != 0 ? args.used[s] : 0;
        for (int k = 0; k < MAX_TILE_SIDE; k++)
            args.occupation[s][k] = tile->side[s].occupation[k];
    }
    return args;
}

static struct fused_space running_space(const psa_plan *plan)
{
    const struct fused_plan *fused = plan->state;
    return psai_fused_space(plan, &fused->x_exchange[fused->tile.is_complex].pass, ALL_PASSES,
                            plan->workspace[WORKSPACE_TRANSFORM].address);
}

int psai_fused_exchange_tile(psa_plan *plan, const psa_green *green, const struct tile *tile)
{
    struct fused_plan *fused = plan->state;
    const struct built_pass *x = &fused->x_exchange[fused->tile.is_complex];
    const struct fused_space space = running_space(plan);
    const struct tile_side *left = &tile->side[PSA_LEFT], *right = &tile->side[PSA_RIGHT];
    struct tile_args args = describe(&x->pass, tile);
    args.grid = space.rows;
    args.is_first = !fused->has_run_tile;
    fused->has_run_tile = true;

    const struct launch forward = {
        .blocks = {space.row_blocks},
        WITH_ARRAYS(left->orbitals, right->orbitals, space.run.units, fused->twiddles[0]),
        WITH_ARGS(args)};
    const struct launch inverse = {.blocks = {space.row_blocks},
                                   WITH_ARRAYS(left->orbitals, right->orbitals, left->gradients,
                                               right->gradients, space.run.units,
                                               fused->twiddles[0], space.sums),
                                   WITH_ARGS(args)};
    psa_context *context = plan->context;
    const int solves = solves_for_pairs(tile->pair_count, fused->tile.is_complex);
    const struct solve_job job = {.green = green};
    PSA_TRY(PSA_SPAN(context, "x forward",
                     psai_program_launch(context, &x->program, FORWARD_KERNEL, forward)));
    PSA_TRY(PSA_SPAN(context, "columns", psai_fused_convolve_columns(plan, &space, solves, &job)));
    return PSA_SPAN(context, "x inverse",
                    psai_program_launch(context, &x->program, INVERSE_KERNEL, inverse));
}

int psai_fused_exchange_end(psa_plan *plan, psa_address sum)
{
    const struct fused_plan *fused = plan->state;
    if (!fused->has_run_tile)
        return plan->context->backend->fill(plan->context, sum, 0, REAL_BYTES);
    const struct fused_space space = running_space(plan);
    return psai_gpu_sum(plan->context, space.sums, space.sum_count, sum);
}
