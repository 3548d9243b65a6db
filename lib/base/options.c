#include "base/options.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/numbers.h"
#include "base/status.h"

static const struct option_row *const rows = psai_options;

static bool takes_integer(const struct option_row *row)
{
    return row->type == TYPE_INTEGER || row->type == TYPE_BYTES || row->type == TYPE_SWITCH;
}

static bool is_handed_down(int id)
{
    return rows[id].owner == OWNER_MACHINE || rows[id].owner == OWNER_METHOD ||
           rows[id].owner == OWNER_TUNING;
}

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

bool psai_option_is_default(const struct settings *settings, int id)
{
    return rows[id].type == TYPE_REAL ? psai_option_real(settings, id) == rows[id].real[0]
                                      : psai_option_int(settings, id) == rows[id].integer[0];
}

void psai_settings_put_int(struct settings *settings, int id, int64_t value)
{
    settings->values[id] = (struct option_value){.is_set = true, .integer = value};
}

void psai_settings_put_real(struct settings *settings, int id, double value)
{
    settings->values[id] = (struct option_value){.is_set = true, .real = value};
}

int64_t psai_option_or(const struct settings *settings, int id, int64_t fallback)
{
    const int64_t value = psai_option_int(settings, id);
    return value != 0 ? value : fallback;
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
    psai_settings_put_real(settings, id, value);
    return PSA_OK;
}

static int set_int(struct settings *settings, int id, int64_t value)
{
    const struct option_row *row = &rows[id];
    if (row->type == TYPE_REAL)
        return set_real(settings, id, (double)value);
    PSA_REQUIRE(takes_integer(row), "option %s takes text, not an integer", row->name);
    PSA_REQUIRE(value >= row->integer[1] && value <= row->integer[2],
                "option %s is %" PRId64 ": it must be from %" PRId64 " to %" PRId64, row->name,
                value, row->integer[1], row->integer[2]);
    psai_settings_put_int(settings, id, value);
    return PSA_OK;
}

static int set_choice(struct settings *settings, int id, const char *text)
{
    const char *word = rows[id].words;
    for (int64_t index = 0; *word != '\0'; index++) {
        const size_t length = strcspn(word, "|");
        if (psai_matches(text, word, length)) {
            psai_settings_put_int(settings, id, index);
            return PSA_OK;
        }
        word += length + (word[length] == '|');
    }
    return PSA_FAIL(PSA_ERROR_ARGUMENT, "option %s is '%s': it must be one of %s", rows[id].name,
                    text, rows[id].words);
}

static int parse_real(struct settings *settings, int id, const char *text)
{
    char *end = NULL;
    double value = 0;
    PSA_TRY(psai_read_real(text, &value, &end));
    PSA_REQUIRE(end != text && *end == '\0', "option %s is '%s': not a number", rows[id].name,
                text);
    return set_real(settings, id, value);
}

/* As GNU's tools read them: K and KiB are 1024, and KB is 1000. 0 if it is no unit. */
static double unit_of(const char *text)
{
    for (int power = 1; power <= 4; power++) {
        const char letter = "kmgt"[power - 1];
        if (psai_is_word(text, (char[]){letter, '\0'}) ||
            psai_is_word(text, (char[]){letter, 'i', 'b', '\0'}))
            return pow(1024, power);
        if (psai_is_word(text, (char[]){letter, 'b', '\0'}))
            return pow(1000, power);
    }
    return psai_is_word(text, "b");
}

static int parse_int(struct settings *settings, int id, const char *text)
{
    const struct option_row *row = &rows[id];
    if (row->type == TYPE_SWITCH && psai_switch_value(text) >= 0)
        return set_int(settings, id, psai_switch_value(text));
    char *end = NULL;
    errno = 0;
    const int64_t exact = strtoll(text, &end, 10);
    if (end != text && *end == '\0' && errno == 0)
        return set_int(settings, id, exact);

    double value = 0; /* such as 1e9, or 1.5G */
    PSA_TRY(psai_read_real(text, &value, &end));
    const bool has_unit = row->type == TYPE_BYTES && unit_of(end) > 0;
    const bool is_number =
        end != text && (has_unit || *end == '\0') && is_within(value, -0x1p53, 0x1p53);
    if (is_number && has_unit)
        value = round(value * unit_of(end));
    PSA_REQUIRE(is_number && value == round(value) && fabs(value) <= 0x1p62,
                "option %s is '%s': not an integer%s", row->name, text,
                row->type == TYPE_BYTES    ? ", or a size such as 2G"
                : row->type == TYPE_SWITCH ? ", or yes or no"
                                           : "");
    return set_int(settings, id, (int64_t)value);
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

    if (takes_integer(&rows[id]))
        return parse_int(settings, id, trimmed.text);
    if (rows[id].type == TYPE_REAL)
        return parse_real(settings, id, trimmed.text);
    if (rows[id].type == TYPE_CHOICE)
        return set_choice(settings, id, trimmed.text);
    if (rows[id].type == TYPE_PATH) {
        const struct option_value typed = trimmed;
        PSA_TRY(psai_expand_home(typed.text, trimmed.text, sizeof trimmed.text));
    }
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

int psai_options_check(const psa_options *options, enum taker taker, const struct settings *above,
                       bool *is_strict)
{
    static const char *const places[] = {[OWNER_MACHINE] = "psa_context_create",
                                         [OWNER_METHOD] = "psa_plan_create or psa_context_create",
                                         [OWNER_TUNING] = "psa_plan_create or psa_context_create",
                                         [OWNER_CONTEXT] = "psa_context_create",
                                         [OWNER_PLAN] = "psa_plan_create",
                                         [OWNER_GREEN] = "psa_green_create or psa_green_update",
                                         [OWNER_SOLVENT] = "psa_solve_solvent"};
    if (options == NULL)
        return PSA_OK;
    PSA_TRY(psai_handle_check(options, HANDLE_OPTIONS));
    const struct option_value *given = options->settings.values;
    const bool strict =
        psai_option_int(given[OPTION_strict].is_set ? &options->settings : above, OPTION_strict);
    for (int id = 0; strict && id < OPTION_COUNT; id++)
        PSA_REQUIRE(!given[id].is_set || id == OPTION_strict || (taker >> rows[id].owner & 1) != 0,
                    "option %s does nothing here, and strict is 1: it belongs to %s", rows[id].name,
                    places[rows[id].owner]);
    if (is_strict != NULL)
        *is_strict = strict;
    return PSA_OK;
}

_Static_assert(OPTION_reserve - OPTION_alpha < 32, "a function's options must fit an option_set");

option_set psai_options_strays(const psa_options *options)
{
    option_set strays = 0;
    for (int id = OPTION_alpha; options != NULL && id < OPTION_reserve; id++)
        if (!psai_option_is_default(&options->settings, id) && !options->has_served_green)
            strays |= green_option_bit(id);
    return strays;
}

option_set psai_options_claim(const psa_options *options)
{
    option_set claimed = 0;
    if (options == NULL)
        return 0;
    ((psa_options *)options)->has_served_green = true;
    for (int id = OPTION_alpha; id < OPTION_reserve; id++)
        claimed |= options->settings.values[id].is_set ? green_option_bit(id) : 0;
    return claimed;
}

int psai_check_no_strays(option_set strays)
{
    for (int id = OPTION_alpha; strays != 0 && id < OPTION_reserve; id++)
        PSA_REQUIRE((strays & green_option_bit(id)) == 0,
                    "option %s belongs to psa_green_create or psa_green_update, but only another "
                    "call was given it, where it does nothing",
                    rows[id].name);
    return PSA_OK;
}

void psai_settings_apply(struct settings *settings, const psa_options *options)
{
    for (int id = 0; options != NULL && id < OPTION_COUNT; id++)
        if (options->settings.values[id].is_set)
            settings->values[id] = options->settings.values[id];
}

int psai_settings_from_environment(struct settings *settings)
{
    memset(settings, 0, sizeof *settings);
    const char *text = getenv("PSA_OPTIONS");
    const int status = text != NULL ? psai_settings_parse(settings, text) : PSA_OK;
    if (status != PSA_OK)
        return PSA_FAIL(status, "PSA_OPTIONS: %s", psai_message());
    for (int id = 0; id < OPTION_COUNT; id++)
        PSA_REQUIRE(!settings->values[id].is_set || is_handed_down(id),
                    "PSA_OPTIONS: only the program can set the option %s", rows[id].name);
    return PSA_OK;
}

void psai_settings_inherit(struct settings *settings, const struct settings *parent)
{
    *settings = *parent;
    for (int id = 0; id < OPTION_COUNT; id++)
        if (!is_handed_down(id))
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

static int find_in(psa_options *options, const char *name, int *id)
{
    PSA_TRY(psai_handle_check(options, HANDLE_OPTIONS));
    PSA_TRY(find_option(name, id));
    if (green_option_bit(*id) != 0)
        options->has_served_green = false;
    return PSA_OK;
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
    const struct settings before = options->settings;
    PSA_TRY(psai_settings_parse(&options->settings, settings));
    for (int id = OPTION_alpha; id < OPTION_reserve; id++)
        if (before.values[id].integer != options->settings.values[id].integer)
            options->has_served_green = false;
    return PSA_OK;
}
