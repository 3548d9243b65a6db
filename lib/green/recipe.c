#include "green/recipe.h"

#include "green/zero_term.h"

int psai_green_axis(const psa_plan *plan, int position)
{
    static const int orders[3][3] = {{0, 1, 2}, {1, 2, 0}, {2, 1, 0}};
    return orders[plan->green_fastest_axis][position];
}

struct green_layout psai_green_layout(const psa_plan *plan, const bool even[3], bool is_symmetric)
{
    struct green_layout layout = {.mirrored = is_symmetric && !even[0]};
    for (int a = 0; a < 3; a++) {
        layout.length[a] = plan->padded[a];
        layout.even[a] = even[a];
        layout.stored[a] =
            even[a] || (a == 0 && layout.mirrored) ? plan->padded[a] / 2 + 1 : plan->padded[a];
    }
    if (plan->part.count > 0) /* one column at least, since nothing can be of size 0 */
        layout.stored[0] = max64(1, plan_extent(plan, COLUMN_PASSES, true).width);
    for (int64_t k = 0, stride = 1; k < 3; k++) {
        const int a = psai_green_axis(plan, (int)k);
        layout.stride[a] = stride;
        stride *= layout.stored[a];
    }
    return layout;
}

static int read_interaction(const struct settings *settings, struct green_recipe *recipe)
{
    recipe->alpha = psai_option_real(settings, OPTION_alpha);
    recipe->beta = psai_option_real(settings, OPTION_beta);
    recipe->omega = psai_option_real(settings, OPTION_omega);
    recipe->screening = psai_option_real(settings, OPTION_screening);
    PSA_REQUIRE(recipe->beta == 0 || recipe->omega >= 1e-20,
                "option beta is %g, so omega must be at least 1e-20: it is %g", recipe->beta,
                recipe->omega);
    PSA_REQUIRE(recipe->screening == 0 || recipe->screening >= 1e-20,
                "option screening is %g: it must be 0 or at least 1e-20", recipe->screening);
    recipe->gamma = psai_option_real(settings, OPTION_gamma);
    recipe->exponent = psai_option_real(settings, OPTION_exponent);
    PSA_REQUIRE(recipe->gamma == 0 || recipe->exponent >= 1e-20,
                "option gamma is %g, so exponent must be at least 1e-20: it is %g", recipe->gamma,
                recipe->exponent);
    recipe->tail = (recipe->screening == 0 ? recipe->alpha : 0) + recipe->beta;
    return PSA_OK;
}

/* A difference of k-points that should be a step of the mesh, or half of one, is made so: G = 0 and
 * the edge of the zone are found by comparing exactly. */
static double snapped(const struct green_recipe *r, int axis, double shift)
{
    const double nearest = round(2 * r->mesh[axis] * shift) / (2 * r->mesh[axis]);
    return fabs(shift - nearest) <= SHIFT_LEEWAY ? nearest : shift;
}

/* Half a step always counts as forward, however it was rounded. */
/* What is left of a shift beside the nearest step of the recipe's mesh. */
static double offset_from_mesh(const struct green_recipe *recipe, int axis, double shift)
{
    const double exact = snapped(recipe, axis, shift), mesh = recipe->mesh[axis];
    return exact - floor(exact * mesh + 0.5 - SHIFT_LEEWAY) / mesh;
}

bool psai_table_serves(const struct green_recipe *recipe, const double shift[3])
{
    bool serves = true;
    for (int a = 0; a < 3 && recipe->table_length[0] > 0; a++)
        serves &=
            fabs(offset_from_mesh(recipe, a, shift[a]) - recipe->table_offset[a]) <= SAME_OFFSET;
    return serves;
}

int psai_recipe_shift(const psa_plan *plan, const struct cell *cell, const double shift[3],
                      struct green_recipe *recipe)
{
    struct green_recipe *r = recipe;
    bool even[3], is_symmetric = true;
    for (int a = 0; a < 3; a++) {
        r->shift[a] = snapped(r, a, shift[a]);
        r->table_offset[a] = offset_from_mesh(r, a, shift[a]);
        PSA_REQUIRE(plan->periodic[a] || r->shift[a] == 0,
                    "option shift_%c is %g, but that axis is free", "xyz"[a], shift[a]);
        r->outer[a] = r->sphere > 0 && !r->is_centred ? r->shift[a] : 0;
        const double inner = r->shift[a] - r->outer[a];
        const int64_t whole = llround(inner), length = plan->padded[a];
        r->whole[a] = (whole % length + length) % length;
        r->fraction[a] = inner - (double)whole;
        even[a] =
            !plan->periodic[a] || (cell->is_upright[a] && r->shift[a] == 0 && r->strain[0] < 0);
        is_symmetric &= r->shift[a] == 0;
    }
    r->layout = psai_green_layout(plan, even, is_symmetric);
    return PSA_OK;
}

/* A free axis is not strained. */
static void set_strain(const psa_plan *plan, const struct cell *cell, struct green_recipe *r)
{
    for (int k = 0; k < 2; k++) {
        r->strained[k][r->strain[k]] = 1;
        for (int a = 0; a < 3; a++)
            for (int c = 0; c < 3 && !plan->periodic[a]; c++)
                r->strained[k][c] -= cell->vector[a][r->strain[k]] * cell->vector[a][c] /
                                     (cell->length[a] * cell->length[a]);
    }
    r->volume_rate = dot3(r->strained[0], r->strained[1]);
}

/* Whether the sphere has a wave vector in the first plane past the grid's end. One that moves with
 * the shift may have one anywhere. */
static bool pokes_out(const psa_plan *plan, const struct cell *cell, const struct green_recipe *r,
                      int axis)
{
    if (r->is_centred)
        return sqrt(r->sphere) * cell->length[axis] > PSA_PI * (double)plan->n[axis];
    const int b = (axis + 1) % 3, c = (axis + 2) % 3;
    const int64_t half[3] = {plan->n[0] / 2, plan->n[1] / 2, plan->n[2] / 2};
    double m[3], g[3];
    m[axis] = (double)(half[axis] + 1);
    for (int64_t j = -half[b] - 1; j <= half[b] + 1; j++) {
        for (int64_t k = -half[c] - 1; k <= half[c] + 1; k++) {
            m[b] = (double)j;
            m[c] = (double)k;
            green_wave_vector(r, m, 0, g);
            if (dot3(g, g) <= r->sphere)
                return true;
        }
    }
    return false;
}

static int read_weights(const psa_plan *plan, const struct cell *cell,
                        const struct settings *settings, struct green_recipe *recipe)
{
    const double cutoff = psai_option_real(settings, OPTION_pair_cutoff);
    recipe->sphere = 2 * cutoff * (1 + 1e-12); /* a whole shell is in, however it is rounded */
    recipe->is_centred = psai_option_int(settings, OPTION_centred_cutoff);
    PSA_REQUIRE(cutoff > 0 || !recipe->is_centred, "option centred_cutoff needs a pair_cutoff");
    recipe->extrapolates = psai_option_int(settings, OPTION_extrapolation);
    PSA_REQUIRE(plan_is_periodic(plan) || (cutoff == 0 && !recipe->extrapolates),
                "option %s is for cells that are periodic along all three axes",
                cutoff > 0 ? "pair_cutoff" : "extrapolation");
    for (int a = 0; a < 3 && cutoff > 0; a++)
        PSA_REQUIRE(!pokes_out(plan, cell, recipe, a),
                    "option pair_cutoff is %g: that sphere does not fit the grid's %" PRId64
                    " points along %c",
                    cutoff, plan->n[a], "xyz"[a]);
    return PSA_OK;
}

int psai_green_recipe(const psa_plan *plan, const struct cell *cell,
                      const struct settings *settings, const int strain[2],
                      struct green_recipe *recipe)
{
    *recipe = (struct green_recipe){.strain = {strain[0], strain[1]},
                                    .norm = 1 / (double)product3(plan->padded)};
    recipe->origin[0] = plan_first_column(plan, plan->part.index);
    for (int a = 0; a < 3; a++) {
        recipe->periodic[a] = plan->periodic[a];
        recipe->mesh[a] = (double)psai_option_int(settings, AXIS_OPTION(mesh, a));
        PSA_REQUIRE(plan->periodic[a] || recipe->mesh[a] == 1,
                    "option mesh_%c is %g, but that axis is free", "xyz"[a], recipe -> mesh[a]);
        recipe->factor_length[a] = plan->padded[a] / 2 + 1; /* a free axis is always even */
        for (int c = 0; c < 3; c++)
            recipe->reciprocal[a][c] = cell->reciprocal[a][c];
    }
    if (strain[0] >= 0)
        set_strain(plan, cell, recipe);
    PSA_TRY(read_interaction(settings, recipe));
    PSA_TRY(read_weights(plan, cell, settings, recipe));
    return psai_set_zero_term(plan, cell, settings, recipe);
}

/* A line's distance from the origin has the parts of the x and y vectors that are across z. */
void psai_set_reach(const struct green_recipe *recipe, struct stored_green *stored)
{
    const double(*b)[3] = recipe->reciprocal, margin = 1 + 1e-9;
    for (int k = 0; k < 3; k++) {
        const double *u = b[k / 2], *v = b[(k + 1) / 2];
        stored->reach[k] =
            recipe->sphere > 0 && !recipe->is_centred
                ? (k == 1 ? 2 : 1) *
                      (dot3(u, v) - dot3(u, b[2]) * dot3(v, b[2]) / dot3(b[2], b[2])) /
                      (margin * recipe->sphere)
                : 0;
    }
}
