/* The generalised Poisson equation by preconditioned conjugate gradients, after Fisicaro et al.,
 * J. Chem. Phys. 144, 014103 (2016). With s = sqrt(epsilon) and u = s V it reads
 *
 *     (mu^2 - laplacian) u / (4 pi) + c u = rho / s,
 *     4 pi c = laplacian(s) / s + ions / epsilon - mu^2,
 *
 * for any mu. The Green's function inverts the first term, so for z = G r the whole operator gives
 * r + c z, and an iteration takes one solve and no derivative. */
#include "green/green.h"
#include "solver/laplacian.h"
#include "solver/solve.h"

/* A periodic cell's Coulomb function lacks G = 0, and so is no inverse. A Yukawa function stands in
 * for it, with this much of the smallest G^2 as its mu^2. */
#define PERIODIC_SCREENING 0.01

enum { GRIDS = 6 };
enum { R_DOT_Z, OTHER_R_DOT_Z, P_DOT_Q, SUM };

struct pcg {
    psa_plan *plan;
    const psa_green *green;
    psa_address rho, epsilon, ions, u;
    psa_address s, c, r, z, p, q;
    struct settings settings;
    double *residuals;
    int64_t room, iterations;
    double residual;
};

static psa_address scalar(const struct pcg *pcg, int64_t which)
{
    return pcg->plan->context->scalars + which * REAL_BYTES;
}

static int apply(const struct pcg *pcg, struct pointwise_job job)
{
    job.count = pcg->plan->points;
    return pcg->plan->context->backend->pointwise(pcg->plan->context, &job);
}

static int apply_and_sum(const struct pcg *pcg, struct pointwise_job job, double *sum)
{
    job.sum = scalar(pcg, SUM);
    PSA_TRY(apply(pcg, job));
    return psai_download(pcg->plan->context, sum, job.sum, REAL_BYTES);
}

static int precondition(const struct pcg *pcg, psa_address to, psa_address sum)
{
    const struct solve_job job = {.green = pcg->green, .rho = pcg->r, .potential = to, .sum = sum};
    return pcg->plan->context->backend->solve(pcg->plan, &job);
}

/* Without ions a periodic cell gets a neutralising background, and V a mean of zero. */
static int removed_mean(const struct pcg *pcg, psa_address grid, double *mean)
{
    *mean = 0;
    if (plan_is_periodic(pcg->plan) && pcg->ions == 0)
        PSA_TRY(apply_and_sum(pcg, (struct pointwise_job){POINTWISE_sum, .arrays = {grid}}, mean));
    *mean /= (double)pcg->plan->points;
    return PSA_OK;
}

/* Sets s, c and the right-hand side r, and gives the square of that. */
static int set_up(struct pcg *pcg, double *square)
{
    psa_address *grids[GRIDS] = {&pcg->s, &pcg->c, &pcg->r, &pcg->z, &pcg->p, &pcg->q}, base = 0;
    const int64_t bytes = pcg->plan->points * REAL_BYTES;
    PSA_TRY(psai_workspace(pcg->plan, WORKSPACE_SOLVER, GRIDS * bytes, &base));
    for (int g = 0; g < GRIDS; g++)
        *grids[g] = base + g * bytes;

    const double mu = psai_option_real(&pcg->green->settings, OPTION_screening);
    double background = 0;
    PSA_TRY(apply(pcg, (struct pointwise_job){POINTWISE_root, .arrays = {pcg->s, pcg->epsilon}}));
    PSA_TRY(psai_laplacian(pcg->plan, &pcg->green->cell, pcg->s, pcg->c, pcg->z));
    PSA_TRY(apply(
        pcg, (struct pointwise_job){POINTWISE_pcg_coefficient,
                                    .arrays = {pcg->c, pcg->s, pcg->ions != 0 ? pcg->ions : pcg->s},
                                    .a = mu * mu, .b = pcg->ions != 0}));
    PSA_TRY(removed_mean(pcg, pcg->rho, &background));
    return apply_and_sum(pcg,
                         (struct pointwise_job){POINTWISE_quotient,
                                                .arrays = {pcg->r, pcg->rho, pcg->s},
                                                .a = background},
                         square);
}

/* The guess's own residual would need its Laplacian at the edges of the box. One step
 * u' = G (r - c u) has the residual c (u - u'), exactly. */
static int start_from_guess(const struct pcg *pcg, double *square)
{
    const psa_address u = pcg->u, old = pcg->z;
    PSA_TRY(
        apply(pcg, (struct pointwise_job){POINTWISE_product, .arrays = {old, u, pcg->s}, .a = 1}));
    PSA_TRY(apply(pcg, (struct pointwise_job){POINTWISE_add_product,
                                              .arrays = {pcg->r, pcg->c, old}, .a = -1}));
    PSA_TRY(precondition(pcg, u, 0));
    PSA_TRY(psai_combine(pcg->plan->context, pcg->plan->points, 1, old, -1, u, old));
    PSA_TRY(apply(
        pcg, (struct pointwise_job){POINTWISE_product, .arrays = {pcg->r, pcg->c, old}, .a = 1}));
    return apply_and_sum(pcg, (struct pointwise_job){POINTWISE_dot, .arrays = {pcg->r, pcg->r}},
                         square);
}

/* The step lengths never leave the device; the one wait is for the square of the residual. */
static int iterate(const struct pcg *pcg, double *square)
{
    const psa_address now = scalar(pcg, R_DOT_Z + pcg->iterations % 2);
    const psa_address before =
        pcg->iterations > 0 ? scalar(pcg, OTHER_R_DOT_Z - pcg->iterations % 2) : 0;
    PSA_TRY(precondition(pcg, pcg->z, now));
    PSA_TRY(apply(pcg, (struct pointwise_job){POINTWISE_pcg_direction,
                                              .arrays = {pcg->p, pcg->q, pcg->z, pcg->r, pcg->c},
                                              .a_from = now, .b = 1, .b_from = before,
                                              .sum = scalar(pcg, P_DOT_Q)}));
    return apply_and_sum(pcg,
                         (struct pointwise_job){POINTWISE_pcg_step,
                                                .arrays = {pcg->u, pcg->r, pcg->p, pcg->q},
                                                .a_from = now, .b_from = scalar(pcg, P_DOT_Q)},
                         square);
}

static int converge(struct pcg *pcg)
{
    psa_context *context = pcg->plan->context;
    const int64_t bytes = pcg->plan->points * REAL_BYTES;
    double scale = 0;
    PSA_TRY(set_up(pcg, &scale));
    double square = scale;
    if (psai_option_int(&pcg->settings, OPTION_guess) && scale != 0)
        PSA_TRY(start_from_guess(pcg, &square));
    else
        PSA_TRY(
            context->backend->fill(context, pcg->u, isfinite(scale) ? 0 : 0xff, bytes)); /* NaN */
    PSA_TRY(context->backend->fill(context, pcg->p, 0, 2 * bytes));                      /* and q */
    pcg->residual = scale != 0 ? sqrt(square / scale) : 0;
    while (isgreater(pcg->residual, psai_option_real(&pcg->settings, OPTION_tolerance)) &&
           pcg->iterations < psai_option_int(&pcg->settings, OPTION_max_iterations)) {
        PSA_TRY(PSA_SPAN(context, "solvent iteration", iterate(pcg, &square)));
        pcg->residual = sqrt(square / scale);
        if (pcg->iterations < pcg->room)
            pcg->residuals[pcg->iterations] = pcg->residual;
        pcg->iterations++;
    }
    return PSA_OK;
}

static int converge_with_screening(struct pcg *pcg)
{
    const psa_green *given = pcg->green;
    struct settings settings = given->settings;
    double smallest = INFINITY;
    for (int a = 0; a < 3; a++)
        smallest = fmin(smallest, dot3(given->cell.reciprocal[a], given->cell.reciprocal[a]));
    settings.values[OPTION_screening] =
        (struct option_value){.is_set = true, .real = sqrt(PERIODIC_SCREENING * smallest)};
    psa_green *screened = NULL;
    PSA_TRY(psai_green_new(pcg->plan, &screened));
    pcg->green = screened;
    int status = psai_green_build(screened, &given->cell, &settings, (const int[]){-1, -1});
    status = status != PSA_OK ? status : converge(pcg);
    pcg->green = given;
    psai_green_free(screened);
    return status;
}

static int finish(const struct pcg *pcg, double *energy)
{
    double mean = 0, sum = 0;
    PSA_TRY(
        apply(pcg, (struct pointwise_job){POINTWISE_quotient, .arrays = {pcg->u, pcg->u, pcg->s}}));
    PSA_TRY(removed_mean(pcg, pcg->u, &mean));
    if (mean != 0)
        PSA_TRY(
            apply(pcg, (struct pointwise_job){POINTWISE_offset, .arrays = {pcg->u}, .a = mean}));
    PSA_TRY(apply_and_sum(pcg, (struct pointwise_job){POINTWISE_dot, .arrays = {pcg->rho, pcg->u}},
                          &sum));
    if (energy != NULL)
        *energy = 0.5 * pcg->green->volume_element * sum;
    const double tolerance = psai_option_real(&pcg->settings, OPTION_tolerance);
    if (isnan(pcg->residual))
        return PSA_FAIL(PSA_ERROR_NOT_CONVERGED,
                        "the residual is NaN: an input is not finite, or epsilon is not positive");
    if (pcg->residual > tolerance)
        return PSA_FAIL(PSA_ERROR_NOT_CONVERGED,
                        "the residual is %g after %" PRId64 " iterations, but the tolerance is %g",
                        pcg->residual, pcg->iterations, tolerance);
    return PSA_OK;
}

static int check(const struct pcg *pcg)
{
    PSA_TRY(psai_check_solver(pcg->plan, pcg->green, false));
    PSA_TRY(psai_check_has_cell(pcg->green));
    const struct settings *interaction = &pcg->green->settings;
    PSA_REQUIRE(psai_option_real(interaction, OPTION_alpha) == 1 &&
                    psai_option_real(interaction, OPTION_beta) == 0 &&
                    psai_option_int(interaction, OPTION_g0) == G0_NEUTRAL,
                "green must be a plain Coulomb or Yukawa function, without alpha, beta or g0");
    const int64_t points = pcg->plan->points;
    const struct named_int inputs[] = {
        {"rho", pcg->rho}, {"epsilon", pcg->epsilon}, {"ions", pcg->ions}};
    PSA_TRY(psai_check_doubles(pcg->plan->context, "potential", pcg->u, points));
    for (int k = 0; k < (pcg->ions != 0 ? 3 : 2); k++) {
        PSA_TRY(psai_check_doubles(pcg->plan->context, inputs[k].name, inputs[k].value, points));
        PSA_TRY(
            psai_check_apart(inputs[k].name, inputs[k].value, points, "potential", pcg->u, points));
    }
    PSA_REQUIRE(pcg->room >= 0, "count is %" PRId64 ": it must not be negative", pcg->room);
    return PSA_OK;
}

int psa_solve_solvent(psa_plan *plan, const psa_green *green, psa_address rho, psa_address epsilon,
                      psa_address ions, psa_address potential, const psa_options *options,
                      double *energy, int64_t *iterations, double *residuals, int64_t count)
{
    struct pcg pcg = {
        plan, green, rho, epsilon, ions, potential, .room = residuals != NULL ? count : 0};
    pcg.residuals = residuals;
    PSA_TRY(check(&pcg));
    PSA_TRY(psai_settings_apply(&pcg.settings, options));
    const bool is_singular =
        plan_is_periodic(plan) && psai_option_real(&green->settings, OPTION_screening) == 0;
    PSA_TRY(is_singular ? converge_with_screening(&pcg) : converge(&pcg));
    if (iterations != NULL)
        *iterations = pcg.iterations;
    return finish(&pcg, energy);
}
