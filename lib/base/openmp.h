/* OpenMP, where the build has it. */
#ifndef PSA_BASE_OPENMP_H
#define PSA_BASE_OPENMP_H

#include <stdlib.h>

#include "base/launcher.h"
#include "base/numbers.h"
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

/* OpenMP takes every processor that it sees unless it was given a number, and so would each rank.
 */
static inline int64_t default_threads(void)
{
#ifdef _OPENMP
    const int64_t threads = omp_get_max_threads();
    const char *given = getenv("OMP_NUM_THREADS");
    return (given != NULL && given[0] != '\0') || threads != omp_get_num_procs()
               ? threads
               : min64(threads, psai_share_of_node());
#else
    return 1;
#endif
}

static inline int host_threads(const struct settings *settings)
{
    const int64_t given = psai_option_int(settings, OPTION_threads);
    return (int)usable_threads(given > 0 ? IF_OPENMP(given, 1) : default_threads());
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
