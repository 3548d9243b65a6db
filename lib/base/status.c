#include "base/status.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

/* By thread and not by context, so that it can also say why no context could be made. */
static _Thread_local char last_message[PSA_MESSAGE_SIZE];

void psai_set_message(const char *format, ...)
{
    char text[PSA_MESSAGE_SIZE]; /* an argument may be the old message */
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    memcpy(last_message, text, strlen(text) + 1);
}

const char *psai_message(void)
{
    return last_message;
}

int psai_return_text(const char *value, char *text, int64_t size)
{
    PSA_REQUIRE_POINTER(text);
    PSA_REQUIRE(size > 0, "size is %" PRId64 ": it must be positive", size);
    const size_t length = strnlen(value, (size_t)size - 1);
    memcpy(text, value, length);
    text[length] = '\0';
    return PSA_OK;
}

int psa_error_message(char *text, int64_t size)
{
    return psai_return_text(last_message, text, size);
}

int psa_error_report(int64_t status, const char *message)
{
    PSA_REQUIRE_POINTER(message);
    PSA_REQUIRE(status >= 0 && status <= INT32_MAX, "status is %" PRId64 ": it must be 0 to 2^31",
                status);
    return PSA_FAIL((int)status, "%s", message);
}

int psa_version(char *text, int64_t size)
{
    return psai_return_text(PSA_RELEASE, text, size);
}

int psa_interface_check(int64_t version)
{
    if (version < 1 || version > PSA_INTERFACE_VERSION)
        return PSA_FAIL(PSA_ERROR_VERSION, "version is %" PRId64 ": this library serves 1 to %d",
                        version, PSA_INTERFACE_VERSION);
    return PSA_OK;
}
