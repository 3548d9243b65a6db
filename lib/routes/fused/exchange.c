/* A tile of pairs on the fused route. Pass 1 forms the densities as it loads and pass 5 adds to the
 * gradients, so no density or potential is ever a grid in memory. This file cuts a tile into the
 * subtiles that a block can hold, and describes them to kernels/tiles.cl. */
#include <stddef.h>
#include <string.h>

#include "plan/tiles.h"
#include "routes/fused/fused.h"

_Static_assert(TILE_SIDE == MAX_TILE_SIDE, "the kernels' tables hold a tile");

static enum pass_kind last_x_pass(const struct tile_shape *shape)
{
    return shape->sums > 0 ? PASS_X_DENSITIES : PASS_X_GRADIENTS;
}

/* The narrow plan has the same units, and the rest of its work space follows the plan's own. */
static struct fused_space narrow_space(const psa_plan *plan, const struct pass *pass,
                                       const struct fused_space *wide)
{
    struct fused_space space = psai_fused_space(plan->narrow, pass, ALL_PASSES, wide->run.units);
    const psa_address start = wide->run.units + round_up(wide->bytes, COUNT_BYTES);
    space.bytes = start + (space.sums - space.run.overflow) - wide->run.units;
    space.run.counts += start - space.run.overflow;
    space.run.overflow = start;
    space.run.args.tile_solves = wide->run.args.tile_solves;
    memcpy(space.run.args.green_offset, wide->run.args.green_offset,
           sizeof space.run.args.green_offset);
    return space;
}

static int64_t tile_bytes(const psa_plan *plan, const struct tile_shape *shape)
{
    const struct fused_plan *fused = plan->state;
    struct pass pass;
    if ((shape->sums > 0 && !psai_pass_for(&fused->shape, z_kind_of(shape), shape, &pass)) ||
        !psai_pass_for(&fused->shape, last_x_pass(shape), shape, &pass))
        return INT64_MAX;
    const struct fused_space space = psai_fused_space(plan, &pass, ALL_PASSES, 0);
    return plan->narrow != NULL ? narrow_space(plan, &pass, &space).bytes : space.bytes;
}

/* A complex pair takes a whole solve, so its tile is half as large. */
static void choose_tile(const psa_plan *plan, struct tile_shape *shape)
{
    const struct fused_plan *fused = plan->state;
    shape->side[0] = (int)psai_option_or(&plan->settings, OPTION_tile_left,
                                         fused->shape.tile_side[0] >> shape->is_complex);
    shape->side[1] = fused->shape.tile_side[1];
    if (shape->batch > 0) {
        for (int s = 0; s < 2; s++)
            shape->side[s] = (int)min64(shape->side[s], BATCH_TILE_SIDE);
        const int64_t batch = psai_option_or(&plan->settings, OPTION_batch, FUSED_BATCH);
        shape->batch = batch > 1 ? (int)batch : 0;
    }
    psai_fit_tile(plan, shape, tile_bytes);
}

void psai_fused_size_exchange(psa_plan *plan)
{
    choose_tile(plan, &plan->tile);
    plan->exchange_bytes = psai_exchange_bytes(plan, &plan->tile, FUSED_BATCH, tile_bytes);
}

static struct built_pass *running_pass(const psa_plan *plan, enum pass_kind kind)
{
    struct fused_plan *fused = plan->state;
    const int variant = 2 * plan->running.is_gathered + plan->running.is_complex;
    return plan->running.sums > 0 ? &fused->x_weighted[variant]
                                  : &fused->x_tile[variant][kind - PASS_X_DENSITIES];
}

static struct fused_space running_space(const psa_plan *plan)
{
    return psai_fused_space(plan, &running_pass(plan, PASS_X_GRADIENTS)->pass, ALL_PASSES,
                            plan->workspace[WORKSPACE_TRANSFORM].address);
}

int psai_fused_begin_tiles(psa_plan *plan)
{
    struct tile_shape *shape = &plan->running;
    struct fused_plan *fused = plan->state;
    const struct tile_shape counts = *shape;
    PSA_TRY(psai_fused_begin_sweeps(plan));
    if (shape->is_swept)
        return PSA_OK;
    choose_tile(plan, shape);
    for (int s = 0; s < 2; s++) /* less work space, with the same kernel */
        shape->side[s] =
            (int)min64(shape->side[s], round_up(max64(1, counts.side[s]), SUBTILE_SIDE));
    PSA_TRY(psai_reserve_tile(plan, shape, tile_bytes));
    fused->has_run_tile = false;
    if (shape->side[0] == 0)
        return PSA_OK;
    for (enum pass_kind kind = PASS_X_DENSITIES; kind <= last_x_pass(shape); kind++)
        PSA_TRY(psai_fused_build(plan, kind, shape, running_pass(plan, kind)));
    if (shape->sums > 0)
        PSA_TRY(psai_fused_build(plan, z_kind_of(shape), &(struct tile_shape){.is_complex = false},
                                 &fused->z[z_kind_of(shape) - PASS_Z]));
    const struct fused_space space = running_space(plan);
    fused->has_run_tile =
        shape->batch > 0 || shape->sums > 0; /* the first job may not reach all the sums */
    return fused->has_run_tile
               ? psai_fill(plan->context, space.sums, 0, space.sum_count * REAL_BYTES)
               : PSA_OK;
}

static struct subtile describe_subtile(const struct pass *pass, const struct job *job, int left,
                                       int right)
{
    const struct tile *tile = job->source.tile;
    struct subtile subtile = {.first = {left, right}};
    int in_order = 0;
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
        subtile.pair_count++;
        subtile.own |= pair->is_own << (i * SUBTILE_SIDE + j);
        in_order += p == i * pass->subtile.side[PSA_RIGHT] + j && !pair->is_own;
        subtile.potential[i][j] = 2 * solve * pass->rows * pass->line_size + half;
        for (int s = 0; s < 2; s++) {
            const int k = s == PSA_LEFT ? i : j;
            subtile.used[s] |= (unsigned char)(1 << k);
            subtile.written[s] = job->sink.gradients->start[s] != 0 ? subtile.used[s] : 0;
        }
    }
    subtile.is_whole = in_order == pass->subtile.side[PSA_LEFT] * pass->subtile.side[PSA_RIGHT];
    return subtile;
}

/* The last subtile takes over the sums that earlier ones of its strip would have written. */
static void resume_sums(const struct pass *pass, struct subtile *strip, struct subtile *last)
{
    for (int s = 0; s < 2; s++) {
        for (struct subtile *earlier = strip; pass->held[s] > 0 && earlier < last; earlier++) {
            const unsigned char both =
                earlier->first[s] == last->first[s] ? earlier->written[s] & last->written[s] : 0;
            last->resumed[s] |= both;
            earlier->written[s] ^= both;
        }
    }
}

static void list_orbitals(const struct job *job, struct tile_args *args)
{
    const struct tile *tile = job->source.tile;
    for (const struct tile_pair *pair = tile->pair; pair < tile->pair + tile->pair_count; pair++) {
        for (int s = 0; s < 2; s++) {
            const int k = pair->index[s];
            args->used[s] |= 1 << k;
            args->partners[s][k] |= (unsigned short)(1 << pair->index[1 - s]);
            args->row[s][k] = tile->row[s][k];
            args->occupation[s][k] = job->sink.gradients->occupation[s][k];
        }
    }
}

/* `met` has a bit for each orbital of the subtiles so far. */
static void mark_fetched(struct subtile *subtile, int met[2])
{
    for (int s = 0; s < 2; s++) {
        subtile->fetched[s] = (unsigned char)(subtile->used[s] & ~(met[s] >> subtile->first[s]));
        met[s] |= subtile->used[s] << subtile->first[s];
    }
}

/* The subtiles go down one strip and up the next, to and fro, so that each shares a side with the
 * one before. Each x pass needs a description of its own, since their blocks may differ in rows. */
static void describe(const psa_plan *plan, const struct pass *pass, const struct job *job,
                     const struct row_args *grid, struct tile_args *args)
{
    const struct fused_shape *shape = &((const struct fused_plan *)plan->state)->shape;
    const int lefts = subtiles_along(pass, PSA_LEFT), rights = subtiles_along(pass, PSA_RIGHT),
              widest = strip_subtiles(shape);
    *args = (struct tile_args){*grid, .factor = job->sink.gradients->factor,
                               .is_first = !((const struct fused_plan *)plan->state)->has_run_tile};
    args->grid.green_magnitude = multiplier_magnitude(job);
    args->factor *= plan->is_single ? args->grid.green_magnitude : 1;
    for (int s = 0; s < 2; s++) {
        args->orbital_stride[s] = job->source.tile->stride[s];
        args->magnitudes[s] = job->source.tile->magnitudes[s];
        args->gradient_stride[s] = job->sink.gradients->stride[s];
    }
    list_orbitals(job, args);
    int met[2] = {0, 0};
    for (int start = 0; start < rights; start += widest) {
        const int width = (int)min64(widest, rights - start);
        struct subtile *const strip = args->subtile + args->subtile_count;
        for (int k = 0; k < lefts * width; k++) {
            const int row = k / width, left = start / widest % 2 == 0 ? row : lefts - 1 - row,
                      right = start + (row % 2 == 0 ? k % width : width - 1 - k % width);
            struct subtile *subtile = &args->subtile[args->subtile_count];
            *subtile = describe_subtile(pass, job, left * pass->subtile.side[PSA_LEFT],
                                        right * pass->subtile.side[PSA_RIGHT]);
            resume_sums(pass, strip, subtile);
            mark_fetched(subtile, met);
            subtile->first_solve = args->solves;
            args->solves += solves_for_pairs(subtile->pair_count, pass->tile.is_complex);
            args->subtile_count += subtile->pair_count > 0;
        }
    }
    /* What is sent for must stay in L2 beside the spectra that are stored meanwhile. */
    args->ahead = (int)(shape->family.slab_bytes / 2 /
                        (max64(1, args->subtile_count) * pass->lines * shape->axis[0].length *
                         shape->value_bytes));
}

/* Stores how the tiles differ from the first, and tells the column passes. */
static int put_batch(psa_plan *plan, const struct program *program, const struct job *job,
                     int solves, struct fused_space *space)
{
    const struct tile *tiles = job->source.tile;
    const struct gradients *sinks = job->sink.gradients;
    const int at_once = ((const struct fused_plan *)plan->state)->shape.put_tiles;
    const int64_t each = sizeof(struct batched_tile);
    struct put_args args = {0};
    space->run.args.tile_solves = solves;
    for (int t = 0; t < job->source.tile_count; t++) {
        struct batched_tile *own = &args.tile[t % at_once];
        space->run.args.green_offset[t] = tiles[t].green_offset;
        for (int s = 0; s < 2; s++) {
            own->orbitals[s] = (tiles[t].orbitals[s] - tiles->orbitals[s]) / REAL_BYTES;
            own->gradients[s] = (sinks[t].start[s] - sinks->start[s]) / REAL_BYTES;
            own->magnitudes[s] = tiles[t].magnitudes[s];
            memcpy(own->occupation[s], sinks[t].occupation[s], sizeof own->occupation[s]);
        }
        const struct launch put = {.blocks = {1},
                                   WITH_ARRAYS(space->batch + (t - t % at_once) * each),
                                   .args = &args,
                                   .args_size = (size_t)(at_once * each)};
        if (t % at_once == at_once - 1 || t == job->source.tile_count - 1)
            PSA_TRY(psai_program_launch(plan->context, program, PUT_KERNEL, put));
    }
    return PSA_OK;
}

static int convolve_blocks(psa_plan *plan, struct fused_space space, int solves,
                           const struct stored_green *green, int64_t first, int64_t end)
{
    const struct fused_shape *shape = &((const struct fused_plan *)plan->state)->shape;
    space.run.units += first * space.run.args.unit_size * shape->value_bytes;
    space.run.args.first_kx = first * shape->columns;
    space.column_blocks = end - first;
    return psai_fused_convolve_columns(plan, &space, solves, green, z_kind_of(&plan->running),
                                       NULL);
}

/* The end of the blocks from `first` on that have its range. */
static int64_t end_of_range(const psa_plan *plan, const struct job *job, int64_t first,
                            int64_t blocks)
{
    int64_t end = first;
    while (end < blocks && range_of_block(plan, job, end) == range_of_block(plan, job, first))
        end++;
    return end;
}

/* Pass 1 has multiplied the blocks in contact. */
static int convolve(psa_plan *plan, const struct job *job, const struct fused_space *space,
                    int solves)
{
    const struct stored_green *green = job->multiplier.green, narrow = narrow_green(green);
    for (int64_t first = 0, end = 0; first < space->column_blocks; first = end) {
        end = end_of_range(plan, job, first, space->column_blocks);
        if (range_of_block(plan, job, first) == LONG_RANGE)
            PSA_TRY(convolve_blocks(plan, *space, solves, green, first, end));
        if (range_of_block(plan, job, first) == SHORT_RANGE)
            PSA_TRY(convolve_blocks(
                plan->narrow,
                narrow_space(plan, &running_pass(plan, PASS_X_GRADIENTS)->pass, space), solves,
                &narrow, first, end));
    }
    return PSA_OK;
}

/* The highest kx are in the middle of a row. */
static void find_contact(const psa_plan *plan, const struct job *job, int64_t blocks,
                         int contact[2])
{
    int64_t first = 0;
    while (first < blocks && range_of_block(plan, job, first) != CONTACT)
        first++;
    contact[0] = (int)(first * plan->unit_columns);
    contact[1] = (int)(end_of_range(plan, job, first, blocks) * plan->unit_columns);
}

static int run_tile(psa_plan *plan, const struct job *job)
{
    struct fused_plan *fused = plan->state;
    const struct built_pass *first = running_pass(plan, PASS_X_DENSITIES),
                            *last = running_pass(plan, PASS_X_GRADIENTS);
    struct fused_space space = running_space(plan);
    const psa_address *orbitals = job->source.tile->orbitals,
                      *gradients = job->sink.gradients->start;
    struct tile_args first_args, last_args;
    describe(plan, &first->pass, job, &space.rows, &first_args);
    describe(plan, &last->pass, job, &space.rows, &last_args);
    find_contact(plan, job, space.column_blocks, first_args.contact);
    const int solves = last_args.solves, tiles = job->source.tile_count;
    if (plan->running.batch > 0)
        PSA_TRY(put_batch(plan, &first->program, job, solves, &space));
    fused->has_run_tile = true;
    space.run.args.sign = plan->running.sums > 0 ? job->sink.gradients->factor : 1;

    const size_t args_size = offsetof(struct tile_args, subtile) +
                             (size_t)fused->shape.subtiles * sizeof(struct subtile);
    const struct launch forward = {
        .blocks = {ceil_div(space.rows.rows, first->pass.rows) * first_args.subtile_count, tiles},
        WITH_ARRAYS(orbitals[0], orbitals[1], space.run.units, fused->twiddles[0], space.batch,
                    plan->magnitudes.address, job->multiplier.green->contacts),
        .args = &first_args,
        .args_size = args_size};
    const struct launch inverse = {.blocks = {space.row_blocks, tiles},
                                   WITH_ARRAYS(orbitals[0], orbitals[1], gradients[0], gradients[1],
                                               space.run.units, fused->twiddles[0], space.sums,
                                               space.batch, plan->magnitudes.address),
                                   .args = &last_args,
                                   .args_size = args_size};
    psa_context *context = plan->context;

    PSA_TRY(PSA_SPAN(context, "x forward",
                     psai_program_launch(context, &first->program, TILE_KERNEL, forward)));
    PSA_TRY(PSA_SPAN(context, "columns", convolve(plan, job, &space, tiles * solves)));
    if (plan->running.sums > 0)
        return PSA_OK;
    return PSA_SPAN(context, "x inverse",
                    psai_program_launch(context, &last->program, TILE_KERNEL, inverse));
}

int psai_fused_run_tile(psa_plan *plan, const struct job *job)
{
    if (!plan->running.is_gathered)
        return run_tile(plan, job);
    struct tile tile;
    struct gradients gradients;
    struct job ordered = *job;
    psai_order_for_subtiles(&running_pass(plan, PASS_X_GRADIENTS)->pass, job, &tile, &gradients);
    ordered.source.tile = &tile;
    ordered.sink.gradients = &gradients;
    return run_tile(plan, &ordered);
}

int psai_fused_end_tiles(psa_plan *plan, psa_address sums)
{
    const struct fused_plan *fused = plan->state;
    if (plan->running.is_swept)
        return PSA_OK;
    if (!fused->has_run_tile)
        return psai_fill(plan->context, sums, 0, REAL_BYTES);
    const struct fused_space space = running_space(plan);
    const int64_t each = space.sum_count / energies_of(&plan->running);
    for (int64_t layer = 0; layer < energies_of(&plan->running); layer++)
        PSA_TRY(psai_sum(plan->context, space.sums + layer * each * REAL_BYTES, each,
                         sums + layer * REAL_BYTES));
    return PSA_OK;
}
