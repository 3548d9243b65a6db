/* Pass 5 of a tile. A block takes its rows of one subtile after another, and one thread makes all
 * the updates of an element, in a fixed order. Between subtiles it holds the sums for HELD_LEFT and
 * HELD_RIGHT orbitals in local memory: those of all running blocks would not stay in L2. */

/* Sends for a block's rows of a subtile's orbitals, which travel while the rows are transformed. A
 * thread asks for 32 bytes of each. */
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

/* What each of the tile's orbitals is multiplied by where it meets a potential. In single precision
 * that and its magnitude undo what the densities were divided by, and a sum that is held is in
 * units of its heaviest term. Those two are kept as exponents, since local memory is taken from L1.
 */
struct weights {
    double of[2][TILE_SIDE];
#if SINGLE
    short magnitudes[2][TILE_SIDE], units[2][TILE_SIDE];
#endif
};

DEVICE_FN LOCAL struct weights *weights_in(LOCAL cplx *shared)
{
    return (LOCAL struct weights *)after_lines(shared);
}

DEVICE_FN short exponent_of(double magnitude)
{
    union double_bits number;
    number.value = magnitude;
    return (short)(number.bits >> 52);
}

DEVICE_FN double with_exponent(short exponent)
{
    union double_bits number;
    number.bits = (i64)exponent << 52;
    return number.value;
}

#if SINGLE
#define POWER_IN(table, side, k) with_exponent(weights->table[side][subtile->first[side] + (k)])
#else
#define POWER_IN(table, side, k) 1
#endif

DEVICE_FN double heaviest_partner(int side, int k, const struct tile_args *args,
                                  GLOBAL const struct batched_tile *own,
                                  GLOBAL const double *magnitudes)
{
    double heaviest = 0;
    UNROLL
    for (int j = 0; j < (HELD_RIGHT > 0 ? TILE_SIDE : 0); j++) {
        const double magnitude = orbital_magnitude(1 - side, j, args, own, magnitudes),
                     weight = fabs(occupation_of(1 - side, j, args, own)) * magnitude * magnitude;
        heaviest = args->partners[side][k] >> j & 1 ? fmax(heaviest, weight) : heaviest;
    }
    return heaviest;
}

/* The last threads are the least busy. */
DEVICE_FN void set_weights(const struct tile_args *args, GLOBAL const struct batched_tile *own,
                           GLOBAL const double *magnitudes, LOCAL struct weights *weights)
{
    for (unsigned i = THREADS - 1 - THREAD; i < 2 * TILE_SIDE; i += THREADS) {
        const int side = i / TILE_SIDE, k = i % TILE_SIDE;
        const double magnitude = orbital_magnitude(side, k, args, own, magnitudes);
        weights->of[side][k] = magnitude * occupation_of(side, k, args, own);
#if SINGLE
        weights->magnitudes[side][k] = exponent_of(magnitude);
        weights->units[side][k] =
            exponent_of(magnitude_of(heaviest_partner(side, k, args, own, magnitudes)));
#endif
    }
}

/* A thread has one double of a complex value, so that its neighbours' updates fill whole sectors.
 * This is that part of an orbital, and of i times the orbital. */
DEVICE_FN wide load_part(GLOBAL const double *orbital, i64 at)
{
    const double other = IS_COMPLEX ? LOAD_SHARED(orbital + (at ^ 1)) : 0;
    return make_wide(LOAD_SHARED(orbital + at), at & 1 ? other : -other);
}

DEVICE_FN wide weighted(double weight, wide value)
{
    return make_wide(weight * value.x, weight * value.y);
}

DEVICE_FN void add_to_gradient(int is_whole, int side, int k, double sum, GLOBAL double *gradients,
                               const struct tile_args *args, const struct subtile *subtile,
                               LOCAL const struct weights *weights, LOCAL real *held)
{
    const int slots = side == 0 ? HELD_LEFT : HELD_RIGHT;
    held += (side * HELD_LEFT + (slots > 0 ? subtile->first[side] % slots : 0) + k) *
            (ROWS * N * DOUBLES * COMPONENTS);
    if (slots > 0 && subtile->resumed[side] >> k & 1)
        sum += POWER_IN(units, side, k) * *held;
    if (subtile->written[side] >> k & 1)
        ADD_TO(gradients + ORBITAL(side, k) * args->gradient_stride[side],
               POWER_IN(magnitudes, side, k) * args->factor * sum);
    else if (slots > 0 && IS_USED(side, k))
        *held = one_over(POWER_IN(units, side, k)) * sum;
}

/* Applies all the subtile's potentials at one double, and returns the energy there. */
DEVICE_FN double apply_potentials(int is_whole, LOCAL const real *potentials, i64 at,
                                  GLOBAL const double *left, GLOBAL const double *right,
                                  GLOBAL double *left_gradients, GLOBAL double *right_gradients,
                                  const struct tile_args *args, const struct subtile *subtile,
                                  LOCAL const struct weights *weights, LOCAL real *held)
{
    wide phi_left[LEFT], phi_right[RIGHT];
    double to_right[RIGHT], energy = 0;
    EACH_ORBITAL (1, j)
        phi_right[j] = IS_USED(1, j)
                           ? load_part(right + ORBITAL(1, j) * args->orbital_stride[1], at)
                           : make_wide(0, 0);
    EACH_ORBITAL (0, i)
        phi_left[i] = IS_USED(0, i) ? load_part(left + ORBITAL(0, i) * args->orbital_stride[0], at)
                                    : make_wide(0, 0);
    EACH_ORBITAL (1, j) {
        to_right[j] = 0;
        phi_right[j] = weighted(weights->of[1][subtile->first[1] + j], phi_right[j]);
    }
    EACH_ORBITAL (0, i) {
        const wide phi = weighted(weights->of[0][subtile->first[0] + i], phi_left[i]);
        double to_left = 0;
        EACH_ORBITAL (1, j) {
            const int place = place_of_pair(is_whole, subtile, i, j);
            if (place < 0)
                continue;
            to_left += potentials[place] * phi_right[j].x;
            to_right[j] += potentials[place] * phi.x;
            if (IS_COMPLEX) {
                to_left += potentials[place + 1] * phi_right[j].y;
                to_right[j] -= potentials[place + 1] * phi.y;
            }
        }
        energy += phi.x * to_left;
        add_to_gradient(is_whole, 0, i, to_left, left_gradients + at, args, subtile, weights, held);
    }
    EACH_ORBITAL (1, j)
        add_to_gradient(is_whole, 1, j, to_right[j], right_gradients + at, args, subtile, weights,
                        held);
    return energy;
}

DEVICE_FN double apply_to_block(int is_whole, LOCAL cplx *shared, GLOBAL const double *left,
                                GLOBAL const double *right, GLOBAL double *left_gradients,
                                GLOBAL double *right_gradients, const struct tile_args *args,
                                const struct subtile *subtile)
{
    const i64 start = (i64)BLOCK_X * (ROWS * N * DOUBLES);
    LOCAL struct weights *weights = weights_in(shared);
    double energy = 0;
    for (unsigned d = THREAD; d < points_of(BLOCK_X, args) * DOUBLES; d += THREADS)
        for (int c = 0; c < COMPONENTS; c++)
            energy += apply_potentials(
                is_whole, point_at(shared, d / DOUBLES), start + d,
                left + c * args->orbital_stride[0] / 2, right + c * args->orbital_stride[1] / 2,
                left_gradients + c * args->gradient_stride[0] / 2,
                right_gradients + c * args->gradient_stride[1] / 2, args, subtile, weights,
                (LOCAL real *)(weights + 1) + c * ROWS * N * DOUBLES + d);
    return energy;
}

/* Returns the thread's share of the energy. */
DEVICE_FN double invert_subtile(LOCAL cplx *shared, GLOBAL const double *left,
                                GLOBAL const double *right, GLOBAL double *left_gradients,
                                GLOBAL double *right_gradients, GLOBAL const cplx *units,
                                GLOBAL const cplx *twiddles, const struct tile_args *args,
                                const struct subtile *subtile)
{
    const struct tile_line own = tile_line_of(BLOCK_X, args, subtile);
    LOCAL cplx *line = shared + own.start;
    left += FIRST_ORBITAL(0) * args->orbital_stride[0];
    right += FIRST_ORBITAL(1) * args->orbital_stride[1];
    left_gradients += FIRST_ORBITAL(0) * args->gradient_stride[0];
    right_gradients += FIRST_ORBITAL(1) * args->gradient_stride[1];

    if (COLUMNS > 1) /* beside planes the blocks have many rows, and would crowd L2 */
        prefetch_orbitals(left, right, args, subtile);
    load_spectrum(own.t, line, units + own.in_units, args->grid.unit_size, twiddles);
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
    return subtile->is_whole ? apply_to_block(1, shared, left, right, left_gradients,
                                              right_gradients, args, subtile)
                             : apply_to_block(0, shared, left, right, left_gradients,
                                              right_gradients, args, subtile);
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
        if (p == 0)
            set_weights(&args, batch, magnitudes, weights_in(shared));
        energy += invert_subtile(shared, left, right, left_gradients, right_gradients, units,
                                 twiddles, &args, &args.subtile[p]);
    }
    BARRIER();
    energy = share_of_sum(SINGLE ? energy * args.grid.green_magnitude : energy,
                          (LOCAL double *)shared, SUM_SHARES);
    GLOBAL double *sum = sums + (i64)BLOCK_X * SUM_SHARES + THREAD;
    if (THREAD < SUM_SHARES && args.is_first)
        *sum = energy;
    else if (THREAD < SUM_SHARES)
        ADD_TO(sum, energy);
}
