/* The set of live objects, which lets a freed or foreign handle be refused without reading it. */
#ifndef PSA_CORE_HANDLES_H
#define PSA_CORE_HANDLES_H

enum handle_kind {
    HANDLE_OPTIONS,
    HANDLE_CONTEXT,
    HANDLE_PLAN,
    HANDLE_GREEN,
    HANDLE_PAIRS,
    HANDLE_EVENT
};

/* What a context shares with all that was made from it. */
struct owner {
    char loss[256]; /* how the device was lost; empty while it works */
    /* Unless NULL, calls have been held back, and this runs them before anything else is done. */
    void (*catch_up)(void *data);
    void *data;
};

/* The first member of every object that the host holds. */
struct handle {
    struct handle *next;
    enum handle_kind kind;
    struct owner *owner; /* NULL for options and descriptors */
};

void psai_handle_add(struct handle *handle, enum handle_kind kind, struct owner *owner);
void psai_handle_remove(struct handle *handle);

/* That the object exists: enough for giving it back. Its owner catches up. */
int psai_handle_exists(const void *object, enum handle_kind kind);

/* That, and that its device still works. */
int psai_handle_check(const void *object, enum handle_kind kind);

/* The same for a call that may itself be held back: its owner does not catch up. */
int psai_handle_peek(const void *object, enum handle_kind kind);

#endif
