/* The host's points become the left set of an ordinary exchange, and their images the right one.
 * Each rank makes a share of the images, and the loop weighs each meeting by its orbit. */
#include "symmetry/symmetry.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "charges/projections.h"
#include "exchange/exchange.h"
#include "exchange/settle.h"
#include "orbitals/communicator.h"
#include "symmetry/orbits.h"

/* Where a pair cut-off is a sphere about G = 0 and not about q - k, equivalent blocks lose
 * different waves at its edge. They lose next to nothing if its radius is about twice the
 * orbitals'. */
#define LEAST_CUTOFF_RATIO 1.95

struct unfolding {
    psa_plan *plan;
    const psa_green *green;
    const struct exchange *given;
    struct symmetry *symmetry;
    struct orbits orbits;
    struct sites sites;
    int64_t point_counts[2], image_count;
    struct exchange mesh;  /* the points and every image, with no arrays */
    struct exchange parts; /* what this rank solves */
    int64_t *first_bands;  /* of each right part, among its source's */
};

bool psai_uses_symmetry(const struct symmetry *symmetry, const struct exchange *exchange)
{
    return symmetry != NULL && psai_has_shifts(exchange);
}

static struct little_group *source_of(const struct unfolding *u, int64_t image)
{
    return &u->orbits.points[PSA_RIGHT][u->orbits.images[image].source];
}

static int operation_number(const struct unfolding *u, int64_t image)
{
    return source_of(u, image)->operation_of[u->orbits.images[image].point];
}

static const struct operation *operation_of(const struct unfolding *u, int64_t image)
{
    return &u->symmetry->group.operation[operation_number(u, image)];
}

static int find_stars(struct unfolding *u)
{
    for (int side = 0; side <= u->given->has_two_sets; side++) {
        const struct orbital_set *set = &u->given->set[side];
        struct little_group *points = calloc((size_t)set->block_count, sizeof *points);
        if (points == NULL)
            return PSA_OUT_OF_HOST_MEMORY("the stars of the k-points");
        u->orbits.points[side] = u->orbits.points[PSA_RIGHT] = points;
        u->point_counts[side] = u->point_counts[PSA_RIGHT] = set->block_count;
        u->image_count = 0;
        for (int64_t p = 0; p < set->block_count; p++) {
            points[p].block = &set->blocks[p];
            points[p].components = components_of(u->given);
            points[p].sites = &u->sites;
            points[p].projections = projections_of(u->given, side, set->blocks[p].first);
            psai_find_star(&u->symmetry->group, &points[p]);
            u->image_count += points[p].star_size;
        }
    }
    return PSA_OK;
}

/* A star's weight is shared by its points. The occupations follow the blocks. */
static int list_images(struct unfolding *u)
{
    const struct orbital_set *sources = side_of(u->given, PSA_RIGHT);
    struct orbital_set *set = &u->mesh.set[PSA_RIGHT];
    for (int64_t p = 0; p < sources->block_count; p++)
        set->count += u->orbits.points[PSA_RIGHT][p].star_size * sources->blocks[p].count;
    u->orbits.images = calloc((size_t)u->image_count + 1, sizeof *u->orbits.images);
    set->blocks = calloc(1, (size_t)u->image_count * sizeof *set->blocks +
                                (size_t)(set->count + 1) * sizeof(double));
    if (u->orbits.images == NULL || set->blocks == NULL)
        return PSA_OUT_OF_HOST_MEMORY("the images of the k-points");
    double *occupations = (double *)(set->blocks + u->image_count);
    for (int64_t p = 0; p < sources->block_count; p++) {
        const int star_size = u->orbits.points[PSA_RIGHT][p].star_size;
        for (int point = 0; point < star_size; point++) {
            struct band_block *image = &set->blocks[set->block_count];
            u->orbits.images[set->block_count] = (struct image){p, point};
            *image = sources->blocks[p];
            image->weight /= star_size;
            image->occupations = occupations;
            for (int64_t i = 0; i < image->count; i++)
                *occupations++ = sources->blocks[p].occupations[i] / star_size;
            psai_turn_k(operation_of(u, set->block_count++), sources->blocks[p].k, image->k);
        }
    }
    return PSA_OK;
}

static bool cutoff_bites(const struct unfolding *u)
{
    double largest = 0;
    if (!u->green->has_cell || u->green->recipe.sphere == 0 || u->green->recipe.is_centred)
        return false;
    EACH_BLOCK (block, side_of(u->given, PSA_RIGHT)) {
        for (int64_t w = 0; w < block->waves && block->count > 0; w++) {
            const int64_t *m = block->miller + 3 * w;
            largest =
                fmax(largest, reciprocal_length(&u->green->cell,
                                                (const double[]){(double)m[0] + block->k[0],
                                                                 (double)m[1] + block->k[1],
                                                                 (double)m[2] + block->k[2]}));
        }
    }
    return sqrt(u->green->recipe.sphere) < LEAST_CUTOFF_RATIO * largest;
}

#define FALL_SHORT(u, ...) \
    snprintf((u)->symmetry->shortfall, sizeof(u)->symmetry->shortfall, __VA_ARGS__)

/* Unless the operator itself has the symmetry, every band is open. */
static int find_closed_bands(struct unfolding *u)
{
    bool is_symmetric = !cutoff_bites(u);
    if (!is_symmetric)
        FALL_SHORT(u, "pair_cutoff cuts into the pair densities, so equivalent blocks differ");
    for (int side = PSA_RIGHT; side >= !u->given->has_two_sets; side--) {
        for (int64_t p = 0; p < u->point_counts[side] && is_symmetric; p++) {
            struct little_group *point = &u->orbits.points[side][p];
            const double *k = point->block->k;
            PSA_TRY(psai_test_closure(u->plan, &u->symmetry->group, u->symmetry->leeway, point));
            is_symmetric = side == PSA_LEFT || point->is_invariant;
            if (!is_symmetric)
                FALL_SHORT(u,
                           "the occupied bands at (%.6g, %.6g, %.6g) lack the symmetry of that "
                           "k-point",
                           k[0], k[1], k[2]);
            else if (point->closed < point->block->count &&
                     (side == PSA_LEFT || !u->given->has_two_sets))
                FALL_SHORT(u,
                           "only %" PRId64 " of the %" PRId64 " bands at (%.6g, %.6g, %.6g) go "
                           "into one another under its operations",
                           point->closed, point->block->count, k[0], k[1], k[2]);
        }
    }
    for (int side = 0; side < 2 && !is_symmetric; side++)
        for (int64_t p = 0; p < u->point_counts[side]; p++)
            u->orbits.points[side][p].closed = 0;
    return PSA_OK;
}

/* Gives a part of a point's bands. `first` counts within the point, until the set is numbered. */
static struct band_block part_of(const struct little_group *point, struct band_block whole,
                                 int part)
{
    whole.first = part == CLOSED_BANDS ? 0 : point->closed;
    whole.count = part == CLOSED_BANDS ? point->closed : whole.count - point->closed;
    whole.occupations += whole.first;
    return whole;
}

static void number_orbitals(struct orbital_set *set)
{
    EACH_BLOCK (block, set) {
        block->first = set->count;
        set->count += block->count;
    }
}

static void make_left_parts(struct unfolding *u)
{
    struct orbital_set *set = &u->parts.set[PSA_LEFT];
    EACH_BLOCK (part, set) {
        const struct little_group *point =
            &u->orbits.points[PSA_LEFT][(part - set->blocks) / PARTS];
        *part = part_of(point, *point->block, (int)((part - set->blocks) % PARTS));
        part->orbitals = host_address(bands_at(point, part->orbitals, part->first, 0).values);
        if (u->orbits.has_gradients)
            part->gradients = host_address(bands_at(point, part->gradients, part->first, 0).values);
    }
    number_orbitals(set);
}

/* Gives a right part its bands, and returns the left bands that meet each. Only a closed part gets
 * gradients, and one that gets none leaves out its empty bands. */
static double survey_part(struct unfolding *u, int64_t index)
{
    const struct orbital_set *left = &u->parts.set[PSA_LEFT];
    struct band_block *part = &u->parts.set[PSA_RIGHT].blocks[index];
    *part = part_of(source_of(u, index / PARTS), u->mesh.set[PSA_RIGHT].blocks[index / PARTS],
                    (int)(index % PARTS));
    part->miller = NULL;
    part->gradients = 0;
    double met = 0;
    for (int64_t b = 0; b < left->block_count && part->count > 0; b++) {
        double factors[2] = {0, 0};
        if (left->blocks[b].count > 0)
            psai_weigh_orbit(&u->orbits, b, index, factors);
        met += factors[PSA_RIGHT] != 0 ? (double)left->blocks[b].count : 0;
        part->gradients |= u->orbits.has_gradients && factors[PSA_LEFT] != 0;
    }
    while (part->gradients == 0 && part->count > 0 && part->occupations[part->count - 1] == 0)
        part->count--;
    return met;
}

/* A part's arrays share the allocation of its Miller indices. */
static int make_image(struct unfolding *u, int64_t index, struct range bands)
{
    struct band_block *part = &u->parts.set[PSA_RIGHT].blocks[index];
    const struct little_group *source = source_of(u, index / PARTS);
    const struct operation *operation = operation_of(u, index / PARTS);
    u->first_bands[index] = part->first + bands.first;
    part->occupations += bands.first;
    part->count = bands.end - bands.first;
    if (part->count == 0)
        return PSA_OK;
    const int64_t doubles = 2 * part->count * source->components * part->waves;
    part->miller = calloc((size_t)(3 * part->waves + (1 + (part->gradients != 0)) * doubles + 1),
                          sizeof *part->miller);
    if (part->miller == NULL)
        return PSA_OUT_OF_HOST_MEMORY("the images of the orbitals");
    part->orbitals = host_address(part->miller + 3 * part->waves);
    part->gradients = part->gradients != 0 ? part->orbitals + doubles * REAL_BYTES : 0;
    for (int64_t w = 0; w < part->waves; w++)
        psai_turn_miller(operation, source->block->miller + 3 * w, part->miller + 3 * w);
    psai_apply_operation(
        operation, source->block->miller, NULL,
        bands_at(source, source->block->orbitals, u->first_bands[index], part->count),
        host_pointer(part->orbitals));
    return PSA_OK;
}

static int turn_projections(struct unfolding *u)
{
    const struct orbital_set *set = &u->parts.set[PSA_RIGHT];
    PSA_TRY(psai_new_projections(&u->parts, set->count, &u->parts.projections[PSA_RIGHT]));
    for (int64_t b = 0; b < set->block_count; b++) {
        const struct little_group *source = source_of(u, b / PARTS);
        psai_turn_projections(
            &u->sites, operation_number(u, b / PARTS), source->block->k,
            projections_at_point(source, false, u->first_bands[b], set->blocks[b].count),
            projections_of(&u->parts, PSA_RIGHT, set->blocks[b].first).values);
    }
    return PSA_OK;
}

/* The images' bands are laid end to end, each as long as its work, and cut into equal shares. */
static int make_right_parts(struct unfolding *u, double *costs)
{
    struct orbital_set *set = &u->parts.set[PSA_RIGHT];
    const psa_communicator *communicator = u->given->communicator;
    double total = 0, before = 0;
    for (int64_t b = 0; b < set->block_count; b++) {
        costs[b] = survey_part(u, b);
        total += costs[b] * (double)set->blocks[b].count;
    }
    for (int64_t b = 0; b < set->block_count; b++) {
        const double count = (double)set->blocks[b].count;
        int64_t ends[2] = {0, 0};
        for (int e = 0; e < 2 && costs[b] > 0; e++) {
            const double end =
                total * (double)(rank_in(communicator) + e) / (double)ranks_in(communicator);
            ends[e] = llround(fmax(0, fmin(count, (end - before) / costs[b])));
        }
        before += costs[b] * count;
        PSA_TRY(make_image(u, b, (struct range){ends[0], ends[1]}));
    }
    number_orbitals(set);
    PSA_TRY(turn_projections(u));
    return psai_check_spheres(u->plan, &u->parts);
}

static int make_parts(struct unfolding *u)
{
    struct orbital_set *sets = u->parts.set;
    const int64_t counts[2] = {PARTS * u->point_counts[PSA_LEFT], PARTS * u->image_count};
    for (int side = 0; side < 2; side++) {
        sets[side].blocks = calloc((size_t)counts[side] + 1, sizeof *sets->blocks);
        sets[side].block_count = sets[side].blocks != NULL ? counts[side] : 0;
    }
    u->first_bands = calloc((size_t)counts[PSA_RIGHT] + 1, sizeof *u->first_bands);
    double *costs = calloc((size_t)counts[PSA_RIGHT] + 1, sizeof *costs);
    int status = PSA_OK;
    if (sets[0].blocks != NULL && sets[1].blocks != NULL && u->first_bands != NULL &&
        costs != NULL) {
        make_left_parts(u);
        status = make_right_parts(u, costs);
    } else {
        status = PSA_OUT_OF_HOST_MEMORY("the images of the orbitals");
    }
    free(costs);
    return status;
}

/* The share of the pairs of a point and an image that are solved. */
static double share_solved(const struct unfolding *u, int64_t p, int64_t image)
{
    const struct little_group *point = &u->orbits.points[PSA_LEFT][p],
                              *source = source_of(u, image);
    double share = 0;
    for (int k = 0; k < PARTS * PARTS; k++) {
        const struct band_block left = part_of(point, *point->block, k / PARTS),
                                right = part_of(source, *source->block, k % PARTS);
        double factors[2] = {0, 0};
        bool acts = k % PARTS == CLOSED_BANDS && right.count > 0;
        for (int64_t i = 0; i < right.count; i++)
            acts |= right.occupations[i] != 0;
        if (acts && left.count > 0)
            psai_weigh_orbit(&u->orbits, PARTS * p + k / PARTS, PARTS * image + k % PARTS, factors);
        if (factors[PSA_RIGHT] != 0)
            share += (double)(left.count * right.count) /
                     (double)(point->block->count * source->block->count);
    }
    return share;
}

/* Without symmetry a host would list every star, and one set would solve each block once. */
static void count_blocks(const struct unfolding *u)
{
    struct symmetry *symmetry = u->symmetry;
    double solved = 0;
    for (int64_t p = 0; p < u->point_counts[PSA_LEFT]; p++) {
        for (int64_t image = 0; image < u->image_count; image++) {
            solved += share_solved(u, p, image);
            symmetry->all +=
                psai_is_wanted(&u->orbits, p, image) ? u->orbits.points[PSA_LEFT][p].star_size : 0;
        }
    }
    symmetry->solved = llround(solved);
    if (!u->given->has_two_sets)
        symmetry->all = (symmetry->all + u->image_count) / 2;
}

static int unfold(struct unfolding *u)
{
    const psa_green *green = u->green;
    int64_t mesh[3] = {1, 1, 1};
    for (int a = 0; a < 3 && green->has_cell; a++)
        mesh[a] = psai_option_int(&green->settings, AXIS_OPTION(mesh, a));
    PSA_REQUIRE(plan_is_periodic(u->plan), "pairs has symmetry, so every axis must be periodic");
    PSA_REQUIRE(u->given->list_count < 0, "pairs has symmetry, so it must have no list");
    const struct cell *cell = u->given->atoms != NULL ? &u->given->atoms->cell
                              : green->has_cell       ? &green->cell
                                                      : NULL;
    PSA_REQUIRE(cell != NULL || !u->given->has_spinors,
                "symmetry turns spinors by the cell, and green is the host's own and has none");
    PSA_REQUIRE(u->given->set[PSA_RIGHT].blocks->gradients == 0,
                "pairs has symmetry, so its right side must have no gradients");
    PSA_TRY(psai_fit_group(&u->symmetry->group, cell, mesh));
    PSA_TRY(psai_sites_open(&u->sites));
    PSA_TRY(find_stars(u));
    PSA_TRY(list_images(u));
    PSA_TRY(psai_settle(green, &u->mesh, &u->green));
    u->orbits.mesh = u->given->skips_off_mesh ? u->green : NULL;
    PSA_TRY(find_closed_bands(u));
    count_blocks(u);
    return make_parts(u);
}

/* Of f <band|gradient>. */
static double sum_overlaps(struct bands bands, struct bands gradients, const double *occupations)
{
    const int64_t size = bands.components * bands.waves;
    double sum = 0;
    for (int64_t i = 0; i < bands.count; i++) {
        double overlap = 0;
        for (int64_t k = i * size; k < (i + 1) * size; k++)
            overlap += bands.values[k][0] * gradients.values[k][0] +
                       bands.values[k][1] * gradients.values[k][1];
        sum += occupations[i] * overlap;
    }
    return sum;
}

/* The loop's own energy has the wrong factors when both sides get gradients, so *energy comes from
 * those. */
static int fold_gradients(const struct unfolding *u, double *energy)
{
    EACH_BLOCK (part, &u->parts.set[PSA_RIGHT]) {
        const int64_t index = part - u->parts.set[PSA_RIGHT].blocks, first = u->first_bands[index];
        const struct little_group *source = source_of(u, index / PARTS);
        if (part->count == 0 || part->gradients == 0)
            continue;
        psai_add_turned_back(operation_of(u, index / PARTS), source->block->miller,
                             host_pointer(part->gradients),
                             bands_at(source, source->block->gradients, first, part->count));
        psai_add_projections_turned_back(
            &u->sites, operation_number(u, index / PARTS), source->block->k,
            projections_of(&u->parts, PSA_RIGHT, part->first).gradients,
            projections_at_point(source, true, first, part->count));
    }
    for (int64_t p = 0; p < u->point_counts[PSA_LEFT]; p++) {
        const struct little_group *point = &u->orbits.points[PSA_LEFT][p];
        const struct band_block *block = point->block;
        PSA_TRY(psai_symmetrise_gradients(u->plan, &u->symmetry->group, point));
        *energy +=
            sum_overlaps(bands_at(point, block->orbitals, 0, block->count),
                         bands_at(point, block->gradients, 0, block->count), block->occupations) +
            sum_overlaps(projections_at_point(point, false, 0, block->count),
                         projections_at_point(point, true, 0, block->count), block->occupations);
    }
    return PSA_OK;
}

static int solve(struct unfolding *u, const struct tolerance_request *request, double *stress)
{
    psa_communicator *communicator = u->given->communicator;
    const double share = u->given->has_two_sets ? 1 : 0.5,
                 unit = -u->given->scale * u->green->volume_element;
    double energy = 0;
    PSA_TRY(psai_exchange_to_tolerance(u->green, &u->parts, request, stress));
    double *slopes = stress != NULL ? stress : u->given->slopes;
    if (slopes != NULL) {
        const int64_t count = stress != NULL ? 9 : 3 * u->given->atoms->count;
        if (stress != NULL)
            psai_symmetrise_tensor(&u->symmetry->group, stress);
        else
            PSA_TRY(psai_symmetrise_forces(&u->sites, slopes));
        for (int64_t k = 0; k < count; k++)
            slopes[k] *= share;
        return psai_sum_over_ranks(communicator, slopes, count);
    }
    PSA_TRY(u->orbits.has_gradients ? fold_gradients(u, &energy)
                                    : psai_fetch_exchange_energy(u->green, &u->parts, &energy));
    PSA_TRY(psai_sum_over_ranks(communicator, &energy, 1));
    const double scalar = unit != 0 ? share * energy / unit : 0;
    return psai_upload(u->plan->context, u->plan->context->scalars, &scalar, REAL_BYTES);
}

static void close_unfolding(struct unfolding *u)
{
    for (int side = 0; side <= u->given->has_two_sets; side++) {
        if (side == PSA_RIGHT && u->orbits.points[side] == u->orbits.points[PSA_LEFT])
            break;
        for (int64_t p = 0; p < u->point_counts[side]; p++)
            psai_little_group_close(&u->orbits.points[side][p]);
    }
    if (u->orbits.points[PSA_RIGHT] != u->orbits.points[PSA_LEFT])
        free(u->orbits.points[PSA_RIGHT]);
    free(u->orbits.points[PSA_LEFT]);
    for (int64_t b = 0; b < u->parts.set[PSA_RIGHT].block_count; b++)
        free(u->parts.set[PSA_RIGHT].blocks[b].miller);
    free(u->parts.set[PSA_LEFT].blocks);
    free(u->parts.set[PSA_RIGHT].blocks);
    free(u->mesh.set[PSA_RIGHT].blocks);
    free(u->orbits.images);
    free(u->first_bands);
    free(u->parts.projections[PSA_RIGHT].values);
    psai_sites_close(&u->sites);
}

int psai_symmetric_exchange(psa_plan *plan, const psa_green *green, const struct exchange *exchange,
                            struct symmetry *symmetry, const struct tolerance_request *request,
                            double *stress)
{
    struct unfolding u = {plan, green, exchange, symmetry, .mesh = *exchange};
    u.orbits = (struct orbits){&symmetry->group,
                               .has_gradients = exchange->set[PSA_LEFT].blocks->gradients != 0};
    u.mesh.has_two_sets = u.mesh.is_unfolded = true;
    u.mesh.set[PSA_RIGHT] = (struct orbital_set){.blocks = NULL};
    u.mesh.projections[PSA_RIGHT].values = NULL;
    u.sites = (struct sites){&symmetry->group, .atoms = exchange->atoms};
    u.parts = u.mesh;
    u.parts.set[PSA_LEFT] = u.mesh.set[PSA_RIGHT];
    u.parts.communicator = NULL;
    u.parts.weigh = psai_weigh_orbit;
    u.parts.weigh_data = &u.orbits;
    int status = psai_agree(exchange->communicator, PSA_SPAN(plan->context, "unfold", unfold(&u)));
    status = status != PSA_OK ? status : solve(&u, request, stress);
    close_unfolding(&u);
    return status;
}
