/* OpenMP, where the build has it. */
#ifndef PSA_BASE_OPENMP_H
#define PSA_BASE_OPENMP_H

#include "base/options.h"

#ifdef _OPENMP
#include <omp.h>
#define OMP(directive) _Pragma(#directive)
#define IF_OPENMP(value, otherwise) (value)
#else
#define OMP(directive)
#define IF_OPENMP(value, otherwise) (otherwise)
#endif

static inline int host_threads(const struct settings *settings)
{
    (void)settings;
    return IF_OPENMP((int)psai_option_or(settings, OPTION_threads, omp_get_max_threads()), 1);
}

static inline int thread_index(void)
{
    return IF_OPENMP(omp_get_thread_num(), 0);
}

static inline int team_size(void)
{
    return IF_OPENMP(omp_get_num_threads(), 1);
}

#endif
