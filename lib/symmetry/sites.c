#include "symmetry/sites.h"

#include <stdlib.h>
#include <string.h>

/* In lattice vectors: a few numbers that were printed with five decimals. */
#define SAME_SITE 1e-4

/* From an atom's partner to its image, in lattice vectors. */
static void find_gap(const struct atoms *atoms, const struct operation *o, int64_t atom,
                     int64_t partner, double gap[3])
{
    const double *x = atoms->atom[atom].position;
    for (int a = 0; a < 3; a++)
        gap[a] = (double)o->rotation[a][0] * x[0] + (double)o->rotation[a][1] * x[1] +
                 (double)o->rotation[a][2] * x[2] + o->translation[a] -
                 atoms->atom[partner].position[a];
}

static int find_images(const struct atoms *atoms, const struct operation *o, int64_t *images)
{
    for (int64_t atom = 0; atom < atoms->count; atom++) {
        images[atom] = -1;
        for (int64_t other = 0; other < atoms->count && images[atom] < 0; other++) {
            double gap[3];
            find_gap(atoms, o, atom, other, gap);
            if (atoms->atom[other].species == atoms->atom[atom].species &&
                fabs(gap[0] - round(gap[0])) <= SAME_SITE &&
                fabs(gap[1] - round(gap[1])) <= SAME_SITE &&
                fabs(gap[2] - round(gap[2])) <= SAME_SITE)
                images[atom] = other;
        }
        PSA_REQUIRE(images[atom] >= 0,
                    "operation %" PRId64 " takes atom %" PRId64
                    " to a place where there is none of its species",
                    o->given, atom);
    }
    return PSA_OK;
}

int psai_sites_open(struct sites *s)
{
    const struct atoms *atoms = s->atoms;
    if (atoms == NULL)
        return PSA_OK;
    s->turns = malloc((size_t)s->group->count * sizeof *s->turns);
    s->images = malloc((size_t)((s->group->count + 1) * atoms->count) * sizeof *s->images);
    s->spare = malloc((size_t)(2 * atoms->projectors + 1) * sizeof *s->spare);
    if (s->turns == NULL || s->images == NULL || s->spare == NULL)
        return PSA_OUT_OF_HOST_MEMORY("the images of the atoms");
    s->first_projectors = s->images + s->group->count * atoms->count;
    for (int64_t atom = 0, first = 0; atom < atoms->count;
         first += species_of(atoms, atom++)->projectors)
        s->first_projectors[atom] = first;
    for (int g = 0; g < s->group->count; g++) {
        psai_turn_harmonics(s->group->operation[g].cartesian, &s->turns[g]);
        PSA_TRY(find_images(atoms, &s->group->operation[g], s->images + g * atoms->count));
    }
    return PSA_OK;
}

void psai_sites_close(struct sites *s)
{
    free(s->turns);
    free(s->images);
    free(s->spare);
}

/* The part in space, for one component, or its inverse. The image of a band lacks the phase of k
 * along the translation, and an atom's image may lie in another cell than its partner. */
static void turn_in_space(const struct sites *s, int g, const double k[3], bool is_inverse,
                          double (*from)[2], double (*to)[2])
{
    const struct operation *o = &s->group->operation[g];
    double turned[3];
    psai_turn_k(o, k, turned);
    for (int64_t atom = 0; atom < s->atoms->count; atom++) {
        const struct species *species = species_of(s->atoms, atom);
        const int64_t partner = s->images[g * s->atoms->count + atom];
        double gap[3], angle = 0;
        find_gap(s->atoms, o, atom, partner, gap);
        for (int a = 0; a < 3; a++)
            angle +=
                (is_inverse ? 2 : -2) * PSA_PI * turned[a] * (round(gap[a]) - o->translation[a]);
        const double re = cos(angle), im = sin(angle);
        double(*in)[2] = from + s->first_projectors[is_inverse ? partner : atom],
        (*out)[2] = to + s->first_projectors[is_inverse ? atom : partner];
        for (int64_t shell = 0; shell < species->shells; shell++) {
            const int l = species->shell_degrees[shell];
            for (int i = 0; i <= 2 * l; i++, out++) {
                double sum[2] = {0, 0};
                for (int j = 0; j <= 4 * l + 1; j++)
                    sum[j % 2] +=
                        s->turns[g].turn[l][is_inverse ? j / 2 : i][is_inverse ? i : j / 2] *
                        in[j / 2][j % 2];
                (*out)[0] = re * sum[0] - im * sum[1];
                (*out)[1] = re * sum[1] + im * sum[0];
            }
            in += 2 * l + 1;
        }
    }
}

void psai_turn_projections(const struct sites *s, int g, const double k[3], struct bands from,
                           double (*to)[2])
{
    const int64_t size = from.components * from.waves;
    for (int64_t band = 0; band < from.count && size > 0; band++) {
        psai_apply_operation(
            &s->group->operation[g], NULL, NULL,
            (struct bands){from.values + band * size, 1, from.components, from.waves}, s->spare);
        for (int64_t at = 0; at < size; at += from.waves)
            turn_in_space(s, g, k, false, s->spare + at, to + band * size + at);
    }
}

void psai_add_projections_turned_back(const struct sites *s, int g, const double k[3],
                                      double (*image)[2], struct bands to)
{
    const int64_t size = to.components * to.waves;
    for (int64_t band = 0; band < to.count && size > 0; band++) {
        for (int64_t at = 0; at < size; at += to.waves)
            turn_in_space(s, g, k, true, image + band * size + at, s->spare + at);
        psai_add_turned_back(&s->group->operation[g], NULL, s->spare,
                             (struct bands){to.values + band * size, 1, to.components, to.waves});
    }
}

int psai_symmetrise_forces(const struct sites *s, double *forces)
{
    const int64_t count = s->atoms->count;
    double *mean = calloc((size_t)(3 * count), sizeof *mean);
    if (mean == NULL)
        return PSA_OUT_OF_HOST_MEMORY("the forces");
    for (int64_t k = 0; k < s->group->count * count; k++)
        for (int c = 0; c < 3; c++)
            mean[3 * s->images[k] + c] +=
                dot3(s->group->operation[k / count].cartesian[c], forces + 3 * (k % count)) /
                s->group->count;
    memcpy(forces, mean, (size_t)(3 * count) * sizeof *mean);
    free(mean);
    return PSA_OK;
}
