/* Under a tolerance, compensation charges on a box of points around each atom, whose cost for a
 * pair grows only as the cell does.
 *
 * Only the waves up to some length count. So each shape is replaced by a function that ends at a
 * radius, has the same transform on those waves, and none on their aliases (King-Smith, Payne and
 * Lin, Phys. Rev. B 44, 13063, 1991). The boxes have a grid of their own, which leaves room between
 * the two. */
#ifndef PSA_CHARGES_BOXES_H
#define PSA_CHARGES_BOXES_H

#include "charges/atoms.h"

struct boxes {
    psa_plan *plan;               /* periodic, and the parent of nothing else */
    double reach, radius;         /* of the waves that count, and of a box */
    int64_t most_points, *starts; /* of a box; of each atom's doubles in `values` */
    psa_address values; /* for each atom, [point][place and position] and then [channel][point] */
};

/* The lengths of that grid. */
void psai_box_grid(const struct atoms *atoms, double reach, int64_t n[3]);

/* The least radius at which no shape misses by more than `error` of its size, or infinity. */
int psai_box_radius(const struct atoms *atoms, double reach, double error, double *radius);

/* Of the time of the two products, what boxes of that radius would take in their place. */
double psai_box_share(const struct atoms *atoms, double reach, double radius, double waves);

/* The boxes come with their plan, reach and radius. psai_boxes_close follows in any case. */
int psai_boxes_open(struct boxes *boxes, const struct atoms *atoms);
void psai_boxes_close(struct boxes *boxes);

/* The work space for a tile. */
int64_t psai_box_doubles(const struct boxes *boxes, int64_t solves);

struct box_work {
    const struct boxes *boxes;
    const struct atoms *atoms;
    const struct wave_list *waves;
    const double *shift;
    psa_address spectra, space;
};

/* The two products, with the conjugate multipoles as [channel][solve]. */
int psai_add_from_boxes(const struct box_work *work, struct spectral_args *args,
                        psa_address multipoles);
int psai_project_on_boxes(const struct box_work *work, struct spectral_args *args,
                          psa_address multipoles);

/* radial_fit.c: a shape's function at `count` equal steps from 0 to the radius, and how far its
 * transform misses, against its size. */
int psai_fit_shapes(const struct species *species, double reach, double radius, int64_t count,
                    double *functions, double *error);

/* The shortest alias of the boxes' grid, over the reach. */
#define BOX_OVERSAMPLING 2.8

#endif
