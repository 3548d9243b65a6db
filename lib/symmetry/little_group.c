#include "symmetry/little_group.h"

#include <stdlib.h>
#include <string.h>

#include "base/openmp.h"

#define SAME_POINT 3e-5     /* a sum of three numbers that were printed with five decimals */
#define LEAST_DEFICIT 1e-13 /* that rounding lets one see in a norm of 1 */

void psai_find_star(const struct group *group, struct little_group *little)
{
    double points[MAX_GROUP][3];
    little->star_size = 0;
    for (int g = 0; g < group->count; g++) {
        double *k = points[little->star_size];
        psai_turn_k(&group->operation[g], little->block->k, k);
        int p = 0;
        while (fabs(remainder(points[p][0] - k[0], 1)) > SAME_POINT ||
               fabs(remainder(points[p][1] - k[1], 1)) > SAME_POINT ||
               fabs(remainder(points[p][2] - k[2], 1)) > SAME_POINT)
            p++;
        little->point_of[g] = (uint8_t)p;
        if (p == little->star_size)
            little->operation_of[little->star_size++] = (uint8_t)g;
    }
}

/* Adds an operation to a subgroup, with all that follows from it, and returns the new size. */
static int generate(const struct group *group, int added, bool has[MAX_GROUP])
{
    int members[MAX_GROUP], count = 0;
    has[added] = true;
    for (int g = 0; g < group->count; g++)
        if (has[g])
            members[count++] = g;
    for (int a = 0, generators = count; a < count; a++) {
        for (int b = 0; b < generators; b++) {
            const int both = group->product[members[a]][members[b]];
            if (!has[both])
                members[count++] = both;
            has[both] = true;
        }
    }
    return count;
}

/* Each link is the smallest subgroup that holds the last. False if the cosets are too many. */
static bool find_chain(const struct group *group, struct little_group *little)
{
    bool has[MAX_GROUP] = {true};
    for (;;) {
        bool next[MAX_GROUP], trial[MAX_GROUP], is_covered[MAX_GROUP];
        int least = MAX_GROUP + 1;
        for (int g = 0; g < group->count; g++) {
            if (little->point_of[g] != 0 || has[g])
                continue;
            const int size = generate(group, g, memcpy(trial, has, sizeof has));
            if (size < least)
                memcpy(next, trial, sizeof trial);
            least = (int)min64(least, size);
        }
        if (least > MAX_GROUP)
            return true;
        memcpy(is_covered, has, sizeof has);
        for (int g = 0; g < group->count; g++) {
            if (!next[g] || is_covered[g])
                continue;
            if (little->coset_count == MAX_COSETS)
                return false;
            little->cosets[little->coset_count++].operation = g;
            for (int h = 0; h < group->count; h++)
                is_covered[group->product[g][h]] |= has[h];
        }
        little->cosets[little->coset_count - 1].ends_link = true;
        memcpy(has, next, sizeof has);
    }
}

static int64_t place_on_grid(const psa_plan *plan, const int64_t *miller)
{
    int64_t place = 0;
    for (int a = 2; a >= 0; a--)
        place = place * plan->n[a] + (miller[a] % plan->n[a] + plan->n[a]) % plan->n[a];
    return place;
}

/* `wave_at` has the wave at each place of the grid. False if an image is not among the waves. */
static bool find_places(const psa_plan *plan, const struct operation *operation,
                        const struct band_block *block, const int64_t *wave_at, int64_t *places)
{
    double k[3];
    psai_turn_k(operation, block->k, k);
    for (int64_t w = 0; w < block->waves; w++) {
        int64_t turned[3];
        psai_turn_miller(operation, block->miller + 3 * w, turned);
        for (int a = 0; a < 3; a++)
            turned[a] += (int64_t)round(k[a] - block->k[a]);
        places[w] = wave_at[place_on_grid(plan, turned)];
        if (memcmp(block->miller + 3 * places[w], turned, sizeof turned) != 0)
            return false;
    }
    return true;
}

static void find_overlaps(struct bands bands, double (*image)[2], double (*mixing)[2])
{
    const int64_t size = bands.components * bands.waves;
    OMP(omp for nowait)
    for (int64_t k = 0; k < bands.count * bands.count; k++) {
        const double *own = bands.values[k / bands.count * size],
                     *other = image[k % bands.count * size];
        double re = 0, im = 0;
        OMP(omp simd reduction(+ : re, im))
        for (int64_t w = 0; w < size; w++) {
            re += other[2 * w] * own[2 * w] + other[2 * w + 1] * own[2 * w + 1];
            im += other[2 * w] * own[2 * w + 1] - other[2 * w + 1] * own[2 * w];
        }
        mixing[k][0] += re;
        mixing[k][1] += im;
    }
}

/* Adds to each of the bands its combination of as many images. */
static void add_mixed(const struct little_group *little, const struct coset *coset,
                      double (*image)[2], struct bands to)
{
    const int64_t size = to.components * to.waves;
    OMP(omp for nowait)
    for (int64_t i = 0; i < to.count; i++) {
        for (int64_t j = 0; j < to.count; j++) {
            const double re = coset->mixing[i * little->block->count + j][0],
                         im = coset->mixing[i * little->block->count + j][1],
                         *term = image[j * size];
            double *sum = to.values[i * size];
            OMP(omp simd)
            for (int64_t w = 0; w < size; w++) {
                sum[2 * w] += re * term[2 * w] - im * term[2 * w + 1];
                sum[2 * w + 1] += re * term[2 * w + 1] + im * term[2 * w];
            }
        }
    }
}

static double square_of(const double value[2])
{
    return value[0] * value[0] + value[1] * value[1];
}

/* What the first n bands' images leave of band i, in the square of its norm. */
static double deficit_of(const struct little_group *little, int64_t i, int64_t n)
{
    double worst = 0;
    for (const struct coset *c = little->cosets; c < little->cosets + little->coset_count; c++) {
        double left = 1;
        for (int64_t j = 0; j < n; j++)
            left -= square_of(c->mixing[i * little->block->count + j]);
        worst = fabs(left) <= worst ? worst : fabs(left);
    }
    return worst;
}

/* Leaving out a band may open an earlier one, so the search starts again. */
static int64_t count_closed(const struct little_group *little, double leeway)
{
    int64_t n = little->block->count;
    for (int64_t i = 0; i < n; i++) {
        if (!(deficit_of(little, i, n) <= fmax(leeway * leeway, LEAST_DEFICIT))) {
            n = i;
            i = -1;
        }
    }
    return n;
}

/* The deficits are too coarse for a tight leeway, and prove nothing of bands that are not
 * orthonormal. So the closed bands are made again from their images, in `remade`. */
static bool are_remade(const psa_plan *plan, const struct group *group, double leeway,
                       const struct little_group *little, double (*image)[2], double (*remade)[2])
{
    const struct bands bands = bands_at(little, little->block->orbitals, 0, little->closed);
    const int64_t size = bands.components * bands.waves;
    for (const struct coset *c = little->cosets; c < little->cosets + little->coset_count; c++) {
        psai_apply_operation(&group->operation[c->operation], little->block->miller, c->places,
                             bands, image);
        for (int64_t k = 0; k < 2 * bands.count * size; k++)
            remade[k / 2][k % 2] = -bands.values[k / 2][k % 2];
        ON_THREADS(plan->context->facts.threads,
                   add_mixed(little, c, image,
                             (struct bands){remade, bands.count, bands.components, bands.waves}));
        for (int64_t i = 0; i < bands.count; i++) {
            double miss = 0;
            for (int64_t w = 0; w < size; w++)
                miss += square_of(remade[i * size + w]);
            if (!(miss <= 2 * leeway * leeway))
                return false;
        }
    }
    return true;
}

/* Bands that mix must be equally occupied, and one that is not closed must be all but empty. */
static bool has_invariant_density(const struct little_group *little, double leeway)
{
    const int64_t n = little->block->count;
    const double *f = little->block->occupations;
    bool is_invariant = true;
    double allowed = leeway * little->block->weight;
    for (int64_t i = 0; i < n; i++)
        allowed = fmax(allowed, leeway * fabs(f[i]));
    for (int64_t i = little->closed; i < n; i++)
        is_invariant &= fabs(f[i]) * sqrt(fmax(LEAST_DEFICIT, deficit_of(little, i, n))) <= allowed;
    for (const struct coset *c = little->cosets; c < little->cosets + little->coset_count; c++)
        for (int64_t k = 0; k < n * n; k++)
            is_invariant &= fabs(f[k / n] - f[k % n]) * sqrt(square_of(c->mixing[k])) <= allowed;
    return is_invariant;
}

/* With compensation charges, the bands are orthonormal only with those counted. */
static void add_charges_overlaps(const struct little_group *little, const struct coset *c,
                                 double (*work)[2])
{
    const struct bands own = projections_at_point(little, false, 0, little->block->count);
    const int64_t size = own.count * own.components * own.waves;
    psai_turn_projections(little->sites, c->operation, little->block->k, own, work + size);
    for (int64_t at = 0; at < size; at += own.waves)
        psai_apply_overlap(little->sites->atoms, work + size + at, work + at);
    if (size > 0)
        ON_THREADS(1, find_overlaps(own, work, c->mixing));
}

static int test_bands(const psa_plan *plan, const struct group *group, double leeway,
                      struct little_group *little, int64_t *wave_at, double (*work)[2])
{
    const struct band_block *block = little->block;
    const struct bands bands = bands_at(little, block->orbitals, 0, block->count);
    for (int64_t w = 0; w < block->waves; w++)
        wave_at[place_on_grid(plan, block->miller + 3 * w)] = w;
    for (struct coset *c = little->cosets; c < little->cosets + little->coset_count; c++) {
        const struct operation *operation = &group->operation[c->operation];
        c->places = calloc((size_t)block->waves, sizeof *c->places);
        c->mixing = calloc((size_t)(block->count * block->count), sizeof *c->mixing);
        if (c->places == NULL || c->mixing == NULL)
            return PSA_OUT_OF_HOST_MEMORY("a little group");
        if (!find_places(plan, operation, block, wave_at, c->places))
            return PSA_OK;
        psai_apply_operation(operation, block->miller, c->places, bands, work);
        ON_THREADS(plan->context->facts.threads, find_overlaps(bands, work, c->mixing));
        add_charges_overlaps(little, c, work);
    }
    little->closed = count_closed(little, leeway);
    if (!are_remade(plan, group, leeway, little, work,
                    work + bands.count * bands.components * bands.waves))
        little->closed = 0;
    little->is_invariant = has_invariant_density(little, leeway);
    return PSA_OK;
}

int psai_test_closure(const psa_plan *plan, const struct group *group, double leeway,
                      struct little_group *little)
{
    const int64_t size =
        little->block->count * little->components *
        max64(little->block->waves, projections_at_point(little, false, 0, 0).waves);
    little->is_invariant = size == 0 || little->star_size == group->count;
    little->closed = little->is_invariant ? little->block->count : 0;
    if (little->is_invariant || !find_chain(group, little))
        return PSA_OK;
    int64_t *wave_at = calloc((size_t)plan->points, sizeof *wave_at);
    double(*work)[2] = calloc((size_t)(2 * size), sizeof *work);
    const int status = wave_at != NULL && work != NULL
                           ? test_bands(plan, group, leeway, little, wave_at, work)
                           : PSA_OUT_OF_HOST_MEMORY("a little group");
    free(wave_at);
    free(work);
    return status;
}

void psai_little_group_close(struct little_group *little)
{
    for (int c = 0; c < little->coset_count; c++) {
        free(little->cosets[c].places);
        free(little->cosets[c].mixing);
    }
}

/* The operator commutes with each operation, so a gradient mixes as its band does. */
static int symmetrise(const psa_plan *plan, const struct group *group,
                      const struct little_group *little, bool of_projections)
{
    const struct bands gradients =
        of_projections ? projections_at_point(little, true, 0, little->closed)
                       : bands_at(little, little->block->gradients, 0, little->closed);
    const int64_t size = gradients.count * gradients.components * gradients.waves;
    if (gradients.values == NULL || size == 0 || little->coset_count == 0)
        return PSA_OK;
    double(*image)[2] = calloc((size_t)(2 * size), sizeof *image);
    if (image == NULL)
        return PSA_OUT_OF_HOST_MEMORY("a little group");
    const struct bands sum = {image + size, gradients.count, gradients.components, gradients.waves};
    double terms = 1;
    for (const struct coset *c = little->cosets; c < little->cosets + little->coset_count; c++) {
        if (of_projections)
            psai_turn_projections(little->sites, c->operation, little->block->k, gradients, image);
        else
            psai_apply_operation(&group->operation[c->operation], little->block->miller, c->places,
                                 gradients, image);
        ON_THREADS(plan->context->facts.threads, add_mixed(little, c, image, sum));
        terms++;
        for (int64_t k = 0; c->ends_link && k < 2 * size; k++) {
            double *own = &gradients.values[k / 2][k % 2], *others = &sum.values[k / 2][k % 2];
            *own = (*own + *others) / terms;
            *others = 0;
        }
        terms = c->ends_link ? 1 : terms;
    }
    free(image);
    return PSA_OK;
}

int psai_symmetrise_gradients(const psa_plan *plan, const struct group *group,
                              const struct little_group *little)
{
    PSA_TRY(symmetrise(plan, group, little, false));
    return symmetrise(plan, group, little, true);
}
