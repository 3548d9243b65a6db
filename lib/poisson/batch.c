/* Densities in host memory: each is solved while the one before leaves and the next arrives. */
#include "device/staging.h"
#include "green/green.h"
#include "poisson/solve.h"

struct batch {
    psa_plan *plan;
    const psa_green *green;
    int64_t count, bytes;
    psa_address densities, potentials, sums, slots[2];
    void *marks[2];
};

static int solve_one(const struct batch *b, int64_t index, psa_address rho, psa_address potential)
{
    return psai_solve(b->plan, &b->green->stored, rho, potential,
                      b->sums != 0 ? b->sums + index * REAL_BYTES : 0);
}

static int stream(struct batch *b)
{
    psa_context *context = b->plan->context;
    for (int k = 0; k < 2; k++)
        PSA_TRY(psai_allocate(context, 2 * b->bytes, "psa:stream", &b->slots[k]));
    PSA_TRY(psai_synchronize(context));
    for (int64_t index = 0; index < b->count + 2; index++) {
        const psa_address rho = b->slots[index % 2], potential = rho + b->bytes;
        const struct transfer in = {rho, b->densities + index * b->bytes, index < b->count,
                                    b->bytes, .stride = 0};
        const struct transfer out = {potential, b->potentials + (index - 2) * b->bytes, index >= 2,
                                     b->bytes, .stride = 0};
        PSA_TRY(psai_mark_finish(context, &b->marks[index % 2]));
        PSA_TRY(psai_staged_swap(context, &in, &out, false));
        if (index < b->count)
            PSA_TRY(solve_one(b, index, rho, potential));
        PSA_TRY(psai_mark(context, &b->marks[index % 2]));
    }
    return PSA_OK;
}

static int run(struct batch *b, double *energies)
{
    psa_context *context = b->plan->context;
    if (energies != NULL)
        PSA_TRY(psai_allocate(context, b->count * REAL_BYTES, "psa:stream", &b->sums));
    if (psai_must_stream(context))
        PSA_TRY(stream(b));
    else
        for (int64_t index = 0; index < b->count; index++)
            PSA_TRY(solve_one(b, index, b->densities + index * b->bytes,
                              b->potentials + index * b->bytes));
    if (b->sums != 0)
        PSA_TRY(psai_download(context, energies, b->sums, b->count * REAL_BYTES));
    for (int64_t index = 0; energies != NULL && index < b->count; index++)
        energies[index] *= 0.5 * b->green->volume_element;
    return PSA_OK;
}

int psa_solve_batch(psa_plan *plan, const psa_green *green, int64_t count, const double *densities,
                    double *potentials, double *energies)
{
    PSA_TRY(psai_check_solver(plan, green, false));
    psa_context *context = plan->context;
    struct batch b = {plan,
                      green,
                      count,
                      plan->points * REAL_BYTES,
                      host_address(densities),
                      .potentials = host_address(potentials)};
    PSA_REQUIRE(count >= 0 && count <= PSA_MAX_BYTES / b.bytes,
                "count is %" PRId64 ": it must be 0 to %" PRId64, count, PSA_MAX_BYTES / b.bytes);
    PSA_TRY(psai_check_host(context, "densities", b.densities, count * b.bytes));
    PSA_TRY(psai_check_host(context, "potentials", b.potentials, count * b.bytes));
    PSA_TRY(psai_check_same_or_apart("densities", b.densities, "potentials", b.potentials,
                                     count * plan->points));
    const int status = PSA_SPAN(context, "batch", run(&b, energies));
    for (int k = 0; k < 2; k++) {
        psai_mark_drop(context, &b.marks[k]);
        psai_free(context, &b.slots[k]);
    }
    psai_free(context, &b.sums);
    return status;
}
