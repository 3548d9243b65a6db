/* A plain DFT along one axis. The x pass of a solve with units of one column does just that: it
 * takes the fastest axis, and leaves it the slowest. It is in double precision, and has no padding.
 */
#include "routes/fused/fused.h"

enum { DFT_ROWS = 8 }; /* of a block: their values of one frequency fill a cache line */

static bool find_shape(const psa_plan *plan, int axis, struct fused_shape *shape)
{
    static const struct settings defaults;
    struct pass pass;
    *shape = (struct fused_shape){((const struct fused_plan *)plan->state)->shape.family,
                                  .value_bytes = COMPLEX_BYTES, .columns = 1, .rows = DFT_ROWS};
    return plan->n[axis] <= LONGEST_OF_ANY_FACTORS &&
           psai_split_axis(0, plan->n[axis], plan->n[axis], &defaults, shape->axis) == PSA_OK &&
           psai_pass_for(shape, PASS_X_SOLVE, &(struct tile_shape){.is_complex = true}, &pass);
}

bool psai_fused_has_axis_dft(const psa_plan *plan)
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
        psai_upload_twiddles(plan->context, splits, COMPLEX_BYTES, fused->dft_twiddles);
    if (status != PSA_OK)
        psai_free(plan->context, fused->dft_twiddles);
    return status;
}

/* Half a spectrum is packed between the passes, and the last leaves gaps for the other half. */
static struct row_args rows_of(const psa_plan *plan, const struct axis_dft *dft)
{
    const int64_t *n = plan->n, all = plan->points / n[dft->axis],
                  width = dft->is_complex || dft->axis == 0 ? n[0] : n[0] / 2 + 1,
                  rows = all * width / n[0];
    return (struct row_args){rows,
                             dft->axis == 2 ? all : rows,
                             plan->points,
                             .grid_stride = dft->stride,
                             .run = (int)width,
                             .gap = dft->axis == 2 ? (int)(n[0] - width) : 0};
}

int psai_fused_axis_dft(psa_plan *plan, const struct axis_dft *dft)
{
    struct fused_plan *fused = plan->state;
    const bool is_packed = dft->axis == 0 && !dft->is_complex;
    struct built_pass *built = &fused->axis_dfts[is_packed ? 3 : dft->axis];
    if (fused->dft_twiddles[0] == 0)
        PSA_TRY(upload_twiddles(plan));
    if (built->program.module == NULL) {
        struct fused_shape shape;
        find_shape(plan, dft->axis, &shape);
        PSA_TRY(psai_build_pass(plan->context, &shape, PASS_X_SOLVE,
                                &(struct tile_shape){.is_complex = !is_packed}, built));
    }
    const struct row_args args = rows_of(plan, dft);
    const int64_t blocks = ceil_div(args.rows, (int64_t)built->pass.rows << is_packed);
    const psa_address twiddles = fused->dft_twiddles[dft->axis];
    const struct launch forward = {.blocks = {blocks, dft->count},
                                   WITH_ARRAYS(dft->values, dft->spectra, twiddles, 0),
                                   WITH_ARGS(args)};
    const struct launch inverse = {.blocks = {blocks, dft->count},
                                   WITH_ARRAYS(0, dft->values, dft->spectra, twiddles, 0, 0),
                                   WITH_ARGS(args)};
    return psai_program_launch(plan->context, &built->program,
                               dft->is_inverse ? INVERSE_KERNEL : FORWARD_KERNEL,
                               dft->is_inverse ? inverse : forward);
}
