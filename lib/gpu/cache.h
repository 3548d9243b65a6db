/* The disk cache of compiled kernels. No failure of it is an error. */
#ifndef PSA_GPU_CACHE_H
#define PSA_GPU_CACHE_H

#include "core/options.h"
#include "gpu/text.h"

struct cache {
    int directory;
};

/* False if the cache is off, has no place, or has one that another user could write to. */
bool psai_cache_open(struct cache *cache, const struct settings *settings);
void psai_cache_close(struct cache *cache);

bool psai_cache_read(const struct cache *cache, const struct text *key, struct text *binary);
void psai_cache_write(const struct cache *cache, const struct text *key, const struct text *binary);

#endif
