/* The pair loop. It reads the schedule, asks the store for each meeting's orbitals, and hands them
 * to the tiler. Over ranks, the next step's orbitals and the last step's gradients travel
 * meanwhile. */
#include <stdlib.h>

#include "exchange/exchange.h"
#include "exchange/shifts.h"
#include "exchange/sizes.h"
#include "exchange/tiles.h"
#include "orbitals/resample.h"
#include "orbitals/waves.h"
#include "poisson/solve.h"

struct loop {
    psa_plan *plan;
    const psa_green *green;
    const struct exchange *exchange;
    struct layers layers; /* of which `green` is the first */
    struct schedule schedule;
    struct order order;
    struct store store;
    struct ring ring;
    struct shifts shifts;        /* with no Green's function if the loop's own values serve */
    struct augmentation charges; /* in their place, if there are atoms */
    bool is_shifted;
    struct tiler tiler;
    int64_t pairs; /* of the meetings so far */
};

/* A mesh of N points has under 8 N differences. Charges keep room for them all, since a host may
 * come with one k-point at a time. */
static int64_t count_shifts(const struct loop *loop, const struct demand *demand)
{
    const int64_t lefts = demand->blocks[PSA_LEFT], rights = demand->blocks[PSA_RIGHT];
    return loop->is_shifted ? min64(loop->exchange->atoms != NULL ? INT64_MAX : lefts * rights,
                                    8 * max64(lefts, rights))
                            : 1;
}

/* On a large grid a GPU evaluates a closed form in no time, and one address for it lets recorded
 * launches be replayed. */
static int open_shifts(struct loop *loop, int64_t count)
{
    const bool keeps = loop->plan->points <= SMALL_GRID || !runs_kernels(loop->plan->context) ||
                       !loop->green->has_cell || loop->green->recipe.terms > 0 ||
                       loop->green->source != NULL ||
                       (loop->layers.count > 1 && !plan_is_periodic(loop->plan));
    if (!loop->is_shifted && loop->green->stored.values.address != 0)
        return PSA_OK;
    loop->tiler.green = &loop->shifts.slots;
    loop->tiler.shifts = &loop->shifts;
    return psai_shifts_open(&loop->shifts, loop->layers, !loop->is_shifted, keeps ? count : 1);
}

static inline bool is_weighty(struct loop *loop, const struct band_block *left,
                              const struct band_block *right)
{
    const struct exchange *exchange = loop->exchange;
    double *factors = loop->tiler.factors;
    factors[PSA_LEFT] = factors[PSA_RIGHT] = 1;
    if (exchange->weigh != NULL)
        exchange->weigh(exchange->weigh_data, left - exchange->set[PSA_LEFT].blocks,
                        right - side_of(exchange, PSA_RIGHT)->blocks, factors);
    return factors[PSA_LEFT] != 0 || factors[PSA_RIGHT] != 0;
}

/* Whether two blocks meet, and at what shift. Off the mesh they do only if one of them `acts`. */
static bool meet_at(struct loop *loop, const struct band_block *left,
                    const struct band_block *right, bool acts, double shift[3])
{
    for (int a = 0; a < 3; a++)
        shift[a] = left->k[a] - right->k[a];
    return is_weighty(loop, left, right) &&
           (!loop->is_shifted || psai_snap_to_mesh(loop->green, shift) ||
            (acts && !loop->exchange->skips_off_mesh));
}

/* A table that is too short must be found before a gradient changes. Where that may be, its waves
 * are listed now. */
static int check_reach(struct loop *loop)
{
    const struct exchange *exchange = loop->exchange;
    const struct cell *cell = &exchange->atoms->cell;
    EACH_BLOCK (left, &exchange->set[PSA_LEFT]) {
        EACH_BLOCK (right, side_of(exchange, PSA_RIGHT)) {
            double shift[3];
            if (left->rank == loop->schedule.rank && left->count > 0 && right->count > 0 &&
                meet_at(loop, left, right, true, shift) &&
                psai_longest_wave(
                    loop->green, cell,
                    reciprocal_length(cell, loop->is_shifted ? shift : loop->green->recipe.shift)) >
                    exchange->atoms->reach)
                PSA_TRY(psai_augment_at(&loop->charges, loop->is_shifted ? shift : NULL));
        }
    }
    return PSA_OK;
}

static int open_charges(struct loop *loop, int64_t shifts)
{
    loop->tiler.charges = &loop->charges;
    PSA_TRY(psai_augmentation_open(&loop->charges, loop->layers, shifts, &loop->tiler.shape));
    return check_reach(loop);
}

/* Takes all the memory first, so a shortage changes no gradient. What is for speed comes last. */
static int open_loop(struct loop *loop)
{
    psa_plan *plan = loop->plan;
    const struct exchange *exchange = loop->exchange;
    struct schedule *schedule = &loop->schedule;
    struct demand demand;
    if (schedule->ranks > 1)
        PSA_TRY(psai_ring_stays_on_host(plan, exchange, &loop->ring.is_on_host));
    PSA_TRY(psai_survey_demand(plan, exchange, loop->ring.is_on_host, &demand));
    if (demand.slot.waves >= 0)
        PSA_TRY(psai_waves_reserve(plan, min64(demand.stored_orbitals, WIDE_CHUNK) *
                                             components_of(exchange)));
    loop->tiler.shape = psai_wanted_tile(plan, exchange, &demand);
    loop->tiler.shape.sums = demand.has_gradients || (plan->is_single && exchange->slopes == NULL)
                                 ? 0
                                 : loop->layers.count;
    PSA_TRY(
        (exchange->atoms != NULL ? open_charges : open_shifts)(loop, count_shifts(loop, &demand)));
    PSA_TRY(psai_tiler_open(&loop->tiler));
    PSA_TRY(psai_choose_chunks(plan, &demand, &loop->tiler.shape, schedule));
    PSA_TRY(psai_schedule_open(schedule));
    loop->order = psai_choose_slots(schedule, &demand, loop->tiler.shape.batch > 0, &loop->store);
    loop->order.is_diagonal = loop->tiler.shape.is_swept;
    /* g0=wigner-seitz builds a table for each offset from the mesh. */
    loop->order.groups_off_mesh = loop->green->recipe.table_length[0] > 0;
    PSA_TRY(psai_store_open(&loop->store, schedule->chunks, schedule->chunk_count));
    loop->ring.own = chunks_of_rank(schedule, PSA_RIGHT, schedule->rank);
    loop->ring.all = (struct range){schedule->first_chunks[PSA_RIGHT][0], schedule->chunk_count};
    if (schedule->ranks > 1)
        PSA_TRY(psai_ring_open(&loop->ring, reach_of(schedule)));
    return loop->shifts.green != NULL ? psai_shifts_grow(&loop->shifts) : PSA_OK;
}

static int take_shift(struct loop *loop, const double shift[3])
{
    int64_t *offset = &loop->tiler.green_offset;
    *offset = psai_shifts_find(&loop->shifts, shift);
    if (*offset >= 0)
        return PSA_OK;
    PSA_TRY(psai_flush_tiles(&loop->tiler));
    psai_shifts_clear(&loop->shifts);
    *offset = psai_shifts_find(&loop->shifts, shift);
    return PSA_OK;
}

static int fetch_strips(struct loop *loop, const struct meeting *meeting, struct rows grids[2][2])
{
    for (int side = 0; side < 2; side++) {
        const struct strip *strip = meeting->strip[side];
        const int64_t skipped =
            (strip->orbitals.first - loop->schedule.chunks[strip->chunk].first) *
            components_of(loop->exchange);
        if (psai_store_must_evict(&loop->store, strip->chunk))
            PSA_TRY(psai_flush_tiles(&loop->tiler));
        PSA_TRY(psai_store_fetch(&loop->store, strip->chunk, grids[side]));
        for (int of_gradients = 0; of_gradients < 2; of_gradients++)
            grids[side][of_gradients] = some_rows(grids[side][of_gradients], skipped, INT64_MAX);
    }
    return PSA_OK;
}

static int meet(void *data, const struct meeting *meeting)
{
    struct loop *loop = data;
    const struct chunk *left = &meeting->strip[PSA_LEFT]->orbitals,
                       *right = &meeting->strip[PSA_RIGHT]->orbitals;
    double shift[3];
    if (!meet_at(loop, left->block, right->block, any_acts(left) || any_acts(right), shift)) {
        loop->tiler.queued += meeting->pair_count;
        return PSA_OK;
    }
    struct rows grids[2][2];
    PSA_TRY(fetch_strips(loop, meeting, grids));
    if (loop->shifts.green != NULL)
        PSA_TRY(take_shift(loop, shift));
    if (loop->tiler.charges != NULL)
        PSA_TRY(psai_augment_at(&loop->charges, loop->is_shifted ? shift : NULL));
    loop->pairs += meeting->pair_count;
    PSA_TRY(psai_add_meeting(&loop->tiler, meeting, grids));
    return loop->order.is_tournament ? PSA_OK : psai_store_mark(&loop->store);
}

/* A sweep's meeting takes a GPU about as long as it takes the host, and most need no fetching. */
static int meet_in_sweep(void *data, const struct meeting *meeting)
{
    struct loop *loop = data;
    if (!is_weighty(loop, meeting->strip[PSA_LEFT]->orbitals.block,
                    meeting->strip[PSA_RIGHT]->orbitals.block) ||
        !psai_add_routine_visit(&loop->tiler, meeting))
        return meet(loop, meeting);
    loop->pairs += meeting->pair_count;
    return PSA_OK;
}

static int solve_step(struct loop *loop, int64_t step)
{
    const bool has_routine = loop->tiler.shape.is_swept && !loop->exchange->skips_off_mesh;
    PSA_TRY(psai_walk_step(&loop->schedule, step, loop->order, has_routine ? meet_in_sweep : meet,
                           loop));
    return psai_flush_tiles(&loop->tiler);
}

/* The agreement on a step travels during the next, so a failure stops all ranks within two. */
static int go_round(struct loop *loop)
{
    psa_communicator *communicator = loop->exchange->communicator;
    psa_context *context = loop->plan->context;
    const struct schedule *schedule = &loop->schedule;
    struct ring *ring = &loop->ring;
    const int64_t reach = reach_of(schedule);
    int status = PSA_OK;
    for (int64_t step = 0; step < step_count(schedule); step++)
        loop->tiler.total += psai_step_pairs(schedule, step);
    context->poll = (struct poll){communicator->test != NULL ? psai_advance : NULL, communicator,
                                  .thread = pthread_self()};
    psai_send_orbitals(ring, psai_trade_at(schedule, 1));
    for (int64_t step = 0; step < step_count(schedule) && status == PSA_OK; step++) {
        const int64_t distance = step - 1;
        const bool has_visitors = distance >= 1 && distance <= reach;
        if (has_visitors)
            psai_receive_orbitals(ring, psai_trade_at(schedule, distance));
        if (has_visitors && distance < reach)
            psai_send_orbitals(ring, psai_trade_at(schedule, distance + 1));
        if (psai_note(communicator, PSA_OK))
            psai_note(communicator, solve_step(loop, step));
        if (distance >= 2)
            psai_take_gradients(ring, psai_trade_at(schedule, distance - 1));
        if (has_visitors)
            psai_return_gradients(ring, psai_trade_at(schedule, distance));
        status = psai_finish_agreement(communicator);
        if (status == PSA_OK)
            psai_start_agreement(communicator);
    }
    for (int channel = 0; channel < CHANNELS; channel++)
        psai_finish_swap(communicator, channel);
    context->poll.run = NULL;
    communicator->call.counts.waited += context->poll.spent;
    return psai_finish_agreement(communicator);
}

static int run_loop(struct loop *loop)
{
    psa_context *context = loop->plan->context;
    const struct exchange *exchange = loop->exchange;
    psa_communicator *communicator = exchange->communicator;
    PSA_TRY(psai_agree(communicator, open_loop(loop)));
    /* A lone rank's first half is empty, which leaves it one step. */
    const int64_t only_step = exchange->has_two_sets ? 2 : 1;
    if (loop->schedule.ranks == 1)
        loop->tiler.total = psai_step_pairs(&loop->schedule, only_step);
    PSA_TRY(loop->schedule.ranks > 1 ? go_round(loop) : solve_step(loop, only_step));
    PSA_TRY(psai_store_release(&loop->store, (struct range){0, loop->schedule.chunk_count}));
    PSA_TRY(psai_end_tiles(loop->plan));
    if (exchange->atoms != NULL)
        PSA_TRY(psai_augmentation_finish(&loop->charges));
    if (exchange->atoms != NULL && exchange->slopes != NULL)
        PSA_TRY(psai_sum_over_ranks(communicator, exchange->slopes, slope_count(exchange->atoms)));
    if (exchange->progress != NULL) {
        PSA_TRY(psai_synchronize(context));
        exchange->progress(loop->tiler.total, loop->tiler.total, exchange->progress_data);
    }
    if (communicator != NULL)
        communicator->call.counts.pairs += loop->pairs;
    return psai_sum_on_device(communicator, context, context->scalars, loop->layers.count,
                              (double[MAX_SUMS]){0});
}

static int fetch_energies(const psa_green *green, const struct exchange *exchange, int64_t count,
                          double *energies)
{
    double sums[MAX_SUMS];
    PSA_TRY(psai_download(green->plan->context, sums, green->plan->context->scalars,
                          count * REAL_BYTES));
    for (int k = 0; k < count; k++)
        energies[k] = sums[k] != 0 ? -exchange->scale * green->volume_element * sums[k] : 0;
    return PSA_OK;
}

static int run_on_blocks(struct layers layers, const struct exchange *exchange, double *energies)
{
    const psa_green *green = layers.of[0];
    psa_plan *plan = green->plan;
    struct tile tiles[MAX_BATCH]; /* not cleared: that would slow the calls on small grids */
    struct gradients sinks[MAX_BATCH];
    const psa_communicator *ranks = exchange->communicator;
    struct loop loop = {plan,
                        green,
                        exchange,
                        layers,
                        .ring.store = &loop.store,
                        .charges = {.plan = plan, .exchange = exchange},
                        .is_shifted = psai_has_shifts(exchange)};
    loop.schedule = (struct schedule){exchange, .rank = rank_in(ranks), .ranks = ranks_in(ranks)};
    loop.store = (struct store){plan, exchange, .volume_element = green->volume_element};
    loop.tiler = (struct tiler){plan, exchange, &green->stored, .tiles = tiles, .gradients = sinks};
    const int status = PSA_SPAN(plan->context, "exchange", run_loop(&loop));
    psai_tiler_close(&loop.tiler);
    psai_shifts_close(&loop.shifts);
    psai_augmentation_close(&loop.charges);
    psai_store_close(&loop.store);
    psai_ring_close(&loop.ring);
    psai_schedule_close(&loop.schedule);
    PSA_TRY(status);
    return energies != NULL ? fetch_energies(green, exchange, layers.count, energies) : PSA_OK;
}

/* The store waits for the bus several times for each block of coefficients, which on a small grid
 * takes longer than its pairs. */
static bool suits_one_passage(const psa_plan *plan, const struct exchange *exchange)
{
    enum { LEAST_BLOCKS = 4 };
    return runs_kernels(plan->context) && plan_is_periodic(plan) && plan->points <= SMALL_GRID &&
           ranks_in(exchange->communicator) == 1 && exchange->atoms == NULL &&
           psai_is_all(exchange, true) &&
           exchange->set[PSA_LEFT].block_count + exchange->set[PSA_RIGHT].block_count >
               LEAST_BLOCKS &&
           psai_own_doubles(plan, exchange, plan->points) <=
               device_limit_of(plan, exchange) / REAL_BYTES / 2;
}

/* Where that lacks memory, no gradient has changed yet. */
static int run_as_grids(struct layers layers, const struct exchange *exchange, double *energies,
                        bool *has_run)
{
    psa_plan *plan = layers.of[0]->plan;
    struct resampling grids = {plan, plan,
                               .volume = layers.of[0]->volume_element * (double)plan->points,
                               .given = exchange};
    int status = psai_resample(&grids);
    status = status != PSA_OK ? status : run_on_blocks(layers, &grids.copy, energies);
    *has_run = status != PSA_ERROR_MEMORY;
    status = status != PSA_OK ? status : psai_resample_gradients(&grids);
    psai_resampling_close(&grids);
    return *has_run ? status : PSA_OK;
}

static int run_layers(struct layers layers, const struct exchange *exchange, double *energies)
{
    bool has_run = false;
    if (suits_one_passage(layers.of[0]->plan, exchange))
        PSA_TRY(run_as_grids(layers, exchange, energies, &has_run));
    return has_run ? PSA_OK : run_on_blocks(layers, exchange, energies);
}

int psai_exchange(const psa_green *green, const struct exchange *exchange, double *energy)
{
    return run_layers((struct layers){&green, 1}, exchange, energy);
}

int psai_fetch_exchange_energy(const psa_green *green, const struct exchange *exchange,
                               double *energy)
{
    return fetch_energies(green, exchange, 1, energy);
}

struct strained {
    const psa_green *green;
    const struct exchange *exchange;
};

/* The derivatives of a reduced function are those of its source, reduced. */
static int run_derivatives(struct layers layers, const void *data, double *energies)
{
    const struct strained *strained = data;
    const psa_green *green = strained->green, *of[MAX_SUMS] = {green};
    psa_green reduced[MAX_SUMS];
    for (int k = 0; k < layers.count; k++) {
        of[k] = green->source != NULL ? &reduced[k] : layers.of[k];
        if (green->source != NULL)
            reduced[k] = psai_green_reduced(layers.of[k], green->plan, green->folding);
    }
    return run_layers((struct layers){of, layers.count}, strained->exchange, energies);
}

/* The charges' shapes change with the strain too, which takes a loop of its own. */
static int add_charges_stress(const psa_green *green, struct exchange exchange, double *stress)
{
    const struct atoms *atoms = exchange.atoms;
    exchange.slopes = calloc((size_t)slope_count(atoms), sizeof *exchange.slopes);
    const int status = exchange.slopes != NULL ? psai_exchange(green, &exchange, NULL)
                                               : PSA_OUT_OF_HOST_MEMORY("the stress");
    for (int k = 0; k < 9 && status == PSA_OK; k++)
        stress[k] += exchange.slopes[3 * atoms->count + k] / atoms->cell.volume;
    free(exchange.slopes);
    return status;
}

/* One loop gives all the strains, in double precision, if every rank has room for that. */
int psai_exchange_stress(const psa_green *green, struct exchange *exchange, double *stress)
{
    psa_plan *plan = green->plan;
    for (int side = 0; side < 2; side++)
        EACH_BLOCK (block, &exchange->set[side])
            block->gradients = 0;
    double cramped = !psai_has_room_for_layers(green);
    PSA_TRY(psai_sum_over_ranks(exchange->communicator, &cramped, 1));
    const bool swaps = cramped == 0 && plan->is_single;
    if (swaps)
        PSA_TRY(psai_swap_precision(plan));
    const int status = psai_stress(green->source != NULL ? green->source : green, run_derivatives,
                                   cramped == 0, &(struct strained){green, exchange}, stress);
    if (swaps)
        psai_swap_precision(plan);
    return status == PSA_OK && exchange->atoms != NULL
               ? add_charges_stress(green, *exchange, stress)
               : status;
}
