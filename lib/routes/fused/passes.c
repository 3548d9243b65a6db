/* Fitting the five passes to a grid and a device.
 *
 * The threads that share a line are its team. A block takes as many lines as its threads and local
 * memory allow: adjacent rows in an x pass, and the columns of a unit in a y or z pass. */
#include "routes/fused/passes.h"

#include "base/codelets.h"

enum {
    MAX_SUM_SHARES = 32,  /* that a block leaves of its sum, which spares it a second barrier */
    PLANE_ROW_BYTES = 64, /* of each kx, that an x block beside whole planes writes */
    LEAST_GROWN_SOLVE = 256 << 10, /* bytes: smaller ones keep the small kernel arguments */
};

/* Of the struct in kernels/x_gradients.cl. */
static int weight_bytes(const struct fused_shape *shape)
{
    return 2 * TILE_SIDE *
           (REAL_BYTES + (shape->value_bytes < COMPLEX_BYTES ? 2 * (int)sizeof(short) : 0));
}

/* A thread for each DFT of the stage that has most, or an even share of that if `most` is fewer. */
static int team_for(const struct axis_split *split, int most)
{
    const int64_t smallest =
        min64(min64(split->first, split->last), split->middle > 1 ? split->middle : MAX_RADIX);
    const int64_t dfts = split_size(split) / smallest;
    return (int)ceil_div(dfts, ceil_div(dfts, max64(most, 1)));
}

/* Beside whole planes an x block needs more rows, and may grow while two fit a multiprocessor. */
static int most_threads(const struct fused_shape *shape)
{
    const int64_t grown =
        min64(shape->family.plane_threads, shape->family.registers / 2 / shape->axis[0].registers);
    return (int)max64(shape->family.max_threads, shape->plane_threads > 0 ? grown : 0);
}

/* The most rows that fit, less a few if that fills the last sub-group better. */
static int rows_for(const struct fused_shape *shape, const struct pass *pass, int solves)
{
    const struct family *family = &shape->family;
    const int64_t row_threads = (int64_t)pass->team * solves;
    const int64_t row_bytes =
        (int64_t)(pass->line_size + (shape->plane_threads > 0 ? bank_values(shape) - 1 : 0)) *
            solves * shape->value_bytes +
        row_threads * REAL_BYTES;
    const int64_t allowed = min64(most_threads(shape) / row_threads,
                                  (family->max_local_bytes - REAL_BYTES) / row_bytes);
    if (shape->rows == 0 && shape->plane_threads > 0) { /* rows, not columns, must fill a sector */
        int rows = PLANE_ROW_BYTES / shape->value_bytes;
        while (rows > 1 && rows > allowed)
            rows /= 2;
        return rows;
    }
    if (shape->rows > 0)
        return (int)max64(1, min64(shape->rows, allowed));
    const int64_t wanted_threads =
        takes_tiles(pass->kind) ? family->max_threads : family->solve_threads;
    const int64_t wanted_bytes = /* twice as much where no sums are held beside the rows */
        family->rows_local_bytes << (pass->kind == PASS_X_DENSITIES);
    const int64_t most =
        min64(allowed, min64(wanted_threads / row_threads,
                             wanted_bytes / (row_bytes - row_threads * REAL_BYTES)));
    int64_t best = max64(1, most);
    for (int64_t rows = best - 1; 2 * rows > most; rows--)
        if (rows * round_up(best * row_threads, family->subgroup) >
            best * round_up(rows * row_threads, family->subgroup))
            best = rows;
    return (int)best;
}

/* Sets how many blocks should share a multiprocessor, which caps the compiler's registers. */
static void fit_blocks(const struct family *family, struct block_shape *block, int registers)
{
    const int64_t threads = round_up(block->threads, family->subgroup);
    block->min_blocks =
        (int)max64(1, min64(min64(family->registers / (registers * threads),
                                  blocks_in_local_memory(family, block->local_bytes)),
                            min64(family->resident_blocks, family->resident_threads / threads)));
}

/* Sizes the block, with `spare` bytes of local memory after its lines. */
static bool fit_lines(const struct fused_shape *shape, int lines, int spare, struct pass *pass)
{
    struct block_shape *block = &pass->block;
    pass->lines = lines;
    block->threads = pass->team * lines;
    block->local_bytes = (int)round_up(max64(shape->value_bytes * lines * pass->line_size + spare,
                                             closing_sum_bytes(block->threads)),
                                       shape->value_bytes);
    fit_blocks(&shape->family, block, shape->axis[axis_of(pass->kind)].registers);
    pass->sum_shares = (int)min64(MAX_SUM_SHARES, block->threads);
    return block->threads <= most_threads(shape) &&
           block->local_bytes <= shape->family.max_local_bytes;
}

/* Pads a line, so that threads which take the same place of so many lines meet in no bank. */
static int spread_over_banks(const struct fused_shape *shape, int line_size, int lines)
{
    const int banks = bank_values(shape);
    return lines > 1 && lines < banks && banks % lines == 0
               ? (int)round_up(line_size - banks / lines, banks) + banks / lines
               : line_size;
}

static bool axis_pass_for(const struct fused_shape *shape, enum pass_kind kind,
                          const struct tile_shape *tile, struct pass *pass)
{
    const struct axis_split *split = &shape->axis[axis_of(kind)];
    const struct family *family = &shape->family;
    const bool is_x = axis_of(kind) == 0;
    const int solves = takes_tiles(kind) ? tile_solves(tile) : 1;
    const int span = split->middle * split->last;
    *pass = (struct pass){.kind = kind, .tile = *tile, .subtile = *tile};

    /* Odd strides keep local memory free of bank conflicts; enough columns fill the banks anyway.
     */
    pass->pitch = is_x || shape->columns < bank_values(shape) ? span | 1 : span;
    pass->line_size = is_x ? (split->first * pass->pitch) | 1 : split->first * pass->pitch;
    pass->team = team_for(split, family->max_threads / (is_x ? solves : shape->columns));
    pass->rows = is_x ? rows_for(shape, pass, solves) : 0;
    if (is_x && shape->plane_threads > 0) /* see rows.cl */
        pass->line_size = spread_over_banks(shape, pass->line_size, pass->rows);
    const int lines = is_x ? solves * pass->rows : shape->columns;
    return fit_lines(shape, lines, is_x ? pass->team * lines * REAL_BYTES : 0, pass);
}

/* Where a unit has one column, neighbouring threads take the same place of neighbouring lines, and
 * any team serves. So a block has the rows that fill whole sectors, with a smaller team. */
static bool subtile_pass_for(const struct fused_shape *shape, enum pass_kind kind,
                             const struct tile_shape *subtile, struct pass *pass)
{
    const struct axis_split *split = &shape->axis[0];
    const struct family *family = &shape->family;
    const int solves = tile_solves(subtile);
    axis_pass_for(shape, kind, subtile, pass);
    if (shape->columns == 1) {
        pass->pitch = split->middle * split->last;
        pass->line_size = (int)split_size(split) | 1;
        pass->rows = shape->rows > 0 ? shape->rows : PLANE_ROW_BYTES / shape->value_bytes;
        while (pass->rows > 1 &&
               (pass->rows * solves > family->max_threads ||
                pass->rows * solves * pass->line_size * shape->value_bytes + weight_bytes(shape) >
                    family->max_local_bytes))
            pass->rows /= 2;
        /* With few registers for a thread, more blocks beat larger ones in the forward pass. */
        const bool stays_small = kind == PASS_X_DENSITIES && shape->value_bytes < COMPLEX_BYTES;
        pass->team = team_for(split, (stays_small ? family->max_threads : most_threads(shape)) /
                                         (pass->rows * solves));
    }
    const int bands =
        split->is_chirped ? split->middle * split->last : split->first * split->middle;
    pass->is_staged =
        kind == PASS_X_DENSITIES && bands < shape->columns && split->length > shape->columns;
    if (pass->is_staged)
        pass->line_size = spread_over_banks(shape, pass->line_size, solves * pass->rows);
    return fit_lines(shape, solves * pass->rows, weight_bytes(shape), pass);
}

/* Sums are held while so many blocks still share a multiprocessor. The right side's wait longest
 * for their next term, and come first. */
static void hold_sums(const struct fused_shape *shape, int last_side, int blocks, struct pass *pass)
{
    const int64_t each = (int64_t)pass->rows * shape->axis[0].n * shape->value_bytes / 2
                         << (pass->tile.is_complex + pass->tile.has_spinors);
    for (int s = PSA_RIGHT; s >= last_side; s--) {
        struct pass more = *pass;
        more.held[s] = (s == PSA_RIGHT ? strip_subtiles(shape) : 1) * pass->subtile.side[s];
        const int64_t spare =
            weight_bytes(shape) + (more.held[PSA_LEFT] + more.held[PSA_RIGHT]) * each;
        if (fit_lines(shape, pass->lines, (int)spare, &more) &&
            blocks_in_local_memory(&shape->family, more.block.local_bytes) >= blocks)
            *pass = more;
    }
}

/* The left side's sums pay less, and not beside planes, whose short rows need the room as L1. Where
 * those rows leave two blocks room for none, one large block that holds some is faster. */
static void choose_held(const struct fused_shape *shape, struct pass *pass)
{
    hold_sums(shape, shape->columns > 1 ? PSA_LEFT : PSA_RIGHT, 2, pass);
    if (shape->plane_threads == 0 || pass->held[PSA_RIGHT] > 0)
        return;
    struct fused_shape whole = *shape;
    struct pass alone = *pass;
    whole.family.max_local_bytes = shape->family.plane_local_bytes;
    whole.family.max_threads =
        (int)max64(most_threads(shape), min64(shape->family.plane_threads,
                                              shape->family.registers / shape->axis[0].registers));
    alone.team = team_for(shape->axis, whole.family.max_threads / pass->lines);
    hold_sums(&whole, PSA_LEFT, 1, &alone);
    *pass = alone.held[PSA_RIGHT] > 0 ? alone : *pass;
}

/* Pass 5 has its loads under way in L1. Where three blocks or more would leave it little, one block
 * fewer is faster, so each asks for the local memory that keeps the last one out. */
static void spare_l1(const struct family *family, struct block_shape *block)
{
    const int blocks = block->min_blocks;
    if (family->roomy_bytes == 0 || blocks < 3 ||
        blocks * (block->local_bytes + family->block_local_toll) <= family->roomy_bytes)
        return;
    const int crowding = (int)round_up(family->local_bytes / blocks, COMPLEX_BYTES);
    if (crowding <= family->max_local_bytes)
        *block = (struct block_shape){block->threads, crowding, blocks - 1};
}

/* Both x passes have the subtile of the inverse one. A batch has too few to hold sums between. */
static bool tile_pass_for(const struct fused_shape *shape, enum pass_kind kind,
                          const struct tile_shape *tile, struct pass *pass)
{
    struct tile_shape subtile = {
        {(int)min64(tile->side[0], tile->is_complex ? SUBTILE_SIDE / 2 : SUBTILE_SIDE),
         (int)min64(tile->side[1], SUBTILE_SIDE)},
        .is_complex = tile->is_complex};
    bool does_fit = false;
    while (!(does_fit = subtile_pass_for(shape, PASS_X_GRADIENTS, &subtile, pass)) &&
           tile_solves(&subtile) > 1)
        subtile.side[subtile.side[0] < subtile.side[1]] =
            (subtile.side[subtile.side[0] < subtile.side[1]] + 1) / 2;
    subtile_pass_for(shape, kind, &subtile, pass);
    pass->tile = *tile;
    if (kind == PASS_X_GRADIENTS && tile->batch == 0) {
        choose_held(shape, pass);
        spare_l1(&shape->family, &pass->block);
    }
    return does_fit && subtiles_along(pass, 0) * subtiles_along(pass, 1) <= shape->subtiles;
}

/* For kernels/parseval.cl, and the pipeline's ticket. */
static bool fit_sums(const struct fused_shape *shape, int sums, struct block_shape *block)
{
    const int64_t bytes =
        round_up(sums * closing_sum_bytes(block->threads), shape->value_bytes) + shape->value_bytes;
    if (sums == 0 || bytes <= block->local_bytes)
        return true;
    block->local_bytes = (int)bytes;
    block->min_blocks =
        (int)max64(1, min64(block->min_blocks, blocks_in_local_memory(&shape->family, bytes)));
    return bytes <= (shape->plane_threads > 0 ? shape->family.plane_local_bytes
                                              : shape->family.max_local_bytes);
}

bool psai_pass_for(const struct fused_shape *shape, enum pass_kind kind,
                   const struct tile_shape *tile, struct pass *pass)
{
    if (takes_tiles(kind))
        return tile_pass_for(shape, kind, tile, pass);
    const bool does_fit = axis_pass_for(shape, kind, tile, pass);
    if (axis_of(kind) > 0 && shape->plane_threads > 0) {
        pass->block = psai_plane_block(shape);
        return fit_sums(shape, sums_of(kind), &pass->block);
    }
    if (axis_of(kind) == 2 && shape->is_pipelined) {
        struct pass y;
        axis_pass_for(shape, PASS_Y, tile, &y);
        pass->block.threads = (int)max64(pass->block.threads, y.block.threads);
        pass->block.local_bytes = (int)max64(pass->block.local_bytes, y.block.local_bytes) +
                                  shape->value_bytes; /* and the ticket */
        fit_blocks(&shape->family, &pass->block,
                   (int)max64(shape->axis[1].registers, shape->axis[2].registers));
    }
    return fit_sums(shape, sums_of(kind), &pass->block) && does_fit;
}

static bool fits(const struct fused_shape *shape, enum pass_kind kind)
{
    struct pass pass;
    return psai_pass_for(shape, kind, &(struct tile_shape){.is_complex = false}, &pass);
}

/* Doubling a side saves up to a quarter of the orbitals' traffic. Slabs would lose that, and more,
 * in recording their launches. */
static void choose_tile_sides(const struct settings *settings, struct fused_shape *shape)
{
    const int side = shape->family.tile_side;
    const int64_t solve_bytes =
        (int64_t)shape->axis[0].length * shape->axis[1].n * shape->axis[2].n * shape->value_bytes;
    for (int s = 0; s < 2; s++) {
        const bool grows = has_one_column_pass(shape) && solve_bytes >= LEAST_GROWN_SOLVE &&
                           (side * side << s) * solve_bytes <= shape->family.grown_tile_bytes;
        shape->tile_side[s] = (int)psai_option_or(
            settings, s == PSA_LEFT ? OPTION_tile_left : OPTION_tile_right, side << grows);
    }
    shape->put_tiles = shape->family.grown_tile_bytes > 0 ? FUSED_BATCH : FUSED_BATCH / 2;
    shape->subtiles = (int)max64(4, ceil_div(shape->tile_side[0], SUBTILE_SIDE) *
                                        ceil_div(shape->tile_side[1], SUBTILE_SIDE));
}

static bool suits_pipeline(const struct fused_shape *shape)
{
    struct pass z;
    psai_pass_for(shape, PASS_Z, &(struct tile_shape){.is_complex = false}, &z);
    return !shape->axis[1].is_chirped && !shape->axis[2].is_chirped &&
           z.block.min_blocks >= shape->family.pipeline_blocks &&
           max64(largest_radix(&shape->axis[1]), largest_radix(&shape->axis[2])) <=
               shape->family.pipeline_radix;
}

static void swap_y_and_z(struct fused_shape *shape)
{
    const struct axis_split y = shape->axis[1];
    shape->axis[1] = shape->axis[2];
    shape->axis[2] = y;
    shape->is_swapped = !shape->is_swapped;
}

/* A padded axis goes inside a periodic one, so that its spectrum is never stored. Planes are
 * swapped wherever that costs nothing, since their threads then load whole rows together. */
static void choose_order(struct fused_shape *shape, bool are_planes_asked_for)
{
    const bool pads_y = shape->axis[1].length > shape->axis[1].n,
               pads_z = shape->axis[2].length > shape->axis[2].n;
    if (pads_y || !pads_z)
        swap_y_and_z(shape);
    psai_choose_planes(shape, are_planes_asked_for);
    if (shape->plane_threads == 0 && shape->is_swapped && pads_y == pads_z)
        swap_y_and_z(shape);
}

/* The outer axis has neither the Green's function nor, unless it is padded, any zeros. A large
 * radix then goes last, so that more threads share the loads. */
static void order_outer_radices(const struct settings *settings, struct fused_shape *shape)
{
    struct axis_split *outer = &shape->axis[1];
    const int first = outer->first, axis = 1 + shape->is_swapped;
    if (shape->plane_threads > 0 || outer->is_chirped || outer->middle > 1 ||
        outer->n < outer->length || first <= 16 || outer->last == 1 ||
        psai_option_int(settings, AXIS_OPTION(radix, axis)) > 0)
        return;
    outer->first = outer->last;
    outer->last = first;
}

int psai_fused_shape(const int64_t n[3], const int64_t padded[3], const struct family *family,
                     const struct settings *settings, struct fused_shape *shape)
{
    *shape = (struct fused_shape){.family = *family,
                                  .value_bytes = complex_bytes(wants_single(settings)),
                                  .columns = family->columns,
                                  .takes_batches = n[0] * n[1] * n[2] <= SMALL_GRID,
                                  .rows = (int)psai_option_int(settings, OPTION_rows)};
    for (int a = 0; a < 3; a++)
        PSA_TRY(psai_split_axis(a, n[a], padded[a], settings, &shape->axis[a]));
    choose_order(shape, psai_option_int(settings, OPTION_plane_threads) > 0);
    order_outer_radices(settings, shape);
    shape->is_pipelined = shape->plane_threads == 0 && family->lag > 0;
    while (shape->columns > 1 && !(fits(shape, PASS_Y) && fits(shape, PASS_Z)))
        shape->columns /= 2;
    shape->is_pipelined &= psai_option_int(settings, OPTION_lag) > 0 || suits_pipeline(shape);
    choose_tile_sides(settings, shape);
    if (!fits(shape, PASS_X_SOLVE) || !fits(shape, PASS_Y) || !fits(shape, PASS_Z))
        return PSA_FAIL(PSA_ERROR_UNSUPPORTED,
                        "a line of this grid does not fit in %d bytes of local memory",
                        family->max_local_bytes);
    return PSA_OK;
}
