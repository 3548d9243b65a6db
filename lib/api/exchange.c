/* The public ways into an exchange. On one process or on many, each takes the same steps. */
#include <stdlib.h>

#include "api/pairs.h"
#include "charges/projections.h"
#include "exchange/exchange.h"
#include "exchange/settle.h"
#include "orbitals/communicator.h"
#include "orbitals/regroup.h"

struct request {
    psa_communicator *communicator; /* NULL on one process */
    psa_plan *plan;
    const psa_green *green;
    const psa_pairs *pairs;
    const int64_t *spins;
    bool wants_stress, wants_forces; /* alone */
    double *result;                  /* the energy, which may be NULL, or the stress */
};

/* A number that tells one host's operations and leeway from another's. */
static double signature_of(const struct symmetry *symmetry)
{
    double sum = symmetry != NULL ? symmetry->leeway : 0;
    for (int g = 0; symmetry != NULL && g < symmetry->group.count; g++) {
        const struct operation *o = &symmetry->group.operation[g];
        for (int a = 0; a < 3; a++)
            for (int b = 0; b < 3; b++)
                sum += ((double)o->turn[a][b] + o->translation[b]) / (1 + 3 * a + b + 9 * g);
    }
    return sum;
}

static int compare_descriptors(const struct request *r)
{
    const struct exchange *own = &r->pairs->exchange;
    uint64_t hash = (uint64_t)own->list_count;
    for (int64_t p = 0; p < 2 * own->list_count; p++)
        hash = (hash + (uint64_t)own->list[p / 2][p % 2] + 1) * UINT64_C(0x9e3779b97f4a7c15);
    struct claims claims = {.count = 0};
    claim(&claims, "is_complex", own->is_complex);
    claim(&claims, "has_spinors", own->has_spinors);
    claim(&claims, "is_mesh_only", own->skips_off_mesh);
    claim(&claims, "whether the stress is wanted",
          r->wants_stress ? 2 : r->pairs->stress.is_wanted);
    claim(&claims, "the scale", own->scale);
    claim(&claims, "the tolerance", tolerance_of(r->plan, &r->pairs->request));
    claim(&claims, "whether the forces are wanted", r->pairs->forces.is_wanted);
    claim(&claims, "the signature of the atoms", psai_atoms_signature(own->atoms));
    claim(&claims, "the symmetry", signature_of(r->pairs->symmetry));
    claim(&claims, "the hash of the list", (double)((hash ^ hash >> 32) & UINT32_MAX));
    return psai_compare_claims(r->communicator, r->plan, r->green, &claims);
}

static int run_whole_bands(const struct request *r, struct exchange *all, double *stress)
{
    const psa_green *green = NULL;
    PSA_TRY(psai_check_list(all));
    PSA_TRY(psai_settle(r->green, all, &green));
    return psai_exchange_to_tolerance(green, all, &r->pairs->request, stress);
}

static int run_shares(const struct request *r, const struct exchange *own, double *stress)
{
    struct exchange all;
    int status = psai_gather_blocks(r->plan, own, NULL, &all);
    status = status != PSA_OK ? status : run_whole_bands(r, &all, stress);
    psai_free_gathered(&all);
    return status;
}

static int run_regrouped(const struct request *r, struct exchange *all, double *stress)
{
    struct regrouping bands = {r->plan, all,
                               .replicates = psai_uses_symmetry(r->pairs->symmetry, all)};
    PSA_REQUIRE(r->spins == NULL, "pairs has slices or symmetry, so each spin needs its own call");
    int status = psai_regroup(&bands);
    if (status == PSA_OK)
        status = bands.replicates
                     ? psai_symmetric_exchange(r->plan, r->green, &bands.own, r->pairs->symmetry,
                                               &r->pairs->request, stress)
                     : run_shares(r, &bands.own, stress);
    status = status != PSA_OK ? status : psai_scatter_gradients(&bands);
    psai_regrouping_close(&bands);
    return status;
}

static int run_projected(const struct request *r, struct exchange *all, double *stress)
{
    const bool has_gradients = !r->wants_stress && !r->wants_forces;
    for (int side = 0; side < 2 && !has_gradients; side++)
        EACH_BLOCK (block, &all->set[side])
            block->gradients = 0;
    all->slopes = r->wants_forces ? r->pairs->forces.slopes : NULL;
    PSA_TRY(psai_gather_projections(r->plan, all));
    PSA_TRY((psai_uses_symmetry(r->pairs->symmetry, all) || psai_has_slices(all)
                 ? run_regrouped
                 : run_whole_bands)(r, all, stress));
    return has_gradients ? psai_scatter_projections(r->plan, all) : PSA_OK;
}

static int run_gathered(const struct request *r, struct exchange *all, double *result)
{
    const psa_address total = r->pairs->device_energy;
    psa_context *context = r->plan->context;
    struct symmetry *symmetry = r->pairs->symmetry;
    PSA_TRY(psai_check_fit(r->green, all));
    if (total != 0)
        PSA_TRY(psai_check_doubles(context, "the device energy", total, 1));
    if (symmetry != NULL) {
        symmetry->solved = symmetry->all = 0;
        symmetry->shortfall[0] = '\0';
    }
    const int status = run_projected(r, all, r->wants_stress ? result : NULL);
    free(all->projections[PSA_LEFT].values);
    free(all->projections[PSA_RIGHT].values);
    if (status != PSA_OK || r->wants_stress || r->wants_forces)
        return status;
    if (total != 0)
        PSA_TRY(psai_combine(context, 1, -all->scale * r->green->volume_element, context->scalars,
                             1, total, total));
    return result != NULL ? psai_fetch_exchange_energy(r->green, all, result) : PSA_OK;
}

static int gather_and_run(const struct request *r, double *result)
{
    struct exchange own = r->pairs->exchange, all;
    own.communicator = r->communicator;
    if (r->communicator == NULL && !r->wants_stress && !r->wants_forces && !psai_has_kpoints(&own))
        return run_gathered(r, &own,
                            result); /* nothing changes it, and a copy would slow small calls */
    int status = psai_gather_blocks(r->plan, &own, r->spins, &all);
    status = status != PSA_OK ? status : run_gathered(r, &all, result);
    psai_free_gathered(&all);
    return status;
}

/* The derivatives come first, so that a refusal of them changes no gradient. They are reports, and
 * no part of the descriptor's value. */
static int run_with_derivatives(const struct request *r, double *energy)
{
    psa_pairs *pairs = (psa_pairs *)r->pairs;
    struct request of_stress = *r, of_forces = *r;
    of_stress.wants_stress = pairs->stress.is_wanted;
    of_forces.wants_forces = pairs->forces.is_wanted && pairs->exchange.atoms != NULL;
    pairs->stress.is_known = pairs->forces.is_known = false;
    if (of_stress.wants_stress)
        PSA_TRY(psai_agree(r->communicator, gather_and_run(&of_stress, pairs->stress.tensor)));
    if (of_forces.wants_forces)
        PSA_TRY(psai_agree(r->communicator, gather_and_run(&of_forces, NULL)));
    PSA_TRY(psai_agree(r->communicator, gather_and_run(r, energy)));
    pairs->stress.is_known = of_stress.wants_stress;
    pairs->forces.is_known = of_forces.wants_forces;
    return PSA_OK;
}

static int run_own(const struct request *r, double *result)
{
    const psa_pairs *pairs = r->pairs;
    PSA_TRY(psai_check_pairs(r->plan, r->green, pairs));
    PSA_REQUIRE(!r->wants_stress || result != NULL, "stress is NULL");
    if (pairs->exchange.atoms != NULL &&
        (pairs->request.are_localised || pairs->request.starts_warm))
        return PSA_FAIL(PSA_ERROR_UNSUPPORTED,
                        "pairs has atoms, and locality would not rotate their projections: turn "
                        "off psa_pairs_set_localised and psa_pairs_set_warm_start");
    if (r->communicator != NULL)
        PSA_TRY(compare_descriptors(r));
    return ((pairs->stress.is_wanted || pairs->forces.is_wanted) && !r->wants_stress
                ? run_with_derivatives
                : gather_and_run)(r, result);
}

/* The result is written only if all ranks have succeeded. */
static int run(struct request r)
{
    double result[9] = {0};
    PSA_TRY(psai_agree(r.communicator, run_own(&r, r.result != NULL ? result : NULL)));
    for (int k = 0; r.result != NULL && k < (r.wants_stress ? 9 : 1); k++)
        r.result[k] = result[k];
    return PSA_OK;
}

int psa_exchange(psa_plan *plan, const psa_green *green, const psa_pairs *pairs, double *energy)
{
    return run((struct request){NULL, plan, green, pairs, .result = energy});
}

int psa_exchange_stress(psa_plan *plan, const psa_green *green, const psa_pairs *pairs,
                        double *stress)
{
    return run((struct request){NULL, plan, green, pairs, .wants_stress = true, .result = stress});
}

int psa_communicator_exchange(psa_communicator *communicator, psa_plan *plan,
                              const psa_green *green, const psa_pairs *pairs, const int64_t *spins,
                              double *energy)
{
    PSA_TRY(psai_begin_call(communicator));
    return run((struct request){communicator, plan, green, pairs, spins, .result = energy});
}

int psa_communicator_exchange_stress(psa_communicator *communicator, psa_plan *plan,
                                     const psa_green *green, const psa_pairs *pairs, double *stress)
{
    PSA_TRY(psai_begin_call(communicator));
    return run(
        (struct request){communicator, plan, green, pairs, .wants_stress = true, .result = stress});
}

struct hosts_swap {
    psa_swap_fn *swap;
    void *data;
};

static int64_t swap_now(int64_t channel, int64_t to, const void *out, int64_t out_bytes,
                        int64_t from, void *in, int64_t in_bytes, void *data)
{
    const struct hosts_swap *hosts = data;
    (void)channel;
    return hosts->swap(to, out, out_bytes, from, in, in_bytes, hosts->data);
}

int psa_exchange_shared(psa_plan *plan, const psa_green *green, const psa_pairs *pairs,
                        int64_t rank, int64_t ranks, psa_swap_fn *swap, void *data, double *energy,
                        double *stress)
{
    PSA_REQUIRE_POINTER(swap);
    struct hosts_swap hosts = {swap, data};
    psa_communicator *waiting = NULL;
    PSA_TRY(psa_communicator_create(rank, ranks, swap_now, NULL, &hosts, &waiting));
    const int status = stress != NULL
                           ? psa_communicator_exchange_stress(waiting, plan, green, pairs, stress)
                           : psa_communicator_exchange(waiting, plan, green, pairs, NULL, energy);
    psa_communicator_destroy(waiting);
    return status;
}

int psa_pairs_screen(psa_pairs *pairs, psa_plan *plan, const psa_green *green, double threshold,
                     int64_t *skipped, double *bound)
{
    PSA_TRY(psai_check_pairs(plan, green, pairs));
    PSA_TRY(psai_check_fit(green, &pairs->exchange));
    PSA_TRY(psai_green_for_pairs(green, &green));
    if (psai_has_kpoints(&pairs->exchange) || pairs->exchange.has_spinors ||
        pairs->exchange.atoms != NULL)
        return PSA_FAIL(PSA_ERROR_UNSUPPORTED,
                        "pairs has atoms, k-points or spinors, which cannot be screened");
    PSA_REQUIRE(isgreaterequal(threshold, 0.0), "threshold is %g: it must not be negative",
                threshold);
    PSA_REQUIRE_POINTER(skipped);
    PSA_REQUIRE_POINTER(bound);
    return psai_screen(plan, green, &pairs->exchange, threshold, skipped, bound);
}
