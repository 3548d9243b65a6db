#include "tolerance/reduction.h"

#include <stdlib.h>
#include <string.h>

#include "charges/wave_tables.h"
#include "routes/routes.h"

#define COLUMN_SHARE 0.7 /* of a padded pair's time, in the y and z passes */

static psa_plan *host_of(const struct reduction *r)
{
    return (psa_plan *)r->handle.parent;
}

static void reduction_free(void *object)
{
    struct reduction *r = object;
    psai_free(host_of(r)->context, &r->values.address);
    psai_free(host_of(r)->context, &r->probes.address);
    psai_boxes_close(&r->boxes);
    free(r);
}

bool psai_is_smaller(const struct reduction *r)
{
    return memcmp(r->shape.n, host_of(r)->n, sizeof r->shape.n) != 0;
}

/* A route with no tiles, or whose units would differ, goes without. */
static int make_narrow(struct reduction *r)
{
    psa_plan *plan = r->plan;
    int64_t padded[3];
    for (int a = 0; a < 3; a++)
        padded[a] = r->shape.narrow[a] > 0 ? r->shape.narrow[a] : plan->padded[a];
    if (product3(padded) == product3(plan->padded) || plan->tile.side[0] == 0)
        return PSA_OK;
    psa_plan *narrow = NULL;
    PSA_TRY(psai_make_inner_plan(plan, plan, plan->n, padded, r->shape.is_mixed, &narrow));
    if (narrow->route == plan->route && narrow->unit_columns == plan->unit_columns)
        plan->narrow = narrow;
    else
        psai_destroy(narrow);
    return PSA_OK;
}

static int make_plans(struct reduction *r)
{
    const psa_plan *host = host_of(r);
    const int64_t *n = r->shape.n;
    int64_t padded[3];
    if (!psai_is_smaller(r) && !is_padded_short(&r->shape))
        return PSA_OK;
    for (int a = 0; a < 3; a++)
        padded[a] = r->shape.padded[a] > 0 ? r->shape.padded[a] : psai_whole_padding(host, n, a);
    PSA_TRY(psai_make_inner_plan(host, r, n, padded, r->shape.is_mixed, &r->plan));
    return make_narrow(r);
}

int psai_reduction_new(const psa_green *green, struct reduction_shape shape,
                       struct reduction **reduction)
{
    struct reduction *r = *reduction = calloc(1, sizeof *r);
    if (r == NULL)
        return PSA_OUT_OF_HOST_MEMORY("a smaller grid");
    psai_adopt(green->plan, r, reduction_free);
    r->shape = shape;
    const int status = make_plans(r);
    if (status != PSA_OK) {
        psai_destroy(r);
        *reduction = NULL;
    }
    return status;
}

/* Of a row's kx, those in the blocks from |kx| = `columns` on. Only tiles know of such. */
static double share_beyond(const psa_plan *plan, int64_t columns)
{
    const int64_t width = plan->padded[0], each = plan->unit_columns;
    int64_t count = 0;
    for (int64_t block = 0; columns > 0 && plan->tile.side[0] > 0 && block * each < width; block++)
        count += lowest_kx(width, each, block) >= columns ? each : 0;
    return (double)count / (double)width;
}

double psai_share_in_contact(const struct reduction *r)
{
    return r->plan != NULL ? share_beyond(r->plan, r->green.stored.contact_columns) : 0;
}

double psai_reduction_share(const struct reduction *r)
{
    if (r->plan == NULL)
        return 1;
    const psa_plan *narrow = r->plan->narrow != NULL ? r->plan->narrow : r->plan;
    const double padded = (double)product3(r->plan->padded),
                 of_narrow = (double)product3(narrow->padded) / padded,
                 saved = share_beyond(r->plan, r->low_columns) * (1 - of_narrow) +
                         psai_share_in_contact(r) * of_narrow;
    return padded / (double)product3(host_of(r)->padded) * (1 - COLUMN_SHARE * saved);
}

/* The plans share one limit, and the host's needs only its spectra meanwhile. */
static void share_limit(const struct reduction *r)
{
    psa_plan *host = host_of(r);
    if (host->workspace_limit == INT64_MAX)
        return;
    psai_workspace_release(host, WORKSPACE_TRANSFORM);
    r->plan->workspace_limit = (host->workspace_limit - psai_workspace_bytes(host)) / 2;
}

/* The next call's check needs it again, and a GPU takes milliseconds to map a gigabyte. */
int psai_make_way(const struct reduction *r)
{
    psa_plan *host = host_of(r);
    int64_t spare = 0;
    PSA_TRY(psai_spare_bytes(host->context, &spare));
    if (host->workspace_limit != INT64_MAX ||
        host->workspace[WORKSPACE_TRANSFORM].bytes > spare / 4)
        psai_workspace_release(host, WORKSPACE_TRANSFORM);
    return PSA_OK;
}

/* The factors for kx in contact follow them. */
static int fill_values(struct reduction *r)
{
    psa_context *context = r->plan->context;
    const struct stored_green form = r->green.stored;
    const int64_t width = r->plan->padded[0];
    PSA_TRY(psai_ensure_room(context, &r->values, (layer_doubles(&form) + width) * REAL_BYTES,
                             "psa:green"));
    PSA_TRY(psai_fill_reduced(&r->green, NULL, &form, r->values.address));
    if (plan_is_periodic(r->plan))
        return PSA_OK;
    return psai_grid_op(
        context,
        &(struct grid_job){GRID_contacts, r->values.address + layer_doubles(&form) * REAL_BYTES,
                           r->values.address, .args = {{width, 1, 1}, .layout = form.layout}});
}

int psai_reduce_green(struct reduction *r, const psa_green *green, bool has_shifts)
{
    if (r->plan == NULL) {
        r->green = *green;
        return PSA_OK;
    }
    share_limit(r);
    r->folding = psai_folding(green, r->shape.n, r->shape.is_sheared);
    r->green = psai_green_reduced(green, r->plan, &r->folding);
    r->green.stored.low_columns = r->low_columns;
    if (has_shifts)
        return PSA_OK;
    if (r->build != green->build) {
        r->build = 0;
        PSA_TRY(PSA_SPAN(r->plan->context, "green", fill_values(r)));
        psai_workspace_release(green->plan, WORKSPACE_SPECTRUM);
        r->build = green->build;
    }
    r->green.stored.values = r->values;
    r->green.stored.contacts = r->values.address + layer_doubles(&r->green.stored) * REAL_BYTES;
    r->green.stored.contact_columns = r->contact_columns;
    return PSA_OK;
}

double psai_reach_of(const psa_green *green, const struct exchange *exchange)
{
    const struct cell *cell = &exchange->atoms->cell;
    double longest = reciprocal_length(cell, green->recipe.shift);
    EACH_BLOCK (left, &exchange->set[PSA_LEFT])
        EACH_BLOCK (right, side_of(exchange, PSA_RIGHT))
            longest =
                fmax(longest, reciprocal_length(cell, (const double[]){left->k[0] - right->k[0],
                                                                       left->k[1] - right->k[1],
                                                                       left->k[2] - right->k[2]}));
    return fmin(exchange->atoms->reach, psai_longest_wave(green, cell, longest));
}

/* Boxes that are kept are checked like any choice, but atoms that have moved would only fail that.
 */
int psai_reduce_charges(struct reduction *r, double reach, struct exchange *exchange)
{
    const struct atoms *atoms = exchange->atoms;
    exchange->boxes = r->shape.box_radius > 0 && atoms != NULL ? &r->boxes : NULL;
    if (exchange->boxes == NULL)
        return PSA_OK;
    const double signature = psai_atoms_signature(atoms) + reach +
                             dot3(atoms->cell.length, (const double[]){1, 0.7, 0.3}) +
                             atoms->cell.volume;
    if (signature == r->boxes_signature)
        return PSA_OK;
    int64_t n[3];
    psai_box_grid(atoms, reach, n);
    psai_boxes_close(&r->boxes);
    psai_destroy(r->boxes.plan);
    r->boxes = (struct boxes){.reach = reach, .radius = r->shape.box_radius};
    r->boxes_signature = 0;
    PSA_TRY(psai_make_inner_plan(host_of(r), r, n, NULL, false, &r->boxes.plan));
    if (host_of(r)->workspace_limit != INT64_MAX)
        r->boxes.plan->workspace_limit /= 4;
    PSA_TRY(PSA_SPAN(r->boxes.plan->context, "boxes", psai_boxes_open(&r->boxes, atoms)));
    r->boxes_signature = signature;
    return PSA_OK;
}

int psai_reduce_orbitals(struct reduction *r, const struct exchange *exchange,
                         struct resampling *resampling)
{
    *resampling = (struct resampling){host_of(r), r->plan, &r->folding,
                                      .volume = r->green.volume_element * (double)r->plan->points,
                                      .given = exchange};
    share_limit(r);
    PSA_TRY(psai_unpadded(host_of(r), &resampling->from));
    PSA_TRY(psai_unpadded(r->plan, &resampling->to));
    const int status = psai_resample(resampling);
    return status != PSA_OK ? status : psai_make_way(r);
}

void psai_reduction_release(struct reduction *r)
{
    psa_plan *plans[] = {r->plan, r->plan != NULL ? r->plan->unpadded : NULL, host_of(r)->unpadded,
                         r->boxes.plan};
    r->boxes_signature = 0;
    for (int k = 0; k < PSA_COUNT_OF(plans); k++)
        if (plans[k] != NULL)
            psai_release_areas(plans[k]);
}
