/* Real spherical harmonics. That of degree l and order m is at l^2 + l + m, with the sines at
 * negative m and no alternating sign: the p ones go as y, z and x. */
#ifndef PSA_CHARGES_HARMONICS_H
#define PSA_CHARGES_HARMONICS_H

enum {
    MAX_SHELL_DEGREE = 3,
    MAX_DEGREE = 2 * MAX_SHELL_DEGREE,
    MAX_HARMONICS = (MAX_DEGREE + 1) * (MAX_DEGREE + 1)
};

struct harmonics {
    int degree; /* the highest */
    double norms[MAX_DEGREE + 1][MAX_DEGREE + 1];
    double values[MAX_HARMONICS], slopes[MAX_HARMONICS][3]; /* the second along the sphere */
};

void psai_harmonics_init(struct harmonics *harmonics, int degree);

/* Sets the values and the slopes in the direction u, which has the length 1. */
void psai_harmonics_at(struct harmonics *harmonics, const double u[3]);

/* The harmonics of a shell's degree at a turned direction are turn[l] times those at the direction.
 */
struct shell_turns {
    double turn[MAX_SHELL_DEGREE + 1][2 * MAX_SHELL_DEGREE + 1][2 * MAX_SHELL_DEGREE + 1];
};

void psai_turn_harmonics(const double rotation[3][3], struct shell_turns *turns);

#endif
