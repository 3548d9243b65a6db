/* Passes 2 to 4 in one kernel, for grids whose (y, z) plane fits in local memory. A unit is then
 * the plane of one kx, and a block reads it once and writes it once.
 *
 * Expects: NY, NZ; each axis's FIRST and LAST radix, and their DFTs, as in transform.cl; CHUNK and
 * LOCAL_SIZE; DIFFERENTIATE, SUMS_ENERGY and SUMS, as in z_pass.cl.
 *
 * Each stage works in place, so place f * LAST + b ends up with frequency b * FIRST + f. The z
 * stages take CHUNK places of y at a time, and keep the part of their lines past NZ after the
 * plane. */

#define LY (Y_FIRST * Y_LAST)
#define LZ (Z_FIRST * Z_LAST)
#define PITCH (LY | 1)
#define Y_STEP (SWAPPED ? NZ : 1) /* in a unit */
#define Z_STEP (SWAPPED ? 1 : NY)

#define EACH(i, count) for (int i = THREAD; i < (count); i += THREADS)

DEVICE_FN int is_within(int base, int offset, int span, int n)
{
    return base + span <= n || (base < n && base + offset < n);
}

DEVICE_FN LOCAL cplx *z_place(LOCAL cplx *plane, int z, int is_in_plane, int y, int in_chunk)
{
    return plane + (is_in_plane ? z * PITCH + y : NZ * PITCH + (z - NZ) * CHUNK + in_chunk);
}

DEVICE_FN void y_first_stage(int is_inverse, GLOBAL cplx *unit, LOCAL cplx *plane,
                             GLOBAL const cplx *twiddles)
{
    EACH (i, NZ * Y_LAST) {
        const int z = SWAPPED ? i % NZ : i / Y_LAST;
        const int u = SWAPPED ? i / NZ : THREADS % Y_LAST == 0 ? THREAD % Y_LAST : i % Y_LAST;
        GLOBAL cplx *row = unit + z * Z_STEP + u * Y_STEP;
        LOCAL cplx *line = plane + z * PITCH + u;
        cplx v[Y_FIRST];
        UNROLL
        for (int a = 0; a < Y_FIRST; a++) {
            if (!is_inverse)
                v[a] = is_within(a * Y_LAST, u, Y_LAST, NY) ? LOAD_ONCE(row + a * Y_LAST * Y_STEP)
                                                            : make_cplx(0, 0);
            else
                v[a] = a == 0 ? line[0]
                              : times_conjugate(line[a * Y_LAST],
                                                LOAD_SHARED(twiddles + a * Y_LAST + u));
        }
        if (is_inverse)
            y_first_inverse(v);
        else
            y_first_forward(v);
        UNROLL
        for (int a = 0; a < Y_FIRST; a++) {
            if (!is_inverse)
                line[a * Y_LAST] =
                    a == 0 ? v[0] : times(v[a], LOAD_SHARED(twiddles + a * Y_LAST + u));
            else if (is_within(a * Y_LAST, u, Y_LAST, NY))
                STORE_SLAB(row + a * Y_LAST * Y_STEP, v[a]);
        }
    }
}

DEVICE_FN void y_last_stage(int is_inverse, LOCAL cplx *plane)
{
    EACH (i, NZ * Y_FIRST) {
        LOCAL cplx *band = plane + i % NZ * PITCH + i / NZ * Y_LAST;
        cplx v[Y_LAST];
        UNROLL
        for (int b = 0; b < Y_LAST; b++)
            v[b] = band[b];
        if (is_inverse)
            y_last_inverse(v);
        else
            y_last_forward(v);
        UNROLL
        for (int b = 0; b < Y_LAST; b++)
            band[b] = v[b];
    }
}

DEVICE_FN void z_first_stage(int is_inverse, int first_y, LOCAL cplx *plane,
                             GLOBAL const cplx *twiddles)
{
    EACH (i, CHUNK * Z_LAST) {
        const int c = i % CHUNK, u = i / CHUNK, y = first_y + c;
        if (LY % CHUNK != 0 && y >= LY)
            continue;
        cplx v[Z_FIRST];
        UNROLL
        for (int a = 0; a < Z_FIRST; a++) {
            const int is_in_plane = is_within(a * Z_LAST, u, Z_LAST, NZ);
            v[a] = is_inverse || is_in_plane ? *z_place(plane, a * Z_LAST + u, is_in_plane, y, c)
                                             : make_cplx(0, 0);
            if (is_inverse && a > 0)
                v[a] = times_conjugate(v[a], LOAD_SHARED(twiddles + a * Z_LAST + u));
        }
        if (is_inverse)
            z_first_inverse(v);
        else
            z_first_forward(v);
        UNROLL
        for (int a = 0; a < Z_FIRST; a++) {
            const int is_in_plane = is_within(a * Z_LAST, u, Z_LAST, NZ);
            if (!is_inverse && a > 0)
                v[a] = times(v[a], LOAD_SHARED(twiddles + a * Z_LAST + u));
            if (!is_inverse || is_in_plane)
                *z_place(plane, a * Z_LAST + u, is_in_plane, y, c) = v[a];
        }
    }
}

DEVICE_FN double z_last_stages(int kx, int first_y, LOCAL cplx *plane, GLOBAL const double *green,
                               const struct column_args *args, struct energies *energies)
{
    double energy = 0;
    EACH (i, CHUNK * Z_FIRST) {
        const int c = i % CHUNK, f = i / CHUNK, y = first_y + c,
                  ky = y % Y_LAST * Y_FIRST + y / Y_LAST;
        if (LY % CHUNK != 0 && y >= LY)
            continue;
        const struct green_line at = green_line_at(&args->green, kx, ky);
        GLOBAL const double *factors = green + at.start;
        real factor[Z_LAST];
        cplx v[Z_LAST];
        UNROLL
        for (int b = 0; b < Z_LAST; b++)
            factor[b] = GREEN_FACTOR(factors + green_step(at, b * Z_FIRST + f, LZ), args);
        UNROLL
        for (int b = 0; b < Z_LAST; b++)
            v[b] = *z_place(plane, f * Z_LAST + b,
                            NZ == LZ || f * Z_LAST + (NZ % Z_LAST == 0 ? 0 : b) < NZ, y, c);
        z_last_forward(v);
#if SUMS > 0
        UNROLL
        for (int b = 0; b < Z_LAST; b++)
            add_power(v[b], factors + green_step(at, b * Z_FIRST + f, LZ), args, energies);
#else
        UNROLL
        for (int b = 0; b < Z_LAST; b++) {
#if DIFFERENTIATE
            factor[b] *= args->slope[0] * signed_frequency(kx, (int)args->green.length[0]) +
                         args->slope[1] * signed_frequency(ky, LY) +
                         args->slope[2] * signed_frequency(b * Z_FIRST + f, LZ);
            v[b] = make_cplx(v[b].y, -v[b].x);
#endif
            if (SUMS_ENERGY)
                energy += factor[b] * (v[b].x * v[b].x + v[b].y * v[b].y);
            v[b] = make_cplx(factor[b] * v[b].x, factor[b] * v[b].y);
        }
        z_last_inverse(v);
        UNROLL
        for (int b = 0; b < Z_LAST; b++)
            *z_place(plane, f * Z_LAST + b,
                     NZ == LZ || f * Z_LAST + (NZ % Z_LAST == 0 ? 0 : b) < NZ, y, c) = v[b];
#endif
    }
    return energy;
}

DEVICE_FN i64 unit_start(unsigned unit, const struct column_args *args)
{
    return unit % args->solves * args->solve_size + unit / args->solves * args->unit_size;
}

/* Little else runs here to hide a wait for memory, so the next block's plane is sent for: early by
 * a block that is alone, and late where the planes of several would crowd each other out of L2. */
DEVICE_FN void prefetch_next_plane(GLOBAL const cplx *units, const struct column_args *args)
{
    const unsigned next = BLOCK_X + (unsigned)args->wave * MIN_BLOCKS;
    const int at_once = 64 / sizeof(cplx);
    EACH (i, next < BLOCKS_X ? NZ * NY / at_once : 0)
        PREFETCH(units + unit_start(next, args) + at_once * i);
}

KERNEL z_convolve(ARRAY(cplx, units), ARRAY(const cplx, y_twiddles), ARRAY(const cplx, z_twiddles),
                  ARRAY(const double, green), struct column_args args)
{
    SHARED(cplx, plane, LOCAL_SIZE);
    BIND(units), BIND(y_twiddles), BIND(z_twiddles), BIND(green);
    GLOBAL cplx *unit = units + unit_start(BLOCK_X, &args);
    green += TAKES_BATCHES ? green_offset_of(&args, BLOCK_X % args.solves) : 0;

    y_first_stage(0, unit, plane, y_twiddles);
    BARRIER();
    if (MIN_BLOCKS == 1)
        prefetch_next_plane(units, &args);
    y_last_stage(0, plane);
    double energy = 0;
    struct energies energies = {{0}};
    for (int first_y = 0; first_y < LY; first_y += CHUNK) {
        BARRIER();
        z_first_stage(0, first_y, plane, z_twiddles);
        BARRIER();
        energy += z_last_stages((int)args.first_kx + BLOCK_X / args.solves, first_y, plane, green,
                                &args, &energies);
#if SUMS == 0
        BARRIER();
#endif
        if (MIN_BLOCKS > 1 && first_y + CHUNK >= LY)
            prefetch_next_plane(units, &args);
        if (SUMS == 0)
            z_first_stage(1, first_y, plane, z_twiddles);
    }

#if SUMS > 0
    keep_energies(&energies, 1, plane, (GLOBAL double *)units + args.sums + BLOCK_X, &args);
#else
    BARRIER();
    y_last_stage(1, plane);
    BARRIER();
    y_first_stage(1, unit, plane, y_twiddles);
#endif
#if SUMS_ENERGY
    energy = closing_sum(energy * half_spectrum_weight(BLOCK_X, args.green.length[0]), plane);
    if (THREAD == 0)
        ((GLOBAL double *)units)[args.sums + BLOCK_X] = energy;
#endif
}
