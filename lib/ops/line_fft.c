/* A short FFT on the host, for tables. It is a plain pass of grid_ops.inc.h for each prime factor,
 * and a chirp for a length with a large one. */
#include "ops/line_fft.h"

#include <stdlib.h>
#include <string.h>

#include "ops/ops.h"

/* Bluestein's way takes two transforms of twice the length, which cost as much as this factor. */
enum { MAX_PLAIN_FACTOR = 61 };

static int stockham(int64_t length, int64_t width, double *lines)
{
    double *roots = malloc((size_t)(length * (1 + width) * COMPLEX_BYTES));
    if (roots == NULL)
        return PSA_OUT_OF_HOST_MEMORY("a table");
    for (int64_t k = 0; k < length; k++)
        psai_unit_root(k, length, roots + 2 * k);
    double *now = lines, *next = roots + 2 * length;
    for (int64_t done = 1; done < length;) {
        const int64_t radix = smallest_factor(length / done);
        psai_cpu_grid_op(1, &(struct grid_job){GRID_dft_pass, host_address(next), host_address(now),
                                               dft_pass_args(width, length, 1, radix, done, false),
                                               host_address(roots)});
        double *spare = now;
        now = next;
        next = spare;
        done *= radix;
    }
    memmove(lines, now, (size_t)(length * width * COMPLEX_BYTES));
    free(roots);
    return PSA_OK;
}

static void scale_point(int64_t width, const double factor[2], const double *from, double *to)
{
    for (int64_t w = 0; w < 2 * width; w += 2) {
        const double re = from[w], im = from[w + 1];
        to[w] = factor[0] * re - factor[1] * im;
        to[w + 1] = factor[0] * im + factor[1] * re;
    }
}

int psai_chirp_tables(int64_t length, int64_t size, double *chirp, double *filter)
{
    memset(filter, 0, (size_t)(size * COMPLEX_BYTES));
    for (int64_t k = 0; k < length; k++) {
        psai_unit_root(k * k % (2 * length), 2 * length, chirp + 2 * k);
        double *ahead = filter + 2 * k, *behind = filter + 2 * ((size - k) % size);
        ahead[0] = behind[0] = chirp[2 * k] / (double)size;
        ahead[1] = behind[1] = -chirp[2 * k + 1] / (double)size;
    }
    return stockham(size, 1, filter);
}

/* `work` comes as zeros, with room for `padded` points of width + 2. */
static int bluestein(int64_t length, int64_t padded, int64_t width, double *lines, double *work)
{
    double *filter = work + 2 * width * padded, *chirp = filter + 2 * padded;
    PSA_TRY(psai_chirp_tables(length, padded, chirp, filter));
    for (int64_t k = 0; k < length; k++)
        scale_point(width, chirp + 2 * k, lines + 2 * width * k, work + 2 * width * k);
    PSA_TRY(stockham(padded, width, work));
    for (int64_t k = 0; k < padded; k++)
        scale_point(width, filter + 2 * k, work + 2 * width * k, work + 2 * width * k);
    PSA_TRY(stockham(padded, width, work)); /* the inverse, with its points in reverse */
    for (int64_t k = 0; k < length; k++)
        scale_point(width, chirp + 2 * k, work + 2 * width * ((padded - k) % padded),
                    lines + 2 * width * k);
    return PSA_OK;
}

int psai_line_fft(int64_t length, int64_t width, double *lines)
{
    if (largest_factor(length) <= MAX_PLAIN_FACTOR)
        return stockham(length, width, lines);
    const int64_t padded = next_smooth(2 * length - 1, 1);
    double *work = calloc((size_t)(padded * (width + 2)), COMPLEX_BYTES);
    const int status = work != NULL ? bluestein(length, padded, width, lines, work)
                                    : PSA_OUT_OF_HOST_MEMORY("a table");
    free(work);
    return status;
}
