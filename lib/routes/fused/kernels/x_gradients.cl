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

/* What each orbital is multiplied by where it meets a potential, and then in the sum for its
 * gradient. In single precision that undoes what the densities were divided by. */
#define WEIGHT(of_sum, side, k) weights[(2 * (of_sum) + (side)) * SUBTILE_SIDE + (k)]

DEVICE_FN void set_weights(const struct tile_args *args, const struct subtile *subtile,
                           GLOBAL const struct batched_tile *own, GLOBAL const double *magnitudes,
                           LOCAL double *weights)
{
    for (unsigned i = THREAD; i < 2 * SUBTILE_SIDE; i += THREADS) {
        const int side = i / SUBTILE_SIDE, k = i % SUBTILE_SIDE;
        const double magnitude = orbital_magnitude(side, k, args, subtile, own, magnitudes);
        WEIGHT(0, side, k) = magnitude * occupation_of(side, k, subtile, own);
        WEIGHT(1, side, k) = magnitude * args->factor;
    }
}

/* A thread has one double of a complex value, so that its neighbours' updates fill whole sectors.
 * This is that part of an orbital, and of i times the orbital. */
DEVICE_FN wide load_part(GLOBAL const double *orbital, i64 at)
{
    const double other = IS_COMPLEX ? LOAD_SHARED(orbital + (at ^ 1)) : 0;
    return make_wide(LOAD_SHARED(orbital + at), at & 1 ? other : -other);
}

DEVICE_FN void add_to_gradient(int is_whole, int side, int k, double sum, GLOBAL double *gradients,
                               const struct tile_args *args, const struct subtile *subtile,
                               LOCAL const double *weights, LOCAL double *held)
{
    const int slots = side == 0 ? HELD_LEFT : HELD_RIGHT;
    held += (side * HELD_LEFT + (slots > 0 ? subtile->first[side] % slots : 0) + k) *
            (ROWS * N * DOUBLES * COMPONENTS);
    if (slots > 0 && subtile->resumed[side] >> k & 1)
        sum += *held;
    if (subtile->written[side] >> k & 1)
        ADD_TO(gradients + ORBITAL(side, k) * args->gradient_stride[side],
               (SINGLE ? WEIGHT(1, side, k) : args->factor) * sum);
    else if (slots > 0 && IS_USED(side, k))
        *held = sum;
}

/* Applies all the subtile's potentials at one double, and returns the energy there. */
DEVICE_FN double apply_potentials(int is_whole, LOCAL const real *potentials, i64 at,
                                  GLOBAL const double *left, GLOBAL const double *right,
                                  GLOBAL double *left_gradients, GLOBAL double *right_gradients,
                                  const struct tile_args *args, const struct subtile *subtile,
                                  LOCAL const double *weights, LOCAL double *held)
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
        phi_right[j] =
            make_wide(WEIGHT(0, 1, j) * phi_right[j].x, WEIGHT(0, 1, j) * phi_right[j].y);
    }
    EACH_ORBITAL (0, i) {
        const wide phi =
            make_wide(WEIGHT(0, 0, i) * phi_left[i].x, WEIGHT(0, 0, i) * phi_left[i].y);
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
    double energy = 0;
    for (unsigned d = THREAD; d < points_of(BLOCK_X, args) * DOUBLES; d += THREADS)
        for (int c = 0; c < COMPONENTS; c++)
            energy += apply_potentials(
                is_whole, point_at(shared, d / DOUBLES), start + d,
                left + c * args->orbital_stride[0] / 2, right + c * args->orbital_stride[1] / 2,
                left_gradients + c * args->gradient_stride[0] / 2,
                right_gradients + c * args->gradient_stride[1] / 2, args, subtile,
                after_lines(shared),
                after_lines(shared) + 4 * SUBTILE_SIDE + c * ROWS * N * DOUBLES + d);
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
    const struct tile_line own = tile_line_of(BLOCK_X, args, subtile);
    LOCAL cplx *line = shared + own.start;
    left += FIRST_ORBITAL(0) * args->orbital_stride[0];
    right += FIRST_ORBITAL(1) * args->orbital_stride[1];
    left_gradients += FIRST_ORBITAL(0) * args->gradient_stride[0];
    right_gradients += FIRST_ORBITAL(1) * args->gradient_stride[1];

    if (COLUMNS > 1) /* beside planes the blocks have many rows, and would crowd L2 */
        prefetch_orbitals(left, right, args, subtile);
    load_spectrum(own.t, line, units + own.in_units, args->grid.unit_size, twiddles);
    set_weights(args, subtile, tile, magnitudes, after_lines(shared));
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
        energy += invert_subtile(shared, left, right, left_gradients, right_gradients, units,
                                 twiddles, &args, &args.subtile[p], batch, magnitudes);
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
