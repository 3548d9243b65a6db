/* The collective calls, each of which is one of the communicator's. */
#include <stddef.h>

#include "group.h"

static int least_over_ranks(const psa_mpi *mpi, int64_t own, int64_t *least)
{
    const int code = MPI_Allreduce(&own, least, 1, MPI_INT64_T, MPI_MIN, mpi->comm);
    return code == MPI_SUCCESS ? PSA_OK : psam_fail(PSA_ERROR_DEVICE, "MPI_Allreduce failed");
}

/* An MPI that takes device addresses needs their device to be current, until `end`. If the context
 * is bad, the call itself will say so on all ranks. */
static int begin(psa_mpi *mpi)
{
    TRY(psam_check(mpi));
    TRY(least_over_ranks(mpi, mpi->message_bytes, &mpi->agreed_message_bytes));
    mpi->is_entered = mpi->gpu_aware && psa_context_enter(mpi->context) == PSA_OK;
    psa_communicator_set_direct(mpi->communicator, mpi->is_entered ? mpi->context : NULL);
    return PSA_OK;
}

static int end(const psa_mpi *mpi, int status)
{
    if (mpi->is_entered)
        psa_context_leave(mpi->context);
    return status;
}

int psa_mpi_agree(psa_mpi *mpi, int64_t status)
{
    TRY(psam_check(mpi));
    return psa_communicator_agree(mpi->communicator, status);
}

/* The exact exchange of one plain set. */
static int describe(const psa_mpi *mpi, int64_t count, psa_address orbitals, psa_address gradients,
                    int64_t leading, const double *occupations, psa_pairs **pairs)
{
    int64_t none_has_gradients = 0;
    TRY(least_over_ranks(mpi, count == 0 || gradients == 0, &none_has_gradients));
    if (count != 0 && gradients == 0 && !none_has_gradients)
        return psam_fail(PSA_ERROR_ARGUMENT, "gradients is 0 here, but not on every rank");
    TRY(psa_pairs_create(pairs));
    TRY(psa_pairs_set_tolerance(*pairs, 0));
    TRY(psa_pairs_set_orbitals(*pairs, PSA_LEFT, count, orbitals, leading, occupations));
    return psa_pairs_set_gradients(*pairs, PSA_LEFT, gradients, leading);
}

int psa_mpi_exchange(psa_mpi *mpi, psa_plan *plan, const psa_green *green, int64_t count,
                     psa_address orbitals, psa_address gradients, int64_t leading,
                     const double *occupations, const int64_t *spins, int64_t is_complex,
                     double scale, double *energy)
{
    TRY(begin(mpi));
    psa_pairs *pairs = NULL;
    int status = describe(mpi, count, orbitals, gradients, leading, occupations, &pairs);
    status = status != PSA_OK ? status : psa_pairs_set_scale(pairs, scale);
    status = status != PSA_OK ? status : psa_pairs_set_complex(pairs, is_complex);
    status = psa_communicator_agree(mpi->communicator, status);
    if (status == PSA_OK)
        status = psa_communicator_exchange(mpi->communicator, plan, green, pairs, spins, energy);
    psa_pairs_destroy(pairs);
    return end(mpi, status);
}

int psa_mpi_exchange_pairs(psa_mpi *mpi, psa_plan *plan, const psa_green *green,
                           const psa_pairs *pairs, double *energy)
{
    TRY(begin(mpi));
    return end(mpi, psa_communicator_exchange(mpi->communicator, plan, green, pairs, NULL, energy));
}

int psa_mpi_exchange_stress(psa_mpi *mpi, psa_plan *plan, const psa_green *green,
                            const psa_pairs *pairs, double *stress)
{
    TRY(begin(mpi));
    return end(mpi,
               psa_communicator_exchange_stress(mpi->communicator, plan, green, pairs, stress));
}

int psa_mpi_plan_create(psa_mpi *mpi, const int64_t *n, const int64_t *periodic, int64_t planes,
                        const psa_options *options, psa_plan **plan)
{
    if (plan != NULL)
        *plan = NULL;
    TRY(begin(mpi));
    return end(mpi, psa_communicator_plan_create(mpi->communicator, mpi->context, n, periodic,
                                                 planes, options, plan));
}

int psa_mpi_solve(psa_mpi *mpi, psa_plan *plan, const psa_green *green, psa_address rho,
                  psa_address potential, double *energy)
{
    TRY(begin(mpi));
    return end(mpi, psa_communicator_solve(mpi->communicator, plan, green, rho, potential, energy));
}
