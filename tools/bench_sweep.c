/* Looking for cliffs: cases slower than the textbook method, or much slower than their neighbours.
 */
#include <math.h>
#include <stdlib.h>

#include "bench.h"

#define CLIFF 1.5

enum { SHORTEST = 12, EVERY_UP_TO = 256, SAMPLE_STEP = 16, MAX_SERIES = 1024, SWEEP_ORBITALS = 8 };

struct sweep {
    const struct workload *pattern;
    FILE *out;
    int cases, slower, cliffs, left_out, count;
    struct {
        char name[64];
        int64_t length;
        double cost; /* of a point */
    } series[MAX_SERIES];
};

static bool has_factors_up_to(int64_t largest, int64_t n)
{
    for (int64_t p = 2; p <= largest; p++)
        while (n % p == 0)
            n /= p;
    return n == 1;
}

static bool is_smooth(int64_t n)
{
    return has_factors_up_to(7, n);
}

static void run_case(struct sweep *s, const char *kind, const int64_t n[3], int64_t orbitals)
{
    char *name = s->series[s->count].name;
    snprintf(name, sizeof s->series->name, "%s:%" PRId64 "x%" PRId64 "x%" PRId64, kind, n[0], n[1],
             n[2]);
    struct workload w = *s->pattern;
    struct bench_result result;
    w.grid = parse_grid(name);
    w.orbitals = orbitals;
    const int64_t points = n[0] * n[1] * n[2], grids = 5 * orbitals + (kind[0] == 'f' ? 40 : 8);
    if (8 * points * grids > context_int(w.context, "free_bytes")) {
        s->left_out++;
        return;
    }
    bench_grid(&w, s->out, &result);
    s->cases++;
    s->slower += result.pair > result.textbook_pair;
    if (result.pair > result.textbook_pair)
        fprintf(stderr, "%s with %" PRId64 " orbitals is slower than the textbook method\n", name,
                orbitals);
    s->series[s->count].length = n[0];
    s->series[s->count++].cost = result.pair / (double)points;
}

/* Against the geometric mean of the two neighbours, since small cases cost more per point, on a
 * slope. The three ways round of a box are all neighbours. */
static void end_series(struct sweep *s, bool is_ring)
{
    for (int k = !is_ring; k + !is_ring < s->count; k++) {
        const double before = s->series[(k + s->count - 1) % s->count].cost;
        const double ratio = s->series[k].cost / sqrt(before * s->series[(k + 1) % s->count].cost);
        s->cliffs += ratio > CLIFF;
        if (ratio > CLIFF)
            fprintf(stderr, "%s costs %.2f times its neighbours per point\n", s->series[k].name,
                    ratio);
    }
    s->count = 0;
}

/* The cost of case k over that of the nearest smooth length, or of the two that are as near. */
static double over_smooth(const struct sweep *s, int k)
{
    double sum = 0, ties = 0;
    int64_t nearest = INT64_MAX;
    for (int other = 0; other < s->count; other++) {
        const int64_t distance = llabs(s->series[other].length - s->series[k].length);
        if (!is_smooth(s->series[other].length) || distance > nearest)
            continue;
        sum = (distance < nearest ? 0 : sum) + s->series[other].cost;
        ties = (distance < nearest ? 0 : ties) + 1;
        nearest = distance;
    }
    return s->series[k].cost * ties / sum;
}

static void judge_lengths(const struct sweep *s, bool has_small_factors, double target, FILE *out)
{
    int count = 0, over = 0, worst = 0;
    double logarithms = 0;
    for (int k = 0; k < s->count; k++) {
        const int64_t length = s->series[k].length;
        if (is_smooth(length) || has_factors_up_to(13, length) != has_small_factors)
            continue;
        worst = count++ == 0 || over_smooth(s, k) > over_smooth(s, worst) ? k : worst;
        logarithms += log(over_smooth(s, k));
        over += over_smooth(s, k) > target;
    }
    if (count > 0)
        fprintf(out,
                "%d lengths with a factor %s, against the nearest smooth one: %.2f times in the "
                "mean, %.2f at most (%" PRId64 "); %d over %.1f\n",
                count, has_small_factors ? "of 11 or 13" : "above 13", exp(logarithms / count),
                over_smooth(s, worst), s->series[worst].length, over, target);
}

static void sweep_lengths(struct sweep *s, int64_t longest, int64_t orbitals, FILE *summary)
{
    for (int64_t length = SHORTEST; length <= longest; length++)
        if (length <= EVERY_UP_TO || is_smooth(length) || length % SAMPLE_STEP == 1)
            run_case(s, "periodic", (const int64_t[]){length, length, length}, orbitals);
    judge_lengths(s, true, 1.3, summary);
    judge_lengths(s, false, 3.5, summary);
    int smooth = 0;
    for (int k = 0; k < s->count; k++)
        if (is_smooth(s->series[k].length))
            s->series[smooth++] = s->series[k];
    s->count = smooth;
    end_series(s, false);
}

int run_sweep(const struct workload *pattern, FILE *out)
{
    const struct arguments *arguments = pattern->arguments;
    const int64_t longest = arguments->longest < 4096 ? arguments->longest : 4096;
    const int64_t orbitals = arguments->orbitals > 0 ? arguments->orbitals : SWEEP_ORBITALS;
    const int64_t thin = longest / 32 + 4, wide = longest / 2, middle = longest / 8;
    struct sweep *s = must_allocate(1, sizeof *s);
    s->pattern = pattern;
    s->out = out;
    FILE *summary = arguments->json ? stderr : out;
    sweep_lengths(s, longest, orbitals, summary);
    for (int shape = 0; shape < 12;
         shape++) { /* flat and long, each way round, in two kinds of cell */
        int64_t n[3];
        for (int a = 0; a < 3; a++)
            n[a] = shape / 3 % 2 == 0 ? (a == shape % 3 ? thin : wide)
                                      : (a == shape % 3 ? longest : 2 * thin);
        run_case(s, shape < 6 ? "periodic" : "free", n, orbitals);
        if (shape % 3 == 2)
            end_series(s, true);
    }
    for (int64_t count = 1; count <= longest / 2; count += count < 6 ? 1 : count == 6 ? 2 : count)
        run_case(s, "periodic", (const int64_t[]){middle, middle, middle}, count);
    end_series(s, false);
    fprintf(summary,
            "%d cases: %d slower than the textbook method, %d over %.1f times their neighbours; %d "
            "more did not fit\n",
            s->cases, s->slower, s->cliffs, CLIFF, s->left_out);
    free(s);
    return EXIT_SUCCESS;
}
