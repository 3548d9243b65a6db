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

/* The blocks of some rows start together, and would all wait for memory. So the first subtile that
 * has an orbital sends for its later rows. A thread asks for 64 bytes of each. */
DEVICE_FN void prefetch_later_rows(int side, unsigned block, GLOBAL const double *rows,
                                   const struct tile_args *args, const struct subtile *subtile)
{
    if (args->ahead == 0 || (i64)(block + args->ahead + 1) * ROWS > args->grid.rows)
        return;
    rows += (i64)args->ahead * (ROWS * N * DOUBLES);
    for (unsigned i = THREAD * 8; i < ROWS * N * DOUBLES; i += THREADS * 8)
        EACH_ORBITAL (side, k)
            if (subtile->fetched[side] >> k & 1)
                PREFETCH(rows + ORBITAL(side, k) * args->orbital_stride[side] + i);
}

/* What frequency k is multiplied by, if the later passes leave it out. */
DEVICE_FN real contact_factor(int k, GLOBAL const double *contacts, const struct tile_args *args)
{
    return k >= args->contact[0] && k < args->contact[1] ? GREEN_FACTOR(contacts + k, &args->grid)
                                                         : 1;
}

DEVICE_FN cplx scaled(real factor, cplx value)
{
    return make_cplx(factor * value.x, factor * value.y);
}

DEVICE_FN void store_in_contact(int t, LOCAL const cplx *line, GLOBAL cplx *row,
                                GLOBAL const cplx *twiddles, GLOBAL const double *contacts,
                                const struct tile_args *args)
{
    EACH_DFT (f, t, BANDS) {
        cplx v[BAND_SIZE];
        last_forward(v, f, line, twiddles);
        EACH_FREQUENCY (b, f)
            STORE_ONCE(row + band_offset(f, b, args->grid.unit_size),
                       scaled(contact_factor(b * BANDS + f, contacts, args), v[b]));
    }
}

/* Where a team's last stage has too few frequencies to fill a cache line, the spectra go back to
 * local memory, and leave it in the order of the units. */
DEVICE_FN void store_staged(struct tile_line own, unsigned block, LOCAL cplx *shared,
                            GLOBAL cplx *units, GLOBAL const cplx *twiddles,
                            GLOBAL const double *contacts, const struct tile_args *args,
                            const struct subtile *subtile)
{
    keep_spectrum(own.t, shared + own.start, twiddles);
    units += subtile->first_solve * args->grid.solve_size + (i64)block * (ROWS * COLUMNS);
    const int solves = (subtile->pair_count * DOUBLES + 1) / 2;
    UNROLL
    for (unsigned first = 0; first < (LENGTH + COLUMNS - 1) / COLUMNS * COLUMNS * ROWS;
         first += THREADS) {
        const unsigned i = first + THREAD, unit = i / (ROWS * COLUMNS), row = i / COLUMNS % ROWS,
                       k = unit * COLUMNS + i % COLUMNS;
        if (k >= LENGTH || row * N >= points_of(block, args))
            continue;
        GLOBAL cplx *to = units + unit * args->grid.unit_size + i % (ROWS * COLUMNS);
        LOCAL const cplx *from = shared + row * LINE_SIZE + place_of_band(k % BANDS, k / BANDS);
        const real factor = contact_factor((int)k, contacts, args);
        UNROLL
        for (int solve = 0; solve < LINES / ROWS; solve++, to += args->grid.solve_size)
            if (solve < solves)
                STORE_ONCE(to, scaled(factor, from[solve * ROWS * LINE_SIZE]));
    }
}

KERNEL x_forward(ARRAY(const double, left), ARRAY(const double, right), ARRAY(cplx, units),
                 ARRAY(const cplx, twiddles), ARRAY(const struct batched_tile, batch),
                 ARRAY(const double, magnitudes), ARRAY(const double, contacts),
                 struct tile_args args)
{
    SHARED(cplx, shared, LOCAL_SIZE);
    BIND(left), BIND(right), BIND(units), BIND(twiddles), BIND(batch), BIND(magnitudes);
    BIND(contacts);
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
    prefetch_later_rows(0, block, left, &args, subtile);
    prefetch_later_rows(1, block, right, &args, subtile);
    double scales[LEFT + RIGHT];
    UNROLL
    for (int k = 0; k < LEFT + RIGHT; k++) {
        const int side = k >= LEFT, in_tile = subtile->first[side] + k - side * LEFT;
        scales[k] = SINGLE ? one_over(orbital_magnitude(side, in_tile, &args, batch, magnitudes))
                    : WEIGHTED ? occupation_of(side, in_tile, &args, batch)
                               : 1;
    }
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
#if STAGED
    store_staged(own, block, shared, units, twiddles, contacts, &args, subtile);
#else
    if (args.contact[0] < args.contact[1])
        store_in_contact(own.t, line, units + own.in_units, twiddles, contacts, &args);
    else
        store_spectrum(own.t, line, units + own.in_units, args.grid.unit_size, twiddles);
#endif
}
