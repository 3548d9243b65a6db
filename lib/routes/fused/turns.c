/* A plain DFT along one axis. The x pass of a solve with units of one column does just that: it
 * takes the fastest axis, and leaves it the slowest. It is in double precision, and has no padding.
 */
#include "routes/fused/fused.h"

enum { TURN_ROWS = 8 }; /* of a block: their values of one frequency fill a cache line */

static bool find_shape(const psa_plan *plan, int axis, struct fused_shape *shape)
{
    static const struct settings defaults;
    struct pass pass;
    *shape = (struct fused_shape){((const struct fused_plan *)plan->state)->shape.family,
                                  .value_bytes = COMPLEX_BYTES, .columns = 1, .rows = TURN_ROWS};
    return plan->n[axis] <= LONGEST_OF_ANY_FACTORS &&
           psai_split_axis(0, plan->n[axis], plan->n[axis], &defaults, shape->axis) == PSA_OK &&
           psai_pass_for(shape, PASS_X_SOLVE, &(struct tile_shape){.is_complex = true}, &pass);
}

bool psai_fused_can_turn(const psa_plan *plan)
{
    struct fused_shape shape;
    return find_shape(plan, 0, &shape) && find_shape(plan, 1, &shape) &&
           find_shape(plan, 2, &shape);
}

static int upload_twiddles(psa_plan *plan)
{
    struct fused_plan *fused = plan->state;
    struct axis_split splits[3];
    for (int a = 0; a < 3; a++) {
        struct fused_shape shape;
        find_shape(plan, a, &shape);
        splits[a] = shape.axis[0];
    }
    const int status =
        psai_upload_twiddles(plan->context, splits, COMPLEX_BYTES, fused->turn_twiddles);
    if (status != PSA_OK)
        psai_free(plan->context, fused->turn_twiddles);
    return status;
}

int psai_fused_turn(psa_plan *plan, const struct turn *turn)
{
    struct fused_plan *fused = plan->state;
    struct built_pass *built = &fused->turns[turn->is_complex ? turn->axis : 3];
    if (fused->turn_twiddles[0] == 0)
        PSA_TRY(upload_twiddles(plan));
    if (built->program.module == NULL) {
        struct fused_shape shape;
        find_shape(plan, turn->axis, &shape);
        PSA_TRY(psai_build_pass(plan->context, &shape, PASS_X_SOLVE,
                                &(struct tile_shape){.is_complex = turn->is_complex}, built));
    }
    const int64_t rows = plan->points / plan->n[turn->axis],
                  blocks = ceil_div(rows, (int64_t)built->pass.rows << !turn->is_complex);
    const psa_address twiddles = fused->turn_twiddles[turn->axis];
    const struct row_args args = {rows, rows, plan->points, .grid_stride = turn->stride};
    const struct launch forward = {.blocks = {blocks, turn->count},
                                   WITH_ARRAYS(turn->values, turn->spectra, twiddles, 0),
                                   WITH_ARGS(args)};
    const struct launch inverse = {.blocks = {blocks, turn->count},
                                   WITH_ARRAYS(0, turn->values, turn->spectra, twiddles, 0, 0),
                                   WITH_ARGS(args)};
    return psai_program_launch(plan->context, &built->program,
                               turn->is_inverse ? INVERSE_KERNEL : FORWARD_KERNEL,
                               turn->is_inverse ? inverse : forward);
}
