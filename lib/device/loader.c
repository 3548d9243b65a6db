#include "device/loader.h"

#include <dlfcn.h>
#include <stdio.h>
#include <string.h>

#include "base/process.h"
#include "base/status.h"

static bool load_file(const char *file, const struct symbol *symbols)
{
    void *handle = dlopen(file, RTLD_NOW | RTLD_LOCAL);
    for (; handle != NULL && symbols->name != NULL; symbols++) {
        void *address = dlsym(handle, symbols->name);
        if (address == NULL)
            return false;
        memcpy(symbols->slot, &address, sizeof address);
    }
    return handle != NULL;
}

void psai_load_library(struct library *library, const char *const *files,
                       const struct symbol *symbols)
{
    if (!psai_can_load_libraries()) {
        snprintf(library->problem, sizeof library->problem,
                 "a statically linked program cannot open %s", files[0]);
        return;
    }
    for (int f = 0; files[f] != NULL && !library->is_loaded; f++) {
        library->is_loaded = load_file(files[f], symbols);
        const char *problem = dlerror();
        if (f == 0 && problem != NULL)
            snprintf(library->problem, sizeof library->problem, "%s", problem);
    }
}

void psai_heed_interposer(const struct symbol *release, const struct symbol *allocate)
{
    void *theirs = dlsym(RTLD_DEFAULT, release->name), *ours = NULL;
    const void *their_allocate = dlsym(RTLD_DEFAULT, allocate->name);
    memcpy(&ours, allocate->slot, sizeof ours);
    if (theirs != NULL && (their_allocate == NULL || their_allocate == ours))
        memcpy(release->slot, &theirs, sizeof theirs);
}

void psai_sibling_file(const void *slot, const char *file, char *path, size_t size)
{
    void *function = NULL;
    memcpy(&function, slot, sizeof function);
    Dl_info info;
    const char *origin = dladdr(function, &info) != 0 ? info.dli_fname : "";
    const char *slash = strrchr(origin, '/');
    snprintf(path, size, "%.*s%s", slash != NULL ? (int)(slash + 1 - origin) : 0, origin, file);
}

int psai_library_status(const struct library *library)
{
    return library->is_loaded ? PSA_OK : PSA_FAIL(PSA_ERROR_UNAVAILABLE, "%s", library->problem);
}
