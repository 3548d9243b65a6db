/* psolver-accel report: the results of several machines in one table. Its last column is the
 * performance portability of Pennycook, Sewall and Lee: the harmonic mean over the machines of an
 * efficiency, here the time that a pair's bytes take at the copy rate over the time that it took.
 * It is 0 for a grid that some machine has no result for. */
#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "records.h"
#include "tool.h"

enum { NAME_SIZE = 3 * FIELD_SIZE };

struct names {
    char name[MAX_LISTED][NAME_SIZE];
    int count;
};

struct table {
    struct names machines, grids;
    struct {
        double pair_us, speedup, efficiency;
    } best[MAX_LISTED][MAX_LISTED];
};

static char *read_file(const char *path)
{
    FILE *file = strcmp(path, "-") == 0 ? stdin : fopen(path, "rb");
    char *text = NULL;
    size_t room = 0;
    if (file == NULL || (getdelim(&text, &room, '\0', file) < 0 && ferror(file)))
        die(EXIT_USAGE, "cannot read %s: %s", path, strerror(errno));
    if (!feof(file))
        die(EXIT_USAGE, "%s is not ASCII or UTF-8 text", path);
    if (ftell(file) == 0)
        die(EXIT_USAGE, "%s is empty", path);
    fclose(file);
    return text;
}

static int index_of(struct names *names, const char *name)
{
    for (int k = 0; k < names->count; k++)
        if (strcmp(names->name[k], name) == 0)
            return k;
    if (names->count == MAX_LISTED)
        die(EXIT_USAGE, "more than %d grids or machines", MAX_LISTED);
    snprintf(names->name[names->count], NAME_SIZE, "%s", name);
    return names->count++;
}

static void add_record(struct table *table, const struct record *r)
{
    char name[NAME_SIZE];
    snprintf(name, sizeof name, r->threads > 1 ? "%s, %s, %.3g threads" : "%s, %s", r->device,
             r->backend, r->threads);
    const int machine = index_of(&table->machines, name);
    snprintf(name, sizeof name,
             r->interface[0] != '\0' && strcmp(r->interface, "exchange") != 0 ? "%s (%s)" : "%s",
             r->grid, r->interface);
    const int grid = index_of(&table->grids, name);
    if (table->best[grid][machine].pair_us == 0 ||
        r->pair_us < table->best[grid][machine].pair_us) {
        table->best[grid][machine].pair_us = r->pair_us;
        table->best[grid][machine].speedup = r->speedup;
        table->best[grid][machine].efficiency = r->efficiency;
    }
}

static void add_file(struct table *table, const char *path)
{
    char *text = read_file(path);
    const char *at = text, *problem = "it holds no record";
    struct record record;
    int found = 0, count = 0, line = 1;
    for (; (found = read_record(&at, &record, &problem)) > 0; count++)
        add_record(table, &record);
    for (const char *c = text; c < at; c++)
        line += *c == '\n';
    if (found < 0 || count == 0)
        die(EXIT_USAGE, "%s, line %d: %s", path, line, problem);
    free(text);
}

static void print_table(const struct table *table, FILE *out)
{
    const int machines = table->machines.count;
    fputs("Microseconds for a pair (speed-up over the textbook method, share of the copy "
          "rate).\n\n| grid |",
          out);
    for (int m = 0; m < machines; m++)
        fprintf(out, " %s |", table->machines.name[m]);
    fputs(" portability |\n|---|---|", out);
    for (int m = 0; m < machines; m++)
        fputs("---|", out);
    for (int g = 0; g < table->grids.count; g++) {
        double inverses = 0;
        fprintf(out, "\n| %s |", table->grids.name[g]);
        for (int m = 0; m < machines; m++) {
            const double pair = table->best[g][m].pair_us,
                         efficiency = table->best[g][m].efficiency;
            inverses += pair > 0 ? 1 / efficiency : INFINITY;
            fprintf(out, pair > 0 ? " %.1f (" : " - |", pair);
            if (pair > 0 && !isnan(table->best[g][m].speedup))
                fprintf(out, "%.1fx, ", table->best[g][m].speedup);
            if (pair > 0)
                fprintf(out, "%.0f%%) |", 100 * efficiency);
        }
        fprintf(out, " %.0f%% |", 100 * machines / inverses);
    }
    fputc('\n', out);
}

int run_report(const struct arguments *arguments, FILE *out)
{
    if (arguments->grid_count == 0)
        die(EXIT_USAGE, "report needs the files that bench --json wrote");
    struct table *table = must_allocate(1, sizeof *table);
    for (int f = 0; f < arguments->grid_count; f++)
        add_file(table, arguments->grids[f]);
    print_table(table, out);
    free(table);
    return EXIT_SUCCESS;
}
