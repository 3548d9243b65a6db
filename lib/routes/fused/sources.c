/* The source of a pass: its constants, its small DFTs, and the files of kernels/ that it needs. */
#include "base/codelets.h"
#include "routes/fused/passes.h"

extern const char psai_source_args[], psai_source_transform[], psai_source_rows[],
    psai_source_packed_rows[], psai_source_x_solve[], psai_source_tiles[],
    psai_source_x_densities[], psai_source_x_gradients[], psai_source_x_pcg[],
    psai_source_columns[], psai_source_y_passes[], psai_source_z_pass[], psai_source_pipeline[],
    psai_source_parseval[];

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
        {"STAGED", pass->is_staged},
        {"LINES", pass->lines},
        {"ROWS", pass->rows},
        {"SUM_SHARES", pass->sum_shares},
        {"LEFT", pass->subtile.side[PSA_LEFT]},
        {"RIGHT", pass->subtile.side[PSA_RIGHT]},
        {"HELD_LEFT", pass->held[0]},
        {"HELD_RIGHT", pass->held[1]},
        {"IS_COMPLEX", pass->tile.is_complex},
        {"COMPONENTS", pass->tile.has_spinors ? 2 : 1},
        {"BATCHED", pass->tile.batch > 0},
        {"GATHERED", pass->tile.is_gathered},
        {"WEIGHTED", pass->tile.sums > 0},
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
    if (is_x)
        psai_text_add(source,
                      takes_tiles(pass->kind) ? psai_source_tiles : psai_source_packed_rows);
    psai_text_add(source, pass->kind == PASS_X_SOLVE       ? psai_source_x_solve
                          : pass->kind == PASS_X_PCG       ? psai_source_x_pcg
                          : pass->kind == PASS_X_DENSITIES ? psai_source_x_densities
                          : pass->kind == PASS_X_GRADIENTS ? psai_source_x_gradients
                          : pass->kind == PASS_Y           ? psai_source_y_passes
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
    if (takes_tiles(pass->kind))
        psai_text_print(source, "#define SUBTILES %d\n#define PUT_TILES %d\n", shape->subtiles,
                        shape->put_tiles);
    if (axis_of(pass->kind) > 0)
        psai_text_print(source, "#define SWAPPED %d\n#define TAKES_BATCHES %d\n#define SUMS %d\n",
                        shape->is_swapped, shape->takes_batches, sums_of(pass->kind));
    if (axis_of(pass->kind) > 0 && shape->is_swapped)
        psai_text_print(source, "#define ROW_POINTS %d\n", shape->axis[2].n);
    psai_ops_source_begin(source, defines, &pass->block);
    psai_text_add(source, psai_source_args);
    if (axis_of(pass->kind) == 2)
        psai_text_add(source, psai_source_parseval);
    if (axis_of(pass->kind) == 0 || !has_one_column_pass(shape)) {
        write_pass(shape, pass, NULL, source);
    } else if (shape->plane_threads > 0) {
        psai_plane_source(shape, pass, source);
    } else {
        struct pass y;
        psai_pass_for(shape, PASS_Y, &pass->tile, &y);
        psai_text_print(source, "#define PIPELINED\n#define NY %d\n#define LY %d\n#define NZ %d\n",
                        shape->axis[1].n, shape->axis[1].length, shape->axis[2].n);
        write_pass(shape, &y, "y_", source);
        write_pass(shape, pass, NULL, source);
        psai_text_add(source, psai_source_pipeline);
    }
}
