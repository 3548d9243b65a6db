/* The arithmetic of an iteration in pcg.c. Host and device code. */
#ifndef PSA_OPS_PCG_INC_H
#define PSA_OPS_PCG_INC_H

/* The doubles in the record of iteration k, where z = G r and y = c z. */
enum pcg_field {
    PCG_R_DOT_R,
    PCG_R_DOT_Z,
    PCG_Y_DOT_Z,
    PCG_ALPHA,
    PCG_BETA,
    PCG_OF_Y, /* the next residual's shares of y, r and the r before */
    PCG_OF_R,
    PCG_OF_OLDER,
    PCG_FIELDS
};

/* Iteration k has its grid and its record in slot k modulo `slots`. */
struct pcg_ring {
    i64 points, slots;
    i64 first, count; /* of the slots that an operation takes */
};

/* Completes a record from its sums, as Chronopoulos and Gear do. */
DEVICE_FN void pcg_lengths(GLOBAL double *now, GLOBAL const double *before, int is_first)
{
    const double rz = now[PCG_R_DOT_Z];
    const int goes_on = !is_first && rz != 0;
    const double beta = goes_on ? rz / before[PCG_R_DOT_Z] : 0;
    const double carried = goes_on ? beta / before[PCG_ALPHA] : 0;
    const double alpha = rz != 0 ? rz / (rz * (1 - carried) + now[PCG_Y_DOT_Z]) : 0;
    now[PCG_ALPHA] = alpha;
    now[PCG_BETA] = beta;
    now[PCG_OF_Y] = -alpha;
    now[PCG_OF_R] = 1 - alpha + alpha * carried;
    now[PCG_OF_OLDER] = -alpha * carried;
}

DEVICE_FN double pcg_next_residual(GLOBAL const double *record, double y, double r, double older)
{
    return record[PCG_OF_Y] * y + record[PCG_OF_R] * r + record[PCG_OF_OLDER] * older;
}

#endif
