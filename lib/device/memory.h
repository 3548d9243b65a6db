/* The context's allocations: their ranges, for checking addresses, and their labels. */
#ifndef PSA_DEVICE_MEMORY_H
#define PSA_DEVICE_MEMORY_H

#include "device/driver.h"

enum { LABEL_SIZE = 64, REACHED_ADDRESSES = 2039 };

/* An allocation that is kept from call to call, and grows. */
struct workspace {
    psa_address address;
    int64_t bytes;
    enum memory_kind kind;
};

/* Swaps `space` for a larger one if it must; on failure it stays. */
int psai_ensure_room(psa_context *context, struct workspace *space, int64_t wanted,
                     const char *label);

struct memory_registry {
    struct allocation {
        psa_address address;
        int64_t bytes;
        enum memory_kind kind;
        int label;
        bool is_hosts; /* the library's own may not be freed from outside */
    } * allocations;   /* by address */
    struct memory_usage {
        char label[LABEL_SIZE];
        int64_t live, peak;
    } * labels, total;
    /* Unless NULL, addresses from elsewhere that were found to be in reach, by their hash. Asking a
     * driver takes longer than a held-back call may. */
    psa_address *reached;
    int64_t recent_peak; /* since the innermost span began */
    int allocation_count, allocation_room, label_count, label_room;
};

/* Device memory for the library's own use. */
int psai_allocate(psa_context *context, int64_t bytes, const char *label, psa_address *address);

/* Waits for the queue, frees, and sets *address to 0, which it may be already. */
void psai_free(psa_context *context, psa_address *address);

void psai_memory_clear(psa_context *context);

bool psai_is_own_memory(const psa_context *context, psa_address address);

/* Whether a kernel that is given one address can reach the other by an offset. */
bool psai_is_one_array(const psa_context *context, psa_address a, psa_address b);

/* That the argument `name` is a range of device memory, as far as can be told. */
int psai_check_bytes(psa_context *context, const char *name, psa_address address, int64_t bytes);
int psai_check_doubles(psa_context *context, const char *name, psa_address address, int64_t count);

/* That it is host memory, as far as can be told. */
int psai_check_host(psa_context *context, const char *name, psa_address address, int64_t bytes);

static inline bool ranges_overlap(psa_address a, int64_t a_bytes, psa_address b, int64_t b_bytes)
{
    return a_bytes > 0 && b_bytes > 0 &&
           ((uint64_t)b - (uint64_t)a < (uint64_t)a_bytes ||
            (uint64_t)a - (uint64_t)b < (uint64_t)b_bytes);
}

/* That two arrays of `count` doubles are the same array or apart. */
int psai_check_same_or_apart(const char *a_name, psa_address a, const char *b_name, psa_address b,
                             int64_t count);

int psai_check_apart(const char *a_name, psa_address a, int64_t a_count, const char *b_name,
                     psa_address b, int64_t b_count);

/* Copies that wait. */
int psai_upload(psa_context *context, psa_address to, const void *from, int64_t bytes);
int psai_download(psa_context *context, void *to, psa_address from, int64_t bytes);

#endif
