/* The communicator's two functions. A channel is an MPI tag. */
#include "group.h"

enum { IN, OUT }; /* receives are posted first */

// NOLINTBEGIN(clang-analyzer-optin.mpi.MPI-Checker): a later call tests each request

/* Posts the next piece, if the last has gone. Returns as psam_test. */
static int64_t advance(const psa_mpi *mpi, struct stream *stream, int way, int tag)
{
    for (int is_done = 1;;) {
        if (MPI_Test(&stream->request, &is_done, MPI_STATUS_IGNORE) != MPI_SUCCESS)
            return -1;
        if (!is_done || stream->bytes == 0)
            return is_done != 0;
        const int bytes =
            (int)(stream->bytes < mpi->agreed_message_bytes ? stream->bytes
                                                            : mpi->agreed_message_bytes);
        if ((way == IN ? MPI_Irecv(stream->next, bytes, MPI_BYTE, stream->peer, tag, mpi->comm,
                                   &stream->request)
                       : MPI_Isend(stream->next, bytes, MPI_BYTE, stream->peer, tag, mpi->comm,
                                   &stream->request)) != MPI_SUCCESS)
            return -1;
        stream->next += bytes;
        stream->bytes -= bytes;
    }
}

int64_t psam_test(int64_t channel, void *data)
{
    psa_mpi *mpi = data;
    const int64_t in = advance(mpi, &mpi->streams[channel][IN], IN, (int)channel),
                  out = advance(mpi, &mpi->streams[channel][OUT], OUT, (int)channel);
    return in < out ? in : out;
}

int64_t psam_start(int64_t channel, int64_t to, const void *out, int64_t out_bytes, int64_t from,
                   void *in, int64_t in_bytes, void *data)
{
    psa_mpi *mpi = data;
    mpi->streams[channel][IN] = (struct stream){in, in_bytes, (int)from, MPI_REQUEST_NULL};
    mpi->streams[channel][OUT] = (struct stream){(char *)out, out_bytes, (int)to, MPI_REQUEST_NULL};
    return psam_test(channel, mpi) < 0;
}

// NOLINTEND(clang-analyzer-optin.mpi.MPI-Checker)
