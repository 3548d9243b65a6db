/* The ranks of a communicator, and how they come to one status. */
#ifndef PSA_MPI_GROUP_H
#define PSA_MPI_GROUP_H

#include <inttypes.h>
#include <mpi.h>
#include <stdbool.h>
#include <stddef.h>

#include "psolveraccel_mpi.h"

enum { MESSAGE_SIZE = 1024, MAX_MESSAGE_BYTES = 1 << 30 };

/* Memory that is kept from call to call, and grows. */
struct buffer {
    psa_address address;
    int64_t bytes;
};

enum { DEVICE_BUFFERS = 5, PINNED_BUFFERS = 4 };

struct psa_mpi {
    psa_mpi *next;
    MPI_Comm comm;
    int rank, ranks;
    psa_context *context;
    psa_context *mover; /* a second queue for staging, or the context itself */
    int64_t gpu_aware, message_bytes, agreed_message_bytes, bytes_sent, pairs;
    int status; /* this rank's first failure in the call that is running */
    char message[MESSAGE_SIZE];
    struct buffer device[DEVICE_BUFFERS], pinned[PINNED_BUFFERS];
    int64_t *counts; /* a number from each rank */
};

int psam_fail(int status, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* Checks the handle, and starts a collective call. */
int psam_begin(psa_mpi *mpi);

/* Keeps the first failure; true if there has been none. A rank that has failed does no more work,
 * but still sends and receives all that the others expect, up to the next agreement. */
bool psam_note(psa_mpi *mpi, int status);
#define STEP(mpi, call) ((mpi)->status == PSA_OK && psam_note(mpi, call))
#define REQUIRE(mpi, condition, ...) \
    STEP(mpi, (condition) ? PSA_OK : psam_fail(PSA_ERROR_ARGUMENT, __VA_ARGS__))
bool psam_note_mpi(psa_mpi *mpi, int code);

int psam_agree(psa_mpi *mpi);

/* Numbers that must be the same on every rank, to rounding. */
enum { MAX_CLAIMS = 40 };
struct claims {
    int count;
    const char *names[MAX_CLAIMS];
    double values[MAX_CLAIMS];
};

void psam_claim(struct claims *claims, const char *name, double value);
void psam_claim_plan(psa_mpi *mpi, struct claims *claims, psa_plan *plan, bool with_padding);
void psam_claim_green(psa_mpi *mpi, struct claims *claims, const psa_green *green);

/* As psam_agree, once it has checked those. */
int psam_agree_on(psa_mpi *mpi, const struct claims *claims);

/* Fills mpi->counts. */
void psam_gather_counts(psa_mpi *mpi, int64_t own);

/* Agrees, and sets *total to the sum of `own` unless it is NULL. */
int psam_finish(psa_mpi *mpi, double own, double *total);

int64_t psam_plan_int(psa_mpi *mpi, psa_plan *plan, const char *name);
psa_address psam_device_buffer(psa_mpi *mpi, int which, int64_t bytes);
char *psam_pinned_buffer(psa_mpi *mpi, int which, int64_t bytes);
void *psam_allocate(psa_mpi *mpi, int64_t count, size_t size);

static inline void *pointer_to(psa_address address)
{
    return (void *)(intptr_t)address; // NOLINT(performance-no-int-to-ptr)
}

#endif
