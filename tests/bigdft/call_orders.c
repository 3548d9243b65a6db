/* Drives libpsolveraccel-bigdft as the host does, against analytic results. The lines that start
 * with "# value" let a script compare runs.
 *
 *     call_orders 1.9.6|2019|ring|two-scals
 *     call_orders freed-arrays|stale-gradients|free-memory|nan-KIND|sent-gradients
 */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "host.h"

enum { ORBITALS = 5 };

static const struct interaction coulomb = {.alpha = 1};
static const char *subject = "";
static int tests, failures;

static void expect(const char *what, double error, double tolerance)
{
    failures += !(error < tolerance);
    printf("%sok %d - %s: %s, error %.0e\n", error < tolerance ? "" : "not ", ++tests, subject,
           what, error);
}

static double difference(const double *a, const double *b, int count)
{
    double sum = 0, norm = 0;
    for (int i = 0; i < count; i++) {
        sum += (a[i] - b[i]) * (a[i] - b[i]);
        norm += b[i] * b[i];
    }
    return sqrt(sum / norm);
}

static double *density_of(const struct host *h, const struct gaussian *charge)
{
    double *rho = doubles(h->points);
    add_gaussian(&h->lattice, charge, rho);
    return rho;
}

static double self_energy(const struct host *h, struct gaussian charge)
{
    charge.eta /= sqrt(2);
    return charge.charge * gaussian_potential(&h->lattice, &charge, &coulomb, charge.centre);
}

static void check_hartree(struct host *h, bool reads_box)
{
    const struct gaussian charge = resolved_gaussian(&h->lattice, 1.5, 1);
    double *rho = density_of(h, &charge), sum = 0;
    const psa_address ionic = upload(rho, h->points);
    reset_gpu_data_(&h->points, rho, &h->rho);
    pad_solve_unpad(h, h->w2);
    finalize(h, ionic, &sum);
    double *potential = download(h->rho, h->points);
    for (int i = 0; i < h->points; i++)
        potential[i] -= rho[i];
    expect("potential", potential_error(&h->lattice, &charge, 1, &coulomb, potential), 1e-10);
    expect("energy", fabs(sum * h->volume_element / self_energy(h, charge) - 1), 1e-10);
    if (reads_box) { /* which the host never does, beyond the grid too */
        const struct lattice box =
            orthogonal_lattice((int64_t[]){h->box[0], h->box[1], h->box[2]}, h->lattice.periodic,
                               (double[]){0.3, 0.29, 0.28});
        expect("the box",
               potential_error(&box, &charge, 1, &coulomb,
                               download(h->w1, h->box[0] * h->box[1] * h->box[2])),
               1e-10);
    }
    cudafree_(&ionic);
}

/* Orbital i is (i + 1) times the root of one charge, which makes the sums over pairs simple. */
static void check_analytic_exchange(struct host *h)
{
    static const double occupations[ORBITALS] = {2, 2, 1.3, 0, 0.4};
    const struct gaussian charge = resolved_gaussian(&h->lattice, 1, 0.3);
    const double *rho = density_of(h, &charge);
    double *phi = doubles(ORBITALS * h->points), weight = 0;
    for (int i = 0; i < ORBITALS; i++) {
        weight += occupations[i] * (i + 1) * (i + 1);
        for (int p = 0; p < h->points; p++)
            phi[i * h->points + p] = (i + 1) * sqrt(rho[p] * h->volume_element);
    }
    const struct block own = {upload(phi, ORBITALS * h->points), allocate(ORBITALS * h->points),
                              occupations};
    for (int i = 0; i < ORBITALS; i++)
        for (int j = i; j < ORBITALS; j++)
            exchange_pair(h, own, i, own, j);
    synchronize_();
    const double *gradients = download(own.gradients, ORBITALS * h->points),
                 self = self_energy(h, charge);
    double error = 0;
    for (int i = 0; i < ORBITALS; i++) {
        double overlap = 0;
        for (int p = 0; p < h->points; p++)
            overlap += phi[p] * gradients[i * h->points + p];
        error += fabs(overlap / (-0.5 * (i + 1) * weight * self) - 1);
    }
    expect("exchange gradients", error, 1e-10);
    expect("exchange energy", fabs(*download(h->sum, 1) / (0.25 * weight * weight * self) - 1),
           1e-10);
    cudafree_(&own.orbitals);
    cudafree_(&own.gradients);
}

enum schedule {
    OWN_BLOCK,
    RECEIVED_BLOCK,
    RETURNED_BLOCK,
    REPEATED_PAIRS,
    WAVERING_OCCUPATIONS,
    SCHEDULES
};

/* Returns the gradients, then the sum, the last pair's e and its potential. */
static double *run_schedule(struct host *h, const double *phi, enum schedule schedule, bool waits)
{
    double occupations[2 * ORBITALS] = {2, 0, 1.7, 0.3, 2, 1, 0.9, 2, 0, 1.1};
    const int size = ORBITALS * h->points, all = 2 * size + 2 + h->points;
    const psa_address out = allocate(all), received = upload(phi + size, size);
    const struct block own = {upload(phi, size), out, occupations};
    const struct block other = {received, schedule == RETURNED_BLOCK ? out + 8 * size : 0,
                                occupations + ORBITALS};
    const bool is_own = schedule != RECEIVED_BLOCK && schedule != RETURNED_BLOCK;
    int error = 0;
    cudamemset_(&h->sum, &(int){0}, &(int){1}, &error);
    for (int i = 0; i < ORBITALS; i++) {
        for (int j = is_own && schedule != REPEATED_PAIRS ? i : 0; j < ORBITALS; j++) {
            occupations[j] += schedule == WAVERING_OCCUPATIONS ? 1e-9 : 0;
            exchange_pair(h, own, i, is_own ? own : other, j);
            if (waits)
                synchronize_();
        }
    }
    copy_gpu_data_(&(int){1}, &(psa_address){out + 16 * size}, &h->sum);
    poisson_cublas_daxpy_(&(int){1}, &(double){2}, &h->e, &(int){1}, &out, &(int){1},
                          &(int){2 * size + 1});
    copy_gpu_data_(&h->points, &(psa_address){out + 16 * size + 16}, &h->rho);
    double *results = download(out, all);
    cudafree_(&out);
    cudafree_(&received);
    cudafree_(&own.orbitals);
    return results;
}

/* A wait after each pair leaves nothing to fuse. */
static void check_schedules(struct host *h)
{
    static const char *const names[] = {"own block", "received block", "returned block",
                                        "repeated pairs", "wavering occupations"};
    const int size = 2 * ORBITALS * h->points;
    double *phi = doubles(size);
    for (int i = 0; i < size; i++)
        phi[i] = drand48() - 0.5;
    for (int schedule = 0; schedule < SCHEDULES; schedule++) {
        const double *fused = run_schedule(h, phi, schedule, false),
                     *plain = run_schedule(h, phi, schedule, true);
        expect(names[schedule],
               difference(fused, plain, size) + difference(fused + size, plain + size, 2) +
                   difference(fused + size + 2, plain + size + 2, h->points),
               1e-13);
        printf("# value %.9e %.9e\n", fused[size], fused[size / 3]);
    }
}

/* V is a Gaussian and epsilon a dip in a plateau, from which the density and `corr` follow. */
static void manufacture(const struct host *h, double *exact, double *rho, double *w, double *corr)
{
    for (int i = 0; i < h->points; i++) {
        double r[3], r2 = 0;
        lattice_point(&h->lattice, i, r);
        for (int c = 0; c < 3; c++)
            r2 += pow(r[c] - 0.49 * h->lattice.cell[4 * c], 2);
        const double a = 0.8, b = 0.3, dip = 4 * exp(-b * r2), root = 5 - dip, v = exp(-a * r2);
        exact[i] = v;
        rho[i] = -(root * root * (4 * a * a * r2 - 6 * a) - 8 * a * b * r2 * root * dip) * v /
                 (4 * M_PI);
        w[i] = 1 / root;
        corr[i] = -root * dip * (4 * b * b * r2 - 6 * b) / (4 * M_PI);
    }
}

static void check_pcg(struct host *h)
{
    const int points = h->points, *n = h->n;
    double *exact = doubles(points), *rho = doubles(points), *weights = doubles(points),
           *corrections = doubles(points);
    double *on_host = doubles(points), beta = 0, beta0 = 1, kappa = 0, square = 1, sum = 0;
    manufacture(h, exact, rho, weights, corrections);
    const psa_address p = allocate(points), q = allocate(points), x = allocate(points),
                      z = allocate(points);
    const psa_address r = upload(rho, points), w = upload(weights, points),
                      corr = upload(corrections, points);
    const psa_address alpha_at = allocate(1), beta_at = allocate(1), beta0_at = allocate(1);
#define STEP(name, result) \
    name##_reduction_kernel_(n, &h->rows, &p, &q, &r, &x, &z, &corr, &w, &alpha_at, &beta_at, \
                             &beta0_at, &h->e, &h->e, result)
    for (int i = 0; i < points; i++)
        on_host[i] = rho[i] * weights[i];
    for (int iteration = 0; iteration < 25 && square > 1e-22; iteration++) {
        beta0 = iteration > 0 ? beta : beta0;
        reset_gpu_data_(&points, on_host, &h->rho);
        pad_solve_unpad(h, h->rho);
        get_gpu_data_(&points, on_host, &h->rho);
        reset_gpu_data_(&points, on_host, &z);
        STEP(first, &beta);
        reset_gpu_data_(&(int){1}, &beta, &beta_at);
        reset_gpu_data_(&(int){1}, &beta0, &beta0_at);
        STEP(second, &kappa);
        reset_gpu_data_(&(int){1}, &(double){beta / kappa}, &alpha_at);
        STEP(third, &square);
        get_gpu_data_(&points, on_host, &z);
    }
    reset_gpu_data_(&points, rho, &h->rho);
    reset_gpu_data_(&points, download(x, points), &h->w1);
    unpad_data_(&h->w2, &h->w1, n, n + 2, n + 1, n, n + 2, n + 1);
    finalize(h, 0, &sum);
    expect("PCG", difference(download(h->rho, points), exact, points), 1e-6);
}

static void check_generation(enum generation generation)
{
    static const char *const names[] = {"free", "wire", "surface", "periodic"};
    static const int grids[4][2][3] = {{{37, 39, 41}, {0, 0, 0}},
                                       {{37, 39, 35}, {0, 0, 1}},
                                       {{36, 39, 35}, {1, 0, 1}},
                                       {{36, 30, 35}, {1, 1, 1}}};
    struct host hosts[4];
    for (int g = 0; g < 4; g++) /* all alive at once */
        hosts[g] =
            open_host(generation == HOST_2019 && g == 1 ? HOST_2019_WITHOUT_PLAN : generation,
                      grids[g][0], grids[g][1]);
    for (int g = 0; g < 4; g++) {
        subject = names[g];
        check_hartree(&hosts[g], g == 2);
        check_analytic_exchange(&hosts[g]);
    }
    subject = "free";
    check_pcg(&hosts[0]);
    check_schedules(&hosts[0]);
    for (int g = 0; g < 4; g++)
        close_host(&hosts[g]);
    printf("1..%d\n", tests);
}

static double *as_mpi_sees(psa_address array)
{
    return (double *)(intptr_t)array; // NOLINT(performance-no-int-to-ptr)
}

/* Two steps of the ring that sends gradients back, with memcpy for an MPI that knows no GPU. One
 * buffer receives both blocks, and the second arrives with no call of ours before its first use. */
static void check_ring(void)
{
    static const double occupations[ORBITALS] = {2, 2, 1.3, 0, 0.4};
    struct host h = open_host(HOST_1_9_6, (int[]){12, 10, 9}, (int[]){0, 0, 1});
    const int size = ORBITALS * h.points;
    const size_t bytes = 8 * (size_t)size;
    double *phi = doubles(3 * size), *sent = doubles(size), *results[2];
    int error = 0;
    for (int i = 0; i < 3 * size; i++)
        phi[i] = drand48() - 0.5;
    subject = "ring";
    for (int by_mpi = 0; by_mpi < 2; by_mpi++) {
        const struct block own = {upload(phi, size), upload(doubles(size), size), occupations},
                           guest = {allocate(size), allocate(size), occupations};
        results[by_mpi] = doubles(3 * size);
        for (int step = 1; step <= 2; step++) {
            cudamemset_(&guest.gradients, &(int){0}, &size, &error);
            synchronize_();
            if (by_mpi) {
                memcpy(sent, as_mpi_sees(own.orbitals), bytes);
                memcpy(as_mpi_sees(guest.orbitals), phi + step * size, bytes);
            } else {
                reset_gpu_data_(&size, phi + step * size, &guest.orbitals);
            }
            for (int p = 0; p < ORBITALS * ORBITALS; p++)
                exchange_pair(&h, own, p / ORBITALS, guest, p % ORBITALS);
            synchronize_();
            memcpy(results[by_mpi] + step * size,
                   by_mpi ? as_mpi_sees(guest.gradients) : download(guest.gradients, size), bytes);
        }
        get_gpu_data_(&size, results[by_mpi], &own.gradients);
    }
    expect("the orbitals that are sent", difference(sent, phi, size), 1e-300);
    expect("own and returned gradients", difference(results[1], results[0], 3 * size), 1e-13);
    printf("1..%d\n", tests);
}

/* What the host does with keys that it gets wrong, and what it is told before an exchange. */
/* The first solve is of a smaller grid, and leaves the rest of its box owing. */
static void check_two_scals(void)
{
    struct host h = open_host(HOST_1_9_6, (int[]){7, 7, 7}, (int[]){0, 0, 0});
    const int count = h.box[0] * h.box[1] * h.box[2];
    double *rho = doubles(h.points), *boxes[2];
    for (int p = 0; p < h.points; p++)
        rho[p] = sin(p * p);
    for (int k = 0; k < 2; k++) {
        reset_gpu_data_(&h.points, rho, &h.rho);
        pad_solve_unpad(&h, h.rho);
        gpu_psolver_execute(h.plan, h.w1, h.w2, (1 + k) * h.scal);
        boxes[k] = download(h.w1, count);
    }
    for (int p = 0; p < count; p++)
        boxes[0][p] *= 2;
    expect("twice the scal gives twice the box", difference(boxes[1], boxes[0], count), 1e-12);
}

static void misbehave(const char *how)
{
    struct host h = open_host(HOST_1_9_6, (int[]){36, 30, 35}, (int[]){1, 1, 1});
    const psa_address gradients = upload(doubles(h.points), h.points);
    size_t available = 0, total = 0;
    double sum = 0;
    cuda_get_mem_info_(&available, &total);
    printf("%s memory\n", available > 0 ? "some" : "no");
    h.w1 = strcmp(how, "freed-arrays") == 0 ? 0 : h.w1;
    pad_solve_unpad(&h, h.w2);
    finalize(&h, 0, &sum);
    if (strcmp(how, "stale-gradients") == 0)
        download(gradients, h.points);

    double *values = doubles(h.points);
    values[5] = NAN;
    const psa_address bad = upload(values, h.points);
    const struct block block = {bad, gradients, (double[]){2}};
    if (strcmp(how, "nan-solve") == 0) {
        reset_gpu_data_(&h.points, values, &h.rho);
        finalize(&h, 0, &sum);
    } else if (strcmp(how, "nan-exchange") == 0) {
        exchange_pair(&h, block, 0, block, 0);
        download(h.sum, 1);
    } else if (strcmp(how, "nan-solvent") == 0) {
        first_reduction_kernel_(h.n, &h.rows, &bad, &bad, &bad, &bad, &h.w1, &bad, &h.w2, &h.e,
                                &h.e, &h.e, &h.e, &h.e, &sum);
    } else if (strcmp(how, "sent-gradients") == 0) {
        exchange_pair(&h, block, 0, block, 0);
        synchronize_();
        printf("stale: %g\n", *as_mpi_sees(gradients));
    }
}

int main(int argc, char **argv)
{
    const char *mode = argc > 1 ? argv[1] : "";
    int64_t devices = 0;
    if (psa_device_count("auto", NULL, &devices) == PSA_ERROR_UNAVAILABLE)
        printf("1..0 # SKIP this backend is unavailable\n");
    else if (strcmp(mode, "1.9.6") == 0 || strcmp(mode, "2019") == 0)
        check_generation(strcmp(mode, "2019") == 0 ? HOST_2019 : HOST_1_9_6);
    else if (strcmp(mode, "ring") == 0)
        check_ring();
    else if (strcmp(mode, "two-scals") == 0)
        check_two_scals();
    else
        misbehave(mode);
    return failures > 0;
}
