/* The state of an exchange of localised orbitals, which locality.c takes through these steps. */
#ifndef PSA_LOCALITY_STATE_H
#define PSA_LOCALITY_STATE_H

#include "exchange/exchange.h"
#include "locality/locality.h"
#include "ops/dense.h"
#include "orbitals/communicator.h"
#include "orbitals/waves.h"

#define MIXED_PAIR_COST 0.7 /* against one in double precision */

enum {
    PROBES = 2,       /* random sums of orbitals, whose exact gradients tell the error */
    SQUARE_AREAS = 3, /* that a rotation is found in */
    MOST_ROUNDS = 8,  /* of adding pairs in one call, before the last takes all */
    MOST_COARSE_GRIDS = 16,
    LEVELS = 1024 /* of a pair's weight, eight to a factor of two */
};

/* The grids whose waves tell a coarse grid's error. */
enum { ORBITAL, DENSITY, JUDGED };

struct local_side {
    int64_t first, count, total;   /* this process's orbitals, among all */
    const double *occupations;     /* of all */
    struct rows hosts[2];          /* its orbitals and gradients, as the host gave them */
    struct band_block *blocks;     /* one for each rank, that describe a round to the loop */
    int64_t *starts;               /* of each rank's rows, and their end */
    bool has_gradients;            /* on some rank */
    bool is_wanted;                /* its gradients count towards the error */
    bool is_under_way, is_settled; /* it has a rotation; the search has ended */
    struct rows given;             /* the host's orbitals, on the device */
    struct rows orbitals;          /* localised */
    psa_address gradients, rotation;
    psa_address signs, probed; /* [probe][orbital], and the probes' exact gradients */

    /* If the host's own are coefficients. */
    struct waves sphere;
    struct rows coefficients[2]; /* its orbitals and gradients */
    struct rows passing[2]; /* as many. The second has the localised orbitals during the rounds */
    double in_sphere;       /* the share of the gradients' squared norm */
};

struct level {
    int64_t count;
    double weight, squares; /* the sums of the pairs' weights, and of their squares */
    double heaviest;        /* the most of that weight that any one orbital has a part in */
};

/* For the weak pairs. */
struct coarse_grid {
    struct rung rung;
    int64_t padded[3];
    int64_t size;     /* of an orbital, or 0 if there is no such grid */
    double pair_cost; /* over that of a fine one */
    double error;     /* of such a pair, relative: a forecast */
};

/* The levels before `fine` are solved on the plan's grid, and the rest before `coarse` on the
 * other. */
struct cut {
    int fine, coarse;
};

/* What a search and its rounds have settled on. */
struct kept_pairs {
    struct handle handle;
    struct kept_for {
        double tolerance;
        int64_t n[3], padded[3], doubles, rank, ranks, totals[2], waves[2];
        bool are_localised, is_wanted[2];
    } request;
    bool has_repeated; /* it has served two calls running */

    double *points[2];  /* the tables of both samples */
    double *targets[2]; /* of each side: the cubed localised orbitals, on this rank's share of the
                           first */
    uint16_t *levels;   /* [left][right]; the weights fall as they rise */
    struct coarse_grid grid;
    struct cut cut;
    int rounds;               /* that led to it, in all calls */
    double ratio;             /* of the squared error to the weight that is left out */
    double overlap, left_out; /* as they were: the sum of the weights, and the squared error that
                                 they foretold */
};

struct locality {
    psa_plan *plan;
    const psa_green *green;
    const struct exchange *exchange;
    struct locality_request *request;
    double tolerance;
    int sides;
    int64_t doubles, size; /* of a value, and of an orbital */
    struct local_side side[2];
    const struct resampling *resampling; /* that made the grids, if the sides have spheres */

    /* Samples, and then the localised orbitals, are in `copy`. */
    psa_address copy, table, squares[SQUARE_AREAS], grids;
    psa_address columns; /* some points of the orbitals of all ranks, to be mixed */
    double pair_flops;   /* of a product that take as long as a fine pair; the same on all ranks */
    int64_t samples[2];  /* the points for the rotation, and for the weights */
    int64_t candidate_step; /* those are drawn from every so many of the grid's */
    int64_t judged_step;    /* likewise, for the waves that coarse grids are judged by */
    double *density;        /* summed up to each candidate */
    double *on_host;        /* room for a square matrix, a table or the probes */

    struct kept_pairs *kept;
    bool follows;                  /* an earlier call's choice, and makes none */
    double overlap;                /* the sum of the weights, before that is made 1 */
    struct level from[LEVELS + 1]; /* the pairs of each level and those after it */

    struct coarse {
        int64_t room; /* in bytes, for all that comes with opening it */
        struct coarse_grid choice[MOST_COARSE_GRIDS], grid;
        int choices;
        psa_plan *from, *to; /* periodic, for the spectra on the plan's grid and on this one */
        int64_t at_once;     /* the orbitals that go between the two together */
        psa_address passing; /* so many of the plan's grids, or the judged waves and their places */

        bool is_open; /* from the first pair that is solved there */
        bool has_gradients;
        struct coarse_side {
            psa_address orbitals, gradients;
            struct waves on_fine, on_coarse;   /* the waves that travel */
            psa_address weights, coefficients; /* a row of those, and `at_once` rows */
        } side[2];
        psa_address probes, values;
        struct folding zone;
        psa_green green;
        double energy;
    } coarse;

    uint64_t hosts_arithmetic;
    double alignment; /* the squared cosine between the probes' misses, as last measured */
    double energy;
    double solved, running; /* in fine pairs: so far, and in the call that is under way */
};

static inline const struct local_side *right_of(const struct locality *state)
{
    return &state->side[state->sides - 1];
}

static inline int64_t all_pairs(const struct locality *state)
{
    return psai_pair_count(state->exchange);
}

static inline int64_t all_orbitals(const struct locality *state)
{
    return state->side[PSA_LEFT].total + state->side[PSA_RIGHT].total;
}

static inline int64_t candidates_of(const struct locality *state)
{
    return ceil_div(state->plan->points, state->candidate_step);
}

static inline int64_t judged_waves(const struct locality *state)
{
    return ceil_div(state->plan->points, state->judged_step);
}

/* Each smaller grid's function is made from the host's own. */
static inline const psa_green *hosts_green(const struct locality *state)
{
    return state->green->source != NULL ? state->green->source : state->green;
}

static inline double total_density(const struct locality *state)
{
    return state->density[candidates_of(state) * state->doubles];
}

static inline struct matrix matrix_of(struct rows rows)
{
    return (struct matrix){rows.start, rows.count, rows.size, rows.stride, false};
}

/* c = a b, of real matrices. */
static inline struct product product_of(struct rows c, struct matrix a, struct matrix b)
{
    return (struct product){.c = matrix_of(c), .a = a, .b = b, .alpha = 1};
}

static inline bool is_shared(const struct locality *state)
{
    return ranks_in(state->exchange->communicator) > 1;
}

/* Each rank takes a share of the first sample's points, and the last may have fewer. */
static inline int64_t own_sample_doubles(const struct locality *state)
{
    return ceil_div(state->samples[0], ranks_in(state->exchange->communicator)) * state->doubles;
}

/* Orbitals in host memory are uploaded whole, unless the device can use them there. */
static inline bool uploads(const struct locality *state)
{
    return state->side->hosts->is_on_host;
}

/* workspace.c */
void psai_size_workspace(struct locality *state);
int psai_take_workspace(struct locality *state); /* to be given back even if this fails */
void psai_free_workspace(struct locality *state);

/* kept.c. The first gives the state an empty choice. The second, which is collective, has it follow
 * one of the plan's two if that was for the same request. The third gives it to the plan, or ends
 * it.
 */
int psai_begin_choice(struct locality *state);
int psai_recall_choice(struct locality *state, int attempt);
void psai_end_choice(struct locality *state, bool has_served);

/* sample.c. Points are drawn where the density is. *is_usable is false if it is 0 or not finite. */
int psai_sum_density(struct locality *state, bool *is_usable);
int psai_draw_points(struct locality *state, int sample); /* unless they are kept */

/* The given orbitals at those points, scaled so that sums of fourth powers are as on the grid. */
int psai_sample(const struct locality *state, int side, struct rows to);

/* rotation.c. Sets the side's rotation, or improves it, in at most `steps`. */
int psai_find_rotation(struct locality *state, int side, int64_t steps);

/* Sets it to the one that leads nearest to the kept localised orbitals, if there is one. */
int psai_follow_rotation(struct locality *state, int side);

/* to = the rotation, or its inverse, times `from`, plus `kept` times what `to` had. Both are this
 * rank's rows, though `to` may have none. It is collective. */
int psai_rotate(const struct locality *state, int side, bool is_inverse, struct rows from,
                struct rows to, double kept);

/* ranking.c. Weighs the levels, and sets them unless they are kept. The weights add up to 1. */
int psai_rank_pairs(struct locality *state);

/* Gives a round the pairs of the levels from `first` to before `end`. The caller frees them.
 */
int psai_list_levels(const struct locality *state, int first, int end, struct exchange *round);

/* spheres.c. The first gives the sides spheres if the request's orbitals have one on all ranks. It
 * is collective, as are the ways to the localised orbitals and back to the host's gradients. */
int psai_find_spheres(struct locality *state);
int psai_upload_spheres(const struct locality *state);
int psai_localise_coefficients(const struct locality *state);
int psai_return_coefficients(const struct locality *state);

/* Both overwrite, and scale as the host's coefficients are scaled, if it has any. */
int psai_to_grids(const struct locality *state, psa_plan *plan, const struct waves *waves,
                  struct rows coefficients, struct rows grids);
int psai_to_coefficients(const struct locality *state, psa_plan *plan, const struct waves *waves,
                         struct rows grids, struct rows coefficients);

/* Leaves PROBES grids with only the waves of the side's sphere, if it has one. */
int psai_keep_to_sphere(const struct locality *state, const struct local_side *side,
                        psa_address grids);

/* probes.c. The first draws each side's signs, and the second gives to = signs rows, over this
 * process's rows. */
int psai_draw_signs(const struct locality *state);
int psai_sum_with_signs(const struct locality *state, const struct local_side *side,
                        struct rows rows, psa_address to);

/* The first applies the exact operator, and the second compares the gradients so far. */
int psai_probe(struct locality *state, const struct exchange *localised);
int psai_estimate_error(struct locality *state, double *error);

/* zones.c. The first lists the coarse grids that may serve, each with its error. The second keeps
 * the chosen one and those above it, and raises their errors by the misses of the first round. Both
 * are collective. */
int psai_judge_coarse(struct locality *state);
int psai_judge_coarse_again(struct locality *state);

/* The waves that a coarse grid has a place for, and those that the plan's has. */
struct folding psai_zone_of(const struct locality *state, const struct coarse_grid *grid);
struct folding psai_fine_zone(const struct locality *state);

/* From 1 well inside, to 0 at the edge and beyond. */
double psai_weight_in_zone(const struct folding *zone, const int64_t *miller);

/* coarse.c */
int64_t psai_coarse_bytes(const struct locality *state, const struct coarse_grid *grid);
int psai_open_coarse(struct locality *state);

/* Adds coarse grids to fine ones, or to coefficients on the side's sphere. */
int psai_add_from_coarse(const struct locality *state, int side, psa_address from, struct rows to,
                         bool is_to_grids);

/* rounds.c. The first takes the coarse grid with which the pairs are likely to cost least, and
 * returns that cost in fine pairs. The second solves them. */
double psai_choose_coarse(struct locality *state);
int psai_run_rounds(struct locality *state, double *error);

/* Whether the kept pairs weigh about as they did. It takes their coarse grid. */
bool psai_kept_pairs_hold(struct locality *state);

/* Calls the host's progress function, in the host's own arithmetic. */
int64_t psai_report_progress(struct locality *state, int64_t done);

#endif
