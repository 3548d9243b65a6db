#include "exchange/schedule.h"

#include <stdlib.h>
#include <string.h>

/* A multiple of 4 where that keeps the halves nearly equal, since tiles are that wide. */
static int64_t half_of(int64_t count)
{
    return count >= 16 || count == 8 ? (count + 4) / 8 * 4 : count / 2;
}

static void add_chunk(struct schedule *s, struct chunk chunk, int64_t half)
{
    for (int64_t first = 0; first < chunk.count; first += s->strip_size)
        s->strips[s->strip_count++] =
            (struct strip){{chunk.block, chunk.first + first,
                            min64(s->strip_size, chunk.count - first), chunk.occupations + first},
                           s->chunk_count,
                           half};
    s->chunks[s->chunk_count++] = chunk;
    s->first_strips[s->chunk_count] = s->strip_count;
}

/* Only orbitals that travel are halved. */
static void cut_set(struct schedule *s, int side)
{
    const struct orbital_set *set = &s->exchange->set[side];
    const struct band_block *block = set->blocks, *end = block;
    const bool halves = s->ranks > 1 && set == side_of(s->exchange, PSA_RIGHT);
    for (int64_t rank = 0, at = 0; rank < s->ranks; rank++) {
        int64_t count = 0;
        for (; end < set->blocks + set->block_count && end->rank == rank; end++)
            count += end->count;
        const int64_t ends[2] = {at + (halves ? half_of(count) : 0), at + count};
        for (int64_t half = 2 * rank; half < 2 * rank + 2; half++) {
            while (at < ends[half % 2]) {
                while (at >= block->first + block->count)
                    block++;
                const int64_t next =
                    min64(at + s->chunk_size, min64(ends[half % 2], block->first + block->count));
                add_chunk(
                    s,
                    (struct chunk){block, at, next - at, block->occupations + (at - block->first)},
                    half);
                at = next;
            }
            s->first_chunks[side][half + 1] = s->chunk_count;
        }
    }
}

/* The halves that meet in a step on a rank. With one set and an even number of ranks, two that face
 * each other share their pairs. */
static void halves_in(const struct schedule *s, int64_t rank, int64_t step, struct range halves[2])
{
    const bool has_one_set = !s->exchange->has_two_sets, is_last = step == step_count(s) - 1;
    const int64_t distance = step > 0 && !is_last ? step - 1 : 0,
                  other = (rank + distance) % s->ranks;
    halves[PSA_LEFT] = (struct range){2 * rank, 2 * rank + 2};
    halves[PSA_RIGHT] = (struct range){2 * other, 2 * other + 2};
    if (distance == 0) {
        const int64_t left = 2 * rank + (step == 1), right = 2 * rank + (step > 0);
        halves[PSA_RIGHT] = (struct range){right, right + (has_one_set || step != 1)};
        halves[PSA_LEFT] = has_one_set ? (struct range){left, left + 1} : halves[PSA_LEFT];
    } else if (has_one_set && 2 * distance == s->ranks) {
        halves[PSA_LEFT].end -= rank < other;
        halves[PSA_RIGHT].first += rank > other;
    }
}

static void chunks_in(const struct schedule *s, int64_t rank, int64_t step, struct range chunks[2])
{
    halves_in(s, rank, step, chunks);
    for (int side = 0; side < 2; side++)
        chunks[side] = (struct range){s->first_chunks[side][chunks[side].first],
                                      s->first_chunks[side][chunks[side].end]};
}

/* The step in which the left strip's rank solves these two, or -1 if it does not. */
static int64_t step_with(const struct schedule *s, const struct strip *left,
                         const struct strip *right)
{
    const int64_t distance = (right->half / 2 - left->half / 2 + s->ranks) % s->ranks;
    const bool is_late =
        s->exchange->has_two_sets ? right->half % 2 == 1 : left->half != right->half;
    if (distance == 0)
        return is_late ? step_count(s) - 1 : right->half % 2;
    if (distance > reach_of(s))
        return -1;
    struct range halves[2];
    halves_in(s, left->half / 2, 1 + distance, halves);
    return left->half < halves[PSA_LEFT].end && right->half >= halves[PSA_RIGHT].first
               ? 1 + distance
               : -1;
}

static struct range strips_of(const struct schedule *s, struct range chunks)
{
    return (struct range){s->first_strips[chunks.first], s->first_strips[chunks.end]};
}

static const struct strip *strip_with(const struct schedule *s, int side, int64_t orbital)
{
    struct range r =
        strips_of(s, (struct range){s->first_chunks[side][0], s->first_chunks[side][2 * s->ranks]});
    while (r.end - r.first > 1) {
        const int64_t middle = (r.first + r.end) / 2;
        *(s->strips[middle].orbitals.first <= orbital ? &r.first : &r.end) = middle;
    }
    return &s->strips[r.first];
}

static int64_t meeting_number(const struct schedule *s, const struct strip *left,
                              const struct strip *right)
{
    return (left - s->strips) * s->strip_count + (right - s->strips);
}

static void place_pair(struct schedule *s, int64_t left, int64_t right)
{
    const struct strip *strip[2] = {strip_with(s, PSA_LEFT, left), strip_with(s, PSA_RIGHT, right)};
    const bool swaps = !s->exchange->has_two_sets && (strip[0]->half / 2 == strip[1]->half / 2
                                                          ? left > right
                                                          : step_with(s, strip[0], strip[1]) < 0);
    const struct strip *own = strip[swaps], *other = strip[!swaps];
    const int64_t step = step_with(s, own, other), i = (swaps ? right : left) - own->orbitals.first,
                  j = (swaps ? left : right) - other->orbitals.first;
    s->listed[step][1] += other->half / 2 == s->rank;
    if (own->half / 2 != s->rank)
        return;
    s->listed[step][0]++;
    s->list[s->list_count++] = (struct listed_pair){meeting_number(s, own, other),
                                                    i / s->tile_side[PSA_LEFT] * MAX_ORBITALS +
                                                        j / s->tile_side[PSA_RIGHT],
                                                    {(int)i, (int)j}};
}

static int compare_pairs(const void *left, const void *right)
{
    const struct listed_pair *a = left, *b = right;
    const int64_t order = a->meeting != b->meeting     ? a->meeting - b->meeting
                          : a->tile != b->tile         ? a->tile - b->tile
                          : a->place[0] != b->place[0] ? a->place[0] - b->place[0]
                                                       : a->place[1] - b->place[1];
    return (order > 0) - (order < 0);
}

static void sort_list(struct schedule *s)
{
    int64_t sorted = 1, kept = 0;
    while (sorted < s->list_count && compare_pairs(&s->list[sorted - 1], &s->list[sorted]) <= 0)
        sorted++;
    if (sorted < s->list_count)
        qsort(s->list, (size_t)s->list_count, sizeof *s->list, compare_pairs);
    for (int64_t p = 0; p < s->list_count; p++)
        if (kept == 0 || compare_pairs(&s->list[kept - 1], &s->list[p]) != 0)
            s->list[kept++] = s->list[p];
    s->list_count = kept;
}

int psai_schedule_open(struct schedule *s)
{
    const struct exchange *exchange = s->exchange;
    const int64_t orbitals = exchange->set[PSA_LEFT].count + exchange->set[PSA_RIGHT].count,
                  halves = 2 * s->ranks,
                  chunks = orbitals / s->chunk_size + exchange->set[PSA_LEFT].block_count +
                           exchange->set[PSA_RIGHT].block_count + halves;
    const size_t strips = (size_t)(chunks + orbitals / s->strip_size),
                 numbers = (size_t)(chunks + 2 * halves + 2 + 2 * step_count(s));
    s->chunks =
        malloc((size_t)chunks * sizeof *s->chunks + strips * sizeof *s->strips +
               numbers * sizeof(int64_t) + (size_t)(exchange->list_count + 1) * sizeof *s->list);
    if (s->chunks == NULL)
        return PSA_OUT_OF_HOST_MEMORY("the schedule");
    s->strips = (struct strip *)(s->chunks + chunks);
    s->first_strips = memset(s->strips + strips, 0, numbers * sizeof(int64_t));
    s->listed = (int64_t(*)[2])(s->first_strips + chunks + 2 * halves + 2);
    s->list = (struct listed_pair *)(s->first_strips + numbers);
    s->first_chunks[PSA_LEFT] = s->first_strips + chunks + 1;
    s->first_chunks[PSA_RIGHT] = s->first_chunks[PSA_LEFT] + exchange->has_two_sets * halves;
    for (int side = 0; side <= exchange->has_two_sets; side++)
        cut_set(s, side);
    for (int64_t p = 0; p < exchange->list_count; p++)
        place_pair(s, exchange->list[p][PSA_LEFT], exchange->list[p][PSA_RIGHT]);
    sort_list(s);
    return PSA_OK;
}

void psai_schedule_close(struct schedule *s)
{
    free(s->chunks);
}

static int64_t pairs_between(int64_t left, int64_t right, bool are_same)
{
    return are_same ? left * (left + 1) / 2 : left * right;
}

/* Of this rank, or of the one that it `lends` its orbitals to in that step. */
static int64_t pairs_in(const struct schedule *s, int64_t step, bool lends, struct range chunks[2])
{
    int64_t orbitals[2] = {0, 0};
    chunks_in(s, lends ? (s->rank - (step - 1) + s->ranks) % s->ranks : s->rank, step, chunks);
    for (int side = 0; side < 2; side++)
        for (int64_t c = chunks[side].first; c < chunks[side].end; c++)
            orbitals[side] += s->chunks[c].count;
    return s->exchange->list_count >= 0 ? s->listed[step][lends]
                                        : pairs_between(orbitals[0], orbitals[1],
                                                        chunks[0].first == chunks[1].first &&
                                                            chunks[0].end == chunks[1].end);
}

int64_t psai_step_pairs(const struct schedule *s, int64_t step)
{
    return pairs_in(s, step, false, (struct range[2]){{0}});
}

struct trade psai_trade_at(const struct schedule *s, int64_t distance)
{
    struct trade trade = {.distance = distance};
    struct range chunks[2];
    if (pairs_in(s, 1 + distance, false, chunks) > 0)
        trade.received = chunks[PSA_RIGHT];
    if (pairs_in(s, 1 + distance, true, chunks) > 0)
        trade.sent = chunks[PSA_RIGHT];
    return trade;
}

struct walk {
    const struct schedule *schedule;
    struct order order;
    meet_fn *meet;
    void *data;
};

/* The first listed pair of that meeting or a later one. */
static int64_t first_listed(const struct schedule *s, int64_t meeting)
{
    struct range r = {0, s->list_count};
    while (r.first < r.end) {
        const int64_t middle = (r.first + r.end) / 2;
        r = s->list[middle].meeting < meeting ? (struct range){middle + 1, r.end}
                                              : (struct range){r.first, middle};
    }
    return r.first;
}

static bool is_set_apart(const struct walk *w, int64_t strip)
{
    return w->order.groups_off_mesh && w->schedule->strips[strip].orbitals.block->is_off_mesh;
}

static inline int offer(const struct walk *w, int64_t left, int64_t right)
{
    const struct schedule *s = w->schedule;
    const struct strip *a = &s->strips[left], *b = &s->strips[right];
    struct meeting meeting = {
        {a, b}, .pair_count = pairs_between(a->orbitals.count, b->orbitals.count, a == b)};
    if (s->exchange->list_count >= 0) {
        const int64_t number = meeting_number(s, a, b), first = first_listed(s, number);
        meeting.list = s->list + first;
        meeting.pair_count = first_listed(s, number + 1) - first;
    }
    return meeting.pair_count > 0 && a->orbitals.block->spin == b->orbitals.block->spin
               ? w->meet(w->data, &meeting)
               : PSA_OK;
}

static inline int offer_on_mesh(const struct walk *w, int64_t left, int64_t right)
{
    return is_set_apart(w, left) || is_set_apart(w, right) ? PSA_OK : offer(w, left, right);
}

/* In round r, strip a meets the one whose number is r - a. Those that meet themselves have tiles of
 * another pattern, and go first. */
static int rounds_within(const struct walk *w, struct range strips)
{
    const int64_t count = strips.end - strips.first;
    for (int64_t a = strips.first; a < strips.end; a++)
        PSA_TRY(offer_on_mesh(w, a, a));
    for (int64_t round = 0; round < count; round++)
        for (int64_t a = 0; a < count; a++)
            if (a < (count + round - a) % count)
                PSA_TRY(
                    offer_on_mesh(w, strips.first + a, strips.first + (count + round - a) % count));
    return PSA_OK;
}

static int diagonals_within(const struct walk *w, struct range strips)
{
    for (int64_t apart = 0; apart < strips.end - strips.first; apart++)
        for (int64_t a = strips.first; a + apart < strips.end; a++)
            PSA_TRY(offer_on_mesh(w, a, a + apart));
    return PSA_OK;
}

static int rounds_between(const struct walk *w, struct range left, struct range right)
{
    const int64_t lefts = left.end - left.first, rights = right.end - right.first,
                  rounds = max64(lefts, rights);
    for (int64_t round = 0; round < rounds; round++)
        for (int64_t k = 0; k < min64(lefts, rights); k++)
            PSA_TRY(offer_on_mesh(w, left.first + (lefts > rights ? (k + round) % rounds : k),
                                  right.first + (lefts > rights ? k : (k + round) % rounds)));
    return PSA_OK;
}

/* Outside a tournament the right strips come one by one, so each can arrive while the last works.
 */
static int walk_groups(const struct walk *w, struct range left_chunks, struct range right_chunks)
{
    const struct range left = strips_of(w->schedule, left_chunks),
                       right = strips_of(w->schedule, right_chunks);
    const bool is_within = left.first == right.first;
    if (w->order.is_tournament)
        PSA_TRY(!is_within             ? rounds_between(w, left, right)
                : w->order.is_diagonal ? diagonals_within(w, left)
                                       : rounds_within(w, left));
    for (int64_t a = left.first; a < left.end; a++)
        for (int64_t b = is_within ? a : right.first; is_set_apart(w, a) && b < right.end; b++)
            PSA_TRY(offer(w, a, b));
    for (int64_t b = right.first; b < right.end; b++) {
        const bool is_due = !w->order.is_tournament || is_set_apart(w, b);
        for (int64_t a = left.first; is_due && a < (is_within ? b + 1 : left.end); a++)
            PSA_TRY(is_set_apart(w, a) ? PSA_OK : offer(w, a, b));
    }
    return PSA_OK;
}

/* Within one range, a group of left chunks starts with its own pairs, and ends with the next
 * group's chunks. So the device has work while the groups change. */
int psai_walk_step(const struct schedule *s, int64_t step, struct order order, meet_fn *meet,
                   void *data)
{
    const struct walk w = {s, order, meet, data};
    struct range chunks[2];
    if (pairs_in(s, step, false, chunks) == 0)
        return PSA_OK;
    const bool is_within = chunks[PSA_LEFT].first == chunks[PSA_RIGHT].first;
    for (int64_t first = chunks[PSA_LEFT].first; first < chunks[PSA_LEFT].end;
         first += order.staying) {
        const struct range left = {first, min64(first + order.staying, chunks[PSA_LEFT].end)};
        const int64_t lowest = is_within ? left.end : chunks[PSA_RIGHT].first;
        if (is_within)
            PSA_TRY(walk_groups(&w, left, left));
        for (int64_t end = chunks[PSA_RIGHT].end; end > lowest; end -= order.passing)
            PSA_TRY(walk_groups(&w, left, (struct range){max64(lowest, end - order.passing), end}));
    }
    return PSA_OK;
}
