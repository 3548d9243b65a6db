/* The generalised Poisson equation by preconditioned conjugate gradients, after Fisicaro et al.,
 * J. Chem. Phys. 144, 014103 (2016). With s = sqrt(epsilon) and u = s V it reads
 *
 *     (mu^2 - laplacian) u / (4 pi) + c u = rho / s,
 *     4 pi c = laplacian(s) / s + ions / epsilon - mu^2,
 *
 * for any mu. The Green's function inverts the first term, and pcg.c does the rest.
 *
 * In a periodic cell with few ions or none, a constant V costs next to nothing, and the operator is
 * singular to within its own discretisation. So that constant is kept out of the iteration. The net
 * charge is taken from rho, spread as the ions are, or evenly if there are none. With ions it
 * raises V by 4 pi sum(rho) / sum(ions), exactly; without, V has a mean of zero. */
#include <float.h>

#include "green/green.h"
#include "poisson/laplacian.h"
#include "poisson/pcg.h"
#include "poisson/solve.h"

/* A periodic cell's Coulomb function lacks G = 0, and so is no inverse. A Yukawa function stands in
 * for it, with this much of the smallest G^2 as its mu^2. */
#define PERIODIC_SCREENING 0.01

/* The iteration's residual drifts from the true one by rounding. Beyond this much of the tolerance,
 * and this floor, something worse has happened. */
#define DRIFT_FACTOR 10
#define DRIFT_FLOOR 1e-10

/* Single precision is trusted to lower a residual by this much, before it is found afresh. */
#define SINGLE_FALL 4e-6

/* A net charge of this share of the sum of |rho| is rounding. */
#define ROUNDING_OF_CHARGE (4 * DBL_EPSILON)

/* A constant of this many times the potential's swing leaves the swing six digits. */
#define MOST_LIFT 1e10

/* The squared norm of rho / s below which the iteration's own squares would underflow. */
#define LEAST_SCALE 1e-260

struct solvent {
    struct pcg pcg;
    psa_address rho, epsilon, ions, potential;
    bool has_guess, wants_energy, is_mixed;
    double true_residual;

    bool holds_constant;
    double ion_sum;          /* 0 unless the charge is spread as the ions are */
    double charge, leftover; /* the sum of rho, and the mean that rounding leaves of it */
    double u_dot_charge;     /* u . (1 / G + c) u, for the energy */
};

static int apply_and_sum(const struct pcg *pcg, struct pointwise_job job, double *sum)
{
    job.sum = pcg->plan->context->scalars;
    PSA_TRY(apply(pcg, job));
    return psai_download(pcg->plan->context, sum, job.sum, REAL_BYTES);
}

static double least_screening2(const struct cell *cell)
{
    double smallest = INFINITY;
    for (int a = 0; a < 3; a++)
        smallest = fmin(smallest, dot3(cell->reciprocal[a], cell->reciprocal[a]));
    return PERIODIC_SCREENING * smallest;
}

static int potential_of_w(const struct pcg *pcg, psa_address to, psa_address sum)
{
    return psai_solve(pcg->plan, &pcg->green->stored, pcg->w, to, sum);
}

static int sum_of(const struct pcg *pcg, psa_address grid, double *sum)
{
    return apply_and_sum(pcg, (struct pointwise_job){POINTWISE_sum, .arrays = {grid}}, sum);
}

/* What the net charge adds to V. */
static double lift_of(const struct solvent *solvent)
{
    return solvent->ion_sum != 0 ? 4 * PSA_PI * solvent->charge / solvent->ion_sum : 0;
}

/* The lift has no bound as the ions vanish, so a charge that is only rounding must not get one. */
static int check_lift(struct solvent *solvent, double epsilon_sum)
{
    const struct pcg *pcg = &solvent->pcg;
    const double points = (double)pcg->plan->points;
    double squares = 0;
    PSA_TRY(apply_and_sum(
        pcg, (struct pointwise_job){POINTWISE_dot, .arrays = {solvent->rho, solvent->rho}},
        &squares));
    const double absolute_sum = sqrt(points * squares); /* at most */
    if (fabs(solvent->charge) <= ROUNDING_OF_CHARGE * absolute_sum)
        solvent->charge = 0;
    const double least_g2 = least_screening2(&pcg->green->cell) / PERIODIC_SCREENING,
                 largest_swing = 4 * PSA_PI * absolute_sum / (least_g2 * epsilon_sum);
    PSA_REQUIRE(!(fabs(lift_of(solvent)) > MOST_LIFT * largest_swing),
                "rho has a mean of %g and ions one of only %g, which would raise the potential by "
                "%g and drown its digits: make the cell neutral, or pass no ions, for a uniform "
                "background",
                solvent->charge / points, solvent->ion_sum / points, lift_of(solvent));
    return PSA_OK;
}

/* The ions are few if they screen less than the stand-in function does. */
static int look_at_ions(struct solvent *solvent)
{
    const struct pcg *pcg = &solvent->pcg;
    double ion_sum = 0, epsilon_sum = 0;
    if (!plan_is_periodic(pcg->plan))
        return PSA_OK;
    if (solvent->ions != 0) {
        PSA_TRY(sum_of(pcg, solvent->ions, &ion_sum));
        PSA_TRY(sum_of(pcg, solvent->epsilon, &epsilon_sum));
    }
    solvent->holds_constant =
        islessequal(fabs(ion_sum), least_screening2(&pcg->green->cell) * epsilon_sum);
    solvent->ion_sum = solvent->holds_constant ? ion_sum : 0;
    if (solvent->holds_constant)
        PSA_TRY(sum_of(pcg, solvent->rho, &solvent->charge));
    return solvent->ion_sum != 0 ? check_lift(solvent, epsilon_sum) : PSA_OK;
}

/* Writes (rho less what is held out) / s to r. The first call finds the leftover and the scale. */
static int make_right_side(struct solvent *solvent, bool is_first)
{
    struct pcg *pcg = &solvent->pcg;
    const int64_t points = pcg->plan->points;
    if (solvent->ion_sum != 0)
        PSA_TRY(psai_combine(pcg->plan->context, points, 1, solvent->rho,
                             -solvent->charge / solvent->ion_sum, solvent->ions, pcg->r));
    else if (solvent->holds_constant)
        PSA_TRY(
            apply(pcg, (struct pointwise_job){POINTWISE_offset, .arrays = {pcg->r, solvent->rho},
                                              .a = solvent->charge / (double)points}));
    if (solvent->holds_constant && is_first) {
        PSA_TRY(sum_of(pcg, pcg->r, &solvent->leftover));
        solvent->leftover /= (double)points;
    }
    const struct pointwise_job job = {
        POINTWISE_over_root,
        .arrays = {pcg->r, solvent->holds_constant ? pcg->r : solvent->rho, solvent->epsilon},
        .a = solvent->leftover};
    return is_first ? apply_and_sum(pcg, job, &pcg->scale) : apply(pcg, job);
}

static int check_is_zero(const struct pcg *pcg)
{
    psa_context *context = pcg->plan->context;
    double magnitude = 0;
    PSA_TRY(psai_fill(context, context->scalars, 0, REAL_BYTES));
    PSA_TRY(psai_measure(context, pcg->r, (struct measure_args){1, pcg->plan->points, 0},
                         context->scalars));
    PSA_TRY(psai_download(context, &magnitude, context->scalars, REAL_BYTES));
    PSA_REQUIRE(magnitude <= LEAST_MAGNITUDE,
                "rho is about %g at most, too small for its squares to be summed: scale it up",
                magnitude);
    return PSA_OK;
}

/* Sets c, the right-hand side r and the scale, and leaves s in p. */
static int set_up(struct solvent *solvent)
{
    struct pcg *pcg = &solvent->pcg;
    PSA_TRY(psai_pcg_reserve(pcg));
    const psa_address s = pcg->p, ions = solvent->ions != 0 ? solvent->ions : s;
    const double mu = psai_option_real(&pcg->green->settings, OPTION_screening);
    PSA_TRY(apply(pcg, (struct pointwise_job){POINTWISE_root, .arrays = {s, solvent->epsilon}}));
    PSA_TRY(psai_laplacian(pcg->plan, &pcg->green->cell, s, pcg->c, pcg->y));
    PSA_TRY(
        apply(pcg, (struct pointwise_job){POINTWISE_pcg_coefficient, .arrays = {pcg->c, s, ions},
                                          .a = mu * mu, .b = solvent->ions != 0}));
    PSA_TRY(look_at_ions(solvent));
    PSA_TRY(make_right_side(solvent, true));
    return pcg->scale < LEAST_SCALE ? check_is_zero(pcg) : PSA_OK;
}

/* The guess's own residual would need its Laplacian at the edges of the box. The charge
 * w = r - c u has the residual c (u - G w), exactly. */
static int start_from_guess(const struct pcg *pcg, double lift, double *square)
{
    psa_context *context = pcg->plan->context;
    const psa_address u = pcg->p;
    if (lift != 0)
        PSA_TRY(apply(
            pcg, (struct pointwise_job){POINTWISE_offset, .arrays = {pcg->w, pcg->w}, .a = lift}));
    PSA_TRY(apply(
        pcg, (struct pointwise_job){POINTWISE_product, .arrays = {u, pcg->p, pcg->w}, .a = 1}));
    PSA_TRY(
        apply(pcg, (struct pointwise_job){POINTWISE_scale, .arrays = {pcg->w, pcg->r}, .a = 1}));
    PSA_TRY(apply(pcg, (struct pointwise_job){POINTWISE_add_product, .arrays = {pcg->w, pcg->c, u},
                                              .a = -1}));
    PSA_TRY(potential_of_w(pcg, pcg->y, 0));
    PSA_TRY(psai_combine(context, pcg->plan->points, 1, u, -1, pcg->y, u));
    PSA_TRY(apply(
        pcg, (struct pointwise_job){POINTWISE_product, .arrays = {pcg->r, pcg->c, u}, .a = 1}));
    return apply_and_sum(pcg, (struct pointwise_job){POINTWISE_dot, .arrays = {pcg->r, pcg->r}},
                         square);
}

/* Makes u in the grid y, and finds the residual afresh from it. */
static int make_u(struct solvent *solvent)
{
    const struct pcg *pcg = &solvent->pcg;
    const psa_address u = pcg->y;
    double square = 0;
    PSA_TRY(potential_of_w(pcg, u, 0));
    PSA_TRY(make_right_side(solvent, false));
    if (solvent->wants_energy)
        PSA_TRY(apply_and_sum(
            pcg, (struct pointwise_job){POINTWISE_pcg_energy, .arrays = {u, pcg->w, pcg->c}},
            &solvent->u_dot_charge));
    PSA_TRY(apply_and_sum(
        pcg, (struct pointwise_job){POINTWISE_pcg_misfit, .arrays = {u, pcg->w, pcg->c, pcg->r}},
        &square));
    solvent->true_residual = pcg->scale != 0 ? sqrt(square / pcg->scale) : 0;
    return PSA_OK;
}

/* Runs in single precision, each from the true residual that the last has left. */
static int refine(struct solvent *solvent)
{
    struct pcg *pcg = &solvent->pcg;
    for (;;) {
        const double before = pcg->residual;
        const int64_t listed = min64(pcg->iterations, pcg->room);
        struct pcg run = *pcg;
        run.tolerance =
            isfinite(before) ? fmax(pcg->tolerance, SINGLE_FALL * before) : pcg->tolerance;
        run.max_iterations -= pcg->iterations;
        run.iterations = 0;
        run.history = listed > 0 ? pcg->history + listed : pcg->history;
        run.room -= listed;
        psai_swap_precision(pcg->plan);
        const int status = psai_pcg_run(&run);
        psai_swap_precision(pcg->plan);
        PSA_TRY(status);
        pcg->iterations += run.iterations;
        pcg->residual = run.residual;
        PSA_TRY(make_u(solvent));
        if (pcg->iterations == pcg->max_iterations ||
            !isless(solvent->true_residual, 0.5 * before) ||
            (run.residual <= pcg->tolerance &&
             solvent->true_residual <= 1.1 * pcg->tolerance + 1e-14))
            return PSA_OK;
        pcg->residual = solvent->true_residual;
        PSA_TRY(psai_combine(pcg->plan->context, pcg->plan->points, 1, pcg->r, -1, pcg->w, pcg->r));
        PSA_TRY(apply(pcg, (struct pointwise_job){POINTWISE_add_product,
                                                  .arrays = {pcg->r, pcg->c, pcg->y}, .a = -1}));
    }
}

static int converge(struct solvent *solvent)
{
    struct pcg *pcg = &solvent->pcg;
    psa_context *context = pcg->plan->context;
    PSA_TRY(PSA_SPAN(context, "solvent set-up", set_up(solvent)));
    double square = pcg->scale;
    if (solvent->has_guess && pcg->scale != 0)
        PSA_TRY(start_from_guess(pcg, lift_of(solvent), &square));
    else
        PSA_TRY(psai_fill(context, pcg->w, isfinite(pcg->scale) ? 0 : 0xff, /* NaN */
                          pcg->plan->points * REAL_BYTES));
    pcg->residual = pcg->scale != 0 ? sqrt(square / pcg->scale) : 0;
    if (solvent->is_mixed)
        return refine(solvent);
    PSA_TRY(psai_pcg_run(pcg));
    return make_u(solvent);
}

static bool has_same_cell(const psa_green *a, const psa_green *b)
{
    bool is_same = a->has_cell && b->has_cell;
    for (int k = 0; k < 9; k++)
        is_same = is_same && a->cell.reciprocal[k / 3][k % 3] == b->cell.reciprocal[k / 3][k % 3];
    return is_same;
}

/* The plan keeps it, since building it takes as long as a few iterations. */
static int prepare_screened(psa_plan *plan, const psa_green *given)
{
    if (plan->screened == NULL)
        PSA_TRY(psai_green_new(plan, &plan->screened));
    if (has_same_cell(plan->screened, given))
        return PSA_OK;
    struct settings settings = given->settings;
    psai_settings_put_real(&settings, OPTION_screening, sqrt(least_screening2(&given->cell)));
    plan->screened->has_cell = false; /* until it is whole again */
    return psai_green_build(plan->screened, &given->cell, &settings, (const int[]){-1, -1});
}

/* The ions, or else all points, weigh the mean that V is to have. */
static int set_constant(const struct solvent *solvent)
{
    const struct pcg *pcg = &solvent->pcg;
    const psa_address v = solvent->potential;
    const bool has_ions = solvent->ion_sum != 0;
    double mean = 0;
    PSA_TRY(apply_and_sum(pcg,
                          (struct pointwise_job){has_ions ? POINTWISE_dot : POINTWISE_sum,
                                                 .arrays = {v, solvent->ions}},
                          &mean));
    mean /= has_ions ? solvent->ion_sum : (double)pcg->plan->points;
    return apply(pcg, (struct pointwise_job){POINTWISE_offset, .arrays = {v, v},
                                             .a = mean - lift_of(solvent)});
}

static int finish(const struct solvent *solvent, double *energy)
{
    const struct pcg *pcg = &solvent->pcg;
    const psa_address v = solvent->potential;
    double sum = 0;
    PSA_TRY(apply(
        pcg, (struct pointwise_job){POINTWISE_over_root, .arrays = {v, pcg->y, solvent->epsilon}}));
    if (solvent->holds_constant)
        PSA_TRY(set_constant(solvent));
    PSA_TRY(apply_and_sum(pcg, (struct pointwise_job){POINTWISE_dot, .arrays = {solvent->rho, v}},
                          &sum));
    /* Half the sum would be off by the residual. This is stationary, and so off by its square. */
    if (energy != NULL)
        *energy = pcg->green->volume_element *
                  (sum - 0.5 * (solvent->u_dot_charge + lift_of(solvent) * solvent->charge));
    if (isnan(pcg->residual))
        return PSA_FAIL(PSA_ERROR_NOT_CONVERGED,
                        "the residual is NaN: an input is not finite, or epsilon is not positive");
    if (pcg->residual > pcg->tolerance)
        return PSA_FAIL(PSA_ERROR_NOT_CONVERGED,
                        "the residual is %g after %" PRId64 " iterations, but the tolerance is %g",
                        pcg->residual, pcg->iterations, pcg->tolerance);
    if (!islessequal(solvent->true_residual, DRIFT_FACTOR * pcg->tolerance + DRIFT_FLOOR))
        return PSA_FAIL(PSA_ERROR_NOT_CONVERGED,
                        "the true residual is %g, though the iteration's is %g: the equation is "
                        "all but singular",
                        solvent->true_residual, pcg->residual);
    return PSA_OK;
}

static int check(const struct solvent *solvent)
{
    const struct pcg *pcg = &solvent->pcg;
    PSA_TRY(psai_check_solver(pcg->plan, pcg->green, false));
    PSA_TRY(psai_check_has_cell(pcg->green));
    const struct settings *interaction = &pcg->green->settings;
    PSA_REQUIRE(psai_option_real(interaction, OPTION_alpha) == 1 &&
                    psai_option_real(interaction, OPTION_beta) == 0 &&
                    psai_option_real(interaction, OPTION_gamma) == 0 &&
                    psai_option_real(interaction, OPTION_pair_cutoff) == 0 &&
                    psai_option_int(interaction, OPTION_g0) <= G0_NEUTRAL,
                "green must be a plain Coulomb or Yukawa function, without alpha, beta, gamma, "
                "pair_cutoff or g0");
    const int64_t points = pcg->plan->points;
    const struct named_int inputs[] = {
        {"rho", solvent->rho}, {"epsilon", solvent->epsilon}, {"ions", solvent->ions}};
    PSA_TRY(psai_check_doubles(pcg->plan->context, "potential", solvent->potential, points));
    for (int k = 0; k < (solvent->ions != 0 ? 3 : 2); k++) {
        PSA_TRY(psai_check_doubles(pcg->plan->context, inputs[k].name, inputs[k].value, points));
        PSA_TRY(psai_check_apart(inputs[k].name, inputs[k].value, points, "potential",
                                 solvent->potential, points));
    }
    PSA_REQUIRE(pcg->room >= 0, "count is %" PRId64 ": it must not be negative", pcg->room);
    return PSA_OK;
}

int psa_solve_solvent(psa_plan *plan, const psa_green *green, psa_address rho, psa_address epsilon,
                      psa_address ions, psa_address potential, const psa_options *options,
                      double *energy, int64_t *iterations, double *residuals, int64_t count)
{
    struct solvent solvent = {{plan, green, .w = potential, .room = residuals != NULL ? count : 0},
                              rho,
                              epsilon,
                              ions,
                              .potential = potential,
                              .wants_energy = energy != NULL};
    struct settings settings = {0};
    PSA_TRY(check(&solvent));
    PSA_TRY(psai_options_check(options, TAKEN_BY_SOLVENT, &plan->settings, NULL));
    psai_settings_apply(&settings, options);
    for (int id = 0; id < OPTION_COUNT; id++)
        if (settings.values[id].integer != green->settings.values[id].integer)
            PSA_TRY(psai_check_no_strays(psai_options_strays(options) & green_option_bit(id)));
    solvent.has_guess = psai_option_int(&settings, OPTION_guess) != 0;
    solvent.pcg.tolerance = psai_option_real(&settings, OPTION_tolerance);
    solvent.pcg.max_iterations = psai_option_int(&settings, OPTION_max_iterations);
    solvent.pcg.history = residuals;
    if (plan_is_periodic(plan) && psai_option_real(&green->settings, OPTION_screening) == 0) {
        PSA_TRY(prepare_screened(plan, green));
        solvent.pcg.green = plan->screened;
    }
    solvent.is_mixed = plan->is_single;
    if (solvent.is_mixed)
        PSA_TRY(psai_swap_precision(plan));
    int status = converge(&solvent);
    if (solvent.is_mixed)
        psai_swap_precision(plan);
    if (status == PSA_OK && iterations != NULL)
        *iterations = solvent.pcg.iterations;
    if (status == PSA_OK)
        status = finish(&solvent, energy);
    /* Under a limit it may have taken all, and would starve other calls. */
    if (plan->workspace_limit != INT64_MAX)
        psai_workspace_release(plan, WORKSPACE_SOLVER);
    return status;
}
