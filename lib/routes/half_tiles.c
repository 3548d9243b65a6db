/* Half solves of a tile on a route that has none: its densities or potentials are whole grids, in
 * double precision, which go through routes/dft.c together. */
#include "routes/dft.h"
#include "routes/routes.h"

struct spectral_args psai_spectral_args(const psa_plan *plan, const struct job *job)
{
    const struct tile *tile = job->source.tile;
    const struct gradients *gradients = job->sink.gradients;
    const bool is_scaled = plan->is_single && plan->running.side[0] > 0;
    struct spectral_args args = {
        .pair_count = tile->pair_count,
        .solves = solves_for_pairs(tile->pair_count, job->source.is_complex),
        .is_complex = job->source.is_complex,
        .components = plan->running.has_spinors ? 2 : 1,
        .is_weighted = plan->running.sums > 0,
        .is_scaled = is_scaled,
        .factor = gradients->factor,
        .green_scale = is_scaled ? one_over(multiplier_magnitude(job)) : 1};
    for (int s = 0; s < 2; s++) {
        args.first[s] = tile->magnitudes[s];
        args.stride[s] = tile->stride[s];
        args.gradient_stride[s] = gradients->stride[s];
        args.has_gradients[s] = gradients->start[s] != 0;
        for (int k = 0; k < SPECTRAL_SIDE; k++)
            args.occupation[s][k] = gradients->occupation[s][k];
        for (int p = 0; p < tile->pair_count; p++) {
            args.index[p][s] = tile->pair[p].index[s];
            args.is_own[p] = tile->pair[p].is_own;
        }
    }
    return args;
}

static int64_t bytes_for(const psa_plan *plan, int64_t solves)
{
    return solves * (1 + psai_dft_areas(plan)) * plan->points * COMPLEX_BYTES;
}

int psai_reserve_half_tiles(psa_plan *plan, struct tile_shape *shape)
{
    psai_workspace_release(plan, WORKSPACE_TRANSFORM);
    const int64_t room = psai_spare_room(plan, WORKSPACE_TRANSFORM) / 2;
    while (bytes_for(plan, tile_solves(shape)) > room && shape->side[0] * shape->side[1] > 1)
        shape->side[shape->side[1] > shape->side[0]] /= 2;
    return psai_workspace(plan, WORKSPACE_SPECTRUM, bytes_for(plan, tile_solves(shape)),
                          &(psa_address){0});
}

int psai_transform_listed(psa_plan *plan, psa_address grids, int64_t count,
                          const struct wave_list *waves, psa_address spectra, bool is_inverse)
{
    const int64_t bytes = count * plan->points * COMPLEX_BYTES;
    struct dft dft = {grids, count,      2 * plan->points,
                      true,  is_inverse, {grids + bytes, grids + 2 * bytes}};
    struct grid_job job = {
        is_inverse ? GRID_scatter_waves : GRID_gather_waves, .table = waves->places,
        .args = {.outputs = {waves->count, count, 1},
                 .to_strides = {2 * (is_inverse ? plan->points : waves->pitch)},
                 .from_strides = {2 * (is_inverse ? waves->pitch : plan->points)},
                 .factor = 1}};
    PSA_TRY(is_inverse ? psai_fill(plan->context, dft.spectra[0], 0, bytes) : psai_dft(plan, &dft));
    job.to = is_inverse ? dft.spectra[0] : spectra;
    job.from = is_inverse ? spectra : dft.spectra[0];
    if (waves->count > 0)
        PSA_TRY(psai_grid_op(plan->context, &job));
    return is_inverse ? psai_dft(plan, &dft) : PSA_OK;
}

int psai_run_half_tile(psa_plan *plan, const struct job *job)
{
    psa_context *context = plan->context;
    const psa_address *orbitals = job->source.tile->orbitals,
                      *gradients = job->sink.gradients->start,
                      own_energy = context->scalars + (int64_t)MAX_SUMS * REAL_BYTES;
    struct spectral_args args = psai_spectral_args(plan, job);
    psa_address grids = 0;
    PSA_TRY(psai_workspace(plan, WORKSPACE_SPECTRUM, bytes_for(plan, args.solves), &grids));
    if (!job->is_inverse) {
        PSA_TRY(
            psai_fill(context, job->spectrum, 0, args.solves * job->waves->pitch * COMPLEX_BYTES));
        PSA_TRY(RUN_TILE_OP(context, densities, &args, (grids, orbitals[0], orbitals[1]),
                            (plan->points, args.solves, 1)));
    }
    PSA_TRY(psai_transform_listed(plan, grids, args.solves, job->waves, job->spectrum,
                                  job->is_inverse));
    if (!job->is_inverse)
        return PSA_OK;
    PSA_TRY(RUN_TILE_OP(context, gradients, &args,
                        (grids, orbitals[0], orbitals[1], gradients[0], gradients[1]),
                        (plan->points, 1, 1)));
    PSA_TRY(psai_sum(context, grids, 2 * plan->points, own_energy));
    return psai_combine(context, 1, 1, own_energy, 1, context->scalars, context->scalars);
}
