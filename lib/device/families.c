#include "device/families.h"

#define KIB (1 << 10)
#define MIB (INT64_C(1) << 20)

/* Measured on an H100, and taken over by the rest for want of measurements of their own. */
#define AS_ON_H100 \
    .resident_blocks = 16, .resident_threads = 1024, .solve_threads = 160, \
    .rows_local_bytes = 36 * KIB, .array_threads = 256, .pipeline_radix = 18, .pipeline_blocks = 4

/* Only the h100 row was measured. The others follow from the vendors' published limits and cache
 * sizes, and where slabs cannot run side by side they are large, to keep launches few. */
// clang-format off
static const struct family families[] = {
    /* Any other GPU. The multiprocessor is a V100's, and the block is what all allow. */
    {"generic", .registers = 64 * KIB, .local_bytes = 96 * KIB, .block_local_toll = KIB, .subgroup = 32,
     .max_threads = 256, .max_local_bytes = 48 * KIB,
     .columns = 8, .tile_side = 8, .lanes = 1, .slab_bytes = 256 * MIB, .lag = -1, AS_ON_H100},
    /* Also the H200 and B200. The L2 cache is 50 MB. */
    {"h100", .registers = 64 * KIB, .local_bytes = 228 * KIB, .roomy_bytes = 196 * KIB, .block_local_toll = KIB, .subgroup = 32,
     .max_threads = 256, .max_local_bytes = 112 * KIB, .plane_threads = 512, .plane_local_bytes = 227 * KIB,
     .columns = 8, .tile_side = 8, .grown_tile_bytes = 10240 * MIB, .lanes = 4, .slab_bytes = 8 * MIB, .lag = 130, AS_ON_H100},
    /* 40 MB. */
    {"a100", .registers = 64 * KIB, .local_bytes = 164 * KIB, .block_local_toll = KIB, .subgroup = 32,
     .max_threads = 256, .max_local_bytes = 80 * KIB, .plane_threads = 512, .plane_local_bytes = 163 * KIB,
     .columns = 8, .tile_side = 8, .lanes = 3, .slab_bytes = 6 * MIB, .lag = 130, AS_ON_H100},
    /* 8 MB hold no useful slab. */
    {"mi200", .registers = 128 * KIB, .local_bytes = 64 * KIB, .subgroup = 64,
     .max_threads = 256, .max_local_bytes = 64 * KIB,
     .columns = 8, .tile_side = 8, .lanes = 1, .slab_bytes = 512 * MIB, .lag = -1, AS_ON_H100},
    /* The last cache is 256 MB. */
    {"mi300", .registers = 128 * KIB, .local_bytes = 64 * KIB, .subgroup = 64,
     .max_threads = 256, .max_local_bytes = 64 * KIB,
     .columns = 8, .tile_side = 8, .lanes = 1, .slab_bytes = 128 * MIB, .lag = -1, AS_ON_H100},
    /* 96 MB. */
    {"rdna3", .registers = 96 * KIB, .local_bytes = 64 * KIB, .subgroup = 32,
     .max_threads = 256, .max_local_bytes = 64 * KIB,
     .columns = 8, .tile_side = 8, .lanes = 1, .slab_bytes = 48 * MIB, .lag = -1, AS_ON_H100},
    /* About 200 MB for each stack, in lines of 64 bytes. */
    {"intel-max", .registers = 128 * KIB, .local_bytes = 128 * KIB, .subgroup = 16,
     .max_threads = 128, .max_local_bytes = 64 * KIB,
     .columns = 4, .tile_side = 8, .lanes = 1, .slab_bytes = 96 * MIB, .lag = -1, AS_ON_H100},
    /* For testing: a GPU's limits, and small kernels that compile quickly. */
    {"cpu-opencl", .registers = 64 * KIB, .local_bytes = 96 * KIB, .subgroup = 16,
     .max_threads = 64, .max_local_bytes = 48 * KIB,
     .columns = 4, .tile_side = 2, .lanes = 1, .slab_bytes = 16 * MIB, .lag = -1, AS_ON_H100},
};
// clang-format on

int psai_family_for(const char *detected, const struct device_facts *device,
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
    const int halves =
        COMPLEX_BYTES / complex_bytes(wants_single(settings)); /* values are smaller */
    family->plane_threads =
        (int)min64(device->max_threads, psai_option_or(settings, OPTION_plane_threads,
                                                       (int64_t)family->plane_threads * halves));
    family->plane_local_bytes =
        (int)min64(device->max_local_bytes,
                   psai_option_or(settings, OPTION_max_local_bytes,
                                  max64(family->plane_local_bytes, family->max_local_bytes)));
    family->columns =
        (int)psai_option_or(settings, OPTION_columns, (int64_t)family->columns * halves);
    family->array_threads = (int)min64(family->array_threads, family->max_threads);
    family->lag =
        device->orders_blocks ? (int)psai_option_or(settings, OPTION_lag, family->lag) : -1;
    family->lanes = (int)psai_option_or(settings, OPTION_lanes, family->lanes);
    family->slab_bytes = psai_option_or(settings, OPTION_slab_bytes, family->slab_bytes);
    PSA_REQUIRE(family->max_threads >= 32, "option max_threads is %d: the kernels need 32",
                family->max_threads);
    return PSA_OK;
}
