/* The memory that a plan keeps from call to call, and the limit on it. */
#include <stdlib.h>

#include "plan/plan.h"

void psai_workspace_release(psa_plan *plan, enum workspace_area area)
{
    psai_free(plan->context, &plan->workspace[area].address);
    plan->workspace[area].bytes = 0;
    if (area == WORKSPACE_SHIFTS) {
        free(plan->shift_table);
        plan->shift_table = NULL;
    }
}

int64_t psai_workspace_bytes(const psa_plan *plan)
{
    int64_t bytes = 0;
    for (int area = 0; area < WORKSPACE_AREAS; area++)
        bytes += plan->workspace[area].bytes;
    return bytes;
}

int psai_workspace(psa_plan *plan, enum workspace_area area, int64_t bytes, psa_address *address)
{
    struct workspace *space = &plan->workspace[area];
    if (bytes > space->bytes) {
        if (psai_workspace_bytes(plan) - space->bytes + bytes > plan->workspace_limit)
            psai_workspace_release(plan, WORKSPACE_TRANSFORM); /* it may still be a whole tile's */
        const int64_t needed = psai_workspace_bytes(plan) - space->bytes + bytes;
        if (needed > plan->workspace_limit)
            return PSA_FAIL(PSA_ERROR_MEMORY,
                            "the work space needs %" PRId64
                            " bytes, but option workspace_limit is %" PRId64,
                            needed, plan->workspace_limit);
        psai_workspace_release(plan, area);
        PSA_TRY(psai_allocate(plan->context, bytes, "psa:workspace", &space->address));
        space->bytes = bytes;
    }
    *address = space->address;
    return PSA_OK;
}

int psai_message_buffer(psa_plan *plan, int which, bool is_pinned, int64_t bytes,
                        psa_address *address)
{
    struct workspace *buffer = &plan->messages[is_pinned][which];
    buffer->kind = is_pinned ? MEMORY_PINNED : MEMORY_DEVICE;
    PSA_TRY(
        psai_ensure_room(plan->context, buffer, bytes, is_pinned ? "psa:mpi pinned" : "psa:mpi"));
    *address = buffer->address;
    return PSA_OK;
}

int psai_roots_of_unity(psa_plan *plan, int axis, bool is_padded, psa_address *roots)
{
    const int64_t n = is_padded ? plan->padded[axis] : plan->n[axis];
    *roots = plan->roots[is_padded][axis];
    if (*roots != 0)
        return PSA_OK;
    double *values = malloc((size_t)n * COMPLEX_BYTES);
    for (int64_t k = 0; values != NULL && k < n; k++)
        psai_unit_root(k, n, values + 2 * k);
    int status = values != NULL ? psai_allocate(plan->context, n * COMPLEX_BYTES, "psa:plan", roots)
                                : PSA_OUT_OF_HOST_MEMORY("the roots of unity");
    status =
        status != PSA_OK ? status : psai_upload(plan->context, *roots, values, n * COMPLEX_BYTES);
    if (status != PSA_OK)
        psai_free(plan->context, roots);
    plan->roots[is_padded][axis] = *roots;
    free(values);
    return status;
}

/* Without a limit, an area may take a quarter of this rank's share of the device. That and not what
 * is free decides, so that the choices, and with them the last bits, are the same on every run. */
int64_t psai_spare_room(const psa_plan *plan, enum workspace_area area)
{
    if (plan->workspace_limit == INT64_MAX)
        return plan->context->memory_share / 4;
    return plan->workspace_limit - plan->workspace[WORKSPACE_STAGED].bytes -
           plan->workspace[WORKSPACE_SHIFTS].bytes - plan->workspace[WORKSPACE_TOLERANCE].bytes -
           plan->workspace[WORKSPACE_SPECTRUM].bytes - plan->workspace[WORKSPACE_CHARGES].bytes -
           (area == WORKSPACE_SOLVER ? plan->solve_bytes - plan->spare_solve_bytes
                                     : plan->workspace[WORKSPACE_SOLVER].bytes);
}
