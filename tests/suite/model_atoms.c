#include "model_atoms.h"

#define STEP 0.002

enum { LENGTH = 10000 };

/* From Legendre's polynomial as a sum of powers. */
static double harmonic(int64_t l, int64_t order, const double r[3])
{
    const int64_t m = llabs(order);
    const double length = sqrt(r[0] * r[0] + r[1] * r[1] + r[2] * r[2]),
                 z = length > 0 ? r[2] / length : 1, angle = (double)m * atan2(r[1], r[0]);
    double sum = 0;
    for (int64_t k = 0; 2 * k <= l - m; k++)
        sum += (k % 2 ? -1 : 1) * tgamma((double)(2 * l - 2 * k + 1)) *
               pow(z, (double)(l - 2 * k - m)) /
               (tgamma((double)k + 1) * tgamma((double)(l - k + 1)) *
                tgamma((double)(l - 2 * k - m + 1)));
    return sum / exp2((double)l) * pow(length > 0 ? hypot(r[0], r[1]) / length : 0, (double)m) *
           (order < 0 ? sin(angle) : cos(angle)) *
           sqrt((m > 0 ? 2 : 1) * (double)(2 * l + 1) / (4 * M_PI) * tgamma((double)(l - m + 1)) /
                tgamma((double)(l + m + 1)));
}

static double radial(int64_t l, double width, double k)
{
    return pow(k * width, (double)l) * exp(-0.25 * pow(k * width, 2));
}

/* The shell, degree and order of each function of a list of degrees. */
static void list_functions(int64_t count, const int64_t *degrees, int64_t (*functions)[3])
{
    for (int64_t shell = 0; shell < count; shell++)
        for (int64_t m = -degrees[shell]; m <= degrees[shell]; m++)
            memcpy(*functions++, (int64_t[]){shell, degrees[shell], m}, sizeof *functions);
}

/* By Fejer's rule, which is exact for three such harmonics. */
static void integrate_moments(struct model_species *s, double size)
{
    enum { SIDE = 13 };
    int64_t projectors[MOST_MODEL_CHANNELS][3], channels[MOST_MODEL_CHANNELS][3];
    const int64_t n = s->projectors;
    const double *factors = random_array(8 * 9);
    list_functions(s->shells, s->shell_degrees, projectors);
    list_functions(s->shapes, s->shape_degrees, channels);
    s->moments = zeros(s->channels * n * n);
    for (int k = 0; k < SIDE * SIDE; k++) {
        const double polar = M_PI * (k / SIDE + 0.5) / SIDE, around = 2 * M_PI * (k % SIDE) / SIDE,
                     r[3] = {sin(polar) * cos(around), sin(polar) * sin(around), cos(polar)};
        double weight = 1, y[2][MOST_MODEL_CHANNELS];
        for (int j = 1; 2 * j < SIDE; j++)
            weight -= 2 * cos(2 * j * polar) / (4 * j * j - 1);
        for (int64_t i = 0; i < n; i++)
            y[0][i] = harmonic(projectors[i][1], projectors[i][2], r);
        for (int64_t c = 0; c < s->channels; c++)
            y[1][c] =
                harmonic(channels[c][1], channels[c][2], r) * weight * 4 * M_PI / (SIDE * SIDE);
        for (int64_t at = 0; at < s->channels * n * n; at++) {
            const int64_t c = at / (n * n), i = at / n % n, j = at % n, a = projectors[i][0],
                          b = projectors[j][0];
            s->moments[at] += size *
                              (factors[9 * channels[c][0] + 3 * a + b] +
                               factors[9 * channels[c][0] + 3 * b + a]) *
                              y[0][i] * y[0][j] * y[1][c];
        }
    }
    for (int64_t at = 0; at < s->channels * n * n; at++)
        s->moments[at] = fabs(s->moments[at]) < 1e-13 * size ? 0 : s->moments[at];
}

struct model_atoms *draw_species(int highest, double size)
{
    struct model_atoms *atoms = (struct model_atoms *)zeros(sizeof *atoms / sizeof(double) + 1);
    atoms->of[0] = (struct model_species){
        3, {highest, 0, 1}, 4, {0, 2 * highest, 1, highest > 1 ? highest + 1 : 0}};
    atoms->of[1] = (struct model_species){2, {0, 0}, 1, {0}};
    for (struct model_species *s = atoms->of; s < atoms->of + MODEL_SPECIES; s++) {
        s->tables = zeros(s->shapes * LENGTH);
        for (int64_t shell = 0; shell < s->shells; shell++)
            s->projectors += 2 * s->shell_degrees[shell] + 1;
        for (int64_t shape = 0; shape < s->shapes; shape++) {
            s->channels += 2 * s->shape_degrees[shape] + 1;
            s->widths[shape] = 0.7 + 0.1 * random_real();
            for (int64_t k = 0; k < LENGTH; k++)
                s->tables[shape * LENGTH + k] =
                    radial(s->shape_degrees[shape], s->widths[shape], (double)k * STEP);
        }
        integrate_moments(s, size);
    }
    return atoms;
}

void add_atom(struct model_atoms *atoms, int64_t species, const double position[3])
{
    EXPECT(atoms->count < MOST_MODEL_ATOMS);
    memcpy(atoms->positions[atoms->count], position, sizeof *atoms->positions);
    atoms->species[atoms->count++] = species;
    atoms->projectors += atoms->of[species].projectors;
    atoms->channels += atoms->of[species].channels;
}

void describe_atoms(psa_pairs *pairs, const struct model_atoms *atoms, const double *cell)
{
    for (int64_t number = 0; number < MODEL_SPECIES; number++) {
        const struct model_species *s = &atoms->of[number];
        OK(psa_pairs_set_species(pairs, number, s->shells, s->shell_degrees, s->shapes,
                                 s->shape_degrees, LENGTH, STEP, s->tables, s->moments));
    }
    OK(psa_pairs_set_atoms(pairs, atoms->count, atoms->species, (const double *)atoms->positions,
                           cell));
}

void transform_atoms(const struct model_atoms *atoms, const double cell[9], const double wave[3],
                     bool of_projectors, double complex *values)
{
    double k[3] = {0}, volume = 0;
    for (int a = 0; a < 3; a++) {
        for (int c = 0; c < 3; c++) {
            const double *u = cell + (a + 1) % 3 * 3, *v = cell + (a + 2) % 3 * 3,
                         cross = u[(c + 1) % 3] * v[(c + 2) % 3] - u[(c + 2) % 3] * v[(c + 1) % 3];
            k[c] += 2 * M_PI * wave[a] * cross;
            volume += a == 0 ? cross * cell[c] : 0;
        }
    }
    const double length = sqrt(k[0] * k[0] + k[1] * k[1] + k[2] * k[2]) / volume;
    double complex sizes[MODEL_SPECIES][MOST_MODEL_CHANNELS];
    for (const struct model_species *s = atoms->of; s < atoms->of + MODEL_SPECIES; s++) {
        double complex *next = sizes[s - atoms->of];
        for (int64_t shape = 0; shape < (of_projectors ? s->shells : s->shapes); shape++) {
            const int64_t l = (of_projectors ? s->shell_degrees : s->shape_degrees)[shape];
            for (int64_t m = -l; m <= l; m++)
                *next++ =
                    (double complex[]){1, -I, -1, I}[l % 4] * harmonic(l, m, k) *
                    radial(l, of_projectors ? 0.8 + 0.2 * (double)shape : s->widths[shape], length);
        }
    }
    for (int64_t atom = 0; atom < atoms->count; atom++) {
        const struct model_species *s = &atoms->of[atoms->species[atom]];
        const double *x = atoms->positions[atom];
        const double complex phase =
            cexp(-2 * M_PI * I * (wave[0] * x[0] + wave[1] * x[1] + wave[2] * x[2]));
        for (int64_t i = 0; i < (of_projectors ? s->projectors : s->channels); i++)
            *values++ = phase * sizes[atoms->species[atom]][i];
    }
}

void add_multipoles(const struct model_atoms *atoms, const double complex *left,
                    const double complex *right, double complex *multipoles)
{
    for (int64_t atom = 0; atom < atoms->count; atom++) {
        const struct model_species *s = &atoms->of[atoms->species[atom]];
        const int64_t n = s->projectors;
        for (int64_t at = 0; at < s->channels * n * n; at++)
            if (s->moments[at] != 0)
                multipoles[at / (n * n)] += s->moments[at] * left[at / n % n] * conj(right[at % n]);
        left += n, right += n, multipoles += s->channels;
    }
}

void add_by_projections(const struct model_atoms *atoms, double factor,
                        const double complex *potentials, const double complex *right,
                        double complex *sum)
{
    for (int64_t atom = 0; atom < atoms->count; atom++) {
        const struct model_species *s = &atoms->of[atoms->species[atom]];
        const int64_t n = s->projectors;
        for (int64_t at = 0; at < s->channels * n * n; at++)
            if (s->moments[at] != 0)
                sum[at / n % n] +=
                    factor * s->moments[at] * right[at % n] * potentials[at / (n * n)];
        sum += n, right += n, potentials += s->channels;
    }
}
