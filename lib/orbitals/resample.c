#include "orbitals/resample.h"

#include <stdlib.h>
#include <string.h>

#include "base/openmp.h"
#include "orbitals/communicator.h"
#include "orbitals/waves.h"

/* Of the host's rows that pass at once: a CPU's should stay in cache. */
enum { CACHED_BYTES = 1 << 20, QUEUED_BYTES = 256 << 20, MOST_SPHERES = 128 };
enum { SPHERES_FOR_THREAD = 16 }; /* to list, for it to be worth waking */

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

int psai_room_for_copy(const psa_plan *plan, const struct exchange *exchange, int64_t *bytes)
{
    int64_t spare = 0;
    if (exchange->device_limit == 0 && psai_must_stream(plan->context))
        PSA_TRY(psai_spare_bytes(plan->context, &spare));
    *bytes = max64(device_limit_of(plan, exchange), spare / 2);
    return PSA_OK;
}

/* Some rows on their way from one grid to the other. Grids pass through coefficients, one for each
 * slot, a block at a time. Blocks of coefficients go together. */
struct passage {
    psa_address places, hosts, coefficients, small_area;

    struct wave_rows spheres[MOST_SPHERES];
    struct rows given[MOST_SPHERES],
        small; /* the host's rows of each sphere, and the copy's of all */
    int count;
    int64_t first; /* of the spheres, among r->places */
};

static int64_t slots_of(const struct resampling *r)
{
    const int64_t *n = r->to->n;
    return (r->given->is_complex ? n[0] : n[0] / 2 + 1) * n[1] * n[2];
}

/* Returns the bytes. */
static int64_t lay_out(const struct resampling *r, int64_t chunk, struct passage *p)
{
    int64_t spheres = 0, size = 0, slots = 0;
    for (int side = 0; side <= r->given->has_two_sets; side++) {
        EACH_BLOCK (block, &r->given->set[side]) {
            const struct rows rows = psai_block_rows(r->from, r->given, block, false);
            if (!is_own(r->given, block))
                continue;
            spheres += block->has_waves;
            size = block->has_waves && !rows.is_on_host ? size : max64(size, rows.size);
            slots = block->has_waves ? slots : slots_of(r);
        }
    }
    psa_address next = r->scratch;
    spheres = min64(min64(spheres, MOST_SPHERES), chunk);
    p->places = take(&next, max64(2 * spheres * r->most_waves, 4 * slots) + 1);
    p->hosts = take(&next, chunk * size);
    p->coefficients = take(&next, chunk * 2 * slots);
    p->small_area =
        take(&next, r->on_host != NULL ? chunk * r->to->points << r->given->is_complex : 0);
    return next - r->scratch;
}

static struct folding folding_at(const struct resampling *r, const struct band_block *block)
{
    struct folding folding = r->folding != NULL ? *r->folding : (struct folding){.is_sheared = 0};
    memcpy(folding.shift, block->k, sizeof block->k);
    return folding;
}

static int64_t count_spheres(struct resampling *r)
{
    int64_t count = 0;
    for (int side = 0; side <= r->given->has_two_sets; side++) {
        EACH_BLOCK (block, &r->given->set[side]) {
            if (is_own(r->given, block) && block->has_waves) {
                r->most_waves = max64(r->most_waves, block->waves);
                count++;
            }
        }
    }
    return count;
}

/* Takes every so many of the spheres, by the size of the team. */
static void list_places(const struct resampling *r)
{
    int64_t sphere = -1;
    for (int side = 0; side <= r->given->has_two_sets; side++) {
        EACH_BLOCK (block, &r->given->set[side]) {
            if (!is_own(r->given, block) || !block->has_waves ||
                ++sphere % team_size() != thread_index())
                continue;
            const struct folding folding = folding_at(r, block);
            double *places = r->places + 2 * sphere * r->most_waves;
            psai_list_places(r->to,
                             &(struct waves){block->waves, block->miller, !r->given->is_complex,
                                             .folding = r->folding != NULL ? &folding : NULL},
                             places);
            for (int64_t spare = 2 * block->waves; spare < 2 * r->most_waves; spare++)
                places[spare] = -1;
        }
    }
}

static int clear(const struct resampling *r, struct rows rows)
{
    return bytes_of(rows) > 0 ? psai_fill(r->to->context, rows.start, 0, bytes_of(rows)) : PSA_OK;
}

/* Between the passage's spheres and the copy. */
static int transform_small(const struct resampling *r, const struct passage *p, bool is_to_grids,
                           double scale)
{
    psa_context *context = r->to->context;
    const struct rows grids =
        p->small.is_on_host ? packed_rows(p->small_area, p->small.count, p->small.size) : p->small;
    if (p->small.is_on_host && !is_to_grids)
        PSA_TRY(psai_pack_rows(context, p->small, grids.start, false));
    PSA_TRY(psai_transform_spheres(r->to, p->spheres, is_to_grids, scale, grids));
    return p->small.is_on_host && is_to_grids ? psai_pack_rows(context, grids, p->small.start, true)
                                              : PSA_OK;
}

/* Spheres in host memory cross the bus as one, whose rows have the greatest length. */
static struct transfer join_spheres(const struct resampling *r, struct passage *p, int count)
{
    struct transfer all = {p->hosts, .bytes = r->most_waves * COMPLEX_BYTES, .rows = r->host_rows};
    for (const struct rows *given = p->given; given < p->given + count; given++)
        for (int64_t row = 0; row < given->count; row++)
            r->host_rows[all.count++] =
                (struct host_row){some_rows(*given, row, 1).start, given->size * REAL_BYTES};
    p->spheres->waves.count = r->most_waves;
    p->spheres->waves.rows_each = p->given->count;
    p->spheres->coefficients = packed_rows(p->hosts, all.count, 2 * r->most_waves);
    return all;
}

static int flush_spheres(const struct resampling *r, struct passage *p, bool of_gradients)
{
    psa_context *context = r->to->context;
    const int count = p->count;
    const double scale = of_gradients ? sqrt(r->volume) : 1 / sqrt(r->volume);
    p->count = 0;
    if (count == 0 || r->most_waves == 0)
        return PSA_OK;
    PSA_TRY(psai_upload(context, p->places, r->places + 2 * p->first * r->most_waves,
                        count * r->most_waves * COMPLEX_BYTES));
    if (!p->given->is_on_host)
        return transform_small(r, p, !of_gradients, scale);
    const struct transfer all = join_spheres(r, p, count), none = {0};
    if (of_gradients) {
        PSA_TRY(clear(r, p->spheres->coefficients));
        PSA_TRY(transform_small(r, p, false, scale));
    }
    PSA_TRY(psai_synchronize(context));
    PSA_TRY(
        psai_staged_swap(context, of_gradients ? &none : &all, of_gradients ? &all : &none, true));
    return of_gradients ? PSA_OK : transform_small(r, p, true, scale);
}

static int add_sphere(const struct resampling *r, struct passage *p, bool of_gradients,
                      int64_t sphere, struct rows hosts, struct rows small)
{
    if (p->count == MOST_SPHERES || p->small.count + small.count > r->chunk ||
        sphere != p->first + p->count || hosts.count != p->given->count)
        PSA_TRY(flush_spheres(r, p, of_gradients));
    p->first = p->count > 0 ? p->first : sphere;
    p->small.count += small.count;
    p->small = p->count > 0 ? p->small : small;
    p->given[p->count] = hosts;
    p->spheres[p->count] =
        (struct wave_rows){{hosts.size / 2, .is_half = !r->given->is_complex,
                            .places = p->places + p->count * r->most_waves * COMPLEX_BYTES},
                           hosts};
    p->count++;
    return PSA_OK;
}

/* The places on the host's grid, and then those on the small one. */
static int list_slots(const struct resampling *r, const struct band_block *block,
                      const struct passage *p)
{
    const int64_t *n = r->from->n, *small = r->to->n;
    return psai_grid_op(r->to->context,
                        &(struct grid_job){GRID_list_waves, p->places,
                                           .args = {.outputs = {slots_of(r) / small[1] / small[2],
                                                                small[1], small[2]},
                                                    .n = {n[0], n[1], n[2]},
                                                    .is_half = !r->given->is_complex,
                                                    .folding = folding_at(r, block)}});
}

static int pass_grids(const struct resampling *r, struct passage *p, bool of_gradients,
                      struct rows hosts, struct rows small)
{
    const struct waves waves = {slots_of(r), .is_half = !r->given->is_complex, .places = p->places};
    const struct rows coefficients = packed_rows(p->coefficients, hosts.count, 2 * waves.count),
                      packed = packed_rows(p->hosts, hosts.count, hosts.size);
    p->small = small;
    p->spheres[0] = (struct wave_rows){waves, coefficients};
    p->spheres[0].waves.places += waves.count * COMPLEX_BYTES;
    PSA_TRY(clear(r, coefficients));
    if (of_gradients) {
        PSA_TRY(transform_small(r, p, false, 1));
        PSA_TRY(psai_transform_waves(r->from, &waves, true, 1, coefficients, packed));
        return psai_add_rows(r->from, packed.start, false, hosts);
    }
    if (hosts.is_on_host)
        PSA_TRY(psai_pack_rows(r->to->context, hosts, packed.start, false));
    PSA_TRY(psai_transform_waves(r->from, &waves, false, 1, coefficients,
                                 hosts.is_on_host ? packed : hosts));
    return transform_small(r, p, true, 1);
}

static int pass_blocks(const struct resampling *r, struct passage *p, bool of_gradients)
{
    int64_t sphere = -1;
    lay_out(r, r->chunk, p);
    for (int side = 0; side <= r->given->has_two_sets; side++) {
        EACH_BLOCK (block, &r->given->set[side]) {
            const struct band_block *copy =
                r->copy.set[side].blocks + (block - r->given->set[side].blocks);
            const struct rows hosts = psai_block_rows(r->from, r->given, block, of_gradients),
                              small = psai_block_rows(r->to, &r->copy, copy, of_gradients);
            if (!is_own(r->given, block))
                continue;
            sphere += block->has_waves;
            if (!block->has_waves && hosts.count > 0) {
                PSA_TRY(flush_spheres(r, p, of_gradients));
                PSA_TRY(list_slots(r, block, p));
            }
            for (int64_t first = 0; first < hosts.count; first += r->chunk) {
                const struct rows some[2] = {some_rows(hosts, first, r->chunk),
                                             some_rows(small, first, r->chunk)};
                PSA_TRY(block->has_waves ? add_sphere(r, p, of_gradients, sphere, some[0], some[1])
                                         : pass_grids(r, p, of_gradients, some[0], some[1]));
            }
        }
    }
    return flush_spheres(r, p, of_gradients);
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
    const bool is_over_limit = r->given->device_limit > 0 && bytes > max64(limit / 2, resident);
    r->copy.is_on_host = psai_must_stream(context) && (is_over_limit || bytes > spare / 2);
    if (r->copy.is_on_host) {
        r->on_host = calloc(1, (size_t)bytes);
        if (r->on_host == NULL)
            return PSA_OUT_OF_HOST_MEMORY("the orbitals on a smaller grid");
    } else {
        PSA_TRY(psai_allocate(context, bytes, "psa:stream", &r->grids));
        PSA_TRY(psai_fill(context, r->grids, 0, bytes));
    }
    struct passage p;
    const int64_t most = psai_own_doubles(r->from, r->given, 1) >> r->given->is_complex;
    r->chunk =
        max64(1, min64(most, min64(limit / 2, runs_kernels(context) ? QUEUED_BYTES : CACHED_BYTES) /
                                 (lay_out(r, 2, &p) - lay_out(r, 1, &p) + 1)));
    return psai_allocate(context, lay_out(r, r->chunk, &p), "psa:stream", &r->scratch);
}

/* The gradients follow all the orbitals. The blocks of other ranks need only say whether they have
 * any. */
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
            next += block->count * size;
        }
    }
    for (int side = 0; side < 2; side++) {
        EACH_BLOCK (block, &r->copy.set[side]) {
            if (is_own(r->given, block) && block->gradients != 0) {
                block->gradients = next;
                next += block->count * size;
            }
        }
    }
    return PSA_OK;
}

int psai_resample(struct resampling *r)
{
    r->copy = *r->given;
    r->copy.set[PSA_LEFT].blocks = r->copy.set[PSA_RIGHT].blocks = NULL;
    const int64_t spheres = count_spheres(r);
    PSA_TRY(take_memory(r));
    PSA_TRY(describe_copy(r));
    r->places = malloc((size_t)(spheres * r->most_waves + 1) * COMPLEX_BYTES);
    r->host_rows = malloc((size_t)r->chunk * sizeof *r->host_rows);
    if (r->places == NULL || r->host_rows == NULL)
        return PSA_OUT_OF_HOST_MEMORY("the plane waves");
    ON_THREADS(max64(1, min64(r->to->context->copy_threads, spheres / SPHERES_FOR_THREAD)),
               list_places(r));
    return PSA_SPAN(r->to->context, "resample", pass_blocks(r, &(struct passage){0}, false));
}

int psai_resample_gradients(const struct resampling *r)
{
    return PSA_SPAN(r->to->context, "resample", pass_blocks(r, &(struct passage){0}, true));
}

void psai_resampling_close(struct resampling *r)
{
    psai_free(r->to->context, &r->grids);
    psai_free(r->to->context, &r->scratch);
    free(r->on_host);
    free(r->places);
    free(r->host_rows);
    free(r->copy.set[PSA_LEFT].blocks);
    free(r->copy.set[PSA_RIGHT].blocks);
}
