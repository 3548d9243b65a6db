/* A growing run of bytes, for source code and binaries. */
#ifndef PSA_BASE_TEXT_H
#define PSA_BASE_TEXT_H

#include <stdbool.h>
#include <stddef.h>

/* Zeroed, it is empty. Once it has anything, a terminator follows. If memory runs out it is marked
 * `failed` and stops growing, so that a writer need check only once. */
struct text {
    char *bytes;
    size_t size, room;
    bool failed;
};

/* Adds `size` bytes for the caller to fill; NULL on failure. */
char *psai_text_extend(struct text *text, size_t size);
void psai_text_add(struct text *text, const char *string);
void psai_text_print(struct text *text, const char *format, ...)
    __attribute__((format(printf, 2, 3)));
void psai_text_free(struct text *text);

#endif
