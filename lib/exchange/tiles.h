/* Turns meetings into tiles, and tiles into the route's jobs. */
#ifndef PSA_EXCHANGE_TILES_H
#define PSA_EXCHANGE_TILES_H

#include "charges/augment.h"
#include "exchange/schedule.h"
#include "exchange/shifts.h"

struct tiler {
    psa_plan *plan;
    const struct exchange *exchange;
    const struct stored_green *green; /* the function's values, or those at many shifts */
    int64_t green_offset;             /* in them, for the next meeting */
    double factors[2];                /* on the occupations of each side, likewise */
    struct shifts *shifts;            /* or NULL */
    struct augmentation *charges;     /* or NULL */
    struct tile_shape shape;
    bool *is_measured; /* for each orbital, whether its magnitude is known yet; NULL in double
                          precision */

    int waiting; /* tiles, for the rest of their batch */
    struct tile *tiles;
    struct gradients *gradients;

    struct sweep sweep; /* in place of tiles, if the shape says so */
    int most_visits;    /* of that sweep */
    int *strip_of;      /* each orbital that starts one of its strips, counted from 1 */
    struct visitor {
        int64_t key[3]; /* of its k */
        bool acts, has_gradients;
    } * visitors; /* one for each of those strips */

    int64_t queued, total; /* pairs, for the host's progress function */
    struct {
        void *mark;
        int64_t queued;
    } in_flight[2]; /* after the last two jobs */
};

/* Cuts tiler->shape to a tile that the plan can run, and takes its work space. psai_end_tiles
 * follows the last job, and psai_tiler_close follows in any case. */
int psai_tiler_open(struct tiler *tiler);
void psai_tiler_close(struct tiler *tiler);

/* Adds a meeting's tiles. `grids` has each strip's orbitals and gradients, on the device. */
int psai_add_meeting(struct tiler *tiler, const struct meeting *meeting, struct rows grids[2][2]);

/* Queues the tiles that are waiting. */
int psai_flush_tiles(struct tiler *tiler);

/* sweeps.c, for the calls above. */
int psai_sweep_open(struct tiler *tiler);
int psai_add_visits(struct tiler *tiler, const struct meeting *meeting, struct rows grids[2][2]);
int psai_run_sweep(struct tiler *tiler);

/* Adds the meeting's visit if the sweep has room for it, and has its strips and its shift already.
 */
bool psai_add_routine_visit(struct tiler *tiler, const struct meeting *meeting);

#endif
