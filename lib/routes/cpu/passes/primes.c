/* A stage whose radix is a prime too large for straight-line code. Points j and -j have the same
 * cosines and opposite sines, so their sum and their difference give frequencies k and -k at once.
 * The roots are [k / PRIME_STEP][j][k % PRIME_STEP][2], with j and k from 1. */
#include "routes/cpu/passes/stages.h"

/* Not in place; v is spoilt. */
static void prime_dft(int64_t radix, const scalar *roots, cplx *restrict v, cplx *restrict out)
{
    const int64_t half = radix / 2;
    cplx total = v[0];
    for (int64_t j = 1; j <= half; j++) {
        const cplx a = v[j], b = v[radix - j];
        v[j] = (cplx){a.x + b.x, a.y + b.y};
        v[radix - j] = (cplx){a.x - b.x, a.y - b.y};
        total = (cplx){total.x + v[j].x, total.y + v[j].y};
    }
    out[0] = total;
    for (int64_t first = 1; first <= half; first += PRIME_STEP) {
        cplx even[PRIME_STEP], odd[PRIME_STEP];
        UNROLL
        for (int k = 0; k < PRIME_STEP; k++) {
            even[k] = v[0];
            odd[k] = (cplx){{0}, {0}};
        }
        for (int64_t j = 1; j <= half; j++) {
            const cplx sum = v[j], difference = v[radix - j];
            UNROLL
            for (int k = 0; k < PRIME_STEP; k++, roots += 2) {
                even[k] = (cplx){even[k].x + roots[0] * sum.x, even[k].y + roots[0] * sum.y};
                odd[k] =
                    (cplx){odd[k].x - roots[1] * difference.y, odd[k].y + roots[1] * difference.x};
            }
        }
        UNROLL
        for (int k = 0; k < PRIME_STEP; k++) {
            if (first + k > half)
                continue;
            out[first + k] = (cplx){even[k].x + odd[k].x, even[k].y + odd[k].y};
            out[radix - first - k] = (cplx){even[k].x - odd[k].x, even[k].y - odd[k].y};
        }
    }
}

void prime_stage(const struct line *axis, int s, int sense, const struct lines *lines)
{
    const struct stage stage = axis->stages[s];
    const scalar *twiddles = (const scalar *)axis->tables + stage.twiddles,
                 *roots = (const scalar *)axis->tables + stage.roots;
    const int radix = (int)stage.radix;
    cplx v[MAX_CPU_PRIME], out[MAX_CPU_PRIME];
    for (int64_t l = 0; l < lines->count; l++) {
        cplx *line = lines->spectrum + l * lines->spectrum_step;
        const struct points p =
            s == 0 ? (struct points){lines->points + l * lines->points_step, lines->stride, axis->n}
                   : (struct points){line, 1, INT64_MAX};
        for (int64_t start = 0; start < axis->length; start += radix * stage.span) {
            for (int64_t u = 0, at = start; u < stage.span; u++, at++) {
                const scalar *w = twiddles + u * 2 * (radix - 1);
                if (sense == FORWARD)
                    load_points(radix, v, p, at, stage.span);
                else
                    load_bands(radix, v, line + at, stage.span, u > 0, w);
                prime_dft(radix, roots, v, out);
                if (sense == FORWARD)
                    store_bands(radix, out, line + at, stage.span, u > 0, w);
                else
                    store_points(radix, out, p, at, stage.span);
            }
        }
    }
}
