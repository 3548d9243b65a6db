#ifndef PSA_GREEN_LINE_FFT_H
#define PSA_GREEN_LINE_FFT_H

#include <stdint.h>

/* The forward DFT, in place, of complex lines[length][width]: any length, in time near-linear. */
int psai_line_fft(int64_t length, int64_t width, double *lines);

#endif
