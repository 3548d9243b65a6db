/* The structs that the kernels of axes.cl take. Host and device code. */
#ifndef PSA_ROUTES_AXES_AXES_ARGS_INC_H
#define PSA_ROUTES_AXES_AXES_ARGS_INC_H

struct axes_args {
    i64 n[3], length[3];
    i64 width, lines, is_complex, wants_sum, differentiate;
    struct green_layout green;
    double slope[3];
};

#endif
