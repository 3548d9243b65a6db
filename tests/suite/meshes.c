#include "meshes.h"

struct test_mesh new_mesh(struct grid grid, const char *interaction, const char *settings)
{
    struct test_mesh mesh = {plan_only(grid, settings), .is_complex = true};
    double *c = mesh.cell;
    for (int k = 0; k < 9; k++)
        c[k] = k % 4 == 0                                     ? 4 + random_real()
               : grid.periodic[k / 3] && grid.periodic[k % 3] ? random_real()
                                                              : 0;
    mesh.solver.volume_element =
        (c[0] * (c[4] * c[8] - c[5] * c[7]) - c[1] * (c[3] * c[8] - c[5] * c[6]) +
         c[2] * (c[3] * c[7] - c[4] * c[6])) /
        (double)mesh.solver.points;
    snprintf(mesh.interaction, sizeof mesh.interaction, "%s", interaction);
    OK(psa_green_create_cell(mesh.solver.plan, c, options("%s", interaction), &mesh.solver.green));
    return mesh;
}

static int components_of(const struct test_mesh *mesh)
{
    return mesh->has_spinors ? 2 : 1;
}

/* G = 0, and some of the waves within the zone: of their half, for real orbitals. */
static void draw_waves(const struct test_mesh *mesh, struct test_kpoint *at)
{
    const int64_t *n = mesh->solver.grid.n;
    at->miller = (int64_t *)zeros(3 * mesh->solver.points + 3);
    at->waves = 1;
    for (int64_t i = 0; i < mesh->solver.points; i++) {
        const int64_t m[3] = {i % n[0] - n[0] / 2, i / n[0] % n[1] - n[1] / 2,
                              i / n[0] / n[1] - n[2] / 2},
                      order = m[0] + 100 * m[1] + 10000 * m[2];
        const bool is_on_edge = 2 * m[0] == -n[0] || 2 * m[1] == -n[1] || 2 * m[2] == -n[2];
        if (order != 0 && (mesh->is_complex || (order > 0 && !is_on_edge)) && random_below(5) == 0)
            memcpy(at->miller + 3 * at->waves++, m, sizeof m);
    }
}

void draw_mesh_atoms(struct test_mesh *mesh, int count, int highest_degree)
{
    mesh->atoms = draw_species(highest_degree, 10);
    mesh->atoms->bounds_g_alone = strstr(mesh->interaction, "pair_cutoff") != NULL &&
                                  strstr(mesh->interaction, "centred") == NULL;
    for (int atom = 0; atom < count; atom++)
        add_atom(mesh->atoms, (atom + 1) % 3 == 2, random_array(3));
}

static int64_t projectors_of(const struct test_mesh *mesh)
{
    return mesh->atoms != NULL ? mesh->atoms->projectors : 0;
}

struct test_kpoint *draw_kpoint(struct test_mesh *mesh, int side, const double k[3], int64_t count,
                                bool as_waves)
{
    struct test_kpoint *at = &mesh->at[side][mesh->count[side]++];
    const double weight = (1.1 + random_real()) / 20; /* unequal, so never a whole zone in all */
    *at =
        (struct test_kpoint){{k[0], k[1], k[2]}, weight, count, .occupations = random_array(count)};
    if (as_waves)
        draw_waves(mesh, at);
    at->size = as_waves ? 2 * at->waves : (1 + mesh->is_complex) * mesh->solver.points;
    at->values = random_array(count * components_of(mesh) * at->size);
    at->expected = zeros(count * components_of(mesh) * at->size);
    for (int64_t i = 0; i < count; i++) {
        at->occupations[i] = random_below(8) > 0 ? at->occupations[i] + 1.1 : 0;
        if (as_waves && !mesh->is_complex)
            at->values[i * at->size + 1] = 0;
    }
    if (mesh->atoms != NULL) {
        const int64_t size = count * components_of(mesh) * projectors_of(mesh);
        at->projections = (double complex *)random_array(2 * size);
        at->by_projections = (double complex *)zeros(2 * size);
        for (int64_t i = 0; i < size && !mesh->is_complex; i++)
            at->projections[i] = creal(at->projections[i]);
    }
    mesh->has_two_sets |= side == PSA_RIGHT;
    return at;
}

double *list_sphere(const struct test_mesh *mesh, struct test_kpoint *at)
{
    const int64_t *n = mesh->solver.grid.n;
    double *radii = zeros(mesh->solver.points);
    at->waves = 0;
    for (int64_t i = 0; i < mesh->solver.points; i++) {
        const int64_t m[3] = {i % n[0] - n[0] / 2, i / n[0] % n[1] - n[1] / 2,
                              i / n[0] / n[1] - n[2] / 2};
        double square = 0;
        for (int a = 0; a < 3; a++)
            square += pow(4 * ((double)m[a] + at->k[a]) / (double)n[a], 2);
        if (square < 1 && (mesh->is_complex || m[0] + 100 * m[1] + 10000 * m[2] >= 0)) {
            radii[at->waves] = sqrt(square);
            memcpy(at->miller + 3 * at->waves++, m, sizeof m);
        }
    }
    at->size = 2 * at->waves;
    return radii;
}

static int64_t stride_of(const struct test_mesh *mesh, const struct test_kpoint *at)
{
    return at->size + 2 * mesh->gap;
}

static void describe_projections(const struct test_mesh *mesh, psa_pairs *pairs, int side,
                                 struct test_kpoint *at)
{
    if (mesh->atoms == NULL)
        return;
    const int64_t size = at->count * components_of(mesh) * projectors_of(mesh) << mesh->is_complex;
    double *packed = zeros(2 * size);
    for (int64_t i = 0; i < size; i++)
        packed[i] = ((const double *)at->projections)[i << !mesh->is_complex];
    const psa_address start = mesh->is_on_host ? (intptr_t)packed : on_device(packed, 2 * size);
    at->projection_gradients = mesh->wants_energy_alone ? 0 : start + 8 * size;
    OK(psa_pairs_set_projections(pairs, side, projectors_of(mesh), start,
                                 at->projection_gradients));
}

psa_pairs *describe_mesh(struct test_mesh *mesh)
{
    psa_pairs *pairs = new_pairs();
    OK(psa_pairs_set_complex(pairs, mesh->is_complex));
    OK(psa_pairs_set_spinors(pairs, mesh->has_spinors));
    OK(psa_pairs_set_host(pairs, mesh->is_on_host, 0));
    if (mesh->atoms != NULL)
        describe_atoms(pairs, mesh->atoms, NULL);
    for (int side = 0; side < 2; side++) {
        for (struct test_kpoint *at = mesh->at[side]; at < mesh->at[side] + mesh->count[side];
             at++) {
            const int64_t rows = at->count * components_of(mesh), stride = stride_of(mesh, at);
            const int64_t leading = mesh->gap == 0                           ? 0
                                    : at->miller != NULL || mesh->is_complex ? stride / 2
                                                                             : stride;
            double *spread = zeros(2 * rows * stride);
            for (int64_t row = 0; row < rows; row++)
                memcpy(spread + row * stride, at->values + row * at->size, 8 * (size_t)at->size);
            const psa_address start =
                mesh->is_on_host ? (intptr_t)spread : on_device(spread, 2 * rows * stride);
            at->gradients = mesh->wants_energy_alone ? 0 : start + 8 * rows * stride;
            if (mesh->is_plain) {
                OK(psa_pairs_set_orbitals(pairs, side, at->count, start, leading, at->occupations));
                OK(psa_pairs_set_gradients(pairs, side, at->gradients, leading));
                describe_projections(mesh, pairs, side, at);
                continue;
            }
            OK(at->miller != NULL
                   ? psa_pairs_add_waves(pairs, side, at->k, at->weight, at->waves, at->miller,
                                         at->count, start, at->gradients, leading, at->occupations)
                   : psa_pairs_add_kpoint(pairs, side, at->k, at->weight, at->count, start,
                                          at->gradients, leading, at->occupations));
            describe_projections(mesh, pairs, side, at);
        }
    }
    return pairs;
}

static double complex wave_at(const struct test_mesh *mesh, const int64_t *m, int64_t p)
{
    const int64_t *n = mesh->solver.grid.n, at[3] = {p % n[0], p / n[0] % n[1], p / n[0] / n[1]};
    double turns = 0;
    for (int a = 0; a < 3; a++)
        turns += (double)(m[a] * at[a] % n[a]) / (double)n[a];
    return cexp(2 * M_PI * I * turns) /
           sqrt(mesh->solver.volume_element * (double)mesh->solver.points);
}

double complex *grid_of(const struct test_mesh *mesh, const struct test_kpoint *at, int64_t i,
                        int c)
{
    double complex *grid = (double complex *)zeros(2 * mesh->solver.points);
    const double *row = at->values + (i * components_of(mesh) + c) * at->size;
    for (int64_t p = 0; p < mesh->solver.points; p++) {
        if (at->miller == NULL)
            grid[p] = mesh->is_complex ? row[2 * p] + I * row[2 * p + 1] : row[p];
        for (int64_t w = 0; at->miller != NULL && w < at->waves; w++) {
            const double complex term =
                (row[2 * w] + I * row[2 * w + 1]) * wave_at(mesh, at->miller + 3 * w, p);
            grid[p] += mesh->is_complex || w == 0 ? term : term + conj(term);
        }
    }
    return grid;
}

static void set_expected(const struct test_mesh *mesh, struct test_kpoint *at, int64_t row,
                         const double complex *grid)
{
    double *to = at->expected + row * at->size;
    EXPECT(grid != NULL);
    memset(to, 0, 8 * (size_t)at->size);
    for (int64_t p = 0; p < mesh->solver.points; p++) {
        if (at->miller == NULL)
            memcpy(to + p * (1 + mesh->is_complex), grid + p, mesh->is_complex ? 16 : 8);
        for (int64_t w = 0; at->miller != NULL && w < at->waves; w++)
            ((double complex *)to)[w] +=
                mesh->solver.volume_element * grid[p] * conj(wave_at(mesh, at->miller + 3 * w, p));
    }
}

int64_t mesh_orbitals(const struct test_mesh *mesh, int side)
{
    int64_t count = 0;
    for (int k = 0; k < mesh->count[side]; k++)
        count += mesh->at[side][k].count;
    return count;
}

/* A k-point's components on the grid, their gradients, and the number of its first orbital. */
struct spread_kpoint {
    const struct test_kpoint *at;
    int64_t first;
    double complex *u[32], *g[32];
};

/* Each channel's shape on the grid, without the waves on the edge of the zone. */
static double complex *shapes_on_grid(const struct test_mesh *mesh, const double *k,
                                      const double *q)
{
    const int64_t *n = mesh->solver.grid.n, points = mesh->solver.points,
                  channels = mesh->atoms->channels;
    double complex *shapes = (double complex *)zeros(2 * channels * (points + 1)),
                   *at_wave = shapes + channels * points;
    for (int64_t p = 0; p < points; p++) {
        double wave[3] = {(double)(p % n[0]), (double)(p / n[0] % n[1]), (double)(p / n[0] / n[1])};
        bool is_on_edge = false;
        for (int a = 0; a < 3; a++) {
            const double inner = mesh->atoms->bounds_g_alone ? 0 : k[a] - q[a];
            wave[a] = remainder(wave[a] + inner, (double)n[a]);
            is_on_edge |= 2 * fabs(wave[a]) == (double)n[a];
            wave[a] += k[a] - q[a] - inner;
        }
        transform_atoms(mesh->atoms, mesh->cell, wave, false, at_wave);
        for (int64_t c = 0; c < channels && !is_on_edge; c++)
            shapes[c * points + p] = at_wave[c] / (mesh->solver.volume_element * (double)points);
    }
    for (int64_t c = 0; c < 3 * channels; c++)
        dft_along(shapes + c / 3 * points, n, (int)(c % 3), 1);
    return shapes;
}

/* What `other` does to `own`. The multiplier is read off a function that was made with that shift.
 */
static double act_on(const struct test_mesh *mesh, const struct spread_kpoint *own,
                     const struct spread_kpoint *other, const bool *mask, const int64_t strides[2])
{
    struct solver s = mesh->solver;
    const double *k = own->at->k, *q = other->at->k;
    const int components = components_of(mesh);
    OK(psa_green_create_cell(s.plan, mesh->cell,
                             options("%s,shift_x=%a,shift_y=%a,shift_z=%a", mesh->interaction,
                                     k[0] - q[0], k[1] - q[1], k[2] - q[2]),
                             &s.green));
    s.whole_multiplier = multiplier_of_point_charge(&s);
    OK(psa_green_destroy(s.green));
    double energy = 0;
    double complex *rho = (double complex *)zeros(2 * s.points);
    const int64_t channels = mesh->atoms != NULL ? mesh->atoms->channels : 0,
                  each = projectors_of(mesh);
    const double complex *shapes = channels > 0 ? shapes_on_grid(mesh, k, q) : NULL;
    double complex *multipoles = (double complex *)zeros(2 * channels + 1);
    for (int64_t pair = 0; pair < own->at->count * other->at->count; pair++) {
        const int64_t i = pair / other->at->count, j = pair % other->at->count;
        const double f = other->at->weight * other->at->occupations[j];
        if (mask != NULL && !mask[(own->first + i) * strides[0] + (other->first + j) * strides[1]])
            continue;
        memset(rho, 0, 16 * (size_t)s.points);
        for (int c = 0; c < components; c++) {
            const double complex *a = own->u[i * components + c], *b = other->u[j * components + c];
            EXPECT(a != NULL && b != NULL);
            for (int64_t p = 0; p < s.points; p++)
                rho[p] += a[p] * conj(b[p]);
        }
        memset(multipoles, 0, 16 * (size_t)channels);
        for (int c = 0; c < components && channels > 0; c++)
            add_multipoles(mesh->atoms, own->at->projections + (i * components + c) * each,
                           other->at->projections + (j * components + c) * each, multipoles);
        for (int64_t c = 0; c < channels; c++)
            for (int64_t p = 0; p < s.points; p++)
                rho[p] += multipoles[c] * shapes[c * s.points + p];
        const double complex *v = (double complex *)reference_solve(&s, (double *)rho, true);
        for (int c = 0; c < components; c++)
            for (int64_t p = 0; p < s.points; p++)
                own->g[i * components + c][p] -= f * v[p] * other->u[j * components + c][p];
        memset(multipoles, 0, 16 * (size_t)channels);
        for (int64_t c = 0; c < channels; c++)
            for (int64_t p = 0; p < s.points; p++)
                multipoles[c] += s.volume_element * conj(shapes[c * s.points + p]) * v[p];
        for (int c = 0; c < components && channels > 0; c++)
            add_by_projections(mesh->atoms, -f, multipoles,
                               other->at->projections + (j * components + c) * each,
                               own->at->by_projections + (i * components + c) * each);
        energy -= f * own->at->weight * own->at->occupations[i] * s.volume_element *
                  dot((double *)rho, (const double *)v, 2 * s.points);
    }
    return energy;
}

double reference_mesh(struct test_mesh *mesh, const bool *mask)
{
    struct spread_kpoint spread[2][MAX_KPOINTS];
    const int components = components_of(mesh), last = mesh->has_two_sets;
    for (int side = 0; side <= last; side++) {
        for (int64_t k = 0, first = 0; k < mesh->count[side]; first += mesh->at[side][k++].count) {
            struct spread_kpoint *at = &spread[side][k];
            *at = (struct spread_kpoint){&mesh->at[side][k], .first = first};
            for (int64_t i = 0; i < at->at->count * components * projectors_of(mesh); i++)
                at->at->by_projections[i] = 0;
            for (int row = 0; row < at->at->count * components; row++) {
                at->u[row] = grid_of(mesh, at->at, row / components, row % components);
                at->g[row] = (double complex *)zeros(2 * mesh->solver.points);
            }
        }
    }
    double energy = 0;
    const int64_t strides[3] = {mesh_orbitals(mesh, last), 1, mesh_orbitals(mesh, last)};
    for (int side = 0; side <= last; side++) {
        for (int k = 0; k < mesh->count[side]; k++) {
            for (int q = 0; q < mesh->count[last - side]; q++)
                energy += 0.5 * act_on(mesh, &spread[side][k], &spread[last - side][q], mask,
                                       strides + side);
            for (int64_t row = 0; row < mesh->at[side][k].count * components; row++)
                set_expected(mesh, &mesh->at[side][k], row, spread[side][k].g[row]);
        }
    }
    return energy;
}

double *gradients_at(const struct test_mesh *mesh, const struct test_kpoint *at, double scale)
{
    const int64_t rows = at->count * components_of(mesh), stride = stride_of(mesh, at);
    const double *spread = mesh->is_on_host
                               ? (double *)(intptr_t)at->gradients // NOLINT(*-int-to-ptr)
                               : from_device(at->gradients, rows * stride);
    double *got = zeros(rows * at->size);
    for (int64_t i = 0; i < rows * at->size; i++)
        got[i] = spread[i / at->size * stride + i % at->size] / scale;
    return got;
}

double complex *projection_gradients_at(const struct test_mesh *mesh, const struct test_kpoint *at,
                                        double scale)
{
    const int64_t size = at->count * components_of(mesh) * projectors_of(mesh) << mesh->is_complex;
    const double *packed =
        mesh->is_on_host ? (double *)(intptr_t)at->projection_gradients // NOLINT(*-int-to-ptr)
                         : from_device(at->projection_gradients, size);
    double *got = zeros(2 * size);
    for (int64_t i = 0; i < size; i++)
        got[i << !mesh->is_complex] = packed[i] / scale;
    return (double complex *)got;
}

void expect_mesh_gradients(const struct test_mesh *mesh, double scale)
{
    for (int side = 0; side < 2; side++) {
        for (const struct test_kpoint *at = mesh->at[side]; at < mesh->at[side] + mesh->count[side];
             at++) {
            const int64_t rows = at->count * components_of(mesh);
            CLOSE(gradients_at(mesh, at, scale), at->expected, rows * at->size, 1e-10);
            if (mesh->atoms != NULL)
                CLOSE((double *)projection_gradients_at(mesh, at, scale),
                      (double *)at->by_projections, 2 * rows * projectors_of(mesh), 1e-10);
        }
    }
}
