/* Planning the transform along one axis. It is Cooley and Tukey's, in place: each stage does DFTs
 * of one radix on points a span apart, and multiplies by twiddles. A length with too large a prime
 * factor for that is chirped. */
#include <stdlib.h>
#include <string.h>

#include "ops/line_fft.h"
#include "routes/cpu/cpu.h"

/* A prime p costs p multiplications for a point, and from here on a chirp costs less. */
enum { USUAL_LARGEST_PRIME = 79 };

/* As few stages as can be, since each is a pass over the line. */
static int64_t next_radix(int64_t left)
{
    static const int64_t radices[] = {8, 9, 6, 4, 7, 5, 3, 2};
    if (left % 16 == 0 && left % 32 != 0 && left % 3 != 0)
        return 4;
    for (int r = 0; r < PSA_COUNT_OF(radices); r++)
        if (left % radices[r] == 0 && !(radices[r] == 9 && left % 27 != 0 && left % 4 == 0))
            return radices[r];
    return smallest_factor(left);
}

static int64_t root_count(int64_t radix)
{
    return radix > MAX_CPU_RADIX ? round_up(radix / 2, PRIME_STEP) * (radix / 2) : 0;
}

/* Returns the complex values of their tables. */
static int64_t choose_stages(struct line *line)
{
    int64_t left = line->length, count = 0;
    do {
        const int64_t radix = line->length <= MAX_CPU_RADIX ? left : next_radix(left),
                      span = left / radix;
        line->stages[line->stage_count++] =
            (struct stage){radix, span, 2 * count, 2 * (count + left - span)};
        count += left - span + root_count(radix);
        left = span;
    } while (left > 1);
    return count;
}

static int plan_stages(struct line *line, bool is_single)
{
    const int64_t count = choose_stages(line);
    double *next = line->tables = calloc((size_t)count + 1, COMPLEX_BYTES);
    if (next == NULL)
        return PSA_OUT_OF_HOST_MEMORY("twiddles");
    for (const struct stage *s = line->stages; s < line->stages + line->stage_count; s++) {
        for (int64_t u = 0; u < s->span; u++)
            for (int64_t a = 1; a < s->radix; a++, next += 2)
                psai_unit_root(a * u, s->radix * s->span, next);
        for (int64_t i = 0, half = s->radix / 2; i < root_count(s->radix); i++, next += 2)
            psai_unit_root((1 + i / PRIME_STEP / half * PRIME_STEP + i % PRIME_STEP) *
                               (1 + i / PRIME_STEP % half),
                           s->radix, next);
    }
    if (is_single)
        psai_narrow(line->tables, 2 * count);
    return PSA_OK;
}

static int64_t place_of(const struct line *line, int64_t frequency)
{
    int64_t place = line->stage_count > 0 ? 0 : frequency;
    for (int s = 0; s < line->stage_count; frequency /= line->stages[s++].radix)
        place += frequency % line->stages[s].radix * line->stages[s].span;
    return place;
}

static int plan_chirp(struct line *line, int64_t size, bool is_single)
{
    const int64_t length = line->length;
    double *chirp = line->tables = malloc((size_t)((length + 2 * size) * COMPLEX_BYTES));
    line->chirped = calloc(1, sizeof *line->chirped);
    if (chirp == NULL || line->chirped == NULL)
        return PSA_OUT_OF_HOST_MEMORY("a chirp");
    double *filter = chirp + 2 * length, *in_order = filter + 2 * size;
    *line->chirped = (struct line){.n = length, .length = size};
    PSA_TRY(plan_stages(line->chirped, is_single));
    PSA_TRY(psai_chirp_tables(length, size, chirp, in_order));
    for (int64_t k = 0; k < size; k++)
        memcpy(filter + 2 * place_of(line->chirped, k), in_order + 2 * k, COMPLEX_BYTES);
    if (is_single)
        psai_narrow(chirp, 2 * (length + size));
    return PSA_OK;
}

/* A stage costs about as much whatever its radix, and a chirp's own passes count as one more. */
static int64_t chirp_cost(int64_t size)
{
    struct line line = {.length = size};
    choose_stages(&line);
    return size * (line.stage_count + 1);
}

static bool is_chirped(const psa_plan *plan, int axis)
{
    return largest_factor(plan->padded[axis]) >
           psai_option_or(&plan->settings, OPTION_largest_prime, USUAL_LARGEST_PRIME);
}

int64_t psai_cpu_line_size(const psa_plan *plan, int axis)
{
    const int64_t length = plan->padded[axis];
    if (!is_chirped(plan, axis))
        return length;
    int64_t best = next_smooth(2 * length - 2, 1);
    for (int64_t size = best; size < min64(best + 1024, 3 * length);
         size = next_smooth(size + 1, 1))
        best = chirp_cost(size) < chirp_cost(best) ? size : best;
    return best;
}

int psai_cpu_line_prepare(struct line *line, const psa_plan *plan, int axis, bool uses_fftw)
{
    line->n = plan->n[axis];
    line->length = plan->padded[axis];
    line->place = malloc(2 * (size_t)line->length * sizeof *line->place);
    if (line->place == NULL)
        return PSA_OUT_OF_HOST_MEMORY("a plan");
    line->frequency = line->place + line->length;
    if (!uses_fftw)
        PSA_TRY(is_chirped(plan, axis)
                    ? plan_chirp(line, psai_cpu_line_size(plan, axis), plan->is_single)
                    : plan_stages(line, plan->is_single));
#if PSA_HAVE_FFTW
    if (uses_fftw)
        PSA_TRY(psai_fftw_prepare(line, plan));
#endif
    for (int32_t k = 0; k < line->length; k++) {
        line->place[k] = (int32_t)place_of(line, k);
        line->frequency[line->place[k]] = k;
    }
    return PSA_OK;
}

void psai_cpu_line_free(struct line *line)
{
#if PSA_HAVE_FFTW
    psai_fftw_free(line);
#endif
    if (line->chirped != NULL)
        free(line->chirped->tables);
    free(line->chirped);
    free(line->tables);
    free(line->place);
}
