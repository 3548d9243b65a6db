/* Finding the pairs that do not overlap. By Parseval's theorem,
 *     |(ij|ij)| <= max|M| dV sum of |phi_i|^2 |phi_j|^2,
 * and by Cauchy-Schwarz on each block of the grid, that sum is at most the dot product of the two
 * orbitals' block norms. So the orbitals are read once, and the bound is strict.
 *
 * Not every pair is looked at. The right orbitals are sorted by where they lie, and gathered in a
 * binary tree. A node holds its orbitals' largest norm on each block, which can rule them all out
 * at once, and the sum of their norms, which then gives their bounds' sum. */
#include <stdlib.h>

#include "base/process.h"
#include "green/green.h"
#include "locality/locality.h"

enum { BLOCKS_PER_AXIS = 12, LEAF_ORBITALS = 8 };

struct placed_orbital {
    int64_t place, index;
};

struct screen {
    const struct exchange *exchange;
    int64_t along[3], blocks;
    double *norms[2]; /* [orbital][block] of each side */
    double weight;    /* max|M| dV */
    double threshold;

    struct placed_orbital *sorted; /* the right orbitals */
    int64_t count, leaves;         /* node 1 is the root, and node k has 2 k and 2 k + 1 */
    double *largest, *sums;        /* [node][block]; the sums are weighted by the occupations */

    int64_t (*kept)[2], kept_count, kept_room, skipped;
    double bound;
};

static int find_weight(const psa_green *green, double *weight)
{
    double *values = NULL, largest = 0;
    const int status = psai_green_fetch(green, &values);
    for (int64_t k = 0; status == PSA_OK && k < product3(green->stored.layout.stored); k++)
        largest = fmax(largest, fabs(values[k]));
    free(values);
    *weight = largest * (double)product3(green->plan->padded) * green->volume_element;
    return status;
}

static int find_norms(psa_plan *plan, int side, struct screen *screen)
{
    const struct exchange *exchange = screen->exchange;
    const struct rows grids = psai_block_rows(plan, exchange, exchange->set[side].blocks, false);
    struct grid_job job = {.op = GRID_block_norm, .args.doubles = exchange->is_complex ? 2 : 1};
    for (int a = 0; a < 3; a++) {
        job.args.n[a] = plan->n[a];
        job.args.edge[a] = ceil_div(plan->n[a], BLOCKS_PER_AXIS);
        screen->along[a] = job.args.outputs[a] = ceil_div(plan->n[a], job.args.edge[a]);
    }
    screen->blocks = product3(job.args.outputs);
    const int64_t bytes = screen->blocks * REAL_BYTES;
    screen->norms[side] = calloc((size_t)grids.count + 1, (size_t)bytes);
    if (screen->norms[side] == NULL)
        return PSA_OUT_OF_HOST_MEMORY("the orbitals' norms");
    const int64_t copied = grids.is_on_host ? grids.size * REAL_BYTES : 0;
    PSA_TRY(psai_workspace(plan, WORKSPACE_SOLVER, bytes + copied, &job.to));
    for (int64_t i = 0; i < grids.count; i++) {
        job.from = some_rows(grids, i, 1).start;
        if (grids.is_on_host) {
            PSA_TRY(psai_upload(plan->context, job.to + bytes, host_pointer(job.from), copied));
            job.from = job.to + bytes;
        }
        PSA_TRY(psai_grid_op(plan->context, &job));
        PSA_TRY(
            psai_download(plan->context, screen->norms[side] + i * screen->blocks, job.to, bytes));
    }
    return PSA_OK;
}

static const double *norms_of(const struct screen *s, int side, int64_t index)
{
    return s->norms[side == PSA_RIGHT && s->exchange->has_two_sets] + index * s->blocks;
}

/* Where the largest norm's block comes on Morton's curve, which keeps neighbours together. */
static int64_t place_of(const struct screen *s, const double *norms)
{
    int64_t peak = 0, place = 0;
    for (int64_t k = 0; k < s->blocks; k++)
        peak = norms[k] > norms[peak] ? k : peak;
    for (int a = 0; a < 3; peak /= s->along[a++])
        for (int bit = 0; 1 << bit < BLOCKS_PER_AXIS; bit++)
            place |= (peak % s->along[a] >> bit & 1) << (3 * bit + a);
    return place;
}

static int compare_places(const void *left, const void *right)
{
    const struct placed_orbital *a = left, *b = right;
    return (int)(a->place != b->place ? a->place - b->place : a->index - b->index);
}

static int grow_tree(struct screen *s)
{
    const struct band_block *right = side_of(s->exchange, PSA_RIGHT)->blocks;
    s->count = right->count;
    for (s->leaves = 1; s->leaves * LEAF_ORBITALS < s->count;)
        s->leaves *= 2;
    s->sorted = calloc((size_t)s->count + 1, sizeof *s->sorted);
    s->largest = calloc((size_t)(4 * s->leaves * s->blocks), sizeof *s->largest);
    if (s->sorted == NULL || s->largest == NULL)
        return PSA_OUT_OF_HOST_MEMORY("the orbitals' norms");
    s->sums = s->largest + 2 * s->leaves * s->blocks;
    for (int64_t j = 0; j < s->count; j++)
        s->sorted[j] = (struct placed_orbital){place_of(s, norms_of(s, PSA_RIGHT, j)), j};
    qsort(s->sorted, (size_t)s->count, sizeof *s->sorted, compare_places);

    for (int64_t at = 0; at < s->count; at++) {
        const double *norms = norms_of(s, PSA_RIGHT, s->sorted[at].index);
        const double occupation = fabs(right->occupations[s->sorted[at].index]);
        for (int64_t node = s->leaves + at / LEAF_ORBITALS; node > 0; node /= 2) {
            double *largest = s->largest + node * s->blocks, *sums = s->sums + node * s->blocks;
            for (int64_t k = 0; k < s->blocks; k++) {
                largest[k] = norms[k] > largest[k] || isnan(norms[k]) ? norms[k] : largest[k];
                sums[k] += occupation * norms[k];
            }
        }
    }
    return PSA_OK;
}

static double overlap(const struct screen *s, int64_t left, const double *norms)
{
    const double *own = norms_of(s, PSA_LEFT, left);
    double sums[4] = {0}; /* that do not wait for one another */
    int64_t k = 0;
    for (; k + 4 <= s->blocks; k += 4)
        for (int e = 0; e < 4; e++)
            sums[e] += own[k + e] * norms[k + e];
    for (; k < s->blocks; k++)
        sums[0] += own[k] * norms[k];
    return s->weight * (sums[0] + sums[1] + sums[2] + sums[3]);
}

static void skip(struct screen *s, int64_t left, int64_t count, double weighted_most)
{
    s->skipped += count;
    s->bound += fabs(s->exchange->scale * s->exchange->set[PSA_LEFT].blocks->occupations[left] *
                     weighted_most);
}

static int judge(struct screen *s, int64_t i, int64_t j)
{
    const double most = overlap(s, i, norms_of(s, PSA_RIGHT, j));
    if (most < s->threshold) { /* so a NaN is kept, and shows in the result */
        const double share = !s->exchange->has_two_sets && i == j ? 0.5 : 1;
        skip(s, i, 1, share * side_of(s->exchange, PSA_RIGHT)->blocks->occupations[j] * most);
        return PSA_OK;
    }
    if (s->kept_count == s->kept_room) {
        void *larger = realloc(s->kept, (size_t)(2 * s->kept_room + 64) * sizeof *s->kept);
        if (larger == NULL)
            return PSA_OUT_OF_HOST_MEMORY("the list of pairs");
        s->kept = larger;
        s->kept_room = 2 * s->kept_room + 64;
    }
    s->kept[s->kept_count][PSA_LEFT] = i;
    s->kept[s->kept_count++][PSA_RIGHT] = j;
    return PSA_OK;
}

/* Left orbital i against the sorted ones from `from` on, of the `span` that `node` stands for. */
// NOLINTNEXTLINE(misc-no-recursion)
static int judge_node(struct screen *s, int64_t i, int64_t from, int64_t node, int64_t span)
{
    const int64_t first = node * span - s->leaves * LEAF_ORBITALS,
                  end = min64(first + span, s->count);
    if (end <= max64(first, from))
        return PSA_OK;
    if (first >= from && overlap(s, i, s->largest + node * s->blocks) < s->threshold) {
        skip(s, i, end - first, overlap(s, i, s->sums + node * s->blocks));
        return PSA_OK;
    }
    for (int child = 0; node < s->leaves && child < 2; child++)
        PSA_TRY(judge_node(s, i, from, 2 * node + child, span / 2));
    for (int64_t at = max64(first, from); node >= s->leaves && at < end; at++)
        PSA_TRY(judge(s, i, s->sorted[at].index));
    return PSA_OK;
}

/* With one set, an orbital meets itself and those that are sorted after it. */
static int judge_all(struct screen *s)
{
    PSA_TRY(grow_tree(s));
    const bool has_one_set = !s->exchange->has_two_sets;
    for (int64_t at = 0; at < s->exchange->set[PSA_LEFT].count; at++) {
        const int64_t i = has_one_set ? s->sorted[at].index : at;
        if (has_one_set)
            PSA_TRY(judge(s, i, i));
        PSA_TRY(judge_node(s, i, has_one_set ? at + 1 : 0, 1, s->leaves * LEAF_ORBITALS));
    }
    return PSA_OK;
}

static int run_screen(psa_plan *plan, const psa_green *green, struct screen *screen)
{
    PSA_TRY(find_weight(green, &screen->weight));
    PSA_TRY(find_norms(plan, PSA_LEFT, screen));
    if (screen->exchange->has_two_sets)
        PSA_TRY(find_norms(plan, PSA_RIGHT, screen));
    const uint64_t hosts = psai_arithmetic_begin();
    const int status = judge_all(screen);
    psai_arithmetic_end(hosts);
    return status;
}

int psai_screen(psa_plan *plan, const psa_green *green, struct exchange *exchange, double threshold,
                int64_t *skipped, double *bound)
{
    struct screen screen = {exchange, .threshold = threshold};
    const int status = PSA_SPAN(plan->context, "screen", run_screen(plan, green, &screen));
    free(screen.norms[PSA_LEFT]);
    free(screen.norms[PSA_RIGHT]);
    free(screen.sorted);
    free(screen.largest);
    free(status == PSA_OK ? exchange->list : screen.kept);
    if (status == PSA_OK) {
        exchange->list = screen.kept;
        exchange->list_count = screen.kept_count;
        *skipped = screen.skipped;
        *bound = screen.bound;
    }
    return status;
}
