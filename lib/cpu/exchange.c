/* The x passes of a tile of pairs. A thread takes a batch of rows through all the tile's solves, so
 * orbitals and gradients come from memory once, and no two threads write the same element. */
#include "cpu/cpu.h"

struct tile_rows {
    const psa_plan *plan;
    const struct cpu_plan *cpu;
    const struct tile *tile;
    struct spectra spectra;
};

/* One row of a pair's arrays. */
struct pair_row {
    const double *left, *right;
    double *gradient[2];
    double occupation[2], share;
};

static struct pair_row pair_row(const struct tile_rows *t, int pair, int64_t row)
{
    const int64_t offset = row * t->plan->n[0] * (t->cpu->shape.is_complex ? 2 : 1);
    struct pair_row r = {.share = t->tile->pair[pair].is_own ? 0.5 : 1};
    for (int s = 0; s < 2; s++) {
        const struct tile_side *side = &t->tile->side[s];
        const int index = t->tile->pair[pair].index[s];
        *(s == PSA_LEFT ? &r.left : &r.right) =
            (const double *)host_pointer(side->orbitals) + index * side->orbital_stride + offset;
        if (side->gradients != 0)
            r.gradient[s] =
                (double *)host_pointer(side->gradients) + index * side->gradient_stride + offset;
        r.occupation[s] = side->occupation[index];
    }
    return r;
}

static void form_densities(const struct tile_rows *t, int solve, int64_t row, cplx *line)
{
    const int64_t n = t->plan->n[0];
    if (t->cpu->shape.is_complex) {
        const struct pair_row p = pair_row(t, solve, row);
        const cplx *a = (const cplx *)p.left, *b = (const cplx *)p.right;
        for (int64_t x = 0; x < n; x++)
            line[x] = (cplx){p.share * (a[x].re * b[x].re + a[x].im * b[x].im),
                             p.share * (a[x].im * b[x].re - a[x].re * b[x].im)};
        return;
    }
    const bool has_second = 2 * solve + 1 < t->tile->pair_count;
    const struct pair_row p = pair_row(t, 2 * solve, row);
    const struct pair_row q = has_second ? pair_row(t, 2 * solve + 1, row) : p;
    const double second_share = has_second ? q.share : 0;
    OMP(omp simd)
    for (int64_t x = 0; x < n; x++) {
        line[x].re = p.share * p.left[x] * p.right[x];
        line[x].im = second_share * q.left[x] * q.right[x];
    }
}

/* The potential is every second double of `v`. */
static double apply_real(const struct pair_row *p, double factor, const double *v, int64_t n)
{
    for (int s = 0; s < 2; s++) {
        const double weight = factor * p->occupation[1 - s];
        const double *other = s == PSA_LEFT ? p->right : p->left;
        double *gradient = p->gradient[s];
        const int64_t count = gradient != NULL ? n : 0;
        OMP(omp simd)
        for (int64_t x = 0; x < count; x++)
            gradient[x] += weight * v[2 * x] * other[x];
    }
    double sum = 0;
    OMP(omp simd reduction(+ : sum))
    for (int64_t x = 0; x < n; x++)
        sum += v[2 * x] * p->left[x] * p->right[x];
    return p->occupation[0] * p->occupation[1] * sum;
}

static double apply_complex(const struct pair_row *p, double factor, const cplx *v, int64_t n)
{
    const cplx *a = (const cplx *)p->left, *b = (const cplx *)p->right;
    cplx *left = (cplx *)p->gradient[0], *right = (cplx *)p->gradient[1];
    const double to_left = factor * p->occupation[1], to_right = factor * p->occupation[0];
    double sum = 0;
    for (int64_t x = 0; x < n; x++) {
        const cplx vb = {v[x].re * b[x].re - v[x].im * b[x].im,
                         v[x].re * b[x].im + v[x].im * b[x].re};
        sum += a[x].re * vb.re + a[x].im * vb.im;
        if (left != NULL) {
            left[x].re += to_left * vb.re;
            left[x].im += to_left * vb.im;
        }
        if (right != NULL) {
            right[x].re += to_right * (v[x].re * a[x].re + v[x].im * a[x].im);
            right[x].im += to_right * (v[x].re * a[x].im - v[x].im * a[x].re);
        }
    }
    return p->occupation[0] * p->occupation[1] * sum;
}

static double apply_potentials(const struct tile_rows *t, int solve, int64_t row, const cplx *line)
{
    const int64_t n = t->plan->n[0];
    if (t->cpu->shape.is_complex) {
        const struct pair_row p = pair_row(t, solve, row);
        return apply_complex(&p, t->tile->factor, line, n);
    }
    double sum = 0;
    for (int part = 0; part < 2 && 2 * solve + part < t->tile->pair_count; part++) {
        const struct pair_row p = pair_row(t, 2 * solve + part, row);
        sum += apply_real(&p, t->tile->factor, (const double *)line + part, n);
    }
    return sum;
}

static void forward(const struct tile_rows *t, int64_t first, int count)
{
    cplx *lines = thread_buffer(t->cpu, 0);
    for (int solve = 0; solve < t->spectra.solves; solve++) {
        for (int line = 0; line < count; line++)
            form_densities(t, solve, first + line, lines + line * t->cpu->pitch[0]);
        psai_cpu_rows_forward(t->plan, &t->spectra, solve, first, count, lines);
    }
}

static double inverse(const struct tile_rows *t, int64_t first, int count)
{
    cplx *lines = thread_buffer(t->cpu, 0);
    double sum = 0;
    for (int solve = 0; solve < t->spectra.solves; solve++) {
        psai_cpu_rows_inverse(t->plan, &t->spectra, solve, first, count, lines);
        for (int line = 0; line < count; line++)
            sum += apply_potentials(t, solve, first + line, lines + line * t->cpu->pitch[0]);
    }
    return sum;
}

int psai_cpu_exchange_tile(psa_plan *plan, const psa_green *green, const struct tile *tile)
{
    struct cpu_plan *cpu = plan->state;
    struct tile_rows t = {plan, cpu, .tile = tile};
    PSA_TRY(psai_cpu_spectra(plan, false, solves_for_pairs(tile->pair_count, cpu->shape.is_complex),
                             &t.spectra));
    const int64_t rows = plan->n[1] * plan->n[2];

    OMP(omp parallel num_threads(cpu->threads))
    {
        psai_cpu_clear_lines(cpu, 0, 0, thread_buffer(cpu, 0));
        OMP(omp for)
        for (int64_t first = 0; first < rows; first += BATCH)
            forward(&t, first, (int)min64(BATCH, rows - first));
    }
    psai_cpu_convolve_columns(plan, &t.spectra, &(struct solve_job){.green = green});
    OMP(omp parallel for num_threads(cpu->threads))
    for (int64_t first = 0; first < rows; first += BATCH)
        t.spectra.partials[first / BATCH] = inverse(&t, first, (int)min64(BATCH, rows - first));

    cpu->energy += psai_cpu_sum(t.spectra.partials, ceil_div(rows, BATCH));
    return PSA_OK;
}

int psai_cpu_exchange_end(psa_plan *plan, psa_address sum)
{
    const struct cpu_plan *cpu = plan->state;
    *(double *)host_pointer(sum) = cpu->energy;
    return PSA_OK;
}
