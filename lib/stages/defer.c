/* Holding stage calls back, and reading them as pairs.
 *
 * Hosts order and spell their stages in many ways, so no one sequence is looked for. The calls are
 * followed on paper instead, noting what each array holds by then: the density, its potential, or
 * their sum. A run's last pair is run as it came, which leaves the work arrays as they should be.
 */
#include "stages/defer.h"

#include <stdlib.h>
#include <string.h>

#include "green/green.h"

enum {
    MAX_PAIR_CALLS = 16,
    BAND_ROWS = 8,
    LEAST_BAND_PAIRS = 256,  /* beside which the fixed cost of an exchange is nothing */
    MAX_RUN_PAIRS = 1 << 15, /* about 20 MB of calls, for a host whose pairs form no rows */
    MAX_SET_PAIRS = 1 << 22  /* under a tolerance, which needs a whole set: 2,895 orbitals */
};

struct held {
    struct handle handle; /* so that it ends with its context */
    struct pair_frame frame;
    struct stage_call *calls; /* of the pairs, then those that may yet make one */
    struct held_pair *pairs;
    int64_t call_count, open_call, pair_count, pair_room;
    int64_t rows; /* that the pairs have completed */
    psa_address reached[REACHED_ADDRESSES];
};

enum content { UNKNOWN, DENSITY, POTENTIAL, ENERGY };

struct reading {
    struct pair_frame frame;
    struct held_pair pair;
    enum content content[MAX_WORK_ARRAYS];
    int64_t points;
    double scale; /* of the density */
};

static int64_t work_array_at(const struct pair_frame *frame, psa_address start, int64_t count)
{
    int64_t w = 0;
    while (w < frame->work_count &&
           (frame->work[w].start != start || frame->work[w].count != count))
        w++;
    return w;
}

static enum content content_of(const struct reading *r, psa_address start, int64_t count)
{
    const int64_t w = work_array_at(&r->frame, start, count);
    return w < r->frame.work_count ? r->content[w] : UNKNOWN;
}

static bool store(struct reading *r, psa_address start, int64_t count, enum content content)
{
    const int64_t w = work_array_at(&r->frame, start, count);
    if (content == UNKNOWN || w == MAX_WORK_ARRAYS)
        return false;
    r->frame.work[w] = (struct work_array){start, count};
    r->frame.work_count = max64(r->frame.work_count, w + 1);
    r->content[w] = content;
    return true;
}

static bool read_accumulate(struct reading *r, const struct stage_call *call)
{
    if (call->b != 1 || call->y != call->out || content_of(r, call->x, call->count) != ENERGY ||
        r->frame.total != 0)
        return false;
    r->frame.total = call->out;
    r->pair.weight = call->a * r->scale * r->scale;
    return true;
}

static bool read_post(struct reading *r, const struct stage_call *call)
{
    const bool is_swapped = content_of(r, call->y, call->count) == POTENTIAL;
    const psa_address potential = is_swapped ? call->y : call->x,
                      orbital = is_swapped ? call->x : call->y;
    const int side = orbital == r->pair.orbital[1] ? 0 : 1;
    if (content_of(r, potential, call->count) != POTENTIAL ||
        orbital != r->pair.orbital[1 - side] || r->pair.gradient[side] != 0)
        return false;
    r->pair.gradient[side] = call->out;
    r->pair.factor[side] = call->a * r->scale;
    return true;
}

static bool read_call(struct reading *r, const struct stage_call *call)
{
    const enum content x = content_of(r, call->x, call->count),
                       y = content_of(r, call->y, call->count);
    switch (call->stage) {
    case STAGE_COPY: return store(r, call->out, call->count, x);
    case STAGE_COMBINE:
        return call->a == 1 && call->b == 0 ? store(r, call->out, call->count, x)
                                            : read_accumulate(r, call);
    case STAGE_SOLVE:
        if (r->frame.green != NULL || x != DENSITY)
            return false;
        r->frame.green = call->green;
        return store(r, call->out, call->count, POTENTIAL);
    case STAGE_REDUCE:
        return ((x == DENSITY && y == POTENTIAL) || (x == POTENTIAL && y == DENSITY)) &&
               store(r, call->out, 1, ENERGY);
    case STAGE_POST: return read_post(r, call);
    default: return false;
    }
}

static bool read_pair(const struct stage_call *calls, int64_t count, struct reading *r)
{
    *r = (struct reading){.pair.orbital = {calls->x, calls->y}, .scale = calls->a};
    bool is_pair = store(r, calls->out, calls->count, DENSITY);
    for (int64_t c = 1; is_pair && c < count; c++)
        is_pair = read_call(r, &calls[c]);
    return is_pair && r->frame.green != NULL;
}

static int run_calls(psa_context *context, int64_t first, int64_t end)
{
    for (int64_t c = first; c < end; c++)
        PSA_TRY(psai_stage_run(context, &context->held->calls[c]));
    return PSA_OK;
}

static bool has_tolerance(const struct held *held)
{
    return held->frame.green != NULL &&
           psai_option_real(&held->frame.green->plan->settings, OPTION_exchange_tolerance) > 0;
}

/* A tolerance gains most on all the pairs of a set. Returns how many from `first` on look like
 * that, as those of one spin do: k (k + 1) / 2, of which k are an orbital's own. Failing that, all
 * may be. */
static int64_t whole_set(const struct held *held, int64_t first, int64_t end)
{
    for (int64_t p = first, own = 0; p + 1 < end; p++) {
        own += held->pairs[p].orbital[0] == held->pairs[p].orbital[1];
        if (p + 1 - first == own * (own + 1) / 2 &&
            held->pairs[p + 1].orbital[0] == held->pairs[p + 1].orbital[1])
            return p + 1 - first;
    }
    return end - first;
}

/* Runs the last pair for its work arrays alone, after it was fused with the rest. */
static int refill_work_arrays(psa_context *context, const struct held_pair *last)
{
    const struct held *held = context->held;
    for (const struct stage_call *call = held->calls + last->first_call;
         call < held->calls + held->open_call; call++)
        if (call->stage != STAGE_POST && call->out != held->frame.total)
            PSA_TRY(psai_stage_run(context, call));
    return PSA_OK;
}

/* If `goes_on`, a later pair will leave the work arrays as they should be. */
static int run_pairs(psa_context *context, bool goes_on)
{
    struct held *held = context->held;
    const int64_t count = held->pair_count;
    held->pair_count = held->rows = 0;
    for (int64_t p = 0, done = 0; p < count; p += max64(done, 1)) {
        const int64_t whole =
            has_tolerance(held) && (p == 0 || done > 0) ? whole_set(held, p, count) : 0;
        PSA_TRY(psai_fuse_pairs(&held->frame, held->pairs + p,
                                whole > 0 ? whole : count - p - !goes_on, p == 0 || whole > 0,
                                &done));
        if (p + done == count && !goes_on)
            PSA_TRY(refill_work_arrays(context, &held->pairs[count - 1]));
        if (done == 0)
            PSA_TRY(run_calls(context, held->pairs[p].first_call,
                              p + 1 < count ? held->pairs[p + 1].first_call : held->open_call));
    }
    return PSA_OK;
}

/* A host's own loop can take as long to make the calls as the device to run them. So that the two
 * overlap, the run is cut wherever its rows have filled a band of tiles. */
static bool completes_a_band(struct held *held, const struct held_pair *next)
{
    const struct held_pair *last = &held->pairs[max64(0, held->pair_count - 1)];
    if (held->pair_count == 0 || has_tolerance(held) || last->orbital[0] == next->orbital[0] ||
        last->orbital[1] == next->orbital[1])
        return false;
    return ++held->rows % BAND_ROWS == 0 && held->pair_count >= LEAST_BAND_PAIRS;
}

/* The open calls join the run if they are a pair like its others, start a new run if they are
 * another kind of pair, and otherwise follow it as they came. */
static int close_open_calls(psa_context *context)
{
    struct held *held = context->held;
    struct reading r;
    const int64_t count = held->call_count - held->open_call;
    if (count == 0)
        return PSA_OK;
    const bool is_pair = read_pair(held->calls + held->open_call, count, &r);
    const bool is_alike = is_pair && memcmp(&r.frame, &held->frame, sizeof r.frame) == 0;
    if (!is_alike || completes_a_band(held, &r.pair)) {
        PSA_TRY(run_pairs(context, is_alike));
        memmove(held->calls, held->calls + held->open_call, (size_t)count * sizeof *held->calls);
        held->open_call = 0;
        held->call_count = is_pair ? count : 0;
        held->frame = r.frame;
    }
    if (!is_pair)
        return run_calls(context, 0, count);
    r.pair.first_call = held->open_call;
    held->pairs[held->pair_count++] = r.pair;
    held->open_call = held->call_count;
    return PSA_OK;
}

/* The calls that were held have returned long since, so their failure is a late error like any. */
static void catch_up(void *data)
{
    psa_context *context = data;
    struct held *held = context->held;
    context->owner.catch_up = NULL;
    int status = context->owner.loss[0] != '\0' ? PSA_ERROR_DEVICE : close_open_calls(context);
    status = status != PSA_OK ? status : run_pairs(context, false);
    held->call_count = held->open_call = held->pair_count = held->rows = 0;
    memset(held->reached, 0, sizeof held->reached);
    context->memory.reached = NULL;
    psai_after_wait(context, status);
}

static bool make_room(struct held *held)
{
    if (held->pair_count < held->pair_room)
        return true;
    const int64_t room =
        max64(held->pair_room,
              min64(has_tolerance(held) ? MAX_SET_PAIRS : MAX_RUN_PAIRS, 4 * held->pair_room + 64));
    void *calls = realloc(held->calls, (size_t)room * MAX_PAIR_CALLS * sizeof *held->calls);
    held->calls = calls != NULL ? calls : held->calls;
    void *pairs = calls != NULL ? realloc(held->pairs, (size_t)room * sizeof *held->pairs) : NULL;
    held->pairs = pairs != NULL ? pairs : held->pairs;
    held->pair_room = pairs != NULL ? room : held->pair_room;
    return held->pair_count < held->pair_room;
}

int psai_stage_submit(psa_context *context, const struct stage_call *call)
{
    struct held *held = context->held;
    if (held == NULL)
        return psai_stage_run(context, call);
    if (call->stage == STAGE_PRE)
        PSA_TRY(psai_after_wait(context, close_open_calls(context)));
    const int64_t open = held->call_count - held->open_call;
    if (!(call->stage == STAGE_PRE ? make_room(held) : open > 0 && open < MAX_PAIR_CALLS)) {
        PSA_TRY(psai_handle_check(context, HANDLE_CONTEXT)); /* which catches up */
        if (call->stage != STAGE_PRE || held->pair_room == 0)
            return psai_stage_run(context, call);
    }
    held->calls[held->call_count++] = *call;
    context->owner.catch_up = catch_up;
    context->owner.data = context;
    context->memory.reached = held->reached;
    return PSA_OK;
}

static void held_free(void *object)
{
    struct held *held = object;
    free(held->calls);
    free(held->pairs);
    free(held);
}

int psa_stage_defer(psa_context *context, int64_t is_on)
{
    PSA_TRY(psai_handle_check(context, HANDLE_CONTEXT));
    PSA_REQUIRE(is_on == 0 || is_on == 1, "is_on is %" PRId64 ": it must be 0 or 1", is_on);
    if (is_on == (context->held != NULL))
        return PSA_OK;
    psai_destroy(context->held);
    context->held = is_on ? calloc(1, sizeof *context->held) : NULL;
    if (context->held != NULL)
        psai_adopt(context, context->held, held_free);
    return !is_on || context->held != NULL ? PSA_OK : PSA_OUT_OF_HOST_MEMORY("held-back calls");
}
