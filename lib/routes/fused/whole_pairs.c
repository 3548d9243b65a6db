/* Sweeps on the fused route. This file fits a pair into a block, and sorts a sweep's visits into
 * runs for kernels/whole_pairs.cl. */
#include <stdlib.h>
#include <string.h>

#include "base/codelets.h"
#include "routes/fused/fused.h"

extern const char psai_source_sweep[], psai_source_whole_pairs[];

#define LEAST_ROOM (INT64_C(2) << 30) /* that a sweep may take, where tiles do not grow */

enum { NARROW_KERNEL, SWEEP_KERNEL, ADD_KERNEL };

enum {
    /* Beyond these a block has too few registers. The lines include a spinor's components. */
    MOST_POINTS = 18 * 18 * 18,
    LONGEST_LINE = 18,
    MOST_SINGLE_POINTS = 24 * 24 * 24,
    LONGEST_SINGLE_LINE = 24,

    MOST_REGISTERS = 255,
    SPARE_REGISTERS = 20, /* of a thread, beside its lines */
    SPARE_VALUES = 10,    /* likewise */

    /* Of a run, and those times the points, beside which its start and end are short. */
    LEAST_VISITS = 2,
    LEAST_RUN_POINTS = 2048
};

/* The first from `least` on whose `factor` times lies on the same bank as `wanted`, or else the
 * first that is odd. */
static int stride_for(int64_t least, int64_t factor, int64_t wanted, int banks, bool is_odd)
{
    for (int64_t stride = least; stride < least + banks; stride++)
        if ((stride * factor - wanted) % banks == 0 && (!is_odd || stride % 2 != 0))
            return (int)stride;
    return (int)(least | 1);
}

static int64_t longest_of(const int64_t n[3])
{
    return max64(n[0], max64(n[1], n[2]));
}

/* What a thread has left beside one line and its sums. A multiprocessor shares out its registers in
 * quarters, and by eights. */
static int64_t free_registers(const int64_t n[3], const struct fused_shape *shape,
                              const struct whole_pairs *w, int64_t blocks)
{
    const int64_t subgroup = shape->family.subgroup,
                  threads = round_up(blocks * round_up(w->block.threads, subgroup), 4 * subgroup);
    return min64(MOST_REGISTERS, shape->family.registers / threads / 8 * 8) - SPARE_REGISTERS -
           (SPARE_VALUES + longest_of(n) + n[2] * w->components) * shape->value_bytes / 4;
}

/* Returns whether it is within the device's limits. */
static bool fit_block(const int64_t n[3], const struct fused_shape *shape, int teams, bool is_apart,
                      struct whole_pairs *w)
{
    const struct family *family = &shape->family;
    const int threads = teams * w->team;
    w->teams = teams;
    w->sheets = is_apart ? (int)n[2] * w->plane : 0;
    w->box = stride_for(max64(n[2] * w->plane, w->sheets + n[1] * w->sheet), 1, w->team,
                        bank_values(shape), false);
    w->block =
        (struct block_shape){threads,
                             (int)round_up(max64((int64_t)teams * w->box * shape->value_bytes,
                                                 closing_sum_bytes(threads)),
                                           shape->value_bytes),
                             1};
    while (w->block.min_blocks < min64(family->resident_blocks,
                                       blocks_in_local_memory(family, w->block.local_bytes)) &&
           free_registers(n, shape, w, w->block.min_blocks + 1) >= 0)
        w->block.min_blocks++;
    return threads <= max64(family->max_threads, family->plane_threads) &&
           w->block.local_bytes <= max64(family->max_local_bytes, family->plane_local_bytes);
}

/* A thread keeps its sums for a run, its line of the Green's function for a visit, and its own
 * orbital's line, as far as there is room. Sums in single precision cost less to spill than to add
 * in memory. */
static void choose_held(const int64_t n[3], const struct fused_shape *shape, struct whole_pairs *w)
{
    const int64_t words = shape->value_bytes / 4,
                  left = free_registers(n, shape, w, w->block.min_blocks);
    w->holds_sums = left >= 0 || shape->value_bytes < COMPLEX_BYTES;
    w->holds_green = left >= n[0] * words / 2;
    w->holds_own = left >= n[0] * words / 2 + n[2] * w->components * words;
}

bool psai_whole_pair_block(const int64_t n[3], const struct fused_shape *shape, int components,
                           struct whole_pairs *w)
{
    const bool is_single = shape->value_bytes < COMPLEX_BYTES;
    const int64_t longest = longest_of(n);
    if (product3(n) > (is_single ? MOST_SINGLE_POINTS : MOST_POINTS) ||
        max64(longest, components * n[2]) > (is_single ? LONGEST_SINGLE_LINE : LONGEST_LINE))
        return false;
    const int banks = bank_values(shape);
    w->components = components;
    w->team = (int)(product3(n) / min64(n[0], min64(n[1], n[2])));
    w->plane = stride_for(n[0] * n[1], 1, n[0], banks, false);
    w->sheet = stride_for(n[0] * n[2], n[1], n[0], banks, true);
    int teams = SWEEP_STRIP; /* more of them share an echo */
    while (teams > 1 &&
           !(fit_block(n, shape, teams, true, w) && free_registers(n, shape, w, 1) >= 0))
        teams /= 2;
    const bool fits = fit_block(n, shape, teams, true, w) || fit_block(n, shape, teams, false, w);
    choose_held(n, shape, w);
    return fits;
}

void psai_whole_pair_source(const int64_t n[3], const struct fused_shape *shape,
                            const struct whole_pairs *w, const int64_t strides[3],
                            const char *defines, struct text *source)
{
    static const char *const names[3][2] = {
        {"x_forward", "x_inverse"}, {"y_forward", "y_inverse"}, {"z_forward", "z_inverse"}};
    psai_text_print(
        source,
        "%s#define LOCAL_SIZE %d\n#define TEAM %d\n#define TEAMS %d\n#define COMPONENTS %d\n",
        shape->value_bytes < COMPLEX_BYTES ? "#define SINGLE 1\n" : "",
        w->block.local_bytes / shape->value_bytes, w->team, w->teams, w->components);
    psai_text_print(source,
                    "#define PLANE %d\n#define SHEET %d\n#define SHEETS %d\n#define BOX %d\n",
                    w->plane, w->sheet, w->sheets, w->box);
    psai_text_print(source, "#define HOLDS_SUMS %d\n#define HOLDS_GREEN %d\n#define HOLDS_OWN %d\n",
                    w->holds_sums, w->holds_green, w->holds_own);
    psai_ops_source_begin(source, defines, &w->block);
    for (int a = 0; a < 3; a++) {
        psai_text_print(source, "#define N%c %d\n#define GREEN_%c %d\n", 'X' + a, (int)n[a],
                        'X' + a, (int)strides[a]);
        for (int sense = 0; sense < 2; sense++)
            psai_write_dft(source, names[a][sense], (int)n[a], (int)n[a], sense);
    }
    psai_text_add(source, psai_source_sweep);
    psai_text_add(source, psai_source_whole_pairs);
}

struct sweep_space {
    psa_address strips, visits, runs; /* as they are sent */
    psa_address magnitudes, narrowed, energies, partials, scales, echoes;
    int64_t most_runs, bytes;
};

/* At a whole number of its entries from the base, as the offsets of OpenCL's buffers need. */
static psa_address place(psa_address base, int64_t *bytes, int64_t count, size_t size)
{
    const int64_t start = round_up(*bytes, 32 * (int64_t)size);
    *bytes = start + count * (int64_t)size;
    return base + start;
}

/* A run takes half of an even share of the visits that are left. So the runs are few, and the
 * blocks still end together. */
static int run_length(const struct whole_pairs *w, int visits_left)
{
    return (int)max64(w->least_run, visits_left / (2 * w->running));
}

/* Each strip may end with a short run. */
static struct sweep_space lay_out(const psa_plan *plan, int64_t strips, int64_t visits,
                                  psa_address base)
{
    const struct whole_pairs *w = &((const struct fused_plan *)plan->state)->whole_pairs;
    struct sweep_space s = {.most_runs = strips};
    for (int left = (int)visits; left > 0; left -= run_length(w, left))
        s.most_runs++;
    s.strips = place(base, &s.bytes, strips, sizeof(struct sweep_strip));
    s.visits = place(base, &s.bytes, visits, sizeof(struct sweep_visit));
    s.runs = place(base, &s.bytes, s.most_runs, sizeof(struct sweep_run));
    s.magnitudes = place(base, &s.bytes, 2 * strips * SWEEP_STRIP, sizeof(double));
    s.narrowed =
        place(base, &s.bytes, plan->is_single * strips * SWEEP_STRIP * w->components * plan->points,
              COMPLEX_BYTES / 2);
    s.energies = place(base, &s.bytes, s.most_runs * SWEEP_STRIP + 1, sizeof(double));
    s.partials = place(base, &s.bytes, s.most_runs * SWEEP_STRIP * w->components * plan->points,
                       COMPLEX_BYTES);
    /* One more, so that a sweep with none still has addresses inside the work space. */
    const int64_t echoes = plan->running.has_echoes * visits * SWEEP_STRIP / w->teams + 1;
    s.scales = place(base, &s.bytes, echoes, sizeof(double));
    s.echoes = place(base, &s.bytes, echoes * SWEEP_STRIP * w->components * plan->points,
                     (size_t)((const struct fused_plan *)plan->state)->shape.value_bytes);
    return s;
}

/* The echoes take most of the room, so there are fewer visits where that is short. */
static bool reserve(psa_plan *plan, struct tile_shape *shape)
{
    const struct family *family = &((const struct fused_plan *)plan->state)->shape.family;
    const int64_t room = min64(max64(LEAST_ROOM, family->grown_tile_bytes),
                               psai_spare_room(plan, WORKSPACE_TRANSFORM));
    for (shape->visits = (int)min64(MAX_SWEEP_VISITS, (int64_t)shape->strips * shape->strips / 2);
         shape->visits >= shape->strips / 2; shape->visits = shape->visits * 3 / 4) {
        const int64_t bytes = lay_out(plan, shape->strips, shape->visits, 0).bytes;
        if (bytes <= room &&
            psai_workspace(plan, WORKSPACE_TRANSFORM, bytes, &(psa_address){0}) == PSA_OK)
            return true;
    }
    return false;
}

int psai_fused_begin_sweeps(psa_plan *plan)
{
    struct fused_plan *fused = plan->state;
    struct tile_shape *shape = &plan->running;
    struct whole_pairs w = fused->whole_pairs;
    const int components = shape->has_spinors ? 2 : 1, built_for = w.components;
    shape->is_swept &= plan_is_periodic(plan) &&
                       psai_option_int(&plan->settings, OPTION_batch) == 0 &&
                       psai_whole_pair_block(plan->n, &fused->shape, components, &w);
    if (!shape->is_swept)
        return PSA_OK;
    if (components != built_for)
        psai_program_free(plan->context, &w.program);
    w.least_run = (int)max64(LEAST_VISITS, LEAST_RUN_POINTS / plan->points);
    w.running = (int)max64(1, (int64_t)plan->context->facts.multiprocessors * w.block.min_blocks *
                                  w.teams / SWEEP_STRIP);
    fused->whole_pairs = w;
    shape->is_swept = reserve(plan, shape);
    return shape->is_swept ? psai_fill(plan->context, plan->context->scalars, 0, REAL_BYTES)
                           : PSA_OK;
}

/* Writes the strips, the visits in the order of their targets, and the runs. Returns their number.
 * The echoes are in the order of their sources. */
static int sort_visits(const struct whole_pairs *w, const struct sweep *sweep,
                       const struct sweep_space *space, char *sent)
{
    struct sweep_strip *strips =
        memcpy(sent, sweep->strips, (size_t)sweep->strip_count * sizeof *strips);
    struct sweep_visit *visits = (void *)(sent + (space->visits - space->strips));
    struct sweep_run *runs = (void *)(sent + (space->runs - space->strips));
    int starts[MAX_SWEEP_STRIPS + 1] = {0}, count = 0, echoes = 0;
    for (int v = 0; v < sweep->visit_count; v++) {
        starts[sweep->visits[v].target + 1]++;
        strips[sweep->visits[v].source].end_echo += sweep->visits[v].echo >= 0;
    }
    for (int s = 0; s < sweep->strip_count; s++) {
        starts[s + 1] += starts[s];
        strips[s].first_run = count;
        for (int first = starts[s]; first < starts[s + 1]; first = runs[count++].end_visit)
            runs[count] = (struct sweep_run){
                s, first,
                (int)min64(starts[s + 1], first + run_length(w, sweep->visit_count - first))};
        strips[s].end_run = count;
        strips[s].first_echo = echoes;
        echoes += strips[s].end_echo;
        strips[s].end_echo = strips[s].first_echo;
    }
    for (int v = 0; v < sweep->visit_count; v++) {
        struct sweep_visit visit = sweep->visits[v];
        visit.echo = visit.echo >= 0 ? strips[visit.source].end_echo++ : -1;
        visits[starts[visit.target]++] = visit;
    }
    return count;
}

static int build(psa_plan *plan, const struct stored_green *green)
{
    static const char *const names[] = {"narrow_strips", "sweep", "add_partials", NULL};
    struct fused_plan *fused = plan->state;
    struct whole_pairs *w = &fused->whole_pairs;
    struct text source = {0};
    if (w->program.module != NULL)
        return PSA_OK;
    psai_whole_pair_source(plan->n, &fused->shape, w, green->layout.stride,
                           plan->context->facts.defines, &source);
    return psai_program_build(plan->context, &w->program, &source, &w->block, names);
}

static int launch(psa_plan *plan, const struct job *job, const struct sweep_space *s, int runs)
{
    psa_context *context = plan->context;
    const struct whole_pairs *w = &((const struct fused_plan *)plan->state)->whole_pairs;
    const struct sweep *sweep = job->source.sweep;
    const psa_address base = sweep->strips->orbitals, own_energy = context->scalars + REAL_BYTES;
    const int64_t blocks = (int64_t)runs * SWEEP_STRIP / w->teams;
    struct sweep_args args = {base, sweep->factor, multiplier_magnitude(job),
                              .strip_count = sweep->strip_count};
    psa_address gradients[2] = {0, 0}; /* any of each side */
    for (const struct sweep_strip *strip = sweep->strips;
         strip < sweep->strips + sweep->strip_count; strip++)
        gradients[strip->side] = strip->gradients != 0 ? strip->gradients : gradients[strip->side];
    if (plan->is_single)
        PSA_TRY(psai_program_launch(
            context, &w->program, NARROW_KERNEL,
            (struct launch){.blocks = {(int64_t)sweep->strip_count * SWEEP_STRIP},
                            WITH_ARRAYS(base, s->strips, s->magnitudes, s->narrowed),
                            WITH_ARGS(args)}));
    PSA_TRY(psai_program_launch(
        context, &w->program, SWEEP_KERNEL,
        (struct launch){.blocks = {blocks},
                        WITH_ARRAYS(base, s->strips, s->visits, s->runs,
                                    job->multiplier.green->values.address, s->magnitudes,
                                    s->narrowed, s->partials, s->energies, s->scales, s->echoes),
                        WITH_ARGS(args)}));
    for (args.side = 0; args.side < 2; args.side++) {
        args.base = gradients[args.side];
        if (args.base != 0)
            PSA_TRY(psai_program_launch(
                context, &w->program, ADD_KERNEL,
                (struct launch){.blocks = {ceil_div(w->components * plan->points, w->block.threads),
                                           sweep->strip_count},
                                WITH_ARRAYS(args.base, s->strips, s->partials, s->magnitudes,
                                            s->scales, s->echoes),
                                WITH_ARGS(args)}));
    }
    PSA_TRY(psai_sum(context, s->energies, blocks, own_energy));
    return psai_combine(context, 1, 1, own_energy, 1, context->scalars, context->scalars);
}

/* The upload waits for the last sweep, which has run while this one was drawn up. */
int psai_fused_run_sweep(psa_plan *plan, const struct job *job)
{
    const struct sweep *sweep = job->source.sweep;
    const struct sweep_space space = lay_out(plan, sweep->strip_count, sweep->visit_count,
                                             plan->workspace[WORKSPACE_TRANSFORM].address);
    PSA_TRY(build(plan, job->multiplier.green));
    char *sent = malloc((size_t)(space.magnitudes - space.strips));
    if (sent == NULL)
        return PSA_OUT_OF_HOST_MEMORY("a sweep");
    const int runs =
        sort_visits(&((const struct fused_plan *)plan->state)->whole_pairs, sweep, &space, sent);
    const int status =
        psai_upload(plan->context, space.strips, sent,
                    space.runs - space.strips + runs * (int64_t)sizeof(struct sweep_run));
    free(sent);
    return status != PSA_OK
               ? status
               : PSA_SPAN(plan->context, "whole pairs", launch(plan, job, &space, runs));
}
