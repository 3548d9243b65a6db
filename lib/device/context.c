#include "device/context.h"

#include <fenv.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/openmp.h"
#include "device/backends.h"

static int find(const char *name, const psa_options *options, backend_fn *use, void *data)
{
    struct settings settings;
    PSA_TRY(psai_settings_from_environment(&settings));
    PSA_TRY(psai_options_check(options, TAKEN_BY_CONTEXT, &settings, NULL));
    psai_settings_apply(&settings, options);
    if (psai_trace_path() != NULL)
        psai_settings_put_int(&settings, OPTION_profile, 1);
    psai_watch_forks();
    fenv_t traps; /* the vendors' libraries do not expect any */
    feholdexcept(&traps);
    const int status = psai_find_backend(name, &settings, use, data);
    fesetenv(&traps);
    return status;
}

static int take_count(const struct driver *driver, const struct settings *settings, int64_t devices,
                      void *count)
{
    (void)driver, (void)settings;
    *(int64_t *)count = devices;
    return PSA_OK;
}

int psa_device_count(const char *backend, const psa_options *options, int64_t *count)
{
    PSA_REQUIRE_POINTER(count);
    *count = 0;
    return find(backend, options, take_count, count);
}

static void make_current(psa_context *context, bool is_current)
{
    if (context->driver->make_current != NULL)
        context->driver->make_current(context->device, is_current);
}

void psai_enter(psa_context *context)
{
    if (context->entries++ == 0)
        make_current(context, true);
}

void psai_leave(psa_context *context)
{
    if (--context->entries == 0)
        make_current(context, false);
}

int psa_context_enter(psa_context *context)
{
    PSA_TRY(psai_handle_exists(context, HANDLE_CONTEXT));
    psai_enter(context);
    return PSA_OK;
}

int psa_context_leave(psa_context *context)
{
    PSA_TRY(psai_handle_exists(context, HANDLE_CONTEXT));
    PSA_REQUIRE(context->entries > 0, "context has not been entered");
    psai_leave(context);
    return PSA_OK;
}

static void context_free(psa_context *context)
{
    psai_join_callbacks(context);
    psai_trace_close(context);
    psai_destroy_children(context);
    psai_memory_clear(context);
    for (int p = 0; p < SHARED_PROGRAMS; p++)
        psai_program_free(context, &context->shared[p]);
    if (context->entries > 0)
        make_current(context, false);
    if (context->device != NULL)
        context->driver->close(context->device);
    psai_handle_remove(&context->handle);
    free(context);
}

static int open_device(const struct driver *driver, const struct settings *settings,
                       int64_t devices, void *data)
{
    psa_context *context = data;
    if (context->device != NULL) /* of the backend that was tried before */
        context->driver->close(context->device);
    context->device = NULL;
    context->driver = driver;
    context->settings = *settings;
    context->facts = (struct device_facts){.threads = 1};
    PSA_TRY(psai_choose_device(settings, devices, &context->facts.index));
    PSA_TRY(driver->open(&context->settings, &context->facts, &context->device));
    context->memory_share = context->facts.total_bytes / ceil_div(psai_ranks_on_node(), devices);
    return PSA_OK;
}

static int context_open(psa_context *context, const char *backend, const psa_options *options)
{
    PSA_TRY(find(backend, options, open_device, context));
    context->copy_threads = host_threads(&context->settings);
    context->strays = psai_options_strays(options);
    context->owner.forks = psai_forks();
    context->owner.survives_forks = !runs_kernels(context);
    if (runs_kernels(context)) {
        PSA_TRY(psai_family_for(context->facts.family, &context->facts, &context->settings,
                                &context->family));
        context->facts.family = context->family.name;
        PSA_TRY(psai_allocate(context, (int64_t)MAX_ARRAY_BLOCKS * REAL_BYTES, "psa:scalars",
                              &context->block_sums));
    }
    PSA_TRY(psai_trace_open(context));
    return psai_allocate(context, (int64_t)CONTEXT_SCALARS * REAL_BYTES, "psa:scalars",
                         &context->scalars);
}

int psa_context_create(const char *backend, const psa_options *options, psa_context **context)
{
    PSA_REQUIRE_POINTER(context);
    *context = NULL;
    psa_context *made = calloc(1, sizeof *made);
    if (made == NULL)
        return PSA_OUT_OF_HOST_MEMORY("a context");
    const int status = context_open(made, backend, options);
    if (status != PSA_OK) {
        context_free(made);
        return status;
    }
    psai_handle_add(&made->handle, HANDLE_CONTEXT, &made->owner);
    *context = made;
    return PSA_OK;
}

int psai_after_wait(psa_context *context, int status)
{
    if (status != PSA_OK && context->owner.loss[0] == '\0')
        snprintf(context->owner.loss, sizeof context->owner.loss, "%.255s", psai_message());
    if (context->owner.loss[0] != '\0')
        return PSA_FAIL(PSA_ERROR_DEVICE, "the device was lost: %s", context->owner.loss);
    return PSA_OK;
}

int psai_synchronize(psa_context *context)
{
    psai_poll_until(context, NULL);
    PSA_TRY(psai_after_wait(context, context->driver->synchronize(context->device)));
    psai_trace_collect(context);
    return PSA_OK;
}

/* An error is kept for the next call, and the message of one that is on its way out stays. */
void psai_drain(psa_context *context)
{
    if (!runs_kernels(context))
        return;
    char message[PSA_MESSAGE_SIZE];
    psa_error_message(message, sizeof message);
    if (psai_after_wait(context, context->driver->synchronize(context->device)) != PSA_OK)
        psai_set_message("%s", message);
}

int psai_free_bytes(psa_context *context, int64_t *bytes)
{
    PSA_TRY(context->driver->free_bytes(context->device, bytes));
    if (*bytes < 0)
        *bytes = max64(0, context->facts.total_bytes - context->memory.total.live);
    return PSA_OK;
}

int psai_spare_bytes(psa_context *context, int64_t *bytes)
{
    PSA_TRY(psai_free_bytes(context, bytes));
    *bytes /= max64(1, context->facts.total_bytes / max64(1, context->memory_share));
    return PSA_OK;
}

int psa_context_destroy(psa_context *context)
{
    if (context == NULL)
        return PSA_OK;
    PSA_TRY(psai_handle_exists(context, HANDLE_CONTEXT));
    const int status = psai_synchronize(context);
    context_free(context);
    return status;
}

int psa_context_synchronize(psa_context *context)
{
    PSA_TRY(psai_handle_exists(context, HANDLE_CONTEXT));
    const int status = psai_synchronize(context);
    psai_join_callbacks(context);
    return status;
}

int psa_context_get_int(psa_context *context, const char *name, int64_t *value)
{
    PSA_TRY(psai_handle_check(context, HANDLE_CONTEXT));
    PSA_REQUIRE_POINTER(name);
    PSA_REQUIRE_POINTER(value);
    if (psai_is_word(name, "free_bytes"))
        return psai_free_bytes(context, value);

    const struct device_facts *facts = &context->facts;
    const struct named_int known[] = {
        {"device", facts->index},
        {"threads", facts->threads},
        {"stream", facts->stream},
        {"total_bytes", facts->total_bytes},
        {"memory_share", context->memory_share},
        {"is_gpu", facts->is_gpu},
        {"host_addresses", facts->host_addresses},
        {"pinned_addresses", facts->pinned_addresses},
        {"foreign_addresses", facts->foreign_addresses},
    };
    return psai_find_int(known, PSA_COUNT_OF(known), name, value);
}

int psa_context_get_text(psa_context *context, const char *name, char *text, int64_t size)
{
    PSA_TRY(psai_handle_check(context, HANDLE_CONTEXT));
    PSA_REQUIRE_POINTER(name);
    const char *const known[][2] = {
        {"backend", context->driver->name},
        {"device_name", context->facts.name},
        {"runtime", context->facts.runtime},
        {"family", context->facts.family},
        {"tolerance_choice", context->tolerance_choice},
    };
    for (int k = 0; k < PSA_COUNT_OF(known); k++)
        if (psai_is_word(name, known[k][0]))
            return psai_return_text(known[k][1], text, size);
    return PSA_FAIL(PSA_ERROR_ARGUMENT, "name is '%.100s': there is no such text property", name);
}

int psai_find_int(const struct named_int *known, int count, const char *name, int64_t *value)
{
    for (int k = 0; k < count; k++) {
        if (psai_is_word(name, known[k].name)) {
            *value = known[k].value;
            return PSA_OK;
        }
    }
    return PSA_FAIL(PSA_ERROR_ARGUMENT, "name is '%.100s': there is no such integer property",
                    name);
}
