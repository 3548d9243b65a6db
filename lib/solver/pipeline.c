#include "solver/pipeline.h"

#include <string.h>

#include "core/openmp.h"

enum { MAX_CHUNK = 8 << 20, PIECE = 16 << 10 };

int psai_pipeline_open(struct pipeline *pipeline, psa_plan *plan, int64_t bytes)
{
    const int64_t chunk = round_up(ceil_div(bytes, ceil_div(bytes, MAX_CHUNK)), 64);
    const int64_t pool_bytes = chunk * 2 * PIPELINE_BUFFERS;
    if (plan->pool.bytes < pool_bytes) {
        psai_free(plan->context, &plan->pool.address);
        plan->pool.bytes = 0;
        PSA_TRY(psai_allocate_pinned(plan->context, pool_bytes, "psa:pinned", &plan->pool.address));
        plan->pool.bytes = pool_bytes;
    }
    *pipeline = (struct pipeline){plan->context, plan->pool.address, .chunk = chunk};
    return PSA_OK;
}

static int drain(struct pipeline *pipeline)
{
    int status = PSA_OK;
    for (int b = 0; b < 2 * PIPELINE_BUFFERS; b++) {
        const int finished = psai_mark_finish(pipeline->context, &pipeline->marks[b % 2][b / 2]);
        status = status != PSA_OK ? status : finished;
    }
    return status;
}

void psai_pipeline_close(struct pipeline *pipeline)
{
    drain(pipeline);
}

/* One thread would be slower than the bus. */
static void move(const psa_context *context, double *to, const double *from, int64_t count,
                 bool adds)
{
    const int threads = host_threads(&context->settings);
    (void)threads;
    OMP(omp parallel for num_threads(threads) if (count > PIECE))
    for (int64_t start = 0; start < count; start += PIECE) {
        const int64_t end = min64(start + PIECE, count);
        if (!adds) {
            memcpy(to + start, from + start, (size_t)(end - start) * sizeof *to);
            continue;
        }
        OMP(omp simd)
        for (int64_t i = start; i < end; i++)
            to[i] += from[i];
    }
}

struct chunk {
    psa_address device, host, buffer;
    int64_t bytes;
    void **mark;
};

static int64_t chunk_count(const struct pipeline *pipeline, const struct transfer *transfer)
{
    return transfer->count * ceil_div(transfer->bytes, pipeline->chunk);
}

static struct chunk chunk_of(struct pipeline *pipeline, const struct transfer *transfer,
                             enum direction way, int64_t index)
{
    const int64_t per_grid = ceil_div(transfer->bytes, pipeline->chunk);
    const int64_t grid = index / per_grid, offset = index % per_grid * pipeline->chunk;
    return (struct chunk){transfer->device + grid * transfer->bytes + offset,
                          transfer->host + grid * transfer->stride + offset,
                          pipeline->pool + (index % PIPELINE_BUFFERS * 2 + way) * pipeline->chunk,
                          min64(pipeline->chunk, transfer->bytes - offset),
                          &pipeline->marks[way][index % PIPELINE_BUFFERS]};
}

int psai_pipeline_swap(struct pipeline *pipeline, const struct transfer *upload,
                       const struct transfer *download, bool adds)
{
    psa_context *context = pipeline->context;
    const int64_t ups = chunk_count(pipeline, upload), downs = chunk_count(pipeline, download);
    for (int64_t index = 0, asked = 0; index < max64(ups, downs); index++) {
        for (; asked < min64(downs, index + PIPELINE_BUFFERS); asked++) {
            const struct chunk c = chunk_of(pipeline, download, TO_HOST, asked);
            PSA_TRY(context->backend->copy_aside(context, TO_HOST, c.buffer, c.device, c.bytes,
                                                 c.mark));
        }
        if (index < ups) {
            const struct chunk c = chunk_of(pipeline, upload, TO_DEVICE, index);
            PSA_TRY(psai_mark_finish(context, c.mark));
            move(context, host_pointer(c.buffer), host_pointer(c.host), c.bytes / REAL_BYTES,
                 false);
            PSA_TRY(context->backend->copy_aside(context, TO_DEVICE, c.device, c.buffer, c.bytes,
                                                 c.mark));
        }
        if (index < downs) {
            const struct chunk c = chunk_of(pipeline, download, TO_HOST, index);
            PSA_TRY(psai_mark_finish(context, c.mark));
            move(context, host_pointer(c.host), host_pointer(c.buffer), c.bytes / REAL_BYTES, adds);
        }
    }
    return drain(pipeline);
}
