/* Folding a grid's spectrum onto a smaller grid. Host and device code.
 *
 * Many waves fall in one slot of the small grid. They differ by its aliases, and the slot stands
 * for the shortest of them. */
#ifndef PSA_OPS_FOLDING_INC_H
#define PSA_OPS_FOLDING_INC_H

#define FOLDING_NEIGHBOURS 13 /* the sums of the aliases with factors -1, 0 and 1, up to a sign */
#define FOLDING_TIE 1e-9
#define FOLDING_FADE 0.1 /* of the way to the zone's edge, over which waves may fade out */

struct folding {
    i64 n[3];       /* of the small grid; 0 along an axis that is left as it is */
    i64 is_sheared; /* wave (x, y, z) has the slot (x, y - x, z - y + x), which samples a cube as
                       bcc */
    i64 alias[3][3];
    double dots[3][3];                  /* of each alias with each reciprocal vector */
    double squares[FOLDING_NEIGHBOURS]; /* of the neighbours' lengths */
    double shift[3];                    /* that is added to each wave */
};

DEVICE_FN int folding_factor(int neighbour, int a)
{
    return (neighbour + 14) / (a == 0 ? 1 : a == 1 ? 3 : 9) % 3 - 1;
}

/* The wave's product with each alias. */
DEVICE_FN void folding_project(const struct folding *f, const i64 *m, double *along)
{
    for (int a = 0; a < 3; a++) {
        along[a] = 0;
        for (int b = 0; b < 3; b++)
            along[a] += f->dots[a][b] * ((double)m[b] + f->shift[b]);
    }
}

DEVICE_FN double folding_dot(int neighbour, const double *along)
{
    return folding_factor(neighbour, 0) * along[0] + folding_factor(neighbour, 1) * along[1] +
           folding_factor(neighbour, 2) * along[2];
}

/* Moves the wave to a shorter one of its slot and returns 1, if there is one. Otherwise it returns
 * -1 if another is as short, and else 0. */
DEVICE_FN int folding_step(const struct folding *f, i64 *m)
{
    double along[3];
    int state = 0;
    folding_project(f, m, along);
    UNROLL_FULLY
    for (int k = 0; k < FOLDING_NEIGHBOURS; k++) {
        const double dot = folding_dot(k, along);
        if (2 * fabs(dot) <= (1 - FOLDING_TIE) * f->squares[k])
            continue;
        state = -1;
        if (2 * fabs(dot) <= (1 + FOLDING_TIE) * f->squares[k])
            continue;
        for (int a = 0; a < 3; a++)
            for (int b = 0; b < 3; b++)
                m[b] -= f->alias[a][b] * folding_factor(k, a) * (dot > 0 ? 1 : -1);
        return 1;
    }
    return state;
}

DEVICE_FN i64 folding_modulo(i64 m, i64 n)
{
    return m >= 0 && m < n ? m : m < 0 && m >= -n ? m + n : (m % n + n) % n;
}

/* The shortest wave of a slot, and whether it is the only one so short. */
DEVICE_FN int folding_wave(const struct folding *f, i64 x, i64 y, i64 z, i64 *m)
{
    const i64 slot[3] = {x, y, z};
    for (int a = 0; a < 3; a++)
        m[a] = 2 * slot[a] > f->n[a] ? slot[a] - f->n[a] : slot[a];
    m[2] += f->is_sheared * m[1];
    m[1] += f->is_sheared * m[0];
    int state = 1;
    while (state > 0)
        state = folding_step(f, m);
    return state == 0;
}

/* From 1 well inside the small grid's zone of waves, to 0 at its edge and beyond. A sharp edge
 * would ring far from an orbital, and drown the tails that weak pairs are made of. */
DEVICE_FN double folding_weight(const struct folding *f, const i64 *m)
{
    double along[3], outward = 0;
    folding_project(f, m, along);
    UNROLL_FULLY
    for (int k = 0; k < FOLDING_NEIGHBOURS; k++) {
        const double share = 2 * fabs(folding_dot(k, along)) / f->squares[k];
        outward = share > outward ? share : outward;
    }
    return outward >= 1 ? 0 : outward > 1 - FOLDING_FADE ? (1 - outward) / FOLDING_FADE : 1;
}

/* Of sign times the wave, with x fastest. */
DEVICE_FN i64 folding_place(const i64 *n, i64 is_sheared, const i64 *m, i64 sign)
{
    const i64 y = m[1] - is_sheared * m[0], z = m[2] - is_sheared * y;
    return folding_modulo(sign * m[0], n[0]) +
           n[0] * (folding_modulo(sign * y, n[1]) + n[1] * folding_modulo(sign * z, n[2]));
}

#endif
