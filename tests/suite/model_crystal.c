#include "model_crystal.h"

#define LONGEST_VECTOR 5.0
#define RADIUS \
    (2.03 * 2 * M_PI / LONGEST_VECTOR) /* of the waves, whose products then fit 9 points */

static void read_operation(const char **text, int64_t rotation[3][3], double translation[3])
{
    const char *at = *text;
    for (int row = 0, sign = 1; *at != '\0' && *at != ';'; at++) {
        if (*at >= 'x')
            rotation[row][*at - 'x'] = sign;
        if (*at == '/')
            translation[row] = (double)(at[-1] - '0') / (at[1] - '0');
        row += *at == ',';
        sign = *at == '-' ? -1 : 1;
    }
    *text = at + (*at == ';');
}

static double determinant(double m[3][3])
{
    double sum = 0;
    for (int a = 0; a < 3; a++)
        sum += m[0][a] *
               (m[1][(a + 1) % 3] * m[2][(a + 2) % 3] - m[1][(a + 2) % 3] * m[2][(a + 1) % 3]);
    return sum;
}

static void add_product(struct model_crystal *c, int64_t g, int64_t h)
{
    int64_t rotation[3][3] = {{0}};
    double translation[3];
    memcpy(translation, c->translations[g], sizeof translation);
    for (int k = 0; k < 27; k++)
        rotation[k / 9][k / 3 % 3] +=
            c->rotations[g][k / 9][k % 3] * c->rotations[h][k % 3][k / 3 % 3];
    for (int k = 0; k < 9; k++)
        translation[k / 3] += (double)c->rotations[g][k / 3][k % 3] * c->translations[h][k % 3];
    for (int64_t known = 0; known < c->count; known++)
        if (memcmp(c->rotations[known], rotation, sizeof rotation) == 0)
            return;
    EXPECT(c->count < MAX_OPERATIONS);
    memcpy(c->rotations[c->count], rotation, sizeof rotation);
    memcpy(c->translations[c->count++], translation, sizeof translation);
}

static void generate(struct model_crystal *c, const char *generators)
{
    for (; *generators != '\0'; c->count++)
        read_operation(&generators, c->rotations[c->count], c->translations[c->count]);
    for (int64_t g = 0, given = c->count; g < c->count; g++)
        for (int64_t h = 0; h < given; h++)
            add_product(c, g, h);
    const double *origin = random_array(3);
    for (int64_t k = 0; k < 9 * c->count; k++)
        c->translations[k / 9][k / 3 % 3] +=
            (double)((k / 3 % 3 == k % 3) - c->rotations[k / 9][k / 3 % 3][k % 3]) * origin[k % 3];
}

/* The Cholesky factor of a metric's mean over the group. */
static void draw_cell(struct model_crystal *c)
{
    double drawn[3][3], metric[3][3] = {{0}}, (*cell)[3] = (double(*)[3])c->mesh.cell;
    for (int k = 0; k < 9; k++)
        drawn[k / 3][k % 3] = drawn[k % 3][k / 3] = (k % 4 == 0) + 0.1 * random_real();
    for (int64_t g = 0; g < c->count; g++)
        for (int k = 0; k < 81; k++)
            metric[k / 27][k / 9 % 3] +=
                (double)(c->rotations[g][k / 3 % 3][k / 27] * c->rotations[g][k % 3][k / 9 % 3]) *
                drawn[k / 3 % 3][k % 3];
    const double scale =
        pow(LONGEST_VECTOR, 2) / fmax(metric[0][0], fmax(metric[1][1], metric[2][2]));
    memset(cell, 0, sizeof c->mesh.cell);
    for (int a = 0; a < 3; a++) {
        for (int b = 0; b <= a; b++) {
            const double rest = scale * metric[a][b] - dot(cell[a], cell[b], b);
            cell[a][b] = a == b ? sqrt(rest) : rest / cell[b][b];
        }
    }
    c->mesh.solver.volume_element = determinant(cell) / (double)c->mesh.solver.points;
    OK(psa_green_update(c->mesh.solver.green, c->mesh.cell, NULL));
}

/* Each atom has a position, and a moment in lattice vectors. */
struct atoms {
    int64_t count;
    double position[2 * MAX_OPERATIONS][3], moment[2 * MAX_OPERATIONS][3];
};

static void draw_atoms(struct model_crystal *c, struct atoms *atoms)
{
    for (int species = 0; species < 2; species++) {
        const double *position = random_array(3), *moment = random_array(3);
        for (int64_t g = 0; g < c->count; g++, atoms->count++) {
            double w[3][3];
            for (int k = 0; k < 9; k++)
                w[k / 3][k % 3] = (double)c->rotations[g][k / 3][k % 3];
            c->reversals[g] = c->magnetism == MOMENTS_WITH_REVERSALS && determinant(w) < 0;
            const double size =
                c->magnetism == NO_MOMENTS ? 0 : 0.1 * determinant(w) * (c->reversals[g] ? -1 : 1);
            for (int a = 0; a < 3; a++) {
                atoms->position[atoms->count][a] = dot(w[a], position, 3) + c->translations[g][a];
                atoms->moment[atoms->count][a] = size * dot(w[a], moment, 3);
            }
        }
    }
}

/* The cell is triangular. */
static void wave_vector(const struct model_crystal *c, const double k[3], const int64_t m[3],
                        double g[3])
{
    for (int64_t a = 0; a < 3; a++)
        g[a] = (2 * M_PI * (k[a] + (double)m[a]) - dot(c->mesh.cell + 3 * a, g, a)) /
               c->mesh.cell[4 * a];
}

/* Between two waves: kinetic energy, potential, spin-orbit coupling and the moments' field. */
static void couple(const struct model_crystal *c, const struct atoms *atoms,
                   const struct model_point *p, int64_t v, int64_t w, double complex h[2][2])
{
    double g[2][3] = {{0}};
    double complex potential = 0, field[3] = {0};
    wave_vector(c, p->k, p->miller[v], g[0]);
    wave_vector(c, p->k, p->miller[w], g[1]);
    for (int64_t n = 0; n < atoms->count; n++) {
        double turns = 0;
        for (int a = 0; a < 3; a++)
            turns += (double)(p->miller[v][a] - p->miller[w][a]) * atoms->position[n][a];
        const double complex term = -0.3 / sqrt((double)atoms->count) * cexp(-2 * M_PI * I * turns);
        potential += term;
        for (int k = 0; k < 9; k++)
            field[k % 3] += term * atoms->moment[n][k / 3] * c->mesh.cell[k];
    }
    for (int a = 0; a < 3; a++)
        field[a] -= 0.1 * I * potential *
                    (g[0][(a + 1) % 3] * g[1][(a + 2) % 3] - g[0][(a + 2) % 3] * g[1][(a + 1) % 3]);
    potential += v == w ? 0.5 * dot(g[0], g[0], 3) : 0;
    h[0][0] = potential + (c->mesh.has_spinors ? field[2] : 0);
    h[1][1] = potential - field[2];
    h[0][1] = field[0] - I * field[1];
    h[1][0] = field[0] + I * field[1];
}

static void rotate(double complex *p, double complex *q, int64_t count, int64_t stride,
                   double cosine, double complex sine)
{
    for (int64_t i = 0; i < count * stride; i += stride) {
        const double complex first = p[i];
        p[i] = cosine * first - conj(sine) * q[i];
        q[i] = sine * first + cosine * q[i];
    }
}

/* Jacobi's method. The vectors are rows. */
static void diagonalise(int64_t n, double complex *h, double complex *vectors)
{
    for (int64_t i = 0; i < n; i++)
        vectors[i * n + i] = 1;
    for (bool has_turned = true; has_turned;) {
        has_turned = false;
        for (int64_t k = 0; k < n * n; k++) {
            const int64_t p = k / n, q = k % n;
            if (p >= q || cabs(h[k]) < 1e-15)
                continue;
            const double angle =
                0.5 * atan(2 * cabs(h[k]) / (creal(h[q * n + q] - h[p * n + p]) + 1e-300));
            const double complex sine = sin(angle) * h[k] / cabs(h[k]);
            rotate(h + p, h + q, n, n, cos(angle), sine);
            rotate(h + p * n, h + q * n, n, 1, cos(angle), conj(sine));
            rotate(vectors + p * n, vectors + q * n, n, 1, cos(angle), sine);
            h[k] = h[q * n + p] = 0;
            has_turned = true;
        }
    }
}

static void find_bands(const struct model_crystal *c, const struct atoms *atoms,
                       struct model_point *p)
{
    for (int64_t k = 0; k < 343; k++) {
        const int64_t m[3] = {k % 7 - 3, k / 7 % 7 - 3, k / 49 - 3};
        double g[3] = {0};
        wave_vector(c, p->k, m, g);
        EXPECT(p->waves < MAX_WAVES);
        if (dot(g, g, 3) < RADIUS * RADIUS * (c->mesh.has_spinors ? 0.6 : 0.9))
            memcpy(p->miller[p->waves++], m, sizeof m);
    }
    const int64_t components = 1 + c->mesh.has_spinors, n = components * p->waves;
    double complex *h = (double complex *)zeros(2 * n * n),
                   *vectors = (double complex *)zeros(2 * n * n);
    for (int64_t k = 0; k < p->waves * p->waves; k++) {
        const int64_t v = k / p->waves, w = k % p->waves;
        double complex block[2][2];
        couple(c, atoms, p, v, w, block);
        for (int s = 0; s < components * components; s++)
            h[(s / 2 * p->waves + v) * n + s % 2 * p->waves + w] = block[s / 2][s % 2];
    }
    diagonalise(n, h, vectors);
    p->bands = (double complex *)zeros(2 * n * n);
    for (int64_t i = 0; i < n; i++) {
        int64_t below = 0;
        for (int64_t j = 0; j < n; j++)
            below += creal(h[j * n + j]) < creal(h[i * n + i]) ||
                     (creal(h[j * n + j]) == creal(h[i * n + i]) && j < i);
        p->levels[below] = creal(h[i * n + i]);
        memcpy(p->bands + below * n, vectors + i * n, 16 * (size_t)n);
    }
}

/* The point of the mesh that an operation's inverse gives, or -1. */
static int image_of(const struct model_crystal *c, const double k[3], int64_t g, double sign)
{
    for (int p = 0; p < c->points; p++) {
        double gap[3] = {-c->point[p].k[0], -c->point[p].k[1], -c->point[p].k[2]};
        for (int j = 0; j < 9; j++)
            gap[j % 3] += sign * (double)c->rotations[g][j / 3][j % 3] * k[j / 3];
        if (fabs(remainder(gap[0], 1)) + fabs(remainder(gap[1], 1)) + fabs(remainder(gap[2], 1)) <
            1e-9)
            return p;
    }
    return -1;
}

/* False if the group takes a point off the mesh. */
static bool make_mesh(struct model_crystal *c, int side, double offset)
{
    c->points = side * side * side;
    for (int p = 0; p < c->points; p++)
        for (int a = 0, rest = p; a < 3; a++, rest /= side)
            c->point[p].k[a] = (rest % side + offset) / side - (2 * (rest % side) > side);
    for (int p = 0; p < c->points; p++) {
        int first = p;
        for (int64_t g = 0; g < c->count * (c->magnetism == NO_MOMENTS ? 2 : 1); g++) {
            const int image =
                image_of(c, c->point[p].k, g % c->count, g >= c->count || c->reversals[g] ? -1 : 1);
            if (image < 0)
                return false;
            first = image < first ? image : first;
        }
        c->point[p].star = 0;
        c->point[first].star++;
    }
    return true;
}

struct model_crystal *draw_crystal(const char *generators, int side, bool is_offset,
                                   bool has_spinors, enum magnetism magnetism,
                                   const char *interaction)
{
    struct model_crystal *c = (struct model_crystal *)zeros(sizeof *c / sizeof(double) + 1);
    struct atoms atoms = {0};
    c->mesh = new_mesh(PERIODIC(9, 9, 9), interaction, "");
    c->mesh.has_spinors = has_spinors;
    c->magnetism = magnetism;
    generate(c, generators);
    draw_cell(c);
    draw_atoms(c, &atoms);
    memcpy(c->sites, atoms.position, sizeof c->sites);
    EXPECT(make_mesh(c, side, 0.5 * is_offset) || make_mesh(c, side, 0));
    for (int p = 0; p < c->points; p++)
        find_bands(c, &atoms, &c->point[p]);
    return c;
}

void set_operations(psa_pairs *pairs, const struct model_crystal *c)
{
    OK(psa_pairs_set_symmetry(pairs, c->count, (const int64_t *)c->rotations,
                              (const double *)c->translations, c->magnetism == NO_MOMENTS, 0,
                              c->reversals));
}
