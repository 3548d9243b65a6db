/* The interaction as a sum of Gaussians, each of which is a product over the axes:
 *
 *     alpha exp(-mu r) / r + beta erf(omega r) / r = (2 / sqrt(pi)) integral of c(t) exp(-t^2 r^2),
 *     c(t) = alpha exp(-mu^2 / 4 t^2) + (beta if t < omega).
 *
 * The integral over t is cut into Gauss-Legendre panels of one ratio between `low` and `high`, with
 * one more for each end, and is good to about 1e-14. A periodic axis gives a factor of
 * (sqrt(pi) / t) exp(-G^2 / 4 t^2), so for a wire or a surface the G = 0 integral diverges at t = 0
 * by a constant, which one last term takes away. */
#include "green/gaussians.h"

#include <stdlib.h>

#include "green/free_axis.h"
#include "green/quadrature.h"

#define PANEL_RATIO 3.5
#define VANISHED 12.5 /* exp(-(VANISHED / 2)^2) is below rounding */
#define EULER_GAMMA 0.57721566490153286061

enum { PANEL_POINTS = 16, MAX_TERMS = 1024 };

struct expansion {
    const struct green_recipe *recipe;
    int periodic_axes;
    double node[PANEL_POINTS], node_weight[PANEL_POINTS];
    int64_t count;
    double t[MAX_TERMS], weight[MAX_TERMS];
};

static void add_term(struct expansion *e, double t, double dt)
{
    const struct green_recipe *r = e->recipe;
    const double c = r->alpha * green_decay(0.25 / (t * t), r->screening * r->screening) +
                     (t < r->omega ? r->beta : 0);
    if (c == 0)
        return;
    if (e->count < MAX_TERMS) {
        e->t[e->count] = t;
        e->weight[e->count] = 2 / sqrt(PSA_PI) * c * dt * pow(sqrt(PSA_PI) / t, e->periodic_axes);
    }
    e->count++;
}

static void add_panels(struct expansion *e, double from, double to)
{
    const int panels = (int)ceil(log(to / from) / log(PANEL_RATIO));
    for (int p = 0; p < panels; p++) {
        const double step = log(to / from) / panels;
        for (int q = 0; q < PANEL_POINTS; q++) {
            const double t = from * exp((p + e->node[q]) * step);
            add_term(e, t, t * step * e->node_weight[q]);
        }
    }
}

/* Below `low` the integrand, less its divergence, is a short series in t: odd for a wire, and even
 * otherwise, where half of a symmetric rule keeps the nodes away from 0. */
static void add_low_end(struct expansion *e, double low)
{
    for (int q = 0; q < PANEL_POINTS; q++) {
        if (e->periodic_axes == 1)
            add_term(e, low * sqrt(e->node[q]), low * e->node_weight[q] / (2 * sqrt(e->node[q])));
        else if (e->node[q] > 0.5)
            add_term(e, low * (2 * e->node[q] - 1), 2 * low * e->node_weight[q]);
    }
}

/* The constant that makes the G = 0 potential -2 ln r for a wire and -2 pi |y| for a surface. It
 * must come straight after the low end. */
static void add_constant(struct expansion *e, double low)
{
    double weight = e->recipe->tail *
                    (e->periodic_axes == 1 ? EULER_GAMMA + 2 * log(low) : -2 * sqrt(PSA_PI) / low);
    for (int64_t j = 0; j < e->count; j++)
        weight -= e->weight[j];
    e->t[e->count] = 0;
    e->weight[e->count++] = weight;
}

/* Above `high` the integrand is smooth in 1 / t^2. */
static void add_high_end(struct expansion *e, double high)
{
    for (int q = PANEL_POINTS - 1; q >= 0; q--)
        add_term(e, high / sqrt(e->node[q]), high * e->node_weight[q] / (2 * pow(e->node[q], 1.5)));
}

static void expand(struct expansion *e, const psa_plan *plan, const struct cell *cell)
{
    const struct green_recipe *r = e->recipe;
    double extent2 = 0, largest_g = 0, low = INFINITY;
    for (int a = 0; a < 3; a++) {
        largest_g +=
            0.5 * (double)plan->n[a] * sqrt(dot3(cell->reciprocal[a], cell->reciprocal[a]));
        if (!plan->periodic[a]) {
            extent2 += cell->length[a] * cell->length[a];
            continue;
        }
        e->periodic_axes++;
        const double offset = fabs(r->shift[a] - round(r->shift[a]));
        low = fmin(low, 2 * PSA_PI * (offset > 0 ? offset : 1) / cell->length[a] / VANISHED);
    }
    low = fmin(low, 1 / sqrt(extent2));
    low = r->screening > 0 ? fmin(low, r->screening / VANISHED) : low;
    low = r->beta != 0 ? fmin(low, r->omega) : low;
    const double edge = r->beta != 0 ? r->omega : low;
    const double high = fmax(fmax(largest_g / 6, r->screening / 2), edge);

    psai_gauss_legendre(PANEL_POINTS, e->node, e->node_weight);
    add_low_end(e, low);
    if (e->periodic_axes > 0)
        add_constant(e, low);
    add_panels(e, low, edge);
    add_panels(e, edge, high);
    add_high_end(e, high);
    if (e->count == 0) /* no interaction at all */
        e->count = 1;
}

static int fill_tables(const struct expansion *e, const psa_plan *plan, const struct cell *cell,
                       double *tables)
{
    for (int64_t j = 0; j < e->count; j++) {
        tables[j] = e->t[j] > 0 ? 0.25 / (e->t[j] * e->t[j]) : -1;
        tables[e->count + j] = e->weight[j];
    }
    for (int a = 0; a < 3; a++) {
        const struct free_axis axis = {plan->n[a], plan->padded[a],
                                       cell->length[a] / (double)plan->n[a]};
        if (!plan->periodic[a])
            PSA_TRY(
                psai_free_axis_factors(&axis, e->count, e->t, tables + e->recipe->factor_start[a]));
    }
    return PSA_OK;
}

int psai_gaussian_tables(const psa_plan *plan, const struct cell *cell, struct green_recipe *recipe,
                         double **tables, int64_t *count)
{
    struct expansion e = {.recipe = recipe};
    expand(&e, plan, cell);
    if (e.count > MAX_TERMS)
        return PSA_FAIL(PSA_ERROR_UNSUPPORTED,
                        "omega %g and screening %g are too far from the scales of this cell",
                        recipe->omega, recipe->screening);
    recipe->terms = e.count;
    *count = 2 * e.count;
    for (int a = 0; a < 3; a++) {
        recipe->factor_start[a] = *count;
        *count += plan->periodic[a] ? 0 : e.count * recipe->factor_length[a];
    }
    *tables = malloc((size_t)*count * sizeof **tables);
    if (*tables == NULL)
        return PSA_OUT_OF_HOST_MEMORY("the tables of a Green's function");
    return fill_tables(&e, plan, cell, *tables);
}
