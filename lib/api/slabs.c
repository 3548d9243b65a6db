/* One solve on z slabs: the x pass, an all-to-all to columns of kx, the y and z passes, and back.
 * Only the rows of the grid itself travel, never those of the padding. */
#include <stdlib.h>

#include "orbitals/communicator.h"
#include "poisson/solve.h"

/* Compares the ranks' plans, and sets starts[r] to the first plane of rank r. */
static int gather_planes(psa_communicator *communicator, const psa_plan *plan,
                         const psa_green *green, int64_t **starts)
{
    *starts = calloc((size_t)communicator->ranks + 1, sizeof **starts);
    if (*starts == NULL)
        return PSA_OUT_OF_HOST_MEMORY("the ranks' planes");
    PSA_TRY(psai_compare_claims(communicator, plan, green, &(struct claims){.count = 0}));
    PSA_TRY(psai_agree(communicator, PSA_OK));
    PSA_TRY(psai_gather_starts(communicator, plan->part.planes, *starts));
    PSA_REQUIRE((*starts)[communicator->ranks] == plan->n[2],
                "the ranks' planes add up to %" PRId64 ", but n[2] is %" PRId64,
                (*starts)[communicator->ranks], plan->n[2]);
    return PSA_OK;
}

int psa_communicator_plan_create(psa_communicator *communicator, psa_context *context,
                                 const int64_t *n, const int64_t *periodic, int64_t planes,
                                 const psa_options *options, psa_plan **plan)
{
    if (plan != NULL)
        *plan = NULL;
    PSA_TRY(psai_begin_call(communicator));
    int64_t *starts = NULL;
    int status = psa_plan_create_part(context, n, periodic, planes, communicator->rank,
                                      communicator->ranks, options, plan);
    if (status == PSA_OK && plan != NULL)
        status = gather_planes(communicator, *plan, NULL, &starts);
    free(starts);
    status = psai_agree(communicator, status);
    if (status != PSA_OK && plan != NULL) {
        psai_destroy(*plan);
        *plan = NULL;
    }
    return status;
}

struct slabs {
    psa_communicator *communicator;
    psa_plan *plan;
    int64_t *starts; /* each rank's first plane */
    psa_address by_planes, by_columns;
};

/* The part of this rank's planes that has a peer's columns, or of its columns that has the peer's
 * planes. */
static struct message part_for(const struct slabs *s, int64_t peer, bool is_of_planes)
{
    const psa_plan *plan = s->plan;
    const int64_t of_column = plan->n[1] * plan->part.planes * COMPLEX_BYTES,
                  column = plan_first_column(plan, peer),
                  of_plane =
                      plan->n[1] * plan_extent(plan, COLUMN_PASSES, true).width * COMPLEX_BYTES;
    return is_of_planes ? (struct message){peer, s->by_planes + column * of_column,
                                           (plan_first_column(plan, peer + 1) - column) * of_column}
                        : (struct message){peer, s->by_columns + s->starts[peer] * of_plane,
                                           (s->starts[peer + 1] - s->starts[peer]) * of_plane};
}

static int transpose(const struct slabs *s, bool is_to_columns)
{
    psa_communicator *communicator = s->communicator;
    const struct message own[2] = {part_for(s, communicator->rank, is_to_columns),
                                   part_for(s, communicator->rank, !is_to_columns)};
    if (own->bytes > 0)
        PSA_TRY(psai_copy(s->plan->context, WITHIN_DEVICE, own[1].start, own[0].start, own->bytes));
    PSA_TRY(psai_agree(communicator, psai_synchronize(s->plan->context)));
    for (int64_t distance = 1; distance < communicator->ranks; distance++) {
        psai_start_swap(communicator, ORBITALS,
                        part_for(s, rank_after(communicator, -distance), is_to_columns),
                        part_for(s, rank_after(communicator, distance), !is_to_columns));
        psai_finish_swap(communicator, ORBITALS);
    }
    return PSA_OK;
}

static int solve(struct slabs *s, const psa_green *green, psa_address rho, psa_address potential,
                 double *energy)
{
    psa_communicator *communicator = s->communicator;
    psa_plan *plan = s->plan;
    PSA_TRY(psai_handle_check(plan, HANDLE_PLAN));
    PSA_REQUIRE(
        plan->part.count == communicator->ranks && plan->part.index == communicator->rank,
        "plan was not made by psa_mpi_plan_create or psa_communicator_plan_create for these ranks");
    PSA_TRY(psai_check_green(plan, green, false));
    PSA_TRY(psai_check_grids(plan->context, rho, potential,
                             plan->n[0] * plan->n[1] * plan->part.planes));
    PSA_TRY(gather_planes(communicator, plan, green, &s->starts));
    const struct extent rows = plan_extent(plan, ROWS_FORWARD, true),
                        columns = plan_extent(plan, COLUMN_PASSES, true);
    const int64_t bytes[2] = {rows.rows * rows.width * COMPLEX_BYTES,
                              columns.rows * columns.width * COMPLEX_BYTES};
    PSA_TRY(psai_message_buffer(plan, 0, false, bytes[0], &s->by_planes));
    PSA_TRY(psai_message_buffer(plan, 1, false, bytes[1], &s->by_columns));
    PSA_TRY(psai_open_channel(communicator, ORBITALS, plan, max64(bytes[0], bytes[1])));
    PSA_TRY(psa_stage_rows_forward(plan, rho, s->by_planes));
    PSA_TRY(transpose(s, true));
    PSA_TRY(psa_stage_columns(plan, green, s->by_columns));
    PSA_TRY(transpose(s, false));
    PSA_TRY(psai_agree(communicator, PSA_OK)); /* before any rank overwrites its potential */
    PSA_TRY(psa_stage_rows_inverse(plan, green, s->by_planes, rho, potential, energy));
    return psai_sum_over_ranks(communicator, energy, 1);
}

int psa_communicator_solve(psa_communicator *communicator, psa_plan *plan, const psa_green *green,
                           psa_address rho, psa_address potential, double *energy)
{
    PSA_TRY(psai_begin_call(communicator));
    struct slabs s = {communicator, .plan = plan};
    double sum = 0;
    const int status = psai_agree(communicator, solve(&s, green, rho, potential, &sum));
    free(s.starts);
    if (status == PSA_OK && energy != NULL)
        *energy = sum;
    return status;
}
