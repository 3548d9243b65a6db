/* libpsolveraccel-mpi on however many ranks it is started with, against the one-rank calls. Every
 * rank draws the same data, and takes its share.
 *
 *     mpirun -n N ranks BACKEND [--long] */
#include <math.h>
#include <mpi.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "../chain.h"
#include "psolveraccel_mpi.h"

enum { MAX_RANKS = 16, MAX_ORBITALS = 24 * MAX_RANKS };

static psa_context *context;
static psa_mpi *mpi;
static int rank, ranks, tests, failures;
static const double spacing[3] = {0.3, 0.35, 0.4};
static const int64_t grids[4][2][3] = {
    {{5, 3, 7}, {0, 0, 0}}, {{5, 3, 6}, {0, 0, 1}}, {{8, 3, 6}, {1, 0, 1}}, {{8, 5, 6}, {1, 1, 1}}};

#define OK(call) check_at(__LINE__, call)

static void check_at(int line, int status)
{
    char message[2048];
    if (status == PSA_OK)
        return;
    psa_error_message(message, sizeof message);
    printf("Bail out! line %d: %s\n", line, message);
    MPI_Abort(MPI_COMM_WORLD, 1);
}

static void expect(int passed, const char *what, int variant)
{
    MPI_Allreduce(MPI_IN_PLACE, &passed, 1, MPI_INT, MPI_LAND, MPI_COMM_WORLD);
    failures += !passed;
    tests++;
    if (rank == 0)
        printf("%sok %d - %s (%d)\n", passed ? "" : "not ", tests, what, variant);
}

static psa_address random_on_device(int64_t count)
{
    psa_address address = 0;
    double *values = malloc((size_t)(count + 1) * sizeof *values);
    for (int64_t i = 0; i < count; i++)
        values[i] = drand48() - 0.5;
    OK(psa_memory_allocate(context, 8 * count, "test", &address));
    OK(psa_memory_upload(context, address, values, 8 * count));
    free(values);
    return address;
}

static psa_address copy_of(psa_address from, int64_t count)
{
    psa_address address = 0;
    OK(psa_memory_allocate(context, 8 * count, "test", &address));
    OK(psa_memory_copy(context, address, from, 8 * count));
    return address;
}

static bool agree(psa_address got, psa_address expected, int64_t count)
{
    double *values = malloc((size_t)(2 * count + 1) * sizeof *values), largest = 0;
    OK(psa_memory_download(context, values, got, 8 * count));
    OK(psa_memory_download(context, values + count, expected, 8 * count));
    bool is_close = true;
    for (int64_t i = 0; i < count; i++)
        largest = fmax(largest, fabs(values[count + i]));
    for (int64_t i = 0; i < count; i++)
        is_close &= fabs(values[i] - values[count + i]) <= 1e-12 * largest;
    free(values);
    return is_close;
}

static int64_t property(const char *name)
{
    int64_t value = 0;
    OK(psa_mpi_get_int(mpi, name, &value));
    return value;
}

static psa_green *whole_solver(const int64_t grid[2][3], psa_plan **plan)
{
    psa_green *green = NULL;
    OK(psa_plan_create(context, grid[0], grid[1], NULL, plan));
    OK(psa_green_create(*plan, spacing, NULL, &green));
    return green;
}

/* Variant 0 has 8 orbitals a rank and one spin. The others have uneven counts and two spins; 2 is
 * complex, and 3 has no gradients. All but the first have gaps between the orbitals. */
static void check_exchange(psa_plan *plan, const psa_green *green, int64_t points, int variant)
{
    const int64_t is_complex = variant == 2, leading = points + (variant > 0),
                  size = leading * (1 + is_complex);
    int64_t first[MAX_RANKS + 1] = {0}, spins[MAX_ORBITALS], count = 0;
    for (int r = 0; r < ranks; r++)
        first[r + 1] = first[r] + (variant == 0 ? 8 : r == variant ? 0 : 1 + lrand48() % 6);
    const int64_t all = first[ranks], own = first[rank + 1] - first[rank],
                  offset = 8 * first[rank] * size;
    static int64_t left[MAX_ORBITALS * MAX_ORBITALS], right[MAX_ORBITALS * MAX_ORBITALS];
    double occupations[MAX_ORBITALS], expected = 0, energy = 0;
    for (int64_t i = 0; i < all; i++) {
        occupations[i] = drand48();
        spins[i] = variant > 0 && lrand48() % 3 == 0 ? -1 : 1;
        for (int64_t j = 0; j <= i; j++) {
            left[count] = i;
            right[count] = j;
            count += spins[i] == spins[j];
        }
    }
    const psa_address phi = random_on_device(all * size), by_one = random_on_device(all * size),
                      by_all = copy_of(by_one, all * size);
    psa_pairs *pairs = NULL;
    OK(psa_pairs_create(&pairs));
    OK(psa_pairs_set_orbitals(pairs, PSA_LEFT, all, phi, leading, occupations));
    OK(psa_pairs_set_gradients(pairs, PSA_LEFT, variant != 3 ? by_one : 0, leading));
    OK(psa_pairs_set_list(pairs, count, left, right));
    OK(psa_pairs_set_complex(pairs, is_complex));
    OK(psa_pairs_set_scale(pairs, 0.3));
    OK(psa_exchange(plan, green, pairs, &expected));
    OK(psa_pairs_destroy(pairs));

    OK(psa_mpi_exchange(mpi, plan, green, own, own > 0 ? phi + offset : 0,
                        own > 0 && variant != 3 ? by_all + offset : 0, leading,
                        occupations + first[rank], variant > 0 ? spins + first[rank] : NULL,
                        is_complex, 0.3, &energy));
    int64_t solved = property("pairs");
    const bool is_even = variant > 0 || solved * ranks == count;
    MPI_Allreduce(MPI_IN_PLACE, &solved, 1, MPI_INT64_T, MPI_SUM, MPI_COMM_WORLD);
    expect(fabs(energy / expected - 1) < 1e-12 &&
               agree(by_all + offset, by_one + offset, own * size),
           "exchange", variant);
    expect(solved == count && is_even, "each pair once, shared evenly", variant);
    if (variant == 0)
        expect(property("bytes_sent") == 8 * size * 4 * (2 * ranks - 1 - ranks % 2),
               "the bytes of the cost model", variant);
}

enum { KPOINTS = 3, BANDS = 4, WAVES = 3 };

struct drawn {
    bool is_complex, has_spinors, has_two_sets, as_waves, is_on_host, has_list;
    int64_t size;                   /* the doubles of an orbital */
    int owner[2 * KPOINTS * BANDS]; /* rising within each side */
    double occupations[2 * KPOINTS * BANDS];
    psa_address orbitals;
};

/* The orbitals of rank `whose`, or of all for -1. */
static psa_pairs *describe(const struct drawn *d, int whose, psa_address gradients)
{
    static const int64_t miller[WAVES][3] = {{1, 0, -2}, {0, 1, 0}, {2, -1, 1}},
                         list[2][5] = {{0, 11, 3, 7, 5}, {0, 2, 9, 7, 10}};
    psa_pairs *pairs = NULL;
    OK(psa_pairs_create(&pairs));
    OK(psa_pairs_set_complex(pairs, d->is_complex));
    OK(psa_pairs_set_spinors(pairs, d->has_spinors));
    OK(psa_pairs_set_host(pairs, d->is_on_host, 0));
    OK(psa_pairs_set_scale(pairs, 0.3));
    OK(psa_pairs_set_list(pairs, d->has_list ? 5 : -1, list[0], list[1]));
    for (int at = 0; at < (1 + d->has_two_sets) * KPOINTS; at++) {
        int first = at * BANDS, end = first + BANDS;
        while (whose >= 0 && first < end && d->owner[first] != whose)
            first++;
        while (whose >= 0 && first < end && d->owner[end - 1] != whose)
            end--;
        const double k[3] = {0, 0, d->is_complex ? at % KPOINTS / 3.0 : 0};
        const int64_t offset = 8 * d->size * first, side = at / KPOINTS;
        if (first < end)
            OK(d->as_waves
                   ? psa_pairs_add_waves(pairs, side, k, 0.5, WAVES, miller[0], end - first,
                                         d->orbitals + offset, gradients + offset, 0,
                                         d->occupations + first)
                   : psa_pairs_add_kpoint(pairs, side, k, 0.5, end - first, d->orbitals + offset,
                                          gradients + offset, 0, d->occupations + first));
    }
    return pairs;
}

static int64_t keep_progress(int64_t done, int64_t total, void *left)
{
    *(int64_t *)left = total - done;
    return 0;
}

static void check_descriptor_stress(psa_plan *plan, const psa_green *green, const psa_pairs *all,
                                    const psa_pairs *own)
{
    double expected[9], stress[9], error = 0;
    OK(psa_exchange_stress(plan, green, all, expected));
    OK(psa_mpi_exchange_stress(mpi, plan, green, own, stress));
    for (int c = 0; c < 9; c++)
        error += fabs(stress[c] - expected[c]);
    expect(error < 1e-11 * fabs(expected[8]), "the stress of descriptors", 0);
}

/* Each bit of `features` is one. The bands of a k-point may lie on several ranks, and a rank may
 * have none. */
static void check_descriptor(psa_plan *plan, const psa_green *green, int64_t points, int features)
{
    enum { SIDE = KPOINTS * BANDS };
    struct drawn d = {features & 1, (features & 3) == 3, features & 4,
                      features & 8, features & 16,       features & 32};
    d.size = (d.as_waves ? (int64_t)2 * WAVES : (1 + d.is_complex) * points) * (1 + d.has_spinors);
    for (int i = 0; i < 2 * SIDE; i++) {
        d.owner[i] = (i % SIDE > 0 ? d.owner[i - 1] : 0) + (lrand48() % SIDE < ranks);
        d.owner[i] -= d.owner[i] == ranks;
        d.occupations[i] = drand48();
    }
    const int64_t count = d.size * 2 * SIDE;
    const psa_address by_one = random_on_device(count), by_all = copy_of(by_one, count);
    double *host = malloc((size_t)(16 * count)), expected = 0, energy = 0;
    d.orbitals = random_on_device(count);
    OK(psa_memory_download(context, host, d.orbitals, 8 * count));
    OK(psa_memory_download(context, host + count, by_all, 8 * count));
    struct drawn resident = d;
    resident.is_on_host = false;
    d.orbitals = d.is_on_host ? (intptr_t)host : d.orbitals;
    psa_pairs *all = describe(&resident, -1, by_one),
              *own = describe(&d, rank, d.is_on_host ? (intptr_t)(host + count) : by_all);
    int64_t left = 0;
    OK(psa_pairs_set_progress(own, keep_progress, &left));
    OK(psa_exchange(plan, green, all, &expected));
    OK(psa_mpi_exchange_pairs(mpi, plan, green, own, &energy));
    bool is_right = fabs(energy / expected - 1) < 1e-12 && left == 0;
    if (features % 5 == 0)
        check_descriptor_stress(plan, green, all, own);
    if (d.is_on_host)
        OK(psa_memory_upload(context, by_all, host + count, 8 * count));
    for (int i = 0; i < 2 * SIDE; i++)
        is_right &=
            d.owner[i] != rank || agree(by_all + 8 * d.size * i, by_one + 8 * d.size * i, d.size);
    expect(is_right, "descriptors", features);
    OK(psa_pairs_destroy(all));
    OK(psa_pairs_destroy(own));
    free(host);
}

/* The first orbital of a rank. With more than four, rank 2 has none. */
static int64_t first_of_chain(int64_t of, int64_t count)
{
    return ranks > 4 ? count * (of - (of > 2)) / (ranks - 1) : count * of / ranks;
}

static void check_tolerance(int64_t sets)
{
    enum { COUNT = 80 };
    static const int64_t grid[2][3] = {{8, 8, 200}, {1, 1, 1}};
    const int64_t points = 8 * 8 * 200, size = COUNT * points, first = first_of_chain(rank, COUNT),
                  count = first_of_chain(rank + 1, COUNT) - first;
    psa_plan *plan = NULL;
    psa_green *green = NULL;
    psa_options *options = NULL;
    OK(psa_options_create(&options));
    OK(psa_options_parse(options, "exact_below=0"));
    OK(psa_plan_create(context, grid[0], grid[1], options, &plan));
    OK(psa_options_destroy(options));
    OK(psa_green_create(plan, spacing, NULL, &green));
    double *phi = calloc(3 * size, sizeof *phi), *gradients[2] = {phi + size, phi + 2 * size},
           energy[2], estimate = 0, share = 0, sums[2] = {0, 0};
    char reason[1024];
    for (int64_t i = 0; i < COUNT; i++)
        add_chain_orbital(phi + i * points, grid[0], 1, i, COUNT, 0.7);
    psa_pairs *pairs = NULL;
    OK(psa_pairs_create(&pairs));
    OK(psa_pairs_set_host(pairs, 1, 0));
    OK(psa_pairs_set_localised(pairs, 1));
    for (int side = 0; side < sets; side++)
        OK(psa_pairs_set_orbitals(pairs, side, count, (intptr_t)(phi + first * points), 0, NULL));
    for (int k = 0; k < 2; k++) {
        OK(psa_pairs_set_gradients(pairs, sets - 1, (intptr_t)gradients[k], 0));
        OK(psa_pairs_set_tolerance(pairs, k * 1e-3));
        OK(psa_mpi_exchange_pairs(mpi, plan, green, pairs, &energy[k]));
    }
    OK(psa_pairs_get_report(pairs, &estimate, &share, reason, sizeof reason));
    OK(psa_pairs_get_choice(pairs, reason, sizeof reason));
    for (int64_t i = 0; i < count * points; i++) {
        sums[0] += pow(gradients[1][i] - gradients[0][i], 2);
        sums[1] += pow(gradients[0][i], 2);
    }
    MPI_Allreduce(MPI_IN_PLACE, sums, 2, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
    const double error = sqrt(sums[0] / sums[1]);
    if (strstr(reason, "no BLAS") == NULL)
        expect(share < 0.4 && error < 1e-3 && estimate < 3 * error && error < 3 * estimate &&
                   fabs(energy[1] / energy[0] - 1) < 1e-3,
               "localised orbitals to a tolerance", (int)sets);
    else if (rank == 0)
        printf("ok %d - a tolerance # SKIP there is no fast BLAS here\n", tests + 1);
    tests += strstr(reason, "no BLAS") != NULL;

    OK(psa_pairs_set_localised(pairs, rank > 0));
    OK(psa_mpi_exchange_pairs(mpi, plan, green, pairs, &energy[1]));
    expect(fabs(energy[1] / energy[0] - 1) < 1e-3, "only some ranks call their orbitals localised",
           (int)sets);
    const int64_t all_bytes = property("bytes_sent"), pair[2] = {0, 1};
    OK(psa_pairs_set_list(pairs, 1, pair, pair + 1));
    OK(psa_mpi_exchange_pairs(mpi, plan, green, pairs, &energy[1]));
    expect(property("bytes_sent") <= (ranks > 1 && count > 0 ? all_bytes / 8 : all_bytes),
           "blocks with no pair are not sent", (int)sets);
    OK(psa_pairs_set_tolerance(pairs, rank > 0 ? 1e-3 : 1e-2));
    expect((psa_mpi_exchange_pairs(mpi, plan, green, pairs, NULL) == PSA_ERROR_ARGUMENT) ==
               (ranks > 1),
           "tolerances must agree", (int)sets);
    OK(psa_pairs_destroy(pairs));
    OK(psa_plan_destroy(plan));
    free(phi);
}

static void check_solve(const int64_t grid[2][3], psa_plan *whole, const psa_green *of_whole,
                        int variant)
{
    const int64_t *n = grid[0], plane = n[0] * n[1], squared = (int64_t)ranks * ranks;
    const int64_t first = n[2] * rank * rank / squared,
                  planes = n[2] * (rank + 1) * (rank + 1) / squared - first;
    const psa_address rho = random_on_device(plane * n[2]),
                      slab = copy_of(rho + 8 * first * plane, planes * plane);
    psa_plan *plan = NULL;
    psa_green *green = NULL;
    double expected = 0, energy = 0;
    OK(psa_solve(whole, of_whole, rho, rho, &expected));
    OK(psa_mpi_plan_create(mpi, n, grid[1], planes, NULL, &plan));
    OK(psa_green_create(plan, spacing, NULL, &green));
    OK(psa_mpi_solve(mpi, plan, green, slab, slab, &energy));
    expect(fabs(energy / expected - 1) < 1e-12 &&
               agree(slab, rho + 8 * first * plane, planes * plane),
           "solve", variant);
    OK(psa_plan_destroy(plan));
}

static void expect_refusal(int status, const char *words)
{
    char message[2048];
    psa_error_message(message, sizeof message);
    expect(status != PSA_OK && strstr(message, words) != NULL, words, status);
}

/* The last rank has another problem than the rest, or a bad potential. */
static void check_disagreements(psa_address phi, psa_address untouched)
{
    const bool is_wrong = rank == ranks - 1;
    const int64_t *n = grids[3][0], planes = 6 * (rank + 1) / ranks - 6 * rank / ranks;
    const char *const cases[][2] = {{"", "periodic[1] differs"},
                                    {"", "length_b differs"},
                                    {"beta=-1,omega=0.11", "beta differs"},
                                    {"g0=ewald", "at_zero differs"}};
    psa_plan *plan = NULL, *part = NULL;
    psa_green *green = NULL;
    OK(psa_mpi_plan_create(mpi, n, grids[3][1], planes, NULL, &part));
    for (int c = 0; c < 4; c++) {
        const double own_spacing[3] = {0.3, is_wrong && c == 1 ? 0.3500001 : 0.35, 0.4};
        psa_options *options = NULL;
        OK(psa_options_create(&options));
        OK(psa_options_parse(options, is_wrong ? cases[c][0] : ""));
        OK(psa_plan_create(context, n, grids[is_wrong && c == 0 ? 2 : 3][1], NULL, &plan));
        OK(psa_green_create(plan, own_spacing, options, &green));
        expect_refusal(psa_mpi_exchange(mpi, plan, green, 2, phi, 0, 0, NULL, NULL, 0, 1, NULL),
                       cases[c][1]);
        OK(psa_green_create(part, own_spacing, options, &green));
        if (c > 0)
            expect_refusal(psa_mpi_solve(mpi, part, green, phi, phi, NULL), cases[c][1]);
        OK(psa_options_destroy(options));
    }
    OK(psa_green_create(part, (double[]){0.3, nextafter(0.35, rank), 0.4}, NULL, &green));
    expect_refusal(psa_mpi_solve(mpi, part, green, phi, is_wrong ? 0 : phi, NULL),
                   "potential is the null");
    expect_refusal(psa_mpi_solve(mpi, part, green, phi, is_wrong ? phi + 8 : phi, NULL),
                   "partly overlap");
    expect(agree(phi, untouched, 480), "no rank's density is overwritten", 0);
}

/* The last rank's descriptor does not go with the others. */
static void check_wrong_descriptors(psa_plan *plan, psa_address phi)
{
    const char *const causes[] = {"the scale differs", "the list differs", "not on one mesh",
                                  "ends after"};
    psa_green *green = NULL;
    psa_options *options = NULL;
    OK(psa_options_create(&options));
    OK(psa_options_parse(options, "g0=ewald,mesh_z=2"));
    OK(psa_green_create(plan, spacing, options, &green));
    OK(psa_options_destroy(options));
    for (int c = 0; c < 4; c++) {
        const int wrong = rank == ranks - 1 ? c : -1;
        psa_pairs *pairs = NULL;
        OK(psa_pairs_create(&pairs));
        OK(psa_pairs_set_complex(pairs, 1));
        OK(psa_pairs_set_scale(pairs, wrong == 0 ? 2 : 1));
        OK(psa_pairs_set_list(pairs, 1, &(int64_t){0}, &(int64_t){wrong == 1}));
        OK(psa_pairs_add_kpoint(pairs, PSA_LEFT, (double[]){0, 0, wrong == 2 ? 0.3 : 0.5}, 1,
                                wrong == 3 ? 2 : 1, phi, 0, 0, NULL));
        expect_refusal(psa_mpi_exchange_pairs(mpi, plan, green, pairs, NULL), causes[c]);
        OK(psa_pairs_destroy(pairs));
    }
}

static int64_t supply_flat(const double *shift, double *values, void *points)
{
    for (int64_t p = 0; p < *(int64_t *)points; p++)
        values[p] = shift[2] == 0 ? 3 : 5;
    return 0;
}

/* Constant orbitals at k = 0 and 1/2, on the first rank and the last, in a cube of side 6. */
static int exchange_two_points(psa_plan *plan, const psa_green *green, psa_address ones,
                               double second, double *energy)
{
    psa_pairs *pairs = NULL;
    OK(psa_pairs_create(&pairs));
    OK(psa_pairs_set_complex(pairs, 1));
    for (int k = 0; k < 2; k++)
        if (rank == k * (ranks - 1))
            OK(psa_pairs_add_kpoint(pairs, PSA_LEFT, (double[]){0, 0, k * second}, 0.5, 1, ones, 0,
                                    0, NULL));
    const int status = psa_mpi_exchange_pairs(mpi, plan, green, pairs, energy);
    OK(psa_pairs_destroy(pairs));
    return status;
}

/* No rank has the whole mesh, and the first has only k = 0. */
static void check_mesh_over_ranks(psa_plan *plan, int64_t points)
{
    const double cube[9] = {6, 0, 0, 0, 6, 0, 0, 0, 6};
    double *values = calloc((size_t)(2 * points), sizeof *values), energy = 0, expected = 0;
    psa_green *own = NULL, *built = NULL;
    psa_options *options = NULL;
    OK(psa_green_create_from_spectrum(plan, values, points, 216.0 / (double)points, &own));
    OK(psa_green_set_supplier(own, supply_flat, &points));
    for (int64_t p = 0; p < points; p++)
        values[2 * p] = 1 / sqrt(216);
    const psa_address ones = random_on_device(2 * points);
    OK(psa_memory_upload(context, ones, values, 16 * points));
    free(values);
    OK(exchange_two_points(plan, own, ones, 0.5, &energy));
    expect(fabs(energy * 216 + 2) < 1e-12, "the supplier serves every rank", 0);

    OK(psa_green_create_cell(plan, cube, NULL, &built));
    OK(exchange_two_points(plan, built, ones, 0.5, &energy));
    OK(psa_options_create(&options));
    OK(psa_options_parse(options, "g0=ewald,mesh_z=2"));
    OK(psa_green_update(built, NULL, options));
    OK(exchange_two_points(plan, built, ones, 0.500001, &expected));
    expect(fabs(energy / expected - 1) < 1e-12, "the ranks find their mesh together", 0);
    OK(psa_options_parse(options, "mesh_z=4"));
    OK(psa_green_update(built, NULL, options));
    expect_refusal(exchange_two_points(plan, built, ones, 0.5, NULL), "is missing");
    OK(psa_options_destroy(options));
}

/* A seeded draw of a cell and an interaction, the same on every rank. */
static void draw_green(psa_green *green, const int64_t periodic[3])
{
    const char *const interactions[] = {"alpha=1,beta=0,screening=0.7",
                                        "beta=-1,omega=0.4,screening=0",
                                        "alpha=0.2,beta=0.5,omega=0.3,screening=0"};
    double cell[9];
    psa_options *options = NULL;
    for (int k = 0; k < 9; k++)
        cell[k] =
            drand48() * (k % 4 == 0 || (periodic[k / 3] && periodic[k % 3])) + 3 * (k % 4 == 0);
    OK(psa_options_create(&options));
    OK(psa_options_parse(options, interactions[lrand48() % 3]));
    OK(psa_green_update(green, cell, options));
    OK(psa_options_destroy(options));
}

/* The last rank gets it wrong. */
static void check_errors(void)
{
    const bool is_wrong = rank == ranks - 1;
    psa_plan *plan = NULL, *part = NULL;
    psa_green *green = whole_solver(grids[3], &plan), *of_part = NULL;
    const int64_t points = 240, *n = grids[3][0], planes = is_wrong ? 6 : 0;
    const psa_address phi = random_on_device(2 * points), gradients = copy_of(phi, 2 * points);
    psa_mpi *other = NULL;
    char last[32];
    snprintf(last, sizeof last, "rank %d: its own", ranks - 1);
    expect_refusal(
        psa_mpi_agree(mpi, is_wrong ? psa_error_report(PSA_ERROR_MEMORY, "its own") : PSA_OK),
        last);
    expect_refusal(psa_mpi_create(is_wrong ? NULL : context, &(MPI_Comm){MPI_COMM_WORLD}, &other),
                   "context is NULL");
    expect_refusal(psa_mpi_create(context, &(MPI_Comm){MPI_COMM_NULL}, &other), "communicator");
    expect_refusal(psa_mpi_agree((psa_mpi *)plan, 0), "never created");
    expect_refusal(psa_mpi_set_int(mpi, "message_bytes", 0), "8 to 2^30");
    expect_refusal(psa_mpi_exchange(mpi, plan, is_wrong ? NULL : green, 2, phi, gradients, 0, NULL,
                                    NULL, 0, 1, NULL),
                   "green is NULL");
    expect_refusal(
        psa_mpi_exchange(mpi, plan, green, 2 + is_wrong, phi, gradients, 0, NULL, NULL, 0, 1, NULL),
        "ends after");
    if (ranks > 1) {
        expect_refusal(psa_mpi_exchange(mpi, plan, green, 2, phi, gradients, 0, NULL, NULL, 0,
                                        1 + is_wrong, NULL),
                       "scale differs");
        expect_refusal(psa_mpi_exchange(mpi, plan, green, 2, phi, is_wrong ? 0 : gradients, 0, NULL,
                                        NULL, 0, 1, NULL),
                       "gradients is 0 here");
        expect_refusal(
            psa_mpi_plan_create(mpi, grids[2 + is_wrong][0], grids[3][1], planes, NULL, &part),
            "n[1] differs");
    }
    expect(agree(gradients, phi, 2 * points), "a refusal changes nothing", 0);
    expect_refusal(psa_mpi_plan_create(mpi, n, grids[3][1], planes / 2, NULL, &part),
                   "add up to 3");
    expect_refusal(psa_mpi_solve(mpi, plan, green, phi, phi, NULL), "psa_mpi_plan_create");
    OK(psa_mpi_plan_create(mpi, n, grids[3][1], planes, NULL, &part));
    OK(psa_green_create(part, spacing, NULL, &of_part));
    expect_refusal(psa_mpi_solve(mpi, part, is_wrong ? green : of_part, phi, phi, NULL),
                   "another plan");

    if (ranks > 1) {
        check_disagreements(phi, gradients);
        check_wrong_descriptors(plan, phi);
    }

    /* This one fails in mid-flight, with messages under way: one solve fits, a pair does not. */
    psa_options *options = NULL;
    int64_t bytes = 0;
    OK(psa_plan_estimate(context, grids[0][0], grids[0][1], NULL, (int64_t[3]){0}, &bytes));
    OK(psa_options_create(&options));
    OK(psa_options_set_int(options, "workspace_limit", is_wrong ? bytes : 0));
    OK(psa_plan_create(context, grids[0][0], grids[0][1], options, &plan));
    OK(psa_options_destroy(options));
    OK(psa_green_create(plan, spacing, NULL, &green));
    expect_refusal(psa_mpi_exchange(mpi, plan, green, 2, phi, gradients, 0, NULL, NULL, 0, 1, NULL),
                   "workspace_limit");
}

/* One orbital of 2.4 GiB on each of two ranks. Both are 1, so every sum is known. */
static void check_long_messages(void)
{
    const int64_t n[3] = {750, 750, 576}, points = n[0] * n[1] * n[2];
    psa_plan *plan = NULL;
    psa_green *green = NULL;
    psa_options *options = NULL;
    psa_address phi = 0;
    double energy = 0, ends[2] = {0, 0};
    OK(psa_options_create(&options));
    OK(psa_options_parse(options, "g0=value,g0_value=1,tile_left=1,tile_right=1"));
    OK(psa_plan_create(context, n, grids[3][1], options, &plan));
    OK(psa_green_create(plan, (const double[]){1, 1, 1}, options, &green));
    OK(psa_options_destroy(options));
    OK(psa_memory_allocate(context, 16 * points, "test", &phi));
    OK(psa_memory_set(context, phi + 8 * points, 0, 8 * points));
    OK(psa_memory_upload(context, phi, &(double){1}, 8));
    for (int64_t done = 1; done < points; done *= 2)
        OK(psa_memory_copy(context, phi + 8 * done, phi,
                           8 * (done < points - done ? done : points - done)));
    OK(psa_mpi_exchange(mpi, plan, green, 1, phi, phi + 8 * points, 0, NULL, NULL, 0, 1, &energy));
    OK(psa_memory_download(context, &ends[0], phi + 8 * points, 8));
    OK(psa_memory_download(context, &ends[1], phi + 16 * points - 8, 8));
    expect(fabs(energy / (-0.5 * ranks * ranks * (double)points) - 1) < 1e-9 &&
               fabs(ends[0] + ranks) + fabs(ends[1] + ranks) < 1e-6,
           "messages over 2 GiB", 0);
}

static int print_threads(void)
{
    int64_t threads = 0;
    MPI_Init(NULL, NULL);
    OK(psa_context_create("cpu", NULL, &context));
    OK(psa_context_get_int(context, "threads", &threads));
    printf("%d\n", (int)threads);
    MPI_Finalize();
    return psa_context_destroy(context);
}

int main(int argc, char **argv)
{
    if (argc > 1 && strcmp(argv[1], "threads") == 0)
        return print_threads();
    /* Open MPI 5 sends straight between GPUs only if one is current as it starts. */
    const int created = psa_context_create(argc > 1 ? argv[1] : "auto", NULL, &context);
    psa_context_enter(context);
    MPI_Init(&argc, &argv);
    OK(created);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    OK(ranks <= MAX_RANKS ? PSA_OK
                          : psa_error_report(PSA_ERROR_ARGUMENT, "too many ranks for this test"));
    OK(psa_context_leave(context));
    OK(psa_mpi_create(context, &(MPI_Comm){MPI_COMM_WORLD}, &mpi));
    srand48(7 + ranks);
    const int64_t is_aware = property("gpu_aware");
    const bool is_cpu = argc > 1 && strcmp(argv[1], "cpu") == 0;
    if (argc > 2)
        check_long_messages();
    for (int g = 0; g < 4 && argc <= 2; g++) {
        psa_plan *plan = NULL;
        psa_green *green = whole_solver(grids[g], &plan);
        const int64_t *n = grids[g][0];
        OK(psa_mpi_set_int(mpi, "gpu_aware", is_aware && (g + rank) % 2 == 0));
        OK(psa_mpi_set_int(mpi, "message_bytes", g == 1 ? 200 + rank : 1 << 30));
        check_solve(grids[g], plan, green, g);
        for (int variant = 0; variant < 4; variant++) {
            if (variant < 2 || variant == g)
                check_exchange(plan, green, n[0] * n[1] * n[2], variant);
            draw_green(green, grids[g][1]);
        }
        if (g == 0)
            check_errors();
        if (g == 3)
            check_mesh_over_ranks(plan, n[0] * n[1] * n[2]);
        for (int round = 0; round < (is_cpu ? 8 * g : g == 3 ? 4 : 0); round++)
            check_descriptor(plan, green, n[0] * n[1] * n[2],
                             round == 0 ? 15 : (int)(lrand48() % 64));
    }
    if (is_cpu && argc <= 2 && ranks >= 4)
        check_tolerance(1 + (ranks == 4));
    OK(psa_mpi_destroy(mpi));
    if (rank == 0)
        printf("# gpu_aware is %d\n1..%d\n", (int)is_aware, tests);
    OK(psa_context_enter(context));
    MPI_Finalize();
    return psa_context_destroy(context) != PSA_OK || failures > 0;
}
