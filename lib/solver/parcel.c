/* Orbitals on their way to another process. They go as the host gave them: coefficients are a
 * sixteenth of their grids. */
#include <string.h>

#include "solver/shared.h"

/* The Miller indices, the occupations and the orbitals follow. */
struct head {
    double k[3];
    int64_t count, waves, has_waves, has_gradients;
};

enum { HEAD_DOUBLES = sizeof(struct head) / REAL_BYTES };

static int64_t doubles_of(const psa_plan *plan, const psa_pairs *pairs, const struct kpoint *at,
                          bool of_gradients)
{
    const struct rows rows = psai_kpoint_rows(plan, pairs, at, of_gradients);
    return rows.count * rows.size;
}

struct load psai_parcel_load(const psa_plan *plan, const psa_pairs *pairs, int side)
{
    struct load load = {.kpoints = pairs_kpoint_count(pairs, side)};
    for (int64_t k = 0; k < load.kpoints; k++) {
        const struct kpoint at = psai_kpoint(pairs, side, k);
        load.doubles +=
            HEAD_DOUBLES + 3 * at.waves + at.set.count + doubles_of(plan, pairs, &at, false);
        load.gradient_doubles += doubles_of(plan, pairs, &at, true);
    }
    return load;
}

int psai_parcel_pack(const psa_plan *plan, const psa_pairs *pairs, int side, double *parcel)
{
    int status = PSA_OK;
    for (int64_t k = 0; k < pairs_kpoint_count(pairs, side); k++) {
        const struct kpoint at = psai_kpoint(pairs, side, k);
        const struct head head = {{at.k[0], at.k[1], at.k[2]},
                                  at.set.count,
                                  at.waves,
                                  at.miller != NULL,
                                  at.set.gradients != 0};
        memcpy(parcel, &head, sizeof head);
        parcel += HEAD_DOUBLES;
        if (at.miller != NULL)
            memcpy(parcel, at.miller, (size_t)(3 * at.waves) * sizeof *at.miller);
        parcel += 3 * at.waves;
        for (int64_t i = 0; i < at.set.count; i++)
            *parcel++ = at.set.occupations[i];
        if (status == PSA_OK)
            status =
                psai_rows_to_host(plan->context, psai_kpoint_rows(plan, pairs, &at, false), parcel);
        parcel += doubles_of(plan, pairs, &at, false);
    }
    return status;
}

void psai_parcel_open(const psa_plan *plan, const psa_pairs *pairs, double *parcel,
                      double *gradients, struct kpoints *list)
{
    list->orbitals = 0;
    for (struct kpoint *at = list->at; at < list->at + list->count; at++) {
        struct head head;
        memcpy(&head, parcel, sizeof head);
        double *occupations = parcel + HEAD_DOUBLES + 3 * head.waves;
        *at = (struct kpoint){{head.k[0], head.k[1], head.k[2]},
                              head.waves,
                              head.has_waves ? (void *)(parcel + HEAD_DOUBLES) : NULL,
                              {head.count, host_address(occupations + head.count),
                               head.has_gradients ? host_address(gradients) : 0,
                               .occupations = occupations},
                              .is_on_host = true};
        parcel = occupations + head.count + doubles_of(plan, pairs, at, false);
        gradients += doubles_of(plan, pairs, at, true);
        list->orbitals += head.count;
    }
}

int psai_parcel_add_back(psa_plan *plan, const psa_pairs *pairs, int side, const double *gradients)
{
    for (int64_t k = 0; k < pairs_kpoint_count(pairs, side); k++) {
        const struct kpoint at = psai_kpoint(pairs, side, k);
        PSA_TRY(psai_rows_add_from_host(plan, gradients, psai_kpoint_rows(plan, pairs, &at, true)));
        gradients += doubles_of(plan, pairs, &at, true);
    }
    return PSA_OK;
}
