/* Pass 1 of a tile. Neighbouring blocks take the same rows of its subtiles, so each orbital comes
 * from memory once for the tile. If WEIGHTED, each orbital is multiplied by its `occupation`. */

#define OWN_SHARE (WEIGHTED ? OWN_AMPLITUDE : 0.5)

KERNEL put_tiles(ARRAY(struct batched_tile, batch), struct put_args args)
{
    BIND(batch);
    for (unsigned t = THREAD; BATCHED && t < PUT_TILES; t += THREADS)
        batch[t] = args.tile[t];
}

/* A subtile's orbitals at one point. For real ones the imaginary parts fold away when compiling. */
struct values {
    wide of[2][SUBTILE_SIDE][COMPONENTS];
};

DEVICE_FN void load_side(int is_whole, int side, GLOBAL const double *point, int is_inside,
                         const struct tile_args *args, const struct subtile *subtile,
                         struct values *values)
{
    EACH_ORBITAL (side, k) {
        UNROLL
        for (int c = 0; c < COMPONENTS; c++) {
            GLOBAL const double *at = point + ORBITAL(side, k) * args->orbital_stride[side] +
                                      c * args->orbital_stride[side] / 2;
            values->of[side][k][c] =
                is_inside && IS_USED(side, k)
                    ? make_wide(LOAD_SHARED(at), IS_COMPLEX ? LOAD_SHARED(at + 1) : 0)
                    : make_wide(0, 0);
        }
    }
}

DEVICE_FN void store_densities(int is_whole, const struct values *values, const double *scales,
                               const struct subtile *subtile, LOCAL real *point)
{
    EACH_ORBITAL (0, i) {
        EACH_ORBITAL (1, j) {
            const int place = place_of_pair(is_whole, subtile, i, j);
            wide sum;
            UNROLL
            for (int c = 0; c < COMPONENTS; c++) {
                const wide l = values->of[0][i][c], r = values->of[1][j][c];
                const wide a = make_wide(scales[i] * l.x, scales[i] * l.y);
                const wide b = make_wide(scales[LEFT + j] * r.x, scales[LEFT + j] * r.y);
                const wide term = make_wide(PAIR_DENSITY_RE(IS_COMPLEX, a.x, a.y, b.x, b.y),
                                            PAIR_DENSITY_IM(a.x, a.y, b.x, b.y));
                sum = c == 0 ? term : make_wide(sum.x + term.x, sum.y + term.y);
            }
            if (place >= 0)
                point[place] = IS_OWN(i, j) ? OWN_SHARE * sum.x : sum.x;
            if (place >= 0 && IS_COMPLEX)
                point[place + 1] = IS_OWN(i, j) ? OWN_SHARE * sum.y : sum.y;
        }
    }
    const int pairs = is_whole ? LEFT * RIGHT : subtile->pair_count;
    if (!IS_COMPLEX && pairs % 2 != 0)
        point[(pairs - 1) * ROWS * LINE_SIZE + 1] = 0;
}

#define AT_ONCE (ROWS * N <= THREADS || IS_COMPLEX ? 1 : 2) /* points whose loads overlap */

/* Neighbouring threads take neighbouring points, so each orbital is loaded once, in whole lines. */
DEVICE_FN void form_densities(int is_whole, unsigned count, GLOBAL const double *left,
                              GLOBAL const double *right, const double *scales,
                              const struct tile_args *args, const struct subtile *subtile,
                              LOCAL cplx *shared)
{
    for (unsigned first = THREAD; first < count; first += AT_ONCE * THREADS) {
        struct values values[AT_ONCE];
        UNROLL
        for (int k = 0; k < AT_ONCE; k++) {
            const unsigned p = first + k * THREADS;
            load_side(is_whole, 0, left + (i64)first * DOUBLES + k * THREADS * DOUBLES, p < count,
                      args, subtile, values + k);
            load_side(is_whole, 1, right + (i64)first * DOUBLES + k * THREADS * DOUBLES, p < count,
                      args, subtile, values + k);
        }
        UNROLL
        for (int k = 0; k < AT_ONCE; k++)
            if (first + k * THREADS < count)
                store_densities(is_whole, values + k, scales, subtile,
                                point_at(shared, first + k * THREADS));
    }
}

KERNEL x_forward(ARRAY(const double, left), ARRAY(const double, right), ARRAY(cplx, units),
                 ARRAY(const cplx, twiddles), ARRAY(const struct batched_tile, batch),
                 ARRAY(const double, magnitudes), struct tile_args args)
{
    SHARED(cplx, shared, LOCAL_SIZE);
    BIND(left), BIND(right), BIND(units), BIND(twiddles), BIND(batch), BIND(magnitudes);
    if (BATCHED) {
        batch += BLOCK_Y;
        left += batch->orbitals[0];
        right += batch->orbitals[1];
        units += BLOCK_Y * args.solves * args.grid.solve_size;
    }
    const unsigned block = BLOCK_X / args.subtile_count, count = points_of(block, &args);
    const struct subtile *subtile = &args.subtile[BLOCK_X - block * args.subtile_count];
    left += FIRST_ORBITAL(0) * args.orbital_stride[0] + (i64)block * (ROWS * N * DOUBLES);
    right += FIRST_ORBITAL(1) * args.orbital_stride[1] + (i64)block * (ROWS * N * DOUBLES);
    double scales[LEFT + RIGHT];
    UNROLL
    for (int k = 0; k < LEFT + RIGHT; k++)
        scales[k] = SINGLE ? one_over(orbital_magnitude(k >= LEFT, k < LEFT ? k : k - LEFT, &args,
                                                        subtile, batch, magnitudes))
                    : WEIGHTED ? occupation_of(k >= LEFT, k < LEFT ? k : k - LEFT, subtile, batch)
                               : 1;
    if (subtile->is_whole)
        form_densities(1, count, left, right, scales, &args, subtile, shared);
    else
        form_densities(0, count, left, right, scales, &args, subtile, shared);
    BARRIER();

    const struct tile_line own = tile_line_of(block, &args, subtile);
    LOCAL cplx *line = shared + own.start;
    EACH_DFT (u, own.t, SPAN) {
        cplx v[FIRST];
        UNROLL
        for (int a = 0; a < FIRST; a++)
            v[a] = IS_INSIDE(a * SPAN, u, SPAN) ? line[a * PITCH + u] : make_cplx(0, 0);
        first_forward(v, u, line, twiddles);
    }
    middle_forward(own.t, line, twiddles);
    store_spectrum(own.t, line, units + own.in_units, args.grid.unit_size, twiddles);
}
