/* Green's functions that the library builds. */
#include "green/green.h"

#include <stdlib.h>

#include "base/process.h"
#include "green/gaussians.h"
#include "green/recipe.h"
#include "green/zero_term.h"

/* Tables of this size take all the terms at once, unless an axis is thousands of points long. */
enum { USUAL_TERMS = 256, TABLE_BYTES = 4 << 20 };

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

/* Swaps `space` for a larger one if it must; on failure it stays. */
static int ensure_room(psa_context *context, struct workspace *space, int64_t wanted)
{
    if (space->bytes >= wanted)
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

static int fill(psa_green *green, const struct green_recipe *recipe, int64_t bytes)
{
    psa_context *context = green->plan->context;
    PSA_TRY(ensure_room(context, &green->stored.values, bytes));
    PSA_TRY(psai_green_fill(context, recipe, green->tables.address, green->stored.values.address));
    green->is_half_built = true;
    return PSA_OK;
}

/* The tables hold some of the terms at a time: an even number, since two share a transform. The
 * function is not changed before the first are ready. */
static int add_gaussians(psa_green *green, const struct cell *cell, struct green_recipe *recipe,
                         int64_t bytes)
{
    psa_context *context = green->plan->context;
    struct gaussians sum;
    PSA_TRY(psai_gaussians(green->plan, cell, recipe, &sum));
    const int64_t term_bytes = psai_term_doubles(recipe) * REAL_BYTES;
    const int64_t most = min64(USUAL_TERMS, 2 * max64(1, TABLE_BYTES / 2 / term_bytes));
    PSA_TRY(ensure_room(context, &green->tables, most * term_bytes));
    double *tables = malloc((size_t)(most * term_bytes));
    int status =
        tables != NULL ? PSA_OK : PSA_OUT_OF_HOST_MEMORY("the tables of a Green's function");
    for (int64_t first = 0; status == PSA_OK && first < sum.count; first += most) {
        recipe->terms = min64(most, sum.count - first);
        recipe->adds = first > 0;
        const uint64_t hosts = psai_arithmetic_begin();
        status = psai_gaussian_tables(green->plan, cell, &sum, first, recipe, tables);
        psai_arithmetic_end(hosts);
        if (status == PSA_OK)
            status =
                psai_upload(context, green->tables.address, tables, recipe->terms * term_bytes);
        if (status == PSA_OK)
            status = fill(green, recipe, bytes);
    }
    free(tables);
    return status;
}

int psai_green_build(psa_green *green, const struct cell *cell, const struct settings *settings,
                     const int strain[2])
{
    const psa_plan *plan = green->plan;
    struct green_recipe recipe;
    PSA_TRY(psai_green_recipe(plan, cell, settings, strain, &recipe));
    const int64_t bytes =
        values_bytes(plan, &recipe.layout, psai_option_int(settings, OPTION_reserve));
    PSA_TRY(plan_is_periodic(plan) ? fill(green, &recipe, bytes)
                                   : add_gaussians(green, cell, &recipe, bytes));

    green->stored.layout = recipe.layout;
    green->volume_element = cell->volume / (double)plan->points;
    green->is_shifted = recipe.shift[0] != 0 || recipe.shift[1] != 0 || recipe.shift[2] != 0;
    green->is_half_built = false;
    green->recipe = recipe;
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
    bool is_strict = false;
    PSA_TRY(psai_options_check(options, TAKEN_BY_GREEN, &green->plan->settings, &is_strict));
    psai_settings_apply(&settings, options);
    if (is_strict && options != NULL)
        PSA_TRY(psai_check_heeded(&settings, &options->settings));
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

static double cosine(const struct cell *cell, int a, int b)
{
    return dot3(cell->vector[a], cell->vector[b]) / (cell->length[a] * cell->length[b]);
}

int psa_green_get_real(const psa_green *green, const char *name, double *value)
{
    PSA_TRY(psai_handle_check(green, HANDLE_GREEN));
    PSA_REQUIRE_POINTER(name);
    PSA_REQUIRE_POINTER(value);
    const struct green_recipe *r = &green->recipe;
    const struct cell *cell = &green->cell;
    const struct {
        const char *name;
        double value;
    } known[] = {{"volume_element", green->volume_element},
                 {"array_sum", green->array_sum},
                 {"length_a", cell->length[0]},
                 {"length_b", cell->length[1]},
                 {"length_c", cell->length[2]},
                 {"cosine_bc", green->has_cell ? cosine(cell, 1, 2) : 0},
                 {"cosine_ac", green->has_cell ? cosine(cell, 0, 2) : 0},
                 {"cosine_ab", green->has_cell ? cosine(cell, 0, 1) : 0},
                 {"alpha", r->alpha},
                 {"screening", r->alpha != 0 ? r->screening : 0},
                 {"beta", r->beta},
                 {"omega", r->beta != 0 ? r->omega : 0},
                 {"cutoff", r->cutoff},
                 {"at_zero", r->at_zero},
                 {"shift_x", r->shift[0]},
                 {"shift_y", r->shift[1]},
                 {"shift_z", r->shift[2]}};
    for (int k = 0; k < PSA_COUNT_OF(known); k++) {
        if (psai_is_word(name, known[k].name)) {
            *value = known[k].value;
            return PSA_OK;
        }
    }
    return PSA_FAIL(PSA_ERROR_ARGUMENT, "name is '%.100s': there is no such real property", name);
}

int psa_green_destroy(psa_green *green)
{
    return psai_destroy_checked(green, HANDLE_GREEN);
}
