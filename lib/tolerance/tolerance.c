/* A tolerance is spent in three steps. Mixed precision takes next to none of it. A reduction, whose
 * error is measured on a few pairs, takes up to about half. Locality may have what is left. */
#include "tolerance/tolerance.h"

#include <stdio.h>
#include <string.h>

#include "exchange/exchange.h"
#include "orbitals/communicator.h"
#include "routes/routes.h"
#include "tolerance/reduction.h"

#define LEAST_FOR_MIXED 1e-6
#define MIXED_ERROR 2e-7 /* as real orbitals have it; noise has up to twice that */

/* Each check of a reduction finds another error, mostly within this factor. Locality leaves room
 * for that, so that its own kept choice holds. */
#define ERROR_SCATTER 1.2

/* Of the exchange, for a search to pay: its pairs, and those times the padded points. */
enum { LEAST_PAIRS = 28, LEAST_CPU_WORK = 3000000, LEAST_GPU_WORK = 500000000 };

enum { MOST_SKIPPED = 7 }; /* calls between two searches that fail: an SCF has a few dozen */
enum search { FEWER_POINTS, FEWER_PAIRS };

struct attempt {
    const psa_green *green;
    struct exchange *exchange;
    const struct tolerance_request *request;
    double tolerance, *stress;
    bool allows_mixed;

    struct reduction *reduction; /* or NULL */
    bool is_mixed;               /* as the pairs were solved */
    struct locality_request locality;
    char why_not[2][CHOICE_SIZE / 3]; /* of each search */
};

/* Keeps the message of giving up. */
static int excuse(int status, char *why_not)
{
    if (status == NOT_WORTH_IT)
        snprintf(why_not, CHOICE_SIZE / 3, "%.*s", CHOICE_SIZE / 3 - 1, psai_message());
    return status == NOT_WORTH_IT ? PSA_OK : status;
}

static bool has_gradients(const struct exchange *exchange)
{
    for (int side = 0; side < 2; side++)
        EACH_BLOCK (block, &exchange->set[side])
            if (block->gradients != 0)
                return true;
    return false;
}

static int check_prospects(const struct attempt *a)
{
    const psa_plan *plan = a->green->plan;
    const int64_t pairs = psai_pair_count(a->exchange);
    const double least = psai_option_int(&plan->settings, OPTION_exact_below) >= 0 ? 0
                         : plan->context->facts.is_gpu                             ? LEAST_GPU_WORK
                                                                                   : LEAST_CPU_WORK;
    if (a->exchange->list_count >= 0)
        return GIVE_UP("the host has chosen the pairs");
    if (pairs < LEAST_PAIRS || (double)pairs * (double)product3(plan->padded) < least)
        return GIVE_UP("there are too few pairs to pay for measuring the error");
    if (!psai_can_reduce(a->green))
        return GIVE_UP("the Green's function is not even along a free axis, or that is too long");
    return PSA_OK;
}

/* Gives up for the old reason, unless the search is due again. */
static int await_turn(const struct attempt *a, enum search search)
{
    struct setback *s = &a->green->plan->setbacks[search];
    const int64_t pairs = psai_pair_count(a->exchange);
    if (s->tolerance != a->tolerance || s->pairs != pairs)
        *s = (struct setback){a->tolerance, .pairs = pairs};
    return s->calls_left-- > 0 ? GIVE_UP("%s", s->why) : PSA_OK;
}

static int note_outcome(const struct attempt *a, enum search search, int status)
{
    struct setback *s = &a->green->plan->setbacks[search];
    s->calls_left = status == NOT_WORTH_IT ? s->patience : 0;
    s->patience = status == NOT_WORTH_IT ? min64(MOST_SKIPPED, 2 * s->patience + 1) : 0;
    excuse(status, s->why);
    return status;
}

static int choose(struct attempt *a)
{
    psa_plan *plan = a->green->plan;
    const int prospects = check_prospects(a);
    PSA_TRY(psai_agree_to_go_on(a->exchange->communicator,
                                prospects != PSA_OK ? prospects : await_turn(a, FEWER_POINTS)));
    PSA_TRY(note_outcome(a, FEWER_POINTS,
                         PSA_SPAN(plan->context, "choose",
                                  psai_choose_reduction(a->green, a->exchange, a->tolerance,
                                                        a->allows_mixed || plan->is_single))));
    a->reduction = plan->reduction;
    return PSA_OK;
}

static int may_localise(const struct attempt *a, const psa_plan *plan)
{
    return a->stress != NULL ? GIVE_UP("the stress takes every pair")
                             : psai_may_localise(plan, a->exchange);
}

static int leave_out_pairs(struct attempt *a, const psa_green *green,
                           const struct exchange *exchange)
{
    const struct reduction *r = a->reduction;
    const struct kept_reduction *kept = a->green->plan->kept_reduction;
    const double spent =
        r == NULL ? 0 : fmax(r->error, fmin(ACCEPTED * a->tolerance, ERROR_SCATTER * kept->error));
    a->locality.tolerance = sqrt(a->tolerance * a->tolerance - spent * spent);
    PSA_TRY(psai_agree_to_go_on(exchange->communicator, may_localise(a, green->plan)));
    if (!psai_is_all(exchange, false))
        return GIVE_UP("some orbitals are grids and some are not");
    PSA_TRY(psai_agree_to_go_on(exchange->communicator, await_turn(a, FEWER_PAIRS)));
    return note_outcome(a, FEWER_PAIRS, psai_local_exchange(green, exchange, &a->locality));
}

/* The energy alone is as fast in double precision, by Parseval, unless the padding is short. */
static int solve(struct attempt *a, const psa_green *green, struct exchange *exchange)
{
    psa_plan *plan = green->plan;
    if (a->stress != NULL)
        return psai_exchange_stress(green, exchange, a->stress);
    bool has_swapped = a->allows_mixed && psai_set_precision(plan, true);
    int status = leave_out_pairs(a, green, exchange);
    if (status == NOT_WORTH_IT) {
        excuse(status, a->why_not[FEWER_PAIRS]);
        has_swapped ^= !has_gradients(exchange) && plan->narrow == NULL &&
                       green->stored.contact_columns == 0 && plan->workspace_limit == INT64_MAX &&
                       psai_set_precision(plan, false);
        status = psai_exchange(green, exchange, NULL);
    }
    a->is_mixed = plan->is_single;
    if (has_swapped)
        psai_swap_precision(plan);
    const bool is_hosts = plan == a->green->plan && a->locality.resampling == NULL;
    if (status != PSA_ERROR_MEMORY || a->locality.has_reached_host || (!has_swapped && is_hosts))
        return status;
    a->is_mixed = false; /* the loop takes its memory before it changes a gradient */
    return is_hosts ? psai_exchange(green, exchange, NULL) : NOT_WORTH_IT;
}

/* Closes the resampling, whose status it takes. The loop's sum is over fewer points. */
static int solve_copy(struct attempt *a, const psa_green *green, struct resampling *r, int status)
{
    psa_context *context = green->plan->context;
    status = psai_agree_to_go_on(a->exchange->communicator, status);
    a->locality.resampling = r;
    status = status != PSA_OK ? status : solve(a, green, &r->copy);
    a->locality.resampling = NULL;
    if (status == PSA_OK && a->stress == NULL) {
        status = psai_combine(context, 1, green->volume_element / a->green->volume_element,
                              context->scalars, 0, 0, context->scalars);
        if (status == PSA_OK && !a->locality.has_reached_host)
            status = psai_resample_gradients(r);
    }
    psai_resampling_close(r);
    return status;
}

static int solve_reduced(struct attempt *a)
{
    struct reduction *r = a->reduction;
    struct resampling small;
    PSA_TRY(psai_agree_to_go_on(
        a->exchange->communicator,
        psai_reduce_green(r, a->green, psai_has_shifts(a->exchange) || a->stress != NULL)));
    struct exchange boxed = *a->exchange;
    if (boxed.atoms != NULL)
        PSA_TRY(psai_agree_to_go_on(
            boxed.communicator, psai_reduce_charges(r, psai_reach_of(a->green, &boxed), &boxed)));
    if (r->plan != NULL)
        PSA_TRY(psai_agree_to_go_on(boxed.communicator, psai_make_way(r)));
    return psai_is_smaller(r)
               ? solve_copy(a, &r->green, &small, psai_reduce_orbitals(r, &boxed, &small))
               : solve(a, &r->green, &boxed);
}

/* Coefficients become grids all at once only for locality's sake. */
static int solve_on_hosts_grid(struct attempt *a)
{
    psa_plan *plan = a->green->plan;
    struct resampling grids = {plan, plan,
                               .volume = a->green->volume_element * (double)plan->points,
                               .given = a->exchange};
    if (!psai_is_all(a->exchange, false) && psai_is_all(a->exchange, true) &&
        plan_is_periodic(plan)) {
        int64_t room = 0;
        int status = may_localise(a, plan);
        status = status != PSA_OK ? status : psai_room_for_copy(plan, a->exchange, &room);
        if (status == PSA_OK &&
            psai_own_doubles(plan, a->exchange, plan->points) > room / REAL_BYTES)
            status = GIVE_UP("the grids of all orbitals would not fit the limit");
        status = solve_copy(a, a->green, &grids, status != PSA_OK ? status : psai_resample(&grids));
        if (status != NOT_WORTH_IT)
            return status;
    }
    return solve(a, a->green, a->exchange);
}

static int run(struct attempt *a)
{
    PSA_TRY(excuse(choose(a), a->why_not[FEWER_POINTS]));
    if (a->reduction != NULL) {
        const int status = solve_reduced(a);
        if (a->green->plan->workspace_limit != INT64_MAX)
            psai_reduction_release(a->reduction);
        if (status != NOT_WORTH_IT)
            return status;
        excuse(status, a->why_not[FEWER_POINTS]);
        a->reduction = NULL;
    }
    return solve_on_hosts_grid(a);
}

#define SAY(text, ...) snprintf((text) + strlen(text), CHOICE_SIZE - strlen(text), __VA_ARGS__)

static void say_grid(const int64_t n[3], bool is_sheared, char *text)
{
    SAY(text, "a%s grid of %" PRId64 " x %" PRId64 " x %" PRId64, is_sheared ? " body-centred" : "",
        n[0], n[1], n[2]);
}

static void say_padding(const struct reduction *r, bool may_narrow, char *text)
{
    const int64_t *padded = r->plan->padded, *short_ones = r->shape.padded;
    const psa_plan *narrow = may_narrow ? r->plan->narrow : NULL;
    if (narrow != NULL || short_ones[0] + short_ones[1] + short_ones[2] > 0)
        SAY(text, "; short padding, to %" PRId64 " x %" PRId64 " x %" PRId64, padded[0], padded[1],
            padded[2]);
    if (narrow != NULL)
        SAY(text, ", and at high kx to %" PRId64 " x %" PRId64 " along y and z", narrow->padded[1],
            narrow->padded[2]);
    if (psai_share_in_contact(r) > 0)
        SAY(text, "; a contact along y and z for the highest %.0f%% of kx",
            100 * psai_share_in_contact(r));
}

static void say_choice(const struct attempt *a, char *text)
{
    const struct reduction *r = a->reduction;
    const int64_t *n = a->green->plan->n;
    text[0] = '\0';
    SAY(text, "%s precision", a->is_mixed ? "mixed" : "double");
    if (r != NULL && psai_is_smaller(r)) {
        SAY(text, "; ");
        say_grid(r->shape.n, r->shape.is_sheared, text);
        SAY(text, " for %" PRId64 " x %" PRId64 " x %" PRId64, n[0], n[1], n[2]);
    }
    if (r != NULL && r->plan != NULL)
        say_padding(r, a->stress == NULL, text);
    if (r != NULL && r->shape.box_radius > 0 && a->stress == NULL)
        SAY(text, "; the charges within %.1f of their atoms", r->shape.box_radius);
    if (r == NULL)
        SAY(text, "; the whole grid, as %s", a->why_not[FEWER_POINTS]);
    if (a->locality.share > 0)
        SAY(text, "; %.0f%% of the pairs of localised orbitals", 100 * a->locality.share);
    else if (a->stress == NULL)
        SAY(text, "; every pair, as %s", a->why_not[FEWER_PAIRS]);
    if (a->locality.weak.n[0] > 0) {
        SAY(text, ", with the weak ones on ");
        say_grid(a->locality.weak.n, a->locality.weak.is_sheared, text);
    }
}

static void report(const struct attempt *a)
{
    struct outcome *outcome = a->request->outcome;
    const struct reduction *r = a->reduction;
    say_choice(a, outcome != NULL ? outcome->choice : a->green->plan->context->tolerance_choice);
    if (outcome == NULL)
        return;
    outcome->error = hypot(r != NULL ? r->error : a->is_mixed ? MIXED_ERROR : 0, a->locality.error);
    outcome->share =
        (r != NULL ? psai_reduction_share(r) : 1) * (a->locality.share > 0 ? a->locality.share : 1);
    outcome->reason[0] = '\0';
    if (r == NULL && !a->is_mixed && a->locality.share == 0)
        memcpy(outcome->reason, outcome->choice, sizeof outcome->reason);
}

int psai_exchange_to_tolerance(const psa_green *green, struct exchange *exchange,
                               const struct tolerance_request *request, double *stress)
{
    psa_plan *plan = green->plan;
    struct attempt a = {green, exchange, request, tolerance_of(plan, request), .stress = stress};
    if (a.tolerance == 0)
        return stress != NULL ? psai_exchange_stress(green, exchange, stress)
                              : psai_exchange(green, exchange, NULL);
    char message[PSA_MESSAGE_SIZE]; /* giving up is no failing call */
    psa_error_message(message, sizeof message);
    a.allows_mixed = a.tolerance >= LEAST_FOR_MIXED;
    a.locality =
        (struct locality_request){plan, a.tolerance, .are_localised = request->are_localised,
                                  .starts_warm = request->starts_warm};
    const double work = (double)psai_pair_count(exchange) * (double)product3(plan->padded);
    if (exchange->scale == 0 ||
        !(work > (double)psai_option_int(&plan->settings, OPTION_exact_below))) {
        snprintf(a.why_not[FEWER_POINTS], sizeof a.why_not[FEWER_POINTS],
                 "there is less work than the option exact_below");
        memcpy(a.why_not[FEWER_PAIRS], a.why_not[FEWER_POINTS], sizeof a.why_not[FEWER_POINTS]);
        PSA_TRY(stress != NULL ? psai_exchange_stress(green, exchange, stress)
                               : psai_exchange(green, exchange, NULL));
    } else {
        PSA_TRY(run(&a));
    }
    report(&a);
    psai_set_message("%s", message);
    return PSA_OK;
}
