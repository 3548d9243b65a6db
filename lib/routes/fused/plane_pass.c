/* Passes 2 to 4 in one block's local memory, where a (y, z) plane fits: the data then cross the
 * chip's edge once each way and not three times. This file fits the block, and kernels/planes.cl
 * runs it. */
#include "base/codelets.h"
#include "routes/fused/passes.h"

extern const char psai_source_planes[];

enum {
    MIN_CHUNK = 16,    /* z lines at a time: with fewer, most threads would idle */
    LONGEST_ROW = 128, /* along x, beside a plane that has a multiprocessor to itself */
    MOST_SHARING = 4   /* planes on one multiprocessor: more would leave each too few threads */
};

static int64_t local_bytes(const struct fused_shape *shape, int64_t chunk)
{
    const struct axis_split *y = &shape->axis[1], *z = &shape->axis[2];
    return shape->value_bytes * ((int64_t)z->n * (y->length | 1) + (z->length - z->n) * chunk);
}

/* Up to `most` threads, as many as leave fewest idle in the last round of each stage. */
static int even_threads(const struct fused_shape *shape, int most)
{
    const struct axis_split *y = &shape->axis[1], *z = &shape->axis[2];
    const int64_t chunks = ceil_div(y->length, shape->plane_chunk), chunk = shape->plane_chunk;
    int best = most;
    double least = INFINITY;
    for (int threads = most; threads >= 32 && 2 * threads > most; threads -= 32) {
        const int64_t steps = ceil_div((int64_t)z->n * y->last, threads) * y->first +
                              ceil_div((int64_t)z->n * y->first, threads) * y->last +
                              chunks * (ceil_div(chunk * z->last, threads) * z->first +
                                        ceil_div(chunk * z->first, threads) * z->last);
        const double cost = (double)steps * (threads + 0.25 * most);
        best = cost < least ? threads : best;
        least = fmin(least, cost);
    }
    return best;
}

void psai_choose_planes(struct fused_shape *shape, bool is_asked_for)
{
    const struct axis_split *y = &shape->axis[1], *z = &shape->axis[2];
    const struct family *family = &shape->family;
    int64_t chunks = 1;
    while (local_bytes(shape, ceil_div(y->length, chunks)) > family->plane_local_bytes &&
           y->length / chunks > MIN_CHUNK)
        chunks++;
    const int64_t chunk = ceil_div(y->length, chunks), bytes = local_bytes(shape, chunk);
    if (family->plane_threads < 32 || y->middle > 1 || z->middle > 1 || y->is_chirped ||
        z->is_chirped || bytes > family->plane_local_bytes)
        return;
    /* Alone on a multiprocessor, a plane gains little. That is lost unless its rows are loaded in
     * whole cache lines, and the x passes' blocks, which planes make larger, stay small. */
    if (!is_asked_for && 2 * bytes > family->plane_local_bytes &&
        ((!shape->is_swapped && y->last % 8 != 0) || shape->axis[0].length > LONGEST_ROW))
        return;
    shape->plane_chunk = (int)chunk;
    /* Small planes share a multiprocessor, and its registers. */
    const int64_t sharing = min64(MOST_SHARING, max64(1, blocks_in_local_memory(family, bytes)));
    const int64_t most =
        min64(family->plane_threads, family->registers / max64(y->registers, z->registers)) /
        sharing / 32 * 32;
    shape->plane_threads =
        is_asked_for ? family->plane_threads : even_threads(shape, (int)max64(32, most));
    shape->columns = 1;
}

struct block_shape psai_plane_block(const struct fused_shape *shape)
{
    const int64_t bytes = /* a tiny plane still needs room for the block's sum */
        max64(local_bytes(shape, shape->plane_chunk),
              round_up(closing_sum_bytes(shape->plane_threads), shape->value_bytes));
    const int64_t registers =
        max64(shape->axis[1].registers, shape->axis[2].registers) * shape->plane_threads;
    return (struct block_shape){
        shape->plane_threads, (int)bytes,
        (int)max64(1, min64(MOST_SHARING, min64(blocks_in_local_memory(&shape->family, bytes),
                                                shape->family.registers / registers)))};
}

void psai_plane_source(const struct fused_shape *shape, const struct pass *pass,
                       struct text *source)
{
    static const char *const names[2][4] = {
        {"y_first_forward", "y_first_inverse", "y_last_forward", "y_last_inverse"},
        {"z_first_forward", "z_first_inverse", "z_last_forward", "z_last_inverse"}};
    for (int a = 0; a < 2; a++) {
        const struct axis_split *split = &shape->axis[1 + a];
        const int axis = 'Y' + a;
        psai_text_print(source, "#define N%c %d\n#define %c_FIRST %d\n#define %c_LAST %d\n", axis,
                        split->n, axis, split->first, axis, split->last);
        psai_write_dft(source, names[a][0], split->first, (int)ceil_div(split->n, split->last),
                       false);
        psai_write_dft(source, names[a][1], split->first, split->first, true);
        psai_write_dft(source, names[a][2], split->last, split->last, false);
        psai_write_dft(source, names[a][3], split->last, split->last, true);
    }
    psai_text_print(source, "#define CHUNK %d\n", shape->plane_chunk);
    psai_text_print(source, "#define DIFFERENTIATE %d\n#define SUMS_ENERGY %d\n",
                    pass->kind == PASS_Z_DERIVATIVE, pass->kind == PASS_Z_ENERGY);
    psai_text_add(source, psai_source_planes);
}
