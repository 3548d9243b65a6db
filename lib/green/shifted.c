/* One interaction at many shifts, for a k mesh. */
#include <stdlib.h>

#include "green/green.h"
#include "green/recipe.h"

static struct green_layout shifted_layout(const psa_plan *plan, bool is_built)
{
    const bool *periodic = plan->periodic;
    return psai_green_layout(
        plan,
        (bool[]){is_built && !periodic[0], is_built && !periodic[1], is_built && !periodic[2]},
        false);
}

struct stored_green psai_shifted_form(const psa_green *green)
{
    struct stored_green form = green->stored;
    form.values = (struct workspace){.address = 0};
    form.layout = shifted_layout(green->plan, green->has_cell);
    if (green->plan->narrow != NULL)
        form.narrow = shifted_layout(green->plan->narrow, green->has_cell);
    return form;
}

static int ask_supplier(const psa_green *green, const double shift[3], psa_address to)
{
    const struct green_layout layout = shifted_layout(green->plan, false);
    double *values = malloc((size_t)(product3(layout.stored) * REAL_BYTES));
    if (values == NULL)
        return PSA_OUT_OF_HOST_MEMORY("a spectrum");
    const int status = green->supplier(shift, values, green->supplier_data) == 0
                           ? psai_upload_spectrum(green->plan, &layout, values, to)
                           : PSA_FAIL(PSA_ERROR_CANCELLED,
                                      "the supplier gave no spectrum for the shift (%g, %g, %g)",
                                      shift[0], shift[1], shift[2]);
    free(values);
    return status;
}

int psai_green_fill_shifted(const psa_green *green, const double shift[3],
                            const struct stored_green *form, psa_address to)
{
    if (green->source != NULL)
        return psai_fill_reduced(green, shift, form, to);
    shift = shift != NULL ? shift : green->recipe.shift;
    if (!green->has_cell)
        return ask_supplier(green, shift, to);
    if (!psai_table_serves(&green->recipe, shift)) {
        struct settings settings = green->settings;
        for (int a = 0; a < 3; a++)
            psai_settings_put_real(&settings, AXIS_OPTION(shift, a), shift[a]);
        PSA_TRY(psai_green_variant(green, &settings, &green));
    }
    struct green_recipe recipe = green->recipe;
    PSA_TRY(psai_recipe_shift(green->plan, &green->cell, shift, &recipe));
    recipe.layout = form->layout;
    struct workspace *tables = &((psa_green *)green)->tables; /* no part of its value */
    const struct green_target slot = {&(struct workspace){.address = to}, tables, 0,
                                      &(bool){false}};
    return psai_green_evaluate(green->plan, &green->cell, &recipe, &slot);
}

bool psai_snap_to_mesh(const psa_green *green, double shift[3])
{
    bool is_on_mesh = true;
    for (int a = 0; a < 3; a++) {
        const double mesh = (double)psai_option_int(&green->settings, AXIS_OPTION(mesh, a)),
                     nearest = round(shift[a] * mesh) / mesh;
        const bool is_near = fabs(shift[a] - nearest) <= SHIFT_LEEWAY;
        shift[a] = is_near ? nearest : shift[a];
        is_on_mesh &= is_near;
    }
    return is_on_mesh;
}
