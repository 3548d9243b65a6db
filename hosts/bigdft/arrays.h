/* The host's arrays. Every use of one is announced here first. */
#ifndef PSA_BIGDFT_ARRAYS_H
#define PSA_BIGDFT_ARRAYS_H

#include "process.h"

int psab_allocate(int64_t count, psa_address *address);
void psab_free(psa_address address);
bool psab_has_arrays(void);

/* Each takes an address as the host knows it, and gives the device's: see mirror.h. A range that is
 * updated is read and written. */
psa_address psab_locate(psa_address start);
psa_address psab_read(psa_address start, int64_t count);
psa_address psab_write(psa_address start, int64_t count);
psa_address psab_update(psa_address start, int64_t count);

/* Notes that the array is a solver's own, which MPI never sees. It gives back `start`. */
psa_address psab_work_array(psa_address start);

void psab_upload(psa_address to, const double *from, int64_t count);
void psab_download(double *to, psa_address from, int64_t count);

/* The host may call MPI next. */
void psab_hand_over_arrays(void);

/* The host has fetched the energy of a solve, as it does for each pair of a staged exchange. */
void psab_count_staged_solve(void);

#endif
