/* Any descriptor's exchange round a ring of processes. In step s, rank r solves its left side
 * against the right side of rank r + s, and sends back that side's gradients. With one set, half a
 * turn meets every pair of ranks once, and two that face each other each take half of their pairs.
 *
 * All memory is taken before the first orbital moves. A process that fails after that does no more
 * work, but sends and receives all that the others expect. */
#include "solver/shared.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "device/staging.h"
#include "green/green.h"
#include "solver/settle.h"
#include "solver/solve.h"
#include "solver/tolerance.h"

enum { SUMS = 10 }; /* the energy, and the stress */

/* Some of a side's orbitals, by their numbers over all ranks. */
struct range {
    int64_t first, end;
};

struct ring {
    struct team team; /* first, so that its calls find the ring */
    psa_plan *plan;
    const psa_green *green;
    psa_pairs pairs;
    struct settled settled;
    int64_t rank, ranks;
    psa_swap_fn *swap;
    void *data;
    struct census own, *all;
    int64_t (*firsts)[2]; /* each rank's first orbital of each side, and then the totals */
    double (*sums)[SUMS]; /* of each rank */
    double *parcels[2], *gradients[2]; /* this rank's, and a visitor's */
    struct kpoint *kpoints[3];         /* of the two sides of a block, and of a whole side */
    int64_t (*list)[2];
    int64_t done, total, running; /* pairs, for the host's progress function */
    double stress[9];
    bool is_over; /* all know of a failure, or cannot be told */
};

static bool note(struct ring *r, int status)
{
    if (r->own.status == PSA_OK && status != PSA_OK) {
        r->own.status = status;
        r->own.rank = r->rank;
        snprintf(r->own.message, sizeof r->own.message, "%.500s", psai_message());
    }
    return r->own.status == PSA_OK;
}

#define STEP(r, call) ((r)->own.status == PSA_OK && note(r, call))

static int64_t rank_after(const struct ring *r, int64_t steps)
{
    return (r->rank + steps + r->ranks) % r->ranks;
}

/* Sends to the rank `steps` back, and receives from the one as far ahead. */
static int pass_back(struct ring *r, int64_t steps, const void *out, int64_t out_bytes, void *in,
                     int64_t in_bytes)
{
    if (r->swap(rank_after(r, -steps), out, out_bytes, rank_after(r, steps), in, in_bytes,
                r->data) == 0)
        return PSA_OK;
    r->is_over = true;
    return PSA_FAIL(PSA_ERROR_DEVICE, "a message between the processes failed");
}

/* Gives all the status of the lowest rank that has failed. The gaps double, so it takes few steps.
 */
static int agree(struct ring *r)
{
    for (int64_t gap = 1; gap < r->ranks; gap *= 2) {
        struct census other;
        PSA_TRY(pass_back(r, gap, &r->own, sizeof other, &other, sizeof other));
        if (other.status != PSA_OK && (r->own.status == PSA_OK || other.rank < r->own.rank))
            r->own = other;
    }
    r->is_over = r->own.status != PSA_OK;
    return r->own.status == PSA_OK
               ? PSA_OK
               : PSA_FAIL((int)r->own.status, "rank %" PRId64 ": %s", r->own.rank, r->own.message);
}

/* Of an array with `bytes` for each rank. */
static int gather(struct ring *r, void *all, int64_t bytes)
{
    for (int64_t step = 1; step < r->ranks; step++)
        PSA_TRY(pass_back(r, step, (char *)all + r->rank * bytes, bytes,
                          (char *)all + rank_after(r, step) * bytes, bytes));
    return PSA_OK;
}

static void *allocate(struct ring *r, int64_t count, size_t size)
{
    void *memory = calloc((size_t)count + 1, size);
    if (memory == NULL)
        note(r, PSA_OUT_OF_HOST_MEMORY("the orbitals of other processes"));
    return memory;
}

/* With a right side, which is empty if the host gave none: whether there is one is not known yet.
 */
static int take_census(struct ring *r, const psa_pairs *given, bool wants_stress)
{
    PSA_TRY(psai_handle_check(given, HANDLE_PAIRS));
    r->pairs = *given;
    psa_pairs *pairs = &r->pairs;
    struct census *own = &r->own;
    own->has_two_sets = pairs->has_two_sets;
    own->has_kpoints = pairs_has_kpoints(pairs);
    PSA_TRY(psai_check_solver(r->plan, r->green, pairs->is_complex));
    PSA_TRY(psai_check_arrays(r->plan, pairs));
    pairs->has_two_sets = true;
    for (int side = 0; side < 2; side++) {
        own->orbitals[side] = pairs_count(pairs, side);
        own->load[side] = psai_parcel_load(r->plan, pairs, side);
    }
    own->common.is_complex = pairs->is_complex;
    own->common.has_spinors = pairs->has_spinors;
    own->common.skips_off_mesh = pairs->skips_off_mesh;
    own->common.list_count = pairs->list_count;
    own->common.wants_stress = wants_stress;
    own->common.scale = pairs->scale;
    own->common.tolerance = pairs_tolerance(pairs, r->plan);
    for (int64_t p = 0; p < 2 * pairs->list_count; p++)
        own->common.list_hash = (own->common.list_hash + (uint64_t)pairs->list[p / 2][p % 2] + 1) *
                                UINT64_C(0x9e3779b97f4a7c15);
    return PSA_OK;
}

static int check_against(const struct ring *r, const struct census *other, int64_t rank)
{
    const struct census *own = &r->own;
    const char *differing =
        own->common.is_complex != other->common.is_complex           ? "is_complex"
        : own->common.has_spinors != other->common.has_spinors       ? "has_spinors"
        : own->common.skips_off_mesh != other->common.skips_off_mesh ? "is_mesh_only"
        : own->common.wants_stress != other->common.wants_stress     ? "the call"
        : fabs(own->common.scale - other->common.scale) > 1e-11 * fabs(own->common.scale)
            ? "the scale"
        : own->common.tolerance != other->common.tolerance ? "the tolerance"
        : own->common.list_count != other->common.list_count ||
                own->common.list_hash != other->common.list_hash
            ? "the list"
            : NULL;
    PSA_REQUIRE(differing == NULL, "%s differs from that of rank %" PRId64, differing, rank);
    return PSA_OK;
}

static int check_all(struct ring *r)
{
    psa_pairs *pairs = &r->pairs;
    pairs->has_two_sets = false;
    for (int64_t rank = 0; rank < r->ranks; rank++)
        pairs->has_two_sets |= r->all[rank].has_two_sets != 0;
    for (int64_t rank = 0; rank < r->ranks; rank++) {
        PSA_TRY(check_against(r, &r->all[rank], rank));
        for (int side = 0; side < 2; side++)
            r->firsts[rank + 1][side] =
                r->firsts[rank][side] +
                r->all[rank].orbitals[pairs->has_two_sets ? side : PSA_LEFT];
    }
    PSA_TRY(psai_check_fit(r->green, pairs));
    if (pairs->device_energy != 0)
        PSA_TRY(psai_check_doubles(r->plan->context, "the device energy", pairs->device_energy, 1));
    if (r->own.common.wants_stress)
        PSA_TRY(psai_check_stress(r->plan, r->green));
    return psai_check_list(pairs, r->firsts[r->ranks]);
}

static int settle_with(struct ring *r, struct listed_point *list, int64_t each)
{
    PSA_TRY(agree(r));
    int64_t count = 0;
    if (list != NULL) {
        psai_list_points(&r->pairs, list + r->rank * each);
        PSA_TRY(gather(r, list, each * (int64_t)sizeof *list));
        for (int64_t p = 0; p < r->ranks * each; p++)
            if (list[p].orbitals > 0 || list[p].weight > 0)
                list[count++] = list[p];
    }
    if (STEP(r, psai_settle(r->green, &r->pairs, list, count, &r->settled))) {
        r->pairs = r->settled.pairs;
        r->green = r->settled.green;
    }
    return agree(r);
}

/* Every rank judges the k-points of all, and so comes to the same mesh. */
static int settle(struct ring *r)
{
    bool has_kpoints = false;
    int64_t each = 0;
    for (const struct census *rank = r->all; rank < r->all + r->ranks; rank++) {
        has_kpoints |= rank->has_kpoints != 0;
        each = max64(each, rank->load[PSA_LEFT].kpoints + rank->load[PSA_RIGHT].kpoints);
    }
    struct listed_point *list = has_kpoints ? allocate(r, r->ranks * each, sizeof *list) : NULL;
    const int status = settle_with(r, list, each);
    free(list);
    return status;
}

static const struct load *load_of(const struct ring *r, int64_t rank)
{
    return &r->all[rank].load[r->pairs.has_two_sets];
}

static void release(struct ring *r)
{
    void *const memory[] = {r->parcels[0], r->parcels[1], r->gradients[0], r->gradients[1],
                            r->kpoints[0], r->kpoints[1], r->kpoints[2],   r->list};
    for (int k = 0; k < PSA_COUNT_OF(memory); k++)
        free(memory[k]);
}

static void reserve(struct ring *r)
{
    struct load most = {.kpoints =
                            max64(r->own.load[PSA_LEFT].kpoints, r->own.load[PSA_RIGHT].kpoints)};
    for (int64_t step = 1; step < r->ranks; step++) {
        const struct load *load = load_of(r, rank_after(r, step));
        most = (struct load){max64(most.kpoints, load->kpoints), max64(most.doubles, load->doubles),
                             max64(most.gradient_doubles, load->gradient_doubles)};
    }
    const struct load *loads[2] = {r->ranks > 1 ? load_of(r, r->rank) : &most, &most};
    for (int k = 0; k < 2; k++) {
        r->parcels[k] = allocate(r, loads[k]->doubles, REAL_BYTES);
        r->gradients[k] = allocate(r, loads[k]->gradient_doubles, REAL_BYTES);
    }
    for (int k = 0; k < 3; k++)
        r->kpoints[k] = allocate(r, most.kpoints, sizeof **r->kpoints);
    r->list = allocate(r, max64(0, r->pairs.list_count), sizeof *r->list);
}

/* The part of a side that lies in `range`, when its first orbital is number `first`. */
static struct kpoints slice(const struct ring *r, const psa_pairs *of, int side, int64_t first,
                            struct range range, struct kpoint *room)
{
    struct kpoints part = {.at = room};
    for (int64_t k = 0; k < pairs_kpoint_count(of, side); k++) {
        struct kpoint at = psai_kpoint(of, side, k);
        const int64_t skipped = max64(0, range.first - first),
                      count = min64(at.set.count, range.end - first) - skipped;
        first += at.set.count;
        if (count <= 0)
            continue;
        at.set.orbitals =
            some_rows(psai_kpoint_rows(r->plan, of, &at, false), skipped * pairs_components(of), 0)
                .start;
        if (at.set.gradients != 0)
            at.set.gradients = some_rows(psai_kpoint_rows(r->plan, of, &at, true),
                                         skipped * pairs_components(of), 0)
                                   .start;
        at.set.occupations += skipped;
        part.orbitals += at.set.count = count;
        room[part.count++] = at;
    }
    return part;
}

/* The orbitals that meet in a step, on a rank. Returns how many pairs they make. */
static int64_t ranges_of(const struct ring *r, int64_t rank, int64_t step, struct range range[2])
{
    const int64_t ranks[2] = {rank, (rank + step) % r->ranks};
    for (int side = 0; side < 2; side++)
        range[side] =
            (struct range){r->firsts[ranks[side]][side], r->firsts[ranks[side] + 1][side]};
    const bool has_one_set = !r->pairs.has_two_sets;
    if (has_one_set && 2 * step == r->ranks && rank < step)
        range[PSA_LEFT].end = (range[PSA_LEFT].first + range[PSA_LEFT].end) / 2;
    else if (has_one_set && 2 * step == r->ranks)
        range[PSA_RIGHT].first = (range[PSA_RIGHT].first + range[PSA_RIGHT].end) / 2;
    const int64_t left = range[PSA_LEFT].end - range[PSA_LEFT].first;
    return has_one_set && step == 0 ? left * (left + 1) / 2
                                    : left * (range[PSA_RIGHT].end - range[PSA_RIGHT].first);
}

static int64_t list_within(const struct ring *r, const struct range range[2])
{
    int64_t count = 0;
    for (int64_t p = 0; p < r->pairs.list_count; p++) {
        for (int swap = 0; swap <= !r->pairs.has_two_sets; swap++) {
            const int64_t i = r->pairs.list[p][swap], j = r->pairs.list[p][1 - swap];
            if (i < range[PSA_LEFT].first || i >= range[PSA_LEFT].end ||
                j < range[PSA_RIGHT].first || j >= range[PSA_RIGHT].end)
                continue;
            r->list[count][PSA_LEFT] = i - range[PSA_LEFT].first;
            r->list[count++][PSA_RIGHT] = j - range[PSA_RIGHT].first;
            break;
        }
    }
    return r->pairs.list_count >= 0 ? count : -1;
}

static bool has_pairs(const struct ring *r, int64_t rank, int64_t step)
{
    struct range range[2];
    return ranges_of(r, rank, step, range) > 0 && list_within(r, range) != 0;
}

/* Plain sets take the loop that packs a list into full tiles, if the device can use both as they
 * are. */
static void make_plain(const psa_context *context, psa_pairs *block)
{
    for (int side = 0; side <= block->has_two_sets; side++) {
        const struct kpoints *list = &block->kpoints[side];
        if (list->count != 1 || list->at->miller != NULL ||
            (list->at->is_on_host && psai_must_stream(context)))
            return;
    }
    if (block->list_count < 0 || block->skips_off_mesh || psai_has_shifts(block))
        return;
    for (int side = 0; side <= block->has_two_sets; side++) {
        block->set[side] = block->kpoints[side].at->set;
        block->kpoints[side] = (struct kpoints){0};
    }
}

static int64_t report(int64_t done, int64_t total, void *data)
{
    const struct ring *r = data;
    const double share = total > 0 ? (double)done / (double)total : 1;
    return r->pairs.progress(r->done + (int64_t)(share * (double)r->running), r->total,
                             r->pairs.progress_data);
}

/* The right side of `visitors` is that of the rank `step` ahead. */
static int solve_step(struct ring *r, int64_t step, const psa_pairs *visitors)
{
    const psa_pairs *own = &r->pairs;
    struct range range[2];
    r->done += r->running;
    r->running = ranges_of(r, r->rank, step, range);
    psa_pairs block = {.has_two_sets = own->has_two_sets || step > 0,
                       .is_complex = own->is_complex,
                       .has_spinors = own->has_spinors,
                       .skips_off_mesh = own->skips_off_mesh,
                       .has_shifts_elsewhere = own->has_shifts_elsewhere,
                       .scale = own->scale,
                       .device_limit = own->device_limit,
                       .progress = own->progress != NULL ? report : NULL,
                       .progress_data = r,
                       .list_count = list_within(r, range),
                       .list = r->list};
    block.kpoints[PSA_LEFT] = slice(r, own, PSA_LEFT, r->firsts[r->rank][PSA_LEFT], range[PSA_LEFT],
                                    r->kpoints[PSA_LEFT]);
    if (block.has_two_sets)
        block.kpoints[PSA_RIGHT] =
            slice(r, visitors, PSA_RIGHT, r->firsts[rank_after(r, step)][PSA_RIGHT],
                  range[PSA_RIGHT], r->kpoints[PSA_RIGHT]);
    make_plain(r->plan->context, &block);
    double sums[SUMS] = {0};
    PSA_TRY(r->own.common.wants_stress ? psai_exchange_stress(r->plan, r->green, &block, sums + 1)
                                       : psai_exchange(r->plan, r->green, &block, sums));
    for (int k = 0; k < SUMS; k++)
        r->sums[r->rank][k] += sums[k];
    return PSA_OK;
}

static int go_round(struct ring *r)
{
    const int64_t steps = r->pairs.has_two_sets ? r->ranks - 1 : r->ranks / 2;
    const int64_t value_bytes = r->own.common.wants_stress ? 0 : REAL_BYTES; /* of a gradient */
    static const struct load nothing = {0};
    r->done = r->total = r->running = 0;
    for (int64_t step = 0; step <= steps; step++)
        r->total += ranges_of(r, r->rank, step, (struct range[2]){{0}});
    if (steps > 0)
        note(r, psai_parcel_pack(r->plan, &r->pairs, PSA_RIGHT, r->parcels[0]));
    (void)STEP(r, solve_step(r, 0, &r->pairs));
    for (int64_t step = 1; step <= steps; step++) {
        const struct load *own = has_pairs(r, rank_after(r, -step), step) ? load_of(r, r->rank)
                                                                          : &nothing,
                          *theirs = has_pairs(r, r->rank, step) ? load_of(r, rank_after(r, step))
                                                                : &nothing;
        psa_pairs visitors = {.kpoints[PSA_RIGHT] = {r->kpoints[2], .count = theirs->kpoints},
                              .has_two_sets = true,
                              .is_complex = r->pairs.is_complex,
                              .has_spinors = r->pairs.has_spinors};
        PSA_TRY(pass_back(r, step, r->parcels[0], own->doubles * REAL_BYTES, r->parcels[1],
                          theirs->doubles * REAL_BYTES));
        memset(r->gradients[1], 0, (size_t)(theirs->gradient_doubles * value_bytes));
        psai_parcel_open(r->plan, &visitors, r->parcels[1], r->gradients[1],
                         &visitors.kpoints[PSA_RIGHT]);
        (void)STEP(r, solve_step(r, step, &visitors));
        PSA_TRY(pass_back(r, -step, r->gradients[1], theirs->gradient_doubles * value_bytes,
                          r->gradients[0], own->gradient_doubles * value_bytes));
        if (value_bytes > 0 && own != &nothing)
            (void)STEP(r, psai_parcel_add_back(r->plan, &r->pairs, PSA_RIGHT, r->gradients[0]));
    }
    (void)STEP(r, psai_synchronize(r->plan->context));
    return PSA_OK;
}

/* The sums are in the order of the ranks, so that all have the same bits. */
static int run_reserved(struct ring *r, double *energy)
{
    PSA_TRY(agree(r));
    memset(r->sums[r->rank], 0, sizeof *r->sums);
    PSA_TRY(go_round(r));
    PSA_TRY(gather(r, r->sums, sizeof *r->sums));
    double sums[SUMS] = {0};
    for (int64_t k = 0; k < r->ranks * SUMS; k++)
        sums[k % SUMS] += r->sums[k / SUMS][k % SUMS];
    *energy = sums[0];
    memcpy(r->stress, sums + 1, sizeof r->stress);
    return agree(r);
}

/* Under a tolerance these are not the host's arrays, so the ranks compare their loads again. */
static int exchange(struct team *team, const psa_pairs *pairs, double *energy)
{
    struct ring *r = (struct ring *)team;
    r->pairs = *pairs;
    PSA_TRY(agree(r));
    r->all[r->rank].load[pairs->has_two_sets] = psai_parcel_load(r->plan, pairs, PSA_RIGHT);
    PSA_TRY(gather(r, r->all, sizeof *r->all));
    reserve(r);
    const int status = run_reserved(r, energy);
    release(r);
    return status;
}

/* Each rank adds up one piece, and hands it round. */
static int sum_pieces(struct ring *r, double *values, int64_t count, double *piece)
{
    PSA_TRY(agree(r));
    for (int is_summed = 0; is_summed < 2; is_summed++) {
        for (int64_t step = 1; step < r->ranks; step++) {
            const int64_t ranks[2] = {is_summed ? r->rank : rank_after(r, -step),
                                      is_summed ? rank_after(r, step) : r->rank};
            int64_t first[2], size[2]; /* of what goes, and what comes */
            for (int k = 0; k < 2; k++) {
                first[k] = count * ranks[k] / r->ranks;
                size[k] = count * (ranks[k] + 1) / r->ranks - first[k];
            }
            PSA_TRY(pass_back(r, step, values + first[0], size[0] * REAL_BYTES,
                              is_summed ? values + first[1] : piece, size[1] * REAL_BYTES));
            for (int64_t i = 0; !is_summed && piece != NULL && i < size[1]; i++)
                values[first[1] + i] += piece[i];
        }
    }
    return PSA_OK;
}

static int sum(struct team *team, double *values, int64_t count)
{
    struct ring *r = (struct ring *)team;
    double *piece = allocate(r, ceil_div(count, r->ranks), REAL_BYTES);
    const int status = sum_pieces(r, values, count, piece);
    free(piece);
    return status;
}

static int run_ring(struct ring *r, const psa_pairs *given, bool wants_stress, double *energy)
{
    note(r, take_census(r, given, wants_stress));
    r->all = allocate(r, r->ranks, sizeof *r->all);
    r->firsts = allocate(r, r->ranks + 1, sizeof *r->firsts);
    r->sums = allocate(r, r->ranks, sizeof *r->sums);
    PSA_TRY(agree(r));
    r->all[r->rank] = r->own;
    PSA_TRY(gather(r, r->all, sizeof *r->all));
    note(r, check_all(r));
    PSA_TRY(settle(r));
    r->team = (struct team){r->ranks, .sum = sum, .exchange = exchange};
    memcpy(r->team.first, r->firsts[r->rank], sizeof r->team.first);
    memcpy(r->team.total, r->firsts[r->ranks], sizeof r->team.total);
    const psa_pairs pairs = r->pairs;
    const int status = wants_stress
                           ? exchange(&r->team, &pairs, energy)
                           : psai_exchange_within(r->plan, r->green, &pairs, &r->team, energy);
    if (r->is_over)
        return status;
    note(r, status);
    psa_context *context = r->plan->context;
    const psa_address total = wants_stress ? 0 : pairs.device_energy;
    if (total != 0 && STEP(r, psai_upload(context, context->scalars, energy, REAL_BYTES)))
        note(r, psai_combine(context, 1, 1, context->scalars, 1, total, total));
    return agree(r);
}

int psa_exchange_shared(psa_plan *plan, const psa_green *green, const psa_pairs *pairs,
                        int64_t rank, int64_t ranks, psa_swap_fn *swap, void *data, double *energy,
                        double *stress)
{
    PSA_REQUIRE(rank >= 0 && rank < ranks && ranks <= INT32_MAX,
                "rank is %" PRId64 " of %" PRId64
                ": it must be from 0 to below ranks, which is below 2^31",
                rank, ranks);
    PSA_REQUIRE_POINTER(swap);
    struct ring r = {.plan = plan, green, .rank = rank, .ranks = ranks, .swap = swap, .data = data};
    double total = 0;
    const int status = run_ring(&r, pairs, stress != NULL, &total);
    psai_unsettle(&r.settled);
    free(r.all);
    free(r.firsts);
    free(r.sums);
    if (status == PSA_OK && stress != NULL)
        memcpy(stress, r.stress, sizeof r.stress);
    else if (status == PSA_OK && energy != NULL)
        *energy = total;
    return status;
}
