#include "base/words.h"

#include <fenv.h>
#include <locale.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/numbers.h"
#include "base/status.h"

/* ASCII alone: strncasecmp follows the host's locale. */
bool psai_matches(const char *text, const char *word, size_t length)
{
    text += strspn(text, BLANKS);
    for (size_t i = 0; i < length; i++)
        if ((text[i] >= 'A' && text[i] <= 'Z' ? text[i] - 'A' + 'a' : text[i]) != word[i])
            return false;
    return text[length + strspn(text + length, BLANKS)] == '\0';
}

bool psai_is_word(const char *text, const char *word)
{
    return psai_matches(text, word, strlen(word));
}

int psai_switch_value(const char *text)
{
    static const char *const words[] = {"0",  "1",     "no",   "yes",     "off",
                                        "on", "false", "true", ".false.", ".true."};
    for (int w = 0; w < PSA_COUNT_OF(words); w++)
        if (psai_is_word(text, words[w]))
            return w % 2;
    return -1;
}

int psai_expand_home(const char *path, char *expanded, size_t size)
{
    const bool is_home = path[0] == '~';
    const char *home = is_home ? getenv("HOME") : "";
    PSA_REQUIRE(!is_home || (home != NULL && (path[1] == '/' || path[1] == '\0')),
                "the path '%.200s' cannot be expanded: only ~/ is, and only if HOME is set", path);
    PSA_REQUIRE((size_t)snprintf(expanded, size, "%s%s", home, path + is_home) < size,
                "the path '%.200s' is longer than %zu characters", path, size - 1);
    return PSA_OK;
}

int psai_read_real(const char *text, double *value, char **end)
{
    char copy[1024];
    snprintf(copy, sizeof copy, "%s", text);
    char *exponent =
        strpbrk(copy, "xX") == NULL ? strpbrk(copy, "dD") : NULL; /* in hexadecimal, a digit */
    if (exponent != NULL && exponent > copy && strchr("0123456789.", exponent[-1]) != NULL)
        *exponent = 'e';

    const locale_t plain = newlocale(LC_ALL_MASK, "C", (locale_t)0);
    if (plain == (locale_t)0)
        return PSA_OUT_OF_HOST_MEMORY("a locale");
    const locale_t hosts = uselocale(plain);
    fenv_t traps;
    feholdexcept(&traps); /* 1e999 overflows */
    *value = strtod(copy, end);
    *end = (char *)text + (*end - copy);
    fesetenv(&traps);
    uselocale(hosts);
    freelocale(plain);
    return PSA_OK;
}
