/* The vendor and general routes, for any lengths: one batched transform along each axis, with the
 * data moved between them as axes.cl describes. The vendor route transforms with cuFFT or
 * hipFFT, and the general one with a plain kernel of ours. Both use in-place complex transforms of
 * the plan's own memory alone, which keeps clear of the vendors' rules for real data. */
#include "routes/axes/axes.h"

#include <stdlib.h>
#include <string.h>

#include "routes/axes/axes_args.inc.h"

extern const char psai_source_axes_args[], psai_source_axes[];

enum { LOAD_LINES, X_TO_Y, Y_TO_Z, MULTIPLY, Z_TO_Y, Y_TO_X, STORE_LINES };
enum {
    ALIGNMENT = 256,  /* bytes: what the vendors' own allocations have */
    GENERAL_RADIX = 8 /* each output is a plain sum, so a larger radix costs more than it saves */
};

struct axes_plan {
    const struct program *program;
    struct vendor_ffts {
        void *fft[3];
        int64_t work_bytes;
        bool is_made;
    } vendor[2]; /* real, complex; made when first used */
};

struct axes_space {
    struct axes_args args;
    struct fft_batch batch[3];
    psa_address values[3], scratch; /* x and z take turns in one array */
    int64_t bytes;
};

static bool is_vendor(const psa_plan *plan)
{
    return plan->route == &psai_vendor_route;
}

static int64_t elements(const struct fft_batch *batch)
{
    return batch->length * batch->count;
}

static struct axes_space lay_out(const psa_plan *plan, bool is_complex, psa_address base)
{
    const struct axes_plan *axes = plan->state;
    const int64_t *n = plan->n, *length = plan->padded;
    const int64_t width = is_complex ? length[0] : length[0] / 2 + 1;
    const int64_t lines = ceil_div(n[1] * n[2], is_complex ? 1 : 2);
    struct axes_space space = {
        .args = {{n[0], n[1], n[2]}, {length[0], length[1], length[2]}, width, lines, is_complex},
        .batch = {{length[0], 1, lines},
                  {length[1], n[2] * width, n[2] * width},
                  {length[2], length[1] * width, length[1] * width}}};
    const int64_t outer = round_up(
        max64(elements(&space.batch[0]), elements(&space.batch[2])) * COMPLEX_BYTES, ALIGNMENT);
    const struct vendor_ffts *vendor = &axes->vendor[is_complex];
    space.values[0] = space.values[2] = base;
    space.values[1] = base + outer;
    space.scratch =
        space.values[1] + round_up(elements(&space.batch[1]) * COMPLEX_BYTES, ALIGNMENT);
    /* Never less than was estimated before the vendor's plans were made, or a limit set from one
     * plan's size would refuse the next. */
    space.bytes = space.scratch - base + max64(outer, vendor->work_bytes + ALIGNMENT);
    return space;
}

static void set_sizes(psa_plan *plan)
{
    plan->solve_bytes = lay_out(plan, false, 0).bytes;
    plan->exchange_bytes = plan->solve_bytes + plan->points * REAL_BYTES;
}

static int choose(psa_plan *plan)
{
    struct axes_plan *axes = calloc(1, sizeof *axes);
    if (axes == NULL)
        return PSA_OUT_OF_HOST_MEMORY("a plan");
    plan->state = axes;
    plan->route_name = is_vendor(plan) ? "vendor" : "general";
    set_sizes(plan);
    return PSA_OK;
}

void psai_axes_source(const struct block_shape *block, const char *defines, struct text *source)
{
    psai_ops_source_begin(source, defines, block);
    psai_text_add(source, psai_source_axes_args);
    psai_text_add(source, psai_source_axes);
}

static int build_kernels(psa_plan *plan)
{
    static const char *const names[] = {"load_lines", "x_to_y", "y_to_z",      "multiply",
                                        "z_to_y",     "y_to_x", "store_lines", NULL};
    return psai_array_program(plan->context, psai_axes_source, names,
                              &((struct axes_plan *)plan->state)->program);
}

static void free_ffts(const psa_plan *plan, struct vendor_ffts *vendor)
{
    psa_context *context = plan->context;
    for (int a = 0; a < 3; a++) {
        if (vendor->fft[a] != NULL) {
            psai_drain(plan->context);
            context->driver->fft_free(context->device, vendor->fft[a]);
        }
    }
    *vendor = (struct vendor_ffts){.is_made = false};
}

/* Three plans serve both directions. */
static int make_ffts(psa_plan *plan, bool is_complex)
{
    psa_context *context = plan->context;
    struct vendor_ffts *vendor = &((struct axes_plan *)plan->state)->vendor[is_complex];
    const struct axes_space space = lay_out(plan, is_complex, 0);
    for (int a = 0; a < 3 && !vendor->is_made; a++) {
        int64_t bytes = 0;
        const int status = plan->padded[a] > 1
                               ? context->driver->fft_create(context->device, &space.batch[a],
                                                             &vendor->fft[a], &bytes)
                               : PSA_OK;
        if (status != PSA_OK) {
            free_ffts(plan, vendor);
            return status;
        }
        vendor->work_bytes = max64(vendor->work_bytes, bytes);
    }
    vendor->is_made = true;
    return PSA_OK;
}

static int prepare_vendor(psa_plan *plan)
{
    PSA_TRY(build_kernels(plan));
    PSA_TRY(make_ffts(plan, false));
    set_sizes(plan);
    psa_address base = 0;
    return psai_workspace(plan, WORKSPACE_TRANSFORM, plan->solve_bytes, &base);
}

static int prepare_general(psa_plan *plan)
{
    for (int a = 0; a < 3; a++)
        PSA_TRY(psai_roots_of_unity(plan, a, true, &(psa_address){0}));
    return build_kernels(plan);
}

static void free_plan(psa_plan *plan)
{
    struct axes_plan *axes = plan->state;
    free_ffts(plan, &axes->vendor[0]);
    free_ffts(plan, &axes->vendor[1]);
    free(axes);
}

static int run(const psa_plan *plan, int kernel, int64_t count, struct launch launch)
{
    const struct program *program = ((const struct axes_plan *)plan->state)->program;
    launch.blocks[0] = psai_array_blocks(program, count);
    return psai_program_launch(plan->context, program, kernel, launch);
}

static int64_t next_radix(int64_t left)
{
    int64_t radix = GENERAL_RADIX;
    while (radix > 1 && left % radix != 0)
        radix--;
    return radix > 1 ? radix : smallest_factor(left);
}

static int general_fft(const psa_plan *plan, const struct axes_space *space, int a, bool is_inverse)
{
    const struct fft_batch *batch = &space->batch[a];
    psa_address from = space->values[a], to = space->scratch;
    for (int64_t done = 1, radix = 1; done < batch->length; done *= radix) {
        radix = next_radix(batch->length / done);
        PSA_TRY(psai_grid_op(
            plan->context,
            &(struct grid_job){GRID_dft_pass, to, from,
                               dft_pass_args(batch->stride, batch->length,
                                             batch->count / batch->stride, radix, done, is_inverse),
                               plan->roots[true][a]}));
        const psa_address result = to;
        to = from;
        from = result;
    }
    if (from == space->values[a])
        return PSA_OK;
    return psai_copy(plan->context, WITHIN_DEVICE, to, from, elements(batch) * COMPLEX_BYTES);
}

static int transform(const psa_plan *plan, const struct axes_space *space, int a, bool is_inverse)
{
    psa_context *context = plan->context;
    if (!is_vendor(plan))
        return general_fft(plan, space, a, is_inverse);
    void *fft = ((const struct axes_plan *)plan->state)->vendor[space->args.is_complex].fft[a];
    if (fft == NULL) /* a length of 1 */
        return PSA_OK;
    return context->driver->fft_run(context->device, fft, space->values[a], space->scratch,
                                    is_inverse);
}

/* A kernel that writes axis a's array, and reads `from`; then the transform along a. */
static int step(const psa_plan *plan, const struct axes_space *space, int kernel, psa_address from,
                int a, bool is_inverse)
{
    PSA_TRY(run(plan, kernel, elements(&space->batch[a]),
                (struct launch){WITH_ARRAYS(space->values[a], from), WITH_ARGS(space->args)}));
    return transform(plan, space, a, is_inverse);
}

static int solve(psa_plan *plan, const struct job *job)
{
    psa_context *context = plan->context;
    if (is_vendor(plan))
        PSA_TRY(make_ffts(plan, job->source.is_complex));
    psa_address base = 0;
    PSA_TRY(psai_workspace(plan, WORKSPACE_TRANSFORM,
                           lay_out(plan, job->source.is_complex, 0).bytes, &base));
    struct axes_space space = lay_out(plan, job->source.is_complex, base);
    space.args.wants_sum = job->sink.sum != 0;
    space.args.differentiate = job->multiplier.differentiate;
    space.args.green = job->multiplier.green->layout;
    memcpy(space.args.slope, job->multiplier.slope, sizeof job->multiplier.slope);

    PSA_TRY(step(plan, &space, LOAD_LINES, job->source.grid, 0, false));
    PSA_TRY(step(plan, &space, X_TO_Y, space.values[0], 1, false));
    PSA_TRY(step(plan, &space, Y_TO_Z, space.values[1], 2, false));
    PSA_TRY(step(plan, &space, MULTIPLY, job->multiplier.green->values.address, 2, true));
    PSA_TRY(step(plan, &space, Z_TO_Y, space.values[2], 1, true));
    PSA_TRY(step(plan, &space, Y_TO_X, space.values[1], 0, true));
    const int64_t count = space.args.lines * plan->n[0];
    PSA_TRY(run(plan, STORE_LINES, count,
                (struct launch){WITH_ARRAYS(job->sink.grid, space.values[0], job->source.grid,
                                            context->block_sums),
                                WITH_ARGS(space.args)}));
    if (job->sink.sum == 0)
        return PSA_OK;
    return psai_sum(plan->context, context->block_sums,
                    psai_array_blocks(((const struct axes_plan *)plan->state)->program, count),
                    job->sink.sum);
}

const struct route psai_vendor_route = {
    .choose = choose, .prepare = prepare_vendor, .free = free_plan, .run = solve};
const struct route psai_general_route = {
    .choose = choose, .prepare = prepare_general, .free = free_plan, .run = solve};
