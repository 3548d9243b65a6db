#include "gpu/families.h"

enum { KIB = 1 << 10, MIB = 1 << 20 };

/* Only the h100 row was measured. The others follow from the vendors' published limits and cache
 * sizes, and where slabs cannot run side by side they are large, to keep launches few. */
static const struct family families[] = {
    {"generic", 256, 48 * KIB, 32, 8, 8, 1, INT64_C(256) * MIB, false, 0, 0},
    {"h100", 256, 112 * KIB, 32, 8, 8, 4, INT64_C(8) * MIB, true, 512, 227 * KIB},
    {"a100", 256, 80 * KIB, 32, 8, 8, 3, INT64_C(6) * MIB, true, 512, 163 * KIB},
    {"mi200", 256, 64 * KIB, 64, 8, 8, 1, INT64_C(512) * MIB, false, 0, 0},
    {"mi300", 256, 64 * KIB, 64, 8, 8, 1, INT64_C(128) * MIB, false, 0, 0},
    {"rdna3", 256, 64 * KIB, 32, 8, 8, 1, INT64_C(48) * MIB, false, 0, 0},
    {"intel-max", 128, 64 * KIB, 16, 4, 8, 1, INT64_C(96) * MIB, false, 0, 0},
    {"cpu-opencl", 64, 48 * KIB, 16, 4, 2, 1, INT64_C(16) * MIB, false, 0, 0},
};

int psai_family_for(const char *detected, const struct gpu_facts *device,
                    const struct settings *settings, struct family *family)
{
    const char *name = psai_option_text(settings, OPTION_family);
    int index = 0;
    while (index < PSA_COUNT_OF(families) &&
           !psai_is_word(name[0] != '\0' ? name : detected, families[index].name))
        index++;
    PSA_REQUIRE(
        index < PSA_COUNT_OF(families),
        "option family is '%s': it must be one of generic, h100, a100, mi200, mi300, rdna3, "
        "intel-max, cpu-opencl",
        name);
    *family = families[index];
    family->max_threads = (int)min64(
        device->max_threads, psai_option_or(settings, OPTION_max_threads, family->max_threads));
    family->max_local_bytes =
        (int)min64(device->max_local_bytes,
                   psai_option_or(settings, OPTION_max_local_bytes, family->max_local_bytes));
    family->plane_threads = (int)min64(
        device->max_threads, psai_option_or(settings, OPTION_plane_threads, family->plane_threads));
    family->plane_local_bytes =
        (int)min64(device->max_local_bytes,
                   psai_option_or(settings, OPTION_max_local_bytes,
                                  max64(family->plane_local_bytes, family->max_local_bytes)));
    family->columns = (int)psai_option_or(settings, OPTION_columns, family->columns);
    family->lanes = (int)psai_option_or(settings, OPTION_lanes, family->lanes);
    family->slab_bytes = psai_option_or(settings, OPTION_slab_bytes, family->slab_bytes);
    PSA_REQUIRE(family->max_threads >= 32, "option max_threads is %d: the kernels need 32",
                family->max_threads);
    return PSA_OK;
}
