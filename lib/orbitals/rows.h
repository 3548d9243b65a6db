/* Equally spaced runs of doubles: the components of orbitals, as grids or as coefficients. */
#ifndef PSA_ORBITALS_ROWS_H
#define PSA_ORBITALS_ROWS_H

#include "device/staging.h"
#include "plan/plan.h"

enum { MAX_ORBITALS = 1 << 24 };

struct rows {
    psa_address start;
    int64_t count, size, stride; /* the last two in doubles */
    bool is_on_host;
};

static inline struct rows packed_rows(psa_address start, int64_t count, int64_t size)
{
    return (struct rows){start, count, size, size, false};
}

static inline int64_t bytes_of(struct rows rows)
{
    return rows.count * rows.size * REAL_BYTES;
}

/* At most `most`, from `first` on. */
static inline struct rows some_rows(struct rows rows, int64_t first, int64_t most)
{
    rows.start += first * rows.stride * REAL_BYTES;
    rows.count = max64(0, min64(most, rows.count - first));
    return rows;
}

/* Lays out arrays one after another, each on a boundary that suits any device. */
static inline psa_address take(psa_address *next, int64_t doubles)
{
    enum { ALIGNMENT = 256 };
    const psa_address start = *next;
    *next += round_up(doubles * REAL_BYTES, ALIGNMENT);
    return start;
}

/* That they are memory of the right kind. */
int psai_check_rows(psa_context *context, const char *name, struct rows rows);

/* Row by row, since a host may interleave orbitals and gradients. If `may_coincide`, a row of one
 * may be a whole row of the other. */
bool psai_rows_overlap(struct rows a, struct rows b, bool may_coincide);

/* For rows in host memory, and packed ones on the device. */
static inline struct transfer transfer_of(struct rows on_host, psa_address device)
{
    return (struct transfer){device, on_host.start, on_host.count, on_host.size * REAL_BYTES,
                             .stride = on_host.stride * REAL_BYTES};
}

/* Copies rows to packed ones, or adds packed ones to them. Each may be in either memory. Whatever
 * touches host memory is done when the call returns. */
int psai_pack_rows(psa_context *context, struct rows from, psa_address to, bool is_to_host);
int psai_add_rows(psa_plan *plan, psa_address from, bool is_from_host, struct rows to);

#endif
