/* For each k - q: the waves at which the Green's function is not 0, its values there, and the
 * species' shapes. A table is made once, on the host, and kept on the device while there is room,
 * from one exchange to the next too. */
#ifndef PSA_CHARGES_WAVE_TABLES_H
#define PSA_CHARGES_WAVE_TABLES_H

#include "charges/atoms.h"
#include "charges/boxes.h"

/* On a smaller grid, the waves that have no place follow those of the list. */
struct wave_table {
    double shift[3];
    int64_t count;
    struct wave_list list;
    struct wave_list on_boxes;           /* all waves, on the grid of the boxes */
    psa_address vectors, values, shapes; /* [axis][wave], [layer][wave] and [row][wave] */
};

struct wave_tables {
    struct layers layers;
    const struct atoms *atoms;
    const struct boxes *boxes; /* or NULL; it then has no shapes */
    bool has_slopes;           /* the shapes' derivatives along each axis follow them */

    psa_address evaluated, arena; /* room for the host's Green's function, and for the tables */
    int64_t arena_bytes, room, most_waves; /* the second in tables */
    struct kept_tables *kept;              /* the plan's */
};

/* Sets most_waves, and gives the bytes of a table of that many. The tables come with their first
 * four fields. */
int64_t psai_size_wave_tables(struct wave_tables *tables);

/* Takes the arena. The tables come with all else. */
int psai_wave_tables_open(struct wave_tables *tables);

/* No shorter than the longest G + k - q that counts, for shifts up to so long. */
double psai_longest_wave(const psa_green *green, const struct cell *cell, double longest_shift);

/* At the function's own shift if `shift` is NULL. The table lasts until the next call. It refuses a
 * wave that is past the species' tables. */
int psai_find_wave_table(struct wave_tables *tables, const double shift[3],
                         const struct wave_table **table);

#endif
