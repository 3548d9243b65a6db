#include "charges/boxes.h"

#include <stdlib.h>

#include "base/openmp.h"
#include "ops/dense.h"
#include "routes/dft.h"
#include "routes/routes.h"

#define LEAST_RADIUS 8.0 /* times 1 / reach, as is the next: the fit has too few terms for more */
#define MOST_RADIUS 40.0
#define RADIUS_STEP 1.12

/* The flops of a product that take as long as a point of the boxes' grid, and as one of a box,
 * there and back. */
#define SOLVE_FLOPS 1600.0
#define MOVE_FLOPS 200.0

enum { SAMPLES = 2048, POINT_DOUBLES = 4 };

/* No alias is shorter than the distance between the planes of the reciprocal lattice. */
void psai_box_grid(const struct atoms *atoms, double reach, int64_t n[3])
{
    for (int a = 0; a < 3; a++)
        n[a] = next_smooth(
            (int64_t)ceil(BOX_OVERSAMPLING * reach * atoms->cell.length[a] / (2 * PSA_PI)), 1);
}

static double half_height(const struct cell *cell, int axis)
{
    return PSA_PI / sqrt(dot3(cell->reciprocal[axis], cell->reciprocal[axis]));
}

/* A box that met its own image would have one place twice. */
int psai_box_radius(const struct atoms *atoms, double reach, double error, double *radius)
{
    const double most =
        fmin(MOST_RADIUS / reach,
             fmin(half_height(&atoms->cell, 0),
                  fmin(half_height(&atoms->cell, 1), half_height(&atoms->cell, 2))));
    *radius = LEAST_RADIUS / reach;
    for (int number = 0; number < MAX_SPECIES && *radius < most;) {
        double own = 0;
        if (atoms->first_row[number] >= 0)
            PSA_TRY(psai_fit_shapes(atoms->species[number], reach, *radius, 0, NULL, &own));
        *radius *= own <= error ? 1 : RADIUS_STEP;
        number += own <= error;
    }
    *radius = *radius < most ? *radius : INFINITY;
    return PSA_OK;
}

double psai_box_share(const struct atoms *atoms, double reach, double radius, double waves)
{
    int64_t n[3];
    psai_box_grid(atoms, reach, n);
    const double points = (double)product3(n),
                 each = points * 4 * PSA_PI / 3 * pow(radius, 3) / atoms->cell.volume,
                 channels = (double)atoms->channels;
    return (8 * channels * each + SOLVE_FLOPS * points + MOVE_FLOPS * each * (double)atoms->count) /
           (16 * channels * waves);
}

/* Counts an atom's points, and writes them unless `to` is NULL. */
static int64_t list_points(const struct boxes *boxes, const struct atoms *atoms, int64_t atom,
                           double *to)
{
    const int64_t *n = boxes->plan->n;
    const double *centre = atoms->atom[atom].position, (*cell)[3] = atoms->cell.vector;
    int64_t first[3], size[3], count = 0;
    double position[3];
    psai_cartesian(atoms, atom, position);
    for (int a = 0; a < 3; a++) {
        const double half = 0.5 * boxes->radius / half_height(&atoms->cell, a);
        first[a] = (int64_t)ceil((centre[a] - half) * (double)n[a]);
        size[a] = (int64_t)floor((centre[a] + half) * (double)n[a]) + 1 - first[a];
    }
    for (int64_t i = 0; i < product3(size); i++) {
        const int64_t at[3] = {first[0] + i % size[0], first[1] + i / size[0] % size[1],
                               first[2] + i / size[0] / size[1]};
        double r[3] = {0, 0, 0}, square = 0;
        for (int c = 0; c < 3; c++) {
            for (int a = 0; a < 3; a++)
                r[c] += (double)at[a] / (double)n[a] * cell[a][c];
            square += (r[c] - position[c]) * (r[c] - position[c]);
        }
        for (int k = 0; to != NULL && square < boxes->radius * boxes->radius && k < POINT_DOUBLES;
             k++)
            to[count * POINT_DOUBLES + k] = k == 0 ? (double)folding_place(n, 0, at, 1) : r[k - 1];
        count += square < boxes->radius * boxes->radius;
    }
    return count;
}

static int64_t points_of(const struct boxes *boxes, const struct atoms *atoms, int64_t atom)
{
    return (boxes->starts[atom + 1] - boxes->starts[atom]) /
           (POINT_DOUBLES + species_of(atoms, atom)->channels);
}

/* `sampled` is the species with its radial functions in place of its tables. A sum over the grid
 * stands for an integral. */
static void write_boxes(const struct boxes *boxes, const struct atoms *atoms, int64_t number,
                        const struct species *sampled, double *values)
{
    struct harmonics h;
    psai_harmonics_init(&h, atoms->degree);
    OMP(omp for nowait)
    for (int64_t atom = 0; atom < atoms->count; atom++) {
        if (atoms->atom[atom].species != number)
            continue;
        double *points = values + boxes->starts[atom], centre[3];
        const int64_t count = list_points(boxes, atoms, atom, points);
        psai_cartesian(atoms, atom, centre);
        for (int64_t p = 0; p < count; p++) {
            const double *r = points + p * POINT_DOUBLES + 1,
                         apart[3] = {r[0] - centre[0], r[1] - centre[1], r[2] - centre[2]},
                         length = sqrt(dot3(apart, apart)), inverse = length > 0 ? 1 / length : 0;
            const struct stencil stencil = psai_stencil(sampled, length);
            double *to = points + count * POINT_DOUBLES + p;
            psai_harmonics_at(
                &h, (const double[]){apart[0] * inverse, apart[1] * inverse, apart[2] * inverse});
            for (int64_t shape = 0; shape < sampled->shapes; shape++) {
                const int l = sampled->shape_degrees[shape];
                const double radial = interpolate(sampled, shape, &stencil, false) *
                                      atoms->cell.volume / (double)boxes->plan->points;
                for (int at = l * l; at < (l + 1) * (l + 1); at++, to += count)
                    *to = radial * h.values[at];
            }
        }
    }
}

static int fill_boxes(const struct boxes *boxes, const struct atoms *atoms, double *values,
                      double *functions)
{
    for (int number = 0; number < MAX_SPECIES; number++) {
        if (atoms->first_row[number] < 0)
            continue;
        /* Clang's OpenMP cannot share a variable that has a flexible array, but can its address. */
        struct species copy = *atoms->species[number], *sampled = &copy;
        PSA_TRY(psai_fit_shapes(sampled, boxes->reach, boxes->radius, SAMPLES, functions,
                                &(double){0}));
        sampled->tables = functions;
        sampled->length = SAMPLES;
        sampled->step = boxes->radius / (SAMPLES - 1);
        ON_THREADS(boxes->plan->context->facts.threads,
                   write_boxes(boxes, atoms, number, sampled, values));
    }
    return psai_upload(boxes->plan->context, boxes->values, values,
                       boxes->starts[atoms->count] * REAL_BYTES);
}

int psai_boxes_open(struct boxes *boxes, const struct atoms *atoms)
{
    boxes->starts = calloc((size_t)atoms->count + 1, sizeof *boxes->starts);
    if (boxes->starts == NULL)
        return PSA_OUT_OF_HOST_MEMORY("the charges' boxes");
    for (int64_t atom = 0; atom < atoms->count; atom++) {
        const int64_t points = list_points(boxes, atoms, atom, NULL);
        boxes->starts[atom + 1] =
            boxes->starts[atom] + points * (POINT_DOUBLES + species_of(atoms, atom)->channels);
        boxes->most_points = max64(boxes->most_points, points);
    }
    const int64_t doubles = boxes->starts[atoms->count];
    PSA_TRY(psai_workspace(boxes->plan, WORKSPACE_CHARGES, doubles * REAL_BYTES, &boxes->values));
    double *values = malloc((size_t)(doubles + atoms->rows * SAMPLES) * sizeof *values);
    const int status = values != NULL ? fill_boxes(boxes, atoms, values, values + doubles)
                                      : PSA_OUT_OF_HOST_MEMORY("the charges' boxes");
    free(values);
    return status;
}

void psai_boxes_close(struct boxes *boxes)
{
    free(boxes->starts);
    boxes->starts = NULL;
}

static int64_t grid_doubles_of(const struct boxes *boxes, int64_t solves)
{
    return 2 * solves * (1 + psai_dft_areas(boxes->plan)) * boxes->plan->points;
}

int64_t psai_box_doubles(const struct boxes *boxes, int64_t solves)
{
    return grid_doubles_of(boxes, solves) + 2 * solves * boxes->most_points;
}

/* Boxes overlap, so the atoms take turns. */
static int pass_atoms(const struct box_work *w, struct spectral_args *args, psa_address multipoles,
                      bool spreads)
{
    psa_context *context = w->boxes->plan->context;
    const psa_address box = w->space + grid_doubles_of(w->boxes, args->solves) * REAL_BYTES;
    const int64_t width = 2 * args->solves;
    args->pitch = w->boxes->plan->points;
    from_reciprocal(&w->atoms->cell, w->shift, args->shift);
    for (int64_t atom = 0; atom < w->atoms->count; atom++) {
        const int64_t count = points_of(w->boxes, w->atoms, atom),
                      channels = species_of(w->atoms, atom)->channels;
        const psa_address points = w->boxes->values + w->boxes->starts[atom] * REAL_BYTES;
        const struct matrix shapes = {points + count * POINT_DOUBLES * REAL_BYTES, channels, count,
                                      count, false},
                            values = {box, count, width, width, false},
                            own = {multipoles, channels, width, width, false};
        if (channels == 0)
            continue;
        if (!spreads)
            PSA_TRY(RUN_TILE_OP(context, collect, args, (w->space, box, points), (count, 1, 1)));
        PSA_TRY(psai_multiply(context,
                              spreads ? (struct product){values, adjoint(shapes), own, .alpha = 1}
                                      : (struct product){own, shapes, values, .alpha = 1}));
        if (spreads)
            PSA_TRY(RUN_TILE_OP(context, spread, args, (w->space, box, points), (count, 1, 1)));
        multipoles += channels * width * REAL_BYTES;
    }
    return PSA_OK;
}

int psai_add_from_boxes(const struct box_work *w, struct spectral_args *args,
                        psa_address multipoles)
{
    psa_plan *plan = w->boxes->plan;
    PSA_TRY(psai_fill(plan->context, w->space, 0, args->solves * plan->points * COMPLEX_BYTES));
    PSA_TRY(pass_atoms(w, args, multipoles, true));
    return psai_transform_listed(plan, w->space, args->solves, w->waves, w->spectra, false);
}

int psai_project_on_boxes(const struct box_work *w, struct spectral_args *args,
                          psa_address multipoles)
{
    PSA_TRY(
        psai_transform_listed(w->boxes->plan, w->space, args->solves, w->waves, w->spectra, true));
    return pass_atoms(w, args, multipoles, false);
}
