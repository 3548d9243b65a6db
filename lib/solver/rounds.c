/* Solving the pairs in rounds, from the heaviest down, until the measured error is small enough.
 * The strong ones take the plan's grid and the weak ones the coarse grid, and the rest are left
 * out. */
#include <stdlib.h>

#include "base/process.h"
#include "green/green.h"
#include "routes/routes.h"
#include "solver/local.h"

/* The squared error over the weight that is left out is about 0.1 in water, silicon and polymers.
 * The first round guesses low, since pairs can be added and not taken back. */
#define HOPEFUL_RATIO 0.04
#define LIKELY_RATIO 0.2
#define LEAST_FOR_MIXED 1e-5 /* tolerance */

/* The measured error is random, and is accepted only this many times below the tolerance: the first
 * number, plus the others times the scatter that comes of few pairs and of few orbitals. */
#define LEAST_MARGIN 1.05
#define MARGIN_FOR_PAIRS 3
#define MARGIN_FOR_ORBITALS 3.5

/* If both probes miss in one direction, the error has one shape, and they are only two draws of
 * its size. This goes with their squared cosine, which in an even system is near 0. */
#define MARGIN_FOR_ALIGNMENT 6

/* The errors of two or three orbitals can cancel in both probes, and no margin covers that. So no
 * orbital's pairs may weigh so much that they would break the tolerance unseen, at this ratio. */
#define UNSEEN_RATIO 16

#define AIM 0.9 /* of the accepted error, since a miss costs a round */

enum { MOST_ROUNDS = 7 };

/* The levels before `fine` are solved on the plan's grid, and the rest before `coarse` on the
 * other. */
struct cut {
    int fine, coarse;
};

/* The squared error over the weight, of the pairs that are coarse and of those left out. */
struct ratios {
    double coarse, dropped;
};

static struct ratios first_guess(const struct local *local, double dropped)
{
    return (struct ratios){dropped * local->coarse.error * local->coarse.error, dropped};
}

static double coarse_weight(const struct local *local, struct cut cut)
{
    return local->from[cut.fine].weight - local->from[cut.coarse].weight;
}

static double squared_error(const struct local *local, struct ratios ratios, struct cut cut)
{
    return ratios.coarse * coarse_weight(local, cut) +
           ratios.dropped * local->from[cut.coarse].weight;
}

/* The estimate is the surer, the more pairs share the error, and the more orbitals have a sign. */
static double accepted_error(const struct local *local, struct cut cut)
{
    double concentration = 0;
    for (int k = 0; k < 2; k++) {
        const struct level *rest = &local->from[k == 0 ? cut.fine : cut.coarse];
        if (rest->weight > 0)
            concentration = fmax(concentration, sqrt(rest->squares) / rest->weight);
    }
    return local->tolerance /
           (LEAST_MARGIN + MARGIN_FOR_ALIGNMENT * local->alignment +
            MARGIN_FOR_PAIRS * concentration +
            MARGIN_FOR_ORBITALS / sqrt((double)all_orbitals(local) / local->sides));
}

static bool is_spread(const struct local *local, struct cut cut)
{
    const double coarse = cut.coarse > cut.fine ? local->from[cut.fine].heaviest : 0;
    return UNSEEN_RATIO * (local->from[cut.coarse].heaviest +
                           local->coarse.error * local->coarse.error * coarse) <=
           local->tolerance * local->tolerance;
}

/* In fine pairs. An orbital's way to the coarse grid and back is paid once. */
static double cost_of(const struct local *local, struct cut cut)
{
    const int64_t *n = local->plan->n;
    const double transfers = (double)(all_orbitals(local) * local->size * (n[0] + n[1] + n[2])) *
                             3 / flops_of_pair(local);
    const int64_t coarse = local->from[cut.fine].count - local->from[cut.coarse].count;
    return (double)(all_pairs(local) - local->from[cut.fine].count) +
           local->coarse.pair_cost * (double)coarse +
           (coarse > 0 && local->coarse.green == NULL ? transfers : 0);
}

static int next_level(const struct local *local, int level)
{
    const int64_t count = local->from[level].count;
    while (level < LEVELS && local->from[level].count == count)
        level++;
    return level;
}

/* The cheapest cut, from `done` on, that should be accepted. */
static struct cut aim(const struct local *local, struct ratios ratios, struct cut done)
{
    struct cut best = {LEVELS, LEVELS};
    for (int fine = done.fine; fine < LEVELS; fine = next_level(local, fine)) {
        for (struct cut cut = {fine, (int)max64(fine, done.coarse)};
             cost_of(local, cut) < cost_of(local, best);
             cut.coarse = next_level(local, cut.coarse)) {
            if (sqrt(squared_error(local, ratios, cut)) <= AIM * accepted_error(local, cut) &&
                is_spread(local, cut))
                best = cut;
            if (local->coarse.size == 0 || cut.coarse == LEVELS)
                break;
        }
    }
    return best;
}

double psai_likely_cost(const struct local *local)
{
    return cost_of(local, aim(local, first_guess(local, LIKELY_RATIO), (struct cut){1, 1})) +
           PROBES * (double)all_orbitals(local);
}

/* Once both grids have pairs, one measurement must correct two ratios. The coarse one, which was
 * never measured alone, takes most of the surprise. */
static struct ratios corrected(const struct local *local, struct ratios ratios, struct cut cut,
                               double error)
{
    const double surprise = error * error / squared_error(local, ratios, cut);
    if (!(coarse_weight(local, cut) > 0))
        return (struct ratios){ratios.coarse * surprise, ratios.dropped * surprise};
    ratios.dropped *= fmin(surprise, sqrt(surprise));
    ratios.coarse = (error * error - ratios.dropped * local->from[cut.coarse].weight) /
                    coarse_weight(local, cut);
    return ratios;
}

int64_t psai_tell_host(struct local *local, int64_t done)
{
    psai_arithmetic_end(local->hosts_arithmetic);
    const int64_t stops =
        local->pairs->progress(done, all_pairs(local), local->pairs->progress_data);
    local->hosts_arithmetic = psai_arithmetic_begin();
    return stops;
}

static int64_t report_progress(int64_t done, int64_t total, void *data)
{
    struct local *local = data;
    const double solved =
        local->solved + (total > 0 ? (double)done / (double)total * local->running : 0);
    return psai_tell_host(local, min64((int64_t)solved, all_pairs(local) - 1));
}

static psa_pairs describe(struct local *local, bool is_coarse)
{
    psa_pairs pairs = {.has_two_sets = local->sides > 1,
                       .is_complex = local->pairs->is_complex,
                       .scale = local->pairs->scale,
                       .device_limit = local->pairs->device_limit,
                       .progress = local->pairs->progress != NULL ? report_progress : NULL,
                       .progress_data = local,
                       .list_count = -1};
    for (int s = 0; s < local->sides; s++) {
        const struct local_side *side = &local->side[s];
        pairs.set[s] =
            is_coarse
                ? (struct orbital_set){side->count, side->coarse_orbitals,
                                       .gradients = side->coarse_gradients}
                : (struct orbital_set){side->count, side->orbitals.start, side->gradients,
                                       .orbital_leading = side->orbitals.stride / local->doubles};
        pairs.set[s].occupations = side->occupations + side->first;
    }
    return pairs;
}

enum task { ADD_FINE, ADD_COARSE, TAKE_BACK_COARSE };

static int solve_levels(struct local *local, enum task task, int first, int end)
{
    const bool is_coarse = task != ADD_FINE;
    if (local->from[first].count <= local->from[end].count)
        return PSA_OK;
    psa_pairs pairs = describe(local, is_coarse);
    double energy = 0;
    pairs.scale *= task == TAKE_BACK_COARSE ? -1 : 1;
    PSA_TRY(psai_list_levels(local, first, end, &pairs));
    local->running = (double)pairs.list_count * (is_coarse ? local->coarse.pair_cost : 1);
    const int status =
        local->team != NULL ? local->team->exchange(local->team, &pairs, &energy)
        : is_coarse ? psai_exchange(local->plan->coarse, local->coarse.green, &pairs, &energy)
                    : psai_exchange(local->plan, local->green, &pairs, &energy);
    free(pairs.list);
    local->solved += local->running;
    *(is_coarse ? &local->coarse.energy : &local->energy) += energy;
    return status;
}

static int clear_gradients(struct local *local, bool of_coarse)
{
    *(of_coarse ? &local->coarse.energy : &local->energy) = 0;
    for (const struct local_side *side = local->side; side <= right_of(local); side++)
        if (side->is_wanted && side->count > 0)
            PSA_TRY(psai_fill(
                local->plan->context, of_coarse ? side->coarse_gradients : side->gradients, 0,
                side->count * (of_coarse ? local->coarse.size : local->size) * REAL_BYTES));
    return PSA_OK;
}

static int advance(struct local *local, struct cut done, struct cut next)
{
    PSA_TRY(solve_levels(local, ADD_FINE, done.fine, next.fine));
    if (next.coarse > next.fine && local->coarse.green == NULL)
        PSA_TRY(PSA_SPAN(local->plan->context, "coarsen", psai_open_coarse(local)));
    if (local->coarse.green == NULL)
        return PSA_OK;
    PSA_TRY(next.fine >= done.coarse ? clear_gradients(local, true)
                                     : solve_levels(local, TAKE_BACK_COARSE, done.fine, next.fine));
    return solve_levels(local, ADD_COARSE, (int)max64(next.fine, done.coarse), next.coarse);
}

static int join_grids(struct local *local)
{
    for (const struct local_side *side = local->side; side <= right_of(local); side++)
        if (side->is_wanted)
            PSA_TRY(psai_add_from_coarse(local, side->coarse_gradients,
                                         packed_rows(side->gradients, side->count, local->size)));
    local->energy += local->coarse.energy;
    return PSA_OK;
}

/* The first round is all fine, and so measures one ratio alone. */
static int run_rounds(struct local *local, double *error)
{
    psa_context *context = local->plan->context;
    const psa_pairs fine = describe(local, false);
    struct ratios ratios = first_guess(local, HOPEFUL_RATIO);
    struct cut done = {0, 0}, next = aim(local, ratios, (struct cut){1, 1});
    next.coarse = next.fine;
    PSA_TRY(clear_gradients(local, false));
    PSA_TRY(psai_probe(local, &fine));
    for (int round = 1;; round++) {
        PSA_TRY(advance(local, done, next));
        PSA_TRY(PSA_SPAN(context, "estimate", psai_estimate_error(local, error)));
        done = next;
        if ((*error <= accepted_error(local, done) && is_spread(local, done)) ||
            local->from[done.fine].count == 0)
            break;
        ratios = corrected(local, ratios, done, *error);
        next = round < MOST_ROUNDS && isfinite(ratios.coarse + ratios.dropped)
                   ? aim(local, ratios, done)
                   : (struct cut){LEVELS, LEVELS};
    }
    return done.coarse > done.fine ? PSA_SPAN(context, "coarsen", join_grids(local)) : PSA_OK;
}

bool psai_takes_mixed(const struct local *local)
{
    return local->tolerance >= LEAST_FOR_MIXED && !local->plan->is_single &&
           local->plan->tile.side[0] > 0;
}

int psai_run_rounds(struct local *local, double *error)
{
    psa_plan *plan = local->plan;
    const bool swaps = psai_takes_mixed(local);
    if (swaps)
        PSA_TRY(psai_swap_precision(plan));
    const int status = run_rounds(local, error);
    if (swaps)
        psai_swap_precision(plan);
    return status;
}
