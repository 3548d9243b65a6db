#include "gpu/program.h"

#include <fenv.h>

#include "core/cache.h"
#include "gpu/gpu.h"
#include "gpu/sources.h"

void psai_source_begin(struct text *source, const char *defines, const struct block_shape *block)
{
    psai_text_print(source, "%s#define THREADS %d\n#define MIN_BLOCKS %d\n", defines,
                    block->threads, block->min_blocks);
    psai_text_add(source, psai_source_prelude);
    psai_text_add(source, psai_source_formula);
    psai_text_add(source, psai_source_pcg);
    psai_text_add(source, psai_source_args);
}

static int compile(const struct gpu *gpu, const char *source, struct text *binary, bool keep_binary,
                   void **module)
{
    if (gpu->driver->build != NULL)
        return gpu->driver->build(gpu->device, source, keep_binary ? binary : NULL, module);
    struct text log = {0};
    const int status = gpu->driver->compile(gpu->facts.architecture, source, binary, &log);
    psai_text_free(&log);
    return status == PSA_OK ? gpu->driver->load(gpu->device, binary, module) : status;
}

static int load_module(psa_context *context, const struct text *source, void **module)
{
    const struct gpu *gpu = context->state;
    struct text key = {0}, binary = {0};
    psai_text_print(&key, "%s\n%s\n%s\n%s\n%s", PSA_RELEASE, context->facts.name,
                    context->facts.runtime, gpu->facts.architecture, source->bytes);
    struct cache cache;
    const bool use_cache =
        !key.failed && psai_cache_open(&cache, "kernel-", true, &context->settings);

    int status = PSA_OK;
    if (!use_cache || !psai_cache_read(&cache, &key, &binary) ||
        gpu->driver->load(gpu->device, &binary, module) != PSA_OK) {
        psai_text_free(&binary);
        status = compile(gpu, source->bytes, &binary, use_cache, module);
        if (status == PSA_OK && use_cache && binary.size > 0 && !binary.failed)
            psai_cache_write(&cache, &key, &binary);
    }
    if (use_cache)
        psai_cache_close(&cache);
    psai_text_free(&key);
    psai_text_free(&binary);
    return status;
}

int psai_program_build(psa_context *context, struct program *program, struct text *source,
                       const struct block_shape *block, const char *const *names)
{
    const struct gpu *gpu = context->state;
    program->block = *block;
    fenv_t traps; /* compilers fold constants, and do not expect the host's */
    feholdexcept(&traps);
    int status = source->failed ? PSA_OUT_OF_HOST_MEMORY("a kernel's source")
                                : load_module(context, source, &program->module);
    fesetenv(&traps);
    psai_text_free(source);
    for (int k = 0; status == PSA_OK && names[k] != NULL; k++)
        status = gpu->driver->find_kernel(gpu->device, program->module, names[k],
                                          block->local_bytes, &program->kernels[k]);
    if (status != PSA_OK)
        psai_program_free(context, program);
    return status;
}

void psai_program_free(psa_context *context, struct program *program)
{
    const struct gpu *gpu = context->state;
    if (program->module != NULL) {
        psai_gpu_drain(context);
        gpu->driver->unload(gpu->device, program->module);
    }
    program->module = NULL;
}

int psai_program_launch(psa_context *context, const struct program *program, int kernel,
                        struct launch launch)
{
    const struct gpu *gpu = context->state;
    launch.kernel = program->kernels[kernel];
    launch.threads = program->block.threads;
    launch.local_bytes = program->block.local_bytes;
    launch.blocks[1] = max64(1, launch.blocks[1]);
    return gpu->driver->launch(gpu->device, &launch);
}
