/* Operations on the pairs of one tile, where their whole spectra are needed: the pairs' densities
 * and gradients, and their compensation charges. Each is for one output. Host and device code. */
#ifndef PSA_OPS_TILE_OPS_INC_H
#define PSA_OPS_TILE_OPS_INC_H

// clang-format off
#define TILE_OPS(X) \
    X(densities) X(gradients) X(multipoles) X(project) X(shapes) X(weigh) X(power) X(slopes) \
    X(spread) X(collect)
// clang-format on
#define TILE_OP_ARRAYS 5
#define SPECTRAL_SIDE 8 /* of such a tile, at most */
#define ATOM_SLOPES 9   /* by its position, and by the strains */

#define TILE_ENUMERATOR(name) TILE_##name,
enum tile_op { TILE_OPS(TILE_ENUMERATOR) TILE_OP_COUNT };

/* An atom's record. A channel is one radial shape with one harmonic, and its row is where the
 * species' channels are among a wave table's. The last three are offsets in the description, which
 * opens with these records: to the degree of each channel, and to where the moments of each channel
 * and of each projector start. A moment is its value and its other two indices. */
enum atom_field {
    ATOM_X,
    ATOM_Y,
    ATOM_Z,
    ATOM_FIRST_PROJECTOR,
    ATOM_PROJECTORS,
    ATOM_FIRST_CHANNEL,
    ATOM_CHANNELS,
    ATOM_ROW,
    ATOM_DEGREES,
    ATOM_BY_CHANNEL,
    ATOM_BY_PROJECTOR,
    ATOM_FIELDS
};

struct spectral_args {
    i64 outputs[3];
    i64 pair_count, solves, is_complex, components, side, layers, has_gradients[2];
    i64 is_weighted; /* the densities have the occupations, which are then roots */
    i64 is_scaled;   /* they are over the orbitals' magnitudes */
    i64 first[2];    /* the number of each side's first orbital */
    i64 stride[2], gradient_stride[2];  /* in doubles */
    i64 projectors, rows, waves, pitch; /* the last two of a wave table, and of the spectra */
    i64 count, jump,
        step; /* piece x has the waves x jump + k step, of count, and jump if step is 1 */
    double factor, over_volume, green_scale, shift[3];
    double occupation[2][SPECTRAL_SIDE];
    unsigned char index[SPECTRAL_SIDE * SPECTRAL_SIDE][2], is_own[SPECTRAL_SIDE * SPECTRAL_SIDE];
};

#define TILE_OP(name) \
    DEVICE_FN void tile_##name(GLOBAL double *u0, GLOBAL double *u1, GLOBAL double *u2, \
                               GLOBAL double *u3, GLOBAL double *u4, \
                               const struct spectral_args *t, i64 x, i64 y, i64 z)

#define EACH_WAVE(w, piece, t) \
    for (i64 w = (piece) * (t)->jump; /* NOLINT(bugprone-macro-parentheses) */ \
         (w) < (t)->count && ((t)->step > 1 || (w) < ((piece) + 1) * (t)->jump); (w) += (t)->step)

DEVICE_FN double pair_share(const struct spectral_args *t, i64 p)
{
    if (!t->is_weighted)
        return t->is_own[p] ? 0.5 : 1;
    return (t->is_own[p] ? OWN_AMPLITUDE : 1) * t->occupation[0][t->index[p][0]] *
           t->occupation[1][t->index[p][1]];
}

DEVICE_FN double pair_magnitude(const struct spectral_args *t, GLOBAL const double *magnitudes,
                                i64 p)
{
    return t->is_scaled ? magnitude_of(magnitudes[t->first[0] + t->index[p][0]] *
                                       magnitudes[t->first[1] + t->index[p][1]])
                        : 1;
}

/* Point x of solve y, from the orbitals u1 and u2. Two real pairs share a solve. */
TILE_OP(densities)
{
    (void)u3, (void)u4, (void)z;
    double sum[2] = {0, 0};
    for (i64 part = 0, p = y << !t->is_complex; part <= !t->is_complex && p < t->pair_count;
         part++, p++) {
        for (i64 c = 0; c < t->components; c++) {
            GLOBAL const double *a = u1 + (2 * (i64)t->index[p][0] + c) * t->stride[0] / 2 +
                                     (x << t->is_complex),
                                *b = u2 + (2 * (i64)t->index[p][1] + c) * t->stride[1] / 2 +
                                     (x << t->is_complex);
            const double share = pair_share(t, p),
                         re = share * PAIR_DENSITY_RE(t->is_complex, a[0], a[1], b[0], b[1]);
            sum[0] += part == 0 ? re : 0;
            sum[1] += t->is_complex ? share * PAIR_DENSITY_IM(a[0], a[1], b[0], b[1])
                      : part == 1   ? re
                                    : 0;
        }
    }
    u0[2 * (y * t->outputs[0] + x)] = sum[0];
    u0[2 * (y * t->outputs[0] + x) + 1] = sum[1];
}

/* Adds to the gradients u3 and u4 at point x, and leaves its energy in place of the first solve. */
TILE_OP(gradients)
{
    (void)y, (void)z;
    const i64 at = x << t->is_complex;
    double energy = 0;
    for (i64 p = 0; p < t->pair_count; p++) {
        GLOBAL const double *v =
            u0 + 2 * ((p >> !t->is_complex) * t->outputs[0] + x) + (t->is_complex ? 0 : p % 2);
        const i64 i = t->index[p][0], j = t->index[p][1];
        const double re = v[0], im = t->is_complex ? v[1] : 0, f_i = t->occupation[0][i],
                     f_j = t->occupation[1][j];
        for (i64 c = 0; c < t->components; c++) {
            GLOBAL const double *a = u1 + (2 * i + c) * t->stride[0] / 2 + at,
                                *b = u2 + (2 * j + c) * t->stride[1] / 2 + at;
            const double a_re = a[0], a_im = t->is_complex ? a[1] : 0, b_re = b[0],
                         b_im = t->is_complex ? b[1] : 0;
            const double on_a[2] = {re * b_re - im * b_im, re * b_im + im * b_re},
                         on_b[2] = {re * a_re + im * a_im, re * a_im - im * a_re};
            energy += f_i * f_j * (a_re * on_a[0] + a_im * on_a[1]);
            for (int part = 0; part < 2; part++) {
                if (part <= t->is_complex && t->has_gradients[0])
                    u3[(2 * i + c) * t->gradient_stride[0] / 2 + at + part] +=
                        t->factor * f_j * on_a[part];
                if (part <= t->is_complex && t->has_gradients[1])
                    u4[(2 * j + c) * t->gradient_stride[1] / 2 + at + part] +=
                        t->factor * f_i * on_b[part];
            }
        }
    }
    u0[2 * x] = energy;
    u0[2 * x + 1] = 0;
}

/* Where an atom's projections of a component start, in a table [orbital][component][projector]. */
DEVICE_FN i64 projections_at(const struct spectral_args *t, GLOBAL const double *atom, i64 side,
                             i64 index, i64 component)
{
    return 2 * (((t->first[side] + index) * t->components + component) * t->projectors +
                (i64)atom[ATOM_FIRST_PROJECTOR]);
}

/* The conjugate multipole of solve x in channel y of atom z, in u0[channel][solve]. u1 is the
 * description, u2 the projections and u3 the magnitudes. */
TILE_OP(multipoles)
{
    (void)u4;
    GLOBAL const double *atom = u1 + z * ATOM_FIELDS;
    if (y >= (i64)atom[ATOM_CHANNELS])
        return;
    GLOBAL const double *starts = u1 + (i64)atom[ATOM_BY_CHANNEL] + y, *end = u1 + (i64)starts[1];
    double sum[2] = {0, 0};
    for (i64 part = 0, p = x << !t->is_complex; part <= !t->is_complex && p < t->pair_count;
         part++, p++) {
        double re = 0, im = 0;
        for (i64 c = 0; c < t->components; c++) {
            GLOBAL const double *left = u2 + projections_at(t, atom, 0, t->index[p][0], c),
                                *right = u2 + projections_at(t, atom, 1, t->index[p][1], c);
            for (GLOBAL const double *moment = u1 + (i64)starts[0]; moment < end; moment += 3) {
                GLOBAL const double *a = left + 2 * (i64)moment[1], *b = right + 2 * (i64)moment[2];
                re += moment[0] * PAIR_DENSITY_RE(1, a[0], a[1], b[0], b[1]);
                im += moment[0] * PAIR_DENSITY_IM(a[0], a[1], b[0], b[1]);
            }
        }
        const double share = pair_share(t, p) * t->over_volume * one_over(pair_magnitude(t, u3, p));
        sum[0] += part == 0 ? share * re : 0;
        sum[1] += share * (part == 0 ? im : re);
    }
    u0 += 2 * (((i64)atom[ATOM_FIRST_CHANNEL] + y) * t->solves + x);
    u0[0] = sum[0];
    u0[1] = -sum[1];
}

/* Adds to the gradient by projector y of atom z, for orbital x of one side. u0 has the potentials'
 * conjugate multipoles, and u1 to u3 are as above. The gradients are `waves` doubles after the
 * projections. The left side adds its energies to u4. */
TILE_OP(project)
{
    GLOBAL const double *atom = u1 + z * ATOM_FIELDS;
    if (y >= (i64)atom[ATOM_PROJECTORS])
        return;
    GLOBAL const double *starts = u1 + (i64)atom[ATOM_BY_PROJECTOR] + y, *end = u1 + (i64)starts[1];
    for (i64 k = 0; k < t->pair_count * t->components; k++) {
        const i64 p = k >> (t->components - 1), c = k & (t->components - 1),
                  other = t->index[p][1 - t->side];
        if (t->index[p][t->side] != x)
            continue;
        GLOBAL const double *b = u2 + projections_at(t, atom, 1 - t->side, other, c),
                            *w = u0 + 2 * ((i64)atom[ATOM_FIRST_CHANNEL] * t->solves +
                                           (p >> !t->is_complex));
        const double signs[2] = {t->is_complex || p % 2 == 0 ? 1.0 : -1.0, !t->is_complex ? 0.0
                                                                           : t->side == 0 ? -1.0
                                                                                          : 1.0};
        const i64 real_at = t->is_complex ? 0 : p % 2;
        double re = 0, im = 0;
        for (GLOBAL const double *moment = u1 + (i64)starts[0]; moment < end; moment += 3) {
            GLOBAL const double *v = w + 2 * (i64)moment[1] * t->solves,
                                *by = b + 2 * (i64)moment[2];
            const double v_re = signs[0] * v[real_at], v_im = signs[1] * v[1];
            re += moment[0] * (v_re * by[0] - v_im * by[1]);
            im += moment[0] * (v_re * by[1] + v_im * by[0]);
        }
        GLOBAL double *own = u2 + projections_at(t, atom, t->side, x, c) + 2 * y;
        const double weight =
            t->occupation[1 - t->side][other] * pair_magnitude(t, u3, p) / t->green_scale;
        own[t->waves] += t->factor * weight * re;
        own[t->waves + 1] += t->factor * weight * im;
        if (t->side == 0)
            u4[x * t->projectors + (i64)atom[ATOM_FIRST_PROJECTOR] + y] +=
                t->occupation[0][x] * weight * t->over_volume * (own[0] * re + own[1] * im);
    }
}

/* Of a channel of degree l: (-i)^l exp(-i angle), from that angle's cosine and sine. */
DEVICE_FN void channel_phase(i64 l, double cosine, double sine, double *phase)
{
    const double sign = l & 2 ? -1 : 1;
    phase[0] = sign * (l & 1 ? -sine : cosine);
    phase[1] = sign * (l & 1 ? -cosine : -sine);
}

DEVICE_FN double atom_angle(GLOBAL const double *atom, GLOBAL const double *vector, i64 waves)
{
    return vector[0] * atom[ATOM_X] + vector[waves] * atom[ATOM_Y] +
           vector[2 * waves] * atom[ATOM_Z];
}

/* The shapes of atom y at wave x, in u0[channel][wave]. A wave table has the vectors u2[3][wave]
 * and the species' shapes u3[row][wave]. */
TILE_OP(shapes)
{
    (void)u4, (void)z;
    GLOBAL const double *atom = u1 + y * ATOM_FIELDS, *degrees = u1 + (i64)atom[ATOM_DEGREES],
                        *size = u3 + (i64)atom[ATOM_ROW] * t->waves + x;
    const double angle = atom_angle(atom, u2 + x, t->waves), cosine = cos(angle), sine = sin(angle);
    u0 += 2 * ((i64)atom[ATOM_FIRST_CHANNEL] * t->outputs[0] + x);
    for (i64 c = 0, channels = (i64)atom[ATOM_CHANNELS]; c < channels; c++) {
        double phase[2];
        channel_phase((i64)degrees[c], cosine, sine, phase);
        u0[2 * c * t->outputs[0]] = size[c * t->waves] * phase[0];
        u0[2 * c * t->outputs[0] + 1] = size[c * t->waves] * phase[1];
    }
}

/* Multiplies wave x of solve y by the Green's function, u1. */
TILE_OP(weigh)
{
    (void)u2, (void)u3, (void)u4, (void)z;
    const double factor = t->green_scale * u1[x];
    u0[2 * (y * t->pitch + x)] *= factor;
    u0[2 * (y * t->pitch + x) + 1] *= factor;
}

/* Adds piece x of Parseval's sum to u2[layer][piece], for the functions u1[layer][wave]. */
TILE_OP(power)
{
    (void)u3, (void)u4, (void)y, (void)z;
    EACH_WAVE(w, x, t)
    {
        double power = 0;
        for (GLOBAL const double *v = u0 + 2 * w; v < u0 + 2 * t->solves * t->pitch;
             v += 2 * t->pitch)
            power += v[0] * v[0] + v[1] * v[1];
        for (i64 layer = 0; layer < t->layers; layer++)
            u2[layer * t->outputs[0] + x] += t->factor * power * u1[layer * t->waves + w];
    }
}

/* Adds piece x of how that sum changes with the shapes of atom y to u4[atom][piece][slope].
 * u0[channel][wave] is the sum of the conjugate multipoles times the potentials. The rows of u3 are
 * followed by their derivatives along each axis. */
TILE_OP(slopes)
{
    (void)z;
    GLOBAL const double *atom = u1 + y * ATOM_FIELDS, *degrees = u1 + (i64)atom[ATOM_DEGREES];
    double sums[ATOM_SLOPES] = {0};
    EACH_WAVE(w, x, t)
    {
        const double angle = atom_angle(atom, u2 + w, t->waves), cosine = cos(angle),
                     sine = sin(angle);
        double turning = 0, along[3] = {0, 0, 0};
        for (i64 c = 0; c < (i64)atom[ATOM_CHANNELS]; c++) {
            GLOBAL const double *v = u0 + 2 * (((i64)atom[ATOM_FIRST_CHANNEL] + c) * t->count + w),
                                *size = u3 + ((i64)atom[ATOM_ROW] + c) * t->waves + w;
            double phase[2];
            channel_phase((i64)degrees[c], cosine, sine, phase);
            turning += size[0] * PAIR_DENSITY_IM(phase[0], phase[1], v[0], v[1]);
            for (int a = 0; a < 3; a++)
                along[a] +=
                    size[(1 + a) * t->rows * t->waves] * (phase[0] * v[0] + phase[1] * v[1]);
        }
        UNROLL_FULLY
        for (int a = 0; a < 3; a++) {
            sums[a] += 2 * u2[a * t->waves + w] * turning;
            for (int b = 0; b <= a; b++)
                sums[3 + a * (a + 1) / 2 + b] -=
                    u2[a * t->waves + w] * along[b] + u2[b * t->waves + w] * along[a];
        }
    }
    for (int k = 0; k < ATOM_SLOPES; k++)
        u4[(y * t->outputs[0] + x) * ATOM_SLOPES + k] += t->factor * sums[k];
}

/* Between point x of an atom's box, in the conjugates u1[point][solve], and the grids u0 of `pitch`
 * points. u2 has each point's place and position. */
DEVICE_FN void move_box(GLOBAL double *grids, GLOBAL double *box, GLOBAL const double *point,
                        const struct spectral_args *t, int spreads)
{
    const double angle = t->shift[0] * point[1] + t->shift[1] * point[2] + t->shift[2] * point[3],
                 re = angle != 0 ? cos(angle) : 1, im = angle != 0 ? -sin(angle) : 0;
    grids += 2 * (i64)point[0];
    for (i64 s = 0; s < t->solves; s++, box += 2, grids += 2 * t->pitch) {
        GLOBAL const double *from = spreads ? box : grids;
        const double turned[2] = {re * from[0] + im * from[1], im * from[0] - re * from[1]};
        GLOBAL double *to = spreads ? grids : box;
        to[0] = (spreads ? to[0] : 0) + turned[0];
        to[1] = (spreads ? to[1] : 0) + turned[1];
    }
}

TILE_OP(spread)
{
    (void)u3, (void)u4, (void)y, (void)z;
    move_box(u0, u1 + 2 * x * t->solves, u2 + 4 * x, t, 1);
}

TILE_OP(collect)
{
    (void)u3, (void)u4, (void)y, (void)z;
    move_box(u0, u1 + 2 * x * t->solves, u2 + 4 * x, t, 0);
}

#endif
