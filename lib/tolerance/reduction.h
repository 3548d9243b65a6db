/* A cheaper way to solve every pair: a smaller grid, short padding, and boxes for compensation
 * charges. */
#ifndef PSA_TOLERANCE_REDUCTION_H
#define PSA_TOLERANCE_REDUCTION_H

#include "charges/boxes.h"
#include "green/ladder.h"
#include "orbitals/resample.h"

#define ACCEPTED 0.6 /* of the tolerance: the estimate is random, though mostly too high */

struct reduction {
    struct handle handle; /* it ends with the host's plan, and its own plans with it */
    struct reduction_shape {
        int64_t n[3], is_sheared;
        int64_t padded[3]; /* 0 where the padding is whole */
        int64_t narrow[3]; /* those of all but the lowest kx; 0 where they are the same */
        int64_t is_mixed;
        double box_radius; /* 0 unless compensation charges are on boxes */
    } shape;
    int64_t low_columns, contact_columns; /* as a stored Green's function has them */

    psa_plan *plan; /* NULL if the shape is the host's own */
    struct boxes boxes;
    double boxes_signature; /* of the atoms, cell and reach that they were made for */
    struct folding folding;
    psa_green green;
    struct workspace values;
    int64_t build;           /* of the function that those values are from */
    struct workspace probes; /* for the next check, since a GPU takes a millisecond to map them */
    double error;            /* as last measured */
};

/* What a search has settled on. It holds no work space, and so outlasts psa_plan_release. */
struct kept_reduction {
    struct handle handle;
    struct reduction_shape shape;
    int64_t low_columns, contact_columns;
    double tolerance;         /* 0 if the last search failed */
    double error, norm;       /* as measured when it was chosen */
    int64_t checks, patience; /* since then, and before a better one is sought */
};

int psai_reduction_new(const psa_green *green, struct reduction_shape shape,
                       struct reduction **reduction);

/* Whether the orbitals must be resampled. */
bool psai_is_smaller(const struct reduction *reduction);

/* Of an exact pair's time, roughly, and precision aside. */
double psai_reduction_share(const struct reduction *reduction);

/* Of the kx, as the last psai_reduce_green has left them. */
double psai_share_in_contact(const struct reduction *reduction);

/* Gives back the work space of the host's plan, if memory is short. */
int psai_make_way(const struct reduction *reduction);

/* Sets reduction->green from the host's, which must last while that is used. */
int psai_reduce_green(struct reduction *reduction, const psa_green *green, bool has_shifts);

/* Gives the exchange the reduction's boxes, if it has any, for waves up to `reach`. */
int psai_reduce_charges(struct reduction *reduction, double reach, struct exchange *exchange);

/* No shorter than any G + k - q that counts. */
double psai_reach_of(const psa_green *green, const struct exchange *exchange);

/* Copies the exchange's orbitals to the smaller grid. psai_resampling_close follows in any case. */
int psai_reduce_orbitals(struct reduction *reduction, const struct exchange *exchange,
                         struct resampling *resampling);

/* Gives back the work space, where a limit or a trial asks for that. */
void psai_reduction_release(struct reduction *reduction);

/* padding.c: gives the shape the least padding whose forecast error is within `aim`, and returns
 * its low columns. Those grow with the `attempt`, which counts from 0. */
struct profile;
int64_t psai_pad_short(const psa_plan *host, const struct profile *profile, double aim, int attempt,
                       bool may_narrow, struct reduction_shape *shape);

/* The columns from which on a contact is likely to keep to the `limit`, or 0 if there are none. It
 * goes by the error of those that were `tried`, unless that is 0. */
int64_t psai_next_contact(int64_t width, int64_t tried, double error, double limit);

/* The greatest forecast error of any of its lengths. It may see what the probes have missed. */
double psai_padding_risk(const psa_plan *host, const struct profile *profile,
                         const struct reduction *reduction);

static inline bool is_padded_short(const struct reduction_shape *shape)
{
    int64_t any = 0;
    for (int a = 0; a < 3; a++)
        any |= shape->padded[a] | shape->narrow[a];
    return any != 0;
}

/* choice.c: leaves the cheapest reduction whose error is within the tolerance in green->plan, or
 * gives up. It is collective. */
int psai_choose_reduction(const psa_green *green, const struct exchange *exchange, double tolerance,
                          bool is_mixed);

#endif
