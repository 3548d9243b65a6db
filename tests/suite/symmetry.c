/* Irreducible k-points and sliced coefficients, against the whole mesh of a model crystal. */
#include "model_crystal.h"
#include "ranks.h"

#define DIAMOND "y,z,x; y,x,z; -x-y-z,x,y; -x+1/4,-y+1/4,-z+1/4"

enum { SHORTFALL = 200 };

static const struct space_group {
    const char *name, *generators;
} groups[] = {{"P4_3 2_1 2", "-y+1/2,x+1/2,z+3/4; y,x,-z"},
              {"Pna2_1", "-x,-y,z+1/2; x+1/2,-y+1/2,z"},
              {"P6_3mc", "x-y,x,z+1/2; -y,-x,z"},
              {"P3_1 21", "-y,x-y,z+1/3; y,x,-z"},
              {"P2_1 3", "-x+1/2,-y,z+1/2; z,x,y"},
              {"Pc", "x,-y,z+1/2"},
              {"P2_1/c", "-x,y+1/2,-z+1/2; -x,-y,-z"},
              {"P-4c2", "y,-x,-z; x,-y,z+1/2"},
              {"F-43m", "y,z,x; y,x,z; -x-y-z,x,y"},
              {"Fd-3m", DIAMOND},
              {"P1", "x,y,z"}};

/* The bands of one k-point as a host gives them. */
struct given {
    const struct model_point *point;
    int64_t count;
    const double *values;
    double *occupations, *gradients;
    double complex *projections; /* with atoms; their gradients follow */
};

struct trial {
    struct model_crystal *crystal;
    int64_t components;
    struct given given[2][MAX_MESH]; /* the right side's, if there are two sets */
    bool has_two_sets, wants_gradients, is_mesh_only;
    struct model_atoms *atoms;
    double energy, stress[9], forces[MAX_OPERATIONS][3];
};

/* The occupations follow the level, and end below zero, as a cold smearing's do. Up to `spare`
 * empty bands follow, which may cut a degenerate set. */
static void occupy(struct trial *t, int side, int64_t spare)
{
    const struct model_crystal *c = t->crystal;
    const double top = c->point->levels[t->components] + 0.05;
    for (int p = 0; p < c->points; p++) {
        const struct model_point *point = &c->point[p];
        struct given *g = &t->given[side][p];
        *g = (struct given){point, 0, (const double *)point->bands,
                            .occupations = zeros(2 * point->waves)};
        for (; point->levels[g->count] < top; g->count++)
            g->occupations[g->count] = top - point->levels[g->count] - 0.1;
        g->count += random_below(spare + 1);
    }
}

/* Some k-points get orbitals with no symmetry at all. */
static void draw_trial_vectors(struct trial *t)
{
    occupy(t, PSA_LEFT, 2);
    for (struct given *g = t->given[PSA_LEFT]; g < t->given[PSA_LEFT] + t->crystal->points; g++)
        if (random_below(2))
            g->values = random_array(2 * g->count * t->components * g->point->waves);
}

static void project(int64_t waves, int64_t count, const double complex *projectors,
                    const double complex *band, double complex *projections)
{
    memset(projections, 0, 16 * (size_t)count);
    for (int64_t k = 0; k < waves * count; k++)
        projections[k % count] += conj(projectors[k]) * band[k / count];
}

/* The bands become orthonormal with the charges counted, by the series of the overlap's inverse
 * root. */
static void give_projections(const struct trial *t, struct given *g)
{
    const struct model_point *p = g->point;
    const struct model_atoms *atoms = t->atoms;
    const int64_t rows = g->count * t->components, n = atoms->projectors;
    double complex *projectors = (double complex *)zeros(2 * (p->waves + 1) * n),
                   *weighted = projectors + p->waves * n,
                   *charges = (double complex *)zeros(2 * atoms->channels),
                   *bands = (double complex *)copy_of(g->values, 2 * rows * p->waves),
                   term[MAX_WAVES];
    transform_atoms(atoms, t->crystal->mesh.cell, (const double[3]){0}, false, charges);
    for (int64_t w = 0; w < p->waves; w++)
        transform_atoms(atoms, t->crystal->mesh.cell,
                        (const double[]){p->k[0] + (double)p->miller[w][0],
                                         p->k[1] + (double)p->miller[w][1],
                                         p->k[2] + (double)p->miller[w][2]},
                        true, projectors + w * n);
    g->values = (const double *)bands;
    g->projections = (double complex *)zeros(4 * rows * n + 1);
    for (int64_t row = 0; row < rows; row++, bands += p->waves) {
        memcpy(term, bands, 16 * (size_t)p->waves);
        for (int order = 1; dot((double *)term, (double *)term, 2 * p->waves) > 1e-30; order++) {
            project(p->waves, n, projectors, term, g->projections + row * n);
            memset(weighted, 0, 16 * (size_t)n);
            add_by_projections(atoms, (0.5 - order) / order, charges, g->projections + row * n,
                               weighted);
            memset(term, 0, sizeof term);
            for (int64_t k = 0; k < p->waves * n; k++)
                term[k / n] += projectors[k] * weighted[k % n];
            for (int64_t w = 0; w < p->waves; w++)
                bands[w] += term[w];
            EXPECT(order < 60);
        }
        project(p->waves, n, projectors, bands, g->projections + row * n);
    }
}

static void give_atoms(struct trial *t, int highest_degree)
{
    t->atoms = draw_species(highest_degree, 0.3 / (double)t->crystal->count);
    for (int64_t g = 0; g < t->crystal->count; g++)
        add_atom(t->atoms, 0, t->crystal->sites[g]);
    for (int k = 0; k < (1 + t->has_two_sets) * t->crystal->points; k++)
        give_projections(t, &t->given[k / t->crystal->points][k % t->crystal->points]);
}

static int64_t projection_count(const struct trial *t, const struct given *g)
{
    return t->atoms != NULL ? g->count * t->components * t->atoms->projectors : 0;
}

static psa_pairs *new_descriptor(const struct trial *t, bool is_on_host)
{
    psa_pairs *pairs = new_pairs();
    OK(psa_pairs_set_complex(pairs, 1));
    OK(psa_pairs_set_spinors(pairs, t->components - 1));
    OK(psa_pairs_set_host(pairs, is_on_host, 0));
    OK(psa_pairs_set_scale(pairs, 0.6));
    OK(psa_pairs_set_mesh_only(pairs, t->is_mesh_only));
    if (t->atoms != NULL)
        describe_atoms(pairs, t->atoms, NULL);
    OK(psa_pairs_set_forces(pairs, t->atoms != NULL && !t->has_two_sets));
    return pairs;
}

/* With two sets, the left one is any list, so it has the irreducible points both times. */
static void run_whole_mesh(struct trial *t)
{
    const struct model_crystal *c = t->crystal;
    psa_pairs *pairs = new_descriptor(t, true);
    for (int side = 0; side <= t->has_two_sets; side++) {
        const bool is_whole = side == t->has_two_sets;
        for (struct given *g = t->given[side]; g < t->given[side] + c->points; g++) {
            const struct model_point *p = g->point;
            g->gradients = zeros(2 * g->count * t->components * p->waves);
            if (is_whole || p->star > 0)
                OK(psa_pairs_add_waves(
                    pairs, side, p->k, (is_whole ? 1.0 : p->star) / c->points, p->waves,
                    (const int64_t *)p->miller, g->count, (intptr_t)g->values,
                    side == PSA_LEFT ? (intptr_t)g->gradients : 0, 0, g->occupations));
            if ((is_whole || p->star > 0) && t->atoms != NULL)
                OK(psa_pairs_set_projections(
                    pairs, side, t->atoms->projectors, (intptr_t)g->projections,
                    side == PSA_LEFT ? (intptr_t)(g->projections + projection_count(t, g)) : 0));
        }
    }
    OK(psa_exchange(c->mesh.solver.plan, c->mesh.solver.green, pairs, &t->energy));
    if (!t->has_two_sets)
        OK(psa_exchange_stress(c->mesh.solver.plan, c->mesh.solver.green, pairs, t->stress));
    if (!t->has_two_sets && t->atoms != NULL)
        OK(psa_pairs_get_forces(pairs, t->atoms->count, *t->forces));
}

/* What one rank holds of a k-point. */
struct slice {
    psa_context *context; /* NULL if its arrays are the host's */
    psa_address gradients;
    int64_t size;
    double *expected;
};

/* It takes the waves whose owner is `rank`, or with no owners all of them, as whole bands. */
static struct slice add_share(const struct trial *t, psa_pairs *pairs, bool is_on_host, int side,
                              int index, const int64_t *owners, int64_t rank)
{
    const struct given *g = &t->given[side][index];
    const struct model_point *p = g->point;
    const int64_t rows = g->count * t->components, leading = p->waves + 1;
    struct slice slice = {is_on_host ? NULL : context, .size = 2 * rows * leading};
    const int64_t of_bands = slice.size, of_projections = 2 * projection_count(t, g);
    slice.size += of_projections;
    double *values = zeros(2 * slice.size + 1);
    int64_t waves = 0, miller[MAX_WAVES][3];
    slice.expected = zeros(slice.size);
    for (int64_t w = 0; w < p->waves; w++) {
        if (owners != NULL && owners[w] != rank)
            continue;
        for (int64_t row = 0; row < rows; row++) {
            memcpy(values + 2 * (row * leading + waves), g->values + 2 * (row * p->waves + w), 16);
            memcpy(slice.expected + 2 * (row * leading + waves),
                   g->gradients + 2 * (row * p->waves + w), 16);
        }
        memcpy(miller[waves++], p->miller[w], sizeof *miller);
    }
    if (t->atoms != NULL) {
        memcpy(values + of_bands, g->projections, 8 * (size_t)of_projections);
        memcpy(slice.expected + of_bands, g->projections + of_projections / 2,
               8 * (size_t)of_projections);
    }
    const psa_address start = is_on_host ? (intptr_t)values : on_device(values, 2 * slice.size + 1);
    const double weight = (double)p->star / t->crystal->points;
    slice.gradients = side == PSA_LEFT && t->wants_gradients ? start + 8 * slice.size : 0;
    OK(owners != NULL
           ? psa_pairs_add_slice(pairs, side, 7 * (int64_t)index, p->k, weight, waves,
                                 (const int64_t *)miller, g->count, start, slice.gradients, leading,
                                 g->occupations)
           : psa_pairs_add_waves(pairs, side, p->k, weight, waves, (const int64_t *)miller,
                                 g->count, start, slice.gradients, leading, g->occupations));
    if (t->atoms != NULL)
        OK(psa_pairs_set_projections(pairs, side, t->atoms->projectors, start + 8 * of_bands,
                                     slice.gradients != 0 ? slice.gradients + 8 * of_bands : 0));
    return slice;
}

static void expect_slice(const struct slice *slice)
{
    if (slice->gradients == 0)
        return;
    if (slice->context != NULL)
        use_context(slice->context);
    const double *got = slice->context != NULL
                            ? from_device(slice->gradients, slice->size)
                            : (double *)(intptr_t)slice->gradients; // NOLINT(*-int-to-ptr)
    use_context(NULL);
    for (int64_t k = 0; k < slice->size; k++)
        EXPECT(fabs(got[k] - slice->expected[k]) < fmax(1e-11, least_tolerance));
}

/* A k-point is whole on one rank, or sliced over all. There is no symmetry if `shortfall` is NULL.
 * Returns the blocks that were solved. */
static int64_t expect_same_from_stars(const struct trial *t, int64_t count, char *shortfall)
{
    struct test_ranks *ranks =
        new_ranks(count, (enum transport)random_below(3), &t->crystal->mesh, "threads=1");
    struct slice *slices = (struct slice *)zeros(2 * count * MAX_MESH * (int64_t)sizeof *slices),
                 *end = slices;
    for (struct test_rank *rank = ranks->rank; rank < ranks->rank + count; rank++) {
        rank->mesh.is_on_host = random_below(2);
        rank->pairs = new_descriptor(t, rank->mesh.is_on_host);
        OK(psa_pairs_set_stress(rank->pairs, !t->has_two_sets));
        if (shortfall != NULL)
            set_operations(rank->pairs, t->crystal);
    }
    for (int k = 0; k < (1 + t->has_two_sets) * t->crystal->points; k++) {
        const int side = k / t->crystal->points, index = k % t->crystal->points;
        const int64_t holder = random_below(2) ? random_below(count) : -1;
        int64_t owners[MAX_WAVES];
        for (int w = 0; w < MAX_WAVES; w++)
            owners[w] = random_below(count);
        for (int64_t r = 0; r < count && t->crystal->point[index].star > 0; r++) {
            use_context(ranks->rank[r].context);
            if (holder < 0 || holder == r)
                *end++ = add_share(t, ranks->rank[r].pairs, ranks->rank[r].mesh.is_on_host, side,
                                   index, holder < 0 ? owners : NULL, r);
        }
    }
    use_context(NULL);
    on_all_ranks(ranks, call_exchange);
    expect_success(ranks);
    for (const struct test_rank *rank = ranks->rank; rank < ranks->rank + count; rank++) {
        double stress[9];
        NEAR(rank->energy, t->energy, 1e-10);
        if (t->has_two_sets)
            continue;
        OK(psa_pairs_get_stress(rank->pairs, stress));
        CLOSE(stress, t->stress, 9, 1e-10);
        if (t->atoms == NULL)
            continue;
        double *forces = zeros(3 * t->atoms->count);
        OK(psa_pairs_get_forces(rank->pairs, t->atoms->count, forces));
        CLOSE(forces, *t->forces, 3 * t->atoms->count, 1e-8);
    }
    for (const struct slice *slice = slices; slice < end; slice++)
        expect_slice(slice);
    int64_t solved = 0, all = 0;
    OK(psa_pairs_get_savings(ranks->rank->pairs, &solved, &all,
                             shortfall != NULL ? shortfall : (char[SHORTFALL]){0}, SHORTFALL));
    return solved;
}

static struct trial *new_trial(struct model_crystal *crystal)
{
    struct trial *t = (struct trial *)zeros(sizeof *t / sizeof(double) + 1);
    *t = (struct trial){crystal, 1 + crystal->mesh.has_spinors, .wants_gradients = true};
    return t;
}

static int rounds(int on_cpu, int on_gpu, int emulated)
{
    return backend_is("cpu") ? on_cpu : context_int("is_gpu") ? on_gpu : emulated;
}

static void check_drawn_group(int round, const char *interaction, bool has_atoms)
{
    const bool has_spinors = random_below(2);
    const enum magnetism magnetism = has_spinors ? (enum magnetism)random_below(3) : NO_MOMENTS;
    const struct space_group *group = &groups[round % COUNT_OF(groups)];
    note("round %d, %s, spinors %d, magnetism %d", round, group->name, has_spinors, magnetism);
    struct trial *t = new_trial(
        draw_crystal(group->generators,
                     backend_is("cpu") && random_below(3) == 0 && (!has_atoms || round < 8) ? 3 : 2,
                     random_below(2), has_spinors, magnetism, interaction));
    t->has_two_sets = random_below(3) == 0;
    t->wants_gradients = random_below(4) > 0;
    const int64_t spare = 2 * random_below(2);
    occupy(t, t->has_two_sets, spare);
    if (t->has_two_sets)
        draw_trial_vectors(t);
    if (has_atoms)
        give_atoms(t, t->crystal->count > 12 ? 1 : 3 - round % 3);
    run_whole_mesh(t);
    char shortfall[SHORTFALL] = "";
    expect_same_from_stars(t, round % 2 == 0 ? 1 : 3, shortfall);
    EXPECT(spare > 0 || t->has_two_sets || shortfall[0] == '\0');
    tidy_up();
}

CASE(QUICK, symmetry_of_drawn_space_groups)
{
    static const char *const interactions[] = {"", "g0=truncate", "beta=-1,omega=0.4"};
    for (int round = 0; round < rounds(4 * COUNT_OF(groups), 6, 1); round++)
        check_drawn_group(round, interactions[random_below(3)], false);
}

/* The charges reach past the grid, so only a centred sphere has the crystal's symmetry. */
CASE(QUICK, symmetry_with_compensation_charges)
{
    for (int round = 0; round < rounds(COUNT_OF(groups) - 1, 4, 1); round++)
        check_drawn_group(round, "pair_cutoff=6,centred_cutoff=1", true);
}

/* The counts are those of the orbits of (k, q), and with open bands of the irreducible k and all q.
 */
CASE(QUICK, symmetry_solves_only_the_blocks_that_differ)
{
    if (!backend_is("cpu"))
        skip("the choice of blocks is the same on every backend");
    struct trial *t = new_trial(draw_crystal(DIAMOND, 4, false, false, NO_MOMENTS, ""));
    for (int p = 0; p < t->crystal->points; p++) {
        const struct model_point *point = &t->crystal->point[p];
        struct given *g = &t->given[PSA_LEFT][p];
        *g = (struct given){point, 0, (const double *)point->bands,
                            .occupations = zeros(point->waves)};
        while (point->levels[g->count] < point->levels[0] + 1e-9)
            g->occupations[g->count++] = 1;
    }
    run_whole_mesh(t);
    char shortfall[SHORTFALL];
    EXPECT(expect_same_from_stars(t, 1, shortfall) == 92);

    memcpy(t->given[PSA_RIGHT], t->given[PSA_LEFT], sizeof *t->given);
    t->has_two_sets = true;
    run_whole_mesh(t);
    EXPECT(expect_same_from_stars(t, 1, shortfall) == 154);

    for (struct given *g = t->given[PSA_LEFT]; g < t->given[PSA_LEFT] + t->crystal->points; g++)
        g->values = random_array(2 * g->count * g->point->waves);
    run_whole_mesh(t);
    EXPECT(expect_same_from_stars(t, 2, shortfall) == 512 &&
           strstr(shortfall, "only 0 of") != NULL);
}

CASE(QUICK, symmetry_with_a_coarser_q_mesh)
{
    if (!backend_is("cpu"))
        skip("the choice of blocks is the same on every backend");
    struct trial *t = new_trial(draw_crystal(groups->generators, 4, true, false, NO_MOMENTS,
                                             "mesh_x=2,mesh_y=2,mesh_z=1,g0=ewald"));
    t->is_mesh_only = true;
    occupy(t, PSA_LEFT, 1);
    run_whole_mesh(t);
    expect_same_from_stars(t, 2, (char[SHORTFALL]){0});
}

CASE(QUICK, slices_of_a_whole_mesh)
{
    for (int round = 0; round < rounds(8, 2, 1); round++) {
        note("round %d", round);
        struct trial *t = new_trial(draw_crystal("x,y,z", 2, false, round % 4 > 1, NO_MOMENTS, ""));
        for (int p = 0; p < t->crystal->points; p++)
            t->crystal->point[p].star = 1;
        t->has_two_sets = round % 2 == 1;
        occupy(t, t->has_two_sets, 2);
        if (t->has_two_sets)
            draw_trial_vectors(t);
        run_whole_mesh(t);
        EXPECT(expect_same_from_stars(t, 3 - round % 3, NULL) == 0);
        tidy_up();
    }
}

static psa_pairs *two_bands(const struct trial *t, int index, double weight)
{
    const struct model_point *p = &t->crystal->point[index];
    psa_pairs *pairs = new_descriptor(t, true);
    OK(psa_pairs_add_waves(pairs, PSA_LEFT, p->k, weight, p->waves, (const int64_t *)p->miller, 2,
                           (intptr_t)p->bands, 0, 0, NULL));
    return pairs;
}

CASE(QUICK, symmetry_that_does_not_hold_is_refused)
{
    struct model_crystal *c = draw_crystal(groups->generators, 2, false, false, NO_MOMENTS, "");
    const struct trial *t = new_trial(c);
    const struct solver *s = &c->mesh.solver;
    psa_pairs *pairs = two_bands(t, 1, 0.25);
    const int64_t *rotations = (const int64_t *)c->rotations;
    double *translations = (double *)c->translations, energy = 0;
    REFUSED(psa_pairs_set_symmetry(pairs, c->count - 1, rotations, translations, 1, 0, NULL),
            "no group");
    REFUSED(psa_pairs_set_symmetry(pairs, c->count, rotations, zeros(3 * c->count), 1, 0.2, NULL),
            "leeway");
    REFUSED(psa_pairs_set_symmetry(pairs, 1, (int64_t[]){1, 0, 0, 0, 2, 0, 0, 0, 1}, translations,
                                   1, 0, NULL),
            "determinant 2");
    translations[2] += 0.01;
    REFUSED(psa_pairs_set_symmetry(pairs, c->count, rotations, translations, 1, 0, NULL),
            "though its rotation is");
    translations[2] -= 0.01;
    set_operations(pairs, c);
    OK(psa_green_update(s->green, NULL, options("mesh_x=2,mesh_y=4,mesh_z=2")));
    REFUSED(psa_exchange(s->plan, s->green, pairs, &energy), "does not fit the mesh");
    c->mesh.cell[0] *= 1.01;
    OK(psa_green_update(s->green, c->mesh.cell, options("mesh_y=2")));
    REFUSED(psa_exchange(s->plan, s->green, pairs, &energy), "does not fit the cell");
    c->mesh.cell[0] /= 1.01;
    OK(psa_green_update(s->green, c->mesh.cell, NULL));
    OK(psa_exchange(s->plan, s->green, pairs, &energy));
    REFUSED(psa_pairs_get_stress(pairs, zeros(9)), "has no stress");

    pairs = two_bands(t, 1, 1); /* a whole zone, of which its star is a part */
    set_operations(pairs, c);
    REFUSED(psa_exchange(s->plan, s->green, pairs, &energy), "mesh");
    pairs = new_descriptor(t, true);
    OK(psa_pairs_add_kpoint(pairs, PSA_LEFT, c->point[1].k, 0.25, 1, (intptr_t)zeros(2 * s->points),
                            0, 0, NULL));
    set_operations(pairs, c);
    REFUSED(psa_exchange(s->plan, s->green, pairs, &energy), "coefficients");
}

CASE(QUICK, slices_that_disagree_are_refused)
{
    const struct test_mesh mesh = new_mesh(PERIODIC(9, 9, 9), "", "");
    const int64_t miller[3][3] = {{0, 0, 0}, {1, 0, 0}, {0, 0, 0}};
    const char *const words[] = {"slices", "slices", "slices", "repeats another"};
    for (int fault = 0; fault < COUNT_OF(words); fault++) {
        psa_pairs *pairs = new_pairs();
        note("fault %d", fault);
        OK(psa_pairs_set_complex(pairs, 1));
        OK(psa_pairs_add_slice(pairs, PSA_LEFT, 5, zeros(3), 1, 1, miller[0], 2,
                               on_device(random_array(4), 4), 0, 0, NULL));
        OK(psa_pairs_add_slice(pairs, PSA_LEFT, 5, (double[]){fault == 0 ? 0.5 : 0, 0, 0}, 1, 1,
                               miller[fault == 3 ? 2 : 1], fault == 1 ? 1 : 2,
                               on_device(random_array(4), 4), 0, 0,
                               (double[]){1, fault == 2 ? 0.5 : 1}));
        REFUSED(psa_exchange(mesh.solver.plan, mesh.solver.green, pairs, &(double){0}),
                words[fault]);
    }
}
