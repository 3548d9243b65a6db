#include "reference.h"

const double spacing[3] = {0.3, 0.29, 0.28};

struct grid small_grid(int kind)
{
    const struct grid grids[KINDS] = {FREE(5, 3, 7), WIRE(5, 3, 6), SURFACE(8, 3, 6),
                                      PERIODIC(8, 5, 6)};
    return grids[kind];
}

static void destroy_plan(void *plan)
{
    psa_plan_destroy(plan);
}

struct solver plan_only(struct grid grid, const char *settings)
{
    note("%" PRId64 "x%" PRId64 "x%" PRId64 ", periodic %" PRId64 "%" PRId64 "%" PRId64 " %s",
         grid.n[0], grid.n[1], grid.n[2], grid.periodic[0], grid.periodic[1], grid.periodic[2],
         settings);
    struct solver s = {grid, grid.n[0] * grid.n[1] * grid.n[2],
                       .volume_element = spacing[0] * spacing[1] * spacing[2]};
    OK(psa_plan_create(context, grid.n, grid.periodic, options("%s", settings), &s.plan));
    at_end(destroy_plan, s.plan);
    for (int a = 0; a < 3; a++)
        s.padded[a] = plan_int(s.plan, (const char *[]){"padded_x", "padded_y", "padded_z"}[a]);
    s.green_count = (s.padded[0] / 2 + 1) * s.padded[1] * s.padded[2];
    return s;
}

struct solver coulomb_solver(struct grid grid, const char *settings)
{
    struct solver s = plan_only(grid, settings);
    OK(psa_green_create(s.plan, spacing, NULL, &s.green));
    return s;
}

struct solver random_solver(struct grid grid, const char *settings)
{
    struct solver s = plan_only(grid, settings);
    s.multiplier = random_array(s.green_count);
    for (int64_t k = 0; k < s.green_count; k++)
        s.multiplier[k] += 0.5;
    OK(psa_green_create_from_array(s.plan, s.multiplier, s.green_count, s.volume_element,
                                   &s.green));
    return s;
}

/* This loop is no part of the library, and under a sanitizer it would be half of the suite's time.
 */
#ifdef __clang__
__attribute__((no_sanitize("address", "undefined", "thread", "coverage")))
#else
__attribute__((no_sanitize("address", "undefined", "thread"), no_profile_instrument_function))
#endif
static double complex
dft_term(const double *line, const double *roots, int64_t n, int64_t k)
{
    double re = 0, im = 0;
    for (int64_t j = 0, turn = 0; j < n; j++, turn += turn + k < n ? k : k - n) {
        re += line[2 * j] * roots[2 * turn] - line[2 * j + 1] * roots[2 * turn + 1];
        im += line[2 * j] * roots[2 * turn + 1] + line[2 * j + 1] * roots[2 * turn];
    }
    return re + I * im;
}

void dft_along(double complex *values, const int64_t length[3], int axis, int sign)
{
    const int64_t n = length[axis], total = length[0] * length[1] * length[2];
    const int64_t stride = axis == 0 ? 1 : axis == 1 ? length[0] : length[0] * length[1];
    double *roots = malloc(4 * (size_t)n * sizeof *roots), *line = roots + 2 * n;
    EXPECT(roots != NULL);
    for (int64_t k = 0; k < n; k++) {
        roots[2 * k] = cos(2 * M_PI * (double)k / (double)n);
        roots[2 * k + 1] = sign * sin(2 * M_PI * (double)k / (double)n);
    }
    for (int64_t index = 0; index < total / n; index++) {
        double complex *at = values + index / stride * stride * n + index % stride;
        bool is_padding = true;
        for (int64_t j = 0; j < n; j++) {
            line[2 * j] = creal(at[j * stride]);
            line[2 * j + 1] = cimag(at[j * stride]);
            is_padding = is_padding && at[j * stride] == 0;
        }
        for (int64_t k = 0; k < n && !is_padding; k++)
            at[k * stride] = dft_term(line, roots, n, k);
    }
    free(roots);
}

/* The mean of M(k) and M(-k), of those that the host's array holds. */
static double multiplier_at(const struct solver *s, int64_t index)
{
    if (s->whole_multiplier != NULL)
        return s->whole_multiplier[index];
    const int64_t *length = s->padded, half = length[0] / 2 + 1;
    int64_t k[3] = {index % length[0], index / length[0] % length[1],
                    index / length[0] / length[1]};
    double sum = 0, found = 0;
    for (int side = 0; side < 2; side++) {
        if (k[0] < half) {
            sum += s->multiplier[k[0] + half * (k[1] + length[1] * k[2])];
            found++;
        }
        for (int a = 0; a < 3; a++)
            k[a] = (length[a] - k[a]) % length[a];
    }
    return sum / found;
}

static int64_t padded_index(const struct solver *s, int64_t i)
{
    const int64_t *n = s->grid.n;
    return i % n[0] + s->padded[0] * (i / n[0] % n[1] + s->padded[1] * (i / n[0] / n[1]));
}

/* Along a free axis the potential is even, and the points between its two ends are never used. */
double *multiplier_of_point_charge(const struct solver *s)
{
    const int64_t total = s->padded[0] * s->padded[1] * s->padded[2], *n = s->grid.n;
    double *charge = zeros(2 * s->points), *multiplier = zeros(total);
    double complex *work = (double complex *)zeros(2 * total);
    charge[0] = 1;
    const psa_address grid = on_device(charge, 2 * s->points);
    OK(psa_solve_complex(s->plan, s->green, grid, grid, NULL));
    const double complex *potential = (double complex *)from_device(grid, 2 * s->points);
    for (int64_t i = 0; i < total; i++) {
        int64_t at[3] = {i % s->padded[0], i / s->padded[0] % s->padded[1],
                         i / s->padded[0] / s->padded[1]};
        for (int a = 0; a < 3; a++)
            at[a] = at[a] < n[a] ? at[a] : s->padded[a] - at[a];
        if (at[0] < n[0] && at[1] < n[1] && at[2] < n[2])
            work[i] = potential[at[0] + n[0] * (at[1] + n[1] * at[2])];
    }
    for (int a = 0; a < 3; a++)
        dft_along(work, s->padded, a, -1);
    for (int64_t k = 0; k < total; k++)
        multiplier[k] = creal(work[k]);
    return multiplier;
}

double *reference_solve(const struct solver *s, const double *rho, bool is_complex)
{
    const int64_t total = s->padded[0] * s->padded[1] * s->padded[2];
    double *potential = zeros(2 * s->points);
    double complex *work = calloc((size_t)total, sizeof *work);
    EXPECT(work != NULL);
    for (int64_t i = 0; i < s->points; i++)
        work[padded_index(s, i)] = is_complex ? rho[2 * i] + I * rho[2 * i + 1] : rho[i];
    for (int a = 0; a < 3; a++)
        dft_along(work, s->padded, a, -1);
    for (int64_t k = 0; k < total; k++)
        work[k] *= multiplier_at(s, k) / (double)total;
    for (int a = 0; a < 3; a++)
        dft_along(work, s->padded, a, 1);
    for (int64_t i = 0; i < s->points; i++) {
        potential[is_complex ? 2 * i : i] = creal(work[padded_index(s, i)]);
        if (is_complex)
            potential[2 * i + 1] = cimag(work[padded_index(s, i)]);
    }
    free(work);
    return potential;
}

struct orbitals random_orbitals(const struct solver *solver, int64_t count, bool is_complex)
{
    const int64_t size = count * solver->points * (is_complex ? 2 : 1);
    struct orbitals set = {count, random_array(size), random_array(count), random_array(size)};
    for (int64_t i = 0; i < count; i++)
        set.occupations[i] += 1.1;
    return set;
}

static double complex value_at(const double *values, int64_t index, bool is_complex)
{
    return is_complex ? values[2 * index] + I * values[2 * index + 1] : values[index];
}

/* What orbital j of `other` does to orbital i of `own`; returns f_i f_j (ij|ij) on the left. A
 * shift is the left side's, so the right side gets the conjugate of that side's potential. */
static double act(const struct solver *s, struct orbitals *own, int64_t i,
                  const struct orbitals *other, int64_t j, double scale, bool is_complex,
                  bool is_right)
{
    double complex *rho = (double complex *)zeros(2 * s->points);
    for (int64_t p = 0; p < s->points; p++)
        rho[p] = value_at(own->values, i * s->points + p, is_complex) *
                 conj(value_at(other->values, j * s->points + p, is_complex));
    for (int64_t p = 0; p < s->points && is_right; p++)
        rho[p] = conj(rho[p]);
    double *potential = reference_solve(s, (double *)rho, true);
    for (int64_t p = 0; p < s->points && is_right; p++)
        potential[2 * p + 1] *= -1;
    for (int64_t p = 0; p < s->points; p++) {
        const int64_t at = i * s->points + p;
        const double complex change = -scale * other->occupations[j] *
                                      value_at(potential, p, true) *
                                      value_at(other->values, j * s->points + p, is_complex);
        own->gradients[is_complex ? 2 * at : at] += creal(change);
        if (is_complex)
            own->gradients[2 * at + 1] += cimag(change);
    }
    return own->occupations[i] * other->occupations[j] * s->volume_element *
           dot((double *)rho, potential, 2 * s->points);
}

double reference_exchange(const struct solver *solver, struct orbitals *left,
                          struct orbitals *right, double scale, bool is_complex, const bool *mask)
{
    const struct orbitals *other = right != NULL ? right : left;
    double sum = 0;
    for (int64_t i = 0; i < left->count; i++) {
        for (int64_t j = 0; j < other->count; j++) {
            if (mask != NULL && !mask[i * other->count + j])
                continue;
            sum += act(solver, left, i, other, j, scale, is_complex, false);
            if (right != NULL)
                act(solver, right, j, left, i, scale, is_complex, true);
        }
    }
    return -scale * (right != NULL ? 1 : 0.5) * sum;
}

double dot(const double *a, const double *b, int64_t count)
{
    long double sum = 0;
    for (int64_t i = 0; i < count; i++)
        sum += (long double)a[i] * b[i];
    return (double)sum;
}

double *solved(const struct solver *solver, const double *rho, double *energy)
{
    const psa_address grid = on_device(rho, solver->points);
    OK(psa_solve(solver->plan, solver->green, grid, grid, energy));
    return from_device(grid, solver->points);
}

void expect_reference_solve(const struct solver *solver)
{
    const int64_t points = solver->points;
    const double *rho = random_array(points), *expected = reference_solve(solver, rho, false);
    double energy = 0;
    CLOSE(solved(solver, rho, &energy), expected, points, ROUNDING);
    EXPECT(fabs(2 * energy / solver->volume_element - dot(rho, expected, points)) <=
           fmax(ROUNDING, least_tolerance) *
               sqrt(dot(rho, rho, points) * dot(expected, expected, points)));
}

psa_address describe_side(psa_pairs *pairs, int64_t side, const struct orbitals *set, int64_t size)
{
    const psa_address gradients = on_device(set->gradients, set->count * size);
    OK(psa_pairs_set_orbitals(pairs, side, set->count, on_device(set->values, set->count * size), 0,
                              set->occupations));
    OK(psa_pairs_set_gradients(pairs, side, gradients, 0));
    return gradients;
}

void expect_reference_exchange(const struct solver *solver, int64_t count)
{
    struct orbitals set = random_orbitals(solver, count, false);
    psa_pairs *pairs = new_pairs();
    const psa_address gradients = describe_side(pairs, PSA_LEFT, &set, solver->points);
    double energy = 0;
    OK(psa_pairs_set_scale(pairs, 0.4));
    OK(psa_exchange(solver->plan, solver->green, pairs, &energy));
    NEAR(energy, reference_exchange(solver, &set, NULL, 0.4, false, NULL),
         10 * fmax(ROUNDING, least_tolerance));
    CLOSE(from_device(gradients, count * solver->points), set.gradients, count * solver->points,
          ROUNDING);
}

bool *draw_list(psa_pairs *pairs, bool has_two_sets, int64_t left, int64_t right)
{
    bool *mask = (bool *)zeros(left * right);
    const int64_t count = 1 + random_below(left * right);
    int64_t *listed = (int64_t *)zeros(2 * count);
    for (int64_t p = 0; p < count; p++) {
        const int64_t i = listed[p] = random_below(left),
                      j = listed[count + p] = random_below(right);
        mask[i * right + j] = mask[has_two_sets ? i * right + j : j * right + i] = true;
    }
    OK(psa_pairs_set_list(pairs, count, listed, listed + count));
    return mask;
}
