#include "device/memory.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "device/context.h"

/* The number of allocations that start at or before `address`. */
static int count_up_to(const struct memory_registry *registry, psa_address address)
{
    int low = 0, high = registry->allocation_count;
    while (low < high) {
        const int middle = low + (high - low) / 2;
        if (registry->allocations[middle].address <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static struct allocation *containing(const struct memory_registry *registry, psa_address address)
{
    const int before = count_up_to(registry, address);
    if (before == 0)
        return NULL;
    struct allocation *found = &registry->allocations[before - 1];
    return address - found->address < found->bytes ? found : NULL;
}

bool psai_is_own_memory(const psa_context *context, psa_address address)
{
    return containing(&context->memory, address) != NULL;
}

bool psai_is_one_array(const psa_context *context, psa_address a, psa_address b)
{
    const struct allocation *own = containing(&context->memory, a);
    return a == b || context->facts.flat_addresses ||
           (own != NULL && own == containing(&context->memory, b));
}

/* The array with room for one more, or NULL. */
static void *with_room(void *items, int count, int *room, size_t item_size)
{
    if (count < *room)
        return items;
    void *grown = realloc(items, (size_t)(2 * count + 16) * item_size);
    if (grown != NULL)
        *room = 2 * count + 16;
    return grown;
}

static int find_label(const struct memory_registry *registry, const char *label)
{
    int index = 0;
    while (index < registry->label_count && strcmp(registry->labels[index].label, label) != 0)
        index++;
    return index;
}

static int make_room(struct memory_registry *registry)
{
    void *grown = with_room(registry->allocations, registry->allocation_count,
                            &registry->allocation_room, sizeof *registry->allocations);
    if (grown == NULL)
        return PSA_OUT_OF_HOST_MEMORY("the list of allocations");
    registry->allocations = grown;
    grown = with_room(registry->labels, registry->label_count, &registry->label_room,
                      sizeof *registry->labels);
    if (grown == NULL)
        return PSA_OUT_OF_HOST_MEMORY("the list of labels");
    registry->labels = grown;
    return PSA_OK;
}

static void count_bytes(struct memory_registry *registry, int label, int64_t change)
{
    struct memory_usage *usages[] = {&registry->labels[label], &registry->total};
    for (int u = 0; u < PSA_COUNT_OF(usages); u++) {
        usages[u]->live += change;
        usages[u]->peak = max64(usages[u]->peak, usages[u]->live);
    }
    registry->recent_peak = max64(registry->recent_peak, registry->total.live);
}

static void record(struct memory_registry *registry, struct allocation entry, const char *label)
{
    entry.label = find_label(registry, label);
    if (entry.label == registry->label_count) {
        struct memory_usage *usage = &registry->labels[registry->label_count++];
        *usage = (struct memory_usage){.live = 0};
        snprintf(usage->label, sizeof usage->label, "%s", label);
    }
    const int at = count_up_to(registry, entry.address);
    memmove(&registry->allocations[at + 1], &registry->allocations[at],
            (size_t)(registry->allocation_count++ - at) * sizeof entry);
    registry->allocations[at] = entry;
    count_bytes(registry, entry.label, entry.bytes);
}

static void release(psa_context *context, struct allocation *entry)
{
    struct memory_registry *registry = &context->memory;
    psai_drain(context);
    context->driver->release(context->device, entry->kind, entry->address);
    count_bytes(registry, entry->label, -entry->bytes);
    const struct allocation *end = registry->allocations + --registry->allocation_count;
    memmove(entry, entry + 1, (size_t)(end - entry) * sizeof *entry);
}

static int explain_shortage(psa_context *context, int64_t bytes, const char *label)
{
    int64_t available = 0;
    psai_free_bytes(context, &available);
    return PSA_FAIL(
        PSA_ERROR_MEMORY,
        "cannot allocate %" PRId64 " bytes for '%s': %s has %" PRId64 " free of %" PRId64 " (%s)",
        bytes, label, context->facts.name, available, context->facts.total_bytes, psai_message());
}

static int allocate(psa_context *context, struct allocation entry, const char *label,
                    psa_address *address)
{
    *address = 0;
    if (entry.bytes == 0)
        return PSA_OK;
    PSA_TRY(make_room(&context->memory));
    /* Linux may promise more than the machine has, and kill the host when it is touched. */
    const bool exceeds_host = !runs_kernels(context) &&
                              entry.bytes > context->facts.total_bytes - context->memory.total.live;
    int status = exceeds_host ? PSA_FAIL(PSA_ERROR_MEMORY, "the machine has too little memory")
                              : context->driver->allocate(context->device, entry.kind, entry.bytes,
                                                          &entry.address);
    if (status == PSA_ERROR_MEMORY && entry.kind == MEMORY_DEVICE)
        return explain_shortage(context, entry.bytes, label);
    PSA_TRY(status);
    if (entry.kind == MEMORY_DEVICE && psai_option_int(&context->settings, OPTION_poison))
        status = psai_fill(context, entry.address, 0xff, entry.bytes); /* NaN */
    if (status != PSA_OK) {
        psai_drain(context);
        context->driver->release(context->device, entry.kind, entry.address);
        return status;
    }
    record(&context->memory, entry, label);
    *address = entry.address;
    return PSA_OK;
}

int psai_allocate(psa_context *context, int64_t bytes, const char *label, psa_address *address)
{
    return allocate(context, (struct allocation){.bytes = bytes, .kind = MEMORY_DEVICE}, label,
                    address);
}

int psai_ensure_room(psa_context *context, struct workspace *space, int64_t wanted,
                     const char *label)
{
    if (space->bytes >= wanted)
        return PSA_OK;
    psa_address larger = 0;
    PSA_TRY(allocate(context, (struct allocation){.bytes = wanted, .kind = space->kind}, label,
                     &larger));
    psai_free(context, &space->address);
    *space = (struct workspace){larger, wanted, space->kind};
    return PSA_OK;
}

void psai_free(psa_context *context, psa_address *address)
{
    struct allocation *entry = *address != 0 ? containing(&context->memory, *address) : NULL;
    if (entry != NULL)
        release(context, entry);
    *address = 0;
}

void psai_memory_clear(psa_context *context)
{
    struct memory_registry *registry = &context->memory;
    while (registry->allocation_count > 0)
        release(context, &registry->allocations[registry->allocation_count - 1]);
    free(registry->allocations);
    free(registry->labels);
    *registry = (struct memory_registry){.allocations = NULL};
}

static int check_size(int64_t bytes)
{
    PSA_REQUIRE(bytes >= 0 && bytes <= PSA_MAX_BYTES, "bytes is %" PRId64 ": it must be 0 to 2^56",
                bytes);
    return PSA_OK;
}

static bool can_reach(psa_context *context, psa_address address)
{
    psa_address *reached = context->memory.reached, none = 0;
    psa_address *known = reached != NULL ? &reached[(uint64_t)address % REACHED_ADDRESSES] : &none;
    if (*known != address && context->driver->can_reach(context->device, address))
        *known = address;
    return *known == address;
}

/* Fortran's psa_address_of gives -2^62 for such a section, and the host may have added to it. */
static int check_section(const char *name, psa_address address)
{
    const psa_address none = INT64_MIN / 2;
    PSA_REQUIRE(address < none || address > none + PSA_MAX_BYTES,
                "%s came from psa_address_of, for an array section that is not contiguous: pass "
                "the whole array, with its leading dimension",
                name);
    return PSA_OK;
}

static int check_memory(psa_context *context, enum memory_kind kind, const char *name,
                        psa_address address, int64_t bytes)
{
    PSA_TRY(check_size(bytes));
    if (bytes == 0)
        return PSA_OK;
    PSA_REQUIRE(address != 0, "%s is %s", name,
                kind == MEMORY_DEVICE ? "the null address" : "NULL");
    PSA_TRY(check_section(name, address));
    const struct allocation *entry = containing(&context->memory, address);
    PSA_REQUIRE(entry != NULL || kind != MEMORY_DEVICE || can_reach(context, address),
                "%s is 0x%" PRIx64 ", which is not memory of this context's device", name,
                (uint64_t)address);
    if (entry == NULL)
        return PSA_OK;
    const bool is_device = kind == MEMORY_DEVICE;
    PSA_REQUIRE(entry->kind == kind ||
                    (is_device ? context->facts.pinned_addresses : context->facts.host_addresses),
                "%s is 0x%" PRIx64 ", %s", name, (uint64_t)address,
                is_device ? "pinned memory that this device cannot address"
                          : "a device address where a host array belongs");
    const int64_t left = entry->bytes - (address - entry->address);
    PSA_REQUIRE(bytes <= left,
                "%s needs %" PRId64 " bytes, but its allocation '%s' ends after %" PRId64, name,
                bytes, context->memory.labels[entry->label].label, left);
    return PSA_OK;
}

int psai_check_bytes(psa_context *context, const char *name, psa_address address, int64_t bytes)
{
    return check_memory(context, MEMORY_DEVICE, name, address, bytes);
}

int psai_check_doubles(psa_context *context, const char *name, psa_address address, int64_t count)
{
    PSA_REQUIRE(count >= 0 && count <= PSA_MAX_BYTES / REAL_BYTES,
                "the count of %s is %" PRId64 ": it must be 0 to 2^53", name, count);
    PSA_REQUIRE(address % REAL_BYTES == 0, "%s is 0x%" PRIx64 ", not a multiple of 8", name,
                (uint64_t)address);
    return psai_check_bytes(context, name, address, count * REAL_BYTES);
}

int psai_check_host(psa_context *context, const char *name, psa_address address, int64_t bytes)
{
    return check_memory(context, MEMORY_PINNED, name, address, bytes);
}

int psai_check_same_or_apart(const char *a_name, psa_address a, const char *b_name, psa_address b,
                             int64_t count)
{
    PSA_REQUIRE(a == b || !ranges_overlap(a, count * REAL_BYTES, b, count * REAL_BYTES),
                "%s and %s partly overlap", a_name, b_name);
    return PSA_OK;
}

int psai_check_apart(const char *a_name, psa_address a, int64_t a_count, const char *b_name,
                     psa_address b, int64_t b_count)
{
    PSA_REQUIRE(!ranges_overlap(a, a_count * REAL_BYTES, b, b_count * REAL_BYTES),
                "%s and %s overlap", a_name, b_name);
    return PSA_OK;
}

static int allocate_for_host(psa_context *context, enum memory_kind kind, int64_t bytes,
                             const char *label, psa_address *address)
{
    PSA_TRY(psai_handle_check(context, HANDLE_CONTEXT));
    PSA_TRY(check_size(bytes));
    if (label == NULL || label[0] == '\0')
        label = "unlabelled";
    PSA_REQUIRE(strlen(label) < LABEL_SIZE, "label '%.40s...' is longer than %d characters", label,
                LABEL_SIZE - 1);
    return allocate(context, (struct allocation){.bytes = bytes, .kind = kind, .is_hosts = true},
                    label, address);
}

static int free_for_host(psa_context *context, enum memory_kind kind, psa_address address)
{
    PSA_TRY(psai_handle_exists(context, HANDLE_CONTEXT));
    if (address == 0)
        return PSA_OK;
    struct allocation *entry = containing(&context->memory, address);
    PSA_REQUIRE(entry != NULL && entry->address == address && entry->is_hosts &&
                    entry->kind == kind,
                "%s is 0x%" PRIx64 ", not the start of a live allocation of this context",
                kind == MEMORY_DEVICE ? "address" : "pointer", (uint64_t)address);
    release(context, entry);
    return PSA_OK;
}

int psa_memory_allocate(psa_context *context, int64_t bytes, const char *label,
                        psa_address *address)
{
    PSA_REQUIRE_POINTER(address);
    *address = 0;
    return allocate_for_host(context, MEMORY_DEVICE, bytes, label, address);
}

int psa_memory_free(psa_context *context, psa_address address)
{
    return free_for_host(context, MEMORY_DEVICE, address);
}

int psa_memory_allocate_pinned(psa_context *context, int64_t bytes, const char *label,
                               void **pointer)
{
    PSA_REQUIRE_POINTER(pointer);
    psa_address address = 0;
    const int status = allocate_for_host(context, MEMORY_PINNED, bytes, label, &address);
    *pointer = host_pointer(address);
    return status;
}

int psa_memory_free_pinned(psa_context *context, void *pointer)
{
    return free_for_host(context, MEMORY_PINNED, host_address(pointer));
}

int psa_memory_check(psa_context *context, const char *name, psa_address address, int64_t bytes)
{
    PSA_TRY(psai_handle_check(context, HANDLE_CONTEXT));
    PSA_REQUIRE_POINTER(name);
    return psai_check_bytes(context, name, address, bytes);
}

int psa_memory_usage(psa_context *context, const char *label, int64_t *live, int64_t *peak)
{
    PSA_TRY(psai_handle_check(context, HANDLE_CONTEXT));
    PSA_REQUIRE_POINTER(live);
    PSA_REQUIRE_POINTER(peak);
    const struct memory_registry *registry = &context->memory;
    struct memory_usage usage = registry->total;
    if (label != NULL && label[0] != '\0') {
        const int index = find_label(registry, label);
        usage = index < registry->label_count ? registry->labels[index]
                                              : (struct memory_usage){.live = 0};
    }
    *live = usage.live;
    *peak = usage.peak;
    return PSA_OK;
}

int psa_memory_label(psa_context *context, int64_t index, char *text, int64_t size)
{
    PSA_TRY(psai_handle_check(context, HANDLE_CONTEXT));
    PSA_REQUIRE(index >= 0, "index is %" PRId64 ": it must not be negative", index);
    const struct memory_registry *registry = &context->memory;
    return psai_return_text(index < registry->label_count ? registry->labels[index].label : "",
                            text, size);
}
