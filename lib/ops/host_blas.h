/* Finding a fast BLAS for the CPU, and starting it safely. */
#ifndef PSA_OPS_HOST_BLAS_H
#define PSA_OPS_HOST_BLAS_H

#include <stddef.h>
#include <stdint.h>

/* Integers go by reference, so on a little-endian machine those of 64 bits suit every BLAS. */
typedef void host_gemm_fn(const char *, const char *, const int64_t *, const int64_t *,
                          const int64_t *, const double *, const void *, const int64_t *,
                          const void *, const int64_t *, const double *, void *, const int64_t *,
                          size_t, size_t);

/* Sets the real and the complex product, unless they are set, or says "unavailable" and why. `file`
 * is "" for any BLAS. Threads that a BLAS starts keep the floating-point mode of this call. */
int psai_host_blas_open(const char *file, host_gemm_fn *gemm[2]);

#endif
