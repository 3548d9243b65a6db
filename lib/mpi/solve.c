/* One solve on z slabs: the x pass, an all-to-all to columns of kx, the y and z passes, and back.
 * Only the rows of the grid itself travel, never those of the padding. */
#include <sched.h>

#include "channel.h"

enum { COMPLEX_BYTES = 16 };

int psa_mpi_plan_create(psa_mpi *mpi, const int64_t *n, const int64_t *periodic, int64_t planes,
                        const psa_options *options, psa_plan **plan)
{
    if (plan != NULL)
        *plan = NULL;
    int status = psam_begin(mpi);
    if (status != PSA_OK)
        return status;
    psa_plan *made = NULL;
    struct claims claims = {0};
    int64_t all_planes = 0;
    if (REQUIRE(mpi, plan != NULL, "plan is NULL"))
        psam_note(mpi, psa_plan_create_part(mpi->context, n, periodic, planes, mpi->rank,
                                            mpi->ranks, options, &made));
    psam_claim_plan(mpi, &claims, made, true);
    status = psam_agree_on(mpi, &claims);
    if (status == PSA_OK)
        psam_gather_counts(mpi, planes);
    for (int rank = 0; status == PSA_OK && rank < mpi->ranks; rank++)
        all_planes += mpi->counts[rank];
    if (status == PSA_OK && all_planes != n[2])
        status = psam_fail(PSA_ERROR_ARGUMENT,
                           "the ranks' planes add up to %" PRId64 ", but n[2] is %" PRId64,
                           all_planes, n[2]);
    if (status == PSA_OK && plan != NULL)
        *plan = made;
    else
        psa_plan_destroy(made);
    return status;
}

struct slabs {
    psa_mpi *mpi;
    int64_t ny, width;
    psa_address by_planes, by_columns;
    struct channel channel;
};

static int64_t columns_of(const struct slabs *s, int64_t rank)
{
    return s->width * (rank + 1) / s->mpi->ranks - s->width * rank / s->mpi->ranks;
}

static void transpose(struct slabs *s, bool to_columns)
{
    psa_mpi *mpi = s->mpi;
    psa_address in_planes = s->by_planes, in_columns = s->by_columns;
    for (int peer = 0; peer < mpi->ranks; peer++) {
        const int64_t of_my_planes =
            mpi->counts[mpi->rank] * s->ny * columns_of(s, peer) * COMPLEX_BYTES;
        const int64_t of_my_columns =
            mpi->counts[peer] * s->ny * columns_of(s, mpi->rank) * COMPLEX_BYTES;
        if (peer == mpi->rank) {
            (void)STEP(mpi, psa_memory_copy(mpi->context, to_columns ? in_columns : in_planes,
                                            to_columns ? in_planes : in_columns, of_my_planes));
        } else {
            psam_channel_add(&s->channel, to_columns ? OUT : IN, peer, in_planes, of_my_planes);
            psam_channel_add(&s->channel, to_columns ? IN : OUT, peer, in_columns, of_my_columns);
        }
        in_planes += of_my_planes;
        in_columns += of_my_columns;
    }
    psam_channel_start(&s->channel);
    while (!psam_channel_poll(&s->channel))
        sched_yield();
}

/* The last pass would refuse these only when other ranks have written theirs. */
static void check_potential(psa_mpi *mpi, psa_address rho, psa_address potential, int64_t bytes)
{
    const uint64_t gap =
        rho > potential ? (uint64_t)rho - (uint64_t)potential : (uint64_t)potential - (uint64_t)rho;
    (void)STEP(mpi, psa_memory_check(mpi->context, "potential", potential, bytes));
    (void)REQUIRE(mpi, potential % 8 == 0, "potential is 0x%" PRIx64 ", not a multiple of 8",
                  (uint64_t)potential);
    (void)REQUIRE(mpi, gap == 0 || gap >= (uint64_t)bytes, "rho and potential partly overlap");
}

static int set_up(struct slabs *s, psa_plan *plan, const psa_green *green)
{
    psa_mpi *mpi = s->mpi;
    const int64_t values[] = {psam_plan_int(mpi, plan, "n_y"), psam_plan_int(mpi, plan, "n_z"),
                              psam_plan_int(mpi, plan, "padded_x")};
    const int64_t planes = psam_plan_int(mpi, plan, "planes");
    (void)REQUIRE(mpi,
                  psam_plan_int(mpi, plan, "parts") == mpi->ranks &&
                      psam_plan_int(mpi, plan, "part") == mpi->rank,
                  "plan was not made by psa_mpi_plan_create for this communicator");
    struct claims claims = {0};
    psam_claim_plan(mpi, &claims, plan, true);
    psam_claim_green(mpi, &claims, green);
    const int status = psam_agree_on(mpi, &claims);
    if (status != PSA_OK)
        return status;
    psam_gather_counts(mpi, planes);
    int64_t all_planes = 0;
    for (int rank = 0; rank < mpi->ranks; rank++)
        all_planes += mpi->counts[rank];
    (void)REQUIRE(mpi, all_planes == values[1], "plan is not the same one on every rank");

    s->ny = values[0];
    s->width = values[2] / 2 + 1;
    const int64_t of_planes = planes * s->ny * s->width * COMPLEX_BYTES;
    const int64_t of_columns = values[1] * s->ny * columns_of(s, mpi->rank) * COMPLEX_BYTES;
    const int64_t most = of_planes > of_columns ? of_planes : of_columns;
    s->by_planes = psam_device_buffer(mpi, 0, of_planes);
    s->by_columns = psam_device_buffer(mpi, 1, of_columns);
    psam_channel_open(&s->channel, mpi, 0, mpi->ranks, (const int64_t[]){most, most});
    return psam_agree(mpi);
}

int psa_mpi_solve(psa_mpi *mpi, psa_plan *plan, const psa_green *green, psa_address rho,
                  psa_address potential, double *energy)
{
    int status = psam_begin(mpi);
    if (status != PSA_OK)
        return status;
    struct slabs s = {.mpi = mpi};
    mpi->bytes_sent = mpi->pairs = 0;
    const bool is_entered = psam_note(mpi, psa_context_enter(mpi->context));
    status = set_up(&s, plan, green);
    if (status == PSA_OK) {
        check_potential(mpi, rho, potential,
                        8 * psam_plan_int(mpi, plan, "n_x") * s.ny * mpi->counts[mpi->rank]);
        (void)STEP(mpi, psa_stage_rows_forward(plan, rho, s.by_planes));
        transpose(&s, true);
        (void)STEP(mpi, psa_stage_columns(plan, green, s.by_columns));
        transpose(&s, false);
        status = psam_agree(mpi); /* before any rank overwrites its potential */
    }
    if (is_entered)
        psa_context_leave(mpi->context);
    psam_channel_close(&s.channel);
    if (status != PSA_OK)
        return status;
    double share = 0;
    (void)STEP(mpi, psa_stage_rows_inverse(plan, green, s.by_planes, rho, potential, &share));
    return psam_finish(mpi, share, energy);
}
