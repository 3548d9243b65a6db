/* A kernel for each operation of ops/tile_ops.inc.h. */

#define TILE_KERNEL(name) \
    KERNEL on_tile_##name(ARRAY(double, u0), ARRAY(double, u1), ARRAY(double, u2), \
                          ARRAY(double, u3), ARRAY(double, u4), struct spectral_args args) \
    { \
        BIND(u0), BIND(u1), BIND(u2), BIND(u3), BIND(u4); \
        EACH_ELEMENT (i, args.outputs[0] * args.outputs[1] * args.outputs[2]) { \
            const i64 row = i / args.outputs[0]; \
            tile_##name(u0, u1, u2, u3, u4, &args, i % args.outputs[0], row % args.outputs[1], \
                        row / args.outputs[1]); \
        } \
    }
TILE_OPS(TILE_KERNEL)
