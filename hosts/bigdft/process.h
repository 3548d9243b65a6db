/* The one context of the process, and how this layer stops the host. */
#ifndef PSA_BIGDFT_PROCESS_H
#define PSA_BIGDFT_PROCESS_H

#include <inttypes.h>
#include <stdbool.h>

#include "psolveraccel.h"

/* What is done about the device addresses that the host hands to MPI. */
enum mpi_mode { MPI_TAKES_DEVICE, MPI_NEEDS_MIRRORS, MPI_NEEDS_STAGING };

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
void psab_warn(const char *format, ...) __attribute__((format(printf, 1, 2)));
bool psab_is_first_rank(void);

/* Unless the status is PSA_OK, prints the library's message; psab_must then stops. */
int psab_report(int status, const char *where);
void psab_must(int status, const char *where);
#define MUST(call) psab_must(call, __func__)

/* The first time, on the first rank, says which backend and device this is. */
void psab_announce(void);

enum sum_kind { SUM_OF_SOLVE, SUM_OF_EXCHANGE, SUM_OF_SOLVENT };

/* Stops with the likely cause unless the sum is finite: the host would go on with it. */
void psab_require_finite(double sum, enum sum_kind kind);

/* The sum of a b over `count` doubles, which must be finite. */
double psab_dot(int64_t count, psa_address a, psa_address b, enum sum_kind kind);

/* Where the host adds up its exchange energy; 0 if it has not. */
extern psa_address psab_exchange_sum;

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
