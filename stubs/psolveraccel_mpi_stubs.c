/* libpsolveraccel-mpi without MPI: the same symbols, each of which answers "unavailable".
 * SPDX-License-Identifier: BSD-3-Clause
 * Made by `make generate`, from tools/generate/templates/psolveraccel_mpi_stubs.c.in. */
#include "psolveraccel_mpi.h"

#include <stddef.h>

#undef psa_mpi_create

#if defined(__GNUC__)
#pragma GCC diagnostic ignored "-Wunused-parameter"
#endif
// NOLINTBEGIN(misc-unused-parameters, readability-non-const-parameter)

#define CLEARED(out) ((out) != NULL ? (*(out) = 0, unavailable()) : unavailable())

static int unavailable(void)
{
    return psa_error_report(PSA_ERROR_UNAVAILABLE,
                            "this program was linked with the stubs of libpsolveraccel-mpi");
}

int psa_mpi_create(psa_context *context, const void *communicator, psa_mpi **mpi)
{
    return CLEARED(mpi);
}

int psa_mpi_create_fortran(psa_context *context, int64_t communicator, psa_mpi **mpi)
{
    return CLEARED(mpi);
}

int psa_mpi_destroy(psa_mpi *mpi)
{
    return mpi == NULL ? PSA_OK : unavailable();
}

int psa_mpi_agree(psa_mpi *mpi, int64_t status)
{
    return unavailable();
}

int psa_mpi_set_int(psa_mpi *mpi, const char *name, int64_t value)
{
    return unavailable();
}

int psa_mpi_get_int(psa_mpi *mpi, const char *name, int64_t *value)
{
    return unavailable();
}

int psa_mpi_exchange(psa_mpi *mpi, psa_plan *plan, const psa_green *green, int64_t count,
                     psa_address orbitals, psa_address gradients, int64_t leading,
                     const double *occupations, const int64_t *spins, int64_t is_complex,
                     double scale, double *energy)
{
    return unavailable();
}

int psa_mpi_exchange_pairs(psa_mpi *mpi, psa_plan *plan, const psa_green *green,
                           const psa_pairs *pairs, double *energy)
{
    return unavailable();
}

int psa_mpi_exchange_stress(psa_mpi *mpi, psa_plan *plan, const psa_green *green,
                            const psa_pairs *pairs, double *stress)
{
    return unavailable();
}

int psa_mpi_plan_create(psa_mpi *mpi, const int64_t *n, const int64_t *periodic, int64_t planes,
                        const psa_options *options, psa_plan **plan)
{
    return CLEARED(plan);
}

int psa_mpi_solve(psa_mpi *mpi, psa_plan *plan, const psa_green *green, psa_address rho,
                  psa_address potential, double *energy)
{
    return unavailable();
}

// NOLINTEND(misc-unused-parameters, readability-non-const-parameter)
