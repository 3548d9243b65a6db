/* The Green's function that BigDFT gives the device is that of a cell with right angles. The one
 * that its own solver uses follows from its table and its metric. */
#include "skew.h"

#include <stdlib.h>

#define PI 3.14159265358979323846

/* A wave number, from above -length / 2 to length / 2. */
static int64_t folded(int64_t k, int64_t length)
{
    k = (k + length) % length;
    return 2 * k > length ? k - length : k;
}

static double from_table(const struct host_solve *solve, int64_t x, int64_t y, int64_t z)
{
    return solve->table[x + solve->table_shape[0] * (z + solve->table_shape[2] * y)];
}

/* A slab's table is the function itself, for mx >= 0, my >= 0 and every mz. A crystal's is only the
 * filter of the host's basis. */
static double kernel_at(const struct host_solve *solve, int64_t kx, int64_t ky, int64_t kz)
{
    const int64_t *length = solve->lengths;
    const int64_t m[3] = {folded(kx, length[0]), folded(ky, length[1]), folded(kz, length[2])};
    if (!solve->periodic[1])
        return from_table(solve, llabs(m[0]), llabs(m[1]),
                          ((m[0] < 0 ? -m[2] : m[2]) + length[2]) % length[2]);
    double waves[3], square = 0;
    for (int a = 0; a < 3; a++)
        waves[a] = (double)m[a] / ((double)length[a] * solve->spacing[a]);
    for (int a = 0; a < 3; a++)
        for (int b = 0; b < 3; b++)
            square += solve->inverse_metric[a][b] * waves[a] * waves[b];
    return square > 0 ? from_table(solve, llabs(m[0]), llabs(m[1]), llabs(m[2])) /
                            (PI * square + solve->screening * solve->screening / (4 * PI))
                      : 0;
}

/* The values at k and -k differ where some wave number is half of its length. The host's solver
 * takes the one with my > 0, and so their mean where my is its own opposite. */
static double even_kernel_at(const struct host_solve *solve, int64_t x, int64_t y, int64_t z)
{
    const double here = kernel_at(solve, x, y, z), opposite = kernel_at(solve, -x, -y, -z);
    if (2 * y % solve->lengths[1] == 0)
        return (here + opposite) / 2;
    return 2 * y < solve->lengths[1] ? here : opposite;
}

void psab_mend_skew_kernel(struct solver *solver, const struct host_solve *solve)
{
    const int64_t *length = solve->lengths;
    if (solver->has_skew_kernel)
        return;
    if (!solve->periodic[1] && solve->table_shape[2] != length[2])
        psab_stop("the table of this skew slab has %" PRId64 " values along z, and not %" PRId64
                  ": this BigDFT is not one that we know. Take \"accel: CUDA\" out of the input",
                  solve->table_shape[2], length[2]);
    double *kernel = psab_resize(NULL, psab_kernel_count(solver), sizeof *kernel), *next = kernel;
    for (int64_t z = 0; z < length[2]; z++)
        for (int64_t y = 0; y < length[1]; y++)
            for (int64_t x = 0; x <= length[0] / 2; x++)
                *next++ = even_kernel_at(solve, x, y, z);
    psab_set_kernel(solver, kernel, false);
    free(kernel);
    solver->has_skew_kernel = true;
}
