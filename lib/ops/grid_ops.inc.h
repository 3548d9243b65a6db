/* Operations that need the shape of a grid, each for one output. Host and device code. */
#ifndef PSA_OPS_GRID_OPS_INC_H
#define PSA_OPS_GRID_OPS_INC_H

// clang-format off
#define GRID_OPS(X) \
    X(copy_box) X(block_norm) X(block_squares) X(stencil) X(repack) X(dft_pass) \
    X(scatter_waves) X(gather_waves) X(sample) X(multiply) X(fold_green) X(fold_formula) \
    X(list_waves) X(list_fading) X(contacts)
// clang-format on
#define PRODUCT_SIDE 4
#define STENCIL_REACH 16

#define GRID_ENUMERATOR(name) GRID_##name,
enum grid_op { GRID_OPS(GRID_ENUMERATOR) GRID_OP_COUNT };

struct grid_args {
    i64 outputs[3];                      /* the range of (x, y, z) */
    i64 to_strides[2], from_strides[2];  /* along y and z, or as the operation says */
    i64 n[3], edge[3], doubles;          /* block_norm: the grid, a block, the doubles of a value */
    i64 axis, is_periodic, is_odd, adds; /* stencil */
    i64 width, columns, shares, is_split, to_units, is_single; /* repack */
    i64 radix, done, turns, is_half;                           /* dft_pass, and the waves */
    struct green_layout layout;                                /* the folds, and contacts */
    struct folding folding;                                    /* fold_green, and the lists */
    double factor;
    double weight[STENCIL_REACH];
};

DEVICE_FN void grid_copy_box(GLOBAL double *to, GLOBAL const double *from,
                             GLOBAL const double *table, const struct grid_args *g, i64 x, i64 y,
                             i64 z)
{
    (void)table;
    to[x + y * g->to_strides[0] + z * g->to_strides[1]] =
        from[x + y * g->from_strides[0] + z * g->from_strides[1]];
}

/* What stands for the y and z passes at each kx: the stored function at a fifth of the highest ky
 * and kz, which is about where a density's waves of high kx lie. */
DEVICE_FN void grid_contacts(GLOBAL double *to, GLOBAL const double *from,
                             GLOBAL const double *table, const struct grid_args *g, i64 x, i64 y,
                             i64 z)
{
    (void)table;
    const i64 *length = g->layout.length;
    double sum = 0;
    for (int signs = 0; signs < 4; signs++) {
        y = (length[1] + (signs & 1 ? -1 : 1) * (length[1] / 10)) % length[1];
        z = (length[2] + (signs & 2 ? -1 : 1) * (length[2] / 10)) % length[2];
        sum += from[green_index(green_line_at(&g->layout, x, y), (int)z, (int)length[2])];
    }
    to[x] = sum / 4 * (double)(length[1] * length[2]);
}

/* A small grid's Green's function, whose strides are in `edge`, from a stored one. */
DEVICE_FN void grid_fold_green(GLOBAL double *to, GLOBAL const double *from,
                               GLOBAL const double *table, const struct grid_args *g, i64 x, i64 y,
                               i64 z)
{
    (void)table;
    i64 m[3] = {x, y, z};
    if (g->folding.n[0] + g->folding.n[1] + g->folding.n[2] > 0)
        folding_wave(&g->folding, x, y, z, m);
    for (int a = 0; a < 3; a++)
        m[a] = folding_modulo(m[a], g->layout.length[a]);
    to[x * g->edge[0] + y * g->edge[1] + z * g->edge[2]] =
        g->factor * from[green_index(green_line_at(&g->layout, m[0], m[1]), (int)m[2],
                                     (int)g->layout.length[2])];
}

struct folded_formula {
    struct green_recipe recipe;
    struct folding folding;
};

/* The same from closed forms, of which the table has one for each y. x is the place in the layout.
 */
DEVICE_FN void grid_fold_formula(GLOBAL double *to, GLOBAL const double *from,
                                 GLOBAL const double *table, const struct grid_args *g, i64 x,
                                 i64 y, i64 z)
{
    (void)z;
    const struct folded_formula own = ((GLOBAL const struct folded_formula *)table)[y];
    i64 slot[3], m[3];
    for (int a = 0; a < 3; a++)
        slot[a] = (int)x / (int)g->layout.stride[a] % (int)g->layout.stored[a];
    folding_wave(&own.folding, slot[0], slot[1], slot[2], m);
    for (int a = 0; a < 3; a++)
        m[a] = folding_modulo(m[a], own.recipe.layout.length[a]);
    to[x + y * g->to_strides[0]] = g->factor * green_value(&own.recipe, from, m);
}

/* The wave of a slot, and whether it is listed. Real orbitals have only one of a wave and its
 * opposite. */
DEVICE_FN int is_listed(const struct grid_args *g, i64 x, i64 y, i64 z, i64 *m)
{
    const struct folding *f = &g->folding;
    const int is_shortest = folding_wave(f, x, y, z, m);
    const i64 opposite = folding_place(f->n, f->is_sheared, m, -1);
    return is_shortest && !(g->is_half && opposite % f->n[0] == x &&
                            opposite < folding_place(f->n, f->is_sheared, m, 1));
}

DEVICE_FN void put_places(GLOBAL double *to, const i64 *n, i64 is_sheared, const i64 *m,
                          int is_kept)
{
    for (int side = 0; side < 2; side++)
        to[side] = is_kept ? (double)folding_place(n, is_sheared, m, 1 - 2 * side) : -1;
}

/* The tables of scatter_waves, for the wave of each slot: first on the grid of the lengths n, and
 * then on the small one. */
DEVICE_FN void grid_list_waves(GLOBAL double *to, GLOBAL const double *from,
                               GLOBAL const double *table, const struct grid_args *g, i64 x, i64 y,
                               i64 z)
{
    (void)from, (void)table;
    const i64 count = g->outputs[0] * g->outputs[1] * g->outputs[2];
    i64 m[3];
    int is_kept = is_listed(g, x, y, z, m);
    for (int a = 0; a < 3; a++)
        is_kept &= 2 * m[a] < g->n[a] && -2 * m[a] < g->n[a];
    to += 2 * (x + g->outputs[0] * (y + g->outputs[1] * z));
    put_places(to, g->n, 0, m, is_kept);
    put_places(to + 2 * count, g->folding.n, g->folding.is_sheared, m, is_kept);
}

/* The same where the larger grid has a folding too, which is the table. A third list has each
 * wave's weight, twice. */
DEVICE_FN void grid_list_fading(GLOBAL double *to, GLOBAL const double *from,
                                GLOBAL const double *table, const struct grid_args *g, i64 x, i64 y,
                                i64 z)
{
    (void)from;
    const struct folding larger = *(GLOBAL const struct folding *)table;
    const i64 count = g->outputs[0] * g->outputs[1] * g->outputs[2];
    i64 m[3];
    const int is_kept = is_listed(g, x, y, z, m) && folding_step(&larger, m) == 0;
    to += 2 * (x + g->outputs[0] * (y + g->outputs[1] * z));
    put_places(to, larger.n, larger.is_sheared, m, is_kept);
    put_places(to + 2 * count, g->folding.n, g->folding.is_sheared, m, is_kept);
    to[4 * count] = to[4 * count + 1] = folding_weight(&g->folding, m);
}

/* Between the units, [block][row][column], and a [row][column] for each of `shares` runs of the
 * `width` columns. x is the column and y the row. The units' spare columns become 0. Units in
 * single precision are over the magnitude in the table, and come out times the factor too. */
DEVICE_FN void grid_repack(GLOBAL double *to, GLOBAL const double *from, GLOBAL const double *table,
                           const struct grid_args *g, i64 x, i64 y, i64 z)
{
    const i64 rows = g->outputs[1], share = ((x + 1) * g->shares - 1) / g->width;
    const i64 first = g->width * share / g->shares, next = g->width * (share + 1) / g->shares;
    const i64 in_units =
        2 * (x / g->columns * rows + y + z) * g->columns + x % g->columns * (g->is_split ? 1 : 2);
    const i64 gap = g->is_split ? g->columns : 1;
    const i64 in_shares = 2 * (first * rows + y * (next - first) + x - first);
    for (int part = 0; part < 2; part++) {
        const i64 at = in_units + part * gap;
        if (g->to_units && g->is_single)
            ((GLOBAL float *)to)[at] =
                x < g->width ? (float)(from[in_shares + part] * one_over(*table)) : 0;
        else if (g->to_units)
            to[at] = x < g->width ? from[in_shares + part] : 0;
        else if (x < g->width)
            to[in_shares + part] =
                g->is_single ? ((GLOBAL const float *)from)[at] * *table * g->factor : from[at];
    }
}

/* The square root of the sum of |from|^4 over one block of the grid. */
DEVICE_FN void grid_block_norm(GLOBAL double *to, GLOBAL const double *from,
                               GLOBAL const double *table, const struct grid_args *g, i64 x, i64 y,
                               i64 z)
{
    (void)table;
    double sum = 0;
    for (i64 k = z * g->edge[2]; k < (z + 1) * g->edge[2] && k < g->n[2]; k++) {
        for (i64 j = y * g->edge[1]; j < (y + 1) * g->edge[1] && j < g->n[1]; j++) {
            for (i64 i = x * g->edge[0]; i < (x + 1) * g->edge[0] && i < g->n[0]; i++) {
                GLOBAL const double *at = from + g->doubles * (i + g->n[0] * (j + g->n[1] * k));
                const double square = at[0] * at[0] + (g->doubles > 1 ? at[1] * at[1] : 0);
                sum += square * square;
            }
        }
    }
    to[x + g->outputs[0] * (y + g->outputs[1] * z)] = sqrt(sum);
}

/* The sum of |from|^2 over one such block of `shares` grids, at every `radix` points along each
 * axis. */
DEVICE_FN void grid_block_squares(GLOBAL double *to, GLOBAL const double *from,
                                  GLOBAL const double *table, const struct grid_args *g, i64 x,
                                  i64 y, i64 z)
{
    (void)table;
    to += x + g->outputs[0] * (y + g->outputs[1] * z);
    double sum = g->adds ? *to : 0;
    for (i64 share = 0; share < g->shares; share++, from += g->from_strides[0]) {
        for (i64 k = z * g->edge[2]; k < (z + 1) * g->edge[2] && k < g->n[2]; k += g->radix) {
            for (i64 j = y * g->edge[1]; j < (y + 1) * g->edge[1] && j < g->n[1]; j += g->radix) {
                GLOBAL const double *row = from + g->doubles * g->n[0] * (j + g->n[1] * k);
                for (i64 i = x * g->edge[0]; i < (x + 1) * g->edge[0] && i < g->n[0]; i += g->radix)
                    for (i64 at = g->doubles * i; at < g->doubles * (i + 1); at++)
                        sum += row[at] * row[at];
            }
        }
    }
    *to = sum;
}

/* A central difference along one axis. Past the end of a free axis the last value goes on. */
DEVICE_FN void grid_stencil(GLOBAL double *to, GLOBAL const double *from,
                            GLOBAL const double *table, const struct grid_args *g, i64 x, i64 y,
                            i64 z)
{
    (void)table;
    const i64 index = x + g->outputs[0] * (y + g->outputs[1] * z);
    const i64 stride = g->axis == 0   ? 1
                       : g->axis == 1 ? g->outputs[0]
                                      : g->outputs[0] * g->outputs[1];
    const i64 last = (g->axis == 0   ? g->outputs[0]
                      : g->axis == 1 ? g->outputs[1]
                                     : g->outputs[2]) -
                     1;
    const i64 here = g->axis == 0 ? x : g->axis == 1 ? y : z;
    GLOBAL const double *line = from + index - here * stride;
    i64 up = here, down = here;
    double sum = 0;
    for (int k = 0; k < STENCIL_REACH; k++) {
        up = up < last ? up + 1 : g->is_periodic ? 0 : last;
        down = down > 0 ? down - 1 : g->is_periodic ? last : 0;
        const double ahead = line[up * stride] - from[index],
                     behind = line[down * stride] - from[index];
        sum += g->weight[k] * (g->is_odd ? ahead - behind : ahead + behind);
    }
    to[index] = g->adds ? to[index] + sum : sum;
}

/* One of Stockham's passes along y, whose earlier radices have the product `done`, for line x of
 * row z. If it `turns`, y becomes the fastest axis. The strides are those of a value, 1 if it is
 * real, and of a row. The table has the roots of unity, whose imaginary parts are multiplied by the
 * factor. */
struct dft_walk {
    i64 to, from, from_step, root, root_step;
};

DEVICE_FN struct dft_walk dft_walk_of(const struct grid_args *g, i64 x, i64 y, i64 z)
{
    const int n = (int)g->outputs[1], done = (int)g->done, radix = (int)g->radix, k = (int)y;
    struct dft_walk walk;
    walk.to =
        z * g->to_strides[1] + (g->turns ? x * n + y : y * g->outputs[0] + x) * g->to_strides[0];
    walk.from = z * g->from_strides[1] +
                ((k / (done * radix) * done + k % done) * g->outputs[0] + x) * g->from_strides[0];
    walk.from_step = n / radix * g->outputs[0] * g->from_strides[0];
    walk.root = 0;
    walk.root_step = (i64)(k % (done * radix)) * (n / (done * radix));
    return walk;
}

DEVICE_FN void dft_walk_on(const struct grid_args *g, struct dft_walk *walk)
{
    walk->from += walk->from_step;
    walk->root +=
        walk->root_step - (walk->root + walk->root_step < g->outputs[1] ? 0 : g->outputs[1]);
}

DEVICE_FN void grid_dft_pass(GLOBAL double *to, GLOBAL const double *from,
                             GLOBAL const double *table, const struct grid_args *g, i64 x, i64 y,
                             i64 z)
{
    struct dft_walk walk = dft_walk_of(g, x, y, z);
    double sum_re = 0, sum_im = 0;
    for (i64 r = 0; r < g->radix; r++, dft_walk_on(g, &walk)) {
        const double re = table[2 * walk.root], im = g->factor * table[2 * walk.root + 1];
        const double a = from[walk.from], b = g->from_strides[0] > 1 ? from[walk.from + 1] : 0;
        sum_re += re * a - im * b;
        sum_im += re * b + im * a;
    }
    to[walk.to] = sum_re;
    if (g->to_strides[0] > 1)
        to[walk.to + 1] = sum_im;
}

/* Between wave x of row y and a spectrum. The table has the places of each wave and its opposite,
 * which are negative for a wave that is left out. Unless edge[0] is 0, each so many rows have
 * places of their own, and edge[1] rows came before the first. */
DEVICE_FN i64 places_of_row(const struct grid_args *g, i64 y)
{
    return g->edge[0] > 0 ? (int)(g->edge[1] + y) / (int)g->edge[0] * (2 * g->outputs[0]) : 0;
}

DEVICE_FN void grid_scatter_waves(GLOBAL double *to, GLOBAL const double *from,
                                  GLOBAL const double *table, const struct grid_args *g, i64 x,
                                  i64 y, i64 z)
{
    (void)z;
    table += places_of_row(g, y);
    GLOBAL const double *wave = from + y * g->from_strides[0] + 2 * x;
    const int is_real = g->is_half && table[2 * x] == 0; /* a real grid's mean */
    for (int side = (int)g->is_half; side >= 0 && table[2 * x] >= 0; side--) {
        GLOBAL double *place = to + y * g->to_strides[0] + 2 * (i64)table[2 * x + side];
        place[0] = g->factor * wave[0];
        place[1] = is_real ? 0 : (side == 0 ? g->factor : -g->factor) * wave[1];
    }
}

DEVICE_FN void grid_gather_waves(GLOBAL double *to, GLOBAL const double *from,
                                 GLOBAL const double *table, const struct grid_args *g, i64 x,
                                 i64 y, i64 z)
{
    (void)z;
    table += places_of_row(g, y);
    if (table[2 * x] < 0)
        return;
    /* A real grid's spectrum may end half way along x. */
    const int side = g->is_half && (i64)table[2 * x] % g->n[0] > g->n[0] / 2;
    GLOBAL const double *place = from + y * g->from_strides[0] + 2 * (i64)table[2 * x + side];
    GLOBAL double *wave = to + y * g->to_strides[0] + 2 * x;
    wave[0] += g->factor * place[0];
    wave[1] += (side == 0 ? g->factor : -g->factor) * place[1];
}

/* Double z of point x of row y. The table has each point's index, and a factor for it. */
DEVICE_FN void grid_sample(GLOBAL double *to, GLOBAL const double *from, GLOBAL const double *table,
                           const struct grid_args *g, i64 x, i64 y, i64 z)
{
    to[y * g->to_strides[0] + x * g->outputs[2] + z] =
        table[2 * x + 1] * from[y * g->from_strides[0] + (i64)table[2 * x] * g->outputs[2] + z];
}

/* A square of the matrix to = factor table from + weight[0] to, whose columns lie far apart, so
 * that neighbours read together. n has the columns, the rows and the depth. The strides are along a
 * row and a column, and the table's are in `edge`. */
DEVICE_FN void grid_multiply(GLOBAL double *to, GLOBAL const double *from,
                             GLOBAL const double *table, const struct grid_args *g, i64 x, i64 y,
                             i64 z)
{
    double sums[PRODUCT_SIDE][PRODUCT_SIDE] = {{0}};
    i64 row[PRODUCT_SIDE], column[PRODUCT_SIDE];
    for (int k = 0; k < PRODUCT_SIDE; k++) {
        row[k] = (y * PRODUCT_SIDE + k) % g->n[1] * g->edge[1];
        column[k] = (x + k * g->outputs[0]) % g->n[0] * g->from_strides[0];
    }
    for (z = 0; z < g->n[2]; z++)
        for (int i = 0; i < PRODUCT_SIDE; i++)
            for (int j = 0; j < PRODUCT_SIDE; j++)
                sums[i][j] +=
                    table[row[i] + z * g->edge[0]] * from[column[j] + z * g->from_strides[1]];
    for (int k = 0; k < PRODUCT_SIDE * PRODUCT_SIDE; k++) {
        const i64 i = y * PRODUCT_SIDE + k / PRODUCT_SIDE, j = x + k % PRODUCT_SIDE * g->outputs[0];
        const i64 at = i * g->to_strides[1] + j * g->to_strides[0];
        if (i < g->n[1] && j < g->n[0])
            to[at] = g->factor * sums[k / PRODUCT_SIDE][k % PRODUCT_SIDE] +
                     (g->weight[0] != 0 ? g->weight[0] * to[at] : 0);
    }
}

#endif
