#ifndef PSA_BASE_CODELETS_H
#define PSA_BASE_CODELETS_H

#include "base/text.h"

enum { MAX_RADIX = 35, MAX_CPU_RADIX = 16 };

/* Writes `void name(cplx *v)`, a DFT of v[radix] in place, as straight-line code. The inputs from
 * `live` on are taken to be 0, and cost nothing. It uses DEVICE_FN, make_cplx, and the types cplx,
 * real and, for the constants, scalar. */
void psai_write_dft(struct text *source, const char *name, int radix, int live, bool is_inverse);

#endif
