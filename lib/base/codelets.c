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

static void odd_prime_dft(struct writer *w, struct value *v, int n)
{
    struct value sum[MAX_RADIX / 2 + 1] = {v[0]}, difference[MAX_RADIX / 2 + 1] = {0};
    for (int j = 1; j <= n / 2; j++) {
        sum[j] = add(w, v[j], 1, v[n - j]);
        difference[j] = add(w, v[j], -1, v[n - j]);
    }
    for (int k = 0; k <= n / 2; k++) {
        struct term parts[4][MAX_RADIX / 2 + 1];
        for (int j = 0; j <= n / 2; j++) {
            double root[2];
            root_of(w, j * k, n, root);
            parts[0][j] = times(root[0], sum[j].re);
            parts[1][j] = times(root[0], sum[j].im);
            parts[2][j] = times(-root[1], difference[j].im);
            parts[3][j] = times(root[1], difference[j].re);
        }
        struct term totals[4];
        for (int p = 0; p < 4; p++)
            totals[p] = linear(w, parts[p], n / 2 + 1);
        const struct value even = {totals[0], totals[1]}, odd = {totals[2], totals[3]};
        v[k] = add(w, even, 1, odd);
        if (k > 0)
            v[n - k] = add(w, even, -1, odd);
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
    struct value between[MAX_RADIX][MAX_RADIX] = {0};
    for (int j = 0; j < q; j++) {
        struct value column[MAX_RADIX] = {0};
        for (int i = 0; i < p; i++)
            column[i] = v[(i * q + j * (is_coprime ? p : 1)) % n];
        dft(w, column, p);
        for (int i = 0; i < p; i++)
            between[i][j] = rotate(w, column[i], is_coprime ? 0 : i * j, n);
    }
    for (int i = 0; i < p; i++)
        dft(w, between[i], q);
    for (int k = 0; k < n; k++)
        v[k] = between[k % p][is_coprime ? k % q : k / p];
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
