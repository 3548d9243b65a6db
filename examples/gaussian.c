/* The potential and the energy of a Gaussian charge in free space, beside the exact values. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include <psolveraccel.h>

enum { N = 48 };
static double grid[N][N][N];

static void check(int status)
{
    char message[1024];
    if (status != PSA_OK) {
        psa_error_message(message, sizeof message);
        fprintf(stderr, "gaussian: %s\n", message);
        exit(EXIT_FAILURE);
    }
}

int main(void)
{
    const int64_t n[3] = {N, N, N}, periodic[3] = {0, 0, 0};
    const int middle = N / 2;
    const double h = 0.25, spacing[3] = {h, h, h}, pi = acos(-1);
    for (int z = 0; z < N; z++)
        for (int y = 0; y < N; y++)
            for (int x = 0; x < N; x++)
                grid[z][y][x] =
                    exp(-h * h * (pow(x - middle, 2) + pow(y - middle, 2) + pow(z - middle, 2))) /
                    pow(pi, 1.5);

    psa_context *context = NULL;
    psa_plan *plan = NULL;
    psa_green *green = NULL;
    psa_address rho = 0;
    double energy = 0;
    psa_options *options = NULL;
    check(psa_options_create(&options));
    check(psa_options_parse(options, "strict=1"));
    check(psa_context_create("auto", options, &context));
    check(psa_options_destroy(options));
    check(psa_plan_create(context, n, periodic, NULL, &plan));
    check(psa_green_create(plan, spacing, NULL, &green));
    check(psa_memory_allocate(context, sizeof grid, "density", &rho));
    check(psa_memory_upload(context, rho, grid, sizeof grid));
    check(psa_solve(plan, green, rho, rho, &energy));
    check(psa_memory_download(context, grid, rho, sizeof grid));
    check(psa_context_destroy(context));

    printf("potential at the centre = %.12f (exact: %.12f)\n", grid[middle][middle][middle],
           2 / sqrt(pi));
    printf("energy = %.12f (exact: %.12f)\n", energy, 1 / sqrt(2 * pi));
    return EXIT_SUCCESS;
}
