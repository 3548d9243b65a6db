/* What the library must know of the host's process, and leave as it was. */
#ifndef PSA_BASE_PROCESS_H
#define PSA_BASE_PROCESS_H

#include <stdbool.h>
#include <stdint.h>

/* The forks between this process and the one that first called psai_watch_forks. A child has none
 * of its parent's threads, and GNU's OpenMP and every GPU driver would wait for them for ever. */
void psai_watch_forks(void);
int psai_forks(void);

/* Whether the program has a dynamic loader. Without one, opening a vendor's library crashes. */
bool psai_can_load_libraries(void);

/* Our arithmetic on the calling thread comes between these. It rounds to nearest and has no traps,
 * so that every thread gives the same bits. It takes numbers below 2e-308 for 0: the far tails of
 * orbitals are full of them, and each costs a hundred cycles. The second puts back the host's mode
 * and flags. */
uint64_t psai_arithmetic_begin(void);
void psai_arithmetic_end(uint64_t hosts);

/* By a clock that never goes back. */
int64_t psai_nanoseconds(void);

#endif
