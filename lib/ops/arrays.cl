/* A kernel for each operation of ops/pointwise.inc.h and ops/grid_ops.inc.h. */

#define POINTWISE_KERNEL(name) \
    KERNEL pointwise_##name(ARRAY(double, u0), ARRAY(double, u1), ARRAY(double, u2), \
                            ARRAY(double, u3), ARRAY(double, sums), struct pointwise_args args) \
    { \
        SHARED(double, scratch, THREADS + BLOCK_SUM_SHARES); \
        BIND(u0), BIND(u1), BIND(u2), BIND(u3), BIND(sums); \
        const struct operands operands = {{u0, u1, u2, u3}, args.a, args.b, args.ring}; \
        double sum = 0; \
        EACH_ELEMENT (i, args.count) \
            sum += point_##name(&operands, i); \
        sum = block_sum(sum, scratch, BLOCK_SUM_SHARES); \
        if (args.wants_sum && THREAD == 0) \
            sums[BLOCK_X] = sum; \
    }
POINTWISE_OPS(POINTWISE_KERNEL)

#define GRID_KERNEL(name) \
    KERNEL on_grid_##name(ARRAY(double, to), ARRAY(const double, from), \
                          ARRAY(const double, table), struct grid_args args) \
    { \
        BIND(to), BIND(from), BIND(table); \
        EACH_ELEMENT (i, args.outputs[0] * args.outputs[1] * args.outputs[2]) { \
            const i64 row = i / args.outputs[0]; \
            grid_##name(to, from, table, &args, i % args.outputs[0], row % args.outputs[1], \
                        row / args.outputs[1]); \
        } \
    }
GRID_OPS(GRID_KERNEL)

KERNEL green_fill(ARRAY(double, values), ARRAY(const double, tables), struct green_recipe recipe)
{
    BIND(values), BIND(tables);
    const i64 *stored = recipe.layout.stored, *stride = recipe.layout.stride;
    EACH_ELEMENT (i, stored[0] * stored[1] * stored[2]) {
        const i64 k[3] = {i / stride[0] % stored[0], i / stride[1] % stored[1],
                          i / stride[2] % stored[2]};
        values[i] = (recipe.adds ? values[i] : 0) + green_value(&recipe, tables, k);
    }
}

/* A run for each BLOCK_Y. The upper halves of magnitudes have the same order as they do. */
KERNEL measure(ARRAY(const double, values), ARRAY(int, magnitudes), struct measure_args args)
{
    SHARED(double, scratch, THREADS + BLOCK_SUM_SHARES);
    BIND(values), BIND(magnitudes);
    values += BLOCK_Y * args.stride;
    double largest = 0;
    EACH_ELEMENT (i, args.length)
        largest = fmax(largest, fabs(LOAD_SHARED(values + i)));
    scratch[THREAD] = largest;
    BARRIER();
    if (THREAD < BLOCK_SUM_SHARES) {
        for (unsigned i = THREAD; i < THREADS; i += BLOCK_SUM_SHARES)
            largest = fmax(largest, scratch[i]);
        scratch[THREADS + THREAD] = largest;
    }
    BARRIER();
    if (THREAD == 0) {
        for (int i = 1; i < BLOCK_SUM_SHARES; i++)
            largest = fmax(largest, scratch[THREADS + i]);
        union double_bits magnitude;
        magnitude.value = magnitude_of(largest);
        RAISE_TO(magnitudes + 2 * BLOCK_Y + 1, (int)(magnitude.bits >> 32));
    }
}
