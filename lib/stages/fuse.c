/* Turning a run of held-back pairs into an exchange.
 *
 * An exchange takes orbitals at one stride, and has one number for each, its occupation F. With a
 * scale of -1 it does g_i += F_j V phi_j and g_j += F_i V phi_i, and sums F_i F_j S, halved for an
 * orbital's own pair. So the run is fused if its addresses lie so, if some F give all its factors,
 * and if its weights are one ratio times F_i F_j. */
#include <stdlib.h>

#include "exchange/exchange.h"
#include "green/green.h"
#include "poisson/solve.h"
#include "stages/defer.h"
#include "tolerance/tolerance.h"

#define SAME_TO_ROUNDING 4e-15 /* a host's factor is a product of a few numbers */

enum {
    LEAST_FUSED = 2,  /* pairs: two share a solve */
    MOST_SPARSE = 512 /* orbitals in a set for each pair, which bounds what a fit may cost */
};

struct fit {
    const struct pair_frame *frame;
    const struct held_pair *held;
    int64_t count;
    struct exchange exchange;
    struct band_block blocks[2]; /* its sets; occupations are NaN until a pair gives them away */
    double ratio;
};

static int64_t common_divisor(int64_t a, int64_t b)
{
    while (b != 0) {
        const int64_t rest = a % b;
        a = b;
        b = rest;
    }
    return llabs(a);
}

static int64_t index_in(const struct band_block *set, psa_address orbital)
{
    return (orbital - set->orbitals) / (set->orbital_leading * REAL_BYTES);
}

/* The gradient of orbital i must be at the start of the gradients plus i times their stride. */
static bool lay_out_gradients(const struct fit *fit, int first, int last, struct band_block *set)
{
    const int64_t lead = index_in(set, fit->held->orbital[first]);
    const psa_address of_lead = fit->held->gradient[first];
    int64_t stride = 0;
    for (const struct held_pair *pair = fit->held; pair < fit->held + fit->count; pair++) {
        for (int s = first; s <= last; s++) {
            const int64_t steps = index_in(set, pair->orbital[s]) - lead,
                          distance = pair->gradient[s] - of_lead;
            const bool is_posted =
                of_lead != 0 && (s == first || pair->orbital[0] != pair->orbital[1]);
            if (is_posted != (pair->gradient[s] != 0))
                return false;
            stride = is_posted && stride == 0 && steps != 0 ? distance / steps : stride;
            if (is_posted &&
                (steps == 0 ? distance != 0
                            : stride <= 0 || distance % steps != 0 || distance / steps != stride))
                return false;
        }
    }
    if (stride % REAL_BYTES != 0 || (lead > 0 && stride > of_lead / lead))
        return false;
    set->gradients = of_lead - lead * stride;
    set->gradient_leading = stride / REAL_BYTES;
    return (set->gradients != 0) == (of_lead != 0);
}

/* Makes one set of the orbitals that sides `first` to `last` of the pairs name. */
static bool lay_out(const struct fit *fit, int first, int last, struct band_block *set)
{
    const int64_t bytes = fit->frame->green->plan->points * REAL_BYTES;
    psa_address low = INT64_MAX, high = 0;
    int64_t stride = 0;
    for (const struct held_pair *pair = fit->held; pair < fit->held + fit->count; pair++) {
        for (int s = first; s <= last; s++) {
            stride = common_divisor(pair->orbital[s] - fit->held->orbital[first], stride);
            low = min64(low, pair->orbital[s]);
            high = max64(high, pair->orbital[s]);
        }
    }
    stride = stride != 0 ? stride : bytes;
    *set = (struct band_block){.count = (high - low) / stride + 1,
                               .is_plain = true,
                               .orbitals = low,
                               .orbital_leading = stride / REAL_BYTES};
    if (stride < bytes || set->count > MOST_SPARSE * fit->count ||
        !lay_out_gradients(fit, first, last, set))
        return false;
    set->occupations = malloc((size_t)set->count * sizeof *set->occupations);
    for (int64_t i = 0; set->occupations != NULL && i < set->count; i++)
        set->occupations[i] = NAN;
    return set->occupations != NULL;
}

static double *occupation_of(struct fit *fit, const struct held_pair *pair, int side)
{
    const struct band_block *set = side_of(&fit->exchange, side)->blocks;
    return &set->occupations[index_in(set, pair->orbital[side])];
}

/* Makes *unknown such that factor *unknown = product, or checks that it is. */
static bool solve_for(double *unknown, double factor, double product)
{
    if (factor == 0 || !isfinite(product))
        return product == 0;
    if (isnan(*unknown))
        *unknown = product / factor;
    return isfinite(*unknown) &&
           fabs(factor * *unknown - product) <= SAME_TO_ROUNDING * fabs(product);
}

/* An occupation that no gradient gives is free to take up the ratio. */
static bool fit_weight(struct fit *fit, double *f_i, double *f_j, double weight)
{
    if (isnan(*f_i) && isnan(*f_j))
        *f_j = isnormal(fit->ratio) && f_i == f_j ? sqrt(fabs(weight / fit->ratio)) : 1;
    if (!isnan(*f_i) && !isnan(*f_j))
        return solve_for(&fit->ratio, *f_i * *f_j, weight);
    fit->ratio = isnan(fit->ratio) ? 1 : fit->ratio;
    return isnan(*f_i) ? solve_for(f_i, fit->ratio * *f_j, weight)
                       : solve_for(f_j, fit->ratio * *f_i, weight);
}

static bool fit_numbers(struct fit *fit)
{
    fit->ratio = NAN;
    for (const struct held_pair *pair = fit->held; pair < fit->held + fit->count; pair++) {
        double *f_i = occupation_of(fit, pair, PSA_LEFT),
               *f_j = occupation_of(fit, pair, PSA_RIGHT);
        if ((pair->gradient[0] != 0 && !solve_for(f_j, 1, pair->factor[0])) ||
            (pair->gradient[1] != 0 && !solve_for(f_i, 1, pair->factor[1])) ||
            (fit->frame->total != 0 &&
             !fit_weight(fit, f_i, f_j, pair->weight * (f_i == f_j ? 2 : 1))))
            return false;
    }
    fit->ratio = isnan(fit->ratio) ? 0 : fit->ratio;
    for (struct band_block *set = fit->blocks; set < fit->blocks + 2; set++)
        for (int64_t i = 0; i < set->count; i++)
            set->occupations[i] = isnan(set->occupations[i]) ? 0 : set->occupations[i];
    return true;
}

static int compare_listed(const void *left, const void *right)
{
    const int64_t *a = left, *b = right;
    const int s = a[0] == b[0];
    return (a[s] > b[s]) - (a[s] < b[s]);
}

/* An exchange would solve a repeated pair only once. */
static bool list_pairs(struct fit *fit)
{
    struct exchange *exchange = &fit->exchange;
    exchange->list = malloc((size_t)fit->count * sizeof *exchange->list);
    if (exchange->list == NULL)
        return false;
    exchange->list_count = fit->count;
    bool is_sorted = true;
    for (int64_t p = 0; p < fit->count; p++) {
        const int64_t i = index_in(side_of(exchange, 0)->blocks, fit->held[p].orbital[0]),
                      j = index_in(side_of(exchange, 1)->blocks, fit->held[p].orbital[1]);
        const bool swaps = !exchange->has_two_sets && i > j;
        exchange->list[p][swaps] = i;
        exchange->list[p][!swaps] = j;
        is_sorted &= p == 0 || compare_listed(exchange->list[p - 1], exchange->list[p]) < 0;
    }
    if (!is_sorted)
        qsort(exchange->list, (size_t)fit->count, sizeof *exchange->list, compare_listed);
    for (int64_t p = 1; p < fit->count; p++)
        if (compare_listed(exchange->list[p - 1], exchange->list[p]) == 0)
            return false;
    return true;
}

/* Whether an array that each pair writes overlaps another such, an orbital or a gradient. */
static bool has_clash(const struct fit *fit)
{
    const struct pair_frame *frame = fit->frame;
    for (int64_t w = 0; w <= frame->work_count; w++) {
        const struct work_array own = w < frame->work_count
                                          ? frame->work[w]
                                          : (struct work_array){frame->total, frame->total != 0};
        for (int64_t v = 0; v < w; v++)
            if (ranges_overlap(own.start, own.count * REAL_BYTES, frame->work[v].start,
                               frame->work[v].count * REAL_BYTES))
                return true;
        for (int k = 0; k < 4; k++)
            if (psai_rows_overlap(
                    psai_block_rows(frame->green->plan, &fit->exchange, &fit->blocks[k / 2], k % 2),
                    packed_rows(own.start, 1, own.count), false))
                return true;
    }
    return false;
}

static void clear(struct fit *fit)
{
    free(fit->blocks[PSA_LEFT].occupations);
    free(fit->blocks[PSA_RIGHT].occupations);
    fit->blocks[PSA_LEFT] = fit->blocks[PSA_RIGHT] = (struct band_block){.is_plain = true};
    free(fit->exchange.list);
    fit->exchange = (struct exchange){.scale = -1};
}

static bool fits_as(struct fit *fit, bool has_two_sets)
{
    clear(fit);
    struct band_block *blocks = fit->blocks;
    if (!(has_two_sets ? lay_out(fit, 0, 0, &blocks[0]) && lay_out(fit, 1, 1, &blocks[1])
                       : lay_out(fit, 0, 1, &blocks[0])))
        return false;
    fit->exchange = (struct exchange){
        {set_of_block(&blocks[0]), set_of_block(&blocks[1])}, has_two_sets, .scale = -1};
    return fit_numbers(fit) && list_pairs(fit) &&
           psai_check_arrays(fit->frame->green->plan, &fit->exchange) == PSA_OK && !has_clash(fit);
}

static bool fits(struct fit *fit, int64_t count)
{
    fit->count = count;
    return count >= LEAST_FUSED && (fits_as(fit, false) || fits_as(fit, true));
}

/* By doubling and then halving. It leaves the fit made for what it returns, unless that is 0. */
static int64_t longest_fit(struct fit *fit, int64_t count)
{
    int64_t good = 0, bad = LEAST_FUSED;
    for (; bad <= count && fits(fit, bad); bad *= 2)
        good = bad;
    for (bad = min64(bad, count + 1); good > 0 && good + 1 < bad;) {
        const int64_t middle = (good + bad) / 2;
        *(fits(fit, middle) ? &good : &bad) = middle;
    }
    return fits(fit, good) ? good : 0;
}

/* Whether the list lacks only pairs of two empty orbitals, which add nothing. */
static bool is_whole(const struct exchange *exchange)
{
    const double *f[2] = {side_of(exchange, 0)->blocks->occupations,
                          side_of(exchange, 1)->blocks->occupations};
    int64_t empty[2] = {0, 0}, acting = 0;
    for (int s = 0; s < 2; s++)
        for (int64_t i = 0; i < side_of(exchange, s)->count; i++)
            empty[s] += f[s][i] == 0;
    for (int64_t p = 0; p < exchange->list_count; p++)
        acting += f[0][exchange->list[p][0]] != 0 || f[1][exchange->list[p][1]] != 0;
    const int64_t left = side_of(exchange, 0)->count;
    return acting == (exchange->has_two_sets
                          ? left * side_of(exchange, 1)->count - empty[0] * empty[1]
                          : (left * (left + 1) - empty[0] * (empty[0] + 1)) / 2);
}

/* A route with no tiles, or no room for one, would gain nothing and need more memory. */
static int run(struct fit *fit, int64_t *done)
{
    const struct pair_frame *frame = fit->frame;
    psa_plan *plan = frame->green->plan;
    psa_context *context = plan->context;
    struct tile_shape shape = {.side = {(int)side_of(&fit->exchange, PSA_LEFT)->count,
                                        (int)side_of(&fit->exchange, PSA_RIGHT)->count}};
    PSA_TRY(psai_begin_tiles(plan, &shape));
    if (plan->running.side[0] == 0)
        return PSA_OK;
    *done = fit->count;
    const struct tolerance_request request = {.tolerance = -1};
    struct exchange all = fit->exchange;
    all.list_count = -1;
    PSA_TRY(psai_exchange_to_tolerance(
        frame->green, is_whole(&fit->exchange) ? &all : &fit->exchange, &request, NULL));
    if (frame->total == 0)
        return PSA_OK;
    return psai_combine(context, 1, fit->ratio, context->scalars, 1, frame->total, frame->total);
}

int psai_fuse_pairs(const struct pair_frame *frame, const struct held_pair *pairs, int64_t count,
                    bool expects_all, int64_t *done)
{
    struct fit fit = {.frame = frame, .held = pairs};
    char message[PSA_MESSAGE_SIZE]; /* a fit that fails is no failing call */
    psa_error_message(message, sizeof message);
    const bool has_fit = frame->green->plan->tile.side[0] > 0 &&
                         ((expects_all && fits(&fit, count)) || longest_fit(&fit, count) > 0);
    psai_set_message("%s", message);
    *done = 0;
    const int status = has_fit ? run(&fit, done) : PSA_OK;
    clear(&fit);
    return status;
}
