#include "core/plan.h"

#include <stdlib.h>

#include "green/green.h"

#define MAX_PADDED_POINTS 0x1p44

/* 2n - 1 keeps the images apart. A multiple of 4 is nearly always faster than a shorter length. */
static int64_t good_padded_length(int64_t n)
{
    const int64_t step = n > 8 ? 4 : 2;
    int64_t length = round_up(2 * n - 1, step);
    while (!is_smooth(length))
        length += step;
    return length;
}

static int set_axis(psa_plan *plan, int a, int64_t n, int64_t periodic)
{
    PSA_REQUIRE(n >= 1 && n <= PSA_MAX_LENGTH, "n[%d] is %" PRId64 ": it must be from 1 to %d", a,
                n, PSA_MAX_LENGTH);
    PSA_REQUIRE(periodic == 0 || periodic == 1, "periodic[%d] is %" PRId64 ": it must be 0 or 1", a,
                periodic);
    const int64_t padded =
        psai_option_or(&plan->settings, OPTION_padded_x + a, periodic ? n : good_padded_length(n));
    PSA_REQUIRE(periodic ? padded == n : padded >= 2 * n - 1,
                "option padded_%c is %" PRId64 ": this axis needs %s %" PRId64, "xyz"[a], padded,
                periodic ? "exactly" : "at least", periodic ? n : 2 * n - 1);
    plan->n[a] = n;
    plan->padded[a] = padded;
    plan->periodic[a] = periodic;
    return PSA_OK;
}

static int choose(psa_plan *plan, const int64_t *n, const int64_t *periodic,
                  const psa_options *options)
{
    psai_settings_inherit(&plan->settings, &plan->context->settings);
    PSA_TRY(psai_settings_apply(&plan->settings, options));
    double padded_points = 1;
    for (int a = 0; a < 3; a++) {
        PSA_TRY(set_axis(plan, a, n[a], periodic[a]));
        padded_points *= (double)plan->padded[a];
    }
    PSA_REQUIRE(padded_points <= MAX_PADDED_POINTS, "n gives %g padded points: the limit is 2^44",
                padded_points);
    plan->points = product3(plan->n);
    plan->workspace_limit = psai_option_or(&plan->settings, OPTION_workspace_limit, INT64_MAX);
    PSA_REQUIRE(plan->part.planes >= 0 && plan->part.planes <= n[2],
                "planes is %" PRId64 ": it must be 0 to %" PRId64, plan->part.planes, n[2]);
    psai_tuning_load(plan);
    PSA_TRY(plan->context->backend->plan_choose(plan));
    if (plan->part.count > 0 && plan->unit_columns == 0)
        return PSA_FAIL(
            PSA_ERROR_UNSUPPORTED,
            "a GPU shares a solve only on the fused route, and this grid takes the %s one",
            plan->route);
    return PSA_OK;
}

static int plan_new(psa_context *context, const int64_t *n, const int64_t *periodic,
                    struct plan_part part, const psa_options *options, psa_plan **out)
{
    PSA_TRY(psai_handle_check(context, HANDLE_CONTEXT));
    PSA_REQUIRE_POINTER(n);
    PSA_REQUIRE_POINTER(periodic);
    psa_plan *plan = calloc(1, sizeof *plan);
    if (plan == NULL)
        return PSA_OUT_OF_HOST_MEMORY("a plan");
    plan->context = context;
    plan->part = part;
    plan->next = context->plans;
    context->plans = plan;

    const int status = choose(plan, n, periodic, options);
    if (status != PSA_OK) {
        psai_plan_free(plan);
        return status;
    }
    *out = plan;
    return PSA_OK;
}

void psai_workspace_release(psa_plan *plan, enum workspace_part part)
{
    psai_free(plan->context, &plan->workspace[part].address);
    plan->workspace[part].bytes = 0;
}

static void release_all(psa_plan *plan)
{
    for (int part = 0; part < WORKSPACE_PARTS; part++)
        psai_workspace_release(plan, part);
    if (plan->screened != NULL)
        psai_green_free(plan->screened);
    plan->screened = NULL;
}

void psai_plan_free(psa_plan *plan)
{
    release_all(plan);
    while (plan->greens != NULL)
        psai_green_free(plan->greens);
    if (plan->state != NULL)
        plan->context->backend->plan_free(plan);

    psa_plan **link = &plan->context->plans;
    while (*link != plan)
        link = &(*link)->next;
    *link = plan->next;
    psai_handle_remove(&plan->handle);
    free(plan);
}

static int64_t held_bytes(const psa_plan *plan)
{
    int64_t bytes = 0;
    for (int part = 0; part < WORKSPACE_PARTS; part++)
        bytes += plan->workspace[part].bytes;
    return bytes;
}

int psai_workspace(psa_plan *plan, enum workspace_part part, int64_t bytes, psa_address *address)
{
    struct workspace *space = &plan->workspace[part];
    if (bytes > space->bytes) {
        if (held_bytes(plan) - space->bytes + bytes > plan->workspace_limit)
            psai_workspace_release(plan, WORKSPACE_TRANSFORM); /* it may still be a whole tile's */
        const int64_t needed = held_bytes(plan) - space->bytes + bytes;
        if (needed > plan->workspace_limit)
            return PSA_FAIL(PSA_ERROR_MEMORY,
                            "the work space needs %" PRId64
                            " bytes, but option workspace_limit is %" PRId64,
                            needed, plan->workspace_limit);
        psai_workspace_release(plan, part);
        PSA_TRY(psai_allocate(plan->context, bytes, "psa:workspace", &space->address));
        space->bytes = bytes;
    }
    *address = space->address;
    return PSA_OK;
}

/* Without a limit, a part may take a quarter of the device. The total and not what is free decides,
 * so that the choices, and with them the last bits, are the same on every run. */
int64_t psai_spare_room(const psa_plan *plan, enum workspace_part part)
{
    if (plan->workspace_limit == INT64_MAX)
        return plan->context->facts.total_bytes / 4;
    return plan->workspace_limit - plan->workspace[WORKSPACE_STAGED].bytes -
           (part == WORKSPACE_SOLVER ? plan->solve_bytes : plan->workspace[WORKSPACE_SOLVER].bytes);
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
    psai_plan_free(plan);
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
        status = PSA_SPAN(context, "plan", context->backend->plan_prepare(made));
    if (status != PSA_OK) {
        psai_plan_free(made);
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

int psai_check_whole(const psa_plan *plan)
{
    PSA_TRY(psai_handle_exists(plan, HANDLE_PLAN));
    return psai_peek_whole(plan);
}

int psai_peek_whole(const psa_plan *plan)
{
    PSA_TRY(psai_handle_peek(plan, HANDLE_PLAN));
    PSA_REQUIRE(plan->part.count == 0,
                "plan is for a part of a shared solve, and this call needs a whole one");
    return PSA_OK;
}

int psa_plan_destroy(psa_plan *plan)
{
    if (plan == NULL)
        return PSA_OK;
    PSA_TRY(psai_handle_exists(plan, HANDLE_PLAN));
    psai_plan_free(plan);
    return PSA_OK;
}

int psa_plan_release(psa_plan *plan)
{
    PSA_TRY(psai_handle_check(plan, HANDLE_PLAN));
    release_all(plan);
    return PSA_OK;
}

int psa_plan_get_int(psa_plan *plan, const char *name, int64_t *value)
{
    PSA_TRY(psai_handle_check(plan, HANDLE_PLAN));
    PSA_REQUIRE_POINTER(name);
    PSA_REQUIRE_POINTER(value);
    const struct named_int known[] = {
        {"n_x", plan->n[0]},
        {"n_y", plan->n[1]},
        {"n_z", plan->n[2]},
        {"points", plan->points},
        {"planes", plan->part.planes},
        {"part", plan->part.index},
        {"parts", plan->part.count},
        {"padded_x", plan->padded[0]},
        {"padded_y", plan->padded[1]},
        {"padded_z", plan->padded[2]},
        {"workspace_bytes", held_bytes(plan)},
        {"workspace_limit", psai_option_int(&plan->settings, OPTION_workspace_limit)},
        {"tile_left", max64(1, plan->tile.side[PSA_LEFT])},
        {"tile_right", max64(1, plan->tile.side[PSA_RIGHT])},
        {"solve_bytes", plan->solve_bytes},
        {"exchange_bytes", plan->exchange_bytes},
    };
    return psai_find_int(known, PSA_COUNT_OF(known), name, value);
}

int psa_plan_get_text(psa_plan *plan, const char *name, char *text, int64_t size)
{
    PSA_TRY(psai_handle_check(plan, HANDLE_PLAN));
    PSA_REQUIRE_POINTER(name);
    if (psai_is_word(name, "route"))
        return psai_return_text(plan->route, text, size);
    PSA_REQUIRE(psai_is_word(name, "tuning"), "name is '%.100s': there is no such text property",
                name);
    struct text tuning = {0};
    psai_tuning_text(plan, &tuning);
    const int status = tuning.failed ? PSA_OUT_OF_HOST_MEMORY("a text")
                                     : psai_return_text(tuning.bytes, text, size);
    psai_text_free(&tuning);
    return status;
}
