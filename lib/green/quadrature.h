#ifndef PSA_GREEN_QUADRATURE_H
#define PSA_GREEN_QUADRATURE_H

/* The Gauss-Legendre rule of `count` points on [0, 1], in rising order. */
void psai_gauss_legendre(int count, double *nodes, double *weights);

#endif
