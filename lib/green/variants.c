/* A function keeps one variant of itself: the same cell and interaction, with the options that an
 * exchange has found it to need. The host's own function stays as it was, for its Hartree solves.
 */
#include "green/green.h"
#include "green/zero_term.h"

int psai_green_variant(const psa_green *green, const struct settings *settings,
                       const psa_green **variant)
{
    psa_green *keeper = (psa_green *)green; /* what it keeps is no part of its value */
    const int strain[2] = {(int)green->recipe.strain[0], (int)green->recipe.strain[1]};
    if (keeper->variant == NULL)
        PSA_TRY(psai_green_new_within(green->plan, keeper, &keeper->variant));
    *variant = keeper->variant;
    return psai_green_is_built(keeper->variant, &green->cell, settings, strain)
               ? PSA_OK
               : PSA_SPAN(green->plan->context, "green",
                          psai_green_build(keeper->variant, &green->cell, settings, strain));
}

/* The probe charge costs nothing, but holds only in a crystal and on the mesh. */
int psai_green_on_mesh(const psa_green *green, const int64_t mesh[3], bool has_points_off_mesh,
                       const psa_green **on_mesh)
{
    bool is_as_built = !psai_corrects_by_default(&green->settings);
    for (int a = 0; a < 3; a++)
        is_as_built &= (double)mesh[a] == green->recipe.mesh[a];
    *on_mesh = green;
    if (is_as_built)
        return PSA_OK;
    struct settings settings = green->settings;
    for (int a = 0; a < 3; a++)
        psai_settings_put_int(&settings, AXIS_OPTION(mesh, a), mesh[a]);
    if (psai_corrects_by_default(&settings))
        psai_settings_put_int(
            &settings, OPTION_g0,
            plan_is_periodic(green->plan) && !has_points_off_mesh ? G0_EWALD : G0_WIGNER_SEITZ);
    return psai_green_variant(green, &settings, on_mesh);
}

int psai_green_for_pairs(const psa_green *green, const psa_green **for_pairs)
{
    const struct green_recipe *r = &green->recipe;
    const int64_t mesh[3] = {(int64_t)r->mesh[0], (int64_t)r->mesh[1], (int64_t)r->mesh[2]};
    double shift[3] = {r->shift[0], r->shift[1], r->shift[2]};
    *for_pairs = green;
    return r->takes_mesh
               ? psai_green_on_mesh(green, mesh, !psai_snap_to_mesh(green, shift), for_pairs)
               : PSA_OK;
}
