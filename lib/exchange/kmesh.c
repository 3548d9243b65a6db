#include "exchange/kmesh.h"

#include <stdlib.h>
#include <string.h>

enum { LONGEST_MESH = 4096 }; /* as the options mesh_x, mesh_y and mesh_z allow */

/* Four printed decimals miss by less than this. On a fine mesh it is a share of a step. */
#define NEAR_MISS 1e-3
#define NEAR_MISS_IN_STEPS 0.02

/* The last of six digits: all are decimals below 1, and from 1 on some formats print five. */
static double last_digit(double k)
{
    return fabs(k) < 1 ? 1e-6 : 1e-5;
}

static enum nearness along_axis(int64_t n, double origin, double k, double *nearest)
{
    *nearest = origin + round((k - origin) * (double)n) / (double)n;
    const double miss = fabs(k - *nearest);
    return miss <= last_digit(k) + last_digit(origin)                ? ON_MESH
           : miss <= fmin(NEAR_MISS, NEAR_MISS_IN_STEPS / (double)n) ? NEAR_MESH
                                                                     : OFF_MESH;
}

enum nearness psai_nearness(const int64_t n[3], const double origin[3], const double k[3],
                            double nearest[3])
{
    enum nearness worst = ON_MESH;
    for (int a = 0; a < 3; a++) {
        const enum nearness here = along_axis(n[a], origin[a], k[a], &nearest[a]);
        worst = here > worst ? here : worst;
    }
    return worst;
}

static bool fits_axis(const struct orbital_set *set, int axis, int64_t n)
{
    const struct band_block *first = NULL;
    EACH_BLOCK (point, set) {
        if (point->weight == 0)
            continue;
        first = first != NULL ? first : point;
        if (along_axis(n, first->k[axis], point->k[axis], &(double){0}) == OFF_MESH)
            return false;
    }
    return true;
}

bool psai_guess_mesh(const struct orbital_set *set, int64_t n[3])
{
    int64_t acting = 0;
    EACH_BLOCK (point, set)
        acting += point->weight > 0;
    for (int a = 0; a < 3; a++) {
        for (n[a] = 1; !fits_axis(set, a, n[a]); n[a]++) {
            if (n[a] >= min64(2 * acting, LONGEST_MESH)) {
                n[0] = n[1] = n[2] = 1;
                return false;
            }
        }
    }
    return true;
}

/* An entry of the list, and its place: the families' meshes one after the other, x fastest. */
struct placed_point {
    const struct band_block *listed;
    int64_t place;
};

/* Most meshes go through 0 or half a step beside it, and then a new family's origin is exact. */
static int64_t family_of(struct kmesh *mesh, const double k[3])
{
    double nearest[3];
    for (int64_t f = 0; f < mesh->families; f++)
        if (psai_nearness(mesh->n, mesh->origins[f], k, nearest) == ON_MESH)
            return f;
    for (int a = 0; a < 3; a++)
        mesh->origins[mesh->families][a] =
            along_axis(2 * mesh->n[a], 0, k[a], &nearest[a]) == ON_MESH ? nearest[a] : k[a];
    return mesh->families++;
}

static int64_t place_of(struct kmesh *mesh, const double k[3])
{
    const int64_t family = family_of(mesh, k), *n = mesh->n;
    int64_t place = family;
    for (int a = 2; a >= 0; a--)
        place = place * n[a] +
                (llround((k[a] - mesh->origins[family][a]) * (double)n[a]) % n[a] + n[a]) % n[a];
    return place;
}

static int compare_places(const void *left, const void *right)
{
    const struct placed_point *a = left, *b = right;
    return a->place != b->place ? (a->place > b->place) - (a->place < b->place)
                                : (a->listed > b->listed) - (a->listed < b->listed);
}

static int64_t end_of_place(const struct placed_point *placed, int64_t count, int64_t start)
{
    int64_t end = start;
    while (end < count && placed[end].place == placed[start].place)
        end++;
    return end;
}

/* The orbitals of every point that has one entry, or -1 if they differ or there is none. */
static int64_t usual_orbitals(const struct placed_point *placed, int64_t count)
{
    int64_t usual = -1;
    for (int64_t start = 0, end = 0; start < count; start = end) {
        end = end_of_place(placed, count, start);
        if (end > start + 1)
            continue;
        if (usual >= 0 && usual != placed[start].listed->count)
            return -1;
        usual = placed[start].listed->count;
    }
    return usual;
}

/* Several entries at a point hold some of its bands each, and each has the point's whole weight.
 * They are copies, whose weights add up, if they lie in different zones or each has all bands.
 * A weight of 1 shows nothing, since the true one is then in the occupations. */
static void weigh_point(struct kmesh *mesh, const struct placed_point *entries, int64_t count,
                        int64_t usual)
{
    const double *k = entries->listed->k;
    double sum = 0, largest = 0;
    bool have_all_bands = count > 1, are_apart = false;
    for (int64_t e = 0; e < count; e++) {
        const struct band_block *entry = entries[e].listed;
        sum += entry->weight;
        largest = fmax(largest, entry->weight);
        have_all_bands &= entry->count == usual && entry->weight != 1;
        for (int a = 0; a < 3; a++)
            are_apart |= fabs(entry->k[a] - k[a]) > 0.5;
    }
    const bool are_copies = have_all_bands || are_apart;
    const double weight = are_copies ? sum : largest;
    if (are_copies)
        memcpy(mesh->copy, k, sizeof mesh->copy);
    if (weight > mesh->most)
        memcpy(mesh->heaviest, k, sizeof mesh->heaviest);
    mesh->has_copy |= are_copies;
    mesh->least = fmin(mesh->least, weight);
    mesh->most = fmax(mesh->most, weight);
    mesh->total += weight;
}

static void note_gap(struct kmesh *mesh, int64_t place)
{
    if (mesh->has_gap)
        return;
    const double *origin = mesh->origins[place / product3(mesh->n)];
    for (int a = 0; a < 3; place /= mesh->n[a++])
        mesh->gap[a] = origin[a] + (double)(place % mesh->n[a]) / (double)mesh->n[a];
    mesh->has_gap = true;
}

int psai_survey_mesh(const struct orbital_set *set, struct kmesh *mesh)
{
    free(mesh->origins);
    const struct kmesh empty = {{mesh->n[0], mesh->n[1], mesh->n[2]}, .least = INFINITY};
    *mesh = empty;
    mesh->origins = calloc((size_t)set->block_count, sizeof *mesh->origins);
    struct placed_point *placed = malloc((size_t)set->block_count * sizeof *placed);
    if (mesh->origins == NULL || placed == NULL) {
        free(placed);
        return PSA_OUT_OF_HOST_MEMORY("the k-points");
    }
    int64_t acting = 0;
    EACH_BLOCK (point, set)
        if (point->weight > 0)
            placed[acting++] = (struct placed_point){point, place_of(mesh, point->k)};
    qsort(placed, (size_t)acting, sizeof *placed, compare_places);
    const int64_t usual = usual_orbitals(placed, acting);
    for (int64_t start = 0, end = 0; start < acting; start = end, mesh->points++) {
        end = end_of_place(placed, acting, start);
        if (placed[start].place != mesh->points)
            note_gap(mesh, mesh->points);
        weigh_point(mesh, placed + start, end - start, usual);
    }
    if (mesh->points < mesh->families * product3(mesh->n))
        note_gap(mesh, mesh->points);
    free(placed);
    return PSA_OK;
}
