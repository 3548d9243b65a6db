#include "solvers.h"

#include <stdlib.h>
#include <string.h>

static struct solver *solvers;

/* The box of the last psab_solve_grid, which the host is owed though it never reads it. Its first
 * `written` doubles have been overwritten since. */
static struct {
    struct solver *solver; /* NULL if nothing is owed */
    int64_t n[3], written;
    double scal;
    psa_address box;
    struct range density; /* our copy */
} debt;

static struct range owed_range(void)
{
    return (struct range){debt.box + 8 * debt.written,
                          debt.solver != NULL ? volume(debt.solver->box) - debt.written : 0};
}

static void settle(void)
{
    const struct range owed = owed_range();
    struct solver *solver = debt.solver;
    debt.solver = NULL;
    if (owed.count <= 0)
        return;
    psa_context *context = psab_context();
    const struct shaped_plan *whole = psab_plan_for(solver, solver->box, debt.scal);
    psa_address box = 0;
    MUST(psa_memory_allocate(context, 8 * volume(solver->box), "bigdft", &box));
    MUST(psa_memory_set(context, box, 0, 8 * volume(solver->box)));
    MUST(psa_memory_copy_box(context, debt.n, box, solver->box, debt.density.start, debt.n));
    MUST(psa_solve(whole->plan, whole->green, box, box, NULL));
    MUST(psa_memory_copy(context, owed.start, box + 8 * debt.written, 8 * owed.count));
    MUST(psa_memory_free(context, box));
}

void psab_before_read(struct range range)
{
    if (overlap(range, owed_range()))
        settle();
}

void psab_before_write(struct range range)
{
    if (overlap(range, owed_range()) && range.start <= owed_range().start)
        debt.written = (range_end(range) - debt.box) / 8;
    else if (overlap(range, owed_range()))
        settle();
    for (struct solver *solver = solvers; solver != NULL; solver = solver->next)
        if (overlap(range, solver->device_kernel))
            solver->device_kernel.count = 0;
}

/* As a stage, which unlike psa_memory_copy may be held back. */
static void copy(psa_address to, psa_address from, int64_t count)
{
    MUST(psa_stage_combine(psab_context(), count, 1, from, 0, 0, to));
}

void psab_solve_grid(struct solver *solver, const int64_t n[3], double scal, psa_address from,
                     psa_address box, psa_address to)
{
    psa_context *context = psab_context();
    const struct shaped_plan *shaped = psab_plan_for(solver, n, scal);
    if (shaped == &solver->shapes[0]) {
        MUST(psa_solve(shaped->plan, shaped->green, from, box, NULL));
        copy(to, box, volume(n));
        return;
    }
    settle(); /* of another solver's box, if at all */
    if (debt.density.count < volume(n)) {
        MUST(psa_memory_free(context, debt.density.start));
        MUST(psa_memory_allocate(context, 8 * volume(n), "bigdft", &debt.density.start));
        debt.density.count = volume(n);
    }
    copy(debt.density.start, from, volume(n));
    MUST(psa_solve(shaped->plan, shaped->green, debt.density.start, to, NULL));
    memcpy(debt.n, n, sizeof debt.n);
    debt.solver = solver;
    debt.scal = scal;
    debt.box = box;
    debt.written = 0;
}

static struct solver described(const int *lengths, const int *periodic)
{
    struct solver solver = {.next = NULL};
    for (int a = 0; a < 3; a++) {
        if (lengths[a] < 1 || (periodic[a] == 0 && lengths[a] % 2 != 0))
            psab_stop("the transform has the length %d along %c", lengths[a], "xyz"[a]);
        solver.lengths[a] = lengths[a];
        solver.periodic[a] = periodic[a] != 0;
        solver.box[a] = periodic[a] != 0 ? lengths[a] : lengths[a] / 2;
    }
    return solver;
}

struct solver *psab_solver_new(const int *lengths, const int *periodic)
{
    struct solver *solver = psab_resize(NULL, 1, sizeof *solver);
    *solver = described(lengths, periodic);
    solver->next = solvers;
    solvers = solver;
    return solver;
}

void psab_solver_free(struct solver *solver)
{
    if (debt.solver == solver)
        settle();
    struct solver **link = &solvers;
    while (*link != solver)
        link = &(*link)->next;
    *link = solver->next;
    MUST(psa_plan_destroy(solver->shapes[0].plan));
    MUST(psa_plan_destroy(solver->shapes[1].plan));
    free(solver->kernel);
    free(solver);
    if (solvers == NULL && debt.density.count > 0) {
        MUST(psa_memory_free(psab_context(), debt.density.start));
        debt.density = (struct range){0, 0};
    }
}

bool psab_has_solvers(void)
{
    return solvers != NULL;
}

struct solver *psab_solver_of(void *plan)
{
    for (struct solver *solver = solvers; solver != NULL; solver = solver->next)
        if (solver == plan)
            return solver;
    psab_stop("the plan %p was destroyed or never created", plan);
}

struct solver *psab_solver_at(const int *lengths, const int *periodic, psa_address kernel)
{
    const struct solver wanted = described(lengths, periodic);
    for (struct solver *solver = solvers; solver != NULL; solver = solver->next)
        if (solver->device_kernel.start == kernel &&
            memcmp(solver->lengths, wanted.lengths, sizeof wanted.lengths) == 0 &&
            memcmp(solver->periodic, wanted.periodic, sizeof wanted.periodic) == 0)
            return solver;
    return NULL;
}

/* With them go those that had no plan, once their Green's function is gone. */
void psab_free_solvers_with(int handle)
{
    for (struct solver *solver = solvers, *next = NULL; solver != NULL; solver = next) {
        next = solver->next;
        const bool is_stale = solver->device_kernel.start != 0 && solver->device_kernel.count == 0;
        if (solver->handle != 0 ? solver->handle == handle : is_stale)
            psab_solver_free(solver);
    }
}

int64_t psab_kernel_count(const struct solver *solver)
{
    return (solver->lengths[0] / 2 + 1) * solver->lengths[1] * solver->lengths[2];
}

static psa_options *padded_as(const struct solver *solver)
{
    psa_options *options = NULL;
    MUST(psa_options_create(&options));
    for (int a = 0; a < 3; a++)
        MUST(psa_options_set_int(options, (const char *[]){"padded_x", "padded_y", "padded_z"}[a],
                                 solver->lengths[a]));
    return options;
}

int64_t psab_solver_bytes(const int *lengths, const int *periodic)
{
    const struct solver solver = described(lengths, periodic);
    psa_options *options = padded_as(&solver);
    int64_t padded[3], bytes = 0;
    MUST(psa_plan_estimate(psab_context(), solver.box, solver.periodic, options, padded, &bytes));
    MUST(psa_options_destroy(options));
    return bytes + 8 * (psab_kernel_count(&solver) + volume(solver.box));
}

void psab_set_kernel(struct solver *solver, const double *kernel, bool is_z_fastest)
{
    if (debt.solver == solver)
        settle();
    const int64_t half = solver->lengths[0] / 2 + 1, ny = solver->lengths[1],
                  nz = solver->lengths[2];
    double *next = solver->kernel = psab_resize(solver->kernel, psab_kernel_count(solver), 8);
    for (int64_t z = 0; z < nz; z++)
        for (int64_t y = 0; y < ny; y++)
            for (int64_t x = 0; x < half; x++)
                *next++ = kernel[is_z_fastest ? z + nz * (x + half * y) : x + half * (y + ny * z)];
    solver->has_skew_kernel = false;
    for (int s = 0; s < 2; s++) {
        MUST(psa_green_destroy(solver->shapes[s].green));
        solver->shapes[s].green = NULL;
    }
}

/* The host puts the zeros first and we put them last: a shift by half, or a sign on each free axis.
 */
static void make_green(const struct solver *solver, struct shaped_plan *shaped)
{
    if (solver->kernel == NULL)
        psab_stop("a solve came before gpu_psolver_set_kernel");
    const int64_t *periodic = solver->periodic, count = psab_kernel_count(solver);
    const double factor = shaped->scal * (double)volume(solver->lengths);
    double *values = psab_resize(NULL, count, 8);
    for (int64_t z = 0, k = 0; z < solver->lengths[2]; z++)
        for (int64_t y = 0; y < solver->lengths[1]; y++)
            for (int64_t x = 0; x <= solver->lengths[0] / 2; x++, k++) {
                const int64_t turns = x * !periodic[0] + y * !periodic[1] + z * !periodic[2];
                values[k] = (turns % 2 != 0 ? -factor : factor) * solver->kernel[k];
            }
    MUST(psa_green_destroy(shaped->green));
    MUST(psa_green_create_from_array(shaped->plan, values, count, 1, &shaped->green));
    free(values);
}

struct shaped_plan *psab_plan_for(struct solver *solver, const int64_t n[3], double scal)
{
    struct shaped_plan *shaped = &solver->shapes[memcmp(n, solver->box, sizeof solver->box) != 0];
    if (memcmp(n, shaped->n, sizeof shaped->n) != 0) {
        psa_options *options = padded_as(solver);
        MUST(psa_plan_destroy(shaped->plan));
        *shaped = (struct shaped_plan){.n = {n[0], n[1], n[2]}};
        MUST(psa_plan_create(psab_context(), n, solver->periodic, options, &shaped->plan));
        MUST(psa_options_destroy(options));
    }
    if (shaped->green == NULL || shaped->scal != scal) {
        shaped->scal = scal;
        make_green(solver, shaped);
    }
    return shaped;
}

static bool holds_tiles(psa_plan *plan)
{
    int64_t held = 0, for_solve = 0;
    MUST(psa_plan_get_int(plan, "workspace_bytes", &held));
    MUST(psa_plan_get_int(plan, "solve_bytes", &for_solve));
    return held > for_solve;
}

void psab_release_work_space(bool all)
{
    for (struct solver *solver = solvers; solver != NULL; solver = solver->next) {
        for (struct shaped_plan *shaped = solver->shapes; shaped < solver->shapes + 2; shaped++) {
            if (shaped->plan != NULL && (all || holds_tiles(shaped->plan)))
                MUST(psa_plan_release(shaped->plan));
        }
    }
}
