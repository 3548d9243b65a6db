/* Threads as ranks, on a transport of the test's own. So every backend runs the ring, with no MPI.
 */
#ifndef PSA_TESTS_RANKS_H
#define PSA_TESTS_RANKS_H

#include <pthread.h>
#include <time.h>

#include "meshes.h"

enum { MAX_RANKS = 12, TEST_CHANNELS = 8 };

/* DIRECT takes device addresses, on the CPU. WAITING is psa_exchange_shared. */
enum transport { STAGED, DIRECT, WAITING };

struct test_rank {
    struct test_ranks *all;
    int64_t index;
    psa_context *context;
    psa_communicator *communicator;
    struct test_mesh mesh; /* its share of the orbitals, with its own plan and function */
    psa_pairs *pairs;
    const int64_t *spins;

    int status;
    char message[1024];
    double energy, stress[9];

    /* A message is copied as late as can be, so one whose buffer is reused too soon is spoilt. */
    struct test_swap {
        int64_t to, from, out_bytes, in_bytes, delay;
        const void *out;
        void *in;
        bool is_sending, is_receiving;
    } swaps[TEST_CHANNELS];
    int64_t started, failing_start; /* the second makes that start fail, unless 0 */
    int64_t arrivals;               /* the swaps that have ended, of more than a status */
    time_t held_until;              /* none of those ends before then */
};

struct test_ranks {
    int64_t count;
    enum transport transport;
    pthread_mutex_t lock;
    bool is_broken;
    void (*call)(struct test_rank *rank);
    struct test_rank rank[MAX_RANKS];
};

/* Each rank gets a context with these settings, a communicator, and the mesh with no orbitals. */
struct test_ranks *new_ranks(int64_t count, enum transport transport, const struct test_mesh *whole,
                             const char *settings);

/* Gives the ranks the orbitals in turn, owners[side][orbital] rising, and describes them. */
void share_mesh(struct test_ranks *ranks, const struct test_mesh *whole, int64_t *const owners[2]);
void expect_shared_gradients(struct test_ranks *ranks, double scale);

/* Has every rank make the call at once. It sets rank->status. */
void on_all_ranks(struct test_ranks *ranks, void (*call)(struct test_rank *rank));
void expect_success(const struct test_ranks *ranks);
void call_exchange(struct test_rank *rank);
void call_stress(struct test_rank *rank);

#endif
