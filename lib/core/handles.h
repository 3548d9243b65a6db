/* The set of live objects, which lets a freed or foreign handle be refused without reading it. */
#ifndef PSA_CORE_HANDLES_H
#define PSA_CORE_HANDLES_H

enum handle_kind { HANDLE_OPTIONS, HANDLE_CONTEXT, HANDLE_PLAN, HANDLE_GREEN, HANDLE_PAIRS };

/* The first member of every object that the host holds. */
struct handle {
    struct handle *next;
    enum handle_kind kind;
};

void psai_handle_add(struct handle *handle, enum handle_kind kind);
void psai_handle_remove(struct handle *handle);
int psai_handle_check(const void *object, enum handle_kind kind);

#endif
