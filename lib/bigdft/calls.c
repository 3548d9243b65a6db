#include "calls.h"

#include <string.h>

#include "arrays.h"

static struct call held[CALLS_IN_PAIR];
static int held_count;

static void run_finalize(const struct call *call)
{
    psa_context *context = psab_context();
    const int64_t count = call->count;
    psab_read(call->in, count);
    psab_read(call->extra, call->extra != 0 ? count : 0);
    MUST(psa_stage_reduce(context, count, psab_update(call->out, count), call->in,
                          psab_write(call->other, 1)));
    MUST(psa_stage_combine(context, count, 1, call->in, call->extra != 0, call->extra, call->out));
}

static void run_call(const struct call *call)
{
    psa_context *context = psab_context();
    const int64_t count = call->count;
    const struct shaped_plan *whole = NULL;
    switch (call->kind) {
    case PRE:
        psab_read(call->in, count);
        psab_read(call->other, count);
        MUST(psa_stage_pre(context, count, call->factor, call->in, call->other,
                           psab_write(call->out, count)));
        break;
    case PAD:
        psab_read(call->in, count);
        MUST(psa_memory_set(context, psab_write(call->out, volume(call->b)), 0,
                            8 * volume(call->b)));
        MUST(psa_memory_copy_box(context, call->n, call->out, call->b, call->in, call->n));
        break;
    case SOLVE:
        whole = psab_plan_for(call->solver, call->solver->box, call->factor);
        MUST(psa_solve(whole->plan, whole->green, psab_update(call->out, volume(whole->n)),
                       call->out, NULL));
        break;
    case UNPAD:
        psab_read(call->in, call->b[0] * call->b[1] * call->n[2]);
        MUST(psa_memory_copy_box(context, call->n, psab_write(call->out, count), call->n, call->in,
                                 call->b));
        break;
    case FINALIZE: run_finalize(call); break;
    case ACCUMULATE:
        MUST(psa_stage_accumulate(context, call->factor, psab_read(call->in, 1),
                                  psab_update(call->out, 1)));
        break;
    case POST:
        MUST(psa_stage_post(context, count, call->factor, psab_read(call->in, count),
                            psab_read(call->other, count), psab_update(call->out, count)));
        break;
    }
}

bool psab_is_whole_solve(const struct call *calls)
{
    const struct call *pad = calls, *solve = calls + 1, *unpad = calls + 2;
    if (pad->kind != PAD || solve->kind != SOLVE || unpad->kind != UNPAD)
        return false;
    const struct solver *solver = solve->solver;
    const struct range box = {solve->out, volume(solver->box)};
    for (int a = 0; a < 3; a++)
        if (pad->b[a] != solver->box[a] || (a < 2 && unpad->b[a] != pad->b[a]) ||
            unpad->n[a] != pad->n[a] ||
            (solver->periodic[a] ? pad->n[a] != pad->b[a] : pad->n[a] > pad->b[a]))
            return false;
    return pad->out == box.start && unpad->in == box.start &&
           !overlap(box, (struct range){pad->in, pad->count}) &&
           !overlap(box, (struct range){unpad->out, pad->count});
}

void psab_run_calls(const struct call *calls, int count)
{
    for (const struct call *call = calls; call < calls + count; call++) {
        if (call + 2 >= calls + count || !psab_is_whole_solve(call)) {
            run_call(call);
            continue;
        }
        psab_read(call[0].in, call->count);
        psab_write(call[0].out, volume(call->b));
        psab_write(call[2].out, call->count);
        psab_solve_grid(call[1].solver, call->n, call[1].factor, call[0].in, call[0].out,
                        call[2].out);
        call += 2;
    }
}

/* What is held joins the run if it is a pair, and otherwise ends the run and follows it. */
static void close_held(void)
{
    const int count = held_count;
    held_count = 0;
    if (count > 0 && !psab_take_pair(held, count)) {
        psab_run_pairs();
        psab_run_calls(held, count);
    }
}

void psab_submit(const struct call *call)
{
    if (!psab_process()->defers) {
        run_call(call);
        return;
    }
    if (call->kind == PRE || held_count == CALLS_IN_PAIR ||
        (call->kind == PAD && held_count != PAD))
        close_held();
    held[held_count++] = *call;
}

void psab_flush(void)
{
    close_held();
    psab_run_pairs();
}
