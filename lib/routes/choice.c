/* Making a plan: the choice of its route, then its memory, then its kernels. */
#include <stdlib.h>

#include "routes/axes/axes.h"
#include "routes/fused/fused.h"
#include "routes/routes.h"

#if PSA_HAVE_CPU
#include "routes/cpu/cpu.h"
#endif

static int take_route(psa_plan *plan, const struct route *route)
{
    plan->route = route;
    return route->choose(plan);
}

static int choose_route(psa_plan *plan)
{
#if PSA_HAVE_CPU
    if (!runs_kernels(plan->context)) /* it has FFTW inside it */
        return take_route(plan, &psai_cpu_route);
#endif
    const int64_t wanted = psai_option_int(&plan->settings, OPTION_route);
    const bool has_vendor_fft = plan->context->driver->fft_create != NULL;
    if (wanted == ROUTE_AUTO || wanted == ROUTE_FUSED) {
        const int status = take_route(plan, &psai_fused_route);
        if (status != PSA_ERROR_UNSUPPORTED || wanted == ROUTE_FUSED)
            return status;
    }
    if (wanted == ROUTE_VENDOR && !has_vendor_fft)
        return PSA_FAIL(PSA_ERROR_UNSUPPORTED, "option route is vendor, but %s has no vendor FFT",
                        plan->context->driver->name);
    const bool takes_vendor =
        wanted == ROUTE_VENDOR ||
        (wanted == ROUTE_AUTO && has_vendor_fft && plan->context->driver->fft_load() == PSA_OK);
    return take_route(plan, takes_vendor ? &psai_vendor_route : &psai_general_route);
}

static int plan_new(psa_context *context, const int64_t *n, const int64_t *periodic,
                    struct plan_part part, const psa_options *options, psa_plan **plan)
{
    PSA_TRY(psai_plan_new(context, n, periodic, part, options, plan));
    int status = choose_route(*plan);
    if (status == PSA_OK && part.count > 0 && (*plan)->unit_columns == 0)
        status =
            PSA_FAIL(PSA_ERROR_UNSUPPORTED,
                     "a GPU shares a solve only on the fused route, and this grid takes the %s one",
                     (*plan)->route_name);
    if (status == PSA_OK && wants_single(&(*plan)->settings) && !(*plan)->is_single &&
        psai_option_int(&(*plan)->settings, OPTION_strict))
        status =
            PSA_FAIL(PSA_ERROR_UNSUPPORTED,
                     "option precision is mixed and strict is 1, but the %s route has only double",
                     (*plan)->route_name);
    if (status != PSA_OK)
        psai_destroy(*plan);
    return status;
}

static int prepare(psa_plan *plan)
{
    PSA_TRY(psai_ops_prepare(plan->context));
    return plan->route->prepare(plan);
}

static int make_other_precision(psa_plan *plan)
{
    psa_plan *other = calloc(1, sizeof *other);
    if (other == NULL)
        return PSA_OUT_OF_HOST_MEMORY("a plan");
    *other = *plan;
    other->state = NULL;
    other->is_single = false;
    other->is_inner = true;
    psai_settings_put_int(&other->settings, OPTION_precision,
                          plan->is_single ? PRECISION_DOUBLE : PRECISION_MIXED);
    int status = choose_route(other);
    if (status == PSA_OK)
        status = PSA_SPAN(plan->context, "plan", prepare(other));
    if (status == PSA_OK)
        plan->other_precision = other;
    else
        psai_free_route(other);
    return status;
}

static void take_choices(psa_plan *plan, const psa_plan *from)
{
    plan->route = from->route;
    plan->state = from->state;
    plan->is_single = from->is_single;
    plan->green_fastest_axis = from->green_fastest_axis;
    plan->tile = from->tile;
    plan->unit_columns = from->unit_columns;
    plan->exchange_bytes = from->exchange_bytes;
    plan->solve_bytes = from->solve_bytes;
    plan->spare_solve_bytes = from->spare_solve_bytes;
}

int psai_swap_precision(psa_plan *plan)
{
    if (plan->other_precision == NULL)
        PSA_TRY(make_other_precision(plan));
    const psa_plan own = *plan;
    take_choices(plan, plan->other_precision);
    take_choices(plan->other_precision, &own);
    return PSA_OK;
}

bool psai_set_precision(psa_plan *plan, bool is_mixed)
{
    return plan->is_single != is_mixed && plan->tile.side[0] > 0 &&
           psai_swap_precision(plan) == PSA_OK;
}

/* Units of two plans are alike if they have as many columns, and planes have one. */
static void match_units(psa_plan *plan, const psa_plan *wide)
{
    psai_settings_put_int(&plan->settings, OPTION_columns, wide->unit_columns);
    if (wide->green_fastest_axis == 0)
        psai_settings_put_int(&plan->settings, OPTION_plane_threads, -1);
}

int psai_make_inner_plan(const psa_plan *like, void *parent, const int64_t n[3],
                         const int64_t padded[3], bool is_mixed, psa_plan **out)
{
    psa_plan *plan = *out = NULL;
    PSA_TRY(psai_plan_new_like(like, parent, n, padded, is_mixed, &plan));
    if (parent == like && padded != NULL && plan->points == like->points)
        match_units(plan, like);
    int status = choose_route(plan);
    if (status == PSA_OK)
        status = PSA_SPAN(plan->context, "plan", prepare(plan));
    if (status == PSA_OK)
        *out = plan;
    else
        psai_destroy(plan);
    return status;
}

int psai_unpadded(psa_plan *plan, psa_plan **unpadded)
{
    if (!plan_is_periodic(plan) && plan->unpadded == NULL)
        PSA_TRY(psai_make_inner_plan(plan, plan, plan->n, NULL, false, &plan->unpadded));
    *unpadded = plan_is_periodic(plan) ? plan : plan->unpadded;
    if (*unpadded != plan && plan->workspace_limit != INT64_MAX)
        plan->unpadded->workspace_limit = plan->workspace_limit / 4;
    return PSA_OK;
}

int psa_plan_estimate(psa_context *context, const int64_t *n, const int64_t *periodic,
                      const psa_options *options, int64_t *padded, int64_t *bytes)
{
    PSA_REQUIRE_POINTER(padded);
    PSA_REQUIRE_POINTER(bytes);
    psa_plan *plan = NULL;
    PSA_TRY(plan_new(context, n, periodic, (struct plan_part){0}, options, &plan));
    for (int a = 0; a < 3; a++)
        padded[a] = plan->padded[a];
    *bytes = plan->solve_bytes;
    psai_destroy(plan);
    return PSA_OK;
}

static int create(psa_context *context, const int64_t *n, const int64_t *periodic,
                  struct plan_part part, const psa_options *options, psa_plan **plan)
{
    psa_plan *made = NULL;
    PSA_TRY(plan_new(context, n, periodic, part, options, &made));

    /* The memory first: a grid that does not fit is refused before anything is compiled. */
    psa_address space = 0;
    int status = psai_workspace(made, WORKSPACE_TRANSFORM, made->solve_bytes, &space);
    if (status == PSA_OK)
        status = PSA_SPAN(context, "plan", prepare(made));
    if (status != PSA_OK) {
        psai_destroy(made);
        return status;
    }
    psai_handle_add(&made->handle, HANDLE_PLAN, &context->owner);
    *plan = made;
    return PSA_OK;
}

int psa_plan_create(psa_context *context, const int64_t *n, const int64_t *periodic,
                    const psa_options *options, psa_plan **plan)
{
    PSA_REQUIRE_POINTER(plan);
    *plan = NULL;
    return create(context, n, periodic, (struct plan_part){0}, options, plan);
}

int psa_plan_create_part(psa_context *context, const int64_t *n, const int64_t *periodic,
                         int64_t planes, int64_t part, int64_t parts, const psa_options *options,
                         psa_plan **plan)
{
    PSA_REQUIRE_POINTER(plan);
    *plan = NULL;
    PSA_REQUIRE(parts >= 1 && parts <= PSA_MAX_LENGTH, "parts is %" PRId64 ": it must be 1 to 2^24",
                parts);
    PSA_REQUIRE(part >= 0 && part < parts, "part is %" PRId64 ": it must be 0 to %" PRId64, part,
                parts - 1);
    return create(context, n, periodic, (struct plan_part){planes, part, parts}, options, plan);
}
