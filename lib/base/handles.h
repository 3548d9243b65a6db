/* The objects that a host holds. The set of live ones lets a freed or foreign handle be refused
 * without reading it. They also form a tree, so that a context can free its plans, and a plan its
 * Green's functions, without knowing what those are. */
#ifndef PSA_BASE_HANDLES_H
#define PSA_BASE_HANDLES_H

#include <stdbool.h>

enum handle_kind {
    HANDLE_OPTIONS,
    HANDLE_CONTEXT,
    HANDLE_PLAN,
    HANDLE_GREEN,
    HANDLE_PAIRS,
    HANDLE_EVENT,
    HANDLE_COMMUNICATOR
};

/* What a context shares with all that was made from it. */
struct owner {
    char loss[256]; /* how the device was lost; empty while it works */
    /* Unless NULL, calls have been held back, and this runs them before anything else is done. */
    void (*catch_up)(void *data);
    void *data;
    int forks;           /* psai_forks, where it was made */
    bool survives_forks; /* only the CPU does */
};

/* The first member of every object that the host holds. */
struct handle {
    struct handle *next; /* in the set */
    enum handle_kind kind;
    struct owner *owner; /* NULL for options, descriptors and communicators */
    struct handle *parent, *children, *sibling;
    void (*destroy)(void *object); /* frees what it holds, and itself */
};

/* Makes an object end with its parent, at the latest. */
void psai_adopt(void *parent, void *child, void (*destroy)(void *object));
void psai_destroy_children(void *parent);

/* Ends an adopted object, whole or half built, and its children. NULL is nothing. */
void psai_destroy(void *object);

/* The same for one that the host hands back. */
int psai_destroy_checked(void *object, enum handle_kind kind);

void psai_handle_add(struct handle *handle, enum handle_kind kind, struct owner *owner);
void psai_handle_remove(struct handle *handle);

/* That the object exists: enough for giving it back. Its owner catches up. */
int psai_handle_exists(const void *object, enum handle_kind kind);

/* That, and that its device still works. */
int psai_handle_check(const void *object, enum handle_kind kind);

/* The same for a call that may itself be held back: its owner does not catch up. */
int psai_handle_peek(const void *object, enum handle_kind kind);

#endif
