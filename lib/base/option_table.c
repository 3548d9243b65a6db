/* The table of options as data, and as text for the manual. */
#include <stdio.h>
#include <string.h>

#include "base/numbers.h"
#include "base/options.h"
#include "base/status.h"

/* A real's text is kept as it is written, since printf
 * would follow the host's locale. */
// clang-format off
#define INTEGER(...) TYPE_INTEGER, {__VA_ARGS__}, {0}, NULL
#define BYTES(initial, most) TYPE_BYTES, {initial, 0, most}, {0}, NULL
#define SWITCH(initial) TYPE_SWITCH, {initial, 0, 1}, {0}, NULL
#define REAL(initial, least, most) TYPE_REAL, {0}, {initial, least, most}, #initial "|" #least " to " #most
#define CHOICE(list) TYPE_CHOICE, {0}, {0}, list
#define TEXT TYPE_TEXT, {0}, {0}, "|text"
#define PATH TYPE_PATH, {0}, {0}, "|a path"
// clang-format on
#define ROW(name, owner, ...) {#name, OWNER_##owner, __VA_ARGS__},

const struct option_row psai_options[OPTION_COUNT] = {PSA_OPTION_TABLE(ROW)};

static const char *const owner_names[] = {
    [OWNER_MACHINE] = "machine", [OWNER_METHOD] = "method", [OWNER_TUNING] = "tuning",
    [OWNER_CONTEXT] = "context", [OWNER_PLAN] = "plan",     [OWNER_GREEN] = "green",
    [OWNER_SOLVENT] = "solvent"};

enum { FIELD_SIZE = 96 };

static void write_values(const struct option_row *row, char initial[FIELD_SIZE],
                         char range[FIELD_SIZE])
{
    if (row->words != NULL) {
        const int first = (int)strcspn(row->words, "|");
        snprintf(initial, FIELD_SIZE, "%.*s", first, row->words);
        snprintf(range, FIELD_SIZE, "%s", row->words + (row->type == TYPE_CHOICE ? 0 : first + 1));
        return;
    }
    snprintf(initial, FIELD_SIZE, "%" PRId64, row->integer[0]);
    if (row->integer[2] == INT64_MAX || row->type == TYPE_SWITCH)
        snprintf(range, FIELD_SIZE, "%s",
                 row->type == TYPE_SWITCH  ? "0|1"
                 : row->type == TYPE_BYTES ? "bytes"
                                           : "any integer");
    else
        snprintf(range, FIELD_SIZE, "%" PRId64 " to %" PRId64 "%s", row->integer[1],
                 row->integer[2], row->type == TYPE_BYTES ? " bytes" : "");
}

int psa_options_describe(int64_t index, const char *field, char *text, int64_t size)
{
    PSA_REQUIRE(index >= 0, "index is %" PRId64 ": it must not be negative", index);
    PSA_REQUIRE_POINTER(field);
    const struct option_row *row = &psai_options[min64(index, OPTION_COUNT - 1)];
    char initial[FIELD_SIZE], range[FIELD_SIZE];
    write_values(row, initial, range);
    const char *const fields[][2] = {{"name", row->name},
                                     {"owner", owner_names[row->owner]},
                                     {"default", initial},
                                     {"range", range},
                                     {"description", row->description}};
    for (int f = 0; f < PSA_COUNT_OF(fields); f++)
        if (psai_is_word(field, fields[f][0]))
            return psai_return_text(index < OPTION_COUNT ? fields[f][1] : "", text, size);
    return PSA_FAIL(PSA_ERROR_ARGUMENT,
                    "field is '%.100s': it must be name, owner, default, range or description",
                    field);
}
