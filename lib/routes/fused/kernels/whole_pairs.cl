/* A sweep, with the whole of a pair inside one block. A team of threads keeps the gradient of one
 * orbital of the target strip in registers, a z line for each thread. The pair's transforms meet
 * in local memory, so only the orbitals and the Green's function are read from outside, which the
 * TEAMS of a block share. A block leaves its sum in `partials`, to be added up in a fixed
 * order.
 *
 * In single precision the orbitals are read from narrowed copies, and a sum moves on to `partials`
 * after MOST_TERMS visits, before its rounding matters. `magnitudes` has those of the orbitals, and
 * then their squares times the occupations.
 *
 * No one layout of a box keeps the banks apart for all three axes, so the y passes change it: from
 * [z][y][x] with planes PLANE apart to [y][z][x] with sheets SHEET apart, and back. The
 * second starts at SHEETS, which is 0 if the two must share their room.
 *
 * Expects: NX, NY, NZ and their DFTs; the Green's function's strides; those three and BOX; TEAM,
 * TEAMS, COMPONENTS; and HOLDS_GREEN and HOLDS, if the registers have room for the Green's function
 * and for the team's own orbital. */

#define POINTS (NX * NY * NZ)
#define GROUPS (SWEEP_STRIP / TEAMS)
#define MOST_TERMS 16
#define SHARES 16 /* of a block's largest value */
#define EACH(i, count) \
    UNROLL \
    for (int i = 0; i < (count); i++)

DEVICE_FN GLOBAL const wide *orbital_of(GLOBAL const double *base,
                                        GLOBAL const struct sweep_strip *strip, int k,
                                        const struct sweep_args *args)
{
    return (GLOBAL const wide *)(base + (strip->orbitals - args->base) / 8 + k * strip->stride[0]);
}

KERNEL narrow_strips(ARRAY(const double, base), ARRAY(const struct sweep_strip, strips),
                     ARRAY(double, magnitudes), ARRAY(cplx, narrowed), struct sweep_args args)
{
    SHARED(cplx, shared, LOCAL_SIZE);
    BIND(base), BIND(strips), BIND(magnitudes), BIND(narrowed);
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
    for (int i = THREAD % SHARES; i < THREADS; i += SHARES)
        own = fmax(own, largest[i]);
    BARRIER();
    largest[THREAD] = own;
    BARRIER();
    for (int i = 0; i < SHARES && i < THREADS; i++)
        own = fmax(own, largest[i]);
    own = magnitude_of(own);
    if (THREAD == 0) {
        magnitudes[BLOCK_X] = own;
        magnitudes[BLOCKS_X + BLOCK_X] = k < strip->count ? strip->occupation[k] * own * own : 0;
    }
    for (int p = THREAD; k < strip->count && p < COMPONENTS * POINTS; p += THREADS) {
        const wide value =
            orbital_of(base, strip, k, &args)[p / POINTS * strip->stride[0] / 4 + p % POINTS];
        narrowed[(i64)BLOCK_X * (COMPONENTS * POINTS) + p] =
            make_cplx(value.x * one_over(own), value.y * one_over(own));
    }
}

#if SINGLE
#define VALUES_OF(strip, k) (narrowed + ((i64)(strip)*SWEEP_STRIP + (k)) * (COMPONENTS * POINTS))
#define TO_SECOND(strip) POINTS
#define OWN_MAGNITUDE magnitudes[run.target * SWEEP_STRIP + k]
#define SCALE (OWN_MAGNITUDE * args.green_magnitude)
#else
#define VALUES_OF(strip, k) orbital_of(base, strips + (strip), k, &args)
#define TO_SECOND(strip) (strips[strip].stride[0] / 4)
#define OWN_MAGNITUDE 1
#define SCALE 1
#endif

DEVICE_FN void put_sums(cplx sum[COMPONENTS][NZ], double scale, int adds, GLOBAL wide *to)
{
    EACH (c, COMPONENTS) {
        EACH (z, NZ) {
            const wide old = adds ? to[c * POINTS + z * NX * NY] : make_wide(0, 0);
            to[c * POINTS + z * NX * NY] =
                make_wide(old.x + scale * sum[c][z].x, old.y + scale * sum[c][z].y);
            sum[c][z] = make_cplx(0, 0);
        }
    }
}

DEVICE_FN void pass_along_y(int is_inverse, int t, LOCAL cplx *box)
{
    LOCAL cplx *by_planes = box + t % NX + t / NX * PLANE, *by_sheets = box + SHEETS + t;
    cplx v[NY];
    BARRIER();
    if (t < NX * NZ) {
        EACH (y, NY)
            v[y] = is_inverse ? by_sheets[y * SHEET] : by_planes[y * NX];
        if (is_inverse)
            y_inverse(v);
        else
            y_forward(v);
    }
#if SHEETS == 0
    BARRIER();
#endif
    if (t < NX * NZ) {
        EACH (y, NY)
            *(is_inverse ? by_planes + y * NX : by_sheets + y * SHEET) = v[y];
    }
    BARRIER();
}

/* A thread's x line of the Green's function. Where the target is the right strip, its density is
 * the conjugate of the left one's, and meets the function at -G. A line that is not held is read
 * from kx = 0 up all the same, and meets the conjugate of the density's. */
struct green_row {
    GLOBAL const double *start;
    real sign, held[NX];
};

DEVICE_FN void find_green(int t, int is_mirrored, GLOBAL const double *green,
                          const struct sweep_args *args, struct green_row *row)
{
    const int y = t % NY, z = t < NY * NZ ? t / NY : 0;
    row->start = green + (is_mirrored && y > 0 ? NY - y : y) * GREEN_Y +
                 (is_mirrored && z > 0 ? NZ - z : z) * GREEN_Z;
    row->sign = is_mirrored && !HOLDS_GREEN ? -1 : 1;
    EACH (x, NX)
        row->held[x] =
            HOLDS_GREEN
                ? GREEN_FACTOR(row->start + (is_mirrored ? (NX - x) % NX : x) * GREEN_X, args)
                : 0;
}

/* Multiplies by `share` too, and returns the line's part of the energy. */
DEVICE_FN real pass_along_x(int t, LOCAL cplx *box, const struct green_row *green, real share,
                            const struct sweep_args *args)
{
    LOCAL cplx *line = box + SHEETS + t % NY * SHEET + t / NY * NX;
    real energy = 0;
    cplx v[NX];
    if (t >= NY * NZ)
        return 0;
    EACH (x, NX)
        v[x] = make_cplx(line[x].x, green->sign * line[x].y);
    x_forward(v);
    EACH (x, NX) {
        const real factor =
            share * (HOLDS_GREEN ? green->held[x] : GREEN_FACTOR(green->start + x * GREEN_X, args));
        const cplx product = make_cplx(factor * v[x].x, factor * v[x].y);
        energy += product.x * v[x].x;
        energy += product.y * v[x].y;
        v[x] = product;
    }
    x_inverse(v);
    EACH (x, NX)
        line[x] = make_cplx(v[x].x, green->sign * v[x].y);
    return energy;
}

KERNEL sweep(ARRAY(const double, base), ARRAY(const struct sweep_strip, strips),
             ARRAY(const struct sweep_visit, visits), ARRAY(const struct sweep_run, runs),
             ARRAY(const double, green), ARRAY(const double, magnitudes),
             ARRAY(const cplx, narrowed), ARRAY(wide, partials), ARRAY(double, energies),
             struct sweep_args args)
{
    SHARED(cplx, shared, LOCAL_SIZE);
    BIND(base), BIND(strips), BIND(visits), BIND(runs), BIND(green), BIND(magnitudes),
        BIND(narrowed), BIND(partials), BIND(energies);
    const struct sweep_run run = runs[BLOCK_X / GROUPS];
    GLOBAL const struct sweep_strip *target = strips + run.target;
    const int first = BLOCK_X % GROUPS * TEAMS, k = first + THREAD / TEAM,
              is_busy = k < target->count, t = is_busy ? THREAD % TEAM : TEAM,
              has_line = t < NX * NY;
    LOCAL cplx *box = shared + THREAD / TEAM * BOX, *z_line = box + t;
    partials += ((i64)(BLOCK_X / GROUPS) * SWEEP_STRIP + k) * (COMPONENTS * POINTS) + t;
    GLOBAL const cplx *own = VALUES_OF(run.target, has_line ? k : 0) + (has_line ? t : 0);
    const i64 own_second = TO_SECOND(run.target);
    cplx held[COMPONENTS][NZ], sum[COMPONENTS][NZ];
    EACH (c, COMPONENTS) {
        EACH (z, NZ) {
            held[c][z] = HOLDS ? own[c * own_second + z * NX * NY] : make_cplx(0, 0);
            sum[c][z] = make_cplx(0, 0);
        }
    }
    double energy = 0, unit = 1; /* the second of the sums */
    int terms = 0, has_put = 0;
    const int end = first < target->count ? run.end_visit : run.first_visit;
    for (int index = run.first_visit; index < end; index++) {
        const struct sweep_visit visit = visits[index];
        GLOBAL const struct sweep_strip *source = strips + visit.source;
        GLOBAL const double *weights =
            SINGLE ? magnitudes + (args.strip_count + visit.source) * SWEEP_STRIP
                   : source->occupation;
        struct green_row row;
        find_green(t, visit.energy < 0, green + visit.green_offset, &args, &row);
        double weight = 0;
        EACH (j, SINGLE * SWEEP_STRIP)
            weight += fabs(visit.factor * weights[j]);
        if (SINGLE && (terms == MOST_TERMS || (terms > 0 && weight > 1e12 * unit))) {
            if (has_line)
                put_sums(sum, SCALE * unit, has_put, partials);
            terms = 0;
            has_put = 1;
        }
        unit = SINGLE && terms == 0 ? magnitude_of(weight) : unit;
        terms += weight != 0;
        const i64 second = TO_SECOND(visit.source);
        real of_visit = 0;
        GLOBAL const cplx *other = VALUES_OF(visit.source, 0) + (has_line ? t : 0);
        const i64 to_next = SINGLE ? COMPONENTS * POINTS : source->stride[0] / 2;
        for (int j = 0, count = source->count; j < count; j++, other += to_next) {
            cplx v[NZ];
            if (has_line) {
                EACH (z, NZ) {
                    EACH (c, COMPONENTS) {
                        const cplx a = HOLDS ? held[c][z]
                                             : LOAD_SHARED(own + c * own_second + z * NX * NY),
                                   b = LOAD_SHARED(other + c * second + z * NX * NY);
                        const cplx term = make_cplx(PAIR_DENSITY_RE(1, a.x, a.y, b.x, b.y),
                                                    PAIR_DENSITY_IM(a.x, a.y, b.x, b.y));
                        v[z] = c == 0 ? term : make_cplx(v[z].x + term.x, v[z].y + term.y);
                    }
                }
                z_forward(v);
                EACH (z, NZ)
                    z_line[z * PLANE] = v[z];
            }
            pass_along_y(0, t, box);
            const real share = visits[index].factor * (SINGLE ? one_over(unit) : 1) * weights[j];
            of_visit += pass_along_x(t, box, &row, share, &args);
            pass_along_y(1, t, box);
            if (has_line) {
                EACH (z, NZ)
                    v[z] = z_line[z * PLANE];
                z_inverse(v);
                EACH (z, NZ) {
                    EACH (c, COMPONENTS) {
                        const cplx b = LOAD_SHARED(other + c * second + z * NX * NY);
                        sum[c][z].x = sum[c][z].x + v[z].x * b.x - v[z].y * b.y;
                        sum[c][z].y = sum[c][z].y + v[z].x * b.y + v[z].y * b.x;
                    }
                }
            }
        }
        energy += fmax(visits[index].energy, 0.0) * unit * of_visit;
    }
    if (has_line)
        put_sums(sum, SCALE * unit, has_put, partials);
    energy =
        closing_sum(is_busy ? energy * SCALE * OWN_MAGNITUDE * target->occupation[k] : 0, shared);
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
