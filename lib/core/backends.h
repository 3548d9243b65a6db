/* Finding a backend by name. */
#ifndef PSA_CORE_BACKENDS_H
#define PSA_CORE_BACKENDS_H

#include "core/backend.h"

/* The best backend that answers to `name` and has a device, with the number of its devices.
 * `settings` gains what narrowed the choice. */
int psai_find_backend(const char *name, struct settings *settings, const struct backend **backend,
                      int64_t *devices);

#endif
