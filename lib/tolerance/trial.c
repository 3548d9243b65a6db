#include "tolerance/trial.h"

#include <stdlib.h>
#include <string.h>

#include "charges/projections.h"
#include "exchange/exchange.h"
#include "locality/locality.h"
#include "ops/dense.h"
#include "orbitals/communicator.h"

enum {
    PAIRS_FOR_EACH = 200, /* of the exchange, for each that is tried */
    MOST_GROUPS = 8,      /* sums that a right block is cut into: more have less to add */
    LEAST_SAMPLES = 4,    /* if there are as many blocks; fewer have two left sums each */
    UPLOADED_BYTES = 64 << 20
};

static double ones[MOST_GROUPS] = {1, 1, 1, 1, 1, 1, 1, 1};

/* The blocks of a sample. A rank that lacks one side takes the other's orbitals for it. */
struct sources {
    const struct band_block *of[2];
    bool has_occupations;
};

static bool is_usable(const struct exchange *exchange, const struct band_block *block,
                      bool must_act)
{
    bool acts = !must_act && block->count > 0;
    for (int64_t i = 0; i < block->count && !acts; i++)
        acts = block->occupations[i] != 0;
    return acts && block->rank == rank_in(exchange->communicator);
}

static int64_t count_usable(const struct exchange *exchange, int side, bool must_act)
{
    int64_t count = 0;
    EACH_BLOCK (block, side_of(exchange, side))
        count += is_usable(exchange, block, must_act);
    return count;
}

/* The one of sample s of `samples`, which are spread evenly; NULL if there is none. */
static const struct band_block *pick(const struct exchange *exchange, int side, bool must_act,
                                     int64_t s, int64_t samples)
{
    int64_t skipped = (2 * s + 1) * count_usable(exchange, side, must_act) / (2 * samples);
    EACH_BLOCK (block, side_of(exchange, side))
        if (is_usable(exchange, block, must_act) && skipped-- == 0)
            return block;
    return NULL;
}

/* A partner at the same k overlaps most, and so gives the best bound on the norm. */
static struct sources sources_of(const struct exchange *exchange, int side, int64_t s,
                                 int64_t samples)
{
    const struct band_block *left = pick(exchange, side, false, s, samples),
                            *right = pick(exchange, 1 - side, true, s, samples);
    EACH_BLOCK (block, side_of(exchange, 1 - side))
        if (left != NULL && is_usable(exchange, block, true) && block->spin == left->spin &&
            block->k[0] == left->k[0] && block->k[1] == left->k[1] && block->k[2] == left->k[2])
            right = block == left || right != left ? block : right;
    return (struct sources){{left != NULL ? left : right, right != NULL ? right : left},
                            right != NULL};
}

/* The term at G = 0 makes the pairs of near k-points far larger than the rest, while the errors are
 * much alike. So every sample has the farthest k - q that there is. */
static void choose_shift(struct trial *t)
{
    double farthest = -1;
    const double *k = t->given->set[PSA_LEFT].blocks->k;
    EACH_BLOCK (block, side_of(t->given, PSA_RIGHT)) {
        double shift[3] = {k[0] - block->k[0], k[1] - block->k[1], k[2] - block->k[2]};
        const bool meets = psai_snap_to_mesh(t->green, shift) || !t->given->skips_off_mesh;
        const struct green_recipe *recipe = &t->green->recipe;
        double distance = recipe->extrapolates && green_extrapolation(recipe, shift) == 0
                              ? -0.5
                              : 0; /* no wave may count there */
        for (int a = 0; distance >= 0 && a < 3; a++)
            distance += fabs(remainder(shift[a], 1)) / (1 + 1e-3 * fabs(shift[a]));
        if (meets && distance > farthest) {
            farthest = distance;
            memcpy(t->shift, shift, sizeof shift);
        }
    }
}

static void meet_own_sample(const void *data, int64_t left, int64_t right, double factors[2])
{
    (void)data;
    factors[PSA_LEFT] = factors[PSA_RIGHT] = left == right;
}

/* Sets the blocks of the probes, with no arrays yet. If no side has gradients, the error is that of
 * the left ones. */
static void describe_probes(struct trial *t, struct sources sources[MOST_SAMPLES])
{
    const struct exchange *given = t->given;
    bool is_wanted[2] = {false, false};
    for (int side = 0; side <= given->has_two_sets; side++)
        EACH_BLOCK (block, &given->set[side])
            is_wanted[side] |= block->gradients != 0;
    is_wanted[PSA_LEFT] |= !is_wanted[PSA_RIGHT];
    const int64_t pairs = psai_pair_count(given) / PAIRS_FOR_EACH / ranks_in(given->communicator),
                  most = min64(MOST_SAMPLES / (is_wanted[0] + is_wanted[1]),
                               max64(LEAST_SAMPLES, pairs / MOST_GROUPS));
    int64_t count = 0;
    for (int side = 0; side < 2; side++) {
        const int64_t blocks = count_usable(given, side, false),
                      samples =
                          is_wanted[side]
                              ? min64(most, max64(blocks, count_usable(given, 1 - side, true)))
                              : 0,
                      sums = samples >= LEAST_SAMPLES ? 1 : 2;
        for (int64_t s = 0; s < samples; s++, count++) {
            sources[count] = sources_of(given, side, s, samples);
            t->weights[count] = (double)max64(1, blocks) / (double)(samples * sums);
            for (int k = 0; k < 2; k++) {
                const struct band_block *source = sources[count].of[k];
                const int64_t wanted =
                    k == PSA_LEFT ? sums : max64(2, min64(MOST_GROUPS, pairs / (samples * sums)));
                t->blocks[k][count] = (struct band_block){
                    .first = t->probes.set[k].count,
                    .count = k == PSA_LEFT ? wanted : min64(wanted, source->count),
                    .k = {source->k[0], source->k[1], source->k[2]},
                    .occupations = ones,
                    .has_waves = source->has_waves,
                    .waves = source->waves,
                    .miller = source->miller};
                t->probes.set[k].count += t->blocks[k][count].count;
                t->probes.set[k].block_count++;
            }
        }
    }
}

static struct rows rows_of(const struct trial *t, const struct band_block *block, bool of_gradients)
{
    return psai_block_rows(t->green->plan, &t->probes, block, of_gradients);
}

/* Each left sum has every orbital. The right ones share the orbitals, each by the root of its
 * occupation. */
static void draw_signs(const struct band_block *source, const struct band_block *probe, int side,
                       bool has_occupations, struct range some, double *signs)
{
    for (int64_t p = 0; p < probe->count; p++) {
        for (int64_t i = some.first; i < some.end; i++) {
            const double size = side == PSA_LEFT        ? 1
                                : i % probe->count != p ? 0
                                : has_occupations       ? sqrt(fabs(source->occupations[i]))
                                                        : 1;
            *signs++ = psai_draw((uint64_t)(side == PSA_LEFT ? 1 + probe->first + p : 0),
                                 (uint64_t)(source->first + i)) < 0.5
                           ? -size
                           : size;
        }
    }
}

/* A projection has the phase of its k at the atom, and the probes are to meet at another. */
static void sum_projections(const struct trial *t, const struct sources *sources, int side,
                            const struct band_block *probe, double *signs)
{
    const struct atoms *atoms = t->given->atoms;
    const struct band_block *source = sources->of[side];
    const struct orbital_set *left = &t->given->set[PSA_LEFT];
    const int64_t each = projections_each(t->given);
    double(*from)[2] =
        projections_of(t->given,
                       source < left->blocks || source >= left->blocks + left->block_count,
                       source->first)
            .values,
    (*to)[2] = projections_of(&t->probes, side, probe->first).values, apart[3];
    draw_signs(source, probe, side, sources->has_occupations, (struct range){0, source->count},
               signs);
    for (int a = 0; a < 3; a++)
        apart[a] = (side == PSA_LEFT ? t->shift[a] : 0) - source->k[a];
    for (int64_t at = 0, atom = 0; at < each;
         at += species_of(atoms, atom)->projectors, atom = (atom + 1) % atoms->count) {
        const double angle = 2 * PSA_PI * dot3(apart, atoms->atom[atom].position), re = cos(angle),
                     im = sin(angle);
        for (int64_t k = 0; k < probe->count * source->count; k++) {
            for (int64_t i = at; i < at + species_of(atoms, atom)->projectors; i++) {
                const double *term = from[k % source->count * each + i];
                to[k / source->count * each + i][0] += signs[k] * (re * term[0] - im * term[1]);
                to[k / source->count * each + i][1] += signs[k] * (re * term[1] + im * term[0]);
            }
        }
    }
}

/* Over a left block's projections, in the units of its orbitals. */
static double dot_projections(const struct trial *t, const struct band_block *block, double (*a)[2],
                              double (*b)[2])
{
    const int64_t each = projections_each(t->given);
    double sum = 0;
    for (int64_t k = block->first * each; k < (block->first + block->count) * each; k++)
        sum += a[k][0] * b[k][0] + a[k][1] * b[k][1];
    return block->has_waves ? sum : sum / t->green->volume_element;
}

/* Lobes that cancel in the probes do not in the density. Every other point shows where they are. */
static int add_density(const struct trial *t, struct rows rows)
{
    struct grid_job job = {GRID_block_squares, t->density, rows.start,
                           .args =
                               blocks_of(t->green->plan->n, MOST_SLICES, 1 + t->given->is_complex)};
    job.args.shares = rows.count;
    job.args.from_strides[0] = rows.stride;
    job.args.radix = 2;
    job.args.adds = true;
    return psai_grid_op(t->green->plan->context, &job);
}

/* Makes the probes of a sample's `sides`, which have one source and lie together, in one pass. */
static int sum_orbitals(const struct trial *t, const struct sources *sources, int64_t sample,
                        struct range sides, double *signs)
{
    psa_plan *plan = t->green->plan;
    const struct band_block *source = sources->of[sides.first];
    const struct rows all = psai_block_rows(plan, t->given, source, false),
                      to = rows_of(t, &t->blocks[sides.first][sample], false);
    const int64_t components = components_of(t->given), size = all.size * components,
                  room = min64(UPLOADED_BYTES, min64(device_limit_of(plan, t->given),
                                                     psai_spare_room(plan, WORKSPACE_SOLVER)) /
                                                   2),
                  chunk = all.is_on_host
                              ? max64(1, min64(source->count, room / (size * REAL_BYTES + 1)))
                              : source->count;
    int64_t sums = 0;
    for (int side = (int)sides.first; side < sides.end; side++) {
        sums += t->blocks[side][sample].count;
        if (t->given->atoms != NULL)
            sum_projections(t, sources, side, &t->blocks[side][sample], signs);
    }
    psa_address area = 0;
    PSA_TRY(psai_workspace(plan, WORKSPACE_SOLVER,
                           (sums + all.is_on_host * size) * chunk * REAL_BYTES, &area));
    for (int64_t first = 0; first < source->count; first += chunk) {
        struct rows rows = some_rows(all, first * components, chunk * components);
        const int64_t count = rows.count / components;
        double *next = signs;
        for (int side = (int)sides.first; side < sides.end; side++) {
            draw_signs(source, &t->blocks[side][sample], side, sources->has_occupations,
                       (struct range){first, first + count}, next);
            next += t->blocks[side][sample].count * count;
        }
        PSA_TRY(psai_upload(plan->context, area, signs, sums * count * REAL_BYTES));
        if (all.is_on_host) {
            PSA_TRY(psai_pack_rows(plan->context, rows, area + sums * chunk * REAL_BYTES, false));
            rows = packed_rows(area + sums * chunk * REAL_BYTES, rows.count, rows.size);
        }
        if (t->density != 0 && !source->has_waves &&
            (sides.first == PSA_LEFT || source != sources->of[PSA_LEFT]))
            PSA_TRY(add_density(t, rows));
        for (int64_t c = 0; c < components; c++)
            PSA_TRY(psai_multiply(
                plan->context,
                (struct product){.c = {some_rows(to, c, 0).start, sums, to.size, size, false},
                                 .a = {area, sums, count, count, false},
                                 .b = {some_rows(rows, c, 0).start, count, rows.size,
                                       rows.stride * components, false},
                                 .alpha = 1,
                                 .beta = first > 0}));
    }
    return PSA_OK;
}

static int sum_sample(const struct trial *t, const struct sources *sources, int64_t sample)
{
    const bool are_together =
        t->probes.set[PSA_LEFT].block_count == 1 && sources->of[PSA_LEFT] == sources->of[PSA_RIGHT];
    const int64_t most = max64(sources->of[PSA_LEFT]->count, sources->of[PSA_RIGHT]->count);
    double *signs = calloc((size_t)(most * 2 * MOST_GROUPS), sizeof *signs);
    int status = signs != NULL ? PSA_OK : PSA_OUT_OF_HOST_MEMORY("the probes");
    for (int side = 0; side < 2 && status == PSA_OK; side += 1 + are_together)
        status =
            sum_orbitals(t, sources, sample, (struct range){side, side + 1 + are_together}, signs);
    free(signs);
    return status;
}

/* The left sums come first, and their two sets of gradients have the same layout. */
static int make_probes(struct trial *t, const struct sources *sources)
{
    const int64_t samples = t->probes.set[PSA_LEFT].block_count;
    int64_t doubles[2] = {0, 0};
    for (int side = 0; side < 2; side++)
        EACH_BLOCK (block, &t->probes.set[side])
            doubles[side] += bytes_of(rows_of(t, block, false)) / REAL_BYTES;
    t->doubles = doubles[PSA_LEFT];
    for (int k = 0; k < 3; k++)
        PSA_TRY(psai_new_projections(&t->probes, t->probes.set[k % 2].count,
                                     k < 2 ? &t->probes.projections[k] : &t->exact_projections));
    const psa_plan *plan = t->green->plan;
    const struct grid_args slices = blocks_of(plan->n, MOST_SLICES, 1);
    const int64_t of_density = plan_is_periodic(plan) ? 0 : product3(slices.outputs);
    PSA_TRY(psai_ensure_room(plan->context, &t->memory,
                             (3 * t->doubles + doubles[PSA_RIGHT] + of_density + 1) * REAL_BYTES,
                             "psa:stream"));
    t->gradients = t->memory.address + (t->doubles + doubles[PSA_RIGHT]) * REAL_BYTES;
    t->exact = t->gradients + t->doubles * REAL_BYTES;
    t->density = of_density > 0 ? t->exact + t->doubles * REAL_BYTES : 0;
    if (t->density != 0)
        PSA_TRY(psai_fill(plan->context, t->density, 0, of_density * REAL_BYTES));
    psa_address next = t->memory.address;
    for (int side = 0; side < 2; side++) {
        EACH_BLOCK (block, &t->probes.set[side]) {
            block->orbitals = next;
            block->gradients = side == PSA_LEFT ? t->gradients + (next - t->memory.address) : 0;
            next += bytes_of(rows_of(t, block, false));
        }
    }
    for (int64_t sample = 0; sample < samples; sample++)
        PSA_TRY(sum_sample(t, &sources[sample], sample));
    return PSA_OK;
}

/* Once the orbitals are grids, their k-points only say where they meet. */
static int solve_at_shift(const struct trial *t, const psa_green *green,
                          const struct exchange *probes)
{
    struct band_block left[MOST_SAMPLES], right[MOST_SAMPLES];
    struct exchange moved = *probes;
    for (int64_t s = 0; s < probes->set[PSA_LEFT].block_count; s++) {
        left[s] = probes->set[PSA_LEFT].blocks[s];
        right[s] = probes->set[PSA_RIGHT].blocks[s];
        memcpy(left[s].k, t->shift, sizeof t->shift);
        memset(right[s].k, 0, sizeof t->shift);
    }
    moved.set[PSA_LEFT].blocks = left;
    moved.set[PSA_RIGHT].blocks = right;
    return psai_exchange(green, &moved, NULL);
}

/* Occupations of both signs cancel in the gradients, and not in the probes. */
static double net_share(const struct sources *sources)
{
    const struct band_block *right = sources->of[PSA_RIGHT];
    double sum = 0, size = 0;
    for (int64_t i = 0; sources->has_occupations && i < right->count; i++) {
        sum += right->occupations[i];
        size += fabs(right->occupations[i]);
    }
    return size > 0 ? sum / size : 1;
}

static int apply_exactly(struct trial *t)
{
    psa_context *context = t->green->plan->context;
    struct sources sources[MOST_SAMPLES];
    t->probes = (struct exchange){{{t->blocks[PSA_LEFT], 0, 0}, {t->blocks[PSA_RIGHT], 0, 0}},
                                  .has_two_sets = true,
                                  .is_complex = t->given->is_complex,
                                  .has_spinors = t->given->has_spinors,
                                  .scale = 1,
                                  .weigh = meet_own_sample,
                                  .list_count = -1,
                                  .device_limit = t->given->device_limit,
                                  .atoms = t->given->atoms};
    t->reach = t->given->atoms != NULL ? psai_reach_of(t->green, t->given) : 0;
    describe_probes(t, sources);
    choose_shift(t);
    PSA_TRY(make_probes(t, sources));
    if (t->doubles == 0)
        return PSA_OK;
    PSA_TRY(psai_fill(context, t->gradients, 0, t->doubles * REAL_BYTES));
    PSA_TRY(solve_at_shift(t, t->green, &t->probes));
    const struct projections *own = &t->probes.projections[PSA_LEFT];
    memcpy(t->exact_projections.gradients, own->gradients,
           (size_t)(own->gradients - own->values) * sizeof *own->values);
    EACH_BLOCK (block, &t->probes.set[PSA_LEFT]) {
        const int64_t s = block - t->blocks[PSA_LEFT],
                      doubles = bytes_of(rows_of(t, block, false)) / REAL_BYTES;
        double overlap = 0, square = 0;
        PSA_TRY(psai_dot(context, doubles, block->orbitals, block->gradients, &overlap));
        PSA_TRY(psai_square_norm(context, block->orbitals, doubles, &square));
        overlap += dot_projections(t, block, own->values, own->gradients);
        square += dot_projections(t, block, own->values, own->values);
        t->norm +=
            square > 0 ? t->weights[s] * pow(overlap * net_share(&sources[s]), 2) / square : 0;
    }
    return psai_copy(context, WITHIN_DEVICE, t->exact, t->gradients, t->doubles * REAL_BYTES);
}

int psai_trial_open(struct trial *t)
{
    PSA_TRY(psai_agree_to_go_on(t->given->communicator, apply_exactly(t)));
    PSA_TRY(psai_sum_over_ranks(t->given->communicator, &t->norm, 1));
    return is_within(t->norm, 1e-250, 1e250)
               ? PSA_OK
               : GIVE_UP("the gradients are 0, not finite or out of range");
}

static int find_misses(struct trial *t, struct reduction *r, double *sum)
{
    psa_context *context = t->green->plan->context;
    if (t->doubles == 0)
        return PSA_OK;
    PSA_TRY(psai_combine(context, t->doubles, -1, t->exact, 0, 0, t->gradients));
    const struct projections *own = &t->probes.projections[PSA_LEFT];
    for (int64_t k = 0; k < 2 * (own->gradients - own->values); k++)
        own->gradients[k / 2][k % 2] = -t->exact_projections.gradients[k / 2][k % 2];
    PSA_TRY(psai_reduce_charges(r, t->reach, &t->probes));
    PSA_TRY(
        psai_reduce_green(r, t->green, t->shift[0] != 0 || t->shift[1] != 0 || t->shift[2] != 0));
    if (psai_is_smaller(r)) {
        struct resampling small;
        int status = psai_reduce_orbitals(r, &t->probes, &small);
        status = status != PSA_OK ? status : solve_at_shift(t, &r->green, &small.copy);
        status = status != PSA_OK ? status : psai_resample_gradients(&small);
        psai_resampling_close(&small);
        PSA_TRY(status);
    } else {
        PSA_TRY(solve_at_shift(t, &r->green, &t->probes));
    }
    EACH_BLOCK (block, &t->probes.set[PSA_LEFT]) {
        double square = 0;
        PSA_TRY(psai_square_norm(context, block->gradients,
                                 bytes_of(rows_of(t, block, true)) / REAL_BYTES, &square));
        *sum += t->weights[block - t->blocks[PSA_LEFT]] *
                (square + dot_projections(t, block, own->gradients, own->gradients));
    }
    return PSA_OK;
}

int psai_try_reduction(struct trial *t, struct reduction *reduction, double *error)
{
    double misses = 0;
    PSA_TRY(psai_agree_to_go_on(t->given->communicator, find_misses(t, reduction, &misses)));
    PSA_TRY(psai_sum_over_ranks(t->given->communicator, &misses, 1));
    *error = isfinite(misses) ? sqrt(misses / t->norm) : INFINITY;
    return PSA_OK;
}

void psai_trial_close(struct trial *t)
{
    psai_free(t->green->plan->context, &t->memory.address);
    free(t->probes.projections[PSA_LEFT].values);
    free(t->probes.projections[PSA_RIGHT].values);
    free(t->exact_projections.values);
}
