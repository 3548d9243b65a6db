/* Seeded draws of features in combination, against a plain sum. A new feature joins by adding to
 * `struct draw`. kpoints.c draws k meshes, and tests/mpi/ranks.c draws over ranks. */
#include "reference.h"

struct draw {
    struct grid grid;
    double cell[9], alpha, screening, beta, omega, shift[3], g0_value, cutoff;
    bool is_complex, has_two_sets, has_list, is_on_host, is_limited;
    int threads;
    int64_t gap; /* between one orbital and the next */
};

static bool one_in(int64_t count)
{
    return random_below(count) == 0;
}

static bool is_periodic(const struct grid *grid)
{
    return grid->periodic[0] && grid->periodic[1] && grid->periodic[2];
}

/* Every new length is a compilation, so only the CPU draws them. */
static struct grid draw_grid(void)
{
    struct grid grid = small_grid(one_in(2) ? KINDS - 1 : (int)random_below(KINDS));
    for (int a = 0; a < 3 && backend_is("cpu"); a++) {
        grid.n[a] = 1 + random_below(grid.periodic[a] ? 11 : 6);
        grid.periodic[a] |= one_in(4);
    }
    return grid;
}

static struct draw draw_features(void)
{
    struct draw d = {.grid = draw_grid(), .alpha = 1};
    const bool is_skew = one_in(2);
    for (int k = 0; k < 9; k++) {
        const bool may_lean = is_skew && d.grid.periodic[k / 3] && d.grid.periodic[k % 3];
        d.cell[k] = k % 4 == 0 ? 4 + random_real() : may_lean ? random_real() : 0;
    }
    d.screening = one_in(4) ? 0.8 + random_real() / 2 : 0;
    d.beta = one_in(3) ? -1 : one_in(2) ? random_real() : 0;
    d.omega = d.beta != 0 ? 0.6 + random_real() / 2 : 0;
    d.g0_value = is_periodic(&d.grid) ? 5 * random_real() : 0;
    d.cutoff = is_periodic(&d.grid) && one_in(3) ? 2.5 + random_real() : 0;
    d.is_complex = one_in(2);
    d.has_two_sets = one_in(2);
    for (int a = 0; a < 3 && d.is_complex && d.has_two_sets; a++)
        d.shift[a] = !d.grid.periodic[a] ? 0
                     : one_in(2)         ? (double)(random_below(9) - 4) / 2
                                         : random_real();
    d.has_list = one_in(3);
    d.is_on_host = one_in(3);
    d.is_limited = backend_is("cpu") && one_in(3);
    d.threads = 1 + (int)random_below(4);
    d.gap = random_below(3);
    return d;
}

/* docs/equations.md, for a periodic cell. */
static long double interaction_at(const struct draw *d, long double g2)
{
    const long double pi = acosl(-1), mu2 = d->screening * d->screening, cutoff = d->cutoff;
    const long double tail = (mu2 == 0 ? d->alpha : 0) + d->beta;
    if (g2 == 0 && cutoff == 0)
        return d->g0_value;
    if (g2 == 0)
        return (mu2 > 0 ? 4 * pi * d->alpha / mu2 : 0) -
               (d->beta != 0 ? pi * d->beta / d->omega / d->omega : 0) +
               2 * pi * tail * cutoff * cutoff;
    return 4 * pi *
           (d->alpha / (g2 + mu2) +
            (d->beta != 0 ? d->beta * expl(-g2 / 4 / d->omega / d->omega) / g2 : 0) -
            (cutoff > 0 ? tail * cosl(sqrtl(g2) * cutoff) / g2 : 0));
}

static double volume_of(const double *c)
{
    return c[0] * (c[4] * c[8] - c[5] * c[7]) - c[1] * (c[3] * c[8] - c[5] * c[6]) +
           c[2] * (c[3] * c[7] - c[4] * c[6]);
}

/* The mean over the wave vectors of the closed zone that have this index. */
static double multiplier_at(const struct draw *d, int64_t index)
{
    const int64_t *n = d->grid.n, k[3] = {index % n[0], index / n[0] % n[1], index / n[0] / n[1]};
    long double sum = 0, found = 0;
    for (int image = 0; image < 6 * 6 * 6; image++) {
        const int turns[3] = {image % 6 - 3, image / 6 % 6 - 3, image / 36 - 3};
        double g[3] = {0};
        bool is_inside = true;
        for (int a = 0; a < 3 && is_inside; a++) {
            const double m = (double)(k[a] + turns[a] * n[a]) + d->shift[a];
            const double *u = d->cell + (a + 1) % 3 * 3, *v = d->cell + (a + 2) % 3 * 3;
            is_inside = fabs(2 * m) <= (double)n[a];
            for (int c = 0; c < 3; c++)
                g[c] += 2 * M_PI * m / volume_of(d->cell) *
                        (u[(c + 1) % 3] * v[(c + 2) % 3] - u[(c + 2) % 3] * v[(c + 1) % 3]);
        }
        sum += is_inside ? interaction_at(d, dot(g, g, 3)) : 0;
        found += is_inside;
    }
    return (double)(sum / found);
}

static psa_options *interaction_of(const struct draw *d)
{
    psa_options *given =
        options("alpha=%a,screening=%a,beta=%a,omega=%a,shift_x=%a,shift_y=%a,shift_z=%a", d->alpha,
                d->screening, d->beta, d->omega, d->shift[0], d->shift[1], d->shift[2]);
    if (is_periodic(&d->grid))
        OK(psa_options_set_text(given, "g0", d->cutoff > 0 ? "truncate" : "value"));
    OK(psa_options_set_real(given, d->cutoff > 0 ? "cutoff" : "g0_value",
                            d->cutoff > 0 ? d->cutoff : d->g0_value));
    OK(psa_options_set_int(
        given, "strict", (d->screening == 0) + d->beta != 0)); /* truncating no tail does nothing */
    return given;
}

/* With a free axis there is no closed form. The suite checks those functions elsewhere, so here one
 * is read off a plain solve for a point charge. */
static struct solver plain_solver(const struct draw *d)
{
    struct solver s = plan_only(d->grid, "");
    s.volume_element = volume_of(d->cell) / (double)s.points;
    OK(psa_green_create_cell(s.plan, d->cell, interaction_of(d), &s.green));
    if (is_periodic(&d->grid)) {
        s.whole_multiplier = zeros(s.points);
        for (int64_t k = 0; k < s.points; k++)
            s.whole_multiplier[k] = multiplier_at(d, k);
    } else {
        s.whole_multiplier = multiplier_of_point_charge(&s);
    }
    return s;
}

/* The set's orbitals and then its gradients, with the draw's gaps, where the draw says. */
static psa_address place(psa_context *own, const struct draw *d, const struct orbitals *set,
                         int64_t size, int64_t stride)
{
    double *spread = zeros(2 * set->count * stride);
    for (int64_t i = 0; i < 2 * set->count; i++)
        memcpy(spread + i * stride,
               (i < set->count ? set->values : set->gradients) + i % set->count * size,
               8 * (size_t)size);
    psa_address address = (psa_address)(intptr_t)spread;
    if (!d->is_on_host) {
        OK(psa_memory_allocate(own, 16 * set->count * stride, "test", &address));
        OK(psa_memory_upload(own, address, spread, 16 * set->count * stride));
    }
    return address;
}

static void check_draw(const struct draw *d, psa_context *own, int round)
{
    const struct solver s = plain_solver(d);
    note("round %d", round);
    const int64_t width = 1 + d->is_complex, size = width * s.points, leading = s.points + d->gap;
    const int64_t limit = plan_int(s.plan, "solve_bytes") * (3 + random_below(9)) + 16 * s.points;
    psa_plan *plan = NULL;
    psa_green *green = NULL;
    OK(psa_plan_create(own, d->grid.n, d->grid.periodic,
                       options("workspace_limit=%" PRId64, d->is_limited * limit), &plan));
    OK(psa_green_create(plan, spacing, NULL, &green));
    OK(psa_green_update(green, d->cell, interaction_of(d)));

    psa_pairs *pairs = new_pairs();
    struct orbitals sets[2];
    psa_address gradients[2];
    for (int side = 0; side <= d->has_two_sets; side++) {
        sets[side] = random_orbitals(&s, 1 + random_below(6), d->is_complex);
        sets[side].occupations[0] *= !one_in(4);
        const psa_address phi = place(own, d, &sets[side], size, width * leading);
        gradients[side] = phi + 8 * sets[side].count * width * leading;
        OK(psa_pairs_set_orbitals(pairs, side, sets[side].count, phi, leading,
                                  sets[side].occupations));
        OK(psa_pairs_set_gradients(pairs, side, gradients[side], leading));
    }
    const bool *mask =
        d->has_list ? draw_list(pairs, d->has_two_sets, sets[0].count, sets[d->has_two_sets].count)
                    : NULL;
    double energy = 0, *got = zeros(size);
    OK(psa_pairs_set_complex(pairs, d->is_complex));
    OK(psa_pairs_set_scale(pairs, 0.7));
    OK(psa_pairs_set_host(pairs, d->is_on_host, 8 * size * (4 + random_below(20))));
    OK(psa_exchange(plan, green, pairs, &energy));
    NEAR(energy,
         reference_exchange(&s, sets, d->has_two_sets ? sets + 1 : NULL, 0.7, d->is_complex, mask),
         1e-10);
    for (int side = 0; side <= d->has_two_sets; side++) {
        for (int64_t i = 0; i < sets[side].count; i++) {
            const psa_address at = gradients[side] + 8 * i * width * leading;
            if (d->is_on_host)
                memcpy(got, (void *)(intptr_t)at, 8 * (size_t)size); // NOLINT(*-int-to-ptr)
            else
                OK(psa_memory_download(own, got, at, 8 * size));
            CLOSE(got, sets[side].gradients + i * size, size, 1e-11);
        }
    }
}

CASE(QUICK, differential_draws_of_every_feature)
{
    const int rounds = backend_is("cpu") ? 150 : context_int("is_gpu") ? 24 : 5;
    for (int round = 0; round < rounds; round++) {
        const struct draw d = draw_features();
        char settings[32];
        snprintf(settings, sizeof settings, "threads=%d", d.threads);
        check_draw(&d, new_context(settings), round);
        tidy_up();
    }
}
