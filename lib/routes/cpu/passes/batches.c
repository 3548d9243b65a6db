/* Turning batches of rows on their side, on the way in and out of the x passes. */
#include "routes/cpu/passes/passes.h"

/* The array may end with a row, so a row's last vector steps back over the one before. */
INLINE void gather_vectors(struct batch batch, const double *rows, wide *to, int64_t step)
{
    for (int64_t next = 0; next < batch.length; next += DOUBLES) {
        const int64_t x = min64(next, batch.length - DOUBLES);
        wide v[DOUBLES];
        UNROLL
        for (int row = 0; row < DOUBLES; row++) {
            v[row] = row < batch.count ? *(const loose_wide *)(rows + row * batch.length + x)
                                       : (wide){0};
            __builtin_prefetch(rows + (row + VECTOR) * batch.length + x, 0, 2);
        }
        transpose_wide(v);
        UNROLL
        for (int i = 0; i < DOUBLES; i++)
            to[(x + i) * step] = v[i];
    }
}

void gather_rows(struct batch batch, const double *array, wide *to, int64_t step)
{
    const double *rows = array + batch.first * batch.length;
    if (batch.length >= DOUBLES && batch.count == DOUBLES)
        gather_vectors((struct batch){0, DOUBLES, batch.length}, rows, to, step);
    else if (batch.length >= DOUBLES)
        gather_vectors(batch, rows, to, step);
    for (int64_t x = 0; batch.length < DOUBLES && x < batch.length; x++)
        for (int row = 0; row < DOUBLES; row++)
            to[x * step][row] = row < batch.count ? rows[row * batch.length + x] : 0;
}

/* The last vector's sum is taken before the one that it overlaps is stored, so both agree. */
INLINE void scatter_vectors(struct batch batch, double *rows, const wide *from, int64_t step,
                            bool adds)
{
    wide last[DOUBLES];
    for (int64_t next = -DOUBLES; next < batch.length - DOUBLES; next += DOUBLES) {
        const int64_t x = next < 0 ? batch.length - DOUBLES : next;
        wide sums[DOUBLES];
        UNROLL
        for (int i = 0; i < DOUBLES; i++)
            sums[i] = from[(x + i) * step];
        transpose_wide(sums);
        UNROLL
        for (int row = 0; row < DOUBLES; row++) {
            if (row >= batch.count)
                continue;
            loose_wide *at = (loose_wide *)(rows + row * batch.length + x);
            __builtin_prefetch(rows + (row + VECTOR) * batch.length + x, 0, 2);
            if (adds)
                sums[row] += *at;
            *(next < 0 ? (loose_wide *)&last[row] : at) = sums[row];
        }
    }
    for (int row = 0; row < batch.count; row++)
        *(loose_wide *)(rows + (row + 1) * batch.length - DOUBLES) = last[row];
}

void scatter_rows(struct batch batch, double *array, const wide *from, int64_t step, bool adds)
{
    double *rows = array + batch.first * batch.length;
    if (batch.length >= DOUBLES && batch.count == DOUBLES)
        scatter_vectors((struct batch){0, DOUBLES, batch.length}, rows, from, step, adds);
    else if (batch.length >= DOUBLES)
        scatter_vectors(batch, rows, from, step, adds);
    for (int64_t x = 0; batch.length < DOUBLES && x < batch.length; x++) {
        for (int row = 0; row < batch.count; row++) {
            double *at = rows + row * batch.length + x;
            *at = (adds ? *at : 0) + from[x * step][row];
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
            const cplx value =
                c < columns ? line[place[kx_of(spectra, block * VECTOR + c)]] : (cplx){{0}, {0}};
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
    for (int64_t kx = spectra->gap_start; kx < spectra->gap_start + spectra->gap; kx++)
        line[place[kx]] = (cplx){{0}, {0}};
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
                line[place[kx_of(spectra, block * VECTOR + c)]] = (cplx){re[c], im[c]};
    }
}
