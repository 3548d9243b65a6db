/* The three steps of the host's own conjugate gradients, for implicit solvent. */
#include "abi.h"
#include "arrays.h"
#include "boxes.h"

/* All three take the same arguments, and each uses a few. */
#if defined(__GNUC__)
#pragma GCC diagnostic ignored "-Wunused-parameter"
#endif
// NOLINTBEGIN(misc-unused-parameters)

static double scalar_at(psa_address address)
{
    double value = 0;
    MUST(psa_memory_download(psab_context(), &value, psab_read(address, 1), sizeof value));
    return value;
}

static psa_address input(psa_address array, int64_t count)
{
    return psab_read(psab_work_array(array), count);
}

static psa_address output(psa_address array, int64_t count)
{
    return psab_update(psab_work_array(array), count);
}

/* y = a x + b y */
static void combine(int64_t count, double a, psa_address x, double b, psa_address y)
{
    const psa_address result = output(y, count);
    MUST(psa_stage_combine(psab_context(), count, a, input(x, count), b, result, result));
}

/* product = a w */
static void multiply(int64_t count, psa_address a, psa_address w, psa_address product)
{
    MUST(psa_stage_pre(psab_context(), count, 1, input(a, count), input(w, count),
                       output(product, count)));
}

static double dot(int64_t count, psa_address a, psa_address b)
{
    return psab_dot(count, input(a, count), input(b, count), SUM_OF_SOLVENT);
}

void first_reduction_kernel_(PCG_PARAMETERS)
{
    const int64_t count = (int64_t)*nx * *nyz;
    psab_flush();
    multiply(count, *z, *w, *z);
    *result = dot(count, *r, *z);
}

void second_reduction_kernel_(PCG_PARAMETERS)
{
    const int64_t count = (int64_t)*nx * *nyz;
    psab_flush();
    const double t = scalar_at(*beta) / scalar_at(*beta0);
    combine(count, 1, *z, t, *p);
    combine(count, 1, *r, t, *q);
    MUST(psa_stage_post(psab_context(), count, 1, input(*corr, count), input(*z, count),
                        output(*q, count)));
    *result = dot(count, *p, *q);
}

void third_reduction_kernel_(PCG_PARAMETERS)
{
    const int64_t count = (int64_t)*nx * *nyz;
    psab_flush();
    const double step = scalar_at(*alpha);
    combine(count, step, *p, 1, *x);
    combine(count, -step, *q, 1, *r);
    multiply(count, *r, *w, *z);
    *result = dot(count, *r, *r);
}

// NOLINTEND(misc-unused-parameters)
