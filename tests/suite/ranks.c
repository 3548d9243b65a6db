#include "ranks.h"

#include <sched.h>

enum { LONGEST_STATUS = 1100 };

static bool is_long(const struct test_swap *swap)
{
    return swap->out_bytes > LONGEST_STATUS || swap->in_bytes > LONGEST_STATUS;
}

static int64_t start_swap(int64_t channel, int64_t to, const void *out, int64_t out_bytes,
                          int64_t from, void *in, int64_t in_bytes, void *data)
{
    struct test_rank *rank = data;
    struct test_swap *swap = &rank->swaps[channel];
    pthread_mutex_lock(&rank->all->lock);
    rank->all->is_broken |=
        ++rank->started == rank->failing_start || swap->is_sending || swap->is_receiving;
    *swap = (struct test_swap){
        to, from, out_bytes, in_bytes, (rank->started * 7 + rank->index) % 5, out, in, true, true};
    const bool is_broken = rank->all->is_broken;
    pthread_mutex_unlock(&rank->all->lock);
    return is_broken;
}

static int64_t test_swap(int64_t channel, void *data)
{
    struct test_rank *rank = data;
    struct test_swap *swap = &rank->swaps[channel];
    if (is_long(swap) && time(NULL) < rank->held_until)
        return 0;
    pthread_mutex_lock(&rank->all->lock);
    struct test_swap *theirs = &rank->all->rank[swap->from].swaps[channel];
    if (!rank->all->is_broken && swap->delay-- <= 0 && swap->is_receiving && theirs->is_sending &&
        theirs->to == rank->index) {
        rank->all->is_broken = theirs->out_bytes != swap->in_bytes;
        if (!rank->all->is_broken && swap->in_bytes > 0)
            memcpy(swap->in, theirs->out, (size_t)swap->in_bytes);
        swap->is_receiving = theirs->is_sending = false;
    }
    const int64_t state = rank->all->is_broken ? -1 : !swap->is_sending && !swap->is_receiving;
    rank->arrivals += state != 0 && is_long(swap);
    pthread_mutex_unlock(&rank->all->lock);
    return state;
}

static int64_t swap_and_wait(int64_t to, const void *out, int64_t out_bytes, int64_t from, void *in,
                             int64_t in_bytes, void *data)
{
    int64_t state = -start_swap(0, to, out, out_bytes, from, in, in_bytes, data);
    while (state == 0 && (state = test_swap(0, data)) == 0)
        sched_yield();
    return state < 0;
}

static void destroy_communicator(void *communicator)
{
    psa_communicator_destroy(communicator);
}

struct test_ranks *new_ranks(int64_t count, enum transport transport, const struct test_mesh *whole,
                             const char *settings)
{
    struct test_ranks *ranks = (struct test_ranks *)zeros(sizeof *ranks / sizeof(double) + 1);
    ranks->count = count;
    ranks->transport = transport;
    pthread_mutex_init(&ranks->lock, NULL);
    for (int64_t r = 0; r < count; r++) {
        struct test_rank *rank = &ranks->rank[r];
        *rank = (struct test_rank){ranks, r, new_context(settings), .mesh = *whole};
        struct solver *s = &rank->mesh.solver;
        rank->mesh.count[PSA_LEFT] = rank->mesh.count[PSA_RIGHT] = 0;
        OK(psa_plan_create(rank->context, s->grid.n, s->grid.periodic, NULL, &s->plan));
        OK(psa_green_create_cell(s->plan, whole->cell, options("%s", whole->interaction),
                                 &s->green));
        OK(psa_communicator_create(r, count, start_swap, test_swap, rank, &rank->communicator));
        at_end(destroy_communicator, rank->communicator);
        OK(psa_communicator_set_direct(
            rank->communicator, transport == DIRECT && backend_is("cpu") ? rank->context : NULL));
    }
    return ranks;
}

static void take_share(struct test_rank *rank, const struct test_mesh *whole, int side,
                       const int64_t *owners)
{
    for (const struct test_kpoint *at = whole->at[side]; at < whole->at[side] + whole->count[side];
         owners += at++->count) {
        struct test_kpoint part = *at;
        const int64_t size = at->size * (whole->has_spinors ? 2 : 1);
        part.count = 0;
        for (int64_t i = 0; i < at->count; i++) {
            const int64_t is_before = owners[i] < rank->index;
            part.count += owners[i] == rank->index;
            part.values += is_before * size;
            part.expected += is_before * size;
            part.occupations += is_before;
            if (whole->atoms != NULL) {
                part.projections += is_before * whole->atoms->projectors << whole->has_spinors;
                part.by_projections += is_before * whole->atoms->projectors << whole->has_spinors;
            }
        }
        if (part.count > 0)
            rank->mesh.at[side][rank->mesh.count[side]++] = part;
    }
}

void share_mesh(struct test_ranks *ranks, const struct test_mesh *whole, int64_t *const owners[2])
{
    for (struct test_rank *rank = ranks->rank; rank < ranks->rank + ranks->count; rank++) {
        for (int side = 0; side < 2; side++)
            take_share(rank, whole, side, owners[side]);
        use_context(rank->context);
        rank->pairs = describe_mesh(&rank->mesh);
    }
    use_context(NULL);
}

void expect_shared_gradients(struct test_ranks *ranks, double scale)
{
    for (struct test_rank *rank = ranks->rank; rank < ranks->rank + ranks->count; rank++) {
        use_context(rank->context);
        expect_mesh_gradients(&rank->mesh, scale);
    }
    use_context(NULL);
}

static void *run_rank(void *data)
{
    struct test_rank *rank = data;
    rank->all->call(rank);
    psa_error_message(rank->message, sizeof rank->message);
    return NULL;
}

void on_all_ranks(struct test_ranks *ranks, void (*call)(struct test_rank *rank))
{
    pthread_t threads[MAX_RANKS];
    const int64_t count = ranks->count;
    ranks->call = call;
    for (int64_t r = 0; r < count; r++)
        if (pthread_create(&threads[r], NULL, run_rank, &ranks->rank[r]) != 0)
            abort(); /* the others would wait for it */
    for (int64_t r = 0; r < count; r++)
        pthread_join(threads[r], NULL);
}

static int call_waiting(struct test_rank *rank, double *stress)
{
    const struct solver *s = &rank->mesh.solver;
    return psa_exchange_shared(s->plan, s->green, rank->pairs, rank->index, rank->all->count,
                               swap_and_wait, rank, &rank->energy, stress);
}

void call_exchange(struct test_rank *rank)
{
    const struct solver *s = &rank->mesh.solver;
    rank->status = rank->all->transport == WAITING
                       ? call_waiting(rank, NULL)
                       : psa_communicator_exchange(rank->communicator, s->plan, s->green,
                                                   rank->pairs, rank->spins, &rank->energy);
}

void call_stress(struct test_rank *rank)
{
    const struct solver *s = &rank->mesh.solver;
    rank->status = rank->all->transport == WAITING
                       ? call_waiting(rank, rank->stress)
                       : psa_communicator_exchange_stress(rank->communicator, s->plan, s->green,
                                                          rank->pairs, rank->stress);
}

void expect_success(const struct test_ranks *ranks)
{
    for (const struct test_rank *rank = ranks->rank; rank < ranks->rank + ranks->count; rank++)
        if (rank->status != PSA_OK)
            fail_at(__FILE__, __LINE__, "%s", rank->message);
}
