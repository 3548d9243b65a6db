/* Complex pairs on a small periodic grid, with a pair in each lane of a vector. Rows that are
 * shorter than a vector then waste nothing, the lanes share a Green's function, and values change
 * lanes only on their way in and out.
 *
 * A round has VECTOR pairs. Its box is [z][kx][ky], and a thread makes one [y][x] at a time. */
#include "routes/cpu/passes/passes.h"

enum { MOST_MEMBERS = 2 * VECTOR, BYTES_AHEAD = 1024 };

struct round {
    const psa_plan *plan;
    const struct job *job;
    cplx *box;
    double *partials; /* [layer][kx] */
    int pair_count, member_count, components;

    /* The orbitals that have a part in it. */
    struct member {
        const double *orbital;
        double *gradient;     /* or NULL */
        int64_t second[2];    /* the doubles to the second component of each */
        double scale, factor; /* on the orbital as it is loaded, and on the sum for its gradient */
        double magnitude, occupation;
    } member[MOST_MEMBERS];
    int of[2][VECTOR];        /* each pair's two members */
    scalar weight[2][VECTOR]; /* of the pair in each one's sum */
    double energy[VECTOR];    /* likewise in the energy */
    bool is_full;
};

/* Most rounds are full: each of a few left orbitals meets the same few right ones, in order. They
 * have code of their own, which keeps the members in registers. */
enum { RIGHTS = VECTOR < BATCH_TILE_SIDE ? VECTOR : BATCH_TILE_SIDE };

INLINE int member_of(bool is_full, const struct round *r, int side, int p)
{
    return !is_full            ? r->of[side][p]
           : side == PSA_RIGHT ? 1 + p % RIGHTS
           : p < RIGHTS        ? 0
                               : RIGHTS + p / RIGHTS;
}

INLINE int members_of(bool is_full, const struct round *r)
{
    return is_full ? RIGHTS + (int)VECTOR / RIGHTS : r->member_count;
}

// NOLINTBEGIN(bugprone-macro-parentheses)
#define EACH_MEMBER(k) \
    _Pragma("GCC unroll 8") for (int k = 0, count = members_of(is_full, r); k < count; k++)

#define EACH_PAIR(p) \
    UNROLL \
    for (int p = 0; p < VECTOR; p++) \
        if (is_full || p < r->pair_count)
// NOLINTEND(bugprone-macro-parentheses)

static int add_member(struct round *r, int side, int k)
{
    const struct tile *tile = r->job->source.tile;
    const struct gradients *g = r->job->sink.gradients;
    const int64_t row = tile->row[side][k];
    const double magnitude = magnitude_at(r->plan, tile->magnitudes[side] + row),
                 f = g->occupation[side][k];
    r->member[r->member_count] = (struct member){
        (const double *)host_pointer(tile->orbitals[side]) + row * tile->stride[side],
        g->start[side] != 0 ? (double *)host_pointer(g->start[side]) + row * g->stride[side] : NULL,
        {tile->stride[side] / 2, g->stride[side] / 2},
        .scale = one_over(magnitude),
        .magnitude = magnitude,
        .occupation = r->plan->running.sums > 0 ? f * f : f};
    return r->member_count++;
}

/* The terms of a sum are taken over the largest, which keeps them in the range of a scalar. */
static void weigh_pairs(struct round *r, const struct tile_pair *pairs)
{
    const double green = SINGLE ? multiplier_magnitude(r->job) : 1;
    double terms[2][VECTOR];
    for (int p = 0; p < r->pair_count; p++) {
        const double share = pairs[p].is_own ? 0.5 : 1;
        for (int s = 0; s < 2; s++) {
            const struct member *other = &r->member[r->of[1 - s][p]];
            struct member *own = &r->member[r->of[s][p]];
            terms[s][p] = share * other->occupation * other->magnitude * other->magnitude;
            own->factor = fmax(own->factor, fabs(terms[s][p]));
        }
        r->energy[p] = terms[PSA_LEFT][p] * terms[PSA_RIGHT][p] / share * green;
    }
    for (int k = 0; k < 2 * r->pair_count; k++) {
        const double largest = r->member[r->of[k % 2][k / 2]].factor;
        r->weight[k % 2][k / 2] = (scalar)(largest > 0 ? terms[k % 2][k / 2] / largest : 0);
    }
    for (struct member *m = r->member; m < r->member + r->member_count; m++)
        m->factor *= m->magnitude * green * r->job->sink.gradients->factor;
}

static void describe_round(struct round *r, int first)
{
    const struct tile *tile = r->job->source.tile;
    int known[2][MAX_TILE_SIDE] = {{0}}; /* members, counted from 1 */
    r->pair_count = (int)min64(VECTOR, tile->pair_count - first);
    r->member_count = 0;
    r->is_full = r->pair_count == VECTOR && r->components == 1;
    for (int p = 0; p < r->pair_count; p++) {
        for (int s = 0; s < 2; s++) {
            const int k = tile->pair[first + p].index[s];
            known[s][k] = known[s][k] > 0 ? known[s][k] : 1 + add_member(r, s, k);
            r->of[s][p] = known[s][k] - 1;
            r->is_full &= r->of[s][p] == member_of(true, r, s, p);
        }
    }
    weigh_pairs(r, tile->pair + first);
}

/* Outside the box a vector has the parts of adjacent points. */
#define OTHER_PART(i, unused) ((i) ^ 1)
#define ONE_PART(i, part) (((i) & ~1) + (part))
#define SIGN_OF_PART(i, unused) ((i) % 2 == 0 ? -1 : 1)

INLINE vec times_i(vec v)
{
    return SHUFFLE(vec, v, v, VEC_LANES(OTHER_PART, 0)) * (vec){VEC_LANES(SIGN_OF_PART, 0)};
}

#define PARTS(v, part) SHUFFLE(vec, v, v, VEC_LANES(ONE_PART, part))

/* A round has more streams than the hardware follows. */
INLINE void prefetch_ahead(const double *values)
{
    prefetch(host_pointer(host_address(values) + BYTES_AHEAD), VECTOR * REAL_BYTES);
}

/* Each member's doubles from `at` on, and i times those. */
INLINE void load_members(bool is_full, const struct round *r, int64_t at, int component,
                         vec (*values)[2])
{
    EACH_MEMBER (k) {
        const struct member *m = &r->member[k];
        const double *from = m->orbital + component * m->second[0] + at;
        prefetch_ahead(from);
        values[k][0] = load_narrowed(from, m->scale);
        values[k][1] = times_i(values[k][0]);
    }
}

INLINE void form_densities(bool is_full, const struct round *r, int64_t at, vec *to)
{
    vec values[MOST_MEMBERS][2], v[VECTOR];
    UNROLL
    for (int p = 0; p < VECTOR; p++)
        v[p] = (vec){0};
    for (int c = 0; c < (is_full ? 1 : r->components); c++) {
        load_members(is_full, r, at, c, values);
        EACH_PAIR (p) {
            const vec *a = values[member_of(is_full, r, PSA_LEFT, p)],
                      b = values[member_of(is_full, r, PSA_RIGHT, p)][0];
            v[p] = v[p] + a[0] * PARTS(b, 0) - a[1] * PARTS(b, 1);
        }
    }
    transpose(v);
    UNROLL
    for (int e = 0; e < VECTOR; e++)
        to[e] = v[e];
}

INLINE void add_to_gradient(double *to, double factor, vec sum)
{
    typedef double all __attribute__((vector_size(8 * VECTOR), may_alias, aligned(8)));
    prefetch_ahead(to);
    *(all *)to += factor * __builtin_convertvector(sum, all);
}

INLINE void apply_potentials(bool is_full, const struct round *r, int64_t at, const vec *from)
{
    vec values[MOST_MEMBERS][2], sums[MOST_MEMBERS], v[VECTOR];
    UNROLL
    for (int e = 0; e < VECTOR; e++)
        v[e] = from[e];
    transpose(v);
    for (int c = 0; c < (is_full ? 1 : r->components); c++) {
        load_members(is_full, r, at, c, values);
        EACH_MEMBER (k)
            sums[k] = (vec){0};
        EACH_PAIR (p) {
            const int i = member_of(is_full, r, PSA_LEFT, p),
                      j = member_of(is_full, r, PSA_RIGHT, p);
            const vec re = PARTS(v[p], 0), im = PARTS(v[p], 1);
            sums[i] += r->weight[PSA_LEFT][p] * (re * values[j][0] + im * values[j][1]);
            sums[j] += r->weight[PSA_RIGHT][p] * (re * values[i][0] - im * values[i][1]);
        }
        EACH_MEMBER (k) {
            const struct member *m = &r->member[k];
            if (m->gradient != NULL)
                add_to_gradient(m->gradient + c * m->second[1] + at, m->factor, sums[k]);
        }
    }
}

static void transform_plane(const struct round *r, int sense, int64_t z, cplx *plane)
{
    const int64_t *n = r->plan->n;
    const struct lines along[2] = {{plane, plane, 1, n[1], n[0], n[0]},
                                   {plane, r->box + z * box_pitch(r->plan), n[0], n[0], 1, n[1]}};
    for (int step = 0; step < 2; step++) {
        const int axis = sense == FORWARD ? step : 1 - step;
        transform_lines(r->plan->state, axis, sense, &along[axis]);
    }
}

/* A plane's last vector overlaps the one before. */
static void plane_forward(const struct round *r, int64_t z)
{
    const int64_t doubles = 2 * r->plan->n[0] * r->plan->n[1];
    vec *plane = line_buffer(r->plan->state, LINE_BUFFERS);
    for (int64_t done = 0; done < doubles; done += VECTOR) {
        const int64_t at = min64(done, doubles - VECTOR);
        if (r->is_full)
            form_densities(true, r, z * doubles + at, plane + at);
        else
            form_densities(false, r, z * doubles + at, plane + at);
    }
    transform_plane(r, FORWARD, z, (cplx *)plane);
}

static void plane_inverse(const struct round *r, int64_t z)
{
    const int64_t doubles = 2 * r->plan->n[0] * r->plan->n[1];
    vec *plane = line_buffer(r->plan->state, LINE_BUFFERS);
    transform_plane(r, INVERSE, z, (cplx *)plane);
    for (int64_t done = 0; done < doubles; done += VECTOR) {
        const int64_t at = min64(done, doubles - VECTOR);
        for (int64_t applied = at; applied < done; applied++)
            plane[applied] = (vec){0};
        if (r->is_full)
            apply_potentials(true, r, z * doubles + at, plane + at);
        else
            apply_potentials(false, r, z * doubles + at, plane + at);
    }
}

/* Adds each pair's energy in a z line to `sums`, by Parseval's theorem. */
INLINE void meet_green(const struct round *r, const double *green, struct green_line line,
                       bool multiplies, cplx *spectrum, wide *sums)
{
    const struct line *z = &((const struct cpu_plan *)r->plan->state)->line[2];
    const double scale = SINGLE ? one_over(multiplier_magnitude(r->job)) : 1;
    const int32_t *frequency = z->frequency;
    vec sum[2] = {{0}, {0}};
    for (int i = 0, length = (int)z->length; i < length; i++) {
        const scalar factor = (scalar)(scale * green[green_index(line, frequency[i], length)]);
        const cplx value = spectrum[i], product = {factor * value.x, factor * value.y};
        sum[0] += product.x * value.x;
        sum[1] += product.y * value.y;
        if (multiplies)
            spectrum[i] = product;
    }
    sum[0] += sum[1];
    for (int half = 0; half < HALVES; half++)
        sums[half] += widened(((const narrow *)sum)[half]);
}

/* The z lines of the kx at place x. */
static void convolve_sheet(const struct round *r, int64_t x)
{
    const struct cpu_plan *cpu = r->plan->state;
    const struct stored_green *green = r->job->multiplier.green;
    const double *values = host_pointer(green->values.address);
    const int64_t *n = r->plan->n,
                  most = max64(1, SHORT_LINES_BYTES / (int64_t)sizeof(cplx) / n[2]);
    const int layers = r->plan->running.sums;
    wide sums[MAX_SUMS][HALVES] = {{{0}}};
    for (int64_t first = 0; first < n[1]; first += most) {
        const struct lines lines = {r->box + x * n[1] + first,
                                    line_buffer(cpu, LINE_BUFFER),
                                    box_pitch(r->plan),
                                    min64(most, n[1] - first),
                                    1,
                                    n[2]};
        transform_lines(cpu, 2, FORWARD, &lines);
        for (int64_t l = 0; l < lines.count; l++) {
            const struct green_line line = green_line_at(&green->layout, cpu->line[0].frequency[x],
                                                         cpu->line[1].frequency[first + l]);
            if (layers == 0)
                meet_green(r, values, line, true, lines.spectrum + l * n[2], sums[0]);
            for (int layer = 0; layer < layers; layer++)
                meet_green(r, values + layer * layer_doubles(green), line, false,
                           lines.spectrum + l * n[2], sums[layer]);
        }
        if (layers == 0)
            transform_lines(cpu, 2, INVERSE, &lines);
    }
    for (int layer = 0; layer < max64(1, layers); layer++)
        for (int p = 0; p < r->pair_count; p++)
            r->partials[layer * n[0] + x] += r->energy[p] * sums[layer][p / DOUBLES][p % DOUBLES];
}

/* A thread has the same planes on the way in and out, so the next round needs no barrier. */
void FOR_ISA(whole_pairs)(const psa_plan *plan, const struct spectra *spectra,
                          const struct job *job)
{
    static void (*const passes[])(const struct round *, int64_t) = {plane_forward, convolve_sheet,
                                                                    plane_inverse};
    const int64_t share = thread_index(), shares = team_size();
    struct round r = {plan, job, spectra->units, spectra->partials,
                      .components = plan->running.has_spinors ? 2 : 1};
    for (int64_t k = 0; share == 0 && k < max64(1, spectra->sums) * plan->n[0]; k++)
        r.partials[k] = 0;
    for (int first = 0; first < job->source.tile->pair_count; first += VECTOR) {
        describe_round(&r, first);
        psai_poll(plan->context);
        for (int pass = 0; pass < (spectra->sums > 0 ? 2 : 3); pass++) {
            const int64_t count = plan->n[pass == 1 ? 0 : 2];
            for (int64_t i = count * share / shares; i < count * (share + 1) / shares; i++)
                passes[pass](&r, i);
            if (shares > 1 && pass < 2) {
                OMP(omp barrier)
            }
        }
    }
}
