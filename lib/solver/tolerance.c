/* Exchange to a tolerance: whether to try, and the way to the localised orbitals and back.
 *
 * The rotation and the ranking come from a sample of points, so little is lost where they show that
 * the exact loop is as fast. Neither can make the result wrong: the error is measured. */
#include <stdio.h>

#include "base/openmp.h"
#include "green/green.h"
#include "solver/local.h"
#include "solver/settle.h"

#define LISTED_PAIR_COST 1.3  /* against a pair of the exact loop */
#define MIXED_PAIR_COST 0.7   /* against one in double precision */
#define MOST_COST 0.85        /* of the exact loop, for the attempt to go on */
#define MOST_SEARCH_COST 0.05 /* likewise, for finding the rotation */

enum {
    LEAST_PAIRS_EACH = 6, /* that an orbital will keep, with the probes */
    LEAST_STEPS = 4,
    MOST_STEPS = 24,
    MOST_LOCALISED = 1 << 15
};

enum { NOT_WORTH_IT = -1 }; /* a status that stays in this file; its message is the reason */
#define GIVE_UP(...) PSA_FAIL(NOT_WORTH_IT, __VA_ARGS__)

/* Of a product of each side's rotation with this many points. */
static double rotation_cost(const struct local *local, int64_t points)
{
    double flops = 0;
    for (int s = 0; s < local->sides && !local->pairs->are_localised; s++)
        flops += 2 * pow((double)(local->side[s].total * local->doubles), 2) * (double)points;
    return flops / ((double)all_pairs(local) * flops_of_pair(local));
}

/* A step is two products with the sample, and about twenty square ones. */
static int64_t affordable_steps(const struct local *local)
{
    const double each = rotation_cost(
        local, 2 * local->samples[0] + 20 * max64(local->side->total, right_of(local)->total));
    return each * MOST_STEPS > MOST_SEARCH_COST ? (int64_t)(MOST_SEARCH_COST / each) : MOST_STEPS;
}

static double cost_of(const struct local *local, double pairs)
{
    return LISTED_PAIR_COST * (psai_takes_mixed(local) ? MIXED_PAIR_COST : 1) * pairs /
               (double)all_pairs(local) +
           rotation_cost(local, 2 * local->plan->points);
}

/* A BLAS counts in 32 bits, and a GPU's wants complex numbers on their own boundaries. */
static bool suits_blas(const struct local *local, const struct orbital_set *set)
{
    const int64_t stride =
        pairs_stride(local->pairs, local->plan, max64(set->orbital_leading, set->gradient_leading));
    return stride <= INT32_MAX &&
           (local->plan->context->driver->blas == NULL ||
            (set->orbitals | set->gradients) % (local->doubles * REAL_BYTES) == 0);
}

static int check_prospects(struct local *local)
{
    const psa_pairs *pairs = local->pairs;
    psa_context *context = local->plan->context;
    const int64_t orbitals = all_orbitals(local),
                  set_least = psai_option_int(&local->plan->settings, OPTION_exact_below);
    const double least_work = set_least >= 0          ? (double)set_least
                              : context->facts.is_gpu ? 5e9
                                                      : 3e8;
    if (pairs_has_kpoints(pairs) || pairs->has_spinors)
        return GIVE_UP("k-points, coefficients and spinors are not localised");
    if (pairs->list_count >= 0)
        return GIVE_UP("the host has chosen the pairs");
    if (local->team != NULL && !pairs->are_localised)
        return GIVE_UP("orbitals that processes share are not mixed: localise them, and say so");
    if (orbitals > MOST_LOCALISED || !suits_blas(local, &pairs->set[PSA_LEFT]) ||
        !suits_blas(local, pairs_side(pairs, PSA_RIGHT)))
        return GIVE_UP("the arrays are too large for BLAS, or complex and not aligned to 16 bytes");
    if (!((double)all_pairs(local) * (double)product3(local->plan->padded) > least_work) ||
        all_pairs(local) < 2 * orbitals * LEAST_PAIRS_EACH || pairs->scale == 0)
        return GIVE_UP("there are too few pairs to gain from leaving some out");
    psai_size_room(local);
    if (affordable_steps(local) < LEAST_STEPS ||
        cost_of(local, LEAST_PAIRS_EACH * (double)orbitals) > MOST_COST)
        return GIVE_UP("on so small a grid, mixing the orbitals would cost more than it saves");
    PSA_TRY(psai_take_room(local));
    psai_arithmetic_end(local->hosts_arithmetic); /* which the BLAS's threads keep for the host */
    const int status = psai_dense_open(context);
    local->hosts_arithmetic = psai_arithmetic_begin();
    return status;
}

/* All processes give up if any does. */
static int prepare(struct local *local)
{
    double wanted[2] = {local->pairs->set[PSA_LEFT].gradients != 0,
                        local->pairs->set[PSA_RIGHT].gradients != 0};
    PSA_TRY(psai_team_sum(local, wanted, 2));
    local->side[PSA_LEFT].is_wanted = wanted[PSA_LEFT] > 0 || wanted[PSA_RIGHT] == 0;
    local->side[PSA_RIGHT].is_wanted = wanted[PSA_RIGHT] > 0;
    const int status = check_prospects(local);
    if (status == PSA_ERROR_DEVICE)
        return status;
    double objections = status != PSA_OK;
    PSA_TRY(psai_team_sum(local, &objections, 1));
    if (objections > 0)
        return status != PSA_OK ? NOT_WORTH_IT : GIVE_UP("another process runs the exact loop");
    for (int s = 0; s < local->sides; s++) {
        const struct local_side *side = &local->side[s];
        const struct kpoint at = psai_kpoint(local->pairs, s, 0);
        for (int64_t i = 0; i < side->count; i++)
            side->occupations[side->first + i] = at.set.occupations[i];
        if (psai_uploads(local))
            PSA_TRY(psai_rows_to_device(local->plan->context,
                                        psai_kpoint_rows(local->plan, local->pairs, &at, false),
                                        side->given.start));
    }
    return psai_team_sum(local, local->side->occupations, all_orbitals(local));
}

static int take_steps(struct local *local)
{
    if (!local->pairs->are_localised) {
        PSA_TRY(psai_draw_points(local, local->samples[0]));
        for (int s = 0; s < local->sides; s++)
            PSA_TRY(psai_find_rotation(local, s, affordable_steps(local)));
    }
    return psai_rank_pairs(local);
}

/* OpenMP's threads spin after each short loop, and would keep the BLAS's own from their cores. */
static int search(struct local *local)
{
    struct device_facts *facts = &local->plan->context->facts;
    const int64_t threads = facts->threads;
    facts->threads = 1;
    const int status = take_steps(local);
    facts->threads = threads;
    return status;
}

/* Gives the likely cost, or NaN. A search that has shown its worth may spend as much again. */
static int survey(struct local *local, double *cost)
{
    bool is_usable = false;
    PSA_TRY(psai_sum_density(local, &is_usable));
    if (!is_usable)
        return PSA_OK;
    PSA_TRY(psai_judge_coarse(local));
    PSA_TRY(search(local));
    *cost = cost_of(local, psai_likely_cost(local));
    const bool may_improve = !local->pairs->are_localised &&
                             !(local->side->is_settled && right_of(local)->is_settled) &&
                             affordable_steps(local) < MOST_STEPS / 2;
    return *cost <= MOST_COST && may_improve ? search(local) : PSA_OK;
}

static int decide(struct local *local)
{
    double cost = NAN;
    PSA_TRY(prepare(local));
    PSA_TRY(PSA_SPAN(local->plan->context, "localise", survey(local, &cost)));
    cost /= local->team != NULL ? (double)local->team->ranks : 1;
    PSA_TRY(psai_team_sum(local, &cost, 1));
    if (isnan(cost))
        return GIVE_UP("the density is 0, not finite or out of range");
    if (cost > MOST_COST)
        return GIVE_UP(
            "the orbitals are not local enough: it would take %.0f%% of the exact loop's time",
            100 * cost);
    return PSA_OK;
}

static int run_exact(psa_plan *plan, const psa_green *green, const psa_pairs *pairs,
                     struct team *team, double *energy)
{
    return team != NULL ? team->exchange(team, pairs, energy)
                        : psai_exchange(plan, green, pairs, energy);
}

/* The localised orbitals have done their work, and can take the gradients on their way out. */
static int add_gradients(const struct local *local, int s)
{
    psa_context *context = local->plan->context;
    const struct local_side *side = &local->side[s];
    const struct kpoint at = psai_kpoint(local->pairs, s, 0);
    const struct rows own = packed_rows(side->gradients, side->count, local->size),
                      hosts = psai_kpoint_rows(local->plan, local->pairs, &at, true);
    const bool rotates = !local->pairs->are_localised, crosses = psai_uploads(local);
    if (hosts.count == 0)
        return PSA_OK;
    if (rotates)
        PSA_TRY(psai_rotate(local, s, true, own, crosses ? side->orbitals : hosts, !crosses));
    if (crosses)
        return psai_rows_add_from_device(context, rotates ? side->orbitals.start : own.start,
                                         hosts);
    for (int64_t i = 0; !rotates && i < own.count; i++) {
        const psa_address sum = some_rows(hosts, i, 1).start;
        PSA_TRY(psai_combine(context, own.size, 1, some_rows(own, i, 1).start, 1, sum, sum));
    }
    return PSA_OK;
}

static int finish(struct local *local, double error)
{
    const psa_pairs *pairs = local->pairs;
    psa_context *context = local->plan->context;
    for (int s = 0; s < local->sides; s++)
        PSA_TRY(PSA_SPAN(context, "rotate", add_gradients(local, s)));
    const double sum = local->energy / (-pairs->scale * local->green->volume_element);
    PSA_TRY(psai_upload(context, context->scalars, &sum, REAL_BYTES));
    if (pairs->outcome != NULL) {
        pairs->outcome->error = isfinite(error) ? error : 0;
        pairs->outcome->share = local->solved / (double)all_pairs(local);
        pairs->outcome->reason[0] = '\0';
    }
    if (pairs->progress != NULL)
        psai_tell_host(local, all_pairs(local));
    return PSA_OK;
}

static int attempt(struct local *local, bool *gives_up)
{
    const int status = decide(local);
    *gives_up = status == NOT_WORTH_IT;
    PSA_TRY(status);
    double error = 0;
    for (int s = 0; s < local->sides && !local->pairs->are_localised; s++)
        PSA_TRY(PSA_SPAN(
            local->plan->context, "rotate",
            psai_rotate(local, s, false, local->side[s].given, local->side[s].orbitals, 0)));
    PSA_TRY(psai_run_rounds(local, &error));
    return finish(local, error);
}

int psai_exchange_within(psa_plan *plan, const psa_green *green, const psa_pairs *pairs,
                         struct team *team, double *energy)
{
    if (pairs_tolerance(pairs, plan) == 0)
        return run_exact(plan, green, pairs, team, energy);
    struct local local = {plan,
                          green,
                          pairs,
                          team,
                          .tolerance = pairs_tolerance(pairs, plan),
                          .sides = 1 + pairs->has_two_sets,
                          .doubles = 1 + pairs->is_complex,
                          .size = pairs_stride(pairs, plan, 0)};
    for (int s = 0; s < local.sides; s++)
        local.side[s] =
            (struct local_side){.first = team != NULL ? team->first[s] : 0,
                                .count = pairs_count(pairs, s),
                                .total = team != NULL ? team->total[s] : pairs_count(pairs, s)};
    char message[PSA_MESSAGE_SIZE]; /* giving up is no failing call */
    psa_error_message(message, sizeof message);
    bool gives_up = false;
    ON_THREADS(plan->context->facts.threads, (void)0); /* or new ones would keep our arithmetic */
    local.hosts_arithmetic = psai_arithmetic_begin();
    const int status = attempt(&local, &gives_up);
    psai_arithmetic_end(local.hosts_arithmetic);
    psai_dense_close(plan->context);
    psai_give_room_back(&local);
    if (!gives_up) {
        PSA_TRY(status);
        if (team == NULL)
            return psai_hand_over_energy(plan->context, green, pairs, energy);
        *energy = local.energy;
        return PSA_OK;
    }
    if (pairs->outcome != NULL) {
        pairs->outcome->error = 0;
        pairs->outcome->share = 1;
        snprintf(pairs->outcome->reason, sizeof pairs->outcome->reason, "%.600s", psai_message());
    } else {
        snprintf(plan->context->exact_reason, sizeof plan->context->exact_reason, "%.600s",
                 psai_message());
    }
    psai_set_message("%s", message);
    return run_exact(plan, green, pairs, team, energy);
}

int psa_exchange(psa_plan *plan, const psa_green *green, const psa_pairs *pairs, double *energy)
{
    PSA_TRY(psai_check_exchange(plan, green, pairs));
    struct settled settled;
    int status = psai_settle(green, pairs, NULL, 0, &settled);
    if (status == PSA_OK)
        status = psai_exchange_within(plan, settled.green, &settled.pairs, NULL, energy);
    psai_unsettle(&settled);
    return status;
}
