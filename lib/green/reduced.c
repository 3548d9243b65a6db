/* A Green's function on a plan with fewer points. It is made from the stored values, so any
 * interaction has one, the host's own too.
 *
 * Along periodic axes, each slot takes the value of its shortest wave. Along a free one the
 * function goes to real space, is cut off at the new box's edge, and comes back at the new wave
 * numbers. */
#include <stdlib.h>
#include <string.h>

#include "green/green.h"
#include "green/recipe.h"
#include "ops/dense.h"

enum { LONGEST_FREE_AXIS = 4096 }; /* padded: its matrix goes as the square */

bool psai_can_reduce(const psa_green *green)
{
    bool can = green->plan->part.count == 0;
    for (int a = 0; a < 3; a++)
        can &= green->plan->periodic[a] ||
               (green->stored.layout.even[a] && green->plan->padded[a] <= LONGEST_FREE_AXIS);
    return can;
}

/* Takes from each vector the nearest multiple of each other, until none gets shorter. */
static void shorten(int64_t alias[3][3], double vectors[3][3])
{
    for (int k = 0; k < 9; k++) {
        const int a = k / 3, b = k % 3;
        const double square = dot3(vectors[b], vectors[b]),
                     ratio = a != b && square > 0 ? dot3(vectors[a], vectors[b]) / square : 0;
        if (fabs(ratio) <= 0.5 + FOLDING_TIE)
            continue;
        for (int c = 0; c < 3; c++) {
            alias[a][c] -= llround(ratio) * alias[b][c];
            vectors[a][c] -= round(ratio) * vectors[b][c];
        }
        k = -1;
    }
}

/* A host's own function has no cell, and its points are taken to be equally far apart. */
struct folding psai_folding(const psa_green *green, const int64_t n[3], bool is_sheared)
{
    int64_t alias[3][3] = {
        {n[0], is_sheared * n[0], 0}, {0, n[1], is_sheared * n[1]}, {0, 0, n[2]}};
    double reciprocal[3][3], vectors[3][3] = {{0}};
    for (int a = 0; a < 3; a++) {
        for (int x = 0; x < 3; x++) {
            reciprocal[a][x] = green->has_cell ? green->cell.reciprocal[a][x]
                                               : (a == x) / (double)green->plan->n[a];
            for (int v = 0; v < 3; v++)
                vectors[v][x] += (double)alias[v][a] * reciprocal[a][x];
        }
    }
    shorten(alias, vectors);
    struct folding f = {{n[0], n[1], n[2]}, .is_sheared = is_sheared};
    for (int k = 0; k < 9; k++) {
        f.alias[k / 3][k % 3] = alias[k / 3][k % 3];
        f.dots[k / 3][k % 3] = n[k % 3] > 0 ? dot3(vectors[k / 3], reciprocal[k % 3]) : 0;
    }
    for (int k = 0; k < FOLDING_NEIGHBOURS; k++) {
        double sum[3] = {0};
        for (int j = 0; j < 9; j++)
            sum[j % 3] += folding_factor(k, j / 3) * vectors[j / 3][j % 3];
        f.squares[k] = dot3(sum, sum);
    }
    return f;
}

static struct green_layout layout_like(const struct green_layout *source, const psa_plan *plan,
                                       bool is_sheared)
{
    const bool even[3] = {source->even[0] && !is_sheared, source->even[1] && !is_sheared,
                          source->even[2] && !is_sheared};
    return psai_green_layout(
        plan, even, source->mirrored || (source->even[0] && source->even[1] && source->even[2]));
}

psa_green psai_green_reduced(const psa_green *source, psa_plan *plan, const struct folding *folding)
{
    const psa_plan *host = source->plan;
    psa_green green = *source;
    green.plan = plan;
    green.source = source;
    green.folding = folding;
    green.volume_element *= (double)host->points / (double)plan->points;
    green.stored = (struct stored_green){
        .layout = layout_like(&source->stored.layout, plan, folding->is_sheared),
        .magnitude = magnitude_of(source->stored.magnitude * (double)product3(host->padded) /
                                  (double)product3(plan->padded))};
    if (plan->narrow != NULL)
        green.stored.narrow = layout_like(&source->stored.layout, plan->narrow, false);
    return green;
}

/* A frequency, in turns of `whole` for each old point. The sines and cosines are of half a point's
 * angle, of those up to half past the last point, and of those up to the next. */
struct phases {
    int64_t turns;
    double of[3][2];
};

static struct phases phases_of(int64_t turns, int64_t whole, int64_t last)
{
    const int64_t halves[3] = {1, 2 * last + 1, 2 * last + 2};
    struct phases p = {.turns = turns % (2 * whole)};
    for (int k = 0; k < 3; k++) {
        const double angle = PSA_PI * (double)(p.turns * halves[k] % (2 * whole)) / (double)whole;
        p.of[k][0] = cos(angle);
        p.of[k][1] = sin(angle);
    }
    return p;
}

/* The angles add up without a sine, unless the result is too small to keep its digits so. */
static struct phases add_phases(const struct phases *a, int64_t sign, const struct phases *b,
                                int64_t whole, int64_t last)
{
    struct phases sum = {.turns = a->turns + sign * b->turns};
    for (int k = 0; k < 3; k++) {
        sum.of[k][0] = a->of[k][0] * b->of[k][0] - (double)sign * a->of[k][1] * b->of[k][1];
        sum.of[k][1] = a->of[k][1] * b->of[k][0] + (double)sign * a->of[k][0] * b->of[k][1];
    }
    return fabs(sum.of[0][1]) > 0.05 ? sum : phases_of(sum.turns % whole, whole, last);
}

/* [new frequency][old frequency], of an even function. Each entry is Dirichlet's sum over the
 * points from -last to last, and the part of the next whose cell the new box's edge cuts. */
static void fill_matrix(const psa_plan *from, const psa_plan *to, int axis, struct phases *olds,
                        double *matrix)
{
    const int64_t old = from->padded[axis], new = to->padded[axis],
                  whole = old * from->n[axis] * new;
    const double edge = 0.5 * (double)(new * from->n[axis]) / (double)to->n[axis];
    const int64_t last = (int64_t)floor(edge - 0.5);
    for (int64_t k = 0; k <= old / 2; k++)
        olds[k] = phases_of(k * from->n[axis] * new, whole, last);
    for (int64_t m = 0; m <= new / 2; m++) {
        const struct phases own = phases_of(m * to->n[axis] * old, whole, last);
        for (int64_t k = 0; k <= old / 2; k++) {
            double sum = 0;
            for (int64_t sign = -1; sign <= 1; sign += 2) {
                const struct phases p = add_phases(&olds[k], sign, &own, whole, last);
                sum += 0.5 * (p.turns == 0 ? (double)(2 * last + 1) : p.of[1][1] / p.of[0][1]) +
                       (edge - 0.5 - (double)last) * p.of[2][0];
            }
            *matrix++ = sum * (k == 0 || 2 * k == old ? 1 : 2) / (double)new;
        }
    }
}

/* Stored values on their way, as [slowest][middle][fastest] in the order of the result. */
struct passage {
    const psa_plan *host;
    psa_address values, spare[2], matrix;
    int64_t stored[3];
    int order[3]; /* the axes, from the fastest */
};

static bool changes(const psa_plan *host, const psa_plan *plan, int axis)
{
    return !host->periodic[axis] &&
           (plan->n[axis] != host->n[axis] || plan->padded[axis] != host->padded[axis]);
}

static int resample_axis(struct passage *p, const psa_plan *plan, int position, psa_address to)
{
    psa_context *context = plan->context;
    const int axis = p->order[position];
    const int64_t old = p->stored[axis], new = plan->padded[axis] / 2 + 1;
    int64_t inner = 1, outer = 1;
    for (int k = 0; k < 3; k++)
        *(k < position ? &inner : &outer) *= k != position ? p->stored[p->order[k]] : 1;
    struct phases *olds = malloc((size_t)old * (sizeof *olds + (size_t) new * sizeof(double)));
    if (olds == NULL)
        return PSA_OUT_OF_HOST_MEMORY("a Green's function with fewer points");
    double *on_host = (double *)(olds + old);
    fill_matrix(p->host, plan, axis, olds, on_host);
    int status = psai_upload(context, p->matrix, on_host, old * new *REAL_BYTES);
    free(olds);
    const struct matrix matrix = {p->matrix, new, old, old, false};
    if (status == PSA_OK && inner == 1)
        status = psai_multiply(context, (struct product){.c = {to, outer, new, new, false},
                                                         .a = {p->values, outer, old, old, false},
                                                         .b = adjoint(matrix),
                                                         .alpha = 1});
    for (int64_t k = 0; status == PSA_OK && inner > 1 && k < outer; k++)
        status = psai_multiply(
            context, (struct product){
                         .c = {to + k * new *inner *REAL_BYTES, new, inner, inner, false},
                         .a = matrix,
                         .b = {p->values + k * old * inner * REAL_BYTES, old, inner, inner, false},
                         .alpha = 1});
    p->stored[axis] = new;
    p->values = to;
    return status;
}

static int reduce(struct passage p, const struct green_layout *from, const struct folding *folding,
                  const psa_plan *plan, const struct green_layout *layout, psa_address to)
{
    struct grid_job fold = {GRID_fold_green, .from = p.values,
                            .args = {.layout = *from, .folding = *folding, .factor = 1}};
    int left = 0; /* steps after the folding */
    for (int64_t k = 0, stride = 1; k < 3; k++) {
        const int a = p.order[k] = psai_green_axis(plan, (int)k);
        fold.args.outputs[a] = p.stored[a] =
            p.host->periodic[a] ? layout->stored[a] : from->stored[a];
        fold.args.edge[a] = stride;
        stride *= p.stored[a];
        fold.args.factor *= p.host->periodic[a] ? (double)p.host->n[a] / (double)plan->n[a] : 1;
        left += changes(p.host, plan, a);
    }
    fold.to = p.values = left > 0 ? p.spare[left % 2] : to;
    PSA_TRY(psai_grid_op(plan->context, &fold));
    for (int k = 2; k >= 0; k--) {
        if (!changes(p.host, plan, p.order[k]))
            continue;
        left--;
        PSA_TRY(resample_axis(&p, plan, k, left > 0 ? p.spare[left % 2] : to));
    }
    return PSA_OK;
}

int psai_fill_reduced(const psa_green *green, const double shift[3],
                      const struct stored_green *form, psa_address to)
{
    const psa_green *source = green->source;
    psa_plan *host = source->plan;
    const struct stored_green from = shift != NULL ? psai_shifted_form(source) : source->stored;
    const bool evaluates = from.values.address == 0;
    int64_t spare = 1, longest = 0, n[3];
    for (int a = 0; a < 3; a++) {
        const int64_t most = max64(from.layout.stored[a], form->layout.stored[a]);
        spare *= host->periodic[a] ? form->layout.stored[a] : most;
        longest = host->periodic[a] ? longest : max64(longest, most);
        n[a] = host->periodic[a] ? green->plan->n[a] : 0;
    }
    spare = longest > 0 ? spare : 0;
    struct passage p = {.host = host};
    PSA_TRY(psai_workspace(host, WORKSPACE_SPECTRUM,
                           (2 * spare + longest * longest + evaluates * layer_doubles(&from) + 1) *
                               REAL_BYTES,
                           p.spare));
    p.spare[1] = p.spare[0] + spare * REAL_BYTES;
    p.matrix = p.spare[1] + spare * REAL_BYTES;
    p.values = evaluates ? p.matrix + longest * longest * REAL_BYTES : from.values.address;
    if (evaluates)
        PSA_TRY(psai_green_fill_shifted(source, shift, &from, p.values));
    struct folding folding = longest > 0 ? psai_folding(source, n, false) : *green->folding;
    memcpy(folding.shift, shift != NULL ? shift : source->recipe.shift, sizeof folding.shift);
    PSA_TRY(reduce(p, &from.layout, &folding, green->plan, &form->layout, to));
    return product3(form->narrow.stored) == 0
               ? PSA_OK
               : reduce(p, &from.layout, &folding, green->plan->narrow, &form->narrow,
                        to + product3(form->layout.stored) * REAL_BYTES);
}
