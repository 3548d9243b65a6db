#ifndef PSA_CORE_CONTEXT_H
#define PSA_CORE_CONTEXT_H

#include "core/backend.h"
#include "core/memory.h"
#include "core/numbers.h"
#include "core/status.h"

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
    psa_plan *plans;
    psa_address scalars; /* CONTEXT_SCALARS doubles, for sums on their way to the host */
};

struct named_int {
    const char *name;
    int64_t value;
};

/* Looks up a property for one of the _get_int calls. */
int psai_find_int(const struct named_int *known, int count, const char *name, int64_t *value);

/* The device that the option names, or the one for this process's rank on its node. */
int psai_choose_device(const struct settings *settings, int64_t count, int64_t *index);

#endif
