#include "green/recipe.h"

#include "green/zero_term.h"

/* Two k-points that were each printed with 7 decimals differ by less than this from their true
 * difference, and no mesh is nearly so fine. */
#define SHIFT_LEEWAY 2e-7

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
        const int64_t a = (k + plan->works_on_planes) % 3;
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
    recipe->tail = (recipe->screening == 0 ? recipe->alpha : 0) + recipe->beta;
    return PSA_OK;
}

/* A difference of k-points that should be whole or half is made so: G = 0 and the edge of the zone
 * are found by comparing exactly. */
static int read_shift(const psa_plan *plan, const struct settings *settings,
                      struct green_recipe *recipe)
{
    for (int a = 0; a < 3; a++) {
        const double shift = psai_option_real(settings, AXIS_OPTION(shift, a));
        const double nearest = round(2 * shift) / 2;
        recipe->shift[a] = fabs(shift - nearest) <= SHIFT_LEEWAY ? nearest : shift;
        const int64_t whole = llround(recipe->shift[a]), length = plan->padded[a];
        recipe->whole[a] = (whole % length + length) % length;
        recipe->fraction[a] = recipe->shift[a] - (double)whole;
        PSA_REQUIRE(plan->periodic[a] || recipe->shift[a] == 0,
                    "option shift_%c is %g, but that axis is free", "xyz"[a], shift);
    }
    return PSA_OK;
}

static struct green_layout layout_for(const psa_plan *plan, const struct cell *cell,
                                      const struct green_recipe *recipe)
{
    bool even[3], is_symmetric = true;
    for (int a = 0; a < 3; a++) {
        even[a] = cell->is_upright[a] && recipe->shift[a] == 0 && recipe->strain[0] < 0;
        is_symmetric &= recipe->shift[a] == 0;
    }
    return psai_green_layout(plan, even, is_symmetric);
}

int psai_green_recipe(const psa_plan *plan, const struct cell *cell,
                      const struct settings *settings, const int strain[2],
                      struct green_recipe *recipe)
{
    *recipe = (struct green_recipe){.strain = {strain[0], strain[1]},
                                    .norm = 1 / (double)product3(plan->padded)};
    PSA_TRY(read_interaction(settings, recipe));
    PSA_TRY(read_shift(plan, settings, recipe));
    recipe->layout = layout_for(plan, cell, recipe);
    recipe->origin[0] = plan_first_column(plan, plan->part.index);
    for (int a = 0; a < 3; a++) {
        recipe->periodic[a] = plan->periodic[a];
        recipe->factor_length[a] = plan->padded[a] / 2 + 1; /* a free axis is always even */
        for (int c = 0; c < 3; c++)
            recipe->reciprocal[a][c] = cell->reciprocal[a][c];
    }
    if (!plan_is_periodic(plan)) {
        PSA_REQUIRE(psai_option_int(settings, OPTION_g0) == G0_NEUTRAL,
                    "option g0 is for cells that are periodic along all three axes");
        return PSA_OK;
    }
    return psai_set_zero_term(plan, cell, settings, recipe);
}
