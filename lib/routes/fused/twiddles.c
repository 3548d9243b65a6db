/* The tables of kernels/transform.cl. */
#include <stdlib.h>

#include "ops/line_fft.h"
#include "routes/fused/fused.h"

static int64_t table_size(const struct axis_split *split)
{
    return (split->is_chirped ? 3 : 1) * split_size(split) + (int64_t)split->middle * split->last;
}

/* In the order that kernels/transform.cl states. */
static int write_tables(const struct axis_split *split, double (*roots)[2])
{
    const int64_t size = split_size(split), span = (int64_t)split->middle * split->last;
    for (int64_t i = 0; i < size; i++)
        psai_unit_root(i / span * (i % span), size, *roots++);
    for (int64_t i = 0; i < span; i++)
        psai_unit_root(i / split->last * (i % split->last), span, *roots++);
    return split->is_chirped ? psai_chirp_tables(split->length, size, roots[0], roots[size])
                             : PSA_OK;
}

int psai_upload_twiddles(psa_context *context, const struct axis_split splits[3], int64_t each,
                         psa_address twiddles[3])
{
    const int64_t count = table_size(splits) + table_size(splits + 1) + table_size(splits + 2);
    PSA_TRY(psai_allocate(context, count * each, "psa:plan", twiddles));
    double(*roots)[2] = calloc((size_t)count, sizeof *roots);
    if (roots == NULL)
        return PSA_OUT_OF_HOST_MEMORY("twiddles");
    int status = PSA_OK;
    for (int64_t a = 0, start = 0; status == PSA_OK && a < 3; start += table_size(splits + a++)) {
        twiddles[a] = twiddles[0] + start * each;
        status = write_tables(splits + a, roots + start);
    }
    if (each < COMPLEX_BYTES)
        psai_narrow((double *)roots, 2 * count);
    if (status == PSA_OK)
        status = psai_upload(context, twiddles[0], roots, count * each);
    free(roots);
    return status;
}
