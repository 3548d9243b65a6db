/* Device memory on its way between ranks, in the background: straight if MPI can take device
 * addresses, and through pinned memory if not. */
#ifndef PSA_MPI_CHANNEL_H
#define PSA_MPI_CHANNEL_H

#include "group.h"

enum { OUT, IN };

struct channel {
    psa_mpi *mpi;
    int tag;
    enum { IDLE, LEAVING_DEVICE, ON_THE_WIRE, ENTERING_DEVICE } state;
    struct piece {
        int peer;
        psa_address address;
        int64_t bytes;
    } * pieces[2];
    int64_t piece_count[2];
    char *staging[2];
    MPI_Request *requests;
    int request_count;
    psa_event *event;
};

/* Makes room for that many pieces and bytes each way, so that nothing later can run short. */
void psam_channel_open(struct channel *channel, psa_mpi *mpi, int tag, int64_t pieces,
                       const int64_t bytes[2]);
void psam_channel_close(struct channel *channel);

/* Both ends must list the pieces between them alike. */
void psam_channel_add(struct channel *channel, int way, int peer, psa_address address,
                      int64_t bytes);

/* Waits for the context's queue, and sets the pieces going. */
void psam_channel_start(struct channel *channel);

/* Moves them on as far as it can without waiting; true once they have all arrived. */
bool psam_channel_poll(struct channel *channel);

#endif
