/* Exchange over k-points, spinors and plane-wave coefficients.
 *
 * Each side is cut into strips: runs of orbitals at one k-point. Two strips make a block, which is
 * an ordinary exchange with the Green's function at their k - q. On a small grid one tile is too
 * little work for a launch or a team of threads. There a strip is one side of a tile, and the
 * blocks go in the rounds of a tournament: no strip comes twice in a round, so its tiles can run as
 * one batch.
 *
 * Orbitals that are not grids on the device are brought there a group of strips at a time, into one
 * store for each side. With room for all, that is once. */
#include <stdlib.h>
#include <string.h>

#include "device/staging.h"
#include "green/recipe.h"
#include "routes/routes.h"
#include "solver/block_lists.h"
#include "solver/exchange.h"
#include "solver/shifts.h"

struct strip {
    int64_t kpoint, first, count; /* `first` counts within the k-point */
    int64_t index;                /* of its first orbital, over the whole side */
    struct orbital_set set;       /* on the device, while its group is loaded */
    double k[3];
};

struct group {
    int side;
    int64_t first, end; /* strips */
};

/* A block whose k - q lies `offset` beside the mesh. */
struct waiting_block {
    const struct strip *left, *right;
    int64_t offset[3];
};

struct mesh {
    struct loop *loop;
    const psa_pairs *pairs;
    struct shifts shifts; /* with no Green's function if every k is 0 */
    struct strip *strips[2];
    int64_t strip_count[2];
    int64_t orbital_bytes, room; /* of one in a store, without its gradient; the most in a store */
    psa_address stores[2];
    struct block_lists lists;
    struct waiting_block *waiting;
    int64_t waiting_count;
};

static bool is_stored(const struct mesh *m, const struct kpoint *at)
{
    return at->miller != NULL || (at->is_on_host && psai_must_stream(m->loop->plan->context));
}

/* The grids that a store needs for `count` orbitals of a k-point. */
static int64_t stored_grids(const struct mesh *m, const struct kpoint *at, int64_t count)
{
    return !is_stored(m, at) ? 0 : at->set.gradients != 0 ? 2 * count : count;
}

static int reserve_stores(struct mesh *m)
{
    const psa_pairs *pairs = m->pairs;
    psa_context *context = m->loop->plan->context;
    int64_t grids[2] = {0, 0};
    for (int side = 0; side <= pairs->has_two_sets; side++) {
        for (int64_t k = 0; k < pairs_kpoint_count(pairs, side); k++) {
            const struct kpoint at = psai_kpoint(pairs, side, k);
            grids[side] += stored_grids(m, &at, at.set.count);
            if (at.miller != NULL)
                PSA_TRY(psai_waves_reserve(m->loop->plan, at.waves));
        }
    }
    const int64_t limit = pairs_device_limit(pairs, context);
    m->orbital_bytes = pairs_stride(pairs, m->loop->plan, 0) * REAL_BYTES;
    const bool all_fit = grids[0] + grids[1] <= limit / m->orbital_bytes;
    m->room = all_fit ? INT64_MAX : limit / m->orbital_bytes / 2;
    if (m->room < 2)
        return PSA_FAIL(PSA_ERROR_MEMORY,
                        "streaming one pair takes %" PRId64
                        " bytes of the device, but the limit is %" PRId64,
                        4 * m->orbital_bytes, limit);
    for (int side = 0; side < 2; side++)
        PSA_TRY(psai_allocate(context, (all_fit ? grids[side] : m->room) * m->orbital_bytes,
                              "psa:stream", &m->stores[side]));
    return PSA_OK;
}

static int cut_strips(struct mesh *m, int side)
{
    const psa_pairs *pairs = m->pairs;
    const struct tile_shape *shape = &m->loop->shape;
    const int64_t most =
        min64(m->room / 2, shape->batch > 0 ? min64(shape->side[0], shape->side[1]) : MAX_ORBITALS);
    m->strips[side] =
        calloc((size_t)(pairs_count(pairs, side) / most + pairs_kpoint_count(pairs, side)),
               sizeof **m->strips);
    if (m->strips[side] == NULL)
        return PSA_OUT_OF_HOST_MEMORY("the k-points");
    for (int64_t k = 0, index = 0; k < pairs_kpoint_count(pairs, side); k++) {
        const struct kpoint at = psai_kpoint(pairs, side, k);
        for (int64_t first = 0; first < at.set.count; first += most)
            m->strips[side][m->strip_count[side]++] =
                (struct strip){k, first, min64(most, at.set.count - first), index + first,
                               .k = {at.k[0], at.k[1], at.k[2]}};
        index += at.set.count;
    }
    return PSA_OK;
}

static struct group group_from(const struct mesh *m, int side, int64_t first)
{
    struct group group = {side, first, first};
    for (int64_t grids = 0; group.end < m->strip_count[side]; group.end++) {
        const struct strip *strip = &m->strips[side][group.end];
        const struct kpoint at = psai_kpoint(m->pairs, side, strip->kpoint);
        grids += stored_grids(m, &at, strip->count);
        if (grids > m->room)
            break;
    }
    return group;
}

/* Brings `count` orbitals of a k-point, from `first` on, to `store`, and clears the gradients that
 * follow them there. Or adds those gradients to the host's. */
static int move_run(const struct mesh *m, const struct kpoint *at, int64_t first, int64_t count,
                    psa_address store, bool is_back)
{
    psa_plan *plan = m->loop->plan;
    const int64_t components = pairs_components(m->pairs), bytes = count * m->orbital_bytes;
    const struct rows hosts = some_rows(psai_kpoint_rows(plan, m->pairs, at, is_back),
                                        first * components, count * components);
    const struct rows grids = packed_rows(is_back ? store + bytes : store, hosts.count,
                                          m->orbital_bytes / REAL_BYTES / components);
    const struct waves waves = {at->waves, at->miller, !m->pairs->is_complex};
    const double root = sqrt(m->loop->green->volume_element * (double)plan->points);
    if (is_back && hosts.count == 0)
        return PSA_OK;
    if (is_back)
        return at->miller != NULL
                   ? PSA_SPAN(plan->context, "waves",
                              psai_waves_from_grids(plan, &waves, root, grids, hosts))
                   : psai_rows_add_from_device(plan->context, grids.start, hosts);
    PSA_TRY(at->miller != NULL ? PSA_SPAN(plan->context, "waves",
                                          psai_waves_to_grids(plan, &waves, 1 / root, hosts, grids))
                               : psai_rows_to_device(plan->context, hosts, store));
    return at->set.gradients != 0 ? psai_fill(plan->context, store + bytes, 0, bytes) : PSA_OK;
}

static struct orbital_set part_of(const struct mesh *m, struct orbital_set set, int64_t first,
                                  int64_t count)
{
    set.count = count;
    set.occupations += first;
    set.orbitals += first * pairs_stride(m->pairs, m->loop->plan, set.orbital_leading) * REAL_BYTES;
    if (set.gradients != 0)
        set.gradients +=
            first * pairs_stride(m->pairs, m->loop->plan, set.gradient_leading) * REAL_BYTES;
    return set;
}

/* The strips of one k-point move together. */
static int move_group(struct mesh *m, struct group group, psa_address store, bool is_back)
{
    struct strip *const strips = m->strips[group.side];
    PSA_TRY(psai_loop_flush(m->loop));
    for (int64_t start = group.first, end = start; start < group.end; start = end) {
        const struct kpoint at = psai_kpoint(m->pairs, group.side, strips[start].kpoint);
        const int64_t first = strips[start].first;
        int64_t count = 0;
        for (; end < group.end && strips[end].kpoint == strips[start].kpoint; end++)
            count += strips[end].count;
        struct orbital_set run = {count, store,
                                  at.set.gradients != 0 ? store + count * m->orbital_bytes : 0,
                                  .occupations = at.set.occupations + first};
        if (is_stored(m, &at))
            PSA_TRY(move_run(m, &at, first, count, store, is_back));
        else
            run = part_of(m, at.set, first, count);
        for (struct strip *strip = strips + start; strip < strips + end; strip++)
            strip->set = part_of(m, run, strip->first - first, strip->count);
        store += stored_grids(m, &at, count) * m->orbital_bytes;
    }
    return PSA_OK;
}

static int compare_with_strip(const void *index, const void *element)
{
    const struct strip *strip = element;
    return (*(const int64_t *)index >= strip->index + strip->count) -
           (*(const int64_t *)index < strip->index);
}

static int64_t strip_start(const void *mesh, int side, int64_t index)
{
    const struct mesh *m = mesh;
    const struct strip *strip = bsearch(&index, m->strips[side], (size_t)m->strip_count[side],
                                        sizeof *strip, compare_with_strip);
    return strip->index;
}

static int take_shift(struct mesh *m, const double shift[3])
{
    int64_t *offset = &m->loop->green_offset;
    PSA_TRY(psai_shifts_find(&m->shifts, shift, offset));
    if (*offset >= 0)
        return PSA_OK;
    PSA_TRY(psai_loop_flush(m->loop));
    psai_shifts_clear(&m->shifts);
    return psai_shifts_find(&m->shifts, shift, offset);
}

static bool acts(const struct strip *strip)
{
    for (int64_t i = 0; i < strip->count; i++)
        if (strip->set.occupations[i] != 0)
            return true;
    return false;
}

static int wait_for_table(struct mesh *m, const struct strip *left, const struct strip *right,
                          const double shift[3])
{
    if ((m->waiting_count & (m->waiting_count - 1)) == 0) { /* full, at a power of 2 */
        void *larger = realloc(m->waiting, (size_t)(2 * m->waiting_count + 1) * sizeof *m->waiting);
        if (larger == NULL)
            return PSA_OUT_OF_HOST_MEMORY("the k-points");
        m->waiting = larger;
    }
    struct waiting_block *block = &m->waiting[m->waiting_count++];
    *block = (struct waiting_block){left, .right = right};
    for (int a = 0; a < 3; a++)
        block->offset[a] =
            llround(psai_offset_from_mesh(&m->loop->green->recipe, a, shift[a]) / SAME_OFFSET);
    return PSA_OK;
}

/* g0=wigner-seitz builds a table for each offset from the mesh, so such blocks may wait, and then
 * run in the order of their offsets. */
static int solve_block(struct mesh *m, const struct strip *left, const struct strip *right,
                       bool may_wait)
{
    psa_pairs block = {.set = {left->set, right->set},
                       .has_two_sets = left != right,
                       .is_complex = m->pairs->is_complex,
                       .has_spinors = m->pairs->has_spinors,
                       .scale = m->pairs->scale,
                       .progress = m->pairs->progress,
                       .progress_data = m->pairs->progress_data};
    psai_block_list(&m->lists, left->index, right->index, &block);
    double shift[3] = {left->k[0] - right->k[0], left->k[1] - right->k[1],
                       left->k[2] - right->k[2]};
    const bool is_on_mesh = psai_snap_to_mesh(m->loop->green, shift);
    if (block.list_count == 0 ||
        (!is_on_mesh && (m->pairs->skips_off_mesh || !(acts(left) || acts(right))))) {
        m->loop->queued += psai_pair_count(&block);
        return PSA_OK;
    }
    if (may_wait && !is_on_mesh && m->loop->green->recipe.table_length[0] > 0)
        return wait_for_table(m, left, right, shift);
    if (m->shifts.green != NULL)
        PSA_TRY(take_shift(m, shift));
    m->loop->pairs = &block;
    m->loop->block_start[PSA_LEFT] = left->index;
    m->loop->block_start[PSA_RIGHT] = right->index;
    const int status = psai_loop_run(m->loop);
    m->loop->pairs = m->pairs;
    return status;
}

static int run_block(struct mesh *m, const struct strip *left, const struct strip *right)
{
    return solve_block(m, left, right, true);
}

static int compare_waiting(const void *left, const void *right)
{
    const struct waiting_block *a = left, *b = right;
    const int order = memcmp(a->offset, b->offset, sizeof a->offset);
    return order != 0           ? order
           : a->left != b->left ? (a->left > b->left) - (a->left < b->left)
                                : (a->right > b->right) - (a->right < b->right);
}

static int run_waiting(struct mesh *m)
{
    if (m->waiting_count > 0)
        qsort(m->waiting, (size_t)m->waiting_count, sizeof *m->waiting, compare_waiting);
    for (int64_t w = 0; w < m->waiting_count; w++)
        PSA_TRY(solve_block(m, m->waiting[w].left, m->waiting[w].right, false));
    m->waiting_count = 0;
    return PSA_OK;
}

/* In round r, strip a meets the one whose number is r - a. Those that meet themselves have tiles of
 * another pattern, and go first. */
static int run_within(struct mesh *m, struct group group)
{
    const struct strip *strips = m->strips[group.side] + group.first;
    const int64_t count = group.end - group.first;
    for (int64_t a = 0; a < count; a++)
        PSA_TRY(run_block(m, strips + a, strips + a));
    for (int64_t round = 0; round < count; round++)
        for (int64_t a = 0; a < count; a++)
            if (a < (count + round - a) % count)
                PSA_TRY(run_block(m, strips + a, strips + (count + round - a) % count));
    return run_waiting(m);
}

static int run_between(struct mesh *m, struct group left, struct group right)
{
    const int64_t lefts = left.end - left.first, rights = right.end - right.first,
                  rounds = max64(lefts, rights);
    for (int64_t round = 0; round < rounds; round++)
        for (int64_t k = 0; k < min64(lefts, rights); k++)
            PSA_TRY(run_block(
                m, m->strips[left.side] + left.first + (lefts > rights ? (k + round) % rounds : k),
                m->strips[right.side] + right.first + (lefts > rights ? k : (k + round) % rounds)));
    return run_waiting(m);
}

static int run_groups(struct mesh *m)
{
    const int other = m->pairs->has_two_sets ? PSA_RIGHT : PSA_LEFT;
    for (struct group left = group_from(m, PSA_LEFT, 0); left.first < left.end;
         left = group_from(m, PSA_LEFT, left.end)) {
        PSA_TRY(move_group(m, left, m->stores[0], false));
        if (other == PSA_LEFT)
            PSA_TRY(run_within(m, left));
        for (struct group right = group_from(m, other, other == PSA_LEFT ? left.end : 0);
             right.first < right.end; right = group_from(m, other, right.end)) {
            PSA_TRY(move_group(m, right, m->stores[1], false));
            PSA_TRY(run_between(m, left, right));
            PSA_TRY(move_group(m, right, m->stores[1], true));
        }
        PSA_TRY(move_group(m, left, m->stores[0], true));
    }
    return PSA_OK;
}

static int run_mesh(struct mesh *m)
{
    const psa_pairs *pairs = m->pairs;
    struct loop *loop = m->loop;
    PSA_TRY(reserve_stores(m));
    const bool is_small = loop->plan->points <= SMALL_GRID;
    if (psai_has_shifts(pairs)) {
        /* A mesh of N has under 8 N differences. On a large grid a GPU evaluates a closed form in
         * no time, and one address for it lets recorded launches be replayed. */
        const int64_t lefts = pairs_kpoint_count(pairs, PSA_LEFT),
                      rights = pairs_kpoint_count(pairs, PSA_RIGHT);
        const bool keeps = is_small || !runs_kernels(loop->plan->context) ||
                           !loop->green->has_cell || loop->green->recipe.terms > 0;
        PSA_TRY(psai_shifts_open(&m->shifts, loop->green,
                                 keeps ? min64(lefts * rights, 8 * max64(lefts, rights)) : 1));
        loop->stored = &m->shifts.slots;
    }
    PSA_TRY(psai_loop_begin(
        loop, is_small && pairs->kpoints[PSA_LEFT].count + pairs->kpoints[PSA_RIGHT].count > 2));
    for (int side = 0; side <= pairs->has_two_sets; side++)
        PSA_TRY(cut_strips(m, side));
    PSA_TRY(psai_block_lists_open(&m->lists, pairs, strip_start, m));
    PSA_TRY(run_groups(m));
    return psai_end_tiles(loop->plan);
}

int psai_loop_mesh(struct loop *loop)
{
    struct mesh m = {.loop = loop, .pairs = loop->pairs};
    const int status = run_mesh(&m);
    psai_shifts_close(&m.shifts);
    for (int side = 0; side < 2; side++) {
        psai_free(loop->plan->context, &m.stores[side]);
        free(m.strips[side]);
    }
    free(m.waiting);
    psai_block_lists_close(&m.lists);
    return status;
}
