/* Operations on element i of a few arrays. Host and device code: every backend runs these.
 * Each returns its term of the job's sum. */
#ifndef PSA_SOLVER_POINTWISE_INC_H
#define PSA_SOLVER_POINTWISE_INC_H

#define POINTWISE_ARRAYS 6

// clang-format off
#define POINTWISE_OPS(X) \
    X(sum) X(dot) X(scale) X(combine) X(product) X(add_product) \
    X(complex_density) X(complex_add_product)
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

#endif
