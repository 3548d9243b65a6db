/* A sweep, with the whole of a pair inside one block. A team of threads sums the gradient of one
 * orbital of the target strip, a z line for each thread. The pair's transforms meet
 * in local memory, so only the orbitals and the Green's function are read from outside, which the
 * TEAMS of a block share. A block leaves its sum in `partials`. What it adds to each orbital of a
 * source goes to `echoes`, with a factor in `scales`. Both are then added up in a fixed order.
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
 * TEAMS, COMPONENTS; and HOLDS_SUMS, HOLDS_GREEN and HOLDS_OWN, if the registers have room for the
 * sums, the Green's function and the team's own orbital. Single precision always holds its sums. */

#define POINTS (NX * NY * NZ)
#define SIZE (COMPONENTS * POINTS)
#define GROUPS (SWEEP_STRIP / TEAMS)
#define MOST_TERMS 16
#define AT_ONCE (SINGLE ? 4 : 2) /* echoes whose loads overlap */
#define SHARES 16                /* of a block's largest value */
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
    for (int p = THREAD; k < strip->count && p < SIZE; p += THREADS) {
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
    for (int p = THREAD; k < strip->count && p < SIZE; p += THREADS) {
        const wide value =
            orbital_of(base, strip, k, &args)[p / POINTS * strip->stride[0] / 4 + p % POINTS];
        narrowed[(i64)BLOCK_X * SIZE + p] =
            make_cplx(value.x * one_over(own), value.y * one_over(own));
    }
}

#if SINGLE
#define VALUES_OF(strip, k) (narrowed + ((i64)(strip)*SWEEP_STRIP + (k)) * SIZE)
#define TO_SECOND(strip) POINTS
#define OWN_MAGNITUDE magnitudes[run.target * SWEEP_STRIP + k]
#define SCALE (OWN_MAGNITUDE * args.green_magnitude)
#else
#define VALUES_OF(strip, k) orbital_of(base, strips + (strip), k, &args)
#define TO_SECOND(strip) (strips[strip].stride[0] / 4)
#define OWN_MAGNITUDE 1
#define SCALE 1
#endif

/* The real parts of a partial sum come before its imaginary ones. */
DEVICE_FN void put_sum(cplx *sum, double scale, int adds, GLOBAL double *to)
{
    if (adds) {
        ADD_TO(to, scale * sum->x);
        ADD_TO(to + SIZE, scale * sum->y);
    } else {
        to[0] = scale * sum->x;
        to[SIZE] = scale * sum->y;
    }
    *sum = make_cplx(0, 0);
}

DEVICE_FN void put_sums(cplx sum[COMPONENTS][NZ], double scale, int adds, GLOBAL double *to)
{
    EACH (c, COMPONENTS) {
        EACH (z, NZ)
            put_sum(&sum[c][z], scale, adds, to + c * POINTS + z * NX * NY);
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

/* Returns the line's part of the energy. */
DEVICE_FN real pass_along_x(int t, LOCAL cplx *box, GLOBAL const double *green,
                            const real *held_green, const struct sweep_args *args)
{
    LOCAL cplx *line = box + SHEETS + t % NY * SHEET + t / NY * NX;
    real energy = 0;
    cplx v[NX];
    if (t >= NY * NZ)
        return 0;
    EACH (x, NX)
        v[x] = line[x];
    x_forward(v);
    EACH (x, NX) {
        const real factor = HOLDS_GREEN ? held_green[x] : GREEN_FACTOR(green + x * GREEN_X, args);
        const cplx product = make_cplx(factor * v[x].x, factor * v[x].y);
        energy += product.x * v[x].x;
        energy += product.y * v[x].y;
        v[x] = product;
    }
    x_inverse(v);
    EACH (x, NX)
        line[x] = v[x];
    return energy;
}

/* Of each orbital of a strip, with what single precision has divided its square by. */
#define WEIGHTS_OF(strip) \
    (SINGLE ? magnitudes + (args.strip_count + (strip)) * SWEEP_STRIP : strips[strip].occupation)

/* Gives each team's share of an echo, and returns what those are relative to. */
DEVICE_FN double share_out(GLOBAL const double *weights, real *shares)
{
    double sum = 0;
    EACH (team, TEAMS)
        sum += fabs(weights[team]);
    const double unit = TEAMS == 1 ? weights[0] : sum == 0 ? 0 : magnitude_of(sum);
    EACH (team, TEAMS)
        shares[team] = unit != 0 ? weights[team] * one_over(unit) : 0;
    return unit;
}

/* Adds up the teams' terms, which are in their z lines. Each team takes some of the planes. */
DEVICE_FN void put_echo(LOCAL const cplx *shared, const real *shares, int teams, GLOBAL cplx *echo)
{
    const int t = THREAD % TEAM;
    EACH (turn, (NZ + TEAMS - 1) / TEAMS) {
        const int z = turn * TEAMS + THREAD / TEAM;
        cplx sum = make_cplx(0, 0);
        if (t >= NX * NY || z >= NZ)
            continue;
        EACH (team, TEAMS) {
            if (team < teams) {
                const cplx term = shared[team * BOX + z * PLANE + t];
                sum = make_cplx(sum.x + shares[team] * term.x, sum.y + shares[team] * term.y);
            }
        }
        STORE_ONCE(echo + z * NX * NY + t, sum);
    }
}

#define OWN_VALUE(c, z) (HOLDS_OWN ? held[c][z] : LOAD_SHARED(own + (c)*own_second + (z)*NX * NY))

KERNEL sweep(ARRAY(const double, base), ARRAY(const struct sweep_strip, strips),
             ARRAY(const struct sweep_visit, visits), ARRAY(const struct sweep_run, runs),
             ARRAY(const double, green), ARRAY(const double, magnitudes),
             ARRAY(const cplx, narrowed), ARRAY(double, partials), ARRAY(double, energies),
             ARRAY(double, scales), ARRAY(cplx, echoes), struct sweep_args args)
{
    SHARED(cplx, shared, LOCAL_SIZE);
    BIND(base), BIND(strips), BIND(visits), BIND(runs), BIND(green), BIND(magnitudes),
        BIND(narrowed), BIND(partials), BIND(energies), BIND(scales), BIND(echoes);
    const struct sweep_run run = runs[BLOCK_X / GROUPS];
    GLOBAL const struct sweep_strip *target = strips + run.target;
    const int first = BLOCK_X % GROUPS * TEAMS, k = first + THREAD / TEAM,
              is_busy = k < target->count, t = is_busy ? THREAD % TEAM : TEAM,
              has_line = t < NX * NY;
    LOCAL cplx *box = shared + THREAD / TEAM * BOX, *z_line = box + t;
    partials += ((i64)(BLOCK_X / GROUPS) * SWEEP_STRIP + k) * 2 * SIZE + t;
    GLOBAL const cplx *own = VALUES_OF(run.target, has_line ? k : 0) + (has_line ? t : 0);
    const i64 own_second = TO_SECOND(run.target);
    cplx held[COMPONENTS][NZ], sum[COMPONENTS][NZ];
    EACH (c, COMPONENTS) {
        EACH (z, NZ) {
            held[c][z] = HOLDS_OWN ? own[c * own_second + z * NX * NY] : make_cplx(0, 0);
            sum[c][z] = make_cplx(0, 0);
        }
    }
    if (!HOLDS_SUMS && has_line)
        put_sums(sum, 0, 0, partials);
    real shares[TEAMS];
    const double echo_unit = share_out(WEIGHTS_OF(run.target) + first, shares);
    for (int index = run.first_visit + THREAD; index < run.end_visit; index += THREADS)
        if (visits[index].echo >= 0)
            scales[(i64)visits[index].echo * GROUPS + BLOCK_X % GROUPS] =
                visits[index].factor[0] * echo_unit;
    double energy = 0, unit = 1; /* the second of the sums */
    int terms = 0, has_put = 0;
    const int end = first < target->count ? run.end_visit : run.first_visit;
    for (int index = run.first_visit; index < end; index++) {
        const struct sweep_visit visit = visits[index];
        GLOBAL const struct sweep_strip *source = strips + visit.source;
        GLOBAL const double *weights = WEIGHTS_OF(visit.source),
                            *green_line = green + visit.green_offset + t % NY * GREEN_Y +
                                          (t < NY * NZ ? t / NY : 0) * GREEN_Z;
        real held_green[NX];
        EACH (x, NX)
            held_green[x] = HOLDS_GREEN ? GREEN_FACTOR(green_line + x * GREEN_X, &args) : 0;
        double weight = 0;
        EACH (j, SINGLE * SWEEP_STRIP)
            weight += fabs(visit.factor[1] * weights[j]);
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
        const i64 to_next = SINGLE ? SIZE : source->stride[0] / 2;
        for (int j = 0, count = source->count; j < count; j++, other += to_next) {
            cplx v[NZ];
            if (has_line) {
                EACH (z, NZ) {
                    EACH (c, COMPONENTS) {
                        const cplx a = OWN_VALUE(c, z),
                                   b = LOAD_SHARED(other + c * second + z * NX * NY);
                        const cplx term = make_cplx(PAIR_DENSITY_RE(1, a.x, a.y, b.x, b.y),
                                                    PAIR_DENSITY_IM(a.x, a.y, b.x, b.y));
                        v[z] = c == 0 ? term : make_cplx(v[z].x + term.x, v[z].y + term.y);
                    }
                }
                z_forward(v);
            }
#if TEAMS > 1
            BARRIER(); /* the last echo has left the z lines */
#endif
            if (has_line) {
                EACH (z, NZ)
                    z_line[z * PLANE] = v[z];
            }
            pass_along_y(0, t, box);
            const real share = visits[index].factor[1] * (SINGLE ? one_over(unit) : 1) * weights[j];
            of_visit += share * pass_along_x(t, box, green_line, held_green, &args);
            pass_along_y(1, t, box);
            if (has_line) {
                EACH (z, NZ)
                    v[z] = z_line[z * PLANE];
                z_inverse(v);
            }
            const i64 slot = ((i64)visit.echo * GROUPS + BLOCK_X % GROUPS) * SWEEP_STRIP + j;
            EACH (c, COMPONENTS) {
                GLOBAL cplx *echo = echoes + slot * SIZE + c * POINTS;
                if (TEAMS > 1 && c > 0)
                    BARRIER();
                if (has_line) {
                    EACH (z, NZ) {
                        const cplx part = make_cplx(share * v[z].x, share * v[z].y),
                                   b = LOAD_SHARED(other + c * second + z * NX * NY),
                                   term = times_conjugate(OWN_VALUE(c, z), v[z]);
                        sum[c][z].x = sum[c][z].x + part.x * b.x - part.y * b.y;
                        sum[c][z].y = sum[c][z].y + part.x * b.y + part.y * b.x;
                        if (!HOLDS_SUMS)
                            put_sum(&sum[c][z], 1, 1, partials + c * POINTS + z * NX * NY);
                        if (TEAMS > 1)
                            z_line[z * PLANE] = term;
                        else if (visit.echo >= 0)
                            STORE_ONCE(echo + z * NX * NY + t, term);
                    }
                }
#if TEAMS > 1
                BARRIER();
                if (visit.echo >= 0)
                    put_echo(shared, shares, target->count - first, echo);
#endif
            }
        }
        energy +=
            visits[index].factor[0] * (visit.source == run.target ? 0.5 : 1) * unit * of_visit;
    }
    if (HOLDS_SUMS && has_line)
        put_sums(sum, SCALE * unit, has_put, partials);
    energy =
        closing_sum(is_busy ? energy * SCALE * OWN_MAGNITUDE * target->occupation[k] : 0, shared);
    if (THREAD == 0)
        energies[BLOCK_X] = energy;
}

/* One side at a time, since both may add to the same gradients. */
KERNEL add_partials(ARRAY(double, base), ARRAY(const struct sweep_strip, strips),
                    ARRAY(const double, partials), ARRAY(const double, magnitudes),
                    ARRAY(const double, scales), ARRAY(const cplx, echoes), struct sweep_args args)
{
    BIND(base), BIND(strips), BIND(partials), BIND(magnitudes), BIND(scales), BIND(echoes);
    GLOBAL const struct sweep_strip *strip = strips + BLOCK_Y;
    const int i = BLOCK_X * THREADS + THREAD, count = strip->count;
    if (strip->side != args.side || strip->gradients == 0 || i >= SIZE)
        return;
    wide sums[SWEEP_STRIP];
    EACH (k, SWEEP_STRIP)
        sums[k] = make_wide(0, 0);
    const i64 end = (i64)strip->end_echo * GROUPS;
    for (i64 first = (i64)strip->first_echo * GROUPS; first < end; first += AT_ONCE) {
        double scale[AT_ONCE];
        cplx terms[AT_ONCE][SWEEP_STRIP];
        EACH (e, AT_ONCE) {
            scale[e] = first + e < end ? scales[first + e] : 0;
            EACH (k, SWEEP_STRIP)
                terms[e][k] = first + e < end && k < count
                                  ? LOAD_ONCE(echoes + ((first + e) * SWEEP_STRIP + k) * SIZE + i)
                                  : make_cplx(0, 0);
        }
        EACH (e, AT_ONCE) {
            EACH (k, SWEEP_STRIP)
                if (scale[e] != 0) /* or a block with no orbital has left no echo */
                    sums[k] = make_wide(sums[k].x + scale[e] * terms[e][k].x,
                                        sums[k].y + scale[e] * terms[e][k].y);
        }
    }
    EACH (k, SWEEP_STRIP) {
        const double scale =
            SINGLE ? magnitudes[BLOCK_Y * SWEEP_STRIP + k] * args.green_magnitude : 1;
        sums[k] = make_wide(scale * sums[k].x, scale * sums[k].y);
    }
    for (i64 run = strip->first_run; run < strip->end_run; run++) {
        EACH (k, SWEEP_STRIP) {
            GLOBAL const double *at = partials + (run * SWEEP_STRIP + k) * 2 * SIZE + i;
            const wide term = k < count ? make_wide(at[0], at[SIZE]) : make_wide(0, 0);
            sums[k] = make_wide(sums[k].x + term.x, sums[k].y + term.y);
        }
    }
    EACH (k, SWEEP_STRIP) {
        GLOBAL double *to = base + (strip->gradients - args.base) / 8 +
                            (k * COMPONENTS + i / POINTS) * strip->stride[1] / COMPONENTS +
                            2 * (i % POINTS);
        if (k < count) {
            to[0] += args.factor * sums[k].x;
            to[1] += args.factor * sums[k].y;
        }
    }
}
