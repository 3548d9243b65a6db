/* An exchange whose orbitals are spread over processes. */
#ifndef PSA_SOLVER_SHARED_H
#define PSA_SOLVER_SHARED_H

#include "solver/exchange.h"

/* What a process knows of another before any orbital moves. */
struct census {
    int64_t status, rank; /* of the lowest rank that has failed */
    char message[512];
    int64_t has_two_sets, has_kpoints, orbitals[2];
    struct load { /* of a side, as a parcel */
        int64_t kpoints, doubles, gradient_doubles;
    } load[2];
    struct {
        int64_t is_complex, has_spinors, skips_off_mesh, list_count, wants_stress;
        uint64_t list_hash;
        double scale, tolerance;
    } common;
};

/* One side of a process's descriptor in host memory: a head for each k-point, and its arrays. */
struct load psai_parcel_load(const psa_plan *plan, const psa_pairs *pairs, int side);

/* Every head is written, even if a copy from the device fails. */
int psai_parcel_pack(const psa_plan *plan, const psa_pairs *pairs, int side, double *parcel);

/* Describes a parcel that has come, with room for its gradients in `gradients`. */
void psai_parcel_open(const psa_plan *plan, const psa_pairs *pairs, double *parcel,
                      double *gradients, struct kpoints *list);

/* Adds such gradients to the side that was packed. */
int psai_parcel_add_back(psa_plan *plan, const psa_pairs *pairs, int side, const double *gradients);

#endif
