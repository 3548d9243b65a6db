#include "exchange/settle.h"

#include <stdlib.h>
#include <string.h>

#include "exchange/kmesh.h"
#include "green/green.h"
#include "green/zero_term.h"

#define LAST_DECIMAL 1e-6  /* of a weight that was printed with six */
#define WEIGHT_LEEWAY 1e-3 /* within which weights count as equal, or their sum as whole */
#define UNCHANGED 1e-12    /* a number this near its exact value keeps its bits */

#define POINT "(%.8g, %.8g, %.8g)"
#define MESH "%" PRId64 " x %" PRId64 " x %" PRId64
#define THREE(v) (v)[0], (v)[1], (v)[2]

struct survey {
    const psa_green *green;
    struct exchange *exchange;
    bool has_shifts;

    struct kmesh mesh;
    bool is_stated, is_guessed; /* that mesh; otherwise the list is on none */
    bool is_corrected;          /* the exchange gets the G = 0 term of that mesh */
    bool has_points_off_mesh;
};

static bool needs_mesh(const psa_green *green)
{
    return green->has_cell &&
           (green->recipe.takes_mesh || psai_corrects_by_default(&green->settings));
}

static double distance(const double a[3], const double b[3])
{
    return fmax(fabs(a[0] - b[0]), fmax(fabs(a[1] - b[1]), fabs(a[2] - b[2])));
}

static int refuse_two_families(const struct survey *s)
{
    const struct kmesh *mesh = &s->mesh;
    double nearest[3];
    psai_nearness(mesh->n, mesh->origins[0], mesh->origins[1], nearest);
    return PSA_FAIL(PSA_ERROR_ARGUMENT,
                    "the k-points " POINT " and " POINT " are not on one mesh of " MESH
                    "%s: the second is %.2g off it. Only points that do not act may be, which are "
                    "the left set or have the weight 0",
                    THREE(mesh->origins[0]), THREE(mesh->origins[1]), THREE(mesh->n),
                    s->is_stated ? ", as the options mesh_x, mesh_y and mesh_z state it" : "",
                    distance(nearest, mesh->origins[1]));
}

static int find_mesh(struct survey *s, int side)
{
    const struct settings *settings = &s->green->settings;
    const struct orbital_set *set = &s->exchange->set[side];
    struct kmesh *mesh = &s->mesh;
    s->is_guessed = false;
    s->is_stated = s->exchange->skips_off_mesh;
    for (int a = 0; a < 3; a++) {
        mesh->n[a] = psai_option_int(settings, AXIS_OPTION(mesh, a));
        s->is_stated |= settings->values[AXIS_OPTION(mesh, a)].is_set;
    }
    if (s->is_stated) {
        PSA_TRY(psai_survey_mesh(set, mesh));
        if (mesh->families <= 1 || s->exchange->skips_off_mesh)
            return PSA_OK;
        if (needs_mesh(s->green))
            return refuse_two_families(s);
        s->is_stated = false;
    }
    s->is_guessed = psai_guess_mesh(set, mesh->n);
    PSA_TRY(psai_survey_mesh(set, mesh));
    if (mesh->families <= 1)
        return PSA_OK;
    if (s->is_guessed ? needs_mesh(s->green) : s->green->recipe.takes_mesh)
        return refuse_two_families(s);
    s->is_guessed = false;
    mesh->n[0] = mesh->n[1] = mesh->n[2] = 1;
    return psai_survey_mesh(set, mesh);
}

static bool is_about(double value, double wanted)
{
    return fabs(value - wanted) <= WEIGHT_LEEWAY * wanted + LAST_DECIMAL;
}

static bool is_whole_number(double value)
{
    return is_about(value, round(value));
}

static double mesh_size(const struct kmesh *mesh)
{
    return (double)mesh->families * (double)product3(mesh->n);
}

/* A host may add up a mesh in several calls, and each call's weights then fall short of the zone.
 * A whole zone's add up to 1, or to 2 with both spins, or count the mesh's points. Weights of 1
 * say nothing: the true ones are then in the occupations or the scale. */
static bool stands_for_whole_zone(const struct kmesh *mesh)
{
    return mesh->points > 1 && !(mesh->least == 1 && mesh->most == 1) &&
           (is_about(mesh->total, 1) || is_about(mesh->total, 2) ||
            is_about(mesh->total, mesh_size(mesh)));
}

static int check_filling(const struct survey *s)
{
    const struct kmesh *mesh = &s->mesh;
    const bool is_even = is_about(mesh->least, mesh->most);
    if (!s->is_stated && !s->is_guessed)
        return PSA_OK;
    PSA_REQUIRE(is_even || !mesh->has_copy || !is_whole_number(mesh->most / mesh->least),
                "the k-point " POINT " is listed twice, perhaps in two zones, and so has more than "
                "its share of the mesh of " MESH,
                THREE(mesh->copy), THREE(mesh->n));
    /* Where nothing states or needs a mesh, only the weights that symmetry leaves show one. */
    const double points_per_weight = mesh_size(mesh) / mesh->total;
    const bool is_reduced = !is_even && is_whole_number(mesh->least * points_per_weight) &&
                            is_whole_number(mesh->most * points_per_weight);
    if (!stands_for_whole_zone(mesh) || !(s->is_stated || needs_mesh(s->green) || is_reduced))
        return PSA_OK;
    PSA_REQUIRE(!mesh->has_gap,
                "the k-points' weights add up to a whole zone, but " POINT " of their mesh of " MESH
                " is missing. %s",
                THREE(mesh->gap), THREE(mesh->n),
                s->exchange->is_unfolded
                    ? "No operation gives it, so they do not fit this mesh, or a point is lacking"
                    : "Exchange needs every point, also those that symmetry or time reversal "
                      "gives, unless psa_pairs_set_symmetry has told it how");
    PSA_REQUIRE(is_even,
                "the k-point " POINT
                " has the weight %g and another has %g, but all of a mesh of " MESH
                " must have the same",
                THREE(mesh->heaviest), mesh->most, mesh->least, THREE(mesh->n));
    return PSA_OK;
}

/* The G = 0 term depends on the whole mesh, which a part of it does not tell. */
static int choose_correction(struct survey *s)
{
    const struct kmesh *mesh = &s->mesh;
    s->is_corrected = needs_mesh(s->green) && mesh_size(mesh) > 1;
    if (s->is_stated || !needs_mesh(s->green) || mesh->points == 0)
        return PSA_OK;
    const bool is_even = is_about(mesh->least, mesh->most);
    const bool is_part =
        mesh->has_gap || (s->has_shifts && is_even && is_whole_number(1 / mesh->most) &&
                          round(1 / mesh->most) > (double)mesh->points);
    s->is_corrected &= s->is_guessed && !is_part;
    PSA_REQUIRE(
        !s->is_guessed || !is_part || (s->green->recipe.takes_mesh ? mesh->points == 1 : !is_even),
        "these %" PRId64 " k-points of weight %g are a part of a mesh, and the term at G = 0 "
        "depends on the whole: give the Green's function mesh_x, mesh_y and mesh_z, or "
        "g0=neutral for no correction",
        mesh->points, mesh->most);
    return PSA_OK;
}

/* Just beside a point that acts, 4 pi / |k - q|^2 swamps all else, unless the tail is cut off. And
 * where only the mesh's pairs are wanted, those of such a point would be dropped. */
static int check_misses(struct survey *s, const struct orbital_set *set)
{
    const struct green_recipe *r = &s->green->recipe;
    const bool has_pole = s->green->has_cell && r->tail != 0 && r->cutoff == 0 &&
                          !(s->is_corrected && psai_corrects_by_default(&s->green->settings));
    EACH_BLOCK (point, set) {
        bool is_on_mesh = point->count == 0;
        for (int64_t f = 0; f < s->mesh.families && point->count > 0; f++) {
            double nearest[3];
            const enum nearness nearness =
                psai_nearness(s->mesh.n, s->mesh.origins[f], point->k, nearest);
            is_on_mesh |= nearness == ON_MESH;
            PSA_REQUIRE(nearness != NEAR_MESH || !(has_pole || s->exchange->skips_off_mesh),
                        "the k-point " POINT " is %.2g from " POINT ", so %s: if it is meant to be "
                        "that point, give it with six decimals or more",
                        THREE(point->k), distance(point->k, nearest), THREE(nearest),
                        s->exchange->skips_off_mesh
                            ? "its pairs on that mesh would be dropped"
                            : "1 / |k - q|^2 would swamp the result, unless g0 is wigner-seitz");
        }
        s->has_points_off_mesh |= !is_on_mesh && !s->exchange->skips_off_mesh;
    }
    return PSA_OK;
}

static int survey_side(struct survey *s, int side)
{
    PSA_TRY(find_mesh(s, side));
    for (int each = 0; s->exchange->skips_off_mesh && each < 2;
         each++) /* or a near miss would be called a gap */
        PSA_TRY(check_misses(s, &s->exchange->set[each]));
    PSA_TRY(check_filling(s));
    return choose_correction(s);
}

/* The right set is the mesh. The left may be instead, if nothing acts on it. */
static int survey_acting_side(struct survey *s)
{
    if (!s->exchange->has_two_sets)
        return survey_side(s, PSA_LEFT);
    bool has_left_gradients = s->exchange->is_unfolded; /* which leaves no choice either */
    EACH_BLOCK (block, &s->exchange->set[PSA_LEFT])
        has_left_gradients |= block->gradients != 0;
    char message[PSA_MESSAGE_SIZE]; /* of the host's last failing call */
    psa_error_message(message, sizeof message);
    const int status = survey_side(s, PSA_RIGHT);
    if (status != PSA_ERROR_ARGUMENT || has_left_gradients)
        return status;
    if (survey_side(s, PSA_LEFT) != PSA_OK || s->mesh.has_gap || s->mesh.points < 2)
        return survey_side(s, PSA_RIGHT);
    psai_set_message("%s", message);
    return PSA_OK;
}

/* Returns whether the point is on the mesh. */
static bool restore_point(const struct kmesh *mesh, double k[3])
{
    double nearest[3];
    for (int64_t f = 0; f < mesh->families; f++) {
        if (psai_nearness(mesh->n, mesh->origins[f], k, nearest) != ON_MESH)
            continue;
        if (distance(k, nearest) > UNCHANGED)
            memcpy(k, nearest, sizeof nearest);
        return true;
    }
    return false;
}

/* A weight is a number of the mesh's points over all of them, or an equal share of its own set. */
static double restored_weight(const struct survey *s, int64_t set_size, double weight)
{
    const double sizes[] = {mesh_size(&s->mesh), (double)set_size};
    for (int k = 0; k < PSA_COUNT_OF(sizes); k++) {
        const double exact = sizes[k] > 0 ? round(weight * sizes[k]) / sizes[k] : 0;
        if (exact > 0 && fabs(weight - exact) <= LAST_DECIMAL && sizes[k] * LAST_DECIMAL < 0.1)
            return fabs(weight - exact) > UNCHANGED ? exact : weight;
    }
    return weight;
}

static void restore_numbers(const struct survey *s, const struct orbital_set *set)
{
    int64_t set_size = 0;
    EACH_BLOCK (block, set)
        set_size += !block->is_plain || block->count > 0;
    EACH_BLOCK (block, set) {
        const double given = block->weight;
        block->is_off_mesh = !restore_point(&s->mesh, block->k);
        block->weight = restored_weight(s, set_size, given);
        for (int64_t i = 0; given > 0 && i < block->count; i++)
            block->occupations[i] *= block->weight / given;
    }
}

static int settle_list(struct survey *s, const psa_green **settled)
{
    PSA_TRY(survey_acting_side(s));
    for (int side = 0; side < 2; side++) {
        PSA_TRY(check_misses(s, &s->exchange->set[side]));
        restore_numbers(s, &s->exchange->set[side]);
    }
    return s->is_corrected
               ? psai_green_on_mesh(s->green, s->mesh.n, s->has_points_off_mesh, settled)
               : PSA_OK;
}

int psai_settle(const psa_green *green, struct exchange *exchange, const psa_green **settled)
{
    *settled = green;
    if (!psai_has_kpoints(exchange))
        return psai_green_for_pairs(green, settled);
    struct survey s = {green, exchange, .has_shifts = psai_has_shifts(exchange)};
    const int status = settle_list(&s, settled);
    free(s.mesh.origins);
    return status;
}
