/* The disk cache of compiled kernels, and of tunings. No failure of it is an error. */
#ifndef PSA_BASE_CACHE_H
#define PSA_BASE_CACHE_H

#include "base/options.h"
#include "base/text.h"

struct cache {
    int directory;
    int64_t limit;
    const char *prefix; /* of the entries' names */
};

/* False if the cache is off, has no place, or has one that another user could write to. */
bool psai_cache_open(struct cache *cache, const char *prefix, bool creates,
                     const struct settings *settings);
void psai_cache_close(struct cache *cache);

bool psai_cache_read(const struct cache *cache, const struct text *key, struct text *binary);
bool psai_cache_write(const struct cache *cache, const struct text *key, const struct text *binary);

#endif
