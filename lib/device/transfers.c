/* Setting and copying memory. */
#include "device/staging.h"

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
                    (direction == WITHIN_DEVICE ? psai_copy : psai_host_copy)(context, direction,
                                                                              to, from, bytes));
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
    return bytes > 0 ? psai_fill(context, to, (int)value, bytes) : PSA_OK;
}
