/* Failing with a status and a message. */
#ifndef PSA_BASE_STATUS_H
#define PSA_BASE_STATUS_H

#include <inttypes.h>
#include <stddef.h>

#include "psolveraccel.h"

enum { PSA_MESSAGE_SIZE = 4096 };

void psai_set_message(const char *format, ...) __attribute__((format(printf, 1, 2)));
const char *psai_message(void);

/* Hands `value` to the caller's buffer, as every public call that returns text does. */
int psai_return_text(const char *value, char *text, int64_t size);

#define PSA_FAIL(status, ...) (psai_set_message(__VA_ARGS__), (status))

#define PSA_OUT_OF_HOST_MEMORY(what) PSA_FAIL(PSA_ERROR_MEMORY, "out of host memory for " what)

/* These two return early: use them only while the function holds nothing. */
#define PSA_TRY(call) \
    do { \
        const int tried_ = (call); \
        if (tried_ != PSA_OK) \
            return tried_; \
    } while (0)

#define PSA_REQUIRE(condition, ...) \
    do { \
        if (!(condition)) \
            return PSA_FAIL(PSA_ERROR_ARGUMENT, __VA_ARGS__); \
    } while (0)

#define PSA_REQUIRE_POINTER(name) PSA_REQUIRE((name) != NULL, #name " is NULL")

#endif
