/* Running a job, and the one place that stands in for what a route lacks. Any route can take a grid
 * to a grid. Tiles and the solvent's step are then made of that and of loops over whole arrays,
 * which moves more bytes, but needs no more memory than a solve and one grid. */
#include "routes/routes.h"

/* Of a tile that is run a pair at a time: only how often progress is reported, and how much is
 * streamed. */
enum { UNFUSED_TILE_SIDE = 4 };

int psai_clear_magnitudes(psa_plan *plan, int64_t count)
{
    PSA_TRY(psai_ensure_room(plan->context, &plan->magnitudes, count * REAL_BYTES, "psa:plan"));
    return psai_fill(plan->context, plan->magnitudes.address, 0, count * REAL_BYTES);
}

int psai_measure_grid(psa_plan *plan, psa_address grid, int64_t doubles)
{
    if (!plan->is_single)
        return PSA_OK;
    PSA_TRY(psai_clear_magnitudes(plan, 1));
    return psai_measure(plan->context, grid, (struct measure_args){1, doubles, 0},
                        plan->magnitudes.address);
}

static int run_grid(psa_plan *plan, const struct job *job)
{
    if (runs(job->passes, ROWS_FORWARD))
        PSA_TRY(psai_measure_grid(plan, job->source.grid,
                                  plan_extent(plan, job->passes, false).rows * plan->n[0] *
                                      (job->source.is_complex ? 2 : 1)));
    return plan->route->run(plan, job);
}

int psai_solve(psa_plan *plan, const struct stored_green *green, psa_address rho,
               psa_address potential, psa_address sum)
{
    const struct job job = solve_job(green, rho, potential, sum);
    return run_grid(plan, &job);
}

static int run_pair(psa_plan *plan, const struct job *job, const struct tile_pair *pair,
                    psa_address grid, psa_address energy)
{
    psa_context *context = plan->context;
    const struct tile *tile = job->source.tile;
    const struct gradients *gradients = job->sink.gradients;
    const bool is_complex = job->source.is_complex;
    const psa_address own_energy = context->scalars + (int64_t)MAX_SUMS * REAL_BYTES;
    psa_address orbital[2];
    double occupation[2];
    int64_t row[2];
    for (int s = 0; s < 2; s++) {
        row[s] = tile->row[s][pair->index[s]];
        orbital[s] = tile->orbitals[s] + row[s] * tile->stride[s] * REAL_BYTES;
        occupation[s] = gradients->occupation[s][pair->index[s]];
    }
    const struct pointwise_job density = {is_complex ? POINTWISE_complex_density
                                                     : POINTWISE_real_density,
                                          plan->points, .arrays = {grid, orbital[0], orbital[1]}};
    const struct job solve = {
        {grid, .is_complex = is_complex}, job->multiplier, .sink = {grid, .sum = own_energy}};
    PSA_TRY(psai_pointwise(context, &density));
    const int components = plan->running.has_spinors ? 2 : 1;
    const int64_t to_second[2] = {tile->stride[0] / 2 * REAL_BYTES,
                                  tile->stride[1] / 2 * REAL_BYTES};
    if (components > 1)
        PSA_TRY(psai_pointwise(context, &(struct pointwise_job){POINTWISE_complex_add_product,
                                                                plan->points,
                                                                {grid, orbital[1] + to_second[1],
                                                                 orbital[0] + to_second[0]},
                                                                .a = 1,
                                                                .b = -1}));
    PSA_TRY(run_grid(plan, &solve));
    const double product = occupation[0] * occupation[1],
                 weight = product * (plan->running.sums > 0 ? gradients->factor * product : 1) *
                          (pair->is_own ? 0.5 : 1);
    PSA_TRY(psai_combine(context, 1, weight, own_energy, 1, energy, energy));

    for (int k = 0; k < (pair->is_own ? 1 : 2) * components; k++) {
        const int s = k / components, c = k % components;
        const struct pointwise_job post = {
            is_complex ? POINTWISE_complex_add_product : POINTWISE_add_product,
            plan->points,
            {gradients->start[s] + (2 * row[s] + c) * gradients->stride[s] / 2 * REAL_BYTES, grid,
             orbital[1 - s] + c * to_second[1 - s]},
            .a = gradients->factor * occupation[1 - s],
            .b = s == PSA_LEFT ? 1 : -1};
        if (gradients->start[s] != 0)
            PSA_TRY(psai_pointwise(context, &post));
    }
    return PSA_OK;
}

int psai_run(psa_plan *plan, const struct job *job)
{
    const struct tile *tile = job->source.tile;
    if (job->source.sweep != NULL)
        return plan->route->run(plan, job);
    if (tile == NULL)
        return run_grid(plan, job);
    if (job->spectrum != 0 && plan->running.side[0] == 0)
        return psai_run_half_tile(plan, job);
    if (plan->running.batch > 0)
        return plan->route->run(plan, job);
    struct stored_green green;
    const struct job single = job_of_tile(job, 0, &green);
    if (plan->running.side[0] > 0)
        return plan->route->run(plan, &single);
    psa_address grid = 0;
    PSA_TRY(psai_workspace(plan, WORKSPACE_SOLVER,
                           plan->points * (job->source.is_complex ? COMPLEX_BYTES : REAL_BYTES),
                           &grid));
    for (int64_t layer = 0; layer < energies_of(&plan->running); layer++) {
        for (int p = 0; p < tile->pair_count; p++)
            PSA_TRY(run_pair(plan, &single, &tile->pair[p], grid,
                             plan->context->scalars + layer * REAL_BYTES));
        green.values.address += layer_doubles(&green) * REAL_BYTES;
    }
    return PSA_OK;
}

int psai_begin_tiles(psa_plan *plan, struct tile_shape *shape)
{
    plan->running = (struct tile_shape){
        .is_complex = shape->is_complex, .has_spinors = shape->has_spinors, .sums = shape->sums};
    const struct tile_shape asked = *shape;
    const bool is_served =
        !asked.is_halved || (plan->route->has_half_solves && !(plan->is_single && asked.sums > 0));
    if (plan->route->begin_tiles != NULL && shape->side[0] > 0 && is_served) {
        plan->running = *shape;
        PSA_TRY(plan->route->begin_tiles(plan));
    }
    *shape = plan->running;
    if (shape->side[0] > 0)
        return PSA_OK;
    for (int s = 0; s < 2; s++)
        shape->side[s] = asked.is_halved ? asked.side[s] : UNFUSED_TILE_SIDE;
    if (asked.is_halved)
        PSA_TRY(psai_reserve_half_tiles(plan, shape));
    shape->is_gathered = false;
    return psai_fill(plan->context, plan->context->scalars, 0,
                     (int64_t)energies_of(shape) * REAL_BYTES);
}

int psai_end_tiles(psa_plan *plan)
{
    return plan->running.side[0] > 0 ? plan->route->end_tiles(plan, plan->context->scalars)
                                     : PSA_OK;
}

int psai_pcg_step(psa_plan *plan, const struct pcg_step *step)
{
    if (plan->route->pcg_step != NULL) {
        if (!step->makes_residual) /* or it has the magnitude of an earlier one, near enough */
            PSA_TRY(psai_measure_grid(plan, step->r[0], plan->points));
        return plan->route->pcg_step(plan, step);
    }
    const struct pointwise_job charge = {POINTWISE_pcg_charge,
                                         plan->points,
                                         {step->y, step->c},
                                         .sum = record_field(step->record[0], PCG_Y_DOT_Z)};
    const struct pointwise_job lengths = {
        POINTWISE_pcg_lengths, 1, {step->record[0], step->record[1]}, .a = step->is_first};
    PSA_TRY(psai_solve(plan, step->green, step->r[0], step->y,
                       record_field(step->record[0], PCG_R_DOT_Z)));
    PSA_TRY(psai_pointwise(plan->context, &charge));
    return psai_pointwise(plan->context, &lengths);
}
