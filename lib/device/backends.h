/* Finding a backend by name. */
#ifndef PSA_DEVICE_BACKENDS_H
#define PSA_DEVICE_BACKENDS_H

#include "device/driver.h"

/* The best backend that answers to `name` and has a device, with the number of its devices.
 * `settings` gains what narrowed the choice. */
int psai_find_backend(const char *name, struct settings *settings, const struct driver **driver,
                      int64_t *devices);

#endif
