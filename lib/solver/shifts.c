#include "solver/shifts.h"

#include <stdlib.h>
#include <string.h>

#define KEY_STEP 0x1p-42 /* shifts that are closer differ by rounding */

int psai_shifts_open(struct shifts *shifts, const psa_green *green, int64_t wanted)
{
    psa_plan *plan = green->plan;
    *shifts = (struct shifts){green, .slots = {.layout = psai_shifted_layout(green),
                                               .magnitude = green->stored.magnitude}};
    shifts->size = product3(shifts->slots.layout.stored);
    /* A quarter of what a limit leaves, so that tiles get the rest. */
    const int64_t room =
        plan->workspace_limit == INT64_MAX
            ? plan->context->facts.total_bytes / 16
            : (plan->workspace_limit - plan->solve_bytes + plan->spare_solve_bytes) / 4;
    shifts->count = max64(1, min64(wanted, room / (shifts->size * REAL_BYTES)));
    shifts->table = calloc((size_t)(2 * shifts->count), sizeof *shifts->table);
    if (shifts->table == NULL)
        return PSA_OUT_OF_HOST_MEMORY("the shifts");
    return psai_workspace(plan, WORKSPACE_SHIFTS, shifts->count * shifts->size * REAL_BYTES,
                          &shifts->slots.values.address);
}

void psai_shifts_close(struct shifts *shifts)
{
    free(shifts->table);
    if (shifts->green != NULL && shifts->green->plan->workspace_limit != INT64_MAX)
        psai_workspace_release(shifts->green->plan,
                               WORKSPACE_SHIFTS); /* or it would starve other calls */
}

void psai_shifts_clear(struct shifts *shifts)
{
    memset(shifts->table, 0, (size_t)(2 * shifts->count) * sizeof *shifts->table);
    shifts->used = 0;
}

int psai_shifts_find(struct shifts *shifts, const double shift[3], int64_t *offset)
{
    struct shift_entry wanted = {.slot = shifts->used + 1};
    uint64_t hash = 0;
    for (int a = 0; a < 3; a++) {
        wanted.key[a] = llround(shift[a] / KEY_STEP);
        hash = (hash ^ hash >> 32 ^ (uint64_t)wanted.key[a]) * UINT64_C(0x9e3779b97f4a7c15);
    }
    int64_t at = (int64_t)(hash >> 33) % (2 * shifts->count);
    while (shifts->table[at].slot != 0 &&
           memcmp(shifts->table[at].key, wanted.key, sizeof wanted.key) != 0)
        at = (at + 1) % (2 * shifts->count);
    struct shift_entry *entry = &shifts->table[at];
    if (entry->slot == 0 && shifts->used < shifts->count) {
        const psa_address slot =
            shifts->slots.values.address + shifts->used++ * shifts->size * REAL_BYTES;
        *entry = wanted;
        PSA_TRY(PSA_SPAN(shifts->green->plan->context, "green",
                         psai_green_fill_shifted(shifts->green, shift, slot)));
    }
    *offset = entry->slot != 0 ? (entry->slot - 1) * shifts->size : -1;
    return PSA_OK;
}
