#ifndef PSA_CORE_CONTEXT_H
#define PSA_CORE_CONTEXT_H

#include <pthread.h>

#include "core/backend.h"
#include "core/memory.h"
#include "core/numbers.h"
#include "core/status.h"
#include "core/trace.h"

/* What a backend says of its device when it opens it. */
struct device_facts {
    char name[256], runtime[256];
    const char *family;
    int64_t index, threads, stream, total_bytes;
    bool is_gpu, host_addresses, pinned_addresses, foreign_addresses;
};

enum { CONTEXT_SCALARS = 16 };

struct psa_context {
    struct handle handle;
    const struct backend *backend;
    void *state; /* the backend's */
    struct settings settings;
    struct device_facts facts;
    struct memory_registry memory;
    struct trace trace;
    struct owner owner;
    struct workspace staging; /* the pinned buffers of staging.c */
    struct held *held;        /* NULL unless stage calls are deferred */
    psa_event *events;
    pthread_t last_callback;
    bool has_callback;
    psa_plan *plans;
    psa_address scalars; /* CONTEXT_SCALARS doubles, for sums on their way to the host */
};

/* Waits for the queue. If queued work failed, nothing on the device can be trusted any more, and
 * this and every later call say so. */
int psai_synchronize(psa_context *context);

/* Takes the device for lost unless `status`, which came from waiting for it, is PSA_OK. */
int psai_after_wait(psa_context *context, int status);

/* Each frees *mark and sets it to NULL, which it may be already. The first waits for it. */
int psai_mark_finish(psa_context *context, void **mark);
void psai_mark_drop(psa_context *context, void **mark);

void psai_join_callbacks(psa_context *context);
void psai_event_free(psa_event *event);

struct named_int {
    const char *name;
    int64_t value;
};

/* Looks up a property for one of the _get_int calls. */
int psai_find_int(const struct named_int *known, int count, const char *name, int64_t *value);

/* The device that the option names, or the one for this process's rank on its node. */
int psai_choose_device(const struct settings *settings, int64_t count, int64_t *index);

#endif
