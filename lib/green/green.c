/* Green's functions that the library builds. */
#include "green/green.h"

#include <stdlib.h>

#include "green/gaussians.h"
#include "green/recipe.h"

static const int no_strain[2] = {-1, -1};

static void green_free(void *object)
{
    psa_green *green = object;
    psai_free(green->plan->context, &green->stored.values.address);
    psai_free(green->plan->context, &green->tables.address);
    free(green);
}

int psai_green_new(psa_plan *plan, psa_green **green)
{
    *green = calloc(1, sizeof **green);
    if (*green == NULL)
        return PSA_OUT_OF_HOST_MEMORY("a Green's function");
    psai_adopt(plan, *green, green_free);
    (*green)->plan = plan;
    return PSA_OK;
}

int psai_green_hand_over(psa_green *made, int status, psa_green **green)
{
    if (status != PSA_OK) {
        psai_destroy(made);
        return status;
    }
    psai_handle_add(&made->handle, HANDLE_GREEN, &made->plan->context->owner);
    *green = made;
    return PSA_OK;
}

/* If `space` is under `needed` bytes, swaps it for one of `wanted`; on failure it stays. */
static int ensure_room(psa_context *context, struct workspace *space, int64_t needed,
                       int64_t wanted)
{
    if (space->bytes >= needed)
        return PSA_OK;
    psa_address larger = 0;
    PSA_TRY(psai_allocate(context, wanted, "psa:green", &larger));
    psai_free(context, &space->address);
    *space = (struct workspace){larger, wanted};
    return PSA_OK;
}

/* Room for the layout, and for the least symmetric one that the host says it may update to. */
static int64_t values_bytes(const psa_plan *plan, const struct green_layout *layout,
                            int64_t reserve)
{
    const bool even[3] = {!plan->periodic[0], !plan->periodic[1], !plan->periodic[2]};
    const struct green_layout widest = psai_green_layout(plan, even, reserve == RESERVE_SKEW);
    return REAL_BYTES *
           max64(product3(layout->stored), reserve != RESERVE_NONE ? product3(widest.stored) : 0);
}

static int upload_tables(psa_green *green, const struct cell *cell, struct green_recipe *recipe)
{
    psa_context *context = green->plan->context;
    double *tables = NULL;
    int64_t count = 0;
    int status = psai_gaussian_tables(green->plan, cell, recipe, &tables, &count);
    if (status == PSA_OK) /* with room for the further terms that an update may bring */
        status = ensure_room(context, &green->tables, count * REAL_BYTES,
                             count / recipe->terms * (recipe->terms + 80) * REAL_BYTES);
    if (status == PSA_OK)
        status = psai_upload(context, green->tables.address, tables, count * REAL_BYTES);
    free(tables);
    return status;
}

int psai_green_build(psa_green *green, const struct cell *cell, const struct settings *settings,
                     const int strain[2])
{
    const psa_plan *plan = green->plan;
    psa_context *context = plan->context;
    struct green_recipe recipe;
    PSA_TRY(psai_green_recipe(plan, cell, settings, strain, &recipe));
    if (!plan_is_periodic(plan))
        PSA_TRY(upload_tables(green, cell, &recipe));
    const int64_t bytes =
        values_bytes(plan, &recipe.layout, psai_option_int(settings, OPTION_reserve));
    PSA_TRY(ensure_room(context, &green->stored.values, bytes, bytes));
    PSA_TRY(psai_green_fill(context, &recipe, green->tables.address, green->stored.values.address));

    green->stored.layout = recipe.layout;
    green->volume_element = cell->volume / (double)plan->points;
    green->is_shifted = recipe.shift[0] != 0 || recipe.shift[1] != 0 || recipe.shift[2] != 0;
    green->has_cell = true;
    green->cell = *cell;
    green->settings = *settings;
    return PSA_OK;
}

static int rebuild(psa_green *green, const double *vectors, const psa_options *options)
{
    struct cell cell = green->cell;
    struct settings settings = green->settings;
    if (vectors != NULL)
        PSA_TRY(psai_cell_init(&cell, vectors, green->plan->periodic));
    PSA_TRY(psai_settings_apply(&settings, options));
    return PSA_SPAN(green->plan->context, "green",
                    psai_green_build(green, &cell, &settings, no_strain));
}

int psa_green_create_cell(psa_plan *plan, const double *cell, const psa_options *options,
                          psa_green **green)
{
    PSA_REQUIRE_POINTER(green);
    *green = NULL;
    PSA_TRY(psai_handle_check(plan, HANDLE_PLAN));
    PSA_REQUIRE_POINTER(cell);
    psa_green *made = NULL;
    PSA_TRY(psai_green_new(plan, &made));
    return psai_green_hand_over(made, rebuild(made, cell, options), green);
}

int psa_green_create(psa_plan *plan, const double *spacing, const psa_options *options,
                     psa_green **green)
{
    PSA_REQUIRE_POINTER(green);
    *green = NULL;
    PSA_TRY(psai_handle_check(plan, HANDLE_PLAN));
    PSA_REQUIRE_POINTER(spacing);
    double cell[9] = {0};
    for (size_t a = 0; a < 3; a++) {
        PSA_REQUIRE(is_within(spacing[a], 1e-10, 1e7),
                    "spacing[%zu] is %g: it must be from 1e-10 to 1e7", a, spacing[a]);
        cell[4 * a] = spacing[a] * (double)plan->n[a];
    }
    return psa_green_create_cell(plan, cell, options, green);
}

int psa_green_update(psa_green *green, const double *cell, const psa_options *options)
{
    PSA_TRY(psai_handle_check(green, HANDLE_GREEN));
    PSA_REQUIRE(green->has_cell, "green is a copy of the host's array, and cannot be rebuilt");
    return rebuild(green, cell, options);
}

int psa_green_destroy(psa_green *green)
{
    return psai_destroy_checked(green, HANDLE_GREEN);
}
