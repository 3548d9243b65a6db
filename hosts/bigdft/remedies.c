/* The wrapper of apply_kernel_ reads the host's description of a solve, and then lets the host make
 * its calls. The remedies act when the solve itself arrives, where that description can be checked
 * against our own plan. */
#include "remedies.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "arrays.h"
#include "boxes.h"
#include "settings.h"
#include "skew.h"

/* The host keeps a solver's arrays on the device if 44 bytes are free for each padded point, and
 * those of its conjugate gradients too if 100 are. */
enum { BYTES_FOR_SOLVER_ALONE = 64 };

static struct {
    bool is_running, is_known;
    struct host_solve solve;
} applying;
static double pair_factor; /* 0 unless the next solve is that of a pair */
static bool may_lack_wraps;

void psab_note_solver_begun(void)
{
    static bool has_begun;
    may_lack_wraps |= !has_begun;
    has_begun = true;
}

void psab_note_pair(double factor)
{
    pair_factor = factor;
}

size_t psab_free_bytes_for_set_up(size_t free_bytes, size_t plan_bytes, int64_t padded_points)
{
    const struct host_settings *host = psab_host_settings();
    const size_t cap = plan_bytes + BYTES_FOR_SOLVER_ALONE * (size_t)padded_points;
    return (!host->is_wrapped || host->needs_own_pcg) && free_bytes > cap ? cap : free_bytes;
}

static bool is_crystal(const int64_t periodic[3])
{
    return periodic[0] && periodic[1] && periodic[2];
}

static bool describes(const struct host_solve *solve, const struct solver *solver, double scal)
{
    return solve->is_on_device && solve->scal == scal &&
           memcmp(solve->lengths, solver->lengths, sizeof solve->lengths) == 0 &&
           memcmp(solve->periodic, solver->periodic, sizeof solve->periodic) == 0;
}

static void warn_of_missing_wraps(void)
{
    if (may_lack_wraps && psab_is_first_rank())
        psab_warn("this BigDFT was linked without the wraps of apply_kernel_ and pkernel_init, so "
                  "its energies and stress are wrong in crystals and skew slabs. On x86-64, "
                  "configure psolver and bigdft again, with --with-psolveraccel or with "
                  "`pkg-config --libs psolver-accel-bigdft` in LDFLAGS, and build both anew");
    may_lack_wraps = false;
}

/* The host divides a product of orbitals by the product of the spacings, which in a skew cell is
 * not the volume element. Its own solver is wrong by that, too. Where the device forms the product,
 * the energy's weight has the same slip, and this one factor on the potential mends both the energy
 * and the gradients. Elsewhere the host does those sums, and the first pair gives itself away: an
 * orbital's square sums to 1 with the wrong element, as no density does. */
static double factor_of_skew_pair(struct solver *solver, const struct host_solve *solve)
{
    const double *h = solve->spacing, box_element = h[0] * h[1] * h[2],
                 factor = box_element / solve->volume_element;
    if (pair_factor != 0) {
        if (fabs(pair_factor * box_element - 1) > 1e-12)
            return 1;
        if (!solver->has_skew_pairs && psab_is_first_rank())
            psab_warn("in a skew cell, BigDFT's own exact exchange is too weak: its energy by the "
                      "factor %.6f. This run has the true one, and so differs from \"accel: none\"",
                      1 / (factor * factor));
        solver->has_skew_pairs = true;
        return factor;
    }
    double sum = 0;
    for (int64_t p = 0; p < volume(solve->n); p++)
        sum += solve->rho[p];
    if (solver->has_skew_pairs || fabs(sum * box_element - 1) < fmin(1e-2, (factor - 1) / 4))
        psab_stop(
            "this route of BigDFT's exact exchange is wrong in a skew cell, on its own solver "
            "too, and we can mend it only for occupied orbitals that stay on the device. Leave "
            "PSA_BIGDFT_MPI=staged out, ask for no virtual states and use enough ranks for the "
            "orbitals to fit. In 1.9.6, \"perf: {exctxpar: BC}\" is right as it is");
    return 1;
}

static void add_constant(psa_address box, int64_t count, double constant)
{
    double *values = psab_resize(NULL, count, sizeof *values);
    psab_flush();
    psab_download(values, box, count);
    for (int64_t p = 0; p < count; p++)
        values[p] += constant;
    psab_upload(box, values, count);
    free(values);
}

void psab_solve_as_host_would(struct solver *solver, psa_address box, double scal)
{
    const struct host_solve *solve = &applying.solve;
    double mean = 0;
    if (!applying.is_running) {
        warn_of_missing_wraps();
    } else if (solver->periodic[0] + solver->periodic[1] + solver->periodic[2] >= 2) {
        if (!applying.is_known || !describes(solve, solver, scal))
            psab_stop("this BigDFT is neither 1.9.6 nor that of 2019 as gfortran builds them, so "
                      "we cannot read its cell. It leaves the angles, the mean of the potential "
                      "and the stress of a crystal or slab out of what it tells us. Take "
                      "\"accel: CUDA\" out of the input");
        if (solve->is_skew) {
            psab_mend_skew_kernel(solver, solve);
            scal *= factor_of_skew_pair(solver, solve);
        }
        if (is_crystal(solve->periodic))
            mean = solve->integral / (solve->volume_element * (double)volume(solve->n));
    }
    pair_factor = 0;
    psab_solve_box(solver, box, scal);
    if (mean != 0)
        add_constant(box, volume(solver->box), mean);
}

/* 1.9.6 takes the Hartree stress of a solve on the device for 0. It is wanted once for each set of
 * forces, and the host's own solver has it in the host's own conventions. */
static void solve_with_stress(const struct host_routines *host, const struct host_call *call)
{
    const struct host_solve *solve = &applying.solve;
    double stress[6], *box = psab_resize(NULL, 2 * volume(solve->box), sizeof *box);
    psab_solve_on_host(host, *call, stress, box);
    free(box);
    run_host_call(call);
    memcpy(solve->stress, stress, sizeof stress);
}

/* 2019 keeps the solve for the forces on its CPU, with the lengths that it chose for the device.
 * Along a free axis its own transforms cannot take all of those, and only a crystal has a stress.
 */
static void solve_for_forces(const struct host_call *call)
{
    struct host_solve *solve = &applying.solve;
    const int64_t *n = solve->n, *b = solve->box;
    double *grid = psab_resize(NULL, volume(n), sizeof *grid);
    memcpy(grid, solve->rho, (size_t)volume(n) * sizeof *grid);
    solve->is_on_device = true;
    psab_solve_on_device(*call, grid);
    memset(solve->host_box, 0, (size_t)volume(b) * sizeof *grid);
    for (int64_t row = 0; row < n[1] * n[2]; row++)
        memcpy(solve->host_box + b[0] * (row % n[1] + b[1] * (row / n[1])), grid + n[0] * row,
               (size_t)n[0] * sizeof *grid);
    if (solve->updates_rho)
        memcpy(solve->rho, grid, (size_t)volume(n) * sizeof *grid);
    free(grid);
}

void psa_bigdft_apply_kernel(const struct host_routines *host, const struct host_call *call)
{
    const struct host_solve *solve = &applying.solve;
    psab_require_routine(call, "apply_kernel_");
    applying.is_running = true;
    applying.is_known =
        psab_read_solve(psab_host_settings()->generation, host, call, &applying.solve);
    const bool is_for_forces =
        applying.is_known && solve->is_accelerated && solve->wants_stress && pair_factor == 0;
    if (is_for_forces && solve->is_on_device && is_crystal(solve->periodic))
        solve_with_stress(host, call);
    else if (is_for_forces && !solve->is_on_device && !is_crystal(solve->periodic))
        solve_for_forces(call);
    else
        run_host_call(call);
    applying.is_running = false;
}
