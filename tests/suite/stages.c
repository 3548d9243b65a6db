/* Each stage against a plain loop, and the stages together against the fused calls. */
#include "reference.h"

static void check_pointwise(int64_t count)
{
    note("%" PRId64 " elements", count);
    const double *a = random_array(count), *b = random_array(count);
    double *expected = zeros(count);
    const psa_address on_a = on_device(a, count), on_b = on_device(b, count);
    const psa_address result = device_array(count), sums = on_device((double[]){9, 0.5}, 2);

    OK(psa_stage_pre(context, count, 1.5, on_a, on_b, result));
    for (int64_t i = 0; i < count; i++)
        expected[i] = 1.5 * a[i] * b[i];
    CLOSE(from_device(result, count), expected, count, 1e-15);

    OK(psa_stage_post(context, count, -0.25, on_a, on_a, result));
    for (int64_t i = 0; i < count; i++)
        expected[i] -= 0.25 * a[i] * a[i];
    CLOSE(from_device(result, count), expected, count, 1e-14);

    OK(psa_stage_combine(context, count, 2, result, -3, on_b, result));
    for (int64_t i = 0; i < count; i++)
        expected[i] = 2 * expected[i] - 3 * b[i];
    CLOSE(from_device(result, count), expected, count, 1e-14);

    OK(psa_stage_reduce(context, count, result, on_b, sums));
    OK(psa_stage_accumulate(context, -2, sums, sums + 8));
    const double sum = dot(expected, b, count);
    CLOSE(from_device(sums, 2), ((double[]){sum, 0.5 - 2 * sum}), 2, 1e-13);
}

CASE(TINY, stages_against_plain_loops)
{
    for (int64_t count = 0; count < 3000; count = 7 * count + 1)
        check_pointwise(count);
}

CASE(QUICK, stages_on_more_than_one_pass_of_blocks)
{
    check_pointwise(700001);
}

CASE(TINY, stages_pad_convolve_unpad)
{
    for (int kind = 0; kind < KINDS; kind++) {
        const struct solver s = random_solver(small_grid(kind), "");
        const double *rho = random_array(s.points);
        const psa_address grid = on_device(rho, s.points), result = device_array(s.points);
        REFUSED(psa_stage_convolve(s.plan, s.green), "psa_stage_pad first");
        OK(psa_stage_pad(s.plan, grid));
        OK(psa_stage_convolve(s.plan, s.green));
        OK(psa_stage_unpad(s.plan, result));
        CLOSE(from_device(result, s.points), reference_solve(&s, rho, false), s.points, ROUNDING);
    }
}

static void staged_pair(const struct solver *s, psa_address phi, psa_address gradients,
                        const double *f, int i, int j, psa_address scratch)
{
    const int64_t count = s->points, bytes = 8 * count;
    const psa_address rho = scratch + 16, potential = rho + bytes;
    OK(psa_stage_pre(context, count, 1, phi + i * bytes, phi + j * bytes, rho));
    OK(psa_stage_pad(s->plan, rho));
    OK(psa_stage_convolve(s->plan, s->green));
    OK(psa_stage_unpad(s->plan, potential));
    OK(psa_stage_reduce(context, count, rho, potential, scratch + 8));
    OK(psa_stage_accumulate(context, (i == j ? -0.5 : -1) * f[i] * f[j] * s->volume_element,
                            scratch + 8, scratch));
    OK(psa_stage_post(context, count, -f[j], potential, phi + j * bytes, gradients + i * bytes));
    if (i != j)
        OK(psa_stage_post(context, count, -f[i], potential, phi + i * bytes,
                          gradients + j * bytes));
}

CASE(QUICK, stages_equal_the_fused_exchange)
{
    enum { COUNT = 6 };
    for (int kind = 0; kind < KINDS; kind++) {
        const struct solver s = coulomb_solver(small_grid(kind), "");
        const struct orbitals set = random_orbitals(&s, COUNT, false);
        const int64_t size = COUNT * s.points;
        const psa_address phi = on_device(set.values, size),
                          staged = on_device(set.gradients, size);
        const psa_address scratch = on_device(zeros(2 + 2 * s.points), 2 + 2 * s.points);
        for (int i = 0; i < COUNT; i++)
            for (int j = i; j < COUNT; j++)
                staged_pair(&s, phi, staged, set.occupations, i, j, scratch);
        psa_pairs *pairs = new_pairs();
        const psa_address fused = describe_side(pairs, PSA_LEFT, &set, s.points);
        double energy = 0;
        OK(psa_exchange(s.plan, s.green, pairs, &energy));
        CLOSE(&energy, from_device(scratch, 1), 1, 1e-13);
        CLOSE(from_device(fused, size), from_device(staged, size), size, 1e-13);
    }
}
