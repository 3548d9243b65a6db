/* The communicator's handle. */
#include "orbitals/communicator.h"

#include <stdlib.h>

int psa_communicator_create(int64_t rank, int64_t ranks, psa_start_fn *start, psa_test_fn *test,
                            void *data, psa_communicator **communicator)
{
    PSA_REQUIRE_POINTER(communicator);
    *communicator = NULL;
    PSA_REQUIRE(rank >= 0 && rank < ranks && ranks <= INT32_MAX,
                "rank is %" PRId64 " of %" PRId64
                ": it must be from 0 to below ranks, which is below 2^31",
                rank, ranks);
    PSA_REQUIRE_POINTER(start);
    psa_communicator *made = malloc(sizeof *made);
    if (made == NULL)
        return PSA_OUT_OF_HOST_MEMORY("a communicator");
    *made = (psa_communicator){
        .rank = rank, .ranks = ranks, .start = start, .test = test, .data = data};
    psai_handle_add(&made->handle, HANDLE_COMMUNICATOR, NULL);
    *communicator = made;
    return PSA_OK;
}

int psa_communicator_destroy(psa_communicator *communicator)
{
    if (communicator == NULL)
        return PSA_OK;
    PSA_TRY(psai_handle_check(communicator, HANDLE_COMMUNICATOR));
    psai_handle_remove(&communicator->handle);
    free(communicator);
    return PSA_OK;
}

int psa_communicator_set_direct(psa_communicator *communicator, const psa_context *context)
{
    PSA_TRY(psai_handle_check(communicator, HANDLE_COMMUNICATOR));
    if (context != NULL)
        PSA_TRY(psai_handle_check(context, HANDLE_CONTEXT));
    communicator->direct = context;
    return PSA_OK;
}

int psa_communicator_get_int(const psa_communicator *communicator, const char *name, int64_t *value)
{
    PSA_TRY(psai_handle_check(communicator, HANDLE_COMMUNICATOR));
    PSA_REQUIRE_POINTER(name);
    PSA_REQUIRE_POINTER(value);
    const struct counts *counts = &communicator->call.counts;
    const struct named_int known[] = {{"rank", communicator->rank},
                                      {"ranks", communicator->ranks},
                                      {"bytes_sent", counts->bytes_sent},
                                      {"pairs", counts->pairs},
                                      {"waited_ns", counts->waited}};
    return psai_find_int(known, PSA_COUNT_OF(known), name, value);
}

int psa_communicator_agree(psa_communicator *communicator, int64_t status)
{
    PSA_TRY(psai_handle_check(communicator, HANDLE_COMMUNICATOR));
    communicator->call = (struct call){.counts = communicator->call.counts};
    return psai_agree(communicator,
                      status >= 0 && status <= INT32_MAX
                          ? (int)status
                          : PSA_FAIL(PSA_ERROR_ARGUMENT, "status is %" PRId64, status));
}
