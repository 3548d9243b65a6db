/* libpsolveraccel-mpi: exchange and solves over the ranks of a communicator. docs/mpi.md has the
 * method and its costs. SPDX-License-Identifier: BSD-3-Clause
 *
 * The conventions are those of psolveraccel.h. Every call but _set_int and _get_int is collective,
 * and waits. An error on any rank is returned on all, with that rank's message. The one exception
 * is a bad `mpi` handle or communicator, with which a rank cannot reach the others. */
#ifndef PSOLVERACCEL_MPI_H
#define PSOLVERACCEL_MPI_H

#include "psolveraccel.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct psa_mpi psa_mpi;

/* `communicator` points to an MPI_Comm, which is duplicated. The context must outlive the result.
 */
int psa_mpi_create(psa_context *context, const void *communicator /* in host */,
                   psa_mpi **mpi /* out host */);

/* The same from Fortran's integer handle. */
int psa_mpi_create_fortran(psa_context *context, int64_t communicator,
                           psa_mpi **mpi /* out host */);

int psa_mpi_destroy(psa_mpi *mpi);

/* Gives every rank the status and the message of the first rank whose `status` is not PSA_OK. */
int psa_mpi_agree(psa_mpi *mpi, int64_t status);

/* "gpu_aware" (1 hands device addresses to MPI, 0 stages through pinned memory) and "message_bytes"
 * (the longest message, up to 2^30; the least over the ranks counts). */
int psa_mpi_set_int(psa_mpi *mpi, const char *name, int64_t value);

/* Those two, and all that psa_communicator_get_int gives, such as "rank" and "bytes_sent". */
int psa_mpi_get_int(psa_mpi *mpi, const char *name, int64_t *value /* out host */);

/* psa_exchange for one set, of which this rank has `count` orbitals, perhaps none. Every rank has a
 * whole plan for the same grid. Pairs are formed between equal spins[count]; NULL makes all 0. Keep
 * equal spins together for speed. `leading` is for orbitals and gradients alike. The gradients may
 * be 0 on all ranks. Unless NULL, `energy` gets the sum over all ranks. */
int psa_mpi_exchange(psa_mpi *mpi, psa_plan *plan, const psa_green *green, int64_t count,
                     psa_address orbitals /* in device */,
                     psa_address gradients /* inout device optional */, int64_t leading,
                     const double *occupations /* in host[count] optional */,
                     const int64_t *spins /* in host[count] optional */, int64_t is_complex,
                     double scale, double *energy /* out host optional */);

/* psa_exchange for the orbitals of all ranks, each of which describes its own: any k-points, and
 * any of a k-point's bands, or none. The descriptors must agree in the scale, the kind of values
 * and the list, which numbers each side's orbitals through the ranks in turn. Progress is each
 * rank's own. Unless NULL, `energy` gets the sum over all ranks. Since 1.1. */
int psa_mpi_exchange_pairs(psa_mpi *mpi, psa_plan *plan, const psa_green *green,
                           const psa_pairs *pairs, double *energy /* out host optional */);

/* Likewise psa_exchange_stress. Since 1.1. */
int psa_mpi_exchange_stress(psa_mpi *mpi, psa_plan *plan, const psa_green *green,
                            const psa_pairs *pairs, double *stress /* out host[9] */);

/* A plan for a grid in z slabs, in the order of the ranks; this one has `planes`, perhaps none.
 * Make its Green's functions, and destroy it, as any other plan's. */
int psa_mpi_plan_create(psa_mpi *mpi, const int64_t *n /* in host[3] */,
                        const int64_t *periodic /* in host[3] */, int64_t planes,
                        const psa_options *options, psa_plan **plan /* out host */);

/* psa_solve on this rank's slab. Unless NULL, `energy` gets the sum over all ranks. */
int psa_mpi_solve(psa_mpi *mpi, psa_plan *plan, const psa_green *green,
                  psa_address rho /* in device */, psa_address potential /* out device */,
                  double *energy /* out host optional */);

#ifdef __cplusplus
}
#endif

/* Open MPI's communicator is itself a pointer, so it would pass for its own address and crash. */
struct ompi_communicator_t;
struct MPI_ABI_Comm;
#if defined __cplusplus && __cplusplus >= 201103L
extern int psa_mpi_create(psa_context *, ompi_communicator_t *, psa_mpi **) = delete;
extern int psa_mpi_create(psa_context *, MPI_ABI_Comm *, psa_mpi **) = delete;
#elif defined __STDC_VERSION__ && __STDC_VERSION__ >= 201112L
// clang-format off
#define psa_mpi_create(context, communicator, mpi) _Generic((communicator), \
    struct ompi_communicator_t *: "pass the address of the MPI_Comm", \
    struct MPI_ABI_Comm *: "pass the address of the MPI_Comm", \
    int: "pass the address of the MPI_Comm", default: psa_mpi_create)(context, communicator, mpi)
// clang-format on
#endif

#endif
