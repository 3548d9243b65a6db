#include "analytic.h"

#include <math.h>
#include <stdbool.h>

#define REACH 6.0 /* exp(-REACH^2) is below rounding */
#define EULER_GAMMA 0.57721566490153286061

enum { SAMPLES = 60 };

static double dot(const double *a, const double *b)
{
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2];
}

static const double *vector_of(const struct lattice *lattice, int a)
{
    return &lattice->cell[3 * (int64_t)(a % 3)];
}

static double length_of(const struct lattice *lattice, int a)
{
    return sqrt(dot(vector_of(lattice, a), vector_of(lattice, a)));
}

/* The area of the face that lacks axis a. */
static double face_of(const struct lattice *lattice, int a)
{
    const double *u = vector_of(lattice, a + 1), *v = vector_of(lattice, a + 2);
    return sqrt(dot(u, u) * dot(v, v) - dot(u, v) * dot(u, v));
}

struct lattice orthogonal_lattice(const int64_t n[3], const int64_t periodic[3],
                                  const double spacing[3])
{
    struct lattice lattice = {.cell = {0}};
    for (int64_t a = 0; a < 3; a++) {
        lattice.n[a] = n[a];
        lattice.periodic[a] = periodic[a];
        lattice.cell[4 * a] = spacing[a] * (double)n[a];
    }
    return lattice;
}

double lattice_volume(const struct lattice *lattice)
{
    const double *c = lattice->cell;
    return fabs(c[0] * (c[4] * c[8] - c[5] * c[7]) - c[1] * (c[3] * c[8] - c[5] * c[6]) +
                c[2] * (c[3] * c[7] - c[4] * c[6]));
}

static void from_fractions(const struct lattice *lattice, const double fractions[3], double r[3])
{
    for (int c = 0; c < 3; c++)
        r[c] = fractions[0] * lattice->cell[c] + fractions[1] * lattice->cell[3 + c] +
               fractions[2] * lattice->cell[6 + c];
}

void lattice_point(const struct lattice *lattice, int64_t index, double r[3])
{
    double fractions[3];
    for (int a = 0; a < 3; a++) {
        fractions[a] = (double)(index % lattice->n[a]) / (double)lattice->n[a];
        index /= lattice->n[a];
    }
    from_fractions(lattice, fractions, r);
}

struct gaussian resolved_gaussian(const struct lattice *lattice, double charge, double offset)
{
    double spacing = 0, fractions[3];
    for (int a = 0; a < 3; a++) {
        spacing = fmax(spacing, length_of(lattice, a) / (double)lattice->n[a]);
        fractions[a] = 0.5 + (offset * (0.9 - 0.7 * a) - 0.5) / (double)lattice->n[a];
    }
    struct gaussian gaussian = {.charge = charge, .eta = 0.315 / spacing};
    from_fractions(lattice, fractions, gaussian.centre);
    return gaussian;
}

struct radial {
    double (*at)(const struct radial *radial, double r);
    double range, eta, other; /* `other` is a second width, or the screening */
};

static double sum_images(const struct lattice *lattice, const struct radial *radial,
                         const double d[3])
{
    int reach[3];
    for (int a = 0; a < 3; a++)
        reach[a] = lattice->periodic[a]
                       ? 1 + (int)(radial->range * face_of(lattice, a) / lattice_volume(lattice))
                       : 0;
    long double sum = 0;
    for (int i = -reach[0]; i <= reach[0]; i++) {
        for (int j = -reach[1]; j <= reach[1]; j++) {
            for (int k = -reach[2]; k <= reach[2]; k++) {
                double r[3];
                from_fractions(lattice, (const double[]){i, j, k}, r);
                for (int c = 0; c < 3; c++)
                    r[c] += d[c];
                if (dot(r, r) < radial->range * radial->range)
                    sum += radial->at(radial, sqrt(dot(r, r)));
            }
        }
    }
    return (double)sum;
}

static double density_at(const struct radial *radial, double r)
{
    return pow(radial->eta / sqrt(M_PI), 3) * exp(-radial->eta * radial->eta * r * r);
}

static double smeared_coulomb(double eta, double r)
{
    return r > 0 ? erf(eta * r) / r : 2 * eta / sqrt(M_PI);
}

static double neutralised_at(const struct radial *radial, double r)
{
    if (radial->other * r > 0.5)
        return (erfc(radial->other * r) - erfc(radial->eta * r)) / r;
    return smeared_coulomb(radial->eta, r) - smeared_coulomb(radial->other, r);
}

static double yukawa_at(const struct radial *radial, double r)
{
    const double eta = radial->eta, mu = radial->other, s = mu / (2 * eta);
    if (r < 1e-6)
        return 2 * eta / sqrt(M_PI) - mu * exp(s * s) * erfc(s);
    return exp(s * s) / (2 * r) *
           (exp(-mu * r) * erfc(s - eta * r) - exp(mu * r) * erfc(s + eta * r));
}

/* E1(x) + ln x */
static double regular_exponential_integral(double x)
{
    double sum = 0;
    if (x > 2) {
        for (int k = 100; k > 0; k--)
            sum = k / (1 + k / (x + sum));
        return exp(-x) / (x + sum) + log(x);
    }
    double term = -1;
    for (int k = 1; k < 40; k++) {
        term *= -x / k;
        sum += term / k;
    }
    return sum - EULER_GAMMA;
}

/* Ewald's method with a second Gaussian so wide that only its G = 0 term is left. */
static double coulomb_potential(const struct lattice *lattice, double eta, const double d[3])
{
    int periodic_axes = 0, lone[2] = {0, 0}; /* the last free axis, and the last periodic one */
    double longest = 0;
    for (int a = 0; a < 3; a++) {
        periodic_axes += lattice->periodic[a] != 0;
        lone[lattice->periodic[a]] = a;
        longest = lattice->periodic[a] ? fmax(longest, length_of(lattice, a)) : longest;
    }
    if (periodic_axes == 0)
        return smeared_coulomb(eta, sqrt(dot(d, d)));

    const double wide = M_PI / (REACH * longest);
    const struct radial near = {neutralised_at, REACH / fmin(wide, eta), eta, wide};
    const double sum = sum_images(lattice, &near, d);
    const int axis = lone[periodic_axes == 1];
    const double length = length_of(lattice, axis),
                 along = dot(d, vector_of(lattice, axis)) / length;
    if (periodic_axes == 1) {
        const double x = wide * wide * fmax(0, dot(d, d) - along * along);
        return sum - (regular_exponential_integral(x) - 2 * log(wide)) / length;
    }
    if (periodic_axes == 2)
        return sum - 2 * M_PI / face_of(lattice, axis) *
                         (along * erf(wide * along) +
                          exp(-wide * wide * along * along) / (wide * sqrt(M_PI)));
    return sum - M_PI / lattice_volume(lattice) * (1 / (wide * wide) - 1 / (eta * eta));
}

static void displacement(const struct gaussian *gaussian, const double r[3], double d[3])
{
    for (int c = 0; c < 3; c++)
        d[c] = r[c] - gaussian->centre[c];
}

void add_gaussian(const struct lattice *lattice, const struct gaussian *gaussian, double *rho)
{
    const struct radial density = {density_at, REACH / gaussian->eta, gaussian->eta, 0};
    for (int64_t i = 0; i < lattice->n[0] * lattice->n[1] * lattice->n[2]; i++) {
        double r[3], d[3];
        lattice_point(lattice, i, r);
        displacement(gaussian, r, d);
        rho[i] += gaussian->charge * sum_images(lattice, &density, d);
    }
}

double gaussian_potential(const struct lattice *lattice, const struct gaussian *gaussian,
                          const struct interaction *interaction, const double r[3])
{
    const double eta = gaussian->eta, mu = interaction->screening, omega = interaction->omega;
    double d[3], potential = 0;
    displacement(gaussian, r, d);
    if (interaction->alpha != 0 && mu > 0)
        potential =
            sum_images(lattice, &(struct radial){yukawa_at, REACH * REACH / mu, eta, mu}, d);
    else if (interaction->alpha != 0)
        potential = coulomb_potential(lattice, eta, d);
    potential *= interaction->alpha;

    if (interaction->beta != 0) {
        const bool is_periodic =
            lattice->periodic[0] && lattice->periodic[1] && lattice->periodic[2];
        const double mean = is_periodic ? -M_PI / (omega * omega * lattice_volume(lattice)) : 0;
        const double widened = eta * omega / hypot(eta, omega);
        potential += interaction->beta * (coulomb_potential(lattice, widened, d) + mean);
    }
    return gaussian->charge * potential;
}

/* The eight corners, then the strongest potential, then points scattered by a large prime. */
static int64_t sample_index(const int64_t n[3], int sample, int64_t strongest)
{
    if (sample < 8)
        return (sample & 1) * (n[0] - 1) +
               n[0] * ((sample >> 1 & 1) * (n[1] - 1) + n[1] * (sample >> 2) * (n[2] - 1));
    return (strongest + (sample - 8) * INT64_C(2654435761)) % (n[0] * n[1] * n[2]);
}

double potential_error(const struct lattice *lattice, const struct gaussian *gaussians, int count,
                       const struct interaction *interaction, const double *potential)
{
    int64_t strongest = 0;
    for (int64_t i = 0; i < lattice->n[0] * lattice->n[1] * lattice->n[2]; i++) {
        if (!isfinite(potential[i]))
            return NAN;
        strongest = potential[i] > potential[strongest] ? i : strongest;
    }
    double error = 0, peak = 0;
    for (int sample = 0; sample < SAMPLES; sample++) {
        const int64_t index = sample_index(lattice->n, sample, strongest);
        double r[3], exact = 0;
        lattice_point(lattice, index, r);
        for (int g = 0; g < count; g++)
            exact += gaussian_potential(lattice, &gaussians[g], interaction, r);
        error = fmax(error, fabs(potential[index] - exact));
        peak = fmax(peak, fabs(exact));
    }
    return error / peak;
}
