#include "records.h"

#include <ctype.h>
#include <math.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#define BLANKS " \t\r\n"
#define BYTE_ORDER_MARK "\xef\xbb\xbf"

static bool take(const char **text, char expected)
{
    *text += strspn(*text, BLANKS);
    const bool is_there = **text == expected;
    *text += is_there;
    return is_there;
}

/* A string that is too long is cut. An escape that is not printable ASCII becomes a question mark.
 */
static bool read_string(const char **text, char *value)
{
    if (!take(text, '"'))
        return false;
    size_t length = 0;
    for (; **text != '"'; ++*text) {
        char c = **text;
        const bool escaped = c == '\\';
        if (escaped && (c = *++*text) == 'u') {
            char digits[5] = "";
            for (int d = 0; d < 4 && isxdigit((unsigned char)(*text)[1]); d++)
                digits[d] = *++*text;
            const long code = strtol(digits, NULL, 16);
            c = (char)(code >= ' ' && code < 127 ? code : '?');
        } else if (escaped && isalpha((unsigned char)c)) {
            c = '?';
        }
        if (c == '\0' || c == '\n')
            return false;
        if (length + 1 < FIELD_SIZE)
            value[length++] = c;
    }
    value[length] = '\0';
    ++*text;
    return true;
}

/* A string, a number, null, or an array of numbers, which is passed over. */
static bool read_value(const char **text, char *string, double *number)
{
    char *end = NULL;
    *number = NAN;
    if (take(text, '[')) {
        *text += strspn(*text, BLANKS "0123456789+-.eE,");
        return take(text, ']');
    }
    if (**text == '"')
        return read_string(text, string);
    if (strncmp(*text, "null", 4) == 0) {
        *text += 4;
        return true;
    }
    *number = strtod(*text, &end);
    const bool is_number = end != *text;
    *number = isfinite(*number) ? *number : NAN;
    *text = end;
    return is_number;
}

static bool read_fields(const char **text, struct record *r)
{
    static const char *const text_keys[] = {"grid", "device", "backend", "interface"};
    static const char *const number_keys[] = {"threads", "pair_us", "speedup", "efficiency"};
    char *const texts[] = {r->grid, r->device, r->backend, r->interface};
    double *const numbers[] = {&r->threads, &r->pair_us, &r->speedup, &r->efficiency};
    do {
        char key[FIELD_SIZE], string[FIELD_SIZE] = "";
        double number = NAN;
        if (!read_string(text, key) || !take(text, ':') || !read_value(text, string, &number))
            return false;
        for (int k = 0; k < 4; k++) {
            if (strcmp(key, text_keys[k]) == 0)
                memcpy(texts[k], string, FIELD_SIZE);
            if (strcmp(key, number_keys[k]) == 0)
                *numbers[k] = number;
        }
    } while (take(text, ','));
    return take(text, '}');
}

int read_record(const char **text, struct record *record, const char **problem)
{
    *record = (struct record){.threads = NAN, .pair_us = NAN, .speedup = NAN, .efficiency = NAN};
    *text += strspn(*text, BLANKS "[]," BYTE_ORDER_MARK);
    if (**text == '\0')
        return 0;
    *problem =
        !take(text, '{')             ? "this is not the JSON that bench --json writes"
        : !read_fields(text, record) ? "the record is cut short, or is not plain JSON"
        : record->grid[0] == '\0' || record->device[0] == '\0' || !(record->pair_us > 0) ||
                !(record->efficiency > 0)
            ? "the record needs a grid, a device, and positive numbers for pair_us and efficiency"
            : NULL;
    return *problem == NULL ? 1 : -1;
}
