/* A job's hook on the spectrum, for each kind of boundary, against the route's own solve.
 *
 *     spectrum_hook BACKEND */
#include <stdio.h>
#include <stdlib.h>

#include "green/green.h"
#include "routes/routes.h"

enum { POINTS = 5 * 3 * 6 };

#define EXPECT(condition) \
    ((condition) ? (void)0 \
                 : (printf("line %d: %s: %s\n", __LINE__, #condition, psai_message()), exit(1)))
#define OK(call) EXPECT((call) == PSA_OK)

struct seen {
    psa_plan *plan;
    double charge; /* the spectrum at 0, before the product */
    int pairs;
};

/* Doubles the density, and makes the potential half as large again. */
static int triple(void *data, psa_address spectrum, bool is_multiplied, const struct tile *tile,
                  const struct tile_pair *pair)
{
    struct seen *seen = data;
    if (!is_multiplied)
        PSA_TRY(psai_download(seen->plan->context, &seen->charge, spectrum, REAL_BYTES));
    seen->pairs += !is_multiplied && tile != NULL && pair == tile->pair;
    return psai_combine(seen->plan->context, 2 * product3(seen->plan->padded),
                        is_multiplied ? 1.5 : 2, spectrum, 0, 0, spectrum);
}

static void expect_tripled(psa_context *context, psa_address hooked, psa_address plain,
                           int64_t count)
{
    double values[2][2 * POINTS], largest = 0;
    OK(psai_download(context, values[0], hooked, count * REAL_BYTES));
    OK(psai_download(context, values[1], plain, count * REAL_BYTES));
    for (int64_t i = 0; i < count; i++)
        largest = fmax(largest, fabs(values[1][i]));
    for (int64_t i = 0; i < count; i++)
        EXPECT(largest > 0 && fabs(values[0][i] - 3 * values[1][i]) < 1e-12 * largest);
}

static void check_kind(psa_context *context, const int64_t periodic[3], bool is_complex)
{
    const int64_t size = POINTS * (is_complex ? 2 : 1), bytes = size * REAL_BYTES;
    double rho[2 * POINTS], charge = 0;
    for (int64_t i = 0; i < size; i++) {
        rho[i] = drand48();
        charge += is_complex && i % 2 == 1 ? 0 : rho[i];
    }
    psa_green *green = NULL;
    struct seen seen = {.plan = NULL};
    const struct spectrum_hook hook = {triple, &seen};
    psa_address in = 0;
    OK(psa_plan_create(context, (const int64_t[]){5, 3, 6}, periodic, NULL, &seen.plan));
    OK(psa_green_create(seen.plan, (const double[]){0.3, 0.35, 0.4}, NULL, &green));
    OK(psa_memory_allocate(context, 4 * bytes, "test", &in));
    OK(psa_memory_upload(context, in, rho, bytes));
    const psa_address out[2] = {in + bytes, in + 2 * bytes}, sums = in + 3 * bytes;
    for (int64_t k = 0; k < 2; k++)
        OK(psai_run(seen.plan, &(struct job){{in, .is_complex = is_complex},
                                             {&green->stored, .hook = k == 0 ? &hook : NULL},
                                             .sink = {out[k], .sum = sums + k * REAL_BYTES}}));
    expect_tripled(context, out[0], out[1], size);
    expect_tripled(context, sums, sums + REAL_BYTES, 1);
    EXPECT(fabs(seen.charge / charge - 1) < 1e-13);

    const struct tile tile = {
        {in, in}, .stride = {size, size}, .pair_count = 1, .pair = {{.is_own = true}}};
    OK(psai_fill(context, out[0], 0, 2 * bytes));
    OK(psai_begin_tiles(seen.plan, &(struct tile_shape){.is_complex = is_complex}));
    for (int k = 0; k < 2; k++) {
        const struct gradients sink = {{out[k], out[k]}, {size, size}, {{1}, {1}}, -1};
        OK(psai_run(seen.plan, &(struct job){{0, &tile, is_complex, 1},
                                             {&green->stored, .hook = k == 0 ? &hook : NULL},
                                             .sink.gradients = &sink}));
    }
    expect_tripled(context, out[0], out[1], size);
    EXPECT(seen.pairs == 1);
}

int main(int argc, char **argv)
{
    psa_context *context = NULL;
    psa_options *options = NULL;
    OK(psa_options_create(&options));
    OK(psa_options_parse(options,
                         argc > 1 && argv[1][0] == 'o' ? "route=general" : "")); /* few kernels */
    OK(psa_context_create(argc > 1 ? argv[1] : "auto", options, &context));
    const int64_t kinds[][3] = {{0, 0, 0}, {0, 0, 1}, {1, 0, 1}, {1, 1, 1}};
    for (int k = 0; k < 2 * PSA_COUNT_OF(kinds); k++)
        check_kind(context, kinds[k / 2], k % 2);
    OK(psa_options_destroy(options));
    return psa_context_destroy(context);
}
