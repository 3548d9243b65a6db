/* The exact exchange, and its stress. Both take an exchange that was gathered, checked and settled,
 * and are collective. */
#ifndef PSA_EXCHANGE_EXCHANGE_H
#define PSA_EXCHANGE_EXCHANGE_H

#include "orbitals/blocks.h"

/* Runs the pair loop, and leaves E / (-s dV) in the first of the context's scalars. Unless `energy`
 * is NULL, it waits and gives E. */
int psai_exchange(const psa_green *green, const struct exchange *exchange, double *energy);

/* Waits, and gives E from that scalar. */
int psai_fetch_exchange_energy(const psa_green *green, const struct exchange *exchange,
                               double *energy);

/* It takes the gradients out of the exchange's blocks. */
int psai_exchange_stress(const psa_green *green, struct exchange *exchange, double *stress);

#endif
