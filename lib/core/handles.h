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

/* The first member of every object that the host holds. */
struct handle {
    struct handle *next;
    enum handle_kind kind;
    const char *loss; /* unless NULL, its context's account of how the device was lost, or "" */
};

void psai_handle_add(struct handle *handle, enum handle_kind kind, const char *loss);
void psai_handle_remove(struct handle *handle);

/* That the object exists: enough for giving it back. */
int psai_handle_exists(const void *object, enum handle_kind kind);

/* That, and that its device still works. */
int psai_handle_check(const void *object, enum handle_kind kind);

#endif
