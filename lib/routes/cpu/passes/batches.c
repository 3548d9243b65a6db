/* Turning batches of rows on their side, on the way in and out of the x passes. */
#include "routes/cpu/passes/passes.h"

/* A row's end is read and written by the double, since the array may end with it. */
void gather_rows(struct batch batch, const double *array, vec *to, int64_t step)
{
    for (int64_t x = 0; x < batch.length; x += VECTOR) {
        const int64_t start = batch.first * batch.length + x;
        vec v[VECTOR];
        if (batch.count == VECTOR && x + VECTOR <= batch.length) {
            UNROLL
            for (int row = 0; row < VECTOR; row++) {
                v[row] = *(const loose_vec *)(array + start + row * batch.length);
                __builtin_prefetch(array + start + (row + VECTOR) * batch.length, 0, 2);
            }
            transpose(v);
            UNROLL
            for (int i = 0; i < VECTOR; i++)
                to[(x + i) * step] = v[i];
            continue;
        }
        for (int64_t i = 0; i < min64(VECTOR, batch.length - x); i++)
            for (int row = 0; row < VECTOR; row++)
                to[(x + i) * step][row] =
                    row < batch.count ? array[start + row * batch.length + i] : 0;
    }
}

void scatter_rows(struct batch batch, double *array, const vec *from, int64_t step, bool adds)
{
    for (int64_t x = 0; x < batch.length; x += VECTOR) {
        const int64_t start = batch.first * batch.length + x;
        vec v[VECTOR];
        if (batch.count == VECTOR && x + VECTOR <= batch.length) {
            UNROLL
            for (int i = 0; i < VECTOR; i++)
                v[i] = from[(x + i) * step];
            transpose(v);
            UNROLL
            for (int row = 0; row < VECTOR; row++) {
                loose_vec *at = (loose_vec *)(array + start + row * batch.length);
                __builtin_prefetch(array + start + (row + VECTOR) * batch.length, 0, 2);
                if (adds)
                    v[row] += *at;
                *at = v[row];
            }
            continue;
        }
        for (int64_t i = 0; i < min64(VECTOR, batch.length - x); i++) {
            for (int row = 0; row < batch.count; row++) {
                double *at = array + start + row * batch.length + i;
                *at = (adds ? *at : 0) + from[(x + i) * step][row];
            }
        }
    }
}

/* Each unit gets only a short run at a time, too many streams for the hardware to follow. */
INLINE void prefetch_ahead(const struct spectra *spectra, const cplx *rows)
{
    enum { UNITS_AHEAD = 3 };
    prefetch(rows + UNITS_AHEAD * spectra->extent.rows, VECTOR * sizeof *rows);
}

void store_spectrum(const struct spectra *spectra, int solve, struct batch batch, const cplx *line,
                    const int32_t *place)
{
    for (int64_t block = 0; block < spectra->blocks && batch.count > 0; block++) {
        cplx *rows = unit_at(spectra, solve, block) + batch.first;
        const int64_t columns = spectra->extent.width - block * VECTOR;
        prefetch_ahead(spectra, rows);
        vec re[VECTOR], im[VECTOR];
        UNROLL
        for (int c = 0; c < VECTOR; c++) {
            const cplx value = c < columns ? line[place[block * VECTOR + c]] : (cplx){{0}, {0}};
            re[c] = value.x;
            im[c] = value.y;
        }
        transpose(re);
        transpose(im);
        UNROLL
        for (int row = 0; row < VECTOR; row++)
            if (row < batch.count)
                rows[row] = (cplx){re[row], im[row]};
    }
}

void load_spectrum(const struct spectra *spectra, int solve, struct batch batch, cplx *line,
                   const int32_t *place)
{
    for (int64_t block = 0; block < spectra->blocks; block++) {
        const cplx *rows = unit_at(spectra, solve, block) + batch.first;
        const int64_t columns = spectra->extent.width - block * VECTOR;
        prefetch_ahead(spectra, rows);
        vec re[VECTOR], im[VECTOR];
        UNROLL
        for (int row = 0; row < VECTOR; row++) {
            const cplx value = row < batch.count ? rows[row] : (cplx){{0}, {0}};
            re[row] = value.x;
            im[row] = value.y;
        }
        transpose(re);
        transpose(im);
        UNROLL
        for (int c = 0; c < VECTOR; c++)
            if (c < columns)
                line[place[block * VECTOR + c]] = (cplx){re[c], im[c]};
    }
}
