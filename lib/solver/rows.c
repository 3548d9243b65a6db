#include "solver/rows.h"

#include <stdlib.h>
#include <string.h>

#include "device/staging.h"

/* Shorter rows are packed on the host, since a copy each would cost more than their bytes. */
enum { LONG_ROW = 1 << 15 };

int psai_check_rows(psa_context *context, const char *name, struct rows rows)
{
    if (rows.count == 0 || rows.size == 0)
        return PSA_OK;
    PSA_REQUIRE(rows.count <= PSA_MAX_BYTES / REAL_BYTES / rows.stride,
                "%s span more than 2^56 bytes", name);
    const int64_t span = ((rows.count - 1) * rows.stride + rows.size) * REAL_BYTES;
    PSA_REQUIRE(rows.start % REAL_BYTES == 0 && rows.start < INT64_MAX - span,
                "%s are at 0x%" PRIx64 ", which is no address of doubles", name,
                (uint64_t)rows.start);
    return (rows.is_on_host ? psai_check_host : psai_check_bytes)(context, name, rows.start, span);
}

bool psai_rows_overlap(struct rows a, struct rows b, bool may_coincide)
{
    for (int64_t i = 0, j = 0; i < a.count && j < b.count;) {
        const psa_address in_a = a.start + i * a.stride * REAL_BYTES,
                          in_b = b.start + j * b.stride * REAL_BYTES;
        if (ranges_overlap(in_a, a.size * REAL_BYTES, in_b, b.size * REAL_BYTES) &&
            !(may_coincide && in_a == in_b))
            return true;
        if (in_a < in_b)
            i++;
        else
            j++;
    }
    return false;
}

static double *row_at(struct rows rows, int64_t row)
{
    return (double *)host_pointer(rows.start) + row * rows.stride;
}

int psai_rows_to_host(psa_context *context, struct rows from, double *to)
{
    const int64_t bytes = from.size * REAL_BYTES;
    for (int64_t row = 0; row < from.count && bytes > 0; row++, to += from.size) {
        if (from.is_on_host)
            memcpy(to, row_at(from, row), (size_t)bytes);
        else
            PSA_TRY(psai_download(context, to, some_rows(from, row, 1).start, bytes));
    }
    return PSA_OK;
}

static void add_on_host(const double *from, struct rows to)
{
    for (int64_t row = 0; row < to.count; row++)
        for (int64_t i = 0; i < to.size; i++)
            row_at(to, row)[i] += *from++;
}

int psai_rows_add_from_host(psa_plan *plan, const double *from, struct rows to)
{
    if (to.is_on_host || to.size == 0) {
        add_on_host(from, to);
        return PSA_OK;
    }
    psa_address copy = 0;
    PSA_TRY(psai_workspace(plan, WORKSPACE_SOLVER, to.size * REAL_BYTES, &copy));
    for (int64_t row = 0; row < to.count; row++, from += to.size) {
        const psa_address sum = some_rows(to, row, 1).start;
        PSA_TRY(psai_upload(plan->context, copy, from, to.size * REAL_BYTES));
        PSA_TRY(psai_combine(plan->context, to.size, 1, sum, 1, copy, sum));
    }
    return PSA_OK;
}

static int cross(psa_context *context, enum direction way, struct rows host, psa_address device)
{
    const int64_t bytes = host.count * host.size * REAL_BYTES;
    if (bytes == 0)
        return PSA_OK;
    PSA_TRY(psai_synchronize(context));
    if (host.size >= LONG_ROW) {
        const struct transfer rows = {device, host.start, host.count, host.size * REAL_BYTES,
                                      host.stride * REAL_BYTES},
                              none = {0};
        return psai_staged_swap(context, way == TO_DEVICE ? &rows : &none,
                                way == TO_DEVICE ? &none : &rows, true);
    }
    double *packed = malloc((size_t)bytes);
    if (packed == NULL)
        return PSA_OUT_OF_HOST_MEMORY("a copy of the orbitals");
    if (way == TO_DEVICE)
        psai_rows_to_host(context, host, packed);
    const int status = way == TO_DEVICE ? psai_upload(context, device, packed, bytes)
                                        : psai_download(context, packed, device, bytes);
    if (way == TO_HOST && status == PSA_OK)
        add_on_host(packed, host);
    free(packed);
    return status;
}

int psai_rows_to_device(psa_context *context, struct rows from, psa_address to)
{
    return cross(context, TO_DEVICE, from, to);
}

int psai_rows_add_from_device(psa_context *context, psa_address from, struct rows to)
{
    return cross(context, TO_HOST, to, from);
}
