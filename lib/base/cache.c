/* An entry is a header, the whole key and the binary. Its name is only a hash of the key, so the
 * key is compared on reading. It is written under a name of its own and then renamed: any number of
 * processes may race, none waits, and none sees half an entry. */
#include "base/cache.h"

#include <dirent.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#define MAGIC UINT64_C(0x31686361636d7370)
enum { NAME_SIZE = 96, MAX_ENTRY_BYTES = 64 << 20 };

struct header {
    uint64_t magic, key_size, binary_size, binary_hash;
};

/* FNV-1a. */
static uint64_t hash(const struct text *text)
{
    uint64_t value = UINT64_C(0xcbf29ce484222325);
    for (size_t i = 0; i < text->size; i++)
        value = (value ^ (unsigned char)text->bytes[i]) * UINT64_C(0x100000001b3);
    return value;
}

static void entry_name(const struct cache *cache, const struct text *key, char name[NAME_SIZE])
{
    snprintf(name, NAME_SIZE, "%s%016" PRIx64, cache->prefix, hash(key));
}

/* What is loaded from here runs, so nobody else may have been able to write it. */
static bool is_private(int file)
{
    struct stat status;
    return fstat(file, &status) == 0 && status.st_uid == geteuid() &&
           (status.st_mode & (S_IWGRP | S_IWOTH)) == 0;
}

static void choose_path(const struct settings *settings, struct text *path)
{
    const char *given = psai_option_text(settings, OPTION_cache_dir);
    const char *cache_home = getenv("XDG_CACHE_HOME"), *home = getenv("HOME");
    if (given[0] != '\0')
        psai_text_add(path, given);
    else if (cache_home != NULL && cache_home[0] == '/')
        psai_text_print(path, "%s/psolveraccel/kernels", cache_home);
    else if (home != NULL && home[0] == '/')
        psai_text_print(path, "%s/.cache/psolveraccel/kernels", home);
}

static int open_directory(char *path, bool creates)
{
    const int flags = O_RDONLY | O_DIRECTORY | O_CLOEXEC, directory = open(path, flags);
    if (directory >= 0 || !creates)
        return directory;
    for (char *slash = strchr(path + 1, '/'); slash != NULL; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        mkdir(path, S_IRWXU);
        *slash = '/';
    }
    mkdir(path, S_IRWXU);
    return open(path, flags);
}

bool psai_cache_open(struct cache *cache, const char *prefix, bool creates,
                     const struct settings *settings)
{
    struct text path = {0};
    cache->prefix = prefix;
    cache->limit = psai_option_int(settings, OPTION_cache_limit);
    if (psai_option_int(settings, OPTION_cache))
        choose_path(settings, &path);
    cache->directory = path.size > 0 && !path.failed ? open_directory(path.bytes, creates) : -1;
    psai_text_free(&path);
    if (cache->directory >= 0 && !is_private(cache->directory))
        psai_cache_close(cache);
    return cache->directory >= 0;
}

void psai_cache_close(struct cache *cache)
{
    close(cache->directory);
    cache->directory = -1;
}

static bool read_text(FILE *file, uint64_t size, struct text *text)
{
    char *bytes = size <= MAX_ENTRY_BYTES ? psai_text_extend(text, size) : NULL;
    return bytes != NULL && fread(bytes, 1, size, file) == size;
}

static FILE *open_entry(const struct cache *cache, const char *name, int flags, const char *mode)
{
    const int descriptor = openat(cache->directory, name,
                                  flags | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK, S_IRUSR | S_IWUSR);
    FILE *file = descriptor >= 0 && is_private(descriptor) ? fdopen(descriptor, mode) : NULL;
    if (file == NULL && descriptor >= 0)
        close(descriptor);
    return file;
}

bool psai_cache_read(const struct cache *cache, const struct text *key, struct text *binary)
{
    char name[NAME_SIZE];
    entry_name(cache, key, name);
    FILE *file = open_entry(cache, name, O_RDONLY, "rb");
    if (file == NULL)
        return false;
    struct header header;
    struct text stored_key = {0};
    const bool is_whole =
        fread(&header, sizeof header, 1, file) == 1 && header.magic == MAGIC &&
        header.key_size == key->size && read_text(file, header.key_size, &stored_key) &&
        memcmp(stored_key.bytes, key->bytes, key->size) == 0 &&
        read_text(file, header.binary_size, binary) && hash(binary) == header.binary_hash;
    psai_text_free(&stored_key);
    fclose(file);
    return is_whole;
}

/* Removes our files that were written before `cutoff`; returns the bytes and age range of the rest.
 */
static int64_t sweep(const struct cache *cache, time_t cutoff, time_t *oldest, time_t *newest)
{
    const int descriptor = openat(cache->directory, ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    DIR *listing = descriptor >= 0 ? fdopendir(descriptor) : NULL;
    if (listing == NULL) {
        if (descriptor >= 0)
            close(descriptor);
        return 0;
    }
    int64_t bytes = 0;
    for (const struct dirent *entry = readdir(listing); entry != NULL; entry = readdir(listing)) {
        struct stat status;
        if (strncmp(entry->d_name, cache->prefix, strlen(cache->prefix)) != 0 ||
            fstatat(cache->directory, entry->d_name, &status, AT_SYMLINK_NOFOLLOW) != 0 ||
            (status.st_mtime < cutoff && unlinkat(cache->directory, entry->d_name, 0) == 0))
            continue;
        *oldest = bytes == 0 || status.st_mtime < *oldest ? status.st_mtime : *oldest;
        *newest = bytes == 0 || status.st_mtime > *newest ? status.st_mtime : *newest;
        bytes += status.st_size;
    }
    closedir(listing);
    return bytes;
}

/* Drops the older half of the time that the entries span, until they fit. */
static void keep_within_bound(const struct cache *cache)
{
    time_t oldest = 0, newest = 0, cutoff = 0;
    for (int round = 0; round < 40 && sweep(cache, cutoff, &oldest, &newest) > cache->limit;
         round++)
        cutoff = oldest + (newest - oldest) / 2 + 1;
}

bool psai_cache_write(const struct cache *cache, const struct text *key, const struct text *binary)
{
    keep_within_bound(cache);
    char name[NAME_SIZE], draft[2 * NAME_SIZE];
    entry_name(cache, key, name);
    struct timespec now = {0};
    clock_gettime(CLOCK_REALTIME, &now); /* nodes that share the directory may share a process id */
    snprintf(draft, sizeof draft, "%s.%ld.%ld", name, (long)getpid(), now.tv_nsec);
    FILE *file = open_entry(cache, draft, O_WRONLY | O_CREAT | O_EXCL, "wb");
    if (file == NULL)
        return false;
    const struct header header = {MAGIC, key->size, binary->size, hash(binary)};
    const bool is_whole = fwrite(&header, sizeof header, 1, file) == 1 &&
                          fwrite(key->bytes, key->size, 1, file) == 1 &&
                          fwrite(binary->bytes, binary->size, 1, file) == 1;
    if (fclose(file) == 0 && is_whole &&
        renameat(cache->directory, draft, cache->directory, name) == 0)
        return true;
    unlinkat(cache->directory, draft, 0);
    return false;
}
