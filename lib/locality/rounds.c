/* Solving the pairs in rounds, from the heaviest down, until the measured error is small enough.
 * The strong ones take the plan's grid and the weak ones the coarse grid, and the rest are left
 * out. */
#include <stdlib.h>
#include <string.h>

#include "base/process.h"
#include "green/green.h"
#include "locality/state.h"

/* The squared error over the weight that is left out is about 0.1 in water, silicon and polymers.
 * The first round guesses low, since pairs can be added and not taken back. */
#define HOPEFUL_RATIO 0.04
#define LIKELY_RATIO 0.2

/* The weakest pairs have a third of that ratio or less, so the second round guesses low too. */
#define SECOND_HOPE 0.35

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

#define PASSAGE_COST 2.5 /* of two transforms of an orbital, in pairs on that grid */

#define AIM 0.9 /* of the accepted error, since a miss costs a round */

/* On the coarse grid an orbital with a cusp has ringing tails, which can spoil even the weakest
 * pairs. So that grid is given up if the error rises, or after some rounds. */
enum { MOST_WITH_COARSE = 4 };

/* A kept choice is made again when its pairs' weights have changed by more than these factors. */
#define MOST_RISE 1.5
#define MOST_FALL 3

/* The squared error over the weight, of the pairs that are coarse and of those left out. */
struct ratios {
    double coarse, dropped;
    bool shuns_coarse;
};

static struct ratios first_guess(const struct locality *state, double dropped)
{
    return (struct ratios){dropped * state->coarse.grid.error * state->coarse.grid.error, dropped,
                           false};
}

static double coarse_weight(const struct locality *state, struct cut cut)
{
    return state->from[cut.fine].weight - state->from[cut.coarse].weight;
}

static double squared_error(const struct locality *state, struct ratios ratios, struct cut cut)
{
    return ratios.coarse * coarse_weight(state, cut) +
           ratios.dropped * state->from[cut.coarse].weight;
}

/* The estimate is the surer, the more pairs share the error, and the more orbitals have a sign. */
static double accepted_error(const struct locality *state, struct cut cut)
{
    double concentration = 0;
    for (int k = 0; k < 2; k++) {
        const struct level *rest = &state->from[k == 0 ? cut.fine : cut.coarse];
        if (rest->weight > 0)
            concentration = fmax(concentration, sqrt(rest->squares) / rest->weight);
    }
    return state->tolerance /
           (LEAST_MARGIN + MARGIN_FOR_ALIGNMENT * state->alignment +
            MARGIN_FOR_PAIRS * concentration +
            MARGIN_FOR_ORBITALS / sqrt((double)all_orbitals(state) / state->sides));
}

static bool is_spread(const struct locality *state, struct cut cut)
{
    const double coarse = cut.coarse > cut.fine ? state->from[cut.fine].heaviest : 0;
    return UNSEEN_RATIO * (state->from[cut.coarse].heaviest +
                           state->coarse.grid.error * state->coarse.grid.error * coarse) <=
           state->tolerance * state->tolerance;
}

/* In fine pairs. An orbital's way to the coarse grid and back is paid once. */
static double cost_of(const struct locality *state, struct cut cut)
{
    const double transfers = PASSAGE_COST * (double)all_orbitals(state) *
                             (state->coarse.grid.pair_cost + (state->resampling == NULL));
    const int64_t coarse = state->from[cut.fine].count - state->from[cut.coarse].count;
    return (double)(all_pairs(state) - state->from[cut.fine].count) +
           state->coarse.grid.pair_cost * (double)coarse +
           (coarse > 0 && !state->coarse.is_open ? transfers : 0);
}

static int next_level(const struct locality *state, int level)
{
    const int64_t count = state->from[level].count;
    while (level < LEVELS && state->from[level].count == count)
        level++;
    return level;
}

/* The cheapest cut, from `done` on, that should be accepted. */
static struct cut cheapest_cut(const struct locality *state, struct ratios ratios, struct cut done)
{
    struct cut best = {LEVELS, LEVELS};
    for (int fine = done.fine; fine < LEVELS; fine = next_level(state, fine)) {
        if (fmin(ratios.coarse, ratios.dropped) * state->from[fine].weight >
            state->tolerance * state->tolerance)
            continue;
        for (struct cut cut = {fine, ratios.shuns_coarse ? fine : (int)max64(fine, done.coarse)};
             cost_of(state, cut) < cost_of(state, best);
             cut.coarse = next_level(state, cut.coarse)) {
            if (sqrt(squared_error(state, ratios, cut)) <= AIM * accepted_error(state, cut) &&
                is_spread(state, cut))
                best = cut;
            if (state->coarse.grid.size == 0 || ratios.shuns_coarse || cut.coarse == LEVELS)
                break;
        }
    }
    return best;
}

/* Takes the grid with the cheapest cut, or none, and returns that cut's cost. */
static double take_cheapest_grid(struct locality *state, double dropped, struct cut done)
{
    struct coarse *coarse = &state->coarse;
    struct coarse_grid best = {.size = 0};
    double least = INFINITY;
    for (int k = -1; k < coarse->choices; k++) {
        coarse->grid = k < 0 ? best : coarse->choice[k];
        const double cost = cost_of(state, cheapest_cut(state, first_guess(state, dropped), done));
        best = cost < least ? coarse->grid : best;
        least = fmin(least, cost);
    }
    coarse->grid = best;
    return least;
}

double psai_choose_coarse(struct locality *state)
{
    return take_cheapest_grid(state, LIKELY_RATIO, (struct cut){1, 1}) +
           PROBES * (double)all_orbitals(state);
}

/* Once both grids have pairs, one measurement must correct two ratios. The coarse one, which was
 * never measured alone, takes most of the surprise. */
static struct ratios corrected(const struct locality *state, struct ratios ratios, struct cut cut,
                               double error)
{
    const double surprise = error * error / squared_error(state, ratios, cut);
    if (!(coarse_weight(state, cut) > 0))
        return (struct ratios){ratios.coarse * surprise, ratios.dropped * surprise,
                               ratios.shuns_coarse};
    ratios.dropped *= fmin(surprise, sqrt(surprise));
    ratios.coarse = (error * error - ratios.dropped * state->from[cut.coarse].weight) /
                    coarse_weight(state, cut);
    return ratios;
}

int64_t psai_report_progress(struct locality *state, int64_t done)
{
    psai_arithmetic_end(state->hosts_arithmetic);
    const int64_t stops =
        state->exchange->progress(done, all_pairs(state), state->exchange->progress_data);
    state->hosts_arithmetic = psai_arithmetic_begin();
    return stops;
}

static int64_t report_progress(int64_t done, int64_t total, void *data)
{
    struct locality *state = data;
    const double solved =
        state->solved + (total > 0 ? (double)done / (double)total * state->running : 0);
    return psai_report_progress(state, min64((int64_t)solved, all_pairs(state) - 1));
}

/* The localised orbitals, on the plan's grid or the coarse one. It holds until the next is made. */
static struct exchange describe(struct locality *state, bool is_coarse)
{
    struct exchange round = *state->exchange;
    round.is_on_host = false;
    round.progress = round.progress != NULL ? report_progress : NULL;
    round.progress_data = state;
    for (int s = 0; s < state->sides; s++) {
        const struct local_side *side = &state->side[s];
        memcpy(side->blocks, round.set[s].blocks,
               (size_t)round.set[s].block_count * sizeof *side->blocks);
        round.set[s].blocks = side->blocks;
        EACH_BLOCK (
            block,
            &round.set[s]) { /* those of other ranks need only say whether there are gradients */
            block->orbitals = is_coarse ? state->coarse.side[s].orbitals : side->orbitals.start;
            block->gradients = is_coarse ? state->coarse.side[s].gradients : side->gradients;
            block->orbital_leading = is_coarse ? 0 : side->orbitals.stride / state->doubles;
            block->gradient_leading = 0;
        }
    }
    return round;
}

enum task { ADD_FINE, ADD_COARSE, TAKE_BACK_COARSE };

static int solve_levels(struct locality *state, enum task task, int first, int end)
{
    const bool is_coarse = task != ADD_FINE;
    if (state->from[first].count <= state->from[end].count)
        return PSA_OK;
    struct exchange round = describe(state, is_coarse);
    const psa_green *green = is_coarse ? &state->coarse.green : state->green;
    double energy = 0;
    round.scale *= task == TAKE_BACK_COARSE ? -1 : 1;
    PSA_TRY(psai_list_levels(state, first, end, &round));
    state->running = (double)round.list_count * (is_coarse ? state->coarse.grid.pair_cost : 1);
    const int status = psai_exchange(green, &round, &energy);
    free(round.list);
    state->solved += state->running;
    *(is_coarse ? &state->coarse.energy : &state->energy) += energy;
    return status;
}

static int clear_gradients(struct locality *state, bool of_coarse)
{
    *(of_coarse ? &state->coarse.energy : &state->energy) = 0;
    for (const struct local_side *side = state->side; side <= right_of(state); side++)
        if (side->is_wanted && side->count > 0)
            PSA_TRY(psai_fill(
                state->plan->context,
                of_coarse ? state->coarse.side[side - state->side].gradients : side->gradients, 0,
                side->count * (of_coarse ? state->coarse.grid.size : state->size) * REAL_BYTES));
    return PSA_OK;
}

static int advance(struct locality *state, struct cut done, struct cut next)
{
    PSA_TRY(solve_levels(state, ADD_FINE, done.fine, next.fine));
    if (next.coarse > next.fine && !state->coarse.is_open)
        PSA_TRY(PSA_SPAN(state->plan->context, "coarsen", psai_open_coarse(state)));
    if (!state->coarse.is_open)
        return PSA_OK;
    PSA_TRY(next.fine >= min64(done.coarse, next.coarse)
                ? clear_gradients(state, true)
                : solve_levels(state, TAKE_BACK_COARSE, done.fine, next.fine));
    return solve_levels(state, ADD_COARSE, (int)max64(next.fine, done.coarse), next.coarse);
}

static double foretold(const struct locality *state)
{
    return squared_error(state, first_guess(state, 1), state->kept->cut);
}

bool psai_kept_pairs_hold(struct locality *state)
{
    const struct kept_pairs *kept = state->kept;
    state->coarse.grid = kept->grid;
    return is_within(state->overlap / kept->overlap, 1 / MOST_RISE, MOST_RISE) &&
           is_within(foretold(state) / kept->left_out, 1.0 / MOST_FALL, MOST_RISE);
}

/* Adds pairs to those of the kept cut, as long as the measured error is too large. */
static int add_pairs(struct locality *state, double *error)
{
    struct kept_pairs *kept = state->kept;
    struct cut *done = &kept->cut;
    struct ratios ratios = first_guess(state, kept->ratio);
    double last_error = INFINITY;
    for (int round = 1 + state->follows;; round++) {
        PSA_TRY(PSA_SPAN(state->plan->context, "estimate", psai_estimate_error(state, error)));
        if ((*error <= accepted_error(state, *done) && is_spread(state, *done)) ||
            state->from[done->fine].count == 0)
            return PSA_OK;
        ratios = corrected(state, ratios, *done, *error);
        if (done->coarse == done->fine)
            kept->ratio = ratios.dropped;
        else if (round >= MOST_WITH_COARSE || *error > last_error)
            ratios = (struct ratios){0, kept->ratio, true};
        if (round == 1) {
            PSA_TRY(psai_judge_coarse_again(state));
            take_cheapest_grid(state, ratios.dropped, *done);
            ratios = first_guess(state, ratios.dropped);
        }
        const struct ratios guess =
            round == 1 ? first_guess(state, SECOND_HOPE * ratios.dropped) : ratios;
        const struct cut next = round < MOST_ROUNDS && isfinite(guess.coarse + guess.dropped)
                                    ? cheapest_cut(state, guess, *done)
                                    : (struct cut){LEVELS, LEVELS};
        PSA_TRY(advance(state, *done, next));
        *done = next;
        kept->rounds++;
        last_error = *error;
    }
}

/* A new choice starts with a round that is all fine, and so measures one ratio alone. */
int psai_run_rounds(struct locality *state, double *error)
{
    struct kept_pairs *kept = state->kept;
    const struct exchange fine = describe(state, false);
    if (!state->follows) {
        kept->ratio = HOPEFUL_RATIO;
        const int first =
            cheapest_cut(state, first_guess(state, kept->ratio), (struct cut){1, 1}).fine;
        kept->cut = (struct cut){first, first};
        kept->rounds = 1;
    }
    PSA_TRY(clear_gradients(state, false));
    PSA_TRY(psai_probe(state, &fine));
    PSA_TRY(advance(state, (struct cut){0, 0}, kept->cut));
    PSA_TRY(add_pairs(state, error));
    if (!state->follows) {
        kept->grid = state->coarse.grid;
        kept->overlap = state->overlap;
        kept->left_out = foretold(state);
    }
    state->coarse.has_gradients = kept->cut.coarse > kept->cut.fine;
    state->energy += state->coarse.has_gradients ? state->coarse.energy : 0;
    return PSA_OK;
}
