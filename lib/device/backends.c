#include "device/backends.h"

#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/launcher.h"
#include "base/process.h"
#include "device/context.h"

#if PSA_HAVE_CUDA
#define CUDA_DRIVER &psai_cuda_driver
#else
#define CUDA_DRIVER NULL
#endif
#if PSA_HAVE_HIP
#define HIP_DRIVER &psai_hip_driver
#else
#define HIP_DRIVER NULL
#endif
#if PSA_HAVE_OPENCL
#define OPENCL_DRIVER &psai_opencl_driver
#else
#define OPENCL_DRIVER NULL
#endif
#if PSA_HAVE_CPU
#define CPU_DRIVER &psai_cpu_driver
#else
#define CPU_DRIVER NULL
#endif

/* Best first. OpenCL comes twice, since our own passes beat an OpenCL device that is only the CPU.
 */
static const struct candidate {
    const char *name, *needs;
    const struct driver *driver;
    bool for_gpu, for_name; /* whether "gpu", and the backend's own name, lead here */
} candidates[] = {
    {"cuda", "the CUDA toolkit (--with-cuda)", CUDA_DRIVER, true, true},
    {"hip", "ROCm (--with-rocm)", HIP_DRIVER, true, true},
    {"opencl", "the OpenCL headers (--with-opencl)", OPENCL_DRIVER, true, false},
    {"cpu", "its passes (--with-cpu)", CPU_DRIVER, false, true},
    {"opencl", "the OpenCL headers (--with-opencl)", OPENCL_DRIVER, false, true},
};

static bool is_auto(const char *name)
{
    return name == NULL || psai_is_word(name, "") || psai_is_word(name, "auto");
}

static bool answers_to(const struct candidate *candidate, const char *name)
{
    if (is_auto(name))
        return true;
    if (psai_is_word(name, "gpu"))
        return candidate->for_gpu;
    return candidate->for_name && psai_is_word(name, candidate->name);
}

static int probe(const struct candidate *candidate, const struct settings *settings,
                 backend_fn *use, void *data)
{
    if (candidate->driver == NULL)
        return PSA_FAIL(PSA_ERROR_UNAVAILABLE, "not built: it needs %s", candidate->needs);
    /* 1 more than psai_forks where each was first started. */
    static atomic_int started[PSA_COUNT_OF(candidates)];
    for (int c = 0, unset = 0; c < PSA_COUNT_OF(candidates); c++, unset = 0)
        if (candidates[c].driver == candidate->driver && candidate->driver->launch != NULL &&
            !atomic_compare_exchange_strong(&started[c], &unset, psai_forks() + 1) &&
            unset != psai_forks() + 1)
            return PSA_FAIL(PSA_ERROR_UNAVAILABLE,
                            "its driver was started before this process was forked");
    struct settings narrowed = *settings;
    if (!candidate->for_name && psai_option_int(settings, OPTION_opencl_type) == OPENCL_TYPE_AUTO)
        psai_settings_put_int(&narrowed, OPTION_opencl_type, OPENCL_TYPE_GPU);
    int64_t devices = 0;
    if (candidate->driver->count_devices(&narrowed, &devices) != PSA_OK)
        return PSA_ERROR_UNAVAILABLE;
    return use(candidate->driver, &narrowed, devices, data);
}

int psai_find_backend(const char *name, const struct settings *settings, backend_fn *use,
                      void *data)
{
    const char *source = "backend", *chosen = getenv("PSA_BACKEND");
    const bool wants_gpu = name != NULL && psai_is_word(name, "gpu");
    if (!is_auto(chosen) && (is_auto(name) || (wants_gpu && !psai_is_word(chosen, "cpu")))) {
        name = chosen;
        source = "PSA_BACKEND";
    }

    char reasons[PSA_MESSAGE_SIZE] = "";
    for (int c = 0; c < PSA_COUNT_OF(candidates); c++) {
        const struct candidate *candidate = &candidates[c];
        if (!answers_to(candidate, name))
            continue;
        const int status = probe(candidate, settings, use, data);
        if (status != PSA_ERROR_UNAVAILABLE)
            return status;
        const size_t used = strlen(reasons);
        snprintf(reasons + used, sizeof reasons - used, "%s%s: %.600s", used > 0 ? "; " : "",
                 candidate->name, psai_message());
    }
    PSA_REQUIRE(reasons[0] != '\0',
                "%s is '%.100s': it must be one of auto, gpu, cuda, hip, opencl, cpu", source,
                name);
    return PSA_FAIL(PSA_ERROR_UNAVAILABLE, "%s", reasons);
}

int psai_choose_device(const struct settings *settings, int64_t count, int64_t *index)
{
    const int64_t wanted = psai_option_int(settings, OPTION_device);
    PSA_REQUIRE(wanted < count, "option device is %" PRId64 ", but the last device is %" PRId64,
                wanted, count - 1);
    *index = wanted >= 0 ? wanted : psai_rank_on_node() % count;
    return PSA_OK;
}
