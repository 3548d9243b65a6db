/* The value of a Green's function at one wave vector. Host and device code.
 *
 * In a periodic cell it has a closed form. With a free axis it is a sum over Gaussians,
 *     M = sum over j of weight[j] exp(-rate[j] G^2) times factor_a[j][k_a] for each free axis a,
 * where G is the periodic part of the wave vector; gaussians.c makes the tables. */
#ifndef PSA_OPS_FORMULA_INC_H
#define PSA_OPS_FORMULA_INC_H

/* Values are stored `stride` apart, and divided by the number of padded points. Along an axis where
 * the function is even, only 0 <= k <= L/2 is kept. If it is not even in x but M(-k) = M(k), it is
 * `mirrored`: again half of x is kept, and the rest is found at -k. */
struct green_layout {
    i64 length[3], stored[3], stride[3];
    i64 even[3], mirrored;
};

struct green_recipe {
    struct green_layout layout;
    i64 periodic[3];
    i64 origin[3];        /* the index of the first stored value: a part has only some kx */
    i64 factor_length[3]; /* of each term's factors */
    i64 terms;            /* of the sum; 0 for the closed form */
    i64 factor_start[3];  /* in the tables, which open with rate[terms] and weight[terms] */
    i64 adds;             /* to the stored values, which have the earlier terms */
    i64 whole[3];         /* the shift's nearest whole number, modulo the length */
    i64 strain[2];        /* unless -1, the derivative by this strain is wanted in place of M */
    i64 table_length[3];  /* unless 0, the tables add a value for each G + k - q of the mesh */
    i64 takes_mesh, extrapolates;
    i64 is_centred;                                 /* the sphere bounds G with the shift */
    double reciprocal[3][3], shift[3], fraction[3]; /* the last is what `whole` leaves */
    double outer[3];                 /* the shift, in their place, if a sphere bounds G alone */
    double sphere;                   /* unless 0, the largest G^2 */
    double mesh[3], table_offset[3]; /* the table is at the steps of the mesh plus this */
    double strained[2][3],
        volume_rate; /* the strain's two directions, within the periodic axes; their product */
    double alpha, beta, omega, screening, gamma, exponent;
    double tail;                /* the coefficient of 1/r at long range */
    double cutoff, cutoff_rate; /* where the tail ends, if not 0; its change with the strain */
    double at_zero, norm;
};

/* The frequency of stored index k with the shift, from -L/2 to below L/2; 0 along a free axis. */
DEVICE_FN double green_frequency(const struct green_recipe *r, int axis, i64 k)
{
    const i64 length = r->layout.length[axis], turned = r->origin[axis] + k + r->whole[axis];
    const i64 index = turned < length ? turned : turned - length;
    const int is_negative = 2 * ((double)index + r->fraction[axis]) >= (double)length;
    return r->periodic[axis] ? (double)(is_negative ? index - length : index) + r->fraction[axis]
                             : 0;
}

/* A wave vector on the edge of the zone is as much +G as -G, so the function there is the mean over
 * such aliases. This has a bit for each axis along which m[3] is on the edge, and each subset of
 * those bits is an alias, with those axes turned over. */
DEVICE_FN int green_edges(const struct green_recipe *r, const double *m)
{
    int edges = 0;
    for (int a = 0; a < 3; a++)
        edges |= (2 * m[a] == -(double)r->layout.length[a]) << a;
    return edges;
}

DEVICE_FN void green_wave_vector(const struct green_recipe *r, const double *m, int alias,
                                 double *g)
{
    g[0] = g[1] = g[2] = 0;
    for (int a = 0; a < 3; a++)
        for (int c = 0; c < 3; c++)
            g[c] += (alias >> a & 1 ? -m[a] : m[a]) * r->reciprocal[a][c];
}

DEVICE_FN double green_dot(const double *a, const double *b)
{
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2];
}

/* A negative rate marks the constant term, which belongs to G = 0 alone. */
DEVICE_FN double green_decay(double rate, double g2)
{
    if (g2 == 0)
        return 1;
    return rate < 0 || rate * g2 > 80 ? 0 : exp(-rate * g2);
}

/* Near G = 0 the pieces of an interaction may each go as 4 pi / G^2, and yet have a finite sum. So
 * there each piece has its share of the tail taken out exactly, and the tail comes once. */
DEVICE_FN double green_closed_form(const struct green_recipe *r, const double *g)
{
    const double four_pi = 12.566370614359172953850573533118;
    const double g2 = g[0] * g[0] + g[1] * g[1] + g[2] * g[2];
    if (g2 == 0)
        return r->at_zero;

    const double inverse = 1 / g2, bare = four_pi * inverse;
    double value = 0, slope = 0;                    /* by the logarithm of G^2 */
    double pole = r->screening == 0 ? r->alpha : 0; /* what `value` lacks, over `bare` */
    double by_cutoff = 0;
    if (r->screening != 0) {
        const double over_kappa2 = 1 / (g2 + r->screening * r->screening);
        value = r->alpha * four_pi * over_kappa2;
        slope = -value * g2 * over_kappa2;
    }
    if (r->beta != 0) {
        const double x = 0.25 / (r->omega * r->omega) * g2, taken = x < 1;
        const double rest = x < 1 ? expm1(-x) : green_decay(x, 1);
        value += r->beta * bare * rest;
        slope -= r->beta * bare * (rest + x * (rest + taken));
        pole += taken * r->beta;
    }
    if (r->gamma != 0) {
        const double x = 0.25 / r->exponent * g2, width = 0.25 * four_pi / r->exponent;
        const double piece = r->gamma * width * sqrt(width) * green_decay(x, 1);
        value += piece;
        slope -= x * piece;
    }
    if (r->cutoff > 0) { /* 1 - cos is twice the square of this sine */
        const double size = sqrt(g2), sine = sin(0.5 * size * r->cutoff);
        pole = pole - r->tail + 2 * r->tail * sine * sine;
        by_cutoff = r->tail * bare * size * sin(size * r->cutoff);
    }
    value += pole * bare;
    if (r->strain[0] < 0)
        return value;
    slope += 0.5 * r->cutoff * by_cutoff - pole * bare;

    /* The charge in the cell is held fixed, so the energy also goes as 1 / volume. */
    const double by_volume = r->volume_rate * (r->cutoff_rate * by_cutoff - value);
    return by_volume -
           2 * green_dot(r->strained[0], g) * green_dot(r->strained[1], g) * inverse * slope;
}

/* The factor of Nguyen and de Gironcoli, Phys. Rev. B 79, 205114 (2009), at the frequencies q[3].
 */
DEVICE_FN double green_extrapolation(const struct green_recipe *r, const double *q)
{
    for (int a = 0; a < 3; a++) {
        const double steps = 0.5 * q[a] * r->mesh[a];
        if (fabs(steps - (double)(i64)(steps + (steps < 0 ? -0.5 : 0.5))) > 1e-6)
            return 8.0 / 7;
    }
    return q[0] == 0 && q[1] == 0 && q[2] == 0; /* whose term is apart */
}

/* In a periodic cell, for the frequencies m[3], whose wave vector is g[3]. */
DEVICE_FN double green_periodic(const struct green_recipe *r, GLOBAL const double *tables,
                                const double *m, const double *g)
{
    if (r->sphere == 0 && !r->extrapolates && r->table_length[0] == 0)
        return green_closed_form(r, g);
    if (r->sphere > 0 && green_dot(g, g) > r->sphere)
        return 0;
    const double q[3] = {m[0] + r->outer[0], m[1] + r->outer[1], m[2] + r->outer[2]};
    double shifted[3];
    green_wave_vector(r, q, 0, shifted);
    const double value = green_closed_form(r, shifted);
    if (r->table_length[0] == 0)
        return r->extrapolates ? value * green_extrapolation(r, q) : value;
    i64 index = 0;
    for (int a = 2; a >= 0; a--) {
        const i64 length = r->table_length[a],
                  turned = (i64)floor((q[a] - r->table_offset[a]) * r->mesh[a] + 0.5) % length;
        index = index * length + (turned < 0 ? turned + length : turned);
    }
    return value + tables[index];
}

/* Term j of the sum, without the factor of the axis `left_out`. */
DEVICE_FN double green_term(const struct green_recipe *r, GLOBAL const double *tables, i64 j,
                            const double *g, const i64 *k, int left_out)
{
    double term = tables[r->terms + j];
    term *= green_decay(tables[j], green_dot(g, g));
    if (r->strain[0] >= 0)
        term *= 2 * tables[j] * green_dot(r->strained[0], g) * green_dot(r->strained[1], g) -
                r->volume_rate;
    for (int a = 0; a < 3; a++)
        if (!r->periodic[a] && a != left_out)
            term *= tables[r->factor_start[a] + j * r->factor_length[a] + r->origin[a] + k[a]];
    return term;
}

/* The stored value at index k[3]. */
DEVICE_FN double green_value(const struct green_recipe *r, GLOBAL const double *tables,
                             const i64 *k)
{
    double sum = 0, aliases = 0;
    const double m[3] = {green_frequency(r, 0, k[0]), green_frequency(r, 1, k[1]),
                         green_frequency(r, 2, k[2])};
    for (int alias = 0, edges = green_edges(r, m); alias <= edges; alias++) {
        if ((alias & ~edges) != 0)
            continue;
        double g[3];
        green_wave_vector(r, m, alias, g);
        aliases += 1;
        const double turned[3] = {alias & 1 ? -m[0] : m[0], alias & 2 ? -m[1] : m[1],
                                  alias & 4 ? -m[2] : m[2]};
        if (r->terms == 0)
            sum += green_periodic(r, tables, turned, g);
        for (i64 j = 0; j < r->terms; j++)
            sum += green_term(r, tables, j, g, k, -1);
    }
    return r->norm * sum / aliases;
}

/* The line of values along z for one (kx, ky): the value for kz is at
 * green_index(line, kz, L). */
struct green_line {
    i64 start, stride;
    int fold; /* past this kz the values are those of L - kz */
};

DEVICE_FN struct green_line green_line_at(const struct green_layout *layout, i64 kx, i64 ky)
{
    const int past_half = kx >= layout->stored[0], mirror = past_half && layout->mirrored;
    const i64 y_fold = layout->even[1] ? layout->length[1] / 2 : mirror ? 0 : layout->length[1];
    const i64 x = past_half ? layout->length[0] - kx : kx;
    const i64 y = ky > y_fold ? layout->length[1] - ky : ky;
    struct green_line line;
    line.start = x * layout->stride[0] + y * layout->stride[1];
    line.stride = layout->stride[2];
    line.fold = (int)(layout->even[2] ? layout->length[2] / 2 : mirror ? 0 : layout->length[2]);
    return line;
}

DEVICE_FN int green_fold(int fold, int kz, int length)
{
    return kz > fold ? length - kz : kz;
}

/* From the line's start. Unsigned factors of 32 bits take a GPU one instruction. */
DEVICE_FN i64 green_step(struct green_line line, int kz, int length)
{
    return (i64)(unsigned)line.stride * (i64)(unsigned)green_fold(line.fold, kz, length);
}

DEVICE_FN i64 green_index(struct green_line line, int kz, int length)
{
    return line.start + line.stride * green_fold(line.fold, kz, length);
}

/* The frequency of index k for a derivative, in which the edge of the zone averages to 0. */
DEVICE_FN double signed_frequency(int k, int length)
{
    return 2 * k < length ? k : 2 * k > length ? k - length : 0;
}

#endif
