/* Compiles the kernels of the benchmark's grids for GPUs that need not be here, and fails on a
 * register spill or on local memory past the limit.
 *
 *     compile_kernels cuda|hip */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "routes/axes/axes.h"
#include "routes/fused/passes.h"

static const struct target {
    const char *vendor, *architecture, *family, *defines;
    int local_bytes;
} targets[] = {
    {"cuda", "sm_90", "h100", "#define PSA_CUDA\n", 227 << 10},
    {"hip", "gfx90a", "mi200", "#define PSA_HIP\n", 64 << 10},
    {"hip", "gfx942", "mi300", "#define PSA_HIP\n", 64 << 10},
    {"hip", "gfx1100", "rdna3", "#define PSA_HIP\n", 64 << 10},
};

static const int64_t grids[][2][3] = {
    {{96, 96, 96}, {96, 96, 96}},       {{108, 108, 108}, {108, 108, 108}},
    {{216, 91, 216}, {216, 192, 216}},  {{209, 191, 145}, {420, 384, 300}},
    {{64, 64, 64}, {128, 128, 128}},    {{128, 128, 128}, {256, 256, 256}},
    {{256, 256, 256}, {256, 256, 256}},
};

static int tests, failures;

/* The largest number under `key` in the MessagePack notes of an AMD code object; -1 if none. */
static long largest_note(const struct text *binary, const char *key)
{
    long largest = -1;
    const char *end = binary->bytes + binary->size;
    for (const char *at = binary->bytes;
         (at = memmem(at, (size_t)(end - at), key, strlen(key))) != NULL; at++) {
        const unsigned char *value = (const unsigned char *)at + strlen(key);
        long number = value[0] < 0x80 ? value[0] : 0;
        for (int b = 0; value[0] >= 0xcc && value[0] <= 0xce && b < 1 << (value[0] - 0xcc); b++)
            number = 256 * number + value[1 + b];
        largest = max64(largest, number);
    }
    return largest;
}

/* The largest number before `words` in ptxas's log; -1 if none. */
static long largest_logged(const struct text *log, const char *words)
{
    long largest = -1;
    for (const char *at = log->bytes; (at = strstr(at, words)) != NULL; at++) {
        const char *number = at;
        while (number[-1] != ' ')
            number--;
        largest = max64(largest, strtol(number, NULL, 10));
    }
    return largest;
}

static void compile(const struct driver *driver, const struct target *target, const char *what,
                    struct text *source, const struct block_shape *block)
{
    struct text binary = {0}, log = {0};
    long spilled = -1, local = block->local_bytes, registers = -1;
    if (driver->compile(target->architecture, source->bytes, &binary, &log) != PSA_OK) {
        printf("# %s\n", psai_message());
    } else if (strcmp(target->vendor, "hip") == 0) {
        spilled = max64(largest_note(&binary, ".vgpr_spill_count"),
                        largest_note(&binary, ".private_segment_fixed_size"));
        local = largest_note(&binary, ".group_segment_fixed_size");
        registers = largest_note(&binary, ".vgpr_count");
    } else {
        spilled = largest_logged(&log, " bytes spill stores");
        registers = largest_logged(&log, " registers");
    }
    /* On NVIDIA the registers are capped on purpose, and a few words in L1 cost less than a block.
     */
    const long allowed = strcmp(target->vendor, "cuda") == 0 ? 128 : 0;
    const bool passed =
        spilled >= 0 && spilled <= allowed && local >= 0 && local <= target->local_bytes;
    failures += !passed;
    printf("%sok %d - %s %s: %d threads, %ld registers, %ld bytes spilled, %ld local\n",
           passed ? "" : "not ", ++tests, target->architecture, what, block->threads, registers,
           spilled, local);
    psai_text_free(source);
    psai_text_free(&binary);
    psai_text_free(&log);
}

static void compile_pass(const struct driver *driver, const struct target *target,
                         const struct fused_shape *shape, enum pass_kind kind, bool is_complex)
{
    static const char *const names[] = {"x solve", "x exchange", "x solvent",   "y",
                                        "z",       "z energy",   "z derivative"};
    const int side = kind == PASS_X_EXCHANGE ? shape->family.tile_side : 0;
    struct tile_shape tile = {{is_complex ? side / 2 : side, side}, is_complex};
    struct pass pass;
    while (!psai_pass_for(shape, kind, &tile, &pass))
        tile.side[tile.side[0] >= tile.side[1] ? 0 : 1] /= 2;
    char what[128];
    snprintf(what, sizeof what, "%dx%dx%d %s%s", shape->axis[0].n, shape->axis[1].n,
             shape->axis[2].n, names[kind], is_complex ? ", complex" : "");
    struct text source = {0};
    psai_pass_source(shape, &pass, target->defines, &source);
    compile(driver, target, what, &source, &pass.block);
}

static void compile_target(const struct driver *driver, const struct target *target)
{
    static struct settings settings;
    struct family family;
    if (psai_settings_from_environment(&settings) != PSA_OK ||
        psai_family_for(target->family,
                        &(struct device_facts){.orders_blocks = true,
                                               .max_threads = 1024,
                                               .max_local_bytes = target->local_bytes},
                        &settings, &family) != PSA_OK)
        abort();
    const struct block_shape block = psai_array_block(&family);
    struct text source = {0};
    psai_arrays_source(&block, target->defines, &source);
    compile(driver, target, "arrays", &source, &block);
    psai_axes_source(&block, target->defines, &source);
    compile(driver, target, "axes", &source, &block);
    for (int g = 0; g < PSA_COUNT_OF(grids); g++) {
        struct fused_shape shape;
        if (psai_fused_shape(grids[g][0], grids[g][1], &family, &settings, &shape) != PSA_OK)
            abort();
        for (int kind = PASS_X_SOLVE; kind <= (g == 0 ? PASS_Z_DERIVATIVE : PASS_Z_ENERGY); kind++)
            for (int is_complex = 0; is_complex <= (g == 0 && kind < PASS_X_PCG); is_complex++)
                if (kind != PASS_Y || !has_one_column_pass(&shape))
                    compile_pass(driver, target, &shape, kind, is_complex);
    }
}

int main(int argc, char **argv)
{
    const char *vendor = argc == 2 ? argv[1] : "";
    const struct driver *driver = NULL;
#if PSA_HAVE_CUDA
    driver = strcmp(vendor, "cuda") == 0 ? &psai_cuda_driver : driver;
#endif
#if PSA_HAVE_HIP
    driver = strcmp(vendor, "hip") == 0 ? &psai_hip_driver : driver;
#endif
    if (driver == NULL) {
        printf("1..0 # SKIP this build has no '%s' driver\n", vendor);
        return 0;
    }
    for (int t = 0; t < PSA_COUNT_OF(targets); t++)
        if (strcmp(targets[t].vendor, vendor) == 0)
            compile_target(driver, &targets[t]);
    printf("1..%d\n", tests);
    return failures > 0;
}
