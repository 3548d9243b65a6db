/* Setting and copying memory. */
#include "core/staging.h"

int psai_upload(psa_context *context, psa_address to, const void *from, int64_t bytes)
{
    PSA_TRY(psai_host_copy(context, TO_DEVICE, to, host_address(from), bytes));
    return psai_synchronize(context);
}

int psai_download(psa_context *context, void *to, psa_address from, int64_t bytes)
{
    PSA_TRY(psai_host_copy(context, TO_HOST, host_address(to), from, bytes));
    return psai_synchronize(context);
}

static int checked_copy(psa_context *context, enum direction direction, psa_address to,
                        psa_address from, int64_t bytes)
{
    PSA_TRY(psai_handle_check(context, HANDLE_CONTEXT));
    PSA_TRY((direction != TO_HOST ? psai_check_bytes : psai_check_host)(context, "to", to, bytes));
    PSA_TRY((direction != TO_DEVICE ? psai_check_bytes : psai_check_host)(context, "from", from,
                                                                          bytes));
    if (bytes == 0 ||
        to == from) /* as when an array that the CPU backend uses in place is "uploaded" */
        return PSA_OK;
    PSA_REQUIRE(!ranges_overlap(to, bytes, from, bytes), "to and from overlap");
    static const char *const names[] = {
        [TO_DEVICE] = "upload", [TO_HOST] = "download", [WITHIN_DEVICE] = "copy"};
    return PSA_SPAN(context, names[direction],
                    (direction == WITHIN_DEVICE ? context->backend->copy : psai_host_copy)(
                        context, direction, to, from, bytes));
}

int psa_memory_upload_async(psa_context *context, psa_address to, const void *from, int64_t bytes)
{
    return checked_copy(context, TO_DEVICE, to, host_address(from), bytes);
}

int psa_memory_download_async(psa_context *context, void *to, psa_address from, int64_t bytes)
{
    return checked_copy(context, TO_HOST, host_address(to), from, bytes);
}

int psa_memory_upload(psa_context *context, psa_address to, const void *from, int64_t bytes)
{
    PSA_TRY(psa_memory_upload_async(context, to, from, bytes));
    return psai_synchronize(context);
}

int psa_memory_download(psa_context *context, void *to, psa_address from, int64_t bytes)
{
    PSA_TRY(psa_memory_download_async(context, to, from, bytes));
    return psai_synchronize(context);
}

int psa_memory_copy(psa_context *context, psa_address to, psa_address from, int64_t bytes)
{
    return checked_copy(context, WITHIN_DEVICE, to, from, bytes);
}

int psa_memory_set(psa_context *context, psa_address to, int64_t value, int64_t bytes)
{
    PSA_TRY(psai_handle_check(context, HANDLE_CONTEXT));
    PSA_REQUIRE(value >= 0 && value <= 255, "value is %" PRId64 ": it must be 0 to 255", value);
    PSA_TRY(psai_check_bytes(context, "to", to, bytes));
    return bytes > 0 ? context->backend->fill(context, to, (int)value, bytes) : PSA_OK;
}

/* Checks one array of a box copy; gives its strides, and the doubles that the box spans in it. */
static int check_box(psa_context *context, const char *name, psa_address address,
                     const int64_t shape[3], const int64_t lengths[2], int64_t strides[2],
                     int64_t *span)
{
    for (int a = 0; a < 2; a++)
        PSA_REQUIRE(lengths[a] >= shape[a],
                    "%s_lengths[%d] is %" PRId64 ", less than the shape's %" PRId64, name, a,
                    lengths[a], shape[a]);
    PSA_REQUIRE((double)lengths[0] * (double)lengths[1] * (double)shape[2] < 0x1p53,
                "%s_lengths and shape make more than 2^53 elements", name);
    strides[0] = lengths[0];
    strides[1] = lengths[0] * lengths[1];
    *span = shape[0] + strides[0] * (shape[1] - 1) + strides[1] * (shape[2] - 1);
    return psai_check_doubles(context, name, address, *span);
}

int psa_memory_copy_box(psa_context *context, const int64_t *shape, psa_address to,
                        const int64_t *to_lengths, psa_address from, const int64_t *from_lengths)
{
    PSA_TRY(psai_handle_check(context, HANDLE_CONTEXT));
    PSA_REQUIRE_POINTER(shape);
    PSA_REQUIRE_POINTER(to_lengths);
    PSA_REQUIRE_POINTER(from_lengths);
    struct grid_job job = {.op = GRID_copy_box, .to = to, .from = from};
    for (int a = 0; a < 3; a++) {
        PSA_REQUIRE(shape[a] > 0, "shape[%d] is %" PRId64 ": it must be positive", a, shape[a]);
        job.args.outputs[a] = shape[a];
    }
    int64_t to_span = 0, from_span = 0;
    PSA_TRY(check_box(context, "to", to, shape, to_lengths, job.args.to_strides, &to_span));
    PSA_TRY(
        check_box(context, "from", from, shape, from_lengths, job.args.from_strides, &from_span));
    PSA_REQUIRE(!ranges_overlap(to, to_span * REAL_BYTES, from, from_span * REAL_BYTES),
                "to and from overlap");
    return context->backend->grid_op(context, &job);
}
