/* Gathering, summing and comparing small arrays in host memory over the ranks. These calls wait. */
#include <stdlib.h>

#include "orbitals/communicator.h"

/* Ranks may come to one cell by sums in different orders. The second is for a cosine of 0. */
#define RELATIVE_LEEWAY 1e-11
#define ABSOLUTE_LEEWAY 1e-14

int psai_pass_back(psa_communicator *communicator, int64_t distance, const void *out,
                   int64_t out_bytes, void *in, int64_t in_bytes)
{
    psai_start_swap(
        communicator, NUMBERS,
        (struct message){rank_after(communicator, -distance), host_address(out), out_bytes},
        (struct message){rank_after(communicator, distance), host_address(in), in_bytes});
    psai_finish_swap(communicator, NUMBERS);
    return communicator->call.is_broken ? psai_finish_agreement(communicator) : PSA_OK;
}

/* Bruck's rounds: a rank passes on all that it has so far, which is the parts of the next ranks.
 * Those may wrap round the end of the array, so each round has two swaps. */
int psai_gather(psa_communicator *communicator, void *array, size_t size, const int64_t *starts)
{
    const int64_t ranks = ranks_in(communicator);
    for (int64_t gap = 1; gap < ranks; gap *= 2) {
        for (int64_t wraps = 0; wraps < 2; wraps++) {
            int64_t bounds[2][2]; /* of what goes and what comes, in bytes */
            for (int k = 0; k < 4; k++) {
                const int64_t part = rank_after(communicator, k / 2 * gap) +
                                     k % 2 * min64(gap, ranks - gap),
                              kept = max64(0, min64(ranks, part - wraps * ranks));
                bounds[k / 2][k % 2] = (starts != NULL ? starts[kept] : kept) * (int64_t)size;
            }
            PSA_TRY(psai_pass_back(communicator, gap, (char *)array + bounds[0][0],
                                   bounds[0][1] - bounds[0][0], (char *)array + bounds[1][0],
                                   bounds[1][1] - bounds[1][0]));
        }
    }
    return PSA_OK;
}

int psai_gather_starts(psa_communicator *communicator, int64_t count, int64_t *starts)
{
    starts[0] = 0;
    starts[1 + rank_in(communicator)] = count;
    PSA_TRY(psai_gather(communicator, starts + 1, sizeof *starts, NULL));
    for (int64_t rank = 0; rank < ranks_in(communicator); rank++)
        starts[rank + 1] += starts[rank];
    return PSA_OK;
}

/* Each rank adds up one part, and hands it round. */
static int sum_parts(psa_communicator *communicator, double *values, int64_t count, int64_t *starts,
                     double *terms)
{
    const int64_t rank = communicator->rank, ranks = communicator->ranks;
    for (int64_t r = 0; r <= ranks; r++)
        starts[r] = count * r / ranks;
    PSA_TRY(psai_agree(communicator, PSA_OK));
    for (int64_t distance = 1; distance < ranks; distance++) {
        const int64_t to = rank_after(communicator, -distance),
                      own = starts[rank + 1] - starts[rank];
        PSA_TRY(psai_pass_back(communicator, distance, values + starts[to],
                               (starts[to + 1] - starts[to]) * REAL_BYTES, terms,
                               own * REAL_BYTES));
        for (int64_t i = 0; i < own; i++)
            values[starts[rank] + i] += terms[i];
    }
    return psai_gather(communicator, values, sizeof *values, starts);
}

int psai_sum_over_ranks(psa_communicator *communicator, double *values, int64_t count)
{
    if (communicator == NULL)
        return PSA_OK;
    int64_t *starts = calloc((size_t)communicator->ranks + 1, sizeof *starts);
    double *terms = calloc((size_t)(count / communicator->ranks + 1), sizeof *terms);
    const int status = starts != NULL && terms != NULL
                           ? sum_parts(communicator, values, count, starts, terms)
                           : PSA_OUT_OF_HOST_MEMORY("a sum over the ranks");
    free(starts);
    free(terms);
    return status;
}

int psai_true_on_all(psa_communicator *communicator, bool *is_true)
{
    double objections = !*is_true;
    PSA_TRY(psai_sum_over_ranks(communicator, &objections, 1));
    *is_true = objections == 0;
    return PSA_OK;
}

/* Numbers are all the same if their mean square is their squared mean. */
int psai_have_one_mark(psa_communicator *communicator, int64_t mark, bool *is_so)
{
    double sums[2] = {(double)mark, (double)(mark * mark)};
    PSA_TRY(psai_sum_over_ranks(communicator, sums, 2));
    *is_so = mark >= 0 && sums[0] * sums[0] == sums[1] * (double)ranks_in(communicator);
    return PSA_OK;
}

int psai_sum_on_device(psa_communicator *communicator, psa_context *context, psa_address values,
                       int64_t count, double *on_host)
{
    if (ranks_in(communicator) == 1)
        return PSA_OK;
    PSA_TRY(psai_download(context, on_host, values, count * REAL_BYTES));
    PSA_TRY(psai_sum_over_ranks(communicator, on_host, count));
    return psai_upload(context, values, on_host, count * REAL_BYTES);
}

/* If each rank agrees with the next, all agree. */
int psai_compare_claims(psa_communicator *communicator, const psa_plan *plan,
                        const psa_green *green, struct claims *claims)
{
    static const char *const names[3][3] = {{"n[0]", "periodic[0]", "padded_x"},
                                            {"n[1]", "periodic[1]", "padded_y"},
                                            {"n[2]", "periodic[2]", "padded_z"}};
    for (int a = 0; a < 3; a++) {
        claim(claims, names[a][0], (double)plan->n[a]);
        claim(claims, names[a][1], plan->periodic[a]);
        claim(claims, names[a][2], plan->part.count > 0 ? (double)plan->padded[a] : 0);
    }
    const int first_of_green = claims->count;
    if (green != NULL)
        psai_green_properties(green, claims->of + first_of_green);
    double own[MAX_CLAIMS], next[MAX_CLAIMS];
    for (int k = 0; k < MAX_CLAIMS; k++)
        own[k] = next[k] = claims->of[k].value;
    PSA_TRY(psai_agree(communicator, PSA_OK));
    if (communicator->ranks > 1)
        PSA_TRY(psai_pass_back(communicator, 1, own, sizeof own, next, sizeof next));
    for (int k = 0; k < MAX_CLAIMS && claims->of[k].name != NULL; k++)
        PSA_REQUIRE(!(fabs(own[k] - next[k]) > RELATIVE_LEEWAY * fabs(own[k]) + ABSOLUTE_LEEWAY),
                    "%s%s differs between the ranks: it is %.12g here, and %.12g on rank %" PRId64,
                    k >= first_of_green ? "the Green's function's " : "", claims->of[k].name,
                    own[k], next[k], rank_after(communicator, 1));
    return PSA_OK;
}
