/* A host that is linked with the wraps, and solves for a cosine in a crystal. It prints what it
 * gets, and bigdft.sh judges it.
 *
 *     wrapped upright|skew|two-ranks|moved-mesh */
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "routines.h"

static const int n[3] = {36, 30, 35};
static const double spacing[3] = {0.3, 0.29, 0.28};

static void set_up(struct coulomb_operator *made, int ranks)
{
    struct entry setup[] = {{"accel", "CUDA"},
                            {"use_gpu_direct", "No"},
                            {"keep_gpu_memory", "No"},
                            {0}},
                 solvent[] = {{"pb_method", "linear"}, {"input_guess", "No"}, {0}},
                 sections[] = {{"setup", "", setup}, {"environment", "", solvent}, {0}},
                 *dict = &(struct entry){.children = sections};
    __poisson_solver_MOD_pkernel_init(made, &(int){0}, &ranks, &dict, NULL, n, spacing);
    printf("settings: %s %s %s\n", setup[1].value, setup[2].value, solvent[1].value);
    the_host = open_host(HOST_1_9_6, n, (int[]){1, 1, 1});
    size_t plan = 0, available = 0, total = 0;
    gpu_psolver_get_workspace_size(the_host.plan, &plan);
    cuda_get_mem_info_(&available, &total);
    printf("room for the iteration: %s\n",
           available - plan < 100 * (size_t)made->points ? "no" : "yes");
}

int main(int argc, char **argv)
{
    static struct coulomb_operator made;
    const char *mode = argc > 1 ? argv[1] : "";
    the_cosine = strcmp(mode, "skew") == 0 ? 0.5 : 0;
    set_up(&made, strcmp(mode, "two-ranks") == 0 ? 2 : 1);
    made.scal = the_host.scal;
    made.wants_stress = 1;
    if (strcmp(mode, "moved-mesh") == 0)
        memmove(made.metric[0] + 1, made.metric[0], sizeof(double[2]));

    /* A wave along the first two axes, and the potential of mean 2 that goes with it. */
    const int points = the_host.points;
    const double gx = 2 * M_PI / (n[0] * spacing[0]), gy = 2 * M_PI / (n[1] * spacing[1]),
                 g2 =
                     (gx * gx + gy * gy - 2 * the_cosine * gx * gy) / (1 - the_cosine * the_cosine);
    double *rho = doubles(points), *expected = doubles(points), *table = doubles(points), stress[6];
    for (int p = 0; p < points; p++) {
        const int x = p % n[0], y = p / n[0] % n[1];
        rho[p] = cos(gx * x * spacing[0] + gy * y * spacing[1]);
        expected[p] = 2 + 4 * M_PI / g2 * rho[p];
        table[p] = 1 / (made.scal * points);
    }
    apply_kernel_(&(int){1}, &made.units, made.grid, NULL, table, &(double){0}, NULL, NULL, NULL,
                  rho, &(double){2 * made.volume_element * points}, stress, NULL, &(int){1});
    int wrong = 0;
    for (int p = 0; p < points; p++)
        wrong += !(fabs(rho[p] - expected[p]) < 1e-11);
    printf("%d wrong values, and the stress is %g\n", wrong, stress[5]);
    return 0;
}
