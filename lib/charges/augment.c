#include "charges/augment.h"

#include <stdlib.h>
#include <string.h>

#include "ops/dense.h"
#include "routes/routes.h"

enum {
    CPU_PIECES = 16,
    GPU_PIECES = 1 << 14,
    GPU_ATOM_PIECES = 256, /* that a sum over the waves is cut into */
    LEAST_CHUNK = 64,
    CPU_SHAPE_BYTES = 2 << 20, /* which stay in its cache from the first product to the second */
    CPU_TABLE_BYTES = 64 << 20 /* more would be read no faster than they are made */
};

/* Returns the bytes. */
static int64_t lay_out(struct augmentation *a, psa_address start)
{
    const struct atoms *atoms = a->exchange->atoms;
    struct wave_tables *tables = &a->tables;
    const psa_green *green = tables->layers.of[0];
    psa_address next = start;
    a->description = take(&next, psai_describe_atoms(atoms, NULL));
    a->projections = take(&next, 2 * a->table_doubles);
    a->energies =
        take(&next, max64(SPECTRAL_SIDE * atoms->projectors, tables->layers.count * a->pieces[0]));
    a->slopes = take(&next, tables->has_slopes * atoms->count * a->pieces[1] * ATOM_SLOPES);
    a->sums_end = a->spectra = take(&next, 2 * a->solves * tables->most_waves);
    for (int k = 0; k < 2; k++)
        a->multipoles[k] = take(&next, 2 * atoms->channels * a->solves);
    a->shapes = take(&next, 2 * atoms->channels * a->chunk);
    a->weighted = take(&next, tables->has_slopes ? 2 * atoms->channels * a->chunk : 0);
    a->for_boxes =
        take(&next, tables->boxes != NULL ? psai_box_doubles(tables->boxes, a->solves) : 0);
    tables->evaluated = take(&next, (green->source != NULL ? green->source : green)->plan->points);
    return next - start;
}

/* The tile comes first, and the shapes and the tables share a quarter of what that leaves. */
static void fit(struct augmentation *a, int64_t shifts, struct tile_shape *shape)
{
    const bool is_gpu = runs_kernels(a->plan->context);
    struct wave_tables *tables = &a->tables;
    const struct workspace *held = a->plan->workspace;
    const int64_t room = psai_spare_room(a->plan, WORKSPACE_SOLVER) +
                         (held[WORKSPACE_CHARGES].bytes + held[WORKSPACE_SHIFTS].bytes) *
                             (a->plan->workspace_limit != INT64_MAX),
                  of_table = psai_size_wave_tables(tables),
                  of_wave = (1 + tables->has_slopes) * max64(1, a->exchange->atoms->channels) *
                            COMPLEX_BYTES;
    a->pieces[0] = is_gpu ? min64(GPU_PIECES, 1 + tables->most_waves) : CPU_PIECES;
    a->pieces[1] = is_gpu ? min64(GPU_ATOM_PIECES, 2 + tables->most_waves / 8) : CPU_PIECES;
    a->chunk = tables->boxes != NULL ? 0 : min64(LEAST_CHUNK, tables->most_waves);
    for (int s = 0; s < 2; s++)
        shape->side[s] = (int)max64(1, min64(shape->side[s], SPECTRAL_SIDE));
    for (a->solves = tile_solves(shape); lay_out(a, 0) + of_table > room / 3 && a->solves > 1;
         a->solves = tile_solves(shape))
        shape->side[shape->side[1] > shape->side[0]] /= 2;
    const int64_t spare = max64(0, room - lay_out(a, 0) - of_table) / 8;
    if (tables->boxes == NULL)
        a->chunk =
            max64(a->chunk, min64(tables->most_waves,
                                  (is_gpu ? spare : min64(spare, CPU_SHAPE_BYTES)) / of_wave));
    tables->room = shifts;
    tables->arena_bytes =
        max64(of_table, min64(shifts * of_table, is_gpu ? spare : min64(spare, CPU_TABLE_BYTES)));
}

static int upload_description(const struct augmentation *a)
{
    const struct exchange *exchange = a->exchange;
    const int64_t bytes = psai_describe_atoms(exchange->atoms, NULL) * REAL_BYTES;
    double *on_host = malloc((size_t)bytes);
    if (on_host == NULL)
        return PSA_OUT_OF_HOST_MEMORY("the atoms");
    psai_describe_atoms(exchange->atoms, on_host);
    const int status = psai_upload(a->plan->context, a->description, on_host, bytes);
    free(on_host);
    return status;
}

static int64_t doubles_of(const struct exchange *exchange, int side)
{
    return side <= exchange->has_two_sets
               ? 2 * exchange->set[side].count * projections_each(exchange)
               : 0;
}

int psai_augmentation_open(struct augmentation *a, struct layers layers, int64_t shifts,
                           struct tile_shape *shape)
{
    const struct exchange *exchange = a->exchange;
    psa_context *context = a->plan->context;
    a->tables =
        (struct wave_tables){layers, exchange->atoms, shape->sums == 0 ? exchange->boxes : NULL,
                             .has_slopes = exchange->slopes != NULL};
    a->table_doubles = doubles_of(exchange, PSA_LEFT) + doubles_of(exchange, PSA_RIGHT);
    for (int64_t atom = 0; atom < exchange->atoms->count; atom++) {
        a->most_projectors =
            max64(a->most_projectors, species_of(exchange->atoms, atom)->projectors);
        a->most_channels = max64(a->most_channels, species_of(exchange->atoms, atom)->channels);
    }
    *shape = (struct tile_shape){{shape->side[0], shape->side[1]},
                                 shape->is_complex,
                                 shape->has_spinors,
                                 .is_halved = true,
                                 .sums = shape->sums};
    fit(a, max64(1, shifts), shape);
    psa_address start = 0;
    PSA_TRY(psai_workspace(a->plan, WORKSPACE_CHARGES, lay_out(a, 0), &start));
    lay_out(a, start);
    PSA_TRY(psai_wave_tables_open(&a->tables));
    PSA_TRY(psai_fill(context, a->projections, 0, a->sums_end - a->projections));
    PSA_TRY(upload_description(a));
    for (int side = 0; side < 2; side++)
        if (doubles_of(exchange, side) > 0)
            PSA_TRY(psai_upload(
                context, a->projections + side * doubles_of(exchange, PSA_LEFT) * REAL_BYTES,
                exchange->projections[side].values, doubles_of(exchange, side) * REAL_BYTES));
    char message[PSA_MESSAGE_SIZE]; /* without a BLAS the products are slow, but right */
    psa_error_message(message, sizeof message);
    const int status =
        a->plan->workspace_limit - psai_workspace_bytes(a->plan) > 2 * psai_dense_bytes(context)
            ? psai_dense_open(context)
            : PSA_OK;
    if (status != PSA_ERROR_UNAVAILABLE)
        return status;
    psai_set_message("%s", message);
    return PSA_OK;
}

void psai_augmentation_close(struct augmentation *a)
{
    if (a->exchange->atoms == NULL)
        return;
    psai_dense_close(a->plan->context);
    if (a->plan->workspace_limit != INT64_MAX) {
        psai_workspace_release(a->plan, WORKSPACE_CHARGES);
        psai_workspace_release(a->plan, WORKSPACE_SHIFTS);
        psai_workspace_release(a->plan, WORKSPACE_SPECTRUM);
    }
}

int psai_augment_at(struct augmentation *a, const double shift[3])
{
    const struct wave_table last = a->table != NULL ? *a->table : (struct wave_table){.count = -1};
    PSA_TRY(psai_find_wave_table(&a->tables, shift, &a->table));
    a->has_shapes &= last.count == a->table->count && last.shift[0] == a->table->shift[0] &&
                     last.shift[1] == a->table->shift[1] && last.shift[2] == a->table->shift[2];
    return PSA_OK;
}

static struct matrix complex_matrix(psa_address start, int64_t rows, int64_t columns, int64_t pitch)
{
    return (struct matrix){start, rows, 2 * columns, 2 * pitch, false};
}

static int multiply(const struct augmentation *a, struct matrix c, struct matrix left,
                    struct matrix right, double beta)
{
    return psai_multiply(a->plan->context,
                         (struct product){c, left, right, true, .alpha = 1, .beta = beta});
}

static void cut_into(struct spectral_args *args, int64_t pieces, bool is_strided)
{
    args->jump = is_strided ? 1 : ceil_div(args->count, pieces);
    args->step = is_strided ? pieces : 1;
}

/* Turns the densities into potentials, or into sums, on `count` waves from `first` on. */
static int augment_waves(struct augmentation *a, struct spectral_args *args, int64_t first)
{
    psa_context *context = a->plan->context;
    const struct atoms *atoms = a->exchange->atoms;
    const int64_t count = args->count, skipped = first * REAL_BYTES;
    const psa_address vectors = a->table->vectors + skipped, values = a->table->values + skipped,
                      sizes = a->table->shapes + skipped;
    const struct matrix spectra = complex_matrix(a->spectra + 2 * skipped, args->solves, count,
                                                 args->pitch),
                        shapes = complex_matrix(a->shapes, atoms->channels, count, count),
                        charges = complex_matrix(a->multipoles[0], atoms->channels, args->solves,
                                                 args->solves);
    if (!a->has_shapes)
        PSA_TRY(RUN_TILE_OP(context, shapes, args, (a->shapes, a->description, vectors, sizes),
                            (count, atoms->count, 1)));
    a->has_shapes = count == a->table->count;
    PSA_TRY(multiply(a, spectra, adjoint(charges), shapes, 1));
    cut_into(args, a->pieces[0], runs_kernels(context));
    if (args->is_weighted)
        PSA_TRY(RUN_TILE_OP(context, power, args, (spectra.start, values, a->energies),
                            (a->pieces[0], 1, 1)));
    if (args->is_weighted && !a->tables.has_slopes)
        return PSA_OK;
    PSA_TRY(RUN_TILE_OP(context, weigh, args, (spectra.start, values), (count, args->solves, 1)));
    if (!args->is_weighted)
        return multiply(
            a, complex_matrix(a->multipoles[1], atoms->channels, args->solves, args->solves),
            shapes, adjoint(spectra), first > 0);
    PSA_TRY(multiply(a, complex_matrix(a->weighted, atoms->channels, count, count), charges,
                     spectra, 0));
    cut_into(args, a->pieces[1], runs_kernels(context));
    return RUN_TILE_OP(context, slopes, args,
                       (a->weighted, a->description, vectors, sizes, a->slopes),
                       (a->pieces[1], atoms->count, 1));
}

static int augment_on_boxes(const struct augmentation *a, struct spectral_args *args)
{
    const struct box_work work = {a->tables.boxes, a->exchange->atoms, &a->table->on_boxes,
                                  a->table->shift, a->spectra,         a->for_boxes};
    PSA_TRY(psai_add_from_boxes(&work, args, a->multipoles[0]));
    args->pitch = a->table->count;
    PSA_TRY(RUN_TILE_OP(a->plan->context, weigh, args, (a->spectra, a->table->values),
                        (a->table->count, args->solves, 1)));
    return psai_project_on_boxes(&work, args, a->multipoles[1]);
}

static int augment(struct augmentation *a, const struct job *job)
{
    psa_context *context = a->plan->context;
    const struct atoms *atoms = a->exchange->atoms;
    struct spectral_args args = psai_spectral_args(a->plan, job);
    const psa_address magnitudes = args.is_scaled ? a->plan->magnitudes.address : 0;
    args.projectors = atoms->projectors;
    args.rows = atoms->rows;
    args.layers = a->tables.layers.count;
    args.waves = args.pitch = a->table->count;
    args.over_volume = 1 / a->tables.layers.of[0]->volume_element;
    PSA_TRY(RUN_TILE_OP(context, multipoles, &args,
                        (a->multipoles[0], a->description, a->projections, magnitudes),
                        (args.solves, a->most_channels, atoms->count)));
    if (a->tables.boxes != NULL)
        PSA_TRY(augment_on_boxes(a, &args));
    for (int64_t first = 0; a->tables.boxes == NULL && first < a->table->count; first += a->chunk) {
        args.count = min64(a->chunk, a->table->count - first);
        PSA_TRY(augment_waves(a, &args, first));
    }
    args.waves = a->table_doubles;
    for (args.side = 0; !args.is_weighted && args.side <= args.has_gradients[PSA_RIGHT];
         args.side++)
        PSA_TRY(
            RUN_TILE_OP(context, project, &args,
                        (a->multipoles[1], a->description, a->projections, magnitudes, a->energies),
                        (SPECTRAL_SIDE, a->most_projectors, atoms->count)));
    return PSA_OK;
}

int psai_run_augmented(struct augmentation *a, const struct job *job)
{
    psa_plan *plan = a->plan;
    const struct wave_table *table = a->table;
    struct job half = *job;
    half.spectrum = a->spectra;
    half.waves = &table->list;
    if (table->count == 0)
        return PSA_OK;
    if (table->list.count < table->count)
        PSA_TRY(psai_fill(plan->context, a->spectra, 0,
                          solves_for_pairs(job->source.tile->pair_count, job->source.is_complex) *
                              table->count * COMPLEX_BYTES));
    PSA_TRY(psai_run(plan, &half));
    PSA_TRY(PSA_SPAN(plan->context, "charges", augment(a, job)));
    half.is_inverse = true;
    return plan->running.sums == 0 ? psai_run(plan, &half) : PSA_OK;
}

static int add_energies(const struct augmentation *a)
{
    psa_context *context = a->plan->context;
    const psa_address own = context->scalars + (int64_t)MAX_SUMS * REAL_BYTES;
    const int64_t each = a->plan->running.sums > 0
                             ? a->pieces[0]
                             : max64(1, SPECTRAL_SIDE * a->exchange->atoms->projectors);
    for (int64_t layer = 0; layer < energies_of(&a->plan->running); layer++) {
        const psa_address total = context->scalars + layer * REAL_BYTES;
        PSA_TRY(psai_sum(context, a->energies + layer * each * REAL_BYTES, each, own));
        PSA_TRY(psai_combine(context, 1, 1, own, 1, total, total));
    }
    return PSA_OK;
}

static void add_slopes(const struct augmentation *a, const double *pieces)
{
    const struct exchange *exchange = a->exchange;
    const double unit = -exchange->scale * a->tables.layers.of[0]->volume_element;
    double *strains = exchange->slopes + 3 * exchange->atoms->count;
    memset(exchange->slopes, 0, (size_t)slope_count(exchange->atoms) * sizeof *exchange->slopes);
    for (int64_t piece = 0; piece < exchange->atoms->count * a->pieces[1];
         piece++, pieces += ATOM_SLOPES) {
        for (int64_t k = 0; k < 3; k++)
            exchange->slopes[piece / a->pieces[1] * 3 + k] += unit * pieces[k];
        for (int64_t k = 0; k < 9; k++) {
            const int64_t row = max64(k / 3, k % 3);
            strains[k] += unit * pieces[3 + row * (row + 1) / 2 + min64(k / 3, k % 3)];
        }
    }
}

int psai_augmentation_finish(struct augmentation *a)
{
    const struct exchange *exchange = a->exchange;
    const bool has_slopes = a->tables.has_slopes;
    const int64_t bytes = has_slopes                   ? a->sums_end - a->slopes
                          : a->plan->running.sums == 0 ? a->table_doubles * REAL_BYTES
                                                       : 0;
    PSA_TRY(add_energies(a));
    if (bytes == 0)
        return PSA_OK;
    double *on_host = malloc((size_t)bytes);
    if (on_host == NULL)
        return PSA_OUT_OF_HOST_MEMORY("the projections' gradients");
    const int status = psai_download(a->plan->context, on_host,
                                     has_slopes ? a->slopes : a->projections + bytes, bytes);
    if (status == PSA_OK && has_slopes)
        add_slopes(a, on_host);
    for (int64_t side = 0, next = 0; side < 2 && status == PSA_OK && !has_slopes; side++)
        for (int64_t k = 0; k < doubles_of(exchange, (int)side); k++)
            exchange->projections[side].gradients[k / 2][k % 2] += on_host[next++];
    free(on_host);
    return status;
}
