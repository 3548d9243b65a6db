/* Fitting the five passes to a grid and a device, and writing their source.
 *
 * The threads that share a line are its team. A block takes as many lines as its threads and local
 * memory allow: adjacent rows in an x pass, and the columns of a unit in a y or z pass. */
#include "routes/fused/passes.h"

#include <stdlib.h>

#include "base/codelets.h"

extern const char psai_source_args[], psai_source_transform[], psai_source_rows[],
    psai_source_packed_rows[], psai_source_x_solve[], psai_source_x_exchange[], psai_source_x_pcg[],
    psai_source_columns[], psai_source_y_passes[], psai_source_z_pass[], psai_source_pipeline[];

enum {
    MAX_SUM_SHARES = 32,  /* that a block leaves of its sum, which spares it a second barrier */
    PLANE_ROW_BYTES = 64, /* of each kx, that an x block beside whole planes writes */
    LEAST_GROWN_SOLVE = 4 << 20, /* bytes: smaller ones keep the small kernel arguments */
};

/* A thread for each DFT of the stage that has most, or an even share of that if `most` is fewer. */
static int team_for(const struct axis_split *split, int most)
{
    const int64_t smallest =
        min64(min64(split->first, split->last), split->middle > 1 ? split->middle : MAX_RADIX);
    const int64_t dfts = split_size(split) / smallest;
    return (int)ceil_div(dfts, ceil_div(dfts, max64(most, 1)));
}

/* That fill the banks of local memory once. */
static int bank_values(const struct fused_shape *shape)
{
    return 128 / shape->value_bytes;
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
        pass->kind != PASS_X_EXCHANGE ? family->solve_threads : family->max_threads;
    const int64_t most =
        min64(allowed, min64(wanted_threads / row_threads,
                             family->rows_local_bytes / (row_bytes - row_threads * REAL_BYTES)));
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

static bool axis_pass_for(const struct fused_shape *shape, enum pass_kind kind,
                          const struct tile_shape *tile, struct pass *pass)
{
    const struct axis_split *split = &shape->axis[axis_of(kind)];
    const struct family *family = &shape->family;
    const bool is_x = axis_of(kind) == 0;
    const int solves = kind == PASS_X_EXCHANGE ? tile_solves(tile) : 1;
    const int span = split->middle * split->last;
    *pass = (struct pass){.kind = kind, .tile = *tile, .subtile = *tile};

    /* Odd strides keep local memory free of bank conflicts; enough columns fill the banks anyway.
     */
    const int banks = bank_values(shape);
    pass->pitch = is_x || shape->columns < banks ? span | 1 : span;
    pass->line_size = is_x ? (split->first * pass->pitch) | 1 : split->first * pass->pitch;
    pass->team = team_for(split, family->max_threads / (is_x ? solves : shape->columns));
    pass->rows = is_x ? rows_for(shape, pass, solves) : 0;
    if (is_x && shape->plane_threads > 0 && pass->rows > 1 && pass->rows < banks &&
        banks % pass->rows == 0) /* see rows.cl */
        pass->line_size =
            (int)round_up(pass->line_size - banks / pass->rows, banks) + banks / pass->rows;
    pass->lines = is_x ? solves * pass->rows : shape->columns;

    struct block_shape *block = &pass->block;
    block->threads = pass->team * pass->lines;
    block->local_bytes = (int)round_up(max64(shape->value_bytes * pass->lines * pass->line_size +
                                                 (is_x ? block->threads * REAL_BYTES : 0),
                                             closing_sum_bytes(block->threads)),
                                       shape->value_bytes);
    fit_blocks(family, block, split->registers);
    pass->sum_shares = (int)min64(MAX_SUM_SHARES, block->threads);
    return block->threads <= most_threads(shape) && block->local_bytes <= family->max_local_bytes;
}

static bool exchange_pass_for(const struct fused_shape *shape, const struct tile_shape *tile,
                              struct pass *pass)
{
    struct tile_shape subtile = {
        {(int)min64(tile->side[0], tile->is_complex ? SUBTILE_SIDE / 2 : SUBTILE_SIDE),
         (int)min64(tile->side[1], SUBTILE_SIDE)},
        .is_complex = tile->is_complex};
    bool does_fit = false;
    while (!(does_fit = axis_pass_for(shape, PASS_X_EXCHANGE, &subtile, pass)) &&
           tile_solves(&subtile) > 1)
        subtile.side[subtile.side[0] < subtile.side[1]] =
            (subtile.side[subtile.side[0] < subtile.side[1]] + 1) / 2;
    pass->tile = *tile;
    return does_fit && subtiles_along(pass, 0) * subtiles_along(pass, 1) <= shape->subtiles;
}

bool psai_pass_for(const struct fused_shape *shape, enum pass_kind kind,
                   const struct tile_shape *tile, struct pass *pass)
{
    if (kind == PASS_X_EXCHANGE)
        return exchange_pass_for(shape, tile, pass);
    const bool does_fit = axis_pass_for(shape, kind, tile, pass);
    if (axis_of(kind) > 0 && shape->plane_threads > 0) {
        pass->block = psai_plane_block(shape);
        return true;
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
    return does_fit;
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

int psai_fused_shape(const int64_t n[3], const int64_t padded[3], const struct family *family,
                     const struct settings *settings, struct fused_shape *shape)
{
    *shape = (struct fused_shape){.family = *family,
                                  .value_bytes = complex_bytes(wants_single(settings)),
                                  .columns = family->columns,
                                  .rows = (int)psai_option_int(settings, OPTION_rows)};
    for (int a = 0; a < 3; a++)
        PSA_TRY(psai_split_axis(a, n[a], padded[a], settings, &shape->axis[a]));
    psai_choose_planes(shape, psai_option_int(settings, OPTION_plane_threads) > 0);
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

static void write_transform(const struct axis_split *split, struct text *source)
{
    const int live = (int)ceil_div(split->is_chirped ? split->length : split->n,
                                   (int64_t)split->middle * split->last);
    psai_write_dft(source, "dft_first_forward", split->first, live, false);
    psai_write_dft(source, "dft_first_inverse", split->first, split->first, true);
    psai_write_dft(source, "dft_middle_forward", split->middle, split->middle, false);
    psai_write_dft(source, "dft_middle_inverse", split->middle, split->middle, true);
    psai_write_dft(source, "dft_last_forward", split->last, split->last, false);
    psai_write_dft(source, "dft_last_inverse", split->last, split->last, true);
    psai_text_add(source, psai_source_transform);
}

/* With a prefix, the transform's names get it, and all is undone afterwards: a program can then
 * have a second axis. */
static void write_pass(const struct fused_shape *shape, const struct pass *pass, const char *prefix,
                       struct text *source)
{
    static const char *const functions[] = {
        "dft_first_forward", "dft_first_inverse", "dft_middle_forward", "dft_middle_inverse",
        "dft_last_forward",  "dft_last_inverse",  "place_of_point",     "place_of_band",
        "twiddle_of",        "first_forward",     "first_inverse",      "middle",
        "last_forward",      "last_inverse",      "place_in_last",      "outer_forward",
        "outer_inverse",     "between",           "apply_chirp"};
    const struct axis_split *split = &shape->axis[axis_of(pass->kind)];
    const bool is_x = axis_of(pass->kind) == 0;
    const struct named_int constants[] = {
        {"N", split->n},
        {"LENGTH", split->length},
        {"CHIRPED", split->is_chirped},
        {"FIRST", split->first},
        {"MIDDLE", split->middle},
        {"LAST", split->last},
        {"TEAM", pass->team},
        {"PITCH", pass->pitch},
        {"STEP", is_x ? 1 : shape->columns},
        {"LINE_SIZE", pass->line_size},
        {"COLUMNS", shape->columns},
        {"LINES", pass->lines},
        {"ROWS", pass->rows},
        {"SUM_SHARES", pass->sum_shares},
        {"LEFT", pass->subtile.side[PSA_LEFT]},
        {"RIGHT", pass->subtile.side[PSA_RIGHT]},
        {"IS_COMPLEX", pass->tile.is_complex},
        {"COMPONENTS", pass->tile.has_spinors ? 2 : 1},
        {"BATCHED", pass->tile.batch > 0},
        {"GATHERED", pass->tile.is_gathered},
        {"DIFFERENTIATE", pass->kind == PASS_Z_DERIVATIVE},
        {"SUMS_ENERGY", pass->kind == PASS_Z_ENERGY},
    };
    for (int c = 0; c < PSA_COUNT_OF(constants); c++)
        psai_text_print(source, "#define %s %" PRId64 "\n", constants[c].name, constants[c].value);
    for (int f = 0; prefix != NULL && f < PSA_COUNT_OF(functions); f++)
        psai_text_print(source, "#define %s %s%s\n", functions[f], prefix, functions[f]);
    write_transform(split, source);
    if (is_x || pass->kind == PASS_Y || !shape->is_pipelined)
        psai_text_add(source, is_x ? psai_source_rows : psai_source_columns);
    if (is_x && pass->kind != PASS_X_EXCHANGE)
        psai_text_add(source, psai_source_packed_rows);
    psai_text_add(source, pass->kind == PASS_X_SOLVE      ? psai_source_x_solve
                          : pass->kind == PASS_X_PCG      ? psai_source_x_pcg
                          : pass->kind == PASS_X_EXCHANGE ? psai_source_x_exchange
                          : pass->kind == PASS_Y          ? psai_source_y_passes
                                                          : psai_source_z_pass);
    for (int c = 0; prefix != NULL && c < PSA_COUNT_OF(constants); c++)
        psai_text_print(source, "#undef %s\n", constants[c].name);
    for (int f = 0; prefix != NULL && f < PSA_COUNT_OF(functions); f++)
        psai_text_print(source, "#undef %s\n", functions[f]);
}

/* A program depends on its own axes alone, so that grids share the cache's entries. */
void psai_pass_source(const struct fused_shape *shape, const struct pass *pass, const char *defines,
                      struct text *source)
{
    psai_text_print(source, "%s#define LOCAL_SIZE %d\n",
                    shape->value_bytes < COMPLEX_BYTES ? "#define SINGLE 1\n" : "",
                    pass->block.local_bytes / shape->value_bytes);
    if (pass->kind == PASS_X_EXCHANGE)
        psai_text_print(source, "#define SUBTILES %d\n", shape->subtiles);
    psai_ops_source_begin(source, defines, &pass->block);
    psai_text_add(source, psai_source_args);
    if (axis_of(pass->kind) == 0 || !has_one_column_pass(shape)) {
        write_pass(shape, pass, NULL, source);
    } else if (shape->plane_threads > 0) {
        psai_plane_source(shape, pass, source);
    } else {
        struct pass y;
        axis_pass_for(shape, PASS_Y, &pass->tile, &y);
        psai_text_print(source, "#define PIPELINED\n#define NY %d\n#define LY %d\n#define NZ %d\n",
                        shape->axis[1].n, shape->axis[1].length, shape->axis[2].n);
        write_pass(shape, &y, "y_", source);
        write_pass(shape, pass, NULL, source);
        psai_text_add(source, psai_source_pipeline);
    }
}
