/* Equally spaced runs of doubles: the components of orbitals, as grids or as coefficients. */
#ifndef PSA_SOLVER_ROWS_H
#define PSA_SOLVER_ROWS_H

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

/* At most `most`, from `first` on. */
static inline struct rows some_rows(struct rows rows, int64_t first, int64_t most)
{
    rows.start += first * rows.stride * REAL_BYTES;
    rows.count = max64(0, min64(most, rows.count - first));
    return rows;
}

/* That they are memory of the right kind. */
int psai_check_rows(psa_context *context, const char *name, struct rows rows);

/* Row by row, since a host may interleave orbitals and gradients. If `may_coincide`, a row of one
 * may be a whole row of the other. */
bool psai_rows_overlap(struct rows a, struct rows b, bool may_coincide);

/* Between rows in host memory, and packed ones on the device. They wait. */
int psai_rows_to_device(psa_context *context, struct rows from, psa_address to);
int psai_rows_add_from_device(psa_context *context, psa_address from, struct rows to);

/* Between rows anywhere, and packed ones in host memory. */
int psai_rows_to_host(psa_context *context, struct rows from, double *to);
int psai_rows_add_from_host(psa_plan *plan, const double *from, struct rows to);

#endif
