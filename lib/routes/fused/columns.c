/* Passes 2 to 4, a slab at a time, so that what one pass writes the next finds in L2. A slab alone
 * would leave the device idle between its kernels, so a few run side by side on lanes; and that is
 * many small launches, so they are recorded once and replayed. */
#include <string.h>

#include "routes/fused/fused.h"

static const struct program *z_program(const psa_plan *plan, const struct column_run *run)
{
    return &((const struct fused_plan *)plan->state)->z[run->z_kind - PASS_Z].program;
}

/* Passes on lanes overlap, and have no time of their own. */
static int launch_pass(psa_context *context, const char *name, const struct program *program,
                       int kernel, struct launch launch)
{
    if (launch.lane != 0)
        return psai_program_launch(context, program, kernel, launch);
    return PSA_SPAN(context, name, psai_program_launch(context, program, kernel, launch));
}

static int launch_slabs(psa_plan *plan, const struct column_run *run, bool on_lanes)
{
    const struct fused_plan *fused = plan->state;
    struct column_args args = run->args;
    for (int64_t slab = 0; slab * run->slab_units < run->unit_count; slab++) {
        const int lane = on_lanes ? (int)(slab % run->lanes) : 0;
        args.first_unit = (int)(slab * run->slab_units);
        const int64_t units = min64(run->slab_units, run->unit_count - args.first_unit);
        const psa_address overflow =
            run->overflow + lane * run->slab_units * args.overflow_size * fused->shape.value_bytes;
        const struct launch y = {.blocks = {fused->shape.axis[2].n, units},
                                 .lane = lane + on_lanes,
                                 WITH_ARRAYS(run->units, overflow, fused->twiddles[1], run->green),
                                 WITH_ARGS(args)};
        const struct launch z = {.blocks = {fused->shape.axis[1].length, units},
                                 .lane = lane + on_lanes,
                                 WITH_ARRAYS(run->units, overflow, fused->twiddles[2], run->green),
                                 WITH_ARGS(args)};
        PSA_TRY(launch_pass(plan->context, "y forward", &fused->y.program, FORWARD_KERNEL, y));
        PSA_TRY(launch_pass(plan->context, "z convolve", z_program(plan, run), 0, z));
        if (sums_of((enum pass_kind)run->z_kind) == 0)
            PSA_TRY(launch_pass(plan->context, "y inverse", &fused->y.program, INVERSE_KERNEL, y));
    }
    return PSA_OK;
}

static int launch_planes(psa_plan *plan, const struct column_run *run)
{
    const struct fused_plan *fused = plan->state;
    const struct column_args args = run->args;
    const struct launch launch = {
        .blocks = {run->unit_count},
        WITH_ARRAYS(run->units, fused->twiddles[1], fused->twiddles[2], run->green),
        WITH_ARGS(args)};
    return psai_program_launch(plan->context, z_program(plan, run), 0, launch);
}

static int launch_pipeline(psa_plan *plan, const struct column_run *run)
{
    const struct fused_plan *fused = plan->state;
    struct column_args args = run->args;
    const int64_t nz = fused->shape.axis[2].n, ly = fused->shape.axis[1].length;
    args.unit_count = (int)run->unit_count;
    args.ticket_count = (int)((run->unit_count + ceil_div(args.y_lag, nz)) *
                              (nz + ly + (sums_of((enum pass_kind)run->z_kind) > 0 ? 0 : nz)));
    /* Enough blocks to fill the device, if its size is known. Spare ones find no ticket left. */
    const int64_t enough =
        (int64_t)plan->context->facts.multiprocessors * plan->context->family.resident_blocks;
    const struct launch launch = {
        .blocks = {enough > 0 ? min64(enough, args.ticket_count) : args.ticket_count},
        WITH_ARRAYS(run->units, run->overflow, fused->twiddles[1], fused->twiddles[2], run->green,
                    run->counts),
        WITH_ARGS(args)};
    PSA_TRY(psai_fill(plan->context, run->counts, 0, (run->unit_count + 1) * COUNT_BYTES));
    return psai_program_launch(plan->context, z_program(plan, run), 0, launch);
}

static void free_graph(psa_plan *plan, void **graph)
{
    psa_context *context = plan->context;
    if (*graph != NULL)
        context->driver->graph_free(context->device, *graph);
    *graph = NULL;
}

void psai_fused_free_graphs(psa_plan *plan)
{
    struct fused_plan *fused = plan->state;
    for (int g = 0; g < GRAPHS; g++)
        free_graph(plan, &fused->graphs[g].graph);
}

static int find_graph(psa_plan *plan, const struct column_run *run, void **graph)
{
    struct fused_plan *fused = plan->state;
    psa_context *context = plan->context;
    for (int g = 0; g < GRAPHS; g++) {
        *graph = fused->graphs[g].graph;
        // NOLINTNEXTLINE(bugprone-suspicious-memory-comparison, cert-*): a miss is harmless
        if (*graph != NULL && memcmp(&fused->graphs[g].run, run, sizeof *run) == 0)
            return PSA_OK;
    }

    *graph = NULL;
    PSA_TRY(context->driver->record_begin(context->device, (int)run->lanes));
    const int launched = launch_slabs(plan, run, true);
    const int ended = context->driver->record_end(context->device, (int)run->lanes, graph);
    if (launched != PSA_OK || ended != PSA_OK) {
        free_graph(plan, graph);
        return launched != PSA_OK ? launched : ended;
    }
    free_graph(plan, &fused->graphs[fused->next_graph].graph);
    fused->graphs[fused->next_graph].run = *run;
    fused->graphs[fused->next_graph].graph = *graph;
    fused->next_graph = (fused->next_graph + 1) % GRAPHS;
    return PSA_OK;
}

int psai_fused_convolve_columns(psa_plan *plan, const struct fused_space *space, int solves,
                                const struct stored_green *green, enum pass_kind z_kind,
                                const double *slope)
{
    psa_context *context = plan->context;
    const struct fused_shape *shape = &((const struct fused_plan *)plan->state)->shape;
    struct column_run run = space->run;
    run.green = green->values.address;
    run.unit_count = solves * space->column_blocks;
    run.z_kind = z_kind;
    run.args.solves = solves;
    run.args.layer_size = layer_doubles(green);
    run.args.green.mirrored = green->layout.mirrored;
    for (int a = 0; a < 3; a++) {
        const int of_grid = shape->is_swapped && a > 0 ? 3 - a : a;
        run.args.green.length[a] = green->layout.length[of_grid];
        run.args.green.stored[a] = green->layout.stored[of_grid];
        run.args.green.stride[a] = green->layout.stride[of_grid];
        run.args.green.even[a] = green->layout.even[of_grid];
        run.args.slope[a] = z_kind == PASS_Z_DERIVATIVE ? slope[of_grid] : 0;
    }
    run.args.green_magnitude = plan->is_single ? green->magnitude : 1;

    if (shape->plane_threads > 0)
        return launch_planes(plan, &run);
    if (shape->is_pipelined)
        return launch_pipeline(plan, &run);
    if (run.lanes == 1 || run.unit_count <= run.slab_units)
        return launch_slabs(plan, &run, false);
    void *graph = NULL;
    PSA_TRY(find_graph(plan, &run, &graph));
    return context->driver->replay(context->device, graph);
}
