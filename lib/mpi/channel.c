#include "channel.h"

#include <stdlib.h>

void psam_channel_open(struct channel *channel, psa_mpi *mpi, int tag, int64_t pieces,
                       const int64_t bytes[2])
{
    *channel = (struct channel){.mpi = mpi, .tag = tag};
    const int64_t requests = 2 * pieces + (bytes[OUT] + bytes[IN]) / mpi->agreed_message_bytes;
    if (REQUIRE(mpi, requests < INT32_MAX, "message_bytes is too small for %" PRId64 " bytes",
                bytes[OUT]))
        channel->requests = psam_allocate(mpi, requests, sizeof(MPI_Request));
    for (int way = OUT; way <= IN; way++) {
        channel->pieces[way] = psam_allocate(mpi, pieces, sizeof(struct piece));
        if (!mpi->gpu_aware)
            channel->staging[way] = psam_pinned_buffer(mpi, 2 * tag + way, bytes[way]);
    }
}

void psam_channel_close(struct channel *channel)
{
    free(channel->pieces[OUT]);
    free(channel->pieces[IN]);
    free(channel->requests);
}

void psam_channel_add(struct channel *channel, int way, int peer, psa_address address,
                      int64_t bytes)
{
    channel->pieces[way][channel->piece_count[way]++] = (struct piece){peer, address, bytes};
}

/* MPI counts in an int, so a long piece goes as several messages. */
static void post(struct channel *channel, int way)
{
    psa_mpi *mpi = channel->mpi;
    int64_t staged = 0;
    for (int64_t p = 0; p < channel->piece_count[way]; staged += channel->pieces[way][p++].bytes) {
        const struct piece *piece = &channel->pieces[way][p];
        for (int64_t at = 0; at < piece->bytes; at += mpi->agreed_message_bytes) {
            void *start = mpi->gpu_aware ? pointer_to(piece->address + at)
                                         : channel->staging[way] + staged + at;
            const int64_t left = piece->bytes - at;
            const int bytes =
                (int)(left < mpi->agreed_message_bytes ? left : mpi->agreed_message_bytes);
            MPI_Request *request = &channel->requests[channel->request_count];
            channel->request_count +=
                psam_note_mpi(mpi, way == OUT ? MPI_Isend(start, bytes, MPI_BYTE, piece->peer,
                                                          channel->tag, mpi->comm, request)
                                              : MPI_Irecv(start, bytes, MPI_BYTE, piece->peer,
                                                          channel->tag, mpi->comm, request));
        }
        mpi->bytes_sent += way == OUT && piece->peer != mpi->rank ? piece->bytes : 0;
    }
}

static void stage(struct channel *channel, int way)
{
    psa_mpi *mpi = channel->mpi;
    int64_t staged = 0;
    for (int64_t p = 0; !mpi->gpu_aware && p < channel->piece_count[way];
         staged += channel->pieces[way][p++].bytes) {
        const struct piece *piece = &channel->pieces[way][p];
        if (piece->bytes > 0)
            (void)STEP(mpi,
                       way == OUT
                           ? psa_memory_download_async(mpi->mover, channel->staging[OUT] + staged,
                                                       piece->address, piece->bytes)
                           : psa_memory_upload_async(mpi->mover, piece->address,
                                                     channel->staging[IN] + staged, piece->bytes));
    }
    if (staged > 0 && !psam_note(mpi, psa_event_create(mpi->mover, &channel->event)) &&
        channel->event == NULL)
        psa_context_synchronize(mpi->mover);
}

static bool is_staged(struct channel *channel)
{
    int64_t is_done = 1;
    if (channel->event != NULL)
        psam_note(channel->mpi, psa_event_query(channel->event, &is_done));
    if (is_done) {
        psa_event_destroy(channel->event);
        channel->event = NULL;
    }
    return is_done;
}

void psam_channel_start(struct channel *channel)
{
    psam_note(channel->mpi, psa_context_synchronize(channel->mpi->context));
    post(channel, IN);
    stage(channel, OUT);
    channel->state = LEAVING_DEVICE;
    psam_channel_poll(channel);
}

bool psam_channel_poll(struct channel *channel)
{
    if (channel->state == LEAVING_DEVICE && is_staged(channel)) {
        post(channel, OUT);
        channel->state = ON_THE_WIRE;
    }
    int has_arrived = 0;
    MPI_Status *volatile ignored =
        MPI_STATUSES_IGNORE; /* gcc takes MPICH's constant for an array */
    if (channel->state == ON_THE_WIRE &&
        (!psam_note_mpi(channel->mpi, MPI_Testall(channel->request_count, channel->requests,
                                                  &has_arrived, ignored)) ||
         has_arrived)) {
        stage(channel, IN);
        channel->state = ENTERING_DEVICE;
    }
    if (channel->state == ENTERING_DEVICE && is_staged(channel)) {
        channel->piece_count[OUT] = channel->piece_count[IN] = channel->request_count = 0;
        channel->state = IDLE;
    }
    return channel->state == IDLE;
}
