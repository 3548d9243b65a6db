/* psolver-accel bench --charges: silicon's cell with 2, 8 and 64 atoms, with no charges, with them,
 * and to a tolerance. The orbitals are noise, so only boxes and precision can save time. */
#include <math.h>
#include <stdlib.h>

#include "bench.h"

#define LATTICE 10.26
#define STEP 0.01
#define WIDTH 0.6 /* of the shapes, in bohr */
#define TOLERANCE 1e-3

enum { LENGTH = 2000, MOST_SHAPES = 13, MOST_CHANNELS = 33, MOST_PROJECTORS = 13 };

/* As GPAW has silicon at 400 eV, and as pw.x has an ultrasoft atom with two s and two p projectors.
 */
static const struct potential {
    const char *name, *interaction;
    int64_t shells, shell_degrees[5], projectors, shapes, shape_degrees[MOST_SHAPES], channels;
} potentials[] = {{"paw",
                   "pair_cutoff=14.7,centred_cutoff=1,beta=-1,omega=0.11",
                   5,
                   {0, 1, 0, 1, 2},
                   13,
                   3,
                   {0, 1, 2},
                   9},
                  {"ultrasoft",
                   "pair_cutoff=30,beta=-1,omega=0.11",
                   4,
                   {0, 0, 1, 1},
                   8,
                   13,
                   {0, 0, 0, 0, 0, 0, 1, 1, 1, 1, 2, 2, 2},
                   33}};

struct charges_run {
    struct workload workload;
    struct solver solver;
    int64_t atoms, size, projections; /* the last two in doubles, of all orbitals */
    psa_address left; /* the coefficients and the projections; then the gradients of both */
};

/* About a quarter of the moments are not 0. */
static void describe_atoms(const struct charges_run *run, const struct potential *p)
{
    static double tables[MOST_SHAPES * LENGTH],
        moments[MOST_CHANNELS * MOST_PROJECTORS * MOST_PROJECTORS];
    int64_t species[64] = {0};
    double positions[64][3];
    const int64_t n = p->projectors, side = run->atoms / 64 + 1;
    for (int64_t k = 0; k < p->shapes * LENGTH; k++) {
        const int64_t shape = k / LENGTH;
        const double x = (double)(k % LENGTH) * STEP * WIDTH * (1 + 0.02 * (double)shape);
        tables[k] = pow(x, (double)p->shape_degrees[shape]) * exp(-0.25 * x * x);
    }
    for (int64_t k = 0; k < p->channels * n * n; k++) {
        const int64_t c = k / (n * n), i = k / n % n, j = k % n;
        moments[k] = (c + i + j) % (p->channels / 2) == 0 ? cos((double)(c + i * j)) : 0;
    }
    for (int64_t a = 0; a < run->atoms; a++)
        for (int64_t c = 0; c < 3; c++)
            positions[a][c] = ((double)(a >> (3 + c) & 1) + 0.25 * (double)(a % 2) +
                               (a / 2 % 4 != 0 && a / 2 % 4 != c + 1 ? 0.5 : 0)) /
                              (double)side;
    must(psa_pairs_set_species(run->solver.pairs, 0, p->shells, p->shell_degrees, p->shapes,
                               p->shape_degrees, LENGTH, STEP, tables, moments));
    must(psa_pairs_set_atoms(run->solver.pairs, run->atoms, species, *positions, NULL));
}

/* One set at each of two k-points, on a sphere of a quarter of the grid. */
static void describe_orbitals(struct charges_run *run, int64_t projectors, bool has_atoms)
{
    const struct workload *w = &run->workload;
    const int64_t n = w->grid.n[0], bands = w->orbitals / 2;
    int64_t *miller = must_allocate(3 * w->points, sizeof *miller), waves = 0;
    for (int64_t i = 0; i < w->points; i++) {
        int64_t square = 0;
        for (int64_t a = 0, rest = i; a < 3; a++, rest /= n) {
            miller[3 * waves + a] = rest % n - n / 2;
            square += miller[3 * waves + a] * miller[3 * waves + a];
        }
        waves += 16 * square < n * n;
    }
    run->size = 2 * w->orbitals * waves;
    run->projections = 2 * w->orbitals * projectors;
    const int64_t all = run->size + run->projections;
    if (run->left == 0) {
        double *noise = must_allocate(all, sizeof *noise);
        fill_with_noise(noise, all);
        run->left = device_doubles(w->context, 2 * all, "bench");
        must(psa_memory_upload(w->context, run->left, noise, 8 * all));
        free(noise);
    }
    must(psa_pairs_set_orbitals(run->solver.pairs, PSA_LEFT, 0, 0, 0, NULL));
    for (int64_t k = 0; k < 2; k++) {
        const psa_address bands_at = run->left + 4 * k * run->size,
                          projections_at = run->left + 8 * run->size + 4 * k * run->projections;
        must(psa_pairs_add_waves(run->solver.pairs, PSA_LEFT,
                                 (const double[]){0.5 * (double)k, 0, 0}, 0.5, waves, miller, bands,
                                 bands_at, bands_at + 8 * all, 0, NULL));
        must(psa_pairs_set_projections(run->solver.pairs, PSA_LEFT, has_atoms ? projectors : 0,
                                       projections_at, projections_at + 8 * all));
    }
    free(miller);
}

static void exchange(void *state)
{
    struct charges_run *run = state;
    const int64_t bytes = 8 * (run->size + run->projections);
    must(psa_memory_set(run->workload.context, run->left + bytes, 0, bytes));
    must(psa_exchange(run->solver.plan, run->solver.green, run->solver.pairs, &run->solver.energy));
}

static double *gradients_of(const struct charges_run *run)
{
    const int64_t all = run->size + run->projections;
    double *values = must_allocate(all, sizeof *values);
    must(psa_memory_download(run->workload.context, values, run->left + 8 * all, 8 * all));
    return values;
}

/* The energy is half the sum of f <orbital|gradient>. */
static double check_energy(const struct charges_run *run)
{
    const int64_t all = run->size + run->projections;
    const psa_address gradients = run->left + 8 * all,
                      sum = device_doubles(run->workload.context, 1, "bench");
    double overlap = 0;
    must(psa_stage_reduce(run->workload.context, all, run->left, gradients, sum));
    must(psa_memory_download(run->workload.context, &overlap, sum, 8));
    must(psa_memory_free(run->workload.context, sum));
    return fabs(0.25 * overlap / run->solver.energy - 1);
}

static void bench_case(const struct workload *pattern, const struct potential *p, int64_t atoms,
                       FILE *out)
{
    const int64_t n = atoms == 2 ? 18 : atoms == 8 ? 27 : 54;
    const double side = atoms == 64 ? 2 * LATTICE : LATTICE, half = LATTICE / 2,
                 cube[9] = {side, 0, 0, 0, side, 0, 0, 0, side},
                 primitive[9] = {0, half, half, half, 0, half, half, half, 0};
    struct charges_run run = {*pattern, .atoms = atoms};
    struct workload *w = &run.workload;
    w->grid = (struct bench_grid){p->name, {n, n, n}, {1, 1, 1}};
    w->points = n * n * n;
    w->orbitals = 2 * (w->arguments->orbitals > 0 ? w->arguments->orbitals : 16);
    show_progress(w, "compensation charges");
    must(open_solver(&run.solver, w, w->arguments->variants[0]));
    psa_options *interaction = parse_options(p->interaction);
    must(psa_green_update(run.solver.green, atoms == 2 ? primitive : cube, interaction));
    must(psa_options_destroy(interaction));
    must(psa_pairs_create(&run.solver.pairs));
    must(psa_pairs_set_complex(run.solver.pairs, 1));
    describe_orbitals(&run, atoms * p->projectors, false);
    const double unit = 1e6 / pair_count(w), without = unit * median_time(w, exchange, &run);
    describe_atoms(&run, p);
    describe_orbitals(&run, atoms * p->projectors, true);
    const double with = unit * median_time(w, exchange, &run);
    double *exact = gradients_of(&run), miss = 0, whole = 0;
    const double mismatch = check_energy(&run);
    must(psa_pairs_set_tolerance(run.solver.pairs, TOLERANCE));
    const double loosely = unit * median_time(w, exchange, &run);
    double *got = gradients_of(&run);
    for (int64_t i = 0; i < run.size + run.projections; i++) {
        miss += (got[i] - exact[i]) * (got[i] - exact[i]);
        whole += exact[i] * exact[i];
    }
    char choice[2 * TEXT_SIZE];
    must(psa_pairs_get_choice(run.solver.pairs, choice, sizeof choice));
    show_progress(w, "");
    fprintf(out, "%-10s %5" PRId64 " %4" PRId64 " %10.1f %10.1f %10.1f %7.0e  %s\n", p->name, atoms,
            n, without, with, loosely, sqrt(miss / whole), choice);
    fflush(out);
    if (!(mismatch <= 10 * tolerance_for(run.solver.plan, BENCH_TOLERANCE) &&
          miss <= TOLERANCE * TOLERANCE * whole))
        die(EXIT_FAILURE,
            "the energy differs from the gradients' by %g, or the tolerance is not met", mismatch);
    must(psa_pairs_destroy(run.solver.pairs));
    must(psa_plan_destroy(run.solver.plan));
    must(psa_memory_free(w->context, run.left));
    free(exact);
    free(got);
}

void bench_charges(const struct workload *pattern, FILE *out)
{
    const int64_t longest = pattern->arguments->longest;
    fprintf(
        out,
        "Microseconds for a complex pair, from coefficients.\n%-10s %5s %4s %10s %10s %10s %7s\n",
        "potential", "atoms", "grid", "no charges", "charges", "at 1e-3", "error");
    for (int k = 0; k < 3 * COUNT_OF(potentials); k++)
        if (longest >= (const int64_t[]){18, 27, 54}[k % 3])
            bench_case(pattern, &potentials[k / 3], (const int64_t[]){2, 8, 64}[k % 3], out);
}
