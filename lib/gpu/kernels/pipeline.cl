/* Passes 2 to 4 of all units in one launch, so that what one pass writes the next finds in L2, and
 * the device never drains between them. The blocks come in steps: a unit's worth of y forward
 * blocks, then of z blocks, then of y inverse blocks. The last two lag behind, by a number of their
 * blocks.
 *
 * A block waits until the pass before has finished its unit, which `counts` tells. That pass's
 * blocks have lower numbers, and a device starts blocks in order, so they are running or done. With
 * a lag as long as the blocks that run at once, hardly any block waits.
 *
 * Expects: LOCAL_SIZE, and y_passes.cl and z_pass.cl before it. */

/* PoCL goes wrong on a barrier inside a condition, so in OpenCL the other two passes run idle. */
#ifdef PSA_OPENCL
#define IN_PASS(which) column.kx = pass == (which) ? kx : args.width;
#else
#define IN_PASS(which) if (pass == (which))
#endif

KERNEL z_convolve(ARRAY(cplx, units), ARRAY(cplx, overflow), ARRAY(const cplx, y_twiddles),
                  ARRAY(const cplx, z_twiddles), ARRAY(const double, green), ARRAY(int, counts),
                  struct column_args args)
{
    SHARED(cplx, shared, LOCAL_SIZE);
    BIND(units), BIND(overflow), BIND(y_twiddles), BIND(z_twiddles), BIND(green), BIND(counts);
    const int step = BLOCK_X / (2 * NZ + LY), place = BLOCK_X % (2 * NZ + LY);
    const int due = (place >= NZ) + (place >= NZ + LY);
    const int index = due == 0   ? step * NZ + place
                      : due == 1 ? step * LY + place - NZ - args.z_lag
                                 : step * NZ + place - NZ - LY - args.y_lag;
    const int unit = due == 1 ? index / LY : index / NZ, line = index - unit * (due == 1 ? LY : NZ);
    const int pass = index >= 0 && unit < args.unit_count ? due : -1;
    struct column column = column_of(pass >= 0 ? unit : 0, (unsigned)unit % args.slots,
                                     pass >= 0 ? line : 0, units, overflow, &args);
    const int kx = column.kx;

    /* The first pass waits for the unit that had its slot of the overflow before. */
    const int awaited = pass > 0 ? unit : pass == 0 && LY > NY ? unit - args.slots : -1;
    if (THREAD == 0 && awaited >= 0)
        AWAIT(counts + awaited * COUNT_SPACING, pass == 1 ? NZ : pass == 2 ? NZ + LY : 2 * NZ + LY);
    BARRIER();
    IN_PASS(0) run_y_forward(column, shared, y_twiddles, &args);
    IN_PASS(1) run_z(column, shared, z_twiddles, green, &args);
    IN_PASS(2) run_y_inverse(column, shared, y_twiddles, &args);
    BARRIER();
    if (THREAD == 0 && pass >= 0 && (pass < 2 || LY > NY))
        RAISE(counts + unit * COUNT_SPACING);
}
