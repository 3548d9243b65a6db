/* The three steps of the host's own conjugate gradients, for implicit solvent. */
#include "abi.h"
#include "arrays.h"
#include "calls.h"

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

/* y = a x + b y */
static void combine(int64_t count, double a, psa_address x, double b, psa_address y)
{
    MUST(psa_stage_combine(psab_context(), count, a, psab_read(x, count), b, psab_update(y, count),
                           y));
}

/* product = a w */
static void multiply(int64_t count, psa_address a, psa_address w, psa_address product)
{
    psab_read(a, count);
    MUST(psa_stage_pre(psab_context(), count, 1, a, psab_read(w, count),
                       psab_write(product, count)));
}

void first_reduction_kernel_(PCG_PARAMETERS)
{
    const int64_t count = (int64_t)*nx * *nyz;
    psab_flush();
    multiply(count, *z, *w, *z);
    *result = psab_dot(count, psab_read(*r, count), *z);
}

void second_reduction_kernel_(PCG_PARAMETERS)
{
    const int64_t count = (int64_t)*nx * *nyz;
    psab_flush();
    const double t = scalar_at(*beta) / scalar_at(*beta0);
    combine(count, 1, *z, t, *p);
    combine(count, 1, *r, t, *q);
    MUST(psa_stage_post(psab_context(), count, 1, psab_read(*corr, count), *z, *q));
    *result = psab_dot(count, *p, *q);
}

void third_reduction_kernel_(PCG_PARAMETERS)
{
    const int64_t count = (int64_t)*nx * *nyz;
    psab_flush();
    const double step = scalar_at(*alpha);
    combine(count, step, *p, 1, *x);
    combine(count, -step, *q, 1, *r);
    multiply(count, *r, *w, *z);
    *result = psab_dot(count, *r, *r);
}

// NOLINTEND(misc-unused-parameters)
