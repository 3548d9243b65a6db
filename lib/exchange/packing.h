/* Packing a sparse list of pairs into full tiles, whose orbitals are gathered from anywhere. */
#ifndef PSA_EXCHANGE_PACKING_H
#define PSA_EXCHANGE_PACKING_H

#include "exchange/schedule.h"

/* A tile's orbitals, by their places in a meeting's strips, and which of their pairs it has. */
struct tile_pairs {
    int count[2], orbital[2][MAX_TILE_SIDE];
    bool has_pair[MAX_TILE_SIDE][MAX_TILE_SIDE];
};

/* A meeting's pairs as a graph. Its vertices are the left strip's orbitals and then, if it is
 * another, the right one's. */
struct packing {
    int64_t vertex_count, right_start, seed;
    struct vertex {
        int *neighbours, degree; /* by the pairs that are in no tile yet */
        int gain[2];             /* the pairs that it would bring to each side of the tile */
        int place[2];            /* on each side, from 1; 0 if it is not there */
    } * vertices;
    int *edges, *met[2], met_count[2]; /* the vertices that have, or had, a gain */
};

/* Whether tiles of adjacent orbitals would be left a quarter empty, or more. */
int psai_is_sparse(const struct exchange *exchange, bool *is_sparse);

/* It is to be closed even if this fails. */
int psai_packing_open(struct packing *packing, const struct meeting *meeting);
void psai_packing_close(struct packing *packing);

/* Takes the next tile, of at most side[2] orbitals. False when no pair is left. */
bool psai_pack_tile(struct packing *packing, const int side[2], struct tile_pairs *tile);

#endif
