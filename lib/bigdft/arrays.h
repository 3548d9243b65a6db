/* The host's device arrays. Every use of one is announced here first. */
#ifndef PSA_BIGDFT_ARRAYS_H
#define PSA_BIGDFT_ARRAYS_H

#include "process.h"

int psab_allocate(int64_t count, psa_address *address);
void psab_free(psa_address address);
bool psab_has_arrays(void);

/* Each gives back `start`. A range that is updated is read and written. */
psa_address psab_read(psa_address start, int64_t count);
psa_address psab_write(psa_address start, int64_t count);
psa_address psab_update(psa_address start, int64_t count);

void psab_upload(psa_address to, const double *from, int64_t count);
void psab_download(double *to, psa_address from, int64_t count);

/* The host has fetched the energy of a solve, as it does for each pair of a staged exchange. */
void psab_count_staged_solve(void);

#endif
