/* Whether to leave out pairs, and the way to the localised orbitals and back.
 *
 * The rotation and the ranking come from a sample of points, so little is lost where they show that
 * the exact loop is as fast. Neither can make the result wrong: the error is measured. */
#include "base/openmp.h"
#include "green/green.h"
#include "locality/state.h"

#define LISTED_PAIR_COST 1.3  /* against one of a full tile */
#define MOST_COST 0.85        /* of all pairs, for the attempt to go on */
#define MOST_SEARCH_COST 0.07 /* likewise, for finding the rotation */

/* Pairs times padded points. A search waits some 17 ms for an H100, which solves the first in 200.
 */
#define LEAST_GPU_WORK 1.5e10
#define LEAST_CPU_WORK 2e8

enum {
    LEAST_PAIRS_EACH = 6, /* that an orbital will keep, with the probes */
    GPU_PASSES = 8, /* in pairs: an orbital's sums, copies and measurements, which memory binds */
    LEAST_STEPS = 4,
    MOST_STEPS = 24,
    MOST_LOCALISED = 1 << 15
};

/* Of a product of each side's rotation with this many points. */
static double rotation_cost(const struct locality *state, int64_t points)
{
    double flops = 0;
    for (int s = 0; s < state->sides && !state->request->are_localised; s++)
        flops += 2 * pow((double)(state->side[s].total * state->doubles), 2) * (double)points;
    return flops / ((double)all_pairs(state) * state->pair_flops);
}

/* A step is two products with the sample, and about twenty square ones, which every rank makes. */
static int64_t affordable_steps(const struct locality *state)
{
    const double each = rotation_cost(
        state, 2 * state->samples[0] + 20 * ranks_in(state->exchange->communicator) *
                                           max64(state->side->total, right_of(state)->total));
    return each * MOST_STEPS > MOST_SEARCH_COST ? (int64_t)(MOST_SEARCH_COST / each) : MOST_STEPS;
}

static double cost_of(const struct locality *state, double pairs)
{
    const int64_t waves = max64(state->side->sphere.count, right_of(state)->sphere.count),
                  values = waves > 0 ? 2 * waves / state->doubles : state->plan->points,
                  transforms = waves > 0 ? all_orbitals(state) : 0;
    const bool counts_passes = state->plan->context->facts.is_gpu &&
                               psai_option_int(&state->plan->settings, OPTION_exact_below) < 0;
    const int64_t passes = counts_passes ? GPU_PASSES * all_orbitals(state) : 0;
    return (LISTED_PAIR_COST * pairs + (double)(transforms + passes)) / (double)all_pairs(state) +
           rotation_cost(state, 2 * values);
}

/* A BLAS counts in 32 bits, and a GPU's wants complex numbers on their own boundaries. */
static bool suits_blas(const struct locality *state, const struct local_side *side)
{
    return max64(side->hosts[0].stride, side->hosts[1].stride) <= INT32_MAX &&
           (state->plan->context->driver->blas == NULL ||
            (side->hosts[0].start | side->hosts[1].start) % (state->doubles * REAL_BYTES) == 0);
}

static bool has_spins(const struct exchange *exchange)
{
    for (int s = 0; s <= exchange->has_two_sets; s++) {
        const struct orbital_set *set = &exchange->set[s];
        if (set->block_count != ranks_in(exchange->communicator))
            return true;
        EACH_BLOCK (block, set)
            if (block->spin != 0 || block->rank != block - set->blocks)
                return true;
    }
    return false;
}

int psai_may_localise(const psa_plan *plan, const struct exchange *exchange)
{
    const int64_t pairs = psai_pair_count(exchange),
                  set_least = psai_option_int(&plan->settings, OPTION_exact_below),
                  orbitals = exchange->set[PSA_LEFT].count + exchange->set[PSA_RIGHT].count;
    const double least_work = set_least >= 0                ? 0
                              : plan->context->facts.is_gpu ? LEAST_GPU_WORK
                                                            : LEAST_CPU_WORK;
    if (psai_has_shifts(exchange) || exchange->has_spinors)
        return GIVE_UP("k-points and spinors are not localised");
    if (exchange->atoms != NULL)
        return GIVE_UP("orbitals with projections are not localised");
    if (exchange->list_count >= 0 || has_spins(exchange))
        return GIVE_UP("the host has chosen the pairs");
    if (!((double)pairs * (double)product3(plan->padded) > least_work) ||
        pairs < 2 * orbitals * LEAST_PAIRS_EACH)
        return GIVE_UP("there are too few pairs to gain from leaving some out");
    return PSA_OK;
}

static int check_prospects(struct locality *state)
{
    psa_context *context = state->plan->context;
    if (all_orbitals(state) > MOST_LOCALISED || !suits_blas(state, state->side) ||
        !suits_blas(state, right_of(state)))
        return GIVE_UP("the arrays are too large for BLAS, or complex and not aligned to 16 bytes");
    psai_size_workspace(state);
    PSA_TRY(psai_take_workspace(state));
    psai_arithmetic_end(state->hosts_arithmetic); /* which the BLAS's threads keep for the host */
    const int status = psai_dense_open(context);
    state->hosts_arithmetic = psai_arithmetic_begin();
    return status != PSA_OK ? status : psai_flops_per_point(context, &state->pair_flops);
}

static int check_costs(struct locality *state)
{
    psa_communicator *communicator = state->exchange->communicator;
    state->pair_flops *= (double)(product3(state->plan->padded) * state->doubles) *
                         (state->plan->is_single ? MIXED_PAIR_COST : 1) /
                         (double)ranks_in(communicator);
    PSA_TRY(psai_sum_over_ranks(communicator, &state->pair_flops, 1));
    if (affordable_steps(state) < LEAST_STEPS ||
        cost_of(state, LEAST_PAIRS_EACH * (double)all_orbitals(state)) > MOST_COST)
        return GIVE_UP("on so small a grid, mixing the orbitals would cost more than it saves");
    return PSA_OK;
}

int psai_agree_to_go_on(psa_communicator *communicator, int status)
{
    if (status == PSA_ERROR_DEVICE)
        return status;
    double objections = status != PSA_OK;
    PSA_TRY(psai_sum_over_ranks(communicator, &objections, 1));
    if (objections > 0)
        return status != PSA_OK ? NOT_WORTH_IT : GIVE_UP("another process cannot do so");
    return PSA_OK;
}

static int prepare(struct locality *state)
{
    PSA_TRY(psai_find_spheres(state));
    PSA_TRY(psai_agree_to_go_on(state->exchange->communicator, check_prospects(state)));
    PSA_TRY(check_costs(state));
    for (const struct local_side *side = state->side; uploads(state) && side <= right_of(state);
         side++)
        PSA_TRY(psai_pack_rows(state->plan->context, side->hosts[0], side->given.start, false));
    PSA_TRY(psai_upload_spheres(state));
    return psai_draw_signs(state);
}

static bool is_rotated(const struct locality *state)
{
    return state->request->are_localised ||
           (state->side->is_under_way && right_of(state)->is_under_way);
}

static int take_steps(struct locality *state)
{
    if (!state->request->are_localised) {
        PSA_TRY(psai_draw_points(state, 0));
        for (int s = 0; s < state->sides; s++)
            PSA_TRY(state->follows ? psai_follow_rotation(state, s)
                                   : psai_find_rotation(state, s, affordable_steps(state)));
    }
    return is_rotated(state) ? psai_rank_pairs(state) : PSA_OK;
}

/* OpenMP's threads spin after each short loop, and would keep the BLAS's own from their cores. */
static int search(struct locality *state)
{
    struct device_facts *facts = &state->plan->context->facts;
    const int64_t threads = facts->threads;
    facts->threads = 1;
    const int status = take_steps(state);
    facts->threads = threads;
    return status;
}

/* Leaves the state following the first of the plan's choices that holds, if any does. */
static int try_kept_choices(struct locality *state)
{
    for (int attempt = 0; attempt < 2 && !state->follows; attempt++) {
        PSA_TRY(psai_recall_choice(state, attempt));
        if (!state->follows)
            continue;
        PSA_TRY(search(state));
        state->follows = is_rotated(state) && psai_kept_pairs_hold(state);
    }
    state->kept = state->follows ? state->kept : NULL;
    for (int s = 0; s < state->sides; s++)
        state->side[s].is_under_way &= state->request->starts_warm;
    return PSA_OK;
}

/* Gives the likely cost, or NaN. A search that has shown its worth may spend as much again. */
static int survey(struct locality *state, double *cost)
{
    bool is_usable = false;
    PSA_TRY(psai_sum_density(state, &is_usable));
    if (!is_usable)
        return PSA_OK;
    *cost = 0;
    PSA_TRY(try_kept_choices(state));
    if (state->follows)
        return PSA_OK;
    PSA_TRY(psai_begin_choice(state));
    PSA_TRY(psai_judge_coarse(state));
    PSA_TRY(search(state));
    *cost = cost_of(state, psai_choose_coarse(state));
    const bool may_improve = !state->request->are_localised &&
                             !(state->side->is_settled && right_of(state)->is_settled) &&
                             affordable_steps(state) < MOST_STEPS / 2;
    if (*cost <= MOST_COST && may_improve) {
        PSA_TRY(search(state));
        psai_choose_coarse(state);
    }
    return PSA_OK;
}

static int decide(struct locality *state)
{
    double cost = NAN;
    PSA_TRY(prepare(state));
    PSA_TRY(PSA_SPAN(state->plan->context, "localise", survey(state, &cost)));
    cost /= (double)ranks_in(state->exchange->communicator);
    PSA_TRY(psai_sum_over_ranks(state->exchange->communicator, &cost, 1));
    if (isnan(cost))
        return GIVE_UP("the density is 0, not finite or out of range");
    if (cost > MOST_COST)
        return GIVE_UP(
            "the orbitals are not local enough: it would take %.0f%% of the time of all pairs",
            100 * cost);
    return PSA_OK;
}

/* The localised orbitals have done their work, and can take the gradients on their way out. */
static int add_gradients(const struct locality *state, int s)
{
    const struct local_side *side = &state->side[s];
    const struct rows own = packed_rows(side->gradients, side->count, state->size),
                      hosts = side->hosts[1];
    const bool rotates = !state->request->are_localised;
    if (side->has_gradients && state->coarse.has_gradients)
        PSA_TRY(
            PSA_SPAN(state->plan->context, "coarsen",
                     psai_add_from_coarse(state, s, state->coarse.side[s].gradients, own, true)));
    if (side->has_gradients && rotates)
        PSA_TRY(psai_rotate(state, s, true, own, uploads(state) ? side->orbitals : hosts,
                            !uploads(state)));
    return hosts.count > 0 && (uploads(state) || !rotates)
               ? psai_add_rows(state->plan, rotates ? side->orbitals.start : own.start, false,
                               hosts)
               : PSA_OK;
}

static int localise(const struct locality *state)
{
    if (state->resampling != NULL)
        return psai_localise_coefficients(state);
    for (int s = 0; s < state->sides && !state->request->are_localised; s++)
        PSA_TRY(psai_rotate(state, s, false, state->side[s].given, state->side[s].orbitals, 0));
    return PSA_OK;
}

static int hand_back(const struct locality *state)
{
    if (state->resampling != NULL)
        return psai_return_coefficients(state);
    for (int s = 0; s < state->sides; s++)
        PSA_TRY(add_gradients(state, s));
    return PSA_OK;
}

static int finish(struct locality *state, double error)
{
    psa_context *context = state->plan->context;
    PSA_TRY(PSA_SPAN(context, "rotate", hand_back(state)));
    const double sum = state->energy / (-state->exchange->scale * state->green->volume_element);
    PSA_TRY(psai_upload(context, context->scalars, &sum, REAL_BYTES));
    state->request->error = isfinite(error) ? error : 0;
    state->request->share = state->solved / (double)all_pairs(state);
    if (state->coarse.has_gradients)
        state->request->weak = state->coarse.grid.rung;
    if (state->exchange->progress != NULL)
        psai_report_progress(state, all_pairs(state));
    return PSA_OK;
}

static int attempt(struct locality *state)
{
    PSA_TRY(decide(state));
    double error = 0;
    PSA_TRY(PSA_SPAN(state->plan->context, "rotate", localise(state)));
    PSA_TRY(psai_run_rounds(state, &error));
    return finish(state, error);
}

/* If no side has gradients, the error is that of the left ones. */
static void describe_sides(struct locality *state)
{
    const struct exchange *exchange = state->exchange;
    for (int s = state->sides - 1; s >= 0; s--) {
        const struct orbital_set *set = &exchange->set[s];
        const struct band_block *own = &set->blocks[rank_in(exchange->communicator)];
        state->side[s] =
            (struct local_side){.first = own->first,
                                .count = own->count,
                                .total = set->count,
                                .occupations = set->blocks->occupations,
                                .hosts = {psai_block_rows(state->plan, exchange, own, false),
                                          psai_block_rows(state->plan, exchange, own, true)}};
        EACH_BLOCK (block, set)
            state->side[s].has_gradients |= block->gradients != 0;
        state->side[s].is_wanted =
            state->side[s].has_gradients || (s == PSA_LEFT && !state->side[PSA_RIGHT].is_wanted);
    }
}

int psai_local_exchange(const psa_green *green, const struct exchange *exchange,
                        struct locality_request *request)
{
    psa_plan *plan = green->plan;
    PSA_TRY(psai_true_on_all(exchange->communicator, &request->are_localised));
    struct locality state = {plan,
                             green,
                             exchange,
                             request,
                             .tolerance = request->tolerance,
                             .sides = 1 + exchange->has_two_sets,
                             .doubles = 1 + exchange->is_complex,
                             .size = grid_doubles(plan, exchange)};
    describe_sides(&state);
    ON_THREADS(plan->context->facts.threads, (void)0); /* or new ones would keep our arithmetic */
    state.hosts_arithmetic = psai_arithmetic_begin();
    const int status = attempt(&state);
    psai_arithmetic_end(state.hosts_arithmetic);
    psai_dense_close(plan->context);
    psai_end_choice(&state, status == PSA_OK);
    psai_free_workspace(&state);
    return status;
}
