#include "verdicts.h"

double solve_exactly(struct test_mesh *mesh, double *stress)
{
    double energy = 0;
    psa_pairs *pairs = describe_mesh(mesh);
    OK(psa_exchange(mesh->solver.plan, mesh->solver.green, pairs, &energy));
    if (stress != NULL)
        OK(psa_exchange_stress(mesh->solver.plan, mesh->solver.green, pairs, stress));
    for (int side = 0; side < 2; side++) {
        for (struct test_kpoint *at = mesh->at[side]; at < mesh->at[side] + mesh->count[side];
             at++) {
            at->expected = gradients_at(mesh, at, 1);
            at->by_projections = mesh->atoms != NULL ? projection_gradients_at(mesh, at, 1) : NULL;
        }
    }
    return energy;
}

struct test_ranks *share_evenly(const struct test_mesh *mesh, int64_t count, const char *settings,
                                double tolerance)
{
    char all[128];
    snprintf(all, sizeof all, "threads=1,exact_below=0,exchange_tolerance=%g,%s", tolerance,
             settings);
    struct test_ranks *ranks = new_ranks(count, DIRECT, mesh, all);
    int64_t *owners[2];
    for (int side = 0; side < 2; side++) {
        const int64_t orbitals = mesh_orbitals(mesh, side);
        owners[side] = (int64_t *)zeros(orbitals + 1);
        for (int64_t i = 0; i < orbitals; i++)
            owners[side][i] = i * count / orbitals;
    }
    for (int64_t r = 0; r < count; r++)
        ranks->rank[r].mesh.is_on_host = random_below(2);
    share_mesh(ranks, mesh, owners);
    return ranks;
}

struct verdict judge(struct test_ranks *ranks, double exact_energy, int calls)
{
    struct verdict v = {.energy_error = fabs(ranks->rank->energy / exact_energy - 1)};
    double miss = 0, whole = 0;
    expect_success(ranks);
    for (const struct test_rank *rank = ranks->rank; rank < ranks->rank + ranks->count; rank++) {
        const struct test_mesh *own = &rank->mesh;
        use_context(rank->context);
        for (int k = 0; k < 2 * MAX_KPOINTS && !own->wants_energy_alone; k++) {
            const struct test_kpoint *at = &own->at[k % 2][k / 2];
            if (k / 2 >= own->count[k % 2] || at->count == 0)
                continue;
            const double *got = gradients_at(own, at, calls);
            for (int64_t i = 0; i < (at->count << own->has_spinors) * at->size; i++) {
                miss += pow(got[i] - at->expected[i], 2);
                whole += pow(at->expected[i], 2);
            }
            const double complex *by =
                own->atoms != NULL ? projection_gradients_at(own, at, calls) : NULL;
            for (int64_t i = 0;
                 by != NULL && i < (at->count << own->has_spinors) * own->atoms->projectors; i++) {
                miss += pow(cabs(by[i] - at->by_projections[i]), 2);
                whole += pow(cabs(at->by_projections[i]), 2);
            }
        }
        use_context(NULL);
    }
    v.error = whole > 0 ? sqrt(miss / whole) : 0;
    OK(psa_pairs_get_report(ranks->rank->pairs, &v.estimate, &v.share, v.choice, sizeof v.choice));
    OK(psa_pairs_get_choice(ranks->rank->pairs, v.choice, sizeof v.choice));
    note("the error is %g, the estimate %g and that of the energy %g: %s", v.error, v.estimate,
         v.energy_error, v.choice);
    return v;
}

void need_tiles(void)
{
    if (!route_is(plan_only(small_grid(0), "").plan, "fused"))
        skip("one route is enough");
}
