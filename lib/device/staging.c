#include "device/staging.h"

#include <string.h>
#ifdef __x86_64__
#include <emmintrin.h>
#endif

#include "base/openmp.h"

enum {
    BUFFERS = 3, /* each way: one being filled, one on the bus, one waiting for it */
    MAX_PORTION =
        8 << 20, /* of a buffer: 35 GB/s up and 31 down on an H200; 2 MiB gave 29 and 26 */
    LEAST_STAGED = 1 << 20, /* below this the vendor's own copy is as fast */
    LEAST_PORTIONS = 4,     /* of a lone copy, or filling would not overlap the bus */
    PIECE = 64 << 10        /* that a thread takes at a time */
};

struct staging {
    psa_context *context;
    bool is_in_queue;
    int64_t portion;         /* the bytes of a buffer */
    void *marks[2][BUFFERS]; /* by direction */
};

/* The context keeps the buffers, which are slow to allocate. */
static int take_buffers(struct staging *staging, int64_t bytes, int64_t least_portions)
{
    psa_context *context = staging->context;
    staging->portion =
        round_up(ceil_div(bytes, max64(least_portions, ceil_div(bytes, MAX_PORTION))), 64);
    const int64_t needed = min64(MAX_PORTION, 2 * staging->portion) * 2 * BUFFERS;
    context->staging.kind = MEMORY_PINNED;
    return context->staging.bytes >= staging->portion * 2 * BUFFERS
               ? PSA_OK
               : psai_ensure_room(context, &context->staging, needed, "psa:pinned");
}

/* Stores that go past the cache need not read what they overwrite. That doubled a download on the
 * H100's Xeon, and did nothing for an upload. */
static void copy_past_cache(char *to, const char *from, int64_t bytes)
{
    int64_t at = 0;
#ifdef __x86_64__
    at = min64(bytes, -host_address(to) & 15);
    memcpy(to, from, (size_t)at);
    for (; at + 64 <= bytes; at += 64) {
        __builtin_prefetch(host_pointer(host_address(from) + at + 4096), 0, 2);
        for (int64_t k = at; k < at + 64; k += 16)
            _mm_stream_si128((__m128i *)(to + k), _mm_loadu_si128((const __m128i *)(from + k)));
    }
    _mm_sfence();
#endif
    memcpy(to + at, from + at, (size_t)(bytes - at));
}

enum movement { COPY, COPY_PAST_CACHE, ADD };

static void move_bytes(psa_address to, psa_address from, int64_t bytes, enum movement movement)
{
    if (movement == COPY)
        memcpy(host_pointer(to), host_pointer(from), (size_t)bytes);
    if (movement == COPY_PAST_CACHE)
        copy_past_cache(host_pointer(to), host_pointer(from), bytes);
    if (movement != ADD)
        return;
    double *sums = host_pointer(to);
    const double *terms = host_pointer(from);
    OMP(omp simd)
    for (int64_t i = 0; i < bytes / REAL_BYTES; i++)
        sums[i] += terms[i];
}

/* A buffer's worth of a transfer, whose rows count as one run of bytes. */
struct portion {
    const struct transfer *transfer;
    int64_t offset, bytes;
    psa_address buffer;
    void **mark;
};

/* COPY fills the buffer from the host's rows, and the others empty it into them. */
static void move(const psa_context *context, struct portion p, enum movement movement)
{
    const int threads = (int)usable_threads(context->copy_threads);
    const struct transfer *rows = p.transfer;
    (void)threads;
    OMP(omp parallel for num_threads(threads) if (p.bytes > PIECE))
    for (int64_t start = 0; start < p.bytes; start += PIECE) {
        for (int64_t at = start, size = 0; at < min64(start + PIECE, p.bytes); at += size) {
            // NOLINTNEXTLINE(clang-analyzer-core.DivideZero): its rows are not empty
            const int64_t row = (p.offset + at) / rows->bytes,
                          within = (p.offset + at) % rows->bytes;
            const struct host_row own =
                rows->rows != NULL
                    ? rows->rows[row]
                    : (struct host_row){rows->host + row * rows->stride, rows->bytes};
            size = min64(min64(start + PIECE, p.bytes) - at, rows->bytes - within);
            if (within < own.bytes)
                move_bytes(movement == COPY ? p.buffer + at : own.start + within,
                           movement == COPY ? own.start + within : p.buffer + at,
                           min64(size, own.bytes - within), movement);
        }
    }
}

static int64_t total_of(const struct transfer *transfer)
{
    return transfer->count * transfer->bytes;
}

static struct portion portion_of(struct staging *staging, const struct transfer *transfer,
                                 enum direction way, int64_t index)
{
    const int64_t offset = index * staging->portion;
    return (struct portion){transfer, offset, min64(staging->portion, total_of(transfer) - offset),
                            staging->context->staging.address +
                                (index % BUFFERS * 2 + way) * staging->portion,
                            &staging->marks[way][index % BUFFERS]};
}

static int send(const struct staging *staging, enum direction way, struct portion c)
{
    psa_context *context = staging->context;
    const psa_address device = c.transfer->device + c.offset,
                      to = way == TO_HOST ? c.buffer : device,
                      from = way == TO_HOST ? device : c.buffer;
    if (!staging->is_in_queue)
        return context->driver->copy_aside(context->device, way, to, from, c.bytes, c.mark);
    PSA_TRY(psai_copy(context, way, to, from, c.bytes));
    return psai_mark(context, c.mark);
}

static int run_portions(struct staging *staging, const struct transfer *upload,
                        const struct transfer *download, bool adds)
{
    psa_context *context = staging->context;
    const int64_t ups = ceil_div(total_of(upload), staging->portion),
                  downs = ceil_div(total_of(download), staging->portion);
    for (int64_t index = 0, asked = 0; index < max64(ups, downs); index++) {
        for (; asked < min64(downs, index + BUFFERS); asked++)
            PSA_TRY(send(staging, TO_HOST, portion_of(staging, download, TO_HOST, asked)));
        if (index < ups) {
            const struct portion c = portion_of(staging, upload, TO_DEVICE, index);
            PSA_TRY(psai_mark_finish(context, c.mark));
            move(context, c, COPY);
            PSA_TRY(send(staging, TO_DEVICE, c));
        }
        if (index < downs) {
            const struct portion c = portion_of(staging, download, TO_HOST, index);
            PSA_TRY(psai_mark_finish(context, c.mark));
            move(context, c, adds ? ADD : COPY_PAST_CACHE);
        }
    }
    return PSA_OK;
}

/* Whatever happens, the buffers are idle afterwards. */
static int run(struct staging *staging, const struct transfer *upload,
               const struct transfer *download, bool adds)
{
    int status = run_portions(staging, upload, download, adds);
    for (int b = 0; b < 2 * BUFFERS; b++) {
        const int finished = psai_mark_finish(staging->context, &staging->marks[b % 2][b / 2]);
        status = status != PSA_OK ? status : finished;
    }
    return status;
}

int psai_staged_swap(psa_context *context, const struct transfer *upload,
                     const struct transfer *download, bool adds)
{
    struct staging staging = {.context = context};
    const int64_t most = max64(total_of(upload), total_of(download));
    if (most == 0)
        return PSA_OK;
    /* A buffer takes one long row, or as many short ones as are worth a copy. */
    PSA_TRY(take_buffers(
        &staging, max64(max64(upload->bytes, download->bytes), min64(most, LEAST_STAGED / 2)), 1));
    return run(&staging, upload, download, adds);
}

int psai_host_copy(psa_context *context, enum direction direction, psa_address to, psa_address from,
                   int64_t bytes)
{
    const bool is_up = direction == TO_DEVICE;
    const struct transfer one = {is_up ? to : from, is_up ? from : to, 1, bytes, .stride = 0},
                          none = {0};
    struct staging staging = {context, .is_in_queue = true};
    const bool gains = bytes >= LEAST_STAGED && !psai_is_own_memory(context, one.host) &&
                       (psai_option_int(&context->settings, OPTION_poison) ||
                        context->driver->copies_slowly(context->device, one.host));
    if (!gains || take_buffers(&staging, bytes, LEAST_PORTIONS) != PSA_OK)
        return psai_copy(context, direction, to, from, bytes);
    return run(&staging, is_up ? &one : &none, is_up ? &none : &one, false);
}
