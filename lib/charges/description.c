/* The atoms as a table of doubles, for the device. Most moments are 0, by the selection rules, and
 * are left out. */
#include "charges/augment.h"

struct writer {
    double *to;
    int64_t count;
};

static void put_at(const struct writer *w, int64_t index, double value)
{
    if (w->to != NULL)
        w->to[index] = value;
}

static void put(struct writer *w, double value)
{
    put_at(w, w->count++, value);
}

/* Those of each channel, or of each first projector. Returns where their starts are. */
static int64_t put_moments(struct writer *w, const struct species *s, bool by_channel)
{
    const int64_t n = s->projectors, lists = by_channel ? s->channels : n,
                  others = by_channel ? n : s->channels, starts = w->count;
    w->count += lists + 1;
    for (int64_t list = 0; list < lists; list++) {
        put_at(w, starts + list, (double)w->count);
        for (int64_t other = 0; other < others; other++) {
            const double *row = s->moments + (by_channel ? list * n + other : other * n + list) * n;
            for (int64_t j = 0; j < n; j++) {
                if (row[j] == 0)
                    continue;
                put(w, row[j]);
                put(w, (double)other);
                put(w, (double)j);
            }
        }
    }
    put_at(w, starts + lists, (double)w->count);
    return starts;
}

int64_t psai_describe_atoms(const struct atoms *atoms, double *to)
{
    struct writer w = {to, atoms->count * ATOM_FIELDS};
    int64_t offsets[MAX_SPECIES][3] = {{0}}, projectors = 0, channels = 0;
    for (int64_t a = 0; a < atoms->count; a++) {
        const struct species *s = species_of(atoms, a);
        int64_t *own = offsets[atoms->atom[a].species];
        if (own[0] == 0) {
            own[0] = w.count;
            for (int64_t shape = 0; shape < s->shapes; shape++)
                for (int m = 0; m <= 2 * s->shape_degrees[shape]; m++)
                    put(&w, s->shape_degrees[shape]);
            own[1] = put_moments(&w, s, true);
            own[2] = put_moments(&w, s, false);
        }
        const int64_t fields[ATOM_FIELDS] = {
            [ATOM_FIRST_PROJECTOR] = projectors,      s->projectors, channels, s->channels,
            atoms->first_row[atoms->atom[a].species], own[0],        own[1],   own[2]};
        double position[3];
        psai_cartesian(atoms, a, position);
        for (int k = 0; k < ATOM_FIELDS; k++)
            put_at(&w, a * ATOM_FIELDS + k, k <= ATOM_Z ? position[k] : (double)fields[k]);
        projectors += s->projectors;
        channels += s->channels;
    }
    return w.count;
}
