/* The tiler's other way: meetings become the visits of a sweep. */
#include <stdlib.h>
#include <string.h>

#include "exchange/tiles.h"
#include "routes/routes.h"

static int64_t orbitals_of(const struct tiler *tiler)
{
    return tiler->exchange->set[PSA_LEFT].count + tiler->exchange->set[PSA_RIGHT].count;
}

int psai_sweep_open(struct tiler *tiler)
{
    tiler->sweep = (struct sweep){malloc((size_t)tiler->shape.strips * sizeof(struct sweep_strip)),
                                  malloc(MAX_SWEEP_VISITS * sizeof(struct sweep_visit)),
                                  .factor = -tiler->exchange->scale};
    tiler->strip_of = calloc((size_t)orbitals_of(tiler), sizeof *tiler->strip_of);
    return tiler->sweep.strips != NULL && tiler->sweep.visits != NULL && tiler->strip_of != NULL
               ? PSA_OK
               : PSA_OUT_OF_HOST_MEMORY("a sweep");
}

int psai_run_sweep(struct tiler *tiler)
{
    const struct job job = {.source.sweep = &tiler->sweep, .multiplier.green = tiler->green};
    const int status = tiler->sweep.visit_count > 0 ? psai_run(tiler->plan, &job) : PSA_OK;
    tiler->sweep.strip_count = tiler->sweep.visit_count = 0;
    memset(tiler->strip_of, 0, (size_t)orbitals_of(tiler) * sizeof *tiler->strip_of);
    return status;
}

/* A strip stays where it is until the sweep has run. */
static int find_strip(struct tiler *tiler, const struct chunk *orbitals, const struct rows grids[2],
                      int side)
{
    const struct exchange *exchange = tiler->exchange;
    side = exchange->has_two_sets ? side : PSA_LEFT;
    int *known = &tiler->strip_of[side * exchange->set[PSA_LEFT].count + orbitals->first];
    if (*known == 0) {
        struct sweep_strip *strip = &tiler->sweep.strips[tiler->sweep.strip_count];
        *strip = (struct sweep_strip){
            grids[0].start,
            grids[1].count > 0 ? grids[1].start : 0,
            {grids[0].stride * components_of(exchange), grids[1].stride * components_of(exchange)},
            .count = (int)orbitals->count,
            .side = side};
        memcpy(strip->occupation, orbitals->occupations, (size_t)orbitals->count * sizeof(double));
        *known = ++tiler->sweep.strip_count;
    }
    return *known - 1;
}

static bool acts(const struct sweep_strip *strip, double factor)
{
    bool has_any = false;
    for (int k = 0; k < strip->count; k++)
        has_any |= strip->occupation[k] != 0;
    return has_any && factor != 0;
}

int psai_add_visits(struct tiler *tiler, const struct meeting *meeting, struct rows grids[2][2])
{
    struct sweep *sweep = &tiler->sweep;
    if (sweep->strip_count + 2 > tiler->shape.strips || sweep->visit_count + 2 > MAX_SWEEP_VISITS)
        PSA_TRY(psai_flush_tiles(tiler));
    const double *factors = tiler->factors;
    const int left =
                  find_strip(tiler, &meeting->strip[PSA_LEFT]->orbitals, grids[PSA_LEFT], PSA_LEFT),
              right = find_strip(tiler, &meeting->strip[PSA_RIGHT]->orbitals, grids[PSA_RIGHT],
                                 PSA_RIGHT);
    if (acts(&sweep->strips[right], factors[PSA_RIGHT]))
        sweep->visits[sweep->visit_count++] =
            (struct sweep_visit){left, right, tiler->green_offset, factors[PSA_RIGHT],
                                 factors[PSA_LEFT] * (left == right ? 0.5 : 1)};
    if (left != right && sweep->strips[right].gradients != 0 &&
        acts(&sweep->strips[left], factors[PSA_LEFT]))
        sweep->visits[sweep->visit_count++] =
            (struct sweep_visit){right, left, tiler->green_offset, factors[PSA_LEFT], -1};
    tiler->queued += meeting->pair_count;
    return PSA_OK;
}
