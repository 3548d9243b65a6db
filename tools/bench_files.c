/* Real orbitals for bench --from: raw grids, or a k mesh in the format of examples/crystals. */
#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "bench.h"

struct reader {
    FILE *file;
    const char *path;
    int64_t bytes;
    char word[64];
};

static const char *next_word(struct reader *r)
{
    if (fscanf(r->file, "%63s", r->word) != 1)
        die(EXIT_USAGE, "%s ends too soon", r->path);
    return r->word;
}

/* Unless `keyword` is NULL, that comes first. */
static double next_number(struct reader *r, const char *keyword)
{
    if (keyword != NULL && strcmp(next_word(r), keyword) != 0)
        die(EXIT_USAGE,
            "%s has '%s' where a crystal's file has '%s'. Raw grids need a GRID and --spacing",
            r->path, r->word, keyword);
    char *end = NULL;
    const double value = strtod(next_word(r), &end);
    if (*end != '\0' || !isfinite(value))
        die(EXIT_USAGE, "%s has '%s' where a number should be", r->path, r->word);
    return value;
}

/* No count can pass the file's length. */
static int64_t next_whole(struct reader *r, const char *keyword, int64_t least)
{
    const double value = next_number(r, keyword);
    if (value != round(value) || value < (double)least || value > (double)r->bytes)
        die(EXIT_USAGE, "%s has '%s' where a count or an index should be", r->path, r->word);
    return (int64_t)value;
}

static const char *kind_after(struct reader *r, const char *keyword)
{
    if (strcmp(next_word(r), keyword) != 0)
        die(EXIT_USAGE, "%s has '%s' where a crystal's file has '%s'", r->path, r->word, keyword);
    return next_word(r);
}

static psa_options *read_interaction(struct reader *r)
{
    char text[TEXT_SIZE];
    const int64_t x = next_whole(r, "mesh", 1), y = next_whole(r, NULL, 1),
                  z = next_whole(r, NULL, 1);
    next_number(r, "fraction");
    const char kind = kind_after(r, "interaction")[0];
    const double parameter = next_number(r, NULL);
    const bool has_gygi = strcmp(kind_after(r, "divergence"), "none") != 0;
    next_number(r, NULL);
    const double extrapolation = next_number(r, "extrapolation"),
                 cutoff = next_number(r, "cutoffs");
    int used = snprintf(text, sizeof text,
                        "mesh_x=%" PRId64 ",mesh_y=%" PRId64 ",mesh_z=%" PRId64
                        ",extrapolation=%g,pair_cutoff=%.17g",
                        x, y, z, extrapolation, next_number(r, NULL));
    used += snprintf(text + used, sizeof text - (size_t)used,
                     has_gygi ? ",g0=gygi,g0_alpha=%.17g" : ",g0=neutral", 5 / cutoff);
    if (kind != 'c')
        snprintf(text + used, sizeof text - (size_t)used,
                 kind == 'e' ? ",beta=-1,omega=%.17g" : ",alpha=0,gamma=1,exponent=%.17g",
                 parameter);
    return parse_options(text);
}

static void read_kpoint(struct reader *r, struct real_orbitals *o, int64_t components,
                        double weight)
{
    struct workload *w = &o->workload;
    const double x = next_number(r, "k"), y = next_number(r, NULL), z = next_number(r, NULL);
    const int64_t waves = next_whole(r, "waves", 1), bands = next_whole(r, "bands", 1),
                  size = 2 * components * waves;
    if ((double)o->doubles + (double)bands * (double)size > (double)r->bytes / 2)
        die(EXIT_USAGE, "%s ends too soon", r->path);
    int64_t *miller = must_allocate(3 * waves, sizeof *miller);
    double *occupations = must_allocate(bands * (1 + size), sizeof *occupations),
           *values = occupations + bands;
    for (int64_t i = 0; i < 3 * waves; i++)
        miller[i] = next_whole(r, NULL, -r->bytes);
    for (int64_t i = 0; i < bands; i++) {
        occupations[i] = next_number(r, NULL);
        for (int64_t j = 0; j < size; j++)
            values[i * size + j] = next_number(r, NULL);
    }
    must(psa_memory_upload(w->context, w->phi + 8 * o->doubles, values, 8 * bands * size));
    must(psa_pairs_add_waves(o->solver.pairs, PSA_LEFT, (const double[]){x, y, z}, weight, waves,
                             miller, bands, w->phi + 8 * o->doubles, w->gradients + 8 * o->doubles,
                             0, occupations));
    o->doubles += bands * size;
    w->orbitals += bands;
    free(miller);
    free(occupations);
}

/* A number takes two bytes at least, which bounds the arrays. */
static void read_crystal(struct reader *r, struct real_orbitals *o)
{
    struct workload *w = &o->workload;
    double cell[9];
    for (int k = 0; k < 9; k++)
        cell[k] = next_number(r, k == 0 ? "cell" : NULL);
    w->grid = (struct bench_grid){o->name, .periodic = {1, 1, 1}};
    for (int a = 0; a < 3; a++)
        w->grid.n[a] = next_whole(r, a == 0 ? "grid" : NULL, 1);
    snprintf(o->name, sizeof o->name, "periodic:%" PRId64 "x%" PRId64 "x%" PRId64, w->grid.n[0],
             w->grid.n[1], w->grid.n[2]);
    psa_options *interaction = read_interaction(r);
    must(open_solver(&o->solver, w, ""));
    must(psa_green_update(o->solver.green, cell, interaction));
    must(psa_options_destroy(interaction));
    const int64_t components = next_whole(r, "components", 1);
    must(psa_pairs_create(&o->solver.pairs));
    must(psa_pairs_set_spinors(o->solver.pairs, components - 1));
    must(psa_pairs_set_complex(o->solver.pairs, 1 - next_whole(r, "half", 0)));
    w->phi = device_doubles(w->context, r->bytes / 2 * 2, "bench");
    w->gradients = w->phi + 8 * (r->bytes / 2);
    for (int64_t k = 0, count = next_whole(r, "kpoints", 1); k < count; k++)
        read_kpoint(r, o, components, 1 / (double)count);
}

/* Half of the sphere within the cut-off, for real orbitals. Returns the number of its waves. */
static int64_t list_waves(const struct workload *w, int64_t points, int64_t *miller)
{
    const int64_t *n = w->grid.n;
    const double most = sqrt(2 * w->arguments->cutoff) * w->arguments->spacing / (2 * M_PI);
    int64_t count = 0;
    if (!(most < 0.5) || !w->grid.periodic[0] || !w->grid.periodic[1] || !w->grid.periodic[2])
        die(EXIT_USAGE, "--cutoff needs a periodic grid that holds its waves: one under %g hartree",
            0.5 * pow(M_PI / w->arguments->spacing, 2));
    for (int64_t i = 0; i < points; i++) {
        int64_t *m = miller + 3 * count;
        double square = 0;
        for (int64_t a = 0, rest = i; a < 3; rest /= n[a++]) {
            m[a] = rest % n[a] - n[a] / 2;
            square += pow((double)m[a] / (double)n[a], 2);
        }
        count += square <= most * most && m[0] + n[0] * (m[1] + n[1] * m[2]) >= 0;
    }
    return count;
}

static void pass_as_waves(struct real_orbitals *o, int64_t points)
{
    struct workload *w = &o->workload;
    int64_t *miller = must_allocate(3 * points, sizeof *miller);
    const int64_t waves = list_waves(w, points, miller);
    const psa_address grids = w->phi;
    o->doubles = 2 * waves * w->orbitals;
    w->phi = device_doubles(w->context, 2 * o->doubles, "bench");
    w->gradients = w->phi + 8 * o->doubles;
    must(psa_memory_set(w->context, w->phi, 0, 8 * o->doubles));
    must(psa_waves_from_grids(o->solver.plan, waves, miller, 0, w->orbitals,
                              sqrt(pow(w->arguments->spacing, 3) * (double)points), grids, w->phi,
                              0));
    must(psa_memory_free(w->context, grids));
    must(psa_pairs_add_waves(o->solver.pairs, PSA_LEFT, (const double[3]){0}, 1, waves, miller,
                             w->orbitals, w->phi, w->gradients, 0, NULL));
    free(miller);
}

static void read_grids(struct reader *r, struct real_orbitals *o)
{
    struct workload *w = &o->workload;
    const double h = w->arguments->spacing;
    must(open_solver(&o->solver, w, ""));
    must(psa_green_destroy(o->solver.green));
    must(psa_green_create(o->solver.plan, (const double[]){h, h, h}, NULL, &o->solver.green));
    const int64_t points = plan_int(o->solver.plan, "points"), bytes = 8 * points;
    if (r->bytes == 0 || r->bytes % bytes != 0)
        die(EXIT_USAGE,
            "%s has %" PRId64 " bytes, which are not whole grids of %" PRId64 " doubles", r->path,
            r->bytes, points);
    const int64_t all = r->bytes / bytes, shares = o->shares > 0 ? o->shares : 1,
                  first = all * o->share / shares;
    w->orbitals = all * (o->share + 1) / shares - first;
    o->doubles = w->orbitals * points;
    w->phi = device_doubles(w->context, 2 * o->doubles, "bench");
    w->gradients = w->phi + 8 * o->doubles;
    if (fseeko(r->file, first * bytes, SEEK_SET) != 0)
        die(EXIT_FAILURE, "cannot read %s: %s", r->path, strerror(errno));
    double *grid = must_allocate(points, sizeof *grid);
    for (int64_t i = 0; i < w->orbitals; i++) {
        if (fread(grid, (size_t)bytes, 1, r->file) != 1)
            die(EXIT_FAILURE, "cannot read %s to its end", r->path);
        must(psa_memory_upload(w->context, w->phi + i * bytes, grid, bytes));
    }
    free(grid);
    must(psa_pairs_create(&o->solver.pairs));
    if (w->arguments->cutoff > 0) {
        pass_as_waves(o, points);
        return;
    }
    must(psa_pairs_set_orbitals(o->solver.pairs, PSA_LEFT, w->orbitals, w->phi, 0, NULL));
    must(psa_pairs_set_gradients(o->solver.pairs, PSA_LEFT, w->gradients, 0));
}

void read_real_orbitals(struct real_orbitals *o)
{
    const struct arguments *arguments = o->workload.arguments;
    struct reader r = {fopen(arguments->from, "rb"), .path = arguments->from};
    struct stat facts;
    if (r.file == NULL || fstat(fileno(r.file), &facts) != 0)
        die(EXIT_FAILURE, "cannot read %s: %s", r.path, strerror(errno));
    r.bytes = facts.st_size;
    (arguments->grid_count > 0 ? read_grids : read_crystal)(&r, o);
    fclose(r.file);
}
