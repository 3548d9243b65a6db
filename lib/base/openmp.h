/* OpenMP, where the build has it. */
#ifndef PSA_BASE_OPENMP_H
#define PSA_BASE_OPENMP_H

#include "base/options.h"
#include "base/process.h"

#ifdef _OPENMP
#include <omp.h>
#define OMP(directive) _Pragma(#directive)
#define IF_OPENMP(value, otherwise) (value)
#else
#define OMP(directive)
#define IF_OPENMP(value, otherwise) (otherwise)
#endif

static inline int64_t usable_threads(int64_t wanted)
{
    return psai_forks() > 0 ? 1 : wanted;
}

static inline int host_threads(const struct settings *settings)
{
    (void)settings;
    return (int)usable_threads(
        IF_OPENMP(psai_option_or(settings, OPTION_threads, omp_get_max_threads()), 1));
}

/* Has a team make one call, which shares out its work, in the library's own arithmetic. */
#define ON_THREADS(threads, call) \
    do { \
        const int team = (int)usable_threads(threads); \
        (void)team; \
        OMP(omp parallel num_threads(team)) \
        { \
            const uint64_t hosts = psai_arithmetic_begin(); \
            call; \
            psai_arithmetic_end(hosts); \
        } \
    } while (0)

static inline int thread_index(void)
{
    return IF_OPENMP(omp_get_thread_num(), 0);
}

static inline int team_size(void)
{
    return IF_OPENMP(omp_get_num_threads(), 1);
}

#endif
