/* The density of a pair of orbitals, a conj(b), from their real and imaginary parts at one point.
 * Host and device code. They are macros so that they serve doubles and the CPU's vectors alike, and
 * so that real orbitals have no imaginary part loaded. */
#ifndef PSA_OPS_PAIR_INC_H
#define PSA_OPS_PAIR_INC_H

#define PAIR_DENSITY_RE(is_complex, a_re, a_im, b_re, b_im) \
    ((is_complex) ? (a_re) * (b_re) + (a_im) * (b_im) : (a_re) * (b_re))
#define PAIR_DENSITY_IM(a_re, a_im, b_re, b_im) ((a_im) * (b_re) - (a_re) * (b_im))

/* An orbital's own pair counts half, which is this factor on a density whose power is summed. */
#define OWN_AMPLITUDE 0.70710678118654752440

#endif
