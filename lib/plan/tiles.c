#include "plan/tiles.h"

/* Halves the batch, or else the longer side, or gives up tiles if this one is a single solve. */
static void shrink(struct tile_shape *shape)
{
    int *side = &shape->side[shape->side[0] >= shape->side[1] ? 0 : 1];
    if (shape->batch > 0)
        shape->batch = shape->batch > 2 ? (shape->batch + 1) / 2 : 0;
    else if (tile_solves(shape) > 1)
        *side = (*side + 1) / 2;
    else
        shape->side[0] = shape->side[1] = 0;
}

void psai_fit_tile(const psa_plan *plan, struct tile_shape *shape, tile_size_fn *size)
{
    while (shape->side[0] > 0 && size(plan, shape) > psai_spare_room(plan, WORKSPACE_TRANSFORM))
        shrink(shape);
}

int psai_reserve_tile(psa_plan *plan, struct tile_shape *shape, tile_size_fn *size)
{
    for (; shape->side[0] > 0; shrink(shape)) {
        psa_address space = 0;
        const int status = psai_workspace(plan, WORKSPACE_TRANSFORM, size(plan, shape), &space);
        if (status != PSA_ERROR_MEMORY)
            return status;
    }
    return PSA_OK;
}

int64_t psai_exchange_bytes(const psa_plan *plan, const struct tile_shape *shape, int batched,
                            tile_size_fn *size)
{
    if (shape->side[0] == 0) /* a pair at a time, with one grid for its density */
        return plan->solve_bytes + plan->points * REAL_BYTES;
    struct tile_shape batch = {{BATCH_TILE_SIDE, BATCH_TILE_SIDE}, .batch = batched};
    psai_fit_tile(plan, &batch, size);
    const bool may_batch = plan->points <= TINY_GRID && batch.side[0] > 0;
    return max64(plan->solve_bytes, max64(size(plan, shape), may_batch ? size(plan, &batch) : 0));
}
