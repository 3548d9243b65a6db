#include "harness.h"

#include <stdarg.h>

static struct undo {
    void (*run)(void *);
    void *object;
} undos[1 << 14];
static int undo_count;

void at_end(void (*undo)(void *), void *object)
{
    EXPECT(undo_count < COUNT_OF(undos));
    undos[undo_count++] = (struct undo){undo, object};
}

void tidy_up(void)
{
    psa_context_synchronize(context);
    for (; undo_count > 0; undo_count--)
        undos[undo_count - 1].run(undos[undo_count - 1].object);
}

void expect_status_at(const char *file, int line, int status, int expected, const char *words)
{
    char message[4096] = "";
    if (status != PSA_OK)
        psa_error_message(message, sizeof message);
    if (status != expected || strstr(message, words) == NULL)
        fail_at(file, line, "status %d \"%s\", expected %d \"%s\"", status, message, expected,
                words);
}

void expect_close_at(const char *file, int line, const double *got, const double *expected,
                     int64_t count, double tolerance)
{
    double largest = 0;
    tolerance = fmax(tolerance, least_tolerance);
    for (int64_t i = 0; i < count; i++)
        largest = fmax(largest, fabs(expected[i]));
    for (int64_t i = 0; i < count; i++)
        if (!(fabs(got[i] - expected[i]) <= tolerance * largest))
            fail_at(file, line, "element %" PRId64 " is %.17g, expected %.17g to %g of %g", i,
                    got[i], expected[i], tolerance, largest);
}

double random_real(void)
{
    return 2 * drand48() - 1;
}

int64_t random_below(int64_t limit)
{
    return lrand48() % limit;
}

double *zeros(int64_t count)
{
    double *values = calloc((size_t)count + 1, sizeof *values);
    EXPECT(values != NULL);
    at_end(free, values);
    return values;
}

double *random_array(int64_t count)
{
    double *values = zeros(count);
    for (int64_t i = 0; i < count; i++)
        values[i] = random_real();
    return values;
}

double *copy_of(const double *values, int64_t count)
{
    return memcpy(zeros(count), values, (size_t)count * sizeof *values);
}

struct device_array {
    psa_context *context;
    psa_address address;
};

static void free_on_device(void *data)
{
    const struct device_array *array = data;
    psa_memory_free(array->context, array->address);
}

psa_address device_array(int64_t count)
{
    struct device_array *array = (struct device_array *)zeros(2);
    array->context = context;
    at_end(free_on_device, array);
    OK(psa_memory_allocate(context, 8 * count, "test", &array->address));
    return array->address;
}

psa_address on_device(const double *values, int64_t count)
{
    const psa_address address = device_array(count);
    OK(psa_memory_upload(context, address, values, 8 * count));
    return address;
}

double *from_device(psa_address address, int64_t count)
{
    double *values = zeros(count);
    OK(psa_memory_download(context, values, address, 8 * count));
    return values;
}

static void destroy_options(void *object)
{
    psa_options_destroy(object);
}

psa_options *options(const char *format, ...)
{
    char settings[2048];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(settings, sizeof settings, format, arguments);
    va_end(arguments);
    psa_options *made = NULL;
    OK(psa_options_create(&made));
    at_end(destroy_options, made);
    OK(psa_options_parse(made, settings));
    return made;
}

static void destroy_pairs(void *object)
{
    psa_pairs_destroy(object);
}

psa_pairs *new_pairs(void)
{
    psa_pairs *pairs = NULL;
    OK(psa_pairs_create(&pairs));
    at_end(destroy_pairs, pairs);
    return pairs;
}

static void destroy_context(void *object)
{
    psa_context_destroy(object);
}

psa_context *new_context(const char *settings)
{
    psa_context *made = NULL;
    psa_options *all = options("%s", context_settings);
    OK(psa_options_parse(all, settings));
    OK(psa_context_create(backend, all, &made));
    at_end(destroy_context, made);
    return made;
}

psa_context *context_with_share(int64_t bytes)
{
    char ranks_on_node[32];
    snprintf(ranks_on_node, sizeof ranks_on_node, "%" PRId64,
             context_int("total_bytes") / bytes + 1);
    setenv("OMPI_COMM_WORLD_LOCAL_SIZE", ranks_on_node, 1);
    psa_context *own = new_context("poison=1");
    unsetenv("OMPI_COMM_WORLD_LOCAL_SIZE");
    return own;
}

int64_t context_int(const char *name)
{
    int64_t value = 0;
    OK(psa_context_get_int(context, name, &value));
    return value;
}

int64_t plan_int(psa_plan *plan, const char *name)
{
    int64_t value = 0;
    OK(psa_plan_get_int(plan, name, &value));
    return value;
}

int64_t live_bytes(psa_context *of, const char *label)
{
    int64_t live = 0, peak = 0;
    OK(psa_memory_usage(of, label, &live, &peak));
    return live;
}

int64_t peak_bytes(psa_context *of, const char *label)
{
    int64_t peak = 0;
    OK(psa_memory_usage(of, label, &(int64_t){0}, &peak));
    return peak;
}

bool backend_is(const char *name)
{
    char text[32];
    OK(psa_context_get_text(context, "backend", text, sizeof text));
    return strcmp(text, name) == 0;
}

bool route_is(psa_plan *plan, const char *name)
{
    char text[32];
    OK(psa_plan_get_text(plan, "route", text, sizeof text));
    return strcmp(text, name) == 0;
}

int64_t calls_of(psa_context *of, const char *wanted)
{
    char name[64] = "?";
    int64_t calls = 0;
    for (int64_t index = 0; name[0] != '\0' && strcmp(name, wanted) != 0; index++)
        OK(psa_profile_get(of, index, name, sizeof name, &calls, &(double){0}, &(int64_t){0}));
    return name[0] != '\0' ? calls : 0;
}
