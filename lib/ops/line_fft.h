#ifndef PSA_OPS_LINE_FFT_H
#define PSA_OPS_LINE_FFT_H

#include <stdint.h>

/* The forward DFT, in place, of complex lines[length][width]: any length, in time near-linear. */
int psai_line_fft(int64_t length, int64_t width, double *lines);

/* Bluestein's identity, j k = (j^2 + k^2 - (k - j)^2) / 2, makes a DFT of any length a convolution,
 * which may be padded to any `size` from 2 length - 2 on:
 *
 *     DFT(x) = chirp * inverse(filter * forward(chirp * x))
 *
 * The inverse DFT has the conjugates of both. This sets the complex chirp[length] and filter[size].
 */
int psai_chirp_tables(int64_t length, int64_t size, double *chirp, double *filter);

#endif
