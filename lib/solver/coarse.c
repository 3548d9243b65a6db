/* The grid of twice the spacing, on which a weak pair costs an eighth and has about one right
 * digit. Orbitals go there with their low wave vectors, and gradients come back by the transpose.
 */
#include "green/green.h"
#include "routes/routes.h"
#include "solver/local.h"

/* A pair's error is about the part of an orbital that is lost, and some aliasing of its products.
 */
#define ALIASING 0.04

/* Orbitals that lose more ring through the whole cell, and their weak pairs come out far worse than
 * if they were left out. */
#define MOST_ERROR 0.5

enum { JUDGED_ORBITALS = 4 };

/* In fine points. Along a free axis the orbitals are taken to vanish at the ends. */
static int64_t period_of(const struct local *local, int axis)
{
    return local->plan->periodic[axis] ? local->plan->n[axis] : 2 * local->coarse.n[axis];
}

/* The waves fade out over the last fifth of the coarse zone. A sharp edge would ring far from an
 * orbital, and drown the tails that weak pairs are made of. */
static int make_filter(struct local *local, int axis)
{
    const int64_t m = local->coarse.n[axis], n = local->plan->n[axis],
                  period = period_of(local, axis);
    const int64_t fading = m / 10 + 1, width = m + m % 2 - fading;
    for (int64_t k = 0; k < m; k++) {
        for (int64_t j = 0; j < n; j++) {
            const double angle = PSA_PI * (double)(k * period - j * m) / (double)(m * period),
                         sine = sin(angle);
            const double sum = angle != 0
                                   ? sin((double)width * angle) * sin((double)fading * angle) /
                                         ((double)fading * sine * sine)
                                   : (double)width;
            local->on_host[k * n + j] = sum / (double)period;
        }
    }
    return psai_upload(local->plan->context, local->coarse.filters[axis], local->on_host,
                       m * n * REAL_BYTES);
}

/* Each product filters the slowest axis and makes it the fastest, so after all the order is back.
 */
static int transfer(const struct local *local, bool is_to_fine, psa_address from, psa_address to)
{
    int64_t size = is_to_fine ? local->coarse.size : local->size;
    for (int step = 0; step < 2 + local->doubles; step++) {
        const int axis = step < 3 ? 2 - step : 3;
        const bool is_last = step == 1 + local->doubles;
        const int64_t lengths[2] = {axis < 3 ? local->plan->n[axis] : 2,
                                    axis < 3 ? local->coarse.n[axis] : 2};
        const int64_t before = lengths[is_to_fine], after = lengths[!is_to_fine],
                      rest = size / before;
        const psa_address next =
            is_last ? to : local->coarse.passing + step % 2 * local->size * REAL_BYTES;
        const double ratio =
            is_to_fine && axis < 3 ? (double)period_of(local, axis) / (double)before : 1;
        PSA_TRY(psai_multiply(local->plan->context, (struct product){{next, after, false},
                                                                     {from, rest, true},
                                                                     {local->coarse.filters[axis],
                                                                      lengths[0], !is_to_fine},
                                                                     rest,
                                                                     after,
                                                                     before,
                                                                     false,
                                                                     ratio,
                                                                     is_last && is_to_fine}));
        from = next;
        size = rest * after;
    }
    return PSA_OK;
}

int psai_add_from_coarse(const struct local *local, psa_address from, struct rows to)
{
    for (int64_t i = 0; i < to.count; i++)
        PSA_TRY(transfer(local, true, from + i * local->coarse.size * REAL_BYTES,
                         some_rows(to, i, 1).start));
    return PSA_OK;
}

int psai_judge_coarse(struct local *local)
{
    psa_context *context = local->plan->context;
    if (local->coarse.size == 0)
        return PSA_OK;
    for (int axis = 0; axis < 3; axis++)
        PSA_TRY(make_filter(local, axis));
    PSA_TRY(psai_upload(context, local->coarse.filters[3], (const double[]){1, 0, 0, 1},
                        INT64_C(4) * REAL_BYTES));
    double whole = 0, kept = 0;
    for (int k = 0; k < JUDGED_ORBITALS; k++) {
        const struct rows set = local->side[k % local->sides].given;
        const psa_address orbital =
            some_rows(set, (2 * k + 1) * set.count / JUDGED_ORBITALS / 2, 1).start;
        double squares[2];
        PSA_TRY(transfer(local, false, orbital, local->coarse.probes));
        PSA_TRY(psai_square_norm(context, orbital, local->size, &squares[0]));
        PSA_TRY(psai_square_norm(context, local->coarse.probes, local->coarse.size, &squares[1]));
        whole += squares[0];
        kept += squares[1] / local->coarse.pair_cost;
    }
    local->coarse.error = whole > 0 ? sqrt(fabs(1 - kept / whole) + ALIASING * ALIASING) : 1;
    if (local->coarse.error > MOST_ERROR)
        local->coarse.size = 0;
    return PSA_OK;
}

int psai_open_coarse(struct local *local)
{
    PSA_TRY(psai_make_coarse_plan(local->plan));
    PSA_TRY(psai_green_coarsen(local->green, &local->coarse.green));
    for (const struct local_side *side = local->side; side <= right_of(local); side++)
        for (int64_t i = 0; i < side->count; i++)
            PSA_TRY(transfer(local, false, some_rows(side->orbitals, i, 1).start,
                             side->coarse_orbitals + i * local->coarse.size * REAL_BYTES));
    return PSA_OK;
}
