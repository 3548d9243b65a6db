/* One interaction at many shifts, for a k mesh. */
#include <stdlib.h>
#include <string.h>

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
    form.contact_columns = 0;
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

/* Evaluates only the waves that a smaller grid keeps, at as many shifts as one launch takes. */
static int fold_formulas(const psa_green *green, int64_t count, double (*shifts)[3],
                         struct folded_formula *formulas, struct grid_job job)
{
    const psa_green *source = green->source;
    for (int64_t s = 0; s < count; s++) {
        formulas[s] = (struct folded_formula){source->recipe, *green->folding};
        memcpy(formulas[s].folding.shift, shifts[s], sizeof shifts[s]);
        PSA_TRY(psai_recipe_shift(source->plan, &source->cell, shifts[s], &formulas[s].recipe));
    }
    job.args.outputs[1] = count;
    PSA_TRY(
        psai_upload(green->plan->context, job.table, formulas, count * (int64_t)sizeof *formulas));
    return psai_grid_op(green->plan->context, &job);
}

int psai_green_fill_shifts(const psa_green *green, int64_t count, double (*shifts)[3],
                           const struct stored_green *form, psa_address to, int64_t step)
{
    enum { MOST_FORMULAS = 256 };
    const psa_green *source = green->source;
    if (source == NULL || !source->has_cell || !plan_is_periodic(source->plan) ||
        source->recipe.table_length[0] > 0 || green->plan->points > INT32_MAX) {
        for (int64_t s = 0; s < count; s++)
            PSA_TRY(psai_green_fill_shifted(green, shifts[s], form, to + s * step * REAL_BYTES));
        return PSA_OK;
    }
    /* They take no more room than the source's values would. */
    const int64_t each = sizeof(struct folded_formula),
                  most = max64(1, min64(MOST_FORMULAS, source->plan->points * REAL_BYTES / each));
    struct grid_job job = {GRID_fold_formula,
                           .args = {{green->plan->points, 0, 1},
                                    {step},
                                    .layout = form->layout,
                                    .factor = green->volume_element / source->volume_element}};
    PSA_TRY(psai_workspace(source->plan, WORKSPACE_SPECTRUM, most * each, &job.table));
    struct folded_formula *formulas = malloc((size_t)(min64(count, most) * each));
    int status = formulas != NULL ? PSA_OK : PSA_OUT_OF_HOST_MEMORY("the shifts");
    for (int64_t first = 0; status == PSA_OK && first < count; first += most) {
        job.to = to + first * step * REAL_BYTES;
        status = fold_formulas(green, min64(most, count - first), shifts + first, formulas, job);
    }
    free(formulas);
    return status;
}

bool psai_snap_to_mesh(const psa_green *green, double shift[3])
{
    bool is_on_mesh = true;
    for (int a = 0; a < 3; a++) {
        const double mesh = (double)psai_option_int(&green->settings, AXIS_OPTION(mesh, a)),
                     nearest = (double)nearest_int64(shift[a] * mesh) / mesh;
        const bool is_near = fabs(shift[a] - nearest) <= SHIFT_LEEWAY;
        shift[a] = is_near ? nearest : shift[a];
        is_on_mesh &= is_near;
    }
    return is_on_mesh;
}
