/* The value at G = 0 in a periodic cell, where the 4 pi / G^2 of a long-range tail is infinite.
 * Each word of the option g0 has a record here. docs/equations.md has their formulas. */
#include "green/zero_term.h"

#include "green/probe.h"
#include "green/wigner_seitz.h"

/* What a treatment sets. A constant enters the energy over the volume, and that is all its
 * derivative by a strain. `of_tail` is for a tail of 1/r and `of_whole` for the interaction as it
 * is; these are derivatives where the recipe has a strain. */
struct zero_term {
    const struct settings *settings;
    struct green_recipe *recipe;
    struct cell supercell; /* to which the k-point mesh is equivalent */
    double constant;       /* comes as what is left of M(0) without the tail */
    double of_tail, of_whole;
};

static int neutral(struct zero_term *term)
{
    (void)term;
    return PSA_OK;
}

static int drop(struct zero_term *term)
{
    term->constant = 0;
    return PSA_OK;
}

static int given_value(struct zero_term *term)
{
    term->constant = psai_option_real(term->settings, OPTION_g0_value);
    return PSA_OK;
}

/* Paier et al., J. Chem. Phys. 122, 234102 (2005). */
static int probe_charge(struct zero_term *term)
{
    const int strain[2] = {(int)term->recipe->strain[0], (int)term->recipe->strain[1]};
    return psai_probe_charge_term(&term->supercell, strain, &term->of_tail);
}

/* Spencer and Alavi, Phys. Rev. B 77, 193110 (2008). */
static int sphere(struct zero_term *term)
{
    struct green_recipe *r = term->recipe;
    const double given = psai_option_real(term->settings, OPTION_cutoff);
    r->cutoff = given > 0 ? given : cbrt(3 * term->supercell.volume / (4 * PSA_PI));
    r->cutoff_rate = given > 0 ? 0 : r->cutoff / 3;
    term->constant += r->tail * 2 * PSA_PI * r->cutoff * r->cutoff;
    if (r->strain[0] >= 0 && r->strain[0] == r->strain[1])
        term->of_tail = 4 * PSA_PI * r->cutoff * r->cutoff_rate;
    return PSA_OK;
}

static int gygi(struct zero_term *term)
{
    const double alpha = psai_option_real(term->settings, OPTION_g0_alpha);
    PSA_REQUIRE(alpha >= 1e-20, "option g0 is gygi, so g0_alpha must be at least 1e-20: it is %g",
                alpha);
    term->constant = 0;
    return psai_gygi_term(&term->supercell, term->recipe, alpha, &term->of_whole);
}

static int whole_probe(struct zero_term *term)
{
    term->constant = 0;
    return psai_whole_probe_term(&term->supercell, term->recipe, &term->of_whole);
}

static const struct treatment {
    int (*set)(struct zero_term *term);
    bool takes_value, takes_cutoff;
    bool takes_mesh, may_extrapolate;
    bool treats_tail; /* alone, and so does nothing where there is none */
} treatments[] = {
    [G0_AUTO] = {.set = neutral}, /* variants.c has what it becomes on a k mesh */
    [G0_NEUTRAL] = {.set = neutral},
    [G0_DROP] = {drop, .may_extrapolate = true},
    [G0_VALUE] = {given_value, .takes_value = true, .may_extrapolate = true},
    [G0_EWALD] = {probe_charge, .takes_mesh = true, .treats_tail = true},
    [G0_TRUNCATE] = {sphere, .takes_cutoff = true, .takes_mesh = true, .treats_tail = true},
    [G0_GYGI] = {gygi, .takes_mesh = true, .may_extrapolate = true},
    [G0_PROBE] = {whole_probe, .takes_mesh = true},
    [G0_WIGNER_SEITZ] = {.takes_mesh = true}, /* which changes the whole function */
};

static bool has_tail(const struct settings *settings)
{
    const bool is_screened = psai_option_real(settings, OPTION_screening) != 0;
    return (is_screened ? 0 : psai_option_real(settings, OPTION_alpha)) +
               psai_option_real(settings, OPTION_beta) !=
           0;
}

bool psai_corrects_by_default(const struct settings *settings)
{
    return psai_option_int(settings, OPTION_g0) == G0_AUTO && has_tail(settings);
}

static bool takes_mesh(const struct settings *settings)
{
    const struct treatment *g0 = &treatments[psai_option_int(settings, OPTION_g0)];
    return psai_option_int(settings, OPTION_extrapolation) ||
           (g0->takes_mesh && !(g0->takes_cutoff && psai_option_real(settings, OPTION_cutoff) > 0));
}

int psai_set_zero_term(const psa_plan *plan, const struct cell *cell,
                       const struct settings *settings, struct green_recipe *recipe)
{
    const struct green_recipe *r = recipe;
    const int64_t g0 = psai_option_int(settings, OPTION_g0);
    recipe->takes_mesh = takes_mesh(settings) || (psai_corrects_by_default(settings) &&
                                                  r->mesh[0] * r->mesh[1] * r->mesh[2] > 1);
    PSA_REQUIRE(!r->extrapolates || treatments[g0].may_extrapolate,
                "option extrapolation needs g0=gygi, g0=drop or g0=value");
    if (g0 == G0_WIGNER_SEITZ)
        return psai_wigner_seitz_begin(plan, cell, recipe);
    if (!plan_is_periodic(plan)) {
        PSA_REQUIRE(treatments[g0].set == neutral,
                    "option g0 is for cells that are periodic along all three "
                    "axes, unless it is wigner-seitz");
        return PSA_OK;
    }
    struct zero_term term = {
        settings, recipe,
        .constant = (r->screening > 0 ? 4 * PSA_PI * r->alpha / (r->screening * r->screening) : 0) -
                    (r->beta != 0 ? PSA_PI * r->beta / (r->omega * r->omega) : 0) +
                    (r->gamma != 0 ? r->gamma * pow(PSA_PI / r->exponent, 1.5) : 0)};
    double vectors[9];
    for (int k = 0; k < 9; k++)
        vectors[k] = cell->vector[k / 3][k % 3] *
                     (double)psai_option_int(settings, AXIS_OPTION(mesh, k / 3));
    PSA_TRY(psai_cell_init(&term.supercell, vectors));
    PSA_TRY(treatments[g0].set(&term));
    const double constant_rate = r->strain[0] < 0 ? 1 : r->strain[0] == r->strain[1] ? -1 : 0;
    recipe->at_zero = constant_rate * term.constant + r->tail * term.of_tail + term.of_whole;
    return PSA_OK;
}

int psai_check_heeded(const struct settings *settings, const struct settings *given, bool is_strict)
{
    const int64_t chosen = psai_option_int(settings, OPTION_g0);
    const struct treatment *g0 = &treatments[chosen];
    const bool has_mesh = takes_mesh(settings) || chosen == G0_AUTO;
    const char *const for_mesh =
        "extrapolation, or a g0 that is made for a mesh: auto, ewald, gygi, "
        "probe, wigner-seitz, or truncate with no cutoff";
    /* An idle option is harmless where the host has shown that it wants no such term, as one does
     * that always passes omega and sets beta to 0 for a global hybrid. */
    const struct {
        int id;
        bool is_heeded, is_harmless;
        const char *needs;
    } rules[] = {
        {OPTION_omega, psai_option_real(settings, OPTION_beta) != 0,
         settings->values[OPTION_beta].is_set,
         "a beta other than 0: beta=-1 gives erfc(omega r) / r, and alpha=0,beta=1 gives erf"},
        {OPTION_exponent, psai_option_real(settings, OPTION_gamma) != 0,
         settings->values[OPTION_gamma].is_set, "a gamma other than 0"},
        {OPTION_screening, psai_option_real(settings, OPTION_alpha) != 0, false,
         "an alpha other than 0"},
        {OPTION_g0, has_tail(settings) || !g0->treats_tail, true,
         "an interaction that goes as 1/r at long range"},
        {OPTION_g0_value, g0->takes_value, false, "g0=value"},
        {OPTION_g0_alpha, chosen == G0_GYGI, chosen != G0_AUTO, "g0=gygi"},
        {OPTION_cutoff, g0->takes_cutoff, false, "g0=truncate"},
        {OPTION_mesh_x, has_mesh, true, for_mesh},
        {OPTION_mesh_y, has_mesh, true, for_mesh},
        {OPTION_mesh_z, has_mesh, true, for_mesh},
    };
    for (int r = 0; r < PSA_COUNT_OF(rules); r++)
        PSA_REQUIRE(rules[r].is_heeded || (rules[r].is_harmless && !is_strict) ||
                        psai_option_is_default(given, rules[r].id),
                    "option %s does nothing here%s: it needs %s", psai_options[rules[r].id].name,
                    rules[r].is_harmless ? ", and strict is 1" : "", rules[r].needs);
    return PSA_OK;
}
