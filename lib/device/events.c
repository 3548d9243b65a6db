/* Finding out about queued work without waiting for all of it. */
#include <stdlib.h>

#include "base/process.h"
#include "device/context.h"

struct psa_event {
    struct handle handle;
    psa_context *context;
    void *mark;
};

void psai_mark_drop(psa_context *context, void **mark)
{
    if (*mark != NULL)
        context->driver->mark_free(context->device, *mark);
    *mark = NULL;
}

static int test(psa_context *context, void *mark, bool waits, int64_t *is_done)
{
    bool is_reached = false;
    PSA_TRY(psai_after_wait(context,
                            context->driver->mark_test(context->device, mark, waits, &is_reached)));
    *is_done = is_reached;
    return PSA_OK;
}

void psai_poll(psa_context *context)
{
    /* In 500 us a link of 10 GB/s fills a socket's buffer. The clock itself costs 3% of a pass. */
    enum { INTERVAL = 500000, CALLS_PER_LOOK = 16 };
    struct poll *poll = &context->poll;
    if (poll->run == NULL || !pthread_equal(pthread_self(), poll->thread) ||
        ++poll->calls % CALLS_PER_LOOK != 0)
        return;
    const int64_t start = psai_nanoseconds();
    if (start < poll->last + INTERVAL)
        return;
    poll->run(poll->data);
    poll->last = psai_nanoseconds();
    poll->spent += poll->last - start;
}

void psai_poll_until(psa_context *context, void *mark)
{
    int64_t is_done = 0;
    while (context->poll.run != NULL && test(context, mark, false, &is_done) == PSA_OK && !is_done)
        psai_poll(context);
}

int psai_mark_finish(psa_context *context, void **mark)
{
    if (*mark != NULL)
        psai_poll_until(context, *mark);
    const int status = *mark != NULL ? test(context, *mark, true, &(int64_t){0}) : PSA_OK;
    psai_mark_drop(context, mark);
    return status;
}

static void event_free(void *object)
{
    psa_event *event = object;
    psai_mark_drop(event->context, &event->mark);
    free(event);
}

int psa_event_create(psa_context *context, psa_event **event)
{
    PSA_REQUIRE_POINTER(event);
    *event = NULL;
    PSA_TRY(psai_handle_check(context, HANDLE_CONTEXT));
    psa_event *made = malloc(sizeof *made);
    if (made == NULL)
        return PSA_OUT_OF_HOST_MEMORY("an event");
    *made = (psa_event){.context = context};
    const int status = psai_mark(context, &made->mark);
    if (status != PSA_OK) {
        free(made);
        return status;
    }
    psai_adopt(context, made, event_free);
    psai_handle_add(&made->handle, HANDLE_EVENT, &context->owner);
    *event = made;
    return PSA_OK;
}

int psa_event_destroy(psa_event *event)
{
    return psai_destroy_checked(event, HANDLE_EVENT);
}

int psa_event_query(psa_event *event, int64_t *is_done)
{
    PSA_TRY(psai_handle_check(event, HANDLE_EVENT));
    PSA_REQUIRE_POINTER(is_done);
    return test(event->context, event->mark, false, is_done);
}

int psa_event_wait(psa_event *event)
{
    PSA_TRY(psai_handle_check(event, HANDLE_EVENT));
    return test(event->context, event->mark, true, &(int64_t){0});
}

int psa_context_query(psa_context *context, int64_t *is_done)
{
    PSA_TRY(psai_handle_check(context, HANDLE_CONTEXT));
    PSA_REQUIRE_POINTER(is_done);
    return test(context, NULL, false, is_done);
}

/* A thread for each, and not the vendors' own callbacks, which a failed device never makes. */
struct callback {
    psa_context *context;
    void *mark, *data;
    psa_callback_fn *run;
    pthread_t previous;
    bool has_previous;
};

static void *await_callback(void *argument)
{
    struct callback *callback = argument;
    if (callback->has_previous)
        pthread_join(callback->previous, NULL);
    psa_context *context = callback->context;
    const int status =
        context->driver->mark_test(context->device, callback->mark, true, &(bool){false});
    psai_mark_drop(context, &callback->mark);
    callback->run(status, callback->data);
    free(callback);
    return NULL;
}

static bool has_callback(const psa_context *context)
{
    return context->has_callback && context->callback_forks == psai_forks();
}

int psa_context_callback(psa_context *context, psa_callback_fn *callback, void *data)
{
    PSA_TRY(psai_handle_check(context, HANDLE_CONTEXT));
    PSA_REQUIRE_POINTER(callback);
    struct callback *made = malloc(sizeof *made);
    if (made == NULL)
        return PSA_OUT_OF_HOST_MEMORY("a callback");
    *made = (struct callback){
        context, NULL, data, callback, context->last_callback, has_callback(context)};
    pthread_t thread;
    int status = psai_mark(context, &made->mark);
    if (status == PSA_OK && pthread_create(&thread, NULL, await_callback, made) != 0)
        status = PSA_OUT_OF_HOST_MEMORY("a thread");
    if (status != PSA_OK) {
        psai_mark_drop(context, &made->mark);
        free(made);
        return status;
    }
    context->last_callback = thread;
    context->has_callback = true;
    context->callback_forks = psai_forks();
    return PSA_OK;
}

void psai_join_callbacks(psa_context *context)
{
    if (has_callback(context))
        pthread_join(context->last_callback, NULL);
    context->has_callback = false;
}
