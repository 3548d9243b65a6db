#include "exchange/shifts.h"

#include <stdlib.h>
#include <string.h>

/* Shifts that are closer than 1 / this differ by rounding. The usual meshes divide it, so that the
 * key of k - q is the difference of their keys. */
#define KEYS_IN_ZONE (720720 * 0x1p22)

struct shift_table {
    int64_t build; /* of the function; 0 if the values serve no other exchange */
    struct green_layout layout;
    int64_t count, used; /* slots */
    struct shift_entry {
        int64_t key[3], slot; /* counted from 1; 0 where the entry is free */
    } entries[];              /* twice as many */
};

static int take_table(struct shifts *shifts)
{
    psa_plan *plan = shifts->green->plan;
    struct shift_table *kept = plan->shift_table;
    const int64_t build =
        shifts->layers.count == 1 && shifts->green->has_cell && shifts->green->recipe.strain[0] < 0
            ? shifts->green->build
            : 0;
    shifts->table = kept;
    if (kept != NULL && build != 0 && kept->build == build && kept->count >= shifts->count &&
        memcmp(&kept->layout, &shifts->slots.layout, sizeof(struct green_layout)) == 0)
        return PSA_OK;
    free(kept);
    plan->shift_table = shifts->table = kept =
        calloc(1, sizeof *kept + (size_t)(2 * shifts->count) * sizeof(struct shift_entry));
    if (kept == NULL)
        return PSA_OUT_OF_HOST_MEMORY("the shifts");
    *kept = (struct shift_table){build, shifts->slots.layout, .count = shifts->count};
    return PSA_OK;
}

static int take_slots(struct shifts *shifts, int64_t count)
{
    shifts->count = count;
    return psai_workspace(shifts->green->plan, WORKSPACE_SHIFTS, count * shifts->size * REAL_BYTES,
                          &shifts->slots.values.address);
}

/* The slots take a sixteenth of the device, or a quarter of what a limit leaves, so that tiles get
 * the rest. */
static int64_t room_for_slots(const psa_plan *plan)
{
    return plan->workspace_limit != INT64_MAX
               ? (plan->workspace_limit - plan->solve_bytes + plan->spare_solve_bytes) / 4
               : plan->context->memory_share / 16;
}

bool psai_has_room_for_layers(const psa_green *green)
{
    const struct stored_green form = psai_shifted_form(green);
    return !(green->plan->is_single && green->plan->workspace_limit != INT64_MAX) &&
           MAX_SUMS * layer_doubles(&form) * REAL_BYTES <= room_for_slots(green->plan);
}

int psai_shifts_open(struct shifts *shifts, struct layers layers, bool is_unshifted, int64_t wanted)
{
    const psa_green *green = layers.of[0];
    const bool is_limited = green->plan->workspace_limit != INT64_MAX;
    const int64_t room = room_for_slots(green->plan);
    *shifts = (struct shifts){green, layers, is_unshifted,
                              is_unshifted ? green->stored : psai_shifted_form(green),
                              .is_kept = !is_limited && !is_unshifted};
    shifts->size = layers.count * layer_doubles(&shifts->slots);
    shifts->wanted = max64(1, min64(wanted, room / (shifts->size * REAL_BYTES)));
    return take_slots(shifts, is_limited ? shifts->wanted : 1);
}

int psai_shifts_grow(struct shifts *shifts)
{
    psa_plan *plan = shifts->green->plan;
    const int64_t each = shifts->size * REAL_BYTES, held = plan->workspace[WORKSPACE_SHIFTS].bytes;
    int64_t count = shifts->wanted, spare = 0;
    if (count * each > held) {
        PSA_TRY(psai_spare_bytes(plan->context, &spare));
        count = max64(1, min64(count, (held + spare / 2) / each));
    }
    int status = take_slots(shifts, count);
    while (status == PSA_ERROR_MEMORY && count > 1)
        status = take_slots(shifts, count /= 2);
    shifts->is_kept &= count == shifts->wanted;
    PSA_TRY(status);
    shifts->waiting_shifts = malloc((size_t)count * sizeof *shifts->waiting_shifts);
    return shifts->waiting_shifts != NULL ? take_table(shifts)
                                          : PSA_OUT_OF_HOST_MEMORY("the shifts");
}

void psai_shifts_close(struct shifts *shifts)
{
    if (shifts->waiting > 0)
        psai_shifts_clear(shifts);
    free(shifts->waiting_shifts);
    if (shifts->green != NULL && !shifts->is_kept)
        psai_workspace_release(shifts->green->plan, WORKSPACE_SHIFTS);
}

void psai_shifts_clear(struct shifts *shifts)
{
    struct shift_table *table = shifts->table;
    memset(table->entries, 0, (size_t)(2 * table->count) * sizeof *table->entries);
    table->used = shifts->waiting = 0;
}

static int fill_waiting(const struct shifts *shifts)
{
    const struct stored_green *slots = &shifts->slots;
    for (int layer = 0; layer < shifts->layers.count; layer++) {
        const psa_green *green = shifts->layers.of[layer];
        const psa_address to =
            slots->values.address + ((shifts->table->used - shifts->waiting) * shifts->size +
                                     layer * layer_doubles(slots)) *
                                        REAL_BYTES;
        PSA_TRY(shifts->is_unshifted
                    ? psai_green_fill_shifted(green, NULL, slots, to)
                    : psai_green_fill_shifts(green, shifts->waiting, shifts->waiting_shifts, slots,
                                             to, shifts->size));
    }
    return PSA_OK;
}

int psai_shifts_fill(struct shifts *shifts)
{
    if (shifts->waiting > 0)
        PSA_TRY(PSA_SPAN(shifts->green->plan->context, "green", fill_waiting(shifts)));
    shifts->waiting = 0;
    return PSA_OK;
}

void psai_shift_key(const double k[3], int64_t key[3])
{
    for (int a = 0; a < 3; a++)
        key[a] = nearest_int64(k[a] * KEYS_IN_ZONE);
}

/* The key's entry, or the free one that it would take. */
static inline struct shift_entry *entry_for(struct shift_table *table, const int64_t key[3])
{
    const uint64_t hash = (uint64_t)key[0] * UINT64_C(0x9e3779b97f4a7c15) +
                          (uint64_t)key[1] * UINT64_C(0xc2b2ae3d27d4eb4f) +
                          (uint64_t)key[2] * UINT64_C(0x165667b19e3779f9);
    struct shift_entry *entry = table->entries + ((hash >> 32) * (uint64_t)table->count >> 31);
    while (entry->slot != 0 &&
           (entry->key[0] != key[0] || entry->key[1] != key[1] || entry->key[2] != key[2]))
        entry = entry + 1 < table->entries + 2 * table->count ? entry + 1 : table->entries;
    return entry;
}

int64_t psai_shifts_look_up(const struct shifts *shifts, const int64_t k[3], const int64_t q[3])
{
    const int64_t slot =
        entry_for(shifts->table, (const int64_t[]){k[0] - q[0], k[1] - q[1], k[2] - q[2]})->slot;
    return slot != 0 ? (slot - 1) * shifts->size : -1;
}

int64_t psai_shifts_find(struct shifts *shifts, const double shift[3])
{
    struct shift_table *table = shifts->table;
    int64_t key[3];
    psai_shift_key(shift, key);
    struct shift_entry *entry = entry_for(table, key);
    if (entry->slot == 0 && table->used < table->count) {
        *entry = (struct shift_entry){{key[0], key[1], key[2]}, ++table->used};
        memcpy(shifts->waiting_shifts[shifts->waiting++], shift, sizeof *shifts->waiting_shifts);
    }
    return entry->slot != 0 ? (entry->slot - 1) * shifts->size : -1;
}
