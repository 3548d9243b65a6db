/* A tile of pairs on the fused route. Pass 1 forms the densities as it loads and pass 5 adds to the
 * gradients, so no density or potential is ever a grid in memory. This file cuts a tile into the
 * subtiles that a block can hold, and describes them to kernels/x_exchange.cl. */
#include <stddef.h>
#include <string.h>

#include "plan/tiles.h"
#include "routes/fused/fused.h"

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
    const bool is_real = !shape->is_complex;
    shape->side[0] = is_real ? fused->shape.tile_side[0]
                             : (int)psai_option_or(&plan->settings, OPTION_tile_left, side / 2);
    shape->side[1] = is_real ? fused->shape.tile_side[1]
                             : (int)psai_option_or(&plan->settings, OPTION_tile_right, side);
    if (shape->batch > 0) { /* as many tiles as stay in the cache from pass to pass */
        const struct family *family = &fused->shape.family;
        for (int s = 0; s < 2; s++)
            shape->side[s] = (int)min64(shape->side[s], BATCH_TILE_SIDE);
        const int64_t fitting =
            family->lanes * family->slab_bytes /
            (tile_solves(shape) * product3(plan->padded) * fused->shape.value_bytes);
        const int64_t batch =
            psai_option_or(&plan->settings, OPTION_batch, min64(FUSED_BATCH, max64(2, fitting)));
        shape->batch = batch > 1 ? (int)batch : 0;
    }
    psai_fit_tile(plan, shape, tile_bytes);
}

void psai_fused_size_exchange(psa_plan *plan)
{
    choose_tile(plan, &plan->tile);
    plan->exchange_bytes = psai_exchange_bytes(plan, &plan->tile, tile_bytes);
}

static struct built_pass *running_pass(const psa_plan *plan)
{
    struct fused_plan *fused = plan->state;
    return &fused->x_exchange[2 * plan->running.is_gathered + plan->running.is_complex];
}

static struct fused_space running_space(const psa_plan *plan)
{
    return psai_fused_space(plan, &running_pass(plan)->pass, ALL_PASSES,
                            plan->workspace[WORKSPACE_TRANSFORM].address);
}

int psai_fused_begin_tiles(psa_plan *plan)
{
    struct tile_shape *shape = &plan->running;
    struct fused_plan *fused = plan->state;
    const struct tile_shape counts = *shape;
    choose_tile(plan, shape);
    for (int s = 0; s < 2; s++) /* less work space, with the same kernel */
        shape->side[s] =
            (int)min64(shape->side[s], round_up(max64(1, counts.side[s]), SUBTILE_SIDE));
    PSA_TRY(psai_reserve_tile(plan, shape, tile_bytes));
    fused->has_run_tile = false;
    if (shape->side[0] == 0)
        return PSA_OK;
    PSA_TRY(psai_fused_build(plan, PASS_X_EXCHANGE, shape, running_pass(plan)));
    const struct fused_space space = running_space(plan);
    fused->has_run_tile = shape->batch > 0; /* the first batch may not reach all the sums */
    return shape->batch > 0 ? psai_fill(plan->context, space.sums, 0, space.sum_count * REAL_BYTES)
                            : PSA_OK;
}

static struct subtile describe_subtile(const struct pass *pass, const struct job *job, int left,
                                       int right)
{
    const struct tile *tile = job->source.tile;
    struct subtile subtile = {.first = {left, right}};
    for (int k = 0; k < SUBTILE_SIDE * SUBTILE_SIDE; k++)
        subtile.potential[k / SUBTILE_SIDE][k % SUBTILE_SIDE] = -1;
    for (const struct tile_pair *pair = tile->pair; pair < tile->pair + tile->pair_count; pair++) {
        const int i = pair->index[PSA_LEFT] - left, j = pair->index[PSA_RIGHT] - right,
                  p = subtile.pair_count;
        if (i < 0 || i >= pass->subtile.side[PSA_LEFT] || j < 0 ||
            j >= pass->subtile.side[PSA_RIGHT])
            continue;
        const int solve = pass->tile.is_complex ? p : p / 2,
                  half = pass->tile.is_complex ? 0 : p % 2;
        subtile.pair[subtile.pair_count++] = (short)(i | j << 4 | pair->is_own << 8);
        subtile.potential[i][j] = 2 * solve * pass->rows * pass->line_size + half;
        for (int s = 0; s < 2; s++) {
            const int k = s == PSA_LEFT ? i : j;
            subtile.used[s] |= 1 << k;
            subtile.row[s][k] = tile->row[s][pair->index[s]];
            subtile.written[s] = job->sink.gradients->start[s] != 0 ? subtile.used[s] : 0;
            subtile.occupation[s][k] = job->sink.gradients->occupation[s][pair->index[s]];
        }
    }
    return subtile;
}

/* Returns the number of solves. */
static int describe(const struct pass *pass, const struct job *job, struct tile_args *args)
{
    int solves = 0;
    *args = (struct tile_args){.factor = job->sink.gradients->factor};
    for (int s = 0; s < 2; s++) {
        args->orbital_stride[s] = job->source.tile->stride[s];
        args->magnitudes[s] = job->source.tile->magnitudes[s];
        args->gradient_stride[s] = job->sink.gradients->stride[s];
    }
    for (int left = 0; left < pass->tile.side[PSA_LEFT]; left += pass->subtile.side[PSA_LEFT]) {
        for (int right = 0; right < pass->tile.side[PSA_RIGHT];
             right += pass->subtile.side[PSA_RIGHT]) {
            struct subtile *subtile = &args->subtile[args->subtile_count];
            *subtile = describe_subtile(pass, job, left, right);
            subtile->first_solve = solves;
            solves += solves_for_pairs(subtile->pair_count, pass->tile.is_complex);
            args->subtile_count += subtile->pair_count > 0;
        }
    }
    return solves;
}

/* Stores how the tiles differ from the first, and tells the column passes. */
static int put_batch(psa_plan *plan, const struct program *program, const struct job *job,
                     int solves, struct fused_space *space)
{
    const struct tile *tiles = job->source.tile;
    const struct gradients *sinks = job->sink.gradients;
    struct put_args args = {0};
    space->run.args.tile_solves = solves;
    for (int t = 0; t < job->source.tile_count; t++) {
        struct batched_tile *own = &args.tile[t % PUT_TILES];
        space->run.args.green_offset[t] = tiles[t].green_offset;
        for (int s = 0; s < 2; s++) {
            own->orbitals[s] = (tiles[t].orbitals[s] - tiles->orbitals[s]) / REAL_BYTES;
            own->gradients[s] = (sinks[t].start[s] - sinks->start[s]) / REAL_BYTES;
            own->magnitudes[s] = tiles[t].magnitudes[s];
            memcpy(own->occupation[s], sinks[t].occupation[s], sizeof own->occupation[s]);
        }
        const struct launch put = {.blocks = {1},
                                   WITH_ARRAYS(space->batch + t / PUT_TILES * (int64_t)sizeof args),
                                   WITH_ARGS(args)};
        if (t % PUT_TILES == PUT_TILES - 1 || t == job->source.tile_count - 1)
            PSA_TRY(psai_program_launch(plan->context, program, PUT_KERNEL, put));
    }
    return PSA_OK;
}

int psai_fused_run_tile(psa_plan *plan, const struct job *job)
{
    struct fused_plan *fused = plan->state;
    const struct built_pass *x = running_pass(plan);
    struct fused_space space = running_space(plan);
    const psa_address *orbitals = job->source.tile->orbitals,
                      *gradients = job->sink.gradients->start;
    struct tile_args args;
    const int solves = describe(&x->pass, job, &args), tiles = job->source.tile_count;
    if (plan->running.batch > 0)
        PSA_TRY(put_batch(plan, &x->program, job, solves, &space));
    args.solves = solves;
    args.grid = space.rows;
    args.grid.green_magnitude = multiplier_magnitude(job);
    args.factor *= plan->is_single ? args.grid.green_magnitude : 1;
    args.is_first = !fused->has_run_tile;
    fused->has_run_tile = true;

    const size_t args_size =
        offsetof(struct tile_args, subtile) + (size_t)fused->shape.subtiles * sizeof *args.subtile;
    const struct launch forward = {.blocks = {space.row_blocks * args.subtile_count, tiles},
                                   WITH_ARRAYS(orbitals[0], orbitals[1], space.run.units,
                                               fused->twiddles[0], space.batch,
                                               plan->magnitudes.address),
                                   .args = &args,
                                   .args_size = args_size};
    const struct launch inverse = {.blocks = {space.row_blocks, tiles},
                                   WITH_ARRAYS(orbitals[0], orbitals[1], gradients[0], gradients[1],
                                               space.run.units, fused->twiddles[0], space.sums,
                                               space.batch, plan->magnitudes.address),
                                   .args = &args,
                                   .args_size = args_size};
    psa_context *context = plan->context;

    PSA_TRY(PSA_SPAN(context, "x forward",
                     psai_program_launch(context, &x->program, FORWARD_KERNEL, forward)));
    PSA_TRY(PSA_SPAN(context, "columns",
                     psai_fused_convolve_columns(plan, &space, tiles * solves,
                                                 job->multiplier.green, PASS_Z, NULL)));
    return PSA_SPAN(context, "x inverse",
                    psai_program_launch(context, &x->program, INVERSE_KERNEL, inverse));
}

int psai_fused_end_tiles(psa_plan *plan, psa_address sum)
{
    const struct fused_plan *fused = plan->state;
    if (!fused->has_run_tile)
        return psai_fill(plan->context, sum, 0, REAL_BYTES);
    const struct fused_space space = running_space(plan);
    return psai_sum(plan->context, space.sums, space.sum_count, sum);
}
