#include "core/options.h"

#include <errno.h>
#include <fenv.h>
#include <locale.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "core/numbers.h"
#include "core/status.h"

#define BLANKS " \t\r\n"

enum option_type { TYPE_INT, TYPE_REAL, TYPE_CHOICE, TYPE_TEXT };

struct option_row {
    const char *name;
    enum option_scope scope;
    enum option_type type;
    int64_t integer[3]; /* default, least, most */
    double real[3];
    const char *words;
};

#define INT_ROW(id, where, ...) {#id, where, TYPE_INT, .integer = {__VA_ARGS__}},
#define REAL_ROW(id, where, ...) {#id, where, TYPE_REAL, .real = {__VA_ARGS__}},
#define CHOICE_ROW(id, where, list) {#id, where, TYPE_CHOICE, .words = (list)},
#define TEXT_ROW(id, where) {#id, where, TYPE_TEXT, .words = NULL},
static const struct option_row rows[] = {PSA_OPTION_TABLE(INT_ROW, REAL_ROW, CHOICE_ROW, TEXT_ROW)};

int64_t psai_option_int(const struct settings *settings, int id)
{
    return settings->values[id].is_set ? settings->values[id].integer : rows[id].integer[0];
}

double psai_option_real(const struct settings *settings, int id)
{
    return settings->values[id].is_set ? settings->values[id].real : rows[id].real[0];
}

const char *psai_option_text(const struct settings *settings, int id)
{
    return settings->values[id].is_set ? settings->values[id].text : "";
}

const char *psai_option_name(int id)
{
    return rows[id].name;
}

int64_t psai_option_or(const struct settings *settings, int id, int64_t fallback)
{
    const int64_t value = psai_option_int(settings, id);
    return value != 0 ? value : fallback;
}

/* ASCII alone: strncasecmp follows the host's locale. */
static bool matches(const char *text, const char *word, size_t length)
{
    text += strspn(text, BLANKS);
    for (size_t i = 0; i < length; i++)
        if ((text[i] >= 'A' && text[i] <= 'Z' ? text[i] - 'A' + 'a' : text[i]) != word[i])
            return false;
    return text[length + strspn(text + length, BLANKS)] == '\0';
}

bool psai_is_word(const char *text, const char *word)
{
    return matches(text, word, strlen(word));
}

static int find_option(const char *name, int *id)
{
    PSA_REQUIRE_POINTER(name);
    for (*id = 0; *id < OPTION_COUNT; ++*id)
        if (psai_is_word(name, rows[*id].name))
            return PSA_OK;
    return PSA_FAIL(PSA_ERROR_ARGUMENT, "there is no option '%.100s'", name);
}

static int set_real(struct settings *settings, int id, double value)
{
    const struct option_row *row = &rows[id];
    PSA_REQUIRE(row->type == TYPE_REAL, "option %s does not take a real number", row->name);
    PSA_REQUIRE(is_within(value, row->real[1], row->real[2]),
                "option %s is %g: it must be from %g to %g", row->name, value, row->real[1],
                row->real[2]);
    settings->values[id] = (struct option_value){.is_set = true, .real = value};
    return PSA_OK;
}

static int set_int(struct settings *settings, int id, int64_t value)
{
    const struct option_row *row = &rows[id];
    if (row->type == TYPE_REAL)
        return set_real(settings, id, (double)value);
    PSA_REQUIRE(row->type == TYPE_INT, "option %s takes text, not an integer", row->name);
    PSA_REQUIRE(value >= row->integer[1] && value <= row->integer[2],
                "option %s is %" PRId64 ": it must be from %" PRId64 " to %" PRId64, row->name,
                value, row->integer[1], row->integer[2]);
    settings->values[id] = (struct option_value){.is_set = true, .integer = value};
    return PSA_OK;
}

static int set_choice(struct settings *settings, int id, const char *text)
{
    const char *word = rows[id].words;
    for (int64_t index = 0; *word != '\0'; index++) {
        const size_t length = strcspn(word, "|");
        if (matches(text, word, length)) {
            settings->values[id] = (struct option_value){.is_set = true, .integer = index};
            return PSA_OK;
        }
        word += length + (word[length] == '|');
    }
    return PSA_FAIL(PSA_ERROR_ARGUMENT, "option %s is '%s': it must be one of %s", rows[id].name,
                    text, rows[id].words);
}

static int parse_real(struct settings *settings, int id, char *text)
{
    char *exponent = strpbrk(text, "dD"); /* as Fortran writes it */
    if (exponent != NULL && exponent > text && strchr("0123456789.", exponent[-1]) != NULL)
        *exponent = 'e';

    const locale_t plain = newlocale(LC_ALL_MASK, "C", (locale_t)0);
    if (plain == (locale_t)0)
        return PSA_OUT_OF_HOST_MEMORY("a locale");
    const locale_t hosts = uselocale(plain);
    fenv_t traps;
    feholdexcept(&traps); /* 1e999 overflows */
    char *end = NULL;
    const double value = strtod(text, &end);
    fesetenv(&traps);
    uselocale(hosts);
    freelocale(plain);

    PSA_REQUIRE(end != text && *end == '\0', "option %s is '%s': not a number", rows[id].name,
                text);
    return set_real(settings, id, value);
}

static int parse_int(struct settings *settings, int id, const char *text)
{
    char *end = NULL;
    errno = 0;
    const int64_t value = strtoll(text, &end, 10);
    PSA_REQUIRE(end != text && *end == '\0' && errno == 0, "option %s is '%s': not an integer",
                rows[id].name, text);
    return set_int(settings, id, value);
}

static int set_text(struct settings *settings, int id, const char *value)
{
    value += strspn(value, BLANKS);
    size_t length = strlen(value);
    while (length > 0 && strchr(BLANKS, value[length - 1]) != NULL)
        length--;
    PSA_REQUIRE(length < OPTION_TEXT_SIZE, "option %s has %zu characters: the limit is %d",
                rows[id].name, length, OPTION_TEXT_SIZE - 1);
    struct option_value trimmed = {.is_set = true, .text = ""};
    memcpy(trimmed.text, value, length);

    if (rows[id].type == TYPE_INT)
        return parse_int(settings, id, trimmed.text);
    if (rows[id].type == TYPE_REAL)
        return parse_real(settings, id, trimmed.text);
    if (rows[id].type == TYPE_CHOICE)
        return set_choice(settings, id, trimmed.text);
    settings->values[id] = trimmed;
    return PSA_OK;
}

static int parse_item(struct settings *settings, char *item)
{
    if (psai_is_word(item, ""))
        return PSA_OK;
    char *equals = strchr(item, '=');
    PSA_REQUIRE(equals != NULL, "'%s' is not of the form name=value", item);
    *equals = '\0';
    int id = 0;
    PSA_TRY(find_option(item, &id));
    return set_text(settings, id, equals + 1);
}

int psai_settings_parse(struct settings *settings, const char *text)
{
    struct settings parsed = *settings;
    while (*text != '\0') {
        char item[2 * OPTION_TEXT_SIZE] = "";
        const size_t length = strcspn(text, ",;\n");
        PSA_REQUIRE(length < sizeof item, "the setting '%.40s...' is too long", text);
        memcpy(item, text, length);
        PSA_TRY(parse_item(&parsed, item));
        text += length + (text[length] != '\0');
    }
    *settings = parsed;
    return PSA_OK;
}

int psai_settings_apply(struct settings *settings, const psa_options *options)
{
    if (options == NULL)
        return PSA_OK;
    PSA_TRY(psai_handle_check(options, HANDLE_OPTIONS));
    for (int id = 0; id < OPTION_COUNT; id++)
        if (options->settings.values[id].is_set)
            settings->values[id] = options->settings.values[id];
    return PSA_OK;
}

int psai_settings_from_environment(struct settings *settings)
{
    memset(settings, 0, sizeof *settings);
    const char *text = getenv("PSA_OPTIONS");
    const int status = text != NULL ? psai_settings_parse(settings, text) : PSA_OK;
    if (status != PSA_OK)
        return PSA_FAIL(status, "PSA_OPTIONS: %s", psai_message());
    for (int id = 0; id < OPTION_COUNT; id++)
        PSA_REQUIRE(!settings->values[id].is_set || rows[id].scope == SCOPE_MACHINE,
                    "PSA_OPTIONS: only the program can set the option %s", rows[id].name);
    return PSA_OK;
}

void psai_settings_inherit(struct settings *settings, const struct settings *parent)
{
    *settings = *parent;
    for (int id = 0; id < OPTION_COUNT; id++)
        if (rows[id].scope != SCOPE_MACHINE)
            settings->values[id].is_set = false;
}

int psa_options_create(psa_options **options)
{
    PSA_REQUIRE_POINTER(options);
    *options = calloc(1, sizeof **options);
    if (*options == NULL)
        return PSA_OUT_OF_HOST_MEMORY("options");
    psai_handle_add(&(*options)->handle, HANDLE_OPTIONS, NULL);
    return PSA_OK;
}

int psa_options_destroy(psa_options *options)
{
    if (options == NULL)
        return PSA_OK;
    PSA_TRY(psai_handle_check(options, HANDLE_OPTIONS));
    psai_handle_remove(&options->handle);
    free(options);
    return PSA_OK;
}

static int find_in(const psa_options *options, const char *name, int *id)
{
    PSA_TRY(psai_handle_check(options, HANDLE_OPTIONS));
    return find_option(name, id);
}

int psa_options_set_int(psa_options *options, const char *name, int64_t value)
{
    int id = 0;
    PSA_TRY(find_in(options, name, &id));
    return set_int(&options->settings, id, value);
}

int psa_options_set_real(psa_options *options, const char *name, double value)
{
    int id = 0;
    PSA_TRY(find_in(options, name, &id));
    return set_real(&options->settings, id, value);
}

int psa_options_set_text(psa_options *options, const char *name, const char *value)
{
    int id = 0;
    PSA_TRY(find_in(options, name, &id));
    PSA_REQUIRE_POINTER(value);
    return set_text(&options->settings, id, value);
}

int psa_options_parse(psa_options *options, const char *settings)
{
    PSA_TRY(psai_handle_check(options, HANDLE_OPTIONS));
    PSA_REQUIRE_POINTER(settings);
    return psai_settings_parse(&options->settings, settings);
}
