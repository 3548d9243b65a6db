#include "tool.h"

#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

const char *const interface_names[5] = {"exchange", "bigdft", "streamed", "stages", "deferred"};

void die(int code, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    fflush(NULL);
    fputs("psolver-accel: ", stderr);
    vfprintf(stderr, format, arguments);
    fputc('\n', stderr);
    va_end(arguments);
    exit(code);
}

void must(int status)
{
    if (status == PSA_OK)
        return;
    char message[4096];
    psa_error_message(message, sizeof message);
    die(status == PSA_ERROR_ARGUMENT ? EXIT_USAGE : EXIT_FAILURE, "%s", message);
}

void *must_allocate(int64_t count, size_t size)
{
    void *memory = calloc((size_t)count, size);
    if (memory == NULL)
        die(EXIT_FAILURE, "out of host memory for %" PRId64 " elements", count);
    return memory;
}

psa_address device_doubles(psa_context *context, int64_t count, const char *label)
{
    psa_address address = 0;
    must(psa_memory_allocate(context, 8 * count, label, &address));
    return address;
}

psa_options *parse_options(const char *settings)
{
    psa_options *options = NULL;
    must(psa_options_create(&options));
    must(psa_options_parse(options, settings));
    return options;
}

int64_t context_int(psa_context *context, const char *name)
{
    int64_t value = 0;
    must(psa_context_get_int(context, name, &value));
    return value;
}

/* Whether the setting that `item` starts with is one that only a plan takes. */
static bool is_for_plans(const char *item)
{
    char given[TEXT_SIZE] = "", name[TEXT_SIZE] = "", owner[TEXT_SIZE] = "";
    int64_t index = 0;
    sscanf(item, " %100[^= \t]", given);
    do {
        must(psa_options_describe(index, "name", name, sizeof name));
        must(psa_options_describe(index++, "owner", owner, sizeof owner));
    } while (name[0] != '\0' && strcasecmp(name, given) != 0);
    return strcmp(owner, "plan") == 0;
}

psa_options *first_options(const struct arguments *arguments, bool for_plan)
{
    psa_options *options = parse_options(for_plan ? "" : "strict=1");
    char *copy = strdup(arguments->variants[0]), *rest = copy;
    if (copy == NULL)
        die(EXIT_FAILURE, "out of host memory");
    for (const char *item; (item = strsep(&rest, ",;\n")) != NULL;)
        if (is_for_plans(item) == for_plan)
            must(psa_options_parse(options, item));
    free(copy);
    return options;
}

psa_context *open_context(const struct arguments *arguments, const char *more)
{
    psa_context *context = NULL;
    psa_options *options = first_options(arguments, false);
    must(psa_options_parse(options, more));
    must(psa_context_create(arguments->backend, options, &context));
    must(psa_options_destroy(options));
    return context;
}

int64_t plan_int(psa_plan *plan, const char *name)
{
    int64_t value = 0;
    must(psa_plan_get_int(plan, name, &value));
    return value;
}

double seconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

void json_text(FILE *out, const char *key, const char *text)
{
    fprintf(out, ", \"%s\": \"", key);
    for (; *text != '\0'; text++)
        fprintf(out, *text == '"' || *text == '\\' || (unsigned char)*text < ' ' ? "\\u%04x" : "%c",
                *text);
    fputc('"', out);
}

bool is_mixed(psa_plan *plan)
{
    char precision[TEXT_SIZE];
    must(psa_plan_get_text(plan, "precision", precision, sizeof precision));
    return strcmp(precision, "mixed") == 0;
}

double tolerance_for(psa_plan *plan, double of_double)
{
    return is_mixed(plan) ? 1e-6 : of_double;
}
