/* Generates the small DFTs that run in registers. The dialects have no templates to unroll them
 * with, and no compiler may drop an addition of zero, so both are done here.
 *
 * A length splits by Good-Thomas where its factors are coprime, which needs no twiddles, and by
 * Cooley-Tukey otherwise. An odd prime uses the symmetry of its sines and cosines.
 *
 * A sum whose terms all have factors leaves its largest to the sums that use it. So every product
 * comes with an addition, and the two are one instruction. */
#include "base/codelets.h"

#include <inttypes.h>
#include <math.h>

#include "base/numbers.h"

/* A variable times a factor, which may be 0. */
struct term {
    double factor;
    int variable;
};

struct value {
    struct term re, im;
};

struct writer {
    struct text *source;
    int variables;
    int sign; /* of the exponent */
};

/* In hexadecimal and without a point, so that it is exact and the host's locale cannot change it.
 */
static void write_constant(struct text *source, double positive)
{
    int exponent = 0;
    const double mantissa = frexp(positive, &exponent);
    psai_text_print(source, "(scalar)0x%" PRIx64 "p%d * ", (uint64_t)ldexp(mantissa, 53),
                    exponent - 53);
}

static struct term times(double factor, struct term term)
{
    return (struct term){factor * term.factor, term.variable};
}

static bool is_unit(double factor)
{
    return fabs(factor) == 1;
}

static struct term linear(struct writer *w, const struct term *terms, int count)
{
    const struct term *lead = terms;
    int live = 0;
    for (const struct term *t = terms; t < terms + count; t++) {
        live += t->factor != 0;
        if (!is_unit(lead->factor) && (is_unit(t->factor) || fabs(t->factor) > fabs(lead->factor)))
            lead = t;
    }
    if (live < 2)
        return *lead;
    psai_text_print(w->source, "    const real t%d = t%d", ++w->variables, lead->variable);
    for (const struct term *t = terms; t < terms + count; t++) {
        const double ratio = t->factor / lead->factor;
        if (t == lead || ratio == 0)
            continue;
        psai_text_add(w->source, ratio < 0 ? " - " : " + ");
        if (!is_unit(ratio))
            write_constant(w->source, fabs(ratio));
        psai_text_print(w->source, "t%d", t->variable);
    }
    psai_text_add(w->source, ";\n");
    return (struct term){lead->factor, w->variables};
}

static struct term linear2(struct writer *w, double a, struct term x, double b, struct term y)
{
    return linear(w, (const struct term[]){times(a, x), times(b, y)}, 2);
}

/* a + sign b */
static struct value add(struct writer *w, struct value a, double sign, struct value b)
{
    const struct term re = linear2(w, 1, a.re, sign, b.re);
    return (struct value){re, linear2(w, 1, a.im, sign, b.im)};
}

static void root_of(const struct writer *w, int k, int n, double root[2])
{
    psai_unit_root(k, n, root);
    root[1] *= -w->sign;
}

static struct value rotate(struct writer *w, struct value a, int k, int n)
{
    double root[2];
    root_of(w, k, n, root);
    const struct term re = linear2(w, root[0], a.re, -root[1], a.im);
    return (struct value){re, linear2(w, root[0], a.im, root[1], a.re)};
}

/* The sum of `count` values, each times its factor. */
static struct value weighted(struct writer *w, const double *factors, const struct value *v,
                             int count)
{
    struct term parts[2][MAX_RADIX / 2 + 1] = {0};
    for (int j = 0; j < count; j++) {
        parts[0][j] = times(factors[j], v[j].re);
        parts[1][j] = times(factors[j], v[j].im);
    }
    const struct term re = linear(w, parts[0], count);
    return (struct value){re, linear(w, parts[1], count)};
}

static double cosine(int k, int n)
{
    double root[2];
    psai_unit_root(k, n, root);
    return root[0];
}

/* j times a root of -1 modulo the prime, up to its sign; 0 if there is no such root. */
static int partner_of(int j, int n)
{
    for (int k = 1; k <= n / 2; k++)
        if ((k * k + j * j) % n == 0)
            return k;
    return 0;
}

/* even[k] is the sum of cos(2 pi j k / n) sum[j]. Where j and k have partners, those have the same
 * cosine, and the sums and differences of partners need half the products. */
static void cosine_sums(struct writer *w, const struct value *sum, int n, struct value *even)
{
    struct value plus[MAX_RADIX / 2 + 1] = {sum[0]}, minus[MAX_RADIX / 2 + 1] = {0};
    int of[MAX_RADIX / 2 + 1] = {0}, partner[MAX_RADIX / 2 + 1] = {0}, count = 1;
    for (int j = 1; j <= n / 2; j++) {
        const int other = partner_of(j, n);
        if (other > j)
            continue;
        of[count] = j;
        partner[count] = other > 0 ? other : j;
        plus[count] = other > 0 ? add(w, sum[j], 1, sum[other]) : sum[j];
        minus[count++] = other > 0 ? add(w, sum[j], -1, sum[other]) : minus[0];
    }
    for (int k = 0; k < count; k++) {
        double means[MAX_RADIX / 2 + 1], gaps[MAX_RADIX / 2 + 1];
        for (int j = 0; j < count; j++) {
            means[j] = (cosine(of[j] * of[k], n) + cosine(partner[j] * of[k], n)) / 2;
            gaps[j] = (cosine(of[j] * of[k], n) - cosine(partner[j] * of[k], n)) / 2;
        }
        const struct value mean = weighted(w, means, plus, count),
                           gap = weighted(w, gaps, minus, count);
        even[partner[k]] = add(w, mean, -1, gap);
        even[of[k]] = add(w, mean, 1, gap);
    }
}

static void odd_prime_dft(struct writer *w, struct value *v, int n)
{
    struct value sum[MAX_RADIX / 2 + 1] = {v[0]}, difference[MAX_RADIX / 2 + 1] = {0},
                                     even[MAX_RADIX / 2 + 1] = {0};
    for (int j = 1; j <= n / 2; j++) {
        sum[j] = add(w, v[j], 1, v[n - j]);
        difference[j] = add(w, v[j], -1, v[n - j]);
    }
    cosine_sums(w, sum, n, even);
    v[0] = even[0];
    for (int k = 1; k <= n / 2; k++) {
        double sines[MAX_RADIX / 2 + 1], root[2];
        for (int j = 0; j <= n / 2; j++) {
            root_of(w, j * k, n, root);
            sines[j] = root[1];
        }
        const struct value odd = weighted(w, sines, difference, n / 2 + 1),
                           turned = {times(-1, odd.im), odd.re};
        v[k] = add(w, even[k], 1, turned);
        v[n - k] = add(w, even[k], -1, turned);
    }
}

/* The whole power of the smallest prime, if something else is left; otherwise 4 or that prime. */
static int first_factor(int n, bool *is_coprime)
{
    const int prime = (int)smallest_factor(n);
    int power = prime;
    while (n / power % prime == 0)
        power *= prime;
    *is_coprime = power < n;
    return *is_coprime ? power : n % 4 == 0 && n > 4 ? 4 : prime;
}

static void dft(struct writer *w, struct value *v, int n) // NOLINT(misc-no-recursion)
{
    if (n == 2) {
        const struct value first = v[0];
        v[0] = add(w, first, 1, v[1]);
        v[1] = add(w, first, -1, v[1]);
    }
    if (n <= 2)
        return;
    bool is_coprime = false;
    const int p = first_factor(n, &is_coprime), q = n / p;
    if (q == 1) {
        odd_prime_dft(w, v, n);
        return;
    }
    struct value between[MAX_RADIX] = {0};
    for (int j = 0; j < q; j++) {
        struct value column[MAX_RADIX] = {0};
        for (int i = 0; i < p; i++)
            column[i] = v[(i * q + j * (is_coprime ? p : 1)) % n];
        dft(w, column, p);
        for (int i = 0; i < p; i++)
            between[i * q + j] = rotate(w, column[i], is_coprime ? 0 : i * j, n);
    }
    for (int i = 0; i < p; i++)
        dft(w, &between[(int64_t)i * q], q);
    for (int k = 0; k < n; k++)
        v[k] = between[k % p * q + (is_coprime ? k % q : k / p)];
}

void psai_write_dft(struct text *source, const char *name, int radix, int live, bool is_inverse)
{
    struct writer w = {source, 2 * live, is_inverse ? 1 : -1};
    struct value v[MAX_RADIX] = {0};
    psai_text_print(source, "DEVICE_FN void %s(cplx *v)\n{\n", name);
    for (int i = 0; i < live; i++) {
        v[i] = (struct value){{1, 2 * i + 1}, {1, 2 * i + 2}};
        psai_text_print(source, "    const real t%d = v[%d].x, t%d = v[%d].y;\n", 2 * i + 1, i,
                        2 * i + 2, i);
    }
    dft(&w, v, radix);
    for (int i = 0; i < radix; i++) /* each has the first input in it, so its factor is 1 or -1 */
        psai_text_print(source, "    v[%d] = make_cplx(%st%d, %st%d);\n", i,
                        v[i].re.factor < 0 ? "-" : "", v[i].re.variable,
                        v[i].im.factor < 0 ? "-" : "", v[i].im.variable);
    psai_text_add(source, "}\n");
}
