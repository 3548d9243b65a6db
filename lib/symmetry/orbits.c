#include "symmetry/orbits.h"

struct orbit {
    int first, size;
};

/* Of a point in one star, under the little group of another k-point. */
static struct orbit orbit_of(const struct group *group, const struct little_group *acting,
                             const struct little_group *star, int point)
{
    bool is_reached[MAX_GROUP] = {false};
    struct orbit orbit = {point, 0};
    for (int g = 0; g < group->count; g++) {
        const int reached = star->point_of[group->product[g][star->operation_of[point]]];
        if (acting->point_of[g] != 0 || is_reached[reached])
            continue;
        is_reached[reached] = true;
        orbit = (struct orbit){(int)min64(orbit.first, reached), orbit.size + 1};
    }
    return orbit;
}

bool psai_is_wanted(const struct orbits *o, int64_t point, int64_t image)
{
    const struct little_group *source = &o->points[PSA_RIGHT][o->images[image].source];
    double shift[3];
    if (o->mesh == NULL)
        return true;
    psai_turn_k(&o->group->operation[source->operation_of[o->images[image].point]],
                source->block->k, shift);
    for (int a = 0; a < 3; a++)
        shift[a] = o->points[PSA_LEFT][point].block->k[a] - shift[a];
    return psai_snap_to_mesh(o->mesh, shift);
}

/* With one set, (k, g q) is also (q, g^-1 k) seen from the other side, and one solve gives both
 * gradients. The one that is solved has the smaller star on the right, so fewer images are made.
 * This is negative for that one, and 0 for an orbit that is its own reverse. */
static int compare_with_reverse(const struct group *group, const struct little_group *k,
                                const struct little_group *q, int point)
{
    if (k != q)
        return k->star_size != q->star_size ? q->star_size - k->star_size : q < k ? -1 : 1;
    return point - orbit_of(group, k, k, k->point_of[group->inverse[k->operation_of[point]]]).first;
}

void psai_weigh_orbit(const void *data, int64_t left, int64_t right, double factors[2])
{
    const struct orbits *o = data;
    const struct image *image = &o->images[right / PARTS];
    const struct little_group *k = &o->points[PSA_LEFT][left / PARTS],
                              *q = &o->points[PSA_RIGHT][image->source];
    factors[PSA_LEFT] = factors[PSA_RIGHT] = 0;
    if (!psai_is_wanted(o, left / PARTS, right / PARTS))
        return;
    const struct orbit orbit = left % PARTS == CLOSED_BANDS ? orbit_of(o->group, k, q, image->point)
                                                            : (struct orbit){image->point, 1};
    const bool are_closed = left % PARTS == CLOSED_BANDS && right % PARTS == CLOSED_BANDS;
    const int order = are_closed && o->points[PSA_LEFT] == o->points[PSA_RIGHT]
                          ? compare_with_reverse(o->group, k, q, image->point)
                          : 0;
    if (orbit.first != image->point || order > 0)
        return;
    factors[PSA_RIGHT] = orbit.size;
    if (!o->has_gradients)
        factors[PSA_LEFT] = order < 0 ? 2 : 1;
    else if (order < 0)
        factors[PSA_LEFT] = (double)orbit.size / q->star_size;
}
