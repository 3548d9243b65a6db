/* Turning a run of the host's pairs into one psa_exchange.
 *
 * With V the potential of phi_i phi_j and S the sum of phi_i phi_j V, a pair does
 *     sum += weight S,   g_i += a V phi_j,   and perhaps   g_j += b V phi_i.
 * The run is fused if a scale and occupations give all those numbers, and is otherwise run as it
 * came. So is its last pair in any case, which leaves the work arrays as the host expects them. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "arrays.h"
#include "calls.h"

#define SAME_TO_ROUNDING 4e-15

enum { LONGEST_RUN = 1 << 22, WORK_ARRAYS = 5 };

struct pair {
    psa_address orbital[2], gradient[2]; /* the second gradient may be 0 */
    double accumulated, posted[2];       /* the host's own factors */
};

static struct {
    struct call calls[CALLS_IN_PAIR]; /* of the first pair: the rest differ only by `struct pair` */
    struct pair *pairs;
    int64_t count, room;
} run;

/* The orbitals of one side, as whole grids from the lowest address on. */
struct side {
    psa_address orbitals, gradients;
    int64_t count;
    double *occupations; /* NaN until a pair gives one away */
};

static bool is_pair(const struct call *c, int count)
{
    if (count <= POST || c[PRE].kind != PRE || !psab_is_whole_solve(c + PAD) ||
        c[FINALIZE].kind != FINALIZE || c[ACCUMULATE].kind != ACCUMULATE)
        return false;
    const psa_address rho = c[PRE].out;
    const int64_t points = c[PRE].count;
    for (int k = POST; k < count; k++)
        if (c[k].kind != POST || c[k].in != rho || c[k].count != points ||
            c[k].other != (k == POST ? c[PRE].other : c[PRE].in))
            return false;
    return c[PAD].in == rho && c[PAD].count == points && c[FINALIZE].count == points &&
           c[FINALIZE].out == rho && c[FINALIZE].in == c[UNPAD].out && c[FINALIZE].extra == 0 &&
           c[ACCUMULATE].in == c[FINALIZE].other;
}

static bool continues_run(const struct call *c)
{
    const struct call *r = run.calls;
    for (int k = PRE; k <= ACCUMULATE; k++)
        if (c[k].out != r[k].out)
            return false;
    return run.count < LONGEST_RUN && c[PRE].factor == r[PRE].factor &&
           c[PRE].block == r[PRE].block && c[SOLVE].solver == r[SOLVE].solver &&
           c[SOLVE].factor == r[SOLVE].factor && c[FINALIZE].other == r[FINALIZE].other &&
           memcmp(c[PAD].n, r[PAD].n, sizeof c->n) == 0;
}

bool psab_take_pair(const struct call *calls, int count)
{
    if (!is_pair(calls, count))
        return false;
    if (run.count > 0 && !continues_run(calls))
        psab_run_pairs();
    if (run.count == 0)
        memcpy(run.calls, calls, (POST + 1) * sizeof *calls);
    if (run.count == run.room) {
        run.room = 2 * run.room + 64;
        run.pairs = psab_resize(run.pairs, run.room, sizeof *run.pairs);
    }
    const bool has_second = count == CALLS_IN_PAIR;
    run.pairs[run.count++] =
        (struct pair){{calls[PRE].in, calls[PRE].other},
                      {calls[POST].out, has_second ? calls[POST + 1].out : 0},
                      calls[ACCUMULATE].factor,
                      {calls[POST].factor, has_second ? calls[POST + 1].factor : 0}};
    return true;
}

static void run_as_it_came(const struct pair *pair)
{
    struct call *calls = run.calls;
    calls[PRE].in = pair->orbital[0];
    calls[PRE].other = pair->orbital[1];
    calls[ACCUMULATE].factor = pair->accumulated;
    calls[POST + 1] = calls[POST];
    for (int s = 0; s < 2; s++) {
        calls[POST + s].out = pair->gradient[s];
        calls[POST + s].other = pair->orbital[1 - s];
        calls[POST + s].factor = pair->posted[s];
    }
    psab_run_calls(calls, pair->gradient[1] != 0 ? POST + 2 : POST + 1);
}

static int64_t grid_bytes(void)
{
    return 8 * run.calls[PRE].count;
}

/* Lays out the orbitals that sides `first` to `last` of the pairs name, with their gradients at one
 * distance from them, or with none. */
static bool lay_out(int64_t count, int first, int last, struct side *side)
{
    psa_address low = INT64_MAX, high = 0;
    const struct pair *lead = &run.pairs[0];
    const int64_t distance = lead->gradient[first] - lead->orbital[first];
    for (const struct pair *pair = run.pairs; pair < run.pairs + count; pair++) {
        for (int s = first; s <= last; s++) {
            const bool is_posted =
                s > first ? pair->orbital[0] != pair->orbital[1] : lead->gradient[s] != 0;
            if ((pair->orbital[s] - lead->orbital[first]) % grid_bytes() != 0 ||
                pair->gradient[s] != (is_posted ? pair->orbital[s] + distance : 0))
                return false;
            low = pair->orbital[s] < low ? pair->orbital[s] : low;
            high = pair->orbital[s] > high ? pair->orbital[s] : high;
        }
    }
    if ((high - low) / grid_bytes() >= LONGEST_RUN)
        return false;
    *side = (struct side){low, lead->gradient[first] != 0 ? low + distance : 0,
                          (high - low) / grid_bytes() + 1, side->occupations};
    side->occupations = psab_resize(side->occupations, side->count, sizeof(double));
    for (int64_t i = 0; i < side->count; i++)
        side->occupations[i] = NAN;
    return true;
}

static double *occupation_of(const struct side *side, psa_address orbital)
{
    return &side->occupations[(orbital - side->orbitals) / grid_bytes()];
}

/* Makes *unknown such that factor *unknown = product, or checks that it is. */
static bool fit(double *unknown, double factor, double product)
{
    if (factor == 0 || !isfinite(product))
        return product == 0;
    if (isnan(*unknown))
        *unknown = product / factor;
    return fabs(factor * *unknown - product) <= SAME_TO_ROUNDING * fabs(product);
}

/* Finds occupations F for a scale of 1, and the ratio of the host's energy to the one that gives.
 */
static bool fit_factors(int64_t count, const struct side *left, const struct side *right,
                        double *ratio)
{
    const double c = run.calls[PRE].factor;
    *ratio = left->gradients != 0 && right->gradients != 0 ? NAN : 1;
    for (const struct pair *pair = run.pairs; pair < run.pairs + count; pair++) {
        double *f_i = occupation_of(left, pair->orbital[0]),
               *f_j = occupation_of(right, pair->orbital[1]);
        const double weight = -c * c * pair->accumulated * (f_i == f_j ? 2 : 1);
        if (!fit(f_j, -1, c * pair->posted[0]) ||
            (pair->gradient[1] != 0 && !fit(f_i, -1, c * pair->posted[1])) ||
            !(right->gradients != 0 ? fit(ratio, *f_i * *f_j, weight) : fit(f_i, *f_j, weight)))
            return false;
    }
    *ratio = isnan(*ratio) ? 1 : *ratio;
    return isnormal(*ratio);
}

static int compare_keys(const void *a, const void *b)
{
    return (*(const int64_t *)a > *(const int64_t *)b) -
           (*(const int64_t *)a < *(const int64_t *)b);
}

/* The library would solve a repeated pair only once. */
static bool list_pairs(int64_t count, const struct side *left, const struct side *right,
                       psa_pairs *pairs)
{
    int64_t *i = psab_resize(NULL, 3 * count, sizeof *i), *j = i + count, *keys = j + count;
    for (int64_t p = 0; p < count; p++) {
        i[p] = (run.pairs[p].orbital[0] - left->orbitals) / grid_bytes();
        j[p] = (run.pairs[p].orbital[1] - right->orbitals) / grid_bytes();
        keys[p] =
            left == right && i[p] > j[p] ? j[p] * LONGEST_RUN + i[p] : i[p] * LONGEST_RUN + j[p];
    }
    qsort(keys, (size_t)count, sizeof *keys, compare_keys);
    bool is_distinct = true;
    for (int64_t p = 1; p < count; p++)
        is_distinct &= keys[p] != keys[p - 1];
    MUST(psa_pairs_set_list(pairs, count, i, j));
    free(i);
    return is_distinct;
}

static struct range work_array(int which)
{
    const struct call *c = run.calls;
    const struct range arrays[WORK_ARRAYS] = {{c[PRE].out, c[PRE].count},
                                              {c[PAD].out, volume(c[PAD].b)},
                                              {c[UNPAD].out, c[PRE].count},
                                              {c[FINALIZE].other, 1},
                                              {c[ACCUMULATE].out, 1}};
    return arrays[which];
}

/* How many of the arrays that every pair writes the range overlaps. */
static int work_arrays_in(struct range range)
{
    int count = 0;
    for (int w = 0; w < WORK_ARRAYS; w++)
        count += overlap(range, work_array(w));
    return count;
}

static bool describe(psa_pairs *pairs, int64_t which, struct side *side, double ratio)
{
    const int64_t size = side->count * run.calls[PRE].count;
    for (int64_t i = 0; i < side->count; i++)
        side->occupations[i] = isnan(side->occupations[i]) ? 0 : side->occupations[i] * ratio;
    if (work_arrays_in((struct range){side->orbitals, size}) > 0 ||
        (side->gradients != 0 && work_arrays_in((struct range){side->gradients, size}) > 0))
        return false;
    psab_read(side->orbitals, size);
    psab_update(side->gradients, side->gradients != 0 ? size : 0);
    return psa_pairs_set_orbitals(pairs, which, side->count, side->orbitals, 0,
                                  side->occupations) == PSA_OK &&
           psa_pairs_set_gradients(pairs, which, side->gradients, 0) == PSA_OK;
}

static bool fuse(int64_t count, psa_pairs *pairs, struct side sides[2])
{
    const bool is_one_set = lay_out(count, 0, 1, &sides[0]);
    const struct side *right = &sides[!is_one_set];
    double ratio = 1;
    for (int w = 0; w < WORK_ARRAYS; w++)
        if (work_arrays_in(work_array(w)) > 1)
            return false;
    if (!(is_one_set || (lay_out(count, 0, 0, &sides[0]) && lay_out(count, 1, 1, &sides[1]))) ||
        !fit_factors(count, &sides[0], right, &ratio) ||
        !list_pairs(count, &sides[0], right, pairs) ||
        !describe(pairs, PSA_LEFT, &sides[0], ratio) ||
        !(is_one_set || describe(pairs, PSA_RIGHT, &sides[1], ratio)))
        return false;
    const struct call *solve = &run.calls[SOLVE];
    struct shaped_plan *shaped = psab_plan_for(solve->solver, run.calls[PAD].n, solve->factor);
    shaped->has_run_exchange = true;
    MUST(psa_pairs_set_scale(pairs, 1 / ratio));
    MUST(psa_pairs_set_device_energy(pairs, psab_update(run.calls[ACCUMULATE].out, 1)));
    const int status = psa_exchange(shaped->plan, shaped->green, pairs, NULL);
    if (status == PSA_ERROR_ARGUMENT) /* arrays that overlap, say; nothing was changed */
        return false;
    MUST(status);
    return true;
}

void psab_run_pairs(void)
{
    int64_t done = 0;
    if (run.count > 2) {
        struct side sides[2] = {{.occupations = NULL}, {.occupations = NULL}};
        psa_pairs *pairs = NULL;
        MUST(psa_pairs_create(&pairs));
        done = fuse(run.count - 1, pairs, sides) ? run.count - 1 : 0;
        MUST(psa_pairs_destroy(pairs));
        free(sides[0].occupations);
        free(sides[1].occupations);
    }
    for (; done < run.count; done++)
        run_as_it_came(&run.pairs[done]);
    run.count = 0;
}
