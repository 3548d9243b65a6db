/* A descriptor's exchange over the ranks. The library has the ring, and this carries its messages.
 */
#include "group.h"

enum { TAG = 2 }; /* after those of the channels */

static int piece_of(const psa_mpi *mpi, int64_t left)
{
    return (int)(left < 0                           ? 0
                 : left < mpi->agreed_message_bytes ? left
                                                    : mpi->agreed_message_bytes);
}

static int64_t swap(int64_t to, const void *out, int64_t out_bytes, int64_t from, void *in,
                    int64_t in_bytes, void *data)
{
    psa_mpi *mpi = data;
    for (int64_t at = 0; at < out_bytes || at < in_bytes; at += mpi->agreed_message_bytes) {
        const int sent = piece_of(mpi, out_bytes - at), received = piece_of(mpi, in_bytes - at);
        if (!psam_note_mpi(mpi, MPI_Sendrecv((const char *)out + (sent > 0 ? at : 0), sent,
                                             MPI_BYTE, sent > 0 ? (int)to : MPI_PROC_NULL, TAG,
                                             (char *)in + (received > 0 ? at : 0), received,
                                             MPI_BYTE, received > 0 ? (int)from : MPI_PROC_NULL,
                                             TAG, mpi->comm, MPI_STATUS_IGNORE)))
            return 1;
    }
    mpi->bytes_sent += out_bytes;
    return 0;
}

/* After psam_begin. */
static int share(psa_mpi *mpi, psa_plan *plan, const psa_green *green, const psa_pairs *pairs,
                 double *energy, double *stress)
{
    struct claims claims = {0};
    mpi->bytes_sent = 0;
    psam_claim_plan(mpi, &claims, plan, false);
    psam_claim_green(mpi, &claims, green);
    int status = psam_agree_on(mpi, &claims);
    if (status == PSA_OK)
        status = psa_exchange_shared(plan, green, pairs, mpi->rank, mpi->ranks, swap, mpi, energy,
                                     stress);
    return status;
}

int psa_mpi_exchange_pairs(psa_mpi *mpi, psa_plan *plan, const psa_green *green,
                           const psa_pairs *pairs, double *energy)
{
    const int status = psam_begin(mpi);
    return status != PSA_OK ? status : share(mpi, plan, green, pairs, energy, NULL);
}

int psa_mpi_exchange_stress(psa_mpi *mpi, psa_plan *plan, const psa_green *green,
                            const psa_pairs *pairs, double *stress)
{
    const int status = psam_begin(mpi);
    if (status != PSA_OK)
        return status;
    (void)REQUIRE(mpi, stress != NULL, "stress is NULL");
    return share(mpi, plan, green, pairs, NULL, stress);
}
