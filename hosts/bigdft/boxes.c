#include "boxes.h"

#include <stddef.h>

#include "arrays.h"

static struct {
    bool has_pad;
    struct box_copy pad;
    struct solver *solver; /* NULL if no solve is waiting */
    psa_address box;
    double scal;
} waiting;

void psab_flush(void)
{
    const struct box_copy *pad = &waiting.pad;
    if (waiting.has_pad) {
        const psa_address grid = psab_read(pad->grid, volume(pad->n)),
                          box = psab_write(pad->box, volume(pad->b));
        MUST(psa_memory_set(psab_context(), box, 0, 8 * volume(pad->b)));
        MUST(psa_memory_copy_box(psab_context(), pad->n, box, pad->b, grid, pad->n));
    }
    if (waiting.solver != NULL) {
        /* The box first: one that is owed is solved then, with its own scal in the same plan. */
        const psa_address box = psab_update(waiting.box, volume(waiting.solver->box));
        const struct shaped_plan *whole =
            psab_plan_for(waiting.solver, waiting.solver->box, waiting.scal);
        MUST(psa_solve(whole->plan, whole->green, box, box, NULL));
    }
    waiting.has_pad = false;
    waiting.solver = NULL;
}

void psab_pad(const struct box_copy *copy)
{
    psab_flush();
    waiting.has_pad = true;
    waiting.pad = *copy;
    if (!psab_process()->defers)
        psab_flush();
}

void psab_solve_box(struct solver *solver, psa_address box, double scal)
{
    if (waiting.solver != NULL)
        psab_flush();
    waiting.solver = solver;
    waiting.box = box;
    waiting.scal = scal;
    if (!waiting.has_pad)
        psab_flush();
}

static bool completes_a_solve(const struct box_copy *unpad)
{
    const struct box_copy *pad = &waiting.pad;
    const struct solver *solver = waiting.solver;
    if (!waiting.has_pad || solver == NULL)
        return false;
    for (int a = 0; a < 3; a++)
        if (pad->b[a] != solver->box[a] || (a < 2 && unpad->b[a] != pad->b[a]) ||
            unpad->n[a] != pad->n[a] ||
            (solver->periodic[a] ? pad->n[a] != pad->b[a] : pad->n[a] > pad->b[a]))
            return false;
    const struct range box = {waiting.box, volume(solver->box)};
    return pad->box == box.start && unpad->box == box.start &&
           !overlap(box, (struct range){pad->grid, volume(pad->n)}) &&
           !overlap(box, (struct range){unpad->grid, volume(pad->n)});
}

void psab_unpad(const struct box_copy *copy)
{
    const int64_t *n = copy->n, *b = copy->b;
    if (!completes_a_solve(copy)) {
        psab_flush();
        const psa_address box = psab_read(copy->box, b[0] * b[1] * n[2]);
        MUST(psa_memory_copy_box(psab_context(), n, psab_write(copy->grid, volume(n)), n, box, b));
        return;
    }
    const psa_address from = psab_read(waiting.pad.grid, volume(n)),
                      box = psab_write(waiting.box, volume(waiting.pad.b));
    psab_solve_grid(waiting.solver, n, waiting.scal, from, box, psab_write(copy->grid, volume(n)));
    waiting.has_pad = false;
    waiting.solver = NULL;
}
