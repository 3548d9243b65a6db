/* The stages of a solve that several processes share. Spectra leave the route's units for a plain
 * layout, so that unlike devices can share one solve and no spare column travels. */
#include "green/green.h"
#include "poisson/solve.h"

static int check_part(const psa_plan *plan, enum passes passes, psa_address spectrum)
{
    PSA_TRY(psai_handle_check(plan, HANDLE_PLAN));
    PSA_REQUIRE(plan->part.count > 0, "plan was not made by psa_plan_create_part");
    const struct extent extent = plan_extent(plan, passes, true);
    return psai_check_doubles(plan->context, "spectrum", spectrum, 2 * extent.rows * extent.width);
}

static int64_t slab_points(const psa_plan *plan)
{
    return plan->n[0] * plan->n[1] * plan->part.planes;
}

static int run(psa_plan *plan, const struct job *job, psa_address spectrum)
{
    psa_context *context = plan->context;
    const struct extent extent = plan_extent(plan, job->passes, true);
    if (extent.rows == 0 || extent.width == 0)
        return job->sink.sum != 0 ? psai_fill(context, job->sink.sum, 0, REAL_BYTES) : PSA_OK;
    psa_address units = 0;
    PSA_TRY(psai_workspace(plan, WORKSPACE_TRANSFORM, plan->solve_bytes, &units));
    struct grid_args args = {
        .outputs = {round_up(extent.width, plan->unit_columns), extent.rows, 1},
        .width = extent.width,
        .columns = plan->unit_columns,
        .shares = job->passes == COLUMN_PASSES ? 1 : plan->part.count,
        .is_split = plan->has_split_units,
        .to_units = true,
        .is_single = plan->is_single,
        .factor = multiplier_magnitude(job)};
    if (job->passes != ROWS_FORWARD) {
        PSA_TRY(psai_measure_grid(plan, spectrum, 2 * extent.rows * extent.width));
        PSA_TRY(psai_grid_op(context, &(struct grid_job){GRID_repack, units, spectrum, args,
                                                         plan->magnitudes.address}));
    }
    PSA_TRY(psai_run(plan, job));
    args.to_units = false;
    if (job->passes != ROWS_INVERSE)
        PSA_TRY(psai_grid_op(context, &(struct grid_job){GRID_repack, spectrum, units, args,
                                                         plan->magnitudes.address}));
    return PSA_OK;
}

int psa_stage_rows_forward(psa_plan *plan, psa_address rho, psa_address spectrum)
{
    PSA_TRY(check_part(plan, ROWS_FORWARD, spectrum));
    PSA_TRY(psai_check_doubles(plan->context, "rho", rho, slab_points(plan)));
    return run(plan, &(struct job){.source.grid = rho, .passes = ROWS_FORWARD}, spectrum);
}

int psa_stage_columns(psa_plan *plan, const psa_green *green, psa_address spectrum)
{
    PSA_TRY(check_part(plan, COLUMN_PASSES, spectrum));
    PSA_TRY(psai_check_green(plan, green, false));
    return run(plan, &(struct job){.multiplier.green = &green->stored, .passes = COLUMN_PASSES},
               spectrum);
}

int psa_stage_rows_inverse(psa_plan *plan, const psa_green *green, psa_address spectrum,
                           psa_address rho, psa_address potential, double *energy)
{
    PSA_TRY(check_part(plan, ROWS_INVERSE, spectrum));
    PSA_TRY(psai_check_green(plan, green, false));
    PSA_TRY(psai_check_grids(plan->context, rho, potential, slab_points(plan)));
    struct job job = solve_job(NULL, rho, potential, energy != NULL ? plan->context->scalars : 0);
    job.passes = ROWS_INVERSE;
    PSA_TRY(run(plan, &job, spectrum));
    return psai_fetch_energy(green, job.sink.sum, energy);
}
