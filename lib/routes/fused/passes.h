/* The shape and the source of each program of the fused route. None of this needs a device. */
#ifndef PSA_ROUTES_FUSED_PASSES_H
#define PSA_ROUTES_FUSED_PASSES_H

#include "plan/job.h"
#include "routes/fused/kernels/args.inc.h"
#include "routes/fused/splits.h"

enum pass_kind {
    PASS_X_SOLVE,
    PASS_X_DENSITIES,
    PASS_X_GRADIENTS,
    PASS_X_PCG,
    PASS_Y,
    PASS_Z,
    PASS_Z_ENERGY,
    PASS_Z_DERIVATIVE,
    PASS_Z_SUM, /* these two end with the forward transform */
    PASS_Z_SUMS,
    PASS_KINDS
};

struct fused_shape {
    struct family family;
    struct axis_split axis[3];
    int value_bytes;            /* of a complex value of the transforms */
    int columns, rows;          /* rows: 0 to choose them for each program */
    int tile_side[2], subtiles; /* of a tile of real pairs; that its kernel has room for */
    int put_tiles;              /* likewise, of a batch, in the kernel that stores them */
    int plane_threads; /* unless 0, the z pass takes whole planes, with the y passes inside it */
    int plane_chunk;   /* the ky that it takes along z at a time */
    bool takes_batches;
    bool is_pipelined; /* the y and z passes of all units are one launch */
    /* The grid's y and z have changed places: in `axis`, and in all that passes 2 to 4 call by
     * those names. The units are laid out as ever. */
    bool is_swapped;
};

struct pass {
    enum pass_kind kind;
    struct tile_shape tile;    /* is_complex counts for PASS_X_SOLVE too */
    struct tile_shape subtile; /* of the tile, which a block holds at once */
    struct block_shape block;
    bool is_staged; /* the spectra pass through local memory once more on their way out */
    int team, pitch, line_size;
    int held[2];                 /* orbitals of each side, whose sums stay in local memory */
    int lines, rows, sum_shares; /* of a block of an x pass */
};

/* "Unsupported", with the reason, if the fused route cannot serve the grid. */
int psai_fused_shape(const int64_t n[3], const int64_t padded[3], const struct family *family,
                     const struct settings *settings, struct fused_shape *shape);

/* False if a block of it would not fit the device. */
bool psai_pass_for(const struct fused_shape *shape, enum pass_kind kind,
                   const struct tile_shape *tile, struct pass *pass);

void psai_pass_source(const struct fused_shape *shape, const struct pass *pass, const char *defines,
                      struct text *source);

static inline int axis_of(enum pass_kind kind)
{
    return kind < PASS_Y ? 0 : kind == PASS_Y ? 1 : 2;
}

static inline int sums_of(enum pass_kind kind)
{
    return kind == PASS_Z_SUMS ? MAX_SUMS : kind == PASS_Z_SUM;
}

static inline enum pass_kind z_kind_of(const struct tile_shape *tile)
{
    return tile->sums == 0 ? PASS_Z : tile->sums == 1 ? PASS_Z_SUM : PASS_Z_SUMS;
}

static inline bool takes_tiles(enum pass_kind kind)
{
    return kind == PASS_X_DENSITIES || kind == PASS_X_GRADIENTS;
}

static inline int subtiles_along(const struct pass *pass, int side)
{
    return (int)ceil_div(pass->tile.side[side], pass->subtile.side[side]);
}

/* The solves that an x pass has in the work space. */
static inline int pass_solves(const struct pass *pass)
{
    return takes_tiles(pass->kind)
               ? subtiles_along(pass, 0) * subtiles_along(pass, 1) * tile_solves(&pass->subtile) *
                     (int)max64(1, pass->tile.batch)
               : 1;
}

/* Along the right side, that a block goes down together. It holds their sums, which in single
 * precision take half the room. */
static inline int strip_subtiles(const struct fused_shape *shape)
{
    return 2 * COMPLEX_BYTES / shape->value_bytes;
}

/* That fill the banks of local memory once. */
static inline int bank_values(const struct fused_shape *shape)
{
    return 128 / shape->value_bytes;
}

/* What closing_sum of the prelude takes. */
static inline int64_t closing_sum_bytes(int threads)
{
    return (threads + min64(threads, 16)) * REAL_BYTES;
}

/* Whether the z pass has the y passes inside it. */
static inline bool has_one_column_pass(const struct fused_shape *shape)
{
    return shape->plane_threads > 0 || shape->is_pipelined;
}

/* Sets the shape's plane fields if a plane fits in a block. */
void psai_choose_planes(struct fused_shape *shape, bool is_asked_for);
struct block_shape psai_plane_block(const struct fused_shape *shape);
void psai_plane_source(const struct fused_shape *shape, const struct pass *pass,
                       struct text *source);

#endif
