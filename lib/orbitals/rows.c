#include "orbitals/rows.h"

#include <string.h>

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

static int cross_bus(psa_context *context, enum direction way, struct rows on_host,
                     psa_address device)
{
    const struct transfer rows = transfer_of(on_host, device), none = {0};
    PSA_TRY(psai_synchronize(context));
    return psai_staged_swap(context, way == TO_DEVICE ? &rows : &none,
                            way == TO_DEVICE ? &none : &rows, true);
}

int psai_pack_rows(psa_context *context, struct rows from, psa_address to, bool is_to_host)
{
    const int64_t bytes = from.size * REAL_BYTES;
    if (from.is_on_host && !is_to_host)
        return cross_bus(context, TO_DEVICE, from, to);
    for (int64_t row = 0; row < from.count && bytes > 0; row++, to += bytes) {
        const psa_address start = some_rows(from, row, 1).start;
        if (from.is_on_host)
            memcpy(host_pointer(to), host_pointer(start), (size_t)bytes);
        else
            PSA_TRY(is_to_host ? psai_download(context, host_pointer(to), start, bytes)
                               : psai_copy(context, WITHIN_DEVICE, to, start, bytes));
    }
    return PSA_OK;
}

int psai_add_rows(psa_plan *plan, psa_address from, bool is_from_host, struct rows to)
{
    psa_context *context = plan->context;
    const int64_t bytes = to.size * REAL_BYTES;
    if (to.is_on_host && !is_from_host)
        return cross_bus(context, TO_HOST, to, from);
    for (int64_t row = 0; row < to.count && bytes > 0; row++, from += bytes) {
        const psa_address sum = some_rows(to, row, 1).start;
        psa_address terms = from;
        for (int64_t i = 0; to.is_on_host && i < to.size; i++)
            ((double *)host_pointer(sum))[i] += ((const double *)host_pointer(from))[i];
        if (to.is_on_host)
            continue;
        if (is_from_host && psai_must_stream(context)) {
            PSA_TRY(psai_workspace(plan, WORKSPACE_SOLVER, bytes, &terms));
            PSA_TRY(psai_upload(context, terms, host_pointer(from), bytes));
        }
        PSA_TRY(psai_combine(context, to.size, 1, sum, 1, terms, sum));
    }
    return PSA_OK;
}
