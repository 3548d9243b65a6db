/* The linker's --wrap sends BigDFT's calls of three of its own routines here.
 *
 * It binds a __real_ name only in code that is linked statically, so this file is also an archive
 * of its own. All of the host's names are weak: the same flags must link configure's test programs,
 * and each release has only some of them. */
#include "wraps.h"

#include <stdarg.h>

#define WEAK __attribute__((weak))

// NOLINTBEGIN(bugprone-reserved-identifier): the linker and gfortran choose these names
WEAK fortran_routine __real_apply_kernel_, __real___poisson_solver_MOD_pkernel_init,
    __real___pstypes_MOD_pkernel_init;
WEAK int __dictionaries_MOD_has_key(void **dict, const char *key, size_t length);
WEAK void *__dictionaries_base_MOD_get_child_ptr(void **dict, const char *key, size_t length);
WEAK void __dictionaries_MOD_get_value(char *value, void *entry, size_t length);
WEAK void __dictionaries_MOD_put_value(void **entry, const char *value, size_t length);
WEAK int __gpu_utils_interfaces_MOD_classic(const void *backend);
WEAK void __gpu_utils_interfaces_MOD_egpu_cpu(void *backend);

void __wrap_apply_kernel_(void *first, ...);
void *__wrap___poisson_solver_MOD_pkernel_init(void *first, ...);
void *__wrap___pstypes_MOD_pkernel_init(void *first, ...);

static const struct host_routines host = {
    .has_key = __dictionaries_MOD_has_key,
    .child = __dictionaries_base_MOD_get_child_ptr,
    .get_value = __dictionaries_MOD_get_value,
    .put_value = __dictionaries_MOD_put_value,
    .is_cpu_backend = __gpu_utils_interfaces_MOD_classic,
    .make_cpu_backend = __gpu_utils_interfaces_MOD_egpu_cpu,
};

/* Declares `call`, with the words of the variadic function that it stands in. */
#define TAKE_CALL(real) \
    struct host_call call = {real, {first}}; \
    va_list rest; \
    va_start(rest, first); \
    for (int w = 1; w < CALL_WORDS; w++) \
        call.word[w] = va_arg(rest, void *); \
    va_end(rest)

void __wrap_apply_kernel_(void *first, ...)
{
    TAKE_CALL(__real_apply_kernel_);
    psa_bigdft_apply_kernel(&host, &call);
}

void *__wrap___poisson_solver_MOD_pkernel_init(void *first, ...)
{
    TAKE_CALL(__real___poisson_solver_MOD_pkernel_init);
    return psa_bigdft_pkernel_init(BIGDFT_1_9_6, &host, &call);
}

void *__wrap___pstypes_MOD_pkernel_init(void *first, ...)
{
    TAKE_CALL(__real___pstypes_MOD_pkernel_init);
    return psa_bigdft_pkernel_init(BIGDFT_2019, &host, &call);
}
// NOLINTEND(bugprone-reserved-identifier)
