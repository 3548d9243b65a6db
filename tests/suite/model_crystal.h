/* A model crystal with a given space group. Its bands come from diagonalising it at every point of
 * a mesh, so they owe nothing to the library's idea of what an operation does. */
#ifndef PSA_TESTS_MODEL_CRYSTAL_H
#define PSA_TESTS_MODEL_CRYSTAL_H

#include "meshes.h"

enum { MAX_OPERATIONS = 48, MAX_WAVES = 64, MAX_MESH = 64 };

/* Of spinors, with a moment on each atom: whether improper operations reverse time. */
enum magnetism { NO_MOMENTS, MOMENTS, MOMENTS_WITH_REVERSALS };

struct model_point {
    double k[3];
    int star; /* its size, at the first of its points, and 0 at the others */
    int64_t waves, miller[MAX_WAVES][3];
    double levels[2 * MAX_WAVES];
    double complex *bands; /* all of them, rising: [band][component][wave] */
};

struct model_crystal {
    struct test_mesh mesh; /* with no k-points */
    enum magnetism magnetism;
    int64_t count, rotations[MAX_OPERATIONS][3][3], reversals[MAX_OPERATIONS];
    double translations[MAX_OPERATIONS][3];
    double sites[MAX_OPERATIONS][3]; /* of the first species */
    int points;
    struct model_point point[MAX_MESH];
};

/* `generators` are as the International Tables print them: "-x,y+1/2,-z; x,-y,z". The origin, the
 * cell and the atoms are drawn. The mesh has `side` points each way, and is moved by half a step if
 * `is_offset` and the group allows it. */
struct model_crystal *draw_crystal(const char *generators, int side, bool is_offset,
                                   bool has_spinors, enum magnetism magnetism,
                                   const char *interaction);

void set_operations(psa_pairs *pairs, const struct model_crystal *crystal);

#endif
