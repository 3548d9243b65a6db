/* A context: one device, its queue, and the books on its memory and time. */
#ifndef PSA_DEVICE_CONTEXT_H
#define PSA_DEVICE_CONTEXT_H

#include <pthread.h>

#include "device/families.h"
#include "device/memory.h"
#include "device/program.h"
#include "device/trace.h"

enum { CONTEXT_SCALARS = 16, CHOICE_SIZE = 960 };

struct psa_context {
    struct handle handle;
    const struct driver *driver;
    void *device; /* the driver's */
    struct settings settings;
    option_set strays;
    int copy_threads; /* of the host, that move arrays to and from pinned memory */
    char tolerance_choice[CHOICE_SIZE]; /* for the held-back pairs that last ran under one */
    struct device_facts facts;
    int64_t memory_share; /* of the device's bytes, for each of the node's ranks that use it */
    struct family family; /* unless it is the CPU */
    struct program shared[SHARED_PROGRAMS];
    struct memory_registry memory;
    struct trace trace;
    struct owner owner;
    struct workspace staging; /* the pinned buffers of staging.c */
    struct held *held;        /* NULL unless stage calls are deferred */
    struct blas *blas;        /* NULL until a product of matrices is wanted */
    struct poll {
        void (*run)(void *data); /* NULL unless messages are under way */
        void *data;
        pthread_t thread;
        int64_t calls, last,
            spent; /* the last two in nanoseconds: when it ran, and for how long in all */
    } poll;
    pthread_t last_callback;
    bool has_callback;
    int callback_forks;     /* psai_forks, where that thread was started */
    int entries;            /* of psa_context_enter */
    psa_address scalars;    /* CONTEXT_SCALARS doubles, for sums on their way to the host */
    psa_address block_sums; /* MAX_ARRAY_BLOCKS doubles, for sums that take two launches */
};

static inline bool runs_kernels(const psa_context *context)
{
    return context->driver->launch != NULL;
}

static inline int psai_fill(psa_context *context, psa_address to, int value, int64_t bytes)
{
    return context->driver->fill(context->device, to, value, bytes);
}

static inline int psai_copy(psa_context *context, enum direction direction, psa_address to,
                            psa_address from, int64_t bytes)
{
    return context->driver->copy(context->device, direction, to, from, bytes);
}

static inline int psai_mark(psa_context *context, void **mark)
{
    return context->driver->mark(context->device, mark);
}

/* psa_context_enter and psa_context_leave, unchecked. */
void psai_enter(psa_context *context);
void psai_leave(psa_context *context);

/* MPI moves messages only while it is called. So long loops and waits for the device call this,
 * which runs the context's poll if one is due, and only on the thread that set it. */
void psai_poll(psa_context *context);

/* Waits for a mark, or for the whole queue if it is NULL, for as long as there is a poll to run. */
void psai_poll_until(psa_context *context, void *mark);

int psai_free_bytes(psa_context *context, int64_t *bytes);

/* This rank's share of the free bytes, since the others on its device may ask at the same time. */
int psai_spare_bytes(psa_context *context, int64_t *bytes);

/* Waits for the queue before something that it may be using is freed. */
void psai_drain(psa_context *context);

/* Waits for the queue. If queued work failed, nothing on the device can be trusted any more, and
 * this and every later call say so. */
int psai_synchronize(psa_context *context);

/* Takes the device for lost unless `status`, which came from waiting for it, is PSA_OK. */
int psai_after_wait(psa_context *context, int status);

/* Each frees *mark and sets it to NULL, which it may be already. The first waits for it. */
int psai_mark_finish(psa_context *context, void **mark);
void psai_mark_drop(psa_context *context, void **mark);

void psai_join_callbacks(psa_context *context);

struct named_int {
    const char *name;
    int64_t value;
};

/* Looks up a property for one of the _get_int calls. */
int psai_find_int(const struct named_int *known, int count, const char *name, int64_t *value);

/* The device that the option names, or the one for this process's rank on its node. */
int psai_choose_device(const struct settings *settings, int64_t count, int64_t *index);

#endif
