#include "base/text.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

char *psai_text_extend(struct text *text, size_t size)
{
    if (!text->failed && text->size + size >= text->room) {
        const size_t room = 2 * text->size + size + 1;
        char *grown = realloc(text->bytes, room);
        text->failed = grown == NULL;
        if (grown != NULL) {
            text->bytes = grown;
            text->room = room;
        }
    }
    if (text->failed)
        return NULL;
    text->size += size;
    text->bytes[text->size] = '\0';
    return text->bytes + text->size - size;
}

void psai_text_add(struct text *text, const char *string)
{
    const size_t size = strlen(string);
    char *end = psai_text_extend(text, size);
    if (end != NULL)
        memcpy(end, string, size + 1);
}

void psai_text_print(struct text *text, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    const size_t size = (size_t)vsnprintf(NULL, 0, format, arguments);
    va_end(arguments);
    char *end = psai_text_extend(text, size);
    if (end == NULL)
        return;
    va_start(arguments, format);
    vsnprintf(end, size + 1, format, arguments);
    va_end(arguments);
}

void psai_text_free(struct text *text)
{
    free(text->bytes);
    *text = (struct text){.bytes = NULL};
}
