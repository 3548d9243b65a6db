#include "plan/plan.h"

#include <stdlib.h>
#include <string.h>

#define MAX_PADDED_POINTS 0x1p44

/* 2n - 1 keeps the images apart. A multiple of 4 is nearly always faster than a shorter length. */
static int64_t good_padded_length(int64_t n)
{
    return next_smooth(2 * n - 1, n > 8 ? 4 : 2);
}

int psa_next_fast_length(int64_t n, int64_t *length)
{
    PSA_REQUIRE_POINTER(length);
    PSA_REQUIRE(n >= 1 && n <= PSA_MAX_LENGTH, "n is %" PRId64 ": it must be from 1 to %d", n,
                PSA_MAX_LENGTH);
    *length = next_smooth(n, 1);
    return PSA_OK;
}

static int set_axis(psa_plan *plan, int a, int64_t n, int64_t periodic)
{
    PSA_REQUIRE(n >= 1 && n <= PSA_MAX_LENGTH, "n[%d] is %" PRId64 ": it must be from 1 to %d", a,
                n, PSA_MAX_LENGTH);
    PSA_REQUIRE(periodic == 0 || periodic == 1, "periodic[%d] is %" PRId64 ": it must be 0 or 1", a,
                periodic);
    const int64_t padded = psai_option_or(&plan->settings, AXIS_OPTION(padded, a),
                                          periodic ? n : good_padded_length(n));
    PSA_REQUIRE(periodic ? padded == n : padded >= 2 * n - 1,
                "option padded_%c is %" PRId64 ": this axis needs %s %" PRId64, "xyz"[a], padded,
                periodic ? "exactly" : "at least", periodic ? n : 2 * n - 1);
    plan->n[a] = n;
    plan->padded[a] = padded;
    plan->periodic[a] = periodic;
    return PSA_OK;
}

static int set_grid(psa_plan *plan, const int64_t *n, const int64_t *periodic,
                    const psa_options *options)
{
    psai_settings_inherit(&plan->settings, &plan->context->settings);
    PSA_TRY(psai_options_check(options, TAKEN_BY_PLAN, &plan->settings, NULL));
    psai_settings_apply(&plan->settings, options);
    plan->strays = psai_options_strays(options);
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
    return PSA_OK;
}

void psai_release_areas(psa_plan *plan)
{
    for (int area = 0; area < WORKSPACE_AREAS; area++)
        psai_workspace_release(plan, area);
}

void psai_free_route(psa_plan *plan)
{
    if (plan != NULL && plan->state != NULL)
        plan->route->free(plan);
    free(plan);
}

static void plan_free(void *object)
{
    psa_plan *plan = object;
    psai_release_areas(plan);
    psai_free(plan->context, &plan->magnitudes.address);
    for (int k = 0; k < 2 * 3; k++)
        psai_free(plan->context, &plan->roots[k / 3][k % 3]);
    for (int k = 0; k < 2 * MESSAGE_BUFFERS; k++)
        psai_free(plan->context, &plan->messages[k / MESSAGE_BUFFERS][k % MESSAGE_BUFFERS].address);
    psai_free_route(plan->other_precision);
    psai_free_route(plan);
}

int psai_plan_new(psa_context *context, const int64_t *n, const int64_t *periodic,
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
    psai_adopt(context, plan, plan_free);

    const int status = set_grid(plan, n, periodic, options);
    if (status != PSA_OK) {
        psai_destroy(plan);
        return status;
    }
    *out = plan;
    return PSA_OK;
}

int psai_plan_new_like(const psa_plan *like, void *parent, const int64_t n[3],
                       const int64_t padded[3], bool is_mixed, psa_plan **out)
{
    psa_plan *plan = *out = calloc(1, sizeof *plan);
    if (plan == NULL)
        return PSA_OUT_OF_HOST_MEMORY("a plan");
    psai_adopt(parent, plan, plan_free);
    plan->context = like->context;
    plan->is_inner = true;
    plan->workspace_limit = like->workspace_limit;
    plan->settings = like->settings;
    for (int id = 0; id < OPTION_COUNT; id++) /* a tuning is for one grid */
        plan->settings.values[id].is_set &= psai_options[id].owner != OWNER_TUNING;
    psai_settings_put_int(&plan->settings, OPTION_precision,
                          is_mixed ? PRECISION_MIXED : PRECISION_DOUBLE);
    for (int a = 0; a < 3; a++) {
        plan->n[a] = n[a];
        plan->padded[a] = padded != NULL ? padded[a] : n[a];
        plan->periodic[a] = padded == NULL || like->periodic[a];
    }
    plan->points = product3(n);
    return PSA_OK;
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
    return psai_destroy_checked(plan, HANDLE_PLAN);
}

int psa_plan_release(psa_plan *plan)
{
    PSA_TRY(psai_handle_check(plan, HANDLE_PLAN));
    psai_release_areas(plan);
    psai_destroy(plan->screened);
    psai_destroy(plan->coarse);
    psai_destroy(plan->reduction);
    psai_destroy(plan->unpadded);
    plan->reduction = NULL;
    plan->unpadded = NULL;
    plan->screened = NULL;
    plan->coarse = NULL;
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
        {"periodic_x", plan->periodic[0]},
        {"periodic_y", plan->periodic[1]},
        {"periodic_z", plan->periodic[2]},
        {"points", plan->points},
        {"planes", plan->part.planes},
        {"part", plan->part.index},
        {"parts", plan->part.count},
        {"padded_x", plan->padded[0]},
        {"padded_y", plan->padded[1]},
        {"padded_z", plan->padded[2]},
        {"workspace_bytes", psai_workspace_bytes(plan)},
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
        return psai_return_text(plan->route_name, text, size);
    if (psai_is_word(name, "precision"))
        return psai_return_text(plan->is_single ? "mixed" : "double", text, size);
    PSA_REQUIRE(psai_is_word(name, "tuning"), "name is '%.100s': there is no such text property",
                name);
    struct text tuning = {0};
    psai_tuning_text(plan, &tuning);
    const int status = tuning.failed ? PSA_OUT_OF_HOST_MEMORY("a text")
                                     : psai_return_text(tuning.bytes, text, size);
    psai_text_free(&tuning);
    return status;
}
