/* Finding the pairs that do not overlap. By Parseval's theorem,
 *     |(ij|ij)| <= max|M| dV sum of |phi_i|^2 |phi_j|^2,
 * and by Cauchy-Schwarz on each block of the grid, that sum is at most the dot product of the two
 * orbitals' block norms. So the orbitals are read once, and the bound is strict. */
#include <stdlib.h>

#include "green/green.h"
#include "solver/pairs.h"

enum { BLOCKS_PER_AXIS = 12 };

struct screen {
    int64_t blocks;
    double *norms[2]; /* [orbital][block] of each side */
    double weight;    /* max|M| dV */
    int64_t (*kept)[2], kept_count, skipped;
    double bound;
};

static int find_weight(const psa_green *green, double *weight)
{
    double *values = NULL, largest = 0;
    const int status = psai_green_fetch(green, &values);
    for (int64_t k = 0; status == PSA_OK && k < product3(green->stored.layout.stored); k++)
        largest = fmax(largest, fabs(values[k]));
    free(values);
    *weight = largest * (double)product3(green->plan->padded) * green->volume_element;
    return status;
}

static int find_norms(psa_plan *plan, const psa_pairs *pairs, int side, struct screen *screen)
{
    const struct orbital_set *set = &pairs->set[side];
    struct grid_job job = {.op = GRID_block_norm, .args.doubles = pairs->is_complex ? 2 : 1};
    for (int a = 0; a < 3; a++) {
        job.args.n[a] = plan->n[a];
        job.args.edge[a] = ceil_div(plan->n[a], BLOCKS_PER_AXIS);
        job.args.outputs[a] = ceil_div(plan->n[a], job.args.edge[a]);
    }
    screen->blocks = product3(job.args.outputs);
    const int64_t bytes = screen->blocks * REAL_BYTES;
    screen->norms[side] = malloc((size_t)((set->count + 1) * bytes));
    if (screen->norms[side] == NULL)
        return PSA_OUT_OF_HOST_MEMORY("the orbitals' norms");
    const int64_t copied = pairs->is_on_host ? pairs_stride(pairs, plan, 0) * REAL_BYTES : 0;
    PSA_TRY(psai_workspace(plan, WORKSPACE_SOLVER, bytes + copied, &job.to));
    for (int64_t i = 0; i < set->count; i++) {
        job.from = set->orbitals + i * pairs_stride(pairs, plan, set->orbital_leading) * REAL_BYTES;
        if (pairs->is_on_host) {
            PSA_TRY(psai_upload(plan->context, job.to + bytes, host_pointer(job.from), copied));
            job.from = job.to + bytes;
        }
        PSA_TRY(psai_grid_op(plan->context, &job));
        PSA_TRY(
            psai_download(plan->context, screen->norms[side] + i * screen->blocks, job.to, bytes));
    }
    return PSA_OK;
}

static void judge(const psa_pairs *pairs, int64_t i, int64_t j, double threshold,
                  struct screen *screen)
{
    const double *a = screen->norms[PSA_LEFT] + i * screen->blocks;
    const double *b = screen->norms[pairs->has_two_sets] + j * screen->blocks;
    double most = 0;
    for (int64_t k = 0; k < screen->blocks; k++)
        most += screen->weight * a[k] * b[k];
    if (isless(most, threshold)) { /* so a NaN is kept, and shows in the result */
        const double share = !pairs->has_two_sets && i == j ? 0.5 : 1;
        screen->bound += fabs(share * pairs->scale * pairs_side(pairs, PSA_LEFT)->occupations[i] *
                              pairs_side(pairs, PSA_RIGHT)->occupations[j]) *
                         most;
        screen->skipped++;
    } else {
        screen->kept[screen->kept_count][PSA_LEFT] = i;
        screen->kept[screen->kept_count++][PSA_RIGHT] = j;
    }
}

static int run_screen(psa_plan *plan, const psa_green *green, const psa_pairs *pairs,
                      double threshold, struct screen *screen)
{
    const int64_t left = pairs_side(pairs, PSA_LEFT)->count,
                  right = pairs_side(pairs, PSA_RIGHT)->count;
    screen->kept = malloc((size_t)(left * right + 1) * sizeof *screen->kept);
    if (screen->kept == NULL)
        return PSA_OUT_OF_HOST_MEMORY("the list of pairs");
    PSA_TRY(find_weight(green, &screen->weight));
    PSA_TRY(find_norms(plan, pairs, PSA_LEFT, screen));
    if (pairs->has_two_sets)
        PSA_TRY(find_norms(plan, pairs, PSA_RIGHT, screen));
    for (int64_t i = 0; i < left; i++)
        for (int64_t j = pairs->has_two_sets ? 0 : i; j < right; j++)
            judge(pairs, i, j, threshold, screen);
    return PSA_OK;
}

int psa_pairs_screen(psa_pairs *pairs, psa_plan *plan, const psa_green *green, double threshold,
                     int64_t *skipped, double *bound)
{
    PSA_TRY(psai_check_orbitals(plan, green, pairs));
    PSA_REQUIRE(isgreaterequal(threshold, 0.0), "threshold is %g: it must not be negative",
                threshold);
    PSA_REQUIRE_POINTER(skipped);
    PSA_REQUIRE_POINTER(bound);
    struct screen screen = {.kept = NULL};
    const int status =
        PSA_SPAN(plan->context, "screen", run_screen(plan, green, pairs, threshold, &screen));
    free(screen.norms[PSA_LEFT]);
    free(screen.norms[PSA_RIGHT]);
    free(status == PSA_OK ? pairs->list : screen.kept);
    if (status == PSA_OK) {
        pairs->list = screen.kept;
        pairs->list_count = screen.kept_count;
        *skipped = screen.skipped;
        *bound = screen.bound;
    }
    return status;
}
