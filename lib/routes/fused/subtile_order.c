/* The order of a gathered tile's orbitals. A subtile costs something for being there, and half a
 * solve more if its real pairs are odd in number; a fuller one loads fewer orbitals for each pair.
 * Orbitals change places while that saves anything. */
#include "routes/fused/fused.h"

enum { SUBTILE_COST = 32, SOLVE_COST = 48, MOST_SWEEPS = 6 };

enum link { NO_PAIR, PAIR, OWN_PAIR };

struct subtile_order {
    const struct pass *pass;
    uint8_t link[MAX_TILE_SIDE][MAX_TILE_SIDE]; /* [left][right], as the tile came */
    int placed[2][MAX_TILE_SIDE];               /* the orbital in each place */
};

static enum link link_at(const struct subtile_order *order, int side, int place, int across)
{
    const int own = order->placed[side][place], other = order->placed[1 - side][across];
    return side == PSA_LEFT ? order->link[own][other] : order->link[other][own];
}

static int cost_of(const struct pass *pass, int pairs)
{
    return SUBTILE_COST * (pairs > 0) +
           SOLVE_COST * solves_for_pairs(pairs, pass->tile.is_complex) - pairs * pairs;
}

/* Tries each swap on one side, and says whether it made any. */
static bool sweep(struct subtile_order *order, int side)
{
    const struct pass *pass = order->pass;
    const int places = pass->tile.side[side], group = pass->subtile.side[side],
              bands = subtiles_along(pass, 1 - side);
    int *placed = order->placed[side];
    /* The pairs with each band of subtiles across: of an orbital, and of a group of places. */
    int of_orbital[MAX_TILE_SIDE][MAX_TILE_SIDE] = {{0}},
        of_group[MAX_TILE_SIDE][MAX_TILE_SIDE] = {{0}};
    for (int a = 0; a < places; a++) {
        for (int across = 0; across < pass->tile.side[1 - side]; across++) {
            const int band = across / pass->subtile.side[1 - side],
                      pairs = link_at(order, side, a, across) != NO_PAIR;
            of_orbital[placed[a]][band] += pairs;
            of_group[a / group][band] += pairs;
        }
    }
    bool has_swapped = false;
    for (int a = 0; a < places; a++) {
        for (int b = (a / group + 1) * group; b < places; b++) {
            int *first = of_group[a / group], *second = of_group[b / group], saving = 0;
            const int goes = placed[a], comes = placed[b];
            for (int band = 0; band < bands; band++) {
                const int more = of_orbital[comes][band] - of_orbital[goes][band];
                saving += cost_of(pass, first[band]) - cost_of(pass, first[band] + more) +
                          cost_of(pass, second[band]) - cost_of(pass, second[band] - more);
            }
            if (saving <= 0)
                continue;
            for (int band = 0; band < bands; band++) {
                first[band] += of_orbital[comes][band] - of_orbital[goes][band];
                second[band] -= of_orbital[comes][band] - of_orbital[goes][band];
            }
            placed[a] = comes;
            placed[b] = goes;
            has_swapped = true;
        }
    }
    return has_swapped;
}

void psai_order_for_subtiles(const struct pass *pass, const struct job *job, struct tile *tile,
                             struct gradients *gradients)
{
    const struct tile *given = job->source.tile;
    struct subtile_order order = {.pass = pass};
    for (const struct tile_pair *pair = given->pair; pair < given->pair + given->pair_count; pair++)
        order.link[pair->index[PSA_LEFT]][pair->index[PSA_RIGHT]] = pair->is_own ? OWN_PAIR : PAIR;
    for (int k = 0; k < MAX_TILE_SIDE; k++)
        order.placed[PSA_LEFT][k] = order.placed[PSA_RIGHT][k] = k;
    for (int k = 0; k < MOST_SWEEPS; k++)
        if (!sweep(&order, k % 2) && k > 0)
            break;

    *tile = *given;
    *gradients = *job->sink.gradients;
    for (int s = 0; s < 2; s++) {
        for (int k = 0; k < pass->tile.side[s]; k++) {
            tile->row[s][k] = given->row[s][order.placed[s][k]];
            gradients->occupation[s][k] = job->sink.gradients->occupation[s][order.placed[s][k]];
        }
    }
    struct tile_pair *pair = tile->pair;
    for (int i = 0; i < pass->tile.side[PSA_LEFT]; i++)
        for (int j = 0; j < pass->tile.side[PSA_RIGHT]; j++)
            if (link_at(&order, PSA_LEFT, i, j) != NO_PAIR)
                *pair++ = (struct tile_pair){{(uint8_t)i, (uint8_t)j},
                                             link_at(&order, PSA_LEFT, i, j) == OWN_PAIR};
}
