/* An iteration of the solvent on the fused route, in the five passes of one solve. Pass 1 forms the
 * residual r, pass 3 sums r . G r by Parseval's theorem, and pass 5 multiplies by the dielectric's
 * coefficient. One more block then turns the passes' sums into the step lengths. */
#include "routes/fused/fused.h"

static int prepare(psa_plan *plan)
{
    static const struct tile_shape no_tile = {.is_complex = false};
    struct fused_plan *fused = plan->state;
    struct built_pass *z = &fused->z[PASS_Z_ENERGY - PASS_Z];
    if (z->program.module != NULL)
        return PSA_OK;
    PSA_TRY(psai_fused_build(plan, PASS_X_PCG, &no_tile, &fused->x_pcg));
    return psai_fused_build(plan, PASS_Z_ENERGY, &no_tile, z);
}

static int launch_forward(psa_plan *plan, const struct pcg_step *step,
                          const struct fused_space *space, psa_address r_dot_r)
{
    const struct fused_plan *fused = plan->state;
    const psa_address units = space->run.units, twiddles = fused->twiddles[0];
    if (!step->makes_residual)
        return psai_program_launch(
            plan->context, &fused->x_solve[0].program, FORWARD_KERNEL,
            (struct launch){.blocks = {space->row_blocks},
                            WITH_ARRAYS(step->r[0], units, twiddles, plan->magnitudes.address),
                            WITH_ARGS(space->rows)});
    const struct launch launch = {.blocks = {space->row_blocks},
                                  WITH_ARRAYS(step->r[0], step->r[1], step->r[2], step->record[1],
                                              units, twiddles, r_dot_r, plan->magnitudes.address),
                                  WITH_ARGS(space->rows)};
    return psai_program_launch(plan->context, &fused->x_pcg.program, FORWARD_KERNEL, launch);
}

int psai_fused_pcg_step(psa_plan *plan, const struct pcg_step *step)
{
    const struct fused_plan *fused = plan->state;
    const struct built_pass *x = &fused->x_pcg;
    psa_address base = 0;
    PSA_TRY(prepare(plan));
    PSA_TRY(psai_workspace(plan, WORKSPACE_TRANSFORM,
                           psai_fused_space(plan, &x->pass, ALL_PASSES, 0).bytes, &base));
    struct fused_space space = psai_fused_space(plan, &x->pass, ALL_PASSES, base);

    const psa_address r_dot_r = space.sums, y_dot_z = r_dot_r + space.row_blocks * REAL_BYTES,
                      r_dot_z = y_dot_z + space.row_blocks * REAL_BYTES;
    space.run.args.sums = (r_dot_z - base) / REAL_BYTES;
    const struct record_args sums = {(int)space.row_blocks, (int)space.z_blocks,
                                     step->makes_residual, step->is_first, step->green->magnitude};
    space.rows.green_magnitude = step->green->magnitude;
    const struct launch inverse = {
        .blocks = {space.row_blocks},
        WITH_ARRAYS(step->c, step->y, base, fused->twiddles[0], y_dot_z, plan->magnitudes.address),
        WITH_ARGS(space.rows)};
    const struct launch record = {.blocks = {1},
                                  WITH_ARRAYS(step->record[0], step->record[1], r_dot_r, r_dot_z,
                                              y_dot_z, plan->magnitudes.address),
                                  WITH_ARGS(sums)};
    psa_context *context = plan->context;
    PSA_TRY(PSA_SPAN(context, "x forward", launch_forward(plan, step, &space, r_dot_r)));
    PSA_TRY(
        PSA_SPAN(context, "columns",
                 psai_fused_convolve_columns(plan, &space, 1, step->green, PASS_Z_ENERGY, NULL)));
    PSA_TRY(PSA_SPAN(context, "x inverse",
                     psai_program_launch(context, &x->program, INVERSE_KERNEL, inverse)));
    return psai_program_launch(context, &x->program, RECORD_KERNEL, record);
}
