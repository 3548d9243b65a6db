#include "base/handles.h"

#include <pthread.h>

#include "base/process.h"
#include "base/status.h"

enum { BUCKETS = 1021 };

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct handle *buckets[BUCKETS];

static const char *const kind_names[] = {
    [HANDLE_OPTIONS] = "options",
    [HANDLE_CONTEXT] = "context",
    [HANDLE_PLAN] = "plan",
    [HANDLE_GREEN] = "green",
    [HANDLE_PAIRS] = "pairs",
    [HANDLE_EVENT] = "event",
    [HANDLE_COMMUNICATOR] = "communicator",
};

/* The link that points to the object, or the null one at the end of its chain. */
static struct handle **find(const void *object)
{
    struct handle **link = &buckets[(uintptr_t)object % BUCKETS];
    while (*link != NULL && (const void *)*link != object)
        link = &(*link)->next;
    return link;
}

void psai_handle_add(struct handle *handle, enum handle_kind kind, struct owner *owner)
{
    handle->next = NULL;
    handle->kind = kind;
    handle->owner = owner;
    pthread_mutex_lock(&lock);
    *find(handle) = handle;
    pthread_mutex_unlock(&lock);
}

void psai_handle_remove(struct handle *handle)
{
    pthread_mutex_lock(&lock);
    struct handle **link = find(handle);
    if (*link != NULL)
        *link = handle->next;
    pthread_mutex_unlock(&lock);
}

static int look_up(const void *object, enum handle_kind kind)
{
    const char *name = kind_names[kind];
    PSA_REQUIRE(object != NULL, "%s is NULL", name);

    pthread_mutex_lock(&lock);
    const struct handle *found = *find(object);
    const enum handle_kind actual = found != NULL ? found->kind : kind;
    pthread_mutex_unlock(&lock);

    PSA_REQUIRE(found != NULL, "%s is %p, which was destroyed or never created", name, object);
    PSA_REQUIRE(actual == kind, "%s is %p, which is a %s handle", name, object, kind_names[actual]);
    const struct owner *owner = found->owner;
    if (owner != NULL && !owner->survives_forks && owner->forks != psai_forks())
        return PSA_FAIL(
            PSA_ERROR_DEVICE,
            "%s was made before this process was forked, and only the CPU backend survives that",
            name);
    return PSA_OK;
}

static int check_device(const struct handle *handle)
{
    if (handle->owner != NULL && handle->owner->loss[0] != '\0')
        return PSA_FAIL(PSA_ERROR_DEVICE, "the device was lost: %s", handle->owner->loss);
    return PSA_OK;
}

int psai_handle_exists(const void *object, enum handle_kind kind)
{
    PSA_TRY(look_up(object, kind));
    const struct owner *owner = ((const struct handle *)object)->owner;
    if (owner != NULL && owner->catch_up != NULL)
        owner->catch_up(owner->data);
    return PSA_OK;
}

int psai_handle_check(const void *object, enum handle_kind kind)
{
    PSA_TRY(psai_handle_exists(object, kind));
    return check_device(object);
}

int psai_handle_peek(const void *object, enum handle_kind kind)
{
    PSA_TRY(look_up(object, kind));
    return check_device(object);
}

void psai_adopt(void *parent, void *child, void (*destroy)(void *object))
{
    struct handle *above = parent, *handle = child;
    *handle = (struct handle){.parent = above, .sibling = above->children, .destroy = destroy};
    above->children = handle;
}

void psai_destroy_children(void *parent) // NOLINT(misc-no-recursion): a few levels deep
{
    for (const struct handle *handle = parent; handle->children != NULL;)
        psai_destroy(handle->children);
}

void psai_destroy(void *object) // NOLINT(misc-no-recursion)
{
    struct handle *handle = object;
    if (handle == NULL)
        return;
    psai_destroy_children(handle);
    struct handle **link = &handle->parent->children;
    while (*link != handle)
        link = &(*link)->sibling;
    *link = handle->sibling;
    psai_handle_remove(handle);
    handle->destroy(handle);
}

int psai_destroy_checked(void *object, enum handle_kind kind)
{
    if (object != NULL)
        PSA_TRY(psai_handle_exists(object, kind));
    psai_destroy(object);
    return PSA_OK;
}
