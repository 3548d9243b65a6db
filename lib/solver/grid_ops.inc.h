/* Operations that need the shape of a grid, each for one output. Host and device code. */
#ifndef PSA_SOLVER_GRID_OPS_INC_H
#define PSA_SOLVER_GRID_OPS_INC_H

#define GRID_OPS(X) X(copy_box)

#define GRID_ENUMERATOR(name) GRID_##name,
enum grid_op { GRID_OPS(GRID_ENUMERATOR) GRID_OP_COUNT };

struct grid_args {
    i64 outputs[3];                     /* the range of (x, y, z) */
    i64 to_strides[2], from_strides[2]; /* along y and z */
};

DEVICE_FN void grid_copy_box(GLOBAL double *to, GLOBAL const double *from,
                             const struct grid_args *g, i64 x, i64 y, i64 z)
{
    to[x + y * g->to_strides[0] + z * g->to_strides[1]] =
        from[x + y * g->from_strides[0] + z * g->from_strides[1]];
}

#endif
