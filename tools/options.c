/* psolver-accel options */
#include <stdlib.h>

#include "tool.h"

enum { NAME, OWNER, DEFAULT, RANGE, DESCRIPTION, FIELDS };
static const char *const field_names[FIELDS] = {"name", "owner", "default", "range", "description"};

static void print_option(FILE *out, bool as_json, char field[FIELDS][TEXT_SIZE])
{
    if (!as_json) {
        fprintf(out, "%-16s %-8s default %s, of %s\n    %s\n", field[NAME], field[OWNER],
                field[DEFAULT][0] != '\0' ? field[DEFAULT] : "none", field[RANGE],
                field[DESCRIPTION]);
        return;
    }
    fprintf(out, "{\"name\": \"%s\"", field[NAME]);
    for (int f = NAME + 1; f < FIELDS; f++)
        json_text(out, field_names[f], field[f]);
    fputs("}\n", out);
}

int run_options(const struct arguments *arguments, FILE *out)
{
    for (int64_t index = 0;; index++) {
        char field[FIELDS][TEXT_SIZE];
        for (int f = 0; f < FIELDS; f++)
            must(psa_options_describe(index, field_names[f], field[f], TEXT_SIZE));
        if (field[NAME][0] == '\0')
            return EXIT_SUCCESS;
        print_option(out, arguments->json, field);
    }
}
