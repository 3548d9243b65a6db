/* A tile starts from the first orbital that still has pairs. Its sides then take turns to add the
 * orbital that brings the most, so neighbours come together with no need to know where they lie. */
#include "exchange/packing.h"

#include <stdlib.h>

int psai_is_sparse(const struct exchange *exchange, bool *is_sparse)
{
    const int64_t most = max64(exchange->set[PSA_LEFT].count, exchange->set[PSA_RIGHT].count);
    *is_sparse = exchange->list_count == 0;
    if (exchange->list_count <= 0)
        return PSA_OK;
    bool(*is_named)[2] = calloc((size_t)most, sizeof *is_named);
    if (is_named == NULL)
        return PSA_OUT_OF_HOST_MEMORY("the list of pairs");
    int64_t named[2] = {0, 0};
    for (int64_t p = 0; p < exchange->list_count; p++) {
        const bool swaps = !exchange->has_two_sets && exchange->list[p][0] > exchange->list[p][1];
        for (int s = 0; s < 2; s++) {
            named[s] += !is_named[exchange->list[p][s != swaps]][s];
            is_named[exchange->list[p][s != swaps]][s] = true;
        }
    }
    free(is_named);
    const int64_t shared = exchange->has_two_sets ? 0 : min64(named[0], named[1]);
    *is_sparse = 4 * exchange->list_count < 3 * (named[0] * named[1] - shared * (shared - 1) / 2);
    return PSA_OK;
}

int psai_packing_open(struct packing *packing, const struct meeting *meeting)
{
    const int64_t right_start = meeting->strip[0] != meeting->strip[1]
                                    ? meeting->strip[0]->orbitals.count
                                    : 0,
                  count = right_start + meeting->strip[1]->orbitals.count;
    const struct listed_pair *list = meeting->list, *end = list + meeting->pair_count;
    *packing = (struct packing){.vertex_count = count, .right_start = right_start};
    struct vertex *vertices = packing->vertices = calloc((size_t)count, sizeof *vertices);
    int *next = packing->edges = calloc((size_t)(2 * (count + meeting->pair_count)), sizeof *next);
    if (vertices == NULL || next == NULL)
        return PSA_OUT_OF_HOST_MEMORY("the list of pairs");
    for (int s = 0; s < 2; s++, next += count)
        packing->met[s] = next;
    for (const struct listed_pair *pair = list; pair < end; pair++) {
        vertices[pair->place[0]].degree++;
        vertices[right_start + pair->place[1]].degree++;
    }
    for (struct vertex *vertex = vertices; vertex < vertices + count; vertex++) {
        vertex->neighbours = next;
        next += vertex->degree;
        vertex->degree = 0;
    }
    for (const struct listed_pair *pair = list; pair < end; pair++) {
        const int ends[2] = {pair->place[0], (int)right_start + pair->place[1]};
        for (int s = 0; s <= (ends[0] != ends[1]);
             s++) // NOLINTNEXTLINE(clang-analyzer-core.NullDereference): all are set
            vertices[ends[s]].neighbours[vertices[ends[s]].degree++] = ends[1 - s];
    }
    return PSA_OK;
}

void psai_packing_close(struct packing *packing)
{
    free(packing->vertices);
    free(packing->edges);
}

static void unlink_from(struct vertex *vertex, int other)
{
    int e = 0;
    while (vertex->neighbours[e] != other)
        e++;
    vertex->neighbours[e] = vertex->neighbours[--vertex->degree];
}

/* The vertex takes its pairs with the other side at once, and offers the rest to that side. */
static void join(struct packing *packing, struct tile_pairs *tile, int side, int v)
{
    struct vertex *vertex = &packing->vertices[v];
    const int own = tile->count[side]++;
    tile->orbital[side][own] = (int)(v - side * packing->right_start);
    vertex->place[side] = own + 1;
    for (int e = vertex->degree - 1; e >= 0; e--) {
        const int o = vertex->neighbours[e];
        struct vertex *other = &packing->vertices[o];
        const int across = other->place[1 - side] - 1;
        if (across < 0) {
            if (other->gain[1 - side]++ == 0)
                packing->met[1 - side][packing->met_count[1 - side]++] = o;
            continue;
        }
        tile->has_pair[side == PSA_LEFT ? own : across][side == PSA_LEFT ? across : own] = true;
        vertex->neighbours[e] = vertex->neighbours[--vertex->degree];
        if (o != v)
            unlink_from(other, v);
    }
}

/* Of equal gains, the one with fewest pairs left, which would otherwise end in a poor tile. */
static int best_for(const struct packing *packing, int side)
{
    const struct vertex *best = NULL;
    for (int m = 0; m < packing->met_count[side]; m++) {
        const struct vertex *vertex = &packing->vertices[packing->met[side][m]];
        if (vertex->place[side] == 0 && vertex->degree > 0 &&
            (best == NULL || vertex->gain[side] > best->gain[side] ||
             (vertex->gain[side] == best->gain[side] && vertex->degree < best->degree)))
            best = vertex;
    }
    return best != NULL ? (int)(best - packing->vertices) : -1;
}

static int next_seed(struct packing *packing)
{
    const int64_t end = packing->right_start > 0 ? packing->right_start : packing->vertex_count;
    while (packing->seed < end && packing->vertices[packing->seed].degree == 0)
        packing->seed++;
    return packing->seed < end ? (int)packing->seed : -1;
}

bool psai_pack_tile(struct packing *packing, const int side[2], struct tile_pairs *tile)
{
    *tile = (struct tile_pairs){.count = {0}};
    for (bool has_grown = true; has_grown;) {
        has_grown = false;
        for (int s = 0; s < 2; s++) {
            int v = tile->count[s] < side[s] ? best_for(packing, s) : -1;
            if (v < 0 && s == PSA_LEFT && tile->count[s] == 0)
                v = next_seed(packing);
            if (v >= 0)
                join(packing, tile, s, v);
            has_grown |= v >= 0;
        }
    }
    for (int s = 0; s < 2; s++) {
        for (; packing->met_count[s] > 0; packing->met_count[s]--)
            packing->vertices[packing->met[s][packing->met_count[s] - 1]].gain[s] = 0;
        for (int k = 0; k < tile->count[s]; k++)
            packing->vertices[tile->orbital[s][k] + s * packing->right_start].place[s] = 0;
    }
    return tile->count[PSA_LEFT] > 0;
}
