/* Pass 3: forward, the product with the Green's function, and inverse. The column's line is ky.
 * With DIFFERENTIATE the product is also by -i (slope . frequency). With SUMS_ENERGY, a block of
 * a real solve gives its share of the sum of rho V, by Parseval's theorem. parseval.cl has SUMS. */

DEVICE_FN void run_z(struct column column, LOCAL cplx *shared, GLOBAL const cplx *twiddles,
                     GLOBAL const double *green, const struct column_args *args)
{
    const int t = TEAM_PLACE(column, args), ky = column.line, is_low = SWAPPED || ky < args->ny;
    const int stride = Z_STEP(is_low ? args->ny : (int)args->green.length[1] - args->ny);
    GLOBAL cplx *values =
        is_low ? column.in_unit + ky * Y_STEP : column.in_overflow + (ky - args->ny) * COLUMNS;
    LOCAL cplx *line = shared + THREAD % COLUMNS;

    EACH_DFT (u, t, SPAN) {
        GLOBAL const cplx *from = values + u * stride;
        cplx v[FIRST];
        UNROLL
        for (int a = 0; a < FIRST; a++)
            v[a] = IS_INSIDE(a * SPAN, u, SPAN) ? LOAD_SLAB(from + a * SPAN * stride)
                                                : make_cplx(0, 0);
        first_forward(v, u, line, twiddles);
    }
    const struct green_line at = green_line_at(&args->green, column.kx, ky);
    green += (TAKES_BATCHES ? green_offset_of(args, column.solve) : 0) + at.start;
    middle_forward(t, line, twiddles);
    double energy = 0;
    struct energies energies = {{0}};
    EACH_DFT (f, t, BANDS) {
        cplx v[BAND_SIZE];
        last_forward(v, f, line, twiddles);
        EACH_FREQUENCY (b, f) {
            const int kz = b * BANDS + f;
            GLOBAL const double *stored = green + green_step(at, kz, LENGTH);
            real factor = GREEN_FACTOR(stored, args);
            add_power(v[b], stored, args, &energies);
#if DIFFERENTIATE
            factor *= args->slope[0] * signed_frequency(column.kx, (int)args->green.length[0]) +
                      args->slope[1] * signed_frequency(ky, (int)args->green.length[1]) +
                      args->slope[2] * signed_frequency(kz, LENGTH);
            v[b] = make_cplx(v[b].y, -v[b].x);
#endif
            if (SUMS_ENERGY)
                energy += factor * (v[b].x * v[b].x + v[b].y * v[b].y);
            v[b] = make_cplx(factor * v[b].x, factor * v[b].y);
        }
        if (SUMS == 0)
            last_inverse(v, f, line, twiddles);
    }
#if SUMS > 0
    keep_energies(&energies, column.kx < NO_COLUMN(args), shared, column.energy, args);
#else
    middle_inverse(t, line, twiddles);
    EACH_DFT (u, t, SPAN) {
        GLOBAL cplx *to = values + u * stride;
        cplx v[FIRST];
        first_inverse(v, u, line, twiddles);
        UNROLL
        for (int a = 0; a < FIRST; a++)
            if (IS_INSIDE(a * SPAN, u, SPAN))
                STORE_SLAB(to + a * SPAN * stride, v[a]);
    }
#endif
#if SUMS_ENERGY
    energy = closing_sum(energy * half_spectrum_weight(column.kx, args->green.length[0]), shared);
    if (THREAD == 0 && t != IDLE)
        *column.energy = energy;
#endif
}

#ifndef PIPELINED
SLAB_KERNEL(z_convolve, run_z(column, shared, twiddles, green, &args))
#endif
