#include "orbitals/resample.h"

#include <stdlib.h>
#include <string.h>

#include "orbitals/communicator.h"
#include "orbitals/waves.h"

/* Of the host's rows that pass at once: a CPU's should stay in cache. */
enum { CACHED_BYTES = 1 << 20, QUEUED_BYTES = 256 << 20 };

static bool is_own(const struct exchange *exchange, const struct band_block *block)
{
    return block->rank == rank_in(exchange->communicator) && block->count > 0;
}

int64_t psai_own_doubles(const psa_plan *plan, const struct exchange *exchange, int64_t points)
{
    int64_t doubles = 0;
    for (int side = 0; side <= exchange->has_two_sets; side++) {
        EACH_BLOCK (block, &exchange->set[side]) {
            const struct rows rows = psai_block_rows(plan, exchange, block, false);
            if (is_own(exchange, block))
                doubles += (1 + (block->gradients != 0)) * rows.count *
                           (points > 0 ? points << exchange->is_complex : rows.size);
        }
    }
    return doubles;
}

/* A block's way from one grid to the other. Grids pass through coefficients, one for each slot. */
struct passage {
    struct waves on_host_grid, on_small_grid;
    struct folding folding;
    psa_address hosts, coefficients, small; /* for a chunk */
};

static int64_t slots_of(const struct resampling *r)
{
    const int64_t *n = r->to->n;
    return (r->given->is_complex ? n[0] : n[0] / 2 + 1) * n[1] * n[2];
}

/* Returns the bytes. */
static int64_t lay_out(const struct resampling *r, int64_t chunk, struct passage *p)
{
    int64_t waves = 0, size = 0;
    bool has_grids = false;
    for (int side = 0; side <= r->given->has_two_sets; side++) {
        EACH_BLOCK (block, &r->given->set[side]) {
            waves = max64(waves, block->has_waves ? block->waves : slots_of(r));
            size = max64(size, psai_block_rows(r->from, r->given, block, false).size);
            has_grids |= !block->has_waves && block->count > 0;
        }
    }
    psa_address next = r->scratch;
    p->on_host_grid.places = take(&next, 4 * waves + 1);
    p->hosts = take(&next, chunk * size);
    p->coefficients = take(&next, has_grids * chunk * 2 * waves);
    p->small = take(&next, r->on_host != NULL ? chunk * r->to->points << r->given->is_complex : 0);
    return next - r->scratch;
}

static int list_waves(const struct resampling *r, const struct band_block *block, struct passage *p)
{
    psa_context *context = r->to->context;
    const psa_address places = p->on_host_grid.places;
    const int64_t count = block->has_waves ? block->waves : slots_of(r), *n = r->from->n;
    if (r->folding != NULL)
        p->folding = *r->folding;
    memcpy(p->folding.shift, block->k, sizeof block->k);
    p->on_host_grid = p->on_small_grid =
        (struct waves){count, block->miller, !r->given->is_complex, places,
                       r->folding != NULL ? &p->folding : NULL};
    if (block->has_waves) {
        PSA_TRY(psai_synchronize(context));
        return psai_upload_places(r->to, &p->on_small_grid);
    }
    p->on_small_grid.places += count * COMPLEX_BYTES;
    return psai_grid_op(context,
                        &(struct grid_job){GRID_list_waves, places,
                                           .args = {.outputs = {count / r->to->n[1] / r->to->n[2],
                                                                r->to->n[1], r->to->n[2]},
                                                    .n = {n[0], n[1], n[2]},
                                                    .is_half = !r->given->is_complex,
                                                    .folding = p->folding}});
}

static int clear(const struct resampling *r, struct rows rows)
{
    return bytes_of(rows) > 0 ? psai_fill(r->to->context, rows.start, 0, bytes_of(rows)) : PSA_OK;
}

static int shrink(const struct resampling *r, const struct passage *p, bool has_waves,
                  struct rows hosts, struct rows small)
{
    psa_context *context = r->to->context;
    const struct rows made =
        small.is_on_host ? packed_rows(p->small, small.count, small.size) : small;
    if (hosts.is_on_host) {
        PSA_TRY(psai_pack_rows(context, hosts, p->hosts, false));
        hosts = packed_rows(p->hosts, hosts.count, hosts.size);
    }
    const struct rows coefficients =
        has_waves ? hosts : packed_rows(p->coefficients, hosts.count, 2 * p->on_small_grid.count);
    if (!has_waves) {
        PSA_TRY(clear(r, coefficients));
        PSA_TRY(psai_transform_waves(r->from, &p->on_host_grid, false, 1, coefficients, hosts));
    }
    PSA_TRY(psai_transform_waves(r->to, &p->on_small_grid, true,
                                 has_waves ? 1 / sqrt(r->volume) : 1, coefficients, made));
    return small.is_on_host ? psai_pack_rows(context, made, small.start, true) : PSA_OK;
}

static int add_back(const struct resampling *r, const struct passage *p, bool has_waves,
                    struct rows hosts, struct rows small)
{
    const struct rows terms = packed_rows(p->hosts, hosts.count, hosts.size);
    if (small.is_on_host) {
        PSA_TRY(psai_pack_rows(r->to->context, small, p->small, false));
        small = packed_rows(p->small, small.count, small.size);
    }
    if (has_waves && !hosts.is_on_host)
        return psai_transform_waves(r->to, &p->on_small_grid, false, sqrt(r->volume), hosts, small);
    const struct rows coefficients =
        has_waves ? terms : packed_rows(p->coefficients, hosts.count, 2 * p->on_small_grid.count);
    PSA_TRY(clear(r, coefficients));
    PSA_TRY(psai_transform_waves(r->to, &p->on_small_grid, false, has_waves ? sqrt(r->volume) : 1,
                                 coefficients, small));
    if (!has_waves)
        PSA_TRY(psai_transform_waves(r->from, &p->on_host_grid, true, 1, coefficients, terms));
    return psai_add_rows(r->from, terms.start, false, hosts);
}

static int pass_blocks(const struct resampling *r, bool of_gradients)
{
    struct passage p;
    lay_out(r, r->chunk, &p);
    for (int side = 0; side <= r->given->has_two_sets; side++) {
        EACH_BLOCK (block, &r->given->set[side]) {
            const struct band_block *copy =
                r->copy.set[side].blocks + (block - r->given->set[side].blocks);
            const struct rows hosts = psai_block_rows(r->from, r->given, block, of_gradients),
                              small = psai_block_rows(r->to, &r->copy, copy, of_gradients);
            if (!is_own(r->given, block) || hosts.count == 0)
                continue;
            PSA_TRY(list_waves(r, block, &p));
            for (int64_t first = 0; first < hosts.count; first += r->chunk)
                PSA_TRY((of_gradients ? add_back : shrink)(r, &p, block->has_waves,
                                                           some_rows(hosts, first, r->chunk),
                                                           some_rows(small, first, r->chunk)));
        }
    }
    return PSA_OK;
}

/* Grids that the host keeps on the device are no reason to keep to the limit for streaming. */
static int take_memory(struct resampling *r)
{
    psa_context *context = r->to->context;
    const int64_t bytes = (psai_own_doubles(r->from, r->given, r->to->points) + 1) * REAL_BYTES,
                  resident = r->given->is_on_host
                                 ? 0
                                 : psai_own_doubles(r->from, r->given, 0) * REAL_BYTES,
                  limit = device_limit_of(r->from, r->given);
    int64_t spare = 0;
    PSA_TRY(psai_spare_bytes(context, &spare));
    r->copy.is_on_host =
        psai_must_stream(context) && (bytes > max64(limit / 2, resident) || bytes > spare / 2);
    if (r->copy.is_on_host) {
        r->on_host = calloc(1, (size_t)bytes);
        if (r->on_host == NULL)
            return PSA_OUT_OF_HOST_MEMORY("the orbitals on a smaller grid");
    } else {
        PSA_TRY(psai_allocate(context, bytes, "psa:stream", &r->grids));
        PSA_TRY(psai_fill(context, r->grids, 0, bytes));
    }
    struct passage p;
    int64_t most = 1;
    for (int side = 0; side < 2; side++)
        EACH_BLOCK (block, &r->given->set[side])
            most = max64(most, block->count * components_of(r->given));
    r->chunk =
        max64(1, min64(most, min64(limit / 2, runs_kernels(context) ? QUEUED_BYTES : CACHED_BYTES) /
                                 (lay_out(r, 1, &p) - lay_out(r, 0, &p) + 1)));
    return psai_allocate(context, lay_out(r, r->chunk, &p), "psa:stream", &r->scratch);
}

/* The blocks of other ranks need only say whether they have gradients. */
static int describe_copy(struct resampling *r)
{
    const int64_t size = grid_doubles(r->to, r->given) * REAL_BYTES;
    psa_address next = r->on_host != NULL ? host_address(r->on_host) : r->grids;
    for (int side = 0; side < 2; side++) {
        struct orbital_set *set = &r->copy.set[side];
        set->blocks = malloc((size_t)(set->block_count + 1) * sizeof *set->blocks);
        if (set->blocks == NULL)
            return PSA_OUT_OF_HOST_MEMORY("the orbitals on a smaller grid");
        EACH_BLOCK (block, set) {
            *block = r->given->set[side].blocks[block - set->blocks];
            block->has_waves = false;
            block->orbital_leading = block->gradient_leading = 0;
            if (!is_own(r->given, block))
                continue;
            block->orbitals = next;
            block->gradients = block->gradients != 0 ? next + block->count * size : 0;
            next += (1 + (block->gradients != 0)) * block->count * size;
        }
    }
    return PSA_OK;
}

int psai_resample(struct resampling *r)
{
    r->copy = *r->given;
    r->copy.set[PSA_LEFT].blocks = r->copy.set[PSA_RIGHT].blocks = NULL;
    PSA_TRY(take_memory(r));
    PSA_TRY(describe_copy(r));
    return PSA_SPAN(r->to->context, "resample", pass_blocks(r, false));
}

int psai_resample_gradients(const struct resampling *r)
{
    return PSA_SPAN(r->to->context, "resample", pass_blocks(r, true));
}

void psai_resampling_close(struct resampling *r)
{
    psai_free(r->to->context, &r->grids);
    psai_free(r->to->context, &r->scratch);
    free(r->on_host);
    free(r->copy.set[PSA_LEFT].blocks);
    free(r->copy.set[PSA_RIGHT].blocks);
}
