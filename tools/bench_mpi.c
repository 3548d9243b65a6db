/* The ring's speed, beside that of the same ranks each solving its share of the pairs alone.
 *
 *     mpirun -n RANKS bench_mpi GRID ORBITALS-ON-EACH-RANK [REPEATS] */
#include <math.h>
#include <mpi.h>
#include <stdlib.h>

#include "bench.h"
#include "psolveraccel_mpi.h"

struct ring {
    struct solver solver;
    psa_mpi *mpi;
    int ranks;
};

static void run_ring(void *state)
{
    struct ring *r = state;
    const struct workload *w = r->solver.workload;
    must(psa_mpi_exchange(r->mpi, r->solver.plan, r->solver.green, w->orbitals / 2, w->phi,
                          w->gradients, 0, NULL, NULL, 0, 1, &r->solver.energy));
}

/* As many pairs, in whole tiles: its own orbitals' triangle, and (ranks - 1) / 2 squares. */
static void run_alone(void *state)
{
    struct ring *r = state;
    const struct workload *w = r->solver.workload;
    const int64_t own = w->orbitals / 2, offset = 8 * own * w->points;
    psa_pairs *pairs = NULL;
    must(psa_pairs_create(&pairs));
    for (int halves = r->ranks + 1; halves > 0; halves -= 2) {
        must(psa_pairs_set_orbitals(pairs, PSA_LEFT, halves == 1 ? own / 2 : own, w->phi, 0, NULL));
        must(psa_pairs_set_gradients(pairs, PSA_LEFT, w->gradients, 0));
        must(psa_exchange(r->solver.plan, r->solver.green, pairs,
                          halves > r->ranks ? &r->solver.energy : NULL));
        must(psa_pairs_set_orbitals(pairs, PSA_RIGHT, own, w->phi + offset, 0, NULL));
        must(psa_pairs_set_gradients(pairs, PSA_RIGHT, w->gradients + offset, 0));
    }
    must(psa_pairs_destroy(pairs));
    must(psa_context_synchronize(w->context));
    MPI_Barrier(MPI_COMM_WORLD);
}

int main(int argc, char **argv)
{
    const int64_t own = argc == 3 || argc == 4 ? strtoll(argv[2], NULL, 10) : 0;
    const struct arguments arguments = {.variants = {""},
                                        .repeats = argc == 4 ? strtoll(argv[3], NULL, 10) : 3};
    if (own < 2 || own > 100000 || own % 2 != 0 || arguments.repeats < 1 ||
        arguments.repeats > 1000)
        die(EXIT_USAGE,
            "usage: mpirun -n RANKS bench_mpi GRID EVEN-NUMBER-OF-ORBITALS-EACH [REPEATS]");
    struct workload w = {&arguments, parse_grid(argv[1]), .orbitals = 2 * own};
    struct ring r = {.mpi = NULL};
    int rank = 0;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &r.ranks);
    w.context = open_context(&arguments, "");
    open_workload(&w);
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
               "in the ring %.4f s: %.1f%% as fast; error %.0e\n",
               w.grid.name, r.ranks, own, pairs, 1e-6 * (double)bytes, alone, ring,
               100 * alone / ring, error);
    must(psa_mpi_destroy(r.mpi));
    must(psa_context_destroy(w.context));
    MPI_Finalize();
    return error < 1e-12 ? EXIT_SUCCESS : EXIT_FAILURE;
}
