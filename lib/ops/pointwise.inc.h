/* Operations on element i of a few arrays. Host and device code: every backend runs these.
 * Each returns its term of the job's sum. */
#ifndef PSA_OPS_POINTWISE_INC_H
#define PSA_OPS_POINTWISE_INC_H

#define POINTWISE_ARRAYS 4

// clang-format off
#define POINTWISE_OPS(X) \
    X(sum) X(dot) X(scale) X(combine) X(product) X(add_product) \
    X(real_density) X(complex_density) X(complex_add_product) X(square) X(cube) \
    X(root) X(offset) X(over_root) X(pcg_coefficient) \
    X(pcg_charge) X(pcg_lengths) X(pcg_residual) X(pcg_fold) X(pcg_energy) X(pcg_misfit)
// clang-format on

#define POINTWISE_ENUMERATOR(name) POINTWISE_##name,
enum pointwise_op { POINTWISE_OPS(POINTWISE_ENUMERATOR) POINTWISE_OP_COUNT };

/* What a kernel takes beside its arrays. */
struct pointwise_args {
    i64 count;
    double a, b;
    struct pcg_ring ring;
    i64 wants_sum;
};

struct operands {
    GLOBAL double *u[POINTWISE_ARRAYS];
    double a, b;
    struct pcg_ring ring;
};

DEVICE_FN double point_sum(const struct operands *o, i64 i)
{
    return o->u[0][i];
}

DEVICE_FN double point_dot(const struct operands *o, i64 i)
{
    return o->u[0][i] * o->u[1][i];
}

DEVICE_FN double point_scale(const struct operands *o, i64 i)
{
    o->u[0][i] = o->a * o->u[1][i];
    return 0;
}

DEVICE_FN double point_combine(const struct operands *o, i64 i)
{
    o->u[0][i] = o->a * o->u[1][i] + o->b * o->u[2][i];
    return 0;
}

DEVICE_FN double point_product(const struct operands *o, i64 i)
{
    o->u[0][i] = o->a * o->u[1][i] * o->u[2][i];
    return 0;
}

DEVICE_FN double point_add_product(const struct operands *o, i64 i)
{
    o->u[0][i] += o->a * o->u[1][i] * o->u[2][i];
    return 0;
}

/* u0 = the pair density of u1 and u2 */
DEVICE_FN double point_real_density(const struct operands *o, i64 i)
{
    o->u[0][i] = PAIR_DENSITY_RE(0, o->u[1][i], 0, o->u[2][i], 0);
    return 0;
}

DEVICE_FN double point_complex_density(const struct operands *o, i64 i)
{
    const double pr = o->u[1][2 * i], pi = o->u[1][2 * i + 1];
    const double qr = o->u[2][2 * i], qi = o->u[2][2 * i + 1];
    o->u[0][2 * i] = PAIR_DENSITY_RE(1, pr, pi, qr, qi);
    o->u[0][2 * i + 1] = PAIR_DENSITY_IM(pr, pi, qr, qi);
    return 0;
}

/* u0 += a u1 u2, with u1 conjugated if b is -1 and not if it is 1. */
DEVICE_FN double point_complex_add_product(const struct operands *o, i64 i)
{
    const double pr = o->u[1][2 * i], pi = o->b * o->u[1][2 * i + 1];
    const double qr = o->u[2][2 * i], qi = o->u[2][2 * i + 1];
    o->u[0][2 * i] += o->a * (pr * qr - pi * qi);
    o->u[0][2 * i + 1] += o->a * (pr * qi + pi * qr);
    return 0;
}

/* u0 = |u0|^2, and u0 = |u0|^2 u0. They are complex if a is 1. */
DEVICE_FN double point_square(const struct operands *o, i64 i)
{
    GLOBAL double *u = o->u[0] + (o->a != 0 ? 2 * i : i);
    u[0] *= u[0];
    if (o->a != 0) {
        u[0] += u[1] * u[1];
        u[1] = 0;
    }
    return 0;
}

DEVICE_FN double point_cube(const struct operands *o, i64 i)
{
    GLOBAL double *u = o->u[0] + (o->a != 0 ? 2 * i : i);
    const double square = u[0] * u[0] + (o->a != 0 ? u[1] * u[1] : 0);
    u[0] *= square;
    if (o->a != 0)
        u[1] *= square;
    return 0;
}

/* The rest are the steps of solvent.c and pcg.c. */
DEVICE_FN double point_root(const struct operands *o, i64 i)
{
    o->u[0][i] = sqrt(o->u[1][i]);
    return 0;
}

DEVICE_FN double point_offset(const struct operands *o, i64 i)
{
    o->u[0][i] = o->u[1][i] - o->a;
    return 0;
}

DEVICE_FN double point_over_root(const struct operands *o, i64 i)
{
    const double quotient = (o->u[1][i] - o->a) / sqrt(o->u[2][i]);
    o->u[0][i] = quotient;
    return quotient * quotient;
}

/* From the Laplacian of the root (u0), the root (u1) and b times the ions (u2), less a. */
DEVICE_FN double point_pcg_coefficient(const struct operands *o, i64 i)
{
    const double root = o->u[1][i], four_pi = 12.566370614359172953850573533118;
    o->u[0][i] = ((o->u[0][i] + o->b * o->u[2][i] / root) / root - o->a) / four_pi;
    return 0;
}

/* z (u0) becomes y = c z. */
DEVICE_FN double point_pcg_charge(const struct operands *o, i64 i)
{
    const double z = o->u[0][i], y = o->u[1][i] * z;
    o->u[0][i] = y;
    return y * z;
}

/* On one record (u0) and the one before it; a is 1 if there is none. */
DEVICE_FN double point_pcg_lengths(const struct operands *o, i64 i)
{
    pcg_lengths(o->u[0] + i, o->u[1], o->a != 0);
    return 0;
}

/* y (u0) becomes the next residual, from the last two and the record u3. */
DEVICE_FN double point_pcg_residual(const struct operands *o, i64 i)
{
    const double r = pcg_next_residual(o->u[3], o->u[0][i], o->u[1][i], o->u[2][i]);
    o->u[0][i] = r;
    return r * r;
}

/* With the arrays w, p, residuals and records: p = r + beta p and w += alpha p, for each slot. p is
 * read only if a is 1, and written only if b is. */
DEVICE_FN double point_pcg_fold(const struct operands *o, i64 i)
{
    const int first = (int)o->ring.first, slots = (int)o->ring.slots;
    double w = o->u[0][i], p = o->a != 0 ? o->u[1][i] : 0;
    for (int k = first; k < first + (int)o->ring.count; k++) {
        const i64 slot = k < slots ? k : k - slots;
        p = o->u[2][slot * o->ring.points + i] + o->u[3][slot * PCG_FIELDS + PCG_BETA] * p;
        w += o->u[3][slot * PCG_FIELDS + PCG_ALPHA] * p;
    }
    o->u[0][i] = w;
    if (o->b != 0)
        o->u[1][i] = p;
    return 0;
}

/* Of u (u0), whose charge is w (u1), with c (u2): its product with w + c u, and the square of what
 * that misses the right side (u3) by. */
DEVICE_FN double point_pcg_energy(const struct operands *o, i64 i)
{
    return o->u[0][i] * (o->u[1][i] + o->u[2][i] * o->u[0][i]);
}

DEVICE_FN double point_pcg_misfit(const struct operands *o, i64 i)
{
    const double residual = o->u[3][i] - o->u[1][i] - o->u[2][i] * o->u[0][i];
    return residual * residual;
}

#endif
