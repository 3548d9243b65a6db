/* Turning batches of rows on their side, on the way in and out of the x passes. */
#include "cpu/passes/passes.h"

/* A row's end is read and written by the double, since the array may end with it. */
void gather_rows(struct batch batch, const double *array, vec *to, int64_t step)
{
    for (int64_t x = 0; x < batch.length; x += LANES) {
        const int64_t start = batch.first * batch.length + x;
        vec v[LANES];
        if (batch.count == LANES && x + LANES <= batch.length) {
            UNROLL
            for (int row = 0; row < LANES; row++) {
                v[row] = *(const loose_vec *)(array + start + row * batch.length);
                __builtin_prefetch(array + start + (row + LANES) * batch.length, 0, 2);
            }
            transpose(v);
            UNROLL
            for (int i = 0; i < LANES; i++)
                to[(x + i) * step] = v[i];
            continue;
        }
        for (int64_t i = 0; i < min64(LANES, batch.length - x); i++)
            for (int row = 0; row < LANES; row++)
                to[(x + i) * step][row] =
                    row < batch.count ? array[start + row * batch.length + i] : 0;
    }
}

void scatter_rows(struct batch batch, double *array, const vec *from, int64_t step, bool adds)
{
    for (int64_t x = 0; x < batch.length; x += LANES) {
        const int64_t start = batch.first * batch.length + x;
        vec v[LANES];
        if (batch.count == LANES && x + LANES <= batch.length) {
            UNROLL
            for (int i = 0; i < LANES; i++)
                v[i] = from[(x + i) * step];
            transpose(v);
            UNROLL
            for (int row = 0; row < LANES; row++) {
                loose_vec *at = (loose_vec *)(array + start + row * batch.length);
                __builtin_prefetch(array + start + (row + LANES) * batch.length, 0, 2);
                if (adds)
                    v[row] += *at;
                *at = v[row];
            }
            continue;
        }
        for (int64_t i = 0; i < min64(LANES, batch.length - x); i++) {
            for (int row = 0; row < batch.count; row++) {
                double *at = array + start + row * batch.length + i;
                *at = (adds ? *at : 0) + from[(x + i) * step][row];
            }
        }
    }
}

/* Each unit gets only a short run at a time, too many streams for the hardware to follow. */
INLINE void prefetch_ahead(const struct spectra *spectra, const cvec *rows)
{
    enum { UNITS_AHEAD = 3 };
    prefetch(rows + UNITS_AHEAD * spectra->extent.rows, LANES * sizeof *rows);
}

void store_spectrum(const struct spectra *spectra, int solve, struct batch batch, const cvec *line,
                    const int32_t *place)
{
    for (int64_t block = 0; block < spectra->blocks && batch.count > 0; block++) {
        cvec *rows = unit_at(spectra, solve, block) + batch.first;
        const int64_t columns = spectra->extent.width - block * LANES;
        prefetch_ahead(spectra, rows);
        vec re[LANES], im[LANES];
        UNROLL
        for (int c = 0; c < LANES; c++) {
            const cvec value = c < columns ? line[place[block * LANES + c]] : (cvec){{0}, {0}};
            re[c] = value.re;
            im[c] = value.im;
        }
        transpose(re);
        transpose(im);
        UNROLL
        for (int row = 0; row < LANES; row++)
            if (row < batch.count)
                rows[row] = (cvec){re[row], im[row]};
    }
}

void load_spectrum(const struct spectra *spectra, int solve, struct batch batch, cvec *line,
                   const int32_t *place)
{
    for (int64_t block = 0; block < spectra->blocks; block++) {
        const cvec *rows = unit_at(spectra, solve, block) + batch.first;
        const int64_t columns = spectra->extent.width - block * LANES;
        prefetch_ahead(spectra, rows);
        vec re[LANES], im[LANES];
        UNROLL
        for (int row = 0; row < LANES; row++) {
            const cvec value = row < batch.count ? rows[row] : (cvec){{0}, {0}};
            re[row] = value.re;
            im[row] = value.im;
        }
        transpose(re);
        transpose(im);
        UNROLL
        for (int c = 0; c < LANES; c++)
            if (c < columns)
                line[place[block * LANES + c]] = (cvec){re[c], im[c]};
    }
}
