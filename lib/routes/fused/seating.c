/* The order of a gathered tile's orbitals. A subtile costs something for being there, and half a
 * solve more if its real pairs are odd in number; a fuller one loads fewer orbitals for each pair.
 * Orbitals change places while that saves anything. */
#include "routes/fused/fused.h"

enum { SUBTILE_COST = 32, SOLVE_COST = 48, MOST_SWEEPS = 6 };

enum link { NO_PAIR, PAIR, OWN_PAIR };

struct seating {
    const struct pass *pass;
    uint8_t link[MAX_TILE_SIDE][MAX_TILE_SIDE]; /* [left][right], as the tile came */
    int seated[2][MAX_TILE_SIDE];               /* the orbital in each place */
};

static enum link link_at(const struct seating *seating, int side, int place, int across)
{
    const int own = seating->seated[side][place], other = seating->seated[1 - side][across];
    return side == PSA_LEFT ? seating->link[own][other] : seating->link[other][own];
}

static int cost_of(const struct pass *pass, int pairs)
{
    return SUBTILE_COST * (pairs > 0) +
           SOLVE_COST * solves_for_pairs(pairs, pass->tile.is_complex) - pairs * pairs;
}

/* Tries each swap on one side, and says whether it made any. */
static bool sweep(struct seating *seating, int side)
{
    const struct pass *pass = seating->pass;
    const int places = pass->tile.side[side], group = pass->subtile.side[side],
              bands = subtiles_along(pass, 1 - side);
    int *seated = seating->seated[side];
    /* The pairs with each band of subtiles across: of an orbital, and of a group of places. */
    int of_orbital[MAX_TILE_SIDE][MAX_TILE_SIDE] = {{0}},
        of_group[MAX_TILE_SIDE][MAX_TILE_SIDE] = {{0}};
    for (int a = 0; a < places; a++) {
        for (int across = 0; across < pass->tile.side[1 - side]; across++) {
            const int band = across / pass->subtile.side[1 - side],
                      pairs = link_at(seating, side, a, across) != NO_PAIR;
            of_orbital[seated[a]][band] += pairs;
            of_group[a / group][band] += pairs;
        }
    }
    bool has_swapped = false;
    for (int a = 0; a < places; a++) {
        for (int b = (a / group + 1) * group; b < places; b++) {
            int *first = of_group[a / group], *second = of_group[b / group], saving = 0;
            const int goes = seated[a], comes = seated[b];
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
            seated[a] = comes;
            seated[b] = goes;
            has_swapped = true;
        }
    }
    return has_swapped;
}

void psai_seat_orbitals(const struct pass *pass, const struct job *job, struct tile *tile,
                        struct gradients *gradients)
{
    const struct tile *given = job->source.tile;
    struct seating seating = {.pass = pass};
    for (const struct tile_pair *pair = given->pair; pair < given->pair + given->pair_count; pair++)
        seating.link[pair->index[PSA_LEFT]][pair->index[PSA_RIGHT]] =
            pair->is_own ? OWN_PAIR : PAIR;
    for (int k = 0; k < MAX_TILE_SIDE; k++)
        seating.seated[PSA_LEFT][k] = seating.seated[PSA_RIGHT][k] = k;
    for (int k = 0; k < MOST_SWEEPS; k++)
        if (!sweep(&seating, k % 2) && k > 0)
            break;

    *tile = *given;
    *gradients = *job->sink.gradients;
    for (int s = 0; s < 2; s++) {
        for (int k = 0; k < pass->tile.side[s]; k++) {
            tile->row[s][k] = given->row[s][seating.seated[s][k]];
            gradients->occupation[s][k] = job->sink.gradients->occupation[s][seating.seated[s][k]];
        }
    }
    struct tile_pair *pair = tile->pair;
    for (int i = 0; i < pass->tile.side[PSA_LEFT]; i++)
        for (int j = 0; j < pass->tile.side[PSA_RIGHT]; j++)
            if (link_at(&seating, PSA_LEFT, i, j) != NO_PAIR)
                *pair++ = (struct tile_pair){{(uint8_t)i, (uint8_t)j},
                                             link_at(&seating, PSA_LEFT, i, j) == OWN_PAIR};
}
