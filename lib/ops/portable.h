/* Lets the host compile the headers that are also device code (the *.inc.h files).
 * device/prelude.cl defines the same names for the devices. */
#ifndef PSA_OPS_PORTABLE_H
#define PSA_OPS_PORTABLE_H

#include <math.h>
#include <stdint.h>

typedef int64_t i64;

#define GLOBAL
#define DEVICE_FN static inline __attribute__((always_inline))
#define UNROLL_FULLY _Pragma("GCC unroll 16")

#endif
