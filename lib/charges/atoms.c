#include "charges/atoms.h"

#include <stdlib.h>
#include <string.h>

#define SAME_CELL 1e-5 /* of its longest vector, as printed numbers allow */
#define SYMMETRIC 1e-9 /* of the largest moment */

enum { LEAST_LENGTH = 4, MOST_LENGTH = 1 << 20 };

static int read_degrees(const char *name, int64_t count, int64_t most, const int64_t *given,
                        int highest, int *degrees, int64_t *functions)
{
    PSA_REQUIRE(count >= 0 && count <= most, "%ss is %" PRId64 ": it must be 0 to %" PRId64, name,
                count, most);
    PSA_REQUIRE(count == 0 || given != NULL, "%s_degrees is NULL", name);
    for (int64_t k = 0; k < count; k++) {
        PSA_REQUIRE(given[k] >= 0 && given[k] <= highest,
                    "%s_degrees[%" PRId64 "] is %" PRId64 ": it must be 0 to %d", name, k, given[k],
                    highest);
        degrees[k] = (int)given[k];
        *functions += 2 * given[k] + 1;
    }
    return PSA_OK;
}

static int check_numbers(const char *name, const double *numbers, int64_t count, double *largest)
{
    PSA_REQUIRE(count == 0 || numbers != NULL, "%s is NULL", name);
    for (int64_t k = 0; k < count; k++) {
        PSA_REQUIRE(isfinite(numbers[k]), "%s[%" PRId64 "] is %g", name, k, numbers[k]);
        *largest = fmax(*largest, fabs(numbers[k]));
    }
    return PSA_OK;
}

int psai_make_species(int64_t shells, const int64_t *shell_degrees, int64_t shapes,
                      const int64_t *shape_degrees, int64_t length, double step,
                      const double *tables, const double *moments, struct species **species)
{
    struct species s = {shells, shapes, length, .step = step};
    double largest = 0;
    PSA_TRY(read_degrees("shell", shells, MAX_SHELLS, shell_degrees, MAX_SHELL_DEGREE,
                         s.shell_degrees, &s.projectors));
    PSA_TRY(read_degrees("shape", shapes, MAX_SHAPES, shape_degrees, MAX_DEGREE, s.shape_degrees,
                         &s.channels));
    PSA_REQUIRE(length >= LEAST_LENGTH && length <= MOST_LENGTH,
                "length is %" PRId64 ": it must be %d to %d", length, LEAST_LENGTH, MOST_LENGTH);
    PSA_REQUIRE(isnormal(step) && step > 0, "step is %g: it must be positive", step);
    const int64_t n = s.projectors, of_tables = shapes * length, of_moments = s.channels * n * n;
    PSA_TRY(check_numbers("tables", tables, of_tables, &(double){0}));
    PSA_TRY(check_numbers("moments", moments, of_moments, &largest));
    for (int64_t k = 0; k < of_moments; k++)
        PSA_REQUIRE(fabs(moments[k] - moments[k / (n * n) * n * n + k % n * n + k / n % n]) <=
                        SYMMETRIC * largest,
                    "moments of channel %" PRId64 " are not symmetric in the projectors %" PRId64
                    " and %" PRId64 ". The channel must be the slowest index",
                    k / (n * n), k / n % n, k % n);
    struct species *made = *species =
        malloc(sizeof s + (size_t)(of_tables + of_moments) * sizeof(double));
    if (made == NULL)
        return PSA_OUT_OF_HOST_MEMORY("a species");
    *made = s;
    made->tables = made->numbers;
    made->moments = made->numbers + of_tables;
    for (int64_t k = 0; k < of_tables + of_moments; k++)
        made->numbers[k] = k < of_tables ? tables[k] : moments[k - of_tables];
    return PSA_OK;
}

static int take_cell(struct atoms *atoms, const psa_green *green)
{
    const struct cell *own = &atoms->cell;
    if (!plan_is_periodic(green->plan))
        return PSA_FAIL(PSA_ERROR_UNSUPPORTED, "pairs has atoms, so every axis must be periodic");
    PSA_REQUIRE(green->has_cell || atoms->has_own_cell,
                "green is the host's own and has no cell, so psa_pairs_set_atoms must give one");
    for (int k = 0; k < 9 && green->has_cell && atoms->has_own_cell; k++)
        PSA_REQUIRE(fabs(own->vector[k / 3][k % 3] - green->cell.vector[k / 3][k % 3]) <=
                        SAME_CELL * own->length[k / 3],
                    "the atoms' cell is not the Green's function's");
    if (green->has_cell)
        atoms->cell = green->cell;
    PSA_REQUIRE(fabs(own->volume / (green->volume_element * (double)green->plan->points) - 1) <=
                    10 * SAME_CELL,
                "the atoms' cell has the volume %g, and the Green's function's %g", own->volume,
                green->volume_element * (double)green->plan->points);
    return PSA_OK;
}

int psai_place_atoms(struct atoms *atoms, const psa_green *green)
{
    atoms->projectors = atoms->channels = atoms->rows = atoms->degree = 0;
    atoms->reach = INFINITY;
    memset(atoms->first_row, -1, sizeof atoms->first_row);
    for (int64_t a = 0; a < atoms->count; a++) {
        const int64_t number = atoms->atom[a].species;
        const struct species *s = atoms->species[number];
        PSA_REQUIRE(s != NULL,
                    "atom %" PRId64 " is of species %" PRId64
                    ", which psa_pairs_set_species has not described. Both count from 0",
                    a, number);
        atoms->projectors += s->projectors;
        atoms->channels += s->channels;
        if (atoms->first_row[number] >= 0)
            continue;
        atoms->first_row[number] = atoms->rows;
        atoms->rows += s->channels;
        for (int64_t shape = 0; shape < s->shapes; shape++) {
            atoms->degree = (int)max64(atoms->degree, s->shape_degrees[shape]);
            atoms->reach = fmin(atoms->reach, (double)(s->length - 1) * s->step);
        }
    }
    return take_cell(atoms, green);
}

double psai_atoms_signature(const struct atoms *atoms)
{
    double sum = 0;
    for (int64_t a = 0; atoms != NULL && a < atoms->count; a++)
        sum += (1 + (double)species_of(atoms, a)->channels +
                dot3(atoms->atom[a].position, (const double[]){1, 0.7, 0.3})) *
               (1 + 1 / (double)(1 + a));
    return sum + (atoms != NULL ? (double)atoms->projectors : 0);
}

void psai_cartesian(const struct atoms *atoms, int64_t atom, double position[3])
{
    const double *x = atoms->atom[atom].position, (*cell)[3] = atoms->cell.vector;
    for (int c = 0; c < 3; c++)
        position[c] = x[0] * cell[0][c] + x[1] * cell[1][c] + x[2] * cell[2][c];
}

/* Lagrange's cubic, through the entries at -1, 0, 1 and 2. */
struct stencil psai_stencil(const struct species *species, double wave_number)
{
    const double steps = wave_number / species->step,
                 below = fmin(floor(steps), (double)species->length - 3), x = steps - below,
                 h = species->step;
    return (struct stencil){(int64_t)below - 1,
                            {{-x * (x - 1) * (x - 2) / 6, (x + 1) * (x - 1) * (x - 2) / 2,
                              -(x + 1) * x * (x - 2) / 2, (x + 1) * x * (x - 1) / 6},
                             {-((3 * x - 6) * x + 2) / (6 * h), ((3 * x - 4) * x - 1) / (2 * h),
                              -((3 * x - 2) * x - 2) / (2 * h), (3 * x * x - 1) / (6 * h)}}};
}

void psai_apply_overlap(const struct atoms *atoms, double (*from)[2], double (*to)[2])
{
    memset(to, 0, (size_t)atoms->projectors * sizeof *to);
    for (int64_t a = 0; a < atoms->count; a++) {
        const struct species *s = species_of(atoms, a);
        const int64_t n = s->projectors;
        const double *moments = s->moments;
        for (int64_t shape = 0; shape < s->shapes;
             moments += (2 * s->shape_degrees[shape++] + 1) * n * n) {
            const double charge = s->tables[shape * s->length] / sqrt(4 * PSA_PI);
            for (int64_t k = 0; s->shape_degrees[shape] == 0 && k < 2 * n * n; k++)
                to[k / 2 / n][k % 2] += charge * moments[k / 2] * from[k / 2 % n][k % 2];
        }
        from += n;
        to += n;
    }
}
