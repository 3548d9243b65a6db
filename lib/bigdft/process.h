/* The one context of the process, and how this layer stops the host. */
#ifndef PSA_BIGDFT_PROCESS_H
#define PSA_BIGDFT_PROCESS_H

#include <inttypes.h>
#include <stdbool.h>

#include "psolveraccel.h"

/* What is done about the device addresses that the host hands to MPI. */
enum mpi_mode { MPI_TAKES_DEVICE, MPI_NEEDS_PINNED, MPI_NEEDS_STAGING };

struct process {
    psa_context *context;
    psa_address sum; /* one double, on its way to the host */
    enum mpi_mode mpi;
    bool defers;
};

/* Opens the context on first use. */
const struct process *psab_process(void);
psa_context *psab_context(void);

/* `is_busy`: the host holds memory or plans, so the device can no longer change. */
void psab_choose_device(int index, bool is_busy);

/* Whether the host has shown itself to be the release of 2019. */
extern bool psab_is_2019;

_Noreturn void psab_stop(const char *format, ...) __attribute__((format(printf, 1, 2)));
void psab_warn(const char *message);

/* Unless the status is PSA_OK, prints the library's message; psab_must then stops. */
int psab_report(int status, const char *where);
void psab_must(int status, const char *where);
#define MUST(call) psab_must(call, __func__)

/* The sum of a b over `count` doubles. */
double psab_dot(int64_t count, psa_address a, psa_address b);

struct range {
    psa_address start;
    int64_t count; /* of doubles */
};

static inline psa_address range_end(struct range range)
{
    return range.start + 8 * range.count;
}

static inline bool overlap(struct range a, struct range b)
{
    return a.count > 0 && b.count > 0 && a.start < range_end(b) && b.start < range_end(a);
}

static inline int64_t volume(const int64_t n[3])
{
    return n[0] * n[1] * n[2];
}

/* realloc for `count` items, or stops. */
void *psab_resize(void *items, int64_t count, int64_t item_size);

#endif
