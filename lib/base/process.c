#include "base/process.h"

#include <pthread.h>
#include <time.h>

#ifdef __linux__
#include <link.h>
#endif
#ifdef __x86_64__
#include <xmmintrin.h>
#endif

static int forks;

static void count_fork(void)
{
    forks++;
}

static void watch(void)
{
    pthread_atfork(NULL, NULL, count_fork);
}

void psai_watch_forks(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, watch);
}

int psai_forks(void)
{
    return forks;
}

#ifdef __linux__
/* The program comes first, and any answer but 0 ends the walk. */
static int names_a_loader(struct dl_phdr_info *program, size_t size, void *data)
{
    (void)size, (void)data;
    for (int h = 0; h < program->dlpi_phnum; h++)
        if (program->dlpi_phdr[h].p_type == PT_INTERP)
            return 1;
    return -1;
}
#endif

bool psai_can_load_libraries(void)
{
#ifdef __linux__
    return dl_iterate_phdr(names_a_loader, NULL) > 0;
#else
    return true;
#endif
}

uint64_t psai_arithmetic_begin(void)
{
    uint64_t hosts = 0;
#if defined __x86_64__
    enum { INPUTS_TO_ZERO = 1 << 6, NO_TRAPS = 0x3f << 7, RESULTS_TO_ZERO = 1 << 15 };
    hosts = _mm_getcsr();
    _mm_setcsr(INPUTS_TO_ZERO | NO_TRAPS | RESULTS_TO_ZERO);
#elif defined __aarch64__
    uint64_t flags = 0;
    const uint64_t flush_to_zero = 1 << 24;
    __asm__ volatile("mrs %0, fpcr; mrs %1, fpsr" : "=r"(hosts), "=r"(flags));
    __asm__ volatile("msr fpcr, %0" : : "r"(flush_to_zero));
    hosts |= flags << 32;
#endif
    return hosts;
}

void psai_arithmetic_end(uint64_t hosts)
{
    (void)hosts;
#if defined __x86_64__
    _mm_setcsr((unsigned)hosts);
#elif defined __aarch64__
    __asm__ volatile("msr fpcr, %0; msr fpsr, %1" : : "r"(hosts & UINT32_MAX), "r"(hosts >> 32));
#endif
}

int64_t psai_nanoseconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_nsec + now.tv_sec * INT64_C(1000000000);
}
