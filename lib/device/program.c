#include "device/program.h"

#include <fenv.h>

#include "base/cache.h"
#include "device/context.h"

extern const char psai_source_prelude[];

void psai_source_begin(struct text *source, const char *defines, const struct block_shape *block)
{
    psai_text_print(source,
                    "%s#define THREADS %d\n#define MIN_BLOCKS %d\n#define BLOCK_SUM_SHARES %d\n",
                    defines, block->threads, block->min_blocks, BLOCK_SUM_SHARES);
    psai_text_add(source, psai_source_prelude);
}

static int compile(const psa_context *context, const char *source, struct text *binary,
                   bool keep_binary, void **module)
{
    if (context->driver->build != NULL)
        return context->driver->build(context->device, source, keep_binary ? binary : NULL, module);
    struct text log = {0};
    const int status = context->driver->compile(context->facts.architecture, source, binary, &log);
    psai_text_free(&log);
    return status == PSA_OK ? context->driver->load(context->device, binary, module) : status;
}

static int load_module(psa_context *context, const struct text *source, void **module)
{
    struct text key = {0}, binary = {0};
    psai_text_print(&key, "%s\n%s\n%s\n%s\n%s", PSA_RELEASE, context->facts.name,
                    context->facts.runtime, context->facts.architecture, source->bytes);
    struct cache cache;
    const bool use_cache =
        !key.failed && psai_cache_open(&cache, "kernel-", true, &context->settings);

    int status = PSA_OK;
    if (!use_cache || !psai_cache_read(&cache, &key, &binary) ||
        context->driver->load(context->device, &binary, module) != PSA_OK) {
        psai_text_free(&binary);
        status = compile(context, source->bytes, &binary, use_cache, module);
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
    program->names = names;
    program->block = *block;
    fenv_t traps; /* compilers fold constants, and do not expect the host's */
    feholdexcept(&traps);
    int status = source->failed ? PSA_OUT_OF_HOST_MEMORY("a kernel's source")
                                : load_module(context, source, &program->module);
    fesetenv(&traps);
    psai_text_free(source);
    for (int k = 0; status == PSA_OK && names[k] != NULL; k++)
        status = context->driver->find_kernel(context->device, program->module, names[k],
                                              block->local_bytes, &program->kernels[k]);
    if (status != PSA_OK)
        psai_program_free(context, program);
    return status;
}

struct block_shape psai_array_block(const struct family *family)
{
    return (struct block_shape){family->array_threads,
                                (family->array_threads + BLOCK_SUM_SHARES) * REAL_BYTES, 1};
}

int64_t psai_array_blocks(const struct program *program, int64_t count)
{
    return min64(MAX_ARRAY_BLOCKS, ceil_div(count, program->block.threads));
}

int psai_array_program(psa_context *context, source_fn *write, const char *const *names,
                       const struct program **program)
{
    struct program *kept = context->shared;
    while (kept->names != NULL && kept->names != names)
        kept++;
    *program = kept;
    if (kept->module != NULL)
        return PSA_OK;
    const struct block_shape block = psai_array_block(&context->family);
    struct text source = {0};
    write(&block, context->facts.defines, &source);
    return psai_program_build(context, kept, &source, &block, names);
}

void psai_program_free(psa_context *context, struct program *program)
{
    if (program->module != NULL) {
        psai_drain(context);
        context->driver->unload(context->device, program->module);
    }
    program->module = NULL;
}

int psai_program_launch(psa_context *context, const struct program *program, int kernel,
                        struct launch launch)
{
    launch.kernel = program->kernels[kernel];
    launch.threads = program->block.threads;
    launch.local_bytes = program->block.local_bytes;
    launch.blocks[1] = max64(1, launch.blocks[1]);
    return context->driver->launch(context->device, &launch);
}
