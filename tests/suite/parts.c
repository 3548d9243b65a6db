/* A solve in parts, with the transposes done by hand. */
#include "reference.h"

enum { MAX_PARTS = 7 };

static void destroy_plan(void *plan)
{
    psa_plan_destroy(plan);
}

static void check_parts(struct grid grid, const double *cell, int64_t parts)
{
    struct solver whole = plan_only(grid, "");
    OK(psa_green_create_cell(whole.plan, cell, NULL, &whole.green));
    const int64_t *n = grid.n, plane = n[0] * n[1], width = whole.padded[0] / 2 + 1;
    const double *rho = random_array(whole.points);
    double expected_energy = 0, energy = 0;
    const double *expected = solved(&whole, rho, &expected_energy);
    const psa_address values = on_device(rho, whole.points);

    psa_plan *plan[MAX_PARTS];
    psa_green *green[MAX_PARTS];
    psa_address by_planes[MAX_PARTS], by_columns[MAX_PARTS];
    int64_t z[MAX_PARTS + 1], k[MAX_PARTS + 1];
    for (int64_t p = 0; p <= parts; p++) {
        z[p] = n[2] * p * p / (parts * parts);
        k[p] = width * p / parts;
    }
    for (int64_t p = 0; p < parts; p++) {
        const int status = psa_plan_create_part(context, n, grid.periodic, z[p + 1] - z[p], p,
                                                parts, NULL, &plan[p]);
        if (status == PSA_ERROR_UNSUPPORTED && !backend_is("cpu") && !route_is(whole.plan, "fused"))
            skip("a GPU shares solves on the fused route alone");
        OK(status);
        at_end(destroy_plan, plan[p]);
        OK(psa_green_create_cell(plan[p], cell, NULL, &green[p]));
        by_planes[p] = device_array(2 * (z[p + 1] - z[p]) * n[1] * width);
        by_columns[p] = device_array(2 * n[2] * n[1] * (k[p + 1] - k[p]));
        OK(psa_stage_rows_forward(plan[p], values + 8 * z[p] * plane, by_planes[p]));
    }
    for (int back = 0; back < 2; back++) {
        for (int64_t q = 0; q < parts; q++) {
            for (int64_t p = 0; p < parts; p++) {
                const int64_t rows = (z[p + 1] - z[p]) * n[1], columns = k[q + 1] - k[q];
                const psa_address a = by_planes[p] + 16 * rows * k[q],
                                  b = by_columns[q] + 16 * z[p] * n[1] * columns;
                OK(psa_memory_copy(context, back ? a : b, back ? b : a, 16 * rows * columns));
            }
            if (!back)
                OK(psa_stage_columns(plan[q], green[q], by_columns[q]));
        }
    }
    for (int64_t p = 0; p < parts; p++) {
        double share = 0;
        const psa_address slab = values + 8 * z[p] * plane;
        OK(psa_stage_rows_inverse(plan[p], green[p], by_planes[p], slab, slab, &share));
        energy += share;
    }
    CLOSE(from_device(values, whole.points), expected, whole.points, 1e-13);
    NEAR(energy, expected_energy, ROUNDING);
    REFUSED(psa_solve(plan[0], green[0], values, values, NULL), "needs a whole one");
    REFUSED(psa_stage_rows_forward(whole.plan, values, values), "psa_plan_create_part");
}

CASE(TINY, parts_of_a_skew_cell)
{
    check_parts(small_grid(3), (const double[]){3, 0.5, 0, 1, 2, 0.2, 0, 0.7, 2.5}, 2);
}

CASE(QUICK, parts_equal_the_whole_solve)
{
    const double cell[9] = {3, 0, 0, 0, 2, 0, 0, 0, 2.5};
    for (int kind = 0; kind < KINDS; kind++)
        for (int64_t parts = 1; parts <= MAX_PARTS; parts += 2)
            check_parts(small_grid(kind), cell, parts);
    check_parts(FREE(24, 24, 24), cell, 2);
}
