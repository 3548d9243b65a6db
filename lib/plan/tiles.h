/* Fitting a route's tile of pairs into the work space. */
#ifndef PSA_PLAN_TILES_H
#define PSA_PLAN_TILES_H

#include "plan/plan.h"

/* The work space that a route needs for a tile; INT64_MAX if it cannot run that shape. */
typedef int64_t tile_size_fn(const psa_plan *plan, const struct tile_shape *shape);

/* Shrinks the shape to what the limit allows. Its sides become 0 if no tile fits. */
void psai_fit_tile(const psa_plan *plan, struct tile_shape *shape, tile_size_fn *size);

/* Takes the work space for a fitted shape, shrinking it further while the device is short. */
int psai_reserve_tile(psa_plan *plan, struct tile_shape *shape, tile_size_fn *size);

/* The work space of a real exchange with a fitted shape, or with that many tiles in a batch. */
int64_t psai_exchange_bytes(const psa_plan *plan, const struct tile_shape *shape, int batched,
                            tile_size_fn *size);

#endif
