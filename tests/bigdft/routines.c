#include "routines.h"

#include <math.h>
#include <stddef.h>
#include <stdio.h>
#include <string.h>

_Static_assert(offsetof(struct coulomb_operator, metric) == 96 + 288 &&
                   offsetof(struct coulomb_operator, wants_stress) == 744 &&
                   offsetof(struct coulomb_operator, grid) == 2320,
               "as gfortran lays it out");

struct host the_host;
double the_cosine;

// NOLINTBEGIN(bugprone-reserved-identifier,misc-unused-parameters,readability-non-const-parameter)
struct entry *__dictionaries_base_MOD_get_child_ptr(struct entry **dict, const char *key,
                                                    size_t length)
{
    for (struct entry *child = (*dict)->children; child->key != NULL; child++)
        if (strlen(child->key) == length && strncmp(child->key, key, length) == 0)
            return child;
    return NULL;
}

int __dictionaries_MOD_has_key(struct entry **dict, const char *key, size_t length)
{
    return __dictionaries_base_MOD_get_child_ptr(dict, key, length) != NULL;
}

void __dictionaries_MOD_get_value(char *value, const struct entry *entry, size_t length)
{
    memset(value, ' ', length);
    for (size_t c = 0; entry->value[c] != '\0'; c++)
        value[c] = entry->value[c];
}

void __dictionaries_MOD_put_value(struct entry **entry, const char *value, size_t length)
{
    snprintf((*entry)->value, sizeof(*entry)->value, "%.*s", (int)length, value);
}

int __gpu_utils_interfaces_MOD_classic(const int *backend)
{
    return *backend == 0;
}

void __gpu_utils_interfaces_MOD_egpu_cpu(int *backend)
{
    *backend = 0;
}

void *__poisson_solver_MOD_pkernel_init(struct coulomb_operator *made, const int *rank,
                                        const int *ranks, struct entry **dict, void *domain,
                                        const int *n, const double *spacing)
{
    const double c = the_cosine, d = 1 - c * c, *h = spacing;
    *made = (struct coulomb_operator){
        .is_orthorhombic = c == 0,
        .periodic = {1, 1, 1},
        .metric = {{1, c, 0}, {c, 1, 0}, {0, 0, 1}},
        .inverse_metric = {{1 / d, -c / d, 0}, {-c / d, 1 / d, 0}, {0, 0, 1}},
        .determinant = d,
        .n = {n[0], n[1], n[2]},
        .spacing = {h[0], h[1], h[2]},
        .points = (int64_t)n[0] * n[1] * n[2],
        .volume_element = h[0] * h[1] * h[2] * sqrt(d)};
    for (int k = 0; k < 12; k++)
        made->grid[k / 3][k % 3] = n[(3 - k % 3) % 3];
    return made;
}

void apply_kernel_(const int *backend, void *mesh, void *grid, void *work, const double *table,
                   const double *screening, void *mpi, void *part_mpi, void *plane_mpi, double *rho,
                   const double *integral, double *stress, double *box, const int *updates_rho)
{
    for (int k = 0; k < 6; k++)
        stress[k] = *backend == 0;
    if (*backend == 0)
        return;
    reset_gpu_data_(&the_host.points, rho, &the_host.rho);
    pad_solve_unpad(&the_host, the_host.rho);
    get_gpu_data_(&the_host.points, rho, &the_host.rho);
}
// NOLINTEND(bugprone-reserved-identifier,misc-unused-parameters,readability-non-const-parameter)
