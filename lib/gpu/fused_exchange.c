/* A tile of pairs on the fused route. */
#include "core/tiles.h"
#include "gpu/fused.h"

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
    const struct tile_shape counts = *shape;
    choose_tile(plan, shape);
    for (int s = 0; s < 2; s++) /* less work space, with the same kernel */
        if (counts.side[s] <= PART_SIDE && shape->side[s] > PART_SIDE)
            shape->side[s] = PART_SIDE;
    PSA_TRY(psai_reserve_tile(plan, shape, tile_bytes));
    fused->tile = *shape;
    fused->has_run_tile = false;
    if (shape->side[0] == 0)
        return PSA_OK;
    return psai_fused_build(plan, PASS_X_EXCHANGE, shape, &fused->x_exchange[shape->is_complex]);
}

static struct tile_part describe_part(const struct pass *pass, const struct tile *tile, int left,
                                      int right)
{
    struct tile_part part = {.first = {left, right}};
    for (int k = 0; k < PART_SIDE * PART_SIDE; k++)
        part.potential[k / PART_SIDE][k % PART_SIDE] = -1;
    for (const struct tile_pair *pair = tile->pair; pair < tile->pair + tile->pair_count; pair++) {
        const int i = pair->index[PSA_LEFT] - left, j = pair->index[PSA_RIGHT] - right,
                  p = part.pair_count;
        if (i < 0 || i >= pass->part.side[PSA_LEFT] || j < 0 || j >= pass->part.side[PSA_RIGHT])
            continue;
        const int solve = pass->tile.is_complex ? p : p / 2,
                  half = pass->tile.is_complex ? 0 : p % 2;
        part.pair[part.pair_count++] = i | j << 8 | pair->is_own << 16;
        part.potential[i][j] = 2 * solve * pass->rows * pass->line_size + half;
        for (int s = 0; s < 2; s++) {
            const int k = s == PSA_LEFT ? i : j;
            part.used[s] |= 1 << k;
            part.written[s] = tile->side[s].gradients != 0 ? part.used[s] : 0;
            part.occupation[s][k] = tile->side[s].occupation[pair->index[s]];
        }
    }
    return part;
}

/* Returns the number of solves. */
static int describe(const struct pass *pass, const struct tile *tile, struct tile_args *args)
{
    int solves = 0;
    *args = (struct tile_args){.factor = tile->factor};
    for (int s = 0; s < 2; s++) {
        args->orbital_stride[s] = tile->side[s].orbital_stride;
        args->gradient_stride[s] = tile->side[s].gradient_stride;
    }
    for (int left = 0; left < pass->tile.side[PSA_LEFT]; left += pass->part.side[PSA_LEFT]) {
        for (int right = 0; right < pass->tile.side[PSA_RIGHT];
             right += pass->part.side[PSA_RIGHT]) {
            struct tile_part *part = &args->part[args->part_count];
            *part = describe_part(pass, tile, left, right);
            part->first_solve = solves;
            solves += solves_for_pairs(part->pair_count, pass->tile.is_complex);
            args->part_count += part->pair_count > 0;
        }
    }
    return solves;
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
    struct tile_args args;
    const int solves = describe(&x->pass, tile, &args);
    args.grid = space.rows;
    args.is_first = !fused->has_run_tile;
    fused->has_run_tile = true;

    const struct launch forward = {
        .blocks = {space.row_blocks * args.part_count},
        WITH_ARRAYS(left->orbitals, right->orbitals, space.run.units, fused->twiddles[0]),
        WITH_ARGS(args)};
    const struct launch inverse = {.blocks = {space.row_blocks},
                                   WITH_ARRAYS(left->orbitals, right->orbitals, left->gradients,
                                               right->gradients, space.run.units,
                                               fused->twiddles[0], space.sums),
                                   WITH_ARGS(args)};
    psa_context *context = plan->context;

    PSA_TRY(PSA_SPAN(context, "x forward",
                     psai_program_launch(context, &x->program, FORWARD_KERNEL, forward)));
    PSA_TRY(PSA_SPAN(context, "columns",
                     psai_fused_convolve_columns(plan, &space, solves, green, PASS_Z, NULL)));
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
