/* Operations on element i of a few arrays. Host and device code: every backend runs these.
 * Each returns its term of the job's sum. */
#ifndef PSA_SOLVER_POINTWISE_INC_H
#define PSA_SOLVER_POINTWISE_INC_H

#define POINTWISE_ARRAYS 6

// clang-format off
#define POINTWISE_OPS(X) \
    X(sum) X(dot) X(scale) X(combine) X(product) X(add_product) \
    X(complex_density) X(complex_add_product) \
    X(root) X(offset) X(quotient) X(pcg_coefficient) X(pcg_direction) X(pcg_step)
// clang-format on

#define POINTWISE_ENUMERATOR(name) POINTWISE_##name,
enum pointwise_op { POINTWISE_OPS(POINTWISE_ENUMERATOR) POINTWISE_OP_COUNT };

struct operands {
    GLOBAL double *u[POINTWISE_ARRAYS];
    double a, b;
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

/* u0 = u1 conj(u2) */
DEVICE_FN double point_complex_density(const struct operands *o, i64 i)
{
    const double pr = o->u[1][2 * i], pi = o->u[1][2 * i + 1];
    const double qr = o->u[2][2 * i], qi = o->u[2][2 * i + 1];
    o->u[0][2 * i] = pr * qr + pi * qi;
    o->u[0][2 * i + 1] = pi * qr - pr * qi;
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

/* The rest are the steps of solvent.c. */
DEVICE_FN double point_root(const struct operands *o, i64 i)
{
    o->u[0][i] = sqrt(o->u[1][i]);
    return 0;
}

DEVICE_FN double point_offset(const struct operands *o, i64 i)
{
    o->u[0][i] -= o->a;
    return 0;
}

DEVICE_FN double point_quotient(const struct operands *o, i64 i)
{
    const double quotient = (o->u[1][i] - o->a) / o->u[2][i];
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

/* With the arrays p, q, z, r, c and t = a / b: p = z + t p, q = r + c z + t q. */
DEVICE_FN double point_pcg_direction(const struct operands *o, i64 i)
{
    const double t = o->a / o->b, z = o->u[2][i], p = z + t * o->u[0][i];
    const double q = o->u[3][i] + o->u[4][i] * z + t * o->u[1][i];
    o->u[0][i] = p;
    o->u[1][i] = q;
    return p * q;
}

/* With the arrays u, r, p, q and t = a / b: u += t p, r -= t q. */
DEVICE_FN double point_pcg_step(const struct operands *o, i64 i)
{
    const double t = o->a / o->b, u = o->u[0][i] + t * o->u[2][i], r = o->u[1][i] - t * o->u[3][i];
    o->u[0][i] = u;
    o->u[1][i] = r;
    return r * r;
}

#endif
