/* BigDFT's calls in its own order, for either generation. */
#ifndef PSA_TESTS_BIGDFT_HOST_H
#define PSA_TESTS_BIGDFT_HOST_H

#include <stdbool.h>

#include "../../hosts/bigdft/abi.h"
#include "../../tools/analytic.h"

enum generation { HOST_1_9_6, HOST_2019, HOST_2019_WITHOUT_PLAN };

struct host {
    enum generation generation;
    struct lattice lattice;
    int n[3], box[3], lengths[3], periodic[3], points, rows, handle[4];
    void *plan;
    double scal, volume_element;
    psa_address w1, w2, rho, e, sum, scratch, kernel;
};

psa_address allocate(int count);
psa_address upload(const double *values, int count);
double *download(psa_address array, int count);

/* Host memory that lasts as long as the program. */
double *doubles(int count);

struct host open_host(enum generation generation, const int n[3], const int periodic[3]);
void close_host(struct host *h);

/* From RHO, through W1, to `to`. */
void pad_solve_unpad(struct host *h, psa_address to);

/* Of W2 and RHO. The sum goes to the host if that is not NULL. */
void finalize(struct host *h, psa_address extra, double *on_host);

struct block {
    psa_address orbitals, gradients;
    const double *occupations;
};

/* One pair of a direct exchange. The right block gets a gradient if it has an array for it. */
void exchange_pair(struct host *h, struct block left, int i, struct block right, int j);

#endif
