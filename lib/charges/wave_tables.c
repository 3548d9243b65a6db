#include "charges/wave_tables.h"

#include <stdlib.h>
#include <string.h>

#include "base/openmp.h"
#include "orbitals/rows.h"

#define SAME_SHIFT 1e-12

struct kept_tables {
    int64_t
        key; /* as the plan's shift_table starts: negative, or 0 if they serve no other exchange */
    int64_t room, count, used_bytes;
    struct wave_table table[];
};

/* A wave of the host's grid. On the edge of the zone it is as much -G as G, and has no charges. */
struct wave {
    int64_t slot[3], place, on_boxes;
    double vector[3];
    bool is_on_edge;
};

struct listing {
    const struct wave_tables *tables;
    const double *shift;
    struct green_layout layout;
    double *values; /* of each layer, as it is stored */
    struct wave *waves;
    int64_t count, placed, *order;
};

static const psa_green *source_of(const psa_green *green)
{
    return green->source != NULL ? green->source : green;
}

static bool moves_with_shift(const psa_green *green)
{
    return green->has_cell && (green->recipe.sphere == 0 || green->recipe.is_centred);
}

/* Of a box of so many reciprocal vectors, from its middle. */
static double to_corner(const struct cell *cell, const int64_t n[3])
{
    double longest = 0;
    for (int k = 0; k < 4; k++)
        longest = fmax(longest,
                       reciprocal_length(cell, (const double[]){0.5 * (double)n[0],
                                                                (0.5 - (k & 1)) * (double)n[1],
                                                                (0.5 - (k >> 1)) * (double)n[2]}));
    return longest;
}

double psai_longest_wave(const psa_green *green, const struct cell *cell, double longest_shift)
{
    green = source_of(green);
    return (moves_with_shift(green) ? 0 : longest_shift) +
           (green->has_cell && green->recipe.sphere > 0 ? sqrt(green->recipe.sphere)
                                                        : to_corner(cell, green->plan->n));
}

/* Returns the bytes. */
static int64_t lay_out(const struct wave_tables *tables, psa_address start,
                       struct wave_table *table)
{
    const int64_t *n = tables->layers.of[0]->plan->n, count = table->count;
    psa_address next = start;
    table->list.places = take(&next, 2 * count);
    table->list.line_starts = take(&next, n[0] * n[1] + 1);
    table->on_boxes.places = take(&next, tables->boxes != NULL ? 2 * count : 0);
    table->vectors = take(&next, 3 * count);
    table->values = take(&next, tables->layers.count * count);
    table->shapes = take(&next, (tables->boxes != NULL ? 0
                                 : tables->has_slopes  ? 4
                                                       : 1) *
                                        tables->atoms->rows * count +
                                    1);
    return next - start;
}

/* Each wave has a cell of the reciprocal lattice to itself. */
int64_t psai_size_wave_tables(struct wave_tables *tables)
{
    const psa_green *green = source_of(tables->layers.of[0]);
    const struct cell *cell = &tables->atoms->cell;
    const double radius = sqrt(green->recipe.sphere) + to_corner(cell, (const int64_t[]){1, 1, 1});
    tables->most_waves = green->plan->points;
    if (green->has_cell && green->recipe.sphere > 0)
        tables->most_waves =
            llround(fmin((double)green->plan->points,
                         pow(radius, 3) * cell->volume / (6 * PSA_PI * PSA_PI) + 1));
    return lay_out(tables, 0, &(struct wave_table){.count = tables->most_waves});
}

static uint64_t mix_in(uint64_t hash, const double *values, int64_t count)
{
    for (int64_t k = 0; k < count; k++) {
        uint64_t bits = 0;
        memcpy(&bits, values + k, sizeof bits);
        hash = (hash ^ hash >> 29 ^ bits) * UINT64_C(0x9e3779b97f4a7c15);
    }
    return hash;
}

/* A host may describe its species afresh for each exchange. A supplier may change its mind. */
static int64_t key_of(const struct wave_tables *tables)
{
    const psa_green *green = tables->layers.of[0];
    const struct atoms *atoms = tables->atoms;
    if (tables->layers.count > 1 || !green->has_cell || green->recipe.strain[0] >= 0)
        return 0;
    const double facts[3] = {(double)green->build, tables->has_slopes,
                             tables->boxes != NULL ? (double)tables->boxes->plan->points : 0};
    uint64_t hash = mix_in(0, facts, PSA_COUNT_OF(facts));
    for (int number = 0; number < MAX_SPECIES; number++) {
        const struct species *s = atoms->species[number];
        for (int64_t shape = 0; atoms->first_row[number] >= 0 && shape < s->shapes; shape++) {
            hash = mix_in(hash,
                          (const double[]){(double)atoms->first_row[number],
                                           s->shape_degrees[shape], s->step},
                          3);
            hash = mix_in(hash, s->tables + shape * s->length, s->length);
        }
    }
    return -1 - (int64_t)(hash >> 1);
}

int psai_wave_tables_open(struct wave_tables *tables)
{
    psa_plan *plan = tables->layers.of[0]->plan;
    const int64_t key = key_of(tables);
    PSA_TRY(psai_workspace(plan, WORKSPACE_SHIFTS, tables->arena_bytes, &tables->arena));
    tables->arena_bytes = plan->workspace[WORKSPACE_SHIFTS].bytes;
    tables->kept = plan->shift_table;
    if (tables->kept != NULL && key != 0 && tables->kept->key == key &&
        tables->kept->room >= tables->room)
        return PSA_OK;
    free(plan->shift_table);
    plan->shift_table = tables->kept =
        malloc(sizeof *tables->kept + (size_t)(tables->room) * sizeof(struct wave_table));
    if (tables->kept == NULL)
        return PSA_OUT_OF_HOST_MEMORY("the charges' waves");
    *tables->kept = (struct kept_tables){key, .room = tables->room};
    return PSA_OK;
}

static int fetch_values(struct listing *l, const double shift[3])
{
    const struct layers layers = l->tables->layers;
    for (int layer = 0; layer < layers.count; layer++) {
        const psa_green *green = source_of(layers.of[layer]);
        struct stored_green form = shift != NULL ? psai_shifted_form(green) : green->stored;
        l->layout = form.layout;
        if (form.values.address == 0)
            PSA_TRY(psai_green_fill_shifted(green, shift, &form, l->tables->evaluated));
        PSA_TRY(psai_download(green->plan->context, l->values + layer * green->plan->points,
                              form.values.address != 0 ? form.values.address : l->tables->evaluated,
                              product3(form.layout.stored) * REAL_BYTES));
    }
    return PSA_OK;
}

static double value_at(const struct listing *l, int layer, const int64_t slot[3])
{
    return l->values[layer * product3(l->layout.length) +
                     green_index(green_line_at(&l->layout, slot[0], slot[1]), (int)slot[2],
                                 (int)l->layout.length[2])];
}

static int add_wave(struct listing *l, const int64_t slot[3], const struct folding *folding)
{
    const psa_green *green = l->tables->layers.of[0];
    const struct atoms *atoms = l->tables->atoms;
    const struct boxes *boxes = l->tables->boxes;
    struct wave *wave = &l->waves[l->count++];
    int64_t m[3];
    double shifted[3];
    *wave = (struct wave){.slot = {slot[0], slot[1], slot[2]}};
    for (int a = 0; a < 3; a++) {
        const double n = (double)l->layout.length[a],
                     centre = moves_with_shift(green) ? l->shift[a] : 0;
        m[a] = slot[a] - (int64_t)(n * floor(((double)slot[a] + centre) / n + 0.5));
        wave->is_on_edge |= 2 * ((double)m[a] + centre) == -n;
        shifted[a] = (double)m[a] + l->shift[a];
    }
    from_reciprocal(&atoms->cell, shifted, wave->vector);
    const double length = sqrt(dot3(wave->vector, wave->vector));
    PSA_REQUIRE(length <= atoms->reach * (1 + 1e-9) || wave->is_on_edge,
                "a species' tables end at the wave number %.6g, but |G + k - q| reaches %.6g or "
                "more. Lengthen them, or set a pair_cutoff",
                atoms->reach, length);
    wave->on_boxes =
        boxes != NULL && !wave->is_on_edge ? folding_place(boxes->plan->n, 0, m, 1) : -1;
    wave->place = folding == NULL ? folding_place(green->plan->n, 0, m, 1)
                  : folding_step(folding, m) == 0
                      ? folding_place(folding->n, folding->is_sheared, m, 1)
                      : -1;
    return PSA_OK;
}

static int list_waves(struct listing *l)
{
    const psa_green *green = l->tables->layers.of[0];
    const int64_t *n = l->layout.length;
    struct folding folding =
        green->source != NULL ? *green->folding : (struct folding){.is_sheared = 0};
    memcpy(folding.shift, l->shift, sizeof folding.shift);
    for (int64_t line = 0; line < n[0] * n[1]; line++) {
        for (int64_t slot[3] = {line / n[1], line % n[1], 0}; slot[2] < n[2]; slot[2]++) {
            bool counts = false;
            for (int layer = 0; layer < l->tables->layers.count; layer++)
                counts |= value_at(l, layer, slot) != 0;
            if (counts)
                PSA_TRY(add_wave(l, slot, green->source != NULL ? &folding : NULL));
        }
    }
    return PSA_OK;
}

/* `wave_at` comes as zeros. */
static void order_waves(struct listing *l, int64_t *wave_at, double (*places)[2],
                        double *line_starts)
{
    const int64_t *n = l->tables->layers.of[0]->plan->n;
    for (int64_t w = 0; w < l->count; w++)
        if (l->waves[w].place >= 0)
            wave_at[l->waves[w].place] = w + 1;
    for (int64_t line = 0; line < n[0] * n[1]; line++) {
        line_starts[line] = (double)l->placed;
        for (int64_t z = 0, place = line / n[1] + line % n[1] * n[0]; z < n[2];
             z++, place += n[0] * n[1]) {
            if (wave_at[place] == 0)
                continue;
            places[l->placed][0] = (double)place;
            places[l->placed][1] = (double)z;
            l->order[l->placed++] = wave_at[place] - 1;
        }
    }
    line_starts[n[0] * n[1]] = (double)l->placed;
    for (int64_t w = 0, next = l->placed; w < l->count; w++)
        if (l->waves[w].place < 0)
            l->order[next++] = w;
}

/* `to` is the wave's entry in the first row. */
static void write_shapes(const struct listing *l, const struct wave *wave, struct harmonics *h,
                         double *to)
{
    const struct atoms *atoms = l->tables->atoms;
    const double *k = wave->vector, length = sqrt(dot3(k, k)),
                 inverse = length > 0 ? 1 / length : 0,
                 u[3] = {k[0] * inverse, k[1] * inverse, k[2] * inverse};
    psai_harmonics_at(h, u);
    for (int64_t number = 0, rows = 0; rows < atoms->rows; number++) {
        const struct species *s = atoms->species[number];
        if (atoms->first_row[number] < 0)
            continue;
        const struct stencil stencil = psai_stencil(s, length);
        double *row = to + atoms->first_row[number] * l->count;
        for (int64_t shape = 0; shape < s->shapes; shape++) {
            const int degree = s->shape_degrees[shape];
            const double value =
                             degree > 0 && length == 0 ? 0 : interpolate(s, shape, &stencil, false),
                         slope = l->tables->has_slopes ? interpolate(s, shape, &stencil, true) : 0;
            for (int at = degree * degree; at < (degree + 1) * (degree + 1);
                 at++, row += l->count) {
                *row = value * h->values[at];
                for (int a = 0; a < 3 && l->tables->has_slopes; a++)
                    row[(1 + a) * atoms->rows * l->count] =
                        slope * h->values[at] * u[a] + value * inverse * h->slopes[at][a];
            }
        }
        rows += s->channels;
    }
}

static void write_waves(const struct listing *l, const struct wave_table *on_host)
{
    const struct wave_tables *tables = l->tables;
    const double factor =
        (double)product3(l->layout.length) / (double)tables->layers.of[0]->plan->points;
    double *vectors = host_pointer(on_host->vectors), *values = host_pointer(on_host->values),
           *on_boxes = host_pointer(on_host->on_boxes.places);
    struct harmonics harmonics;
    psai_harmonics_init(&harmonics, tables->atoms->degree);
    OMP(omp for nowait)
    for (int64_t w = 0; w < l->count; w++) {
        const struct wave *wave = &l->waves[l->order[w]];
        for (int a = 0; a < 3; a++)
            vectors[a * l->count + w] = wave->vector[a];
        for (int layer = 0; layer < tables->layers.count; layer++)
            values[layer * l->count + w] = factor * value_at(l, layer, wave->slot);
        if (tables->boxes != NULL)
            on_boxes[2 * w] = (double)wave->on_boxes;
        else if (!wave->is_on_edge)
            write_shapes(l, wave, &harmonics, (double *)host_pointer(on_host->shapes) + w);
    }
}

/* When the arena is full it starts again. */
static int write_table(struct wave_tables *tables, struct listing *l, int64_t *wave_at)
{
    psa_context *context = tables->layers.of[0]->plan->context;
    struct wave_table made = {{l->shift[0], l->shift[1], l->shift[2]}, .count = l->count};
    const int64_t bytes = lay_out(tables, 0, &made);
    void *on_host = calloc(1, (size_t)bytes);
    if (on_host == NULL)
        return PSA_OUT_OF_HOST_MEMORY("the charges' shapes");
    lay_out(tables, host_address(on_host), &made);
    order_waves(l, wave_at, host_pointer(made.list.places), host_pointer(made.list.line_starts));
    ON_THREADS(context->facts.threads, write_waves(l, &made));
    struct kept_tables *kept = tables->kept;
    if (kept->count == kept->room || kept->used_bytes + bytes > tables->arena_bytes)
        kept->count = kept->used_bytes = 0;
    const int status = psai_upload(context, tables->arena + kept->used_bytes, on_host, bytes);
    free(on_host);
    made.list.count = l->placed;
    made.list.pitch = made.on_boxes.pitch = made.on_boxes.count = l->count;
    kept->used_bytes += lay_out(tables, tables->arena + kept->used_bytes, &made);
    kept->table[kept->count] = made;
    kept->count += status == PSA_OK;
    return status;
}

static int make_table(struct wave_tables *tables, const double shift[3])
{
    const psa_green *green = tables->layers.of[0];
    struct listing l = {
        tables, .shift = shift != NULL ? shift : green->recipe.shift,
        .values = malloc((size_t)(tables->layers.count * source_of(green)->plan->points) *
                         sizeof *l.values),
        .waves = malloc((size_t)tables->most_waves * sizeof *l.waves),
        .order = calloc((size_t)(tables->most_waves + green->plan->points), sizeof *l.order)};
    int status = l.values != NULL && l.waves != NULL && l.order != NULL
                     ? fetch_values(&l, shift)
                     : PSA_OUT_OF_HOST_MEMORY("the charges' waves");
    status = status != PSA_OK ? status : list_waves(&l);
    status = status != PSA_OK ? status : write_table(tables, &l, l.order + tables->most_waves);
    free(l.values);
    free(l.waves);
    free(l.order);
    return status;
}

int psai_find_wave_table(struct wave_tables *tables, const double shift[3],
                         const struct wave_table **table)
{
    const struct kept_tables *kept = tables->kept;
    const double *wanted = shift != NULL ? shift : tables->layers.of[0]->recipe.shift;
    for (int64_t k = kept->count - 1; k >= 0; k--) {
        const double *own = (*table = &kept->table[k])->shift;
        if (fabs(own[0] - wanted[0]) + fabs(own[1] - wanted[1]) + fabs(own[2] - wanted[2]) <=
            SAME_SHIFT)
            return PSA_OK;
    }
    PSA_TRY(PSA_SPAN(tables->layers.of[0]->plan->context, "shapes", make_table(tables, shift)));
    *table = &kept->table[kept->count - 1];
    return PSA_OK;
}
