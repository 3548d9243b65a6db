/* libFuzzer on every parser of ours: options, the environment, cache entries, grids and records.
 * The first byte picks one. */
#include <dirent.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "../../tools/bench.h"
#include "../../tools/records.h"
#include "base/cache.h"

static void fuzz_environment(const char *variable, const char *text)
{
    psa_context *context = NULL;
    setenv(variable, text, 1);
    psa_context_create("auto", NULL, &context);
    psa_context_destroy(context);
    unsetenv(variable);
}

/* Lays the input over a good entry at some place. What is then read must be what was written. */
static void fuzz_cache(const uint8_t *data, size_t size)
{
    static struct settings settings;
    struct cache cache;
    struct text key = {0}, binary = {0}, read = {0};
    psai_text_add(&key, "key");
    psai_text_add(&binary, "binary");
    if (psai_settings_parse(&settings, "cache_dir=fuzzed-cache") != PSA_OK ||
        !psai_cache_open(&cache, "kernel-", true, &settings) ||
        !psai_cache_write(&cache, &key, &binary))
        abort();
    DIR *listing = opendir("fuzzed-cache");
    for (const struct dirent *entry = readdir(listing); entry != NULL && size > 0;
         entry = readdir(listing)) {
        const int file = openat(cache.directory, entry->d_name, O_WRONLY);
        if (file >= 0 && (ftruncate(file, data[0] / 4) != 0 ||
                          pwrite(file, data + 1, size - 1, data[0] % 48) < 0 || close(file) != 0))
            abort();
    }
    closedir(listing);
    if (psai_cache_read(&cache, &key, &read) && strcmp(read.bytes, "binary") != 0)
        abort();
    psai_cache_close(&cache);
    psai_text_free(&key);
    psai_text_free(&binary);
    psai_text_free(&read);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (size == 0)
        return 0;
    char *text = strndup((const char *)data + 1, size - 1);
    const char *at = text, *problem = NULL;
    psa_options *options = NULL;
    psa_options_create(&options);
    switch (data[0] % 8) {
    case 0: psa_options_parse(options, text); break;
    case 1: psa_options_set_text(options, size % 2 ? "omega" : "cache_dir", text); break;
    case 2: fuzz_environment("PSA_OPTIONS", text); break;
    case 3: fuzz_environment("PSA_BACKEND", text); break;
    case 4: fuzz_environment("SLURM_LOCALID", text); break;
    case 5: fuzz_cache(data + 1, size - 1); break;
    case 6: read_grid(text, &(struct bench_grid){NULL}); break;
    default:
        while (read_record(&at, &(struct record){.threads = 0}, &problem) > 0)
            continue;
    }
    psa_options_destroy(options);
    free(text);
    return 0;
}
