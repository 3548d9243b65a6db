/* The ring's speed, beside that of the same ranks each solving its share of the pairs alone. With
 * --waves the orbitals are coefficients. With --from it is the gain of a tolerance, on the raw
 * grids of a file, which the ranks share.
 *
 *     mpirun -n RANKS bench_mpi [--waves] GRID ORBITALS-ON-EACH-RANK [REPEATS]
 *     mpirun -n RANKS bench_mpi --from FILE GRID SPACING TOLERANCE */
#include <math.h>
#include <mpi.h>
#include <stdlib.h>
#include <string.h>

#include "bench.h"
#include "psolveraccel_mpi.h"

struct ring {
    struct solver solver;
    psa_mpi *mpi;
    int ranks;
    int64_t runs,
        waited; /* nanoseconds, on the rank that waited least, over all runs but the first */
    int64_t waves, *miller; /* NULL for grids */
};

/* Half of the sphere whose pair densities just fit the grid. The grids' values serve as
 * coefficients. */
static void list_waves(struct ring *r, const struct workload *w)
{
    const int64_t *n = w->grid.n;
    r->miller = must_allocate(3 * w->points, sizeof *r->miller);
    for (int64_t i = 0; i < w->points; i++) {
        const int64_t at[3] = {i % n[0], i / n[0] % n[1], i / n[0] / n[1]};
        double square = 0;
        for (int a = 0; a < 3; a++) {
            const int64_t m = r->miller[3 * r->waves + a] = at[a] - n[a] / 2;
            square += pow(4 * (double)m / (double)n[a], 2);
        }
        r->waves += square < 1 && i >= (n[2] / 2 * n[1] + n[1] / 2) * n[0] + n[0] / 2;
    }
}

/* The left side is the workload's first half of the orbitals, and the right side its second. */
static psa_pairs *describe(const struct ring *r, int64_t left, int64_t right)
{
    const struct workload *w = r->solver.workload;
    psa_pairs *pairs = NULL;
    must(psa_pairs_create(&pairs));
    for (int64_t side = 0; side <= (right > 0); side++) {
        const int64_t count = side == PSA_LEFT ? left : right,
                      offset = side * 4 * w->orbitals * w->points;
        must(r->miller != NULL
                 ? psa_pairs_add_waves(pairs, side, (const double[3]){0}, 1, r->waves, r->miller,
                                       count, w->phi + offset, w->gradients + offset, 0, NULL)
                 : psa_pairs_add_kpoint(pairs, side, (const double[3]){0}, 1, count,
                                        w->phi + offset, w->gradients + offset, 0, NULL));
    }
    return pairs;
}

static void run_ring(void *state)
{
    struct ring *r = state;
    psa_pairs *pairs = describe(r, r->solver.workload->orbitals / 2, 0);
    must(psa_mpi_exchange_pairs(r->mpi, r->solver.plan, r->solver.green, pairs, &r->solver.energy));
    must(psa_pairs_destroy(pairs));
    int64_t waited = 0;
    must(psa_mpi_get_int(r->mpi, "waited_ns", &waited));
    MPI_Allreduce(MPI_IN_PLACE, &waited, 1, MPI_INT64_T, MPI_MIN, MPI_COMM_WORLD);
    r->waited += r->runs++ > 0 ? waited : 0;
}

/* As many pairs, in whole tiles: its own orbitals' triangle, and (ranks - 1) / 2 squares. */
static void run_alone(void *state)
{
    struct ring *r = state;
    const struct workload *w = r->solver.workload;
    const int64_t own = w->orbitals / 2;
    for (int halves = r->ranks + 1; halves > 0; halves -= 2) {
        psa_pairs *pairs = describe(r, halves == 1 ? own / 2 : own, halves > r->ranks ? 0 : own);
        must(psa_exchange(r->solver.plan, r->solver.green, pairs,
                          halves > r->ranks ? &r->solver.energy : NULL));
        must(psa_pairs_destroy(pairs));
    }
    must(psa_context_synchronize(w->context));
    MPI_Barrier(MPI_COMM_WORLD);
}

static double time_shared(struct real_orbitals *o, psa_mpi *mpi, double tolerance,
                          double *gradients)
{
    const struct workload *w = &o->workload;
    const struct solver *s = &o->solver;
    must(psa_pairs_set_tolerance(s->pairs, tolerance));
    must(psa_memory_set(w->context, w->gradients, 0, 8 * o->doubles));
    must(psa_context_synchronize(w->context));
    MPI_Barrier(MPI_COMM_WORLD);
    const double start = seconds();
    must(psa_mpi_exchange_pairs(mpi, s->plan, s->green, s->pairs, &o->solver.energy));
    const double time = seconds() - start;
    must(psa_memory_download(w->context, gradients, w->gradients, 8 * o->doubles));
    return time;
}

static int bench_file(char **argv)
{
    struct arguments arguments = {
        .variants = {""}, .from = argv[0], .grid_count = 1, .spacing = strtod(argv[2], NULL)};
    const double tolerance = strtod(argv[3], NULL);
    struct real_orbitals o = {.workload = {&arguments, .grid = parse_grid(argv[1])}};
    psa_mpi *mpi = NULL;
    MPI_Init(NULL, NULL);
    MPI_Comm_rank(MPI_COMM_WORLD, &o.share);
    MPI_Comm_size(MPI_COMM_WORLD, &o.shares);
    o.workload.context = open_context(&arguments, "");
    read_real_orbitals(&o);
    must(psa_mpi_create(o.workload.context, &(MPI_Comm){MPI_COMM_WORLD}, &mpi));
    double *exact = must_allocate(2 * o.doubles, sizeof *exact), *got = exact + o.doubles,
           squares[2] = {0, 0};
    const double all = time_shared(&o, mpi, 0, exact), first = time_shared(&o, mpi, tolerance, got),
                 later = time_shared(&o, mpi, tolerance, got);
    for (int64_t p = 0; p < o.doubles; p++) {
        squares[0] += (got[p] - exact[p]) * (got[p] - exact[p]);
        squares[1] += exact[p] * exact[p];
    }
    MPI_Allreduce(MPI_IN_PLACE, squares, 2, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
    const double error = sqrt(squares[0] / squares[1]);
    char choice[2 * TEXT_SIZE];
    must(psa_pairs_get_choice(o.solver.pairs, choice, sizeof choice));
    if (o.share == 0)
        printf("%d ranks: exact %.3f s; %.2f times as fast, and %.2f on a first call; error %.1e; "
               "%s\n",
               o.shares, all, all / later, all / first, error, choice);
    free(exact);
    must(psa_pairs_destroy(o.solver.pairs));
    must(psa_mpi_destroy(mpi));
    must(psa_context_destroy(o.workload.context));
    MPI_Finalize();
    return error <= tolerance ? EXIT_SUCCESS : EXIT_FAILURE;
}

int main(int argc, char **argv)
{
    if (argc == 6 && strcmp(argv[1], "--from") == 0)
        return bench_file(argv + 2);
    const bool has_waves = argc > 1 && strcmp(argv[1], "--waves") == 0;
    argc -= has_waves;
    argv += has_waves;
    const int64_t own = argc == 3 || argc == 4 ? strtoll(argv[2], NULL, 10) : 0;
    const struct arguments arguments = {.variants = {""},
                                        .repeats = argc == 4 ? strtoll(argv[3], NULL, 10) : 3};
    if (own < 2 || own > 100000 || own % 2 != 0 || arguments.repeats < 1 ||
        arguments.repeats > 1000)
        die(EXIT_USAGE,
            "usage: mpirun -n RANKS bench_mpi [--waves] GRID "
            "EVEN-NUMBER-OF-ORBITALS-EACH [REPEATS], or --from FILE GRID SPACING TOLERANCE");
    struct workload w = {&arguments, parse_grid(argv[1]), .orbitals = 2 * own};
    struct ring r = {.mpi = NULL};
    int rank = 0;
    MPI_Init(NULL, NULL);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &r.ranks);
    w.context = open_context(&arguments, "");
    open_workload(&w);
    if (has_waves)
        list_waves(&r, &w);
    must(open_solver(&r.solver, &w, ""));
    must(psa_mpi_create(w.context, &(MPI_Comm){MPI_COMM_WORLD}, &r.mpi));

    const double alone = median_time(&w, run_alone, &r), of_own = r.solver.energy;
    const double ring = median_time(&w, run_ring, &r);
    const double error =
        fabs(r.solver.energy / (r.ranks * r.ranks * of_own) - 1); /* all hold the same */
    int64_t pairs = 0, bytes = 0;
    must(psa_mpi_get_int(r.mpi, "pairs", &pairs));
    must(psa_mpi_get_int(r.mpi, "bytes_sent", &bytes));
    if (rank == 0)
        printf("%s, %d ranks of %" PRId64 " orbitals: %" PRId64
               " pairs and %.1f MB sent by each; alone %.4f s, "
               "in the ring %.4f s: %.1f%% as fast, with %.4f s on messages; error %.0e\n",
               w.grid.name, r.ranks, own, pairs, 1e-6 * (double)bytes, alone, ring,
               100 * alone / ring, 1e-9 * (double)r.waited / (double)(r.runs - 1), error);
    must(psa_mpi_destroy(r.mpi));
    must(psa_context_destroy(w.context));
    free(r.miller);
    MPI_Finalize();
    return error < 1e-12 ? EXIT_SUCCESS : EXIT_FAILURE;
}
