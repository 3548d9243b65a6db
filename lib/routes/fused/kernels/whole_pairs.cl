/* A sweep, with the whole of a pair inside one block. A team of threads keeps one orbital of the
 * target strip and its gradient in registers, a z line for each thread. The pair's transforms meet
 * in local memory, so only the other orbital and the Green's function are read from outside, and
 * the TEAMS of a block share those. A block leaves its sum in `partials`, to be added up in a fixed
 * order.
 *
 * Expects: NX, NY, NZ and their DFTs; the Green's function's strides; TEAM, TEAMS, COMPONENTS. */

#define POINTS (NX * NY * NZ)
#define ROW (NX | 1) /* odd strides keep the banks apart */
#define PLANE ((ROW * NY) | 1)
#define GROUPS (SWEEP_STRIP / TEAMS)
#define EACH(i, count) \
    UNROLL \
    for (int i = 0; i < (count); i++)

DEVICE_FN GLOBAL const wide *orbital_of(GLOBAL const double *base,
                                        GLOBAL const struct sweep_strip *strip, int k,
                                        const struct sweep_args *args)
{
    return (GLOBAL const wide *)(base + (strip->orbitals - args->base) / 8 + k * strip->stride[0]);
}

KERNEL measure_strips(ARRAY(const double, base), ARRAY(const struct sweep_strip, strips),
                      ARRAY(double, magnitudes), struct sweep_args args)
{
    SHARED(cplx, shared, LOCAL_SIZE);
    BIND(base), BIND(strips), BIND(magnitudes);
    LOCAL double *largest = (LOCAL double *)shared;
    GLOBAL const struct sweep_strip *strip = strips + BLOCK_X / SWEEP_STRIP;
    const int k = BLOCK_X % SWEEP_STRIP;
    double own = 0;
    for (int p = THREAD; k < strip->count && p < COMPONENTS * POINTS; p += THREADS) {
        const wide value =
            orbital_of(base, strip, k, &args)[p / POINTS * strip->stride[0] / 4 + p % POINTS];
        own = fmax(own, fmax(fabs(value.x), fabs(value.y)));
    }
    largest[THREAD] = own;
    BARRIER();
    for (int i = 1; THREAD == 0 && i < THREADS; i++)
        own = fmax(own, largest[i]);
    if (THREAD == 0)
        magnitudes[BLOCK_X] = magnitude_of(own);
}

DEVICE_FN void pass_along_y(int is_inverse, int t, LOCAL cplx *box)
{
    LOCAL cplx *line = box + t % NX + t / NX * PLANE;
    cplx v[NY];
    BARRIER();
    if (t < NX * NZ) {
        EACH (y, NY)
            v[y] = line[y * ROW];
        if (is_inverse)
            y_inverse(v);
        else
            y_forward(v);
        EACH (y, NY)
            line[y * ROW] = v[y];
    }
    BARRIER();
}

/* Returns the line's share of the energy. Neighbours take the lines whose factors lie together. */
DEVICE_FN real pass_along_x(int t, LOCAL cplx *box, GLOBAL const double *green,
                            const struct sweep_args *args)
{
    const int y = GREEN_Z < GREEN_Y ? t / NZ : t % NY, z = GREEN_Z < GREEN_Y ? t % NZ : t / NY;
    LOCAL cplx *line = box + y * ROW + z * PLANE;
    real energy = 0;
    cplx v[NX];
    if (t >= NY * NZ)
        return 0;
    EACH (x, NX)
        v[x] = line[x];
    x_forward(v);
    EACH (x, NX) {
        const real factor = GREEN_FACTOR(green + x * GREEN_X + y * GREEN_Y + z * GREEN_Z, args);
        const cplx product = make_cplx(factor * v[x].x, factor * v[x].y);
        energy += product.x * v[x].x + product.y * v[x].y;
        v[x] = product;
    }
    x_inverse(v);
    EACH (x, NX)
        line[x] = v[x];
    return energy;
}

KERNEL sweep(ARRAY(const double, base), ARRAY(const struct sweep_strip, strips),
             ARRAY(const struct sweep_visit, visits), ARRAY(const struct sweep_run, runs),
             ARRAY(const double, green), ARRAY(const double, magnitudes), ARRAY(wide, partials),
             ARRAY(double, energies), struct sweep_args args)
{
    SHARED(cplx, shared, LOCAL_SIZE);
    BIND(base), BIND(strips), BIND(visits), BIND(runs), BIND(green), BIND(magnitudes),
        BIND(partials), BIND(energies);
    const struct sweep_run run = runs[BLOCK_X / GROUPS];
    GLOBAL const struct sweep_strip *target = strips + run.target;
    const int first = BLOCK_X % GROUPS * TEAMS, k = first + THREAD / TEAM,
              is_busy = k < target->count, t = is_busy ? THREAD % TEAM : TEAM,
              has_line = t < NX * NY;
    LOCAL cplx *box = shared + THREAD / TEAM * (NZ * PLANE), *z_line = box + t % NX + t / NX * ROW;
    const double own_magnitude = SINGLE && is_busy ? magnitudes[run.target * SWEEP_STRIP + k] : 1;
    wide own[COMPONENTS][NZ], sum[COMPONENTS][NZ];
    EACH (c, COMPONENTS) {
        EACH (z, NZ) {
            const wide value = has_line
                                   ? orbital_of(base, target, k,
                                                &args)[c * target->stride[0] / 4 + z * NX * NY + t]
                                   : make_wide(0, 0);
            own[c][z] = SINGLE ? make_wide(value.x * one_over(own_magnitude),
                                           value.y * one_over(own_magnitude))
                               : value;
            sum[c][z] = make_wide(0, 0);
        }
    }
    double energy = 0;
    const int end = first < target->count ? run.end_visit : run.first_visit;
    for (int index = run.first_visit; index < end; index++) {
        const struct sweep_visit visit = visits[index];
        GLOBAL const struct sweep_strip *source = strips + visit.source;
        const double sign =
            visit.energy < 0 ? -1 : 1; /* the density is the left times the right's conjugate */
        const i64 second = source->stride[0] / 4;
        for (int j = 0, count = source->count; j < count; j++) {
            GLOBAL const wide *other = orbital_of(base, source, j, &args) + (has_line ? t : 0);
            const double magnitude = SINGLE ? magnitudes[visit.source * SWEEP_STRIP + j] : 1,
                         weight = visit.factor * source->occupation[j] * magnitude;
            cplx v[NZ];
            if (has_line) {
                EACH (z, NZ) {
                    wide density = make_wide(0, 0);
                    EACH (c, COMPONENTS) {
                        const wide a = own[c][z], b = LOAD_SHARED(other + c * second + z * NX * NY);
                        const wide term = make_wide(PAIR_DENSITY_RE(1, a.x, a.y, b.x, b.y),
                                                    PAIR_DENSITY_IM(a.x, a.y, b.x, b.y));
                        density = c == 0 ? term : make_wide(density.x + term.x, density.y + term.y);
                    }
                    v[z] = make_cplx(density.x * (SINGLE ? one_over(magnitude) : 1),
                                     density.y * (SINGLE ? sign * one_over(magnitude) : sign));
                }
                z_forward(v);
                EACH (z, NZ)
                    z_line[z * PLANE] = v[z];
            }
            pass_along_y(0, t, box);
            energy += fmax(visit.energy, 0.0) * weight * magnitude *
                      pass_along_x(t, box, green + visit.green_offset, &args);
            pass_along_y(1, t, box);
            if (has_line) {
                EACH (z, NZ)
                    v[z] = z_line[z * PLANE];
                z_inverse(v);
                EACH (z, NZ) {
                    const double re = weight * v[z].x, im = sign * weight * v[z].y;
                    EACH (c, COMPONENTS) {
                        const wide b = LOAD_SHARED(other + c * second + z * NX * NY);
                        sum[c][z].x += re * b.x - im * b.y;
                        sum[c][z].y += re * b.y + im * b.x;
                    }
                }
            }
        }
    }
    const double scale = SINGLE ? own_magnitude * args.green_magnitude : 1;
    partials += ((i64)(BLOCK_X / GROUPS) * SWEEP_STRIP + k) * (COMPONENTS * POINTS) + t;
    EACH (c, COMPONENTS) {
        EACH (z, NZ)
            if (has_line)
                partials[c * POINTS + z * NX * NY] =
                    make_wide(scale * sum[c][z].x, scale * sum[c][z].y);
    }
    energy =
        closing_sum(is_busy ? energy * scale * own_magnitude * target->occupation[k] : 0, shared);
    if (THREAD == 0)
        energies[BLOCK_X] = energy;
}

/* One side at a time, since both may add to the same gradients. */
KERNEL add_partials(ARRAY(double, base), ARRAY(const struct sweep_strip, strips),
                    ARRAY(const wide, partials), struct sweep_args args)
{
    BIND(base), BIND(strips), BIND(partials);
    GLOBAL const struct sweep_strip *strip = strips + BLOCK_Y;
    const int size = COMPONENTS * POINTS,
              count = strip->side == args.side && strip->gradients != 0 ? strip->count : 0;
    EACH_ELEMENT (i, count * size) {
        wide sum = make_wide(0, 0);
        for (i64 run = strip->first_run; run < strip->end_run; run++) {
            const wide term = partials[run * SWEEP_STRIP * size + i];
            sum = make_wide(sum.x + term.x, sum.y + term.y);
        }
        GLOBAL double *to = base + (strip->gradients - args.base) / 8 +
                            i / POINTS * strip->stride[1] / COMPONENTS + 2 * (i % POINTS);
        to[0] += args.factor * sum.x;
        to[1] += args.factor * sum.y;
    }
}
