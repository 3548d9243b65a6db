/* An MPI communicator as one of the library's. */
#ifndef PSA_MPI_GROUP_H
#define PSA_MPI_GROUP_H

#include <inttypes.h>
#include <mpi.h>
#include <stdbool.h>

#include "psolveraccel_mpi.h"

enum { MAX_CHANNELS = 8, MAX_MESSAGE_BYTES = 1 << 30 };

struct psa_mpi {
    psa_mpi *next;
    MPI_Comm comm;
    psa_context *context;
    psa_communicator *communicator;
    int64_t gpu_aware, message_bytes, agreed_message_bytes;
    bool is_entered; /* the context is, by the call that is running */

    /* What is left of each channel's swap. MPI counts in an int, so a long one goes in pieces. */
    struct stream {
        char *next;
        int64_t bytes;
        int peer;
        MPI_Request request;
    } streams[MAX_CHANNELS][2];
};

int psam_fail(int status, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* It returns early: use it only while the function holds nothing. */
#define TRY(call) \
    do { \
        const int tried_ = (call); \
        if (tried_ != PSA_OK) \
            return tried_; \
    } while (0)

/* That the handle is live, and MPI is running. */
int psam_check(const psa_mpi *mpi);

psa_start_fn psam_start;
psa_test_fn psam_test;

#endif
