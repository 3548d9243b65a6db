/* Passes 1 and 5 of a tile of pairs, in subtiles of at most LEFT x RIGHT. A block holds ROWS rows
 * of every solve in a subtile. The same rows of the other subtiles follow at once, so each orbital
 * and each gradient comes from memory once for the tile; and one thread makes all the updates of an
 * element, in a fixed order. A solve is one pair if IS_COMPLEX, and otherwise two real pairs, as
 * its real and imaginary parts. An orbital has COMPONENTS. If BATCHED, a launch has a tile for each
 * BLOCK_Y, and `batch` says how they differ. */

#define DOUBLES (IS_COMPLEX ? 2 : 1) /* of a value */

/* A subtile's orbital k is this many strides into the tile's, in all. */
#define FIRST_ORBITAL(side) (GATHERED ? 0 : subtile->first[side])
#define ORBITAL(side, k) (GATHERED ? subtile->row[side][k] : (k))

struct tile_line {
    int t, solve, start;
    i64 row;
};

DEVICE_FN struct tile_line tile_line_of(int is_at_spectrum, unsigned block, int pair_count,
                                        i64 rows)
{
    const struct seat seat = seat_of(is_at_spectrum);
    struct tile_line line;
    line.start = seat.line * LINE_SIZE;
    line.solve = seat.line / ROWS;
    line.row = (i64)block * ROWS + seat.line % ROWS;
    line.t = line.solve * (2 / DOUBLES) < pair_count && line.row < rows ? seat.t : IDLE;
    return line;
}

/* An orbital's value. For real orbitals the imaginary parts fold away when compiling. */
DEVICE_FN wide load_value(GLOBAL const double *at)
{
    return make_wide(LOAD_SHARED(at), IS_COMPLEX ? LOAD_SHARED(at + 1) : 0);
}

DEVICE_FN wide density_at(GLOBAL const double *left, GLOBAL const double *right)
{
    const wide a = load_value(left), b = load_value(right);
    return make_wide(PAIR_DENSITY_RE(IS_COMPLEX, a.x, a.y, b.x, b.y),
                     IS_COMPLEX ? PAIR_DENSITY_IM(a.x, a.y, b.x, b.y) : 0);
}

/* What an orbital of a subtile is multiplied by: where it meets a potential, or in the sum for its
 * gradient. In single precision that undoes what the densities were divided by. */
DEVICE_FN double weight_of(int of_sum, int side, int k, const struct tile_args *args,
                           const struct subtile *subtile, GLOBAL const struct batched_tile *own,
                           GLOBAL const double *magnitudes)
{
    const int index = FIRST_ORBITAL(side) + ORBITAL(side, k);
    const double weight = of_sum    ? args->factor
                          : BATCHED ? own->occupation[side][index % SUBTILE_SIDE]
                                    : subtile->occupation[side][k];
    if (!SINGLE)
        return weight;
    const i64 first = BATCHED ? own->magnitudes[side] : args->magnitudes[side];
    return subtile->used[side] >> k & 1 ? weight * LOAD_SHARED(magnitudes + first + index) : 0;
}

#define WEIGHT(of_sum, side, k) weight_of(of_sum, side, k, args, subtile, own, magnitudes)

DEVICE_FN void add_value(GLOBAL double *at, double factor, wide value)
{
    ADD_TO(at, factor * value.x);
    if (IS_COMPLEX)
        ADD_TO(at + 1, factor * value.y);
}

/* sum + v phi */
DEVICE_FN wide add_product(wide sum, wide v, wide phi)
{
    if (!IS_COMPLEX)
        return make_wide(sum.x + v.x * phi.x, 0);
    return make_wide(sum.x + v.x * phi.x - v.y * phi.y, sum.y + v.x * phi.y + v.y * phi.x);
}

/* Sends for a block's rows of a subtile's orbitals; a thread asks for 32 bytes of each. */
DEVICE_FN void prefetch_orbitals(GLOBAL const double *left, GLOBAL const double *right,
                                 const struct tile_args *args, const struct subtile *subtile)
{
    const i64 start = (i64)BLOCK_X * (ROWS * N * DOUBLES), end = args->grid.rows * (N * DOUBLES);
    for (unsigned i = THREAD * 4; i < ROWS * N * DOUBLES && start + i < end; i += THREADS * 4) {
        UNROLL
        for (int k = 0; k < SUBTILE_SIDE; k++) {
            if (k < LEFT && subtile->used[0] >> k & 1)
                PREFETCH(left + ORBITAL(0, k) * args->orbital_stride[0] + start + i);
            if (k < RIGHT && subtile->used[1] >> k & 1)
                PREFETCH(right + ORBITAL(1, k) * args->orbital_stride[1] + start + i);
        }
    }
}

KERNEL put_tiles(ARRAY(struct batched_tile, batch), struct put_args args)
{
    BIND(batch);
    UNROLL
    for (int t = 0; t < PUT_TILES; t++)
        if (BATCHED && THREAD == t % THREADS)
            batch[t] = args.tile[t];
}

/* What a pair's density is multiplied by. */
DEVICE_FN double share_of(int pair, const struct tile_args *args, const struct subtile *subtile,
                          GLOBAL const struct batched_tile *own, GLOBAL const double *magnitudes)
{
    double share = pair >> 8 ? 0.5 : 1;
    UNROLL
    for (int side = 0; SINGLE && side < 2; side++)
        share *= one_over(LOAD_SHARED(magnitudes +
                                      (BATCHED ? own->magnitudes[side] : args->magnitudes[side]) +
                                      FIRST_ORBITAL(side) + ORBITAL(side, pair >> 4 * side & 15)));
    return share;
}

KERNEL x_forward(ARRAY(const double, left), ARRAY(const double, right), ARRAY(cplx, units),
                 ARRAY(const cplx, twiddles), ARRAY(const struct batched_tile, batch),
                 ARRAY(const double, magnitudes), struct tile_args args)
{
    SHARED(cplx, shared, LOCAL_SIZE);
    BIND(left), BIND(right), BIND(units), BIND(twiddles), BIND(batch), BIND(magnitudes);
    if (BATCHED) {
        left += batch[BLOCK_Y].orbitals[0];
        right += batch[BLOCK_Y].orbitals[1];
        units += BLOCK_Y * args.solves * args.grid.solve_size;
    }
    const unsigned block = BLOCK_X / args.subtile_count;
    const struct subtile *subtile = &args.subtile[BLOCK_X - block * args.subtile_count];
    const struct tile_line own = tile_line_of(0, block, subtile->pair_count, args.grid.rows);
    const struct tile_line out = tile_line_of(1, block, subtile->pair_count, args.grid.rows);
    LOCAL cplx *line = shared + own.start;
    left += FIRST_ORBITAL(0) * args.orbital_stride[0];
    right += FIRST_ORBITAL(1) * args.orbital_stride[1];
    units += subtile->first_solve * args.grid.solve_size;

    EACH_DFT (u, own.t, SPAN) {
        /* A solve that has only one real pair takes it twice, and the second is never used. */
        const int index = own.solve * (2 / DOUBLES);
        const int p = subtile->pair[index];
        const int q = IS_COMPLEX || index + 1 == subtile->pair_count ? p : subtile->pair[index + 1];
        const double p_share = share_of(p, &args, subtile, batch + BLOCK_Y, magnitudes),
                     q_share = share_of(q, &args, subtile, batch + BLOCK_Y, magnitudes);
        const i64 start = (own.row * N + u) * DOUBLES;
        GLOBAL const double *p_left = left + ORBITAL(0, p & 15) * args.orbital_stride[0] + start;
        GLOBAL const double *p_right =
            right + ORBITAL(1, p >> 4 & 15) * args.orbital_stride[1] + start;
        GLOBAL const double *q_left = left + ORBITAL(0, q & 15) * args.orbital_stride[0] + start;
        GLOBAL const double *q_right =
            right + ORBITAL(1, q >> 4 & 15) * args.orbital_stride[1] + start;
        cplx v[FIRST];
        UNROLL
        for (int a = 0; a < FIRST; a++) {
            const int x = a * SPAN * DOUBLES;
            v[a] = make_cplx(0, 0);
            if (!IS_INSIDE(a * SPAN, u, SPAN))
                continue;
            wide density = density_at(p_left + x, p_right + x);
            if (COMPONENTS > 1) {
                const wide second = density_at(p_left + args.orbital_stride[0] / 2 + x,
                                               p_right + args.orbital_stride[1] / 2 + x);
                density = make_wide(density.x + second.x, density.y + second.y);
            }
            if (!IS_COMPLEX)
                density.y = density_at(q_left + x, q_right + x).x;
            v[a] = make_cplx(p_share * density.x, q_share * density.y);
        }
        first_forward(v, u, line, twiddles);
    }
    middle_forward(own.t, line, twiddles);
    store_spectrum(out.t, shared + out.start,
                   units + out.solve * args.grid.solve_size + out.row * COLUMNS,
                   args.grid.unit_size, twiddles);
}

/* Applies all the subtile's potentials at one point, and returns the energy there. */
DEVICE_FN double apply_potentials(LOCAL const real *potentials, i64 at, GLOBAL const double *left,
                                  GLOBAL const double *right, GLOBAL double *left_gradients,
                                  GLOBAL double *right_gradients, const struct tile_args *args,
                                  const struct subtile *subtile,
                                  GLOBAL const struct batched_tile *own,
                                  GLOBAL const double *magnitudes)
{
    wide phi_right[RIGHT], to_right[RIGHT], phi_left[LEFT];
    UNROLL
    for (int j = 0; j < RIGHT; j++) {
        to_right[j] = make_wide(0, 0);
        phi_right[j] = subtile->used[1] >> j & 1
                           ? load_value(right + ORBITAL(1, j) * args->orbital_stride[1] + at)
                           : to_right[j];
    }
    UNROLL
    for (int i = 0; i < LEFT; i++)
        phi_left[i] = subtile->used[0] >> i & 1
                          ? load_value(left + ORBITAL(0, i) * args->orbital_stride[0] + at)
                          : make_wide(0, 0);
    UNROLL
    for (int j = 0; j < RIGHT; j++)
        phi_right[j] =
            make_wide(WEIGHT(0, 1, j) * phi_right[j].x, WEIGHT(0, 1, j) * phi_right[j].y);

    double energy = 0;
    UNROLL
    for (int i = 0; i < LEFT; i++) {
        const double f = WEIGHT(0, 0, i);
        const wide phi = make_wide(f * phi_left[i].x, f * phi_left[i].y);
        wide to_left = make_wide(0, 0);
        UNROLL
        for (int j = 0; j < RIGHT; j++) {
            const int place = subtile->potential[i][j];
            if (place < 0)
                continue;
            const wide v = make_wide(potentials[place], IS_COMPLEX ? potentials[place + 1] : 0);
            to_left = add_product(to_left, v, phi_right[j]);
            to_right[j] = add_product(to_right[j], make_wide(v.x, -v.y), phi);
        }
        energy += IS_COMPLEX ? phi.x * to_left.x + phi.y * to_left.y : phi.x * to_left.x;
        if (subtile->written[0] >> i & 1)
            add_value(left_gradients + ORBITAL(0, i) * args->gradient_stride[0] + at,
                      WEIGHT(1, 0, i), to_left);
    }
    UNROLL
    for (int j = 0; j < RIGHT; j++)
        if (subtile->written[1] >> j & 1)
            add_value(right_gradients + ORBITAL(1, j) * args->gradient_stride[1] + at,
                      WEIGHT(1, 1, j), to_right[j]);
    return energy;
}

/* Returns the thread's share of the energy. */
DEVICE_FN double invert_subtile(LOCAL cplx *shared, GLOBAL const double *left,
                                GLOBAL const double *right, GLOBAL double *left_gradients,
                                GLOBAL double *right_gradients, GLOBAL const cplx *units,
                                GLOBAL const cplx *twiddles, const struct tile_args *args,
                                const struct subtile *subtile,
                                GLOBAL const struct batched_tile *tile,
                                GLOBAL const double *magnitudes)
{
    const struct tile_line own = tile_line_of(0, BLOCK_X, subtile->pair_count, args->grid.rows);
    const struct tile_line in = tile_line_of(1, BLOCK_X, subtile->pair_count, args->grid.rows);
    LOCAL cplx *line = shared + own.start;
    const i64 start = (i64)BLOCK_X * ROWS * N, points = args->grid.rows * N;
    left += FIRST_ORBITAL(0) * args->orbital_stride[0];
    right += FIRST_ORBITAL(1) * args->orbital_stride[1];
    left_gradients += FIRST_ORBITAL(0) * args->gradient_stride[0];
    right_gradients += FIRST_ORBITAL(1) * args->gradient_stride[1];
    units += subtile->first_solve * args->grid.solve_size;

    prefetch_orbitals(left, right, args, subtile); /* they travel while the rows are transformed */
    load_spectrum(in.t, shared + in.start,
                  units + in.solve * args->grid.solve_size + in.row * COLUMNS, args->grid.unit_size,
                  twiddles);
    middle_inverse(own.t, line, twiddles);
    EACH_DFT (u, own.t, SPAN) {
        cplx v[FIRST];
        first_inverse(v, u, line, twiddles);
        UNROLL
        for (int a = 0; a < FIRST; a++)
            if (IS_INSIDE(a * SPAN, u, SPAN))
                line[a * PITCH + u] = v[a];
    }
    BARRIER();

    double energy = 0;
    for (unsigned p = THREAD; p < ROWS * N && start + p < points; p += THREADS)
        for (int c = 0; c < COMPONENTS; c++)
            energy += apply_potentials(
                (LOCAL const real *)(shared + p / N * LINE_SIZE + place_of_point(p % N)),
                (start + p) * DOUBLES, left + c * args->orbital_stride[0] / 2,
                right + c * args->orbital_stride[1] / 2,
                left_gradients + c * args->gradient_stride[0] / 2,
                right_gradients + c * args->gradient_stride[1] / 2, args, subtile, tile,
                magnitudes);
    return energy;
}

KERNEL x_inverse(ARRAY(const double, left), ARRAY(const double, right),
                 ARRAY(double, left_gradients), ARRAY(double, right_gradients),
                 ARRAY(const cplx, units), ARRAY(const cplx, twiddles), ARRAY(double, sums),
                 ARRAY(const struct batched_tile, batch), ARRAY(const double, magnitudes),
                 struct tile_args args)
{
    SHARED(cplx, shared, LOCAL_SIZE);
    BIND(left), BIND(right), BIND(left_gradients), BIND(right_gradients);
    BIND(units), BIND(twiddles), BIND(sums), BIND(batch), BIND(magnitudes);
    if (BATCHED) {
        batch += BLOCK_Y;
        left += batch->orbitals[0];
        right += batch->orbitals[1];
        left_gradients += batch->gradients[0];
        right_gradients += batch->gradients[1];
        units += BLOCK_Y * args.solves * args.grid.solve_size;
        sums += (i64)BLOCK_Y * BLOCKS_X * SUM_SHARES;
    }
    double energy = 0;
    for (int p = 0; p < args.subtile_count; p++) {
        BARRIER();
        energy += invert_subtile(shared, left, right, left_gradients, right_gradients, units,
                                 twiddles, &args, &args.subtile[p], batch, magnitudes);
    }
    energy = share_of_sum(SINGLE ? energy * args.grid.green_magnitude : energy, sum_scratch(shared),
                          SUM_SHARES);
    GLOBAL double *sum = sums + (i64)BLOCK_X * SUM_SHARES + THREAD;
    if (THREAD < SUM_SHARES && args.is_first)
        *sum = energy;
    else if (THREAD < SUM_SHARES)
        ADD_TO(sum, energy);
}
