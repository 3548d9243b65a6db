/* Passes 2 to 4, a unit at a time: y forward into a scratch that stays in cache; z forward, the
 * product and z inverse there; y inverse back into the unit. */
#include "routes/cpu/passes/passes.h"

struct unit {
    const psa_plan *plan;
    const struct spectra *spectra;
    const struct job *job;
    cplx *values, *scratch;
    int64_t first_column;
};

static void differentiate(const struct unit *unit, int64_t ky, cplx *spectrum)
{
    const struct line *lines = ((const struct cpu_plan *)unit->plan->state)->line;
    const double *slope = unit->job->multiplier.slope;
    vec across = {0};
    for (int c = 0; c < VECTOR; c++)
        across[c] = slope[0] * signed_frequency((int)unit->first_column + c, (int)lines[0].length) +
                    slope[1] * signed_frequency((int)ky, (int)lines[1].length);
    for (int64_t i = 0; i < lines[2].length; i++) {
        const vec factor =
            across + slope[2] * signed_frequency(lines[2].frequency[i], (int)lines[2].length);
        spectrum[i] = (cplx){factor * spectrum[i].y, -factor * spectrum[i].x};
    }
}

/* The columns' values lie side by side, backwards past the fold of kx; a unit that straddles the
 * fold or the end has them fetched one by one. */
static void multiply(const struct unit *unit, int64_t ky, int64_t next_ky, cplx *spectrum)
{
    const struct line *z = &((const struct cpu_plan *)unit->plan->state)->line[2];
    const struct green_layout *layout = &unit->job->multiplier.green->layout;
    const double *green = host_pointer(unit->job->multiplier.green->values.address);
    const int64_t first = unit->first_column, last = first + VECTOR - 1,
                  width = unit->spectra->extent.width;
    const int length = (int)z->length;
    const int32_t *frequency = z->frequency;
    const bool is_backwards = first >= layout->stored[0];
    if (last < width && (is_backwards || last < layout->stored[0])) {
        const struct green_line at = green_line_at(layout, is_backwards ? last : first, ky);
        const int64_t ahead =
            green_line_at(layout, is_backwards ? last : first, next_ky).start - at.start;
        for (int i = 0; i < length; i++) {
            const double *factors = green + green_index(at, frequency[i], length);
            __builtin_prefetch(factors + ahead, 0, 2);
            __builtin_prefetch(factors + ahead + VECTOR - 1, 0, 2);
            const vec stored = *(const loose_vec *)factors,
                      factor = is_backwards ? reversed(stored) : stored;
            spectrum[i] = (cplx){factor * spectrum[i].x, factor * spectrum[i].y};
        }
        return;
    }
    struct green_line at[VECTOR];
    for (int c = 0; c < VECTOR; c++)
        at[c] = green_line_at(layout, min64(first + c, width - 1), ky);
    for (int i = 0; i < length; i++) {
        vec factor = {0};
        UNROLL
        for (int c = 0; c < VECTOR; c++)
            factor[c] = green[green_index(at[c], frequency[i], length)];
        spectrum[i] = (cplx){factor * spectrum[i].x, factor * spectrum[i].y};
    }
}

static void z_pass(const struct unit *unit, int64_t place)
{
    const struct cpu_plan *cpu = unit->plan->state;
    const struct line *y = &cpu->line[1];
    const int64_t pitch = unit->spectra->plane_pitch;
    cplx *spectrum = line_buffer(cpu, LINE_BUFFER), *points = unit->scratch + place;
    line_forward(cpu, 2, points, pitch, spectrum);
    for (int64_t z = 0; z < cpu->line[2].n; z++)
        prefetch(points + z * pitch + 1, sizeof *points);
    multiply(unit, y->frequency[place], y->frequency[(place + 1) % y->length], spectrum);
    if (unit->job->multiplier.differentiate)
        differentiate(unit, y->frequency[place], spectrum);
    line_inverse(cpu, 2, spectrum, points, pitch);
}

static void y_pass(const struct unit *unit, int sense, int64_t z)
{
    const struct cpu_plan *cpu = unit->plan->state;
    const int64_t n = unit->plan->n[1];
    cplx *points = unit->values + z * n, *spectrum = unit->scratch + z * unit->spectra->plane_pitch;
    if (sense == FORWARD)
        line_forward(cpu, 1, points, 1, spectrum);
    else
        line_inverse(cpu, 1, spectrum, points, 1);
}

/* Does share `share` of `shares`. With more than one, all the team's threads must be here. A thread
 * has the same planes in both y passes, so the next unit needs no barrier. */
static void convolve_unit(const struct unit *unit, int64_t share, int64_t shares)
{
    for (int pass = 0; pass < 3; pass++) {
        const int64_t count = pass == 1 ? unit->plan->padded[1] : unit->plan->n[2];
        for (int64_t i = count * share / shares; i < count * (share + 1) / shares; i++) {
            if (pass == 1)
                z_pass(unit, i);
            else
                y_pass(unit, pass == 0 ? FORWARD : INVERSE, i);
        }
        if (shares > 1 && pass < 2) {
            OMP(omp barrier)
        }
    }
}

/* The solves of one block of columns come together, since they read the same Green's function. */
static struct unit unit_of(const psa_plan *plan, const struct spectra *spectra,
                           const struct job *job, int64_t index, int scratch)
{
    const int64_t block = index / spectra->solves;
    return (struct unit){plan,
                         spectra,
                         job,
                         unit_at(spectra, index % spectra->solves, block),
                         (cplx *)spectra->scratch + scratch * spectra->scratch_size,
                         block * VECTOR};
}

void FOR_ISA(columns)(const psa_plan *plan, const struct spectra *spectra, const struct job *job)
{
    const int64_t units = spectra->solves * spectra->blocks;
    if (spectra->scratches > 1) { /* enough units for a thread each */
        OMP(omp for schedule(dynamic) nowait)
        for (int64_t index = 0; index < units; index++) {
            const struct unit unit = unit_of(plan, spectra, job, index, thread_index());
            convolve_unit(&unit, 0, 1);
        }
        return;
    }
    for (int64_t index = 0; index < units; index++) {
        const struct unit unit = unit_of(plan, spectra, job, index, 0);
        convolve_unit(&unit, thread_index(), team_size());
    }
}
