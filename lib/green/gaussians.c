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

#include "green/free_axis.h"
#include "green/quadrature.h"

#define PANEL_RATIO 3.5
#define VANISHED 12.5 /* exp(-(VANISHED / 2)^2) is below rounding */
#define EULER_GAMMA 0.57721566490153286061

enum { PANEL_POINTS = 16 };

struct expansion {
    const struct green_recipe *recipe;
    int periodic_axes;
    double node[PANEL_POINTS], node_weight[PANEL_POINTS];
    struct gaussians *sum;
};

static void add_gaussian(struct expansion *e, double t, double weight)
{
    if (e->sum->count < MAX_TERMS) {
        e->sum->t[e->sum->count] = t;
        e->sum->weight[e->sum->count] = weight * pow(sqrt(PSA_PI) / t, e->periodic_axes);
    }
    e->sum->count++;
}

static void add_term(struct expansion *e, double t, double dt)
{
    const struct green_recipe *r = e->recipe;
    const double c = r->alpha * green_decay(0.25 / (t * t), r->screening * r->screening) +
                     (t < r->omega ? r->beta : 0);
    if (c != 0)
        add_gaussian(e, t, 2 / sqrt(PSA_PI) * c * dt);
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
    for (int64_t j = 0; j < e->sum->count; j++)
        weight -= e->sum->weight[j];
    e->sum->t[e->sum->count] = 0;
    e->sum->weight[e->sum->count++] = weight;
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
    if (r->gamma != 0)
        add_gaussian(e, sqrt(r->exponent), r->gamma);
    if (e->sum->count == 0) /* no interaction at all */
        e->sum->count = 1;
}

int psai_gaussians(const psa_plan *plan, const struct cell *cell, const struct green_recipe *recipe,
                   struct gaussians *sum)
{
    *sum = (struct gaussians){.count = 0};
    expand(&(struct expansion){recipe, .sum = sum}, plan, cell);
    if (sum->count > MAX_TERMS)
        return PSA_FAIL(PSA_ERROR_UNSUPPORTED,
                        "omega %g and screening %g are too far from the scales of this cell",
                        recipe->omega, recipe->screening);
    return PSA_OK;
}

int64_t psai_term_doubles(const struct green_recipe *recipe)
{
    int64_t doubles = 2;
    for (int a = 0; a < 3; a++)
        doubles += recipe->periodic[a] ? 0 : recipe->factor_length[a];
    return doubles;
}

int psai_gaussian_tables(const psa_plan *plan, const struct cell *cell, const struct gaussians *sum,
                         int64_t first, struct green_recipe *recipe, double *tables)
{
    const double *t = sum->t + first;
    for (int64_t j = 0; j < recipe->terms; j++) {
        tables[j] = t[j] > 0 ? 0.25 / (t[j] * t[j]) : -1;
        tables[recipe->terms + j] = sum->weight[first + j];
    }
    for (int64_t a = 0, start = 2 * recipe->terms; a < 3; a++) {
        const struct free_axis axis = {plan->n[a], plan->padded[a],
                                       cell->length[a] / (double)plan->n[a]};
        if (plan->periodic[a])
            continue;
        PSA_TRY(psai_free_axis_factors(&axis, recipe->terms, t, tables + start));
        recipe->factor_start[a] = start;
        start += recipe->terms * recipe->factor_length[a];
    }
    return PSA_OK;
}
