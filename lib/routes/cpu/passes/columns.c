/* Passes 2 to 4, a unit at a time: y forward into a scratch that stays in cache; z forward, the
 * product and z inverse there; y inverse back into the unit. Where only sums are wanted, a unit
 * ends with z forward. */
#include "routes/cpu/passes/passes.h"

enum { CACHED_POINTS = 1 << 14 };           /* a grid this small needs no prefetching */
enum { PREFETCHED_UNIT_BYTES = 256 << 10 }; /* three of these fit in an L2 cache */

struct unit {
    const psa_plan *plan;
    const struct spectra *spectra;
    const struct job *job;
    cplx *values, *scratch;
    int64_t solve, first_column;
    int64_t run; /* of units, of which it may be the first or the last */
    bool opens_run, closes_run;
};

static void differentiate(const struct unit *unit, int64_t ky, cplx *spectrum)
{
    const struct line *lines = ((const struct cpu_plan *)unit->plan->state)->line;
    const double *slope = unit->job->multiplier.slope;
    vec across = {0};
    for (int c = 0; c < VECTOR; c++)
        across[c] = (scalar)(slope[0] * signed_frequency((int)unit->first_column + c,
                                                         (int)lines[0].length) +
                             slope[1] * signed_frequency((int)ky, (int)lines[1].length));
    for (int64_t i = 0; i < lines[2].length; i++) {
        const vec factor = across + (scalar)(slope[2] * signed_frequency(lines[2].frequency[i],
                                                                         (int)lines[2].length));
        spectrum[i] = (cplx){factor * spectrum[i].y, -factor * spectrum[i].x};
    }
}

/* Multiplies a z line's spectrum by the function or, given its power, returns the sum of their
 * product.
 *
 * The columns' values lie side by side, backwards past the fold of kx; a unit that straddles the
 * fold or the end has them fetched one by one. Spare columns may take the next row's. The line at
 * `next_ky`, unless -1, is prefetched. */
INLINE vec meet_green(const struct unit *unit, const double *green, int64_t ky, int64_t next_ky,
                      cplx *spectrum, const vec *power)
{
    const struct line *z = &((const struct cpu_plan *)unit->plan->state)->line[2];
    const struct green_layout *layout = &unit->job->multiplier.green->layout;
    vec sum = {0};
    const int64_t first = unit->first_column, last = first + VECTOR - 1,
                  width = unit->spectra->extent.width;
    const double scale = SINGLE ? one_over(unit->job->multiplier.green->magnitude) : 1;
    const int length = (int)z->length;
    const int32_t *frequency = z->frequency;
    const bool is_backwards = first >= layout->stored[0];
    const struct green_line line = green_line_at(layout, is_backwards ? last : first, ky);
    const bool may_overrun = width <= layout->stored[0] && line.start + VECTOR <= line.stride;
    if (may_overrun || (last < width && (is_backwards || last < layout->stored[0]))) {
        const int64_t ahead =
            next_ky < 0
                ? 0
                : green_line_at(layout, is_backwards ? last : first, next_ky).start - line.start;
        for (int i = 0; i < length; i++) {
            const double *factors = green + green_index(line, frequency[i], length);
            if (ahead != 0) {
                __builtin_prefetch(factors + ahead, 0, 2);
                __builtin_prefetch(factors + ahead + VECTOR - 1, 0, 2);
            }
            const vec stored = load_narrowed(factors, scale),
                      factor = is_backwards ? reversed(stored) : stored;
            if (spectrum == NULL)
                sum += factor * power[i];
            else
                spectrum[i] = (cplx){factor * spectrum[i].x, factor * spectrum[i].y};
        }
        return sum;
    }
    struct green_line at[VECTOR];
    for (int c = 0; c < VECTOR; c++)
        at[c] = green_line_at(layout, min64(first + c, width - 1), ky);
    for (int i = 0; i < length; i++) {
        vec factor = {0};
        UNROLL
        for (int c = 0; c < VECTOR; c++)
            factor[c] = (scalar)(scale * green[green_index(at[c], frequency[i], length)]);
        if (spectrum == NULL)
            sum += factor * power[i];
        else
            spectrum[i] = (cplx){factor * spectrum[i].x, factor * spectrum[i].y};
    }
    return sum;
}

__attribute__((nonnull)) static void multiply(const struct unit *unit, int64_t ky, int64_t next_ky,
                                              cplx *spectrum)
{
    meet_green(unit, host_pointer(unit->job->multiplier.green->values.address), ky, next_ky,
               spectrum, NULL);
}

static void add_power(const struct unit *unit, int64_t place, int64_t ky, int64_t next_ky,
                      const cplx *spectrum)
{
    const struct spectra *spectra = unit->spectra;
    const struct stored_green *green = unit->job->multiplier.green;
    const int64_t *padded = unit->plan->padded, length = padded[2];
    vec *power = (vec *)(unit->scratch + spectra->plane_pitch * unit->plan->n[2]) + place * length;
    for (int64_t i = 0; i < length; i++)
        power[i] = (unit->opens_run ? (vec){0} : power[i]) + spectrum[i].x * spectrum[i].x +
                   spectrum[i].y * spectrum[i].y;
    for (int64_t layer = 0; unit->closes_run && layer < spectra->sums; layer++) {
        const double *values =
            (const double *)host_pointer(green->values.address) + layer * layer_doubles(green);
        const vec terms = meet_green(unit, values, ky, next_ky, NULL, power);
        double sum = 0;
        for (int c = 0; c < VECTOR; c++)
            sum += terms[c];
        spectra->partials[layer * spectra->partial_count + unit->run * padded[1] + place] = sum;
    }
}

static int64_t columns_of(const struct unit *unit)
{
    return min64(VECTOR, unit->spectra->extent.width - unit->first_column);
}

/* Between the z line at `ky` and the job's spectrum. */
static void read_line(const struct unit *unit, int64_t ky, cplx *line)
{
    const int64_t *n = unit->plan->n, columns = columns_of(unit);
    const int32_t *frequency = ((const struct cpu_plan *)unit->plan->state)->line[2].frequency;
    const double(*spectrum)[2] = host_pointer(unit->job->spectrum);
    for (int64_t i = 0; i < n[2]; i++) {
        const double(*row)[2] = spectrum + (frequency[i] * n[1] + ky) * n[0] + unit->first_column;
        line[i] = (cplx){{0}, {0}};
        for (int64_t c = 0; c < columns; c++) {
            line[i].x[c] = (scalar)row[c][0];
            line[i].y[c] = (scalar)row[c][1];
        }
    }
    /* Two real rows share a line, so an imaginary mean of one would land in the other. */
    if (!unit->job->source.is_complex && ky == 0 && unit->first_column == 0)
        line->y[0] = 0;
}

/* A real grid's spectrum is written only up to half way along x. */
static void write_line(const struct unit *unit, int64_t ky, const cplx *line)
{
    const int64_t *n = unit->plan->n, columns = columns_of(unit);
    const int32_t *frequency = ((const struct cpu_plan *)unit->plan->state)->line[2].frequency;
    double(*spectrum)[2] = host_pointer(unit->job->spectrum);
    for (int64_t i = 0; i < n[2]; i++) {
        double(*row)[2] = spectrum + (frequency[i] * n[1] + ky) * n[0] + unit->first_column;
        for (int64_t c = 0; c < columns; c++) {
            row[c][0] = line[i].x[c];
            row[c][1] = line[i].y[c];
        }
    }
}

/* The first of the job's waves on the z line at `ky`, in a column of the unit. */
static int64_t first_listed(const struct unit *unit, int64_t column, int64_t ky)
{
    const double *starts = host_pointer(unit->job->waves->line_starts);
    return (
        int64_t)starts[kx_of(unit->spectra, unit->first_column + column) * unit->plan->n[1] + ky];
}

/* Between that line and a tile's spectra. */
static void move_listed(const struct unit *unit, int64_t ky, cplx *line)
{
    const struct wave_list *waves = unit->job->waves;
    const int32_t *place = ((const struct cpu_plan *)unit->plan->state)->line[2].place;
    const double(*places)[2] = host_pointer(waves->places);
    double(*values)[2] =
        host_pointer(unit->job->spectrum + unit->solve * waves->pitch * COMPLEX_BYTES);
    const bool reads = unit->job->is_inverse;
    for (int64_t i = 0; reads && i < unit->plan->n[2]; i++)
        line[i] = (cplx){{0}, {0}};
    for (int64_t c = 0; c < columns_of(unit); c++) {
        for (int64_t w = first_listed(unit, c, ky), end = first_listed(unit, c, ky + 1); w < end;
             w++) {
            scalar *at = (scalar *)(line + place[(int64_t)places[w][1]]) + c;
            if (reads) {
                at[0] = (scalar)values[w][0];
                at[VECTOR] = (scalar)values[w][1];
            } else {
                values[w][0] = at[0];
                values[w][1] = at[VECTOR];
            }
        }
    }
}

static bool goes_back(const struct unit *unit)
{
    return !ends_in_spectrum(unit->job) && unit->spectra->sums == 0;
}

/* The tiles of compensation charges are too wide for the cache, and the y pass's strides are hard
 * to foresee. So each z line fetches a share of the next unit, if that is small and will be this
 * thread's. */
INLINE void prefetch_next_unit(const struct unit *unit, int64_t place)
{
    const int64_t *n = unit->plan->n;
    if (unit->job->waves != NULL && unit->solve + 1 < unit->spectra->solves &&
        n[1] * n[2] * (int64_t)sizeof(cplx) <= PREFETCHED_UNIT_BYTES &&
        ((const struct cpu_plan *)unit->plan->state)->threads == 1)
        prefetch(unit_at(unit->spectra, unit->solve + 1, unit->first_column / VECTOR) +
                     place * n[2],
                 n[2] * (int64_t)sizeof(cplx));
}

static void convolve_lines(const struct unit *unit, int64_t first, int64_t count)
{
    const struct cpu_plan *cpu = unit->plan->state;
    const struct line *y = &cpu->line[1], *z = &cpu->line[2];
    const int64_t pitch = unit->spectra->plane_pitch;
    const struct lines lines = {
        unit->scratch + first, line_buffer(cpu, LINE_BUFFER), pitch, count, 1, z->length};
    const bool is_cached = product3(unit->plan->padded) <= CACHED_POINTS;
    if (!starts_from_spectrum(unit->job))
        transform_lines(cpu, 2, FORWARD, &lines);
    for (int64_t i = 0; !is_cached && i < z->n; i++)
        prefetch(lines.points + i * pitch + count, count * (int64_t)sizeof(cplx));
    for (int64_t place = first; place < first + count; place++) {
        cplx *spectrum = lines.spectrum + (place - first) * z->length;
        const int64_t next_ky = is_cached || place + 1 == y->length ? -1 : y->frequency[place + 1];
        prefetch_next_unit(unit, place);
        if (unit->job->waves != NULL)
            move_listed(unit, y->frequency[place], spectrum);
        else if (!SINGLE && unit->spectra->sums > 0)
            add_power(unit, place, y->frequency[place], next_ky, spectrum);
        else if (starts_from_spectrum(unit->job))
            read_line(unit, y->frequency[place], spectrum);
        else if (ends_in_spectrum(unit->job))
            write_line(unit, y->frequency[place], spectrum);
        else
            multiply(unit, y->frequency[place], next_ky, spectrum);
        if (unit->job->multiplier.differentiate)
            differentiate(unit, y->frequency[place], spectrum);
    }
    if (goes_back(unit))
        transform_lines(cpu, 2, INVERSE, &lines);
}

/* On the edge of the zone a frequency has both signs. */
static bool is_out_of_reach(const struct unit *unit, int64_t place)
{
    const double *reach = unit->job->multiplier.green->reach;
    const int64_t *length = unit->plan->padded,
                  ky = ((const struct cpu_plan *)unit->plan->state)->line[1].frequency[place];
    const double y = (double)(2 * ky > length[1] ? ky - length[1] : ky);
    bool is_out = true;
    if (unit->job->waves != NULL) {
        for (int64_t c = 0; c < columns_of(unit); c++)
            is_out &= first_listed(unit, c, ky) == first_listed(unit, c, ky + 1);
        return is_out;
    }
    for (int64_t kx = unit->first_column;
         is_out && kx < min64(unit->first_column + VECTOR, length[0]); kx++) {
        const double x = (double)(2 * kx > length[0] ? kx - length[0] : kx),
                     mixed = reach[1] * x * y;
        is_out = reach[0] * x * x + reach[2] * y * y +
                     (2 * kx == length[0] || 2 * ky == length[1] ? -fabs(mixed) : mixed) >
                 1;
    }
    return is_out;
}

static void clear_line(const struct unit *unit, int64_t place)
{
    const struct spectra *spectra = unit->spectra;
    for (int64_t z = 0; goes_back(unit) && z < unit->plan->n[2]; z++)
        unit->scratch[z * spectra->plane_pitch + place] = (cplx){{0}, {0}};
    for (int64_t layer = 0; layer < spectra->sums; layer++)
        spectra
            ->partials[layer * spectra->partial_count + unit->run * unit->plan->padded[1] + place] =
            0;
}

/* A pair cut-off leaves about half of the lines along z with nothing. */
static void z_pass(const struct unit *unit, int64_t first, int64_t count)
{
    const struct stored_green *green = unit->job->multiplier.green;
    const bool has_cutoff =
        unit->job->waves != NULL ||
        (unit->job->spectrum == 0 && green->reach[0] > 0 && unit->plan->part.count == 0);
    const int64_t end = first + count;
    for (int64_t place = first; has_cutoff && place < end; place++) {
        if (!is_out_of_reach(unit, place))
            continue;
        if (place > first)
            convolve_lines(unit, first, place - first);
        clear_line(unit, place);
        prefetch_next_unit(unit, place);
        first = place + 1;
    }
    if (end > first)
        convolve_lines(unit, first, end - first);
}

static void y_pass(const struct unit *unit, int sense, int64_t z, int64_t count)
{
    const int64_t *n = unit->plan->n, pitch = unit->spectra->plane_pitch,
                  stride = unit->spectra->is_swapped ? n[2] : 1,
                  step = unit->spectra->is_swapped ? 1 : n[1];
    for (int64_t y = 0; stride > 1 && z + count < n[2] && y < n[1]; y++)
        prefetch(unit->values + y * stride + z + count, count * (int64_t)sizeof(cplx));
    transform_lines(unit->plan->state, 1, sense,
                    &(struct lines){unit->values + z * step, unit->scratch + z * pitch, stride,
                                    count, step, pitch});
}

/* Does share `share` of `shares`. With more than one, all the team's threads must be here. A thread
 * has the same planes in both y passes, so the next unit needs no barrier. */
static void convolve_unit(const struct unit *unit, int64_t share, int64_t shares)
{
    if (unit->job->waves != NULL &&
        first_listed(unit, 0, 0) == first_listed(unit, columns_of(unit), 0)) {
        for (int64_t row = 0; share == 0 && goes_back(unit) && row < unit->spectra->extent.rows;
             row++)
            unit->values[row] = (cplx){{0}, {0}};
        return;
    }
    for (int pass = 0; pass < 2 + goes_back(unit); pass++) {
        const int64_t count = pass == 1 ? unit->plan->padded[1] : unit->plan->n[2];
        const int64_t end = count * (share + 1) / shares,
                      most = max64(1, SHORT_LINES_BYTES / (int64_t)sizeof(cplx) /
                                          unit->plan->padded[pass == 1 ? 2 : 1]);
        for (int64_t i = count * share / shares; i < end; i += most) {
            psai_poll(unit->plan->context);
            if (pass == 1)
                z_pass(unit, i, min64(most, end - i));
            else if (pass == 2 || !starts_from_spectrum(unit->job))
                y_pass(unit, pass == 0 ? FORWARD : INVERSE, i, min64(most, end - i));
        }
        if (shares > 1 && pass < 2) {
            OMP(omp barrier)
        }
    }
}

/* The solves of one block of columns come together, since they read the same Green's function. */
static void convolve_run(const psa_plan *plan, const struct spectra *spectra, const struct job *job,
                         int64_t run, bool is_shared)
{
    const int64_t length = units_in_run(spectra), runs = ceil_div(spectra->solves, length),
                  block = run / runs, first = run % runs * length,
                  end = min64(first + length, spectra->solves);
    cplx *scratch =
        (cplx *)spectra->scratch + (is_shared ? 0 : thread_index()) * spectra->scratch_size;
    for (int64_t solve = first; solve < end; solve++) {
        const struct unit unit = {plan,
                                  spectra,
                                  job,
                                  unit_at(spectra, solve, block),
                                  scratch,
                                  solve,
                                  block * VECTOR,
                                  run,
                                  solve == first,
                                  solve + 1 == end};
        convolve_unit(&unit, is_shared ? thread_index() : 0, is_shared ? team_size() : 1);
    }
}

#define SWAP_Y_AND_Z(type, three) \
    do { \
        const type y = (three)[1]; \
        (three)[1] = (three)[2]; \
        (three)[2] = y; \
    } while (0)

/* The same units and buffers, with the lines and values of `lines`, in the passes' own order. */
static void convolve_as(const psa_plan *plan, psa_plan lines, struct stored_green green,
                        struct spectra spectra, struct job job, int64_t run, bool is_shared)
{
    struct cpu_plan cpu = *(const struct cpu_plan *)lines.state;
    const struct cpu_plan *own = plan->state;
    cpu.buffers = own->buffers;
    cpu.thread_bytes = own->thread_bytes;
    lines.state = &cpu;
    job.multiplier.green = &green;
    if (spectra.is_swapped) {
        int64_t *const threes[] = {lines.n,
                                   lines.padded,
                                   green.layout.length,
                                   green.layout.stored,
                                   green.layout.stride,
                                   green.layout.even};
        for (int k = 0; k < PSA_COUNT_OF(threes); k++)
            SWAP_Y_AND_Z(int64_t, threes[k]);
        SWAP_Y_AND_Z(struct line, cpu.line);
        SWAP_Y_AND_Z(double, job.multiplier.slope);
    }
    spectra.plane_pitch = lines.padded[1] | 1;
    convolve_run(&lines, &spectra, &job, run, is_shared);
}

static void multiply_in_contact(const struct spectra *spectra, const struct stored_green *green,
                                int64_t run, bool is_shared)
{
    const int64_t block = run / spectra->solves, rows = spectra->extent.rows,
                  share = is_shared ? thread_index() : 0, shares = is_shared ? team_size() : 1;
    const vec factor = load_narrowed((const double *)host_pointer(green->contacts) + block * VECTOR,
                                     SINGLE ? one_over(green->magnitude) : 1);
    cplx *values = unit_at(spectra, run % spectra->solves, block);
    for (int64_t row = rows * share / shares; row < rows * (share + 1) / shares; row++)
        values[row] = (cplx){factor * values[row].x, factor * values[row].y};
}

static void convolve(const psa_plan *plan, const struct spectra *spectra, const struct job *job,
                     int64_t run, bool is_shared)
{
    const struct stored_green *green = job->multiplier.green;
    const enum column_range range = range_of_block(plan, job, run / spectra->solves);
    if (range == CONTACT)
        multiply_in_contact(spectra, green, run, is_shared);
    else if (range == SHORT_RANGE)
        convolve_as(plan, *plan->narrow, narrow_green(green), *spectra, *job, run, is_shared);
    else if (spectra->is_swapped)
        convolve_as(plan, *plan, *green, *spectra, *job, run, is_shared);
    else
        convolve_run(plan, spectra, job, run, is_shared);
}

void FOR_ISA(columns)(const psa_plan *plan, const struct spectra *spectra, const struct job *job)
{
    const int64_t runs = unit_runs(spectra);
    if (spectra->scratches > 1) { /* enough for a thread each */
        OMP(omp for schedule(dynamic) nowait)
        for (int64_t run = 0; run < runs; run++)
            convolve(plan, spectra, job, run, false);
        return;
    }
    for (int64_t run = 0; run < runs; run++)
        convolve(plan, spectra, job, run, true);
}
