/* Finding OpenCL devices. */
#include <pthread.h>
#include <stdio.h>
#include <string.h>

#include "device/drivers/opencl.h"

enum { MAX_PLATFORMS = 16 };

struct opencl_api psai_cl;
#define SYMBOL(name) PSA_SYMBOL(psai_cl, name)

static struct library library;
static pthread_once_t once = PTHREAD_ONCE_INIT;

/* Some implementations crash if two threads make their first calls at once. */
static pthread_mutex_t listing_lock = PTHREAD_MUTEX_INITIALIZER;

static void load_opencl(void)
{
    const char *const files[] = {"libOpenCL.so.1", PSA_OPENCL_LIBDIR "/libOpenCL.so.1", NULL};
    struct library svm = {.is_loaded = false};
    psai_load_library(&library, files,
                      (const struct symbol[]){OPENCL_FUNCTIONS(SYMBOL){NULL, NULL}});
    psai_load_library(&svm, files,
                      (const struct symbol[]){OPENCL_SVM_FUNCTIONS(SYMBOL){NULL, NULL}});
    psai_cl.has_svm = svm.is_loaded;
}

int psai_cl_check(cl_int result, const char *call)
{
    if (result == CL_SUCCESS)
        return PSA_OK;
    const bool is_memory = result == CL_MEM_OBJECT_ALLOCATION_FAILURE ||
                           result == CL_OUT_OF_HOST_MEMORY || result == CL_INVALID_BUFFER_SIZE;
    return PSA_FAIL(is_memory ? PSA_ERROR_MEMORY : PSA_ERROR_DEVICE,
                    "%s failed with OpenCL error %d", call, (int)result);
}

/* `wanted` is nothing, the platform's index, or a part of its name. */
static bool is_wanted_platform(cl_platform_id platform, cl_uint index, const char *wanted)
{
    char name[256] = "", number[16];
    snprintf(number, sizeof number, "%u", index);
    if (wanted[0] != '\0' && wanted[strspn(wanted, "0123456789")] == '\0')
        return strcmp(wanted, number) == 0;
    psai_cl.clGetPlatformInfo(platform, CL_PLATFORM_NAME, sizeof name, name, NULL);
    return strcasestr(name, wanted) != NULL;
}

struct listing {
    cl_device_id *devices;
    int64_t count;
    char without_doubles[256];
};

static void add_devices(cl_platform_id platform, cl_device_type type, struct listing *listing)
{
    cl_device_id found[MAX_OPENCL_DEVICES];
    cl_uint count = 0;
    if (psai_cl.clGetDeviceIDs(platform, type, MAX_OPENCL_DEVICES, found, &count) != CL_SUCCESS)
        return;
    for (cl_uint d = 0; d < count && d < MAX_OPENCL_DEVICES; d++) {
        cl_device_fp_config doubles = 0;
        CL_DEVICE_INFO(found[d], CL_DEVICE_DOUBLE_FP_CONFIG, doubles);
        if (doubles == 0)
            CL_DEVICE_INFO(found[d], CL_DEVICE_NAME, listing->without_doubles);
        else if (listing->count < MAX_OPENCL_DEVICES)
            listing->devices[listing->count++] = found[d];
    }
}

static int list_devices(const struct settings *settings, struct listing *listing)
{
    static const struct {
        cl_device_type type;
        const char *name;
    } types[] = {[OPENCL_TYPE_AUTO] = {CL_DEVICE_TYPE_GPU, "device"},
                 [OPENCL_TYPE_GPU] = {CL_DEVICE_TYPE_GPU, "GPU"},
                 [OPENCL_TYPE_CPU] = {CL_DEVICE_TYPE_CPU, "CPU"},
                 [OPENCL_TYPE_ACCELERATOR] = {CL_DEVICE_TYPE_ACCELERATOR, "accelerator"}};
    const int64_t wanted = psai_option_int(settings, OPTION_opencl_type);
    const char *platform_name = psai_option_text(settings, OPTION_opencl_platform);
    cl_platform_id platforms[MAX_PLATFORMS];
    cl_uint count = 0;
    if (psai_cl.clGetPlatformIDs(MAX_PLATFORMS, platforms, &count) != CL_SUCCESS || count == 0)
        return PSA_FAIL(PSA_ERROR_UNAVAILABLE, "no OpenCL platform is installed");

    for (int round = 0; round < (wanted == OPENCL_TYPE_AUTO ? 2 : 1) && listing->count == 0;
         round++)
        for (cl_uint p = 0; p < count && p < MAX_PLATFORMS; p++)
            if (is_wanted_platform(platforms[p], p, platform_name))
                add_devices(platforms[p], round == 0 ? types[wanted].type : CL_DEVICE_TYPE_ALL,
                            listing);
    if (listing->count > 0)
        return PSA_OK;
    if (listing->without_doubles[0] != '\0')
        return PSA_FAIL(PSA_ERROR_UNAVAILABLE, "the OpenCL device '%s' has no double precision",
                        listing->without_doubles);
    return PSA_FAIL(PSA_ERROR_UNAVAILABLE, "there is no OpenCL %s%s%s", types[wanted].name,
                    platform_name[0] != '\0' ? " on the platform " : "", platform_name);
}

int psai_cl_list_devices(const struct settings *settings, cl_device_id *devices, int64_t *count)
{
    pthread_once(&once, load_opencl);
    PSA_TRY(psai_library_status(&library));
    struct listing listing = {.devices = devices};
    pthread_mutex_lock(&listing_lock);
    const int status = list_devices(settings, &listing);
    pthread_mutex_unlock(&listing_lock);
    *count = listing.count;
    return status;
}
