#include "orbitals/regroup.h"

#include <stdlib.h>
#include <string.h>

#include "orbitals/communicator.h"

#define SAME_K 1e-9

/* An owner has a piece as the host gave it, and a holder has some of the whole bands. */
enum task { MEASURE, PACK_ORBITALS, UNPACK_ORBITALS, PACK_GRADIENTS, ADD_GRADIENTS };

bool psai_has_slices(const struct exchange *exchange)
{
    for (int side = 0; side < 2; side++)
        EACH_BLOCK (block, &exchange->set[side])
            if (block->is_slice)
                return true;
    return false;
}

static bool are_of_same_bands(const struct band_block *a, const struct band_block *b)
{
    bool are_same = a->count == b->count && fabs(a->weight - b->weight) <= SAME_K * a->weight;
    for (int axis = 0; axis < 3; axis++)
        are_same &= fabs(a->k[axis] - b->k[axis]) <= SAME_K;
    for (int64_t i = 0; are_same && i < a->count; i++)
        are_same = fabs(a->occupations[i] - b->occupations[i]) <= SAME_K * a->weight;
    return are_same;
}

static int find_wholes(const struct orbital_set *from, struct regrouped_set *set)
{
    EACH_BLOCK (block, from) {
        struct piece *piece = &set->pieces[block - from->blocks];
        piece->whole = -1;
        if (block->is_plain && block->count == 0)
            continue;
        PSA_REQUIRE(block->has_waves,
                    "pairs has slices or symmetry, so all its orbitals must be coefficients");
        struct band_block *whole = set->wholes + (block->is_slice ? 0 : set->whole_count);
        while (whole < set->wholes + set->whole_count &&
               !(whole->is_slice && whole->label == block->label))
            whole++;
        if (whole == set->wholes + set->whole_count) {
            *whole = *block;
            whole->first = set->count;
            whole->waves = 0;
            set->count += block->count;
            set->whole_count++;
        }
        PSA_REQUIRE(are_of_same_bands(whole, block),
                    "the slices with the label %" PRId64 " on ranks %" PRId64 " and %" PRId64
                    " differ in their k, weight, count or occupations",
                    block->label, whole->rank, block->rank);
        *piece = (struct piece){whole - set->wholes, whole->waves};
        whole->waves += block->waves;
        whole->gradients |= block->gradients;
    }
    return PSA_OK;
}

/* The bands of a whole that a rank holds. */
static struct range share_of(const struct regrouping *r, int side, int64_t whole, int64_t rank)
{
    const struct band_block *block = &r->set[side].wholes[whole];
    const int64_t ranks = ranks_in(r->from->communicator), count = r->set[side].count,
                  first = max64(0, count * rank / ranks - block->first),
                  end = min64(block->count, count * (rank + 1) / ranks - block->first);
    return r->replicates ? (struct range){0, block->count}
                         : (struct range){first, max64(first, end)};
}

/* A block's arrays share the allocation of its Miller indices. */
static int make_local(struct regrouping *r, int side, int64_t index, bool has_gradients)
{
    const int64_t rank = rank_in(r->from->communicator);
    const struct band_block *whole = &r->set[side].wholes[index];
    const struct range bands = share_of(r, side, index, rank);
    struct orbital_set *own = &r->own.set[side];
    const int64_t count = bands.end - bands.first,
                  doubles = count * components_of(r->from) * 2 * whole->waves;
    r->set[side].local[index] = -1;
    if (count == 0 && (whole->count > 0 || (rank > 0 && !r->replicates)))
        return PSA_OK;
    int64_t *miller = calloc((size_t)(3 * whole->waves + count + (1 + has_gradients) * doubles + 1),
                             sizeof *miller);
    if (miller == NULL)
        return PSA_OUT_OF_HOST_MEMORY("whole bands");
    double *occupations = (double *)(miller + 3 * whole->waves);
    for (int64_t i = 0; whole->occupations != NULL && i < count; i++)
        occupations[i] = whole->occupations[bands.first + i];
    r->set[side].local[index] = own->block_count;
    own->blocks[own->block_count++] = (struct band_block){
        .first = own->count,
        .count = count,
        .k = {whole->k[0], whole->k[1], whole->k[2]},
        .weight = whole->weight,
        .occupations = occupations,
        .has_waves = true,
        .waves = whole->waves,
        .miller = miller,
        .orbitals = host_address(occupations + count),
        .gradients = has_gradients ? host_address(occupations + count + doubles) : 0};
    own->count += count;
    return PSA_OK;
}

static int open_set(struct regrouping *r, int side)
{
    const struct orbital_set *from = &r->from->set[side];
    struct regrouped_set *set = &r->set[side];
    struct orbital_set *own = &r->own.set[side];
    set->wholes = calloc((size_t)from->block_count, sizeof *set->wholes);
    set->local = calloc((size_t)from->block_count, sizeof *set->local);
    set->pieces = calloc((size_t)from->block_count, sizeof *set->pieces);
    own->blocks = calloc((size_t)from->block_count, sizeof *own->blocks);
    if (set->wholes == NULL || set->local == NULL || set->pieces == NULL || own->blocks == NULL)
        return PSA_OUT_OF_HOST_MEMORY("whole bands");
    PSA_TRY(find_wholes(from, set));
    bool has_gradients = false;
    EACH_BLOCK (block, from)
        has_gradients |= r->replicates && block->gradients != 0;
    for (int64_t w = 0; w < set->whole_count; w++)
        PSA_TRY(make_local(r, side, w, has_gradients || set->wholes[w].gradients != 0));
    own->blocks->is_plain = own->block_count == 0;
    own->block_count = max64(1, own->block_count);
    return PSA_OK;
}

/* Between a piece's packed rows and its waves of the holder's whole bands. */
static void copy_waves(const struct regrouping *r, const struct band_block *local,
                       int64_t first_wave, int64_t waves, bool of_gradients, char *packed)
{
    char *whole = host_pointer(of_gradients ? local->gradients : local->orbitals);
    for (int64_t row = 0; row < local->count * components_of(r->from); row++) {
        char *in_whole = whole + (row * local->waves + first_wave) * COMPLEX_BYTES,
             *in_packed = packed + row * waves * COMPLEX_BYTES;
        memcpy(of_gradients ? in_packed : in_whole, of_gradients ? in_whole : in_packed,
               (size_t)(waves * COMPLEX_BYTES));
    }
}

/* Does the task for one piece, at buffer + *bytes, and adds its size to *bytes. */
static int move_piece(struct regrouping *r, int side, int64_t index, int64_t holder, enum task task,
                      char *buffer, int64_t *bytes)
{
    const struct band_block *block = &r->from->set[side].blocks[index];
    const struct piece piece = r->set[side].pieces[index];
    const struct range bands = share_of(r, side, piece.whole, holder);
    const bool of_gradients = task >= PACK_GRADIENTS;
    const int64_t components = components_of(r->from),
                  miller_bytes = of_gradients ? 0 : 3 * block->waves * (int64_t)sizeof(int64_t),
                  start = *bytes;
    const struct rows rows =
        some_rows(psai_block_rows(r->plan, r->from, block, of_gradients), bands.first * components,
                  (bands.end - bands.first) * components);
    if (bytes_of(rows) == 0)
        return PSA_OK;
    *bytes += miller_bytes + bytes_of(rows);
    if (task == MEASURE)
        return PSA_OK;
    char *miller = buffer + start, *packed = miller + miller_bytes;
    if (task == ADD_GRADIENTS)
        return psai_add_rows(r->plan, host_address(packed), true, rows);
    if (task == PACK_ORBITALS) {
        memcpy(miller, block->miller, (size_t)miller_bytes);
        return psai_pack_rows(r->plan->context, rows, host_address(packed), true);
    }
    const struct band_block *local = &r->own.set[side].blocks[r->set[side].local[piece.whole]];
    memcpy(local->miller + 3 * piece.first_wave, miller, (size_t)miller_bytes);
    copy_waves(r, local, piece.first_wave, block->waves, of_gradients, packed);
    return PSA_OK;
}

/* Returns the bytes, whatever fails: the other ranks expect them. */
static int64_t move(struct regrouping *r, int64_t owner, int64_t holder, enum task task,
                    char *buffer, int *status)
{
    int64_t bytes = 0;
    for (int side = 0; side < 2; side++) {
        for (int64_t b = 0; b < r->from->set[side].block_count; b++) {
            if (r->from->set[side].blocks[b].rank != owner || r->set[side].pieces[b].whole < 0)
                continue;
            const int moved = move_piece(r, side, b, holder, task, buffer, &bytes);
            *status = *status != PSA_OK ? *status : moved;
        }
    }
    return bytes;
}

/* The size of what goes back, which leaves out the pieces that have no gradients. */
static int64_t gradient_bytes(const struct regrouping *r, int64_t holder)
{
    int64_t bytes = 0;
    for (int side = 0; side < 2; side++) {
        EACH_BLOCK (block, &r->from->set[side]) {
            const int64_t whole = r->set[side].pieces[block - r->from->set[side].blocks].whole;
            if (block->rank != rank_in(r->from->communicator) || whole < 0 || block->gradients == 0)
                continue;
            const struct range bands = share_of(r, side, whole, holder);
            bytes +=
                (bands.end - bands.first) * components_of(r->from) * block->waves * COMPLEX_BYTES;
        }
    }
    return bytes;
}

static int trade_all(struct regrouping *r, bool of_gradients)
{
    psa_communicator *communicator = r->from->communicator;
    const int64_t rank = rank_in(communicator), ranks = ranks_in(communicator);
    int status = PSA_OK;
    for (int64_t distance = 0; distance < ranks; distance++) {
        const int64_t to = (rank - distance + ranks) % ranks, from = (rank + distance) % ranks;
        char *out = r->buffers[0], *in = r->buffers[distance > 0];
        const int64_t sent = of_gradients ? move(r, to, rank, PACK_GRADIENTS, out, &status)
                                          : move(r, rank, to, PACK_ORBITALS, out, &status),
                      received = of_gradients ? gradient_bytes(r, from)
                                              : move(r, from, rank, MEASURE, NULL, &status);
        if (distance > 0) {
            communicator->call.counts.bytes_sent += sent;
            PSA_TRY(psai_pass_back(communicator, distance, out, sent, in, received));
        }
        if (of_gradients)
            move(r, rank, from, ADD_GRADIENTS, in, &status);
        else
            move(r, from, rank, UNPACK_ORBITALS, in, &status);
    }
    return psai_agree(communicator, status);
}

static int open_regrouping(struct regrouping *r)
{
    const int64_t rank = rank_in(r->from->communicator), ranks = ranks_in(r->from->communicator);
    r->own = *r->from;
    memset(r->own.set, 0, sizeof r->own.set);
    r->own.is_on_host = true;
    PSA_TRY(open_set(r, PSA_LEFT));
    PSA_TRY(open_set(r, PSA_RIGHT));
    int64_t most = 1;
    int status = PSA_OK;
    for (int64_t other = 0; other < ranks; other++)
        most = max64(most, max64(move(r, rank, other, MEASURE, NULL, &status),
                                 move(r, other, rank, MEASURE, NULL, &status)));
    for (int b = 0; b < min64(2, ranks); b++) {
        r->buffers[b] = malloc((size_t)most);
        if (r->buffers[b] == NULL)
            return PSA_OUT_OF_HOST_MEMORY("whole bands");
    }
    return status;
}

int psai_regroup(struct regrouping *r)
{
    PSA_TRY(psai_agree(r->from->communicator, open_regrouping(r)));
    PSA_TRY(trade_all(r, false));
    return psai_check_spheres(r->plan, &r->own);
}

int psai_scatter_gradients(struct regrouping *r)
{
    PSA_TRY(psai_agree(r->from->communicator, PSA_OK));
    return trade_all(r, true);
}

void psai_regrouping_close(struct regrouping *r)
{
    for (int side = 0; side < 2; side++) {
        for (int64_t b = 0; b < r->own.set[side].block_count; b++)
            free(r->own.set[side].blocks[b].miller);
        free(r->own.set[side].blocks);
        free(r->set[side].wholes);
        free(r->set[side].local);
        free(r->set[side].pieces);
        free(r->buffers[side]);
    }
}
