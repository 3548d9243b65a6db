/* The CPU as a device. Work is done as it is asked for, so there is never anything to wait for. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/openmp.h"
#include "device/driver.h"

#if PSA_HAVE_FFTW
#include <fftw3.h>
#define RUNTIME fftw_version
#else
#define RUNTIME "no FFTW"
#endif

enum { HUGE_PAGE = 2 << 20, CACHE_LINE = 64 };

static int count_devices(const struct settings *settings, int64_t *count)
{
    (void)settings;
    *count = 1;
    return PSA_OK;
}

/* What follows `key` and its colon in one of Linux's /proc files; "" elsewhere. */
static void read_system_field(const char *path, const char *key, char *value, size_t size)
{
    value[0] = '\0';
    FILE *file = fopen(path, "re");
    if (file == NULL)
        return;
    char line[256];
    while (value[0] == '\0' && fgets(line, sizeof line, file) != NULL) {
        const char *rest = strchr(line, ':');
        if (rest != NULL && strncmp(line, key, strlen(key)) == 0) {
            rest += strspn(rest, ": \t");
            snprintf(value, size, "%.*s", (int)strcspn(rest, "\n"), rest);
        }
    }
    fclose(file);
}

/* It needs no state but its facts, which outlive it. */
static int open_cpu(const struct settings *settings, struct device_facts *facts, void **device)
{
    *device = facts;
    read_system_field("/proc/cpuinfo", "model name", facts->name, sizeof facts->name);
    if (facts->name[0] == '\0')
        snprintf(facts->name, sizeof facts->name, "CPU");
    snprintf(facts->runtime, sizeof facts->runtime, "%s", RUNTIME);
    facts->family = "cpu";
    facts->threads = host_threads(settings);
    facts->total_bytes = (int64_t)sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE);
    facts->host_addresses = facts->pinned_addresses = facts->foreign_addresses =
        facts->flat_addresses = true;
    return PSA_OK;
}

static void close_cpu(void *device)
{
    (void)device;
}

static int synchronize(void *device)
{
    (void)device;
    return PSA_OK;
}

static int64_t system_bytes(const char *path, const char *key, int64_t otherwise)
{
    char kibibytes[64];
    read_system_field(path, key, kibibytes, sizeof kibibytes);
    return kibibytes[0] != '\0' ? 1024 * strtoll(kibibytes, NULL, 10) : otherwise;
}

static int free_bytes(void *device, int64_t *bytes)
{
    struct rlimit limit;
    *bytes = system_bytes("/proc/meminfo", "MemAvailable",
                          ((const struct device_facts *)device)->total_bytes);
    if (getrlimit(RLIMIT_AS, &limit) == 0 && limit.rlim_cur < INT64_MAX)
        *bytes = min64(*bytes, max64(0, (int64_t)limit.rlim_cur -
                                            system_bytes("/proc/self/status", "VmSize", 0)));
    return PSA_OK;
}

static int allocate(void *device, enum memory_kind kind, int64_t bytes, psa_address *out)
{
    (void)device, (void)kind;
    const bool is_large = bytes >= (int64_t)4 * HUGE_PAGE;
    void *memory = NULL;
    if (posix_memalign(&memory, is_large ? HUGE_PAGE : CACHE_LINE, (size_t)bytes) != 0)
        return PSA_FAIL(PSA_ERROR_MEMORY, "cannot allocate %" PRId64 " bytes of host memory",
                        bytes);
#ifdef MADV_HUGEPAGE
    if (is_large) /* the z pass touches another small page with every element */
        madvise(memory, (size_t)bytes, MADV_HUGEPAGE);
#endif
    *out = host_address(memory);
    return PSA_OK;
}

static void release(void *device, enum memory_kind kind, psa_address address)
{
    (void)device, (void)kind;
    free(host_pointer(address));
}

static bool can_reach(void *device, psa_address address)
{
    (void)device;
    return address >= 4096; /* a small integer is a mistake for certain */
}

static bool copies_slowly(void *device, psa_address host)
{
    (void)device, (void)host;
    return false;
}

static int fill(void *device, psa_address to, int value, int64_t bytes)
{
    const int64_t chunks = ceil_div(bytes, HUGE_PAGE),
                  threads =
                      usable_threads(min64(((const struct device_facts *)device)->threads, chunks));
    (void)threads;
    OMP(omp parallel for num_threads((int)threads))
    for (int64_t chunk = 0; chunk < chunks; chunk++) {
        const int64_t at = chunk * HUGE_PAGE;
        memset(host_pointer(to + at), value, (size_t)min64(HUGE_PAGE, bytes - at));
    }
    return PSA_OK;
}

static int copy(void *device, enum direction direction, psa_address to, psa_address from,
                int64_t bytes)
{
    const int64_t chunks = ceil_div(bytes, HUGE_PAGE),
                  threads =
                      usable_threads(min64(((const struct device_facts *)device)->threads, chunks));
    (void)direction, (void)threads;
    OMP(omp parallel for num_threads((int)threads))
    for (int64_t chunk = 0; chunk < chunks; chunk++) {
        const int64_t at = chunk * HUGE_PAGE;
        memcpy(host_pointer(to + at), host_pointer(from + at),
               (size_t)min64(HUGE_PAGE, bytes - at));
    }
    return PSA_OK;
}

/* A mark is the time, in nanoseconds. */
static int mark_now(void *device, void **mark)
{
    (void)device;
    *mark = host_pointer(1 + psai_nanoseconds());
    return PSA_OK;
}

static int mark_test(void *device, void *mark, bool waits, bool *is_reached)
{
    (void)device, (void)mark, (void)waits;
    *is_reached = true;
    return PSA_OK;
}

static int mark_gap(void *device, void *earlier, void *later, double *seconds)
{
    (void)device;
    *seconds = 1e-9 * (double)(host_address(later) - host_address(earlier));
    return PSA_OK;
}

static void mark_free(void *device, void *mark)
{
    (void)device, (void)mark;
}

static int copy_aside(void *device, enum direction direction, psa_address to, psa_address from,
                      int64_t bytes, void **mark)
{
    PSA_TRY(copy(device, direction, to, from, bytes));
    return mark_now(device, mark);
}

const struct driver psai_cpu_driver = {
    .name = "cpu",
    .count_devices = count_devices,
    .open = open_cpu,
    .close = close_cpu,
    .synchronize = synchronize,
    .free_bytes = free_bytes,
    .allocate = allocate,
    .release = release,
    .can_reach = can_reach,
    .copies_slowly = copies_slowly,
    .fill = fill,
    .copy = copy,
    .copy_aside = copy_aside,
    .mark = mark_now,
    .mark_test = mark_test,
    .mark_gap = mark_gap,
    .mark_free = mark_free,
};
