/* Passes 2 to 4 of all units in one launch, so that what one pass writes the next finds in L2, and
 * the device never drains between them. The work is a sequence of lines, in steps: a unit's worth
 * of y forward lines, then of z lines, then of y inverse lines. The last two lag behind.
 *
 * A block takes line after line by an atomic ticket, and waits until the pass before has finished
 * that line's unit, which `counts` tells. Those lines have lower tickets, so blocks that are
 * running hold them, in whatever order the device starts its blocks: every wait ends. With a lag as
 * long as the blocks that run at once, hardly any block waits at all.
 *
 * Expects: LOCAL_SIZE, whose last element holds the ticket; and y_passes.cl and z_pass.cl before
 * it. */

/* PoCL goes wrong on a barrier inside a condition, so in OpenCL the other two passes run idle. It
 * also hangs on a wait inside a loop, so there a block takes one ticket. */
#ifdef PSA_OPENCL
#define BLOCKS_PERSIST 0
#define IN_PASS(which) column.kx = pass == (which) ? kx : NO_COLUMN(&args);
#else
#define BLOCKS_PERSIST 1
#define IN_PASS(which) if (pass == (which))
#endif

/* The first thread raises the count. Another may take the next ticket meanwhile, but only where a
 * thread that waits cannot hold up the rest of its sub-group. */
#ifdef PSA_CUDA
#define TICKET_TAKER (THREADS - 1)
#else
#define TICKET_TAKER 0
#endif

#define UNIT_LINES (NZ + LY + (SUMS > 0 ? 0 : NZ)) /* sums need no y inverse */

struct task {
    int pass; /* 0, 1, 2 for y forward, z, y inverse; -1 before the first unit or after the last */
    int unit, line;
};

DEVICE_FN struct task task_of(unsigned ticket, const struct column_args *args)
{
    const int step = ticket / UNIT_LINES, place = ticket % UNIT_LINES;
    const int due = (place >= NZ) + (place >= NZ + LY);
    const int index = due == 0   ? step * NZ + place
                      : due == 1 ? step * LY + place - NZ - args->z_lag
                                 : step * NZ + place - NZ - LY - args->y_lag;
    struct task task;
    task.unit = due == 1 ? index / LY : index / NZ;
    task.line = index - task.unit * (due == 1 ? LY : NZ);
    task.pass = index >= 0 && task.unit < args->unit_count ? due : -1;
    return task;
}

/* The first pass waits for the unit that had its slot of the overflow before. */
DEVICE_FN void await_turn(struct task task, GLOBAL int *counts, const struct column_args *args)
{
    const int awaited = task.pass > 0               ? task.unit
                        : task.pass == 0 && LY > NY ? task.unit - args->slots
                                                    : -1;
    if (awaited >= 0)
        AWAIT(counts + awaited * COUNT_SPACING, task.pass == 1   ? NZ
                                                : task.pass == 2 ? NZ + LY
                                                                 : UNIT_LINES);
}

KERNEL z_convolve(ARRAY(cplx, units), ARRAY(cplx, overflow), ARRAY(const cplx, y_twiddles),
                  ARRAY(const cplx, z_twiddles), ARRAY(const double, green), ARRAY(int, counts),
                  struct column_args args)
{
    SHARED(cplx, shared, LOCAL_SIZE);
    BIND(units), BIND(overflow), BIND(y_twiddles), BIND(z_twiddles), BIND(green), BIND(counts);
    GLOBAL int *tickets = counts + args.unit_count * COUNT_SPACING;
    LOCAL int *ticket = (LOCAL int *)(shared + LOCAL_SIZE - 1);
    do {
        if (THREAD == TICKET_TAKER) {
            *ticket = TAKE_TICKET(tickets);
            await_turn(task_of(*ticket, &args), counts, &args);
        }
        BARRIER();
        if (BLOCKS_PERSIST && *ticket >= args.ticket_count)
            break;
        const struct task task = task_of(*ticket, &args);
        const int pass = task.pass;
        struct column column =
            column_of(pass >= 0 ? task.unit : 0, (unsigned)task.unit % args.slots,
                      pass >= 0 ? task.line : 0, units, overflow, &args);
        const int kx = column.kx;
        IN_PASS(0) run_y_forward(column, shared, y_twiddles, &args);
        IN_PASS(1) run_z(column, shared, z_twiddles, green, &args);
#if SUMS == 0
        IN_PASS(2) run_y_inverse(column, shared, y_twiddles, &args);
#endif
        BARRIER();
        if (THREAD == 0 && pass >= 0 && (pass < 2 || LY > NY))
            RAISE(counts + task.unit * COUNT_SPACING);
    } while (BLOCKS_PERSIST);
}
