#ifndef PSA_DEVICE_BACKENDS_H
#define PSA_DEVICE_BACKENDS_H

#include "device/driver.h"

typedef int backend_fn(const struct driver *driver, const struct settings *settings,
                       int64_t devices, void *data);

/* Calls `use` for each backend that answers to `name` and lists a device, best first, until one
 * says anything but "unavailable": a device may be listed, and yet be of no use. */
int psai_find_backend(const char *name, const struct settings *settings, backend_fn *use,
                      void *data);

#endif
