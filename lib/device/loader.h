/* Opening a vendor's library at run time, so that one build also loads where there is none. */
#ifndef PSA_DEVICE_LOADER_H
#define PSA_DEVICE_LOADER_H

#include <stdbool.h>
#include <stddef.h>

/* For an X-macro of function names. Headers rename many by macro; both of these see the new name.
 */
#define PSA_FUNCTION_POINTER(name) __typeof__(name) *name; // NOLINT(bugprone-macro-parentheses)
#define PSA_STRING(text) PSA_STRING_AS_IS(text)
#define PSA_STRING_AS_IS(text) #text
#define PSA_SYMBOL(table, name) {PSA_STRING(name), &(table).name},

struct symbol {
    const char *name;
    void *slot;
};

struct library {
    bool is_loaded;
    char problem[512]; /* if not */
};

/* Opens the first of `files` that loads and has all the symbols. Both lists end with a NULL.
 * Nothing is ever closed: the vendors' libraries do not survive it. */
void psai_load_library(struct library *library, const char *const *files,
                       const struct symbol *symbols);

/* A GPU-aware MPICH has its own function for freeing device memory, to forget what it knew of that
 * memory. This takes the process's `release` in place of the loaded one, unless `allocate` shows
 * that it is another copy's of the vendor's library. */
void psai_heed_interposer(const struct symbol *release, const struct symbol *allocate);

/* The path of `file` in the directory that the function in `slot` was loaded from. */
void psai_sibling_file(const void *slot, const char *file, char *path, size_t size);

/* PSA_OK, or "unavailable" with the reason. */
int psai_library_status(const struct library *library);

#endif
