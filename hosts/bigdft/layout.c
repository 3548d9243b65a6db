#include "layout.h"

#include <math.h>
#include <string.h>

/* The start of the type `cell`, which all releases share. */
struct mesh_head {
    int units, is_orthorhombic, is_periodic[3];
};

/* Its end, which lies at another offset in each. */
struct mesh_tail {
    double metric[3][3], inverse_metric[3][3], determinant;
    int n[3];
    double spacing[3];
    int64_t points;
    double volume_element;
};

/* The type `FFT_metadata`. Its triples are in the order x, z, y. */
struct fft_grid {
    int n[3], lengths[3], box[3], table_shape[3], first_plane, last_plane, planes;
    double scal;
};

/* Members of the type `coulomb_operator`, in bytes. */
enum { MESH_AT = 96, SCREENING_AT_2019 = 8, TABLE_AT_2019 = 704, IS_ACCELERATED_AT_2019 = 2700 };
enum { BACKEND_BYTES = 80 };

/* The words of apply_kernel_. Both releases end with the same five, from `rho_word` on. */
enum { BACKEND_1_9_6, MESH_1_9_6, GRID_1_9_6, TABLE_1_9_6 = 4, SCREENING_1_9_6 };
enum { IS_ON_DEVICE_2019, OPERATOR_2019 };
enum { RHO, INTEGRAL, STRESS, BOX, UPDATES_RHO };

static const struct layout {
    int mesh_tail_at, wants_stress_at, grid_at, rho_word;
} layouts[] = {
    [BIGDFT_1_9_6] = {MESH_AT + 288, .wants_stress_at = 744, .grid_at = 2320, .rho_word = 9},
    [BIGDFT_2019] = {MESH_AT + 216, .wants_stress_at = 668, .grid_at = 2624, .rho_word = 2},
};

static const void *member(const void *host_operator, int offset)
{
    return (const char *)host_operator + offset;
}

static bool is_logical(int value)
{
    return value == 0 || value == 1;
}

static bool are_close(double a, double b)
{
    return fabs(a - b) <= 1e-8 * fmax(1, fabs(b));
}

/* Each derived member must follow from the others. */
static bool is_consistent(const struct mesh_head *head, const struct mesh_tail *tail)
{
    const double *h = tail->spacing;
    bool holds = is_logical(head->is_orthorhombic) && tail->determinant > 0 &&
                 tail->points == (int64_t)tail->n[0] * tail->n[1] * tail->n[2] &&
                 are_close(tail->volume_element / (h[0] * h[1] * h[2]), sqrt(tail->determinant));
    for (int a = 0; a < 3; a++) {
        holds &= is_logical(head->is_periodic[a]);
        for (int b = 0; b < 3; b++) {
            double product = 0;
            for (int c = 0; c < 3; c++)
                product += tail->metric[a][c] * tail->inverse_metric[c][b];
            holds &= are_close(product, a == b);
        }
    }
    return holds;
}

bool psab_operator_has_grid(enum generation generation, const void *host_operator, const int n[3],
                            const double spacing[3])
{
    const struct mesh_tail *tail = member(host_operator, layouts[generation].mesh_tail_at);
    bool holds = true;
    for (int a = 0; a < 3; a++)
        holds = holds && tail->n[a] == n[a] && are_close(tail->spacing[a], spacing[a]);
    return holds && is_consistent(member(host_operator, MESH_AT), tail);
}

static bool read_operator(const struct layout *layout, const void *host_operator,
                          struct host_solve *solve)
{
    static const int place_of_axis[3] = {0, 2, 1};
    const struct mesh_head *head = member(host_operator, MESH_AT);
    const struct mesh_tail *tail = member(host_operator, layout->mesh_tail_at);
    const struct fft_grid *grid = member(host_operator, layout->grid_at);
    const int wants_stress = *(const int *)member(host_operator, layout->wants_stress_at);
    bool holds = is_consistent(head, tail) && is_logical(wants_stress);
    for (int a = 0; a < 3; a++) {
        const int place = place_of_axis[a];
        solve->n[a] = tail->n[a];
        solve->lengths[a] = grid->lengths[place];
        solve->box[a] = grid->box[place];
        solve->table_shape[a] = grid->table_shape[place];
        solve->periodic[a] = head->is_periodic[a];
        solve->spacing[a] = tail->spacing[a];
        holds &= grid->n[place] == tail->n[a] && solve->box[a] >= solve->n[a] &&
                 solve->table_shape[a] > solve->lengths[a] / 2;
    }
    memcpy(solve->inverse_metric, tail->inverse_metric, sizeof solve->inverse_metric);
    solve->volume_element = tail->volume_element;
    solve->scal = grid->scal;
    solve->is_skew = !head->is_orthorhombic;
    solve->wants_stress = wants_stress;
    return holds;
}

/* The operator is not passed, but two of its members are. */
static bool read_1_9_6(const struct host_routines *host, void *const *word,
                       struct host_solve *solve)
{
    const struct layout *layout = &layouts[BIGDFT_1_9_6];
    if (host->is_cpu_backend == NULL || host->make_cpu_backend == NULL ||
        (uintptr_t)word[GRID_1_9_6] - (uintptr_t)word[MESH_1_9_6] !=
            (uintptr_t)(layout->grid_at - MESH_AT))
        return false;
    solve->is_accelerated = solve->is_on_device = !host->is_cpu_backend(word[BACKEND_1_9_6]);
    solve->table = word[TABLE_1_9_6];
    solve->screening = *(const double *)word[SCREENING_1_9_6];
    return read_operator(layout, member(word[MESH_1_9_6], -MESH_AT), solve);
}

static bool read_2019(void *const *word, struct host_solve *solve)
{
    const void *host_operator = word[OPERATOR_2019];
    const int is_on_device = *(const int *)word[IS_ON_DEVICE_2019];
    if (!is_logical(is_on_device) || !read_operator(&layouts[BIGDFT_2019], host_operator, solve))
        return false;
    solve->is_on_device = is_on_device;
    solve->is_accelerated = *(const int *)member(host_operator, IS_ACCELERATED_AT_2019) == 1;
    solve->table = *(const double *const *)member(host_operator, TABLE_AT_2019);
    solve->screening = *(const double *)member(host_operator, SCREENING_AT_2019);
    return solve->is_accelerated || !is_on_device;
}

bool psab_read_solve(enum generation generation, const struct host_routines *host,
                     const struct host_call *call, struct host_solve *solve)
{
    if (generation == BIGDFT_UNKNOWN ||
        !(generation == BIGDFT_2019 ? read_2019(call->word, solve)
                                    : read_1_9_6(host, call->word, solve)))
        return false;
    void *const *last = call->word + layouts[generation].rho_word;
    const int updates_rho = *(const int *)last[UPDATES_RHO];
    solve->rho = last[RHO];
    solve->integral = *(const double *)last[INTEGRAL];
    solve->stress = last[STRESS];
    solve->host_box = last[BOX];
    solve->updates_rho = updates_rho;
    return is_logical(updates_rho) && solve->table != NULL && solve->screening >= 0;
}

void psab_solve_on_host(const struct host_routines *host, struct host_call call, double *stress,
                        double *box)
{
    void **last = call.word + layouts[BIGDFT_1_9_6].rho_word;
    uint64_t backend[BACKEND_BYTES / sizeof(uint64_t)];
    int no = 0;
    host->make_cpu_backend(backend);
    call.word[BACKEND_1_9_6] = backend;
    last[STRESS] = stress;
    last[BOX] = box;
    last[UPDATES_RHO] = &no;
    run_host_call(&call);
}

void psab_solve_on_device(struct host_call call, double *grid)
{
    void **last = call.word + layouts[BIGDFT_2019].rho_word;
    int yes = 1;
    call.word[IS_ON_DEVICE_2019] = last[UPDATES_RHO] = &yes;
    last[RHO] = grid;
    run_host_call(&call);
}
