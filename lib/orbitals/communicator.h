/* The ranks that share a call: messages that travel beside the work, and one status for all.
 *
 * A rank that fails returns up to the public call, which ends with psai_agree. The other ranks meet
 * it there with their next agreement, so whatever is collective starts with one. */
#ifndef PSA_ORBITALS_COMMUNICATOR_H
#define PSA_ORBITALS_COMMUNICATOR_H

#include "green/green.h"

/* Each has a channel, which carries one swap at a time. Only the first two may be on the device. */
enum cargo { ORBITALS, GRADIENTS, MILLER, NUMBERS, STATUSES, CHANNELS };

struct message {
    int64_t peer;
    psa_address start;
    int64_t bytes;
};

struct failure {
    int64_t status, rank;
    char message[1024];
};

struct psa_communicator {
    struct handle handle;
    int64_t rank, ranks;
    psa_start_fn *start;
    psa_test_fn *test; /* NULL if `start` waits */
    void *data;
    const psa_context *direct; /* whose device addresses those two take; NULL for none */

    /* The rest belongs to the call that is running. */
    struct call {
        psa_context *context; /* of the device memory that is sent */
        struct counts {
            int64_t bytes_sent, pairs, waited; /* the last in nanoseconds */
        } counts;
        struct failure own;          /* this rank's first */
        struct failure known, heard; /* in an agreement: the lowest rank's so far, and a peer's */
        int64_t gap;                 /* to that peer; 0 when no agreement is under way */
        bool is_over;                /* all know of a failure, or cannot be told */
        bool is_broken;              /* a message has failed */
        struct channel {
            enum { IDLE, LEAVING_DEVICE, ON_THE_WIRE, ENTERING_DEVICE } state;
            struct message out, in;
            psa_address staging[2]; /* by direction; 0 unless device memory goes through the host */
            void *mark;
        } channels[CHANNELS];
    } call;
};

/* A NULL communicator stands for one process, here and in the collective calls below. */
static inline int64_t rank_in(const psa_communicator *communicator)
{
    return communicator != NULL ? communicator->rank : 0;
}

static inline int64_t ranks_in(const psa_communicator *communicator)
{
    return communicator != NULL ? communicator->ranks : 1;
}

static inline int64_t rank_after(const psa_communicator *communicator, int64_t distance)
{
    return (communicator->rank + distance + communicator->ranks) % communicator->ranks;
}

/* Checks the handle, and starts a public call. */
int psai_begin_call(psa_communicator *communicator);

/* Keeps this rank's first failure, for the next agreement. True if there has been none. */
bool psai_note(psa_communicator *communicator, int status);

/* Lets a channel carry that many bytes of the plan's device memory each way. */
int psai_open_channel(psa_communicator *communicator, enum cargo cargo, psa_plan *plan,
                      int64_t bytes);

/* Sends to one rank while it receives from another. The device must be done with both. Every rank
 * starts the same swaps in the same order, even after a failure, though they may have no bytes. */
void psai_start_swap(psa_communicator *communicator, enum cargo cargo, struct message out,
                     struct message in);
void psai_finish_swap(psa_communicator *communicator, enum cargo cargo);

/* Moves every swap and agreement on as far as it goes without waiting. `data` is the
 * communicator, as a context's poll gives it. */
void psai_advance(void *data);

/* Gives all the status of the lowest rank that has failed. The work may go on between the halves.
 */
int psai_agree(psa_communicator *communicator, int status);
void psai_start_agreement(psa_communicator *communicator);
int psai_finish_agreement(psa_communicator *communicator);

/* Numbers that must be the same on every rank, but for rounding. */
enum { MAX_CLAIMS = GREEN_PROPERTIES + 20 };
struct claims {
    int count;
    struct named_real of[MAX_CLAIMS];
};

static inline void claim(struct claims *claims, const char *name, double value)
{
    claims->of[claims->count++] = (struct named_real){name, value};
}

/* Compares the claims, and with them the grid and the Green's function unless that is NULL. */
int psai_compare_claims(psa_communicator *communicator, const psa_plan *plan,
                        const psa_green *green, struct claims *claims);

/* Adds up the values over the ranks, with the same bits on all. */
int psai_sum_over_ranks(psa_communicator *communicator, double *values, int64_t count);

/* Clears it unless every rank has it set. */
int psai_true_on_all(psa_communicator *communicator, bool *is_true);

/* Whether every rank has the same mark, which is below MOST_MARK. A negative one stands for none.
 */
enum { MOST_MARK = 65521 };
int psai_have_one_mark(psa_communicator *communicator, int64_t mark, bool *is_so);

/* A sum of values on the device, which pass through `on_host`. */
int psai_sum_on_device(psa_communicator *communicator, psa_context *context, psa_address values,
                       int64_t count, double *on_host);

/* Sends host memory to the rank that is `distance` behind, and receives from the one as far ahead.
 */
int psai_pass_back(psa_communicator *communicator, int64_t distance, const void *out,
                   int64_t out_bytes, void *in, int64_t in_bytes);

/* Hands round an array in which rank r has the elements from starts[r] to before starts[r + 1], or
 * element r if `starts` is NULL. It does not start with an agreement, and nor does the next. */
int psai_gather(psa_communicator *communicator, void *array, size_t size, const int64_t *starts);

/* Sets starts[r] to the sum of `count` over the ranks before r, for r up to all of them. */
int psai_gather_starts(psa_communicator *communicator, int64_t count, int64_t *starts);

#endif
