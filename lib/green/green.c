/* Green's functions that the library builds. */
#include "green/green.h"

#include <stdlib.h>
#include <string.h>

#include "base/process.h"
#include "green/gaussians.h"
#include "green/recipe.h"
#include "green/wigner_seitz.h"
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

int psai_green_new_within(psa_plan *plan, void *parent, psa_green **green)
{
    *green = calloc(1, sizeof **green);
    if (*green == NULL)
        return PSA_OUT_OF_HOST_MEMORY("a Green's function");
    psai_adopt(parent, *green, green_free);
    (*green)->plan = plan;
    return PSA_OK;
}

int psai_green_new(psa_plan *plan, psa_green **green)
{
    return psai_green_new_within(plan, plan, green);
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

/* Room for the layout, and for the least symmetric one that the host says it may update to. */
static int64_t values_bytes(const psa_plan *plan, const struct green_layout *layout,
                            int64_t reserve)
{
    const bool even[3] = {!plan->periodic[0], !plan->periodic[1], !plan->periodic[2]};
    const struct green_layout widest = psai_green_layout(plan, even, reserve == RESERVE_SKEW);
    return REAL_BYTES *
           max64(product3(layout->stored), reserve != RESERVE_NONE ? product3(widest.stored) : 0);
}

static int fill(psa_context *context, const struct green_recipe *recipe,
                const struct green_target *to)
{
    PSA_TRY(psai_ensure_room(context, to->values, to->bytes, "psa:green"));
    PSA_TRY(psai_green_fill(context, recipe, to->tables->address, to->values->address));
    *to->is_touched = true;
    return PSA_OK;
}

/* The tables hold some of the terms at a time: an even number, since two share a transform. The
 * function is not changed before the first are ready. */
static int add_gaussians(const psa_plan *plan, const struct cell *cell, struct green_recipe *recipe,
                         const struct green_target *to)
{
    psa_context *context = plan->context;
    struct gaussians sum;
    PSA_TRY(psai_gaussians(plan, cell, recipe, &sum));
    const int64_t term_bytes = psai_term_doubles(recipe) * REAL_BYTES;
    const int64_t most = min64(USUAL_TERMS, 2 * max64(1, TABLE_BYTES / 2 / term_bytes));
    PSA_TRY(psai_ensure_room(context, to->tables, most * term_bytes, "psa:green"));
    double *tables = malloc((size_t)(most * term_bytes));
    int status =
        tables != NULL ? PSA_OK : PSA_OUT_OF_HOST_MEMORY("the tables of a Green's function");
    for (int64_t first = 0; status == PSA_OK && first < sum.count; first += most) {
        recipe->terms = min64(most, sum.count - first);
        recipe->adds = first > 0;
        const uint64_t hosts = psai_arithmetic_begin();
        status = psai_gaussian_tables(plan, cell, &sum, first, recipe, tables);
        psai_arithmetic_end(hosts);
        if (status == PSA_OK)
            status = psai_upload(context, to->tables->address, tables, recipe->terms * term_bytes);
        if (status == PSA_OK)
            status = fill(context, recipe, to);
    }
    free(tables);
    return status;
}

int psai_green_evaluate(const psa_plan *plan, const struct cell *cell, struct green_recipe *recipe,
                        const struct green_target *to)
{
    return plan_is_periodic(plan) || recipe->table_length[0] > 0
               ? fill(plan->context, recipe, to)
               : add_gaussians(plan, cell, recipe, to);
}

static int make_table(psa_green *green, const struct cell *cell, struct green_recipe *recipe)
{
    psa_context *context = green->plan->context;
    const int64_t bytes = product3(recipe->table_length) * REAL_BYTES;
    double *table = NULL;
    const uint64_t hosts = psai_arithmetic_begin();
    int status = psai_wigner_seitz(green->plan, cell, recipe, &table);
    psai_arithmetic_end(hosts);
    status =
        status != PSA_OK ? status : psai_ensure_room(context, &green->tables, bytes, "psa:green");
    green->is_half_built |= status == PSA_OK;
    status = status != PSA_OK ? status : psai_upload(context, green->tables.address, table, bytes);
    free(table);
    return status;
}

static bool are_same_options(const struct settings *a, const struct settings *b, int id)
{
    return a->values[id].is_set == b->values[id].is_set &&
           a->values[id].integer == b->values[id].integer;
}

static bool is_built_but_for_shift(const psa_green *green, const struct cell *cell,
                                   const struct settings *settings, const int strain[2])
{
    bool is_same = green->has_cell && !green->is_half_built &&
                   strain[0] == green->recipe.strain[0] && strain[1] == green->recipe.strain[1];
    for (int k = 0; k < 9; k++)
        is_same &= cell->vector[k / 3][k % 3] == green->cell.vector[k / 3][k % 3];
    for (int id = 0; id < OPTION_COUNT; id++)
        if (psai_options[id].owner == OWNER_GREEN && id != OPTION_shift_x && id != OPTION_shift_y &&
            id != OPTION_shift_z)
            is_same &= are_same_options(&green->settings, settings, id);
    return is_same;
}

bool psai_green_is_built(const psa_green *green, const struct cell *cell,
                         const struct settings *settings, const int strain[2])
{
    bool is_same = is_built_but_for_shift(green, cell, settings, strain);
    for (int a = 0; a < 3; a++)
        is_same &= are_same_options(&green->settings, settings, AXIS_OPTION(shift, a));
    return is_same;
}

/* Each piece of the interaction is largest at the longest wave that the cell holds. */
static double rough_magnitude(const struct cell *cell, const struct settings *settings,
                              const struct green_recipe *r)
{
    const double reach = fmax(cell->length[0], fmax(cell->length[1], cell->length[2])),
                 screened = reach / (1 + r->screening * reach),
                 width = reach / (1 + sqrt(psai_option_real(settings, OPTION_exponent)) * reach);
    const double largest = fabs(r->alpha) * screened * screened +
                           fabs(psai_option_real(settings, OPTION_beta)) * reach * reach *
                               fmin(1, psai_option_real(settings, OPTION_omega) * reach) +
                           fabs(psai_option_real(settings, OPTION_gamma)) * width * width * width +
                           fabs(r->at_zero);
    return magnitude_of(largest * r->norm);
}

static int build(psa_green *green, const struct cell *cell, const struct settings *settings,
                 const int strain[2], bool evaluates)
{
    const psa_plan *plan = green->plan;
    const double shift[3] = {psai_option_real(settings, OPTION_shift_x),
                             psai_option_real(settings, OPTION_shift_y),
                             psai_option_real(settings, OPTION_shift_z)};
    /* The G = 0 term and any table are most of an update's work. */
    const bool keeps_recipe = is_built_but_for_shift(green, cell, settings, strain) &&
                              psai_table_serves(&green->recipe, shift);
    struct green_recipe recipe = green->recipe;
    if (!keeps_recipe)
        PSA_TRY(psai_green_recipe(plan, cell, settings, strain, &recipe));
    PSA_TRY(psai_recipe_shift(plan, cell, shift, &recipe));
    if (!keeps_recipe && recipe.table_length[0] > 0)
        PSA_TRY(make_table(green, cell, &recipe));
    const struct green_target own = {
        &green->stored.values, &green->tables,
        values_bytes(plan, &recipe.layout, psai_option_int(settings, OPTION_reserve)),
        &green->is_half_built};
    green->is_half_built |=
        green->recipe.table_length[0] > 0 && !keeps_recipe; /* its table may go */
    if (evaluates)
        PSA_TRY(psai_green_evaluate(plan, cell, &recipe, &own));

    green->stored.layout = recipe.layout;
    green->stored.magnitude = rough_magnitude(cell, settings, &recipe);
    green->volume_element = cell->volume / (double)plan->points;
    green->is_shifted = recipe.shift[0] != 0 || recipe.shift[1] != 0 || recipe.shift[2] != 0;
    green->is_half_built = false;
    green->recipe = recipe;
    green->has_cell = true;
    green->build = ++green->plan->green_builds;
    psai_set_reach(&recipe, &green->stored);
    green->cell = *cell;
    green->settings = *settings;
    return PSA_OK;
}

int psai_green_build(psa_green *green, const struct cell *cell, const struct settings *settings,
                     const int strain[2])
{
    return build(green, cell, settings, strain, true);
}

int psai_green_describe(psa_green *green, const struct cell *cell, const struct settings *settings,
                        const int strain[2])
{
    return build(green, cell, settings, strain, false);
}

/* One object may serve the context, several plans and one of their functions. */
static void claim_options(psa_plan *own, const psa_options *options)
{
    psa_context *context = own->context;
    const option_set claimed = psai_options_claim(options);
    own->strays &= ~claimed;
    context->strays &= ~claimed;
    for (struct handle *child = context->handle.children; child != NULL; child = child->sibling) {
        psa_plan *plan = (psa_plan *)child;
        for (int id = 0; claimed != 0 && child->kind == HANDLE_PLAN && id < OPTION_COUNT; id++)
            if ((claimed & green_option_bit(id)) != 0 &&
                are_same_options(&plan->settings, &options->settings, id))
                plan->strays &= ~green_option_bit(id);
    }
}

static int rebuild(psa_green *green, const double *vectors, const psa_options *options)
{
    struct cell cell = green->cell;
    struct settings settings = green->settings;
    if (vectors != NULL)
        PSA_TRY(psai_cell_from_host(&cell, vectors, green->plan->n, green->plan->periodic));
    bool is_strict = false;
    PSA_TRY(psai_options_check(options, TAKEN_BY_GREEN, &green->plan->settings, &is_strict));
    psai_settings_apply(&settings, options);
    if (options != NULL)
        PSA_TRY(psai_check_heeded(&settings, &options->settings, is_strict));
    PSA_TRY(PSA_SPAN(green->plan->context, "green",
                     psai_green_build(green, &cell, &settings, no_strain)));
    claim_options(green->plan, options);
    return PSA_OK;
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

void psai_green_properties(const psa_green *green, struct named_real *properties)
{
    const struct green_recipe *r = &green->recipe;
    const struct settings *given = &green->settings; /* the recipe of g0=wigner-seitz has others */
    const double beta = psai_option_real(given, OPTION_beta),
                 gamma = psai_option_real(given, OPTION_gamma);
    const struct cell *cell = &green->cell;
    const struct named_real known[GREEN_PROPERTIES] = {
        {"length_a", cell->length[0]},
        {"length_b", cell->length[1]},
        {"length_c", cell->length[2]},
        {"cosine_bc", green->has_cell ? cell_cosine(cell, 1, 2) : 0},
        {"cosine_ac", green->has_cell ? cell_cosine(cell, 0, 2) : 0},
        {"cosine_ab", green->has_cell ? cell_cosine(cell, 0, 1) : 0},
        {"volume_element", green->volume_element},
        {"array_sum", green->array_sum},
        {"alpha", r->alpha},
        {"screening", r->alpha != 0 ? r->screening : 0},
        {"beta", beta},
        {"omega", beta != 0 ? psai_option_real(given, OPTION_omega) : 0},
        {"gamma", gamma},
        {"exponent", gamma != 0 ? psai_option_real(given, OPTION_exponent) : 0},
        {"pair_cutoff", psai_option_real(given, OPTION_pair_cutoff)},
        {"centred_cutoff", (double)r->is_centred},
        {"extrapolation", (double)r->extrapolates},
        {"cutoff", r->cutoff},
        {"at_zero", r->at_zero},
        {"mesh_x", r->takes_mesh ? r->mesh[0] : 0},
        {"mesh_y", r->takes_mesh ? r->mesh[1] : 0},
        {"mesh_z", r->takes_mesh ? r->mesh[2] : 0},
        {"shift_x", r->shift[0]},
        {"shift_y", r->shift[1]},
        {"shift_z", r->shift[2]}};
    memcpy(properties, known, sizeof known);
}

int psa_green_get_real(const psa_green *green, const char *name, double *value)
{
    PSA_TRY(psai_handle_check(green, HANDLE_GREEN));
    PSA_REQUIRE_POINTER(name);
    PSA_REQUIRE_POINTER(value);
    struct named_real known[GREEN_PROPERTIES];
    psai_green_properties(green, known);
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
