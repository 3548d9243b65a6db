/* Exchange round a ring. In step s, rank r solves its own orbitals against those of rank r + s, and
 * sends back their share of the gradients; half a turn meets every pair of ranks once. With an even
 * number of ranks, the two that face each other in the last step each take half of their pairs.
 *
 * While a step is solved, the next step's orbitals arrive and the last step's gradients leave. A
 * rank's own pairs are split between the start and the end, to hide the first and the last. */
#include <sched.h>
#include <stdlib.h>
#include <string.h>

#include "channel.h"

enum { ORBITALS, GRADIENTS };
enum {
    VISITORS = 0,
    VISITORS_GRADIENTS = 2,
    RETURNED = 4
}; /* device buffers; the first are twos */

/* Orbitals that follow one another, by their numbers over all ranks. */
struct block {
    int64_t first, count;
    psa_address orbitals, gradients;
    int64_t stride; /* in bytes */
};

struct ring {
    psa_mpi *mpi;
    psa_plan *plan;
    const psa_green *green;
    psa_pairs *pairs;
    int64_t value_bytes, grid_bytes;
    bool has_gradients;
    struct block own;
    int *counts, *firsts; /* of each rank */
    double *occupations;
    int64_t *spins;
    struct channel channel[2];
    double energy;
};

static int rank_after(const struct ring *r, int steps)
{
    return (r->mpi->rank + steps + r->mpi->ranks) % r->mpi->ranks;
}

/* Of `count`, a multiple of 4 where it can be, since tiles are that wide. */
static int64_t half_of(int64_t count)
{
    return count >= 16 || count == 8 ? (count + 4) / 8 * 4 : count / 2;
}

/* How many of a rank's orbitals, from its first, it solves against the visitors of a step. */
static int64_t hosting(const struct ring *r, int rank, int step)
{
    return 2 * step == r->mpi->ranks && rank < step ? half_of(r->counts[rank]) : r->counts[rank];
}

/* The orbitals that a rank lends in a step, counted from its first. They have no addresses yet. */
static struct block lent(const struct ring *r, int rank, int step)
{
    const int ranks = r->mpi->ranks, host = (rank - step + ranks) % ranks;
    const int64_t first = 2 * step == ranks && rank < step ? half_of(r->counts[rank]) : 0;
    return (struct block){.first = first,
                          .count = hosting(r, host, step) > 0 ? r->counts[rank] - first : 0};
}

static struct block part_of(struct block block, int64_t offset, int64_t count)
{
    return (struct block){block.first + offset, count, block.orbitals + offset * block.stride,
                          block.gradients != 0 ? block.gradients + offset * block.stride : 0,
                          block.stride};
}

static struct block visitors(const struct ring *r, int step)
{
    const int owner = rank_after(r, step);
    const struct block theirs = lent(r, owner, step);
    const struct buffer *buffers = r->mpi->device + step % 2;
    return (struct block){r->firsts[owner] + theirs.first, theirs.count, buffers[VISITORS].address,
                          r->has_gradients ? buffers[VISITORS_GRADIENTS].address : 0,
                          r->grid_bytes};
}

static struct block travellers(const struct ring *r, int step)
{
    const struct block mine = lent(r, r->mpi->rank, step);
    return part_of(r->own, mine.first, mine.count);
}

/* MPI moves nothing unless it is called, so the exchange's progress function calls it. */
static int64_t keep_moving(int64_t done, int64_t total, void *data)
{
    struct ring *r = data;
    (void)done, (void)total;
    psam_channel_poll(&r->channel[ORBITALS]);
    psam_channel_poll(&r->channel[GRADIENTS]);
    return r->mpi->status != PSA_OK;
}

static void await(struct ring *r, int which)
{
    while (!psam_channel_poll(&r->channel[which])) {
        psam_channel_poll(&r->channel[1 - which]);
        sched_yield();
    }
}

static bool describe(struct ring *r, int64_t side, struct block block)
{
    const int64_t leading = block.stride / r->value_bytes;
    return STEP(r->mpi, psa_pairs_set_orbitals(r->pairs, side, block.count, block.orbitals, leading,
                                               r->occupations + block.first)) &&
           STEP(r->mpi, psa_pairs_set_gradients(r->pairs, side, block.gradients, leading));
}

static void renew_pairs(struct ring *r, double scale)
{
    psa_pairs_destroy(r->pairs);
    r->pairs = NULL;
    (void)(STEP(r->mpi, psa_pairs_create(&r->pairs)) &&
           STEP(r->mpi, psa_pairs_set_tolerance(r->pairs, 0)) && /* a block is not the whole */
           STEP(r->mpi, psa_pairs_set_scale(r->pairs, scale)) &&
           STEP(r->mpi, psa_pairs_set_complex(r->pairs, r->value_bytes == 16)));
}

/* The run of one spin that starts `offset` into the block. */
static struct block run_at(const struct ring *r, struct block block, int64_t offset)
{
    int64_t end = offset;
    while (end < block.count && r->spins[block.first + end] == r->spins[block.first + offset])
        end++;
    return part_of(block, offset, end - offset);
}

/* All pairs of equal spin between two blocks, or within one that is given twice. */
static void solve_blocks(struct ring *r, double scale, struct block left, struct block right)
{
    for (struct block a = run_at(r, left, 0); a.count > 0;
         a = run_at(r, left, a.first + a.count - left.first)) {
        const int64_t start = left.first == right.first ? a.first - left.first : 0;
        for (struct block b = run_at(r, right, start); b.count > 0;
             b = run_at(r, right, b.first + b.count - right.first)) {
            double energy = 0;
            if (r->spins[a.first] != r->spins[b.first])
                continue;
            renew_pairs(r, scale);
            if (describe(r, PSA_LEFT, a) && (a.first == b.first || describe(r, PSA_RIGHT, b)) &&
                (r->mpi->ranks == 1 ||
                 STEP(r->mpi, psa_pairs_set_progress(r->pairs, keep_moving, r))))
                psam_note(r->mpi, psa_exchange(r->plan, r->green, r->pairs, &energy));
            r->energy += energy;
            r->mpi->pairs += a.first == b.first ? a.count * (a.count + 1) / 2 : a.count * b.count;
        }
    }
}

static void add_grids(struct ring *r, int which, int way, int peer, psa_address start,
                      int64_t count, int64_t stride)
{
    for (int64_t k = 0; k < count; k++)
        psam_channel_add(&r->channel[which], way, peer, start + k * stride, r->grid_bytes);
}

static void send_orbitals(struct ring *r, int step)
{
    const struct block out = travellers(r, step), in = visitors(r, step);
    add_grids(r, ORBITALS, OUT, rank_after(r, -step), out.orbitals, out.count, out.stride);
    add_grids(r, ORBITALS, IN, rank_after(r, step), in.orbitals, in.count, in.stride);
    psam_channel_start(&r->channel[ORBITALS]);
}

static void send_gradients(struct ring *r, int step)
{
    const struct block out = visitors(r, step);
    add_grids(r, GRADIENTS, OUT, rank_after(r, step), out.gradients, out.count, out.stride);
    add_grids(r, GRADIENTS, IN, rank_after(r, -step), r->mpi->device[RETURNED].address,
              travellers(r, step).count, r->grid_bytes);
    psam_channel_start(&r->channel[GRADIENTS]);
}

static void take_gradients(struct ring *r, int step)
{
    const struct block mine = travellers(r, step);
    await(r, GRADIENTS);
    for (int64_t k = 0; k < mine.count; k++) {
        const psa_address gradient = mine.gradients + k * mine.stride;
        (void)STEP(r->mpi, psa_stage_combine(r->mpi->context, r->grid_bytes / 8, 1,
                                             r->mpi->device[RETURNED].address + k * r->grid_bytes,
                                             1, gradient, gradient));
    }
}

static void go_round(struct ring *r, double scale)
{
    const int steps = r->mpi->ranks / 2;
    const int64_t half = steps > 0 && r->has_gradients ? half_of(r->own.count) : 0;
    const struct block early = part_of(r->own, 0, half),
                       late = part_of(r->own, half, r->own.count - half);
    if (steps > 0)
        send_orbitals(r, 1);
    solve_blocks(r, scale, early, early);
    solve_blocks(r, scale, late, late);
    for (int step = 1; step <= steps; step++) {
        const struct block guests = visitors(r, step);
        await(r, ORBITALS);
        if (step < steps)
            send_orbitals(r, step + 1);
        if (r->has_gradients)
            (void)STEP(r->mpi, psa_memory_set(r->mpi->context, guests.gradients, 0,
                                              guests.count * r->grid_bytes));
        solve_blocks(r, scale, part_of(r->own, 0, hosting(r, r->mpi->rank, step)), guests);
        if (r->has_gradients && step > 1)
            take_gradients(r, step - 1);
        if (r->has_gradients)
            send_gradients(r, step);
    }
    solve_blocks(r, scale, early, late);
    if (r->has_gradients && steps > 0)
        take_gradients(r, steps);
}

/* An exchange of no pairs checks every argument and changes nothing. */
static int check_arguments(struct ring *r, int64_t leading, const double *occupations,
                           int64_t is_complex, double scale)
{
    psa_mpi *mpi = r->mpi;
    struct claims claims = {0};
    psam_claim_plan(mpi, &claims, r->plan, false);
    psam_claim_green(mpi, &claims, r->green);
    psam_claim(&claims, "is_complex", (double)is_complex);
    psam_claim(&claims, "scale", scale);
    renew_pairs(r, scale);
    if (STEP(mpi, psa_pairs_set_complex(r->pairs, is_complex)) &&
        STEP(mpi, psa_pairs_set_list(r->pairs, 0, NULL, NULL)) &&
        STEP(mpi, psa_pairs_set_orbitals(r->pairs, PSA_LEFT, r->own.count, r->own.orbitals, leading,
                                         occupations)) &&
        STEP(mpi, psa_pairs_set_gradients(r->pairs, PSA_LEFT, r->own.gradients, leading)) &&
        STEP(mpi, psa_exchange(r->plan, r->green, r->pairs, NULL))) {
        r->grid_bytes = psam_plan_int(mpi, r->plan, "points") * r->value_bytes;
        r->own.stride = leading != 0 ? leading * r->value_bytes : r->grid_bytes;
    }
    r->counts = psam_allocate(mpi, mpi->ranks, sizeof *r->counts);
    r->firsts = psam_allocate(mpi, mpi->ranks, sizeof *r->firsts);
    return psam_agree_on(mpi, &claims);
}

static int reserve(struct ring *r)
{
    psa_mpi *mpi = r->mpi;
    int64_t all = 0, most = 0;
    psam_gather_counts(mpi, 2 * r->own.count + (r->own.gradients != 0));
    for (int rank = 0; rank < mpi->ranks && all < INT32_MAX; rank++) {
        r->firsts[rank] = (int)all;
        all += r->counts[rank] = (int)(mpi->counts[rank] / 2);
        most = r->counts[rank] > most ? r->counts[rank] : most;
        r->has_gradients |= r->counts[rank] > 0 && mpi->counts[rank] % 2 != 0;
    }
    (void)REQUIRE(mpi, all < INT32_MAX, "the ranks have 2^31 orbitals or more");
    (void)REQUIRE(mpi, !r->has_gradients || r->own.count == 0 || r->own.gradients != 0,
                  "gradients is 0 here, but not on every rank");
    r->own.first = r->firsts[mpi->rank];
    r->occupations = psam_allocate(mpi, all, sizeof *r->occupations);
    r->spins = psam_allocate(mpi, all, sizeof *r->spins);

    const int64_t mine = mpi->ranks > 1 ? r->own.count * r->grid_bytes : 0,
                  theirs = mine > 0 ? most * r->grid_bytes : 0;
    for (int step = 1; step <= mpi->ranks / 2 && step <= 2; step++) {
        psam_device_buffer(mpi, VISITORS + step % 2, theirs);
        psam_device_buffer(mpi, VISITORS_GRADIENTS + step % 2, theirs * r->has_gradients);
    }
    psam_device_buffer(mpi, RETURNED, mine * r->has_gradients);
    psam_channel_open(&r->channel[ORBITALS], mpi, ORBITALS, most, (const int64_t[]){mine, theirs});
    psam_channel_open(&r->channel[GRADIENTS], mpi, GRADIENTS, most,
                      (const int64_t[]){theirs * r->has_gradients, mine * r->has_gradients});
    return psam_agree(mpi);
}

static void share_labels(struct ring *r, const double *occupations, const int64_t *spins)
{
    for (int64_t k = 0; k < r->own.count; k++) {
        r->occupations[r->own.first + k] = occupations != NULL ? occupations[k] : 1;
        r->spins[r->own.first + k] = spins != NULL ? spins[k] : 0;
    }
    psam_note_mpi(r->mpi, MPI_Allgatherv(MPI_IN_PLACE, 0, MPI_DOUBLE, r->occupations, r->counts,
                                         r->firsts, MPI_DOUBLE, r->mpi->comm));
    psam_note_mpi(r->mpi, MPI_Allgatherv(MPI_IN_PLACE, 0, MPI_INT64_T, r->spins, r->counts,
                                         r->firsts, MPI_INT64_T, r->mpi->comm));
}

int psa_mpi_exchange(psa_mpi *mpi, psa_plan *plan, const psa_green *green, int64_t count,
                     psa_address orbitals, psa_address gradients, int64_t leading,
                     const double *occupations, const int64_t *spins, int64_t is_complex,
                     double scale, double *energy)
{
    int status = psam_begin(mpi);
    if (status != PSA_OK)
        return status;
    struct ring r = {mpi, plan, green, .value_bytes = is_complex ? 16 : 8,
                     .own = {.count = count, .orbitals = orbitals, .gradients = gradients}};
    mpi->bytes_sent = mpi->pairs = 0;
    const bool is_entered = psam_note(mpi, psa_context_enter(mpi->context));
    status = check_arguments(&r, leading, occupations, is_complex, scale);
    status = status != PSA_OK ? status : reserve(&r);
    if (status == PSA_OK) {
        share_labels(&r, occupations, spins);
        go_round(&r, scale);
        status = psam_finish(mpi, r.energy, energy);
    }
    if (is_entered)
        psa_context_leave(mpi->context);
    psam_channel_close(&r.channel[ORBITALS]);
    psam_channel_close(&r.channel[GRADIENTS]);
    psa_pairs_destroy(r.pairs);
    free(r.counts);
    free(r.firsts);
    free(r.occupations);
    free(r.spins);
    return status;
}
