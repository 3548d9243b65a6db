/* psolver-accel info */
#include <stdlib.h>
#include <string.h>

#include "tool.h"

static void print_problem(FILE *out, const char *backend)
{
    char message[TEXT_SIZE];
    psa_error_message(message, sizeof message);
    const size_t length = strlen(backend);
    const bool repeats_name = strncmp(message, backend, length) == 0 && message[length] == ':';
    fprintf(out, "%-8s unavailable: %s\n", backend, repeats_name ? message + length + 2 : message);
}

static void print_device(FILE *out, const char *title, const char *backend, psa_options *options)
{
    psa_context *context = NULL;
    if (psa_context_create(backend, options, &context) != PSA_OK) {
        print_problem(out, title);
        return;
    }
    static const char *const names[] = {"backend", "device_name", "runtime", "family"};
    char text[COUNT_OF(names)][TEXT_SIZE];
    for (int t = 0; t < COUNT_OF(names); t++)
        must(psa_context_get_text(context, names[t], text[t], TEXT_SIZE));
    const int64_t device = context_int(context, "device");
    if (title != backend)
        fprintf(out, "%-8s %s, device %" PRId64 "\n", title, text[0], device);
    else if (strcmp(backend, "cpu") == 0)
        fprintf(out, "%-8s %s, %" PRId64 " threads (%s)\n", title, text[1],
                context_int(context, "threads"), text[2]);
    else
        fprintf(out, "%-8s device %" PRId64 ": %s, %.1f GiB (%s; tuned as %s)\n", title, device,
                text[1], (double)context_int(context, "total_bytes") / 0x1p30, text[2], text[3]);
    must(psa_context_destroy(context));
}

int run_info(const struct arguments *arguments, FILE *out)
{
    static const char *const backends[] = {"cuda", "hip", "opencl", "cpu"};
    char version[TEXT_SIZE];
    must(psa_version(version, sizeof version));
    fprintf(out, "libpsolveraccel %s\n", version);
    psa_options *options = NULL;
    if (psa_options_create(&options) != PSA_OK) { /* the stubs */
        print_problem(out, "all");
        return EXIT_SUCCESS;
    }
    must(psa_options_destroy(options));
    options = first_options(arguments, false);
    print_device(out, "default", arguments->backend, options);
    for (int b = 0; b < COUNT_OF(backends); b++) {
        int64_t count = 0;
        if (psa_device_count(backends[b], options, &count) != PSA_OK)
            print_problem(out, backends[b]);
        for (int64_t device = 0; device < count; device++) {
            must(psa_options_set_int(options, "device", device));
            print_device(out, backends[b], backends[b], options);
        }
    }
    must(psa_options_destroy(options));
    return EXIT_SUCCESS;
}
