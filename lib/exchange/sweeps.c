/* The tiler's other way: meetings become the visits of a sweep. */
#include <stdlib.h>
#include <string.h>

#include "exchange/tiles.h"
#include "routes/routes.h"

enum {
    FIRST_VISITS = MAX_SWEEP_VISITS / 8, /* since the device waits while they are drawn up */
    EVEN_POINTS = 320 /* of a grid whose visits take a GPU as long as they take the host */
};

static int64_t orbitals_of(const struct tiler *tiler)
{
    return tiler->exchange->set[PSA_LEFT].count + tiler->exchange->set[PSA_RIGHT].count;
}

int psai_sweep_open(struct tiler *tiler)
{
    tiler->sweep = (struct sweep){malloc((size_t)tiler->shape.strips * sizeof(struct sweep_strip)),
                                  malloc((size_t)tiler->shape.visits * sizeof(struct sweep_visit)),
                                  .factor = -tiler->exchange->scale};
    tiler->most_visits = (int)min64(FIRST_VISITS, tiler->shape.visits);
    tiler->strip_of = calloc((size_t)orbitals_of(tiler), sizeof *tiler->strip_of);
    tiler->visitors = malloc((size_t)tiler->shape.strips * sizeof *tiler->visitors);
    return tiler->sweep.strips != NULL && tiler->sweep.visits != NULL && tiler->strip_of != NULL &&
                   tiler->visitors != NULL
               ? PSA_OK
               : PSA_OUT_OF_HOST_MEMORY("a sweep");
}

/* A sweep is as long as can be drawn up while the last one runs, and at least twice that. Where the
 * host is the slower they end short too, since it then waits for the last. */
static int64_t next_length(const struct tiler *tiler)
{
    const int64_t ratio = tiler->plan->points / EVEN_POINTS,
                  left = (tiler->total - tiler->queued) / SWEEP_STRIP / SWEEP_STRIP;
    return min64(max64(2, ratio) * tiler->most_visits,
                 ratio > 0 ? INT64_MAX : max64(FIRST_VISITS, left * 2 / 3));
}

int psai_run_sweep(struct tiler *tiler)
{
    const struct job job = {.source.sweep = &tiler->sweep, .multiplier.green = tiler->green};
    const int status = tiler->sweep.visit_count > 0 ? psai_run(tiler->plan, &job) : PSA_OK;
    tiler->most_visits = (int)min64(tiler->shape.visits, next_length(tiler));
    tiler->sweep.strip_count = tiler->sweep.visit_count = 0;
    memset(tiler->strip_of, 0, (size_t)orbitals_of(tiler) * sizeof *tiler->strip_of);
    return status;
}

static int *number_of(const struct tiler *tiler, const struct meeting *meeting, int side)
{
    const struct exchange *exchange = tiler->exchange;
    return &tiler->strip_of[(side == PSA_RIGHT && exchange->has_two_sets
                                 ? exchange->set[PSA_LEFT].count
                                 : 0) +
                            meeting->strip[side]->orbitals.first];
}

static bool is_full(const struct tiler *tiler)
{
    return tiler->sweep.strip_count + 2 > tiler->shape.strips ||
           tiler->sweep.visit_count == tiler->most_visits;
}

/* A strip stays where it is until the sweep has run. */
static void add_strip(struct tiler *tiler, const struct meeting *meeting,
                      const struct rows grids[2], int side)
{
    const struct exchange *exchange = tiler->exchange;
    const struct chunk *orbitals = &meeting->strip[side]->orbitals;
    struct sweep_strip *strip = &tiler->sweep.strips[tiler->sweep.strip_count];
    *strip = (struct sweep_strip){
        grids[0].start,
        grids[1].count > 0 ? grids[1].start : 0,
        {grids[0].stride * components_of(exchange), grids[1].stride * components_of(exchange)},
        .count = (int)orbitals->count,
        .side = exchange->has_two_sets ? side : PSA_LEFT};
    memcpy(strip->occupation, orbitals->occupations, (size_t)orbitals->count * sizeof(double));
    struct visitor *visitor = &tiler->visitors[tiler->sweep.strip_count];
    *visitor = (struct visitor){.acts = any_acts(orbitals), .has_gradients = strip->gradients != 0};
    psai_shift_key(orbitals->block->k, visitor->key);
    *number_of(tiler, meeting, side) = ++tiler->sweep.strip_count;
}

static inline void add_visit(struct tiler *tiler, const struct meeting *meeting, int left,
                             int right, int64_t green_offset)
{
    const struct visitor *target = &tiler->visitors[left], *source = &tiler->visitors[right];
    const double *factors = tiler->factors;
    const bool has_echo = tiler->shape.has_echoes && left != right && source->has_gradients &&
                          target->acts && factors[PSA_LEFT] != 0;
    if (has_echo || (source->acts && factors[PSA_RIGHT] != 0))
        tiler->sweep.visits[tiler->sweep.visit_count++] =
            (struct sweep_visit){(short)left,
                                 (short)right,
                                 has_echo - 1,
                                 green_offset,
                                 {factors[PSA_LEFT], factors[PSA_RIGHT]}};
    tiler->queued += meeting->pair_count;
}

bool psai_add_routine_visit(struct tiler *tiler, const struct meeting *meeting)
{
    const int left = *number_of(tiler, meeting, PSA_LEFT) - 1,
              right = *number_of(tiler, meeting, PSA_RIGHT) - 1;
    if (left < 0 || right < 0 || is_full(tiler))
        return false;
    const int64_t green_offset =
        psai_shifts_look_up(tiler->shifts, tiler->visitors[left].key, tiler->visitors[right].key);
    if (green_offset >= 0)
        add_visit(tiler, meeting, left, right, green_offset);
    return green_offset >= 0;
}

int psai_add_visits(struct tiler *tiler, const struct meeting *meeting, struct rows grids[2][2])
{
    if (is_full(tiler))
        PSA_TRY(psai_flush_tiles(tiler));
    for (int side = 0; side < 2; side++)
        if (*number_of(tiler, meeting, side) == 0)
            add_strip(tiler, meeting, grids[side], side);
    add_visit(tiler, meeting, *number_of(tiler, meeting, PSA_LEFT) - 1,
              *number_of(tiler, meeting, PSA_RIGHT) - 1, tiler->green_offset);
    return PSA_OK;
}
