/* Products of matrices: by the host's BLAS, the vendor's or, where there is neither, a kernel. */
#ifndef PSA_OPS_DENSE_H
#define PSA_OPS_DENSE_H

#include "ops/ops.h"

/* Stored by rows, whose stride is in doubles. */
struct matrix {
    psa_address start;
    int64_t rows, size, stride; /* as it is stored; the last two in doubles */
    bool is_adjoint;            /* it stands for the conjugate transpose of what is stored */
};

/* c = alpha a b + beta c. If beta is 0, c is not read. */
struct product {
    struct matrix c, a, b;
    bool is_complex;
    double alpha, beta;
    int64_t rows, columns, depth; /* of c, and of the sum; psai_multiply sets them */
};

static inline struct matrix adjoint(struct matrix matrix)
{
    matrix.is_adjoint = true;
    return matrix;
}

/* Products between these two take a BLAS, and others a slow loop of ours. "Unavailable" says why
 * there is none. */
int psai_dense_open(psa_context *context);
void psai_dense_close(psa_context *context);

/* The device memory that a vendor's BLAS may hold between them. */
int64_t psai_dense_bytes(const psa_context *context);

int psai_multiply(psa_context *context, struct product product);

/* Roughly, the flops of a product that take as long as one point of a real pair. It comes between
 * the two calls above, and times a GPU the first time. */
int psai_flops_per_point(psa_context *context, double *flops);

#endif
